"""Editing the cases of a switch or table."""

from __future__ import annotations

from collections.abc import Iterable

from minicc.ir.core import Block


def set_cases(block: Block, cases: Iterable[tuple[int, Block]], default: Block | None) -> None:
    """Set the edges of a switch, or of a table if there is no default. Phis are not touched."""
    position = {default: 0} if default else {}
    block.last.aux = tuple(
        (value, position.setdefault(target, len(position)))
        for value, target in cases
        if target is not default
    )
    block.succs = list(position)

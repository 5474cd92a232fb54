"""A table for walks down the dominator tree."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from minicc.ir.core import Block
from minicc.ir.dominators import Dominators

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Scopes(Generic[Key, Value]):
    """What is set while visiting a block is seen only in the blocks that it dominates."""

    def __init__(self) -> None:
        self._table: dict[Key, Value] = {}
        self._undo: list[tuple[Key, Value | None]] = []
        self.get = self._table.get

    def set(self, key: Key, value: Value) -> None:
        self._undo.append((key, self._table.get(key)))
        self._table[key] = value

    def walk(self, dom: Dominators[Block]) -> Iterator[Block]:
        """Each block, after those that dominate it."""
        path: list[tuple[Block, int]] = []
        for block in dom.preorder:
            while path and path[-1][0] is not dom.idom[block]:
                self._rewind(path.pop()[1])
            path.append((block, len(self._undo)))
            yield block

    def _rewind(self, height: int) -> None:
        while len(self._undo) > height:
            key, old = self._undo.pop()
            if old is None:
                del self._table[key]
            else:
                self._table[key] = old

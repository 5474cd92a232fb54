"""Puts the markers of a facts file into high IR, as a pragma on their line would."""

from __future__ import annotations

from minicc.errors import Diagnostic, InputError
from minicc.ir.core import Instr, Module
from minicc.ir.facts import Mark
from minicc.ir.graph import reverse_postorder
from minicc.wcet.factfile import Fact, Facts


def place_markers(module: Module, facts: Facts) -> None:
    """Put each marker before the first instruction of its line."""
    markers = [fact for fact in facts.facts if fact.kind == "marker"]
    errors = [
        Diagnostic("error", f"there is no statement at {marker.place}", marker.loc)
        for marker in markers
        if not _place_marker(module, marker)
    ]
    if errors:
        raise InputError(errors)


def _place_marker(module: Module, marker: Fact) -> bool:
    placed = False
    for fn in module.functions.values():
        spots = (
            (block, n)
            for block in reverse_postorder(fn.entry)
            for n, instr in enumerate(block.instrs)
            if instr.op != "jump" and marker.place.covers(instr.loc)
        )
        if spot := next(spots, None):
            block, n = spot
            mark = Mark("count", marker.names[0])
            block.instrs.insert(n, Instr("mark", aux=mark, loc=block.instrs[n].loc))
            placed = True
    return placed

"""Replace a short loop by copies of its body, or repeat a small body within its loop.

Only innermost loops are unrolled; one that disappears makes the loop around it innermost. Copies
are folded as they are made, so a loop is unrolled fully if its tests come out as constants,
however its counter steps.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from minicc.analysis.calls import CallGraph
from minicc.analysis.constants import Evaluator
from minicc.analysis.costs import Heat, block_heat, code_size
from minicc.analysis.induction import Induction
from minicc.analysis.loops import Loop, Loops
from minicc.ir.core import Block, Function, Module, Reg
from minicc.ir.edit import incoming, remove_unreachable
from minicc.ir.facts import LoopFact
from minicc.ir.ssa import Versions, restore_ssa
from minicc.passes.context import Context
from minicc.passes.loop_edit import live_outs, with_tidy_loops
from minicc.passes.loop_rounds import Rounds

_DEEPEST = 3
_LOOP_OVERHEAD = 2  # instructions that step and test a counter, and that LOOP replaces
_SET_UP = 6  # cycles to start and leave a loop


class Candidate(NamedTuple):
    """A way to unroll a loop. Sizes are in instructions."""

    size: int  # of the body
    rounds: int
    factor: int  # copies in each round of the loop that stays; 0 if none does
    new_size: int
    heat: int  # how often the loop is entered


def pays(candidate: Candidate) -> bool:
    """New code costs about a cycle an instruction, once, to fetch it into the cache."""
    size, rounds, factor, new_size, heat = candidate
    if factor:
        saved = 1.5 * (rounds - rounds // factor)
    else:
        saved = max(rounds * (size - _LOOP_OVERHEAD) - new_size, 0) / 2 + rounds + _SET_UP
    return new_size - size <= saved * heat / 2


def run_module(module: Module, ctx: Context) -> bool:
    heat = Heat(module, CallGraph(module)).functions
    unroller = _Unroller(module, ctx)
    changed = False
    for fn in sorted(module.functions.values(), key=lambda fn: -heat[fn.name]):
        for _ in range(_DEEPEST):
            changed |= with_tidy_loops(fn, partial(unroller.unroll_all, fn, heat[fn.name]))
            if not unroller.take_exposed():
                break
    return changed


class _Unroller:
    def __init__(self, module: Module, ctx: Context) -> None:
        self.module = module
        self.most_rounds = ctx.parameters["unroll-rounds"]
        self.largest = ctx.parameters["unroll-size"]
        self.largest_body = ctx.parameters["unroll-body"]
        self.room = ctx.parameters["unroll-growth"]
        self.seen: set[Block] = set()  # the headers of the loops that have had their turn
        self.exposed = False  # whether an inner loop has disappeared

    def take_exposed(self) -> bool:
        exposed, self.exposed = self.exposed, False
        return exposed

    def unroll_all(self, fn: Function, calls: int, loops: Loops[Block]) -> bool:
        innermost = [
            loop for loop in loops.all if not loop.children and loop.header not in self.seen
        ]
        self.seen.update(loop.header for loop in innermost)
        innermost = [loop for loop in innermost if code_size(loop.blocks) <= self.largest]
        if not innermost:
            return False
        defs, needed = fn.definitions(), live_outs(fn, innermost)
        heat, evaluator = block_heat(loops, self.module), Evaluator(fn, self.module)
        versions: Versions = {}
        changed = False
        for loop in sorted(innermost, key=lambda loop: -heat[loop.header]):
            induction = Induction(loop, loops.dominators, defs)
            copies = partial(Rounds, fn, induction, evaluator, needed[loop])
            entries = calls * heat.get(induction.entry, 1)
            if rounds := self.unroll(induction, copies, entries):
                rounds.install(versions)
                changed = True
        if changed:
            remove_unreachable(fn)
            restore_ssa(fn, versions)
        return changed

    def unroll(self, induction: Induction, copies: partial[Rounds], heat: int) -> Rounds | None:
        loop = induction.loop
        size = code_size(loop.blocks)
        counts = {
            block: trips.constant + 1
            for block, _ in loop.exits()
            if (trips := induction.trips(block)) and trips.constant is not None
        }
        if min(counts.values()) <= self.most_rounds if counts else _has_constant_start(induction):
            rounds = copies()
            limit = max(size, min(self.largest, self.room + size))
            made = rounds.run_out(self.most_rounds, limit, counts.get(induction.latch))
            if made and self.take(Candidate(size, made, 0, rounds.size, heat)):
                self.exposed |= loop.parent is not None
                return rounds
            rounds.discard()

        count = counts.get(induction.latch, 0)
        factor = _factor(loop, size, count, self.largest_body)
        new_size = (factor + count % factor) * (size - _LOOP_OVERHEAD) + _LOOP_OVERHEAD
        if factor == 1 or not self.take(Candidate(size, count, factor, new_size, heat)):
            return None
        rounds = copies()
        fact = LoopFact(
            "compiler", rounds.fn.name, loop.header.last.loc, count // factor, 0, "compiler"
        )
        self.seen.add(rounds.repeat(count, factor, self.module.add_loop(fact)))
        return rounds

    def take(self, candidate: Candidate) -> bool:
        growth = candidate.new_size - candidate.size
        if growth > max(self.room, 0) or not pays(candidate):
            return False
        self.room -= growth
        return True


def _has_constant_start(induction: Induction) -> bool:
    return any(
        type(incoming(phi, induction.entry)) is not Reg for phi in induction.loop.header.phis
    )


def _factor(loop: Loop[Block], size: int, count: int, largest: int) -> int:
    """How many copies of a straight body to put in a loop of `count` rounds."""
    if len(loop.blocks) > 1 or any(instr.op == "call" for instr in loop.header.instrs):
        return 1
    most = min(largest // max(size - _LOOP_OVERHEAD, 1), count // 3, 5)
    factors = [n for n in (4, 5, 3, 2) if n <= most]
    return min(factors, key=lambda n: count % n > 0, default=1)

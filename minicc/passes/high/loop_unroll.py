"""Replace a short loop by copies of its body, or repeat a small body within its loop.

Only innermost loops are unrolled; one that disappears makes the loop around it innermost. Copies
are folded as they are made, so a loop is unrolled fully if its tests come out as constants,
however its counter steps.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from minicc.advice.advisor import Advice
from minicc.analysis.calls import CallGraph
from minicc.analysis.constants import Evaluator
from minicc.analysis.costs import Heat, block_heat, code_size
from minicc.analysis.induction import Induction
from minicc.analysis.loops import Loop, Loops
from minicc.errors import Loc
from minicc.ir.core import Block, Function, Module, Reg
from minicc.ir.edit import incoming, remove_unreachable
from minicc.ir.facts import LoopFact, Mark
from minicc.ir.profile import Profile
from minicc.ir.ssa import Versions, restore_ssa
from minicc.passes.context import Context
from minicc.passes.loop_edit import live_outs, with_tidy_loops
from minicc.passes.loop_rounds import Rounds
from minicc.passes.parameters import PARAMETERS

_DEEPEST = 3
_LOOP_OVERHEAD = 2  # instructions that step and test a counter, and that LOOP replaces
_SET_UP = 6  # cycles to start and leave a loop
_FILLED = 0.8  # of the stalls that copies could fill; the rest wait for the round before


class Candidate(NamedTuple):
    """A way to unroll a loop. Sizes are in instructions."""

    size: int  # of the body
    rounds: int
    factor: int  # copies in each round of the loop that stays; 0 if none does
    new_size: int
    heat: int  # how often the loop is entered
    idle: float | None = None  # if `rounds` is only a guess: the share of its cycles that stall


def pays(candidate: Candidate, price: float) -> bool:
    """New code costs about a cycle an instruction, once, to fetch it into the cache."""
    size, rounds, factor, new_size, heat, idle = candidate
    if idle is not None:
        saved = size * _net_rounds(rounds, factor, idle)
    elif factor:
        saved = 1.5 * (rounds - rounds // factor)
    else:
        saved = max(rounds * (size - _LOOP_OVERHEAD) - new_size, 0) / 2 + rounds + _SET_UP
    return (new_size - size) * price <= saved * heat / 2


def _net_rounds(rounds: int, factor: int, idle: float) -> float:
    """Copies fill most stalls. But the bound charges both loops in full, and each has a set-up."""
    return rounds * idle * (1 - 1 / factor) * _FILLED - factor - 2


class Unroll:
    """The question: should the loop be unrolled in this way? The first yes decides.

    The ways are offered in the order fully, by 8, by 4, by 2; the rule may add 5 or 3.
    """

    decision = "unroll"
    needs = ()

    def __init__(self, unroller: Unroller, fn: Function, loop: Loop[Block], way: Candidate) -> None:
        self.unroller = unroller
        self.fn = fn
        self.loop = loop
        self.way = way

    @property
    def function(self) -> str:
        return self.fn.name

    @property
    def key(self) -> str:
        mark = _own_mark(self.loop)
        name = "/".join((*mark.path, mark.name)) if mark else self.loop.header.name
        return f"{name}*{self.way.factor}"

    @property
    def loc(self) -> Loc:
        mark = _own_mark(self.loop)
        return self.unroller.module.loops[mark.name].loc if mark else self.loop.header.last.loc

    @property
    def text(self) -> str:
        size, rounds, factor, *_ = self.way
        how = f"by {factor}" if factor else "fully"
        return f"unroll {how} this loop of {rounds} rounds of {size} instructions"

    def rule(self) -> Advice:
        limits, way, profile = self.unroller.usual, self.way, self.unroller.module.profile
        if way.size > limits.size or (not way.factor and way.new_size > limits.size):
            return Advice(False, "the code would be too large")
        if not way.factor and way.rounds > limits.rounds:
            return Advice(False, "it has too many rounds")
        usual = self.unroller.usual_factor(self.loop, way.size, way.rounds)
        if way.idle is not None:
            usual = max((8, 4, 2), key=partial(_net_rounds, way.rounds, idle=way.idle))
            usual = min(usual, way.factor) if way.factor * way.size <= limits.body else 0
        if way.factor and way.factor != usual:
            return Advice(False, "that factor does not suit its body and its rounds")
        if pays(way, profile.price if profile else 1):
            return Advice(True, f"about {way.heat} runs of the loop repay the copies")
        return Advice(False, f"about {way.heat} runs of the loop do not repay the copies")


def _own_mark(loop: Loop[Block]) -> Mark | None:
    """Those of loops that were unrolled into it come with an `enter` mark."""
    marks = [instr.mark for block in loop.blocks for instr in block.instrs if instr.op == "mark"]
    inner = {mark[1:] for mark in marks if mark.kind == "enter"}
    return next((mark for mark in marks if mark.kind == "iter" and mark[1:] not in inner), None)


class Limits(NamedTuple):
    rounds: int  # of a loop that is unrolled fully
    size: int  # of all the copies
    body: int  # of a body that is repeated


def run_module(module: Module, ctx: Context) -> bool:
    heat = Heat(module, CallGraph(module)).functions
    unroller = Unroller(module, ctx)
    changed = False
    for fn in sorted(module.functions.values(), key=lambda fn: -heat[fn.name]):
        for _ in range(_DEEPEST):
            changed |= with_tidy_loops(fn, partial(unroller.unroll_all, fn, heat[fn.name]))
            if not unroller.take_exposed():
                break
        if module.profile:
            changed |= with_tidy_loops(fn, partial(unroller.precede_all, fn, module.profile))
    return changed


class Unroller:
    def __init__(self, module: Module, ctx: Context) -> None:
        self.module = module
        self.advisors = ctx.advisors
        names = ("unroll-rounds", "unroll-size", "unroll-body")
        self.usual = self.limits = Limits(*(ctx.parameters[name] for name in names))
        # Trying takes time, so what the rule would refuse is offered only to other advisors.
        self.offers_all = "unroll" in ctx.advisors.by_decision
        if self.offers_all:
            self.limits = Limits(*(_widened(name, ctx.parameters[name]) for name in names))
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
        innermost = [loop for loop in innermost if code_size(loop.blocks) <= self.limits.size]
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
            if (profile := self.module.profile) and (mark := _own_mark(loop)):
                entries = min(entries, round(profile.entries.get(mark.name, entries)))
            if entries and (rounds := self.unroll(fn, induction, copies, entries)):
                rounds.install(versions)
                changed = True
        if changed:
            remove_unreachable(fn)
            restore_ssa(fn, versions)
        return changed

    def unroll(
        self, fn: Function, induction: Induction, copies: partial[Rounds], heat: int
    ) -> Rounds | None:
        loop, most = induction.loop, self.limits.rounds
        size = code_size(loop.blocks)
        counts = {
            block: trips.constant + 1
            for block, _ in loop.exits()
            if (trips := induction.trips(block)) and trips.constant is not None
        }
        if min(counts.values()) <= most if counts else _has_constant_start(induction):
            rounds = copies()
            limit = max(size, min(self.limits.size, self.room + size))
            made = rounds.run_out(most, limit, counts.get(induction.latch))
            if made and self.take(fn, loop, Candidate(size, made, 0, rounds.size, heat)):
                self.exposed |= loop.parent is not None
                return rounds
            rounds.discard()

        count = counts.get(induction.latch, 0)
        for factor in self.factors(loop, size, count):
            new_size = (factor + count % factor) * (size - _LOOP_OVERHEAD) + _LOOP_OVERHEAD
            if self.take(fn, loop, Candidate(size, count, factor, new_size, heat)):
                rounds, loc = copies(), loop.header.last.loc
                fact = LoopFact("compiler", fn.name, loc, count // factor, 0, "compiler")
                self.seen.add(rounds.repeat(count, factor, self.module.add_loop(fact)))
                return rounds
        return None

    def precede_all(self, fn: Function, profile: Profile, loops: Loops[Block]) -> bool:
        """For counts that only the run will know. It takes a profile to tell if that can pay.

        No loop vanishes here, so a count may be built from the registers of another.
        """
        defs, evaluator, changed = fn.definitions(), Evaluator(fn, self.module), False
        for loop in loops.all:
            mark = None if loop.children else _own_mark(loop)
            if mark is None or mark.name not in profile.idle or mark.name not in profile.loops:
                continue
            induction = Induction(loop, loops.dominators, defs)
            by_exit = [induction.limits(block) for block, _ in loop.exits()]
            limits = [trips for each in by_exit for trips in each]
            if not all(by_exit) or all(trips.constant is not None for trips in limits):
                continue
            if factor := self.guess_factor(fn, loop, profile, mark.name):
                fact = LoopFact("compiler", fn.name, loop.header.last.loc, factor, 0, "compiler")
                rounds = Rounds(fn, induction, evaluator, {})
                rounds.precede(limits, factor, self.module.add_loop(fact))
                changed = True
        return changed

    def guess_factor(self, fn: Function, loop: Loop[Block], profile: Profile, name: str) -> int:
        size, count = code_size(loop.blocks), profile.loops[name].max or 0
        heat, idle = round(profile.entries[name]), profile.idle[name]
        for factor in (8, 4, 2):
            way = Candidate(size, count, factor, (factor + 1) * size, heat, idle)
            fits = factor * size <= self.limits.body and 3 * factor <= count
            if fits and self.take(fn, loop, way):
                return factor
        return 0

    def take(self, fn: Function, loop: Loop[Block], way: Candidate) -> bool:
        growth = way.new_size - way.size
        if growth > max(self.room, 0) or not self.advisors.ask(Unroll(self, fn, loop, way)):
            return False
        self.room -= growth
        return True

    def factors(self, loop: Loop[Block], size: int, count: int) -> list[int]:
        most = min(self.limits.body // max(size - _LOOP_OVERHEAD, 1), count // 2)
        others = [n for n in (8, 4, 2) if n <= most and self.offers_all]
        return sorted({*others, self.usual_factor(loop, size, count)} - {1}, reverse=True)

    def usual_factor(self, loop: Loop[Block], size: int, count: int) -> int:
        """How many copies of a body to put in a loop of `count` rounds.

        The first cycles are won by overlapping straight copies; only a known hot loop gets more.
        """
        hot = self.module.profile is not None
        calls = any(instr.op == "call" for block in loop.blocks for instr in block.instrs)
        if calls or (len(loop.blocks) > 1 and not hot):
            return 1
        most = min(self.usual.body // max(size - _LOOP_OVERHEAD, 1), count // 3, 8 if hot else 5)
        factors = [n for n in (8, 4, 5, 3, 2) if n <= most]
        return min(factors, key=lambda n: count % n > 0, default=1)


def _widened(name: str, value: int) -> int:
    """A limit that the user has changed binds every advisor."""
    return PARAMETERS[name].choices[-1] if value == PARAMETERS[name].usual else value


def _has_constant_start(induction: Induction) -> bool:
    return any(
        type(incoming(phi, induction.entry)) is not Reg for phi in induction.loop.header.phis
    )

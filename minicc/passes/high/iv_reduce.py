"""Step pointers and products from round to round instead of computing them from a counter.

TriCore has no indexed addressing, but an access can add a constant to its pointer and step it for
nothing. So addresses that differ by a constant share one stepped pointer. A loop that counts its
rounds then gets a counter that runs down to zero, for the LOOP instruction, which often leaves the
source's counter without a use.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from minicc.analysis.induction import Evolution, Induction, as_constant, constant, plus
from minicc.analysis.loops import Loop, Loops
from minicc.ir.core import Block, Function, Instr, Operand, Reg
from minicc.ir.ops import COMPARISONS, wrap
from minicc.passes.context import Context
from minicc.passes.loop_edit import Preheader, with_tidy_loops

_POINTERS = 7  # of the ten address registers; counters and invariant bases need the others
_POINTERS_ACROSS_CALLS = 3
_PRODUCTS = 2
_REACH = 500  # the constant offset that any access can take, either way
_LOOP_LEVELS = 2  # how deep LOOP nests


class _Family(NamedTuple):
    """Values that differ by a constant, with that constant."""

    evolution: Evolution  # without the constant term of its start
    members: dict[Reg, int]

    def is_near(self, extra: int, reach: int) -> bool:
        return abs(next(iter(self.members.values())) - extra) <= reach


def run(fn: Function, ctx: Context) -> bool:
    return with_tidy_loops(fn, partial(_reduce_all, fn))


def _reduce_all(fn: Function, loops: Loops[Block]) -> bool:
    defs = fn.definitions()
    taken: dict[Loop[Block], int] = {}  # address registers, by the loop and those within it
    height: dict[Loop[Block], int] = {}
    changed = False
    for loop in loops.all:
        height[loop] = 1 + max((height[child] for child in loop.children), default=0)
        inner = max((taken[child] for child in loop.children), default=0)
        reducer = _Reducer(fn, Induction(loop, loops.dominators, defs))
        taken[loop] = inner + reducer.run(inner, height[loop] <= _LOOP_LEVELS)
        changed |= reducer.changed
    return changed


class _Reducer:
    def __init__(self, fn: Function, induction: Induction) -> None:
        self.induction = induction
        self.loop = induction.loop
        self.before = Preheader(fn, induction)
        self.changed = False
        self.moving: dict[Operand, Evolution] = {}
        self.multiplied: set[Operand] = set()  # what a multiplication by a moving value feeds
        for reg, (instr, _) in induction.inside.items():
            if reg in induction.varying and (found := induction.evolution(reg)) and found.step:
                self.moving[reg] = found
                if instr.op == "mul" or not self.multiplied.isdisjoint(instr.args):
                    self.multiplied.add(reg)
        self.wanted: dict[Reg, bool] = {}  # in the order of their last use; if in every round
        self.calls = False

    def run(self, taken: int, use_loop: bool) -> int:
        """Returns the number of address registers that the loop's own variables take."""
        if not self.moving:
            return 0
        latch = self.induction.latch
        trips = self.induction.trips(latch)
        test = self.induction.defs.get(latch.last.args[0]) if trips else None
        self.find_wanted(test)
        room = (_POINTERS_ACROSS_CALLS if self.calls else _POINTERS) - taken
        pointers = self.choose_pointers(room)
        products = [f for f in self.families("i32") if not self.multiplied.isdisjoint(f.members)]
        for family in pointers + products[:_PRODUCTS]:
            self.step(family)
        if trips and not self.is_counted_down(test):
            # Where LOOP cannot help, a second counter beside the first would only cost.
            replaced = {reg for family in pointers + products[:_PRODUCTS] for reg in family.members}
            if use_loop or replaced.issuperset(self.wanted):
                rounds = plus(self.before.count(trips), constant(1))
                self.before.count_down(self.before.integer(rounds))
                self.changed = True
        return len(pointers) + bool(trips and use_loop)

    def find_wanted(self, test: Instr | None) -> None:
        """The moving values that feed something other than a moving value or the latch's test."""
        for block in self.loop.blocks:
            always = self.induction.runs_every_round(block)
            for instr in block.phis + block.instrs:
                self.calls |= instr.op == "call"
                if instr is test or (instr.dsts and instr.dst in self.moving):
                    continue
                for arg in instr.args:
                    if type(arg) is Reg and arg in self.moving:
                        self.wanted[arg] = self.wanted.pop(arg, False) or always

    def families(self, type: str) -> list[_Family]:
        found: dict[object, list[_Family]] = {}
        for reg in self.wanted:
            if reg.type != type:
                continue
            start, step = self.moving[reg]
            extra = start.get((), 0)
            start = plus(start, constant(-extra))
            kin = found.setdefault((frozenset(start.items()), frozenset(step.items())), [])
            family = next((f for f in kin[-_POINTERS:] if f.is_near(extra, _REACH // 2)), None)
            if family is None:
                kin.append(family := _Family(Evolution(start, step), {}))
            family.members[reg] = extra
        return [family for kin in found.values() for family in kin]

    def own_counter(self, family: _Family) -> tuple[Operand, int] | None:
        """A variable of the source that belongs to the family, with its constant."""
        start, step = family.evolution
        type = next(iter(family.members)).type
        for reg, counter in self.induction.counters.items():
            if not isinstance(reg, Reg) or reg.type != type or counter.step != step:
                continue
            extra = as_constant(plus(counter.start, start, -1))
            if extra is not None and family.is_near(extra, _REACH):
                return reg, extra
        return None

    def choose_pointers(self, room: int) -> list[_Family]:
        own, steady, occasional = [], [], []
        for family in self.families("ptr"):
            if self.own_counter(family):
                own.append(family)
            elif any(self.wanted[reg] for reg in family.members):
                steady.append(family)
            else:
                occasional.append(family)
        steady.sort(key=lambda family: -len(family.members))
        # A pointer must step in every round, even in those that do not use it.
        chosen = steady + (occasional if len(occasional) <= 2 else [])
        return own + chosen[: max(room - len(own), 0)]

    def step(self, family: _Family) -> None:
        """Compute the members from one variable, which the last access can step."""
        (start, step), members = family
        last = next(reversed(members))
        if own := self.own_counter(family):
            variable, base = own
        else:
            base = members[last]
            first = self.before.of_type(plus(start, constant(base)), last.type)
            variable, _ = self.before.counter(first, self.before.integer(step), last.type)
        op = "offset" if last.type == "ptr" else "add"
        for reg, extra in members.items():
            instr, distance = self.induction.inside[reg][0], wrap(extra - base, "i32")
            if reg is variable or (instr.op == op and instr.args == [variable, distance]):
                continue
            if instr.op == "phi":
                del self.induction.counters[reg]
                self.loop.header.phis.remove(instr)
                self.loop.header.instrs.insert(0, instr)
            instr.become(*((op, [variable, distance]) if distance else ("copy", [variable])))
            self.changed = True

    def is_counted_down(self, test: Instr | None) -> bool:
        """Whether the latch tests a counter that steps by -1 against zero."""
        tested = self.induction.latch.last.args[0]
        if test and test.op in COMPARISONS:
            if test.op not in ("eq", "ne") or test.args[1] != 0:
                return False
            tested, test = test.args[0], self.induction.defs.get(test.args[0])
        if test is None or test.op != "add" or test.args[1] != -1:
            return False
        counter = self.induction.inside.get(test.args[0])
        return counter is not None and counter[0].op == "phi" and tested in counter[0].args

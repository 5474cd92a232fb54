"""The bound of a source loop in a context: what was claimed, set against what is proved."""

from __future__ import annotations

from typing import NamedTuple

from minicc.errors import Diagnostic
from minicc.ir.facts import LoopFact
from minicc.link.image import Image
from minicc.wcet.facts import InForce, Place, runtime_loops
from minicc.wcet.infer.program import UNREACHED, Context, Program
from minicc.wcet.infer.run import Count

_NOT_INFERRED = Count(None, 0, "its count cannot be inferred")


class Bound(NamedTuple):
    max: int | None
    origin: str  # "inferred", "pragma", "facts", "runtime", "compiler", "unreached" or "none"
    reason: str = ""  # why there is no `max`
    total: tuple[str, int] | None = None  # a loop around it, and its iterations per entry of that


class Bounds:
    def __init__(self, image: Image, facts: InForce, program: Program) -> None:
        self.image = image
        self.loops = facts.loops
        self.program = program
        self.is_runtime = runtime_loops(image)
        self.by_function: dict[str, list[str]] = {}
        for name, loop in self.loops.items():
            if loop.kind not in ("compiler", "recursion"):
                self.by_function.setdefault(loop.function, []).append(name)

    def claim(self, loop: LoopFact) -> Bound:
        if loop.max is None:
            return Bound(None, "none")
        origin = "runtime" if loop.origin == "pragma" and self.is_runtime(loop) else loop.origin
        return Bound(max(loop.max, loop.kind == "do"), origin)

    def count(self, name: str, context: Context | None) -> tuple[Count, Context | None]:
        owner = self.program.owner(context, name, self.loops[name].function)
        if owner is None:
            return _NOT_INFERRED, None
        return Count(0) if owner is UNREACHED else owner.counts[name], owner

    def of(self, name: str, context: Context | None) -> Bound:
        loop = self.loops[name]
        claim = self.claim(loop)
        if loop.kind in ("compiler", "recursion"):
            return claim
        count, owner = self.count(name, context)
        total = owner.totals.get(name) if owner else None
        if claim.max is None or claim.max < count.least:
            claim = Bound(None, "none", count.reason)
        if count.most is not None and (claim.max is None or count.most <= claim.max):
            return Bound(count.most, "unreached" if owner is UNREACHED else "inferred", "", total)
        return claim._replace(total=total)

    def counts(self, walk: list[tuple[str, Context | None]]) -> dict[str, list[Count]]:
        """The counts of each source loop that has a claim, over the contexts of a walk."""
        found: dict[str, list[Count]] = {}
        for function, context in walk:
            for name in self.by_function.get(function, ()) if context is not UNREACHED else ():
                if self.claim(self.loops[name]).origin in ("pragma", "facts"):
                    found.setdefault(name, []).append(self.count(name, context)[0])
        return found

    def contradictions(self, counts: dict[str, list[Count]], reached: bool) -> list[Diagnostic]:
        found = []
        for name, each in counts.items():
            loop = self.loops[name]
            claimed, least = self.claim(loop).max or 0, max(count.least for count in each)
            what = "loopbound" if loop.origin == "pragma" else "loopbound in the facts file"
            said = f"the {what} says max {loop.max}, but this loop"
            if claimed < least and reached and loop.max:
                note = _hint(
                    f"loopbound {fact_place(loop)} max {least}", "correct it, or override it"
                )
                found.append(
                    Diagnostic("error", f"{said} runs {least} times", loop.loc, notes=note)
                )
            elif claimed < least:
                use = "the proved count is used" if reached else "the entry does not reach it"
                found.append(Diagnostic("warning", f"{said} runs {least} times; {use}", loop.loc))
            elif all(count.most is not None for count in each) and least:
                most = max(count.most or 0 for count in each)
                if claimed > 2 * most and reached:
                    message = f"{said} runs at most {most} times; the proved count is used"
                    found.append(Diagnostic("warning", message, loop.loc))
        return list(dict.fromkeys(found))

    def refusal(self, name: str, reason: str) -> Diagnostic:
        loop = self.loops[name]
        if loop.kind == "recursion":
            return recursion_refusal(loop.function, loop)
        fact = f"loopbound {fact_place(loop)} max N"
        pragma = loop.kind != "goto" and not self.is_runtime(loop)
        before = 'put _Pragma("loopbound min 0 max N") before it, or add' if pragma else "add"
        message = f"cannot bound this loop in '{loop.function}': {reason or _NOT_INFERRED.reason}"
        if self.is_runtime(loop):
            own = sorted(self.by_function[loop.function], key=lambda name: self.loops[name].loc)
            fact = f"loopbound {Place(function=loop.function, number=own.index(name) + 1)} max N"
        return Diagnostic("error", message, loop.loc, notes=_hint(fact, f"{before} the fact"))


def fact_place(loop: LoopFact) -> Place:
    return Place(loop.loc.file, loop.loc.line)


def _hint(fact: str, advice: str) -> tuple[Diagnostic, ...]:
    return (Diagnostic("note", f"{advice} in a --facts file: {fact}"),)


def recursion_refusal(function: str, at: LoopFact) -> Diagnostic:
    note = _hint(f"recursion {function} depth N", "add a flowrestriction, or give its depth")
    return Diagnostic("error", f"cannot bound the recursion of '{function}'", at.loc, notes=note)

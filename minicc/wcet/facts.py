"""The facts in force, once facts files are laid over a program's pragmas."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from minicc.errors import Diagnostic, InputError, Loc, loose_suggestion
from minicc.files import read_text
from minicc.ir.facts import LoopFact, Restriction
from minicc.link.merge import source_name
from minicc.wcet.factfile import Fact, Place, parse_facts

if TYPE_CHECKING:
    from minicc.link.image import Image


class InForce(NamedTuple):
    """Every claim about a program. A bound from a facts file has the origin of its `Fact`."""

    loops: dict[str, LoopFact]
    restrictions: tuple[Restriction, ...]  # all their names are counted
    depths: dict[str, Fact]  # by function: `max` activations of it at once
    calls: tuple[Fact, ...]  # the last that covers an indirect call gives its targets
    warnings: tuple[Diagnostic, ...]


def source_function(image: Image, name: str) -> bool:
    """Whether the source had a function of this name, even if it was inlined everywhere."""
    return name in image.summaries or name in image.functions


def source_loops(loops: dict[str, LoopFact]) -> dict[str, list[str]]:
    """The loops that are written in each function, in source order."""
    found: dict[str, list[str]] = {}
    for name, loop in sorted(loops.items(), key=lambda each: each[1].loc):
        if loop.kind not in ("compiler", "recursion"):
            found.setdefault(loop.function, []).append(name)
    return found


def in_force(image: Image, paths: Sequence[str] = (), *, ignore_pragmas: bool = False) -> InForce:
    """The image's pragmas, overridden by its own facts files and then by those at `paths`."""
    texts = [*image.facts, *((path, read_text(path)) for path in paths)]
    files = [parse_facts(text, path) for path, text in dict.fromkeys(texts)]
    overlay = _Overlay(image, ignore_pragmas)
    facts = [fact for file in files for fact in file.facts]
    for fact in sorted(facts, key=lambda fact: fact.kind != "ignore"):
        getattr(overlay, fact.kind)(fact)
    given = [restriction for file in files for restriction in file.restrictions]
    restrictions = [
        *(each for each in overlay.pragmas if each not in given and overlay.usable(each, False)),
        *(each for each in given if overlay.usable(each, True)),
    ]
    if overlay.errors:
        raise InputError(overlay.errors)
    calls, warnings = tuple(overlay.targets), tuple(overlay.warnings)
    return InForce(overlay.loops, tuple(restrictions), overlay.depths, calls, warnings)


class _Overlay:
    """Applies facts. Each kind has a method of its name."""

    def __init__(self, image: Image, ignore_pragmas: bool) -> None:
        self.image = image
        self.loops = dict(image.loops)
        self.by_function = source_loops(image.loops)
        self.by_line: dict[int, list[str]] = {}
        for names in self.by_function.values():
            for name in names:
                self.by_line.setdefault(self.loops[name].loc.line, []).append(name)
        self.counted = dict.fromkeys(image.counted)
        self.pragmas = [] if ignore_pragmas else list(image.restrictions)
        self.depths: dict[str, Fact] = {}
        self.targets: list[Fact] = []
        self.warnings: list[Diagnostic] = []
        self.errors: list[Diagnostic] = []
        if ignore_pragmas:
            self.drop_pragmas(image.loops)

    def drop_pragmas(self, names: Iterable[str]) -> None:
        for name in names:
            if self.loops[name].origin == "pragma":
                self.loops[name] = self.loops[name]._replace(max=None, min=0, origin="")

    def fail(self, message: str, loc: Loc) -> None:
        self.errors.append(Diagnostic("error", message, loc))

    def known_function(self, name: str, loc: Loc) -> bool:
        if not source_function(self.image, name):
            hint = loose_suggestion(name, self.image.summaries)
            self.fail(f"there is no function '{name}'{hint}", loc)
        return source_function(self.image, name)

    def loops_at(self, place: Place) -> list[str]:
        if place.file:
            return [n for n in self.by_line.get(place.line, ()) if place.covers(self.loops[n].loc)]
        return self.by_function.get(place.function, [])[place.number - 1 : place.number]

    def loopbound(self, fact: Fact) -> None:
        if fact.place.function and not self.known_function(fact.place.function, fact.loc):
            return
        names = self.loops_at(fact.place)
        locs = sorted({self.loops[name].loc for name in names})
        if not names:
            hint = "; name a callee's loop as `minicc wcet` lists it, by FILE:LINE"
            hint *= bool(fact.place.function)
            self.fail(f"there is no loop at {fact.place}{hint}", fact.loc)
        elif len(locs) > 1:
            self.fail(f"{fact.place} names several loops: {', '.join(map(str, locs))}", fact.loc)
        for name in names:
            loop = self.loops[name]
            self.loops[name] = loop._replace(max=fact.max, min=fact.min, origin=fact.origin)

    def ignore(self, fact: Fact) -> None:
        names = self.loops_at(fact.place)
        self.drop_pragmas(names)
        self.pragmas = [each for each in self.pragmas if not fact.place.covers(each.loc)]
        if not names and not any(fact.place.covers(each.loc) for each in self.image.restrictions):
            self.fail(f"there is no loop or flowrestriction at {fact.place}", fact.loc)

    def recursion(self, fact: Fact) -> None:
        if self.known_function(fact.place.function, fact.loc):
            self.depths[fact.place.function] = fact
            for name, loop in self.loops.items():
                if loop.kind == "recursion" and loop.function == fact.place.function:
                    self.loops[name] = loop._replace(max=fact.max - 1, origin=fact.origin)

    def calls(self, fact: Fact) -> None:
        if fact.place.function:
            self.known_function(fact.place.function, fact.loc)
        names = [each for name in fact.names for each in self.namesakes.get(name, [name])]
        for name in names:
            self.known_function(name, fact.loc)
        self.targets.append(fact._replace(names=tuple(names)))

    @cached_property
    def namesakes(self) -> dict[str, list[str]]:
        """The functions of each name in the source: statics in several files can share one."""
        found: dict[str, list[str]] = {}
        for name in self.image.summaries:
            found.setdefault(source_name(name), []).append(name)
        return found

    def marker(self, fact: Fact) -> None:
        if fact.names[0] not in self.counted:
            self.fail(
                "a marker is placed while compiling: give this file to the compiler", fact.loc
            )

    def usable(self, restriction: Restriction, from_file: bool) -> bool:
        """Whether every name is counted. An absent mark would pass for code that never runs."""
        missing = [name for _, name in restriction.terms if name not in self.counted]
        if not missing:
            return True
        name = missing[0]
        if source_function(self.image, name):
            problem = f"calls of '{name}' are not counted: give this file to the compiler"
        else:
            hint = loose_suggestion(name, [*self.counted, *self.image.summaries])
            problem = f"'{name}' is neither a marker nor a function{hint}"
        if from_file:
            self.fail(problem, restriction.loc)
        else:
            message = f"this flowrestriction is not used: {problem}"
            self.warnings.append(Diagnostic("warning", message, restriction.loc))
        return False

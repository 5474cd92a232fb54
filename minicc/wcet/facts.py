"""Facts files, and the facts in force once they are laid over a program's pragmas.

docs/wcet.md describes the format. This module is on the compile path, so it imports little.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from minicc.errors import Diagnostic, InputError, Loc, suggestion
from minicc.files import read_text
from minicc.ir.core import Instr, Module
from minicc.ir.facts import NAME, LoopFact, Mark, Restriction, parse_restriction
from minicc.ir.graph import reverse_postorder
from minicc.link.merge import source_name

if TYPE_CHECKING:
    from minicc.link.image import Image

DEEPEST = 10_000  # the largest recursion depth that a fact may give
_MOST_ERRORS = 20


class Place(NamedTuple):
    """A line of source, or, without a file, a function. A column of 0 stands for any."""

    file: str = ""
    line: int = 0
    column: int = 0
    function: str = ""
    number: int = 0  # of a loop in the function, from 1 in source order

    def covers(self, loc: Loc) -> bool:
        """Whether `loc` lies here. Either file name may have more leading folders."""
        if loc.line != self.line or not self.file or self.column not in (0, loc.column):
            return False
        ours, theirs = (
            [part for part in re.split(r"[/\\]", file) if part not in ("", ".", "..")]
            for file in (self.file, loc.file)
        )
        shared = min(len(ours), len(theirs))
        return ours[-shared:] == theirs[-shared:]

    def __str__(self) -> str:
        if self.file:
            file = f'"{self.file}"' if re.search(r"[\s#]", self.file) else self.file
            return str(Loc(file, self.line, self.column))
        return f"{self.function} loop {self.number}" if self.number else self.function


class Fact(NamedTuple):
    """A line of a facts file, other than a restriction."""

    kind: str  # "loopbound", "marker", "recursion", "calls" or "ignore"
    place: Place
    loc: Loc
    names: tuple[str, ...] = ()  # the marker, or the targets of a call
    max: int = 0
    min: int = 0
    origin: str = "facts"  # or "observed": seen in a run, and not vouched for


class Facts(NamedTuple):
    facts: tuple[Fact, ...] = ()
    restrictions: tuple[Restriction, ...] = ()

    @property
    def counted(self) -> tuple[str, ...]:
        """The markers and functions that the restrictions mention."""
        return tuple({name: None for each in self.restrictions for _, name in each.terms})


_NUMBER = r"[0-9]{1,19}"
_LINE = (
    r'(?:"(?P<quoted>[^"]+)"|(?P<file>[^\s"]+?))'
    r":(?P<line>[1-9][0-9]{0,8})(?::(?P<column>[1-9][0-9]{0,8}))?"
)
_FUNCTION = rf"(?P<function>{NAME})"
_MAX = rf"(?P<max>{_NUMBER})(?:\s+(?P<origin>observed))?"
# The pattern of what follows each keyword, and an example of it.
_SYNTAX = {
    "loopbound": (
        rf"(?:{_LINE}|{_FUNCTION}\s+loop\s+(?P<number>[1-9][0-9]{{0,8}}))"
        rf"(?:\s+min\s+(?P<min>{_NUMBER}))?\s+max\s+{_MAX}",
        "'loopbound FILE:LINE max N' or 'loopbound FUNCTION loop K max N'",
    ),
    "marker": (rf"(?P<names>{NAME})\s+{_LINE}", "'marker NAME FILE:LINE'"),
    "recursion": (rf"{_FUNCTION}\s+depth\s+{_MAX}", "'recursion FUNCTION depth N'"),
    "calls": (
        rf"(?:{_LINE}|{_FUNCTION})(?P<names>(?:\s+{NAME})+)",
        "'calls FILE:LINE TARGET...' or 'calls FUNCTION TARGET...'",
    ),
    "ignore": (_LINE, "'ignore FILE:LINE'"),
}


def parse_facts(text: str, path: str) -> Facts:
    """Read the text of a facts file, reporting its bad lines together."""
    facts, restrictions, errors = [], [], []
    for number, whole in enumerate(text.split("\n"), 1):
        line = re.sub(r'("[^"]*")|#.*', r"\1", whole).strip()
        if not line:
            continue
        loc = Loc(path, number, len(whole) - len(whole.lstrip()) + 1)
        keyword, *rest = line.split(maxsplit=1)
        try:
            if keyword == "flowrestriction":
                restrictions.append(parse_restriction("".join(rest), loc))
            else:
                facts.append(_fact(keyword, "".join(rest), loc))
        except ValueError as error:
            errors.append(Diagnostic("error", str(error), loc, whole.rstrip()))
            if len(errors) == _MOST_ERRORS:
                break
    if errors:
        raise InputError(errors)
    return Facts(tuple(facts), tuple(restrictions))


def _fact(keyword: str, text: str, loc: Loc) -> Fact:
    if keyword not in _SYNTAX:
        keywords = [*_SYNTAX, "flowrestriction"]
        hint = suggest(keyword[:40], keywords) or f"; there are {', '.join(keywords)}"
        raise ValueError(f"unknown fact {keyword[:40]!a}{hint}")
    pattern, example = _SYNTAX[keyword]
    match = re.fullmatch(pattern, text)
    if match is None:
        raise ValueError(f"malformed {keyword}: expected {example}")
    parts = {key: value for key, value in match.groupdict().items() if value}
    line, column, number, most, least = (
        int(parts.get(key, 0)) for key in ("line", "column", "number", "max", "min")
    )
    if least > most:
        raise ValueError(f"loopbound has min {least} above max {most}")
    if keyword == "recursion" and not 1 <= most <= DEEPEST:
        raise ValueError(f"a recursion depth must lie between 1 and {DEEPEST}")
    if keyword == "calls" and column:
        raise ValueError("a calls fact covers a whole line: leave out the column")
    file = parts.get("quoted") or parts.get("file", "")
    place = Place(file, line, column, parts.get("function", ""), number)
    names = tuple(parts.get("names", "").split())
    return Fact(keyword, place, loc, names, most, least, parts.get("origin", "facts"))


def suggest(name: str, choices: Iterable[str]) -> str:
    """Like `suggestion`, but a name may also have lost its prefix or its underscores."""

    def plain(text: str) -> str:
        return text.lower().replace("_", "")

    names = list(choices)
    longer = [choice for choice in names if plain(choice).endswith(plain(name))]
    return f"; did you mean '{longer[0]}'?" if longer else suggestion(name, names)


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
            hint = suggest(name, self.image.summaries)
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
            self.fail(f"there is no loop at {fact.place}", fact.loc)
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
            hint = suggest(name, [*self.counted, *self.image.summaries])
            problem = f"'{name}' is neither a marker nor a function{hint}"
        if from_file:
            self.fail(problem, restriction.loc)
        else:
            message = f"this flowrestriction is not used: {problem}"
            self.warnings.append(Diagnostic("warning", message, restriction.loc))
        return False

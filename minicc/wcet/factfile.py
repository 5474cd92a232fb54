"""The syntax of facts files, which docs/wcet.md describes.

This module is on the compile path, so it imports little.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from minicc.errors import Diagnostic, InputError, Loc, loose_suggestion
from minicc.ir.facts import NAME, Restriction, parse_restriction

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
        hint = loose_suggestion(keyword[:40], keywords) or f"; there are {', '.join(keywords)}"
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

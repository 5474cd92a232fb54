"""What reading one translation unit has to report, and how much work it may still do."""

from __future__ import annotations

from typing import NoReturn

from minicc.errors import Diagnostic, InputError, Loc
from minicc.frontend import limits


class Stop(InputError):
    """An error after which reading cannot go on. It holds all that was reported before it."""


class Origins:
    """The macros and includes that lead to each location."""

    def __init__(self) -> None:
        self.invocations: dict[Loc, tuple[str, Loc]] = {}  # a macro's name and its definition
        self.includes: dict[str, Loc] = {}  # where each header is first included

    def notes(self, loc: Loc) -> tuple[Diagnostic, ...]:
        notes = []
        if loc in self.invocations:
            name, definition = self.invocations[loc]
            notes.append(Diagnostic("note", f"in expansion of macro '{name}'", definition))
        seen = set()  # #line can make files appear to include each other
        while loc.file in self.includes and loc.file not in seen:
            seen.add(loc.file)
            loc = self.includes[loc.file]
            notes.append(Diagnostic("note", "in file included from here", loc))
        return tuple(notes)


class Log:
    def __init__(self, origins: Origins) -> None:
        self.origins = origins
        self.diagnostics: list[Diagnostic] = []
        self.errors = 0
        self.steps_left = limits.EXPANSION_STEPS

    def warn(self, message: str, loc: Loc, *notes: Diagnostic) -> None:
        if len(self.diagnostics) < limits.WARNINGS:
            self._add("warning", message, loc, notes)

    def error(self, message: str, loc: Loc, *notes: Diagnostic) -> None:
        self._add("error", message, loc, notes)
        self.errors += 1
        if self.errors == limits.ERRORS:
            self.fatal("too many errors; stopping here", loc)

    def fatal(self, message: str, loc: Loc) -> NoReturn:
        self._add("error", message, loc, ())
        raise Stop(self.diagnostics)

    def check(self) -> None:
        """Raise everything reported so far, if there is an error in it."""
        if self.errors:
            raise InputError(self.diagnostics)

    def spend(self, steps: int, loc: Loc) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            limit = f"{limits.EXPANSION_STEPS:,}"
            self.fatal(f"macros and includes expand past the limit of {limit} tokens", loc)

    def _add(self, severity: str, message: str, loc: Loc, notes: tuple[Diagnostic, ...]) -> None:
        notes += self.origins.notes(loc)
        self.diagnostics.append(Diagnostic(severity, message, loc, notes=notes))

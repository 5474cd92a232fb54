"""Finds the programs in files and folders."""

from __future__ import annotations

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from minicc.errors import InputError, Loc
from minicc.files import read_text

_IGNORED = re.compile(
    r"""/\*.*?(?:\*/|\Z)|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S
)
# The name, its parameters, any old-style declarations of them, and the brace.
_MAIN = re.compile(r"\bmain\s*\((?:[^()]|\([^()]*\))*\)\s*(?:\w[^;{}()]{0,200};\s*){0,4}\{")


class Program(NamedTuple):
    name: str
    sources: tuple[str, ...]
    folder: str  # the one that holds it; the programs of one folder are a family
    expected: str | None = None  # the path of what it must print
    facts: tuple[str, ...] = ()


def same_output(printed: bytes, expected: bytes) -> bool:
    """Line by line, so that it does not matter which editor saved the expected output."""
    ours, theirs = (each.removeprefix(codecs.BOM_UTF8).splitlines() for each in (printed, expected))
    return ours == theirs


def find_programs(paths: Sequence[str]) -> list[Program]:
    """A folder in which one file defines `main` is one program; if several do, each is one."""
    programs: list[Program] = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError("no such file or folder", Loc(str(path)))
        found = list(_search(path)) if path.is_dir() else [_program(path, [path])]
        if not found:
            raise InputError("no C file here defines main", Loc(str(path)))
        programs += found
    programs = _distinct(programs)
    uses = Counter(program.name for program in programs)
    return [
        program._replace(name=_longer_name(program)) if uses[program.name] > 1 else program
        for program in programs
    ]


def _distinct(programs: Sequence[Program]) -> list[Program]:
    """A program that is named twice would be scored by a model that has learned from it."""
    first: dict[frozenset[str], Program] = {}
    for program in programs:
        first.setdefault(frozenset(map(os.path.realpath, program.sources)), program)
    return list(first.values())


def _longer_name(program: Program) -> str:
    folder = Path(program.folder)
    return f"{folder.parent.name if folder.name == program.name else folder.name}/{program.name}"


def _search(root: Path) -> Iterator[Program]:
    for folder, children, names in os.walk(root):
        children.sort()
        sources = [Path(folder, name) for name in sorted(names) if name.endswith(".c")]
        mains = [source for source in sources if _defines_main(source)]
        if len(mains) == 1:
            yield _program(mains[0], sources, alone=True)
        else:
            yield from (_program(main, [main]) for main in mains)


def _defines_main(source: Path) -> bool:
    try:
        return bool(_MAIN.search(_IGNORED.sub(" ", read_text(source))))
    except InputError:
        return True  # so that it is reported as a program that fails


def _program(main: Path, sources: list[Path], alone: bool = False) -> Program:
    """A program that is `alone` in its folder may name the files beside it after that."""
    folder = main.resolve().parent
    whole_folder = len(sources) > 1 or main.stem == "main"
    stems = [main.parent / main.stem, main.parent / folder.name, folder][: 3 if alone else 1]

    def beside(*suffixes: str) -> list[str]:
        candidates = [f"{stem}{suffix}" for stem in stems for suffix in suffixes]
        return [path for path in candidates if os.path.isfile(path)][:1]

    return Program(
        folder.name if whole_folder else main.stem,
        tuple(map(str, sources)),
        str(folder),
        next(iter(beside(".c.expected", ".expected")), None),
        tuple(beside(".facts")),
    )

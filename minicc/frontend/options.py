"""The options that change how a source file is read."""

from __future__ import annotations

from typing import NamedTuple


class SourceOptions(NamedTuple):
    include_dirs: tuple[str, ...] = ()  # -I
    quote_dirs: tuple[str, ...] = ()  # -iquote
    system_dirs: tuple[str, ...] = ()  # -isystem; minicc's own headers are searched after these
    # In command-line order: ("NAME", "value") and ("NAME(args)", "value") define,
    # ("NAME", None) undefines.
    macros: tuple[tuple[str, str | None], ...] = ()
    includes: tuple[str, ...] = ()  # -include
    std: str = "gnu11"
    optimise: bool = False
    optimise_size: bool = False
    unsigned_char: bool = False

"""Object files, which hold high IR and the options given with -c, and archives of them."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from minicc.errors import InputError, Loc
from minicc.ir.core import Module
from minicc.ir.parse import parse_module
from minicc.ir.text import format_module
from minicc.ir.verify import VerifyError, verify_module
from minicc.options import Options
from minicc.passes.table import LEVELS
from minicc.targets.tricore.machine import CODE_MEMORIES, DATA_MEMORIES

MAGIC = b"\x7fminicc object "
ARCHIVE_MAGIC = b"!<arch>\n"
FORMAT_VERSION = 1

_LARGEST = 2**28  # bytes of IR text
_ARCHIVE_HEADER = 60
_LEVEL_RANKS = ("0", "1", "s", "2", "3", "wcet")
_RECORDED = {
    "level": str,
    "passes": list,
    "switches": list,
    "heuristics": list,
    "entry": str,
    "facts": list,
    "code_memory": str,
    "data_memory": str,
    "machine": str,
    "stack_size": int,
    "parameters": list,
    "scratchpad_size": int,
    "max_growth": int,
}


class Unit(NamedTuple):
    module: Module
    recorded: dict[str, Any]  # the fields of Options that were set when it was compiled


def write_object(module: Module, options: Options) -> bytes:
    # The link may run in another folder.
    options = options._replace(
        heuristics=tuple(
            os.path.abspath(h) if os.path.isfile(h) else h for h in options.heuristics
        ),
        facts=tuple(map(os.path.abspath, options.facts)),
        machine=options.machine and os.path.abspath(options.machine),
    )
    unset = Options()
    recorded = {
        key: getattr(options, key)
        for key in _RECORDED
        if getattr(options, key) != getattr(unset, key)
    }
    payload = json.dumps({"options": recorded, "ir": format_module(module)})
    return MAGIC + b"%d\n" % FORMAT_VERSION + zlib.compress(payload.encode(), 1)


def read_object(data: bytes, path: str) -> Unit:
    version, _, packed = data.removeprefix(MAGIC).partition(b"\n")
    if data.startswith(b"!<thin>"):
        raise InputError("thin archives are not supported; run ar without T", Loc(path))
    if not data.startswith(MAGIC) or not version.isdigit():
        raise InputError(
            "not an object file of minicc; compile its source with minicc -c", Loc(path)
        )
    if version != b"%d" % FORMAT_VERSION:
        raise InputError(
            "this object is from another version of minicc; compile its source again", Loc(path)
        )
    try:
        payload = json.loads(zlib.decompressobj().decompress(packed, _LARGEST))
        module = parse_module(payload["ir"], path)
        verify_module(module)
        return Unit(module, _checked(payload["options"]))
    except (
        zlib.error,
        ValueError,
        OverflowError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        VerifyError,
        InputError,
    ):
        raise InputError(
            "this object file is damaged; compile its source again", Loc(path)
        ) from None


def _checked(recorded: dict[str, Any]) -> dict[str, Any]:
    choices: dict[str, Iterable[str]] = {
        "level": LEVELS,
        "code_memory": CODE_MEMORIES,
        "data_memory": ("auto", *DATA_MEMORIES),
    }
    checked: dict[str, Any] = {}
    for key, value in recorded.items():
        if type(value) is not _RECORDED[key] or value not in choices.get(key, [value]):
            raise ValueError(key)
        checked[key] = tuple(map(str, value)) if isinstance(value, list) else value
    if "switches" in recorded:
        checked["switches"] = tuple((str(name), bool(on)) for name, on in recorded["switches"])
    if "parameters" in recorded:
        checked["parameters"] = tuple((str(name), int(n)) for name, n in recorded["parameters"])
    return checked


def read_archive(data: bytes, path: str) -> Iterator[Unit]:
    """The objects in an archive made by `ar`."""
    position = len(ARCHIVE_MAGIC)
    while position < len(data):
        header = data[position : position + _ARCHIVE_HEADER]
        size = header[48:58].strip()
        if not size.isdigit() or header[58:] != b"`\n":
            raise InputError("this archive is damaged", Loc(path))
        start = position + _ARCHIVE_HEADER
        if header[:16].strip() not in (b"/", b"//"):  # the tables of symbols and of long names
            yield read_object(data[start : start + int(size)], path)
        position = start + int(size) + int(size) % 2


def inherit(options: Options, units: Sequence[Unit]) -> tuple[Options, list[str]]:
    """Fill in what the link leaves unset from its objects, and remark on what is dropped."""
    given, unset, remarks = options, Options(), []
    for key in _RECORDED:
        found = list(dict.fromkeys(unit.recorded[key] for unit in units if key in unit.recorded))
        if not found or (key == "max_growth" and options.level != "wcet"):
            continue
        if key in ("facts", "switches", "parameters"):  # of which the later override the earlier
            items = [item for each in (*found, getattr(given, key)) for item in each]
            chosen: Any = tuple(reversed(dict.fromkeys(reversed(items))))
        elif getattr(given, key) != getattr(unset, key):
            continue
        elif (key == "heuristics" and given.level == "0") or (key == "passes" and given.level):
            remarks.append(f"the link's -O{given.level} overrides the objects' {key}")
            continue
        else:
            chosen = max(found, key=_LEVEL_RANKS.index) if key == "level" else found[0]
            if len(found) > 1:
                shown = " ".join(chosen) if isinstance(chosen, tuple) else chosen
                what = key.replace("_", " ")
                remarks.append(f"the objects differ in their {what}; all get '{shown}'")
        options = options._replace(**{key: chosen})
    return options, remarks

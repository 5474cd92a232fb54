"""Object files, which hold high IR and the options given with -c, and archives of them."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from minicc.errors import InputError, Loc
from minicc.ir.core import Module
from minicc.ir.parse import parse_module
from minicc.ir.text import format_module
from minicc.ir.verify import VerifyError, verify_module
from minicc.link.recorded import Record, make_record, read_record
from minicc.options import Options

MAGIC = b"\x7fminicc object "
ARCHIVE_MAGIC = b"!<arch>\n"
FORMAT_VERSION = 1

_LARGEST = 2**28  # bytes of IR text
_ARCHIVE_HEADER = 60


class Unit(NamedTuple):
    module: Module
    recorded: Record


def write_object(module: Module, options: Options) -> bytes:
    payload = json.dumps({"options": make_record(options), "ir": format_module(module)})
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
        return Unit(module, read_record(payload["options"]))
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

"""The little of an ARM executable that running it needs."""

from __future__ import annotations

import struct
from collections.abc import Iterator

_PT_LOAD = 1
_SHT_SYMTAB = 2
_GLOBAL_OBJECT = 0x11  # STB_GLOBAL and STT_OBJECT


def segments(elf: bytes) -> Iterator[tuple[int, bytes]]:
    """The address and contents of each part that is loaded."""
    (table,) = struct.unpack_from("<I", elf, 28)
    step, count = struct.unpack_from("<HH", elf, 42)
    for n in range(count):
        kind, offset, address, _, size = struct.unpack_from("<5I", elf, table + n * step)
        if kind == _PT_LOAD and size:
            yield address, elf[offset : offset + size]


def global_objects(elf: bytes) -> Iterator[tuple[str, int, int]]:
    """The name, address and size of each variable with external linkage."""
    (table,) = struct.unpack_from("<I", elf, 32)
    step, count = struct.unpack_from("<HH", elf, 46)
    sections = [struct.unpack_from("<4xI8xIII", elf, table + n * step) for n in range(count)]
    for kind, offset, length, link in sections:
        symbols = elf[offset : offset + length] if kind == _SHT_SYMTAB else b""
        for name, address, size, info in struct.iter_unpack("<IIIB3x", symbols):
            if info == _GLOBAL_OBJECT:
                start = sections[link][1] + name
                text = elf[start : elf.index(0, start)].decode(errors="surrogateescape")
                yield text, address, size

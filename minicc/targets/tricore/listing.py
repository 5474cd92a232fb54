"""Writes a compiled module in the syntax of the GNU assembler."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping

from minicc.ir.core import Addr, Global
from minicc.targets.tricore.abi import GLOBAL_BASE
from minicc.targets.tricore.assemble import Assembled, Line


def listing(
    functions: Iterable[Assembled], variables: Iterable[Global], near: Mapping[str, int]
) -> str:
    files: dict[str, int] = {}
    lines = ["\t.text"]
    for function in functions:
        lines += _function(function, files)
    for variable in variables:
        lines += _variable(variable, variable.name in near)
    head = [f"\t.file {number} {json.dumps(file)}" for file, number in files.items()]
    return "\n".join(head + lines) + "\n"


def _declare(name: str, linkage: str, kind: str, align: int) -> Iterator[str]:
    yield f"\t.balign {align}"
    if linkage != "internal":
        yield f"\t.{'weak' if linkage == 'weak' else 'global'} {name}"
    yield f"\t.type {name}, @{kind}"
    yield f"{name}:"


def _symbol(address: Addr) -> str:
    return address.name + (f"{address.offset:+}" if address.offset else "")


def _function(function: Assembled, files: dict[str, int]) -> Iterator[str]:
    name = function.fn.name
    targets = {line.target.resolve() for line in function.lines if line.target}
    yield ""
    yield from _declare(name, function.fn.linkage, "function", 2)
    place = None
    for piece in function.pieces:
        if piece.label:
            yield f"{piece.label}:"
        if piece in targets:
            yield f".L{name}.{piece.name}:"
        for line in piece.lines:
            file, number, _ = line.instr.loc
            if number and (file, number) != place:
                place = file, number
                yield f"\t.loc {files.setdefault(file, len(files) + 1)} {number}"
            yield "\t" + _instruction(line, name)
    yield f"\t.size {name}, {len(function.code)}"


def _instruction(line: Line, function: str) -> str:
    names = {}
    if line.symbol:
        position, address = line.symbol
        part = "" if line.relocation == "call" else f"{line.relocation}:"
        names[position] = part + _symbol(address)
        if part == "sm:" and line.instr.args[0] is not GLOBAL_BASE:
            names[position] = f"({_symbol(address)}-__global_base)"
    if line.target:
        names[len(line.operands)] = f".L{function}.{line.target.resolve().name}"
    return line.insn().text(names)


def _variable(variable: Global, near: bool) -> Iterator[str]:
    section = "data" if variable.data or variable.pointers else "bss"
    yield ""
    yield f"\t.section .{'s' if near else ''}{section}"
    yield from _declare(variable.name, variable.linkage, "object", variable.align)
    done = 0
    for offset, address in (*sorted(variable.pointers), (variable.size, None)):
        data = variable.data[done:offset]
        for start in range(0, len(data), 16):
            yield "\t.byte " + ", ".join(map(str, data[start : start + 16]))
        if zeros := offset - done - len(data):
            yield f"\t.zero {zeros}"
        if address:
            yield f"\t.word {_symbol(address)}"
        done = offset + 4
    yield f"\t.size {variable.name}, {variable.size}"

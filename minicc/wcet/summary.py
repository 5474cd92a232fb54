"""The part of each source function on which its loop counts can depend, as compact text.

This runs on every compile, so it only cuts the slice out. `source.py` reads it back, and
`infer.py` reasons about it.

A summary is JSON: `[parameters, blocks, constants]`. A block is `[successors, instructions]`, and
an instruction is `[op, type, result, aux, *arguments]`. A register is its name, and an address is
`[name, offset]`. Beside the pure operations, terminators, marks, calls and loads of the high IR
there are `get` and `set`, on the variable in `aux`, and `any`, which gives any value of its type.
"""

from __future__ import annotations

import json
from typing import Any

from minicc.ir.core import Addr, Function, Global, Instr, Module, Operand, Reg
from minicc.ir.ops import IN_REGISTER, SIZE, TERMINATORS

_LARGEST_CONSTANT = 4096  # bytes
_LARGEST_LEAF = 200  # instructions in a function that matters only for its result
_ROOTS = frozenset({"mark", "call", *TERMINATORS})
_FOLLOWED = frozenset(
    """phi copy select add sub mul div udiv rem urem and or xor shl shr sar offset min max umin
    umax abs clz sext8 sext16 sext zext trunc toint toptr eq ne lt le gt ge ult ule ugt uge
    """.split()  # noqa: SIM905
)


def summarise(module: Module) -> dict[str, str]:
    """The summary of each function of an unoptimised module, which is left as it is."""
    indexes = [_Index(fn) for fn in module.functions.values()]
    constants = _constants(module, indexes)
    return {index.fn.name: _Slice(index, constants).text() for index in indexes}


class _Index:
    """What one walk over a function finds."""

    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.definitions: dict[Operand, Instr] = {}
        self.roots: list[Instr] = []
        self.accesses: dict[Addr, list[Instr]] = {}  # plain loads and stores at a fixed address
        self.indexed: dict[Operand, Addr] = {}  # registers that point into a global
        self.escaped: set[tuple[str, bool]] = set()  # objects whose address has any other use
        for instr in fn.instrs():
            op = instr.op
            if instr.dsts:
                self.definitions[instr.dsts[0]] = instr
            if op in _ROOTS:
                self.roots.append(instr)
            for n, arg in enumerate(instr.args):
                if type(arg) is not Addr:
                    continue
                if n == 0 and op in ("load", "store") and not instr.access.volatile:
                    self.accesses.setdefault(arg, []).append(instr)
                elif op == "offset" and not arg.local:
                    self.indexed[instr.dst] = arg
                else:
                    self.escaped.add((arg.name, arg.local))

    def origin(self, pointer: Operand) -> Operand:
        """The pointer to which offsets were added to give this one."""
        while (instr := self.definitions.get(pointer)) and instr.op == "offset":
            pointer = instr.args[0]
        return pointer

    def written(self, candidates: dict[str, Global]) -> list[str]:
        """Globals that this function may write, or let others write."""
        names = [name for name, local in self.escaped if not local]
        for address, accesses in self.accesses.items():
            if not address.local and any(access.op == "store" for access in accesses):
                names.append(address.name)
        if any(address.name in candidates for address in self.indexed.values()):
            for instr in self.fn.instrs():
                if instr.op != "offset" and (instr.op != "load" or instr.access.volatile):
                    origins = (self.origin(arg) for arg in instr.uses() if arg.type == "ptr")
                    names += [origin.name for origin in origins if type(origin) is Addr]
        return names

    def variables(self) -> dict[Operand, str]:
        """The places in slots that hold one scalar, each with the type that it is read as."""
        found: dict[Operand, str] = {}
        refused = {name for name, local in self.escaped if local}
        name, end = "", 0
        for address in sorted(address for address in self.accesses if address.local):
            accesses = self.accesses[address]
            read = next((a.type for a in accesses if a.op == "load"), accesses[0].type)
            if (address.name == name and address.offset < end) or not all(
                access.type == read or (access.op == "store" and _alike(access.type, read))
                for access in accesses
            ):
                refused.add(address.name)
            name, end = address.name, address.offset + SIZE[read]
            found[address] = read
        return {a: read for a, read in found.items() if type(a) is Addr and a.name not in refused}


def _alike(a: str, b: str) -> bool:
    return SIZE[a] == SIZE[b] and IN_REGISTER[a] == IN_REGISTER[b]


def _constants(module: Module, indexes: list[_Index]) -> dict[str, Global]:
    """The globals that always hold their initial bytes."""
    plain = [g for g in module.globals.values() if g.size <= _LARGEST_CONSTANT and not g.pointers]
    statics = {g.name: g for g in plain if g.linkage == "internal" and not g.const and not g.used}
    for variable in module.globals.values():
        for _, target in variable.pointers:
            statics.pop(target.name, None)
    for index in indexes:
        for name in index.written(statics) if statics else ():
            statics.pop(name, None)
    return statics | {g.name: g for g in plain if g.const and g.linkage != "weak"}


class _Slice:
    def __init__(self, index: _Index, constants: dict[str, Global]) -> None:
        self.index = index
        self.constants = constants
        self.variables = index.variables()
        self.mentioned: dict[str, tuple[int, str]] = {}
        self.kept: dict[Instr, list[Any]] = {}

    def text(self) -> str:
        fn = self.index.fn
        leaf = all(root.op in TERMINATORS for root in self.index.roots)
        if leaf and (not fn.result or len(self.index.definitions) > _LARGEST_LEAF):
            return ""
        self.cut()
        numbers = {block: n for n, block in enumerate(fn.blocks)}
        blocks = []
        for block in fn.blocks:
            for phi in block.phis:
                if phi in self.kept:
                    self.kept[phi][3] = [numbers[source] for source in phi.sources]
            instrs = [self.kept[instr] for instr in block.phis + block.instrs if instr in self.kept]
            blocks.append([[numbers[succ] for succ in block.succs], instrs])
        params = [(param.name, param.type) for param in fn.params]
        return json.dumps([params, blocks, self.mentioned], separators=(",", ":"))

    def cut(self) -> None:
        definitions, kept = self.index.definitions, self.kept
        unread = dict(self.index.accesses)
        work = list(self.index.roots)
        while work:
            instr = work.pop()
            if instr in kept:
                continue
            op, aux, args = self.translate(instr)
            type_ = instr.type
            if op == "set":
                type_ = self.variables[instr.args[0]]
            elif op == "get":
                assert type(instr.args[0]) is Addr
                work += [a for a in unread.pop(instr.args[0], ()) if a.op == "store"]
            elif op == "any" and instr.op != "load":
                type_ = instr.dst.type
            entry = kept[instr] = [op, type_, instr.dsts[0].name if instr.dsts else 0, aux]
            for arg in args:
                if type(arg) is Reg:
                    entry.append(arg.name)
                    if arg in definitions:
                        work.append(definitions[arg])
                else:
                    entry.append(self.address(arg) if type(arg) is Addr else arg)

    def translate(self, instr: Instr) -> tuple[str, Any, list[Operand]]:
        """The operation, `aux` and arguments that stand for an instruction."""
        op, args = instr.op, instr.args
        if op in _FOLLOWED:
            return op, 0, args
        if op in TERMINATORS:
            return op, instr.aux or 0, args
        if op == "mark":
            return op, instr.mark[:2], []
        if op == "call":
            callee = args[0].name if type(args[0]) is Addr else ""
            return op, (callee, "".join(instr.call.site), instr.call.types), args[1:]
        if op in ("load", "store") and type(args[0]) is Addr and args[0] in self.variables:
            return "get" if op == "load" else "set", f"{args[0].name}+{args[0].offset}", args[1:]
        if op == "load" and not instr.access.volatile and instr.type != "ptr":
            origin = self.index.origin(args[0])
            if type(origin) is not Addr or (not origin.local and origin.name in self.constants):
                return op, 0, args
        return "any", 0, []

    def address(self, address: Addr) -> tuple[str, int]:
        if address.local:
            return "$" + address.name, address.offset
        if address.name in self.constants and address.name not in self.mentioned:
            constant = self.constants[address.name]
            self.mentioned[address.name] = constant.size, constant.data.hex()
        return address.name, address.offset

"""Evaluation at compile time, where constants include addresses and read-only memory."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from minicc.ir.core import Addr, Block, Function, Instr, Module, Operand
from minicc.ir.fold import fold
from minicc.ir.ops import COMPARISONS, SIZE, narrow

Constant = int | Addr


class Evaluator:
    def __init__(self, fn: Function, module: Module) -> None:
        self.fn = fn
        self.module = module
        self._pointers: dict[str, list[tuple[int, Addr]]] = {}  # of each global, sorted

    def value(self, instr: Instr, args: Sequence[Operand]) -> Constant | None:
        """The result of a load or a pure instruction on constant arguments, if it is known."""
        if instr.op == "load":
            if isinstance(args[0], Addr) and not instr.access.volatile:
                return self.read(args[0], instr.type)
            return None
        numbers = [arg for arg in args if isinstance(arg, int)]
        if len(numbers) == len(args):
            return fold(instr.op, instr.type, numbers)
        if instr.op in COMPARISONS:
            return self.compare(instr.op, args[0], args[1])
        if instr.op in ("offset", "copy") and isinstance(args[0], Addr):
            return args[0].plus(sum(numbers))
        return None

    def read(self, address: Addr, type: str) -> Constant | None:
        variable = None if address.local else self.module.globals.get(address.name)
        if variable is None or not variable.const or variable.linkage == "weak":
            return None
        start, end = address.offset, address.offset + SIZE[type]
        if start < 0 or end > variable.size:
            return None
        if variable.name not in self._pointers:
            self._pointers[variable.name] = sorted(variable.pointers)
        pointers = self._pointers[variable.name]
        n = bisect_left(pointers, (start - 3,))
        if n < len(pointers) and pointers[n][0] < end:
            return pointers[n][1] if pointers[n][0] == start and type == "ptr" else None
        return narrow(int.from_bytes(variable.data[start:end], "little"), type)

    def compare(self, op: str, a: Operand, b: Operand) -> int | None:
        if isinstance(a, Addr) and isinstance(b, Addr) and (a.name, a.local) == (b.name, b.local):
            return fold(op.removeprefix("u"), "i32", (a.offset, b.offset))
        if op in ("eq", "ne") and all(arg == 0 or self.is_inside(arg) for arg in (a, b)):
            return int(op == "ne")
        return None

    def is_inside(self, address: Operand) -> bool:
        """Whether an address is in an object, and so is neither null nor in another object."""
        if not isinstance(address, Addr):
            return False
        if address.local:
            return 0 <= address.offset < self.fn.slots[address.name].size
        if variable := self.module.globals.get(address.name):
            return 0 <= address.offset < variable.size
        return address.offset == 0 and address.name in self.module.functions


def taken_successor(block: Block, value: int) -> Block | None:
    """Where a branch, switch or table goes for a value. None if the value cannot arrive."""
    last = block.last
    if last.op == "branch":
        return block.succs[0 if value else 1]
    default = block.succs[0] if last.op == "switch" else None
    return next((block.succs[n] for case, n in last.cases if case == value), default)

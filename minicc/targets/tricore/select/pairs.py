"""Emits low IR for operations on 64-bit integers, which live as two 32-bit halves."""

from __future__ import annotations

from minicc.ir.core import Operand, Reg
from minicc.ir.ops import SWAPPED
from minicc.targets.tricore.select.words import Words

Halves = tuple[Operand, Operand]  # low, high


class Pairs(Words):
    def long(self, op: str, a: Halves, b: Halves) -> Halves:
        if op in ("and", "or", "xor"):
            return self.logic(op, a[0], b[0]), self.logic(op, a[1], b[1])
        if op == "mul":
            low, high = self.split(self.emit("mul.u", a[0], b[0]))
            for x, y in ((a[0], b[1]), (a[1], b[0])):
                high = high if 0 in (x, y) else self.emit("madd", high, x, y)
            return low, high
        if b[0] == 0:  # nothing can carry
            return a[0], self.word(op, a[1], b[1])
        # Constants are built first, so that nothing comes between the two halves.
        lows, highs = self.legal(op + "x", [a[0], b[0]]), self.legal(op + "c", [a[1], b[1]])
        return self.emit(op + "x", *lows), self.emit(op + "c", *highs)

    def long_shift(self, op: str, value: Halves, count: Operand) -> Halves:
        if not isinstance(count, int):
            return self.variable_shift(op, value, count)
        (low, high), count = value, count % 64
        if count == 0:
            return value
        if op == "shl":
            if count >= 32:
                return 0, self.shift(op, low, count - 32)
            return self.shift(op, low, count), self.emit("dextr", high, low, count)
        if count >= 32:
            return self.shift(op, high, count - 32), self.shift(op, high, 31) if op == "sar" else 0
        return self.emit("dextr", high, low, 32 - count), self.shift(op, high, count)

    def variable_shift(self, op: str, value: Halves, count: Operand) -> Halves:
        low, high = (self.register(half, "i32") for half in value)
        far, count = self.emit("and", count, 32), self.emit("and", count, 31)
        if op == "shl":
            moved = self.emit("sh", low, count)
            crossing = self.emit("sh", low, self.emit("add", count, -32))
            mixed = self.emit("or", self.emit("sh", high, count), crossing)
            return self.select(far, 0, moved), self.select(far, moved, mixed)
        right = self.emit("rsub", count, 0)
        moved = self.emit("sha" if op == "sar" else "sh", high, right)
        # In two steps, since SH cannot shift left by 32.
        crossing = self.emit("sh", self.emit("sh", high, 1), self.emit("rsub", count, 31))
        mixed = self.emit("or", self.emit("sh", low, right), crossing)
        fill = self.shift(op, high, 31) if op == "sar" else 0
        return self.select(far, moved, mixed), self.select(far, fill, moved)

    def long_compare(self, op: str, a: Halves, b: Halves) -> Reg:
        if op in ("eq", "ne"):
            rest = "and.eq" if op == "eq" else "or.ne"
            return self.emit(rest, self.emit(op, a[0], b[0]), a[1], b[1])
        if op.removeprefix("u") in ("le", "gt"):
            op, a, b = SWAPPED[op], b, a
        if b[0] == 0:  # the low halves cannot tip it
            return self.compare(op, "i32", a[1], b[1])
        by_low = self.emit(f"and.{op[-2:]}.u", self.emit("eq", a[1], b[1]), a[0], b[0])
        smaller, larger = (a, b) if op.endswith("lt") else (b, a)
        return self.emit("or.lt.u" if op[0] == "u" else "or.lt", by_low, smaller[1], larger[1])

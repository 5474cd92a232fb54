"""Rules for floating point. Doubles are software, so the aim is to do their work in floats.

Every rule keeps the result, but for the sign and payload of a NaN. The FPU compares denormal floats
as they are, but its arithmetic takes them for zero, so work moves there only if none can matter.
"""

from __future__ import annotations

import math

from minicc.ir.core import Instr, Operand
from minicc.ir.fold import from_float, to_float
from minicc.passes.high.simplify.rewriter import Rewriter, Rules

rules = Rules()

_ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv")
_SMALLEST, _LARGEST = 2.0**-126, 2.0**127  # powers of two that are normal floats


def _is_float(s: Rewriter, x: Operand) -> bool:
    """Whether a double is sure to be exactly a float."""
    if isinstance(x, int):
        value = to_float(x, "i64")
        normal = value == 0 or abs(value) >= _SMALLEST
        return normal and to_float(from_float(value, "i32"), "i32") == value
    integer = s.match(x, "itof")
    return s.bits(integer[0]).width <= 25 if integer else bool(s.match(x, "fwiden"))


def _is_moderate(x: Operand) -> bool:
    """Whether it is a constant far from the denormals, as is its reciprocal."""
    return isinstance(x, int) and 2.0**-100 <= abs(to_float(x, "i64")) <= 2.0**100


def _avoids_denormals(s: Rewriter, e: Instr) -> bool:
    # A denormal vanishes beside a moderate term, and what is left of a cancellation is larger.
    if e.op in ("fadd", "fsub") and any(map(_is_moderate, e.args)):
        return True
    integers = [bool(s.match(arg, "itof")) for arg in e.args]
    return all(integers) or (any(integers) and any(map(_is_moderate, e.args)))


def _narrow(s: Rewriter, x: Operand) -> Operand:
    return s.make("fnarrow", "i32", x)


@rules.on("fnarrow")
def narrow(s: Rewriter, e: Instr, x: Operand) -> Operand | None:
    inner = s.defs.get(x)
    if inner is None:
        return None
    if inner.op == "fwiden":
        return inner.args[0]
    if inner.op in ("itof", "utof"):  # exact in a double, so there is only one rounding
        return s.make(inner.op, "i32", inner.args[0])
    # A double has over twice the digits of a float, so rounding twice does no harm (Figueroa).
    of_floats = inner.op in _ARITHMETIC and all(_is_float(s, arg) for arg in inner.args)
    if of_floats and _avoids_denormals(s, inner):
        return s.make(inner.op, "i32", *(_narrow(s, arg) for arg in inner.args))
    return None


@rules.on("feq fne flt fle fgt fge")
def compare(s: Rewriter, e: Instr, a: Operand, b: Operand) -> Operand | None:
    if e.type != "i64":
        return None
    if _is_float(s, a) and _is_float(s, b):
        return s.make(e.op, "i32", _narrow(s, a), _narrow(s, b))
    if not (isinstance(b, int) and _is_float(s, a)):
        return None
    bound = to_float(b, "i64")
    if not _SMALLEST < abs(bound) < _LARGEST:
        return None
    # The bound lies between two floats, and the nearer of them can stand for it.
    if e.op in ("feq", "fne"):
        return int(e.op == "fne")
    near = from_float(bound, "i32")
    below = e.op in ("flt", "fle")
    strict = (to_float(near, "i32") > bound) == below
    return s.make(e.op[:2] + ("t" if strict else "e"), "i32", _narrow(s, a), near)


@rules.on_constant("and xor")
def sign_of_widened(s: Rewriter, e: Instr, x: Operand, c: int) -> Operand | None:
    inner = s.match(x, "fwiden")
    if inner and c == (2**63 - 1 if e.op == "and" else -(2**63)):  # fabs or negation
        return s.make("fwiden", "i64", s.make(e.op, "i32", inner[0], c >> 32))
    return None


@rules.on_constant("fdiv")
def divide_by_power_of_two(s: Rewriter, e: Instr, x: Operand, c: int) -> Operand | None:
    divisor = to_float(c, e.type)
    if abs(math.frexp(divisor)[0]) == 0.5 and _SMALLEST <= abs(divisor) < _LARGEST:
        return s.make("fmul", e.type, x, from_float(1 / divisor, e.type))
    return None


@rules.on_constant("fmul")
def double(s: Rewriter, e: Instr, x: Operand, c: int) -> Operand | None:
    return s.make("fadd", e.type, x, x) if to_float(c, e.type) == 2 else None


@rules.on_variable("fadd fmul feq fne flt fle fgt fge")
def constant_on_the_right(s: Rewriter, e: Instr, a: Operand, b: Operand) -> Operand | None:
    mirrored = {"flt": "fgt", "fgt": "flt", "fle": "fge", "fge": "fle"}.get(e.op, e.op)
    return s.make(mirrored, e.type, b, a) if isinstance(a, int) else None


@rules.on("dtoi dtou")
def double_to_integer(s: Rewriter, e: Instr, x: Operand) -> Operand | None:
    if inner := s.match(x, "fwiden"):
        return s.make("f" + e.op[1:], e.type, inner[0])
    inner = s.match(x, "itof" if e.op == "dtoi" else "utof")
    return inner[0] if inner and e.type == "i32" else None


@rules.on("utof ltof ultof")
def small_integer(s: Rewriter, e: Instr, x: Operand) -> Operand | None:
    ones, width = s.bits(x)
    if e.op == "utof":
        return s.make("itof", e.type, x) if ones >= 0 else None
    if not ones >> 32:
        return s.make("utof", e.type, s.make("trunc", "i32", x))
    if e.op == "ltof" and width <= 32:
        return s.make("itof", e.type, s.make("trunc", "i32", x))
    return None

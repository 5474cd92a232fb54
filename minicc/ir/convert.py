"""What a value becomes on its way through memory."""

from __future__ import annotations

from minicc.ir.core import Operand, Reg
from minicc.ir.edit import Builder
from minicc.ir.ops import IN_REGISTER, narrow


def reinterpret(build: Builder, value: Operand, type: str) -> Operand:
    """The same bits in a register type of the same size."""
    if isinstance(value, int) or type == (value.type if isinstance(value, Reg) else "ptr"):
        return value
    return build.value("toptr" if type == "ptr" else "toint", type, value)


def as_loaded(build: Builder, stored: Operand, type: str) -> Operand:
    """What a load of `type` gives after a store of the same size."""
    if isinstance(stored, int):
        return narrow(stored, type)
    value = reinterpret(build, stored, IN_REGISTER[type])
    if type in ("u8", "u16"):
        return build.value("and", "i32", value, narrow(-1, type))
    if type in ("i8", "i16"):
        return build.value("sext" + type[1:], "i32", value)
    return value

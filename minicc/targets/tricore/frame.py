"""Lays out the stack frame, and turns the pseudo-ops that allocation leaves into instructions.

From the stack pointer up, a frame holds the outgoing arguments and then the slots, smallest
first, so that most are within the 10-bit offset of a narrow access. RET restores the stack pointer,
so there is no epilogue.
"""

from __future__ import annotations

from collections import defaultdict

from minicc.errors import InputError
from minicc.ir.core import Addr, Function, Instr, Operand, Reg, Slot
from minicc.ir.ops import round_up
from minicc.targets.tricore import abi
from minicc.targets.tricore.lowir import ACCESSES, fits
from minicc.targets.tricore.select.words import halves

SCRATCH = abi.A[3]  # kept from the allocator only if some slot is out of reach
_LIKELY_SPILL_BYTES = 96
_LARGEST_FRAME = 2**24


def _layout(fn: Function) -> tuple[dict[str, int], int]:
    """The offset of each slot, and the size of the frame."""
    offsets = {abi.OUTGOING: 0}
    end = offsets[abi.DYNAMIC] = round_up(fn.slots.get(abi.OUTGOING, Slot(0, 8)).size, 8)
    for name, slot in sorted(fn.slots.items(), key=lambda item: item[1].size):
        if name not in (abi.INCOMING, abi.OUTGOING, abi.DYNAMIC):
            offsets[name] = round_up(end, slot.align)
            end = offsets[name] + slot.size
    offsets[abi.INCOMING] = size = round_up(end, 8)
    return offsets, size


def likely_offsets(fn: Function) -> dict[str, int]:
    """A guess at the offsets, for use before spills are known. A wrong one only costs time."""
    offsets, _ = _layout(fn)
    shifted = {name: offset + _LIKELY_SPILL_BYTES for name, offset in offsets.items()}
    return defaultdict(int, shifted)


def needs_scratch(fn: Function) -> bool:
    offsets, _ = _layout(fn)
    return any(
        not fits(instr.op, 1, offsets[at.name] + at.offset)
        for instr in fn.instrs()
        if instr.op in ACCESSES and type(at := instr.args[1]) is Addr and at.local
    )


def finish_frame(fn: Function) -> None:
    offsets, size = _layout(fn)
    if size > _LARGEST_FRAME:
        raise InputError(
            f"the locals of '{fn.name}' take {size} bytes, more than any memory", fn.loc
        )
    for block in fn.blocks:
        instrs, block.instrs = block.instrs, []
        if block is fn.entry:
            block.instrs = _prologue(fn, size)
        for instr in instrs:
            block.instrs += _lower(instr, offsets)
    dynamic = {abi.DYNAMIC: Slot(0, 8)} if abi.DYNAMIC in fn.slots else {}
    fn.slots = {abi.FRAME: Slot(size, 8), **dynamic}


def _prologue(fn: Function, size: int) -> list[Instr]:
    if 0 < size < 256:
        code = [Instr("sub.a", "", (abi.SP,), [abi.SP, size])]
    elif size < 0x8000:
        code = _add(abi.SP, abi.SP, -size)
    else:  # through another register, so that an interrupt never sees half of the change
        code = [*_add(SCRATCH, abi.SP, -size), *_move(abi.SP, SCRATCH)]
    code += _move(abi.frame_base(fn), abi.SP)
    for instr in code:
        instr.loc = fn.loc
    return code


def _move(to: Reg, source: Operand) -> list[Instr]:
    if to is source:
        return []
    if to.type == "i64":
        low, high = abi.CELLS[source]
        return _move_two(to, abi.D[low], abi.D[high])
    return [Instr("mov.aa" if to.type == "ptr" else "mov", "", (to,), [source])]


def _move_two(pair: Reg, low: Operand, high: Operand) -> list[Instr]:
    to_low, to_high = (abi.D[cell] for cell in abi.CELLS[pair])
    return _parallel((to_low, to_high), (low, high))


def _parallel(to: tuple[Reg, ...], sources: tuple[Operand, ...]) -> list[Instr]:
    (x, y), (a, b) = to, sources
    if x is b and y is a:
        return [Instr("xor", "", (p,), [p, q]) for p, q in ((x, y), (y, x), (x, y))]
    return _move(y, b) + _move(x, a) if x is b else _move(x, a) + _move(y, b)


def _add(to: Reg, base: Operand, offset: int) -> list[Instr]:
    code = []
    for op, part in zip(("addih.a", "lea"), halves(offset), strict=True):
        if part:
            code.append(Instr(op, "", (to,), [base, part]))
            base = to
    return code or _move(to, base)


def _lower(instr: Instr, offsets: dict[str, int]) -> list[Instr]:
    args = instr.args
    match instr.op, args:
        case "copy", [source]:
            code = _move(instr.dst, source)
        case "pair", [low, high]:
            code = _move_two(instr.dst, low, high)
        case "unpair", [pair]:
            code = _parallel(instr.dsts, tuple(abi.D[cell] for cell in abi.CELLS[pair]))
        case "getstack", []:
            code = _move(instr.dst, abi.SP)
        case "setstack", [saved]:
            code = _move(abi.SP, saved)
        case "alloca", [lowered_by]:
            code = [Instr("addsc.a", "", (abi.SP,), [abi.SP, lowered_by, 0])]
            code += _add(instr.dst, abi.SP, offsets[abi.DYNAMIC])
        case "lea", [base, Addr(name, offset, True)]:
            code = _add(instr.dst, base, offsets[name] + offset)
        case _, [base, Addr(name, offset, True), *_]:
            args[1] = offset = offsets[name] + offset
            if fits(instr.op, 1, offset):
                return [instr]
            args[:2] = SCRATCH, 0
            code = [*_add(SCRATCH, base, offset), instr]
        case _:
            return [instr]
    for new in code:
        new.loc = instr.loc
    return code

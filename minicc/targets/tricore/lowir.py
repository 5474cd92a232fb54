"""The low IR: the ops of `isa.py` on registers, and a few pseudo-ops.

An instruction has the results and arguments of its op, without the target of a jump: a conditional
jump goes to the first successor when it is taken. An address stands for the part of it that the
instruction needs: a slot's offset in the frame; a global's upper half in MOVH.A, its distance from
A0 if `Instr.type` is "near", and otherwise its lower half. The type is "short" where a 16-bit form
may be used. Until allocation, calls, returns and parameters name virtual registers, with a 64-bit
value as two of them.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from minicc.analysis.liveness import Liveness
from minicc.ir.core import Addr, Function, Instr, Module, Operand, Reg
from minicc.ir.ops import wrap
from minicc.ir.verify import Dialect
from minicc.targets.tricore import abi
from minicc.targets.tricore.isa import FORMS, Field, Form

SHORT = "short"
NEAR = "near"
REGISTER_TYPE = {"d": "i32", "a": "ptr", "e": "i64"}

# The register types of each pseudo-op's results and arguments.
_FIXED_PSEUDOS = {
    "pair": ("i64", "i32 i32"),
    "unpair": ("i32 i32", "i64"),
    "alloca": ("ptr", "i32"),
    "getstack": ("ptr", ""),
    "setstack": ("", "ptr"),
    "barrier": ("", ""),
    "mark": ("", ""),
    "jump": ("", ""),
    "trap": ("", ""),  # never reached: it follows a call that does not return
}

BRANCHES = frozenset(op for op, forms in FORMS.items() if forms[0].unit in ("branch", "loop"))
_OPPOSITES = "jeq jne jlt jge jlt.u jge.u jz.t jnz.t jeq.a jne.a jz.a jnz.a".split()  # noqa: SIM905
INVERTED = {op: _OPPOSITES[n ^ 1] for n, op in enumerate(_OPPOSITES)}

LOADS = frozenset(op for op in FORMS if op.startswith("ld."))
STORES = frozenset(op for op in FORMS if op.startswith("st."))
ACCESSES = LOADS | STORES
ACCESS_SIZE = {op: {"b": 1, "h": 2, "w": 4, "a": 4, "d": 8}[op[3]] for op in ACCESSES}
# These add their second argument to their first, and leave the first as it is.
WITH_OFFSET = frozenset({"lea", *(op for op in ACCESSES if op[-1] != "+")})

# The carry flag joins these in twos. They stay where selection put them.
SETS_CARRY = frozenset({"addx", "subx"})
READS_CARRY = frozenset({"addc", "subc"})
_SPOILS_CARRY = READS_CARRY | {"sha"} | {op for op in FORMS if "float" in FORMS[op][0].unit}

COMMUTATIVE = frozenset(
    {"add", "and", "or", "xor", "mul", "eq", "ne", "min", "max", "min.u", "max.u"}
    | {"add.a", "jeq", "jne", "mul.e", "mul.u"}
)

# Instructions that only compute their results, wherever they stand.
PURE = frozenset(
    op
    for op, forms in FORMS.items()
    if forms[0].results and op not in ACCESSES | BRANCHES | SETS_CARRY | READS_CARRY
) | {"copy", "pair", "unpair"}


def _tie(form: Form) -> tuple[int, int] | None:
    for result, field in enumerate(form.fields[: form.results]):
        for arg, other in enumerate(form.fields[form.results :]):
            if field.pieces == other.pieces:
                return result, arg
    return None


# The result and the argument that must be the same register.
TIED = {op: tie for op, forms in FORMS.items() if (tie := _tie(forms[0]))}


def is_virtual(operand: Operand) -> bool:
    return type(operand) is Reg and operand not in abi.NUMBER


def is_removable(instr: Instr) -> bool:
    """Whether nothing is lost if the instruction goes when its results are unused."""
    op = instr.op
    if op in LOADS:
        return not instr.access.volatile
    return op in PURE or op in SETS_CARRY or op in READS_CARRY or op in ("phi", "getstack")


@functools.cache
def _constants(op: str, position: int) -> tuple[range, ...]:
    """The constants that an argument can be, whichever registers the others get."""
    forms = [form for form in FORMS[op] if form.size == 4]
    fields = [form.fields[form.results + position] for form in forms]
    return tuple(field.values for field in fields if field.kind == "#")


def fits(op: str, position: int, value: int) -> bool:
    return any(value in values for values in _constants(op, position))


def _matches(field: Field, operand: Operand) -> bool:
    if isinstance(operand, Reg):
        return REGISTER_TYPE.get(field.kind) == operand.type
    return field.kind == "#"


@functools.lru_cache(maxsize=1 << 14)
def choose_form(op: str, operands: tuple[Operand, ...], size: int) -> Form | None:
    """The form of that size for physical registers and plain numbers. A target comes last."""
    numbers = [abi.NUMBER.get(operand, operand) for operand in operands]
    for form in FORMS[op]:
        if form.size == size and len(form.fields) == len(operands):
            pairs = zip(form.fields, operands, strict=True)
            if all(field.kind == "t" or _matches(field, operand) for field, operand in pairs):
                if form.accepts([n if isinstance(n, int) else 0 for n in numbers]):
                    return form
    return None


def constant_value(value: Operand, defs: Mapping[Operand, Instr]) -> int | None:
    """The number that selection built in a register, modulo 2**32."""
    if isinstance(value, int):
        return value
    source = defs.get(value)
    match source and (source.op, source.args):
        case "mov" | "mov.a", [int(whole)]:
            return whole
        case "movh" | "movh.a", [int(high)]:
            return wrap(high << 16, "i32")
        case "add" | "lea", [upper, int(low)] if upper in defs and "movh" in defs[upper].op:
            high_part = constant_value(upper, defs)
            return None if high_part is None else wrap(high_part + low, "i32")
    return None


def remove_dead(fn: Function) -> None:
    """Delete the instructions whose results nothing needs. The function must be in SSA."""
    defs = fn.definitions()
    carry_from: dict[Instr, Instr] = {}
    work = []
    for block in fn.blocks:
        for instr in block.instrs:
            if instr.op in SETS_CARRY:
                setter = instr
            elif instr.op in READS_CARRY:
                carry_from[instr] = setter
            elif not is_removable(instr):
                work.append(instr)
    needed = set(work)
    for instr in work:
        inputs = [defs[arg] for arg in instr.args if arg in defs]
        if instr in carry_from:
            inputs.append(carry_from[instr])
        for source in inputs:
            if source not in needed:
                needed.add(source)
                work.append(source)
    for block in fn.blocks:
        block.phis = [phi for phi in block.phis if phi in needed]
        block.instrs = [instr for instr in block.instrs if instr in needed]


def _types(operands: Sequence[Operand]) -> str:
    return " ".join(operand.type if isinstance(operand, Reg) else "#" for operand in operands)


def _pseudo_fits(instr: Instr) -> bool:
    results, args = _types(instr.dsts), _types(instr.args)
    values = ("", "ptr", "i32", "i32 i32")
    if instr.op == "call":
        wanted = _types(abi.argument_registers(instr.call.types))
        callable = bool(instr.args) and (isinstance(instr.args[0], Addr) or args[:3] == "ptr")
        return callable and _types(instr.args[1:]) == wanted and results in values
    if instr.op == "ret":
        return not results and args in values
    if instr.op == "table":
        return not results and args == "ptr #" and isinstance(instr.args[1], Addr)
    if instr.op in ("phi", "copy"):
        count = len(instr.args) if instr.op == "phi" else 1
        return len(instr.dsts) == 1 and args.split() == [results] * count
    return (results, args) == _FIXED_PSEUDOS[instr.op]


def _machine_fits(instr: Instr, allocated: bool) -> bool:
    operands = (*instr.dsts, *instr.args)
    target = instr.op in BRANCHES
    if allocated:
        plain = (*(0 if isinstance(x, Addr) else x for x in operands), *(-2,) * target)
        form = choose_form(instr.op, plain, 4) or choose_form(instr.op, plain, 2)
        return form is not None and form.results == len(instr.dsts)
    return any(
        form.results == len(instr.dsts)
        and len(form.fields) == len(operands) + target
        and all(map(_matches, form.fields, operands))
        for form in FORMS[instr.op]
        if form.size == 4
    ) and all(fits(instr.op, n, arg) for n, arg in enumerate(instr.args) if isinstance(arg, int))


def _misplaced(fn: Function, instr: Instr) -> str | None:
    """Addresses, and before allocation physical registers, may stand only in a few places."""
    op, allocated = instr.op, fn.stage == "late"
    has_offset = op in WITH_OFFSET
    for n, arg in enumerate(instr.args):
        if type(arg) is Addr:
            if has_offset and n == 1:
                placed = not allocated if arg.local else instr.type == NEAR or fits(op, 1, 0x7FFF)
            else:
                placed = not arg.local and (op, n) in (("movh.a", 0), ("call", 0), ("table", 1))
            if not placed:
                return "cannot hold that address"
        elif not allocated and arg in abi.NUMBER:
            is_base = n == 0 and (has_offset or op == "addsc.a")
            if not is_base or arg not in (abi.GLOBAL_BASE, abi.SP, abi.frame_base(fn)):
                return "reads a physical register before allocation"
    return None


def _fault(fn: Function, instr: Instr) -> str | None:
    allocated = fn.stage == "late"
    if allocated and any(map(is_virtual, (*instr.dsts, *instr.args))):
        return "a virtual register is left after allocation"
    if not allocated and not all(map(is_virtual, instr.dsts)):
        return "sets a physical register before allocation"
    if fault := _misplaced(fn, instr):
        return fault
    if instr.op in ("call", "ret", "table", "phi", "copy") or instr.op in _FIXED_PSEUDOS:
        if allocated and instr.op not in (
            "call",
            "ret",
            "table",
            "jump",
            "trap",
            "mark",
            "barrier",
        ):
            return "is left after allocation"
        return None if _pseudo_fits(instr) else "has the wrong operands"
    if instr.op not in FORMS or FORMS[instr.op][0].unit in ("jump", "call", "system"):
        return "unknown operation"
    return None if _machine_fits(instr, allocated) else "no encoding takes these operands"


def _whole_fault(fn: Function, module: Module) -> str | None:
    passed = abi.argument_registers([param.type for param in fn.params])
    allocated = fn.stage == "late"
    if _types(passed) != _types(fn.params) or any(is_virtual(p) == allocated for p in fn.params):
        return "its parameters do not match the registers that a call passes"
    for block in fn.blocks:
        has_carry = False
        for instr in block.instrs:
            if instr.op in READS_CARRY and not has_carry:
                return f"block {block}: {instr.op} has no carry to read"
            has_carry = instr.op in SETS_CARRY or (has_carry and instr.op not in _SPOILS_CARRY)
            if instr.type == NEAR:
                at = instr.args[1] if len(instr.args) > 1 else None
                if type(at) is not Addr or at.local or at.name not in module.globals:
                    return f"block {block}: only a global of this module can be near"
    if fn.stage == "coalesced":
        unset = Liveness(fn, abi.NUMBER).live_in[fn.entry].difference(fn.params)
        if unset:
            return f"{min(reg.name for reg in unset)} is not set on every path to its uses"
    return None


LOW = Dialect(
    {**dict.fromkeys(BRANCHES, 2), "jump": 1, "table": None, "ret": 0, "trap": 0},
    _fault,
    _whole_fault,
)

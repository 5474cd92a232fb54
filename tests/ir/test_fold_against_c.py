"""`fold` defines the high IR, so it is checked against what a C compiler computes."""

import random
import struct
import subprocess

from minicc.ir.fold import fold
from minicc.ir.ops import PURE, result_type, wrap
from tests.support.random_ir import number

SIGNS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}

# a and b are unsigned, sa and sb signed, fa and fb floating. T, S and F are the result's types.
INTEGER = {
    **{op: f"sa {sign} sb" for op, sign in SIGNS.items()},
    **{"u" + op: f"a {sign} b" for op, sign in SIGNS.items() if op not in ("eq", "ne")},
    **{"f" + op: f"fa {sign} fb" for op, sign in SIGNS.items()},
    **{
        op: f"a {sign} b" for op, sign in (ARITHMETIC | {"and": "&", "or": "|", "xor": "^"}).items()
    },
    "div": "sb == -1 ? -a : sa / sb",
    "rem": "sb == -1 ? 0 : sa % sb",
    "udiv": "a / b",
    "urem": "a % b",
    "shl": "a << b",
    "shr": "a >> b",
    "sar": "sa >> b",
    "min": "sa < sb ? sa : sb",
    "max": "sa > sb ? sa : sb",
    "umin": "a < b ? a : b",
    "umax": "a > b ? a : b",
    "mulh": "(int64_t)sa * sb >> 32",
    "umulh": "(uint64_t)a * b >> 32",
    "rotl": "a << (b & 31) | a >> (-b & 31)",
    "abs": "sa < 0 ? -a : a",
    "clz": "a ? __builtin_clz(a) : 32",
    "sext8": "(int8_t)a",
    "sext16": "(int16_t)a",
    "sext": "sa",
    "zext": "a",
    "trunc": "a",
    **dict.fromkeys(("ftoi", "dtoi"), "(S)fa"),
    **dict.fromkeys(("ftou", "dtou"), "(T)fa"),
}
FLOATING = {
    **{"f" + op: f"fa {sign} fb" for op, sign in ARITHMETIC.items()},
    **dict.fromkeys(("itof", "ltof"), "sa"),
    **dict.fromkeys(("utof", "ultof"), "a"),
    **dict.fromkeys(("fwiden", "fnarrow"), "fa"),
}
REAL = {"i32": "float", "i64": "double"}


def operand(rng, op, type):
    """Floats keep clear of denormals and NaNs, where the FPU differs from the host."""
    if op[0] != "f" and op not in ("dtoi", "dtou"):
        return number(rng, type)
    value = rng.uniform(-4, 4) * 2.0 ** rng.choice([0, 0, -20, 24, 30, 40])
    return int.from_bytes(
        struct.pack("<f" if type == "i32" else "<d", value), "little", signed=True
    )


def c_function(name, op, type, types):
    lines = [f"typedef uint{type[1:]}_t T; typedef int{type[1:]}_t S; typedef {REAL[type]} F;"]
    for arg, of in zip("ab", types, strict=False):
        lines.append(f"uint{of[1:]}_t {arg} = x{arg}; int{of[1:]}_t s{arg} = {arg};")
        lines.append(f"{REAL[of]} f{arg}; memcpy(&f{arg}, &{arg}, sizeof {arg});")
    if op in FLOATING:
        lines.append(f"F f = {FLOATING[op]}; T r; memcpy(&r, &f, sizeof r);")
    else:
        lines.append(f"T r = {INTEGER[op]};")
    lines.append('printf("%llu\\n", (unsigned long long)r);')
    return f"void {name}(uint64_t xa, uint64_t xb) {{ {' '.join(lines)} }}"


def test_fold_agrees_with_gcc(tmp_path):
    rng = random.Random(1)
    functions, calls, cases = [], [], []
    for op in (*INTEGER, *FLOATING):
        for type in (type for type in PURE[op].types if type != "ptr"):
            types = [type if arg == "T" else arg for arg in PURE[op].args]
            functions.append(c_function(f"{op}_{type}", op, type, types))
            for _ in range(40):
                args = [operand(rng, op, of) for of in types]
                if fold(op, type, args) is not None:
                    cases.append((op, type, args))
                    calls.append(f"{op}_{type}({args[0] % 2**64}ull, {args[-1] % 2**64}ull);")
            assert cases[-1][:2] == (op, type), "it never folds"
    head = [f"#include <{name}.h>" for name in ("stdint", "stdio", "string")]
    (tmp_path / "t.c").write_text("\n".join([*head, *functions, "int main() {", *calls, "}"]))
    subprocess.run(["gcc", "-w", "-o", tmp_path / "t", tmp_path / "t.c"], check=True)
    output = subprocess.run([tmp_path / "t"], capture_output=True, check=True).stdout.split()
    for (op, type, args), line in zip(cases, output, strict=True):
        assert fold(op, type, args) == wrap(int(line), result_type(op, type)), (op, type, args)

"""Every operation of the high IR, selected and simulated, against its definition in `fold`."""

import math

import pytest

from minicc.ir.core import Addr, Call, Function, Global, Instr, Module
from minicc.ir.edit import Builder
from minicc.ir.fold import fold, from_float, to_float
from minicc.ir.ops import COMPARISONS, FLOAT_COMPARISONS, OPS, PURE, SIZE, result_type, wrap
from minicc.testing import Run, optimise, parse
from minicc.testing.machine import Executable
from tests.support.back_end import MACHINE_PASSES, assert_runs_as_interpreted

# Around the ends of every immediate field, and the masks that have instructions of their own.
WORDS = [0, 1, -1, 7, 8, -9, 16, 31, 255, 256, -257, 511, 512, 0x3C00, 0x7FFF, 0x8000, -0x8001]
WORDS += [0xFFFF, 0x10000, ~0xFF000, 0x12348765, 2**31 - 1, -(2**31)]
LONGS = [0, 1, -1, 255, -300, 2**31, -(2**31), 2**32 - 1, 2**32, -(2**32), 2**32 + 1]
LONGS += [0x1234_5678_9ABC_DEF0, 2**53 + 1, 2**63 - 1, -(2**63)]
COUNTS = [0, 1, 8, 31, 32, 33, 63]
REALS = [0.0, -0.0, 0.5, -0.75, 1.0, 1.5, -2.5, 1e-30, 8388607.5, -(2.0**31), 3e9, 1e19, 3e38]
REALS += [math.inf, -math.inf, math.nan]
CASES = [(op, type) for op in PURE if op != "varargs" for type in OPS[op].types]


def edges(op, type, position):
    if op[0] == "f" or op in ("dtoi", "dtou"):
        return [from_float(real, type) for real in REALS]
    if op in ("shl", "shr", "sar") and position:
        return COUNTS
    return LONGS if type == "i64" else WORDS


class Table:
    """`@row(x)` applies an operation with x as one argument; `@f` calls it for each edge value."""

    def __init__(self, op, type, as_branch):
        self.op, self.type, self.as_branch = op, type, as_branch
        self.types = [type if arg == "T" else arg for arg in OPS[op].args]
        self.values = [edges(op, each, n) for n, each in enumerate(self.types)]
        self.module = Module()
        self.tried = []  # the arguments behind each result
        self.caller = self.function("f")
        for n, values in enumerate(self.values):
            data = b"".join(value.to_bytes(8, "little", signed=True) for value in values)
            self.module.globals[f"in{n}"] = Global(f"in{n}", len(data), 4, data)
            self.add_row(n)
        for k in range(len(self.values[0])):
            args = [values[k * (n + 1) % len(values)] for n, values in enumerate(self.values)]
            self.apply(self.caller, args, Addr("out", 8 * len(self.tried)))
            self.tried.append(args)
        self.caller.effect("ret", "")
        self.module.globals["out"] = Global("out", 8 * len(self.tried), 4)

    def function(self, name):
        fn = self.module.functions[name] = Function(name)
        return Builder(fn, fn.new_block().instrs)

    def add_row(self, position):
        row = self.function(f"row{position}")
        out, x = row.fn.params = [row.fn.new_reg("ptr"), row.fn.new_reg(self.types[position])]
        others = []
        count = len(self.values[position - 1]) if len(self.values) > 1 else 1
        for k, loaded in ((k, loaded) for loaded in range(2 - position % 2) for k in range(count)):
            picks = [(k + 3 * n) % len(values) for n, values in enumerate(self.values)]
            args = [values[pick] for values, pick in zip(self.values, picks, strict=True)]
            operands = [
                row.value("load", self.types[n], Addr(f"in{n}", 8 * pick)) if loaded else args[n]
                for n, pick in enumerate(picks)
            ]
            operands[position] = x
            self.apply(row, operands, row.value("offset", "ptr", out, 8 * len(others)))
            others.append(args)
        row.effect("ret", "")
        for value in self.values[position]:
            start, call = Addr("out", 8 * len(self.tried)), Call(("ptr", x.type))
            self.caller.effect("call", "", Addr(row.fn.name), start, value, aux=call)
            self.tried += [[*args[:position], value, *args[position + 1 :]] for args in others]

    def apply(self, build, args, place):
        result = build.value(self.op, self.type, *args)
        if not self.as_branch:
            build.effect("store", result.type, place, result)
            return
        build.effect("branch", "", result)
        test, taken, join = build.fn.blocks[-1], build.fn.new_block(), build.fn.new_block()
        test.succs, taken.succs = [taken, join], [join]
        taken.instrs = [Instr("store", "i32", (), [place, 1]), Instr("jump")]
        build.out = join.instrs

    def check(self, passes):
        compiled = optimise(self.module, *passes)
        out = Executable(compiled).call(self.module.functions["f"]).memory["out"]
        type = result_type(self.op, self.type)
        gives_real = self.op in ("fadd", "fsub", "fmul", "fdiv", "fwiden", "fnarrow")
        for n, args in enumerate(self.tried):
            found = wrap(int.from_bytes(out[8 * n : 8 * n + 8], "little"), type)
            wanted = fold(self.op, self.type, args)
            if gives_real and math.isnan(to_float(wanted, type)):
                assert math.isnan(to_float(found, type)), args
            else:
                assert wanted in (None, found), args


@pytest.mark.parametrize(("op", "type"), CASES)
def test_value(op, type):
    Table(op, type, as_branch=False).check([])


@pytest.mark.parametrize(
    ("op", "type"), [c for c in CASES if c[0] in COMPARISONS | FLOAT_COMPARISONS]
)
def test_branch(op, type):
    Table(op, type, as_branch=True).check([])


def agrees(text, *runs):
    module = parse(text)
    for passes in ([], MACHINE_PASSES):
        assert_runs_as_interpreted(module, optimise(module, *passes), runs)


@pytest.mark.parametrize("extend", ["sext", "zext"])
@pytest.mark.parametrize("factor", ["%b", "-3", "511", "0x7fffffff", "0x80000000"])
def test_widening_products(extend, factor):
    text = f"""func @f(%x:i32, %y:i32, %t:i64) -> i64 {{ \n entry:
        %a = {extend} i64 %x \n %b = {extend} i64 %y
        %p = mul i64 %a, {factor} \n %s = add i64 %p, %t
        %q = mul i64 {factor}, %b \n %r = sub i64 %s, %q
        ret i64 %r \n }}"""
    agrees(text, Run("f", (-5, 2**31 - 1, 2**32 - 1)), Run("f", (-(2**31), -1, -1)))


@pytest.mark.parametrize("type", SIZE)
@pytest.mark.parametrize("offset", [0, 508, 512, 32764, 32768, 70000])
def test_accesses_at_any_distance(type, offset):
    text = f"""global @from data="81f293a4b5c6d7e8" \n global @to size=70016
        func @f(%p:ptr) {{ \n slot $s size=70008 \n entry:
        %a = load {type} @from \n store {type} $s+{offset}, %a
        %b = load {type} $s+{offset} \n store {type} @to+{offset}, %b
        %q = offset ptr %p, {offset} \n %c = load {type} %q
        store {type if SIZE[type] > 2 else "i32"} @to+70008, %c
        ret \n }}"""
    agrees(text, Run("f", (Addr("to"),)))


@pytest.mark.parametrize("align", [1, 2, 4, 8])
@pytest.mark.parametrize("size", [0, 7, 13, 25, 96, 97, 303])
def test_block_moves(size, align):
    text = f"""global @from align=8 data="{(bytes(range(1, 161)) * 2).hex()}"
        global @to size=320 align=8
        func @f(%p:ptr) {{ \n entry:
        copymem %p, @from+{align}, {size} align={align}
        zeromem @from+{align}, {size} align={align}
        ret \n }}"""
    agrees(text, Run("f", (Addr("to", align),)))

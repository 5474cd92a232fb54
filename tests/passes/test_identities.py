"""Rewriting keeps the value of random expressions, and the analyses' claims about it are true."""

import itertools
import random

import pytest

from minicc.analysis import bits, intervals
from minicc.ir.core import Function, Instr, Module, Reg
from minicc.ir.edit import Builder
from minicc.ir.fold import fold
from minicc.ir.interpret import interpret
from minicc.ir.ops import COMPARISONS, PURE, wrap
from minicc.ir.text import format_module
from minicc.testing import optimise
from tests.support.random_ir import EDGES, Expressions, number


class OverParameters(Expressions):
    def leaf(self, type):
        return self.rng.choice([p for p in self.build.fn.params if p.type == type])


def function_of(types, result, body):
    module, fn = Module(), Function("f")
    module.functions["f"] = fn
    fn.params, fn.result = [fn.new_reg(type) for type in types], result
    build = Builder(fn, fn.new_block().instrs)
    build.effect("ret", result, body(build))
    return module


def assert_equivalent(before, after, inputs):
    for args in inputs:
        old, new = (interpret(module, "f", args).result for module in (before, after))
        assert old == new, f"{args}\n{format_module(before)}\n{format_module(after)}"


def check_random_expression(seed):
    rng = random.Random(seed)
    types, result = ("i32", "i32", "i64"), rng.choice(["i32", "i32", "i64"])
    depth = rng.randint(2, 4)
    before = function_of(types, result, lambda b: OverParameters(rng, b).value(result, depth))
    other = rng.choice(["known-bits", "value-range", "reassociate", "div-const"])
    after = optimise(before, *rng.sample(["simplify", other], 2))
    assert_equivalent(before, after, [[number(rng, t) for t in types] for _ in range(8)])
    # No two rules undo each other.
    settled = optimise(after, "simplify", "simplify", "simplify")
    assert format_module(optimise(settled, "simplify")) == format_module(settled)


@pytest.mark.parametrize("batch", range(10))
def test_random_expressions(batch):
    for seed in range(batch * 150, (batch + 1) * 150):
        check_random_expression(seed)


@pytest.mark.parametrize("op", COMPARISONS)
@pytest.mark.parametrize("bound", [0, 1, -1, 5, 2**31 - 1, -(2**31)])
def test_selects_near_a_minimum_or_maximum(op, bound):
    near = [wrap(bound + n, "i32") for n in range(-2, 3)]
    inputs = [[x] for x in (*near, 0, 9, -9, 2**31 - 1, -(2**31))]
    for other, kind, order in itertools.product(near[1:4], ["x", "max", "umin", "-x"], [1, -1]):

        def body(build, other=other, kind=kind, order=order):
            (x,) = build.fn.params
            arms = [x, other]
            if kind == "-x":
                arms[1] = build.value("sub", "i32", 0, x)
            elif kind != "x":
                arms[0] = build.value(kind, "i32", x, 3)
            return build.value("select", "i32", build.value(op, "i32", x, bound), *arms[::order])

        before = function_of(["i32"], "i32", body)
        assert_equivalent(before, optimise(before, "simplify"), inputs)


@pytest.mark.parametrize("join", ["and", "or"])
def test_two_comparisons_of_one_value(join):
    rng = random.Random(join)
    points = [-(2**31), -2, -1, 0, 1, 2, 3, 2**31 - 1]
    for ops in itertools.product(COMPARISONS, repeat=2):

        def body(build, ops=ops):
            subjects = [build.value("add", "i32", *build.fn.params, rng.randrange(2)) for _ in ops]
            tests = [build.value(op, "i32", subjects.pop(), rng.choice(points)) for op in ops]
            return build.value(join, "i32", *tests)

        before = function_of(["i32"], "i32", body)
        assert_equivalent(before, optimise(before, "simplify"), [[x] for x in points])


@pytest.mark.parametrize("op", ["div", "rem", "udiv", "urem"])
@pytest.mark.parametrize("extension", ["copy", "sext16"])
def test_division_by_a_constant(op, extension):
    for divisor in (*range(-9, -1), *range(2, 30), 641, 1000, 65537, 2**30, 2**31 - 1, -(2**31)):

        def body(build, divisor=divisor):
            return build.value(op, "i32", build.value(extension, "i32", *build.fn.params), divisor)

        before = function_of(["i32"], "i32", body)
        after = optimise(before, "div-const")
        assert op not in format_module(after)
        # The error of a reciprocal is largest next to the last multiples.
        multiples = [end - end % divisor for end in (0, 2**15 - 1, 2**31 - 1, 2**32 - 1)]
        near = [sign * m + n for m in multiples for sign in (1, -1) for n in (-1, 0, 1)]
        assert_equivalent(before, after, [[wrap(x, "i32")] for x in (*near, -(2**31), -(2**15))])


INTEGER_OPS = [op for op, signature in PURE.items() if op[0] != "f" and "to" not in op]


@pytest.mark.parametrize("op", [op for op in INTEGER_OPS if op not in ("varargs", "offset")])
def test_bits_and_intervals_hold_the_result(op):
    rng = random.Random(op)
    for _ in range(200):
        check_claims(op, rng)


def check_claims(op, rng):
    type = rng.choice([type for type in PURE[op].types if type != "ptr"])
    types = [type if arg == "T" else arg for arg in PURE[op].args]
    choices = {Reg(f"%{n}", t): (number(rng, t), number(rng, t)) for n, t in enumerate(types)}
    args = [values[0] if rng.random() < 0.3 else reg for reg, values in choices.items()]
    dst = Reg("%r", "i32" if op in COMPARISONS else type)
    instr = Instr(op, type, (dst,), args)

    def values(arg):
        return choices.get(arg, (arg, arg))

    known = bits.of_result(instr, lambda arg: bits.join(*map(bits.of_constant, values(arg))))
    for actual in itertools.product(*map(values, args)):
        result = fold(op, type, actual)
        # An unspecified result can be anything.
        for value in [wrap(edge, dst.type) for edge in EDGES] if result is None else [result]:
            assert bits.join(known, bits.of_constant(value)) == known, (instr, actual)
            if dst.type == "i32":
                low, high = intervals.of_result(instr, lambda arg: tuple(sorted(values(arg))))
                assert low <= value <= high, (instr, actual)

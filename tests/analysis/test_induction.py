"""Trip counts, checked by running loops near the ends of the integers before and after deletion."""

import itertools

import pytest

from minicc.ir.interpret import Trap, interpret
from minicc.ir.ops import wrap
from minicc.testing import optimise, parse

LOOP = """
func @f(%from:i32, %wide:i32) -> i32 {{
entry:
  %to = {limit}
  %any = {op} i32 {start}, {end}
  branch {guard} -> body, done
body:
  %i = phi i32 entry: {start}, body: %next
  %k = phi i32 entry: 0, body: %rounds
  %rounds = add i32 %k, 1
  %next = add i32 %i, {step}
  %c = {op} i32 %next, {end}
  branch %c -> body, done
done:
  %r = phi i32 entry: 0, body: %rounds
  ret i32 %r
}}
"""
OPS = ["ne", "lt", "le", "gt", "ge", "ult", "ule", "ugt", "uge"]
STEPS = [1, -1, 2, -4, 3]
EDGES = [wrap(edge + near, "i32") for edge in (0, 2**31) for near in (-7, -1, 0, 6)]


def loop(op, step, start="%from", end="%to", guard="1", limit="copy i32 %wide"):
    return parse(LOOP.format(op=op, step=step, start=start, end=end, guard=guard, limit=limit))


def compare(before, inputs):
    """The number of inputs on which a count was both found and checked."""
    after = optimise(before, "loop-delete")
    if any(block in block.succs for block in after.functions["f"].blocks):
        return 0
    checked = 0
    for args in inputs:
        found = interpret(after, "f", args).result
        try:
            assert found == interpret(before, "f", args, steps=150).result, args
            checked += 1
        except Trap:
            assert not 0 < found < 20, args
    return checked


@pytest.mark.parametrize("guard", ["1", "%any"])
@pytest.mark.parametrize("limit", ["copy i32 %wide", "and i32 %wide, 7"])
def test_variable_limits(guard, limit):
    inputs = list(itertools.product(EDGES, EDGES))
    loops = [loop(op, step, guard=guard, limit=limit) for op in OPS for step in STEPS]
    assert sum(compare(before, inputs) for before in loops) > 100


@pytest.mark.parametrize("op", OPS)
def test_constant_limits(op):
    inputs = [(start, 0) for start in EDGES]
    checked = 0
    for step, end in itertools.product(STEPS, EDGES):
        checked += compare(loop(op, step, end=end, guard="%any"), inputs)
        for start in (wrap(end - 5, "i32"), wrap(end + 8, "i32")):
            checked += compare(loop(op, step, start=start, end=end), [(0, 0)])
    assert checked > 40

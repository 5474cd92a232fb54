"""From late IR to linked code: the errata's NOPs, long jumps and jump tables."""

import pytest

from minicc.ir.text import format_module
from minicc.targets.tricore.isa import decode
from minicc.testing import Run, optimise, parse
from minicc.testing.machine import Executable
from tests.support.back_end import MACHINE_PASSES, assert_runs_as_interpreted, from_c
from tests.support.disassembly import check_image


def late(body):
    lines = ["global @t size=8 pointers=0:@t,4:@g", "func @g() stage=late {", "entry:", "ret", "}"]
    lines += ["func @f(d4) -> i32 stage=late {", "entry:", *body.split(";"), "}"]
    return parse("\n".join(lines))


def linked_ops(module):
    image = Executable(module).image(module.functions["f"], (0,))
    code, offset, ops = image.code(image.functions["f"]), 0, []
    while offset < len(code):
        ops.append((insn := decode(code, offset)).form.op)
        offset += insn.form.size
    return " ".join(ops)


LOOP = """a2 = mov.a 2; jump -> top; top:; d2 = mov 7; {}; a2 = loop a2 -> top, done;
    done:; d0 = mov 0; ret d2"""


@pytest.mark.parametrize(
    ("body", "ops"),
    [
        ("a2 = ld.a near a0, @t+4; call a2; d2 = mov 7; ret d2", "ld.a nop calli"),
        ("a2 = ld.a near a0, @t; d2 = ld.w a2, 0; d2 = mov 7; ret d2", "ld.a nop ld.w"),
        (
            "a2 = ld.a near a0, @t; jump -> b; b:; e2 = ld.d a2, 0; d2 = mov 7; ret d2",
            "ld.a nop ld.d",
        ),
        ("a2 = ld.a near a0, @t; d2 = ld.bu a2, 0; d2 = mov 7; ret d2", "ld.a ld.bu"),
        (LOOP.format("a3 = ld.a near a0, @t"), "ld.a nop loop"),
        (LOOP.format("jeq d4, 0 -> done, latch; latch:"), "jeq nop nop loop"),
        (LOOP.format("jz.a a2 -> done, latch; latch:"), "jz.a nop loop"),
        (
            "d2 = mov 7; jump -> b; b:; d4 = add d4, -1; jge d4, 0 -> b, c; c:; ret d2",
            "jge nop ret",
        ),
        ("jeq d4, 0 -> c, b; b:; call @g; jump -> c; c:; d2 = mov 7; ret d2", "jeq nop call"),
    ],
)
def test_errata(body, ops):
    module = late(body)
    assert ops in linked_ops(module)
    executable = Executable(module)
    assert [executable.call(module.functions["f"], (x,)).result for x in (0, 1)] == [7, 7]


# On either side of the reach of each kind of jump: 30 and 254 bytes, and 32 KiB.
@pytest.mark.parametrize(
    ("count", "short"), [*((n, "short") for n in (2, 3, 4, 5, 6, 7, 60, 61, 62, 8188)), (8191, "")]
)
def test_jumps_reach_over_any_distance(count, short):
    filler = "d2 = add d2, 300;" * count
    module = late(
        f"""d2 = mov 0; a2 = mov.a 1; d15 = mov d4; jeq {short} d15, 0 -> done, top; top:; {filler}
        d4 = add d4, -1; jlt {short} d4, 0 -> done, again; again:; jeq {short} d4, 5 -> top, latch;
        latch:; a2 = loop {short} a2 -> top, done; done:; ret d2"""
    )
    executable, f = Executable(module), module.functions["f"]
    assert [executable.call(f, (x,)).result // 300 / count for x in (0, -1, 3, 6)] == [0, 1, 2, 3]


@pytest.mark.parametrize("size", [False, True])
def test_jump_table(size):
    arms = "".join(
        f"case {n}: g[{n % 4}] += x * {n}; {'break;' * (n % 3 > 0)}" for n in range(3, 24) if n != 9
    )
    module = from_c(
        f"int g[4]; int f(int x) {{ switch (x) {{ {arms} default: return -1; }} return x; }}"
    )
    compiled = optimise(module, "jump-table", *MACHINE_PASSES, size=size)
    assert " table " in format_module(compiled)
    assert_runs_as_interpreted(module, compiled, [Run("f", (x,)) for x in (-1, *range(2, 26))])
    assert check_image(Executable(compiled).image(module.functions["f"], (0,)))

"""The allocator under pressure, its parallel moves, and its checker."""

import itertools

import pytest

from minicc.analysis.loops import Loops
from minicc.ir.core import Function, Instr
from minicc.ir.text import format_module
from minicc.ir.verify import VerifyError
from minicc.targets.tricore import abi
from minicc.targets.tricore.allocate.check import check_allocation
from minicc.targets.tricore.allocate.function import assign_registers
from minicc.targets.tricore.allocate.prepare import sequence
from minicc.targets.tricore.frame import finish_frame
from minicc.testing import Run, optimise, parse
from minicc.testing.machine import Executable
from tests.support.back_end import (
    MACHINE_PASSES,
    assert_runs_as_interpreted,
    crowded_program,
    from_c,
)


@pytest.mark.parametrize("seed", range(12))
def test_crowded_programs(seed):
    module, runs = crowded_program(seed)
    policy = ["always", f"random:{seed}", "rule"][seed % 3]
    passes = MACHINE_PASSES if seed % 4 else ["allocate"]
    compiled = optimise(module, *passes, heuristics=[f"licm={policy}"])
    assert_runs_as_interpreted(module, compiled, runs)


def test_every_parallel_move_among_four_registers():
    fn = Function("f")
    regs = [fn.new_reg("i32") for _ in range(4)]
    for sources in itertools.product(regs, repeat=4):
        parallel = {
            to: source for to, source in zip(regs, sources, strict=True) if to is not source
        }
        holds = {reg: reg for reg in regs}
        for to, source in sequence(fn, parallel):
            holds[to] = holds[source]
        assert tuple(holds[reg] for reg in regs) == sources


@pytest.mark.parametrize("op", ["pair", "unpair"])
def test_halves_move_between_any_registers(op):
    pair = abi.E[4]
    for low, high in itertools.product(abi.D[4:7], repeat=2):
        if op == "unpair" and low is high:
            continue
        module = parse("func @f(d4, d5, d6) -> i64 stage=late {\n entry:\n ret\n }")
        fn = module.functions["f"]
        if op == "pair":
            move, results = Instr(op, "", (pair,), [low, high]), abi.D[4:6]
            wanted = abi.NUMBER[low] + (abi.NUMBER[high] << 32)
        else:
            move, results, wanted = Instr(op, "", (low, high), [pair]), (low, high), 4 + (5 << 32)
        copies = [Instr("copy", "", (abi.D[2 + n],), [reg]) for n, reg in enumerate(results)]
        fn.entry.instrs[:0] = [move, *copies]
        finish_frame(fn)
        assert Executable(module).call(fn, (4, 5, 6)).result == wanted


def test_constants_are_built_again_and_not_stored():
    terms = "".join(f"x = (x ^ {0x1234567 * n}) * 3;" for n in range(1, 25))
    module = from_c(f"int f(int x) {{ for (int i = 0; i < 5; i++) {{ {terms} }} return x; }}")
    compiled = optimise(module, "licm", "coalesce", "allocate", heuristics=["licm=always"])
    assert "st.w" not in format_module(compiled)
    assert_runs_as_interpreted(module, compiled, [Run("f", (1,))])


def test_what_only_passes_through_a_loop_is_spilled_outside_it():
    names = [f"v{n}" for n in range(24)]
    module = from_c(f"""int g[24]; int f(int x) {{
        int {", ".join(f"{name} = g[{n}] + x" for n, name in enumerate(names))};
        for (int i = 0; i < 100; i++) x = x * 3 + i;
        return x ^ {" ^ ".join(names)}; }}""")
    compiled = optimise(module, "coalesce", "allocate")
    (loop,) = Loops(compiled.functions["f"].entry).all
    assert "st.w" in format_module(compiled)
    assert not [
        instr for block in loop.blocks for instr in block.instrs if instr.op in ("ld.w", "st.w")
    ]
    assert_runs_as_interpreted(module, compiled, [Run("f", (1,))])


NAMES = [f"v{n}" for n in range(12)]
SPILLING = f"""int g(int); volatile int in; int f(int x, int n) {{
    int {", ".join(f"{name} = in" for name in NAMES)};
    do {{ int t = v0; v0 = v1; v1 = t; x = g(x) - v0; }} while (--n);
    return x ^ {" ^ ".join(NAMES)}; }}"""


def first(fn, op, added=None):
    """The block and position of an instruction; with `added`, of one that is not among those."""
    found = (
        (b, n)
        for b in fn.blocks
        for n, i in enumerate(b.instrs)
        if i.op == op and i not in (added or ())
    )
    return next(found)


def wrong_argument(fn, origins):
    block, n = first(fn, "sub")
    block.instrs[n].args.reverse()


def lost_store(fn, origins):
    block, n = first(fn, "st.w", origins)
    del block.instrs[n]


def wrong_slot(fn, origins):
    block, n = first(fn, "ld.w", origins)
    slots = [i.args[1] for i in fn.instrs() if i.op == "st.w"]
    block.instrs[n].args[1] = next(slot for slot in slots if slot != block.instrs[n].args[1])


def kept_in_the_lower_context(fn, origins):
    swap = {abi.D[8]: abi.D[7], abi.D[7]: abi.D[8]}
    for instr in fn.instrs():
        instr.dsts = tuple(swap.get(dst, dst) for dst in instr.dsts)
        instr.args = [swap.get(arg, arg) for arg in instr.args]


def lost_move_on_an_edge(fn, origins):
    (edge,) = [b for b in fn.blocks if b.last not in origins and len(b.instrs) > 3]
    del edge.instrs[:-1]


def lost_instruction(fn, origins):
    block, n = first(fn, "call")
    del block.instrs[n]


def result_in_the_wrong_register(fn, origins):
    block, n = first(fn, "ret")
    block.instrs[n - 1].dsts = (abi.D[3],)
    block.instrs[n].args = [abi.D[3]]


@pytest.mark.parametrize(
    "plant",
    [
        wrong_argument,
        lost_store,
        wrong_slot,
        kept_in_the_lower_context,
        lost_move_on_an_edge,
        lost_instruction,
        result_in_the_wrong_register,
    ],
)
def test_the_checker_finds_a_planted_fault(plant):
    module = optimise(from_c(SPILLING), "select")
    fn = module.functions["f"]
    original = fn.copy()
    origins = dict(zip(fn.instrs(), original.instrs(), strict=True))
    assign_registers(fn, module, [abi.SP])
    check_allocation(original, fn, origins)
    plant(fn, origins)
    with pytest.raises(VerifyError, match="wrong allocation"):
        check_allocation(original, fn, origins)

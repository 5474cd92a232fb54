"""Cycles of hand-written machine code, against the simulator."""

import pytest

from minicc import InputError, analyse, simulate
from minicc.ir.facts import LoopFact
from minicc.targets.tricore.machine import parse_machine
from minicc.wcet.analyse import Unbounded
from tests.support.assembly import assemble

MEMORIES = ["cached", "flash", "scratchpad"]
TWO_SETS = parse_machine("[cache]\nsize = 128", "two-sets.toml")


def image_of(text, bounds=None, **options):
    loops = {
        name: LoopFact("compiler", "main", max=most, origin="compiler")
        for name, most in (bounds or {}).items()
    }
    return assemble(text.replace(";", "\n"), loops=loops, **options)


def test_the_example_of_the_timing_model():
    text = "main:; set a4 data; call f; ret; f:; mov d2 0; ld.w d3 a4 0; mul d3 d3 d3"
    image = image_of(text + "; add d2 d2 d3; ret", entry="f", code="scratchpad")
    assert analyse(image).wcet == 11


PROGRAMS = {
    "a latency across blocks": ("mov d3 1; mul d4 d3 d3; .a:; add d2 d4 d4", {}),
    "a rotated loop": ("mov d3 9; @enter L; .a:; @iter L; add d3 d3 -1; jne d3 0 .a", {"L": 9}),
    "a loop tested first": (
        "mov d3 9; @enter L; .a:; jeq d3 0 .b; @iter L; add d3 d3 -1; j .a; .b:",
        {"L": 9},
    ),
    "an unrolled loop": (
        "mov d3 4; @enter L; .a:; @iter L; @iter L; @iter L; add d3 d3 -1; jne d3 0 .a",
        {"L": 14},
    ),
    "a peeled loop": (
        "mov d3 7; @enter L; @iter L; @iter L; .a:; @iter L; add d3 d3 -1; jne d3 0 .a",
        {"L": 9},
    ),
    "nested LOOPs": (
        "set a2 4; @enter L; .a:; @iter L; set a3 6; @enter M; .b:; @iter M; add d3 d3 1;"
        " loop a3 a3 .b; loop a2 a2 .a",
        {"L": 5, "M": 7},
    ),
    "calls in a loop": (
        "mov d8 5; @enter L; .a:; @iter L; call f; add d8 d8 -1; jne d8 0 .a",
        {"L": 5},
    ),
}


@pytest.mark.parametrize("code", MEMORIES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_single_path_is_bounded_exactly(name, code):
    body, bounds = PROGRAMS[name]
    image = image_of(f"main:; {body}; mov d2 0; ret; f:; nop; nop; ret", bounds, code=code)
    assert analyse(image).wcet == simulate(image).cycles


@pytest.mark.parametrize("padding", [8, 24, 30, 40, 70])
def test_lines_that_conflict_miss_again(padding):
    body, bounds = PROGRAMS["calls in a loop"]
    text = f"main:; {body}; mov d2 0; ret; f:; {'nop;' * padding} ret"
    image = image_of(text, bounds, machine=TWO_SETS)
    cycles = max(simulate(image, warm_cache=seed).cycles for seed in (None, 1, 2))
    assert cycles <= analyse(image).wcet <= cycles * 1.15


def test_three_nested_loops_overflow_the_loop_list():
    text = (
        "main:; set a2 2; @enter L; .a:; @iter L; set a3 2; @enter M; .b:; @iter M; set a4 2;"
        " @enter N; .c:; @iter N; nop; loop a4 a4 .c; loop a3 a3 .b; loop a2 a2 .a; mov d2 0; ret"
    )
    image = image_of(text, {"L": 3, "M": 3, "N": 3})
    assert analyse(image).wcet == simulate(image).cycles


def test_a_way_round_without_a_mark_is_refused():
    text = "main:; @enter L; .a:; jeq d4 0 .a; @iter L; jne d3 0 .a; ret"
    with pytest.raises(Unbounded, match="a cycle of jumps"):
        analyse(image_of(text, {"L": 3}))


def test_a_loop_that_is_entered_inside_itself_is_refused():
    with pytest.raises(Unbounded):
        analyse(image_of("main:; .a:; @enter L; @iter L; jne d3 0 .a; ret", {"L": 3}))


def test_blocks_that_differ_from_the_bytes_are_refused():
    image = image_of("main:; jeq d3 0 .a; nop; .a:; ret")
    main = image.functions["main"]
    first = main.blocks[0]._replace(succs=main.blocks[0].succs[:1])
    image.functions["main"] = main._replace(blocks=(first, *main.blocks[1:]))
    with pytest.raises(InputError, match="does not match its recorded control flow"):
        analyse(image)

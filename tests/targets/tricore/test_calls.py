"""Calls: where the EABI puts each argument, and that any mixture of them arrives."""

import random

import pytest

import minicc
from minicc.testing import optimise, parse
from minicc.testing.machine import Executable

# Types, how many are named, and the register or stack offset of each word, from the EABI's rules.
PLACEMENTS = [
    ("i32 ptr i32 ptr", None, "d4 a4 d5 a5"),
    ("i32 i64", None, "d4 d6 d7"),
    ("i32 i64 i32 i32", None, "d4 d6 d7 d5 0"),
    ("i64 i64 i64 i32", None, "d4 d5 d6 d7 0 4 8"),
    ("i32 i32 i32 i64 i32", None, "d4 d5 d6 0 4 d7"),
    ("i32 i32 i32 i32 i32 i64 ptr", None, "d4 d5 d6 d7 0 4 8 a4"),
    ("ptr ptr ptr ptr ptr i32", None, "a4 a5 a6 a7 0 d4"),
    ("ptr i32 ptr i64", 1, "a4 0 4 8 12"),
]


def placement(types, places):
    """The types, the place of each word, and each argument; word n has the value 1000 + n."""
    args, n = [], 1000
    for type in types.split():
        args.append(n + (n + 1 << 32) if type == "i64" else n)
        n += 2 if type == "i64" else 1
    return types.split(), [int(p) if p.isdigit() else p for p in places.split()], args


def words_seen(high, late):
    head = "global @seen size=64\n"
    module = optimise(head + high, "allocate")
    module.functions |= parse(head + late).functions
    seen = Executable(module).call(module.functions["f"]).memory["seen"]
    return [int.from_bytes(seen[n : n + 4], "little") for n in range(0, 64, 4)]


@pytest.mark.parametrize(("types", "named", "places"), PLACEMENTS)
def test_caller_places_arguments(types, named, places):
    types, places, args = placement(types, places)
    call = f"call @g, {', '.join(map(str, args))} types={','.join(types)}"
    caller = f"func @f() {{\n entry:\n {call} {f'named={named}' if named else ''}\n ret\n }}"
    dump = [
        f"d0 = ld.w a10, {place}\n st.w near a0, @seen+{4 * n}, d0"
        if isinstance(place, int)
        else f"st.{'a' if place[0] == 'a' else 'w'} near a0, @seen+{4 * n}, {place}"
        for n, place in enumerate(places)
    ]
    callee = "\n".join(["func @g() stage=late {", "entry:", *dump, "ret", "}"])
    assert words_seen(caller, callee)[: len(places)] == list(range(1000, 1000 + len(places)))


@pytest.mark.parametrize(("types", "places"), [(t, p) for t, named, p in PLACEMENTS if not named])
def test_callee_finds_arguments(types, places):
    types, places, _ = placement(types, places)
    load = [
        f"d0 = mov {n}\n st.w a10, {place}, d0"
        if isinstance(place, int)
        else f"{place} = {'mov.a' if place[0] == 'a' else 'mov'} {n}"
        for n, place in enumerate(places, 1000)
    ]
    head = ["func @f() stage=late {", "entry:", "a10 = lea a10, -24"]
    caller = "\n".join([*head, *load, "call @g", "ret", "}"])
    params = ", ".join(f"%{n}:{type}" for n, type in enumerate(types))
    stores = [
        f"store {type} @seen+{4 * (n + types[:n].count('i64'))}, %{n}"
        for n, type in enumerate(types)
    ]
    callee = "\n".join([f"func @g({params}) {{", "entry:", *stores, "ret", "}"])
    assert words_seen(callee, caller)[: len(places)] == list(range(1000, 1000 + len(places)))


@pytest.mark.parametrize(
    ("type", "value", "stores", "wanted"),
    [
        ("i32", 5, "st.w near a0, @seen, d2", [5, 0]),
        ("ptr", 6, "st.a near a0, @seen, a2", [6, 0]),
        ("i64", 7 + (8 << 32), "st.d near a0, @seen, e2", [7, 8]),
    ],
)
def test_results(type, value, stores, wanted):
    callee = f"func @g() -> {type} {{\n entry:\n ret {type} {value}\n }}"
    caller = f"func @f() stage=late {{\n entry:\n call @g\n {stores}\n ret\n }}"
    assert words_seen(callee, caller)[:2] == wanted


PRELUDE = """
#include <stdarg.h>
typedef struct { char a, b, c; } Tiny;
typedef struct { int a; short b; } Pair;
typedef struct { long long a; char b[9]; } Large;
char text[100];
"""
# By type: a value that stands for the number N, how to get N back from X, and its promotion.
KINDS = {
    "signed char": ("-N", "-X", "int"),
    "unsigned short": ("65000 + N", "X - 65000", "int"),
    "int": ("N * 1000003", "X / 1000003", "int"),
    "char *": ("text + N", "X - text", "char *"),
    "long long": ("N * 0x100000001", "(X >> 32) * 2 - (int)X", "long long"),
    "float": ("N + 0.5f", "(int)(X - 0.5f)", "double"),
    "double": ("N * 1e10", "(int)(X / 1e10)", "double"),
    "Tiny": ("(Tiny){1, 2, N}", "X.a - 1 + X.b - 2 + X.c", "Tiny"),
    "Pair": ("(Pair){N, 3}", "X.a * X.b / 3", "Pair"),
    "Large": ("(Large){N, {[8] = N}}", "X.a * 2 - X.b[8]", "Large"),
}


def random_call(rng, name):
    """A function that hashes its arguments, and a test of a call of it against Python's hash."""
    types = rng.choices(list(KINDS), k=rng.choice([1, 3, 5, 8, 14]))
    numbers = [rng.randrange(100) for _ in types]
    named = rng.randint(1, len(types)) if rng.random() < 0.4 else len(types)
    if named < len(types):
        types[named - 1] = KINDS[types[named - 1]][2]
    params = [f"{type} x{n}" for n, type in enumerate(types[:named])] + ["..."] * (
        named < len(types)
    )
    body = ["unsigned h = 0;"]
    if named < len(types):
        body += [f"va_list v; va_start(v, x{named - 1});"]
        body += [f"{t} x{n} = va_arg(v, {KINDS[t][2]});" for n, t in enumerate(types) if n >= named]
    body += [f"h = h * 101 + ({KINDS[t][1].replace('X', f'x{n}')});" for n, t in enumerate(types)]
    result = rng.choice(list(KINDS))
    body += [f"hash = h; return {KINDS[result][0].replace('N', '(int)(h % 100)')};"]
    function = (
        f"__attribute__((noinline)) {result} {name}({', '.join(params)}) {{ {' '.join(body)} }}"
    )

    wanted = 0
    for number in numbers:
        wanted = (wanted * 101 + number) % 2**32
    spellings = [rng.choice([f"{n}", f"({n} + zero)"]) for n in numbers]
    args = ", ".join(KINDS[t][0].replace("N", n) for t, n in zip(types, spellings, strict=True))
    callee = rng.choice([name, f"(zero ? 0 : {name})"])
    wrong = f"hash != {wanted}u || {KINDS[result][1].replace('X', 'r')} != {wanted % 100}"
    return function, f"{{ {result} r = {callee}({args}); if ({wrong}) return {name[1:]}; }}"


@pytest.mark.parametrize("seed", range(6))
def test_random_calls(tmp_path, seed):
    rng = random.Random(seed)
    functions, tests = zip(*(random_call(rng, f"f{n}") for n in range(1, 9)), strict=True)
    lines = [
        PRELUDE,
        "unsigned hash; volatile int zero;",
        *functions,
        "int main(void) {",
        *tests,
        "}",
    ]
    (path := tmp_path / "calls.c").write_text("\n".join(lines))
    options = minicc.Options(
        level="03"[seed % 2], hooks=minicc.Options().hooks._replace(verify=True)
    )
    run = minicc.simulate(minicc.compile([path], options).image)
    assert (run.trap, run.exit) == (None, 0)

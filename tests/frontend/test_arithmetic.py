"""Random expressions give the same bits in GCC, folded by the checker, and lowered to IR."""

import random
import subprocess

import pytest

from minicc.frontend.translate import translate
from minicc.ir.interpret import interpret

INTEGERS = [
    "_Bool",
    *(
        f"{sign} {size}"
        for size in ("char", "short", "int", "long", "long long")
        for sign in ("signed", "unsigned")
    ),
]
FLOATS = ["float", "double"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!=", "&&", "||"]
CASES = 300


class Generator:
    """Each expression has no undefined behaviour but overflow, and `N(type, value)` for leaves."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def integer(self, depth):
        if depth == 0:
            edge = self.pick([1, -1]) << self.pick([0, 7, 8, 15, 16, 24, 31, 32, 53, 63])
            value = self.pick([edge, edge - 1, edge + 1, self.random.getrandbits(64), 5])
            return f"N({self.pick(INTEGERS)}, {value % 2**64}u)"
        a, b = self.integer(depth - 1), self.integer(self.random.randrange(depth))
        x, y = self.number(depth - 1), self.number(0)
        return self.pick(
            [
                f"({a} {self.pick('+-*&|^')} {b})",
                f"({a} {self.pick('+-*&|^')} {b})",
                f"({a} {self.pick('/%')} ({b} & ~1 | 2))",
                f"({a} {self.pick(['<<', '>>'])} ({b} & 31))",
                f"({self.pick('+-~!')}{a})",
                f"({x} {self.pick(COMPARISONS)} {y})",
                f"({x} ? {a} : {b})",
                f"(({self.pick(INTEGERS)}){a})",
                self.truncated(),
                self.overflow(a, b) if depth == 1 else a,
            ]
        )

    def truncated(self):
        type, limit = self.pick(
            [("char", 127), ("unsigned", 4e9), ("int", -2e9), ("long long", -9e18), ("_Bool", 0.5)]
            + [("unsigned short", 65000), ("unsigned long long", 1.8e19)] * 2
        )
        return f"(({type})N({self.pick(FLOATS)}, {self.random.uniform(0, limit)!r}))"

    def overflow(self, a, b):
        op, type = self.pick(["add", "sub", "mul"]), self.pick(INTEGERS[1:])
        return f"OVERFLOWS(__builtin_{op}_overflow, {a}, {b}, {type})"

    def floating(self, depth):
        if depth == 0:
            digits = self.random.getrandbits(self.pick([3, 30, 90])) + 1
            text = f"{digits}e{self.random.randint(-25, -15) if digits > 8 else 0}"
            return f"N({self.pick(FLOATS)}, {self.pick(['', '-'])}{text}{self.pick(['', 'f'])})"
        a, b = self.floating(0), self.number(depth - 1)
        return self.pick(
            [f"({a} {self.pick('+-*')} {b})", f"({b} / {a})", f"(-({self.pick(FLOATS)}){b})"]
        )

    def number(self, depth):
        return self.pick([self.integer, self.integer, self.floating])(depth)


def program(expressions, folded):
    """It leaves the value of each expression, and a code for its type, in `results`."""
    leaf = "((type)(x))" if folded else "({ volatile type v = (x); v; })"
    overflows = "0" if folded else "f(a, b, &(type){0})"
    kinds = ", ".join(f"{type}: {n}" for n, type in enumerate([*INTEGERS, *FLOATS, "char"]))
    rows = [f"{{AS_INTEGER({e}), {e}, _Generic({e}, {kinds})}}" for e in expressions]
    stores = "".join(f"results[{n}] = (struct row){row};\n" for n, row in enumerate(rows))
    return f"""
        #define N(type, x) {leaf}
        #define OVERFLOWS(f, a, b, type) {overflows}
        #define AS_INTEGER(e) _Generic(e, float: 0, double: 0, default: e)
        struct row {{ long long whole; double real; int type; }};
        struct row results[{len(rows)}] {"= {" + ",".join(rows) + "}" if folded else ""};
        void compute(void) {{ {"" if folded else stores} }}
    """


def by_gcc(text, folder):
    main = "int main(void) { compute(); write(1, results, sizeof results); }"
    (folder / "t.c").write_text(text + main)
    flags = ["-m32", "-msse2", "-mfpmath=sse", "-fwrapv", "-w"]
    subprocess.run(["gcc", *flags, "t.c"], cwd=folder, check=True, timeout=120)
    return subprocess.run([folder / "a.out"], capture_output=True, check=True, timeout=20).stdout


@pytest.mark.parametrize("folded", [True, False], ids=["folded", "lowered"])
@pytest.mark.parametrize("seed", [1, 2])
def test_agrees_with_gcc(seed, folded, tmp_path):
    generator = Generator(seed)
    expressions = [generator.number(1 + n % 2) for n in range(CASES)]
    text = program(expressions, folded)
    ours = interpret(translate("t.c", text=text).module, "compute").memory["results"]
    theirs = by_gcc(text, tmp_path)
    rows = [slice(20 * n, 20 * n + 20) for n in range(CASES)]
    assert len(ours) == len(theirs) == 20 * CASES
    assert [e for e, row in zip(expressions, rows, strict=True) if ours[row] != theirs[row]] == []

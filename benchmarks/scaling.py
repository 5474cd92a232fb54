"""How the time and peak memory of a compilation grow when its input grows tenfold.

    python benchmarks/scaling.py [--levels 0 3] [--scale N] [SHAPE...]

Each figure is for the whole command, in a process of its own. Linear growth gives a ratio of at
most 10; start-up makes it less.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path


def else_if(n: int) -> str:
    arms = " else ".join(f"if (x == {i * i}) y = v + {i};\n" for i in range(n))
    return f"volatile int v; int main(void) {{ int x = v, y = 0; {arms} return y; }}"


def long_sum(n: int) -> str:
    terms = " + ".join(f"a[{i}]" for i in range(n))
    return f"int a[{n}]; int main(void) {{ return {terms}; }}"


def table(n: int) -> str:
    values = ",".join(str(i * 7919 % 65521) for i in range(n))
    return f"const int t[] = {{ {values} }}; volatile int v; int main(void) {{ return t[v]; }}"


def _loop(i: int) -> str:
    return f"for (int i = 0; i < n; i++) if (a[i] > {i}) s += a[i] * {i + 3}; else a[i] ^= s;\n"


def functions(n: int) -> str:
    bodies = "".join(f"int f{i}(int s) {{ {_loop(i)} return s; }}\n" for i in range(n))
    calls = "".join(f"s = f{i}(s) + f{i}(1);\n" for i in range(n))
    return f"int a[64], n; {bodies} int main(void) {{ int s = 0; {calls} return s; }}"


def long_function(n: int) -> str:
    loops = "".join(map(_loop, range(n)))
    return f"int a[64], n; int main(void) {{ int s = 0; {loops} return s; }}"


# Each shape, and its larger size.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "else-if": (else_if, 2_000),
    "sum": (long_sum, 2_000),
    "table": (table, 100_000),
    "functions": (functions, 300),
    "long-function": (long_function, 300),
}


def measure(source: str, level: str) -> tuple[float, int]:
    """CPU seconds, and peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shape.c").write_text(source)
        command = [sys.executable, "-m", "minicc", f"-O{level}", "shape.c"]
        with subprocess.Popen(command, cwd=folder) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the compilation failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--levels", nargs="+", default=["0", "3"])
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    args = parser.parse_args()
    measure("int main(void) { return 0; }", "3")  # fills the caches
    print("| Shape | Sizes | Level | Seconds | Ratio | Peak MB |\n|---|---|---|---|--:|---|")
    for name in args.shapes or SHAPES:
        make, size = SHAPES[name]
        large = round(size * args.scale)
        for level in args.levels:
            (t1, m1), (t2, m2) = (measure(make(n), level) for n in (large // 10, large))
            print(
                f"| {name} | {large // 10:,}, {large:,} | -O{level} | {t1:.2f}, {t2:.2f}"
                f" | {t2 / t1:.1f} | {m1}, {m2} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

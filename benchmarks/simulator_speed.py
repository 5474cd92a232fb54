"""Measure the simulator: instructions a second with timing on, and the time it takes to start.

    python benchmarks/simulator_speed.py

Exits with 1 if a workload runs at less than 50 million instructions a second.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from minicc.targets.tricore.simulator import simulate  # noqa: E402
from tests.support.assembly import assemble  # noqa: E402

GOAL = 50e6
STEPS = 50_000_000

# Each is the body of an endless loop, in the notation of tests/support/assembly.py.
MIXED = (
    "ld.w d3 a4 0; add d3 d3 1; mul d4 d3 d3; xor d2 d2 d4; st.w a4 0 d3;"
    " jz.t d3 1 .even; add d2 d2 3; .even:"
)
WORKLOADS = {
    "loads, stores and branches": (MIXED, "cached"),
    "the same in uncached flash": (MIXED, "flash"),
    "floating point": ("add d3 d3 1; itof d4 d3; mul.f d5 d4 d4; add.f d2 d2 d5", "cached"),
    "a call every 10 instructions": (MIXED + "; call leaf", "cached"),
    "32 KiB of code, all misses": ("add d3 d3 1; xor d2 d2 d3; sh d4 d2 3; nop;" * 2048, "cached"),
}
START = (
    "from minicc.targets.tricore.simulator import simulate;"
    "from tests.support.assembly import assemble;"
    "simulate(assemble('main:; ret'))"
)


def speed(body: str, code: str, profile: bool) -> float:
    """The best of three runs, in CPU time."""
    image = assemble(f"main:; set a4 data; .top:; {body}; j .top; leaf:; ret", code=code)
    rates = []
    for _ in range(3):
        began = time.process_time()
        run = simulate(image, max_steps=STEPS, profile=profile)
        rates.append(run.instructions / (time.process_time() - began))
    return max(rates)


def start_time(cache: str) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", START], cwd=ROOT, env=environment, check=True)
    return time.perf_counter() - began


def main() -> int:
    print(f"{'M instructions a second':32} {'timed':>7} {'profiled':>9}")
    slowest = float("inf")
    for name, (body, code) in WORKLOADS.items():
        timed, profiled = speed(body, code, False), speed(body, code, True)
        print(f"{name:32} {timed / 1e6:7.0f} {profiled / 1e6:9.0f}")
        slowest = min(slowest, timed)
    with tempfile.TemporaryDirectory() as cache:
        print(f"first start {start_time(cache):.1f} s, later starts {start_time(cache):.1f} s")
    return int(slowest < GOAL)


if __name__ == "__main__":
    sys.exit(main())

"""Random programs from Csmith must print the checksum that `gcc -m32` gives.

    python benchmarks/csmith.py --first 1 --count 1000            at -O0 and -O3
    python benchmarks/csmith.py --first 5001 --count 1000 --shuffle
    python benchmarks/csmith.py --first 9001 --count 1000 --levels wcet

With --shuffle each program is built once, under --verify, with random advice and a random subset
of the passes of -O3. A seed whose program does not end promptly on the host is passed over, and
the next takes its place. Needs Debian's csmith, libcsmith-dev and gcc-multilib.
"""

import argparse
import gc
import multiprocessing
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import minicc
from minicc.advice.decisions import DECISIONS
from minicc.collector import collect_rarely
from minicc.errors import InputError, InternalError
from minicc.passes.pipeline import Hooks
from minicc.passes.table import LEVELS, PASSES

INCLUDE = "/usr/include/csmith"
HOST_SECONDS = 0.2
USUAL_LEVELS = ("0", "3")
SMALL = "--max-funcs 4 --max-block-depth 3 --max-array-dim 2 --max-array-len-per-dim 5"


def generate(seed, folder, small):
    """The program's path and what it prints, or None if it runs for too long."""
    source, host = Path(folder, f"csmith{seed}.c"), Path(folder, "host")
    # Csmith takes the addresses of packed members, which only x86 forgives.
    csmith = f"csmith --seed {seed} --no-packed-struct --no-argc {SMALL if small else ''}"
    subprocess.run([*csmith.split(), "-o", source], cwd=folder, check=True)
    gcc = f"gcc -m32 -msse2 -mfpmath=sse -w -I{INCLUDE}"
    subprocess.run([*gcc.split(), source, "-o", host], check=True)
    try:
        return source, subprocess.check_output([host], timeout=HOST_SECONDS)
    except subprocess.TimeoutExpired:
        return None


def builds(seed, shuffle, levels):
    source = minicc.SourceOptions(include_dirs=(INCLUDE,))
    if not shuffle:
        return [minicc.Options(level, source) for level in levels]
    rng = random.Random(seed)
    share = rng.choice([0.5, 0.8, 0.95])
    on = [name for name in PASSES if rng.random() < share]
    return [
        minicc.Options(
            "3",
            source,
            passes=tuple(name for name in LEVELS["3"] if name in on),
            heuristics=tuple(
                f"{name}=random:{seed}"
                for name, decision in DECISIONS.items()
                if decision.step in on or decision.step not in PASSES
            ),
            hooks=Hooks(verify=True),
        )
    ]


def fault(source, expected, options):
    try:
        run = minicc.simulate(minicc.compile([str(source)], options).image)
    except (InputError, InternalError) as error:
        return str(error)
    if (run.exit, run.stdout) != (0, expected):
        return run.trap or f"printed {run.stdout!r}, not {expected!r}"
    return None


def check(seed, shuffle=False, small=False, levels=USUAL_LEVELS):
    """What went wrong with one seed, or None if it was passed over."""
    with tempfile.TemporaryDirectory() as folder:
        program = generate(seed, folder, small)
        return program and [
            f"seed {seed}, -O{options.level} --passes {','.join(options.chosen_passes())}: {what}"
            for options in builds(seed, shuffle, levels)
            if (what := fault(*program, options))
        ]


def _check(job):
    gc.collect(1)
    gc.freeze()  # or each collection walks all of numba again
    return check(*job)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs to compare")
    parser.add_argument("--small", action="store_true", help="about 500 lines, not 1,600")
    parser.add_argument("--shuffle", action="store_true")
    parser.add_argument("--levels", nargs="+", default=USUAL_LEVELS, help="without --shuffle")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    collect_rarely()
    seeds = range(args.first, args.first + 2 * args.count + 10)
    compared = failed = 0
    with multiprocessing.Pool(args.jobs) as pool:
        jobs = ((seed, args.shuffle, args.small, args.levels) for seed in seeds)
        for seed, faults in zip(seeds, pool.imap(_check, jobs), strict=True):
            compared += faults is not None
            failed += bool(faults)
            for line in faults or ():
                print(line, flush=True)
            print(f"\rseed {seed}: {compared} compared, {failed} failed", end="", file=sys.stderr)
            if compared == args.count:
                break
    print(f"\nseeds {args.first} to {seed}: {compared} programs compared, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

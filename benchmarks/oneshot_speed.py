"""The time and memory of one-shot training from an empty cache, and the time of an answer."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from heuristics.corpus import shipped_corpus
from minicc.advice.choose import ONE_SHOT
from minicc.corpus import find_programs

SAMPLE_SECONDS = 0.5


def resident(pid):
    """The bytes that a process and its descendants hold in memory. Needs Linux."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just ended
        return 0
    return own + sum(resident(child) for children in lists for child in children.split())


def minicc(*words):
    """The command's seconds by the clock and of CPU, and its peak of memory."""
    start, before, peak = time.monotonic(), os.times(), 0
    command = [sys.executable, "-m", "minicc", *words]
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            while process.returncode is None:
                try:
                    process.wait(SAMPLE_SECONDS)
                except subprocess.TimeoutExpired:
                    peak = max(peak, resident(process.pid))
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))
    return time.monotonic() - start, sum(os.times()[2:4]) - sum(before[2:4]), peak


def training(decision, paths, jobs, *options):
    with tempfile.TemporaryDirectory() as cache:
        words = *paths, *options, "--jobs", str(jobs), "--cache", cache, "-o", os.devnull
        seconds, cpu, peak = minicc("train", decision, *words)
    name = " ".join(("train", decision, *options))
    print(f"{name}: {seconds:.0f} s, {cpu:.0f} s of CPU, {peak / 2**30:.2f} GiB")


def answers(decision, paths):
    o3 = "-O3", "-o", os.devnull
    commands = {"minicc flags": ("flags",)}
    if decision == "passes":
        commands = {"-O3": o3, "-O3 with passes=learned": (*o3, "--heuristic", "passes=learned")}
    for name, words in commands.items():
        times = [minicc(*words, *program.sources) for program in find_programs(paths)]
        seconds, cpu, _ = zip(*times, strict=True)
        medians = f"{statistics.median(seconds):.2f} s, {statistics.median(cpu):.2f} s of CPU"
        print(f"{name}: median {medians}; longest {max(seconds):.2f} s; {len(times)} programs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decision", choices=ONE_SHOT)
    parser.add_argument("paths", nargs="*", metavar="PATH", default=[shipped_corpus()])
    parser.add_argument("--only", choices=("answer", "quick", "full"))
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    if args.only in (None, "answer"):
        answers(args.decision, args.paths)
    if args.only in (None, "quick"):
        training(args.decision, args.paths, args.jobs, "--quick")
    if args.only in (None, "full"):
        training(args.decision, args.paths, args.jobs)


if __name__ == "__main__":
    main()

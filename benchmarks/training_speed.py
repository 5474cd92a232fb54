"""How long training takes from an empty cache, and what the shipped model adds to a compilation."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence

from heuristics.corpus import read_sources, shipped_corpus, with_families
from heuristics.fitting import Candidate
from heuristics.learners import EXTRAS, LEARNERS
from heuristics.progress import Progress
from heuristics.training import Settings, Trainer
from heuristics.workers import open_workers
from minicc.corpus import find_programs


def minicc(*words: str) -> float:
    """The CPU seconds of the whole command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "minicc", *words], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def overhead(paths: Sequence[str]) -> None:
    seconds = {"rule": 0.0, "learned": 0.0}
    programs = find_programs(paths)[::8]
    for program in programs:
        for policy in seconds:
            heuristic = ["--heuristic", "licm=learned"] if policy == "learned" else []
            words = "-O3", *heuristic, *program.sources, "-o", os.devnull
            seconds[policy] += min(minicc(*words) for _ in range(3))
    added = seconds["learned"] / seconds["rule"] - 1
    print(f"the model adds {added:.1%} to {seconds['rule']:.2f} s for {len(programs)} programs")


def quick(paths: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as cache:
        start = time.monotonic()
        minicc("train", "licm", *paths, "--quick", "--cache", cache, "-o", os.devnull)
        print(f"--quick: {time.monotonic() - start:.0f} s")


def labels(paths: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as cache, open_workers(cache=cache) as workers:
        trainer = Trainer("licm", Settings(folds=None), workers, Progress())
        start = time.monotonic()
        sources = with_families(trainer.survey(read_sources(paths, print)))
        count = sum(len(each.examples) for each in trainer.surveys.values())
        print(f"{count} labels of {len(sources)} programs: {time.monotonic() - start:.0f} s")
        usual = {key: each.usual for key, each in (LEARNERS["boosting"].ranges | EXTRAS).items()}
        start = time.monotonic()
        folds = trainer.folds(sources)
        trainer.cross_validate([Candidate("boosting", usual)], folds)
        print(f"one cross-validation of {len(folds)} folds: {time.monotonic() - start:.0f} s")


def main() -> None:
    parts = {"overhead": overhead, "quick": quick, "labels": labels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", default=[shipped_corpus()])
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name in [args.only] if args.only else parts:
        parts[name](args.paths)


if __name__ == "__main__":
    main()

"""`minicc train`: learn a heuristic from a corpus."""

from __future__ import annotations

import argparse
import os

from heuristics import report
from heuristics.learners import LEARNERS
from heuristics.progress import Printed
from heuristics.training import Settings, train
from minicc.advice.decisions import DECISIONS
from minicc.cli.common import print_table
from minicc.cli.parser import Parser, count
from minicc.errors import InputError, Loc, UsageError
from minicc.files import write_text
from minicc.trials import OBJECTIVES


def _parser() -> Parser:
    description = "Learn a heuristic, and score it on programs left out. Interrupted, it resumes."
    decisions = "\n".join(f"  {each.name:8}{each.summary}" for each in DECISIONS.values())
    parser = Parser(prog="minicc train", description=description, epilog=f"decisions:\n{decisions}")
    add = parser.add_argument
    add("decision", metavar="DECISION")
    add("paths", nargs="*", metavar="PATH", help="programs (default: the shipped corpus)")
    add("-o", dest="output", required=True, metavar="MODEL", help="the model file to write")
    add("--quick", action="store_true", help="a few small programs and a token search")
    add("--objective", choices=OBJECTIVES, default="wcet", help="the bound, or simulated cycles")
    add("--method", choices=("chains", "paper"), default="chains", help="ours, or the paper's")
    add("--learners", metavar="A,B", help=f"some of {', '.join(LEARNERS)}")
    add("--population", type=count, metavar="N", help="of the evolutionary search (default: 20)")
    add("--generations", type=count, metavar="N", help="at most (default: 5)")
    add("--folds", type=count, metavar="N", help="of the cross-validation (default: 4)")
    add("--seed", type=int, default=0, metavar="N")
    add("--jobs", type=count, metavar="N", help="processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster")
    add("--cache", metavar="DIR", help="where finished work is kept")
    add("--report", metavar="page.html", help="write the tables and figures as a page")
    add("--csv", metavar="FILE", help="write the labelled examples")
    return parser


def _settings(args: argparse.Namespace) -> Settings:
    settings = Settings(objective=args.objective, seed=args.seed)
    settings = settings.as_the_paper() if args.method == "paper" else settings
    settings = settings.quick() if args.quick else settings
    strategy = settings.strategy
    return settings._replace(
        learners=settings.learners if args.learners is None else tuple(args.learners.split(",")),
        folds=args.folds or settings.folds,
        strategy=strategy._replace(
            population=args.population or strategy.population,
            generations=args.generations or strategy.generations,
        ),
    )


def _check_writable(path: str) -> None:
    """An hour's training should not end in a typing mistake."""
    folder = os.path.dirname(os.path.abspath(path))
    if os.path.isdir(path) or not os.path.isdir(folder):
        raise InputError("cannot write: it is a folder, or its folder does not exist", Loc(path))
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise InputError("cannot write: Permission denied", Loc(path))


def main(argv: list[str]) -> int:
    args = _parser().parse(argv)
    if args.jobs and args.scheduler:
        raise UsageError("--jobs does nothing with --scheduler, which uses all of its workers")
    for path in (args.output, args.report, args.csv):
        if path is not None:
            _check_writable(path)
    training = train(
        args.decision,
        args.paths,
        _settings(args),
        jobs=args.jobs,
        scheduler=args.scheduler,
        cache=args.cache,
        progress=Printed(),
    )
    training.save(args.output)
    if args.report:
        write_text(args.report, report.page(training))
    if args.csv:
        write_text(args.csv, report.dataset_csv(training))
    for title, rows in report.tables(training):
        print(title)
        print_table(rows, "<" + ">" * (len(rows[0]) - 1))
        print()
    print(*report.summary(training), f"Wrote {args.output}.", sep="\n")
    return 0

"""The compile options, which `run`, `wcet`, `bench` and `passes` take too."""

from __future__ import annotations

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from minicc.cli import gcc
from minicc.cli.parser import Parser, count
from minicc.errors import Diagnostic, InputError, UsageError
from minicc.files import read_bytes
from minicc.options import Options
from minicc.passes.context import Context
from minicc.passes.pipeline import Hooks, steps_for
from minicc.targets.tricore.machine import CODE_MEMORIES, DATA_MEMORIES

if TYPE_CHECKING:
    from minicc.link.image import Image


def compile_parser(prog: str, description: str, files: str = "FILE") -> Parser:
    parser = Parser(prog=prog, description=description, epilog=gcc.HELP)
    if files:
        parser.add_argument("files", nargs="*", metavar=files)
    add = parser.add_argument_group("compile options").add_argument
    add("--heuristic", action="append", default=[], metavar="MODEL|DECISION=POLICY",
        help="a model file, or never, always, rule, random:SEED, learned or search")  # fmt: skip
    add("--explain", action="store_true", help="show each decision and its reason")
    add("--entry", metavar="NAME", help="the function to time (default: the entrypoint, or main)")
    add("--facts", action="append", default=[], metavar="FILE", help="flow facts; override pragmas")
    add("--code-memory", choices=CODE_MEMORIES, help="where code runs from (default: cached)")
    add("--data-memory", choices=("auto", *DATA_MEMORIES), help="where data lies (default: auto)")
    add("--machine", metavar="FILE.toml", help="another description of memories and timing")
    add("--stack-size", type=count, metavar="N", help="bytes of stack (default: what is needed)")
    add = parser.add_argument_group("for work on passes").add_argument
    add("--passes", metavar="A,B", help="run these passes in place of the level's")
    add("--print-after", action="append", default=[], metavar="PASS", help="show the IR after it")
    add("--verify", action="store_true", help="check the IR after each pass, and the allocation")
    add("--time-passes", action="store_true", help="show the time that each pass takes")
    return parser


class Invocation:
    """A command line that has compile options."""

    def __init__(self, parser: Parser, words: Sequence[str]) -> None:
        self.gcc = gcc.GccOptions(words)
        self.args: argparse.Namespace = parser.parse(self.gcc.rest)
        self.seconds: dict[str, float] = defaultdict(float)
        args = self.args
        if getattr(args, "files", None) == []:
            raise UsageError(f"no input files (see '{parser.prog} --help')")
        self.options = Options(
            level=self.gcc.level,
            source=self.gcc.source(),
            passes=None if args.passes is None else tuple(args.passes.replace(",", " ").split()),
            switches=tuple(self.gcc.switches),
            heuristics=tuple(args.heuristic),
            entry=args.entry,
            facts=tuple(args.facts),
            code_memory=args.code_memory,
            data_memory=args.data_memory,
            machine=args.machine,
            stack_size=args.stack_size,
            hooks=Hooks(
                args.verify,
                self.print_after if args.print_after else None,
                self.add_time if args.time_passes else None,
            ),
            explain=_explain if args.explain else None,
            warn=self.warn,
        )
        for name in args.print_after:
            if name not in ("all", *steps_for(self.options.chosen_passes())):
                raise UsageError(f"--print-after {name}: no such pass runs with these options")

    def warn(self, warning: Diagnostic) -> None:
        if self.gcc.warnings == "error":
            raise InputError(
                [warning._replace(severity="error", message=f"{warning.message} [-Werror]")]
            )
        if self.gcc.warnings == "show":
            print(warning, file=sys.stderr)

    def print_after(self, step: str, ctx: Context) -> None:
        from minicc.ir.text import format_module

        if step in self.args.print_after or "all" in self.args.print_after:
            print(f"; after {step}\n{format_module(ctx.module, locations=False)}", file=sys.stderr)

    def add_time(self, step: str, seconds: float, changed: bool) -> None:
        self.seconds[step] += seconds

    def show_times(self) -> None:
        for step, seconds in sorted(self.seconds.items(), key=lambda item: -item[1]):
            print(f"{seconds * 1000:9.1f} ms  {step}", file=sys.stderr)

    def compile(self) -> Image:
        from minicc.build import compile

        image = compile([*self.args.files, *self.gcc.archives()], self.options).image
        self.show_times()
        return image

    @property
    def is_elf(self) -> bool:
        """Whether the input is a linked program: one file that no compiler would take."""
        files = self.args.files
        return len(files) == 1 and not files[0].endswith((".c", ".i", ".ir", ".o", ".obj", ".a"))

    def image(self, *still_apply: str) -> Image:
        """The program to run or bound. Of the options, only those named mean anything to an ELF."""
        if not self.is_elf:
            return self.compile()
        from minicc.link.elf import read_elf

        for field, unset in Options._field_defaults.items():
            if field not in ("warn", *still_apply) and getattr(self.options, field) != unset:
                raise UsageError(
                    f"{self.args.files[0]} is already linked, so the options for"
                    f" {_WORDS.get(field, field.replace('_', ' '))} would do nothing"
                )
        return read_elf(read_bytes(self.args.files[0]), self.args.files[0])


_WORDS = {"source": "the preprocessor", "switches": "passes", "hooks": "work on passes"}


def _explain(decision: Diagnostic) -> None:
    place = decision.loc._replace(column=0)
    print(f"{place}: {decision.severity}: {decision.message}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[object]], align: str) -> None:
    """`align` has a < or a > for each column. Numbers get separators, and None a dash."""
    cells = [
        [
            "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)
            for cell in row
        ]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            f"{cell:{how}{width}}" for cell, how, width in zip(row, align, widths, strict=True)
        )
        print("  ".join(padded).rstrip())

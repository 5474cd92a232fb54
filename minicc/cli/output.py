"""Writing what a command gives: a file, JSON or a table."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from typing import TextIO

from minicc.errors import UsageError
from minicc.files import write_text


def check_output(output: str | None, inputs: Sequence[str]) -> None:
    for path in inputs if output and os.path.isfile(output) else ():
        if os.path.exists(path) and os.path.samefile(path, str(output)):
            raise UsageError(f"the output '{output}' would overwrite the input '{path}'")


def write_output(output: str | None, text: str) -> None:
    if output in (None, "-"):
        sys.stdout.write(text)
    else:
        write_text(str(output), text)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[object]], align: str, file: TextIO | None = None) -> None:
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
        print("  ".join(padded).rstrip(), file=file)

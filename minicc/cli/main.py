"""Finds the command, and turns what it raises into a message and an exit status."""

from __future__ import annotations

import gc
import importlib
import io
import os
import shlex
import sys
from collections.abc import Sequence

from minicc.errors import InputError, InternalError, UsageError
from minicc.files import read_text

COMMANDS = {
    "run": "simulate C files or an ELF",
    "wcet": "bound the execution time of C files or an ELF",
    "bench": "compile, run, check and bound every program in some folders",
    "passes": "list the passes of a level",
    "opt": "run passes on IR text",
    "train": "train a heuristic",
    "model": "describe a model file",
}
_DEEPEST_RESPONSE_FILE = 16


def main(argv: Sequence[str] | None = None) -> int:
    # A compiler makes many objects and few cycles; the default threshold costs a fifth of its time.
    gc.set_threshold(200_000, 20, 100)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")
    try:
        words = _expand(sys.argv[1:] if argv is None else argv)
        name = words.pop(0) if words and words[0] in COMMANDS else "compile"
        status: int = importlib.import_module(f"minicc.cli.{name}").main(words)
        sys.stdout.flush()
        return status
    except InputError as error:
        return _report(1, str(error))
    except UsageError as error:
        return _report(2, f"minicc: error: {error}")
    except KeyboardInterrupt:
        return _report(130, "minicc: interrupted")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("MINICC_TRACEBACK"):
            raise
        what = error if isinstance(error, InternalError) else f"({type(error).__name__}): {error}"
        advice = "This is a bug in minicc. MINICC_TRACEBACK=1 shows where."
        return _report(70, f"minicc: internal error {what}\n{advice}")


def _report(status: int, message: str) -> int:
    print(message, file=sys.stderr)
    return status


def _expand(words: Sequence[str], parents: tuple[str, ...] = ()) -> list[str]:
    """Replace each @file by the words in it."""
    expanded = []
    for word in words:
        if not word.startswith("@"):
            expanded.append(word)
        elif word in parents or len(parents) >= _DEEPEST_RESPONSE_FILE:
            raise UsageError(f"{word} includes itself, or is nested too deeply")
        else:
            try:
                inner = shlex.split(read_text(word[1:]))
            except ValueError as error:
                raise UsageError(f"{word}: {error}") from None
            expanded += _expand(inner, (*parents, word))
    return expanded

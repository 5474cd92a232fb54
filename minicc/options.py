"""The options of a compilation, and the passes that they choose."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from minicc.errors import Diagnostic, UsageError
from minicc.frontend.options import SourceOptions
from minicc.passes.pipeline import Hooks
from minicc.passes.table import LEVELS, order_fault, switched


class Options(NamedTuple):
    """What is left unset comes from the objects being linked, or else has its default."""

    level: str | None = None  # "0" (the default), "1", "2", "3" or "s"
    source: SourceOptions = SourceOptions()
    passes: tuple[str, ...] | None = None  # in place of the level's
    switches: tuple[tuple[str, bool], ...] = ()  # -fPASS and -fno-PASS
    heuristics: tuple[str, ...] = ()  # model files, or DECISION=POLICY
    entry: str | None = None
    facts: tuple[str, ...] = ()  # paths
    code_memory: str | None = None  # "cached" (the default), "flash" or "scratchpad"
    data_memory: str | None = None  # "auto" (the default), "local" or "external"
    machine: str | None = None  # a path
    stack_size: int | None = None
    hooks: Hooks = Hooks()
    explain: Callable[[Diagnostic], None] | None = None  # is told each decision
    warn: Callable[[Diagnostic], None] | None = None  # is told each warning as it arises

    def chosen_passes(self) -> list[str]:
        level = self.level or "0"
        if level not in LEVELS:
            raise UsageError(f"there is no level -O{level}; there are -O{', -O'.join(LEVELS)}")
        passes = list(LEVELS[level] if self.passes is None else self.passes)
        for name, on in dict(self.switches).items():
            passes = switched(passes, name, on)
        if fault := order_fault(passes):
            raise UsageError(fault)
        return passes

    def source_options(self) -> SourceOptions:
        optimise = self.level not in (None, "0")
        return self.source._replace(optimise=optimise, optimise_size=self.level == "s")

"""What a pass may know beside the function that it works on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from minicc.advice.advisor import Advisors
from minicc.ir.core import Module
from minicc.passes.parameters import parameter_values

if TYPE_CHECKING:
    from minicc.targets.tricore.machine import Machine


class Context:
    def __init__(
        self,
        module: Module,
        *,
        size: bool = False,
        advisors: Advisors | None = None,
        machine: Machine | None = None,
        parameters: Iterable[tuple[str, int]] = (),
    ) -> None:
        self.module = module  # the whole program: only its "used" functions have unseen callers
        self.size = size  # -Os: prefer small code to fast code
        self.advisors = advisors or Advisors()
        self._machine = machine
        self.parameters = parameter_values(parameters)
        self.near: Mapping[str, int] = {}  # from selection on: globals' offsets from A0

    @property
    def machine(self) -> Machine:
        from minicc.targets.tricore.machine import load_machine

        return self._machine or load_machine()

"""Run an Image: its results, and its cycles under the model of docs/timing.md."""

from minicc.targets.tricore.simulator.monitor import Profile
from minicc.targets.tricore.simulator.run import MAX_STEPS, TRAP_STATUS, Run, simulate

__all__ = ["MAX_STEPS", "TRAP_STATUS", "Profile", "Run", "simulate"]

"""What training tells its user while it runs."""

from __future__ import annotations

import sys
import time


class Progress:
    """Silent. A stage has a number of steps, and may end before it has taken them all."""

    def stage(self, title: str, steps: int) -> None:
        pass

    def step(self) -> None:
        pass

    def finish(self) -> None:
        pass

    def skipped(self, program: str, problem: str) -> None:
        pass


class Printed(Progress):
    """On standard error: one line that is redrawn, or in a log a line every few seconds."""

    def __init__(self) -> None:
        self.redraw = sys.stderr.isatty()
        self.title = ""
        self.steps = self.taken = 0
        self.began = self.shown = 0.0

    def stage(self, title: str, steps: int) -> None:
        self.finish()
        self.title, self.steps, self.taken = title, steps, 0
        self.began = time.monotonic()
        self._show(f"0/{steps}")

    def step(self) -> None:
        self.taken += 1
        now = time.monotonic()
        if now - self.shown >= (0.2 if self.redraw else 5):
            left = (now - self.began) / self.taken * (self.steps - self.taken)
            self._show(f"{self.taken}/{self.steps}, about {_duration(left)} left")

    def finish(self) -> None:
        if self.title:
            self._show(f"done in {_duration(time.monotonic() - self.began)}", last=True)
        self.title = ""

    def skipped(self, program: str, problem: str) -> None:
        self._print(f"minicc: warning: {program} is left out:\n{problem}", last=True)

    def _show(self, state: str, last: bool = False) -> None:
        self.shown = time.monotonic()
        self._print(f"{self.title}: {state}", last)

    def _print(self, text: str, last: bool) -> None:
        start, end = ("\r\033[K", "\n" if last else "") if self.redraw else ("", "\n")
        print(start + text, end=end, file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"

"""The gain of each setting on each program. A gain here is the logarithm of a speed-up over -O3."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from heuristics.corpus import Source
from heuristics.oneshot.gustafson_kessel import Array
from heuristics.oneshot.lab import Lab
from minicc.advice.oneshot.space import Changes

FAILED = math.log(0.5)  # what it counts for to choose a build that fails


class Matrix(NamedTuple):
    sources: list[Source]
    settings: list[Changes]  # the first is -O3
    gains: Array  # by program and setting; -inf for a build that does not count
    guesses: Array  # the same by the static estimates; 0 where there are none

    def rows(self, chosen: Iterable[int]) -> Matrix:
        kept = list(chosen)
        sources = [self.sources[n] for n in kept]
        return Matrix(sources, self.settings, self.gains[kept], self.guesses[kept])

    def columns(self, chosen: Iterable[int]) -> Matrix:
        kept = list(chosen)
        settings = [self.settings[n] for n in kept]
        return Matrix(self.sources, settings, self.gains[:, kept], self.guesses[:, kept])

    def without(self, sources: Sequence[Source]) -> Matrix:
        return self.rows(n for n, source in enumerate(self.sources) if source not in sources)

    def sound(self) -> Matrix:
        """Only the settings that work on every program."""
        return self.columns(np.flatnonzero(np.isfinite(self.gains).all(axis=0)))

    def best_fixed(self) -> Changes:
        return self.settings[int(self.gains.mean(axis=0).argmax())]


def measure_matrix(
    lab: Lab, sources: Sequence[Source], settings: Sequence[Changes], estimate: bool = False
) -> Matrix:
    pairs = [(source, changes) for source in sources for changes in settings]

    def as_gains(costs: Sequence[float]) -> Array:
        logs = np.log(np.maximum(np.reshape(costs, (len(sources), len(settings))), 1))
        return np.asarray(logs[:, :1] - logs)

    gains = as_gains(lab.costs(pairs, f"Measuring {len(settings)} settings"))
    guesses = as_gains(lab.estimates(pairs)) if estimate else np.zeros_like(gains)
    return Matrix(list(sources), list(settings), gains, guesses)


def scored(gains: Array) -> Array:
    return np.where(np.isfinite(gains), gains, FAILED)

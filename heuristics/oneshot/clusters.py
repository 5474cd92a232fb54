"""Finds the groups among programs, and the most typical program of each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA

from heuristics.oneshot.gustafson_kessel import Array, GustafsonKessel, ray_turi
from minicc.advice.oneshot.features import Features

_COMPONENTS = 9
_MOST_CLUSTERS = 12
_LEAST_DEVIATION = 1e-6  # along a component; features have six decimals


class Clustering(NamedTuple):
    features: tuple[str, ...]
    axes: Array  # the principal components, each divided by its standard deviation
    points: Array  # the programs along those axes, where Euclid's distance is Mahalanobis's
    memberships: Array  # by program and cluster
    centroids: list[int]  # each cluster's most typical program
    validity: dict[int, float]  # Ray and Turi's measure, for each number of clusters tried

    def locate(self, program: Features) -> Array:
        return np.asarray(self.axes @ table([program], self.features)[0])


def table(programs: Sequence[Features], names: Sequence[str]) -> Array:
    return np.array([[program[name] for name in names] for program in programs], float)


def find_clusters(programs: Sequence[Features], names: tuple[str, ...], seed: int) -> Clustering:
    values = table(programs, names)
    if np.ptp(values, axis=0).max() < 10 * _LEAST_DEVIATION * len(values):  # they are all alike
        axes = np.zeros((1, len(names)))
        return Clustering(names, axes, values @ axes.T, np.ones((len(values), 1)), [0], {})
    pca = PCA(min(_COMPONENTS, len(values) - 1, len(names)), svd_solver="full").fit(values)
    deviations = np.sqrt(pca.explained_variance_)
    kept = deviations > _LEAST_DEVIATION
    components = pca.components_[kept]
    memberships, validity = _partition(values @ components.T, seed)
    axes = components / deviations[kept, None]
    return Clustering(names, axes, values @ axes.T, memberships, _typical(memberships), validity)


def _partition(points: Array, seed: int) -> tuple[Array, dict[int, float]]:
    memberships, validity = {}, {}
    for count in range(2, max(min(_MOST_CLUSTERS, len(points) // 2), 2) + 1):
        fitted = GustafsonKessel(count, random_state=seed).fit(points)
        memberships[count] = fitted.memberships_
        validity[count] = ray_turi(points, fitted.cluster_centers_, fitted.labels_)
        if first_minimum(validity):
            break
    return memberships[first_minimum(validity) or min(validity, key=validity.__getitem__)], validity


def first_minimum(curve: Mapping[int, float]) -> int | None:
    """The first count whose two neighbours are both known, and worse."""
    inner = list(curve)[1:-1]
    return next((n for n in inner if curve[n - 1] > curve[n] <= curve[n + 1]), None)


def _typical(memberships: Array) -> list[int]:
    """A different program for each cluster."""
    chosen: list[int] = []
    for column in memberships.T:
        chosen.append(next(int(n) for n in np.argsort(-column, kind="stable") if n not in chosen))
    return chosen

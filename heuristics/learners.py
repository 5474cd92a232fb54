"""The learners, and the ranges in which their parameters are searched.

The first six and their ranges are those of table 1 in Lokuciejewski et al.; see docs/training.md.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

Parameters = Mapping[str, float]


class Range(NamedTuple):
    """Whole numbers if `low` is an int. A gene is a place in the range, from 0 to 1."""

    low: float
    high: float
    usual: float
    logarithmic: bool = False

    def value(self, gene: float) -> float:
        low, high = self.low, self.high
        value = low * (high / low) ** gene if self.logarithmic else low + (high - low) * gene
        return round(value) if isinstance(low, int) else float(f"{value:.3g}")

    def gene(self, value: float) -> float:
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


class Learner(NamedTuple):
    title: str
    ranges: dict[str, Range]


_C = Range(0.01, 10_000.0, 1.0, logarithmic=True)
LEARNERS = {
    "tree": Learner(
        "Decision tree",
        {
            "max_depth": Range(1, 20, 8),
            "min_split_size": Range(4, 100, 10),
            "min_leaf_size": Range(2, 100, 5),
            "min_gain": Range(0.0, 0.03, 0.001),
            "alternatives": Range(3, 10, 10),
            "confidence": Range(0.1, 0.5, 0.4),
        },
    ),
    "forest": Learner(
        "Random forest", {"trees": Range(1, 100, 40), "split_features": Range(1, 73, 12)}
    ),
    "linear-svm": Learner("Linear SVM", {"C": _C}),
    "rbf-svm": Learner("RBF SVM", {"C": _C, "gamma": Range(0.01, 74.0, 0.3, logarithmic=True)}),
    "knn": Learner("k nearest neighbours", {"k": Range(3, 100, 11)}),
    "bayes": Learner("Naive Bayes", {}),
    "boosting": Learner(
        "Gradient boosting",
        {
            "trees": Range(10, 120, 60),
            "max_depth": Range(2, 6, 4),
            "learning_rate": Range(0.02, 0.4, 0.1, logarithmic=True),
            "min_leaf_size": Range(2, 60, 10),
        },
    ),
}
PAPER_LEARNERS = tuple(name for name in LEARNERS if name != "boosting")

# Searched along with any learner's own parameters, unless the paper's method is asked for.
EXTRAS = {
    "weighting": Range(0.0, 1.0, 0.7),  # an example weighs its gain or loss to this power
    "caution": Range(0.0, 0.9, 0.3),  # see `Model.caution`
    "kept_features": Range(0.1, 1.0, 1.0),  # the share of the features, most important first
}


def make_estimator(learner: str, given: Parameters, width: int, seed: int) -> Any:
    """An unfitted classifier for `width` features."""
    from sklearn import ensemble, naive_bayes, neighbors, svm, tree

    match learner:
        case "tree":
            return tree.DecisionTreeClassifier(
                criterion="entropy",
                max_depth=given["max_depth"],
                min_samples_split=given["min_split_size"],
                min_samples_leaf=given["min_leaf_size"],
                min_impurity_decrease=given["min_gain"],
                max_features=given["alternatives"] / 10,
                ccp_alpha=(0.5 - given["confidence"]) / 100,
                random_state=seed,
            )
        case "forest":
            features = min(given["split_features"], width)
            return ensemble.RandomForestClassifier(
                given["trees"], max_features=features, random_state=seed
            )
        case "linear-svm":
            return svm.LinearSVC(C=given["C"], dual=False, max_iter=200, random_state=seed)
        case "rbf-svm":
            return svm.SVC(C=given["C"], gamma=given["gamma"], max_iter=100_000)
        case "knn":
            return neighbors.KNeighborsClassifier(given["k"], algorithm="brute")
        case "bayes":
            return naive_bayes.GaussianNB()
        case "boosting":
            return ensemble.GradientBoostingClassifier(
                n_estimators=given["trees"],
                max_depth=given["max_depth"],
                learning_rate=given["learning_rate"],
                min_samples_leaf=given["min_leaf_size"],
                max_features=0.25,
                random_state=seed,
            )
    raise KeyError(learner)

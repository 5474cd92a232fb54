"""The decisions that passes leave to an advisor."""

from __future__ import annotations

from typing import NamedTuple


class Decision(NamedTuple):
    """`home` registers the features when imported. If it has a function `region(question)`, that
    names the loop whose time the paper's labels compare, or gives "" for the whole function.
    """

    name: str
    step: str  # the pass that asks
    summary: str
    home: str


DECISIONS = {
    decision.name: decision
    for decision in (
        Decision(
            "licm",
            "licm",
            "whether to move an invariant instruction out of a loop",
            "minicc.advice.licm",
        ),
    )
}

"""The decisions that passes leave to an advisor."""

from __future__ import annotations

from typing import NamedTuple


class Decision(NamedTuple):
    """`home` registers the features when imported. If it has a function `region(question)`, that
    names the loop whose time the paper's labels compare, or gives "" for the whole function.
    """

    name: str
    step: str  # the pass that asks, or "allocate"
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
        Decision(
            "inline",
            "inline",
            "whether to replace a call by a copy of its callee",
            "minicc.advice.inline",
        ),
        Decision(
            "unroll",
            "loop-unroll",
            "whether to unroll a loop fully, or by 8, 4 or 2",
            "minicc.advice.unroll",
        ),
        Decision(
            "spill",
            "allocate",
            "whether a value without a register evicts another",
            "minicc.advice.spill",
        ),
    )
}

"""The silicon errata of TriCore 1.3 that a NOP between two neighbouring instructions avoids.

The others are avoided by what is never emitted: a load into A10 (CPU_TC.081), fused floating-point
multiply-add (.076), and SAT (.095).
"""

from __future__ import annotations

from minicc.targets.tricore.isa import FORMS

_AFTER_ADDRESS_LOAD = frozenset(
    {"ji", "calli"}  # CPU_TC.048
    | {"ld.w", "ld.w+", "ld.d", "ld.d+"}  # CPU_TC.060
    | {"loop"}  # CPU_TC.072
)
_BRANCH_PIPE = {op: forms[0].pipe for op, forms in FORMS.items() if forms[0].unit == "branch"}


def nops_between(first: str, second: str) -> int:
    if first in ("ld.a", "ld.a+"):
        return second in _AFTER_ADDRESS_LOAD
    pipe = _BRANCH_PIPE.get(first)
    if pipe and second == "loop":  # CPU_TC.070
        return 2 if pipe == "ip" else 1
    return pipe == "ip" and second in ("call", "calli", "ret")  # CPU_TC.094

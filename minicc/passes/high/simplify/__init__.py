"""Apply algebraic identities, and bring instructions into the forms that other passes expect.

- A constant is the right operand. `x - c` is `add x, -c`, and `x * 2**k` is `shl`.
- Zero extension is `and`, `~x` is `xor x, -1`, and `-x` is `sub 0, x`.
- A comparison with a constant is eq, ne, lt, ge, ult or uge. A branch or select tests `x`, and not
  `ne x, 0` or `eq x, 0`.
- A small constant offset is the outermost one, where an access can absorb it.

Each module of this package holds the rules of one topic, and `rewriter.py` applies them.
"""

from __future__ import annotations

from minicc.ir.core import Function
from minicc.passes.context import Context
from minicc.passes.high.dce import sweep
from minicc.passes.high.simplify import (
    arithmetic,
    bitwise,
    comparisons,
    floats,
    library,
    memory,
    selects,
    wide,
)
from minicc.passes.high.simplify.rewriter import Rewriter, Rules

RULES = Rules.merge(
    topic.rules
    for topic in (arithmetic, bitwise, comparisons, selects, wide, floats, memory, library)
)


def run(fn: Function, ctx: Context) -> bool:
    changed = Rewriter(fn, ctx.module, RULES).run()
    if changed:
        sweep(fn, ctx.module)
    return changed

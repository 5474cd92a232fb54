"""Move a computation into the one arm of a branch that uses it.

It only ever moves to a successor that has no other predecessor, so never into a loop.
"""

from __future__ import annotations

from collections import Counter

from minicc.ir.core import Block, Function, Instr, Operand
from minicc.ir.dominators import Dominators
from minicc.ir.ops import PURE
from minicc.passes.context import Context

_MOST_STEPS = 12  # for one instruction, which keeps a long else-if chain linear


def run(fn: Function, ctx: Context) -> bool:
    if not any(block.last.op == "branch" and len(block.instrs) > 2 for block in fn.blocks):
        return False
    dom = Dominators(fn.entry)
    # Where each value is read. A phi reads at the end of a predecessor.
    places: dict[Operand, list[Instr]] = {}
    home: dict[Instr, Block] = {}
    for block in fn.blocks:
        for phi in block.phis:
            for arg, source in zip(phi.args, phi.sources, strict=True):
                places.setdefault(arg, []).append(source.last)
        for instr in block.instrs:
            home[instr] = block
            for arg in instr.args:
                places.setdefault(arg, []).append(instr)

    steps: Counter[Instr] = Counter()
    for block in dom.order:
        arms = [succ for succ in block.succs if len(dom.preds[succ]) == 1]
        if block.last.op != "branch" or not arms:
            continue
        moved: dict[Block, list[Instr]] = {block: [], **{arm: [] for arm in arms}}
        written = False  # between this instruction and the branch
        for instr in reversed(block.instrs):
            reads = instr.op == "load" and not instr.access.volatile
            if (instr.op in PURE or (reads and not written)) and steps[instr] < _MOST_STEPS:
                users = places.get(instr.dsts[0], ())
                for arm in arms:
                    if users and all(dom.dominates(arm, home[user]) for user in users):
                        home[instr] = arm
                        steps[instr] += 1
            written |= not (reads or instr.op in PURE or instr.op in ("mark", "branch"))
            moved[home[instr]].append(instr)
        block.instrs = []
        for target, instrs in moved.items():
            target.instrs[:0] = reversed(instrs)
    return bool(steps)

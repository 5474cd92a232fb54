"""Shares what selection repeated: constants, addresses, and the steps of a division.

A value is shared only within one level of one loop. Taking it from outside the loop would hoist
it, and that is `licm`'s decision.
"""

from __future__ import annotations

from collections.abc import Hashable

from minicc.analysis.loops import Loops
from minicc.ir.core import Block, Function, Instr, Operand, Reg
from minicc.ir.edit import substitute
from minicc.passes.context import Context
from minicc.targets.tricore.lowir import PURE


def run(fn: Function, ctx: Context) -> bool:
    loops = Loops(fn.entry)
    dominates = loops.dominators.dominates
    known: dict[Hashable, tuple[Block, Instr, int]] = {}
    same: dict[Reg, Operand] = {}
    calls = 0
    for block in loops.dominators.preorder:
        loop = loops.innermost.get(block)
        kept = []
        for instr in block.instrs:
            calls += instr.op == "call"
            if instr.op in PURE:
                args = [same.get(arg, arg) if type(arg) is Reg else arg for arg in instr.args]
                key = (instr.op, instr.type, loop, *args)
                home, first, calls_then = known.get(key, (None, instr, calls))
                # Few registers survive a call, and a constant is as quickly made as moved.
                wasteful = calls != calls_then and instr.op == "mov"
                if home and dominates(home, block) and not wasteful:
                    same.update(zip(instr.dsts, first.dsts, strict=True))
                    continue
                known[key] = block, instr, calls
            kept.append(instr)
        block.instrs = kept
    substitute(fn, same)
    return bool(same)

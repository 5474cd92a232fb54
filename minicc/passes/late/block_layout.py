"""Orders blocks so that loops are compact and the likely edges fall through.

Blocks go in topological order, each followed if possible by its likeliest successor. A forward
jump is predicted not taken, so a branch's skipped arm comes right after it. A loop that ends in an
unconditional jump is turned so that it ends in its test.
"""

from __future__ import annotations

from minicc.analysis.frequency import Frequencies, frequencies
from minicc.analysis.loops import Loop, Loops
from minicc.ir.core import Block, Function
from minicc.passes.context import Context
from minicc.targets.tricore.assemble import hollow_blocks
from minicc.targets.tricore.lowir import BRANCHES


def run(fn: Function, ctx: Context) -> bool:
    if len(fn.blocks) < 3:
        return False
    loops = Loops(fn.entry)
    order = _topological(fn, loops, frequencies(fn, loops, ctx.module))
    hollow = hollow_blocks(fn)
    position = {block: n for n, block in enumerate(order)}
    for loop in loops.all:
        _end_in_test(order, position, loop, hollow)
    order.sort(key=lambda block: block is not fn.entry and block.last.op == "trap")
    changed, fn.blocks = order != fn.blocks, order
    return changed


def _topological(fn: Function, loops: Loops[Block], frequency: Frequencies) -> list[Block]:
    index = loops.dominators.index
    waiting = {
        block: sum(index[pred] < index[block] for pred in preds)
        for block, preds in loops.dominators.preds.items()
    }
    # Ready blocks wait with their loop, which is finished before anything outside it is placed.
    ready: dict[Loop[Block] | None, list[Block]] = {None: [fn.entry]}
    loop: Loop[Block] | None = None
    order = []
    while loop or ready[None]:
        if not ready.get(loop):
            loop = loop.parent if loop else None
            continue
        block = ready[loop].pop()
        order.append(block)
        loop = loops.innermost.get(block)
        forward = [succ for succ in block.succs[::-1] if index[succ] > index[block]]
        for succ in sorted(forward, key=lambda succ: frequency.edge[block, succ]):
            waiting[succ] -= 1
            if not waiting[succ]:
                home = loops.innermost.get(succ)
                if home and home.header is succ:
                    home = home.parent
                ready.setdefault(home, []).append(succ)
    return order


def _end_in_test(
    order: list[Block], position: dict[Block, int], loop: Loop[Block], hollow: set[Block]
) -> None:
    start = min(position[block] for block in loop.blocks)
    body = order[start : start + len(loop.blocks)]
    real = [block for block in body if block not in hollow]
    tests = [
        block
        for block in real
        if block.last.op in BRANCHES and any(succ not in loop.blocks for succ in block.succs)
    ]
    if tests and real[-1].last.op == "jump":
        cut = body.index(tests[-1]) + 1
        order[start : start + len(body)] = turned = body[cut:] + body[:cut]
        position.update((block, start + n) for n, block in enumerate(turned))

"""Reuse, where paths meet, a value that some of them have computed; the one other computes it.

No path gets longer and the code does not grow. Loop headers are left alone, so nothing leaves a
loop: that is licm's decision.
"""

from __future__ import annotations

from minicc.ir.core import Block, Function, Instr, Operand
from minicc.ir.dominators import Dominators
from minicc.ir.edit import incoming, split_edge
from minicc.ir.ops import COMPARISONS, PURE
from minicc.passes.context import Context

_Key = tuple[str | Operand, ...]
_MOST_PREDS = 8
_MOST_TWINS = 8  # computations of one expression that are looked at


def run(fn: Function, ctx: Context) -> bool:
    return len(fn.blocks) > 2 and _Joins(fn).run()


def _is_worth_a_register(instr: Instr) -> bool:
    """Tests fuse with their jumps, and constant offsets with their accesses."""
    if instr.op not in PURE or instr.op in COMPARISONS or instr.op in ("copy", "trunc"):
        return False
    return not (instr.op == "offset" and type(instr.args[1]) is int)


class _Joins:
    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.dom = Dominators(fn.entry)
        self.computed: dict[_Key, list[tuple[Block, Operand]]] = {}
        self.edges: dict[tuple[Block, Block], Block] = {}  # the blocks that split edges

    def run(self) -> bool:
        changed = False
        for block in self.dom.order:
            preds = self.dom.preds[block]
            forward = all(self.dom.index[pred] < self.dom.index[block] for pred in preds)
            if forward and 1 < len(preds) <= _MOST_PREDS:
                changed |= self.visit_join(block, preds)
            for instr in block.instrs:
                if _is_worth_a_register(instr):
                    key = (instr.op, instr.type, *instr.args)
                    self.computed.setdefault(key, []).append((block, instr.dst))
        return changed

    def visit_join(self, block: Block, preds: list[Block]) -> bool:
        arriving: dict[Operand, list[Operand]] = {
            phi.dst: [incoming(phi, pred) for pred in preds] for phi in block.phis
        }
        local: set[Operand] = set()
        kept = []
        for instr in block.instrs:
            if _is_worth_a_register(instr) and local.isdisjoint(instr.args):
                args = [
                    [arriving[arg][n] if arg in arriving else arg for arg in instr.args]
                    for n in range(len(preds))
                ]
                if values := self.provide(instr, args, block):
                    arriving[instr.dst] = values
                    sources = [self.edges.get((pred, block), pred) for pred in preds]
                    block.phis.append(Instr("phi", instr.dst.type, instr.dsts, values, sources))
                    continue
            local.update(instr.dsts)
            kept.append(instr)
        changed = len(kept) < len(block.instrs)
        block.instrs = kept
        return changed

    def provide(self, instr: Instr, args: list[list[Operand]], join: Block) -> list[Operand]:
        """The instruction's value on each edge into the join; empty if it is not worth having."""
        preds = self.dom.preds[join]
        found = [self.available(instr, each, pred) for each, pred in zip(args, preds, strict=True)]
        if found.count(None) > 1:
            return []
        values: list[Operand] = []
        for value, each, pred in zip(found, args, preds, strict=True):
            if value is None:
                value = self.fn.new_reg(instr.dst.type)
                copy = Instr(instr.op, instr.type, (value,), each, loc=instr.loc)
                self.on_edge(pred, join).instrs.insert(-1, copy)
            values.append(value)
        return values

    def available(self, instr: Instr, args: list[Operand], at: Block) -> Operand | None:
        twins = self.computed.get((instr.op, instr.type, *args), [])[-_MOST_TWINS:]
        return next((value for home, value in twins if self.dom.dominates(home, at)), None)

    def on_edge(self, pred: Block, join: Block) -> Block:
        if len(pred.succs) > 1 and (pred, join) not in self.edges:
            self.edges[pred, join] = split_edge(self.fn, pred, join)
        return self.edges.get((pred, join), pred)

"""Steps a loop's pointer in an access that uses it.

    %v = ld.w %p, 0 ; %q = lea %p, 4     becomes     %v, %q = ld.w+ %p, 4

Whatever uses the old pointer after the step is rewritten to use the new one, so that the two can
share a register.
"""

from __future__ import annotations

from minicc.analysis.loops import Loop, Loops
from minicc.ir.core import Block, Function, Instr, Reg
from minicc.ir.edit import users
from minicc.passes.context import Context
from minicc.targets.tricore.lowir import ACCESSES, WITH_OFFSET, fits


def run(fn: Function, ctx: Context) -> bool:
    loops = Loops(fn.entry)
    if not loops.all:
        return False
    stepper = _Stepper(fn, loops)
    for loop in loops.all:
        for phi in loop.header.phis:
            if phi.dst.type == "ptr":
                stepper.fuse(loop, phi)
    for block in fn.blocks:
        block.instrs = [instr for instr in block.instrs if instr not in stepper.fused]
    return stepper.changed


class _Stepper:
    def __init__(self, fn: Function, loops: Loops[Block]) -> None:
        self.loops = loops
        self.users = users(fn)
        self.place = {i: (block, n) for block in fn.blocks for n, i in enumerate(block.instrs)}
        self.fused: set[Instr] = set()
        self.changed = False

    def order(self, instr: Instr) -> tuple[int, int]:
        block, n = self.place[instr]
        return self.loops.dominators.index[block], n

    def dominates(self, a: Instr, b: Instr) -> bool:
        above = self.loops.dominators.dominates(self.place[a][0], self.place[b][0])
        return above and self.order(a) <= self.order(b)

    def fuse(self, loop: Loop[Block], phi: Instr) -> None:
        pointer = phi.dst
        uses = self.users.get(pointer, [])
        if any(use.op == "phi" for use in uses):
            return
        steps = [u for u in uses if u.op == "lea" and u.dst in phi.args and type(u.args[1]) is int]
        if len(steps) != 1:
            return
        step, uses = steps[0], sorted(uses, key=self.order)
        for access in reversed(uses):
            if self.can_carry(access, step, loop) and self.rebase(uses, access, step):
                self.absorb(access, step)
                return
        self.rebase(uses, step, step)

    def can_carry(self, access: Instr, step: Instr, loop: Loop[Block]) -> bool:
        pointer, stride = step.args
        if access.op not in ACCESSES or access.op[-1] == "+" or access.args[:2] != [pointer, 0]:
            return False
        early = [use for use in self.users.get(step.dst, ()) if use.op != "phi"]
        return (
            isinstance(stride, int)
            and fits(access.op + "+", 1, stride)
            and pointer not in access.args[2:]
            and step.dst not in access.args
            and self.loops.innermost.get(self.place[access][0]) is loop
            and (self.dominates(access, step) or self.place[access][0] is self.place[step][0])
            and all(self.dominates(access, use) for use in early)
        )

    def rebase(self, uses: list[Instr], point: Instr, step: Instr) -> bool:
        """Make the uses after `point` go through the stepped pointer, if all of them can."""
        pointer, stride = step.args
        moved: list[tuple[Instr, int]] = []
        for use in uses:
            if use is step or self.order(use) <= self.order(point):
                continue
            has_offset = use.op in WITH_OFFSET
            if not has_offset or pointer in use.args[1:] or not self.dominates(point, use):
                return False
            offset = use.args[1]
            if not (isinstance(offset, int) and isinstance(stride, int)):
                return False
            moved.append((use, offset - stride))
        if not all(fits(use.op, 1, offset) for use, offset in moved):
            return False
        for use, offset in moved:
            use.args[:2] = step.dst, offset
        self.changed |= bool(moved)
        return True

    def absorb(self, access: Instr, step: Instr) -> None:
        stepped: tuple[Reg, ...] = (*access.dsts, step.dst)
        access.op, access.dsts, access.args[1] = access.op + "+", stepped, step.args[1]
        self.fused.add(step)
        self.changed = True

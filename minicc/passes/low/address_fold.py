"""Folds constant offsets into the instructions that use an address, and reaches globals from A0.

    %1 = movh.a @t ; %2 = lea %1, @t ; %3 = ld.w %2, 8     becomes     %3 = ld.w near a0, @t+8

An element of a table near A0, or in the frame, is addressed from that register plus the index,
with the table's own offset left to the access. The table then needs no register of its own.
"""

from __future__ import annotations

from minicc.ir.core import Addr, Function, Instr, Operand
from minicc.ir.edit import users
from minicc.ir.graph import reverse_postorder
from minicc.passes.context import Context
from minicc.targets.tricore import abi
from minicc.targets.tricore.frame import likely_offsets
from minicc.targets.tricore.lowir import ACCESSES, NEAR, WITH_OFFSET, fits, remove_dead


def run(fn: Function, ctx: Context) -> bool:
    folder = _Folder(fn, ctx)
    changed = False
    for block in reverse_postorder(fn.entry):  # an address before its users
        instrs, block.instrs = block.instrs, []
        for instr in instrs:
            if instr.op in WITH_OFFSET:
                changed |= folder.fold(instr, block.instrs)
            elif instr.op == "addsc.a":
                changed |= folder.fold_table(instr, block.instrs)
            block.instrs.append(instr)
    changed |= folder.changed
    if changed:
        remove_dead(fn)
    return changed


class _Folder:
    def __init__(self, fn: Function, ctx: Context) -> None:
        self.fn = fn
        self.near = ctx.near
        self.frame = likely_offsets(fn)
        self.defs = fn.definitions()
        self.users = users(fn)
        self.changed = False

    def reaches(self, op: str, offset: int | Addr) -> bool:
        """Whether an offset fits, a symbol's being from the frame's base or from A0."""
        if isinstance(offset, Addr):
            known = self.frame if offset.local else self.near
            if not offset.local and offset.name not in known:
                return False
            offset = known[offset.name] + offset.offset
        return fits(op, 1, offset)

    def fold(self, instr: Instr, before: list[Instr]) -> bool:
        source, extra = self.defs.get(instr.args[0]), instr.args[1]
        if source and source.op == "movh.a" and isinstance(extra, Addr):
            return self.reaches(instr.op, extra) and _point(instr, abi.GLOBAL_BASE, extra)
        if not source or source.op != "lea" or not isinstance(extra, int):
            return False
        base, offset = source.args
        assert isinstance(offset, int | Addr)
        total = offset + extra if isinstance(offset, int) else offset.plus(extra)
        is_far = isinstance(total, Addr) and not total.local and source.type != NEAR
        if not is_far:
            return self.reaches(instr.op, total) and _point(instr, base, total)
        # Only a 16-bit offset holds a whole lower half.
        if fits(instr.op, 1, 0x7FFF) and len(self.users[source.dst]) == 1:
            instr.args[:2] = self.add(before, Instr("movh.a", args=[total], loc=instr.loc)), total
            return True
        return False

    def fold_table(self, instr: Instr, before: list[Instr]) -> bool:
        table = self.defs.get(instr.args[0])
        if not table or table.op != "lea" or not isinstance(start := table.args[1], Addr):
            return False
        for user in list(self.users.get(instr.dst, ())):
            self.bypass(user)
        accesses = []
        for user in self.users.get(instr.dst, ()):
            offset = user.args[1] if user.op in WITH_OFFSET else None
            if not isinstance(offset, int) or instr.dst in user.args[1:]:
                return False
            accesses.append((user, start.plus(offset)))
        if (start.local or table.type == NEAR) and self.all_reach(accesses):
            instr.args[0] = table.args[0]
            return all(_point(user, instr.dst, offset) for user, offset in accesses)
        # Otherwise at least let neighbouring elements share the address of the table.
        shifted = [(user, offset.offset) for user, offset in accesses]
        whole = start._replace(offset=0)
        if not start.offset or not self.all_reach(shifted):
            return False
        base = table.args[0]
        if not start.local and not (table.type == NEAR and self.reaches("lea", whole)):
            base = self.add(before, Instr("movh.a", args=[whole], loc=instr.loc))
        type = NEAR if base is abi.GLOBAL_BASE else ""
        instr.args[0] = self.add(before, Instr("lea", type, args=[base, whole], loc=instr.loc))
        return all(_point(user, instr.dst, offset) for user, offset in shifted)

    def bypass(self, step: Instr) -> None:
        """Fold a constant step into its accesses now, if it has no other users."""
        if step.op != "lea" or not isinstance(distance := step.args[1], int):
            return
        accesses = self.users.get(step.dst, [])
        offsets = [user.args[1] if user.op in ACCESSES & WITH_OFFSET else None for user in accesses]
        moved = [
            (user, offset + distance)
            for user, offset in zip(accesses, offsets, strict=True)
            if isinstance(offset, int) and step.dst not in user.args[1:]
        ]
        if len(moved) == len(accesses) and self.all_reach(moved):
            self.users[step.args[0]].remove(step)
            self.users[step.args[0]] += accesses
            self.changed = all(_point(user, step.args[0], offset) for user, offset in moved)

    def all_reach(self, accesses: list[tuple[Instr, Addr]] | list[tuple[Instr, int]]) -> bool:
        # A LEA takes any offset, but its own users might not.
        return all(user.op != "lea" and self.reaches(user.op, at) for user, at in accesses)

    def add(self, before: list[Instr], instr: Instr) -> Operand:
        instr.dsts = (self.fn.new_reg("ptr"),)
        before.append(instr)
        return instr.dst


def _point(instr: Instr, base: Operand, offset: int | Addr) -> bool:
    instr.args[:2] = base, offset
    instr.type = NEAR if isinstance(offset, Addr) and not offset.local else ""
    return True

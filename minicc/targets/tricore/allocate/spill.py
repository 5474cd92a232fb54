"""Gives a register that did not fit a home in the frame, and cuts its range into pieces.

Each loop that the value enters or leaves gets a piece of its own, loaded before the loop and
stored after it, so that pressure in one place costs nothing in another. Outside those, a piece
serves a run of nearby instructions. A piece that does not fit either is cut again, down to a
single instruction. A constant needs no home: it is built again where it is wanted.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from minicc.analysis.liveness import Liveness
from minicc.analysis.loops import Loop, Loops
from minicc.ir.core import Access, Addr, Block, Function, Instr, Operand, Reg
from minicc.ir.ops import SIZE
from minicc.targets.tricore import abi
from minicc.targets.tricore.lowir import is_virtual

_CONSTANT_OPS = frozenset({"mov", "movh", "mov.a", "movh.a", "lea", "add"})
_SUFFIX = {"i32": "w", "ptr": "a", "i64": "d"}
_WIDEST_GAP = 24  # instructions over which a reloaded value is kept for its next use

# Where a spilled value is found: a slot, or the one or two instructions that build it.
Home = Addr | list[Instr]


def _recipes(fn: Function) -> dict[Reg, list[Instr]]:
    writes = Counter(dst for instr in fn.instrs() for dst in instr.dsts)
    recipes: dict[Reg, list[Instr]] = {}
    for instr in fn.instrs():
        if instr.op in _CONSTANT_OPS and writes[instr.dst] == 1:
            inputs = [reg for reg in instr.uses() if is_virtual(reg)]
            if not inputs:
                recipes[instr.dst] = [instr.copy()]
            elif len(instr.uses()) == 1 and instr.op in ("add", "lea"):
                if len(upper := recipes.get(inputs[0], [])) == 1:
                    recipes[instr.dst] = [*upper, instr.copy()]
    return recipes


class Spiller:
    """Until `finish`, the traffic stands as the pseudo-ops `reload` and `spill`."""

    def __init__(self, fn: Function, loops: Loops[Block]) -> None:
        self.fn = fn
        self.loops = loops
        self.exits = {loop: [to for _, to in loop.exits()] for loop in loops.all}
        self.homes: dict[Reg, Home] = dict(_recipes(fn))
        self.depth: dict[Reg, int] = {}  # of the loop whose piece a register is
        # Nothing can be stored after a terminator, so the counter of a LOOP stays in a register.
        self.unspillable = {dst for block in fn.blocks for dst in block.last.dsts}

    @property
    def constants(self) -> set[Reg]:
        return {reg for reg, home in self.homes.items() if isinstance(home, list)}

    def spill(self, regs: list[Reg], liveness: Liveness) -> None:
        for reg in regs:
            if reg not in self.homes:
                self.homes[reg] = self.fn.new_slot(SIZE[reg.type], 4)
        doomed = set(regs)
        pieces: dict[tuple[Reg, Loop[Block]], Reg] = {}
        for block in self.fn.blocks:
            stored = {reg for instr in block.instrs if instr.op == "spill" for reg in instr.uses()}
            mentioned = self.mentions(block, doomed)
            renamed: dict[Reg, Reg] = {}
            for reg in mentioned:
                if loop := self.crossed_loop(reg, block, liveness):
                    if (reg, loop) not in pieces:
                        pieces[reg, loop] = self.new_piece(reg, loop.depth)
                    renamed[reg] = pieces[reg, loop]
            for reg, piece in renamed.items():
                for n in mentioned.pop(reg):
                    _rename(block.instrs[n], reg, piece)
            if mentioned:
                self.cut(block, mentioned, liveness.live_out[block] | stored)
        changed = {dst for instr in self.fn.instrs() for dst in instr.dsts}
        for (reg, loop), piece in pieces.items():
            self.surround(loop, reg, piece, piece in changed, liveness)
        self.drop_unused_constants()

    def mentions(self, block: Block, doomed: set[Reg]) -> dict[Reg, list[int]]:
        """Drop what only moves these registers to or from their homes, and find what is left."""
        kept: list[Instr] = []
        found: dict[Reg, list[int]] = {}
        for instr in block.instrs:
            regs = [reg for reg in dict.fromkeys((*instr.uses(), *instr.dsts)) if reg in doomed]
            if instr.op in ("reload", "spill") and regs and instr.aux is self.homes[regs[0]]:
                continue
            if instr.dsts and instr.dst in doomed and isinstance(self.homes[instr.dst], list):
                continue
            for reg in regs:
                found.setdefault(reg, []).append(len(kept))
            kept.append(instr)
        block.instrs = kept
        return found

    def crossed_loop(self, reg: Reg, block: Block, liveness: Liveness) -> Loop[Block] | None:
        """The outermost loop around the block that is not yet the register's own."""
        found, loop = None, self.loops.innermost.get(block)
        while loop and loop.depth > self.depth.get(reg, 0):
            if any(reg in liveness.live_in[edge] for edge in (loop.header, *self.exits[loop])):
                found = loop
            loop = loop.parent
        return found

    def new_piece(self, reg: Reg, depth: int) -> Reg:
        piece = self.fn.new_reg(reg.type)
        self.homes[piece], self.depth[piece] = self.homes[reg], depth
        return piece

    def surround(
        self, loop: Loop[Block], reg: Reg, piece: Reg, changed: bool, liveness: Liveness
    ) -> None:
        # If the loop only reads the value, its home is still right afterwards.
        exits = [to for to in self.exits[loop] if changed and reg in liveness.live_in[to]]
        for block in exits:
            block.instrs.insert(0, self.store(piece, piece, block.instrs[0]))
        for block in loop.entries if reg in liveness.live_in[loop.header] else ():
            block.instrs.insert(-1, self.load(piece, piece, block.last))

    def load(self, to: Reg, reg: Reg, near: Instr) -> Instr:
        return Instr("reload", "", (to,), [], self.homes[reg], near.loc)

    def store(self, reg: Reg, value: Operand, near: Instr) -> Instr:
        return Instr("spill", "", (), [value], self.homes[reg], near.loc)

    def cut(self, block: Block, mentioned: dict[Reg, list[int]], live_out: set[Reg]) -> None:
        instrs = block.instrs
        before: dict[int, list[Instr]] = {}
        after: dict[int, list[Instr]] = {}
        calls = [0]
        for instr in instrs:
            calls.append(calls[-1] + (instr.op == "call"))
        for reg, positions in mentioned.items():
            runs = list(_runs(positions, calls))
            for run, following in zip(runs, [*runs[1:], None], strict=True):
                first = instrs[run[0]]
                writes = [n for n in run if reg in instrs[n].dsts]
                needed = reg in instrs[following[0]].args if following else reg in live_out
                if len(run) == 1 and first.op == "copy":
                    self.fold_copy(first, reg)
                    continue
                piece = self.new_piece(reg, len(self.loops.all))
                if len(run) == 1:
                    self.unspillable.add(piece)
                if reg in first.args:
                    before.setdefault(run[0], []).append(self.load(piece, reg, first))
                if writes and needed:
                    after.setdefault(writes[-1], []).append(self.store(reg, piece, first))
                for n in run:
                    _rename(instrs[n], reg, piece)
        block.instrs = [
            each
            for n, instr in enumerate(instrs)
            for each in (*before.get(n, ()), instr, *after.get(n, ()))
        ]

    def fold_copy(self, copy: Instr, reg: Reg) -> None:
        """A copy from or to a spilled register is itself the load or the store."""
        copy.aux = self.homes[reg]
        if copy.dst is reg:
            copy.op, copy.dsts = "spill", ()
        else:
            copy.op, copy.args = "reload", []

    def drop_unused_constants(self) -> None:
        """The upper half of a constant is left over when the whole is built elsewhere."""
        used = {arg for instr in self.fn.instrs() for arg in instr.args}
        unused = self.constants - used
        for block in self.fn.blocks:
            block.instrs = [i for i in block.instrs if not (i.dsts and i.dst in unused)]

    def finish(self) -> None:
        """Turn the traffic into instructions. Registers are physical by now."""
        for block in self.fn.blocks:
            block.instrs = [new for instr in block.instrs for new in self.lower(instr)]

    def lower(self, instr: Instr) -> list[Instr]:
        if instr.op not in ("reload", "spill"):
            return [instr]
        home: Home = instr.aux
        if isinstance(home, list):
            steps = [
                Instr(step.op, step.type, instr.dsts, step.args, None, instr.loc) for step in home
            ]
            for step in steps[1:]:
                step.args[0] = instr.dst
            return steps
        (reg,) = instr.dsts or instr.uses()
        op = ("ld." if instr.dsts else "st.") + _SUFFIX[reg.type]
        args = [abi.frame_base(self.fn), home, *instr.args]
        return [Instr(op, "", instr.dsts, args, Access(base=home, private=True), instr.loc)]


def _rename(instr: Instr, old: Reg, new: Reg) -> None:
    instr.args = [new if arg is old else arg for arg in instr.args]
    instr.dsts = tuple(new if dst is old else dst for dst in instr.dsts)


def _runs(positions: list[int], calls: list[int]) -> Iterator[list[int]]:
    """Group positions, always breaking at the widest gap, so that cutting again gets somewhere."""
    limit = min(_WIDEST_GAP, max((b - a for a, b in pairwise(positions)), default=0) // 2)
    run = positions[:1]
    for a, b in pairwise(positions):
        if b - a > limit or calls[a] != calls[b]:
            yield run
            run = []
        run.append(b)
    yield run

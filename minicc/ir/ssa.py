"""Restoring SSA form after code is copied, when one value has come to have several definitions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from minicc.ir.core import Block, Function, Instr, Operand, Reg
from minicc.ir.graph import reachable

# For each register, its value at the end of every block that defines a version of it. The block
# that sets the register itself is among them.
Versions = dict[Reg, dict[Block, Operand]]


def note_copies(
    versions: Versions, twins: Mapping[Block, Block], values: Mapping[Operand, Operand]
) -> None:
    """Record what `clone_blocks` did: each twin defines a version of its block's registers."""
    for block, twin in twins.items():
        for instr in block.phis + block.instrs:
            for dst in instr.dsts:
                versions.setdefault(dst, {block: dst})[twin] = values[dst]


def restore_ssa(fn: Function, versions: Versions) -> None:
    """Make each use of a register in `versions` read the version that reaches it.

    The edges must be final, and every block reachable. The versions themselves are taken as they
    are, so none may be another key. The cost is one scan of the function, and a walk over the
    blocks where each register is live: gather many copies, and call this once.
    """
    uses: dict[Reg, list[tuple[Instr, int, Block]]] = {}
    untouched = versions.keys().isdisjoint
    for block in fn.blocks:
        for instr in block.phis + block.instrs:
            if untouched(instr.args):
                continue
            for n, arg in enumerate(instr.args):
                if type(arg) is not Reg or arg not in versions:
                    continue
                is_phi = instr.op == "phi"
                place = instr.sources[n] if is_phi else block
                version = versions[arg].get(place)
                if version is arg or (is_phi and version is not None):
                    instr.args[n] = version
                else:
                    uses.setdefault(arg, []).append((instr, n, place))
    if not uses:
        return
    preds = fn.predecessors()
    for reg, places in uses.items():
        found = values_on_entry(fn, preds, reg.type, versions[reg], (p for _, _, p in places))
        for instr, n, place in places:
            instr.args[n] = found[place]


def values_on_entry(
    fn: Function,
    preds: Mapping[Block, list[Block]],
    type: str,
    at_end: Mapping[Block, Operand],
    wanted: Iterable[Block],
) -> dict[Block, Operand]:
    """The value of a variable where each wanted block starts; phis are added where versions meet.

    `at_end` gives its value after each block that sets it. Where none has, it is 0.
    """
    live = reachable(wanted, lambda block: [pred for pred in preds[block] if pred not in at_end])

    # At first each block stands for a phi of its own. One that merges a single value gives way.
    same: dict[Block, Block | Operand] = {}
    waiting: dict[Block, dict[Block, None]] = {}  # phis to look at again if this one gives way

    def resolve(start: Block | Operand) -> Block | Operand:
        value = start
        while isinstance(value, Block) and value in same:
            value = same[value]
        while isinstance(start, Block) and start in same:
            same[start], start = value, same[start]
        return value

    def inputs(block: Block) -> list[Block | Operand]:
        return [resolve(at_end.get(pred, pred)) for pred in preds[block]]

    queue = list(live)
    while queue:
        block = queue.pop()
        if block in same:
            continue
        others = [value for value in dict.fromkeys(inputs(block)) if value is not block]
        if len(others) <= 1:
            same[block] = others[0] if others else 0
            queue += waiting.pop(block, ())
            continue
        for value in others:
            if isinstance(value, Block):
                waiting.setdefault(value, {})[block] = None

    merged = {block: fn.new_reg(type) for block in live if block not in same}

    def operand(value: Block | Operand) -> Operand:
        return merged[value] if isinstance(value, Block) else value

    for block, reg in merged.items():
        args = [operand(value) for value in inputs(block)]
        block.phis.append(Instr("phi", type, (reg,), args, list(preds[block])))
    return {block: operand(resolve(block)) for block in live}

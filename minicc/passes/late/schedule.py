"""Orders each block's instructions to hide latencies and to fill both pipes.

A list scheduler: of the instructions whose inputs are scheduled, it takes one that can issue
soonest, and among those the one with the longest chain of others waiting for it.
"""

from __future__ import annotations

from minicc.ir.core import Function, Instr
from minicc.passes.context import Context
from minicc.targets.tricore.abi import CELLS, SP
from minicc.targets.tricore.errata import nops_between
from minicc.targets.tricore.isa import FORMS
from minicc.targets.tricore.lowir import ACCESSES, BRANCHES, READS_CARRY, SETS_CARRY, STORES
from minicc.targets.tricore.machine import Machine
from minicc.targets.tricore.memory import may_overlap

_LONGEST_REGION = 96  # keeps the work linear; little is gained from looking further
_FENCES = frozenset({"call", "barrier", "jump", "ret", "trap", "table"}) | BRANCHES


class _Node:
    """One instruction, or two that the carry flag keeps together."""

    __slots__ = ("busy", "height", "instrs", "is_ip", "latency", "ready", "succs", "waiting")

    def __init__(self, instr: Instr, machine: Machine) -> None:
        form = FORMS[instr.op][0]
        self.instrs = [instr]
        self.is_ip = form.pipe == "ip"
        self.busy, self.latency = machine.units[form.unit]
        self.succs: list[tuple[_Node, int]] = []  # each with the cycles that it must wait
        self.waiting = self.ready = self.height = 0


def run(fn: Function, ctx: Context) -> bool:
    machine, changed = ctx.machine, False
    for block in fn.blocks:
        ordered: list[Instr] = []
        region: list[Instr] = []
        pinned = _parted_carries(block.instrs)
        for instr in block.instrs:
            if instr.op == "mark":
                ordered.append(instr)
            elif instr.op in _FENCES or instr in pinned:
                ordered += [*_schedule(region, instr, machine), instr]
                region = []
            else:
                region.append(instr)
                if len(region) >= _LONGEST_REGION and instr.op not in SETS_CARRY:
                    ordered += _schedule(region, None, machine)
                    region = []
        changed |= ordered != block.instrs
        block.instrs = ordered
    return changed


def _parted_carries(instrs: list[Instr]) -> set[Instr]:
    """Where spill code parts the two halves of a long addition, all of it stays as it is.

    SHA and the FPU write the carry flag too, so nothing else may come between them.
    """
    pinned: set[Instr] = set()
    setter = 0
    for n, instr in enumerate(instrs):
        if instr.op in READS_CARRY and n > setter + 1:
            pinned.update(instrs[setter : n + 1])
        if instr.op in SETS_CARRY or instr.op in READS_CARRY:
            setter = n
    return pinned


def _schedule(region: list[Instr], fence: Instr | None, machine: Machine) -> list[Instr]:
    if len(region) < 2:
        return region
    nodes = _dependences(region, fence, machine)
    for node in reversed(nodes):
        for succ, wait in node.succs:
            node.height = max(node.height, succ.height + wait)
    candidates = [node for node in nodes if not node.waiting]
    ordered: list[Instr] = []
    ip_free = ls_free = 0

    def start(node: _Node) -> int:
        return max(node.ready, ip_free if node.is_ip else ls_free)

    def urgency(node: _Node) -> tuple[int, bool, int]:
        nops = nops_between(ordered[-1].op, node.instrs[0].op) if ordered else 0
        # Of two that could start together the integer one goes first: the other can join it.
        return start(node) + nops, not node.is_ip, -node.height

    while candidates:
        node = min(candidates, key=urgency) if len(candidates) > 1 else candidates[0]
        candidates.remove(node)
        issued = start(node)
        ip_free = issued + node.busy
        ls_free = ip_free - node.is_ip
        ordered += node.instrs
        for succ, wait in node.succs:
            succ.ready = max(succ.ready, issued + wait)
            succ.waiting -= 1
            if not succ.waiting:
                candidates.append(succ)
    return ordered


def _dependences(region: list[Instr], fence: Instr | None, machine: Machine) -> list[_Node]:
    nodes: list[_Node] = []
    writer: dict[int, tuple[_Node, int]] = {}  # by cell, with the latency of that result
    readers: dict[int, list[_Node]] = {}
    accesses: list[_Node] = []

    def follow(earlier: _Node, wait: int) -> None:
        if earlier is not nodes[-1]:
            earlier.succs.append((nodes[-1], wait))
            nodes[-1].waiting += 1

    for instr in region:
        if instr.op in READS_CARRY and nodes:
            nodes[-1].instrs.append(instr)
            nodes[-1].busy += 1
            nodes[-1].latency += 1
        else:
            nodes.append(_Node(instr, machine))
        node = nodes[-1]
        # No access may move to where its stack memory is freed: an interrupt could overwrite it.
        for arg in (*instr.args, SP) if instr.op in ACCESSES else instr.args:
            for cell in CELLS.get(arg, ()):
                if cell in writer:
                    follow(*writer[cell])
                readers.setdefault(cell, []).append(node)
        for dst in instr.dsts:
            is_step = instr.op[-1] == "+" and dst is instr.dsts[-1]
            for cell in CELLS[dst]:
                for reader in readers.pop(cell, ()):
                    follow(reader, 0)
                if cell in writer:
                    follow(writer[cell][0], 0)
                writer[cell] = node, 1 if is_step else node.latency
        if instr.op in ACCESSES:
            for earlier in accesses:
                if _must_keep_order(earlier.instrs[0], instr):
                    follow(earlier, 0)
            accesses.append(node)

    # What is still on its way at the end delays whatever comes next, and above all the jump.
    tested = [cell for arg in (fence.args if fence else ()) for cell in CELLS.get(arg, ())]
    for cell, (node, latency) in writer.items():
        node.height = max(node.height, latency + (cell in tested))
    return nodes


def _must_keep_order(a: Instr, b: Instr) -> bool:
    if a.access.volatile and b.access.volatile:
        return True
    return (a.op in STORES or b.op in STORES) and may_overlap(a, b)

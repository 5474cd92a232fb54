"""Check flow facts against a run, and profile it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minicc.errors import Loc
from minicc.ir.facts import CallPath, LoopFact
from minicc.link.image import CodeBlock, CodeFunction, Image
from minicc.targets.tricore.isa import decode
from minicc.targets.tricore.simulator import follow
from minicc.targets.tricore.simulator.follow import Event
from minicc.targets.tricore.simulator.jit import Array
from minicc.targets.tricore.simulator.traps import Trap, line_at
from minicc.wcet.factfile import Fact
from minicc.wcet.facts import InForce

_UNLIMITED = 2**63 - 1
_MARK_KINDS = {"enter": follow.ENTER, "iter": follow.ITER, "count": follow.COUNT}


@dataclass(frozen=True)
class LoopProfile:
    entries: int
    max: int  # iterations after one entry
    total: int


@dataclass(frozen=True)
class FunctionProfile:
    calls: int
    own_cycles: int
    cycles: int  # with its callees'; a recursive call is not counted twice
    depth: int  # the most activations at once


@dataclass(frozen=True)
class IndirectCall:
    address: int
    function: str
    loc: Loc
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Profile:
    """Of the whole run, not only of the entry. Loops and functions that never ran are left out."""

    loops: dict[str, LoopProfile]  # keyed as `Image.loops`
    functions: dict[str, FunctionProfile]
    indirect_calls: tuple[IndirectCall, ...]
    markers: dict[str, int]


def _loop_limit(fact: LoopFact | None) -> int:
    if fact is None or fact.max is None:
        return _UNLIMITED
    return min(max(fact.max, fact.kind == "do"), _UNLIMITED)


def _indirect_calls(image: Image, fn: CodeFunction) -> Iterator[tuple[int, int]]:
    """The address of each, and the address that it returns to."""
    for address, site in sorted(fn.calls.items()):
        insn = decode(image.code(CodeBlock(address, 4, ())), 0)
        if insn and insn.form.op == "calli" and not site.far:
            yield address, address + insn.form.size


class Monitor:
    def __init__(self, image: Image, facts: InForce) -> None:
        self._facts = facts
        self._code = sorted(image.functions.values(), key=lambda fn: fn.address)
        self._addresses = np.array([fn.address for fn in self._code], np.int64)
        self._loop_numbers: dict[str, int] = {}
        self._count_numbers = {name: n for n, name in enumerate(dict.fromkeys(image.counted))}
        self._tabulate_blocks()
        self._tabulate_sites(image)

        self._loops = np.zeros(len(self._loop_numbers), follow.LOOP)
        self._loops["limit"] = [_loop_limit(facts.loops.get(name)) for name in self._loop_numbers]
        self._counts, self._at_entry = np.zeros((2, len(self._count_numbers)), np.int64)
        depth = image.machine.memories["local"].size // 64 + 1  # each call takes a context
        self._frames = np.zeros(depth, follow.FRAME)
        self._counters = np.zeros((depth, self._functions["slots"].max()), np.int64)
        self._cursor = np.zeros(1, follow.CURSOR)
        self._cursor["entry"] = [fn.name for fn in self._code].index(image.entry)

    def _tabulate_blocks(self) -> None:
        functions = []
        blocks: list[tuple[int, ...]] = []
        succs: list[int] = []
        marks: list[tuple[int, int, int]] = []
        for fn in self._code:
            first_block = len(blocks)
            slots: dict[tuple[str, CallPath], int] = {}
            for block in fn.blocks:
                first_succ, first_mark = len(succs), len(marks)
                succs += [first_block + n for n in block.succs]
                for kind, name, path in block.marks:
                    numbers = self._count_numbers if kind == "count" else self._loop_numbers
                    slot = 0 if kind == "count" else slots.setdefault((name, path), len(slots))
                    marks.append((_MARK_KINDS[kind], numbers.setdefault(name, len(numbers)), slot))
                span = block.address, block.address + block.size
                blocks.append((*span, first_succ, len(succs), first_mark, len(marks)))
            depth = self._facts.depths.get(fn.name)
            limit = depth.max if depth else _UNLIMITED
            functions.append((first_block, len(slots), limit, 0, 0, 0, 0, 0, 0))
        self._functions = np.array(functions, follow.FUNCTION)
        self._graph = (
            np.array(blocks, follow.BLOCK),
            np.array(succs, np.int64),
            np.array(marks, follow.MARK),
        )

    def _tabulate_sites(self, image: Image) -> None:
        found = [(fn, *site) for fn in self._code for site in _indirect_calls(image, fn)]
        found.sort(key=lambda site: site[1])  # one function may lie in two memories
        self._sites = [(fn, address) for fn, address, _ in found]
        self._returns = np.array([back for _, _, back in found], np.int64)
        self._targets = np.zeros((len(found), len(self._code)), np.uint8)
        for row, site in zip(self._targets, self._sites, strict=True):
            if fact := self._fact_on_call(*site):
                row[[fn.name not in fact.names for fn in self._code]] = follow.FORBIDDEN

    def _fact_on_call(self, fn: CodeFunction, address: int) -> Fact | None:
        loc = line_at(fn, address)
        facts = reversed(self._facts.calls)
        return next((f for f in facts if f.place.covers(loc) or f.place.function == fn.name), None)

    @property
    def position(self) -> int:
        """How many steps of the last trace have been followed."""
        return int(self._cursor["position"][0])

    def follow(self, trace: Array) -> Trap | None:
        """Stop at the first fact that these steps break."""
        self._cursor["position"] = 0
        while event := follow.follow(
            *(self._cursor, trace, self._addresses, self._functions, *self._graph),
            *(self._returns, self._targets, self._loops, self._counts, self._at_entry),
            *(self._frames, self._counters),
        ):
            if event != Event.ENTRY_RETURNED:
                return self._explain(Event(event), trace[self.position - 1])
            if broken := self._check_restrictions():
                return broken
        return None

    def finish(self) -> Trap | None:
        """The program has exited, perhaps from within the entry."""
        return self._check_restrictions() if self._cursor["entry_depth"][0] else None

    def _check_restrictions(self) -> Trap | None:
        for restriction in self._facts.restrictions:
            numbers = {name: self._count_numbers[name] for _, name in restriction.terms}
            counts = {name: int(self._counts[n] - self._at_entry[n]) for name, n in numbers.items()}
            left = sum(factor * counts[name] for factor, name in restriction.terms if factor > 0)
            right = sum(-factor * counts[name] for factor, name in restriction.terms if factor < 0)
            if left > right or (restriction.relation == "=" and left != right):
                seen = ", ".join(f"{name} = {count}" for name, count in counts.items())
                claim = f"{left} {restriction.relation} {right}"
                message = f"the run broke this flow restriction: with {seen} it says {claim}"
                return Trap(message, restriction.loc)
        return None

    def _explain(self, event: Event, step: Array) -> Trap:
        cursor = self._cursor[0]
        subject = int(cursor["subject"])
        if event == Event.LOOP_BOUND:
            fact = self._facts.loops[list(self._loop_numbers)[subject]]
            return Trap(
                f"this loop in '{fact.function}' reached iteration {self._loops[subject]['most']},"
                f" but its bound is {fact.max}",
                fact.loc,
            )
        if event == Event.RECURSION:
            name = self._code[subject].name
            depth, loc = self._facts.depths[name].max, self._facts.depths[name].loc
            return Trap(f"'{name}' reached depth {depth + 1}, but its bound is {depth}", loc)
        if event == Event.TARGET:
            fn, address = self._sites[cursor["site"]]
            claim = self._fact_on_call(fn, address)
            assert claim
            return Trap(
                f"the call at {line_at(fn, address)} reached '{self._code[subject].name}',"
                f" but its targets are {', '.join(claim.names)}",
                claim.loc,
            )
        fn = self._code[self._frames[cursor["depth"]]["function"]]
        return Trap(
            f"control went from '{fn.name}' to {step['next']:#010x}, outside its flow graph",
            line_at(fn, step["end"] - 2),
        )

    def profile(self) -> Profile:
        now, functions = int(self._cursor["time"][0]), {}
        for fn, row in zip(self._code, self._functions.tolist(), strict=True):
            *_, calls, active, deepest, own, total, began = row
            if calls:
                total += now - began if active else 0
                functions[fn.name] = FunctionProfile(calls, own, total, deepest)
        loops = {
            name: LoopProfile(*row[1:])
            for name, row in zip(self._loop_numbers, self._loops.tolist(), strict=True)
            if any(row[1:])
        }
        calls = tuple(
            IndirectCall(address, fn.name, line_at(fn, address), targets)
            for (fn, address), row in zip(self._sites, self._targets, strict=True)
            if (targets := tuple(self._code[n].name for n in np.flatnonzero(row == follow.SEEN)))
        )
        markers = dict(zip(self._count_numbers, self._counts.tolist(), strict=True))
        return Profile(loops, functions, calls, markers)

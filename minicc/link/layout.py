"""Where data lies. One region holds, in rising order: stack, .data, .bss and heap.

A0 points between the initialised and the zeroed objects, with the smallest of each next to it, so
that most scalars are within the 10-bit offset that every access has.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from minicc.errors import InputError
from minicc.ir.core import Global
from minicc.ir.graph import components
from minicc.ir.ops import round_up
from minicc.targets.tricore import abi
from minicc.targets.tricore.assemble import Assembled
from minicc.targets.tricore.machine import Machine

CONTEXT_SIZE = 64
SPARE_CONTEXTS = 3  # the core traps when only these are left, and needs them to do so
START_STACK = 8  # what start-up takes for main's argv

# Where the need is unknown, these are the least that will do. What memory is left is added.
_RESERVED_STACK = 16 * 1024
_RESERVED_CONTEXTS = 256
_MOST_RESERVED_STACK = 1024 * 1024


class Arrangement(NamedTuple):
    """Offsets from A0. `low` and `high` are multiples of 8, and A0 is one of `align`."""

    offsets: dict[str, int]
    low: int = 0
    high: int = 0
    align: int = 8


def arrange(variables: Iterable[Global], inside: Arrangement | None = None) -> Arrangement:
    """Place objects around those already placed."""
    offsets, low, high, align = inside or Arrangement({})
    offsets = dict(offsets)
    for variable in sorted(variables, key=lambda variable: variable.size):
        size = max(variable.size, 1)  # empty objects still have addresses of their own
        if not variable.data and not variable.pointers:
            offsets[variable.name] = round_up(high, variable.align)
            high = offsets[variable.name] + size
        else:
            offsets[variable.name] = low = -round_up(size - low, variable.align)
        align = max(align, variable.align)
    return Arrangement(offsets, -round_up(-low, 8), round_up(high, 8), align)


class Need(NamedTuple):
    """Of the deepest chain of calls. With recursion or `alloca` these are only lower limits."""

    stack: int
    contexts: int
    stack_known: bool
    contexts_known: bool


def call_need(functions: Mapping[str, Assembled], address_taken: Iterable[str]) -> Need:
    anything = ""  # one node that stands for the target of every indirect call
    callees = {anything: [name for name in address_taken if name in functions]}
    for name, function in functions.items():
        calls = (line for line in function.lines if line.instr.op in ("call", "calli"))
        targets = (line.callee or anything for line in calls)
        callees[name] = [callee for callee in targets if callee in functions or not callee]
    stack: dict[str, int] = {}
    depth: dict[str, int] = {}
    recursive = False
    for group in components(functions, callees.__getitem__):
        below = [callee for name in group for callee in callees[name]]
        recursive |= any(callee not in stack for callee in below)
        real = [functions[name].fn for name in group if name]
        frames = sum(fn.slots[abi.FRAME].size for fn in real)
        stack |= dict.fromkeys(group, frames + max((stack.get(c, 0) for c in below), default=0))
        depth |= dict.fromkeys(group, len(real) + max((depth.get(c, 0) for c in below), default=0))
    dynamic = any(abi.DYNAMIC in function.fn.slots for function in functions.values())
    known = not recursive and not dynamic
    return Need(max(stack.values()) + START_STACK, max(depth.values()), known, not recursive)


class DataMap(NamedTuple):
    memory: str
    contexts: range  # always in local RAM
    stack: range
    base: int  # the value of A0
    heap: range


def map_data(
    machine: Machine,
    choice: str,
    objects: Arrangement,
    need: Need,
    stack_size: int | None,
    uses_heap: bool,
) -> DataMap | None:
    """None if the program does not fit. A heap can grow to any size, so "auto" puts it outside."""
    local = machine.memories["local"]
    stack = need.stack + (0 if need.stack_known else _RESERVED_STACK)
    stack = round_up(stack if stack_size is None else stack_size, 8)
    count = need.contexts + SPARE_CONTEXTS + 1 + (0 if need.contexts_known else _RESERVED_CONTEXTS)
    automatic = ["external"] if uses_heap else ["local", "external"]
    for name in automatic if choice == "auto" else [choice]:
        memory = machine.memories[name]
        contexts = count * CONTEXT_SIZE if name == "local" else local.size
        start = memory.start + (contexts if name == "local" else 0)
        spare = memory.end - (start + stack + objects.high - objects.low + objects.align)
        if spare < 0 or contexts > local.size:
            continue
        if name == "local" and not need.contexts_known:
            extra = spare // 2 // CONTEXT_SIZE * CONTEXT_SIZE
            contexts, start, spare = contexts + extra, start + extra, spare - extra
        if stack_size is None and not need.stack_known:
            stack += min(spare // (2 if uses_heap else 1), _MOST_RESERVED_STACK) // 8 * 8
        base = round_up(start + stack - objects.low, objects.align)
        return DataMap(
            name,
            range(local.start, local.start + contexts),
            range(start, start + stack),
            base,
            range(base + objects.high, memory.end),
        )
    return None


def too_large(
    variables: Iterable[Global], functions: Iterable[Assembled], memory: str, room: int
) -> InputError:
    """The error for a program whose data does not fit, naming its largest part."""
    parts = [(variable.size, f"'{variable.name}'", variable.loc) for variable in variables]
    parts += [
        (function.fn.slots[abi.FRAME].size, f"the frame of '{function.fn.name}'", function.fn.loc)
        for function in functions
    ]
    size, name, loc = max(parts)
    return InputError(
        f"data and stack do not fit in the {room} bytes of {memory} memory;"
        f" the largest part is {name}, of {size} bytes",
        loc,
    )

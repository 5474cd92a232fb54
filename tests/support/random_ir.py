"""Seeded random programs in high IR, which end, never trap and have no unspecified result.

Locals live in slots, as the front end leaves them. `@f(a, b, c)` is the entry.
"""

import random

from minicc.ir.core import VOLATILE, Access, Addr, Call, Function, Global, Instr, Module
from minicc.ir.edit import Builder, remove_unreachable
from minicc.ir.facts import LoopFact, Mark
from minicc.ir.ops import BITS, COMPARISONS, IN_REGISTER, SIZE, wrap

EDGES = [0, 1, -1, 2, 3, 4, 7, 8, 10, 16, 31, 32, 127, 128, -128, 255, 256, 32767, 65535, -256]
EDGES += [2**31 - 1, -(2**31), 2**32 - 1, 2**32, -(2**63), 2**63 - 1]
ARRAY = 64  # bytes in each array
INTEGER_TYPES = ["i32", "i32", "i32", "u8", "i8", "u16", "i16", "i64"]


def number(rng, type="i32"):
    pick = rng.random()
    if pick < 0.45:
        return rng.randint(-3, 9)
    return wrap(rng.choice(EDGES) if pick < 0.9 else rng.getrandbits(64), type)


class Expressions:
    """Random pure arithmetic. It reuses recent values, so that identities have a chance."""

    def __init__(self, rng, build):
        self.rng = rng
        self.subject = None  # what the tests of one chain of && and || tend to be about
        self.build = build
        self.recent = {"i32": [], "i64": []}

    def leaf(self, type):
        return number(self.rng, type)

    def value(self, type="i32", depth=2):
        rng, recent = self.rng, self.recent[type]
        if recent and rng.random() < (0.25 if depth > 0 else 0.7):
            return rng.choice(recent[-4:])
        value = self.operation(type, depth - 1) if depth > 0 else self.leaf(type)
        recent.append(value)
        return value

    def operand(self, type, depth):
        return number(self.rng, type) if self.rng.random() < 0.45 else self.value(type, depth)

    def test(self, depth=1):
        if self.subject is not None and self.rng.random() < 0.7:
            op = self.rng.choice(list(COMPARISONS))
            return self.build.value(op, "i32", self.subject, self.rng.randint(-2, 4))
        type = "i64" if self.rng.random() < 0.15 else "i32"
        op = self.rng.choice(list(COMPARISONS))
        return self.build.value(op, type, self.value(type, depth), self.operand(type, depth))

    def operation(self, type, depth):
        rng, make = self.rng, self.build.value
        kind = rng.choice(["plain"] * 5 + ["shift", "shift", "divide", "select", "other", "other"])
        if kind == "plain":
            op = rng.choice(["add", "add", "sub", "sub", "mul", "and", "and", "or", "xor"])
            args = [self.value(type, depth), self.operand(type, depth)]
            return make(op, type, *args[:: rng.choice([1, 1, -1])])
        if kind == "shift":
            count = rng.choice([1, 2, 8, 16, 24, 31, 32, rng.randrange(64)]) % BITS[type]
            if rng.random() < 0.2:
                count = make("and", "i32", self.value("i32", depth), BITS[type] - 1)
            return make(rng.choice(["shl", "shr", "sar"]), type, self.value(type, depth), count)
        if kind == "divide":
            divisor = number(rng, type) or 5
            if rng.random() < 0.2:
                divisor = make("or", type, self.value(type, depth), 1)
            op = rng.choice(["div", "rem", "udiv", "urem"])
            return make(op, type, self.value(type, depth), divisor)
        if kind == "select":
            test = self.test(depth) if rng.random() < 0.8 else self.value("i32", depth)
            return make("select", type, test, self.operand(type, depth), self.operand(type, depth))
        if type == "i64":
            return make(rng.choice(["sext", "zext"]), type, self.value("i32", depth))
        op = rng.choice(["test", "test", "trunc", "unary", "unary", "binary"])
        if op == "test":
            return self.test(depth)
        if op == "trunc":
            return make(op, type, self.value("i64", depth + 1))
        if op == "unary":
            return make(
                rng.choice(["abs", "clz", "sext8", "sext16"]), type, self.value(type, depth)
            )
        op = rng.choice(["min", "max", "umin", "umax", "mulh", "umulh", "rotl"])
        return make(op, type, self.value(type, depth), self.operand(type, depth))


class _Body(Expressions):
    def __init__(self, rng, module, name, callees):
        self.fn = fn = module.functions[name] = Function(name, "internal")
        super().__init__(rng, Builder(fn, []))
        self.module, self.callees = module, callees
        fn.params, fn.result = [fn.new_reg("i32") for _ in range(3)], "i32"
        self.enter(fn.new_block())
        self.variables = [(fn.new_slot(8, 4), rng.choice(INTEGER_TYPES)) for _ in range(3)]
        self.variables += [(fn.new_slot(4, 4), "i32") for _ in fn.params]
        self.records = [fn.new_slot(16, 4) for _ in range(2)]
        self.arrays = [Addr("a"), Addr("b"), fn.new_slot(ARRAY, 4)]
        self.pointer = fn.new_slot(4, 4)
        self.counters, self.exits = [], []
        for address, type in self.variables[:3]:
            self.build.effect("store", type, address, number(rng, IN_REGISTER[type]))
        for (address, _), param in zip(self.variables[3:], fn.params, strict=True):
            self.build.effect("store", "i32", address, param)
        for address, size in (*((r, 16) for r in self.records), (self.arrays[2], ARRAY)):
            self.build.effect("zeromem", "", address, size, aux=Access(align=4))
        self.build.effect("store", "ptr", self.pointer, Addr("a"))
        self.statements(3, rng.randint(3, 6))
        total = self.value()
        for place in self.variables:
            total = self.build.value("xor", "i32", total, self.read(*place, "i32"))
        self.build.effect("ret", "i32", total)
        remove_unreachable(fn)

    def enter(self, block):
        self.block, self.build.out = block, block.instrs
        self.recent = {"i32": [], "i64": []}

    def end(self, op, *succs, args=(), aux=None):
        self.block.instrs.append(Instr(op, "i32" * (op == "switch"), (), args, aux))
        self.block.succs = list(succs)

    def place(self):
        rng, make = self.rng, self.build.value
        kind, type = rng.random(), rng.choice(INTEGER_TYPES)
        size = SIZE[type]
        if kind < 0.65:
            return rng.choice(self.variables)
        if kind < 0.75:
            return rng.choice(self.records).plus(rng.randrange(0, 17 - size, min(size, 4))), type
        if kind < 0.8:
            return Addr(rng.choice(["g", "hidden"])), "i32"
        base = make("load", "ptr", self.pointer) if kind < 0.85 else rng.choice(self.arrays)
        index = make("and", "i32", self.value("i32", 0), 3)
        if self.counters and rng.random() < 0.6:
            index = make("load", "i32", rng.choice(self.counters))
        index = make("add", "i32", index, rng.randrange(2))
        return make("offset", "ptr", base, make("mul", "i32", index, size)), type

    def read(self, address, stored, type):
        value = self.build.value("load", stored, address)
        if IN_REGISTER[stored] == type:
            return value
        return self.build.value("trunc" if type == "i32" else "sext", type, value)

    def leaf(self, type):
        pick = self.rng.random()
        if self.counters and pick < 0.25:
            return self.read(self.rng.choice(self.counters), "i32", type)
        if pick > 0.95:
            return self.read(Addr("table", 4 * self.rng.randrange(4)), "i32", type)
        return self.read(*self.place(), type)

    def statements(self, depth, count):
        simple = [self.assign] * 6 + [self.effect, self.copy]
        nested = [self.branch] * 4 + [self.loop, self.loop, self.switch, self.leave]
        for _ in range(count):
            self.rng.choice(simple + nested if depth > 0 else simple)(depth - 1)

    def assign(self, depth):
        address, type = self.place()
        value = self.operand(IN_REGISTER[type], self.rng.randint(0, 2))
        self.build.effect("store", type, address, value)

    def effect(self, depth):
        rng, build = self.rng, self.build
        kind = rng.choice(["mark", "volatile", "pointer", "call", "call"])
        if kind == "mark":
            build.effect("mark", "", aux=Mark("count", f"m{rng.randrange(3)}"))
        elif kind == "volatile":
            build.effect("store", "i32", Addr("port"), self.value(), aux=VOLATILE)
        elif kind == "pointer":
            build.effect("store", "ptr", self.pointer, rng.choice(self.arrays))
        elif self.callees:
            args = [Addr(rng.choice(self.callees)), *(self.operand("i32", 1) for _ in range(3))]
            call = Call(("i32",) * 3, site=(f"c{self.fn.serial}",))
            self.recent["i32"].append(build.value("call", "i32", *args, aux=call))

    def copy(self, depth):
        target, source = self.rng.sample([*self.records, Addr("b")], 2)
        start = self.rng.choice([0, 0, 4])
        size, access = self.rng.choice([4, 6, 16 - start]), Access(align=self.rng.choice([2, 4, 4]))
        self.build.effect("copymem", "", target.plus(start), source, size, aux=access)

    def condition(self, yes, no, depth=2):
        if depth and self.rng.random() < 0.25:
            second = self.fn.new_block()
            self.condition(*self.rng.choice([(second, no), (yes, second)]), depth - 1)
            self.enter(second)
        self.end("branch", yes, no, args=[self.test(self.rng.choice([0, 0, 1]))])

    def arm(self, block, depth, target):
        self.enter(block)
        self.statements(depth, self.rng.choice([0, 1, 1, 1, 2]))
        self.end("jump", target)

    def branch(self, depth):
        yes, no, join = (self.fn.new_block() for _ in range(3))
        self.subject = self.value() if self.rng.random() < 0.3 else None
        self.condition(yes, no)
        self.subject = None
        self.arm(yes, depth, join)
        self.arm(no, depth - 1, join)
        self.enter(join)

    def leave(self, depth):
        if self.exits:
            stay = self.fn.new_block()
            self.condition(self.rng.choice(self.exits), stay)
            self.enter(stay)

    def switch(self, depth):
        rng = self.rng
        join, *arms = (self.fn.new_block() for _ in range(rng.choice([3, 4, 10])))
        values = dict.fromkeys([*rng.sample(range(-2, 12), 12), *(number(rng) for _ in range(3))])
        values = list(values)[: rng.randint(len(arms), 15)]
        cases = tuple((value, n % len(arms)) for n, value in enumerate(values))
        tested = self.build.value("and", "i32", self.value(), rng.choice([-1, 7, 15]))
        self.end("switch", *arms, args=[tested], aux=cases)
        chosen = rng.choice(self.variables[3:])[0] if rng.random() < 0.4 else None
        for arm, following in zip(arms, [*arms[1:], join], strict=True):
            if chosen:
                self.enter(arm)
                self.build.effect("store", "i32", chosen, number(rng))
                self.end("jump", join)
            else:
                self.arm(arm, depth - 2, following if rng.random() < 0.2 else join)
        self.enter(join)

    def loop(self, depth):
        """The counter stays in 0 to 6, so that it can index any array."""
        rng, build, counter = self.rng, self.build, self.fn.new_slot(4, 4)
        name = self.module.add_loop(LoopFact("for", self.fn.name, max=7, origin="pragma"))
        head, body, latch, done = (self.fn.new_block() for _ in range(4))
        limit = rng.randint(0, 6)
        if rng.random() < 0.4:
            limit = build.value("urem", "i32", self.value(), 7)
        start, op, bound, step = rng.choice(
            [
                (0, rng.choice(["lt", "le", "ne", "ult"]), limit, 1),
                (1, "lt", limit, 2),
                (limit, rng.choice(["gt", "ge", "ne"]), 0, -1),
            ]
        )
        build.effect("store", "i32", counter, start)
        build.effect("mark", "", aux=Mark("enter", name))
        self.end("jump", head)
        self.enter(head)
        test = build.value(op, "i32", build.value("load", "i32", counter), bound)
        self.end("branch", body, done, args=[test])
        self.counters.append(counter)
        self.exits += [latch, done]
        self.enter(body)
        self.statements(depth, rng.randint(1, 3))
        self.end("jump", latch)
        del self.counters[-1], self.exits[-2:]
        self.enter(latch)
        stepped = build.value("add", "i32", build.value("load", "i32", counter), step)
        build.effect("store", "i32", counter, stepped)
        build.effect("mark", "", aux=Mark("iter", name))
        self.end("jump", head)
        self.enter(done)


def random_module(seed):
    rng = random.Random(seed)
    module = Module()
    for name, size in (("a", ARRAY), ("b", ARRAY), ("g", 4), ("port", 4)):
        module.globals[name] = Global(name, size, 4, rng.randbytes(size), used=True)
    module.globals["hidden"] = Global("hidden", 4, 4, rng.randbytes(4), linkage="internal")
    module.globals["table"] = Global("table", 16, 4, rng.randbytes(12), const=True)
    _Body(rng, module, "helper", [])
    entry = _Body(rng, module, "f", ["helper"]).fn
    entry.linkage = "external"
    entry.attrs.add("used")
    return module


def random_arguments(seed, count):
    rng = random.Random(seed)
    return [tuple(number(rng) for _ in range(3)) for _ in range(count)]

"""Random C loops that try the edges of loop-bound inference, and their observed counts."""

import random

from minicc.frontend.translate import translate
from minicc.ir.interpret import interpret
from minicc.link.merge import merge, number_calls

TYPES = ["int", "int", "unsigned", "unsigned char", "signed char", "short", "unsigned short"]
TYPES += ["long long", "unsigned long long"]
EDGES = [127, 128, 255, 256, -128, 32767, 65535, 2**31 - 1, -(2**31), 2**32 - 1]


def module_of(text):
    module = merge([translate("test.c", text=text).module])
    number_calls(module)
    return module


class LoopProgram:
    """`task(a, b)` calls `work` with ranged arguments. Many of its loops never end."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.serial = 0
        self.base = self.random.choice([0, 0, 0, *EDGES])
        body = "".join(self.loop(["x", "y"], 0) for _ in range(self.random.randint(1, 2)))
        x, y = (self.operand(["a", "b"]) for _ in "xy")
        self.text = (
            "static const unsigned char table[8] = {3, 9, 1, 4, 0, 7, 2, 5};\n"
            "int area[600]; volatile int sink; int g;\n"
            "static int lower(int p, int q) { return p < q ? p : q; }\n"
            "static void bump(int n) { if (n & 1) g -= 1; }\n"
            f"static void work(int x, int y) {{\n{body}}}\n"
            f"void task(int a, int b) {{ work({x}, {y}); }}\n"
        )

    def operand(self, names):
        pick, number = self.random.choice, self.random.randint
        name, small = pick(names), number(1, 12)
        constant = self.base + number(-6, 20)
        return pick(
            [
                *[f"({constant})"] * 5,
                *[name] * 2,
                f"({name} & {pick([3, 7, 15])})",
                f"({name} + {small})",
                f"({name} - {small})",
                f"({name} * {number(2, 4)})",
                f"({name} % {small})",
                f"({name} / {small})",
                f"({name} >> {pick([1, 27, 29])})",
                f"(({pick(TYPES)}){name})",
                f"table[{name} & 7]",
                f"lower({name}, {constant})",
                f"({name} > {constant} ? {constant} : {name})",
                f"({constant} + ({name} & 7))",
                f"({constant} - {name})",
            ]
        )

    def loop(self, names, depth):
        pick, chance = self.random.choice, self.random.random
        self.serial += 1
        i, label, up = f"i{self.serial}", f"l{self.serial}", chance() < 0.6
        start, limit = self.operand(names), self.operand(names)
        if chance() < 0.25:
            limit = f"({start} {'+' if up else '-'} {self.random.randint(0, 12)})"
        kind, value = pick(TYPES), i
        op, sign = pick(["<", "<", "<=", "!="] if up else [">", ">", ">=", "!="]), "+-"[not up]
        steps = [f"{i}{sign * 2}"] * 5 + [f"{i} {sign}= {pick([2, 3, 4])}"] * 2
        if chance() < 0.15:
            kind, value = "int *", f"(int)({i} - area - 300)"
            start, limit = (f"area + 300 + ({end}) % 40" for end in (start, limit))
        else:
            steps += [f"{i} {sign}= 1 + ({pick(names)} & 1)", f"{i} {sign}= {pick(names)}"]
            steps += [f"{i} {pick(['<<= 1', '*= 3'] if up else ['>>= 1', '/= 3'])}"]
        declare, step = f"{kind} {i} = {start};", pick(steps)
        if kind == "int" and depth == 0 and chance() < 0.4:
            declare, step, i, value = f"g = {start};", step.replace(i, "g"), "g", "g"
        tested = pick([i, i, i, i, f"{i} {sign} 1", f"{i}{sign * 2}", f"{sign * 2}{i}"])
        test = f"{tested} {op} {limit}"
        body = self.body([*names, value, value], depth, step)
        loop = pick(
            [
                *[f"for (; {test}; {step}) {{\n{body}}}"] * 3,
                f"do {{\n{body}{step}; }} while ({test});",
                f"while (1) {{\n{body}if (!({test})) break; {step}; }}",
                f"for (; {test} {pick(['&&', '||'])} {value} < {self.operand(names)}; {step}) {{}}",
                f"{{ {label}: if ({test}) {{ {step}; goto {label}; }} }}",
            ]
        )
        after = f"y = {value};" if chance() < 0.3 else ""
        return f"{{ {declare}\n{loop} {after} }}\n"

    def body(self, names, depth, step):
        lines = []
        for _ in range(self.random.randint(0, 2)):
            condition = f"{self.operand(names)} {self.random.choice('<>')} {self.operand(names)}"
            inner = self.loop(names, depth + 1) if depth < 2 else ""
            choices = [inner, inner, inner, f"if ({condition}) {inner or ';'}", "sink = 1;"]
            choices += [f"if ({condition}) {jump};" for jump in ("break", "continue", step, "x++")]
            lines.append(self.random.choice([*choices, "bump(y);"]) + "\n")
        return "".join(lines)

    def inputs(self):
        near = [self.base + self.random.randint(-9, 9) for _ in range(4)]
        values = [0, 1, 7, -1, 15, 2**31 - 1, -(2**31), 2**31 - 5, *near]
        return [(self.random.choice(values) + 2**31) % 2**32 - 2**31 for _ in "ab"]


def observe(module, entry, args, steps=20_000):
    """The marks that a run passes, even if it is cut short, and whether it ended."""
    from minicc.ir.interpret import Trap, _Machine

    try:
        return interpret(module, entry, args, steps=steps).trace, True
    except Trap:
        machine = _Machine(module, module, steps)
        try:
            machine.run(module.functions[entry], args)
        except Trap:
            return machine.trace, False


def most_between(trace, inner, outer):
    """The most iterations of `inner` from one entry of `outer`; None if that is never entered."""
    most, count = None, 0
    for event in trace:
        if event == ("enter", outer):
            most, count = most or 0, 0
        elif event == ("iter", inner):
            count += 1
            most = max(most, count)
    return most

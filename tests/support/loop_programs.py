"""Random C programs full of what Csmith rarely makes: counted loops over arrays that may alias.

Counters stay within 0 to 40, so that every index is in bounds.
"""

import random

_GLOBALS = """
unsigned a[200], b[200], x, y, n = 7, m = 38;
static unsigned c[200], z;
unsigned char bytes[200], small;
short halves[200], half;
static const unsigned char table[200] = {3, 1, 4, 1, 5, 9, 2, 6};
struct { unsigned u, v[4]; } s;
"""


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.counters = []
        self.callees = []

    def index(self):
        terms = [
            f"{self.pick(['', '', '2 * '])}{counter}"
            for counter in self.random.sample(self.counters, min(len(self.counters), 2))
            if self.random.random() < 0.7
        ]
        if self.random.random() < 0.1:
            terms = ["(t & 7)"]
        return " + ".join([*terms, self.pick(["0", "0", "1", "2", "k"])])

    def place(self):
        if self.random.random() < 0.5:
            array = self.pick(["a", "a", "b", "c", "p", "q", "bytes", "halves"])
            return f"{array}[{self.index()}]"
        scalars = ["x", "y", "z", "t", "t", "u", "small", "half", "s.u", "*p", "own[1]"]
        return self.pick([*scalars, "s.v[k & 3]", "own[t & 3]", "((unsigned char *)&x)[1]"])

    def value(self, depth=2):
        roll = self.random.random()
        if depth and roll < 0.5:
            op = self.pick("++-*^&|<")
            return f"((unsigned){self.value(depth - 1)} {op} {self.value(depth - 1)})"
        if roll < 0.8:
            return self.place()
        return self.pick([*self.counters, "k", "3", "257", f"table[{self.index()}]"])

    def loop(self, depth):
        i = f"i{len(self.counters)}"
        type = self.pick(["int", "int", "int", "unsigned", "short", "unsigned char"])
        low = self.pick(["0", "0", "1", "k", *self.counters])
        high = self.pick(["3", "4", "8", "k", "w", "n", *self.counters])
        if depth == 1 and len(self.counters) < 2:
            high = self.pick([high, "m", "35", "36", "37"])
        self.counters.append(i)
        body = self.block(depth - 1)
        self.counters.pop()
        step = self.pick([1, 1, 1, 2, 3])
        walk = f"*r++ {self.pick(['=', '+='])} t;"
        loop = self.pick(
            [
                f"for ({i} = {low}; {i} < {high}; {i} += {step}) {{ {body} }}",
                f"for ({i} = {low}; {i} < {high}; {i}++) {{ {body} }}",
                f"for ({i} = {low}; {i} <= ({high} & 31); {i}++) {{ {body} }}",
                f"for ({i} = {high}; {i} > {low}; {i}--) {{ {body} }}",
                f"for ({i} = {high}; {i}-- > 0;) {{ {body} }} {i} = 0;",
                f"for ({i} = {low}; ({i} < {high}) & (w - (int){i} >= 0); {i}++) {{ {body} }}",
                f"{i} = 0; do {{ {body} }} while (++{i} < {high});",
                f"for ({i} = 0, e = r + {high}; r != e; {i}++) {{ {walk} {body} }} u += r - b;",
                f"for ({i} = 0, e = r + {high}; r < e; {i}++) {{ {walk} {body} }}",
            ]
        )
        return f"{{ {type} {i}; unsigned *r = b, *e; {loop} {self.pick(['', f'u += {i};'])} }}"

    def statement(self, depth):
        roll = self.random.random()
        if depth and roll < 0.5:
            return self.loop(depth)
        if roll < 0.6:
            return f"{self.place()} {self.pick(['=', '+=', '^='])} {self.value()};"
        if roll < 0.72:
            test = self.pick([f"{self.value(1)} & 1", "k > 2", "w & 1"])
            return f"if ({test}) {{ {self.block(0)} }} else {{ {self.block(0)} }}"
        if roll < 0.77 and self.counters:
            leave = self.pick(["break", "continue", "return t"])
            return f"if (({self.value(1)} & 7) == 3) {leave};"
        if roll < 0.82 and self.callees and not self.counters[1:]:
            return f"t += {self.call()};"
        return f"{self.place()} += {self.value(1)};"

    def block(self, depth):
        return " ".join(self.statement(depth) for _ in range(self.pick([0, 1, 1, 1, 2, 3])))

    def call(self):
        pointers = [self.pick(["a", "a + 1", "b", "c"]) for _ in "pq"]
        numbers = [self.pick(["0", "2", "5", "n", "x & 7"]) for _ in "kw"]
        return f"{self.pick(self.callees)}({', '.join(pointers + numbers)})"

    def function(self, name, depth):
        body = "\n".join(self.statement(depth) for _ in range(3))
        self.callees.append(name)
        return f"""{self.pick(["", "__attribute__((noinline))"])}
            unsigned {name}(unsigned *p, unsigned *q, int k, int w) {{
                unsigned t = 1, u = 2, own[4] = {{5, 6, 7, 8}};
                {body}
                return t ^ u ^ own[k & 3];
            }}"""


def loop_program(seed):
    """Its `main` returns a checksum, and leaves the rest in objects with external linkage."""
    writer = _Writer(seed)
    functions = [writer.function("leaf", 1), writer.function("nest", writer.pick([1, 2, 2, 3]))]
    calls = "".join(f"sum = sum * 31 + {writer.call()};" for _ in range(3))
    return f"""{_GLOBALS} {" ".join(functions)}
        int main(void) {{
            unsigned sum = 0;
            for (int i = 0; i < 50; i++) a[i] = bytes[i] = i * 2654435761u >> 7;
            {calls}
            return sum + z + c[2] + c[5];
        }}"""

"""Damaged copies of each kind of file give a message, and leave the output as it was."""

import io
import json
import os
import random
import re
import subprocess
import zlib
from pathlib import Path

import pytest

from minicc.targets.tricore.machine import DEFAULT

ROUNDS = int(os.environ.get("MINICC_FUZZ_ROUNDS", "60"))
SOURCE = """
struct point { int x, y; } points[3] = {{1, 2}}, *first = points;
extern int optional __attribute__((weak));
static long long twice(long long x) { return x + x; }
int main(void) {
    struct point copy = *first;
    _Pragma("loopbound min 3 max 3")
    for (int i = 0; i < 3; i++) {
        _Pragma("marker here")
        switch (points[i].x) { case 1: copy.y += twice(i); break; case 5: return !&optional; }
    }
    _Pragma("flowrestriction 1*twice <= 1*here")
    return copy.y;
}
"""
ODD_WORDS = [b"0", b"-1", b"3", b"64", b"4294967296", b"9" * 30, b'"', b"\0", b"\xff", b"[", b"\n"]


def mutate(data, rng):
    words = re.findall(rb"\w+|\s+|.", data, re.S)
    for _ in range(rng.choice([1, 1, 2, 4])):
        solid = [n for n, word in enumerate(words) if word.strip()]
        numbers = [n for n in solid if words[n].isdigit()] or solid
        at = rng.choice(rng.choice([solid, numbers]))
        words[at] = rng.choice([b"", rng.choice(ODD_WORDS), words[rng.choice(solid)]])
    lines = b"".join(words).split(b"\n") if rng.random() < 0.7 else data.split(b"\n")
    if lines == data.split(b"\n"):
        line = lines.pop(rng.randrange(len(lines)))
        lines.insert(rng.randrange(len(lines) + 1), rng.choice([line, b""]))
    return b"\n".join(lines)


def mutate_inside(data, rng):
    """An object whose checksum is right."""
    head, _, packed = data.partition(b"\n")
    payload = json.loads(zlib.decompress(packed))
    ir, options = payload["ir"].encode(), json.dumps(payload["options"]).encode()
    ir, options = (mutate(ir, rng), options) if rng.random() < 0.7 else (ir, mutate(options, rng))
    quoted = json.dumps(ir.decode("latin-1")).encode()
    return head + b"\n" + zlib.compress(b'{"options": %s, "ir": %s}' % (options, quoted))


@pytest.mark.parametrize(
    ("name", "line", "damage"),
    [
        ("a.c", "a.c -O1", mutate),
        ("high.ir", "high.ir", mutate),
        ("high.ir", "opt high.ir -O3", mutate),
        ("low.ir", "opt low.ir --passes combine,licm,coalesce,peephole", mutate),
        ("late.ir", "opt late.ir --passes peephole,schedule,block-layout,compress", mutate),
        ("a.o", "a.o", mutate),
        ("a.o", "a.o", mutate_inside),
        ("a.a", "a.a", mutate),
        ("machine.toml", "high.ir --machine machine.toml", mutate),
        ("options", "@options", mutate),
    ],
)
def test_mutations(cc, name, line, damage, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    machine = re.sub(r"#.*", "", Path(DEFAULT).read_text())
    options = "a.c -O1 -DA='b c' -I . -std=c99 -fno-dce\n--entry main --stack-size 64 -MD -MF d"
    cc.write({"machine.toml": machine, "options": options}, a=SOURCE)
    cc.ok("-c a.c -O1 -fno-dce --entry main --heuristic licm=never --stack-size 512")
    subprocess.run(["ar", "rc", "a.a", "a.o"], check=True)
    cc.ok("a.c --emit hir -o high.ir")
    cc.ok("opt high.ir --passes mem2reg,select -o low.ir")
    cc.ok("a.c --emit lir -o late.ir")
    cc.ok(f"{line} -o out")
    original, refused, crashes = Path(name).read_bytes(), 0, []
    for seed in range(ROUNDS):
        cc.write({name: damage(original, random.Random(seed)), "out": "before"})
        status, _, err = cc(f"{line} -o out")
        if status:
            refused += 1
            assert Path("out").read_bytes() == b"before"
        if status not in (0, 1, 2):
            crashes.append((seed, err.partition("\n")[0]))
    assert crashes == []
    assert refused > ROUNDS // 10

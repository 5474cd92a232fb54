"""A project whose Makefile was written for GCC, through the real command."""

import os
import re
import subprocess
import sys
from pathlib import Path

import minicc

MAKEFILE = """\
CFLAGS = -O2 -g -std=gnu99 -Wall -Wextra -Werror -Iinclude -DSCALE=3 -ffunction-sections -MMD -MP
LDFLAGS = -L. -Wl,--gc-sections -Wl,-Map=app.map,--cref
app: main.o filter.o libutil.a
\t$(CC) $(LDFLAGS) -o $@ main.o filter.o -lutil -lm
libutil.a: clamp.o a_member_with_a_long_name.o
\t$(AR) rcs $@ $^
-include $(wildcard *.d)
"""


def make():
    command = ["make", f"CC={sys.executable} -m minicc"]
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    for path in Path().rglob("*"):  # so that a later edit is newer on any file system
        os.utime(path, (1e9, 1e9))
    return sorted(re.findall(r"-c -o (\w+)\.o", done.stdout))


def status():
    return minicc.simulate(minicc.read_elf(Path("app").read_bytes(), "app")).exit


def test_only_what_uses_a_header_is_rebuilt(cc):
    cc.write(
        {
            "Makefile": MAKEFILE,
            "include/gain.h": "#define GAIN 2\n",
            "include/top.h": "enum{TOP=50};",
        },
        main="int filter(int), clamp(int); int main(void) { return clamp(filter(5)); }",
        filter='#include "gain.h"\nint filter(int x) { return x * GAIN * SCALE; }',
        clamp='#include "top.h"\nint clamp(int x) { return x > TOP ? TOP : x; }',
        a_member_with_a_long_name="int missing(void); int unused(void) { return missing(); }",
    )
    assert make() == ["a_member_with_a_long_name", "clamp", "filter", "main"]
    assert status() == 30
    assert re.search(r"^0x8\w{7} +\d+ +main$", Path("app.map").read_text(), re.M)
    assert make() == []

    cc.write({"include/gain.h": "#define GAIN 4\n"})
    assert (make(), status()) == (["filter"], 50)

    os.remove("include/top.h")
    cc.write(clamp="int clamp(int x) { return x; }")
    assert (make(), status()) == (["clamp"], 60)

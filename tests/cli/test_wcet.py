"""`minicc wcet`: the table, JSON, deadlines and refusals."""

import json
from pathlib import Path

import pytest

import minicc

TASK = """\
volatile int n = 5, sink;
void step(void) {
    for (int i = 0; i < 10; i++) sink = i;
    _Pragma("loopbound min 0 max 8")
    for (int i = 0; i < n; i++) sink = i;
}
int main(void) { step(); return 0; }
"""


@pytest.fixture
def wcet(cc):
    cc.write(task=TASK)
    return lambda line: json.loads(cc.ok(f"wcet --json {line}").out)


def loops(found):
    return [(each["file"], each["line"], each["bound"], each["origin"]) for each in found["loops"]]


def test_json_has_the_bound_that_the_api_gives(wcet):
    found, analysis = wcet("task.c"), minicc.analyse(minicc.compile(["task.c"]).image)
    assert (found["entry"], found["wcet"], found["stack"]) == (
        "main",
        analysis.wcet,
        analysis.stack,
    )
    assert [each["name"] for each in found["functions"]] == ["main", "step"]
    assert sum(each["own"] for each in found["functions"]) == found["wcet"]
    assert loops(found) == [("task.c", 3, 10, "inferred"), ("task.c", 5, 8, "pragma")]


def test_the_table_shows_the_bound_and_the_origins(cc, wcet):
    rows = [line.split() for line in cc.ok("wcet task.c").out.splitlines()]
    assert rows[1][:3] == ["bound", f"{wcet('task.c')['wcet']:,}", "cycles,"]
    assert ["task.c:5", "step", "8", "pragma"] in [row[:4] for row in rows]


def test_the_table_stays_short(cc):
    cc.write(a="volatile int v; int main() {\n" + "for (int i = 0; i < 3; i++) v++;\n" * 25 + "}")
    out = cc.ok("wcet a.c").out
    assert (out.count("inferred"), "and 15 more" in out) == (10, True)


def test_an_elf_takes_an_entry_and_facts(cc, wcet):
    cc.write({"more.facts": "loopbound task.c:5 max 20\n"})
    cc.elf("task.c")
    assert wcet("out.elf") == wcet("task.c")
    found = wcet("--entry step --facts more.facts out.elf")
    assert (found["entry"], loops(found)[1]) == ("step", ("task.c", 5, 20, "facts"))
    assert cc("wcet -O3 out.elf").status == 2


def test_a_refusal_lists_every_loop_and_leaves_the_report(cc):
    cc.write({"page.html": "old"}, task=TASK)
    status, out, err = cc("wcet --json --ignore-pragmas --report page.html task.c")
    found = json.loads(out)
    assert (status, found["entry"], found["wcet"]) == (1, "main", None)
    assert loops(found) == [("task.c", 3, 10, "inferred"), ("task.c", 5, None, "none")]
    assert "task.c:5:5: error: cannot bound this loop" in err
    assert Path("page.html").read_text() == "old"


def test_warnings_follow_the_warning_options(cc):
    cc.write(a='volatile int v;\nint main() {\n_Pragma("loopbound min 0 max 0")\n'
             "for (int i = 0; i < 3; i++) v++; }")  # fmt: skip
    assert "a.c:4:1: warning: the loopbound says max 0" in cc.ok("wcet a.c").err
    assert cc.ok("wcet -w a.c").err == ""
    assert cc("wcet -Werror a.c").status == 1


def test_a_deadline_is_met_up_to_the_last_cycle(cc, wcet):
    bound = wcet("task.c")["wcet"]
    assert wcet(f"--deadline {bound} task.c")["deadline_met"] is True
    status, out, err = cc(f"wcet --json --deadline {bound - 1} --report page.html task.c")
    assert (status, json.loads(out)["deadline_met"]) == (1, False)
    assert "missed by 1 cycle" in err
    assert "missed by 1 cycle" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("text", "cycles"),
    [("2ms", 300_000), ("500us", 75_000), ("0.1s", 15_000_000), ("9999ns", 1499)],
)
def test_a_deadline_in_time_rounds_down(wcet, text, cycles):
    assert wcet(f"--deadline {text} task.c")["deadline"] == cycles


def test_time_follows_the_machine_and_rounds_up(cc, wcet):
    cc.write({"slow.toml": "clock_hz = 3"})
    found = wcet("--machine slow.toml --deadline 1000s task.c")
    assert found["deadline"] == 3000
    seconds = float(cc.ok("wcet --machine slow.toml task.c").out.split()[5])
    assert 0 <= seconds - found["wcet"] / 3 < 0.01


@pytest.mark.parametrize("option", ["--deadline=2h", "--deadline=1.5", "--report=task.c"])
def test_bad_usage(cc, option):
    cc.write(task=TASK)
    assert cc(f"wcet {option} task.c").status == 2
    assert Path("task.c").read_text() == TASK


@pytest.mark.parametrize("loop", ["for (;;) v++;", "while (1) v++;", "do v++; while (1);"])
def test_a_loop_without_an_exit_is_pointed_to_entry(cc, loop):
    cc.write(a=f"volatile int v;\nint main(void) {{ {loop} }}")
    err = cc("wcet a.c").err
    assert "compile with --entry FUNCTION" in err and "loopbound" not in err


PRINTS = """\
#include <stdio.h>
volatile int v;
char text[16];
int main(void) {
    printf("%d", v);
    printf("%x", v);
    return snprintf(text, sizeof text, "%d", v);
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_a_library_routine_without_a_bound_is_blamed_on_its_call(cc, level):
    cc.write(a=PRINTS)
    status, _, err = cc(f"wcet {level} a.c")
    assert status == 1
    assert [line for line in err.splitlines() if "error" in line] == [
        "a.c:5: error: cannot bound this call of the library routine 'printf'",
        "a.c:7: error: cannot bound this call of the library routine 'snprintf'",
    ]
    assert "the same holds at a.c:6" in err and "--entry" in err
    facts = [line for line in err.splitlines() if line.startswith("    loopbound")]
    assert len(facts) == len(set(facts))
    cc.write({"a.facts": "\n".join(facts).replace("max N", "max 20")})
    cc.ok(f"wcet {level} --facts a.facts a.c")


def test_a_loop_in_a_callback_is_not_blamed_on_the_library(cc):
    cc.write(a="#include <stdlib.h>\nvolatile int v;\nvoid last(void) { while (v); }\n"
             "int main(void) { atexit(last); exit(0); }")  # fmt: skip
    assert "a.c:3:19: error: cannot bound this loop in 'last'" in cc("wcet a.c").err


COPY = """\
#include <assert.h>
#include <string.h>
volatile unsigned char count;
char to[256], from[256];
int main(void) { int n = count; LIMIT; memcpy(to, from, n); return to[0]; }
"""


@pytest.mark.parametrize(
    "limit", ["assert(n <= 16)", "if (n > 16) n = 16", "if (n > 16) __builtin_unreachable()"]
)
def test_a_range_carries_on_to_callees(cc, wcet, limit):
    cc.write(a=COPY.replace("LIMIT", limit))
    copying = [each for each in wcet("-O3 a.c")["loops"] if each["file"].endswith("memory.c")]
    assert max(each["bound"] for each in copying) == 16


def test_a_library_loop_is_listed_by_a_short_name_that_facts_accept(cc, wcet):
    cc.write({"wrong.facts": "loopbound memcpy loop 1 max 9"}, a=COPY.replace("LIMIT", ""))
    assert "by FILE:LINE" in cc("wcet --facts wrong.facts a.c").err
    place = next(row for row in cc.ok("wcet a.c").out.splitlines() if " 255 " in row).split()[0]
    assert place.startswith("memory.c:")
    assert "\nmemory.c:" in cc.ok("run --profile a.c").err
    cc.write({"a.facts": f"loopbound {place} max 9"})
    assert (9, "facts") in [row[2:] for row in loops(wcet("--facts a.facts a.c"))]


def test_an_unrolled_loop_is_marked(cc, wcet):
    cc.write(a="volatile int v;\nint main() { for (int i = 0; i < 3; i++) v++; }")
    assert [wcet(f"{level} a.c")["loops"][0]["unrolled"] for level in ("-O0", "-O3")] == [0, 1]
    assert "inferred  unrolled" in cc.ok("wcet -O3 a.c").out

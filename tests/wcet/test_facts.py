"""The syntax of facts files."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minicc.errors import InputError, Loc
from minicc.wcet.factfile import Place, parse_facts

EVERY_KIND = """\
# A comment.
loopbound src/a.c:12 min 1 max 16   # another
loopbound "my #1 file.c":3:9 max 0
loopbound filter loop 2 max 7

marker outer-marker a.c:30
flowrestriction 2*a + b >= 10 * c
recursion walk depth 12
calls a.c:51 on_tick on_idle
calls dispatch on_tick
ignore a.c:77
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_kind_of_fact(newline):
    facts = parse_facts(EVERY_KIND.replace("\n", newline), "t.facts")
    assert [(f.kind, str(f.place), f.names, f.max) for f in facts.facts] == [
        ("loopbound", "src/a.c:12", (), 16),
        ("loopbound", '"my #1 file.c":3:9', (), 0),
        ("loopbound", "filter loop 2", (), 7),
        ("marker", "a.c:30", ("outer-marker",), 0),
        ("recursion", "walk", (), 12),
        ("calls", "a.c:51", ("on_tick", "on_idle"), 0),
        ("calls", "dispatch", ("on_tick",), 0),
        ("ignore", "a.c:77", (), 0),
    ]
    assert facts.restrictions[0].terms == ((-2, "a"), (-1, "b"), (10, "c"))
    assert facts.counted == ("a", "b", "c")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("loopbond a.c:1 max 3", "did you mean 'loopbound'"),
        ("loopbound a.c max 3", "expected 'loopbound FILE:LINE max N'"),
        ("loopbound a.c:1 max -3", "malformed loopbound"),
        ("loopbound a.c:1 max " + "9" * 5000, "malformed loopbound"),
        ("loopbound a.c:1 min 4 max 3", "min 4 above max 3"),
        ("recursion f depth 0", "between 1 and 10000"),
        ("calls a.c:3", "malformed calls"),
        ("flowrestriction a <= 3", "malformed flowrestriction"),
        ("flowrestriction a <= b <= c", "malformed flowrestriction"),
    ],
)
def test_a_bad_line_is_located(line, message):
    with pytest.raises(InputError, match=message) as raised:
        parse_facts(f"\n  {line}\nnonsense", "t.facts")
    assert [d.loc for d in raised.value.diagnostics] == [Loc("t.facts", 2, 3), Loc("t.facts", 3, 1)]


def test_a_file_is_matched_by_whole_components():
    assert Place("b/c.c", 3).covers(Loc("/a/b/c.c", 3, 7))
    assert Place("/a/b/c.c", 3).covers(Loc("./c.c", 3))
    assert not Place("c.c", 3).covers(Loc("abc.c", 3))
    assert not Place("a/c.c", 3).covers(Loc("b/c.c", 3))
    assert not Place("c.c", 3, 2).covers(Loc("c.c", 3, 7))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*EVERY_KIND.split(), "\n", '"']) | st.text(max_size=4)))
def test_any_text_is_read_or_refused(words):
    text = " ".join(words)
    with contextlib.suppress(InputError):
        facts = parse_facts(text, "t.facts")
        assert len(facts.facts) + len(facts.restrictions) <= text.count("\n") + 1

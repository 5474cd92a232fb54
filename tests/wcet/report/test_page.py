"""The page that `wcet --report` writes."""

import json
import os
import re
from pathlib import Path

import pytest

from minicc.wcet.report import graph, source
from tests.support.browser import Page, in_chromium

HOSTILE = """</td></table><script>document.title='ran'</script><img src=x onerror="f()">&amp;<!--"""
TASK = """\
volatile int v;
int down(int n) { return n ? down(n - 1) ^ v : 0; }
int main(void) {
    if (v)
        for (int i = 0; i < 40; i++) v += i;
    else
        v = 77;
    return down(3);
}
"""


@pytest.fixture
def report(cc):
    cc.write({"a.facts": "recursion down depth 4"}, a=TASK)

    def write(line, *more):
        cc.ok(f"wcet --report page.html {line}", *more)
        page = Page(Path("page.html").read_text(encoding="utf-8"))
        assert {href[1:] for href in page.values("href")} <= set(page.values("id"))
        return page

    return write


def path_lines(page):
    rows = [attrs["id"] for _, attrs in page.elements if attrs.get("class") == "path"]
    return [int(row.partition("-")[2]) for row in rows]


def test_the_page_shows_the_worst_path_and_its_figures(cc, report):
    page = report("--facts a.facts a.c")
    found = json.loads(cc.ok("wcet --json --facts a.facts a.c").out)
    assert (5 in path_lines(page), 7 in path_lines(page)) == (True, False)
    for text in (
        f"Bound{found['wcet']:,} cycles",
        f"Stack{found['stack']} bytes",
        f"Cache misses{found['misses']}",
        "v += i;◂ max 40, inferred",
        *found["assumptions"],
    ):
        assert text in page.text
    arrows = [attrs["class"] for _, attrs in page.elements if "marker-end" in attrs]
    assert sorted(arrows) == ["", "back"]
    cycles = re.findall(r'class="path"[^>]*><td class="n">([\d,]+)', Path("page.html").read_text())
    assert sum(int(each.replace(",", "")) for each in cycles) == found["wcet"]


def test_hostile_text_stays_text_in_a_browser(cc, report):
    name = "\"><img src=x onerror='f()'>&lt;.c"
    code = (
        TASK.replace("v += i;", f"v += i; // {HOSTILE}").encode().replace(b"77;", b"77; //\xe9\x1b")
    )
    cc.write({name: code, "m.toml": f"name = '''{HOSTILE}'''"})
    written = report("--facts a.facts --machine m.toml", name)
    page = in_chromium("page.html")
    tags = {tag for tag, _ in page.elements}
    assert tags == {"tbody", *(tag for tag, _ in written.elements)}
    assert not tags & {"script", "img", "link"}
    assert page.values("src") == page.values("onerror") == []
    assert page.text.count(HOSTILE) == 2
    assert name in page.values("title")
    assert f"{name}:5" in page.text
    assert "77; //\ufffd\ufffd" in page.text


@pytest.mark.parametrize("replace", [lambda path: None, os.mkfifo, os.mkdir])
def test_a_source_that_is_gone_leaves_its_figures(cc, report, replace):
    cc.elf("--facts a.facts a.c")
    before = path_lines(report("out.elf"))
    os.remove("a.c")
    replace("a.c")
    page = report("out.elf")
    assert (path_lines(page), "no such file" in page.text) == (before, True)


def test_huge_sources_give_a_small_page(cc, report, monkeypatch):
    cc.write(a="\n" * 50_000 + TASK.replace("v += i;", "v += i; // " + "x" * 500_000))
    assert "v += i;" in report("--facts a.facts a.c").text
    assert os.path.getsize("page.html") < 20_000
    monkeypatch.setattr(source, "LARGEST_FILE", 1000)
    monkeypatch.setattr(source, "MOST_LINES", 2)
    page = report("--facts a.facts a.c")
    assert 50_005 in path_lines(page)
    assert "the file is larger" in page.text
    assert "cheapest lines of the path are left out" in page.text


def test_hundreds_of_functions_are_listed_and_the_dearest_drawn(cc, report):
    calls = [f"f{n // 2}(); f{n // 3}();" if n else "v++;" for n in range(300)]
    functions = "".join(f"void f{n}(void) {{ {body} }}\n" for n, body in enumerate(calls))
    every = "".join(f"f{n}();" for n in range(300))
    cc.write(a=f"volatile int v;\n{functions}int main(void) {{ {every} }}")
    page = report("a.c")
    boxes = [(attrs["x"], attrs["y"]) for tag, attrs in page.elements if tag == "rect"]
    assert len(boxes) == len(set(boxes)) == graph.MOST_FUNCTIONS
    assert "f300" in page.values("id")
    assert "dearest of 301 functions" in page.text


def test_a_total_is_shown_only_where_it_limits_the_nest(cc, report):
    nest = "for (int i = 0; i < n; i++)\nfor (int j = 0; j < i; j++) v++;"
    cc.write({"b.facts": "loopbound b.c:3 max 15"})
    cc.write(b=f"volatile unsigned char v;\nint main() {{ int n = v;\n{nest} }}")
    assert "in all for each entry" in report("b.c").text
    assert "in all for each entry" not in report("--facts b.facts b.c").text


def test_an_unrolled_loop_is_not_shown_as_free(cc, report):
    cc.write(b="volatile int v;\nint main() { for (int i = 0; i < 3; i++) v++; }")
    assert "mainunrolled33inferred" in report("-O3 b.c").text
    assert "unrolled" not in report("-O0 b.c").text

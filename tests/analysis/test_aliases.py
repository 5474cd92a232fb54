import pytest

from minicc.analysis.aliases import Aliases
from minicc.ir.core import Addr
from minicc.testing import parse

MODULE = parse("""
global @walked size=40 private
global @mixed size=4 private
global @public size=4
func @f(%p:ptr, %c:i32) {
  slot $kept
  slot $stored
  slot $passed
  slot $cast
entry:
  store ptr $kept, $stored
  call @outside, $passed types=ptr
  %bits = toint i32 $cast
  %back = toptr ptr %bits
  %either = select ptr %c, @mixed, %p
  jump -> body
body:
  %q = phi ptr entry: @walked+4, body: %next
  %next = offset ptr %q, 4
  %more = ne ptr %next, @walked+40
  branch %more -> body, done
done:
  ret
}
""")
FN = MODULE.functions["f"]
ALIASES = Aliases(FN, MODULE)
REGS = {reg.name: reg for reg in (*FN.params, *FN.definitions())}


def test_a_stepped_pointer_stays_in_its_object():
    assert ALIASES.object(REGS["%q"]) == ALIASES.object(REGS["%next"]) == Addr("walked")


@pytest.mark.parametrize("pointer", [REGS["%p"], REGS["%back"], REGS["%either"], 0x1000])
def test_unknown_origins(pointer):
    assert ALIASES.object(pointer) is None


def test_only_objects_whose_address_goes_nowhere_are_private():
    objects = [*map(Addr, MODULE.globals), *(Addr(name, local=True) for name in FN.slots)]
    assert [home.name for home in objects if ALIASES.is_private(home)] == ["walked", "kept"]


def test_overlap_at_constant_distances():
    word = ALIASES.location(REGS["%next"], 4)
    assert not ALIASES.may_overlap(word, ALIASES.location(REGS["%q"], 4))
    assert ALIASES.may_overlap(word, ALIASES.location(REGS["%q"], 8))
    assert ALIASES.may_overlap(word, ALIASES.location(Addr("walked", 20), 1))
    assert not ALIASES.may_overlap(word, ALIASES.location(REGS["%p"], 4))

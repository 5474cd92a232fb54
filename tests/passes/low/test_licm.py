"""Which questions `licm` asks, and in what order. licm.ir has the cases of what may move."""

from minicc.advice.advisor import Advice, Advisors
from minicc.passes.context import Context
from minicc.testing import Run, assert_same_on_machine, parse, run_pass

NEST = """
func @f(%x:i32) -> i32 stage=low {
entry:
  jump -> outer
outer:
  %i = phi entry: %x, next: %more
  jump -> inner
inner:
  %j = phi outer: %i, inner: %step
  %k = mov 1000
  %both = mul %k, %x
  %own = add %both, %i
  %step = add %j, %own
  jlt %step, 0 -> inner, next
next:
  %more = add %step, 1
  jlt %more, 0 -> outer, done
done:
  ret %more
}
"""


class Refusing:
    def __init__(self, *refused):
        self.refused = refused
        self.asked = {}

    def advise(self, question):
        assert question.key not in self.asked
        self.asked[question.key] = question.needs
        return Advice(question.key not in self.refused, "as the test says")


def hoist(advisor):
    """The block that each instruction ends in."""
    module = parse(NEST)
    run_pass("licm", Context(module, advisors=Advisors({"licm": advisor})))
    assert_same_on_machine(parse(NEST), module, [Run("f", (5,), 5011)])
    blocks = module.functions["f"].blocks
    homes = {i.dst.name: block.name for block in blocks for i in block.instrs if i.dsts}
    return [homes[name] for name in ("%k", "%both", "%own")]


def test_each_level_is_asked_about_once_innermost_first():
    assert hoist(advisor := Refusing()) == ["entry", "entry", "outer"]
    assert list(advisor.asked.items()) == [
        ("%k@inner", ()),
        ("%both@inner", ("%k@inner",)),
        ("%own@inner", ("%both@inner",)),
        ("%k@outer", ("%k@inner",)),
        ("%both@outer", ("%both@inner", "%k@outer")),
    ]


def test_what_stays_is_not_asked_about_again_nor_is_what_needs_it():
    assert hoist(advisor := Refusing("%both@inner")) == ["entry", "inner", "inner"]
    assert list(advisor.asked) == ["%k@inner", "%both@inner", "%k@outer"]


def test_an_instruction_can_leave_only_the_inner_loop():
    assert hoist(Refusing("%k@outer")) == ["outer", "outer", "outer"]

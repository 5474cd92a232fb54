import pytest

from minicc.ir.interpret import Trap, interpret
from minicc.testing import parse

DATA = 'global @g size=8 data="ff01"\nglobal @k size=4 const\n'


def run(*lines, more=""):
    body = "\n".join(lines)
    return interpret(parse(f"{DATA}{more}func @f() -> i32 {{\nb:\n{body}\n}}"), "f", steps=50_000)


def test_outcome_holds_result_memory_and_trace():
    outcome = run(
        "%x = load i8 @g",
        "mark count m",
        "store i16 @g+2, %x volatile",
        "call @log, @g+4, 7 types=ptr,i32",
        "ret i32 %x",
    )
    assert outcome.result == -1
    assert outcome.memory["g"] == bytes.fromhex("ff01ffff00000000")
    assert outcome.trace == [("count", "m"), ("store", "@g+2", 0xFFFF), ("call", "log", "@g+4", 7)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("%x = load i32 @g+2", "misaligned"),
        ("%x = load i32 @g+8", "leaves its object"),
        ("%x = load u8 @g-1", "leaves its object"),
        ("%x = load i32 0", "leaves its object"),
        ("zeromem @g, 9 align=1", "leaves its object"),
        ("store i32 @k, 1", "constant"),
        ("call @g", "no function"),
        ("call @f", "step limit"),
    ],
)
def test_undefined_behaviour_traps(line, cause):
    with pytest.raises(Trap, match=cause):
        run(line, "ret i32 0")


def test_a_slot_ends_with_its_function():
    leak = "func @leak() -> ptr {\nslot $s\nb:\nret ptr $s\n}\n"
    with pytest.raises(Trap, match="leaves its object"):
        run("%p = call ptr @leak", "%x = load i32 %p", "ret i32 %x", more=leak)


def test_unnamed_arguments_lie_in_words():
    second = """func @second(%n:i32) -> i32 variadic {
    b:
      %p = varargs ptr
      %q = offset ptr %p, 8
      %x = load i32 %q
      ret i32 %x
    }
    """
    call = "%x = call i32 @second, 0, 5, 6 types=i32,i64,i32 named=1"
    assert run(call, "ret i32 %x", more=second).result == 6

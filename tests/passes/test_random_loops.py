"""The high passes of -O3, whole and with some left out, on random loop nests."""

import random

import pytest

from minicc.frontend.translate import translate
from minicc.passes.table import LEVELS, PASSES
from minicc.testing import Run, assert_same_behaviour, optimise
from tests.support.loop_programs import loop_program

HIGH = [name for name in LEVELS["3"] if PASSES[name].ir == "high"]


@pytest.mark.parametrize("seed", range(16))
def test_behaviour_is_kept(seed):
    before = translate("loops.c", text=loop_program(seed)).module
    before.functions["main"].attrs.add("used")
    chance = random.Random(seed)
    passes = [name for name in HIGH if seed % 2 or chance.random() < 0.8]
    after = optimise(before, *passes)
    assert_same_behaviour(before, after, Run("main"), drops_iterations=True)

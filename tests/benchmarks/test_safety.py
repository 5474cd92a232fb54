"""A little of the safety campaign, and proof that it can fail."""

import pytest

from benchmarks import safety


def test_generated_programs_keep_within_their_bounds():
    outcomes = [safety.check(seed) for seed in range(40)]
    assert [each for each in outcomes if each.status in ("unsafe", "wrong")] == []
    assert sum(each.status == "bounded" for each in outcomes) >= 36


@pytest.mark.parametrize("fault", safety.FAULTS)
def test_a_planted_fault_is_caught(fault):
    measure = "bytes of stack" if fault == "stack-low" else "cycles"
    outcomes = (safety.check(seed, fault) for seed in range(150))
    caught = next((o for o in outcomes if o.status == "unsafe" and measure in o.detail), None)
    assert caught
    assert safety.check(caught.seed).status == "bounded"

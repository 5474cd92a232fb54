"""Certifying the solver's answers."""

from fractions import Fraction

import pytest

from minicc.wcet.linear import Infeasible, Linear


def nest(*bounds):
    """Each variable is at most its bound times the one before it. The first is 1."""
    linear = Linear()
    linear.require({linear.variable(): 1}, 1, equal=True)
    for bound in bounds:
        n = linear.variable()
        linear.require({n: 1, n - 1: -bound})
    return linear


def test_counts_beyond_the_precision_of_a_float_are_not_rounded_down():
    exact = 1_000_003**3 * 7 + 1
    bound = nest(1_000_003, 1_000_003, 1_000_003).maximise({0: 1, 3: 7}).bound
    assert exact <= bound < exact * 1.001


def test_wrong_multipliers_prove_nothing():
    linear = nest(10)
    assert linear.certify({1: 3}, [Fraction(30), Fraction(3)]) == 30
    assert linear.certify({1: 3}, [Fraction(29), Fraction(3)]) is None
    assert linear.certify({1: -3}, [Fraction(-30), Fraction(-3)]) is None


def test_a_solver_that_answers_too_low_is_not_believed(monkeypatch):
    monkeypatch.setattr(Linear, "solve", lambda self, costs: ([1.0, 9.0], [27.0, 3.0]))
    assert nest(10).maximise({1: 3}) is None


def test_unlimited_sums_are_found():
    linear = nest(10)
    free = linear.variable()
    assert linear.unlimited([{1: 1}, {free: 1}]) == [False, True]


def test_contradictions_are_found():
    linear = nest(10)
    linear.require({0: 1})
    with pytest.raises(Infeasible):
        linear.maximise({1: 1})

from heuristics.evolve import Strategy, evolve
from heuristics.learners import Range

RANGES = {"x": Range(0.0, 10.0, 1.0), "n": Range(1, 100, 5), "c": Range(0.01, 100.0, 1.0, True)}


def bowl(generation):
    return [(each["x"] - 7) ** 2 + abs(each["n"] - 30) for each in generation]


def test_the_search_improves_and_keeps_its_best():
    found = evolve(RANGES, bowl, Strategy(generations=12, patience=12), 0)
    assert found.progress == sorted(found.progress, reverse=True)
    assert found.progress[-1] < min(found.progress[0], 0.5)
    assert bowl([found.best]) == [min(found.tried)]
    assert found == evolve(RANGES, bowl, Strategy(generations=12, patience=12), 0)


def test_individuals_stay_in_range_and_are_judged_once():
    seen = []
    evolve(RANGES, lambda generation: seen.extend(generation) or bowl(generation), Strategy(), 1)
    assert 20 < len(seen) <= 96
    assert len({repr(each) for each in seen}) == len(seen)
    for name, limits in RANGES.items():
        assert all(limits.low <= each[name] <= limits.high for each in seen)
        assert all(type(each[name]) is type(limits.low) for each in seen)


def test_it_stops_after_two_idle_generations():
    found = evolve(RANGES, lambda generation: [1.0] * len(generation), Strategy(), 0)
    assert found.progress == [1.0] * 3


def test_the_usual_values_can_start_it():
    strategy = Strategy(population=1, generations=1, start_usual=True)
    assert evolve(RANGES, bowl, strategy, 0).best == {"x": 1.0, "n": 5, "c": 1.0}


def test_a_learner_without_parameters_is_judged_once():
    assert evolve({}, lambda generation: [0.5] * len(generation), Strategy(), 0).tried == [0.5]

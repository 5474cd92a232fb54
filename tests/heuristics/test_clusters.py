import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from heuristics.oneshot.clusters import find_clusters, first_minimum
from heuristics.oneshot.gustafson_kessel import GustafsonKessel, ray_turi


def test_it_keeps_the_contract_of_an_estimator():
    results = check_estimator(GustafsonKessel(2, n_init=1, max_iter=20), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


def test_it_follows_long_clusters_that_spheres_cut_across():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], 60)
    points = np.column_stack([rng.uniform(-5, 5, 120), rng.normal(0, 0.02, 120)])
    points[60:] = points[60:, ::-1] + 1  # the two lines cross

    def agreement(shrinkage):
        found = GustafsonKessel(2, shrinkage=shrinkage, n_init=8, random_state=0).fit(points)
        return adjusted_rand_score(truth, found.labels_)

    assert agreement(0) > 0.9
    assert agreement(1) < 0.5


@pytest.mark.parametrize("shrinkage", [0, 0.5])
@pytest.mark.parametrize("points", [np.eye(9)[:7], np.ones((7, 9)), np.outer(range(7), range(9))])
def test_it_survives_singular_covariances(points, shrinkage):
    found = GustafsonKessel(3, shrinkage=shrinkage, random_state=0).fit(points)
    assert found.memberships_.sum(axis=1) == pytest.approx(1)
    assert np.isfinite(found.norms_).all()


def test_ray_and_turi():
    points, centres = np.array([[0], [2], [10], [12]]), np.array([[1], [11]])
    assert ray_turi(points, centres, np.array([0, 0, 1, 1])) == 1 / 100
    assert first_minimum({2: 1, 3: 4, 4: 2, 5: 3, 6: 0, 7: 9}) == 4
    assert first_minimum({2: 3, 3: 2, 4: 1}) is None


def test_the_count_and_the_typical_programs_are_found():
    rng = np.random.default_rng(1)
    values = np.repeat(np.eye(30)[:4], 10, axis=0) + rng.normal(0, 0.02, (40, 30))
    values[::10] = np.eye(30)[:4]
    names = tuple(map(str, range(30)))
    found = find_clusters([dict(zip(names, row, strict=True)) for row in values], names, 0)
    assert sorted(found.centroids) == [0, 10, 20, 30]
    assert np.cov(found.points.T) == pytest.approx(np.eye(9))


def test_programs_that_are_all_alike_make_one_cluster():
    assert find_clusters([{"a": 0.5}] * 6, ("a",), 0).centroids == [0]

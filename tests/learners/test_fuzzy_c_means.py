import numpy as np
import pytest
import slow
from effort import share_of_examples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_blobs
from slow import ROUND
from strategies import formats, problems
from support import cases, fitted, name_of

import neurosim as ns

IRIS = load_iris().data


@pytest.mark.parametrize("case", cases("fcm", "skfuzzy"), ids=name_of)
def test_equals_scikit_fuzzy(case):
    model = ns.FuzzyCMeans(len(case.V), m=case.m, tol=case.tol, max_iter=case.max_iter)
    model.fit(case.X, init_partition=case.U0)
    assert model.n_iter_ == case.n_iter == len(model.center_history_)
    assert_allclose(model.cluster_centers_, case.V, atol=1e-10, rtol=0)
    assert_allclose(model.membership_, case.U, atol=1e-10, rtol=0)
    assert model.partition_coefficient_ == pytest.approx(case.partition_coefficient)


@pytest.mark.parametrize("case", cases("fcm", "e1071"), ids=name_of)
def test_equals_e1071(case):
    iterations = case.reported_iter + (case.reported_iter < case.max_iter)
    model = ns.FuzzyCMeans(len(case.V), m=case.m, init=case.V0, tol=0, max_iter=iterations).fit(
        case.X
    )
    assert_allclose(model.cluster_centers_, case.V, atol=1e-10, rtol=0)
    assert_allclose(model.memberships(case.X), case.U, atol=1e-10, rtol=0)
    assert model.objective_ / len(case.X) == pytest.approx(case.J_mean)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_iris_has_its_known_optimum(init):
    model = ns.FuzzyCMeans(init=init, tol=1e-9, random_state=0).fit(IRIS)
    assert (model.objective_, model.partition_coefficient_) == pytest.approx((60.50571, 0.783397))
    assert sorted(np.bincount(model.labels_)) == [40, 50, 60]


@st.composite
def c_means_precisions(draw):
    stored = formats(draw(st.sampled_from([(2, 10), (2, 32)])), (1, 3))
    precision = {"input": draw(stored), "weight": draw(stored)}
    for name in sorted(draw(st.sets(st.sampled_from(["difference", "product", "membership"])))):
        precision[name] = draw(formats((4, 20), (1, 5)))
    others = ["closeness", "total", "reciprocal", "pull", "moment", "mass"]
    for name in sorted(draw(st.sets(st.sampled_from(others), max_size=3))):
        precision[name] = draw(formats((6, 20), (1, 5), ROUND))
    return precision


@share_of_examples(2 / 3)
@given(problems(), c_means_precisions(), st.sampled_from([2, 2, 1.01, 1.5, 3]))
def test_fixed_point_equals_the_slow_model(problem, precision, m):
    random, X, y = problem
    init = random.uniform(-1, 1, (y.max() + 1, X.shape[1]))
    model = ns.FuzzyCMeans(len(init), m=m, init=init, tol=0, max_iter=2, random_state=6)
    model = fitted(model.set_params(precision=precision), X)
    chip = slow.Chip(model.precision_, seed=6)
    centers, partition = slow.c_means(chip, X, init, m, iterations=2)
    assert_array_equal(model.cluster_centers_, centers)
    assert_array_equal(model.membership_, partition)
    assert model.signals_.overflows.to_dict() == {
        n: chip.counts[n, "overflows"] for n in model.precision_
    }


@pytest.mark.parametrize("precision", [None, 8, 32, {"input": 8, "moment": "s30/10"}], ids=str)
def test_results_do_not_depend_on_the_threads(precision):
    X, _ = make_blobs(30_000, 16, centers=6, random_state=0)
    model = ns.FuzzyCMeans(6, max_iter=3, precision=precision, scale="minmax", random_state=0)
    one, three = (ns.FuzzyCMeans(**model.get_params() | {"n_jobs": n}).fit(X) for n in (1, 3))
    assert_array_equal(one.membership_, three.membership_)
    assert one.signals_.equals(three.signals_)
    assert one.objective_ == three.objective_


@pytest.mark.parametrize("m", [0.5, 1])
def test_m_must_exceed_one(m):
    with pytest.raises(ValueError, match="m must exceed 1"):
        ns.FuzzyCMeans(m=m).fit(IRIS)


def test_more_clusters_than_samples_gives_both_counts():
    with pytest.raises(ValueError, match="n_clusters=5 is more than n_samples=3"):
        ns.FuzzyCMeans(5).fit(IRIS[:3])


@pytest.mark.parametrize("precision", [None, 8])
@pytest.mark.parametrize("m", [2, 1.5, 1 + 1e-9])
def test_a_sample_on_a_centre_belongs_to_it_alone(precision, m):
    model = ns.FuzzyCMeans(2, m=m, init=[[0], [0.5]], precision=precision).fit([[0], [0.5]])
    assert model.memberships([[0]]).tolist() == [[1, 0]]


def test_m_near_one_is_k_means():
    model = ns.FuzzyCMeans(m=1.0001, random_state=0).fit(IRIS)
    means = [IRIS[model.labels_ == cluster].mean(axis=0) for cluster in range(3)]
    assert_allclose(model.cluster_centers_, means, atol=1e-6)


def test_centres_that_rounding_merges_give_a_warning():
    with pytest.warns(ns.PrecisionWarning, match="merged"):
        ns.FuzzyCMeans(init="random", precision=2, scale="minmax", random_state=0).fit(IRIS)


def test_projections_have_one_peak_and_cover_the_rows():
    X = np.round(IRIS * 2) / 2
    model = ns.FuzzyCMeans(random_state=0).fit(X)
    grid, degrees = model.project(X, points=13)  # The third feature's grid holds all its values.
    for cluster, curve in enumerate(degrees[2]):
        assert (np.interp(X[:, 2], grid[2], curve) >= model.membership_[:, cluster] - 1e-12).all()
        assert (np.diff(curve[: curve.argmax() + 1]) >= 0).all()
        assert (np.diff(curve[curve.argmax() :]) <= 0).all()
        assert curve.min() < 0.1


@pytest.mark.parametrize(("m", "precision"), [(2000, None), (20, 16)])
def test_pulls_that_vanish_give_a_warning(m, precision):
    with pytest.warns(ns.PrecisionWarning, match="lower m"):
        ns.FuzzyCMeans(m=m, precision=precision, random_state=0).fit(IRIS)


@pytest.mark.parametrize("rounding", ["nearest_even", "stochastic"])
@pytest.mark.parametrize("m", [2, 1.5])
def test_rows_that_are_taken_together_act_as_if_taken_in_turn(m, rounding):
    X = np.random.default_rng(0).uniform(-1, 1, (70, 2))
    precision = {"input": "s8/6", "weight": "s8/6"}
    precision |= dict.fromkeys(["closeness", "reciprocal", "membership"], f"u7/6:{rounding}")
    model = ns.FuzzyCMeans(m=m, init=X[:3], tol=0, max_iter=2, precision=precision, random_state=1)
    chip = slow.Chip(model.fit(X).precision_, seed=1)
    centers, memberships = slow.c_means(chip, X, X[:3], m, 2)
    assert_array_equal(model.cluster_centers_, centers)
    assert_array_equal(model.membership_, memberships)
    assert_array_equal(model.memberships(X), [model.memberships([x])[0] for x in X])

import json
import pickle
from fractions import Fraction

import numpy as np
import pytest
import slow
from effort import share_of_examples
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from slow import ROUND
from strategies import formats, problems
from support import REFERENCE, fitted, quiet

import neurosim as ns
from neurosim.learners.traced import METHODS
from neurosim.network import GrowAndMerge

STREAMS, TABULAR = (dict(np.load(REFERENCE / f"traced_{n}.npz")) for n in ("streams", "tabular"))
SCENARIOS = ["stationary", "towards", "past", "new", "outliers"]
RUNS = [f"{scenario}_{k}_" for scenario in SCENARIOS for k in range(5)]
SETS = ["iris", "wine", "breast_cancer"]
TABLES = [(name, config) for name in SETS for config in ("default", "fine", "wide", "centre")]


class RecordedTouch(GrowAndMerge):
    """After the three counts, `events` holds a cursor and the recorded answers."""

    def touches(self, units, a, b):
        self.events[3] += 1
        return self.events[3 + self.events[3]] == 1


class Replay(ns.TRACED):
    def wire(self, samples, targets, random):
        parts = super().wire(samples, targets, random)
        events = np.r_[0, 0, 0, 0, self.record, np.zeros(10_000, int)]
        return parts._replace(rule=RecordedTouch(*parts.rule._replace(events=events)))


def start(kind, arrays, prefix, **more):
    model = kind(**json.loads(arrays[f"{prefix}params"].item()) | more)
    model.record = arrays[f"{prefix}touch"]
    return model


def follow(model, prefix, methods=("none", "outside")):
    """Return each method's predictions for each next chunk, and each chunk's events."""
    X, y = STREAMS[f"{prefix}X"], STREAMS[f"{prefix}y"]
    predictions, events = {method: [] for method in methods}, []
    for t in range(19):
        events.append(model.partial_fit(X[t], y[t]).events_)
        for method in methods:
            predictions[method].append(model.set_params(method=method).predict(X[t + 1]))
    return {method: np.array(rows) for method, rows in predictions.items()}, events


def learn_table(model, name):
    train, size = TABULAR[f"{name}_train"], TABULAR[f"{name}_chunk"].item()
    chunks = [train[first : first + size] for first in range(0, len(train), size)]
    X, y = TABULAR[f"{name}_X"], TABULAR[f"{name}_y"]
    return np.sum([model.partial_fit(X[rows], y[rows]).events_ for rows in chunks], axis=0)


def answers(model, name, prefix):
    queries = {
        "pred": TABULAR[f"{name}_X"][TABULAR[f"{name}_test"]],
        "probe": TABULAR[f"{name}_probe"],
    }
    for method in METHODS:
        for kind, X in queries.items():
            yield model.set_params(method=method).predict(X), TABULAR[f"{prefix}{kind}_{method}"]


def assert_state_equal(model, arrays, prefix):
    def stacked(field):
        return [getattr(neuron, field) for neuron in model.neurons_]

    assert model.network_.parts.rule.events[3] == len(model.record)
    assert_array_equal(stacked("label"), arrays[f"{prefix}labels"])
    assert_array_equal(stacked("count"), arrays[f"{prefix}counts"])
    assert_allclose(stacked("center"), arrays[f"{prefix}centres"], atol=1e-9, rtol=0)
    assert_allclose(stacked("displacement"), arrays[f"{prefix}displacement"], atol=1e-9, rtol=0)
    assert_allclose(stacked("widths"), arrays[f"{prefix}widths"], atol=1e-4, rtol=0)
    assert_allclose(model.radii_, arrays[f"{prefix}radius"])


class TestReplay:
    @pytest.mark.parametrize("prefix", RUNS)
    def test_streams(self, prefix):
        model = start(Replay, STREAMS, prefix)
        predictions, events = follow(model, prefix)
        assert_array_equal(events, STREAMS[f"{prefix}events"])
        for method, predicted in predictions.items():
            assert_array_equal(predicted, STREAMS[f"{prefix}pred_{method}"])
        assert_state_equal(model, STREAMS, prefix)
        expansions = [neuron.expansion for neuron in model.neurons_]
        assert_allclose(expansions, STREAMS[f"{prefix}expansion"], atol=1e-6, rtol=0)

    @pytest.mark.parametrize(("name", "config"), TABLES)
    def test_tables(self, name, config):
        prefix = f"{name}_{config}_"
        model = start(Replay, TABULAR, prefix)
        assert_array_equal(learn_table(model, name), TABULAR[f"{prefix}events"])
        assert_state_equal(model, TABULAR, prefix)
        for predicted, expected in answers(model, name, prefix):
            assert_array_equal(predicted, expected)


def test_free_running_streams_agree():
    equal = [
        predicted == STREAMS[f"{prefix}pred_{method}"]
        for prefix in RUNS
        for method, predicted in follow(start(ns.TRACED, STREAMS, prefix), prefix)[0].items()
    ]
    assert np.mean(equal) >= 0.99


def test_free_running_tables_agree():
    equal = []
    for name, config in TABLES:
        model = start(ns.TRACED, TABULAR, f"{name}_{config}_")
        learn_table(model, name)
        equal += [ours == theirs for ours, theirs in answers(model, name, f"{name}_{config}_")]
    assert np.concatenate(equal).mean() >= 0.99


@pytest.mark.parametrize("prefix", RUNS)
def test_sixteen_bits_are_within_a_point_of_float(prefix):
    def accuracy(precision):
        model = start(ns.TRACED, STREAMS, prefix, precision=precision)
        return np.mean(
            follow(model, prefix, ["outside"])[0]["outside"] == STREAMS[f"{prefix}y"][1:]
        )

    assert accuracy(16) == pytest.approx(accuracy(None), abs=0.01)


@pytest.mark.parametrize("norm", [1, 2, np.inf])
@pytest.mark.parametrize("metric", ["boundary", "Center"])
def test_fixed_point_follows_float_in_every_norm(norm, metric):
    models = [ns.TRACED(norm=norm, distance_metric=metric, precision=p) for p in (None, 20)]
    for model in models:
        learn_table(model, "iris")
    floating, fixed = (model.predict(TABULAR["iris_probe"]) for model in models)
    assert len(set(floating)) == 3
    assert np.mean(floating == fixed) >= 0.99


def test_other_norms_are_for_floats_only():
    X, y = STREAMS["past_0_X"][0], STREAMS["past_0_y"][0]
    near_two = ns.TRACED(norm=2.0001).fit(X, y).network_.step(X[0])["score"]
    assert_allclose(near_two, ns.TRACED().fit(X, y).network_.step(X[0])["score"], rtol=1e-3)
    with pytest.raises(ns.PrecisionError, match="1, 2 or infinity"):
        ns.TRACED(norm=3, precision=16).fit(X, y)


def test_a_centre_belongs_to_its_own_class():
    model = ns.TRACED().fit(STREAMS["past_0_X"][0], STREAMS["past_0_y"][0])
    mature = [neuron for neuron in model.neurons_ if neuron.count >= 3]
    assert model.predict([n.center for n in mature]).tolist() == [n.label for n in mature]


def test_it_predicts_before_any_neuron_is_mature():
    model = ns.TRACED().partial_fit([[0, 0]], ["m"]).partial_fit([[5, 5]], ["a"])
    assert model.classes_.tolist() == ["a", "m"]
    assert model.predict([[1, 1], [4, 4]]).tolist() == ["m", "a"]


def test_duplicates_and_far_offsets_do_no_harm():
    X, y = STREAMS["past_0_X"][0], STREAMS["past_0_y"][0]
    assert ns.TRACED().fit(np.repeat(X, 2, axis=0), np.repeat(y, 2)).radii_.min() > 0
    assert_array_equal(
        ns.TRACED().fit(X + 1e8, y).predict(X + 1e8), ns.TRACED().fit(X, y).predict(X)
    )


@pytest.mark.parametrize("precision", [None, 12])
def test_a_full_memory_loses_no_row_and_takes_a_new_class(precision):
    random = np.random.default_rng(0)
    model = ns.TRACED(max_neurons=4, delta=0.1, N0=1, r=0.1, precision=precision)
    for chunk in range(6):
        model.partial_fit(random.random((40, 2)), random.integers(2 + chunk // 3, size=40))
        assert len(model.neurons_) <= 4
    assert {neuron.label for neuron in model.neurons_} == {0, 1, 2}
    assert sum(neuron.count for neuron in model.neurons_) == 240
    with pytest.raises(ValueError, match="max_neurons=4 is too few"):
        model.partial_fit(random.random((2, 2)), [3, 4])


def test_a_bad_chunk_leaves_the_model_as_it_was():
    X, y = STREAMS["new_0_X"], STREAMS["new_0_y"]
    model = ns.TRACED(precision=16).partial_fit(X[0], y[0])
    before, bad = pickle.dumps(model), X[9].copy()
    bad[-1, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(bad, y[9])
    assert pickle.dumps(model) == before


def test_centre_steps_vanish_as_the_count_grows():
    random = np.random.default_rng(0)
    model = ns.TRACED(precision=8, delta=100, scale=(-5, 5)).partial_fit(
        random.normal(size=(2000, 2)), [0] * 2000
    )
    [before] = model.neurons_
    [after] = model.partial_fit([[1, 1]], [0]).neurons_
    assert (after.count, after.center.tolist()) == (2001, before.center.tolist())
    assert model.signals_.lost_updates["weight"] == 2


@pytest.mark.parametrize(
    "precision", [{"*": 2}, {"*": 6}, {"*": "s5/3:floor:wrap"}, {"*": "8:stochastic"}], ids=str
)
def test_narrow_datapaths_lose_no_row_and_answer_as_the_interpreter_does(precision):
    with quiet():
        model = start(ns.TRACED, STREAMS, "new_0_", precision=precision, random_state=0)
        follow(model, "new_0_", ["overlap-outside"])
        answers = model.predict(rows := STREAMS["new_0_X"][-1])
    winners = [model.network_.step(row).winner for row in rows]
    assert answers.tolist() == [model.neurons_[winner].label for winner in winners]
    assert sum(neuron.count for neuron in model.neurons_) == 19 * 50


def test_a_typo_in_the_method_is_refused():
    with pytest.raises(ValueError, match="method must be one of"):
        ns.TRACED(method="outsde").fit([[0], [1]], [0, 1])


@share_of_examples(1 / 2)
@given(problems(), formats((6, 24), (2, 4), ROUND), formats((6, 24), (2, 4), ROUND), st.data())
def test_fixed_point_equals_the_slow_model(problem, inputs, centers, data):
    X = problem[1][:, :5]
    named = data.draw(st.sets(st.sampled_from(["axis", "covariance", "share", "projection"])))
    precision = {name: data.draw(formats((8, 20), (3, 5), ROUND)) for name in sorted(named)}
    precision |= {"input": inputs, "weight": centers, "radius": "u20/4"}
    model = fitted(ns.TRACED(precision=precision, delta=1e3, epsilon=1e-30), X, [0] * len(X))
    assume(len(model.neurons_) == 1 and model.events_ == (1, 1, 0))
    chip, [neuron] = slow.Chip(model.precision_, seed=0), model.neurons_
    first, *rows = chip.load("input", X)
    start = [
        [slow.real(2 * slow.step_of(chip, "covariance") * (a is b)) for a in first] for b in first
    ]
    center, covariance = slow.absorb(chip, list(map(chip.weight, first)), start, 1, rows)
    assert_array_equal([neuron.center], slow.values([center]))
    assert_array_equal(model.network_.values("units", "covariances")[0], slow.values(covariance))
    shape = neuron.center, neuron.axes, neuron.widths, 2 * slow.step_of(chip, "width")
    with quiet():
        _, scores = model._recall(X, outputs=True)
    assert_array_equal(
        scores, slow.values([slow.ellipsoid_score(chip, x, *shape)] for x in [first, *rows])
    )


@pytest.mark.parametrize("features", [2, 9])
@pytest.mark.parametrize("precision", [None, 24])
def test_axes_and_widths_are_those_of_the_covariance(features, precision):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, features)) @ random.normal(size=(features, features))
    [neuron] = ns.TRACED(r=2, delta=100, precision=precision).fit(X, [0] * 300).neurons_
    shape = neuron.axes.T * (neuron.widths / 2) ** 2 @ neuron.axes
    assert_allclose(shape, np.cov(X.T, bias=True), atol=1e-4)
    assert (np.diff(neuron.widths) <= 0).all()


def test_the_displacement_trend_equals_the_slow_model():
    random, precision = (
        np.random.default_rng(0),
        {"input": "s12/8", "weight": "s12/8", "displacement": "s8/6"},
    )
    model = ns.TRACED(alpha=0.25, delta=1e3, precision=precision | {"radius": "u20/4"})
    [earlier] = model.partial_fit(random.normal(size=(20, 3)), [0] * 20).neurons_
    chip, trend = slow.Chip(model.precision_, seed=0), [slow.real(0)] * 3
    for shift in 1, 2, -1:
        [later] = model.partial_fit(random.normal(shift, size=(20, 3)), [0] * 20).neurons_
        steps = [chip.offset(slow.real(Fraction(s))).value for s in later.center - earlier.center]
        pairs = zip(trend, steps, strict=True)
        trend = [chip.displacement(slow.real(v.value + (s - v.value) / 4)) for v, s in pairs]
        assert_array_equal([later.displacement], slow.values([trend]))
        earlier = later
    assert later.displacement.any()


@pytest.mark.parametrize("precision", [None, 24])
def test_merged_neurons_have_the_mean_and_the_covariance_of_all_their_rows(precision):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = ns.TRACED(r=50, delta=4, precision=precision).fit(X, [0] * 200)
    assert model.events_.merged > 3
    assert sum(neuron.count for neuron in model.neurons_) == 200
    counts = [neuron.count for neuron in model.neurons_]
    centers = model.network_.values("units", "weights")
    spread = np.cov(centers.T, fweights=counts, bias=True) if counts[1:] else 0
    within = np.average(model.network_.values("units", "covariances"), 0, counts)
    assert_allclose(np.average(centers, 0, counts), X.mean(axis=0), atol=1e-4)
    assert_allclose(within + spread, np.cov(X.T, bias=True), atol=1e-3)


@pytest.mark.parametrize("kind", ["stationary", "towards", "past", "new", "outliers"])
def test_made_streams_are_like_the_references(kind):
    with np.load(REFERENCE / "traced_streams.npz") as archive:
        X, y = (np.concatenate([archive[f"{kind}_{k}_{n}"] for k in range(5)], 1) for n in "Xy")
    made, labels = ns.make_stream(kind, chunk_size=250, random_state=0)
    for theirs, known, ours, own in zip(
        X, y, np.split(made, 20), np.split(labels, 20), strict=True
    ):
        assert set(known) == set(own)
        for label in set(known):
            quartiles = (
                np.quantile(rows, [0.25, 0.75], 0)
                for rows in (theirs[known == label], ours[own == label])
            )
            assert_allclose(*quartiles, atol=0.33)
    assert (made[:, 1].min() < -1.8) == (kind == "outliers")


def test_memory_does_not_grow_with_the_stream():
    X, y = ns.make_stream("stationary", chunks=400, random_state=0)
    model, sizes = ns.TRACED(), []
    for chunk, labels in zip(np.split(X, 400), np.split(y, 400), strict=True):
        model.partial_fit(chunk, labels)
        sizes.append(len(pickle.dumps(model)) - 300 * len(model.neurons_))
    assert sizes[-1] < sizes[5] + 500


@pytest.mark.parametrize("precision", [None, 24])
@pytest.mark.parametrize("rows", [2, 129, 300])
def test_the_first_radius_is_the_mean_distance_to_the_nearest_row(rows, precision):
    X = np.random.default_rng(0).normal(size=(2 * rows, 3))
    model = ns.TRACED(delta=1, N0=1, precision=precision).fit(X, [0, 1] * rows)
    gaps = [KDTree(own).query(own, k=2)[0][:, 1].mean() for own in (X[::2], X[1::2])]
    assert_allclose(model.radii_, gaps, rtol=1e-4)

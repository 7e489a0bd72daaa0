"""Under default settings a learner is right, or it refuses and names the cure."""

import copy
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score
from support import quiet, split

import neurosim as ns
from neurosim.training.warnings import collect_faults

X, X_TEST, Y, Y_TEST = split("iris")
LEARNERS = [getattr(ns, name) for name in ns.LEARNERS.values()]
every_learner = pytest.mark.parametrize("learner", LEARNERS)


def beside(rows, reading):
    return np.c_[rows, np.full(len(rows), reading)]


@pytest.mark.parametrize("learner", [each for each in LEARNERS if each is not ns.Novelty])
@pytest.mark.parametrize("precision", [None, 10])
def test_a_column_that_was_constant_has_no_effect(learner, precision, tmp_path):
    model = learner(scale="minmax", precision=precision, random_state=0).fit(beside(X, 1000), Y)
    expected = model.predict(beside(X_TEST, 1000))
    ns.save(model, tmp_path / "model.npz")
    for each in model, ns.load(tmp_path / "model.npz"):
        for reading in 1001, -5000:
            assert_array_equal(each.predict(beside(X_TEST, reading)), expected)


def chunks(*centers, rows=30):
    """Yield a class at a time, which differ in their last column only."""
    random = np.random.RandomState(0)
    for label, center in enumerate(centers):
        yield random.normal([0, 0, center], 2, (rows, 3)), np.full(rows, label)


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize(
    "model",
    [
        ns.FuzzyARTMAP(),
        ns.FuzzyART(),
        ns.MarkI(),
        ns.Perceptron(scale="minmax", precision=8),
        ns.TRACED(scale="minmax", precision=16),
    ],
    ids=repr,
)
def test_a_stream_that_leaves_its_learned_scale_is_refused(model, rows):
    first, (later, labels) = chunks(20, 200)
    model = clone(model).partial_fit(*first, classes=[0, 1])
    with quiet(), pytest.raises(ValueError, match=r"column 2 .* scale=\(low, high\)"):
        [model.partial_fit(chunk, labels[:rows]) for chunk in np.split(later, 30 // rows)]


def test_a_stream_with_its_bounds_given_is_learned():
    model, stream = ns.FuzzyARTMAP(scale=(-10, 70)), list(chunks(20, 40, 60))
    for chunk in stream:
        model.partial_fit(*chunk)
    assert min(model.score(*chunk) for chunk in stream) > 0.95


def test_a_stream_may_bring_strays_and_floats_follow_it_anywhere():
    (rows, labels), far = chunks(20, 200)
    model, strays = ns.FuzzyARTMAP().partial_fit(rows, labels), rows.copy()
    strays[::10] = 1e6
    for _ in range(10):
        model.partial_fit(strays, labels)
    assert model.n_clipped_ == 10 * 9
    assert ns.TRACED(scale="minmax").partial_fit(rows, labels).partial_fit(*far).score(*far) == 1


def test_a_stream_in_which_a_constant_column_comes_alive_is_refused():
    model = ns.Perceptron(scale="minmax").partial_fit(beside(X, 0), Y)
    with pytest.raises(ValueError, match="column 4 ran from 0 to 0"):
        model.partial_fit(np.c_[X, X[:, 0]], Y)


def test_c_means_takes_an_m_at_which_the_centres_stay_apart():
    rows, digits = load_digits(return_X_y=True)
    model = ns.FuzzyCMeans(10, random_state=0).fit(rows)
    z = (rows - rows.mean(0)) / np.linalg.norm(rows - rows.mean(0), axis=1, keepdims=True)
    critical = 1 / (1 - 2 * np.linalg.norm(z, 2) ** 2 / len(z))
    assert model.m_ == pytest.approx((1 + critical) / 2, abs=0.005)
    assert adjusted_rand_score(digits, model.labels_) > 0.6
    assert ns.FuzzyCMeans(3).fit(X).m_ == 2
    with pytest.warns(ns.PrecisionWarning, match=f"collapsed .* m={critical:.3g} on"):
        ns.FuzzyCMeans(10, m=2, random_state=0).fit(rows)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_full_memory_says_what_it_left_out(method):
    rows, labels = np.linspace(0, 1, 6)[:, None], list("aaabbc")
    learn = getattr(ns.FuzzyARTMAP(max_categories=3, vigilance=1, scale=None), method)
    with pytest.warns(ns.PrecisionWarning, match="left out 3 of 6 rows.* classes 'b', 'c':"):
        learn(rows, labels)
    with pytest.warns(ns.PrecisionWarning, match="left out 2 of 6 rows:"):
        getattr(ns.FuzzyART(max_categories=4, vigilance=1, scale=None), method)(rows)


def test_forced_training_makes_one_pass():
    rows, new_rows, labels, new_labels = split("digits")
    model = ns.MarkI(training="forced", random_state=0).fit(rows, labels)
    assert model.n_iter_ == 1
    assert model.score(new_rows, new_labels) > 0.85


@pytest.mark.parametrize(("form", "values"), [("s1/0", {-1, 0}), ("u1/1", {0, 0.5})])
def test_a_format_of_one_bit_is_honoured(form, values):
    with quiet():
        model = ns.Perceptron(precision={"weight": form}, learning_rate=1, scale="minmax")
        model.fit(X, Y)
    assert str(model.precision_["weight"]) == form
    assert set(model.coef_.flat) <= values


@pytest.mark.parametrize("units", [2, 20])
@pytest.mark.parametrize("overflow", ["", ":nearest_even:wrap", ":nearest_even:zero"])
def test_the_format_that_a_warning_offers_holds_the_sum(overflow, units):
    formats = {"input": "u8/7", "weight": "s12/7", "accumulator": f"s8/7{overflow}"}
    start = dict(init=np.zeros((units, 16)), init_labels=np.arange(units) % 2, metric="manhattan")
    model, rows = ns.LVQ(precision=formats, epochs=1, **start), (np.ones((2, 16)), [0, 1])
    with pytest.warns(ns.PrecisionWarning) as caught:
        model.fit(*rows)
    [offered] = re.findall(r"accumulator .* as in (\S+)\.", str(caught[0].message))
    assert offered.startswith("s13/7")  # The sum reaches 16.
    model.set_params(precision=formats | {"accumulator": offered}).fit(*rows)
    assert model.signals_.overflows["accumulator"] == 0


@every_learner
def test_widths_are_those_of_the_network(learner):
    model = learner().fit(X, Y)
    model.n_features_in_, wide = 2000, np.ones((3, 2000))
    with pytest.raises(ValueError, match="the network takes 4"):
        model.predict(wide)
    if hasattr(model, "partial_fit"):
        with pytest.raises(ValueError, match="the network takes 4"):
            model.partial_fit(wide, Y[:3])
        if is_classifier(model):
            model.n_features_in_, model.classes_ = 4, np.arange(100)
            with pytest.raises(ValueError, match="classes_"):
                model.partial_fit(X[:1], [99])


@pytest.mark.parametrize(("rate", "fault"), [(1e-8, "rounds to zero"), (0.5, "overflows")])
def test_a_later_rate_must_survive_its_cast(rate, fault, tmp_path):
    model = ns.LVQ(scale="minmax", precision=8).fit(X, Y).set_params(learning_rate=rate)
    for use in (
        lambda: model.partial_fit(X, Y),
        lambda: model.network_.step(X[0], Y[0], rate=rate),
        lambda: ns.export_c(model, tmp_path),
        lambda: ns.export_vectors(model, X, Y, tmp_path),
    ):
        with pytest.raises(ns.PrecisionError, match=fault):
            use()
    assert not list(tmp_path.iterdir())
    model.with_precision({"input": 8, "weight": "s12/8", "rate": "u32/30"}).partial_fit(X, Y)


@pytest.mark.parametrize(
    ("model", "signal"),
    [
        (ns.FuzzyART(), "choice"),
        (ns.LVQ(rule="lvq3"), "epsilon"),
        (ns.FuzzyCMeans(m=5), "sharpness"),
        (ns.TRACED(delta=0.25), "reach"),
    ],
)
def test_a_constant_must_survive_its_cast(model, signal):
    precision = {"input": 8, "weight": 8, signal: "u4/0"}
    with pytest.raises(ns.PrecisionError, match=f"rounds to zero in {signal}"):
        clone(model).set_params(precision=precision).fit(X, Y)
    with pytest.raises(ns.PrecisionError, match=f"rounds to zero in {signal}"):
        clone(model).fit(X, Y).with_precision(precision)


def test_a_shallow_copy_learns_on_its_own():
    model = ns.Perceptron(epochs=2).fit(X, Y)
    errors, weights = list(model.errors_), model.coef_
    assert len(copy.copy(model).partial_fit(X, Y).errors_) == 3
    assert model.errors_ == errors
    assert_array_equal(model.coef_, weights)


def test_masked_cells_are_missing():
    rows, labels = np.ma.masked_greater(X, 7.5), np.ma.masked_equal(Y, 2)
    model = ns.LVQ().fit(np.ma.asarray(X), Y)
    for use in (
        lambda: ns.MarkI().fit(rows.reshape(-1, 2, 2), Y),
        lambda: model.fit(X, labels),
        lambda: model.predict(rows),
        lambda: model.network_.step(np.ma.masked_greater(X[0], 0)),
        lambda: ns.sweep(model, rows, Y),
        lambda: ns.sweep(model, X, Y, test=(rows, Y)),
        lambda: ns.FuzzyCMeans(len(X), init=rows).fit(X),
    ):
        with pytest.raises(ValueError, match=r"masked cells|NaN"):
            use()


def test_a_second_frame_is_matched_by_name():
    frame, y = load_wine(return_X_y=True, as_frame=True)
    model, options = ns.LVQ(scale="minmax"), dict(precisions=[8], seeds=1)
    given, turned = (
        ns.sweep(model, frame, y, test=(rows, y), **options).table
        for rows in (frame, frame.iloc[:, ::-1])
    )
    pd.testing.assert_frame_equal(given, turned)
    with pytest.raises(ValueError, match="lacks the column 'ash'"):
        ns.sweep(model, frame, y, test=(frame.rename(columns={"ash": "other"}), y), **options)


def test_a_second_file_is_matched_by_name(tmp_path):
    (tmp_path / "train.csv").write_text("w,h,class\n1,2,a\n4,3,b\n")
    (tmp_path / "test.csv").write_text("class,h,w\nb,7,5\n")
    rows, labels = ns.read_table(tmp_path / "test.csv", like=tmp_path / "train.csv")
    assert (rows.tolist(), labels.tolist()) == ([[5, 7]], ["b"])


def test_a_model_that_clips_strays_does_so_after_saving_and_until_the_next_fit(tmp_path):
    rows, labels = np.random.RandomState(0).rand(40, 3), np.arange(40) % 2
    model = ns.Perceptron(scale="minmax", precision=12, epochs=2, random_state=0).fit(rows, labels)
    ns.save(model.with_strays_clipped(), tmp_path / "model.npz")
    clipping = ns.load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="left the scale"):
        model.partial_fit(rows + 10, labels)
    with collect_faults() as faults:
        clipping.partial_fit(rows + 10, labels)
    assert clipping.signals_.loc["input", "overflows"] == rows.size
    assert "input" not in [fault.signal for fault in faults]
    with pytest.raises(ValueError, match="left the scale"):
        clipping.fit(rows, labels).partial_fit(rows + 10, labels)

"""Open points are placed for how well a model learns, and saturation does not hide."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from support import quiet, split

import neurosim as ns
from neurosim.training.passes import OnlineRun

X, X_TEST, Y, Y_TEST = split("digits")


@pytest.mark.parametrize(
    ("learner", "bits", "least"),
    [(ns.SingleLayerNet, 7, 0.92), (ns.SingleLayerNet, 5, 0.88), (ns.LVQ, 6, 0.92)],
)
def test_a_narrow_word_is_placed_so_that_it_learns(learner, bits, least):
    model = learner(scale="minmax", precision=bits, random_state=0).fit(X, Y)
    assert model.score(X_TEST, Y_TEST) > least
    with quiet():
        again = learner(scale="minmax", precision=model.precision_, random_state=0).fit(X, Y)
    assert again.errors_ == model.errors_


def test_the_point_is_chosen_by_where_training_ends():
    """While a perceptron learns, it errs about as often at a good point as at a bad one."""
    rows, new_rows, labels, truth = split("wine")
    with quiet():
        models = [
            ns.Perceptron(scale="minmax", precision=4, random_state=seed).fit(rows, labels)
            for seed in range(8)
        ]
    assert np.mean([model.score(new_rows, truth) for model in models]) > 0.85


@pytest.fixture
def runs(monkeypatch):
    """Collect every run of training."""
    made, follow = [], OnlineRun.follow

    def noting(run, *arguments):
        made.append(run)
        follow(run, *arguments)

    monkeypatch.setattr(OnlineRun, "follow", noting)
    return made


def hard_rows(classes):
    return make_classification(
        1500, 16, n_informative=12, n_classes=classes, class_sep=1.5, random_state=0
    )


def test_a_net_that_keeps_up_with_float64_trains_once_in_fixed_point(runs):
    model = ns.MLP(precision=8, random_state=0).fit(X, Y)
    in_float, _ = runs
    assert model.score(X_TEST, Y_TEST) > 0.95
    for table in model.network_.tables():
        form, weights = model.precision_[table.signal], in_float.network.values(*table.place)
        assert 0 < np.mean(abs(weights) > form.max_code * form.step) <= 0.1


@pytest.mark.parametrize("options", [{"loss": "log"}, {"hidden": (32, 16)}])
def test_a_net_that_lags_keeps_its_best_run_and_repeats_none(runs, options):
    with quiet():
        model = ns.MLP(precision=8, random_state=0, **options).fit(*hard_rows(20))
    formats = [tuple(run.network.formats.values()) for run in runs[1:]]
    assert len(set(formats)) == len(formats) > 1
    assert model.errors_[-1] == min(run.errors[-1] for run in runs[1:])


def test_rounding_lets_a_stray_weight_saturate():
    model = ns.Perceptron(epochs=1, fit_intercept=False).fit(X, Y)
    weights = np.random.RandomState(0).uniform(-1, 1, model.coef_.shape)
    weights[0, 0] = 4
    model.coef_ = weights
    assert model.with_precision({"weight": 3}).precision_["weight"].step == 0.25


def test_weights_stuck_at_the_ends_are_blamed_on_the_range():
    precision = {"input": "u8/8", "weight": "s4/4:stochastic"}
    model = ns.Perceptron(margin=1, epochs=10, scale="minmax", precision=precision, random_state=0)
    with pytest.warns(ns.PrecisionWarning, match="stuck at the ends of its range"):
        model.fit(X, Y)
    result = ns.compare(model, X[:600], Y[:600], n_jobs=1)
    assert (result.verdict, result.diagnosis.faults[0].kind) == ("faulty", "overflow")
    assert ns.parse_format(result.cure["weight"]).bits < 16


def test_one_seed_decides_nothing_and_a_stream_is_compared():
    X, y = ns.make_stream("new", chunks=8, random_state=0)
    model = ns.LVQ(precision=14)
    assert ns.compare(model, X, y, seeds=1).verdict == "undecided"
    result = ns.compare(model, X, y, chunk_size=50, n_jobs=1)
    assert result.verdict == "healthy"
    chunks = ns.test_then_train(model.set_params(random_state=0), X, y)
    assert result.score == pytest.approx(chunks["score"].mean())


def far_biases():
    """Return rows on which a perceptron's biases grow to many times its greatest weight."""
    random = np.random.default_rng(1)
    labels = random.integers(10, size=4000)
    centres = 0.25 * random.standard_normal((10, 200))
    return centres[labels] + random.standard_normal((4000, 200)), labels


def test_a_bias_that_outgrows_its_weights_keeps_its_updates():
    rows, labels = far_biases()
    options = dict(margin=0, init="zeros", learning_rate=2**-4, epochs=5, random_state=0)
    in_float = ns.Perceptron(**options).fit(rows, labels)
    model = ns.Perceptron(precision=8, **options).fit(rows, labels)
    assert model.precision_["weight"].bits == 8 < model.precision_["bias"].bits
    assert model.intercept_ == pytest.approx(in_float.intercept_, rel=0.3)
    assert model.score(rows, labels) > in_float.score(rows, labels) - 0.02
    assert in_float.with_precision(8).precision_["bias"].step <= 2**-4
    with quiet():
        named = ns.Perceptron(precision={"stored": 8, "bias": 8}, **options).fit(rows, labels)
    assert named.precision_["bias"].bits == 8


def test_with_many_rows_points_are_tried_on_few(runs):
    """The points that cover float64's weights are too coarse for any update of this net."""
    random = np.random.default_rng(0)
    labels = random.integers(10, size=8000)
    rows = np.clip(
        random.uniform(0.4, 0.6, (10, 16))[labels] + random.normal(0, 0.06, (8000, 16)), 0, 1
    )
    options = dict(epochs=20, random_state=0)
    with quiet():
        model = ns.SingleLayerNet(precision=8, **options).fit(rows, labels)
    in_float, *on_all_rows = [run for run in runs if len(run.winners) == len(rows)]
    greatest = abs(in_float.network.values("units", "weights")).max()
    forms = [run.network.formats["weight"] for run in on_all_rows]
    assert all(form.max_code * form.step < greatest for form in forms[:1])
    assert len(runs) - len(on_all_rows) > 3
    assert model.score(rows, labels) > 1 - in_float.errors[-1] / len(rows) - 0.05

from itertools import pairwise, product

import numpy as np
import pytest
import slow
import slow_mlp
from effort import share_of_examples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.datasets import make_blobs, make_friedman1
from slow import ROUND
from strategies import formats, problems
from support import fitted, quiet, split

import neurosim as ns

OPTIONAL = [
    *("forward_weight", "product", "accumulator", "output", "bias"),
    *("share", "error", "delta", "gain", "update", "slope"),
]
PLAIN_SGD = dict(
    solver="sgd", batch_size=1, momentum=0, alpha=0, shuffle=False, learning_rate_init=0.03
)


def random_start(random, sizes):
    shapes = list(pairwise(sizes))
    coefs = [random.uniform(-1, 1, shape) / shape[0] ** 0.5 for shape in shapes]
    return coefs, [random.uniform(-0.5, 0.5, units) for _, units in shapes]


@st.composite
def layered_precisions(draw, depth, activation, is_wide):
    """Name the stored signals and some others, for all layers or for one."""
    some = formats((3, 20) if is_wide else (3, 10), integer_bits=(0, 4))
    precision = {name: draw(some) for name in ("input", "weight", "activation")}
    if is_wide:
        precision["input"] = draw(formats((17, 20), integer_bits=(0, 4)))
    for role in sorted(draw(st.sets(st.sampled_from(OPTIONAL), max_size=4))):
        layer = draw(st.sampled_from(["", f"hidden{draw(st.integers(1, depth))}."]))
        precision[layer + role] = draw(some)
    if activation == "sigmoid":  # The entries of a table are cast once, and so not at random.
        precision["activation"] = draw(formats((2, 16), (0, 2), ROUND))
    return precision | {"rate": draw(formats((5, 12), integer_bits=(0, 2)))}


# A loop is compiled for each loss, depth and width of rows, so each case keeps to one of each.
@pytest.mark.parametrize(
    ("activation", "loss", "depth", "is_wide"),
    [
        ("relu", "hinge", 2, False),
        ("relu", "log", 1, False),
        ("sigmoid", "squared", 3, True),
        ("plan", "real", 2, True),
    ],
)
@share_of_examples(1 / 3)
@given(problem=problems(), data=st.data())
def test_fixed_point_equals_the_slow_model(activation, loss, depth, is_wide, problem, data):
    random, X, y = problem
    hidden = data.draw(st.lists(st.sampled_from([1, 2, 5, 17]), min_size=depth, max_size=depth))
    outputs = data.draw(st.sampled_from([1, 2])) if y.max() == 1 else 3
    if loss == "real":
        model, y, outputs = ns.MLPRegressor(target_scale=1), random.uniform(-1, 1, len(y)), 1
    else:
        model = ns.MLP(loss=loss)
    init, rate = random_start(random, [X.shape[1], *hidden, outputs]), random.uniform(0.1, 0.4)
    model.set_params(activation=activation, init=init, learning_rate=rate, schedule="constant")
    model.set_params(epochs=2, shuffle=False, scale=None, random_state=3)
    precision = data.draw(layered_precisions(depth, activation, is_wide))
    model = fitted(model.set_params(precision=precision), X, y)

    chip = slow.Chip(model.precision_, seed=3)
    coefs, intercepts = slow_mlp.mlp(chip, X, y, init, [rate] * 2 * len(X), activation, loss)
    for own, expected in zip(model.coefs_ + model.intercepts_, coefs + intercepts, strict=True):
        assert_array_equal(own, expected)
    counted = model.signals_
    if activation == "sigmoid":
        counted = counted[~counted.index.str.endswith("activation")]
    for counter in "overflows", "underflows":
        assert counted[counter].to_dict() == {n: chip.counts[n, counter] for n in counted.index}


def peer_after_three_passes(peer, X, y, **classes):
    """Return the peer's weights after a first pass, and the peer after three further passes."""
    peer.partial_fit(X, y, **classes)
    start = [w.copy() for w in peer.coefs_], [b.copy() for b in peer.intercepts_]
    for _ in range(3):
        peer.partial_fit(X, y)
    return start, peer


def assert_same_weights(model, peer):
    pairs = zip(model.coefs_ + model.intercepts_, peer.coefs_ + peer.intercepts_, strict=True)
    for own, expected in pairs:
        assert_allclose(own, expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("activation", "named"), [("relu", "relu"), ("sigmoid", "logistic")])
def test_the_log_loss_gives_the_weights_of_scikit_learn(classes, activation, named):
    X, _, y, _ = split("iris")
    y = y % classes
    peer = neural_network.MLPClassifier((7, 5), named, random_state=0, **PLAIN_SGD)
    start, peer = peer_after_three_passes(peer, X, y, classes=range(classes))
    model = ns.MLP(activation=activation, loss="log", init=start, learning_rate=0.03, epochs=3)
    model.set_params(schedule="constant", shuffle=False, scale=None).fit(X, y)
    assert_same_weights(model, peer)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-9)
    assert_array_equal(model.predict(X), peer.predict(X))


def test_the_regressor_gives_the_weights_of_scikit_learn():
    X, y = make_friedman1(60, random_state=0)
    peer = neural_network.MLPRegressor(hidden_layer_sizes=(7, 5), random_state=0, **PLAIN_SGD)
    start, peer = peer_after_three_passes(peer, X, y / 20)
    model = ns.MLPRegressor(init=start, target_scale=1, learning_rate=0.03, epochs=3)
    model.set_params(schedule="constant", shuffle=False, scale=None).fit(X, y / 20)
    assert_same_weights(model, peer)


@pytest.mark.parametrize("precision", [None, 12])
@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
def test_the_regressor_does_not_care_for_the_unit_of_its_targets(unit, precision):
    X, y = make_friedman1(400, random_state=0)
    model = ns.MLPRegressor(precision=precision, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert model.score(X, y) > 0.9
    assert_allclose(model.fit(X, y * unit).predict(X), expected * unit, rtol=1e-9)


@pytest.mark.parametrize(
    ("loss", "precision"),
    [
        *product(["hinge", "log", "squared"], [None, 12]),
        ("hinge", "float32"),
        ("log", "bfloat16:stochastic"),
    ],
)
def test_defaults_learn_the_digits(loss, precision):
    X, tests, y, answers = split("digits")
    model = ns.MLP(loss=loss, precision=precision, random_state=0).fit(X, y)
    assert model.score(tests, answers) > 0.93


def test_a_word_length_covers_every_layer_and_backward_signals_stay_affordable():
    X, _, y, _ = split("iris")
    precision = ns.MLP(hidden=(8, 6), precision=8, random_state=0).fit(X, y).precision_
    bits = {name: form.bits for name, form in precision.items()}
    for name, width in bits.items():
        if name.endswith(("input", "weight", "bias", "activation")):
            assert width == 8, name
        if name.endswith(("error", "gain", "delta")):
            assert width <= 16, name
    assert max(bits.values()) <= 32


def test_narrow_gains_get_the_points_that_a_float_run_shows():
    X, tests, y, answers = split("digits")
    precision = {"stored": 12, "gain": 8, "error": 8, "delta": 8}
    model = ns.MLP(precision=precision, random_state=0).fit(X, y)
    assert model.precision_["hidden1.gain"].frac_bits >= 9
    assert model.score(tests, answers) > 0.93


def test_a_name_means_every_layer_unless_a_layer_is_named():
    X, _, y, _ = split("iris")
    precision = {"stored": 16, "weight": 12, "hidden2.weight": 10}
    formats = ns.MLP(hidden=(8, 6), precision=precision, random_state=0).fit(X, y).precision_
    assert [formats[n].bits for n in ("hidden1.weight", "hidden2.weight", "weight")] == [12, 10, 12]


def test_frozen_layers_learn_in_fit_and_keep_their_weights_in_a_stream():
    X, _, y, _ = split("iris")
    model = ns.MLP(hidden=(8, 6), loss="log", frozen=1, precision=16, random_state=0)
    start = model.untrained().fit(X, y).coefs_
    trained = model.fit(X, y).coefs_
    assert not np.allclose(start[0], trained[0], atol=1e-2)
    assert [layer.learns for layer in model.network_.parts.hidden] == [False, True]
    for frozen in 1, 2, 0:
        before = model.coefs_
        with quiet():  # The points suit the weights at the end of `fit`, which now grow on.
            model.set_params(frozen=frozen).partial_fit(X, y)
        kept = [np.array_equal(*pair) for pair in zip(before, model.coefs_, strict=True)]
        assert kept == [place < frozen for place in range(3)]


def test_a_net_that_was_frozen_in_one_stream_learns_in_all_layers_in_a_new_fit():
    X, _, y, _ = split("iris")
    model = ns.MLP(hidden=(8, 6), frozen=2, random_state=0)
    start = model.untrained().fit(X, y).coefs_
    assert_array_equal(model.partial_fit(X, y).coefs_[1], start[1])
    never_frozen = ns.MLP(hidden=(8, 6), random_state=0).fit(X, y)
    assert_same_weights(model.fit(X, y), never_frozen)


def test_a_net_from_elsewhere_keeps_its_answers_in_eight_bits():
    X, tests, y, _ = split("digits")
    peer = neural_network.MLPClassifier(24, max_iter=60, learning_rate_init=0.01, tol=1e-2)
    peer.set_params(random_state=0).fit(X, y)
    init = peer.coefs_, peer.intercepts_
    model = ns.MLP(init=init, epochs=0, scale=None, precision=8, random_state=0).fit(X, y)
    assert np.mean(model.predict(tests) == peer.predict(tests)) > 0.98


@pytest.mark.parametrize("precision", [None, 16])
def test_a_stream_learns_from_small_chunks(precision):
    X, tests, y, answers = split("digits")
    model = ns.MLP(precision=precision, scale=(0, 16), random_state=0)
    for start in [*range(0, len(X), 50)] * 8:
        model.partial_fit(X[start : start + 50], y[start : start + 50], classes=range(10))
    assert model.score(tests, answers) > 0.9


def test_ternary_forward_weights_still_learn():
    X, tests, y, answers = split("digits")
    precision = {"stored": 16, "forward_weight": "s2:symmetric"}
    model = ns.MLP(hidden=64, precision=precision, random_state=0).fit(X, y)
    assert model.precision_["hidden1.forward_weight"].max_code == 1
    assert model.score(tests, answers) > 0.9


def test_dead_units_are_reported():
    X, _, y, _ = split("iris")
    coefs, intercepts = random_start(np.random.default_rng(0), [4, 8, 3])
    intercepts[0] -= 10
    with pytest.warns(ns.PrecisionWarning, match="8 of the 8 units of hidden1 are dead"):
        ns.MLP(init=(coefs, intercepts)).fit(X, y)


@pytest.mark.parametrize("signal", ["hidden1.gain", "hidden1.error", "hidden1.weight"])
def test_a_stalled_layer_is_reported_with_the_signal_at_fault(signal):
    X, _, y, _ = split("iris")
    model = ns.MLP(precision={"stored": 16, signal: "s8/-3"}, random_state=0)
    if signal == "hidden1.weight":
        model.set_params(precision={"stored": 16, signal: "s4/2"}, learning_rate=2**-7)
    with pytest.warns(ns.PrecisionWarning, match=f"layer hidden1 has stalled.* in {signal} "):
        model.fit(X, y)


def many_classes():
    return make_blobs(3000, 12, centers=24, cluster_std=6, random_state=0)


@pytest.mark.parametrize("hidden", [6, (24, 12), 48])
def test_the_default_loss_is_as_good_as_the_log_loss_at_any_width(hidden):
    X, y = many_classes()
    scores = [
        ns.MLP(hidden=hidden, loss=loss, random_state=0)
        .fit(X[:2000], y[:2000])
        .score(X[2000:], y[2000:])
        for loss in ("auto", "log")
    ]
    assert scores[0] > scores[1] - 0.03


def test_the_drift_of_a_softmax_is_reported_and_its_cure_works():
    X, y = many_classes()
    model = ns.MLP(
        hidden=8, loss="log", precision={"stored": 16, "last.weight": "s12/4"}, random_state=0
    )
    with pytest.warns(ns.PrecisionWarning, match="drifted up.*last.weight stochastic rounding"):
        drifted = model.fit(X, y).score(X, y)
    model.set_params(precision={"stored": 16, "last.weight": "s12/4:stochastic"})
    assert model.fit(X, y).score(X, y) > drifted


@pytest.mark.parametrize("precision", [None, 12])
def test_divergence_is_an_error_that_names_the_cure(precision):
    X, y = make_friedman1(100, random_state=0)
    with pytest.raises(ns.DivergenceError, match=r"epoch 1.*lower learning_rate"):
        ns.MLPRegressor(learning_rate=2, precision=precision, random_state=0).fit(X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": ()}, "hidden must give the units of 1 to 8 layers"),
        ({"hidden": (4, 0)}, "each number in hidden"),
        ({"hidden": 10**10}, "weights"),
        ({"activation": "tanh"}, "activation"),
        ({"loss": "huber"}, "loss"),
        ({"frozen": 2}, "frozen must be at most 1"),
        ({"init": "zeros"}, "init"),
        ({"init": [np.ones((4, 3))]}, r"\(coefs, intercepts\)"),
        ({"init": random_start(np.random.default_rng(0), [5, 2, 3])}, "5 inputs, but X has 4"),
        ({"init": random_start(np.random.default_rng(0), [4, 2, 2])}, "2 units, but y needs 3"),
        ({"init": ([np.ones((4, 2)), np.ones((3, 3))], [[0, 0], [0, 0, 0]])}, r"coefs\[1\]"),
    ],
)
def test_bad_parameters_are_refused(settings, message):
    X, _, y, _ = split("iris")
    with pytest.raises(ValueError, match=message):
        ns.MLP(**settings).fit(X, y)

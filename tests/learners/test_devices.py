"""Imperfect devices distort updates as documented, and faults hit the given share of the bits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("digits")
COMMON = dict(scale="minmax", epochs=2, random_state=0)
MODELS = [
    ns.Perceptron(**COMMON),
    ns.SingleLayerNet(**COMMON),
    ns.LVQ(**COMMON),
    ns.MarkI(**COMMON),
]


def weights(model):
    return model.network_.values("units", "weights")


def name(model):
    return type(model).__name__


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_an_ideal_device_and_distant_stops_change_nothing(model):
    plain, *others = (
        weights(clone(model).set_params(device=device).fit(X, Y))
        for device in (None, ns.Device(), ns.Device(limits=1e6))
    )
    assert_array_equal(others, [plain, plain])


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_a_device_is_seeded_and_keeps_to_its_levels(model):
    device = ns.Device(limits=(-0.5, 1), levels=193, noise=0.3, gain_spread=0.2, asymmetry=0.1)
    first, second = (clone(model).set_params(device=device).fit(X, Y) for _ in range(2))
    assert_array_equal(weights(first), weights(second))
    assert set(np.unique(weights(first) * 128)) <= set(range(-64, 129))
    assert first.score(X_TEST, Y_TEST) > 0.6


def one_step(**device):
    """Return the weights after a single step of +1 on the even inputs and -1 on the odd ones."""
    model = ns.Perceptron(init="zeros", learning_rate=1, device=ns.Device(**device), random_state=0)
    return model.partial_fit([[1, -1] * 20_000], [1], classes=[0, 1])


def test_each_imperfection_has_its_size():
    assert one_step(asymmetry=0.25).coef_[0, :2].tolist() == [1.25, -0.75]
    assert one_step(decay=0.25).intercept_.tolist() == [0.75]
    for imperfection in "noise", "gain_spread":
        steps = one_step(**{imperfection: 0.1}).coef_[0] * ([1, -1] * 20_000)
        assert (steps.mean(), steps.std()) == pytest.approx((1, 0.1), abs=0.002)
        assert abs(np.corrcoef(steps[1:], steps[:-1])[0, 1]) < 0.02


def test_gain_stays_with_its_weight_and_noise_does_not():
    for imperfection, cancels in ("gain_spread", True), ("noise", False):
        undone = one_step(**{imperfection: 0.1}).partial_fit([[1, -1] * 20_000], [0])
        assert np.allclose(undone.coef_, 0) == cancels


def test_weights_decay_without_a_lesson():
    model = one_step(decay=0.5).partial_fit([[1, -1] * 20_000] * 3, [1] * 3)
    assert_allclose(abs(model.coef_), 0.5**4)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_levels_that_swallow_every_step_give_a_warning(method):
    with pytest.warns(ns.PrecisionWarning, match="more levels"):
        getattr(ns.Perceptron(device=ns.Device(limits=1, levels=5), **COMMON), method)(X, Y)


def test_nested_parameters_leave_the_preset_alone():
    assert ns.MarkI().set_params(device__noise=0.1).device == ns.Device(limits=1, noise=0.1)
    assert ns.potentiometer.noise == 0
    with pytest.raises(ValueError, match="one of limits"):
        ns.LVQ().set_params(device__nois=0.1)


@pytest.mark.parametrize("precision", ["s8/6", "float16", None])
def test_bits_flip_at_the_given_rate(precision):
    model = ns.LVQ(prototypes_per_class=20, precision=precision, scale=(0, 20), epochs=0).fit(X, Y)

    def bits(model):
        kind = {"s8/6": np.int8, "float16": np.float16, None: np.float64}[precision]
        return np.unpackbits(model.network_.parts.units.weights.astype(kind).view(np.uint8))

    before = bits(model)
    # Half of the stuck bits are stuck at the value that they had.
    for fault in {"flipped": 0.02}, {"stuck": 0.04}:
        changed = before != bits(model.with_faults(**fault, random_state=0))
        assert changed.mean() == pytest.approx(0.02, rel=0.08)
    assert_array_equal(bits(model.with_faults()), before)


def test_learning_heals_flipped_bits_and_not_stuck_ones():
    model = ns.Perceptron(precision="s10/6", scale="minmax", epochs=20, random_state=0).fit(X, Y)
    flipped, stuck = (
        model.with_faults(**{kind: 0.05}, random_state=0) for kind in ("flipped", "stuck")
    )
    hurt = flipped.score(X_TEST, Y_TEST)
    with quiet():
        for _ in range(60):
            flipped.partial_fit(X, Y)
        stuck.partial_fit(X, Y)
    assert hurt < 0.5 < 0.85 < flipped.score(X_TEST, Y_TEST)
    mask, ones = stuck.network_.stuck["units", "weights"]
    assert_array_equal(stuck.network_.parts.units.weights & mask.astype(int), ones)


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_a_share_of_the_units_dies(learner):
    rows, _, labels, _ = split("iris")
    model = getattr(ns, learner)(scale="minmax", random_state=0).fit(rows, labels)
    faulty = model.with_faults(dead=0.34, random_state=0)
    axis = 0 if learner == "MarkI" else 1

    def living(net):  # Where there are hidden layers, it is their units that die.
        return net.network_.parts.layers[0].weights.any(axis).sum()

    alive = living(faulty)
    assert alive == pytest.approx(0.66 * living(model), abs=0.6, rel=0.1)
    assert len(faulty.predict(rows)) == len(rows)
    if learner in ("Perceptron", "SingleLayerNet", "LVQ", "MLP", "MLPRegressor"):
        assert living(faulty.partial_fit(rows, labels)) == alive

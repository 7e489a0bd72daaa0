"""The novelty detector: its arithmetic, its false alarms, and far readings."""

import numpy as np
import pytest
import slow
from effort import share_of_examples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from slow import ROUND
from slow_novelty import Detector
from strategies import formats
from support import quiet

import neurosim as ns
from neurosim.training.tails import upper_level


def normal(rows, seed=0, width=5):
    """Return rows from three clusters, with two decimals."""
    random = np.random.default_rng(seed)
    return (random.normal(20, 1, (rows, width)) + 4 * random.integers(0, 3, (rows, 1))).round(2)


NEW = normal(20_000, seed=99)


def alarms(model, rows=NEW):
    return np.mean(model.predict(rows) == -1)


@share_of_examples(1 / 5)
@given(
    st.fixed_dictionaries(
        {
            "input": st.sampled_from(["s4/2", "s8/6:floor", "u7/6", "s12/10:stochastic"]),
            "weight": formats((3, 20), (1, 4)),
            "rate": formats((5, 12), (0, 2), ROUND),
        },
        optional={
            "update": formats((3, 20)),
            "difference": formats((4, 20), (1, 4), ROUND),
            "product": formats((4, 20), (0, 4), ROUND),
        },
    ),
    st.sampled_from([1, 3]),
    st.sampled_from([0.125, 0.3, 0.5]),
    st.integers(0, 1000),
)
def test_learning_from_empty_equals_the_slow_model(precision, prototypes, false_alarms, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(0.6, 0.15, (90, 2)) * random.choice([1, 1, 1, 1, 1, 1, 1, -2, 5], (90, 1))
    given = dict(learning_rate=0.3, epochs=0, shuffle=False, scale=None, random_state=0)
    model = ns.Novelty(false_alarms, prototypes=prototypes, precision=precision, **given)
    with quiet():
        chip = slow.Chip(model.fit(rows).precision_, 0)
        chip.load("weight", np.zeros((prototypes, 2)))  # Even these casts draw random numbers.
        detector = Detector(chip, prototypes, false_alarms, 0.3)
        for chunk in np.split(rows, [1, 2, 9, 30, 31, 60]):
            expected = sum(detector.step(row) for row in chunk)
            assert model.partial_fit(chunk).errors_[-1] == expected
            assert model.threshold_ == detector.threshold
    learned = slow.values(detector.prototypes)
    assert model.prototypes_[: len(learned)].tolist() == learned


@pytest.mark.parametrize("precision", [None, 5, 8, "float16"])
@pytest.mark.parametrize(("rows", "fits"), [(60, 12), (400, 4), (9000, 1)])
def test_new_normal_rows_raise_the_wanted_share_of_alarms(precision, rows, fits):
    model = ns.Novelty(0.05, precision=precision, random_state=0)
    shares = [alarms(model.fit(normal(rows, seed)), NEW[:4000]) for seed in range(fits)]
    assert 0.03 < np.mean(shares) < 0.065


def test_too_few_rows_to_show_the_quantile_do_not_raise_more_alarms():
    models = [ns.Novelty(precision=8, random_state=0).fit(normal(30, seed)) for seed in range(20)]
    assert np.mean([alarms(model, NEW[:2000]) for model in models]) < 0.015
    assert np.mean([alarms(model, np.add(NEW[:100], [9, -9, 0, 0, 0])) for model in models]) > 0.8


@pytest.mark.parametrize("count", [12, 400])
def test_a_level_is_exceeded_with_the_wanted_chance(count):
    samples = 1 + np.random.default_rng(0).pareto(4, (3000, count))
    chances = [upper_level(values, 0.02) ** -4 for values in samples]
    assert np.mean(chances) == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize("bits", [4, 6, 12])
def test_rounding_after_training_adds_no_alarms(bits):
    model = ns.Novelty(0.05, random_state=0).fit(normal(3000))
    rounded = model.with_precision(bits)
    assert 0.01 < alarms(rounded) < 1.1 * alarms(model)
    assert rounded.with_precision(rounded.precision_).threshold_ == rounded.threshold_


@pytest.mark.parametrize("precision", [None, 8])
def test_an_empty_detector_finds_its_threshold_on_site(precision):
    model = ns.Novelty(0.02, epochs=0, precision=precision, scale=(10, 40), random_state=0)
    assert alarms(model.fit(normal(20))) == 1
    shares = [alarms(model.partial_fit(normal(800, seed))) for seed in range(12)]
    assert 0.015 < np.mean(shares[1:]) < 0.025
    assert max(shares) < 0.04


def test_a_new_state_becomes_normal_once_it_is_learned():
    model = ns.Novelty(precision=8, random_state=0).fit(normal(2000))
    shifted = np.random.default_rng(1).normal([20, 28, 20, 28, 24], 1, (6000, 5))
    assert alarms(model, shifted) > 0.99
    model.partial_fit(np.vstack([shifted[:3000], normal(3000, seed=1)]))
    assert max(alarms(model, shifted[3000:]), alarms(model)) < 0.03


def test_a_long_stay_in_a_quiet_state_leaves_the_others_normal():
    model = ns.Novelty(precision=8, random_state=0).fit(normal(2000))
    model.partial_fit(np.random.default_rng(1).normal(24, 0.2, (6000, 5)))
    assert alarms(model) < 0.02


@pytest.mark.parametrize(
    ("precision", "scale"),
    [
        *[(each, "minmax") for each in (None, 3, 8, "u8/8", "s8/7", "s8/7:wrap", "float8_e4m3fn")],
        *[(each, scale) for each in (None, 8) for scale in (None, "standard", (0, 50))],
        ("float16", None),
        ({"input": 8, "weight": 8, "output": "u8/12"}, "minmax"),
    ],
    ids=str,
)
def test_a_far_reading_is_novel_in_any_column(precision, scale):
    # Among so many columns, one that is clipped adds too little to the distance.
    rows = np.c_[normal(300, width=60), np.full(300, 7)]
    with quiet():
        model = ns.Novelty(precision=precision, scale=scale, random_state=0).fit(rows)
        usual = rows[model.score_samples(rows).argmax()]
        for reading in -1e9, -60, 100, 1e9:
            far = np.where(np.eye(61), reading, usual)
            assert_array_equal(model.predict(far), -1)
            assert (model.decision_function(far) < 0).all()
        assert model.predict([usual, [*usual[:-1], 8]]).tolist() == [1, -1]


def test_rare_huge_readings_leave_the_others_their_codes():
    rows = normal(4000)
    rows[:5, 0] = 1e6
    model = ns.Novelty(precision=8, random_state=0).fit(rows)
    assert alarms(model, np.add(NEW, [9, 0, 0, 0, 0])) > 0.99
    assert alarms(model) < 0.02


def test_inputs_that_cannot_show_a_far_reading_are_reported():
    with pytest.raises(ns.PrecisionError, match="wraps, so a far reading"):
        ns.Novelty(precision="s12/4:wrap", scale=None).fit(NEW[:50])
    with pytest.raises(ValueError, match="cannot be 'sigmoid'"):
        ns.Novelty(scale="sigmoid").fit(NEW[:50])
    with pytest.warns(ns.PrecisionWarning, match="such rows are always novel"):
        ns.Novelty(scale=(18, 22)).fit(NEW[:200])


@pytest.mark.parametrize("share", [0, 0.6, "few"])
def test_a_bad_share_is_refused(share):
    with pytest.raises(ValueError, match="false_alarms"):
        ns.Novelty(share).fit(NEW[:50])

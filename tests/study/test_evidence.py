"""A sweep claims only what its seeds show."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from support import command, quiet, split

import neurosim as ns
from neurosim.study.evidence import Loss
from neurosim.study.experiment import Experiment
from neurosim.study.sweep.needs import Ladder, Rung

WINE, DIGITS = load_wine(return_X_y=True), load_digits(return_X_y=True)
LVQ = ns.LVQ(scale="minmax", epochs=5)


def test_the_interval_is_that_of_a_t_test():
    losses = np.random.RandomState(0).normal(0.01, 0.02, 12)
    expected = stats.ttest_1samp(losses, 0).confidence_interval()
    assert Loss.of(losses)[1:3] == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        ([[0, 0], [0.2, 0.2], [0, 0.04], [0, 0], [0, 0.04]], (4, 5)),  # The first passes by luck.
        ([[0.2, 0.2], [0, 0]], (3, 3)),
        ([[0, 0], [0, np.nan]], None),
        ([[0.2, 0.2], [0, 0.01]], None),  # Not shown to differ is not shown to be as good.
        ([[0]], None),
    ],
)
def test_a_need_runs_from_the_first_open_width_to_the_first_shown(losses, expected):
    rungs = [
        Rung(bits, Loss.of(own), {}, [{"weight": "s8/6"}]) for bits, own in enumerate(losses, 2)
    ]
    need = Ladder(rungs, 0.01).need
    assert (need and (need.least, need.bits)) == expected


def test_seeds_are_added_only_where_the_answer_is_open():
    result = ns.sweep(LVQ, *WINE, precisions=[2, 8, 14, 16, 20], tolerance=0.005, tune=False)
    seeds, need = result.summary["seeds"].tolist(), result.needs()["nearest_even"]
    assert max(seeds) > 10
    assert seeds[-1] < max(seeds)
    own = result.table[result.table["precision"] == need.bits]
    assert need.loss == Loss.of(own["float_score"] - own["score"])
    assert need.loss.high <= 0.005
    assert str(need.loss) in str(result)
    assert len(ns.sweep(LVQ, *WINE, precisions=[2, 8], seeds=[4, 9]).table) == 4


def test_a_tuned_need_is_narrower_and_holds_on_fresh_seeds():
    model = clone(LVQ).set_params(learning_rate=2**-7, epochs=10)
    result = ns.sweep(model, *DIGITS, precisions=range(3, 13), seeds=10)
    tuned = result.needs("tuned")
    assert list(tuned) == ["nearest_even", "stochastic"]
    assert tuned["nearest_even"].bits < result.needs()["nearest_even"].bits
    assert len(result.table) == 100
    losses = []
    for seed in range(100, 110):
        rows, new_rows, labels, truth = split("digits", seed)
        with quiet():
            twin, own = (
                clone(model).set_params(random_state=seed, **changes).fit(rows, labels)
                for changes in ({}, tuned["nearest_even"].parameters)
            )
        losses.append(twin.score(new_rows, truth) - own.score(new_rows, truth))
    assert np.mean(losses) <= 0.01


def test_a_rate_is_judged_on_other_rows_than_it_was_chosen_on():
    seen = []

    def scorer(model, rows, truth):
        seen.append(set(map(bytes, rows)))
        return model.score(rows, truth)

    experiment = Experiment(LVQ, *DIGITS, scoring=scorer)
    experiment.for_tuning().baseline(0)
    experiment.score_beside_tuning(experiment.baseline(3))
    choosing, held_out, judging = seen
    assert len(choosing) == 360
    assert judging == held_out - choosing != held_out


def test_each_point_of_a_grid_has_its_own_twin_and_need():
    vary = {"prototypes_per_class": [1, 8], "precision__weight": ["u2/2", "u12/12", "u16/16"]}
    result = ns.sweep(LVQ, *DIGITS, precisions=[16], vary=vary, seeds=4)
    rows, new_rows, labels, truth = split("digits")
    for row in result.table.query("seed == 0").itertuples():
        twin = clone(LVQ).set_params(prototypes_per_class=row.prototypes_per_class, random_state=0)
        assert row.float_score == twin.fit(rows, labels).score(new_rows, truth)
        assert row.precision == {"input": 16, "weight": row.precision__weight}
        assert row.units == 10 * row.prototypes_per_class
        assert row.memory_bits == row.units * 64 * ns.parse_format(row.precision__weight).bits
    needs = result.needs()
    assert [need.bits for need in needs.values()] == [12, 12]
    assert needs["nearest_even, prototypes_per_class=8"].parameters["prototypes_per_class"] == 8
    ax = result.plot()
    assert ax.images[0].get_array().shape == (2, 3)
    assert len(ax.lines) == 8  # The outline of a block of two by two.


def test_powers_of_two_get_a_logarithmic_axis():
    for rates, scale in ([1 / 32, 1 / 8, 1 / 4], "log"), ([0.1, 0.2, 0.3], "linear"):
        result = ns.sweep(LVQ, *WINE, precisions=[8], vary={"learning_rate": rates}, seeds=2)
        assert result.plot().get_xscale() == scale


def test_a_second_vary_makes_a_grid(tmp_path):
    vary = "--vary", "epochs=1,2", "--vary", "precision.weight=6-8"
    for _ in range(2):  # The table is known again as an earlier output.
        done = command("sweep", "wine", "--model", "lvq", *vary, "--seeds", 2, "--out", tmp_path)
        assert done.exit_code == 0
    assert len((tmp_path / "results.csv").read_text().splitlines()) == 1 + 2 * 3 * 2


@pytest.mark.parametrize("precision", [None, 12])
def test_lvq_learns_a_class_that_appears_late(precision, tmp_path):
    X, y = ns.make_stream("new", random_state=0)
    model = ns.LVQ(precision=precision, random_state=0).partial_fit(X[:50], y[:50], [0, 1, 2])
    ns.save(model, tmp_path / "model.npz")
    model = ns.load(tmp_path / "model.npz")
    assert (model.awaited_, 2 in model.predict(X)) == ([2], False)
    ns.save(model.partial_fit(X[50:-50], y[50:-50]), tmp_path / "model.npz")
    assert ns.load(tmp_path / "model.npz").score(X[-50:], y[-50:]) > 0.95
    table = ns.sweep(ns.LVQ(), X, y, precisions=[12], chunk_size=50, seeds=2).table
    assert table["score"].min() > 0.9

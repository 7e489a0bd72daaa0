"""A sweep claims only what its seeds show."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from support import command, quiet, split

import neurosim as ns
from neurosim.reports.report import Origin
from neurosim.study.candidates import Candidate
from neurosim.study.evidence import ENOUGH, Loss, SeedPlan
from neurosim.study.experiment import Experiment, Rows
from neurosim.study.runs import Run, Setup
from neurosim.study.sweep.needs import Widths
from neurosim.study.wording import Wording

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
    def candidate(own):
        runs = [Run(seed, 1 - loss, 1 - loss) for seed, loss in enumerate(own)]
        return Candidate(Setup(), runs, [Run(run.seed, 1, 1) for run in runs], 0.01, 1, True)

    widths = Widths(dict(enumerate(map(candidate, losses), 2)))
    assert (widths.bits and (widths.contenders[0], widths.bits)) == expected


@pytest.mark.parametrize("deviation", [0.002, 0.01, 0.03])
def test_adding_seeds_while_there_is_hope_passes_few_losses_beyond_the_tolerance(deviation):
    random, plan, passed = np.random.default_rng(0), SeedPlan("auto"), 0
    for losses in random.normal(0.0101, deviation, (2000, plan.most)):
        seeds = len(plan.first)
        while plan.may_show_enough(loss := Loss.of(losses[:seeds], plan.looks), 0.01, patient=True):
            seeds *= 2
        passed += loss.verdict(0.01) == ENOUGH
    assert passed <= 2000 / 40


def test_a_close_call_gets_few_seeds_and_a_noisy_tie_gets_many():
    noise, plan = np.tile([-1, 1], 20), SeedPlan("auto")
    assert not plan.may_show_enough(Loss.of(0.008 + 0.006 * noise, plan.looks), 0.01)
    assert plan.may_show_enough(Loss.of(0.03 * noise, plan.looks), 0.01)
    assert not plan.may_show_enough(Loss.of(0.1 * noise, plan.looks), 0.01)


@pytest.mark.parametrize(
    ("losses", "unbiased_losses", "expected"),
    [
        (
            [-0.015, -0.017],
            None,
            "91.6% accuracy, 1.6 points above float64's 90.0% (± 0.08, 10 runs)",
        ),
        ([0, 0], None, "90.0% accuracy, level with float64's 90.0% (± 0.0, 10 runs)"),
        # This interval is lopsided, and a ± of its longer side would reach beyond the tolerance.
        ([0.005, 0.005], [-0.01, -0.01], "(10 runs put the loss between -1.0 and 0.5 points)"),
    ],
)
def test_a_result_reads_as_its_verdict_says(losses, unbiased_losses, expected):
    pairs = list(zip(losses, unbiased_losses or losses, strict=True)) * 5
    runs = [Run(seed, 0.9 - loss, 0.9 - unbiased) for seed, (loss, unbiased) in enumerate(pairs)]
    twins = [Run(run.seed, 0.9, 0.9) for run in runs]
    words = Wording(Experiment(LVQ, *WINE), Origin("", []))
    assert words.result(Candidate(Setup(), runs, twins, 0.01, 1, True)).endswith(expected)


def test_a_tolerance_in_points_is_refused_for_an_accuracy_but_not_for_decibels():
    with pytest.raises(ValueError, match=r"2 points, give 0\.02"):
        ns.sweep(LVQ, *WINE, precisions=[8], tolerance=2)
    assert Experiment(ns.LMS(), *WINE).score.tolerance(2) == 2


def test_seeds_are_added_only_where_the_answer_is_open():
    result = ns.sweep(LVQ, *DIGITS, precisions=[2, 6, 7, 8, 14, 20], tune=False)
    seeds, need = result.summary["seeds"].tolist(), result.needs()["nearest_even"]
    assert seeds[0] == seeds[-1] == 5 < need.loss.seeds
    own = result.table[result.table["precision"] == need.bits]
    assert need.loss.mean == pytest.approx((own["float_score"] - own["score"]).mean())
    assert need.loss.high <= 0.01
    assert len(ns.sweep(LVQ, *WINE, precisions=[2, 8], seeds=[4, 9]).table) == 4


def scores_by_hand(model, need, seeds, purpose="learning"):
    """Return the mean scores of a need's table of formats, and of its float64 model."""
    scores = []
    for seed in seeds:
        rows, new_rows, labels, truth = split("digits", seed)
        start = clone(model).set_params(random_state=seed)
        twin = clone(start).set_params(**need.float_parameters).fit(rows, labels)
        with quiet():
            if purpose == "inference":
                own = twin.with_precision(need.formats)
            else:
                own = start.set_params(**need.parameters | {"precision": need.formats})
                own.fit(rows, labels)
            scores.append([each.score(new_rows, truth) for each in (own, twin)])
    return np.mean(scores, axis=0)


@pytest.fixture(scope="module")
def swept():
    return ns.sweep(LVQ, *DIGITS, precisions=range(3, 13))


@pytest.mark.parametrize("purpose", ["learning", "inference", "tuned"])
def test_the_formats_of_a_need_earned_its_score_and_hold_on_fresh_seeds(swept, purpose):
    for need in swept.needs(purpose).values():
        earned = scores_by_hand(LVQ, need, range(need.loss.seeds), purpose)
        assert earned == pytest.approx([need.score, need.float_score])
        own, twin = scores_by_hand(LVQ, need, range(1000, 1060), purpose)
        assert twin - own <= 0.01


def test_float64_is_tuned_too_and_better_settings_are_pointed_out(swept):
    as_set, tuned = swept.needs()["nearest_even"], swept.needs("tuned")
    assert list(tuned) == ["nearest_even", "stochastic"]
    assert tuned["nearest_even"].float_score > as_set.float_score + 0.02
    assert "Other settings do much better" in str(swept)
    assert swept.baseline == pytest.approx(np.bincount(DIGITS[1]).max() / len(DIGITS[1]), abs=0.002)


def test_settings_that_the_user_gave_are_kept():
    model = ns.LVQ(scale="minmax", epochs=5, rule="hybrid", learning_rate=2**-4)
    result = ns.sweep(model, *DIGITS, precisions=[12], seeds=10)
    assert result.needs("tuned")["nearest_even"].parameters.keys() <= {"precision", "schedule"}


def test_a_model_that_is_no_better_than_the_baseline_is_called_so():
    random = np.random.default_rng(0)
    X, y = random.uniform(size=(300, 4)), random.uniform(size=300) < 0.2
    model = ns.Perceptron(precision=8, epochs=5)
    for result in ns.compare(model, X, y), ns.sweep(model, X, y, precisions=[8], tune=False):
        assert result.baseline == pytest.approx(1 - y.mean(), abs=0.01)
        assert "This model is no better than the baseline" in str(result)


def test_rounding_that_beats_float64_is_explained():
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    X = np.clip(0.35 + 0.3 * y[:, None] + random.normal(0, 0.25, (600, 2)), 0, 1)
    # In float64 this rate is far too high. A narrow format cuts every update down to size.
    model = ns.LVQ(learning_rate=0.5, schedule="constant", prototypes_per_class=1, rule="hybrid")
    precision = {"input": 8, "weight": "s12/10", "update": "s4/10"}
    result = ns.compare(model.set_params(precision=precision), X, y)
    assert "Rounding beats float64 here" in str(result)


def test_a_choice_must_also_hold_on_rows_that_did_not_score_it():
    seen = []

    def scorer(model, rows, truth):
        seen.append(set(map(bytes, rows)))
        return model.score(rows, truth)

    experiment = Experiment(LVQ, *DIGITS, scoring=scorer)
    experiment.on(Rows.CHOOSING).twin(0)
    experiment.twin(3)
    choosing, held_out, unbiased = seen
    assert len(choosing) == 360
    assert unbiased == held_out - choosing != held_out
    lucky = [Run(seed, 1, 0.9 + seed / 1000) for seed in range(10)]
    twins = [Run(seed, 1, 1) for seed in range(10)]
    assert Candidate(Setup(), lucky, twins, 0.01, 1, True).verdict != ENOUGH


def test_each_point_of_a_grid_has_its_own_twin_and_need():
    vary = {"prototypes_per_class": [1, 8], "precision__weight": ["u2/2", "u12/12", "u16/16"]}
    result = ns.sweep(LVQ, *DIGITS, precisions=[16], vary=vary, seeds=4)
    rows, new_rows, labels, truth = split("digits")
    for row in result.table.query("seed == 0").itertuples():
        twin = clone(LVQ).set_params(prototypes_per_class=row.prototypes_per_class, random_state=0)
        assert row.float_score == twin.fit(rows, labels).score(new_rows, truth)
        assert row.precision == {"stored": 16, "weight": row.precision__weight}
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

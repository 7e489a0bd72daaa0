import copy

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import r2_score, recall_score
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import minmax_scale
from small_designs import design_among, only
from support import command, needs, quiet, split

import neurosim as ns
from neurosim.study.design.budget import Budget
from neurosim.study.design.choice import best_retrained
from neurosim.study.design.search import FALLS_SHORT, ONE_ANSWER, Contender
from neurosim.study.experiment import Experiment
from neurosim.study.runs import Setup

X, X_TEST, Y, Y_TEST = split("wine")


@pytest.fixture(scope="module")
def wine():
    """Return the one design in these tests that searches among all classifiers."""
    return ns.design(X, Y, target="cortex-m0", ram=130, test=(X_TEST, Y_TEST))


def test_a_design_keeps_its_budget_and_gives_its_score_on_the_test_rows(wine):
    assert ns.estimate(wine.model, "cortex-m0").ram_bytes == wine.resources.ram_bytes <= 130
    assert wine.score == wine.model.score(X_TEST, Y_TEST) > 0.9
    assert wine.table["learner"].nunique() == 5
    assert not wine.table["fits"].all()
    assert wine.front.groupby("learner")["score"].is_monotonic_increasing.all()


def test_a_design_that_says_it_learns_recovers_from_a_drift_class_after_class(wine):
    drift = X.std(axis=0) * np.resize([1, 1, -1], 13)
    order, model = np.argsort(Y, kind="stable"), copy.deepcopy(wine.model)
    before = model.score(X_TEST + drift, Y_TEST)
    with quiet():
        for _ in range(10):
            model.partial_fit(X[order] + drift, Y[order])
    assert wine.learns
    assert model.score(X_TEST + drift, Y_TEST) > before + 0.05


def test_the_test_rows_have_no_say_in_the_choice():
    right, wrong = (
        design_among([ns.Perceptron, ns.LVQ], X, Y, ram=100, test=(X_TEST, truth))
        for truth in (Y_TEST, np.roll(Y_TEST, 1))
    )
    assert right.score > wrong.score + 0.3
    assert repr(right.model) == repr(wrong.model)
    assert right.table.equals(wrong.table)


def test_it_says_so_when_nothing_fits():
    with pytest.raises(ValueError, match=r"nothing fits 20 bytes of RAM .* takes about \d\d"):
        design_among([ns.Perceptron], X, Y, target="atmega328p", ram=20)
    with pytest.raises(ValueError, match="atmega328p has only 2,048 bytes of RAM"):
        ns.design(X, Y, target="atmega328p", ram=8192)
    with pytest.raises(ValueError, match="luts is no budget for cortex-m0"):
        ns.design(X, Y, target="cortex-m0", luts=500)


@needs("gcc")
def test_the_command_writes_a_proved_design(tmp_path):
    with only(ns.LVQ):
        options = "--target", "cortex-m0", "--ram", "0.1k", "--out", tmp_path
        result = command("design", "iris", *options)
    assert "The self-test passed on this computer: on 30 rows" in result.output
    report = (tmp_path / "report.html").read_text("utf-8")
    for heading in "Score against memory", "Confusion matrix", "How this design was checked":
        assert f"<h2>{heading}</h2>" in report
    assert ns.estimate(ns.load(tmp_path / "model.npz"), "cortex-m0").ram_bytes <= 102


def test_a_minimum_for_a_chip_takes_no_more_than_the_uniform_width():
    model, (rows, _, labels, _) = ns.LVQ(scale="minmax", epochs=2), split("iris")
    options = dict(target="cortex-m0", tolerance=0.08, tune=False)
    answer = ns.minimize_bits(model, rows, labels, **options).learning
    assert answer.cost <= answer.uniform_cost
    with quiet():  # The least formats may clip values on purpose.
        chosen = model.set_params(**answer.parameters).fit(rows, labels)
    assert answer.resources.ram_bytes == ns.estimate(chosen, "cortex-m0").ram_bytes


def test_a_design_keeps_its_score_when_it_goes_on_learning():
    rows, new_rows, labels, truth = split("digits")
    result = design_among([ns.LVQ], rows, labels, ram=1500, test=(new_rows, truth))
    assert "The model goes on learning on the chip, at a learning rate of " in repr(result)
    with quiet():
        for _ in range(3):
            result.model.partial_fit(rows, labels)
    assert result.model.score(new_rows, truth) > result.score - 0.02


def test_whole_numbers_may_be_values_to_follow():
    counts = np.random.default_rng(0).integers(-500, 500, 600)
    line, echo = ns.delay_line(counts, 3), np.convolve(counts, [2, -1])[:600]
    for rows, options in (line.copy(), {}), (counts, {"taps": 3}), (line[:, ::-1], {"real": True}):
        result = design_among([ns.LMS, ns.LVQ], rows, echo, scale=None, **options)
        assert isinstance(result.model, ns.LMS)
        assert result.score > 30
        assert result.learns


@needs("qemu-arm")
def test_the_compiler_has_the_last_word_on_flash():
    with only(ns.LVQ, ns.Perceptron):
        result = ns.design(*split("iris")[::2], target="cortex-m0", flash=749)
    assert result.resources.flash_bytes <= 749 < ns.estimate(result.model, "cortex-m0").flash_bytes


def overlapping(shares, rows, seed=0):
    """Return rows whose classes differ by two standard deviations in a feature of their own."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), rows, p=shares)
    return random.standard_normal((rows, 4)) + 1.4 * np.eye(4)[labels], labels


@pytest.mark.parametrize("shares", [(0.97, 0.03), (0.48, 0.48, 0.04)])
def test_a_design_finds_a_rare_class_and_goes_on_finding_it(shares):
    (rows, labels), (new_rows, truth) = overlapping(shares, 1000), overlapping(shares, 4000, 1)
    result = design_among([ns.LVQ], rows, labels, ram=100, test=(new_rows, truth))
    recalls = recall_score(truth, result.model.predict(new_rows), average=None)
    assert recalls.min() > 0.45
    assert result.score == result.model.score(new_rows, truth)
    text = " ".join(result.conclusion)
    assert all(f"{recall:.0%} of class {label} (" in text for label, recall in enumerate(recalls))
    assert f"has an accuracy of {np.mean(truth == np.bincount(labels).argmax()):.1%}" in text
    assert "better than the baseline" not in text
    assert result.learns
    with quiet():
        result.model.partial_fit(rows, labels)
    assert recall_score(truth, result.model.predict(new_rows), average=None).min() > 0.4


def test_a_class_of_one_row_is_said_to_be_untested():
    labels = np.array(["lone", *Y[1:].astype(str)])
    assert "no example of lone." in repr(design_among([ns.Perceptron], X, labels))


def test_a_final_fit_that_fails_its_check_gives_way_whatever_the_confirming_rows_say():
    def contender(learner, **settings):
        setup = Setup(8, shared={"scale": "minmax", **settings}, learner=learner)
        return Contender(setup, 0.95, 3, 100, {}, True)

    chip = ns.TARGETS["cortex-m0"]
    for truth in Y_TEST, np.roll(Y_TEST, 1):
        one_answer = contender(ns.LVQ, init=np.eye(3, 13) * [[0], [9], [9]], prototypes_per_class=1)
        one_answer.setup.shared.update(learning_rate=2**-10, epochs=1)
        weak = contender(ns.FuzzyARTMAP, max_categories=3, vigilance=0.95)
        sound = contender(ns.LVQ)
        whole = Experiment(ns.LVQ(), X, Y, test=(X_TEST, truth))
        budget = Budget(chip, {}, learns=False)
        chosen = best_retrained([one_answer, weak, sound], whole, whole.score, budget)
        assert chosen.contender is sound
        assert (one_answer.fault, weak.fault) == (ONE_ANSWER, FALLS_SHORT)


def test_a_model_with_one_answer_never_ships():
    with pytest.raises(ValueError, match="every model that fits gives one answer"):
        design_among([ns.LVQ], np.ones((60, 2)), np.arange(60) % 2, ram=100)
    with pytest.raises(ValueError, match="all rows have the same label or target"):
        ns.design(X, np.full(len(X), 0.1), target="cortex-m0")


def test_the_smallest_lvq_is_about_as_good_as_the_means_of_the_classes():
    rows, labels = make_classification(
        1500, 10, n_informative=8, n_classes=24, n_clusters_per_class=2, random_state=0
    )
    table = design_among([ns.LVQ], rows, labels, ram=1000).table
    means = NearestCentroid().fit(scaled := minmax_scale(rows), labels).score(scaled, labels)
    assert table["units"].min() == 24
    assert table["score"].min() > means - 0.08


def test_a_regressor_earns_nothing_by_an_offset_and_gives_its_rmse():
    random = np.random.default_rng(0)
    rows = random.uniform(-1, 1, (900, 3))
    values = rows @ [1, -0.5, 0.2] + 0.3 * random.standard_normal(900) + 10
    test = rows[600:], values[600:]
    with only(ns.LMS, bits=(16,)):
        result = ns.design(rows[:600], values[:600], target="cortex-m0", test=test)
    answers = result.model.predict(test[0])
    explained, error = r2_score(test[1], answers), np.sqrt(np.mean((test[1] - answers) ** 2))
    assert explained > 0.75
    assert result.score == pytest.approx(-10 * np.log10(1 - explained))
    assert -0.1 < result.baseline <= 0
    text = " ".join(result.conclusion)
    assert f"root-mean-square error is {error:.4g} " in text
    assert f"R² is {explained:.3f}." in text


def test_a_curved_target_gets_a_hidden_layer():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    y = np.abs(X).sum(axis=1)  # No straight line explains any of this.
    result = design_among([ns.LMS, ns.MLPRegressor], X, y, target="cortex-m4", ram=512)
    assert isinstance(result.model, ns.MLPRegressor)
    assert result.resources.ram_bytes <= 512
    assert result.model.score(X, y) > 0.9

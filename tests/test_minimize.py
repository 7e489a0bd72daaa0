import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine
from support import quiet, split

import neurosim as ns
from neurosim.study.cost import take_inventory
from neurosim.study.experiment import Experiment

WINE = load_wine(return_X_y=True)
LVQ = ns.LVQ(scale="minmax", epochs=5)


def test_the_answers_hold_on_other_splits_and_beat_uniform_widths(tmp_path):
    model = ns.LVQ(scale="minmax", epochs=8)
    result, scores = (
        ns.minimize_bits(model, *load_digits(return_X_y=True), tolerance=0.02, seeds=3),
        [],
    )
    for seed in range(50, 56):
        rows, test_rows, labels, truth = split("digits", seed)
        twin = model.set_params(precision=None, random_state=seed).fit(rows, labels)
        with quiet():
            rounded = twin.with_precision(result.inference.precision)
            row = [twin.score(test_rows, truth), rounded.score(test_rows, truth)]
            scores.append(
                [
                    *row,
                    model.set_params(precision=result.precision)
                    .fit(rows, labels)
                    .score(test_rows, truth),
                ]
            )
    twin, rounded, trained = np.mean(scores, axis=0)
    assert min(rounded, trained) > twin - 0.02
    assert result.inference.cost < result.learning.cost < 0.8 * result.learning.uniform_cost
    assert result.learning.interval[0] < result.learning.score < result.learning.interval[1]
    front = result.learning.front
    assert front["cost"].is_monotonic_increasing & front["score"].is_monotonic_increasing
    result.report(tmp_path / "report.html")
    assert "fixed(" in (tmp_path / "report.html").read_text()


def test_the_confirmation_uses_rows_and_seeds_of_its_own(monkeypatch):
    X, y = WINE
    used, baseline = {True: (set(), set()), False: (set(), set())}, Experiment.baseline

    def noting(self, seed):
        seeds, seen = used[self.test is not None]
        seeds.add(seed)
        seen.update(map(tuple, self.split(seed).X_test if self.test else self.X))
        return baseline(self, seed)

    monkeypatch.setattr(Experiment, "baseline", noting)
    ns.minimize_bits(LVQ, X, y, tolerance=0.05, seeds=2)
    for confirming, searching in zip(used[True], used[False], strict=True):
        assert confirming
        assert not confirming & searching


def test_pins_modes_and_costs_are_obeyed():
    def memory(inventory):
        return inventory.memory_bits

    result = ns.minimize_bits(
        LVQ,
        *WINE,
        tolerance=0.05,
        pin={"input": "u12/12"},
        rounding="nearest_up",
        cost=memory,
        seeds=2,
    )
    assert result.precision["input"] == "u12/12"
    assert {
        form.partition(":")[2] for name, form in result.precision.items() if name != "input"
    } == {"nearest_up"}
    formats = result.learning.formats
    assert result.learning.cost == 9 * 13 * formats["weight"].bits + 13 * 12
    assert "rate" not in result.inference.formats


def test_it_says_when_nothing_meets_the_tolerance(tmp_path):
    result = ns.minimize_bits(LVQ, *WINE, pin={"input": "u2/-2"}, seeds=2)
    assert result.precision is None
    assert "no datapath meets the tolerance" in str(result)
    result.report(tmp_path / "report.html")


@pytest.mark.parametrize(
    "learner", ["SingleLayerNet", "FuzzyART", "FuzzyARTMAP", "FuzzyCMeans", "MarkI", "TRACED"]
)
def test_every_learner_can_be_minimized(learner):
    X, y = load_iris(return_X_y=True)
    model = getattr(ns, learner)(scale="minmax")
    model.set_params(**{"epochs": 3} if learner in ("SingleLayerNet", "MarkI") else {})
    result = ns.minimize_bits(model, X, y, tolerance=0.1, seeds=1, rounding="nearest_even")
    assert result.learning.score >= result.learning.float_score - 0.1
    with quiet():
        assert model.set_params(precision=result.precision).fit(X, y).precision_["weight"].bits < 16


def test_the_inventory_of_a_small_perceptron():
    precision = {"input": "u4/4", "weight": "s6/4:floor", "rate": "u3/5"}
    model = ns.Perceptron(precision=precision, fit_intercept=False, epochs=0).fit(
        [[0, 1], [1, 0]], [0, 1]
    )
    learning, inference = (take_inventory(model.network_, purpose) for purpose in (True, False))
    assert (inference["memory_bits"], inference["multipliers"], inference["adders"]) == (
        2 * 4 + 2 * 6,
        [[4, 6]],
        [11],
    )
    assert learning["multipliers"] == [[4, 6], [4, 4]]

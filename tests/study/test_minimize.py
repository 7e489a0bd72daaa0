from collections import defaultdict

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from support import quiet, split

import neurosim as ns
from neurosim.study.cost import take_inventory
from neurosim.study.experiment import Experiment

WINE = load_wine(return_X_y=True)
LVQ = ns.LVQ(scale="minmax", epochs=5)


# Each new format may compile a kernel. A cost of memory alone leaves the computed signals exact,
# which keeps a search short where those signals are not what is tested.
MEMORY_ONLY = ns.Cost(adder_bit=0, multiplier_cell=0, generator=0)
QUICK = {"tolerance": 0.05, "seeds": 2, "rounding": "nearest_even", "cost": MEMORY_ONLY}


def test_the_answers_hold_on_other_splits_and_beat_uniform_widths(tmp_path):
    model, scores = ns.LVQ(scale="minmax", epochs=8), []
    options = {
        "tolerance": 0.02,
        "seeds": 3,
        "rounding": ["nearest_even", "stochastic"],
        "tune": False,
    }
    result = ns.minimize_bits(model, *load_digits(return_X_y=True), **options)
    for seed in range(50, 56):
        rows, test_rows, labels, truth = split("digits", seed)
        twin = clone(model).set_params(random_state=seed).fit(rows, labels)
        with quiet():
            rounded = twin.with_precision(result.inference.precision)
            trained = clone(twin).set_params(precision=result.precision).fit(rows, labels)
            scores.append([each.score(test_rows, truth) for each in (twin, rounded, trained)])
    twin, rounded, trained = np.mean(scores, axis=0)
    assert min(rounded, trained) > twin - 0.02
    assert result.inference.cost < result.learning.cost < 0.8 * result.learning.uniform_cost
    assert result.learning.interval[0] < result.learning.score < result.learning.interval[1]
    front = result.learning.front
    assert front["cost"].is_monotonic_increasing & front["score"].is_monotonic_increasing
    result.report(tmp_path / "report.html")
    assert "fixed(" in (tmp_path / "report.html").read_text()


def test_the_confirmation_uses_seeds_and_unseen_rows_of_its_own(monkeypatch):
    X, y = WINE
    seeds, rows, twin = defaultdict(set), defaultdict(set), Experiment.twin

    def noting(self, seed, **settings):
        stage = "unseen" if self.test else "whole" if len(self.X) == len(X) else "search"
        seeds[stage].add(seed)
        rows[stage].update(map(tuple, self.test[0] if self.test else self.X))
        return twin(self, seed, **settings)

    monkeypatch.setattr(Experiment, "twin", noting)
    result = ns.minimize_bits(LVQ, X, y, tune=False, n_jobs=1, **QUICK)
    assert seeds["search"] == {0, 1}
    assert seeds["unseen"] >= set(result.learning.seeds) == set(range(2, 12))
    assert len(rows["unseen"] - rows["search"]) == 36


def test_a_rate_that_is_too_fine_is_raised_and_both_answers_hold():
    model = ns.LVQ(scale="minmax", epochs=5, learning_rate=2**-7, prototypes_per_class=1)
    X, y = (part[:600] for part in load_digits(return_X_y=True))
    result = ns.minimize_bits(
        model, X, y, tolerance=0.02, rounding="nearest_even", cost=MEMORY_ONLY
    )
    rate = result.parameters["learning_rate"]
    assert rate in [2.0**power for power in range(-6, -1)]
    assert result.learning.cost < result.as_set.cost
    assert f"set learning_rate=1/{1 / rate:g}" in str(result)
    fresh = Experiment(model, X, y)
    for chosen in result.parameters, {"precision": result.precision}:
        losses = [fresh.twin(s).score - fresh.trial(s, **chosen).score for s in range(500, 540)]
        assert np.mean(losses) <= 0.02


@pytest.mark.parametrize("option", [{"tune": False}, {"pin": {"rate": "u8/12"}}])
def test_the_rate_can_be_kept(option):
    result = ns.minimize_bits(LVQ, *WINE, **QUICK, **option)
    assert result.parameters == {"precision": result.precision}
    assert result.table["learning_rate"].isna().all()


def test_a_stream_is_confirmed_on_all_its_chunks():
    order = np.random.default_rng(0).permutation(178)
    X, y = (part[order] for part in WINE)
    result = ns.minimize_bits(LVQ, X, y, chunk_size=40, **QUICK)
    scores = []
    for seed in result.learning.seeds:
        model = clone(LVQ).set_params(**result.parameters, random_state=seed)
        with quiet():
            chunks = ns.test_then_train(model, X, y, chunk_size=40)
        scores.append(np.average(chunks["score"], weights=chunks["rows"]))
    assert result.learning.score == pytest.approx(np.mean(scores))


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


def test_all_usual_modes_are_tried_but_only_learned_weights_round_at_random():
    result = ns.minimize_bits(LVQ, *WINE, tolerance=0.05, seeds=2, tune=False, cost=MEMORY_ONLY)

    def modes(answer, signal):
        return {ns.parse_format(each[signal]).rounding for each in answer.table["precision"]}

    assert modes(result.learning, "weight") == {"nearest_even", "floor", "stochastic"}
    assert "stochastic" not in modes(result.learning, "input") | modes(result.inference, "weight")


def test_it_says_when_nothing_meets_the_tolerance(tmp_path):
    result = ns.minimize_bits(LVQ, *WINE, pin={"input": "u2/-2"}, seeds=2)
    assert result.precision is None
    assert "no datapath is shown to meet the tolerance" in str(result)
    result.report(tmp_path / "report.html")


@pytest.mark.parametrize(
    "learner", ["SingleLayerNet", "FuzzyART", "FuzzyARTMAP", "FuzzyCMeans", "MarkI", "TRACED"]
)
def test_every_learner_can_be_minimized(learner):
    X, y = load_iris(return_X_y=True)
    model = getattr(ns, learner)(scale="minmax")
    model.set_params(**{"epochs": 3} if learner in ("SingleLayerNet", "MarkI") else {})
    cost = MEMORY_ONLY if learner in ("TRACED", "FuzzyART") else None
    options = {"tolerance": 0.1, "seeds": 1, "rounding": "nearest_even", "tune": False}
    result = ns.minimize_bits(model, X, y, cost=cost, **options)
    assert result.learning.score >= result.learning.float_score - 0.1
    with quiet():
        assert model.set_params(**result.parameters).fit(X, y).precision_["weight"].bits < 16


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

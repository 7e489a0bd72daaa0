import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import recall_score
from support import quiet, split

import neurosim as ns
from neurosim.training.watcher import Watcher

DIGITS, IRIS = load_digits(return_X_y=True), load_iris(return_X_y=True)
LVQ = ns.LVQ(scale="minmax", schedule="constant", learning_rate=2**-6, epochs=10, random_state=0)
PERCEPTRON = ns.Perceptron(scale="minmax", epochs=20, random_state=0)


@pytest.mark.parametrize(
    ("model", "precision", "signal", "kind"),
    [
        (LVQ, {"input": 8, "weight": "s6/5"}, "weight", "updates lost"),
        (LVQ, {"input": 8, "weight": "s8/6:floor"}, "weight", "drift"),
        (LVQ, {"input": 8, "weight": 12, "accumulator": "u8/7"}, "accumulator", "overflow"),
        (LVQ, {"input": 8, "weight": 12, "update": "s4/4"}, "update", "updates lost"),
        (LVQ, {"input": "u2/0:floor", "weight": 12}, "input", "coarse inputs"),
        (
            PERCEPTRON,
            {"input": 8, "weight": 12, "accumulator": "s8/7:wrap"},
            "accumulator",
            "overflow",
        ),
        (PERCEPTRON, {"input": 8, "weight": "s8/2"}, "weight", "updates lost"),
        (ns.FuzzyARTMAP(), {"input": 8, "weight": 8, "output": "u8/4"}, "output", "overflow"),
    ],
    ids=lambda value: str(value) if isinstance(value, str | dict) else "",
)
def test_a_planted_fault_is_named_and_cured(model, precision, signal, kind):
    result = ns.compare(clone(model).set_params(precision=precision), *DIGITS)
    assert [(fault.signal, fault.kind) for fault in result.diagnosis.faults] == [(signal, kind)]
    rows, test_rows, labels, truth = split("digits", seed=9)
    with quiet():
        cured = clone(model).set_params(precision=result.cure).fit(rows, labels)
    assert cured.score(test_rows, truth) > max(result.float_score - 0.03, result.score + 0.03)


def test_a_cure_of_both_range_and_rounding_names_both_faults():
    result = ns.compare(ns.LVQ(scale="minmax", precision=4, random_state=0), *DIGITS)
    assert result.cure["weight"] == "u6/6:stochastic"
    assert [fault.kind for fault in result.diagnosis.faults] == ["overflow", "updates lost"]


def test_two_faults_are_both_named():
    precision = {"input": "u2/0:floor", "weight": "s6/5", "rate": 8}
    faults = ns.compare(
        clone(LVQ).set_params(precision=precision), *DIGITS, seeds=3
    ).diagnosis.faults
    assert {fault.signal for fault in faults} == {"input", "weight"}


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_a_healthy_run_is_called_healthy(learner, tmp_path):
    result = ns.compare(getattr(ns, learner)(precision=14, scale="minmax"), *IRIS, tolerance=0.05)
    assert (result.diagnosis.faults, result.cure) == ([], None)
    assert result.epochs["score"].iloc[-1] == result.score
    assert result.signals[["lowest", "highest"]].notna().all(axis=None)
    assert result.verdict == "healthy"
    result.report(tmp_path / "report.html")


def test_the_parting_is_the_first_step_with_another_winner():
    model = clone(LVQ).set_params(
        precision="u6/6", shuffle=False, scale=(0, 16), init="first", epochs=1
    )
    result, (rows, test_rows, labels, truth) = ns.compare(model, *DIGITS, seeds=1), split("digits")
    pair = [
        clone(model).set_params(precision=p, epochs=0).fit(rows, labels) for p in ("u6/6", None)
    ]
    for step in range(result.parting.step + 1):
        ours, theirs = (each.network_.step(rows[step], labels[step]) for each in pair)
        assert (ours.winner != theirs.winner) == (step == result.parting.row)
        with quiet():
            [each.partial_fit(rows[[step]], labels[[step]]) for each in pair]
    assert_array_equal(result.parting.model["accumulator"], ours["accumulator"])
    assert_array_equal(result.parting.twin["update"], theirs["update"])
    assert result.scores["model"]["recall"] == recall_score(
        truth, result.model.predict(test_rows), average="macro"
    )


def test_the_bias_of_floor_is_half_a_step():
    precision = {"input": 12, "weight": 16, "product": "u12/10:floor", "update": "s12/14"}
    signals = ns.compare(clone(LVQ).set_params(precision=precision), *IRIS, seeds=1).signals
    assert signals["bias"][["product", "update", "difference"]].tolist() == pytest.approx(
        [-0.47, 0, 0], abs=0.06
    )


@pytest.mark.parametrize("learner", [ns.LVQ, ns.SingleLayerNet, ns.FuzzyARTMAP])
def test_watching_changes_no_result(learner):
    with quiet():
        model = learner(precision="9:stochastic", scale="minmax", shuffle=True, epochs=2).fit(*IRIS)
    watcher = model.retrace(*IRIS, Watcher([0, 1, 149, 150, 222]))
    assert_array_equal(watcher.passes[-1].parts.units.weights, model.network_.parts.units.weights)
    assert_array_equal(watcher.passes[-1].datapath.signals, model.network_.datapath.signals)
    assert [step.winner for step in watcher.steps.values()] == np.concatenate(watcher.winners)[
        list(watcher.steps)
    ].tolist()

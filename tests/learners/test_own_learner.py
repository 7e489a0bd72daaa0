"""A user's learner, written with public names alone, has all that a built-in one has."""

import os
import runpy
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from support import ROOT, split

import neurosim as ns
from neurosim import network as nw
from neurosim.network.signals import difference, input_, output, product, rate, update, weight

EXAMPLE = ROOT / "examples/generalised_lvq.py"
GLVQ = runpy.run_path(str(EXAMPLE))["GLVQ"]
SOM = runpy.run_path(str(ROOT / "examples/self_organising_map.py"))["SelfOrganisingMap"]
X, X_TEST, Y, Y_TEST = split("wine")
factor = nw.Signal("factor")


def test_glvq_follows_its_equations():
    model = GLVQ(epochs=0, shuffle=False, random_state=0).fit(X, Y)
    w, labels = model.network_.values("units", "weights"), np.arange(3).repeat(2)
    for x, label in zip((X - X.min(0)) / np.ptp(X, axis=0), Y, strict=True):
        d = ((x - w) ** 2).sum(axis=1)
        right, wrong = (
            np.where(own, d, np.inf).argmin() for own in (labels == label, labels != label)
        )
        w[right] += 0.0625 * d[wrong] / (d[right] + d[wrong]) * (x - w[right])
        w[wrong] -= 0.0625 * d[right] / (d[right] + d[wrong]) * (x - w[wrong])
    assert_allclose(model.partial_fit(X, Y).network_.values("units", "weights"), w)


@pytest.mark.parametrize("precision", [10, 24, {"*": 14}], ids=str)
def test_a_share_of_two_distances_gets_a_format_below_one(precision):
    model = GLVQ(precision=precision, random_state=0).fit(X, Y)
    assert model.precision_["share"].step < 2**-10
    assert model.score(X_TEST, Y_TEST) > 0.92


@nw.equation(output, rate)
def steep(d, r):
    return factor(r / (16 * d))


@nw.equation(weight.row, factor, input_.row)
def step_by(w, f, x):
    w[:] = weight(w + update(product(nw.minimum(f, 0.5) * difference(x - w))))


class Steep(NamedTuple):
    def learn(self, path, units, x, winner, target, r):
        step_by(path, units.weights[winner], steep(path, units.outputs[winner], r), x)
        return True


class Reusing(SOM):
    def wire(self, samples, targets, random):
        return super().wire(samples, targets, random)._replace(rule=Steep())


def test_a_signal_may_be_used_twice_and_a_quotient_keeps_its_fraction():
    twin, model = (Reusing(epochs=2, precision=p, random_state=0).fit(X) for p in (None, 16))
    learned = [each.network_.values("units", "weights") for each in (twin, model)]
    assert np.abs(learned[0] - 0.5).max() > 0.15
    assert_allclose(*learned, atol=0.01)


@pytest.mark.parametrize("learner", [GLVQ, ns.LVQ, ns.FuzzyARTMAP, ns.TRACED, ns.MarkI])
def test_class_scores_agree_with_the_answers_and_rank_rows(learner):
    model = learner(scale="minmax", random_state=0).fit(X, Y)
    assert_array_equal(model.decision_function(X_TEST).argmax(axis=1), model.predict(X_TEST))
    scores = model.fit(X, Y == 1).decision_function(X_TEST)
    assert_array_equal(scores > 0, model.predict(X_TEST))
    assert roc_auc_score(Y_TEST == 1, scores) > 0.93


@pytest.mark.parametrize("learner", [GLVQ, SOM])
@pytest.mark.parametrize("precision", [None, "10:stochastic"])
def test_it_is_saved_and_goes_on_to_the_bit(learner, precision, tmp_path):
    model = learner(precision=precision, epochs=2, random_state=0).fit(X, Y)
    ns.save(model, path := tmp_path / "own.npz")
    with pytest.raises(ValueError, match="give its class"):
        ns.load(path)
    with pytest.raises(ValueError, match="not a LVQ"):
        ns.load(path, ns.LVQ)
    twins = [each.partial_fit(X, Y).network_ for each in (model, ns.load(path, learner))]
    assert_array_equal(*(twin.parts.units.weights for twin in twins))


def test_a_constant_from_the_data_is_saved_too(tmp_path):
    class Spread(SOM):
        def wire(self, samples, targets, random):
            parts = super().wire(samples, targets, random)
            return parts._replace(rule=parts.rule._replace(strengths=samples[0][:3]))

    ns.save(model := Spread(precision=12, random_state=0).fit(X), tmp_path / "own.npz")
    loaded = ns.load(tmp_path / "own.npz", Spread)
    assert_array_equal(loaded.network_.parts.rule.strengths, model.network_.parts.rule.strengths)


def test_it_has_golden_vectors_with_its_labels(tmp_path):
    paths = ns.export_vectors(GLVQ(precision=10, random_state=0).fit(X, Y), X[:3], Y[:3], tmp_path)
    assert (tmp_path / "start_labels.mem").read_text().split() == list("001122")
    assert tmp_path / "expected_share.mem" in paths


def test_its_loop_is_kept_on_disk_and_an_edit_still_takes_effect(tmp_path):
    source = EXAMPLE.read_text().partition("if __name__")[0].replace("], -1, gain", "], PUSH, gain")
    source += "PUSH = -1\nprint(GLVQ(random_state=0).fit(*load_wine(return_X_y=True)).errors_)"
    environment, runs = os.environ | {"NUMBA_DEBUG_CACHE": "1"}, []
    for text in source, source, source.replace("PUSH = -1", "PUSH = 1"):
        (tmp_path / "own.py").write_text(text)
        runs.append(subprocess.check_output([sys.executable, tmp_path / "own.py"], env=environment))
    first, again, edited = (printed.splitlines()[-1] for printed in runs)
    assert first == again != edited
    assert b"data loaded" in runs[1]
    assert b"data saved" not in runs[1]


def test_a_rule_that_lists_its_equations_and_has_no_source_still_runs():
    source = (ROOT / "examples/self_organising_map.py").read_text().partition("if __name__")[0]
    listing = "return True\n\n    def equations(self):\n        return {pull: True}\n"
    expected = SOM(precision=8, random_state=0).fit(X).labels_
    for text in source, source.replace("return True\n", listing):
        exec(text, names := {})
        assert_array_equal(
            names["SelfOrganisingMap"](precision=8, random_state=0).fit(X).labels_, expected
        )

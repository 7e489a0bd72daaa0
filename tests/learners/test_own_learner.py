"""A user's learner, written with public names alone, has all that a built-in one has."""

import os
import re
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
from neurosim.network.scaling import Samples
from neurosim.network.signals import difference, input_, output, product, rate, update, weight
from neurosim.parts.usage import equations_of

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
    path = tmp_path / "own.npz"
    ns.save(model, path)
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

    model = Spread(precision=12, random_state=0).fit(X)
    ns.save(model, tmp_path / "own.npz")
    loaded = ns.load(tmp_path / "own.npz", Spread)
    assert_array_equal(loaded.network_.parts.rule.strengths, model.network_.parts.rule.strengths)


def test_it_has_golden_vectors_with_its_labels(tmp_path):
    paths = ns.export_vectors(GLVQ(precision=10, random_state=0).fit(X, Y), X[:3], Y[:3], tmp_path)
    assert (tmp_path / "start_labels.mem").read_text().split() == list("001122")
    assert tmp_path / "expected_share.mem" in paths


def test_its_loop_is_kept_on_disk_and_an_edit_still_takes_effect(tmp_path):
    source = EXAMPLE.read_text().partition("if __name__")[0]
    source += (
        "errors = GLVQ(random_state=0).fit(*load_wine(return_X_y=True)).errors_\nprint(errors)"
    )
    script = tmp_path / "own.py"
    script.write_text(source)
    errors = runpy.run_path(str(script))["errors"]

    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    printed = subprocess.check_output([sys.executable, script], env=environment, text=True)
    assert printed.splitlines()[-1] == str(errors)
    assert "data loaded" in printed
    assert "data saved" not in printed

    script.write_text(source.replace("REPEL = -1", "REPEL = 1"))
    assert runpy.run_path(str(script))["errors"] != errors


def map_without_source(further_methods=""):
    """Return the example's class, defined by `exec` so that Python keeps no source for it."""
    source = (ROOT / "examples/self_organising_map.py").read_text().partition("if __name__")[0]
    names = {}
    exec(source.replace("return True\n", f"return True\n{further_methods}"), names)
    return names["SelfOrganisingMap"]


def test_a_rule_without_source_still_runs():
    models = (own(precision=8, random_state=0).fit(X) for own in (SOM, map_without_source()))
    assert_array_equal(*(model.labels_ for model in models))


def test_a_rule_may_list_its_equations_itself():
    listing = "    def equations(self):\n        return {pull: False}\n"
    parts = SOM(epochs=0).fit(X).network_.blueprint.parts
    rule = map_without_source(listing)().wire(Samples(X, None), Y, np.random.RandomState(0)).rule
    assert list(equations_of(parts.rule, parts.units).values()) == [True]
    assert list(equations_of(rule, parts.units).values()) == [False]


def test_a_printed_network_explains_its_parts_formats_and_signals():
    model = GLVQ(precision={"input": "u8/8", "weight": "s10/8"}, epochs=0).fit(X, Y)
    text = str(model.network_)
    assert "s8/6 is signed" in text
    assert "-> layer: 6 distance units" in text
    assert "-> learning: RelativeDistance" in text
    assert re.search(r"weight +s10/8 +-2 to 1.99609 +a learned weight", text)


def test_a_printed_step_says_what_its_winner_means():
    model = GLVQ(precision=10, random_state=0).fit(X, np.array(["a", "b", "c"])[Y])
    for x, answer in zip(X_TEST[:6], model.predict(X_TEST[:6]).tolist(), strict=True):
        step = model.network_.step(x)
        assert f"unit {step.winner}. The answer is the class {answer!r}." in str(step)
        assert "LEARNING" not in str(step)
    step = model.network_.step(X[0], "a")
    assert f"Updated units: {step.updated[0]}, {step.updated[1]}." in str(step)

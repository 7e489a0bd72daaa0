"""A step that learns answers as a prediction would, whatever label it is given."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest
from exports import c_output, c_verdict, icarus_verdict, small
from numpy.testing import assert_array_equal
from support import needs, quiet, split

import neurosim as ns
from neurosim.hardware.program.step import Program
from neurosim.hardware.text import initialiser
from neurosim.jit.primitives import first_least
from neurosim.parts.fields import RECALL, State

pytestmark = needs("gcc")
X, X_TEST, Y, Y_TEST = split("iris")
ROWS, LABELS = X_TEST[:12], Y_TEST[:12]

MAIN = """
static const int32_t rows[][MODEL_FEATURES] = %s;
static model_state model, twin;
static void show(int answer) { printf("%%d %%lld\\n", answer, (long long)model_confidence(&twin)); }
int main(void)
{
    model_input_t sample[MODEL_FEATURES];
    model_reset(&model);
    for (int row = 0; row < (int)(sizeof rows / sizeof *rows); row++) {
        model_encode(rows[row], sample);
        twin = model;
        show(model_predict(&twin, sample));
        for (int turn = 0; turn < 3; turn++) {
            twin = model;
            show(model_learn(&twin, sample%s));
        }
        model = twin;
    }
    return 0;
}
"""


class Coached(NamedTuple):
    """A decision that favours the target, and changes both its state and the outputs."""

    wins: Annotated[np.ndarray, State(3, per_unit=True)]

    @property
    def least_wins(self):
        return True

    def decide(self, path, units, target):
        winner = first_least(units.outputs)
        if target == RECALL:
            units.outputs[winner] = 0
        elif self.wins[winner] % 2 == 0:
            winner = target
        self.wins[winner] = (self.wins[winner] + (target != RECALL)) % 4
        return winner


class CoachedLVQ(ns.LVQ):
    def wire(self, samples, targets, random):
        parts = super().wire(samples, targets, random)
        return parts._replace(decision=Coached(np.zeros(len(parts.units.weights), np.int64)))


MODELS = {
    "ARTMAP": small("FuzzyARTMAP", precision=8),
    "full ARTMAP": small("FuzzyARTMAP", precision=8, learning_rate=0.5, max_categories=4),
    "ART": small("FuzzyART", precision=8, vigilance=0.9),
    "averaged": small("Perceptron", average=True, precision={"weight": "s10/6:stochastic"}),
    "reserve": small("LVQ", precision=8, reserve=[7]),
    "Mark I": small("MarkI", precision=8),
    "batches": small("SingleLayerNet", precision=12, batch_size=2),
    "MLP": small("MLP", precision=12, hidden=(3,), epochs=0),
    "novelty": small("Novelty", precision=8),
    "own decision": CoachedLVQ(precision=8, rule="lvq2.1", epochs=0, shuffle=False, random_state=0),
}
DECIDING_TWICE = ["ARTMAP", "full ARTMAP", "ART", "averaged", "own decision"]


def fitted(name):
    with quiet():
        return MODELS[name].fit(X[::4], Y[::4])


@pytest.mark.parametrize("name", MODELS)
def test_every_label_gets_the_answer_and_the_confidence_of_a_prediction(name, tmp_path):
    model = fitted(name)
    ns.export_c(model, tmp_path)
    target = ", (row + turn) % MODEL_CLASSES" if hasattr(model, "classes_") else ""
    readings = initialiser(np.rint(10 * ROWS).astype(int))
    printed = c_output(tmp_path, MAIN % (readings, target))
    shown = np.loadtxt(printed.splitlines()).reshape(len(ROWS), 4, 2)
    for turn in range(1, 4):
        assert_array_equal(shown[:, turn], shown[:, 0])
    assert shown[:, 0, 1].any()
    assert Program(model).decides_again == (name in DECIDING_TWICE)


@needs("iverilog")
@pytest.mark.parametrize("name", DECIDING_TWICE)
def test_the_further_decision_changes_nothing_that_is_learned(name, tmp_path):
    model, test = fitted(name), (ROWS, (LABELS + np.arange(len(ROWS))) % 3)
    ns.export_c(model, tmp_path, test=test)
    assert c_verdict(tmp_path) == "PASS"
    ns.export_verilog(model, tmp_path, test=test)
    assert icarus_verdict(tmp_path) == "PASS"

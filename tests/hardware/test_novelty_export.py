"""A novelty detector in C and Verilog, trained or empty."""

import json

import numpy as np
import pytest
from exports import c_verdict, icarus_verdict
from support import needs

import neurosim as ns
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import simulate

RANDOM = np.random.default_rng(0)
ROWS = np.c_[RANDOM.normal(500, 40, (400, 2)).round(), np.full(400, 7)]
FAR = [[10**9, 500, 7], [500, -(10**9), 7], [500, 500, 8]]
TEST = np.vstack([ROWS[200:], FAR]), None


def detector(epochs):
    model = ns.Novelty(0.2, prototypes=4, epochs=epochs, precision=8, random_state=0)
    return model.fit(ROWS[:200])


@needs("gcc")
@pytest.mark.parametrize("epochs", [0, 2], ids=["empty", "trained"])
def test_firmware_learns_and_sets_its_threshold(epochs, tmp_path):
    model = detector(epochs)
    ns.export_c(model, tmp_path, test=TEST)
    assert c_verdict(tmp_path) == "PASS"
    answers = simulate(Program(model), TEST).predicted  # What that test has compared with.
    assert answers[-3:] == [1, 1, 1]
    assert 0.1 < np.mean(answers[100:-3]) < 0.3


@needs("iverilog")
@pytest.mark.parametrize("epochs", [0, 2], ids=["empty", "trained"])
def test_a_core_learns_and_sets_its_threshold(epochs, tmp_path):
    model, test = detector(epochs), (np.vstack([ROWS[200:250], FAR]), None)
    ns.export_verilog(model, tmp_path, test=test)
    assert icarus_verdict(tmp_path) == "PASS"
    final = simulate(Program(model), test).state  # What that test has compared with.
    [threshold] = (memory for memory in final if memory.name == "threshold")
    assert final[threshold] != threshold.start


def test_golden_vectors_start_within_a_block(tmp_path):
    model = ns.Novelty(0.25, precision=8, random_state=0).fit(ROWS).partial_fit(ROWS[:3])
    ns.export_vectors(model, FAR, None, tmp_path)
    constants = json.loads((tmp_path / "manifest.json").read_text())["constants"]
    assert (constants["place"], constants["expected"]) == (15, 3 * constants["share"])
    assert (tmp_path / "expected_winner.mem").read_text().split()[-3:] == ["1", "1", "1"]

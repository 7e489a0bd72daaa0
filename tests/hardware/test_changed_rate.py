"""Firmware may change the learning rate, unless the export has none."""

import numpy as np
import pytest
from exports import c_verdict, small
from support import needs, quiet, split

import neurosim as ns

pytestmark = needs("gcc")
X, X_TEST, Y, Y_TEST = split("iris")
PRECISION = {"input": "u8/8", "weight": "s14/10", "rate": "u9/8"}


@pytest.mark.parametrize(
    ("learner", "parameters"),
    [
        ("Perceptron", {}),
        ("SingleLayerNet", dict(batch_size=2)),
        ("LVQ", dict(rule="olvq1")),
        ("LMS", dict(leak=0.1)),
        ("Novelty", {}),
    ],
)
def test_a_rate_of_one_is_not_built_in(learner, parameters, tmp_path):
    """The self-test of a model at a lower rate passes on the code that was exported at one."""
    precision = PRECISION | ({"target": "s10/6"} if learner == "LMS" else {})
    model = small(learner, precision=precision, learning_rate=1, scale=(0, 32), **parameters)
    with quiet():
        ns.export_c(model.set_params(epochs=0).fit(X, Y), tmp_path / "one")
        model.set_params(learning_rate=0.25)
        *_, main = ns.export_c(model, tmp_path / "lower", test=(X_TEST[:9], Y_TEST[:9]))
    reset = "model_reset(&model);"
    text = main.read_text().replace(reset, f"{reset} model.learning_rate = 64;")
    (tmp_path / "one" / main.name).write_text(text)
    assert c_verdict(tmp_path / "one") == "PASS"


@pytest.mark.parametrize("rate", [1, 0.5])
def test_fast_learning_has_no_rate_to_change(rate, tmp_path):
    model = small("FuzzyART", precision=8, learning_rate=rate).fit(X)
    header = ns.export_c(model, tmp_path)[0].read_text()
    has_rate = [text in header for text in (" learning_rate;", "RATE_FRAC_BITS", "may be changed")]
    assert np.all(np.equal(has_rate, rate != 1))
    [core] = ns.export_verilog(model, tmp_path)
    assert ("ignores learning_rate" in core.read_text()) == (rate == 1)

"""A warning says what happened, and the formats that it tells you to pass cure the fault."""

import json
import re
import warnings

import pytest
from click.testing import CliRunner
from support import split

import neurosim as ns
from neurosim.cli import main

X, _, Y, _ = split("wine")
SLOW = dict(learning_rate=2**-7, epochs=30)


def fitted_and_warning(model):
    with warnings.catch_warnings(
        record=True, action="always", category=ns.PrecisionWarning
    ) as said:
        model.set_params(scale="minmax", random_state=0).fit(X, Y)
    return model, " ".join(str(each.message) for each in said)


@pytest.mark.parametrize(
    ("model", "stored", "named", "what_happened"),
    [
        (ns.Perceptron(**SLOW), "s6/4", {}, r"stalled.* weight \(s6/4\)"),
        (ns.LVQ(learning_rate=2**-8), "u5/5", {}, r"stalled.* weight \(u5/5\)"),
        (
            ns.Perceptron(),
            "s12/8",
            {"input": "u6/8"},
            r"input .* 0 to 0\.246.* 1 integer bit, as in u9/8",
        ),
        (ns.Perceptron(), "s12/8", {"accumulator": "s16/16"}, r"accumulator .* overflowed"),
        (ns.Perceptron(learning_rate=0.5), "s12/8", {"weight": "s8/7"}, r"weight .* overflowed"),
        (ns.MLP(hidden=8, epochs=20), 12, {"hidden1.weight": "s4/2"}, "hidden1 has stalled"),
        (ns.MLP(hidden=8, epochs=20), 12, {"last.weight": "s10/11"}, r'"last\.weight": '),
    ],
)
def test_the_suggested_formats_cure_the_fault(model, stored, named, what_happened):
    precision = {"stored": stored} | named
    _, text = fitted_and_warning(model.set_params(precision=precision))
    assert re.search(what_happened, text), text
    suggested = json.loads(
        re.search(r"\{.*\}", text)[0].replace(": P,", f": {json.dumps(stored)},")
    )
    cured, text = fitted_and_warning(model.set_params(precision=precision | suggested))
    assert not text
    assert cured.score(X, Y) > 0.85


@pytest.mark.filterwarnings("always::neurosim.PrecisionWarning")
def test_the_suggested_options_work_on_the_command_line(tmp_path):
    def warning_of(more_options):
        line = f"train wine --model lvq --precision u5/5 -p learning_rate=2^-8 {more_options}"
        result = CliRunner().invoke(main, [*line.split(), "--out", str(tmp_path / "m.npz")])
        assert result.exit_code == 0
        return result.stderr

    options = re.search("On the command line, add (.*) after your other", warning_of(""))[1]
    assert options == "--precision weight=u5/5:stochastic"
    assert not warning_of(options)

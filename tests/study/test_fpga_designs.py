"""Designs for FPGAs: their lanes, their speed and their multipliers."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from small_designs import design_among
from support import needs, quiet, split

import neurosim as ns
from neurosim.hardware.verilog import build_core
from neurosim.study.design import budget
from neurosim.study.design.field_settings import FieldSetting

X, X_TEST, Y, Y_TEST = split("wine")


@needs("yosys")
@needs("iverilog")
def test_a_design_has_the_fewest_lanes_that_are_fast_enough(tmp_path):
    result = design_among(
        [ns.LVQ], X, Y, target="artix7-35t", samples_per_second=1.6e6, test=(X_TEST, Y_TEST)
    )
    most = 100e6 / 1.6e6
    assert result.lanes > 1
    assert ns.estimate(result.model, "artix7-35t", result.lanes // 2).learn_cycles > most
    assert result.resources.learn_cycles <= most
    assert result.resources.source == "Yosys"
    promised = re.search(r"learns at least ([\d,]+) samples a second", repr(result))[1]
    assert int(promised.replace(",", "")) >= 1.6e6
    result.export(tmp_path)
    assert f"with {result.lanes} lanes" in (tmp_path / "model.v").read_text("utf-8")


@pytest.mark.parametrize("learner", [ns.SingleLayerNet, partial(ns.LMS, rule="lms"), ns.MLP])
def test_a_shipped_model_answers_alike_and_has_narrow_multipliers(learner):
    with quiet():
        model = learner(precision=8, scale="minmax", epochs=3, random_state=0).fit(X, Y)
    shipped = FieldSetting(None, False).applied_to(model)
    assert np.array_equal(shipped.predict(X_TEST), model.predict(X_TEST))
    multipliers = build_core(shipped, "model", 1, True, None).netlist.multipliers
    assert max(max(each.first.bits, each.second.bits) for each in multipliers) <= 17


def test_samples_a_second_are_refused_for_a_microcontroller():
    with pytest.raises(ValueError, match="samples_per_second is for FPGAs"):
        ns.design(X, Y, target="cortex-m0", samples_per_second=100)


def test_a_core_that_misses_the_clock_does_not_ship(monkeypatch):
    def routed_slowly(model, chip, lanes):
        return replace(ns.estimate(model, chip, lanes), mhz=10.0)

    monkeypatch.setattr(budget, "best_known", routed_slowly)
    with pytest.raises(ValueError, match="meets the clock: the fastest runs at 10 MHz"):
        design_among([ns.LVQ], X, Y, target="ice40-up5k", samples_per_second=1000)

import re
import subprocess
import tempfile

import numpy as np
import pandas as pd
import pytest
from exports import ONLINE, icarus_verdict, models, run, small
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strategies import problems
from support import command, fitted, needs, quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("iris")
TEST = X_TEST[:12], Y_TEST[:12]
pytestmark = needs("iverilog")


def trained(name="LVQ", precision=8, **parameters):
    with quiet():
        return small(name, precision=precision, scale="minmax", **parameters).fit(X, Y)


@needs("verilator")
@pytest.mark.parametrize("learner", ONLINE)
@settings(max_examples=settings().max_examples // 8, phases=[Phase.generate])
@given(problem=problems(), lanes=st.sampled_from([1, 2, 3, 4, 16]), data=st.data())
def test_a_core_is_clean_and_equals_the_simulator(learner, problem, lanes, data):
    random, rows, labels = problem
    model = fitted(data.draw(models(learner)), rows, labels)
    test, learn = (random.uniform(-1.5, 1.5, rows.shape), labels), data.draw(st.integers(0, 5)) < 5
    with tempfile.TemporaryDirectory() as folder, quiet():
        ns.export_verilog(model, folder, lanes=lanes, learn=learn, test=test)
        assert icarus_verdict(folder) == "PASS"
        run(folder, "verilator", "--lint-only", "-Wall", "model.v")


@needs("verilator")
def test_the_bench_runs_in_verilator(tmp_path):
    ns.export_verilog(trained("FuzzyARTMAP"), tmp_path, lanes=2, test=TEST)
    build = ["verilator", "--binary", "model.v", "model_tb.v", "--top-module", "model_tb"]
    run(tmp_path, *build, "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0")
    assert "\nPASS\n" in run(tmp_path, "obj_dir/Vmodel_tb")


@needs("verilator")
@pytest.mark.parametrize("features", [16, 13])
def test_many_lanes_draw_from_a_shift_register_in_one_leap(features, tmp_path):
    rows, labels = np.random.default_rng(0).random((24, features)), np.arange(24) % 3
    model = fitted(small("LVQ", precision="8:stochastic_lfsr"), rows, labels)
    with quiet():
        ns.export_verilog(model, tmp_path, lanes=8, test=(rows, labels))
    assert "^(" in (tmp_path / "model.v").read_text()
    assert icarus_verdict(tmp_path) == "PASS"
    run(tmp_path, "verilator", "--lint-only", "-Wall", "model.v")


@pytest.mark.parametrize("lanes", [1, 4])
def test_either_of_only_two_units_can_win(lanes, tmp_path):
    model = fitted(small("LVQ", precision=8, scale="minmax", prototypes_per_class=1), X, Y > 0)
    assert len(set(model.predict(TEST[0]))) == 2
    ns.export_verilog(model, tmp_path, lanes=lanes, test=(TEST[0], TEST[1] > 0))
    assert icarus_verdict(tmp_path) == "PASS"


def test_a_planted_wrong_rounding_fails(tmp_path):
    right = trained(precision={"input": "u8/8", "weight": "s8/6"})
    ns.export_verilog(right, tmp_path, test=TEST)
    assert icarus_verdict(tmp_path) == "PASS"
    ns.export_verilog(right.with_precision({"input": "u8/8", "weight": "s8/6:floor"}), tmp_path)
    assert icarus_verdict(tmp_path).startswith("FAIL")


@needs("yosys")
def test_a_synthesised_netlist_passes_with_its_weights_in_block_ram(tmp_path):
    ns.export_verilog(trained(precision="8:stochastic_lfsr"), tmp_path, lanes=2, test=TEST)
    script = "synth_ice40 -top model; tee -o cells stat; write_verilog -noattr netlist.v"
    subprocess.run(["yosys", "-qp", script, "model.v"], cwd=tmp_path, check=True)
    assert re.search(r"SB_RAM40_4K +[1-9]|[1-9]\d* +SB_RAM40_4K", (tmp_path / "cells").read_text())
    models = run(tmp_path, "yosys", "-p", "read_verilog -lib +/ice40/cells_sim.v")
    [library] = re.findall(r"from `(\S+cells_sim.v)'", models)
    sources = "-DNO_ICE40_DEFAULT_ASSIGNMENTS", "netlist.v", library
    assert icarus_verdict(tmp_path, *sources) == "PASS"


@pytest.mark.parametrize("lanes", [1, 4])
def test_the_header_gives_the_cycles_that_the_bench_counts(lanes, tmp_path):
    [core, _] = ns.export_verilog(trained(), tmp_path, lanes=lanes, test=TEST)
    icarus_verdict(tmp_path)
    stated = re.findall(r"answers within (\d+)", core.read_text())
    assert stated == re.findall(r"(\d+) to", run(tmp_path, "vvp", "a.out"))


def test_without_learning_there_is_no_rule_and_no_rate(tmp_path):
    [core, _] = ns.export_verilog(trained(), tmp_path, learn=False, test=TEST)
    assert icarus_verdict(tmp_path) == "PASS"
    assert not re.search("move|learning_rate", core.read_text())


@pytest.mark.parametrize("learner", ["Perceptron", "FuzzyARTMAP"])
def test_the_state_at_the_port_goes_back_into_python(learner, tmp_path):
    model = trained(learner, "8:stochastic" if learner == "Perceptron" else 8)
    [_, bench] = ns.export_verilog(model, tmp_path, test=(X_TEST, Y_TEST))
    shown = (
        'if (phase == CHECK_FINAL && state_ready) $display("%0d %0d", state_address, state_rdata);'
    )
    bench.write_text(bench.read_text().replace("rst <= 1'b0;", f"rst <= 1'b0; {shown}"))
    icarus_verdict(tmp_path)
    lines = re.findall(r"^(\d+) (\d+)$", run(tmp_path, "vvp", "a.out"), re.MULTILINE)
    words = {int(address): int(word) for address, word in lines}
    back = ns.with_state(model, words)
    assert ns.state_words(model, exported=model) != words
    capacity = {"capacity": 2 * len(model.weights_)} if learner == "FuzzyARTMAP" else {}
    assert ns.state_words(back, exported=model, **capacity) == words
    with quiet():
        model.partial_fit(X_TEST, Y_TEST)
    assert_array_equal(back.network_.parts.units.weights, model.network_.parts.units.weights)


def test_names_and_labels_stay_text(tmp_path):
    nasty = ["*/ endmodule /*", '"\\\n`define x', "é\\"]
    table = pd.DataFrame(X, columns=[*nasty, "%s"])
    model = ns.LVQ(precision=12, random_state=0).fit(table, np.array(nasty)[Y])
    ns.export_verilog(model, tmp_path, test=(table[:4], np.array(nasty)[Y[:4]]))
    assert icarus_verdict(tmp_path) == "PASS"


@pytest.mark.parametrize(
    ("learner", "options", "cause"),
    [
        ("FuzzyCMeans", {}, "only as C"),
        ("LVQ", {"lanes": 0}, "lanes"),
        *(("LVQ", {"name": name}, "keyword") for name in ("wire", "checker", "bool", "wreal")),
        *(("LVQ", {"name": name}, "a signal in the core") for name in ("clk", "s_axis_tdata")),
        ("LVQ", {"test": X}, "a pair"),
    ],
)
def test_what_has_no_core_is_refused(learner, options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        ns.export_verilog(trained(learner), tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_the_command_writes_a_core_and_its_bench(tmp_path):
    ns.save(trained(), saved := tmp_path / "lvq.npz")
    pd.DataFrame(np.c_[TEST]).astype({4: int}).to_csv(
        rows := tmp_path / "new.csv", header=False, index=False
    )
    options = "--to", "verilog", "--lanes", 4, "--test", rows, "--out", tmp_path
    assert command("export", saved, *options).exit_code == 0
    assert icarus_verdict(tmp_path) == "PASS"

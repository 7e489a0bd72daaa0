"""The AXI wrapper, driven by cocotbext-axi from its JSON map, against the simulator."""

import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from exports import ONLINE, OWN_LEARNERS, icarus_verdict, run, small
from numpy.testing import assert_allclose, assert_array_equal
from support import command, needs, quiet, split

import neurosim as ns
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import simulate

X, X_TEST, Y, Y_TEST = split("iris")
NAMES = np.array(["setosa", "versicolor", "virginica"])
ROWS, LABELS = X_TEST[:16], NAMES[Y_TEST[:16]]
SOURCES = "model_axi.v", "model.v"
pytestmark = needs("iverilog")


def trained(name="LVQ", precision=8, rows=X, **parameters):
    model = small(name, precision=precision, scale="minmax", **parameters)
    with quiet():
        return model.fit(rows, X[:, 0] / 8 if name in ("LMS", "MLPRegressor") else NAMES[Y])


def map_in(folder):
    return json.loads((folder / "model_map.json").read_text())


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """Return what exports a model and runs some of the benches on it."""
    monkeypatch.syspath_prepend(Path(__file__).parent)

    def drive(model, steps, *benches, **options):
        ns.export_verilog(model, tmp_path, bus="axi", **options)
        (tmp_path / "plan.json").write_text(json.dumps({"steps": steps}))
        runner, sources = get_runner("icarus"), [tmp_path / name for name in SOURCES]
        shared = dict(hdl_toplevel="model_axi", build_dir=tmp_path, timescale=("1ns", "1ps"))
        runner.build(sources=sources, **shared)
        # Rewriting the assertions of every module that the bench imports takes seconds.
        quick = {"COCOTB_REWRITE_ASSERTION_FILES": ""}
        results = runner.test("axi_bench", testcase=benches, seed=0, extra_env=quick, **shared)
        assert get_results(results) == (len(benches), 0)

    return drive


def steps_for(model, rows, targets, learn=True, predict=True):
    """Return the steps that predict and then learn each row, with the simulator's answers."""
    test, steps = simulate(Program(model, learn=learn, one_entry=True), (rows, targets)), []
    for place, row in enumerate(rows[:, : test.samples.shape[1]].tolist()):
        step = {"row": row, "target": None if targets is None else targets[place].item()}
        if predict:
            steps.append(step | {"learns": False, "answer": test.predicted[place]})
        if learn:
            steps.append(step | {"learns": True, "answer": test.learned[place]})
    return steps


def seen_in(folder):
    seen = json.loads((folder / "seen.json").read_text())
    return [{int(key): code for key, code in seen[name].items()} for name in seen]


def confidence_of(model, row):
    [scores] = model.decision_function(row[None])
    if isinstance(model, ns.Novelty):
        return scores
    if isinstance(model, ns.MLP):
        second, best = np.sort(scores)[-2:]
        return best - second
    return scores.max()


@pytest.mark.parametrize(
    ("learner", "parameters", "options"),
    [
        ("LVQ", {}, {"lanes": 1}),
        ("LVQ", {"precision": 20}, {"lanes": 4, "learn": False}),
        ("FuzzyARTMAP", {"vigilance": 0.6}, {"lanes": 3}),
        ("MLP", {"hidden": (3,), "precision": 10}, {"lanes": 2}),
        ("Novelty", {"prototypes": 3, "false_alarms": 0.2, "precision": 16}, {"lanes": 4}),
    ],
    ids=["LVQ", "no learning", "ARTMAP", "MLP", "Novelty"],
)
def test_a_driver_gets_what_the_simulator_does(learner, parameters, options, drive, tmp_path):
    model, learn = trained(learner, **parameters), options.get("learn", True)
    labels = None if learner == "Novelty" else LABELS
    steps = steps_for(model, ROWS, labels, learn)
    drive(model, steps, "streams", "registers", **options)

    (words, confidences), described = seen_in(tmp_path), map_in(tmp_path)
    twin, expected = copy.deepcopy(model), {}
    for place, step in enumerate(steps):
        if place in confidences:
            expected[place] = confidence_of(twin, np.array(step["row"]))
        if step["learns"]:
            with quiet():
                twin.partial_fit([step["row"]], None if labels is None else [step["target"]])
    point = described["registers"]["confidence"]["fields"]["confidence"]["fraction_bits"]
    given = [confidences[place] / 2**point for place in expected]
    error = 2**-15 if learner == "FuzzyARTMAP" else 0  # Its choices are rounded quotients.
    assert_allclose(given, list(expected.values()), rtol=0, atol=error)
    assert any(given)

    export = {key: described["model"][key] for key in ("capacity", "learn")}
    back = ns.with_state(model, words, **export)
    first, last, read = (ns.state_words(m, exported=model, **export) for m in (model, twin, back))
    assert read == last
    assert (read != first) == learn


@pytest.mark.parametrize(
    ("precision", "lanes"),
    [(12, 1), ({"input": "s8/7", "target": "s18/16", "weight": "s40/36", "rate": "u34/34"}, 2)],
    ids=["narrow", "wide"],
)
def test_a_filter_with_its_delay_line_learns(precision, lanes, drive, tmp_path):
    signal = np.random.default_rng(0).uniform(-0.9, 0.9, 90)
    wanted = np.convolve(signal, [0.3, -0.4, 0.2])[: len(signal)]
    model = ns.LMS(precision=precision, learning_rate=0.1, epochs=1, shuffle=False)
    with quiet():
        model = model.fit(ns.delay_line(signal[:60], 5), wanted[:60]).with_delay_line()
    rows, targets = ns.delay_line(signal[60:], 5), wanted[60:]
    drive(
        model, steps_for(model, rows, targets, predict=False), "streams", "registers", lanes=lanes
    )
    back = ns.with_state(model, seen_in(tmp_path)[0])
    with quiet():
        model.partial_fit(rows, targets)
    assert_array_equal(back.coef_, model.coef_)
    assert back.coef_.min() < 0


def test_flags_stay_until_they_are_cleared(drive):
    model = trained("FuzzyARTMAP", vigilance=0.6)
    drive(model, steps_for(model, ROWS, LABELS), "flags", capacity=len(model.weights_))


def test_a_frame_is_learned_at_the_rate_of_its_arrival(drive):
    model = trained(learning_rate=0.3)
    drive(model, steps_for(model, ROWS, LABELS), "rate", lanes=2)


@needs("verilator")
@pytest.mark.parametrize("learner", ONLINE)
def test_every_wrapper_is_clean(learner, tmp_path):
    precision, lanes = [(8, 1), (24, 3), ("8:stochastic", 4)][ONLINE.index(learner) % 3]
    untrained = {"epochs": 0} if learner in OWN_LEARNERS else {}  # Training would compile a loop.
    model = trained(learner, precision, np.tile(X, 4), **untrained)
    exports = [(model, True), (model, False), (model.with_constant_weights(), False)]
    for exported, learn in exports:
        ns.export_verilog(exported, tmp_path, lanes=lanes, learn=learn, bus="axi")
        run(tmp_path, "verilator", "--lint-only", "-Wall", *SOURCES)
        run(tmp_path, "iverilog", "-g2005", *SOURCES)


@needs("yosys")
def test_no_input_reaches_an_output_without_a_flip_flop(tmp_path):
    ns.export_verilog(trained(), tmp_path, bus="axi")
    script = "prep -flatten -top model_axi; dffunmap; check -assert; "
    script += "select -assert-none i:* %co*:-$dff,$adff:-$mem_v2[WR_DATA,WR_EN,WR_ADDR] o:* %i"
    run(tmp_path, "yosys", "-qp", script, *SOURCES)


def test_a_wrapped_core_fits_a_plain_bench_and_passes_its_own(tmp_path):
    ns.export_verilog(trained(), tmp_path, test=(ROWS, LABELS))
    ns.export_verilog(trained(), tmp_path, bus="axi")
    run(tmp_path, "iverilog", "-g2005", "model.v", "model_tb.v")
    ns.export_verilog(trained(), tmp_path, bus="axi", test=(ROWS, LABELS))
    assert icarus_verdict(tmp_path) == "PASS"


def test_the_map_gives_real_values(tmp_path):
    model = trained(precision={"input": "u8/8", "weight": "s9/6", "rate": "u6/8"})
    ns.export_verilog(model, tmp_path, bus="axi")
    weights = map_in(tmp_path)["state"]["regions"]["weights"]
    assert (weights["bits"], weights["signed"], weights["fraction_bits"]) == (9, True, 6)
    assert_array_equal(np.array(weights["initial"]) / 2**6, model.prototypes_)
    rate = map_in(tmp_path)["registers"]["learning_rate"]["fields"]["learning_rate"]
    assert (rate["fraction_bits"], rate["reset"]) == (8, round(256 * model.stream_rate))


@pytest.mark.parametrize(("rate", "access"), [(1, "read-only"), (0.5, "read-write")])
def test_a_rate_can_be_written_only_if_it_matters(rate, access, tmp_path):
    ns.export_verilog(trained("FuzzyARTMAP", learning_rate=rate), tmp_path, bus="axi")
    assert map_in(tmp_path)["registers"]["learning_rate"]["access"] == access


def test_the_identity_tells_models_apart(tmp_path):
    def identity(model):
        ns.export_verilog(model, tmp_path, bus="axi")
        return map_in(tmp_path)["registers"]["identity"]["reset"]

    models = [trained(), trained(random_state=2), trained(metric="manhattan", epochs=0)]
    models += [trained(epochs=0), trained(epochs=0, learning_rate=0.3)]
    assert len(set(map(identity, models))) == len(models)
    ns.save(models[0], tmp_path / "saved.npz")
    assert identity(ns.load(tmp_path / "saved.npz")) == identity(trained())


def test_names_and_labels_stay_text(tmp_path):
    nasty = ["*/ endmodule /*", '"\\\n`define x', "é\\{{"]
    table = pd.DataFrame(np.c_[X[:, :3], np.ones(len(X))], columns=[*nasty, "%s"])
    model = ns.LVQ(precision=8, scale="minmax", random_state=0).fit(table, np.array(nasty)[Y])
    ns.export_verilog(model, tmp_path, bus="axi")
    run(tmp_path, "iverilog", "-g2005", *SOURCES)
    described = map_in(tmp_path)
    assert described["model"]["classes"] == sorted(nasty)
    assert described["s_axis"]["input"]["names"] == [*nasty, "%s"]
    assert described["s_axis"]["input"]["scale"]["span"][3] is None


def test_the_command_writes_all_files_or_none(tmp_path):
    ns.save(trained(), saved := tmp_path / "lvq.npz")
    export = "export", saved, "--bus", "axi", "--out", (out := tmp_path / "rtl")
    assert "--bus is for --to verilog" in command(*export).output
    with pytest.raises(ValueError, match="bus must be one of axi"):
        ns.export_verilog(trained(), out, bus="wishbone")
    out.mkdir()
    (out / "model_map.json").write_text('{"comment": "mine"}')
    assert "not an earlier export" in command(*export, "--to", "verilog").output
    assert [path.name for path in out.iterdir()] == ["model_map.json"]
    assert command(*export, "--to", "verilog", "--force").exit_code == 0
    assert command(*export, "--to", "verilog").exit_code == 0
    assert {path.name for path in out.iterdir()} == {*SOURCES, "model_map.json"}

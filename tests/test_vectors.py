import json
import runpy
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from support import ROOT, command, needs, quiet, split

import neurosim as ns

X, _, Y, _ = split("iris")
simulate = runpy.run_path(ROOT / "examples/verilog/simulate.py")["simulate"]


def read(folder, group, name):
    """Return a file's codes as the manifest describes them, with NaN for x."""
    entry = json.loads((folder / "manifest.json").read_text())[group][name]
    words = (folder / entry["file"]).read_text().split()
    codes = np.array([np.nan if "x" in word else int(word, 16) for word in words], float)
    if entry["format"].startswith("s"):
        codes -= (codes >= 2 ** (entry["bits"] - 1)) * 2.0 ** entry["bits"]
    return codes.reshape(entry["shape"])


@pytest.mark.parametrize(
    "model",
    [
        *(
            ns.Perceptron(),
            ns.SingleLayerNet(batch_size=4),
            ns.LVQ(rule="lvq3"),
            ns.LVQ(rule="olvq1"),
        ),
        *(ns.FuzzyART(vigilance=0.9), ns.FuzzyARTMAP(), ns.MarkI(n_association=40, retina=(4, 4))),
    ],
    ids=repr,
)
def test_the_last_weights_are_those_of_partial_fit(model, tmp_path):
    model.set_params(
        precision="10:stochastic", scale="minmax", shuffle=False, epochs=1, random_state=0
    )
    with quiet():
        model.fit(X[30:], Y[30:])
        ns.export_vectors(model, X[:30], Y[:30], tmp_path, epochs=2)
        assert_array_equal(read(tmp_path, "start", "weights"), model.network_.parts.units.weights)
        model.partial_fit(X[:30], Y[:30]).partial_fit(X[:30], Y[:30])
    assert_array_equal(read(tmp_path, "expected", "weight")[-1], model.network_.parts.units.weights)
    assert ns.verify(tmp_path, tmp_path).compared["winner"] == 60


@pytest.mark.parametrize("model", [ns.FuzzyCMeans(random_state=0), ns.TRACED()], ids=repr)
def test_batch_learners_give_vectors_of_prediction(model, tmp_path):
    model.set_params(precision=12).fit(X, Y)
    ns.export_vectors(model, X[:20], Y[:20], tmp_path)
    winners = read(tmp_path, "expected", "winner").ravel().astype(int)
    labels = [neuron.label for neuron in model.neurons_] if hasattr(model, "neurons_") else range(3)
    assert_array_equal(np.array(labels)[winners], model.predict(X[:20]))


def start(precision):
    return ns.LVQ(
        prototypes_per_class=2, scale="minmax", precision=precision, epochs=0, random_state=0
    ).fit(X, Y)


@needs("iverilog")
@pytest.mark.parametrize(
    "formats",
    [("s8/6", "s10/8", "u4/7"), ("s12/10", "s8/7", "u2/6"), ("s16/12", "s20/16", "u8/12")],
)
def test_the_verilog_core_matches_to_the_bit(formats, tmp_path):
    model = start(dict(zip(("input", "weight", "rate"), formats, strict=True)))
    ns.export_vectors(model, X, Y, tmp_path, epochs=3)
    verdict = simulate(model, 3 * len(X), tmp_path)
    assert verdict, verdict
    assert verdict.compared["weight"] == verdict.compared["accumulator"] == 3 * len(X) * 24


@needs("iverilog")
def test_a_planted_wrong_rounding_is_caught_at_its_step(tmp_path):
    precision = {"input": "s8/6", "weight": "s10/8", "rate": "u4/7"}
    right, wrong = start(precision), start(precision | {"weight": "s10/8:nearest_up"})
    wrong.prototypes_ = right.prototypes_
    ns.export_vectors(right, X, Y, tmp_path)
    found = simulate(right, len(X), tmp_path, ties_to_even=False).difference
    for step in range(found.step + 1):
        ours, theirs = (m.partial_fit(X[[step]], Y[[step]]).prototypes_ for m in (right, wrong))
        assert (ours == theirs).all() == (step < found.step)
    assert (found.signal, [found.unit, found.index]) == (
        "weight",
        np.argwhere(ours != theirs)[0].tolist(),
    )
    assert (found.expected, found.found) == (
        256 * ours[ours != theirs][0],
        256 * theirs[ours != theirs][0],
    )
    result = command("verify", tmp_path, tmp_path / "dump.txt")
    assert result.exit_code == 1
    assert f"step {found.step}, unit {found.unit}, in weight" in result.output


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    ns.export_vectors(clone(start(8)).fit(X, Y), X[:3], Y[:3], folder)
    return folder


def lines(vectors):
    codes = read(vectors, "expected", "difference").astype(int)
    return [
        f"{s} difference {u} {k} {code % 2**32:08x}" for (s, u, k), code in np.ndenumerate(codes)
    ]


@pytest.mark.parametrize(
    "restyle",
    [
        str,
        str.upper,
        lambda text: "A title\nstep,signal,unit,index,value\n" + text.replace(" ", ", "),
        lambda text: "\ufeff" + text.replace("\n", " // ok\r\n\r\n"),
    ],
)
def test_a_dump_reads_in_any_style(vectors, restyle, tmp_path):
    (tmp_path / "dump").write_bytes(restyle("\n".join(lines(vectors)[::-1])).encode())
    verdict = ns.verify(vectors, tmp_path / "dump")
    assert (bool(verdict), verdict.compared) == (True, {"difference": 72})


def test_a_dump_that_stops_early_or_has_unknown_bits_does_not_pass(vectors, tmp_path):
    (tmp_path / "dump").write_text("\n".join(lines(vectors)[:48]))
    assert "nothing for step 2" in ns.verify(vectors, tmp_path / "dump").missing
    (tmp_path / "dump").write_text("\n".join([*lines(vectors), "1 output 2 0 xx1"]))
    assert "found unknown bits" in str(ns.verify(vectors, tmp_path / "dump"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no value"),
        ("0 weigth 0 0 1", "none of"),
        ("0 weight 6 0 1", "6 units"),
        ("0 weight 1", "line 1"),
        ("#REF!,weight,0,0,1", "line 1"),
    ],
)
def test_a_bad_dump_is_refused(vectors, text, cause, tmp_path):
    (tmp_path / "dump").write_text(text)
    with pytest.raises(ValueError, match=cause):
        ns.verify(vectors, tmp_path / "dump")


def test_a_folder_of_memories_is_a_dump(vectors, tmp_path):
    shutil.copy(vectors / "expected_weight.mem", tmp_path / "weight.mem")
    assert ns.verify(vectors, tmp_path)
    words = (tmp_path / "weight.mem").read_text().split()
    words[24 + 9] = f"{int(words[24 + 9], 16) ^ 1:x}"
    (tmp_path / "weight.mem").write_text("\n".join(words))
    found = ns.verify(vectors, tmp_path).difference
    assert (found.step, found.unit, found.index) == (1, 2, 1)

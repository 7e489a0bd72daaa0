"""Golden vectors of networks with hidden layers, against compiled runs and against arithmetic."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import command, quiet, split
from test_vectors import read

import neurosim as ns

X, _, Y, _ = split("iris")
ROWS = 12


def fitted(model, y=Y, precision="10:stochastic"):
    with quiet():
        return model.set_params(precision=precision, epochs=1, shuffle=False, random_state=0).fit(
            X, y
        )


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ns.MLP(hidden=5), Y),
        (ns.MLP(hidden=(4, 3, 3), loss="log", activation="sigmoid", frozen=1), Y),
        (ns.MLP(hidden=5, loss="log", frozen=1), Y == 1),
        (ns.MLP(hidden=1, loss="squared", activation="plan"), Y),
        (ns.MLP(hidden=(5, 4), device=ns.Device(noise=0.2)), Y),
        (ns.MLPRegressor(hidden=(5, 4)), 20 * X[:, 0]),
    ],
    ids=["hinge", "deep", "lone output", "lone hidden unit", "device", "regressor"],
)
def test_every_layer_starts_as_the_model_and_ends_as_partial_fit(model, y, tmp_path):
    ns.export_vectors(fitted(model, y), X[:ROWS], y[:ROWS], tmp_path, epochs=2)
    before = model.network_.parts.layers
    with quiet():
        model.partial_fit(X[:ROWS], y[:ROWS]).partial_fit(X[:ROWS], y[:ROWS])
    manifest, after = manifest_of(tmp_path), model.network_.parts.layers
    for place, (layer, old, new) in enumerate(zip(manifest["layers"], before, after, strict=True)):
        own, learns = f"{layer['name']}.".removeprefix("last."), place >= model.frozen
        assert_array_equal(read(tmp_path, "start", f"{own}weights"), old.weights)
        assert_array_equal(read(tmp_path, "start", f"{own}biases"), old.biases)
        assert_array_equal(read(tmp_path, "expected", f"{own}weight")[-1], new.weights)
        assert_array_equal(read(tmp_path, "expected", f"{own}bias")[-1, :, 0], new.biases)
        assert layer["learns"] == learns == (f"{own}gain" in manifest["expected"])
        assert learns == (old.weights != new.weights).any()
        if learns:
            shapes = [
                manifest["expected"][own + n]["shape"][1:] for n in ("delta", "gain", "update")
            ]
            units = layer["units"]
            assert shapes == [[units, 1], [units, 1], [units, layer["inputs"] + 1]]
    assert ("hidden1.table" in manifest["start"]) == (model.activation == "sigmoid")
    assert "forward_weight" not in json.dumps(manifest)
    assert ns.verify(tmp_path, tmp_path).compared["winner"] == 2 * ROWS


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    model = fitted(ns.MLP(hidden=(3, 3), loss="log"), precision=16)  # Equal sizes could mislead.
    ns.export_vectors(model, X[:ROWS], Y[:ROWS], folder)
    return folder


def test_each_value_stands_at_its_unit(vectors):
    def real(name, group="expected"):
        point = int(manifest_of(vectors)[group][name]["format"].partition("/")[2])
        return np.nan_to_num(read(vectors, group, name)) / 2**point

    def near(found, right):
        assert np.abs(right).max() > 0.005
        assert_allclose(found, right, atol=5e-4)

    x, rate = real("input", "given"), real("rate", "given")[:, None, None]
    powers = np.exp(real("output") - real("output").max(axis=1, keepdims=True))
    assert_allclose(real("exponential"), powers, atol=2e-3)  # It comes from a table.
    for own, later in ("hidden1.", "hidden2."), ("hidden2.", ""):
        a = real(f"{own}activation")
        near(a, np.maximum(real(f"{own}output"), 0))
        w = np.concatenate([[real(f"{later}weights", "start")], real(f"{later}weight")[:-1]])
        shares = real(f"{later}delta") * w
        near(real(f"{own}share"), shares)
        near(real(f"{own}delta"), shares.sum(axis=1)[..., None] * (a > 0))
        assert_allclose(real(f"{own}gain"), rate * real(f"{own}delta"), atol=1e-4)
        with_one = np.c_[x, np.ones(ROWS)][:, None]
        assert_allclose(real(f"{own}update"), real(f"{own}gain") * with_one, atol=1e-9)
        x = a[..., 0]


def test_the_files_follow_the_datapath(vectors):
    forward = ["product", "accumulator", "output", "activation"]
    backward = ["share", "error", "delta", "gain", "update", "weight", "bias"]
    assert list(manifest_of(vectors)["expected"]) == [
        "input",
        *(f"hidden{n}.{role}" for n in (1, 2) for role in forward),
        *forward[:3],
        *("winner", "rate", "exponential", "total", "reciprocal", *backward[2:]),
        *(f"hidden{n}.{role}" for n in (2, 1) for role in backward),
    ]


@pytest.mark.parametrize(
    ("faults", "layer", "words"),
    [
        (["output", "hidden2.activation"], "hidden2", "in layer hidden2, unit 2, in hidden2.act"),
        (
            ["hidden1.weight", "hidden2.gain", "delta"],
            "last",
            "in the last layer, unit 2, in delta",
        ),
        (["hidden1.delta", "hidden2.error"], "hidden2", "as unit 2 of the next layer sends it"),
    ],
)
def test_verify_names_the_first_layer_and_signal(vectors, faults, layer, words, tmp_path):
    lines = [f"3 {n} 2 0 {int(read(vectors, 'expected', n)[3, 2, 0]) + 1:x}" for n in faults]
    (dump := tmp_path / "dump.txt").write_text("\n".join(lines))
    found = ns.verify(vectors, dump, partial=True).difference
    assert (found.step, found.layer, found.signal) == (3, layer, faults[-1])
    assert words in command("verify", vectors, dump, "--partial").output


def test_a_role_chooses_every_layer_and_a_named_forward_weight_has_files(tmp_path):
    model = fitted(ns.MLP(hidden=(3, 3), loss="log"), precision={"stored": 16, "forward_weight": 4})
    chosen = ["bias", "last.gain", "hidden2.forward_weight", "hidden2.lesson_forward_weight"]
    ns.export_vectors(model, X[:ROWS], Y[:ROWS], tmp_path, signals=chosen)
    assert set(manifest_of(tmp_path)["expected"]) == {
        *("hidden1.bias", "hidden2.bias", "bias", "gain"),
        *chosen[2:],
    }
    with pytest.raises(ValueError, match=r"unknown signal 'hidden3\.bias'"):
        ns.export_vectors(model, X[:ROWS], Y[:ROWS], tmp_path, signals="hidden3.bias")

import numpy as np
import pytest
from support import command, quiet, split

import neurosim as ns

X, X_TEST, Y, Y_TEST = split("iris")
SHIFT = np.array([0, 0, 0.9, 0.4])
FIELD = {"pretrain": (X, Y), "test": (X_TEST + SHIFT, Y_TEST)}
MODEL = ns.LVQ(scale=(0, 10), learning_rate=2**-3)


def test_a_sweep_trains_in_float_rounds_and_adapts():
    result = ns.sweep(MODEL, X + SHIFT, Y, precisions=[10], seeds=1, tune=False, **FIELD)
    shipped = ns.LVQ(**MODEL.get_params() | {"random_state": 0}).fit(X, Y).with_precision(10)
    before, kept = shipped.score(*FIELD["test"]), shipped.score(X, Y)
    with quiet():
        after = shipped.partial_fit(X + SHIFT, Y).score(*FIELD["test"])
    row = result.table.iloc[0]
    assert (row["before_score"], row["score"]) == (before, after)
    assert row["forgotten"] == pytest.approx(kept - shipped.score(X, Y))
    assert after > before + 0.1
    assert row["forgotten"] > 0.03


def test_a_rate_that_moves_no_weight_is_at_fault():
    model = ns.LVQ(scale=(0, 10), learning_rate=2**-5, precision="u6/6")
    result = ns.compare(model, np.tile(X + SHIFT, (5, 1)), np.tile(Y, 5), **FIELD)
    assert result.verdict == "faulty"
    assert result.score < result.adaptation["model"]["before_score"] + 0.05


def test_a_class_that_pretraining_lacks_is_held_in_reserve():
    options = dict(precisions=[10], seeds=1, tune=False, pretrain=(X[Y > 0], Y[Y > 0]))
    row = ns.sweep(MODEL, X, Y, test=(X_TEST, Y_TEST), **options).table.iloc[0]
    assert row["before_score"] < 0.7 < 0.9 < row["score"]


def test_the_command_goes_on_from_a_saved_model(tmp_path):
    ns.save(model := ns.LVQ(scale=(0, 10), precision=10).fit(X, Y), saved := tmp_path / "lvq.npz")
    np.savetxt(field := tmp_path / "field.csv", np.c_[X + SHIFT, Y], ["%.1f"] * 4 + ["%d"], ",")
    options = "--from", saved, "-p", "learning_rate=2^-6", "--out", tmp_path / "adapted.npz"
    assert "Before, the accuracy" in command("train", field, *options).output
    with quiet():
        model.set_params(learning_rate=2**-6).partial_fit(*ns.read_table(field))
    assert np.array_equal(ns.load(tmp_path / "adapted.npz").prototypes_, model.prototypes_)

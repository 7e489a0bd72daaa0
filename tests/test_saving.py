import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import ROOT, quiet, split

import neurosim as ns
from neurosim.io import saving

X, X_TEST, Y, _ = split("iris")
LABELS = np.array(["NA", "b", "ç"], object)[Y]
SAVED = ROOT / "tests" / "saved"


def weights(model):
    return model.network_.values("units", "weights")


def assert_same(first, second):
    assert_array_equal(weights(first), weights(second))
    assert first.signals_.equals(second.signals_)
    assert_array_equal(first.predict(X_TEST), second.predict(X_TEST))
    assert set(vars(first)) == set(vars(second))


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
@pytest.mark.parametrize("precision", [None, "10:stochastic"])
def test_a_loaded_model_goes_on_to_the_bit(learner, precision, tmp_path):
    model = getattr(ns, learner)(
        precision=precision, scale="minmax", random_state=np.random.RandomState(0)
    )
    with quiet():
        ns.save(model.fit(X[:60], LABELS[:60]), tmp_path / "model")
        loaded = ns.load(tmp_path / "model")
        assert_same(model, loaded)
        if hasattr(model, "partial_fit"):
            assert_same(*(each.partial_fit(X[60:], LABELS[60:]) for each in (model, loaded)))
        assert_same(*(each.with_precision(8) for each in (model, loaded)))
        assert_same(*(each.fit(X, LABELS) for each in (model, loaded)))


def test_devices_faults_names_and_arrays_are_kept(tmp_path):
    table = pd.DataFrame(X, columns=list("abcd"))
    model = ns.LVQ(
        init=X[:9], device=ns.Device(noise=0.1), scale=([0] * 4, np.full(4, 1.0)), epochs=2
    )
    model = (
        model.set_params(precision={"weight": ns.Fixed(12)}).fit(table, Y).with_faults(stuck=0.002)
    )
    ns.save(model, tmp_path / "model.npz")
    loaded = ns.load(tmp_path / "model.npz")
    assert repr(loaded) == repr(model)
    assert loaded.feature_names_in_.tolist() == list("abcd")
    with quiet():
        assert_array_equal(*(weights(each.partial_fit(table, Y)) for each in (model, loaded)))


@pytest.mark.parametrize("name", ns.LEARNERS)
def test_files_of_format_version_1_open_and_go_on(name):
    model, known = (
        ns.load(SAVED / f"{name}.npz"),
        json.loads((SAVED / "answers.json").read_text())[name],
    )
    rows = np.array(known["rows"])
    assert model.predict(rows).tolist() == known["answers"]
    if hasattr(model, "partial_fit"):
        model.partial_fit(rows, known["labels"])
    assert model.network_.parts.units.weights.sum(axis=0).tolist() == known["column_sums_after"]


@pytest.fixture
def file(tmp_path):
    ns.save(ns.LVQ(random_state=0).fit(X, Y), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_any_damage_is_refused_or_harmless(file):
    whole, expected = file.read_bytes(), weights(ns.load(file))
    for place in range(0, len(whole), 41):
        file.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged"):
            ns.load(file)
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert_array_equal(weights(ns.load(file)), expected)
        except ValueError as error:
            assert str(file) in str(error)  # noqa: PT017


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file ran code",)


def test_foreign_and_newer_files_are_refused(file):
    entries = dict(np.load(file))
    for change, cause in [
        ({"version": 2}, "newer"),
        ({"format": "other"}, "not a saved neurosim model"),
        ({"array_0": entries["array_0"] + 1}, "changed since it was saved"),
        ({"model": np.array(Trap())}, "damaged"),
    ]:
        np.savez(file, **entries | change)
        with pytest.raises(ValueError, match=cause):
            ns.load(file)
    file.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ValueError, match="not a saved neurosim model"):
        ns.load(file)


def test_a_file_cannot_name_what_to_import(file):
    text = json.dumps({"learner": "LVQ", "state": ["os.system", {"command": "true"}]})
    arrays = {"model": np.frombuffer(text.encode(), np.uint8)}
    np.savez(file, format=saving.FORMAT, version=1, digest=saving._digest(arrays), **arrays)
    with pytest.raises(ValueError, match="damaged"):
        ns.load(file)


def test_a_failed_save_keeps_the_earlier_file(file, monkeypatch):
    model, before = ns.load(file), file.read_bytes()

    def fail(handle, **_):
        handle.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez_compressed", fail)
    with pytest.raises(OSError, match="disk full"):
        ns.save(model, file)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]

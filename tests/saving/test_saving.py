import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved.write import ALL_MODELS, LEARNERS, MODELS, PINNED_IN, QUERIES, going_on
from sklearn.base import is_regressor
from support import ROOT, quiet, split

import neurosim as ns
from neurosim.saving import archive
from neurosim.saving.version_3 import to_version_4

X, X_TEST, Y, _ = split("iris")
LABELS = np.array(["NA", "b", "ç"], object)[Y]
SAVED = ROOT / "tests" / "saved"
GOING_ON = {v: json.loads((SAVED / v / "going_on.json").read_text()) for v in ("v1", "v3", "v4")}
GOING_ON["v2"] = GOING_ON["v1"]
PINNED = sorted(path.relative_to(SAVED).as_posix() for path in SAVED.glob("v*/*.npz"))


def weights(model):
    return model.network_.values("units", "weights")


def contents(path):
    """Return a file's document, with each array in the place of its name."""
    _, document, arrays = archive.read(path)

    def filled(value):
        if isinstance(value, dict):
            return {name: filled(item) for name, item in value.items()}
        if not isinstance(value, list):
            return value
        if len(value) == 2 and value[0] in ("array", "number"):
            return arrays[value[1]].dtype.str, arrays[value[1]].tolist()
        return [filled(item) for item in value]

    return filled(document)


def assert_same(first, second):
    for tables in zip(first.network_.tables(), second.network_.tables(), strict=True):
        assert_array_equal(*(table.value for table in tables))
    assert first.signals_.equals(second.signals_)
    assert_array_equal(first.predict(X_TEST), second.predict(X_TEST))
    # A fit of c-means does not record its parameters.
    assert set(vars(first)) ^ set(vars(second)) <= {"_training_parameters"}


@pytest.mark.parametrize("learner", ns.LEARNERS.values())
def test_a_loaded_model_goes_on_and_trains_anew_to_the_bit(learner, tmp_path):
    model = getattr(ns, learner)(
        precision="10:stochastic", scale="minmax", random_state=np.random.RandomState(0)
    )
    y = Y / 2 if is_regressor(model) else LABELS
    with quiet():
        ns.save(model.fit(X[:60], y[:60]), tmp_path / "model")
        loaded = ns.load(tmp_path / "model")
        assert_same(model, loaded)
        if hasattr(model, "partial_fit"):
            assert_same(*(each.partial_fit(X[60:], y[60:]) for each in (model, loaded)))
        assert_same(*(each.with_precision(8) for each in (model, loaded)))
        assert_same(*(each.fit(X, y) for each in (model, loaded)))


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


@pytest.mark.parametrize("name", dict(LEARNERS))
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


@pytest.mark.parametrize("file", PINNED)
def test_pinned_files_go_on_as_their_models_did_when_they_were_written(file):
    model, known = ns.load(SAVED / file), GOING_ON[file[:2]][(SAVED / file).stem]
    form = model.precision_["weight"]
    with quiet():
        seen = going_on(model)
    assert list(seen) == list(known)
    for name, value in known.items():
        # Only fixed point is the same on every CPU, and the loss is summed in float beside it.
        exact = isinstance(form, ns.Fixed) and name != "loss_curve_"
        if exact or np.asarray(value).dtype.kind != "f":
            assert seen[name] == value, name
        else:
            slack = 1e-9 if form.bits == 64 or isinstance(form, ns.Fixed) else 1e-5
            assert_allclose(seen[name], value, rtol=slack, atol=slack, err_msg=name)


def test_every_pinned_model_has_its_file():
    wanted = [f"v{version}/{name}.npz" for version, names in PINNED_IN.items() for name in names]
    assert sorted(wanted) == PINNED


@pytest.mark.parametrize("name", PINNED_IN[4])
def test_a_file_of_version_4_opens_whole(name, tmp_path):
    ns.save(ns.load(SAVED / "v4" / f"{name}.npz"), tmp_path / "again")
    pinned, again = contents(SAVED / "v4" / f"{name}.npz"), contents(tmp_path / "again")
    for document in pinned, again:  # Which signals lie idle beside those in use may change.
        document["signals"] = {name: document["signals"][name] for name in document["formats"]}
    assert again == pinned


@pytest.mark.parametrize("file", [file for file in PINNED if file.startswith("v3/")])
def test_what_is_read_from_version_3_is_written_again(file, tmp_path):
    ns.save(ns.load(SAVED / file), tmp_path / "again")
    pinned, again = contents(SAVED / file), contents(tmp_path / "again")
    for document in pinned, again:  # Which signals lie idle beside those in use may change.
        document["signals"] = {name: document["signals"][name] for name in document["formats"]}
    assert not any(again.pop(name) for name in ("observed_ranges", "switches", "table_devices"))
    assert not again["scale"].pop("takes_strays")
    assert again.pop("stuck_bits").get("units.weights") == pinned.pop("stuck_bits")
    if taps := pinned["attributes"].pop("taps_", None):
        assert again["attributes"].pop("stage_") == ["delay line", {"taps": taps}]
    assert again == pinned


@pytest.mark.parametrize("name", ALL_MODELS)
def test_a_model_in_any_state_comes_back_whole(name, tmp_path):
    with quiet():
        ns.save(model := ALL_MODELS[name](), tmp_path / "model")
        loaded = ns.load(tmp_path / "model")
        for attribute, value in vars(model).items():
            if not (attribute.startswith("_") or isinstance(value, np.random.RandomState)):
                assert repr(getattr(loaded, attribute)) == repr(value), attribute
        ours, theirs = (each.network_ for each in (loaded, model))
        np.testing.assert_equal(*(tuple(each.blueprint.scaler) for each in (ours, theirs)))
        for part, original in zip(ours.parts.listed, theirs.parts.listed, strict=True):
            for field, value, wanted in zip(part._fields, part, original, strict=True):
                assert np.asarray(value).dtype == np.asarray(wanted).dtype, field
                assert np.ndim(wanted) or value == wanted, field
        assert going_on(loaded.with_precision(9)) == going_on(model.with_precision(9))
        assert going_on(loaded) == going_on(model)


def test_version_1_keeps_what_the_user_set():
    model = ns.load(SAVED / "v1" / "lvq-named.npz")
    assert model.feature_names_in_.tolist() == list("abc")
    assert model.columns_ == {"label": "kind", "positions": (4, [0, 1, 3], 2)}
    assert repr(model.notes) == repr(MODELS["lvq-named"]().notes)
    assert model.precision == {"weight": ns.Fixed(12)}
    assert ns.load(SAVED / "v1" / "perceptron-device.npz").device.levels == 1001
    assert ns.load(SAVED / "v1" / "traced-float.npz").events_.created > 0
    drawn = np.random.RandomState(1)
    drawn.randint(2**31)  # The fit took its seed.
    assert ns.load(SAVED / "v1" / "perceptron-random-state.npz").random_state.rand() == drawn.rand()


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_a_stalled_stream_remembers_its_errors(version):
    model = ns.load(SAVED / version / "perceptron-stalled.npz")
    wrong = model.classes_[(model.predict(QUERIES[:12]) + 1) % 3]  # Too few to tell on their own.
    with pytest.warns(ns.PrecisionWarning, match="stalled"):
        model.partial_fit(QUERIES[:12], wrong)


@pytest.mark.parametrize("name", ns.LEARNERS)
def test_a_file_names_nothing_in_memory(name, tmp_path):
    with quiet():
        ns.save(model := ALL_MODELS[f"{name}-faults"](), tmp_path / "model")
    _, document, arrays = archive.read(tmp_path / "model")
    text = json.dumps(document)
    assert '"_' not in text
    assert not [part for part in model.network_.parts.listed if type(part).__name__ in text]
    kept = [arrays[entry] for key in ("start", "state") for _, entry in document[key].values()]
    assert {array.dtype.name for array in kept} <= {"int64", "float64"}


def read_as_current(path):
    """Return the document and the arrays of a file, with those of version 3 converted."""
    version, document, arrays = archive.read(path)
    return to_version_4(document, arrays) if version == 3 else (document, arrays)


def refused(tmp_path, document, arrays, cause=""):
    """Check that contents are refused even though their digest is right."""
    archive.write(tmp_path / "altered", document, arrays)
    with pytest.raises(ValueError, match=f"altered is damaged: .*{cause}"):
        ns.load(tmp_path / "altered")


@pytest.mark.parametrize("file", [file for file in PINNED if file.startswith("v3/")])
def test_an_array_of_another_shape_is_refused(file, tmp_path):
    document, arrays = read_as_current(SAVED / file)
    archive.write(tmp_path / "whole", document, arrays)
    ns.load(tmp_path / "whole")
    groups = [document[key] or {} for key in ("start", "state", "scale")]
    groups += document["stuck_bits"].values()
    tagged = [document["input_range"], *(value for group in groups for value in group.values())]
    for _, entry in (value for value in tagged if isinstance(value, list)):
        array = arrays[entry]
        for axis in range(array.ndim):
            longer = np.concatenate([array, array], axis)
            refused(tmp_path, document, arrays | {entry: longer})
        refused(tmp_path, document, arrays | {entry: array[..., None]})
        refused(tmp_path, document, arrays | {entry: array[:-1]})


@pytest.mark.parametrize(
    ("name", "place", "value", "cause"),
    [
        ("lvq-stochastic", "state unit_classes", np.arange(6), "not among its 3"),
        ("lvq-stochastic", "start unit_classes", np.full(6, -1), "not among its 3"),
        ("lvq-stochastic", "state weights", np.full((6, 3), 5000), "codes beyond"),
        ("lvq-stochastic", "state weights", np.full((6, 3), 2**32), "beyond"),
        ("lvq-stochastic", "state weights", np.full((6, 3), 0.5), "wrong kind"),
        ("lvq-stochastic", "state unit_rates", np.zeros(6, int), "no place for unit_rates"),
        ("lvq-stochastic", "training_parameters prototypes_per_class", 1, "6 prototypes"),
        ("lvq-stochastic", "training_parameters rule", "olvq1", "lacks unit_rates"),
        ("lvq-stochastic", "attributes n_features_in_", 4, "shape"),
        ("lvq-stochastic", "attributes _headroom", 4, "_headroom"),
        ("lvq-stochastic", "parameters epochs", ..., "lacks epochs"),
        ("lvq-stochastic", "formats update", ..., "lacks update"),
        ("lvq-stochastic", "signals weight", ..., "'weight' is missing"),
        ("perceptron-stochastic", "attributes classes_", np.arange(4), "shape"),
        ("fuzzy-artmap-stochastic", "training_parameters max_categories", 1, "memory holds 1"),
        ("mark1-stochastic", "training_parameters n_association", 25, "shape"),
        ("traced-stochastic", "attributes classes_", np.arange(4), "class_radii has shape"),
    ],
)
def test_contents_that_do_not_fit_are_refused(name, place, value, cause, tmp_path):
    refused(tmp_path, *changed(SAVED / "v3" / f"{name}.npz", place, value), cause)


def test_a_detector_with_a_place_beyond_its_distances_is_refused(tmp_path):
    file = SAVED / "v4/novelty-stochastic.npz"
    refused(tmp_path, *changed(file, "state place", np.array([99])), "not among")


@pytest.mark.parametrize("epochs", [0, 2])
def test_a_loaded_detector_keeps_its_threshold_and_goes_on(epochs, tmp_path):
    model = ns.Novelty(0.1, epochs=epochs, precision=8, random_state=0).fit(X)
    ns.save(model, tmp_path / "detector")
    loaded = ns.load(tmp_path / "detector")
    assert_array_equal(*(each.partial_fit(X).score_samples(X_TEST) for each in (model, loaded)))


def test_a_stage_that_does_not_suit_its_model_is_refused(tmp_path):
    stage = ["delay line", {"taps": 4}]
    refused(tmp_path, *changed(SAVED / "v3/lms-taps.npz", "attributes stage_", stage), "4 features")


def changed(path, place, value):
    """Return a file's document and arrays with another value, or for `...` none, in some place."""
    document, arrays = read_as_current(path)
    group, key = place.split()
    if isinstance(value, np.ndarray):
        arrays["new"], value = value, ["array", "new"]
    document[group][key] = value
    if value is ...:
        del document[group][key]
    return document, arrays


@pytest.mark.parametrize("name", ["mlp-faults", "mlp-device", "mlp-given-start"])
def test_an_array_of_another_shape_is_refused_in_any_layer(name, tmp_path):
    with quiet():
        ns.save(ALL_MODELS[name](), tmp_path / "model")
    _, document, arrays = archive.read(tmp_path / "model")
    groups = document["start"], document["state"], *document["stuck_bits"].values()
    for _, entry in (value for group in groups for value in group.values()):
        for altered in arrays[entry][:-1], arrays[entry][..., None]:
            refused(tmp_path, document, arrays | {entry: altered}, "has shape")


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("training_parameters hidden", ["tuple", [5, 5]], "shape"),
        ("training_parameters hidden", 4, "no place for hidden2"),
        ("training_parameters frozen", 3, "frozen must be at most 2"),
        ("state hidden1_weights", np.full((5, 3), 5000), "codes beyond"),
        ("state hidden2_biases", ..., "lacks hidden2_biases"),
        ("formats hidden1.gain", ..., "lacks hidden1.gain"),
        ("switches hidden1.learns", ..., "lacks hidden1.learns"),
        ("switches hidden1.learns", "yes", "hidden1.learns must be"),
        ("observed_ranges hidden3.gain", ["list", [0, 1]], "no place for hidden3.gain"),
        ("observed_ranges hidden1.gain", ["list", [1, 0]], "no place for hidden1.gain"),
        ("attributes classes_", np.arange(4), "shape"),
    ],
)
def test_hidden_layers_that_do_not_fit_are_refused(place, value, cause, tmp_path):
    refused(tmp_path, *changed(SAVED / "v4/mlp-stochastic.npz", place, value), cause)


def test_version_1_is_checked_as_closely(tmp_path, monkeypatch):
    _, document, arrays = archive.read(SAVED / "v1" / "lvq-stochastic.npz")
    cut = {name: array[:, :2] if array.shape == (6, 3) else array for name, array in arrays.items()}
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", 1)
        archive.write(tmp_path / "model", document, cut)
    with pytest.raises(ValueError, match="damaged: weights has shape"):
        ns.load(tmp_path / "model")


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
        ({"version": archive.VERSION + 1}, "newer"),
        ({"version": 0}, "damaged"),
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


def test_a_file_beyond_the_limit_is_refused(file, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="more than the limit"):
        ns.load(file)


def test_a_file_cannot_name_what_to_import(file, tmp_path):
    _, document, arrays = archive.read(file)
    refused(tmp_path, document | {"learner": "os.system"}, arrays, "os.system")
    document["attributes"]["note"] = ["os.system", {"command": "true"}]
    refused(tmp_path, document, arrays, "os.system")


def test_a_failed_save_keeps_the_earlier_file(file, monkeypatch):
    model, before = ns.load(file), file.read_bytes()

    def fail(handle, **_):
        handle.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez_compressed", fail)
    with pytest.raises(OSError, match="disk full"):
        ns.save(model, file)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]

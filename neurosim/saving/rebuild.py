"""From a description back to a fitted model.

The learner builds its parts from the saved parameters, as it did when training began, and the saved
arrays are then filled in. Compiled code checks no indices, so every array is checked first: it must
have exactly the shape that those parameters give.
"""

import copy
import inspect
from collections.abc import Collection
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import ClassifierMixin

from neurosim.equations.resolve import Bound, Range
from neurosim.formats.fixed import Fixed
from neurosim.jit.fingerprint import is_users
from neurosim.learners.art_base import ResonantLearner
from neurosim.learners.base import Learner
from neurosim.learners.fuzzy_c_means import FuzzyCMeans
from neurosim.learners.linear_base import LinearClassifier
from neurosim.learners.lms import LMS
from neurosim.learners.lvq import LVQ
from neurosim.learners.novelty import Novelty
from neurosim.learners.online import OnlineLearner
from neurosim.network.blueprint import Blueprint
from neurosim.network.faults import StuckBits
from neurosim.network.growth import resized
from neurosim.network.network import Network
from neurosim.network.scaling import LINE_OFFSET, OFFSET, Samples, Scaler
from neurosim.network.shuffling import shuffler_from
from neurosim.parts.fields import Additions
from neurosim.parts.layers import Parts
from neurosim.parts.protocols import Growing
from neurosim.saving import state
from neurosim.saving.archive import Arrays, Document
from neurosim.training import parameters


def rebuild(learner: type[Learner], saved: Document) -> Learner:
    """Return the model that `describe` was given, or raise an error if the description is amiss."""
    names = list(inspect.signature(learner).parameters)
    for entry in "parameters", "training_parameters":  # No default may stand in for one.
        _check_names(entry, saved[entry], names)
    for name in saved["attributes"]:
        if name.startswith("_") or name in names:
            raise ValueError(f"{name!r} is not an attribute that a file may set")
    model = learner(**saved["parameters"])
    model.__dict__.update(saved["attributes"])
    model._training_parameters = saved["training_parameters"]
    model.network_ = _network(_blueprint(model, saved), saved)
    if "stage_" in saved["attributes"]:
        model.check_stage(model.stage_)
    if isinstance(model, OnlineLearner):
        _resume(model, **saved["stream"])
    return model


def _resume(model: OnlineLearner, order_generator: Document, idle_errors: int) -> None:
    """Restore what `partial_fit` needs to go on: the shuffler's state, and the stall counter."""
    pcg: Any = {name: order_generator[name] for name in ("has_uint32", "uinteger")}
    pcg["state"] = {name: order_generator[name] for name in ("state", "inc")}
    bits = np.random.PCG64(0)  # NumPy checks the state when it is assigned.
    bits.state = pcg | {"bit_generator": "PCG64"}
    model._shuffler = shuffler_from(dict(bits.state))
    model._idle_errors = parameters.count("idle_errors", idle_errors, least=0)


def _blueprint(model: Learner, saved: Document) -> Blueprint:
    """Build the parts as training did, but from blank rows, and give them their starting values."""
    features, units = model.n_features_in_, len(saved["state"].get("weights", ()))
    _check_array("input_range", saved["input_range"], (2, features), np.float64)
    classes = model.classes_ if isinstance(model, ClassifierMixin) else None
    if classes is not None and classes.ndim != 1:
        raise ValueError("classes_ is not a list of labels")
    if not (units or isinstance(model, ResonantLearner)):  # Only ART can start without any.
        raise ValueError("it has no units")
    _check_counts(saved, 1 if classes is None else len(classes))
    if isinstance(model, Novelty):
        _check_detector(saved)

    scaler, rate = _scaler(features, **saved["scale"]), saved["learning_rate"]
    if isinstance(model, OnlineLearner) or rate is not None:
        rate = parameters.number("learning_rate", rate, above=0)
    if is_users(type(model)):
        wired = _wire_users(model, saved, scaler, rate)
    else:
        blank = Samples(np.broadcast_to(0.0, (max(units, 1), features)), scaler)
        starter = _starter(model, saved, (units, features))
        wired = starter._blueprint(blank, np.zeros(len(blank), np.int64), rate)

    sums = [held.place for held in wired.parts.fields(Additions)]
    parts = wired.parts.replaced(
        {place: parameters.count("summed_rows", saved["summed_rows"]) for place in sums}
    )
    if type(model) is LMS and "levels_" not in saved["attributes"]:  # As 0.2.0 wrote it.
        parts = parts.replaced({("rule", "shares_update"): True})
    fixed = state.fixed_arrays(parts)
    start = saved["start"] | {
        name: array for name, array in saved["state"].items() if name in fixed
    }
    parts = _filled(parts, start, saved["formats"], start=True)
    target_range = Range(*map(float, saved["target_range"])) if wired.target_range else None
    declared = {name: Bound(**bound) for name, bound in saved["signal_ranges"].items()}
    return replace(
        wired, parts=parts, classes=classes, declared=declared, target_range=target_range
    )


def _wire_users(model: Learner, saved: Document, scaler: Scaler, rate: float | None) -> Blueprint:
    """Build a user's learner from made-up rows of every class, and put in the saved settings."""
    starter = copy.copy(model)
    starter.__dict__.update(saved["training_parameters"], random_state=saved["seed"])
    classes = len(model.classes_) if isinstance(model, ClassifierMixin) else 1
    rows = classes * (len(saved["state"]["weights"]) + 8)
    low, high = np.nan_to_num(saved["input_range"], posinf=0, neginf=0)
    made = low + (high - low) * np.random.default_rng(0).random((rows, len(low)))
    samples = Samples(scaler.readings(made), scaler)
    wired = starter._blueprint(samples, np.arange(rows, dtype=np.int64) % classes, rate)
    expected = state.settings(wired.parts)
    _check_names("settings", saved["settings"], expected)
    for name, value in saved["settings"].items():
        like = expected[name]
        if isinstance(like, np.ndarray):
            _check_array(name, value, like.shape, like.dtype)
    values = {tuple(name.split(".")): value for name, value in saved["settings"].items()}
    return replace(wired, parts=wired.parts.replaced(values))


def _starter(model: Learner, saved: Document, shape: tuple[int, int]) -> Learner:
    """Return an unfitted learner that builds parts of the saved `shape` without seeing data."""
    given = saved["training_parameters"] | saved["resolved_parameters"]
    given |= {"precision": saved["formats"], "random_state": saved["seed"]}
    units, classes = shape[0], len(model.classes_) if isinstance(model, ClassifierMixin) else 0
    if isinstance(model, LinearClassifier | LMS):
        given |= {"init": "zeros"}
    elif isinstance(model, FuzzyCMeans):
        given |= {"init": np.zeros(shape), "n_clusters": units}
    elif isinstance(model, Novelty):  # Faults may have removed dead prototypes.
        given |= {"prototypes": min(units, given["prototypes"]), "epochs": 0}
    elif isinstance(model, LVQ):
        given |= _lvq_start(given, shape, classes, has_reserve="unit_waiting" in saved["state"])
        classes = 2  # One for the given prototypes, and one for a reserve.
    starter = type(model)(**given)
    starter.classes_ = np.arange(classes)
    return starter


def _lvq_start(
    given: Document, shape: tuple[int, int], classes: int, has_reserve: bool
) -> Document:
    """Return the parameters with which LVQ starts from blank prototypes of the saved `shape`."""
    units, features = shape
    labels, by_class = given["init_labels"], given["prototypes_per_class"] * classes
    most = by_class if labels is None else len(labels)
    if has_reserve and labels is not None:
        most += by_class
    if units > most:  # There may be fewer, since faults can remove dead prototypes.
        raise ValueError(f"it has {units} prototypes, where its parameters give {most}")
    blank = units - 1 if has_reserve else units  # A reserved class adds the last prototype.
    return {
        "init": np.zeros((blank, features)),
        "init_labels": np.zeros(blank, np.int64),
        "reserve": [1] if has_reserve else None,
        "prototypes_per_class": 1,
    }


def _scaler(
    features: int,
    kind: str | None,
    low: np.ndarray,
    spans: np.ndarray,
    clips: bool,
    takes_strays: bool = False,
) -> Scaler:
    """Return the saved scale, after checking it. Only a linear one has `low` and `spans`."""
    if kind not in (None, "sigmoid"):
        parameters.choice("scale", kind, ("minmax", "standard", "bounds", OFFSET, LINE_OFFSET))
        for ends in low, spans:
            _check_array("scale", ends, (features,), np.float64)
    flags = parameters.flag("clips", clips), parameters.flag("takes_strays", takes_strays)
    return Scaler(kind, low, spans, *flags)


def _network(blueprint: Blueprint, saved: Document) -> Network:
    """Return the network of a blueprint, with the saved arrays, ranges, faults and counters."""
    network = Network(blueprint, saved["formats"])
    _check_names("formats", saved["formats"], network.formats)
    network.parts = _filled(network.parts, saved["state"], network.formats, start=False)
    _check_codes(network)
    network.extremes = np.array(saved["input_range"], np.float64, order="C")
    _check_names("switches", saved["switches"], state.switches(network.parts))
    network.parts = network.parts.replaced(
        {
            tuple(name.split(".")): parameters.flag(name, is_on)
            for name, is_on in saved["switches"].items()
        }
    )
    network.observed = {}
    for name, (low, high) in saved["observed_ranges"].items():
        if name not in blueprint.observed or not -np.inf < low <= high < np.inf:
            raise ValueError(f"the entry observed_ranges has no place for {name}: {low} to {high}")
        network.observed[name] = Range(float(low), float(high))
    _restore_faults_and_devices(network, saved)
    for signal in network.datapath.rows:
        if signal in network.formats or signal in saved["signals"]:
            for counter, name in state.COUNTERS.items():
                network.datapath.signal(signal)[counter] = saved["signals"][signal][name]
    return network


def _check_codes(network: Network) -> None:
    """Refuse codes outside their format, with which compiled code could overflow."""
    for name, _, codes, signal in state.fields(network.parts, network.formats, start=False):
        code_format = network.formats.get(signal or "")
        if not isinstance(code_format, Fixed):
            continue
        if codes.min() < code_format.min_code or codes.max() > code_format.max_code:
            raise ValueError(f"{name} holds codes beyond {code_format}")


def _restore_faults_and_devices(network: Network, saved: Document) -> None:
    """Give a network's tables their stuck bits, and the state of their simulated devices."""
    tables = {".".join(table.place): table for table in network.tables()}
    for name, words in saved["stuck_bits"].items():
        network.stuck[tables[name].place] = _stuck_bits(network.parts, tables[name].value, **words)
    devices = {".".join(place): place for place in network.table_devices}
    _check_names("table_devices", saved["table_devices"], devices)
    for name, place in devices.items():
        device, arrays = network.table_devices[place], saved["table_devices"][name]
        _check_names(name, arrays, state.DEVICE_ARRAYS)
        for field, array in arrays.items():
            _check_array(field, array, getattr(device, field).shape, getattr(device, field).dtype)
        network.table_devices[place] = device._replace(**arrays)


def _filled(parts: Parts, arrays: Arrays, signals: Collection[str], start: bool) -> Parts:
    """Return parts that hold the saved arrays, in the types that their fields have."""
    if parts.grows:
        count, limit = len(arrays.get("weights", ())), cast(Growing, parts.units).limit
        if count > limit:
            raise ValueError(f"it has {count} units, where its memory holds {limit}")
        units = resized(parts.units, count)._replace(used=np.array([count], np.int64))
        parts = parts._replace(units=units)
    fields = list(state.fields(parts, signals, start))
    _check_names("start" if start else "state", arrays, [field.name for field in fields])
    filled = {}
    for name, place, like, _ in fields:
        _check_array(name, arrays[name], like.shape, like.dtype)
        filled[place] = np.array(arrays[name], like.dtype, order="C")
    return parts.replaced(filled)


def _stuck_bits(parts: Parts, weights: np.ndarray, mask: np.ndarray, ones: np.ndarray) -> StuckBits:
    """Return a table's stuck bits, after checking that they have the table's shape."""
    rows, width = weights.shape
    if parts.grows:  # The layer may have grown or shrunk since.
        rows = len(mask)
    for words in mask, ones:
        _check_array("stuck_bits", words, (rows, width), np.uint64)
    return StuckBits(mask, ones)


def _check_counts(saved: Document, classes: int) -> None:
    """Refuse the numbers that would make compiled code pick a unit or class that is not there."""
    for arrays in saved["start"], saved["state"]:
        targets = np.asarray(arrays.get("unit_classes", 0))
        if ((targets < 0) | (targets >= classes)).any():
            raise ValueError(f"unit_classes names a class that is not among its {classes}")
        if np.any(arrays.get("unit_samples", 1) < 1):
            raise ValueError("unit_samples has a unit without samples")


def _check_detector(saved: Document) -> None:
    """Refuse a novelty detector whose ``place`` lies outside its list of greatest distances."""
    for arrays in saved["start"], saved["state"]:
        if ((arrays["place"] < 0) | (arrays["place"] >= len(arrays["greatest"]))).any():
            raise ValueError("place is not among the greatest distances that are kept")


def _check_names(entry: str, found: Collection[str], wanted: Collection[str]) -> None:
    """Refuse an entry of the file unless it has exactly the `wanted` names."""
    if missing := sorted(set(wanted) - set(found)):
        raise ValueError(f"the entry {entry} lacks {', '.join(missing)}")
    if unknown := sorted(set(found) - set(wanted)):
        raise ValueError(f"the entry {entry} has no place for {', '.join(unknown)}")


def _check_array(name: str, array: np.ndarray, shape: tuple[int, ...], dtype: DTypeLike) -> None:
    """Refuse an array unless it has this shape, and its numbers fit this type."""
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, where its parameters give {shape}")
    if array.dtype.kind != np.dtype(dtype).kind:
        raise ValueError(f"{name} holds numbers of the wrong kind, {array.dtype}")
    if array.dtype.kind == "i" and (array.astype(dtype) != array).any():
        raise ValueError(f"{name} holds numbers beyond its range")

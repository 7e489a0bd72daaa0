"""Fitted models as versioned ``.npz`` files, without pickles.

The entry ``model`` is JSON, in which each array stands as the name of another entry. Objects are
tagged with a name from a fixed list, so a file can neither import nor call anything else.
"""

import dataclasses
import hashlib
import json
import os
from fractions import Fraction
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

import neurosim
from neurosim import network as parts
from neurosim.io.writing import atomic
from neurosim.learners.base import Learner
from neurosim.learners.devices import Device
from neurosim.learners.traced import Events
from neurosim.network.blueprint import Blueprint
from neurosim.network.damage import StuckBits
from neurosim.network.network import Network
from neurosim.network.parts import IdealWeights
from neurosim.network.scaling import Scaler
from neurosim.network.storage import DeviceWeights, DeviceWeightsAndBiases
from neurosim.numerics.notation import Format, parse_format
from neurosim.numerics.registers import SIGNAL
from neurosim.numerics.resolve import Bound

FORMAT, VERSION = "neurosim model", 1
MOST_BYTES = 2**35

_LEARNERS = {name: getattr(neurosim, name) for name in neurosim.LEARNERS.values()}
_PUBLIC = (getattr(parts, name) for name in parts.__all__)
_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(kind for kind in _PUBLIC if hasattr(kind, "_fields")),
        *(IdealWeights, DeviceWeights, DeviceWeightsAndBiases, StuckBits),
        *(Blueprint, Scaler, Bound, Device, Events),
    )
}


def save(model: Learner, path: str | os.PathLike) -> None:
    """Write a fitted model, with all that `partial_fit` needs to go on to the bit.

    Parameters
    ----------
    model : Learner
        One of this package's. Pickle a learner of your own.
    path : str or path-like
        Used as it is, and replaced only once the whole file is written.
    """
    if _LEARNERS.get(type(model).__name__) is not type(model):
        raise ValueError(f"save takes one of {', '.join(_LEARNERS)}, not {type(model).__name__}")
    check_is_fitted(model)
    arrays: dict[str, np.ndarray] = {}
    text = json.dumps({"learner": type(model).__name__, "state": _encode(vars(model), arrays)})
    arrays["model"] = np.frombuffer(text.encode(), np.uint8)
    entries: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "digest": _digest(arrays),
        **arrays,
    }
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **entries)


def load(path: str | os.PathLike) -> Any:
    """Read a model that `save` wrote.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    Learner
        Fitted. A damaged, foreign or newer file raises ``ValueError``.
    """
    with open(path, "rb") as file:
        try:
            archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            ours = "format" in archive and archive["format"].tolist() == FORMAT
            small = sum(entry.file_size for entry in archive.zip.infolist()) <= MOST_BYTES
            arrays = dict(archive) if ours and small else {}
        except Exception as error:  # Damage shows as any of a dozen errors of zip, zlib or NumPy.
            raise ValueError(f"{path} is damaged, or is not a saved neurosim model") from error
    if not ours:
        raise ValueError(f"{path} is not a saved neurosim model")
    if not small:
        raise ValueError(f"{path} holds more than the limit of {MOST_BYTES // 2**30} GB")
    version, digest = (
        np.asarray(arrays.pop(name, None)).tolist() for name in ("version", "digest")
    )
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} is in format version {version}, newer than this neurosim's {VERSION}: upgrade"
        )
    del arrays["format"]
    try:
        if version != VERSION or digest != _digest(arrays):
            raise ValueError("its contents have changed since it was saved")
        saved = json.loads(arrays["model"].tobytes())
        model = _LEARNERS[saved["learner"]]()
        vars(model).update(_decode(saved["state"], arrays))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    return model


def _digest(arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(repr((name, array.dtype.str, array.shape)).encode() + array.tobytes())
    return digest.hexdigest()


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return JSON for a value: itself, or a pair of a tag and the contents."""

    def each(items: Any) -> Any:
        if isinstance(items, dict):
            return {name: _encode(item, arrays) for name, item in items.items()}
        return [_encode(item, arrays) for item in items]

    kind: Any = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in _RECORDS.values():
        names = (
            kind._fields if isinstance(value, tuple) else [f.name for f in dataclasses.fields(kind)]
        )
        return [kind.__name__, each({name: getattr(value, name) for name in names})]
    match value:
        case dict() | list() | tuple():
            return [
                next(k.__name__ for k in (dict, list, tuple) if isinstance(value, k)),
                each(value),
            ]
        case Fraction():
            return ["fraction", [value.numerator, value.denominator]]
        case np.random.RandomState():
            return ["random", each(value.get_state(legacy=False))]
        case Network():
            signals = {n: _counters(value.datapath.signal(n)) for n in value.datapath.rows}
            state = {
                n: getattr(value, n) for n in ("blueprint", "formats", "parts", "extremes", "stuck")
            }
            return ["network", each(state | {"signals": signals})]
        case _ if isinstance(value, Format):
            return ["format", str(value)]
        case _ if hasattr(value, "__array__"):
            if (array := np.asarray(value)).dtype == object:
                return ["objects", each(array.tolist())]
            arrays[name := f"array_{len(arrays)}"] = array
            return ["number" if isinstance(value, np.generic) else "array", name]
    raise ValueError(f"a model that holds a {kind.__name__} cannot be saved")


def _counters(entry: Any) -> dict[str, Any]:
    return dict(zip(SIGNAL.names or (), entry.item(), strict=True))


def _decode(saved: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not isinstance(saved, list):
        return saved
    tag, held = saved
    if isinstance(held, dict):
        held = {name: _decode(item, arrays) for name, item in held.items()}
    elif isinstance(held, list):
        held = [_decode(item, arrays) for item in held]
    match tag:
        case "dict" | "list":
            return held
        case "tuple":
            return tuple(held)
        case "fraction":
            return Fraction(*map(int, held))
        case "format":
            return parse_format(held)
        case "objects":
            return np.array(held, object)
        case "array":
            return arrays[held]
        case "number":
            return arrays[held][()]
        case "random":
            return _random_state(held)
        case "network":
            return _network(**held)
    return _RECORDS[tag](**held)


def _random_state(state: Any) -> np.random.RandomState:
    kinds = (
        np.random.MT19937,
        np.random.PCG64,
        np.random.PCG64DXSM,
        np.random.Philox,
        np.random.SFC64,
    )
    random = np.random.RandomState(
        {kind.__name__: kind for kind in kinds}[state["bit_generator"]]()
    )
    random.set_state(state)
    return random


def _network(
    blueprint: Blueprint, formats: dict[str, Format], signals: Any, **state: Any
) -> Network:
    """Build the network afresh, and give it the saved values in the types that it has today."""
    network = Network(blueprint, formats)
    layers = []
    for built, saved in zip(network.parts, state["parts"], strict=True):
        pairs = zip(built, saved, strict=True)
        values = [
            v.astype(like.dtype) if isinstance(like, np.ndarray) else like for like, v in pairs
        ]
        layers.append(type(built)(*values))
    network.parts = parts.Parts(*layers).copy()
    network.extremes, network.stuck = state["extremes"], state["stuck"]
    for name, counters in signals.items():
        for counter, count in counters.items():
            network.datapath.signal(name)[counter] = count
    return network

"""Converting a file of format version 1, which was a dump of the objects of release 0.1.0.

This works on JSON and arrays alone. The names of classes and fields here are those in the old
files, whatever the code calls them, so nothing here ever needs to change.
"""

import math
from typing import Any

import numpy as np

from neurosim.saving.archive import Arrays, Document

# For each part, the fields that hold lasting arrays, with their names in version 2.
_ARRAYS = {
    "inputs": {"fans": "wiring"},
    "units": {
        **{n: n for n in ("weights", "biases", "covariances", "axes", "widths")},
        **{n: n for n in ("displacements", "expansions")},
        "labels": "unit_classes",
        "counts": "unit_samples",
    },
    "rule": {
        "labels": "unit_classes",
        "own_rates": "unit_rates",
        "radii": "class_radii",
        "held_weights": "batch_weight_steps",
        "held_biases": "batch_bias_steps",
        "rows_held": "batch_rows",
        "rows_left": "pass_rows_left",
    },
    "device": {
        "gains": "device_weight_gains",
        "bias_gains": "device_bias_gains",
        "draws": "device_generator",
        "moves": "device_moves",
    },
}
_NOT_IN_START = (
    *("wiring", "device_weight_gains", "device_bias_gains"),
    *("batch_weight_steps", "batch_bias_steps"),
)
_COUNTERS = {
    **{n: n for n in ("overflows", "near_misses", "underflows", "changes", "lost_updates")},
    "lowest": "lowest_overflow",
    "highest": "highest_overflow",
    "state": "generator",
}
_TAGS = {"Device": "device", "Events": "events"}
_C_MEANS_PARAMETERS = (
    *("n_clusters", "m", "tol", "max_iter", "init"),
    *("precision", "scale", "n_jobs", "random_state"),
)


def to_version_2(document: Document, arrays: Arrays) -> tuple[Document, Arrays]:
    """Return the document and the arrays of version 2, for those of version 1."""
    learner, model, arrays = document["learner"], _value(document["state"]), dict(arrays)
    network, settled = _untagged(model.pop("network_")), model.get("_settled", {})
    blueprint = _untagged(network["blueprint"])
    start, now = _fields_by_part(blueprint["parts"]), _fields_by_part(network["parts"])
    names = _C_MEANS_PARAMETERS if learner == "FuzzyCMeans" else settled
    parameters, resolved = {name: model.pop(name) for name in names}, _resolved(learner, start)
    formats = {signal: _untagged(tagged) for signal, tagged in network["formats"].items()}
    if learner == "TRACED":  # Classes may have come since the start.
        first, latest = (_untagged(layers["rule"]["radii"]) for layers in (start, now))
        arrays[first] = np.pad(arrays[first], (0, len(arrays[latest]) - len(arrays[first])))
    converted = {
        "learner": learner,
        "parameters": parameters,
        "training_parameters": parameters | resolved | settled,
        "resolved_parameters": resolved,
        "attributes": {name: value for name, value in model.items() if not name.startswith("_")},
        "stream": _stream(model) if "_shuffler" in model else None,
        "formats": formats,
        "seed": blueprint["seed"],
        "learning_rate": blueprint["learning_rate"],
        "scale": _scale(_untagged(blueprint["scaler"]), arrays),
        "input_range": network["extremes"],
        "signal_ranges": {
            signal: _untagged(bound) for signal, bound in blueprint["declared"].items()
        },
        "summed_rows": start["rule"].get("batch_size", start["rule"].get("moment_rows")),
        "start": {
            name: array
            for name, array in _state(start, formats, arrays).items()
            if name not in _NOT_IN_START
        },
        "state": _state(now, formats, arrays),
        "stuck_bits": network["stuck"] and _untagged(network["stuck"]),
        "signals": {
            signal: {name: entry[counter] for counter, name in _COUNTERS.items()}
            for signal, entry in network["signals"].items()
        },
    }
    return converted, arrays


def _value(saved: object) -> Any:
    """Return a value as version 2 spells it. Objects that it has no tag for keep theirs."""
    if not isinstance(saved, list):
        return saved
    tag, held = saved
    if isinstance(held, dict):
        held = {name: _value(item) for name, item in held.items()}
    elif isinstance(held, list):
        held = [_value(item) for item in held]
    return held if tag == "dict" else [_TAGS.get(tag, tag), held]


def _untagged(tagged: list[Any]) -> Any:
    """Return the contents of a pair of a tag and its contents."""
    _, contents = tagged
    return contents


def _fields_by_part(parts: list[Any]) -> dict[str, Document]:
    """Return the fields of each part of a network, under the part's name."""
    return {layer: _untagged(part) for layer, part in _untagged(parts).items()}


def _state(layers: dict[str, Document], formats: dict[str, str], arrays: Arrays) -> Document:
    """Return the arrays that are in use by their new names, and widen them in `arrays`."""
    state = {}
    for layer, names in _ARRAYS.items():
        for field, name in names.items():
            if field not in layers[layer] or (name == "biases" and "bias" not in formats):
                continue
            entry = _untagged(layers[layer][field])
            array = arrays[entry]
            if array.size:
                arrays[entry] = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
                state[name] = ["array", entry]
    return state


def _scale(scaler: Document, arrays: Arrays) -> Document:
    """Return a scale with its spans. Version 1 divides a constant column by one."""
    scale: Document = scaler | {"spans": None}
    top = scale.pop("high")
    if top is not None:
        low, high = arrays[_untagged(scale["low"])], arrays[_untagged(top)]
        arrays["spans"], scale["spans"] = np.where(high > low, high - low, 1.0), ["array", "spans"]
    return scale


def _resolved(learner: str, layers: dict[str, Document]) -> Document:
    """Return the parameters whose values in effect must be read from the parts."""
    units, decision = layers["units"], layers["decision"]
    if learner == "FuzzyCMeans":
        return {"m": layers["rule"]["m"]}
    if learner != "TRACED":
        return {}
    in_use = {"overlap": decision["coincident"], "outside": decision["exterior"]}
    rules = [name for name, is_on in in_use.items() if is_on]
    dropped = layers["inputs"]["width"] - decision["kept_axes"]
    return {
        "norm": units["order"],
        "distance_metric": "center" if units["by_center"] else "boundary",
        "method": "-".join(rules) or "none",
        "reduce_dims": max(dropped, int(decision["coincident"])),
        "threshold": math.degrees(math.acos(decision["parallel"])),
    }


def _stream(model: Document) -> Document:
    """Return the shuffler's state and the stall counter, as version 2 holds them."""
    pcg = _untagged(model["_shuffler"])
    order = pcg["state"] | {name: pcg[name] for name in ("has_uint32", "uinteger")}
    return {"order_generator": order, "idle_errors": model["_idle_errors"]}

"""The names under which a file holds a network's state, and the fields that they stand for.

The names never change. When a field is renamed or moved, only its key here does.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from neurosim.io.saving.archive import Arrays
from neurosim.network.parts import Parts, Wire, roles

ARRAYS = {
    ("inputs", "fans"): "wiring",
    ("units", "weights"): "weights",
    ("units", "biases"): "biases",
    ("units", "labels"): "unit_classes",
    ("units", "counts"): "unit_samples",
    ("units", "covariances"): "covariances",
    ("units", "axes"): "axes",
    ("units", "widths"): "widths",
    ("units", "displacements"): "displacements",
    ("units", "expansions"): "expansions",
    ("rule", "labels"): "unit_classes",
    ("rule", "own_rates"): "unit_rates",
    ("rule", "radii"): "class_radii",
    ("rule", "held_weights"): "batch_weight_steps",
    ("rule", "held_biases"): "batch_bias_steps",
    ("rule", "rows_held"): "batch_rows",
    ("rule", "rows_left"): "pass_rows_left",
    ("device", "gains"): "device_weight_gains",
    ("device", "bias_gains"): "device_bias_gains",
    ("device", "draws"): "device_generator",
    ("device", "moves"): "device_moves",
}
"""Every array that outlasts a step. All others follow from the parameters, or are scratch."""

CONSTANT = ("wiring", "device_weight_gains", "device_bias_gains")
"""The arrays that are drawn once, and so are not repeated among the starting values."""

COUNTERS = {
    "overflows": "overflows",
    "near_misses": "near_misses",
    "underflows": "underflows",
    "changes": "changes",
    "lost_updates": "lost_updates",
    "lowest": "lowest_overflow",
    "highest": "highest_overflow",
    "state": "generator",
}
"""The same for each signal's entry in the datapath."""


def arrays_of(parts: Parts, signals: Collection[str], start: bool = False) -> Arrays:
    """Return the state of some parts, or their `start`, as plain int64 and float64."""
    return {
        name: np.array(array, np.float64 if array.dtype.kind == "f" else np.int64, order="C")
        for name, _, array, _ in fields(parts, signals, start)
        if not (start and name in CONSTANT)
    }


def fields(
    parts: Parts, signals: Collection[str], start: bool
) -> Iterator[tuple[str, tuple[str, str], np.ndarray, Any]]:
    """Yield the name, place, contents and signal of each array that is in use and not empty."""
    for (layer, field), name in ARRAYS.items():
        part = getattr(parts, layer)
        if field in part._fields and (array := getattr(part, field)).size:
            role = roles(part).get(field)
            if role is None:
                yield name, (layer, field), array, None
            elif role.signal.name in signals and not (start and isinstance(role, Wire)):
                yield name, (layer, field), array, role.signal.name

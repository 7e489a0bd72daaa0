"""The arrays of a network that outlast a step, under the names that files have for them.

The names never change. A field that is renamed says its old name with ``saved_as``.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from neurosim.parts.fields import Field, FixedArray, Life, Pending, Role, UnitsInUse
from neurosim.parts.layers import Parts
from neurosim.saving.archive import Arrays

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
"""The name in files of each field of a signal's entry in the datapath."""
OF_A_DEVICE = "gains", "draws", "moves"
"""What a file holds of the device of a table that is not a layer's weights."""


def arrays_of(parts: Parts, signals: Collection[str], start: bool = False) -> Arrays:
    """Return the state of some parts, or their `start`, as plain int64 and float64."""
    return {
        name: np.array(array, np.float64 if array.dtype.kind == "f" else np.int64, order="C")
        for name, _, array, _ in fields(parts, signals, start)
        if not (start and name in tables(parts))
    }


def tables(parts: Parts) -> list[str]:
    """Return the names of the arrays that are drawn once, and so not repeated among the start."""
    return [field.saved_as or name for _, name, field, _ in parts.fields(FixedArray)]


def settings(parts: Parts) -> dict[str, Any]:
    """Return every constant, level and setting, by layer and field."""
    constant = (held for held in parts.all_fields() if held.kind.life is Life.CONSTANT)
    return {".".join(h.place): h.value for h in constant if not isinstance(h.kind, FixedArray)}


def switches(parts: Parts) -> dict[str, bool]:
    """Return the flags that may change between calls, such as whether a layer is frozen."""
    flags = (held for held in parts.fields(Field) if type(held.kind) is Field)
    return {".".join(held.place): held.value for held in flags if isinstance(held.value, bool)}


def fields(
    parts: Parts, signals: Collection[str], start: bool
) -> Iterator[tuple[str, tuple[str, str], np.ndarray, Any]]:
    """Yield the name, place, contents and signal of each array that is in use and not empty."""
    taken = set()
    for layer, field, kind, array in parts.all_fields():
        lasts = kind.life is Life.STATE or isinstance(kind, FixedArray)
        if not lasts or isinstance(kind, UnitsInUse) or not array.size:
            continue
        name = kind.saved_as or field
        name = f"{layer}_{name}" if name in taken else name
        taken.add(name)
        if not isinstance(kind, Role):
            yield name, (layer, field), array, None
        elif kind.signal.name in signals and not (start and isinstance(kind, Pending)):
            yield name, (layer, field), array, kind.signal.name

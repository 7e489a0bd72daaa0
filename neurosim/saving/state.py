"""The arrays of a network that last from step to step, under the names that files have for them.

Those names never change. A field that is renamed in the code gives its old name with ``saved_as``.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from neurosim.parts.fields import Field, FixedArray, Life, Pending, Role, UnitsInUse
from neurosim.parts.layers import Parts, Place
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
"""For each counter that the datapath keeps for a signal, its name in files."""
DEVICE_ARRAYS = "gains", "draws", "moves"
"""The arrays that a file holds for a table's simulated device, unless the table is a layer's."""


class SavedArray(NamedTuple):
    """An array that files hold: its name there, its part and field, and any signal."""

    name: str
    place: Place
    value: np.ndarray
    signal: str | None


def arrays_of(parts: Parts, signals: Collection[str], start: bool = False) -> Arrays:
    """Return the lasting arrays of some parts, as plain int64 and float64.

    With `start`, the parts are those from before training, and the `fixed_arrays` are left out.
    """
    return {
        name: np.array(array, np.float64 if array.dtype.kind == "f" else np.int64, order="C")
        for name, _, array, _ in fields(parts, signals, start)
        if not (start and name in fixed_arrays(parts))
    }


def fixed_arrays(parts: Parts) -> list[str]:
    """Return the names of the arrays that never change, such as a wiring. Files hold them once."""
    return [held.kind.saved_as or held.name for held in parts.fields(FixedArray)]


def settings(parts: Parts) -> dict[str, object]:
    """Return every constant, threshold and setting of some parts, under ``part.field``."""
    constant = (held for held in parts.all_fields() if held.kind.life is Life.CONSTANT)
    return {".".join(h.place): h.value for h in constant if not isinstance(h.kind, FixedArray)}


def switches(parts: Parts) -> dict[str, bool]:
    """Return the flags that may change between calls, such as whether a layer is frozen."""
    flags = (held for held in parts.fields(Field) if type(held.kind) is Field)
    return {".".join(held.place): held.value for held in flags if isinstance(held.value, bool)}


def fields(parts: Parts, signals: Collection[str], start: bool) -> Iterator[SavedArray]:
    """Yield each lasting array that is not empty, unless its signal is not among `signals`.

    With `start`, the sums of a batch are left out, as those always start at zero.
    """
    taken = set()
    for part, field, kind, array in parts.all_fields():
        lasts = kind.life is Life.STATE or isinstance(kind, FixedArray)
        if not lasts or isinstance(kind, UnitsInUse) or not array.size:
            continue
        name = kind.saved_as or field
        if name in taken:
            name = f"{part}_{name}"
        taken.add(name)
        if not isinstance(kind, Role):
            yield SavedArray(name, (part, field), array, None)
        elif kind.signal.name in signals and not (start and isinstance(kind, Pending)):
            yield SavedArray(name, (part, field), array, kind.signal.name)

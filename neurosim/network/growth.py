"""Layers that gain units as they learn.

Such units have a field ``used`` that is `UnitsInUse`, a ``limit``, and fields that are `per_unit`.
Compiled code never grows them: it runs for no more steps than there are spare rows. Outside
training, the arrays are exactly as long as the count.
"""

import math
from typing import Any

import numpy as np

from neurosim.jit.memory import roomy_zeros
from neurosim.network.loop import MOST_OPERATIONS
from neurosim.parts.fields import annotations


def make_room(network: Any, steps: int) -> int:
    """Return how many of some steps to take at once, with room for a new unit in each."""
    units = network.parts.units
    if not network.parts.grows:
        return min(steps, MOST_OPERATIONS // (network.weight_count + 64) + 1)
    count, width = int(units.used[0]), units.weights.shape[1]
    short = min(MOST_OPERATIONS // (width * count + 1), math.isqrt(MOST_OPERATIONS // width))
    length = min(steps, max(short, 1))
    if len(units.weights) < min(count + length, units.limit):
        wanted = count + max(length, min(count, steps))  # Doubling keeps copies rare.
        resize(network, min(wanted, units.limit))
    return length


def trim(network: Any) -> None:
    """Take away the room that `make_room` made and no unit has taken."""
    if network.parts.grows:
        resize(network, int(network.parts.units.used[0]))


def resize(network: Any, rows: int) -> None:
    """Give a network's layer room for so many units."""
    if rows != len(network.parts.units.weights):
        network.parts = network.parts._replace(units=resized(network.parts.units, rows))


def resized(units: Any, rows: int) -> Any:
    """Return a layer with room for so many units."""
    names = [name for name, field in annotations(units.__class__).items() if field.per_unit]
    return units._replace(**{name: with_rows(getattr(units, name), rows) for name in names})


def with_rows(array: np.ndarray, rows: int) -> np.ndarray:
    """Return an array cut, or filled up with zeros, to so many rows."""
    if rows <= len(array):
        return array[:rows]
    padded = array.ndim == 2 and array.strides[0] > array.shape[1] * array.itemsize
    longer = roomy_zeros((rows, *array.shape[1:]), array.dtype, padded)
    longer[: len(array)] = array
    return longer

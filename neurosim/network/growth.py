"""Layers that gain units as they learn.

Such units have a count ``used`` of one element, a ``limit``, and a method ``resized(rows)``.
Compiled code never grows them: it runs for no more steps than there are spare rows. Between
blocks, the arrays are exactly as long as the count.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from neurosim.network.feed import MOST_OPERATIONS
from neurosim.network.parts import aligned_empty


def stretches(network: Any, steps: int) -> Iterator[slice]:
    """Cut some steps into stretches, and give the network room for a new unit in each step."""
    if not hasattr(network.parts.units, "resized"):
        yield slice(0, steps)
        return
    start = 0
    while start < steps:
        units = network.parts.units
        count, width = int(units.used[0]), units.weights.shape[1]
        brief = min(MOST_OPERATIONS // (width * count + 1), math.isqrt(MOST_OPERATIONS // width))
        length = min(steps - start, max(brief, 1))
        if len(units.weights) < min(count + length, units.limit):
            wanted = count + max(length, min(count, steps - start))  # Doubling keeps copies rare.
            resize(network, min(wanted, units.limit))
        yield slice(start, start + length)
        start += length
    resize(network, int(network.parts.units.used[0]))


def resize(network: Any, rows: int) -> None:
    """Give a network's layer room for so many units."""
    if rows != len(network.parts.units.weights):
        network.parts = network.parts._replace(units=network.parts.units.resized(rows))


def with_rows(array: np.ndarray, rows: int) -> np.ndarray:
    """Return an array cut, or padded with zeros, to so many rows."""
    resized, kept = aligned_empty((rows, *array.shape[1:]), array.dtype), min(rows, len(array))
    resized[:kept], resized[kept:] = array[:kept], 0
    return resized

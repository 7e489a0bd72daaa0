"""Making room in layers that gain units as they learn.

Such a layer follows the protocol `Growing`, and marks its arrays as ``per_unit``. Compiled code
cannot grow an array. So unused rows are added beforehand, and the loop takes no more steps than
there are such rows. Outside training, each array has exactly one row for each unit.
"""

import math
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from neurosim.jit.memory import roomy_zeros
from neurosim.network.loop import MOST_OPERATIONS
from neurosim.parts.fields import annotations
from neurosim.parts.protocols import Growing, Layer

if TYPE_CHECKING:
    from neurosim.network.network import Network

SomeLayer = TypeVar("SomeLayer", bound=Layer)

STEP_OVERHEAD = 64
"""What a step costs apart from its weights, counted in operations on a weight."""


def make_room(network: "Network", steps: int) -> int:
    """Return how many of some `steps` one compiled call may take.

    A layer that grows is given enough rows to gain a unit in each of those steps.
    """
    if not network.parts.grows:
        return min(steps, MOST_OPERATIONS // (network.weight_count + STEP_OVERHEAD) + 1)
    units = cast(Growing, network.parts.units)
    count, width = int(units.used[0]), units.weights.shape[1]
    # The work of n steps grows with n times the present units, and with n squared for new units.
    affordable = min(MOST_OPERATIONS // (width * count + 1), math.isqrt(MOST_OPERATIONS // width))
    length = min(steps, max(affordable, 1))
    if len(units.weights) < min(count + length, units.limit):
        wanted = count + max(length, min(count, steps))  # Doubling keeps copies rare.
        resize(network, min(wanted, units.limit))
    return length


def trim(network: "Network") -> None:
    """Remove the unused rows that `make_room` has added."""
    if network.parts.grows:
        resize(network, int(cast(Growing, network.parts.units).used[0]))


def resize(network: "Network", rows: int) -> None:
    """Give the arrays of a network's last layer some number of `rows`."""
    if rows != len(network.parts.units.weights):
        network.parts = network.parts._replace(units=resized(network.parts.units, rows))


def resized(units: SomeLayer, rows: int) -> SomeLayer:
    """Return a layer whose ``per_unit`` arrays are cut or extended to some number of `rows`."""
    names = [name for name, field in annotations(units.__class__).items() if field.per_unit]
    return units._replace(**{name: with_rows(getattr(units, name), rows) for name in names})


def with_rows(array: np.ndarray, rows: int) -> np.ndarray:
    """Return an array that is cut, or extended with zeros, to some number of `rows`."""
    if rows <= len(array):
        return array[:rows]
    padded = array.ndim == 2 and array.strides[0] > array.shape[1] * array.itemsize
    longer = roomy_zeros((rows, *array.shape[1:]), array.dtype, padded)
    longer[: len(array)] = array
    return longer

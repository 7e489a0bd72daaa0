"""Which inputs and units a picture shows of a large layer, and how it names them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from numbers import Real

import numpy as np

from neurosim.network.network import Network
from neurosim.parts.association import AssociationUnits
from neurosim.parts.inputs import ComplementCoding, InputUnits

MOST_INPUTS = 12
MOST_UNITS = 12
MOST_WANTED_UNITS = 3
LONGEST_NAME = 18


def shown_inputs(weights: np.ndarray) -> np.ndarray:
    """Return the inputs in which the units differ most, or a lone unit's strongest inputs."""
    spread = weights.std(axis=0) if len(weights) > 1 else np.abs(weights[0])
    return np.sort(np.argsort(-spread, kind="stable")[:MOST_INPUTS])


def layer_weights(network: Network) -> list[np.ndarray]:
    """Return the real weights of each layer, from the first layer to the last."""
    return [network.values(name, "weights") for name in network.parts.layer_names]


def shown_units(count: int, wanted: Iterable[int] = ()) -> np.ndarray:
    """Return evenly spread units out of `count`, among them the first few `wanted` units.

    A wanted unit replaces its nearest neighbour, so that the other units keep their places.
    """
    units = np.linspace(0, count - 1, min(count, MOST_UNITS)).round().astype(int)
    kept = [unit for unit in dict.fromkeys(wanted) if 0 <= unit < count][:MOST_WANTED_UNITS]
    for unit in kept:
        if unit not in units:
            distances = np.where(np.isin(units, kept), np.inf, np.abs(units - unit))
            units[distances.argmin()] = unit
    return np.sort(units)


def input_names(network: Network, features: Sequence[object], inputs: np.ndarray) -> list[str]:
    """Return the names of some `inputs` of the first layer, given any names of the `features`."""
    coding = network.parts.inputs
    names = [str(name) for name in features] or [f"x{k}" for k in range(coding.width)]
    if isinstance(coding, ComplementCoding):
        names += [f"1 - {name}" for name in names]
    elif isinstance(coding, AssociationUnits):
        return [f"association {k}" for k in inputs]
    elif not isinstance(coding, InputUnits):  # The layer does not see the features themselves.
        return [f"input {k}" for k in inputs]
    return [names[k] for k in inputs]


def has_lone_unit(network: Network) -> bool:
    """Return whether a single unit tells two classes apart, by firing or not."""
    parts = network.parts
    is_classifier = network.blueprint.classes is not None
    return is_classifier and parts.labels is None and len(parts.units.outputs) == 1


def unit_names(network: Network, units: np.ndarray, shorten: bool = True) -> list[str]:
    """Return the number of each unit of the last layer, with any class that it stands for."""
    classes = network.blueprint.classes
    if classes is None or has_lone_unit(network):
        return [str(unit) for unit in units]
    names = [class_name(label) for label in classes]
    if shorten:
        names = short_names(names)
    return [f"{unit}: {names[network.answers(unit)]}" for unit in units]


def class_name(label: object) -> str:
    """Return a label as text. A number becomes "class 3", so that it is not taken for a unit's."""
    return f"class {label}" if isinstance(label, Real) else str(label)


def short_names(names: Iterable[object]) -> list[str]:
    """Cut names to fit beside a unit, and keep them different from each other.

    Examples
    --------
    >>> short_names(["acceleration_of_the_left_wrist", "acceleration_of_the_right_wrist", "age"])
    ['…the_left_wrist', '…the_right_wrist', 'age']
    """
    full = [str(name) for name in names]
    short = [_cut(name) for name in full]
    for places in _alike(short):
        letters = zip(*(full[place] for place in places), strict=False)
        shared = len(list(takewhile(lambda same: len(set(same)) == 1, letters)))
        start = max(shared - 4, 0)  # A few of the shared letters make the rest easier to read.
        for place in places:
            short[place] = _cut(f"…{full[place][start:]}")
    for places in _alike(short):
        for place in places:
            short[place] = _cut(f"#{place} {short[place]}")
    return short


def _cut(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _alike(names: list[str]) -> list[list[int]]:
    """Return the positions of each name that occurs more than once."""
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[name].append(place)
    return [group for group in places.values() if len(group) > 1]

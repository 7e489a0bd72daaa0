"""Which inputs and units a picture shows of a layer that is too large for it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from neurosim.network.network import Network
from neurosim.parts.inputs import InputUnits

MOST_INPUTS, MOST_UNITS, LONGEST_NAME = 12, 12, 16


def shown_inputs(weights: np.ndarray) -> np.ndarray:
    """Return the inputs in which the units differ most, or a lone unit's strongest ones."""
    spread = weights.std(axis=0) if len(weights) > 1 else np.abs(weights[0])
    return np.sort(np.argsort(-spread, kind="stable")[:MOST_INPUTS])


def layer_weights(network: Network) -> list[np.ndarray]:
    """Return the real weights of each layer, from the first to the last."""
    return [network.values(name, "weights") for name in network.parts.layer_names]


def shown_units(count: int, wanted: Iterable[int] = ()) -> np.ndarray:
    """Return evenly spread units. Each that is `wanted` takes the place of the nearest other."""
    units = np.linspace(0, count - 1, min(count, MOST_UNITS)).round().astype(int)
    kept = [unit for unit in dict.fromkeys(wanted) if 0 <= unit < count][:3]
    for unit in (unit for unit in kept if unit not in units):
        units[np.argmin(np.abs(units - unit) + count * np.isin(units, kept))] = unit
    return np.sort(units)


def input_names(model: Any, inputs: np.ndarray) -> list[str]:
    """Return the name of each input of the units: a feature's, or else its position."""
    names = getattr(model, "feature_names_in_", None)
    if names is None or not isinstance(model.network_.parts.inputs, InputUnits):
        return [f"x{k}" for k in inputs]
    return [short(names[k]) for k in inputs]


def has_lone_unit(network: Network) -> bool:
    """Return whether one unit tells the classes apart, by firing or not."""
    parts = network.parts
    is_classifier = network.blueprint.classes is not None
    return is_classifier and parts.labels is None and len(parts.units.outputs) == 1


def unit_names(model: Any, units: np.ndarray) -> list[str]:
    """Return each unit's position, with the class that it stands for."""
    network, classes = model.network_, model.network_.blueprint.classes
    if classes is None or has_lone_unit(network):
        return [str(unit) for unit in units]
    labels = classes[network.answers(units)]
    return [f"{unit}: {short(label)}" for unit, label in zip(units, labels, strict=True)]


def short(name: object) -> str:
    """Return a name, cut to fit beside a unit."""
    text = str(name)
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"

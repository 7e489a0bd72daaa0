"""A sample's way forward through the hidden layers, and the way back of its errors.

The compiled loop and the visible step both run these. There is a path for each layer.
"""

from typing import Any

import numpy as np

from neurosim.jit.inlining import part_method, unless_empty
from neurosim.parts.fields import Number, Path


@part_method
def respond(units: Any, path: Path, x: np.ndarray) -> None:
    """Fill the units' outputs."""
    units.respond(path, x)


@part_method
def learn_from(layer: Any, path: Path, x: np.ndarray, errors: np.ndarray, r: Number) -> None:
    """Change a hidden layer's weights, given the errors of its outputs."""
    layer.learn_from(path, x, errors, r)


@part_method
def settle(device: Any, path: Path, units: Any, updated: bool) -> None:
    """Let the device that holds the weights have its way with them."""
    device.settle(path, units, updated)


@unless_empty(lambda hidden, paths, x: x)
def forward(hidden: tuple[Any, ...], paths: Any, x: np.ndarray) -> np.ndarray:
    """Return what the last layer sees of an input."""
    respond(hidden[0], paths[0], x)
    for place in range(1, len(hidden)):
        respond(hidden[place], paths[place], hidden[place - 1].outputs)
    return hidden[-1].outputs


@unless_empty(lambda hidden, paths, x, rule, r: None)
def backward(hidden: tuple[Any, ...], paths: Any, x: np.ndarray, rule: Any, r: Number) -> None:
    """Let the hidden layers learn from the errors that the rule has left, the last one first."""
    errors = rule.input_errors
    for place in range(len(hidden) - 1, -1, -1):
        if not hidden[place].learns:
            break
        layer_input = hidden[place - 1].outputs if place else x
        learn_from(hidden[place], paths[place], layer_input, errors, r)
        errors = hidden[place].input_errors


@unless_empty(lambda devices, paths, hidden, updated: None)
def settle_hidden(devices: tuple[Any, ...], paths: Any, hidden: Any, updated: bool) -> None:
    """Let the device of each hidden layer have its way with the weights."""
    for place in range(len(devices)):
        settle(devices[place], paths[place], hidden[place], updated)

"""A sample's way forward through the hidden layers, and the way back of its errors.

Both the compiled loop and `Step` run these functions. ``paths`` holds a path for each layer.
Compiled code cannot call a part's method directly, so each method has a `part_method` here.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neurosim.jit.inlining import part_method, unless_empty
from neurosim.parts.fields import Number, Path
from neurosim.parts.protocols import Hidden, Layer, WeightStore

Paths = np.ndarray | Sequence[Path]
"""The path of each layer: an array of records in compiled code, and a list in Python."""


@part_method
def respond(units: Layer, path: Path, x: np.ndarray) -> None:
    """Fill the units' outputs."""
    units.respond(path, x)


@part_method
def learn_from(layer: Hidden, path: Path, x: np.ndarray, errors: np.ndarray, r: Number) -> None:
    """Change a hidden layer's weights, given the errors of its outputs."""
    layer.learn_from(path, x, errors, r)


@part_method
def settle(device: WeightStore, path: Path, units: Layer, updated: bool) -> None:
    """Let a device alter the weights of a layer after a training step."""
    device.settle(path, units, updated)


@unless_empty(lambda hidden, paths, x: x)
def forward(hidden: tuple[Hidden, ...], paths: Paths, x: np.ndarray) -> np.ndarray:
    """Pass the inputs `x` through any hidden layers, and return what the last layer sees."""
    respond(hidden[0], paths[0], x)
    for place in range(1, len(hidden)):
        respond(hidden[place], paths[place], hidden[place - 1].outputs)
    return hidden[-1].outputs


@unless_empty(lambda hidden, paths, x, rule, r: None)
def backward(hidden: tuple[Hidden, ...], paths: Paths, x: np.ndarray, rule: Any, r: Number) -> None:
    """Let the hidden layers learn from the errors that the rule has left, the last one first."""
    errors = rule.input_errors
    for place in range(len(hidden) - 1, -1, -1):
        if not hidden[place].learns:
            break
        layer_input = hidden[place - 1].outputs if place else x
        learn_from(hidden[place], paths[place], layer_input, errors, r)
        errors = hidden[place].input_errors


@unless_empty(lambda devices, paths, hidden, updated: None)
def settle_hidden(
    devices: tuple[WeightStore, ...], paths: Paths, hidden: tuple[Hidden, ...], updated: bool
) -> None:
    """Let the device of each hidden layer alter that layer's weights after a training step."""
    for place in range(len(devices)):
        settle(devices[place], paths[place], hidden[place], updated)

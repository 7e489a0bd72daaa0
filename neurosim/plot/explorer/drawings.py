"""What the page draws of one network at one moment: its units, weights and errors."""

import base64
import io
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from numpy.typing import ArrayLike
from PIL import Image

from neurosim.datapath.interpreter import each_cast
from neurosim.formats.names import LAST, in_layer
from neurosim.plot.explorer.moments import ModelSnapshot
from neurosim.plot.folding import shown_units, unit_names

STRIP_SHAPE = 40, 96
"""The most units and inputs in the image of a whole layer."""
IMAGE_COLORS = 256
"""The size of a PNG palette, which holds every colour of a Matplotlib colour map."""


class LayerView(NamedTuple):
    """What every frame draws of one layer.

    Attributes
    ----------
    layer : str
        One of the network's ``layer_names``.
    inputs : ndarray of int
        The inputs that are drawn. After a hidden layer, these are that layer's drawn units.
    input_names : list of str
    largest_weight : float
        The size of weight that gets the strongest colour.
    """

    layer: str
    inputs: np.ndarray
    input_names: list[str]
    largest_weight: float


def rounded(numbers: ArrayLike) -> list:
    """Return numbers as nested lists, to four digits. What is not finite becomes zero."""
    finite = np.nan_to_num(np.asarray(numbers, float), posinf=0, neginf=0)
    return np.reshape([float(f"{x:.4g}") for x in finite.ravel()], finite.shape).tolist()


def png(colors: np.ndarray) -> str:
    """Return rows of RGB colours, from 0 to 1, as the source of an HTML image."""
    file = io.BytesIO()
    picture = Image.fromarray((255 * colors[..., :3]).astype(np.uint8))
    # Median cut keeps each colour that fits the palette. Other methods merge similar colours.
    picture.quantize(IMAGE_COLORS, Image.Quantize.MEDIANCUT).save(file, "png", optimize=True)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def followed_units(snapshot: ModelSnapshot, views: list[LayerView]) -> list[int]:
    """Return for each layer the unit whose values the tables show.

    In a hidden layer it is the most active of the drawn units, if possible one that is updated.
    In the last layer it is the winner, unless only other units are updated.
    """
    step, units = snapshot.step, []
    for view, next_view in pairwise(views):
        updated = np.intersect1d(next_view.inputs, step.updated_in[view.layer])
        candidates = updated if len(updated) else next_view.inputs
        units.append(int(candidates[step.activations[view.layer][candidates].argmax()]))
    winner = snapshot.winner
    if step.updated and winner not in step.updated:
        return [*units, step.updated[0]]
    if winner is None or winner >= len(snapshot.network.parts.units.outputs):
        return [*units, 0]
    return [*units, winner]


def deltas_of(snapshot: ModelSnapshot) -> dict[str, dict[int, float]]:
    """Return the ``delta`` signal of each layer, first to last, with each unit's value of it."""
    network = snapshot.before
    scopes = map(network.parts.scope_of, network.parts.layer_names)
    deltas: dict[str, dict[int, float]] = {in_layer(scope.layer, "delta"): {} for scope in scopes}
    _, learning = snapshot.step.calls
    calls = [call for call in learning if any(term.signal in deltas for term in call.casts)]
    for term, codes, units in each_cast(calls, network.datapath.dtype()):
        if term.signal in deltas and len(units) == codes.size == 1:
            deltas[term.signal][units[0]] = network.formats[term.signal].decode(codes).item()
    return deltas


def layers_of(
    snapshot: ModelSnapshot, views: list[LayerView], followed: int
) -> list[dict[str, object]]:
    """Return the drawing of each layer. That of the last layer includes the `followed` unit."""
    network, step = snapshot.network, snapshot.step
    winners = [] if snapshot.winner is None else [snapshot.winner]
    last_units = shown_units(len(network.parts.units.weights), [followed, *winners, *step.updated])
    drawn_units = [*(view.inputs for view in views[1:]), last_units]
    layer_inputs = [step.seen, *step.activations.values()]
    deltas = list(deltas_of(snapshot).values()) if len(views) > 1 else [{}]
    layers = []
    for view, units, inputs, own in zip(views, drawn_units, layer_inputs, deltas, strict=True):
        layer = _weights_and_inputs(network.values(view.layer, "weights"), units, view, inputs)
        layer["units"] = units.tolist()
        layer["fates"] = [_fate(snapshot, view.layer, unit) for unit in units.tolist()]
        layer["deltas"] = rounded([own.get(unit, 0) for unit in units])
        if view is views[-1]:
            layer["title"] = f"{LAST} layer"
            layer["names"] = unit_names(network, units)
            layer["fullNames"] = unit_names(network, units, shorten=False)
            layer["wins"] = np.isin(units, winners).tolist()
        else:
            is_frozen = not network.parts.part(view.layer).learns
            layer["title"] = f"{view.layer} (frozen)" if is_frozen else view.layer
            layer["names"] = layer["fullNames"] = [str(unit) for unit in units]
        layers.append(layer)
    return layers


def _fate(snapshot: ModelSnapshot, layer: str, unit: int) -> str:
    """Return "changed" if the step moved a unit's weights, "lost" if it failed to, or nothing."""
    updated = snapshot.step.updated_in[LAST if layer == "units" else layer]
    change = snapshot.casts.change(layer, unit) if unit in updated else None
    if change is None:
        return ""
    if change.has_moved:
        return "changed"
    return "lost" if change.update.any() else ""


def _weights_and_inputs(
    weights: np.ndarray, units: np.ndarray, view: LayerView, inputs: np.ndarray
) -> dict[str, object]:
    """Return the weights of some units, how active their inputs are, and an image of the layer."""
    down, across = (
        math.ceil(size / most) for size, most in zip(weights.shape, STRIP_SHAPE, strict=True)
    )
    sizes = np.abs(inputs.astype(float))
    return {
        "undrawnUnits": len(weights) - len(units),
        "weights": rounded(weights[np.ix_(units, view.inputs)]),
        "activity": rounded(sizes[view.inputs] / (sizes.max() or 1)),
        "strip": png(colormaps["RdBu"](0.5 + weights[::down, ::across] / view.largest_weight / 2)),
    }

"""What the page draws of one model at one moment: its units, its map and its signals."""

import base64
import io
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from PIL import Image
from sklearn.base import is_outlier_detector, is_regressor

from neurosim.datapath.interpreter import Cast
from neurosim.formats.names import LAST, layer_of, role_of
from neurosim.network.faults import to_words
from neurosim.network.listing import idle_signals
from neurosim.plot.ellipsoids import outlines
from neurosim.plot.explorer.moments import State
from neurosim.plot.folding import has_lone_unit, shown_units, unit_names
from neurosim.plot.maps import answer_colors
from neurosim.plot.plane import Plane

MAP_SIZE, MOST_MARKS, MOST_VALUES, HEAT_MAP = 72, 40, 4, (40, 96)


class View(NamedTuple):
    """Which `inputs` of a layer every frame draws, and the `reach` of its strongest colour.

    The inputs of a later layer are the units that are drawn of the hidden layer before it.
    """

    inputs: np.ndarray
    reach: float


def brief(numbers: Any) -> Any:
    """Return numbers as lists, to four digits. What is not finite becomes zero."""
    plain = np.nan_to_num(np.asarray(numbers, float), posinf=0, neginf=0)
    return np.reshape([float(f"{x:.4g}") for x in plain.ravel()], plain.shape).tolist()


def png(colors: np.ndarray) -> str:
    """Return rows of RGB shares as the source of an image."""
    picture = Image.fromarray(np.uint8(255 * colors[..., :3])).quantize(64)
    picture.save(file := io.BytesIO(), "png", optimize=True)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def winners(state: State) -> list[int]:
    """Return the unit that won, a lone threshold unit if it fired, or a detector's nearest."""
    if is_outlier_detector(state.model):
        return [int(np.argmin(state.step.forward["output"]))]
    if has_lone_unit(state.model.network_):
        return [0] if state.step.winner else []
    return [state.step.winner]


def focus(state: State) -> int:
    """Return the unit whose values are shown: the winner, unless only others learn."""
    count, updated = len(state.model.network_.parts.units.outputs), state.step.updated
    won = [unit for unit in winners(state) if 0 <= unit < count]
    won_and_learned = [unit for unit in won if unit in updated]
    return (won_and_learned or updated or won or [0])[0]


def hidden_focus(state: State, views: list[View]) -> list[int]:
    """Return each hidden layer's most active unit of those drawn, if possible one that learns."""
    chosen = []
    for name, later in zip(_hidden_names(state), views[1:], strict=True):
        learning = np.intersect1d(later.inputs, state.step.updated_in[name])
        among = learning if len(learning) else later.inputs
        chosen.append(int(among[state.step.activations[name][among].argmax()]))
    return chosen


def _hidden_names(state: State) -> tuple[str, ...]:
    return state.model.network_.parts.layer_names[:-1]


def units_of(state: State, unit: int, view: View) -> dict[str, Any]:
    """Return some units of the last layer, among them `unit`, with their weights."""
    weights, step = state.model.network_.values("units", "weights"), state.step
    units = shown_units(len(weights), [unit, *winners(state), *step.updated])
    return _layer(weights, units, view, [step.seen, *step.activations.values()][-1]) | {
        "names": unit_names(state.model, units),
        "wins": np.isin(units, winners(state)).tolist(),
        "learns": np.isin(units, step.updated).tolist(),
    }


def hidden_of(state: State, views: list[View]) -> list[dict[str, Any]]:
    """Return the same for each hidden layer."""
    network, step, layers = state.model.network_, state.step, []
    seen = step.seen
    for name, view, later in zip(_hidden_names(state), views, views[1:], strict=False):
        layer = _layer(network.values(name, "weights"), later.inputs, view, seen)
        layer["title"] = name if network.parts.part(name).learns else f"{name} (frozen)"
        layer["names"] = list(map(str, later.inputs))
        layer["learns"] = np.isin(later.inputs, step.updated_in[name]).tolist()
        layers.append(layer)
        seen = step.activations[name]
    return layers


def _layer(weights: np.ndarray, units: np.ndarray, view: View, seen: np.ndarray) -> dict[str, Any]:
    """Return the weights of some units, the level of their inputs, and all weights as an image."""
    strides = [-(-length // most) for length, most in zip(weights.shape, HEAT_MAP, strict=True)]
    thinned, seen = weights[:: strides[0], :: strides[1]], seen.astype(float)
    return {
        "folded": len(weights) - len(units),
        "weights": brief(weights[np.ix_(units, view.inputs)]),
        "inputs": brief(seen[view.inputs] / (np.abs(seen).max() or 1)),
        "all": png(colormaps["RdBu"](0.5 + thinned / (2 * view.reach))),
    }


def map_of(state: State, whole: Plane, targets: Any, rows: np.ndarray) -> dict[str, Any]:
    """Return the answers over the plane as an image, and where any prototypes or ellipsoids lie.

    Where there are classes, some `rows` give a clusterer's answers their colours.
    """
    plane, network = whole.of_model(state.model), state.model.network_
    plane.match_clusters(rows)
    answers = plane.ask(state.model.predict, plane.grid(MAP_SIZE)[2]).reshape(MAP_SIZE, MAP_SIZE)
    if is_regressor(state.model):
        colors = 0.45 + 0.55 * target_colors(answers, targets)
    else:
        colors = answer_colors(plane, answers)
    weights = network.values("units", "weights")[:MOST_MARKS]
    has_places = getattr(network.parts.decision, "least_wins", False) or hasattr(
        state.model, "cluster_centers_"
    )
    has_places &= weights.shape[1] == plane.X.shape[1]
    edges = outlines(plane)[:MOST_MARKS] if hasattr(state.model, "neurons_") else []
    return {
        "image": png(colors[::-1]),
        "marks": places(plane, plane.of_scaled(weights)) if has_places else [],
        "outlines": [places(plane, edge[::3]) for edge in edges],
    }


def target_colors(values: np.ndarray, targets: Any) -> np.ndarray:
    """Return the RGB colour of each real value, within the range of some targets."""
    return colormaps["viridis"]((values - targets.min()) / (np.ptp(targets) or 1))[..., :3]


def places(plane: Plane, points: np.ndarray) -> list[list[int]]:
    """Return points in thousandths of the plane, from its top left."""
    shares = np.nan_to_num((points - plane.low) / (plane.high - plane.low)).clip(-5, 5)
    return np.rint(1000 * np.c_[shares[:, 0], 1 - shares[:, 1]]).astype(int).tolist()


def signals_of(state: State, focus: list[int], views: list[View]) -> dict[str, Any]:
    """Return some values of each signal in the order of a step, with their bits and any losses.

    They are those of one unit of each layer, at some of its inputs. A sum shows how it ends.
    """
    network, step = state.model.network_, state.step
    layers, idle = list(step.updated_in), idle_signals(network.formats)
    found = {(0, "input"): step.seen[views[0].inputs][:MOST_VALUES]}
    for place, (layer, unit, view) in enumerate(zip(layers, focus, views, strict=True)):
        width = network.parts.layers[place].weights.shape[1] if place else len(step.seen)
        for learning, casts in enumerate(step.casts_for(unit, layer)):
            for name in dict.fromkeys(cast.term.signal for cast in casts):
                alike = [cast for cast in casts if cast.term.signal == name]
                if role_of(name) == "share" and layer != LAST:
                    alike = [cast for cast in alike if focus[place + 1] in cast.units]
                if alike and name not in idle:
                    row = _values(_telling(alike, bool(learning)), view.inputs, width)
                    found.setdefault((learning, name), row[:MOST_VALUES])
    for name in network.formats:
        has_lost = any(counts.get(name) for counts in state.losses.values())
        if has_lost and not {(0, name), (1, name)} & found.keys():  # Only other units have used it.
            found[1, name] = np.empty(0)

    def layer_place(name: str) -> int:
        return 0 if name == "input" else layers.index(layer_of(name) or LAST)

    forward = sorted((key for key in found if not key[0]), key=lambda key: layer_place(key[1]))
    backward = sorted((key for key in found if key[0]), key=lambda key: -layer_place(key[1]))
    signals, unsaid = {}, {counter: dict(counts) for counter, counts in state.losses.items()}
    for learning, name in forward + backward:
        form, codes = network.formats[name], found[learning, name]
        words = to_words(codes, form).tolist() if form.bits < 64 or network.datapath.fixed else []
        signals[f"{name}{' ' * learning}"] = {
            "learning": bool(learning),
            "layer": layer_place(name),
            "format": str(form),
            "values": [f"{value:.6g}" for value in form.decode(codes)],
            "bits": [f"{word:0{form.bits}b}" for word in words],
        } | {counter: counts.pop(name, 0) for counter, counts in unsaid.items()}
    return signals


def _telling(casts: list[Cast], learning: bool) -> Cast:
    """Return the cast that stands for a signal, and if possible one of the unit's own.

    Up to the decision that is the first. In the update it is the latest, which a device may have
    altered, and a row comes before a bias's single value.
    """
    own = [cast for cast in casts if cast.units] or casts
    if not learning:
        return own[0]
    return max(reversed(own), key=lambda cast: (cast.term.row, cast.codes.ndim))


def _values(cast: Cast, inputs: np.ndarray, width: int) -> np.ndarray:
    """Return a cast's codes, at some `inputs` if it has one for each of `width` inputs."""
    if cast.term.operation == "sum":
        return np.ravel(cast.codes[..., -1])
    row = np.ravel(cast.codes)
    return row[inputs] if len(row) == width else row

"""A diagram of a network."""

import textwrap
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.names import role_of
from neurosim.network.network import Network
from neurosim.plot.folding import input_names, layer_weights, shown_inputs, shown_units, unit_names
from neurosim.reports import figures

LOGIC = ("Decision logic", "Learning rule", "Device")
HEIGHT = 15
"""That of the units, in lines of text."""
_MIDDLE = (HEIGHT - 1) / 2
_ARROW = {"arrowstyle": "-|>", "color": figures.INK, "shrinkA": 12, "shrinkB": 12}


def diagram(network: Any, *, ax: Any = None) -> Any:
    """Draw the units and their connections, over each layer's signals and their formats.

    A connection is blue for a positive weight and red for a negative one, and the stronger the
    greater that is. Of a large layer twelve units are drawn. Under a hidden layer, signals are
    listed without its name: ``gain`` under ``hidden1`` is ``hidden1.gain``.

    Parameters
    ----------
    network : Network or Learner
        A ``network_``, or the fitted model that has it, which adds the names of features.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(network, Network):
        check_is_fitted(network)
    model = SimpleNamespace(network_=network) if isinstance(network, Network) else network
    layers = model.network_.layers()
    lines = HEIGHT + 5 + max(len(formats) for _, formats in layers)
    ax = figures.axes(ax, size=(2.8 * len(layers), 0.2 * (lines + 4)))
    hidden = model.network_.parts.hidden
    _draw_units(ax, model)
    _draw_logic(ax, len(layers), [*(layer.learns for layer in hidden), True])
    headings = ["Input units", *(f"Hidden layer {n}" for n in range(1, len(hidden) + 1))]
    headings += ["Last layer" if hidden else "Weighted units", *LOGIC]
    for place, (text, formats) in enumerate(layers):
        heading = headings[min(place, len(headings) - 1)]
        ax.text(place, HEIGHT + 1, heading, ha="center", va="center", weight="bold")
        about = figures.plain(textwrap.fill(text, 32))
        ax.text(place, HEIGHT + 1.8, about, ha="center", va="top", size=8.5)
        for row, (name, form) in enumerate(formats.items(), HEIGHT + 5):
            ax.text(place - 0.42, row, role_of(name), va="center", size=8.5)
            ax.text(
                place + 0.42, row, str(form), ha="right", va="center", size=8, family="monospace"
            )
    ax.set(xlim=(-0.55, len(layers) - 0.5), ylim=(lines, -3))
    ax.set_axis_off()
    return ax


def _draw_units(ax: Any, model: Any) -> None:
    """Draw a column for the inputs and for each layer, with the connections between them."""
    tables = layer_weights(model.network_)
    shown = [*map(shown_inputs, tables), shown_units(len(tables[-1]))]
    sizes = [tables[0].shape[1], *map(len, tables)]
    heights = [(np.arange(len(units)) + 0.5) / len(units) * (HEIGHT - 1) for units in shown]
    for place, weights in enumerate(tables):
        drawn = weights[np.ix_(shown[place + 1], shown[place])]
        shares = drawn.ravel() / (np.abs(weights).max() or 1)
        left, right = heights[place : place + 2]
        wires = LineCollection(
            [[(place, start), (place + 1, end)] for end in right for start in left],
            colors=[figures.color(int(share < 0)) for share in shares],
            linewidths=0.3 + 1.5 * np.abs(shares),
        )
        wires.set_alpha((0.12 + 0.6 * np.abs(shares)).tolist())
        ax.add_collection(wires)
    last = len(tables)
    to_decision = [[(last, y), (last + 1, _MIDDLE)] for y in heights[-1]]
    ax.add_collection(LineCollection(to_decision, colors="#D5DAE1"))
    names: list[Any] = [input_names(model, shown[0]), *shown[1:-1], unit_names(model, shown[-1])]
    for place, (column, labels) in enumerate(zip(heights, names, strict=True)):
        ax.scatter([place] * len(column), column, 110, "white", edgecolor=figures.INK, zorder=3)
        style: dict[str, Any] = {"ha": "left" if place else "right", "va": "center", "size": 8}
        if 0 < place < last:  # Its number lies among connections.
            style["bbox"] = {"facecolor": "white", "linewidth": 0, "pad": 0.8}
        for height, label in zip(column, labels, strict=True):
            ax.text(place + (0.05 if place else -0.05), height, figures.plain(label), **style)
        if folded := sizes[place] - len(labels):
            ax.text(place, HEIGHT - 0.5, f"and {folded:,} more", ha="center", va="center", size=8)


def _draw_logic(ax: Any, columns: int, learns: list[bool]) -> None:
    """Draw the decision, the rule and any device, and the way back to each layer that `learns`."""
    places = range(len(learns) + 1, columns)
    ax.scatter(
        places, [_MIDDLE] * len(places), 420, "#EEF4FB", marker="s", edgecolor=figures.INK, zorder=3
    )
    for place in places[1:]:
        ax.annotate("", (place, _MIDDLE), (place - 1, _MIDDLE), arrowprops=_ARROW)
    start, ends = columns - 1, np.flatnonzero(learns) + 0.5
    ax.plot([start, start, ends[0]], [_MIDDLE, -1.5, -1.5], color=figures.INK, linewidth=1)
    for end in ends:
        ax.annotate("", (end, 0.3), (end, -1.5), arrowprops=_ARROW | {"shrinkA": 0, "shrinkB": 0})
    words = "errors passed back, and new weights" if len(ends) > 1 else "new weights"
    ax.text((start + ends[0]) / 2, -1.7, words, ha="center", va="bottom", size=8.5)

"""A diagram of a network."""

import textwrap
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from sklearn.utils.validation import check_is_fitted

from neurosim.network.network import Network
from neurosim.plot.folding import input_names, shown_inputs, shown_units, unit_names
from neurosim.reports import figures

HEADINGS = ("Input units", "Weighted units", "Decision logic", "Learning rule", "Device")
HEIGHT = 15
"""That of the units, in lines of text."""
_MIDDLE = (HEIGHT - 1) / 2
_ARROW = {"arrowstyle": "-|>", "color": figures.INK, "shrinkA": 12, "shrinkB": 12}


def diagram(network: Any, *, ax: Any = None) -> Any:
    """Draw the units and their connections, over each layer's signals and their formats.

    A connection is blue for a positive weight and red for a negative one, and the stronger the
    greater that is. Of a large layer twelve units are drawn.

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
    _draw_units(ax, model)
    _draw_logic(ax, len(layers))
    for place, (text, formats) in enumerate(layers):
        ax.text(place, HEIGHT + 1, HEADINGS[place], ha="center", va="center", weight="bold")
        about = figures.plain(textwrap.fill(text, 32))
        ax.text(place, HEIGHT + 1.8, about, ha="center", va="top", size=8.5)
        for row, (name, form) in enumerate(formats.items(), HEIGHT + 5):
            ax.text(place - 0.42, row, name, va="center", size=8.5)
            ax.text(
                place + 0.42, row, str(form), ha="right", va="center", size=8, family="monospace"
            )
    ax.set(xlim=(-0.55, len(layers) - 0.5), ylim=(lines, -3))
    ax.set_axis_off()
    return ax


def _draw_units(ax: Any, model: Any) -> None:
    weights = model.network_.values("units", "weights")
    inputs, units = shown_inputs(weights), shown_units(len(weights))
    left, right = ((np.arange(len(s)) + 0.5) / len(s) * (HEIGHT - 1) for s in (inputs, units))
    shares = weights[np.ix_(units, inputs)].ravel() / (np.abs(weights).max() or 1)
    wires = LineCollection(
        [[(0, start), (1, end)] for end in right for start in left],
        colors=[figures.color(int(share < 0)) for share in shares],
        linewidths=0.3 + 1.5 * np.abs(shares),
    )
    wires.set_alpha((0.12 + 0.6 * np.abs(shares)).tolist())
    ax.add_collection(wires)
    ax.add_collection(LineCollection([[(1, y), (2, _MIDDLE)] for y in right], colors="#D5DAE1"))
    columns = (left, input_names(model, inputs), -1), (right, unit_names(model, units), 1)
    for place, (heights, names, side) in enumerate(columns):
        ax.scatter([place] * len(heights), heights, 110, "white", edgecolor=figures.INK, zorder=3)
        style = {"ha": "left" if side > 0 else "right", "va": "center", "size": 8}
        for height, name in zip(heights, names, strict=True):
            ax.text(place + 0.05 * side, height, figures.plain(name), **style)
        if hidden := weights.shape[1 - place] - len(names):
            ax.text(place, HEIGHT - 0.5, f"and {hidden:,} more", ha="center", va="center", size=8)


def _draw_logic(ax: Any, layers: int) -> None:
    """Draw the decision, the rule and any device in a row, and the way back to the weights."""
    places = range(2, layers)
    ax.scatter(
        places, [_MIDDLE] * len(places), 420, "#EEF4FB", marker="s", edgecolor=figures.INK, zorder=3
    )
    for place in places[1:]:
        ax.annotate("", (place, _MIDDLE), (place - 1, _MIDDLE), arrowprops=_ARROW)
    ax.plot([layers - 1, layers - 1, 0.5], [_MIDDLE, -1.5, -1.5], color=figures.INK, linewidth=1)
    ax.annotate("", (0.5, 0.3), (0.5, -1.5), arrowprops=_ARROW | {"shrinkA": 0, "shrinkB": 0})
    ax.text(layers / 2 - 0.25, -1.7, "new weights", ha="center", va="bottom", size=8.5)

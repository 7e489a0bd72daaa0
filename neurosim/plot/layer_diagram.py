"""A diagram of a network. Its coordinates are columns across, and lines of text downwards."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.names import role_of
from neurosim.formats.parse import Format
from neurosim.learners.base import Learner
from neurosim.network.network import Network
from neurosim.plot import folding
from neurosim.reports import figures
from neurosim.reports.figures import INK

LOGIC_HEADINGS = "Decision logic", "Learning rule", "Device"
UNITS_HEIGHT = 15
MIDDLE = (UNITS_HEIGHT - 1) / 2
FIRST_SIGNAL_LINE = UNITS_HEIGHT + 5
FEEDBACK_LINE = -1.5
POSITIVE, NEGATIVE = figures.color(0), figures.color(1)


def diagram(network: Network | Learner, *, ax: Axes | None = None) -> Axes:
    """Draw a network's units and their connections, over each layer's signals and their formats.

    A connection is blue for a positive weight and orange for a negative one, and is stronger for a
    larger weight. Twelve units are drawn of a large layer. A hidden layer's signals are listed
    without the layer's name, so ``gain`` under the first hidden layer is ``hidden1.gain``.

    Parameters
    ----------
    network : Network or Learner
        A fitted model, or its ``network_``. Only the model knows the names of the features.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    features = getattr(network, "feature_names_in_", ())
    if not isinstance(network, Network):
        check_is_fitted(network)
        network = network.network_
    parts, hidden = network.layers(), network.parts.hidden
    lines = FIRST_SIGNAL_LINE + max(len(formats) for _, formats in parts)
    ax = figures.axes(ax, size=(2.8 * len(parts), 0.2 * (lines + 4)))
    _draw_units(ax, network, features)
    _draw_logic(ax, len(parts), [*(layer.learns for layer in hidden), True])
    headings = ["Input units", *(f"Hidden layer {n}" for n in range(1, len(hidden) + 1))]
    headings += ["Last layer" if hidden else "Weighted units", *LOGIC_HEADINGS]
    for column, (description, formats) in enumerate(parts):
        heading = headings[min(column, len(headings) - 1)]  # There may be several devices.
        _list_signals(ax, column, heading, description, formats)
    ax.set(xlim=(-0.55, len(parts) - 0.5), ylim=(lines, -3))
    ax.set_axis_off()
    return ax


def _list_signals(
    ax: Axes, column: int, heading: str, description: str, formats: Mapping[str, Format]
) -> None:
    """Write a part's heading, its description, and a line for each of its signals."""
    ax.text(column, UNITS_HEIGHT + 1, heading, ha="center", va="center", weight="bold")
    wrapped = figures.plain(textwrap.fill(description, 32))
    ax.text(column, UNITS_HEIGHT + 1.8, wrapped, ha="center", va="top", size=8.5)
    for line, (signal, signal_format) in enumerate(formats.items(), FIRST_SIGNAL_LINE):
        ax.text(column - 0.42, line, role_of(signal), va="center", size=8.5)
        name = str(signal_format)
        ax.text(column + 0.42, line, name, ha="right", va="center", size=8, family="monospace")


def _draw_units(ax: Axes, network: Network, features: Sequence[object]) -> None:
    """Draw a column for the inputs and for each layer, with the connections between them."""
    tables = folding.layer_weights(network)
    shown = [*map(folding.shown_inputs, tables), folding.shown_units(len(tables[-1]))]
    heights = [(np.arange(len(units)) + 0.5) / len(units) * (UNITS_HEIGHT - 1) for units in shown]
    for column, weights in enumerate(tables):
        drawn = weights[np.ix_(shown[column + 1], shown[column])]
        strengths = drawn.ravel() / (np.abs(weights).max() or 1)
        left, right = heights[column : column + 2]
        wires = LineCollection(
            [[(column, start), (column + 1, end)] for end in right for start in left],
            colors=[NEGATIVE if strength < 0 else POSITIVE for strength in strengths],
            linewidths=0.3 + 1.5 * np.abs(strengths),
        )
        wires.set_alpha((0.12 + 0.6 * np.abs(strengths)).tolist())
        ax.add_collection(wires)
    last = len(tables)
    to_decision = [[(last, height), (last + 1, MIDDLE)] for height in heights[-1]]
    ax.add_collection(LineCollection(to_decision, colors="#D5DAE1"))
    names = [
        folding.short_names(folding.input_names(network, features, shown[0])),
        *([str(unit) for unit in units] for units in shown[1:-1]),
        folding.unit_names(network, shown[-1]),
    ]
    sizes = [tables[0].shape[1], *map(len, tables)]
    for column, size in enumerate(sizes):
        _draw_column(ax, column, heights[column], names[column], is_hidden=0 < column < last)
        if size > len(names[column]):
            more = f"and {size - len(names[column]):,} more"
            ax.text(column, UNITS_HEIGHT - 0.5, more, ha="center", va="center", size=8)


def _draw_column(
    ax: Axes, column: int, heights: np.ndarray, names: list[str], is_hidden: bool
) -> None:
    """Draw a circle and a name for each unit of a column. Inputs have their names on the left."""
    ax.scatter([column] * len(heights), heights, 110, "white", edgecolor=INK, zorder=3)
    across, side = (column + 0.05, "left") if column else (column - 0.05, "right")
    # The number of a hidden unit lies among connections, so it needs a background.
    box = {"facecolor": "white", "linewidth": 0, "pad": 0.8} if is_hidden else None
    for height, name in zip(heights, names, strict=True):
        ax.text(across, height, figures.plain(name), ha=side, va="center", size=8, bbox=box)


def _draw_logic(ax: Axes, columns: int, learns: list[bool]) -> None:
    """Draw the decision, the rule and any device, and the way back to each layer that `learns`."""
    arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 0, "shrinkB": 0}
    boxes = range(len(learns) + 1, columns)
    ax.scatter(boxes, [MIDDLE] * len(boxes), 420, "#EEF4FB", marker="s", edgecolor=INK, zorder=3)
    for column in boxes[1:]:
        between_boxes = arrow | {"shrinkA": 12, "shrinkB": 12}
        ax.annotate("", (column, MIDDLE), (column - 1, MIDDLE), arrowprops=between_boxes)
    start, ends = columns - 1, np.flatnonzero(learns) + 0.5
    ax.plot([start, start, ends[0]], [MIDDLE, FEEDBACK_LINE, FEEDBACK_LINE], color=INK, linewidth=1)
    for end in ends:
        ax.annotate("", (end, 0.3), (end, FEEDBACK_LINE), arrowprops=arrow)
    words = "errors passed back, and new weights" if len(ends) > 1 else "new weights"
    ax.text((start + ends[0]) / 2, FEEDBACK_LINE - 0.2, words, ha="center", va="bottom", size=8.5)

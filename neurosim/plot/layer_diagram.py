"""A diagram of a network."""

import textwrap
from typing import Any

from matplotlib.patches import FancyBboxPatch
from sklearn.utils.validation import check_is_fitted

from neurosim.network.network import Network
from neurosim.reports import figures

HEADINGS = ("Input units", "Weighted units", "Decision logic", "Learning rule", "Device")


def diagram(network: Any, *, ax: Any = None) -> Any:
    """Draw the layers from left to right, each with the formats of the signals that it brings in.

    Parameters
    ----------
    network : Network or Learner
        A ``network_``, or the fitted model that has it.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(network, Network):
        check_is_fitted(network)
        network = network.network_
    layers = network.layers()
    lines = 5 + max(len(formats) for _, formats in layers)
    ax = figures.axes(ax, size=(2.9 * len(layers), 0.21 * (lines + 4)))
    arrow = {"arrowstyle": "-|>", "color": figures.INK, "shrinkA": 0, "shrinkB": 0}
    for place, (text, formats) in enumerate(layers):
        shade, middle = figures.color(place), place + 0.43
        box = "round,pad=0,rounding_size=0.03"
        for face, alpha in (shade, 0.08), ("none", 1):
            style: Any = {
                "facecolor": face,
                "edgecolor": shade,
                "alpha": alpha,
                "mutation_aspect": 12,
            }
            ax.add_patch(FancyBboxPatch((place, 0), 0.86, lines, box, **style))
        ax.text(middle, 1, HEADINGS[place], ha="center", va="center", weight="bold", color=shade)
        ax.text(
            middle, 1.9, figures.plain(textwrap.fill(text, 30)), ha="center", va="top", size=8.5
        )
        for row, (name, form) in enumerate(formats.items(), 5):
            ax.text(place + 0.04, row, name, va="center", size=8.5)
            ax.text(
                place + 0.82, row, str(form), ha="right", va="center", size=8, family="monospace"
            )
        if place:
            ax.annotate("", (place, lines / 2), (place - 0.14, lines / 2), arrowprops=arrow)
    last = len(layers) - 0.57
    ax.plot([last, last, 1.43], [lines, lines + 1.6, lines + 1.6], color=figures.INK, linewidth=1)
    ax.annotate("", (1.43, lines), (1.43, lines + 1.6), arrowprops=arrow)
    ax.text((last + 1.43) / 2, lines + 1.4, "new weights", ha="center", va="bottom", size=8.5)
    ax.set(xlim=(-0.02, len(layers) - 0.12), ylim=(lines + 2, -0.3))
    ax.set_axis_off()
    return ax

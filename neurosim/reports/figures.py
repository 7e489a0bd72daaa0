"""The colours, axes and finishing touches that all charts and pictures share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which most colour-blind readers can tell apart, and three more.
COLORS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#7B3294",
    "#8C510A",
    "#B8B000",
    "#4D4D4D",
)
INK = "#1C2330"
FAINT = "#8A93A1"
PAGE_SIZE = 4.8, 4.2
"""The size of a report's chart in inches. At this size its labels can be read on a phone."""


def color(index: int) -> str:
    """Return the colour of a curve or a class."""
    return COLORS[index % len(COLORS)]


def axes(ax: Any, columns: int = 1, size: tuple[float, float] = (7.5, 4.5), rows: int = 1) -> Any:
    """Return `ax` if it is given. Otherwise return the axes, one or several, of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    _, new_axes = pyplot.subplots(rows, columns, figsize=size, layout="constrained")
    return new_axes


def figure_of(
    draw: Callable[..., object],
    columns: int = 1,
    size: tuple[float, float] = PAGE_SIZE,
    rows: int = 1,
) -> Figure:
    """Call `draw` with new axes, and return their figure, which pyplot does not keep or show."""
    from matplotlib.figure import Figure

    figure = Figure(size, layout="constrained")
    draw(figure.subplots(rows, columns))
    return figure


def finish(ax: Axes, across: str, up: str, legend: bool = True, as_percent: bool = False) -> Axes:
    """Label a chart, and give it a light grid and its legend."""
    ax.set(xlabel=plain(across), ylabel=plain(up))
    if as_percent:
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.grid(color="#E6E9EE")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        ax.legend(fontsize="small", framealpha=0.9)
    return ax


def legend_below(ax: Axes, columns: int = 2) -> None:
    """Put the legend under a chart, where it hides nothing, with each label once."""
    handles, labels = ax.get_legend_handles_labels()
    named = dict(zip(labels, handles, strict=True))
    ax.legend(
        named.values(),
        named.keys(),
        loc="upper center",
        bbox_to_anchor=(0.45, -0.17),
        ncols=columns,
        fontsize="small",
        frameon=False,
        columnspacing=1,
    )


def point_out(ax: Axes, across: float, up: float, text: str, height: float = 0.2) -> None:
    """Ring a point of a chart, and label it at a `height` from 0 (the bottom) to 1 (the top)."""
    ax.plot(across, up, "o", markersize=13, markerfacecolor="none", color=INK, zorder=5)
    share_of_width, _ = ax.transLimits.transform(ax.transScale.transform((across, up)))
    is_right = share_of_width > 0.6
    ax.annotate(
        plain(text),
        (across, up),
        # The line slants, so that it does not run through other markers at the same place.
        (-30 if is_right else 30, height),
        textcoords=("offset points", "axes fraction"),
        horizontalalignment="right" if is_right else "left",
        color=INK,
        fontweight="bold",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1},
        arrowprops={"arrowstyle": "-", "color": INK, "shrinkB": 6, "relpos": (is_right, 1)},
        zorder=6,
    )


def plain(text: object) -> str:
    """Escape a user's text for matplotlib.

    Otherwise it would typeset "$...$" as a formula, and hide a label that starts with "_".
    """
    words = str(text).replace("$", r"\$")
    return f" {words}" if words.startswith("_") else words

"""The chart of a regressor's error against time, which sweeps and comparisons share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from neurosim.formats.precision import Precision
from neurosim.reports import figures
from neurosim.study.experiment import Experiment
from neurosim.training.warnings import collect_faults

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 200
"""A curve has about this many points at most. Each is the mean over a stretch of samples."""
FEWEST_SAMPLES_PER_POINT = 10
ERRORS_NOTE = (
    "The chart shows how the error falls while the model makes one pass over the training rows, at "
    "its starting learning rate. Each error is measured before the model learns from that sample. "
    "Lower is better, and a curve that levels off above float64's shows what rounding costs."
)


def plot_errors(
    experiment: Experiment, named: Mapping[str, Precision], seed: int, ax: Axes
) -> Axes:
    """Draw the error in decibels against the sample, in float64 and at some named precisions."""
    X, _, y, _ = experiment.split(seed)
    starts = np.arange(0, len(X), max(len(X) // MOST_POINTS, FEWEST_SAMPLES_PER_POINT))
    for index, (name, precision) in enumerate({"float64": None, **named}.items()):
        trial = experiment.trial(seed, precision)
        if trial.error:
            continue
        formats = trial.model.precision_ if precision else None
        with collect_faults():
            outputs = experiment.started(experiment.prepare(seed, formats)).filter(X, y)
        errors = np.add.reduceat((y - outputs) ** 2, starts) / np.diff(starts, append=len(X))
        decibels = 10 * np.log10(np.maximum(errors, 1e-30))
        shade = figures.color(index - 1) if precision else figures.INK
        layer = 2 if precision else 3  # Float64 is drawn on top.
        ax.plot(starts, decibels, color=shade, lw=1.2, label=figures.plain(name), zorder=layer)
    return figures.finish(ax, "training sample", "mean squared error in dB")

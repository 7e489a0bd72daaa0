"""A regressor's error against time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.formats.precision import Precision
from neurosim.reports import figures
from neurosim.study.experiment import Experiment
from neurosim.training.warnings import collect_faults

MOST_POINTS, LEAST_WINDOW = 200, 10
ERRORS_NOTE = (
    "The mean squared error of the outputs in one pass over the training rows at the first rate, "
    "each taken before its step learns."
)


def plot_errors(experiment: Experiment, named: Mapping[str, Precision], seed: int, ax: Any) -> Any:
    """Draw the error in decibels against the sample, in float64 and at some named precisions."""
    X, _, y, _ = experiment.split(seed)
    starts = np.arange(0, len(X), max(len(X) // MOST_POINTS, LEAST_WINDOW))
    for index, (name, precision) in enumerate({"float64": None, **named}.items()):
        if (trial := experiment.trial(seed, precision)).error:
            continue
        formats = precision and trial.model.precision_
        with collect_faults():
            outputs = experiment.started(experiment.prepare(seed, formats)).filter(X, y)
        errors = np.add.reduceat((y - outputs) ** 2, starts) / np.diff(starts, append=len(X))
        shade = figures.color(index - 1) if precision else figures.INK
        decibels = 10 * np.log10(np.maximum(errors, 1e-30))
        ax.plot(
            starts,
            decibels,
            color=shade,
            linewidth=1.2,
            label=figures.plain(name),
            zorder=2 + (not precision),
        )
    return figures.finish(ax, "sample", "mean squared error in dB")

"""Intervals that allow for how much groups, or stretches of a recording, differ."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from neurosim.study.evidence import Loss


def block_scores(score: Callable[[np.ndarray], float], blocks: np.ndarray) -> dict[str, float]:
    """Return what each block of rows adds to a score, on the scale of that score.

    These are the jackknife's pseudo-values, whose spread gives the error of any score. For the
    accuracy on blocks of one size, they are each block's own accuracy.

    Parameters
    ----------
    score : callable
        Gives the score on the rows that a mask marks.
    blocks : ndarray
        The block of each row.
    """
    names, whole = np.unique(blocks), score(np.ones(len(blocks), bool))
    scores = {}
    for name in names:
        rest = _score_or_nan(score, blocks != name) if len(names) > 1 else math.nan
        scores[str(name)] = whole if math.isnan(rest) else whole + (len(names) - 1) * (whole - rest)
    return scores


def over_blocks(runs: Iterable[Mapping[str, float]], mean: float) -> Loss:
    """Return the 95% interval around a `mean` that the blocks' values in some runs give.

    A block counts once, however many runs have held it out.
    """
    values = defaultdict(list)
    for run in runs:
        for name, value in run.items():
            values[name].append(value)
    found = Loss.of([float(np.mean(each)) for each in values.values()])
    half = (found.high - found.low) / 2 if math.isfinite(found.high) else math.inf
    return Loss(mean, mean - half, mean + half, found.seeds)


def _score_or_nan(score: Callable[[np.ndarray], float], rows: np.ndarray) -> float:
    """Return NaN where there is no score, as no area under the ROC curve for rows of one class."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return score(rows)
        except ValueError:
            return math.nan

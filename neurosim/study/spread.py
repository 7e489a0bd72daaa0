"""Confidence intervals that allow for how much groups, or stretches of a recording, differ.

Rows of one person resemble each other, so they are not independent evidence. The intervals here
treat each *block* of related rows as one observation.
"""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from neurosim.study.evidence import Loss


def block_scores(score: Callable[[np.ndarray], float], blocks: np.ndarray) -> dict[str, float]:
    """Return a score for each block of rows, such that their spread gives the score's error.

    These are the pseudo-values of the jackknife, which work for any score. For accuracy on blocks
    of equal size, they are simply each block's own accuracy.

    Parameters
    ----------
    score : callable
        Returns the score on the rows that a Boolean mask selects.
    blocks : ndarray
        The number of each row's block.
    """
    names, whole = np.unique(blocks), score(np.ones(len(blocks), bool))
    scores = {}
    for name in names:
        rest = _score_or_nan(score, blocks != name) if len(names) > 1 else math.nan
        scores[str(name)] = whole if math.isnan(rest) else whole + (len(names) - 1) * (whole - rest)
    return scores


def over_blocks(runs: Iterable[Mapping[str, float]], mean: float) -> Loss:
    """Return a 95% interval around `mean`, from each block's values in some runs.

    A block counts as one observation, however many runs have held it out.
    """
    values = defaultdict(list)
    for run in runs:
        for name, value in run.items():
            values[name].append(value)
    found = Loss.of([float(np.mean(each)) for each in values.values()])
    half = (found.high - found.low) / 2 if math.isfinite(found.high) else math.inf
    return Loss(mean, mean - half, mean + half, found.seeds)


def _score_or_nan(score: Callable[[np.ndarray], float], rows: np.ndarray) -> float:
    """Return the score on some rows, or NaN if it is undefined, as ROC AUC is for one class."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return score(rows)
        except ValueError:
            return math.nan

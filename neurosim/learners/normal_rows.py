"""Choosing, among labelled rows, those that a novelty detector should learn as normal."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

NORMAL, NOVEL = 1, -1
"""The two answers of scikit-learn's outlier detectors."""


def normal_label(labels: ArrayLike) -> Any:
    """Return the commonest label, or `NORMAL` if the only labels are `NORMAL` and `NOVEL`."""
    counts = pd.Series(np.asarray(labels)).value_counts().sort_index()
    if set(counts.index) <= {NORMAL, NOVEL}:
        return NORMAL
    return counts.idxmax()


def normal_rows(labels: ArrayLike, normal: object = None) -> np.ndarray:
    """Return a mask of the rows that have the label `normal`, by default the `normal_label`."""
    return np.asarray(labels) == (normal_label(labels) if normal is None else normal)

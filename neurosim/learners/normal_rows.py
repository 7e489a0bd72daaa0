"""Which of some labelled rows a novelty detector is to take as normal."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

NORMAL, NOVEL = 1, -1
"""The answers of scikit-learn's outlier detectors."""


def normal_label(labels: ArrayLike) -> Any:
    """Return 1 for scikit-learn's labels 1 and -1, and otherwise the commonest label."""
    counts = pd.Series(np.asarray(labels)).value_counts().sort_index()
    if set(counts.index) <= {NORMAL, NOVEL}:
        return NORMAL
    return counts.idxmax()


def normal_rows(labels: ArrayLike, normal: Any = None) -> np.ndarray:
    """Mark the rows that have the `normal` label, which by default is the `normal_label`."""
    return np.asarray(labels) == (normal_label(labels) if normal is None else normal)

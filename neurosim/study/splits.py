"""Which rows a seed trains on, and which it holds out."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

from neurosim.network.delay import is_delay_line

SIGNAL_SHARE = 0.8
"""A signal keeps its order, so seeds differ by which stretch of this share they take."""


class Split(NamedTuple):
    """The rows of one seed. The labels are None where the study has none."""

    X_train: np.ndarray
    X_test: np.ndarray
    y_train: np.ndarray | None
    y_test: np.ndarray | None


def divide(
    X: np.ndarray, labels: np.ndarray | None, seed: int, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the training rows, and those of a `share` of each class."""
    if is_delay_line(X):
        return _divide_signal(len(X), seed, share)
    labels = np.zeros(len(X)) if labels is None else labels
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    alone = counts[classes] == 1  # A class of one row can only be trained on.
    rows = np.flatnonzero(~alone)
    held = math.ceil(share * len(rows))
    if min(held, len(rows) - held) < max(int(np.sum(counts > 1)), 1):
        raise ValueError(
            f"{len(X)} rows are too few to hold out {share:.0%} of each class: "
            "give more rows, another test size, or separate test rows"
        )
    train, test = train_test_split(rows, test_size=share, stratify=classes[rows], random_state=seed)
    return np.concatenate([train, np.flatnonzero(alone)]), test


def stretch_length(samples: int) -> int:
    """Return how many rows of a delay line each seed takes."""
    return int(samples * SIGNAL_SHARE)


def _divide_signal(samples: int, seed: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    length = stretch_length(samples)
    rows = np.random.default_rng(seed).integers(samples - length + 1) + np.arange(length)
    if not 0 < (held := math.ceil(share * length)) < length:
        raise ValueError(f"{samples} rows are too few to hold out {share:.0%}")
    return rows[:-held], rows[-held:]


def take(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the rows at positions from `divide`. Those of a delay line are not copied."""
    return X[rows[0] : rows[-1] + 1] if is_delay_line(X) else X.take(rows, axis=0)

"""Which rows a seed trains on, and which it holds out."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

from neurosim.network.delay import is_delay_line

CHOOSING_SHARE, CHOOSING_SEED = 0.2, 2**32 - 1
"""Binary points and settings are chosen by their score on this fixed share of the rows."""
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


def set_aside(
    X: np.ndarray, labels: np.ndarray | None, test_size: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the rows that train, and of those that score, when a study chooses.

    Rows that are too few to divide serve for both.
    """
    if is_delay_line(X):  # No seed holds out any of these early rows.
        early = np.arange(max(int(stretch_length(len(X)) * (1 - test_size)), 2))
        held = math.ceil(CHOOSING_SHARE * len(early))
        return early[:-held], early[-held:]
    try:
        return divide(X, labels, CHOOSING_SEED, CHOOSING_SHARE)
    except ValueError:
        return np.arange(len(X)), np.arange(len(X))


def thin(X: np.ndarray, labels: np.ndarray | None, most: int) -> np.ndarray:
    """Return the positions of about so many rows, in their order, and with every class."""
    if is_delay_line(X):
        return np.arange(min(most, len(X)))
    kept = np.random.default_rng(CHOOSING_SEED).permutation(len(X)) < most
    if labels is not None:
        kept[np.unique(labels, return_index=True)[1]] = True
    return np.flatnonzero(kept)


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

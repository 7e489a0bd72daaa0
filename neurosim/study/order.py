"""Telling from their values whether the rows of a table follow each other in time.

In a recording, a row resembles the row before it more than it resembles a random row of its class.
Such rows must not be split at random, or a model would be scored on near copies of its training
rows.
"""

import math

import numpy as np
import pandas as pd

ALIKE = 0.25
"""Neighbours are alike if their correlation exceeds that of shuffled rows by this much."""
STANDARD_ERRORS = 1.5
"""The further margin for luck, in standard errors of a correlation."""
MOST_PAIRS, MOST_FEATURES, MOST_CELLS = 2000, 64, 2**20
"""Limits on the sample that is compared, which keep the test quick on a table of any size."""
PARTS, FEWEST_ROWS = 10, 15
"""A table without labels may still be sorted by class. So it is cut into this many parts, of at
least this many rows each, which stand in for the classes."""


def memory_of(X: np.ndarray, classes: np.ndarray, targets: np.ndarray | None = None) -> int:
    """Return for how many rows a recording still resembles itself, or 0 if it is no recording.

    Parameters
    ----------
    X : ndarray of shape (samples, features)
        The rows, in the order in which the user gave them.
    classes : ndarray of shape (samples,)
        The number of each row's class. Being of the same class does not make two rows alike.
    targets : ndarray, optional
        A regressor's targets. Being sorted by them does not make two rows alike either.
    """
    if not classes.any():
        classes = np.arange(len(X)) * min(PARTS, len(X) // FEWEST_ROWS) // len(X)
    by_class = np.argsort(classes, kind="stable")
    shuffled = np.empty_like(by_class)
    shuffled[by_class] = np.lexsort((np.random.default_rng(0).random(len(X)), classes))
    comparer = _RowComparer(X, classes, targets, shuffled)
    # Recordings of several classes may take turns. That is rare, so it needs twice the evidence.
    for order, least in (np.arange(len(X)), ALIKE), (by_class, 2 * ALIKE):
        distance = 1
        while distance < len(X) and comparer.are_alike(order[:-distance], order[distance:], least):
            distance *= 2
        if distance > 1:
            # Windows stop being alike while they still share readings, so the distance is doubled.
            return 2 * distance * int(np.median(np.abs(np.diff(order))))
    return 0


class _RowComparer:
    """Compares pairs of rows. `shuffled` mixes each class, to show what chance alone gives."""

    def __init__(
        self, X: np.ndarray, classes: np.ndarray, targets: np.ndarray | None, shuffled: np.ndarray
    ) -> None:
        self._X, self._classes, self._shuffled = X, classes, shuffled
        self._most_pairs = min(MOST_PAIRS, max(MOST_CELLS // X.shape[1], 100))
        rows = np.flatnonzero(classes[1:] == classes[:-1])
        rows = np.random.default_rng(0).permutation(rows)[: self._most_pairs]
        columns = [*X.T] if targets is None else [*X.T, targets]
        self._sorted = [column for column in columns if _is_sorted(column, rows)]

    def are_alike(self, earlier: np.ndarray, later: np.ndarray, least: float) -> bool:
        """Tell whether pairs of rows are more alike than shuffled pairs, by at least `least`."""
        pairs = np.random.default_rng(0).permutation(len(earlier))[: self._most_pairs]
        earlier, later = earlier[pairs], later[pairs]
        by_chance = self._likeness(self._shuffled[earlier], self._shuffled[later])
        luck = STANDARD_ERRORS / math.sqrt(len(pairs))
        return self._likeness(earlier, later) - by_chance > least + luck

    def _likeness(self, earlier: np.ndarray, later: np.ndarray) -> float:
        """Return the mean of each later feature's greatest correlation with an earlier feature.

        Any feature counts, as a reading moves to another column from one window to the next.
        """
        step = math.ceil(self._X.shape[1] / MOST_FEATURES)
        before, after = self._unexplained_ranks(earlier, 1), self._unexplained_ranks(later, step)
        if not (before.size and after.size):
            return 0.0
        return float(np.abs(before.T @ after).max(axis=0).mean())

    def _unexplained_ranks(self, rows: np.ndarray, step: int) -> np.ndarray:
        """Return the ranks of every `step`-th feature, less what class and sorting explain.

        Each column is scaled to length 1, so that the product of two columns is their correlation.
        """
        ranks = self._ranks(self._X[rows, ::step], rows)
        if self._sorted:
            keys = self._ranks(np.column_stack([column[rows] for column in self._sorted]), rows)
            ranks = ranks - keys @ np.linalg.lstsq(keys, ranks, rcond=None)[0]
        lengths = np.linalg.norm(ranks, axis=0)
        varies = lengths > 1e-6
        return ranks[:, varies] / lengths[varies]

    def _ranks(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return each value's rank within its class, from -1/2 to 1/2."""
        by_class = pd.DataFrame(values.astype(float)).groupby(self._classes[rows])
        counts = np.bincount(self._classes[rows])[self._classes[rows]]
        return (by_class.rank().to_numpy() - 0.5) / counts[:, None] - 0.5


def _is_sorted(column: np.ndarray, rows: np.ndarray) -> bool:
    """Tell whether a column only rises, or only falls, from some rows to the next."""
    own, following = column[rows], column[rows + 1]
    return bool((following > own).any() != (following < own).any())

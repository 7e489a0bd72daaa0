"""Dividing a log of consecutive readings into recordings, and those into samples."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurosim.training.frames import unmasked


class Cut(NamedTuple):
    """The samples that a window or a delay line has cut from a log, in the order of time.

    Attributes
    ----------
    X : ndarray of shape (samples, features)
        The features of each sample.
    y : ndarray or None
        Each sample's label or target.
    groups : ndarray or None
        The group that each sample belongs to.
    recordings : ndarray
        The number of the recording that each sample lies in, from 0. A recording is an unbroken
        run of rows with one group and one label.
    starts : ndarray
        The row of each sample's first reading.
    length : int
        How many readings a sample is made from.
    """

    X: np.ndarray
    y: np.ndarray | None
    groups: np.ndarray | None
    recordings: np.ndarray
    starts: np.ndarray
    length: int


def column_of(name: str, values: ArrayLike | None, rows: int) -> np.ndarray | None:
    """Return labels, targets or groups as a vector, and refuse them if a row has none."""
    if values is None:
        return None
    column = np.asarray(unmasked(name, values))
    if column.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"{name} must have one value for each of the {rows:,} rows of readings, but its shape "
            f"is {column.shape}"
        )
    is_missing = pd.isna(column.ravel())
    if is_missing.any():
        raise ValueError(f"{name} has no value in row {is_missing.argmax()}: fill it in")
    return column.ravel()


def window_starts(bounds: np.ndarray, length: int, hop: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the recording and the first row of each window, from the `recording_bounds`."""
    counts = (np.diff(bounds) - length) // hop + 1
    recordings = np.repeat(np.arange(len(counts)), counts)
    earlier_windows = np.cumsum(counts) - counts
    places = np.arange(len(recordings)) - earlier_windows[recordings]
    return recordings, bounds[recordings] + places * hop


def recording_bounds(rows: int, *columns: np.ndarray | None) -> np.ndarray:
    """Return the first row of each recording, followed by the total number of rows.

    A new recording starts wherever one of the `columns` changes.
    """
    changes = np.zeros(rows - 1, bool)
    for column in columns:
        if column is not None:
            changes |= column[1:] != column[:-1]
    return np.concatenate([[0], np.flatnonzero(changes) + 1, [rows]])

"""The delay line, which turns one signal into the rows that a filter takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from neurosim.stages.cut import Cut, column_of, recording_bounds

MOST_TAPS = 2**16


@dataclass(frozen=True)
class DelayLine:
    """Makes a sample of the latest values of one signal, newest first, at every reading.

    Parameters
    ----------
    taps : int
        How many values the line holds, from 1 to 65,536.

    Examples
    --------
    >>> DelayLine(2).cut([1, 2, 3, 4], groups=["a", "a", "b", "b"]).X.tolist()
    [[1.0, 0.0], [2.0, 1.0], [3.0, 0.0], [4.0, 3.0]]
    """

    taps: int

    def __post_init__(self) -> None:
        taps = self.taps
        is_whole = isinstance(taps, int | np.integer) and not isinstance(taps, bool)
        if not (is_whole and 0 < taps <= MOST_TAPS):
            raise ValueError(f"taps must be a whole number from 1 to {MOST_TAPS:,}, not {taps!r}")

    def fit(self, readings: ArrayLike) -> Self:
        """Check that the readings are one signal. A delay line has nothing to learn from them.

        Parameters
        ----------
        readings : array_like of shape (rows,) or (rows, 1)
            The values of the signal.

        Returns
        -------
        DelayLine
            This delay line.
        """
        _signal(readings)
        return self

    def cut(
        self,
        readings: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        regression: bool | None = None,
    ) -> Cut:
        """Return a sample for each reading. Each recording starts with a line full of zeros.

        Parameters
        ----------
        readings : array_like of shape (rows,) or (rows, 1)
            The values of the signal, in the order in which they were taken.
        y : array_like of shape (rows,), optional
            The target of each reading.
        groups : array_like of shape (rows,), optional
            The group of each reading. A new recording starts wherever the group changes.
        regression : bool, optional
            This has no effect, since `y` never ends a recording of a delay line. It is there so
            that both stages take the same arguments.

        Returns
        -------
        Cut
            The samples. For one recording, ``X`` is a read-only view of one copy of the signal.
            The first `taps` samples of a recording all have its first row as their start.
        """
        signal = _signal(readings)
        y, groups = column_of("y", y, len(signal)), column_of("groups", groups, len(signal))
        bounds = recording_bounds(len(signal), groups)
        lines = [self._rows(signal[first:stop]) for first, stop in pairwise(bounds)]
        recordings = np.repeat(np.arange(len(lines)), np.diff(bounds))
        starts = np.maximum(np.arange(len(signal)) - (self.taps - 1), bounds[recordings])
        X = lines[0] if len(lines) == 1 else np.concatenate(lines)
        return Cut(X, y, groups, recordings, starts, self.taps)

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of a cut's ``X``: ``delay_0`` is the newest value."""
        return [f"delay_{delay}" for delay in range(self.taps)]

    def to_dict(self) -> dict[str, Any]:
        """Return the line as plain values, which JSON can hold."""
        return {"taps": int(self.taps)}

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        """Return the delay line that `to_dict` has described."""
        return cls(plain["taps"])

    def _rows(self, signal: np.ndarray) -> np.ndarray:
        """Return the samples of one recording, as a view that takes no memory for each tap."""
        # With the signal stored backwards, each row is contiguous, as the compiled loops need.
        backwards = np.concatenate([signal[::-1], np.zeros(self.taps - 1)])
        return sliding_window_view(backwards, self.taps)[::-1]


def delay_line(signal: ArrayLike, taps: int) -> np.ndarray:
    """Turn a signal into rows for a filter: each value, followed by the values before it.

    Parameters
    ----------
    signal : array_like of shape (samples,) or (samples, 1)
        The values in the order of time. Values before the start count as zero.
    taps : int
        How many values each row has.

    Returns
    -------
    ndarray of shape (samples, taps)
        A read-only view of one copy of the signal, with the newest value first in each row.
        Learners use this view, or a slice of its rows, without copying it into a full matrix.

    Examples
    --------
    >>> delay_line([1, 2, 3], 2).tolist()
    [[1.0, 0.0], [2.0, 1.0], [3.0, 2.0]]
    """
    return DelayLine(taps)._rows(_signal(signal))


def _signal(readings: ArrayLike) -> np.ndarray:
    """Return readings as a float64 vector, or refuse them if they are not one real signal."""
    if np.iscomplexobj(readings):
        raise ValueError("Complex data not supported: a delay line takes a real signal")
    values = np.ma.filled(np.ma.asarray(readings, np.float64), np.nan)
    if values.shape[1:] not in ((), (1,)) or not values.ndim or not len(values):
        raise ValueError(f"a delay line takes one signal, not an array of shape {values.shape}")
    return values.ravel()

"""The front end of the input layer, which scales raw readings before they are cast."""

from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy.special import expit, logit

Scale = str | tuple[Any, Any] | None

LARGEST = {"float64": 1e150, "float32": 1e16}
"""The largest scaled readings, so that sums of their squares stay finite."""


class Scaler(NamedTuple):
    """A settled ``scale=``: its `kind`, and for a linear one the readings that map to 0 and 1."""

    kind: str | None = None
    low: Any = None
    high: Any = None
    clips: bool = False  # To [0, 1].

    @classmethod
    def settle(cls, scale: Scale, samples: "Samples") -> "Scaler":
        """Read ``scale=`` for some training rows."""
        if scale is None:
            return cls()
        if isinstance(scale, str) and scale == "sigmoid":
            return cls(scale)
        if isinstance(scale, str) and scale == "minmax":
            return cls(scale, *samples.raw_extremes)
        try:
            low, high = (np.full(samples.width, end, dtype=np.float64) for end in scale)
        except (TypeError, ValueError):
            raise ValueError(
                "scale must be None, 'minmax', 'sigmoid' or (low, high), each a number or one "
                f"for each of the {samples.width} features, not {scale!r}"
            ) from None
        if not (np.isfinite([low, high]).all() and (low <= high).all() and (low < high).any()):
            raise ValueError(f"scale=(low, high) needs finite bounds with low < high: {scale!r}")
        return cls("bounds", low, high)

    @property
    def spans(self) -> np.ndarray:
        """What a linear scale divides each column by; one for a constant column."""
        return np.where(self.high > self.low, self.high - self.low, 1)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return scaled rows, as contiguous float64."""
        scaled = self.unclipped(X)
        if not self.clips or (scaled.min(initial=0) >= 0 and scaled.max(initial=1) <= 1):
            return scaled
        return np.where(np.isinf(X), X, np.clip(scaled, 0, 1))

    def unclipped(self, X: np.ndarray) -> np.ndarray:
        """Return the same before any clipping."""
        X = np.ascontiguousarray(X, dtype=np.float64)
        if self.kind is None:
            return X
        if self.kind == "sigmoid":
            return np.where(np.isinf(X), X, expit(X))  # Infinity is left, to be refused.
        with np.errstate(all="ignore"):
            scaled = X - self.low
            scaled /= self.spans
        return scaled

    def readings(self, scaled: np.ndarray) -> np.ndarray:
        """Return the raw readings that scaled rows stand for."""
        if self.kind == "sigmoid":
            return logit(np.clip(scaled, 1e-12, 1 - 1e-12))
        if self.kind is None:
            return np.asarray(scaled)
        return self.low + scaled * self.spans


class Samples:
    """Rows of raw readings, left where they are. ``samples[rows]`` gives some of them, scaled.

    Parameters
    ----------
    X : ndarray
        A row per sample, of any numeric type and order.
    scale : Scaler, or what ``scale=`` takes
        The latter is settled on these rows.
    """

    def __init__(self, X: np.ndarray, scale: Scaler | Scale) -> None:
        self.X, self.width = X, X.shape[1]
        self.scaler = scale if isinstance(scale, Scaler) else Scaler.settle(scale, self)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self._scaled(self.X[rows])

    @cached_property
    def raw_extremes(self) -> np.ndarray:
        """The least and the greatest reading of each column, as two rows."""
        extremes = _extremes(self.X)
        if not np.isfinite(extremes).all():
            self.refuse()
        return extremes

    @property
    def extremes(self) -> np.ndarray:
        """The same, scaled."""
        return self._scaled(self.raw_extremes)

    def _scaled(self, readings: np.ndarray) -> np.ndarray:
        scaled = self.scaler(readings)
        if not (abs(scaled) <= LARGEST["float64"]).all():
            self.refuse()
        return scaled

    def refuse(self, kind: str = "float64") -> NoReturn:
        """Raise the error for a reading that is not finite, or too large for a kind of float."""
        for row, column in np.argwhere(~np.isfinite(self.X))[:1]:
            what = "NaN" if np.isnan(self.X[row, column]) else "infinity"
            raise ValueError(f"Input X contains {what}, in row {row} and column {column}")
        raise ValueError(f"X holds values beyond {LARGEST[kind]:g}, too large for {kind}: scale it")


def _extremes(X: np.ndarray) -> np.ndarray:
    """Return each column's least and greatest value; a NaN shows in both."""
    # NumPy reduces long rows far faster than short ones, so lay several rows end to end.
    abreast = 2048 // X.shape[1]
    if X.flags.c_contiguous and len(X) > 4 * abreast > 4:
        whole = len(X) - len(X) % abreast
        long = X[:whole].reshape(-1, abreast * X.shape[1])
        X = np.vstack([np.reshape([long.min(0), long.max(0)], (-1, X.shape[1])), X[whole:]])
    return np.array([X.min(axis=0), X.max(axis=0)], dtype=np.float64)

"""The front end of the input layer, which scales raw readings before they are cast."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

Scale = str | tuple[Any, Any] | None


class Scaler(NamedTuple):
    """A settled ``scale=``: its `kind`, and for a linear one the readings that map to 0 and 1."""

    kind: str | None = None
    low: Any = None
    high: Any = None

    @classmethod
    def settle(cls, scale: Scale, least: np.ndarray, greatest: np.ndarray) -> "Scaler":
        """Read ``scale=``, given the extremes of each column of the training rows."""
        if scale is None:
            return cls()
        if isinstance(scale, str) and scale == "sigmoid":
            return cls(scale)
        if isinstance(scale, str) and scale == "minmax":
            return cls(scale, least, greatest)
        try:
            low, high = (np.full(least.shape, end, dtype=np.float64) for end in scale)
        except (TypeError, ValueError):
            raise ValueError(
                "scale must be None, 'minmax', 'sigmoid' or (low, high), each a number or one "
                f"for each of the {len(least)} features, not {scale!r}"
            ) from None
        if not (np.isfinite([low, high]).all() and (low <= high).all() and (low < high).any()):
            raise ValueError(f"scale=(low, high) needs finite bounds with low < high: {scale!r}")
        return cls("bounds", low, high)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return scaled rows, as contiguous float64."""
        X = np.ascontiguousarray(X, dtype=np.float64)
        if self.kind is None:
            return X
        if self.kind == "sigmoid":
            return expit(X)
        scaled = X - self.low
        scaled /= np.where(self.high > self.low, self.high - self.low, 1)
        return scaled


class Samples:
    """Rows of raw readings, left where they are, and their extremes after scaling.

    Parameters
    ----------
    X : ndarray
        A row per sample, of any numeric type and order.
    scale : Scaler, or what ``scale=`` takes
        The latter is settled on these rows.

    Attributes
    ----------
    low, high : ndarray
        The least and the greatest scaled value of each column.
    """

    LARGEST = 1e150  # Sums of squares stay finite.

    def __init__(self, X: np.ndarray, scale: Scaler | Scale) -> None:
        extremes = _extremes(X)
        if not np.isfinite(extremes).all():
            row, column = np.argwhere(~np.isfinite(X))[0]
            what = "NaN" if np.isnan(X[row, column]) else "infinity"
            raise ValueError(f"Input X contains {what}, in row {row} and column {column}")
        self.X, self.width = X, X.shape[1]
        with np.errstate(all="ignore"):
            self.scaler = scale if isinstance(scale, Scaler) else Scaler.settle(scale, *extremes)
            self.low, self.high = scaled = self.scaler(extremes)
        self.reach = float(abs(scaled).max())
        if not self.reach <= self.LARGEST:
            raise ValueError(f"X holds values beyond {self.LARGEST:g}: scale the data")

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> np.ndarray:
        """Return some rows, scaled."""
        return self.scaler(self.X[rows])


def _extremes(X: np.ndarray) -> np.ndarray:
    """Return each column's least and greatest value; a NaN shows in both."""
    # NumPy reduces long rows far faster than short ones, so lay several rows end to end.
    abreast = 2048 // X.shape[1]
    if X.flags.c_contiguous and len(X) > 4 * abreast > 4:
        whole = len(X) - len(X) % abreast
        long = X[:whole].reshape(-1, abreast * X.shape[1])
        X = np.vstack([np.reshape([long.min(0), long.max(0)], (-1, X.shape[1])), X[whole:]])
    return np.array([X.min(axis=0), X.max(axis=0)], dtype=np.float64)

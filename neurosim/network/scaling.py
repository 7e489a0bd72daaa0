"""The front end of the input layer, which scales raw readings before they are cast."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy.special import expit, logit

from neurosim.network import intake
from neurosim.network.delay import holds_delay_lines, is_delay_line, newest_first

Scale = str | tuple[Any, Any] | None

LARGEST = {"float64": 1e150, "float32": 1e16}
"""The largest scaled readings, so that sums of their squares stay finite."""
OFFSET, LINE_OFFSET = "its offset", "its line's offset"
"""The kinds of scale that only subtract: from any rows, and from a delay line that avoids zero."""
BLOCK_VALUES = 2**17  # A block of readings stays in the cache while it is converted.
_NOTHING = np.empty(0)
_NO_CAST = 0, np.empty(0, np.int64), np.empty(0, np.uint8)


class Scaler(NamedTuple):
    """A settled ``scale=``. A linear `kind` gives ``(reading - low) / spans``."""

    kind: str | None = None
    low: Any = None
    spans: Any = None  # Infinite for a column that was constant, so that it stays at zero.
    clips: bool = False  # To [0, 1].
    takes_strays: bool = False  # Whether readings far beyond it are expected, as on a device.

    @classmethod
    def settle(cls, scale: Scale, samples: "Samples") -> "Scaler":
        """Read ``scale=`` for some training rows."""
        if scale is None:
            return cls()
        if isinstance(scale, str) and scale == "sigmoid":
            return cls(scale)
        if isinstance(scale, str) and scale == "minmax":
            return cls.between(scale, *samples.raw_extremes)
        if isinstance(scale, str) and scale == "standard":
            low, high = samples.raw_extremes
            # NumPy sums in the order of memory, which would show in the last bit.
            X = np.ascontiguousarray(samples.pooled.X)
            mean, spread = (
                np.broadcast_to(f(X, 0, np.float64), low.shape) for f in (np.mean, np.std)
            )
            return cls(scale, np.array(mean), np.where(high > low, spread, np.inf))
        try:
            low, high = (np.full(samples.width, end, dtype=np.float64) for end in scale)
        except (TypeError, ValueError):
            raise ValueError(
                "scale must be None, 'minmax', 'standard', 'sigmoid' or (low, high), each a number "
                f"or one for each of the {samples.width} features, not {scale!r}"
            ) from None
        if not (np.isfinite([low, high]).all() and (low <= high).all() and (low < high).any()):
            raise ValueError(f"scale=(low, high) needs finite bounds with low < high: {scale!r}")
        return cls.between("bounds", low, high)

    @classmethod
    def between(cls, kind: str, low: np.ndarray, high: np.ndarray) -> "Scaler":
        """Return the linear scale that maps these readings to 0 and 1."""
        return cls(kind, low, np.where(high > low, high - low, np.inf))

    def of_one_column(self) -> "Scaler | None":
        """Return the scale of a single column, if all have the same."""
        if self.low is None:
            return self
        alike = (self.low == self.low[0]).all() and (self.spans == self.spans[0]).all()
        return self._replace(low=self.low[:1], spans=self.spans[:1]) if alike else None

    @property
    def is_learned(self) -> bool:
        """Whether it comes from the first rows."""
        return self.kind in ("minmax", "standard")

    @property
    def is_offset(self) -> bool:
        """Whether it only subtracts, as a filter does by itself."""
        return self.kind in (OFFSET, LINE_OFFSET)

    @property
    def is_bounded(self) -> bool:
        """Whether it maps the readings that it expects to [0, 1]."""
        return self.kind in ("minmax", "sigmoid", "bounds")

    @property
    def is_idle(self) -> bool:
        """Whether it leaves readings as they are."""
        return self.kind is None and not self.clips

    @property
    def finite_spans(self) -> np.ndarray:
        """The `spans`, with zero for a constant column."""
        return np.where(self.spans < np.inf, self.spans, 0)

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
        return self.low + scaled * self.finite_spans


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
        self._whole = X  # The rows by whose numbers an error goes.
        self.scaler = Scaler()
        self.scaler = scale if isinstance(scale, Scaler) else Scaler.settle(scale, self)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self._scaled(self.X[rows])

    def blocks(self, most_rows: int) -> Iterator[tuple[slice, "Samples"]]:
        """Cut the rows into blocks that stay in the cache."""
        for rows in spans(len(self.X), min(most_rows, BLOCK_VALUES // self.width) + 1):
            block = Samples(self.X[rows], self.scaler)
            block._whole = self._whole
            yield rows, block

    @property
    def signal(self) -> "Samples | None":
        """For a delay line whose columns share a scale, its signal backwards, as one column."""
        if not self._is_one_line or not (column := self.scaler.of_one_column()):
            return None
        return self._as_signal(column)

    @property
    def pooled(self) -> "Samples":
        """The readings from which a scale comes: for delay lines, their signal as one column."""
        column = self.scaler.of_one_column()
        return self._as_signal(column) if column and holds_delay_lines(self.X) else self

    @cached_property
    def _is_one_line(self) -> bool:
        return is_delay_line(self.X)

    def _as_signal(self, scaler: Scaler) -> "Samples":
        signal = Samples(newest_first(self.X)[:, None], scaler)
        signal._whole = self._whole
        return signal

    @cached_property
    def raw_extremes(self) -> np.ndarray:
        """The least and the greatest reading of each column; in a delay line, of all columns."""
        if (signal := self.pooled) is not self:
            return signal.raw_extremes.repeat(self.width, axis=1)
        extremes = no_extremes(self.width)
        if not self._take_in(Scaler(), extremes, sys.float_info.max):
            self.refuse()
        return extremes

    @property
    def extremes(self) -> np.ndarray:
        """The same, scaled."""
        return self._scaled(self.raw_extremes)

    def convert(
        self,
        extremes: np.ndarray,
        kind: str,
        into: np.ndarray | None,
        kernel: tuple[int, np.ndarray] | None = None,
    ) -> None:
        """Check that the scaled rows suit a `kind` of float, and widen `extremes` to hold them.

        They go `into` an array if there is one, through any `kernel`: a block and a memory.
        """
        self.check_width(extremes.shape[1])
        if not self._take_in(self.scaler, extremes, LARGEST[kind], into, kernel):
            self.refuse(kind)

    def check_width(self, features: int) -> None:
        """Refuse rows that do not fit a network, as compiled code checks no index."""
        if self.width != features:
            raise ValueError(f"X has {self.width} features, but the network takes {features}")

    def _take_in(
        self,
        scaler: Scaler,
        extremes: np.ndarray,
        largest: float,
        into: Any = None,
        kernel: Any = None,
    ) -> bool:
        ends = (_NOTHING, _NOTHING) if scaler.low is None else (scaler.low, scaler.spans)
        linear = [np.ascontiguousarray(each, np.float64) for each in ends]
        size = BLOCK_VALUES // self.width + 1
        for first in range(0, len(self.X), size):
            block = np.ascontiguousarray(self.X[first : first + size], np.float64)
            block = scaler.unclipped(block) if scaler.kind == "sigmoid" else block
            own = _NOTHING if into is None else into[first : first + size].ravel()
            out = (_NOTHING, *kernel, own.view(np.uint8)) if kernel else (own, *_NO_CAST)
            if not intake.compiled()(block.ravel(), *linear, scaler.clips, largest, extremes, *out):
                return False
        return True

    def _scaled(self, readings: np.ndarray) -> np.ndarray:
        scaled = self.scaler(readings)
        if not (abs(scaled) <= LARGEST["float64"]).all():
            self.refuse()
        return scaled

    def refuse(self, kind: str = "float64") -> NoReturn:
        """Raise the error for a reading that is not finite, or too large for a kind of float."""
        for row, column in np.argwhere(~np.isfinite(self._whole))[:1]:
            what = "NaN" if np.isnan(self._whole[row, column]) else "infinity"
            raise ValueError(f"Input X contains {what}, in row {row} and column {column}")
        raise ValueError(f"X holds values beyond {LARGEST[kind]:g}, too large for {kind}: scale it")


def no_extremes(width: int) -> np.ndarray:
    """Return the least and the greatest value of each column before any row is seen."""
    extremes = np.empty((2, width))
    extremes[0], extremes[1] = np.inf, -np.inf
    return extremes


def spans(count: int, size: int) -> Iterator[slice]:
    """Cut the range up to `count` into slices."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))

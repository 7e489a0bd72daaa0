"""Checking raw readings and scaling them, before they are cast to the format of the inputs."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy.special import expit, logit

from neurosim.network import intake
from neurosim.network.delay import holds_delay_lines, is_delay_line, newest_first

Scale = str | tuple[Any, Any] | None
"""What ``scale=`` takes: a name, the readings (low, high) that become 0 and 1, or None."""

LARGEST = {"float64": 1e150, "float32": 1e16}
"""The largest scaled reading in each type of float, so that sums of squares stay finite."""
OFFSET, LINE_OFFSET = "its offset", "its line's offset"
"""The two kinds of scale that only subtract an offset, as an LMS filter may do by itself.

The second is for a delay line whose signal stays away from zero. Saved models hold these names.
"""
BLOCK_VALUES = 2**17
"""How many readings are converted at once, so that they stay in the CPU's cache."""
_NOTHING = np.empty(0)
_NO_CAST = 0, np.empty(0, np.int64), np.empty(0, np.uint8)  # The last arguments of `take_in`.


class Scaler(NamedTuple):
    """A ``scale=`` whose numbers are known. Calling it scales some rows.

    Attributes
    ----------
    kind : str or None
        The name of the scale, such as ``"minmax"``, or ``"bounds"`` for given bounds.
    low, spans : ndarray of shape (features,), or None
        A linear scale gives ``(reading - low) / spans``. A column that was constant has an infinite
        span, so that it is always scaled to zero.
    clips : bool
        Whether scaled values are clipped to [0, 1].
    takes_strays : bool
        Whether readings far outside the scale are expected, so that overflows of the inputs call
        for no warning.
    """

    kind: str | None = None
    low: Any = None
    spans: Any = None
    clips: bool = False
    takes_strays: bool = False

    @classmethod
    def settle(cls, scale: Scale, samples: "Samples") -> "Scaler":
        """Return the scaler for ``scale=``, whose numbers may come from the training `samples`."""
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
            mean = np.broadcast_to(np.mean(X, 0, np.float64), low.shape)
            spread = np.broadcast_to(np.std(X, 0, np.float64), low.shape)
            return cls(scale, np.array(mean), np.where(high > low, spread, np.inf))
        try:
            low, high = (np.full(samples.width, end, dtype=np.float64) for end in scale)
        except (TypeError, ValueError):
            raise ValueError(
                "scale must be None, 'minmax', 'standard', 'sigmoid' or (low, high), not "
                f"{scale!r}. Each of low and high is a number, or a list with a number for each "
                f"of the {samples.width} features"
            ) from None
        if not (np.isfinite([low, high]).all() and (low <= high).all() and (low < high).any()):
            raise ValueError(
                f"scale=(low, high) needs finite bounds with low < high, not {scale!r}"
            )
        return cls.between("bounds", low, high)

    @classmethod
    def between(cls, kind: str, low: np.ndarray, high: np.ndarray) -> "Scaler":
        """Return the linear scale that maps these readings to 0 and 1."""
        return cls(kind, low, np.where(high > low, high - low, np.inf))

    def of_one_column(self) -> "Scaler | None":
        """Return the scaler for a single column if all columns are scaled alike, or else None."""
        if self.low is None:
            return self
        alike = (self.low == self.low[0]).all() and (self.spans == self.spans[0]).all()
        return self._replace(low=self.low[:1], spans=self.spans[:1]) if alike else None

    @property
    def is_learned(self) -> bool:
        """Whether the numbers of the scale come from the first training rows."""
        return self.kind in ("minmax", "standard")

    @property
    def is_offset(self) -> bool:
        """Whether the scale only subtracts an offset."""
        return self.kind in (OFFSET, LINE_OFFSET)

    @property
    def is_bounded(self) -> bool:
        """Whether the scale maps the readings that it expects to [0, 1]."""
        return self.kind in ("minmax", "sigmoid", "bounds")

    @property
    def is_idle(self) -> bool:
        """Whether the scale leaves readings as they are."""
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
        """Return scaled rows, without clipping them."""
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
    """Raw readings together with their scale. ``samples[rows]`` returns some rows, scaled.

    The readings are not copied. ``len(samples)`` is the number of rows, and ``samples.width`` is
    the number of features.

    Parameters
    ----------
    X : ndarray of shape (samples, features)
        The readings, of any numeric type and in any memory order.
    scale : Scaler, or what ``scale=`` takes
        The scale. A name such as ``"minmax"`` takes its numbers from these readings.
    """

    def __init__(self, X: np.ndarray, scale: Scaler | Scale) -> None:
        self.X, self.width = X, X.shape[1]
        self._whole = X  # All of the user's rows, even in a block, so that errors can name a row.
        self.scaler = Scaler()  # Settling a scale reads the rows unscaled.
        self.scaler = scale if isinstance(scale, Scaler) else Scaler.settle(scale, self)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: int | slice | list[int] | np.ndarray) -> np.ndarray:
        return self._scaled(self.X[rows])

    def blocks(self, most_rows: int) -> Iterator[tuple[slice, "Samples"]]:
        """Yield blocks of about `most_rows` rows or fewer, which fit in the CPU's cache."""
        for rows in spans(len(self.X), min(most_rows, BLOCK_VALUES // self.width) + 1):
            block = Samples(self.X[rows], self.scaler)
            block._whole = self._whole
            yield rows, block

    @property
    def signal(self) -> "Samples | None":
        """The signal of a delay line as one column, newest first, or None for other rows.

        It is also None if the columns of the delay line are not all scaled alike.
        """
        column = self.scaler.of_one_column() if self._is_one_line else None
        return self._as_signal(column) if column else None

    @property
    def pooled(self) -> "Samples":
        """The readings to take a scale from: these rows, or for delay lines their one signal."""
        column = self.scaler.of_one_column()
        return self._as_signal(column) if column and holds_delay_lines(self.X) else self

    @cached_property
    def _is_one_line(self) -> bool:
        return is_delay_line(self.X)

    def _as_signal(self, scaler: Scaler) -> "Samples":
        """Return the signal of these rows, which are a delay line, as one column."""
        signal = Samples(newest_first(self.X)[:, None], scaler)
        signal._whole = self._whole
        return signal

    @cached_property
    def raw_extremes(self) -> np.ndarray:
        """The least and the greatest reading of each column. A delay line's columns share them."""
        signal = self.pooled
        if signal is not self:
            return signal.raw_extremes.repeat(self.width, axis=1)
        extremes = no_extremes(self.width)
        if not self._take_in(Scaler(), extremes, sys.float_info.max):
            self.refuse()
        return extremes

    @property
    def extremes(self) -> np.ndarray:
        """The least and the greatest scaled value of each column."""
        return self._scaled(self.raw_extremes)

    def convert(
        self,
        extremes: np.ndarray,
        kind: str,
        into: np.ndarray | None,
        kernel: tuple[int, np.ndarray] | None = None,
    ) -> None:
        """Scale and check all rows, and widen `extremes` to hold the range of each column.

        `kind` is ``"float32"`` or ``"float64"``, and sets how large a scaled value may be. The
        array `into`, if there is one, receives the scaled values. With a `kernel`, which is the
        ``block`` and the ``path`` of `take_in`, it receives their codes instead.
        """
        self.check_width(extremes.shape[1])
        if not self._take_in(self.scaler, extremes, LARGEST[kind], into, kernel):
            self.refuse(kind)

    def check_width(self, features: int) -> None:
        """Refuse rows of the wrong width, since compiled code would read past their end."""
        if self.width != features:
            raise ValueError(f"X has {self.width} features, but the network takes {features}")

    def _take_in(
        self,
        scaler: Scaler,
        extremes: np.ndarray,
        largest: float,
        into: np.ndarray | None = None,
        kernel: tuple[int, np.ndarray] | None = None,
    ) -> bool:
        """Run `take_in` on one block after another, and return whether all values were valid."""
        low = span = _NOTHING
        if scaler.low is not None:
            low = np.ascontiguousarray(scaler.low, np.float64)
            span = np.ascontiguousarray(scaler.spans, np.float64)
        take_in, size = intake.compiled(), BLOCK_VALUES // self.width + 1
        for first in range(0, len(self.X), size):
            block = np.ascontiguousarray(self.X[first : first + size], np.float64)
            if scaler.kind == "sigmoid":
                block = scaler.unclipped(block)
            result = _NOTHING if into is None else into[first : first + size].ravel()
            if kernel:
                kept, cast = _NOTHING, (*kernel, result.view(np.uint8))
            else:
                kept, cast = result, _NO_CAST
            if not take_in(block.ravel(), low, span, scaler.clips, largest, extremes, kept, *cast):
                return False
        return True

    def _scaled(self, readings: np.ndarray) -> np.ndarray:
        """Scale some readings with NumPy, and refuse any that are too large or not finite."""
        scaled = self.scaler(readings)
        if not (abs(scaled) <= LARGEST["float64"]).all():
            self.refuse()
        return scaled

    def refuse(self, kind: str = "float64") -> NoReturn:
        """Raise the error for a reading that is not finite, or too large for a kind of float."""
        not_finite = np.argwhere(~np.isfinite(self._whole))
        if len(not_finite):
            row, column = not_finite[0]
            what = "NaN" if np.isnan(self._whole[row, column]) else "infinity"
            raise ValueError(
                f"Input X contains {what}, in row {row} and column {column}. Remove that row, or "
                "fill in the value"
            )
        raise ValueError(
            f"X holds values beyond {LARGEST[kind]:g}, too large for {kind}: scale it, for "
            "example with scale='minmax'"
        )


def no_extremes(width: int) -> np.ndarray:
    """Return the extremes of `width` columns before any row is seen, ready to be widened."""
    extremes = np.empty((2, width))
    extremes[0], extremes[1] = np.inf, -np.inf
    return extremes


def spans(count: int, size: int) -> Iterator[slice]:
    """Cut the range up to `count` into slices of some `size`. The last may be shorter."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))

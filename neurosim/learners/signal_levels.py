"""Measuring the offset and the loudness of signals, from which default settings are derived."""

import math
from typing import NamedTuple, Self

import numpy as np

from neurosim.network.delay import holds_delay_lines
from neurosim.network.scaling import LINE_OFFSET, OFFSET, Samples, Scaler

SURVEYED_ROWS = 4096
"""Levels and offsets are measured on at most this many rows, evenly spread."""
QUIET = 1 / 16
"""A row does not count if it has less than this share of the energy of the loud rows."""
SIGNAL_REACH = 3 / 4
"""A signal keeps clear of zero if it differs from its offset by less than this share of it."""
FILLING_REACH = 7 / 8
"""In the delay line of such a signal, a value that differs by more is one of the starting zeros."""


class Levels(NamedTuple):
    """How loud some rows and their targets are, apart from silence and quiet stretches.

    Attributes
    ----------
    rows : int
        How many rows were loud enough to count.
    energy : float
        The mean energy of those rows. A row's energy is the sum of its squares.
    target_offset : float
        The mean of their targets if that is clearly not zero, and otherwise zero.
    target_power : float
        The mean square of their targets, after the offset is subtracted.
    """

    rows: int
    energy: float
    target_offset: float
    target_power: float

    @classmethod
    def of(cls, samples: Samples, targets: np.ndarray, has_bias: bool) -> Self:
        """Measure rows and targets. The targets have an offset only for a filter with a bias."""
        stride = len(samples) // SURVEYED_ROWS + 1
        energies = row_energies(Samples(samples.X[::stride], samples.scaler))
        # Weighting each energy by itself gives the energy of the loud rows, however few they are.
        loud = np.average(energies, weights=energies / energies.max()) if energies.any() else 0.0
        counted = energies >= QUIET * loud
        energies, targets = energies[counted], targets[::stride][counted]
        offset = float(_clear_offset(targets)) if has_bias else 0.0
        power = float(np.mean(np.square(targets - offset)))
        return cls(int(np.count_nonzero(energies)), float(energies.mean()), offset, power)


def centring_scaler(X: np.ndarray) -> Scaler:
    """Return a scaler that subtracts any clear offset from each column, and keeps the unit."""
    width = X.shape[1]
    if not holds_delay_lines(X, fewest_repeats=1):  # A stream may start with only a few rows.
        rows = X[:: len(X) // SURVEYED_ROWS + 1]
        # Prefer one offset for all columns, so that shuffled rows can still export as a delay line.
        offsets = np.full(width, _clear_offset(rows.ravel()))
        if _clear_offset(rows - offsets).any():
            offsets = _clear_offset(rows)
        return Scaler(OFFSET, offsets, np.ones(width)) if offsets.any() else Scaler()
    history, newest = X[0, :0:-1], X[:, 0]
    signal = np.concatenate([history, newest], dtype=float)
    signal = signal[np.argmax(signal != 0) :]  # Skip the zeros that a delay line starts with.
    offset = float(_clear_offset(signal))
    if not offset:
        return Scaler()
    avoids_zero = np.abs(signal - offset).max() < SIGNAL_REACH * abs(offset)
    return Scaler(LINE_OFFSET if avoids_zero else OFFSET, np.full(width, offset), np.ones(width))


def offsets_of(scaler: Scaler) -> np.ndarray:
    """Return what a `centring_scaler` subtracts from each column, or a zero for other scalers."""
    return scaler.low if scaler.is_offset else np.zeros(1)


def filling_level(scaler: Scaler) -> float:
    """Return how large a centred tap must be to count as one of a delay line's starting zeros.

    The result is 0 if those zeros are close enough to the signal to do no harm.
    """
    return FILLING_REACH * abs(float(scaler.low[0])) if scaler.kind == LINE_OFFSET else 0.0


def row_energies(samples: Samples) -> np.ndarray:
    """Return the sum of each row's squares, or zero for a row that is skipped as a line fills."""
    signal = samples.signal
    if signal is not None:  # The rows are one delay line, so a running sum gives all energies.
        oldest_first = signal[:][::-1, 0]
        sums = np.cumsum(np.square(oldest_first))
        energies = sums[samples.width - 1 :] - np.r_[0, sums[: -samples.width]]
    else:
        blocks = samples.blocks(len(samples))
        energies = np.concatenate([np.square(block[:]).sum(axis=1) for _, block in blocks])
    if level := filling_level(samples.scaler):
        oldest_taps = samples.X[:, -1] - samples.scaler.low[-1]
        energies[np.abs(oldest_taps) > level] = 0
    return energies


def floor_power_of_two(value: float) -> float:
    """Return the greatest power of two that is at most `value`."""
    return 2.0 ** math.floor(math.log2(value))


def nearest_power_of_two(value: float) -> float:
    """Return the power of two that is nearest to `value` on a logarithmic scale."""
    return floor_power_of_two(math.sqrt(2) * value)


def _clear_offset(values: np.ndarray) -> np.ndarray:
    """Return each column's mean as a round binary number, or zero if it is small or mere chance."""
    values = values[:: len(values) // SURVEYED_ROWS + 1].astype(float, order="C")
    gaps = values - values[0]  # This makes the mean of a constant column exact.
    mean, spread = values[0] + gaps.mean(axis=0), gaps.std(axis=0)
    # A slow signal has about one independent value for each time that it crosses its mean.
    crossings = np.count_nonzero(np.diff(values > mean, axis=0), axis=0)
    # The mean must exceed half the spread by two standard errors.
    is_clear = np.abs(mean) > spread * (0.5 + 2 / np.sqrt(np.maximum(crossings, 1)))
    _, exponent = np.frexp(spread)
    step = np.ldexp(0.25, exponent)  # A power of two, from a quarter to a half of the spread.
    rounded = np.where(spread > 0, np.round(mean / step) * step, mean)
    return np.where(is_clear, rounded, 0.0)

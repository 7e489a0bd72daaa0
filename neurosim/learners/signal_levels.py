"""The offsets and the loudness of a filter's signals, from which all its defaults follow."""

import math
from typing import NamedTuple

import numpy as np

from neurosim.network.delay import holds_delay_lines
from neurosim.network.scaling import LINE_OFFSET, OFFSET, Samples, Scaler

SURVEYED_ROWS = 4096
"""Levels and offsets come from at most so many rows, evenly spread."""
QUIET = 1 / 16
"""A row does not count if it has less than this share of the energy of the loud ones."""
SIGNAL_REACH, FILLING_REACH = 3 / 4, 7 / 8
"""If a signal stays within the first share of its offset, a value beyond the second is no part of
it, but one of the zeros that a delay line starts with."""


class Levels(NamedTuple):
    """How loud some rows and their targets are.

    Silence and quiet stretches do not count.

    Attributes
    ----------
    rows : int
        How many rows counted.
    energy : float
        The mean sum of a row's squares.
    target_offset : float
    target_power : float
        The mean square of the targets, without their offset.
    """

    rows: int
    energy: float
    target_offset: float
    target_power: float

    @classmethod
    def of(cls, samples: Samples, targets: np.ndarray, has_bias: bool) -> "Levels":
        """Measure some rows. Only a filter that `has_bias` can take up an offset."""
        every = len(samples) // SURVEYED_ROWS + 1
        energies = row_energies(Samples(samples.X[::every], samples.scaler))
        # Weighted by itself, the energy is that of the loud rows, however few they are.
        loud = np.average(energies, weights=energies / energies.max()) if energies.any() else 0.0
        counted = energies >= QUIET * loud
        energies, targets = energies[counted], targets[::every][counted]
        offset = float(_offset(targets)) if has_bias else 0.0
        power = float(np.mean(np.square(targets - offset)))
        return cls(int(np.count_nonzero(energies)), float(energies.mean()), offset, power)


def centring(X: np.ndarray) -> Scaler:
    """Return the scale that takes any clear offset from each column, and keeps their unit."""
    width = X.shape[1]
    if not holds_delay_lines(X, fewest_repeats=1):  # A stream may start with a few rows.
        rows = X[:: len(X) // SURVEYED_ROWS + 1]
        # One offset for all, if it will do, lets shuffled rows of a delay line export as one.
        shared = np.full(width, _offset(rows.ravel()))
        offsets = _offset(rows) if _offset(rows - shared).any() else shared
        return Scaler(OFFSET, offsets, np.ones(width)) if offsets.any() else Scaler()
    signal = np.concatenate([X[0, :0:-1], X[:, 0]], dtype=float)
    signal = signal[np.argmax(signal != 0) :]
    offset = float(_offset(signal))
    if not offset:
        return Scaler()
    avoids_zero = np.abs(signal - offset).max() < SIGNAL_REACH * abs(offset)
    return Scaler(LINE_OFFSET if avoids_zero else OFFSET, np.full(width, offset), np.ones(width))


def filling_level(scaler: Scaler) -> float:
    """Return how far from zero the oldest tap is while a line fills, or 0 if that does no harm."""
    return FILLING_REACH * abs(float(scaler.low[0])) if scaler.kind == LINE_OFFSET else 0.0


def row_energies(samples: Samples) -> np.ndarray:
    """Return the sum of each row's squares, or zero for a row that the rule waits out."""
    if (signal := samples.signal) is not None:
        values = signal[:][::-1, 0]
        sums = np.cumsum(np.square(values))
        energies = sums[samples.width - 1 :] - np.r_[0, sums[: -samples.width]]
    else:
        blocks = samples.blocks(len(samples))
        energies = np.concatenate([np.square(block[:]).sum(axis=1) for _, block in blocks])
    if level := filling_level(samples.scaler):
        energies[np.abs(samples.X[:, -1] - samples.scaler.low[-1]) > level] = 0
    return energies


def power_of_two(most: float) -> float:
    """Return the greatest power of two up to a value."""
    return 2.0 ** math.floor(math.log2(most))


def _offset(values: np.ndarray) -> np.ndarray:
    """Return each column's mean as a round binary number, or zero if it is small or mere chance."""
    values = values[:: len(values) // SURVEYED_ROWS + 1].astype(float, order="C")
    gaps = values - values[0]  # So the mean of a constant is exact.
    mean, spread = values[0] + gaps.mean(axis=0), gaps.std(axis=0)
    # A slow signal has fewer independent values than it has samples: about one for each swing.
    swings = np.count_nonzero(np.diff(values > mean, axis=0), axis=0)
    is_clear = np.abs(mean) > spread * (0.5 + 2 / np.sqrt(np.maximum(swings, 1)))
    step = np.ldexp(0.25, np.frexp(spread)[1])
    rounded = np.where(spread > 0, np.round(mean / step) * step, mean)
    return np.where(is_clear, rounded, 0.0)

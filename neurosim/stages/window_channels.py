"""How a window turns the readings of each channel into small whole numbers, called levels.

A reading is first made whole, with a power of ten. Its *level* is then the number of steps by which
it lies above the channel's origin. Levels run from 0 to a *top* that is low enough for no sum over
a window to overflow.
"""

import math
from typing import NamedTuple

import numpy as np

from neurosim.network.scaling import LARGEST, Samples
from neurosim.stages.whole_readings import READINGS, room, to_whole
from neurosim.training.decimals import ENDLESS, decimals_of

SPANS = 3
"""The levels cover this many times the training range, which lies in their middle."""
DIGITS = 6
"""A channel with more decimals than 32 bits can hold keeps this many digits of its range."""
FEWEST_STEPS = 100
"""A channel that must be scaled down to fit 32 bits has to keep this many steps in its range."""
FINENESSES = 100, 10, 1
"""Features count in hundredths of a whole reading, or in the next of these that fits 32 bits."""
MOST_STEP = 2**20
MOST_ORIGIN = 2**36

_LEAST_READING, _GREATEST_READING = READINGS


class Channel(NamedTuple):
    """How a window takes in one column of a log.

    Attributes
    ----------
    name : str
        The name of the column.
    power : int
        Firmware passes a reading times ten to this power. `origin` and `step` are in those units.
    origin : int
        The reading of level 0.
    step : int
        The distance between two levels. It is 1, or a higher power of two for a very wide range.
    fineness : int
        The channel's features are multiplied by this, so that a mean keeps some decimals.
    """

    name: str
    power: int
    origin: int
    step: int
    fineness: int

    @property
    def unit(self) -> int:
        """What one level adds to a feature."""
        return self.step * self.fineness

    @property
    def offset(self) -> int:
        """The value of a feature at level 0."""
        return self.origin * self.fineness

    @property
    def is_sound(self) -> bool:
        """Whether `fit_channels` could have made this channel, so that nothing can overflow."""
        numbers = self.power, self.origin, self.step, self.fineness
        return (
            isinstance(self.name, str)
            and all(type(number) is int for number in numbers)
            and abs(self.power) <= ENDLESS
            and abs(self.origin) < MOST_ORIGIN
            and 0 < self.step <= MOST_STEP
            and self.step.bit_count() == 1
            and self.fineness in FINENESSES
        )


def highest_top(length: int) -> int:
    """Return the highest level, of the form 2^n - 1, of which `length` sum to less than 2^31."""
    bits = (2**31 // length).bit_length() - 1
    return 2**bits - 1


def fit_channels(X: np.ndarray, names: list[str], length: int) -> tuple[tuple[Channel, ...], int]:
    """Return a channel for each column of the training rows, and the top level that they share."""
    extremes = np.array([X.min(axis=0), X.max(axis=0)], np.float64)
    decimals = decimals_of(Samples(X, None)).tolist()
    powers = list(map(_power, names, decimals, *extremes.tolist()))
    lows, highs = to_whole(extremes, powers).tolist()
    widest = max(high - low for low, high in zip(lows, highs, strict=True))
    bits = (SPANS * widest).bit_length()
    if bits <= 16:  # Filling up one byte, or two, costs no memory.
        bits = 8 if bits <= 8 else 16
    top = min(2**bits - 1, highest_top(length))
    columns = zip(names, powers, lows, highs, strict=True)
    return tuple(_channel(*column, top) for column in columns), top


def _power(name: str, decimals: int, low: float, high: float) -> int:
    """Return the power of ten that makes readings from `low` to `high` into 32-bit integers."""
    scale = 10.0**decimals
    if decimals < ENDLESS and low * scale >= _LEAST_READING and high * scale <= _GREATEST_READING:
        return decimals
    size, span = max(-low, high), high - low
    if size > LARGEST["float64"]:
        raise ValueError(f"the channel {name!r} holds readings of {size:g}: scale them down")
    if size > _GREATEST_READING and 0 < span * 10.0 ** room(size) < FEWEST_STEPS:
        raise ValueError(
            f"the channel {name!r} varies by only {span:g} around {size:g}, which a 32-bit "
            "reading cannot tell apart: subtract its offset, or leave the column out"
        )
    enough = DIGITS - 1 - math.floor(math.log10(span or size))
    return min(enough, room(size + span))


def _channel(name: str, power: int, low: int, high: int, top: int) -> Channel:
    """Return the channel whose levels have the whole readings `low` to `high` in their middle."""
    step = 1
    while SPANS * (high - low) > top * step:
        step *= 2
    origin = (low + high) // 2 - (top + 1) // 2 * step
    reach = max(-origin, origin + top * step, top * step)
    fineness = next((each for each in FINENESSES if reach * each <= _GREATEST_READING), 1)
    return Channel(name, power, origin, step, fineness)

"""How a window takes in each channel: its reading scale, and the readings that it tells apart."""

import math
from typing import NamedTuple

import numpy as np

from neurosim.network.scaling import LARGEST, Samples
from neurosim.stages.whole_readings import READINGS, room, to_whole
from neurosim.training.decimals import ENDLESS, decimals_of

SPANS = 3
"""The levels cover so many times the training range, with that range in their middle."""
DIGITS = 6
"""So many digits of its range are kept of a channel with more decimals than 32 bits hold."""
FEWEST_STEPS = 100
"""A channel beyond 32 bits must keep so many steps of its range when it is scaled down."""
FINENESSES = 100, 10, 1
MOST_STEP = 2**20


class Channel(NamedTuple):
    """One column of a log.

    Attributes
    ----------
    name : str
    power : int
        Firmware passes a reading times ten to this power. `origin` and `step` are in those units.
    origin : int
        The reading of level 0.
    step : int
        From one level to the next. It is a power of two, and 1 but for a very wide range.
    fineness : int
        Its features count in so many parts of a unit, so that a mean keeps some decimals.
    """

    name: str
    power: int
    origin: int
    step: int
    fineness: int

    @property
    def unit(self) -> int:
        """What one step adds to a feature."""
        return self.step * self.fineness

    @property
    def offset(self) -> int:
        """The feature that level 0 stands for."""
        return self.origin * self.fineness

    @property
    def is_sound(self) -> bool:
        """Whether `fit_channels` could have given it, so that its arithmetic cannot overflow."""
        return (
            isinstance(self.name, str)
            and all(type(number) is int for number in self[1:])
            and abs(self.power) <= ENDLESS
            and abs(self.origin) < 2**36
            and 0 < self.step <= MOST_STEP
            and self.step.bit_count() == 1
            and self.fineness in FINENESSES
        )


def highest_top(length: int) -> int:
    """Return the highest level that a window of some length can sum without an overflow."""
    return (1 << (2**31 // length).bit_length() - 1) - 1


def fit_channels(X: np.ndarray, names: list[str], length: int) -> tuple[tuple[Channel, ...], int]:
    """Return the channels of some training rows, and the highest level, which they share."""
    extremes = np.array([X.min(axis=0), X.max(axis=0)], np.float64)
    decimals = decimals_of(Samples(X, None)).tolist()
    powers = [_power(*own) for own in zip(names, decimals, *extremes.tolist(), strict=True)]
    lows, highs = to_whole(extremes, powers).tolist()
    widest = max(high - low for low, high in zip(lows, highs, strict=True))
    bits = (SPANS * widest).bit_length()
    if bits <= 16:  # The rest of a byte, or of two, costs no memory.
        bits = 8 if bits <= 8 else 16
    top = min(2**bits - 1, highest_top(length))
    fitted = zip(names, powers, lows, highs, strict=True)
    return tuple(_channel(*each, top) for each in fitted), top


def _power(name: str, decimals: int, low: float, high: float) -> int:
    scale = 10.0**decimals
    if decimals < ENDLESS and READINGS[0] <= low * scale and high * scale <= READINGS[1]:
        return decimals
    size = max(-low, high)
    if size > LARGEST["float64"]:
        raise ValueError(f"the channel {name!r} holds readings of {size:g}: scale them down")
    if size > READINGS[1] and 0 < (high - low) * 10.0 ** room(size) < FEWEST_STEPS:
        raise ValueError(
            f"the channel {name!r} varies by only {high - low:g} around {size:g}, which a 32-bit "
            "reading cannot tell apart: subtract its offset, or leave the column out"
        )
    enough = DIGITS - 1 - math.floor(math.log10(high - low or size))
    return min(enough, room(size + (high - low)))


def _channel(name: str, power: int, low: int, high: int, top: int) -> Channel:
    step = 1
    while SPANS * (high - low) > top * step:
        step *= 2
    origin = (low + high) // 2 - (top + 1) // 2 * step
    reach = max(-origin, origin + top * step, top * step)
    fineness = next((each for each in FINENESSES if reach * each <= READINGS[1]), 1)
    return Channel(name, power, origin, step, fineness)

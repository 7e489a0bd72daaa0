"""Readings as firmware passes them: times a power of ten, as 32-bit integers."""

import math
from collections.abc import Sequence

import numpy as np

from neurosim.training.decimals import ENDLESS

READINGS = -(2**31), 2**31 - 1


def room(reach: float) -> int:
    """Return the most decimals with which readings of some size fit."""
    return math.floor(min(math.log10(READINGS[1] / reach), ENDLESS)) if reach else ENDLESS


def power_of_ten(power: int) -> int | float:
    """Return a reading's scale, as an integer where an ``int32_t`` holds it."""
    return int(10**power) if 0 <= power <= 9 else float(f"1e{power}")


def to_whole(X: np.ndarray, powers: Sequence[int]) -> np.ndarray:
    """Return rows as firmware passes them."""
    with np.errstate(over="ignore"):
        whole = np.rint(np.asarray(X, np.float64) * [float(f"1e{power}") for power in powers])
    return whole.clip(*READINGS).astype(np.int64)


def from_whole(whole: np.ndarray, powers: Sequence[int]) -> np.ndarray:
    """Return the readings that those stand for, just as their decimal text would be read."""
    tens = np.array([float(10 ** abs(power)) for power in powers])
    return np.where(np.less(powers, 0), whole * tens, whole / tens)

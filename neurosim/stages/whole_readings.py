"""Readings as firmware passes them: multiplied by a power of ten, as 32-bit integers."""

import math
from collections.abc import Sequence

import numpy as np

from neurosim.training.decimals import ENDLESS

READINGS = -(2**31), 2**31 - 1
"""The least and the greatest reading that firmware can pass."""


def room(reach: float) -> int:
    """Return how many decimals a reading as large as `reach` can keep within 32 bits."""
    return math.floor(min(math.log10(READINGS[1] / reach), ENDLESS)) if reach else ENDLESS


def power_of_ten(power: int) -> int | float:
    """Return ten to a power: as an integer if an ``int32_t`` holds it, and else as a float."""
    return int(10**power) if 0 <= power <= 9 else float(f"1e{power}")


def to_whole(X: np.ndarray, powers: Sequence[int]) -> np.ndarray:
    """Multiply each column by ten to its power, round it, and clamp it to 32 bits."""
    with np.errstate(over="ignore"):
        whole = np.rint(np.asarray(X, np.float64) * [float(f"1e{power}") for power in powers])
    return whole.clip(*READINGS).astype(np.int64)


def from_whole(whole: np.ndarray, powers: Sequence[int]) -> np.ndarray:
    """Undo `to_whole`. The results equal those of parsing the readings' decimal text."""
    tens = np.array([float(10 ** abs(power)) for power in powers])
    return np.where(np.less(powers, 0), whole * tens, whole / tens)

"""The power of ten by which firmware multiplies each reading, to pass it as a whole number."""

from typing import cast

import numpy as np

from neurosim.formats.fixed import Fixed
from neurosim.learners.base import Learner
from neurosim.network.network import Network
from neurosim.stages.whole_readings import READINGS, room
from neurosim.training.decimals import ENDLESS

SURE_DIGITS = 12
"""The digits of a reading that survive scaling it in float64 and scaling it back."""
_MOST_HEADROOM = 100
"""Readings get room to be at most this many times as large as those seen in training."""


def reading_powers(model: Learner, network: Network) -> list[int]:
    """Return the power of ten for each column: its decimals, or as many as 32 bits can hold."""
    scaler, input_format = network.blueprint.scaler, cast(Fixed, network.formats["input"])
    seen = np.nan_to_num(network.extremes, posinf=0, neginf=0)
    seen = model.network_.blueprint.scaler.readings(seen)
    decimals = getattr(model, "reading_decimals_", None)
    decimals = _guessed_decimals(seen) if decimals is None else decimals
    # Later readings may pass those seen, so there is room for all that the format tells apart.
    ends = input_format.decode([[input_format.min_code], [input_format.max_code]])
    ends = scaler.readings(ends.clip(0, 1) if scaler.clips else ends)
    needed = abs(seen).max(axis=0)
    wanted = np.maximum(needed, abs(ends).max(axis=0))
    powers = [
        _power(int(own), float(need), float(want))
        for own, need, want in zip(decimals, needed, wanted, strict=True)
    ]
    if network.parts.inputs.width < len(powers):  # The taps of a delay line are one signal.
        return [_power(int(decimals.max()), float(needed.max()), float(wanted.max()))]
    return powers


def clamped_readings(lowest: int) -> tuple[int, int]:
    """Return the range to declare for readings that are clamped first, at `lowest` or above.

    It leaves out -2^31 where that is safe, as C would compare such a reading in 64 bits.
    """
    return READINGS[0] + (lowest > READINGS[0] + 1), READINGS[1]


def _power(decimals: int, needed: float, wanted: float) -> int:
    """Return one column's power of ten.

    It is the column's `decimals`, if its greatest training value, `needed`, then fits 32 bits.
    Otherwise it is the greatest power that leaves room for readings up to `wanted`.
    """
    if decimals <= room(needed) and decimals < ENDLESS:
        return decimals
    return room(min(wanted, _MOST_HEADROOM * needed) or wanted or 1)


def _guessed_decimals(extremes: np.ndarray) -> np.ndarray:
    """Guess each column's decimals, for a model that was saved before they were recorded.

    Whole extremes suggest whole readings, except in a table that was normalised to ±1.
    """
    is_whole = abs(extremes - extremes.round()) <= abs(extremes).max(axis=0) / 10**SURE_DIGITS
    are_counts = is_whole.all() and abs(extremes).max().round() > 1
    return np.full(extremes.shape[1], 0 if are_counts else ENDLESS)

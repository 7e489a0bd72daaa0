"""The power of ten by which firmware multiplies each reading of a model."""

from typing import Any

import numpy as np

from neurosim.network.network import Network
from neurosim.stages.whole_readings import READINGS, room
from neurosim.training.decimals import ENDLESS

SURE_DIGITS = 12  # Of a reading that has been scaled and scaled back.


def reading_powers(model: Any, network: Network) -> list[int]:
    """Return the power of ten for each column: its decimals, or as many as 32 bits can hold."""
    scaler, form = network.blueprint.scaler, network.formats["input"]
    seen = np.nan_to_num(network.extremes, posinf=0, neginf=0)
    seen = model.network_.blueprint.scaler.readings(seen)
    decimals = getattr(model, "reading_decimals_", None)
    decimals = _guessed_decimals(seen) if decimals is None else decimals
    # Later readings may pass those seen, so there is room for all that the format tells apart.
    ends = form.decode([[form.min_code], [form.max_code]])  # type: ignore[union-attr]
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
    if decimals <= room(needed) and decimals < ENDLESS:
        return decimals
    return room(min(wanted, 100 * needed) or wanted or 1)


def _guessed_decimals(extremes: np.ndarray) -> np.ndarray:
    """Judge by its columns' extremes a model that was saved before decimals were recorded.

    Whole extremes hide decimals where a table was normalised, as from -1 to 1.
    """
    is_whole = abs(extremes - extremes.round()) <= abs(extremes).max(axis=0) / 10**SURE_DIGITS
    are_counts = is_whole.all() and abs(extremes).max().round() > 1
    return np.full(extremes.shape[1], 0 if are_counts else ENDLESS)

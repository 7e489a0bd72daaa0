"""A novelty detector's scale, which leaves room for readings beyond the normal ones."""

import math

import numpy as np

from neurosim.equations.resolve import Range
from neurosim.network.blueprint import range_of
from neurosim.network.scaling import Samples, Scaler
from neurosim.parts.novelty import REACH
from neurosim.training.decimals import ENDLESS
from neurosim.training.tails import upper_level

LEAST_ROOM = 0.5
"""The inputs reach at least this share of the normal range beyond each of its ends."""
BULK = 0.01, 0.99
"""A reading is wild if it is far outside the range between these quantiles of its column."""
MOST_ROWS = 100_000


def roomy_scaler(samples: Samples, decimals: np.ndarray, false_alarms: float) -> Scaler:
    """Return the scaler of some rows, changed so that every far reading shows."""
    scaler = samples.scaler
    if scaler.kind is None:
        return scaler
    if scaler.kind == "sigmoid":
        raise ValueError("scale cannot be 'sigmoid', which would hide far readings from Novelty")
    low, spans, room = scaler.low, scaler.finite_spans, LEAST_ROOM
    if scaler.kind == "minmax":
        source = samples.pooled
        rows = np.asarray(source.X[:: math.ceil(len(source) / MOST_ROWS)], np.float64)
        # A row that lies beyond the room is an alarm, so each cause gets a part of those wanted.
        rows = _without_wild(rows, false_alarms / 4)
        low = np.broadcast_to(rows.min(axis=0), low.shape)
        spans = rows.max(axis=0) - low
        room = _room(rows, false_alarms / 4)
    # A constant column shows a change in its last digit.
    digits = np.where(decimals < ENDLESS, 10.0**-decimals, abs(low) / 16)
    digits = np.maximum(digits, abs(low) * 1e-12)
    if not scaler.is_bounded:
        return scaler._replace(spans=np.where(spans > 0, spans, digits))
    margins = np.where(spans > 0, room * spans, digits)
    return Scaler(scaler.kind, low - margins, spans + 2 * margins, clips=True)


def scaler_from(samples: Samples, seen: np.ndarray) -> Scaler:
    """Return the scaler as it would be, with the same room, if only some were `seen`."""
    scaler, rows = samples.scaler, samples[:]
    inside = ~is_clipped(rows, scaler)
    if not (scaler.is_learned and (inside & seen).any()):
        return scaler
    whole, part = rows[inside], rows[inside & seen]
    ratios = np.ones(samples.width)
    np.divide(np.ptp(part, axis=0), np.ptp(whole, axis=0), ratios, where=np.ptp(part, axis=0) > 0)
    low = scaler.readings(part.min(axis=0) - ratios * whole.min(axis=0))
    return scaler._replace(low=low, spans=ratios * scaler.spans)


def is_clipped(scaled: np.ndarray, scaler: Scaler) -> np.ndarray:
    """Mark the scaled rows that have a reading at a limit of the scale."""
    return np.asarray(((scaled <= 0) | (scaled >= 1)).any(axis=1) & scaler.clips)


def input_range(samples: Samples) -> Range:
    """Return the scaled values that the inputs and the prototypes need room for."""
    if samples.scaler.clips:
        return Range(0.0, 1.0)
    low, high = map(float, range_of(samples.extremes))
    margin = LEAST_ROOM * (high - low or abs(high) or 1)
    return Range(low - margin, high + margin)


def _without_wild(rows: np.ndarray, share: float) -> np.ndarray:
    """Leave out up to a share of the rows, whose huge values would leave others few codes."""
    low, high = np.quantile(rows, BULK, axis=0)
    widths = np.where(high > low, high - low, np.inf)
    beyond = (np.maximum(rows - high, low - rows) / widths).max(axis=1)
    return rows[beyond <= max(REACH, np.quantile(beyond, 1 - share, method="higher"))]


def _room(rows: np.ndarray, share: float) -> float:
    """Return the room beyond the range of some rows that only a share of new rows will pass."""
    if len(rows) < 3:
        return REACH
    beyond = np.zeros(len(rows))  # How far each row lies outside the range of all others.
    for side in rows, -rows:
        second, first = np.partition(side, -2, axis=0)[-2:]
        widths = second - side.min(axis=0)
        excess = (first - second) / np.where(widths > 0, widths, np.inf)
        np.maximum.at(beyond, side.argmax(axis=0), excess)
    # Halves keep the scale's numbers short, and with them the arithmetic of the exported encoder.
    return min(max(math.ceil(2 * upper_level(beyond, share)) / 2, LEAST_ROOM), REACH)

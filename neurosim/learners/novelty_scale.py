"""The scale of a novelty detector, which leaves room for readings beyond the normal range.

An ordinary scale would put the normal range at the very ends of the input's format. A far reading
would then be clipped to one of those ends, and look normal.
"""

import math

import numpy as np

from neurosim.equations.resolve import Range
from neurosim.network.blueprint import range_of
from neurosim.network.scaling import Samples, Scaler
from neurosim.parts.novelty import REACH
from neurosim.training.decimals import ENDLESS
from neurosim.training.tails import upper_level

LEAST_ROOM = 0.5
"""Beyond each end of the normal range, the inputs have room for at least this share of it."""
BULK = 0.01, 0.99
"""A reading is wild if it lies far outside the range between these quantiles of its column."""
MOST_ROWS = 100_000
"""The normal range is estimated from at most this many rows."""


def roomy_scaler(samples: Samples, decimals: np.ndarray, false_alarms: float) -> Scaler:
    """Return the scaler of some rows, widened so that every far reading can be seen as far.

    `decimals` holds the number of decimal places that each column's readings have.
    """
    scaler = samples.scaler
    if scaler.kind is None:
        return scaler
    if scaler.kind == "sigmoid":
        raise ValueError(
            "scale cannot be 'sigmoid', which would hide far readings from Novelty: use 'minmax' "
            "or (low, high)"
        )
    low, spans, room = scaler.low, scaler.finite_spans, LEAST_ROOM
    if scaler.kind == "minmax":
        source = samples.pooled
        rows = np.asarray(source.X[:: math.ceil(len(source) / MOST_ROWS)], np.float64)
        # A row beyond the room always raises an alarm. Wild rows may use up a quarter of the
        # allowed false alarms, and rows that overshoot the room another quarter.
        rows = _without_wild(rows, false_alarms / 4)
        low = np.broadcast_to(rows.min(axis=0), low.shape)
        spans = rows.max(axis=0) - low
        room = _room(rows, false_alarms / 4)
    # A constant column has no range, so it is scaled to show a change in its last digit.
    last_digit = np.where(decimals < ENDLESS, 10.0**-decimals, abs(low) / 16)
    last_digit = np.maximum(last_digit, abs(low) * 1e-12)
    if not scaler.is_bounded:
        return scaler._replace(spans=np.where(spans > 0, spans, last_digit))
    margins = np.where(spans > 0, room * spans, last_digit)
    return Scaler(scaler.kind, low - margins, spans + 2 * margins, clips=True)


def scaler_of_subset(samples: Samples, seen: np.ndarray) -> Scaler:
    """Return the scaler, with the same room, that only the rows in the mask `seen` would give."""
    scaler, rows = samples.scaler, samples[:]
    inside = ~is_clipped(rows, scaler)
    if not scaler.is_learned or not (inside & seen).any():
        return scaler
    whole, part = rows[inside], rows[inside & seen]
    whole_spans, part_spans = np.ptp(whole, axis=0), np.ptp(part, axis=0)
    ratios = np.divide(part_spans, whole_spans, out=np.ones(samples.width), where=part_spans > 0)
    low = scaler.readings(part.min(axis=0) - ratios * whole.min(axis=0))
    return scaler._replace(low=low, spans=ratios * scaler.spans)


def is_clipped(scaled: np.ndarray, scaler: Scaler) -> np.ndarray:
    """Return a mask of the scaled rows that have a reading at a limit of the scale."""
    return np.asarray(((scaled <= 0) | (scaled >= 1)).any(axis=1) & scaler.clips)


def input_range(samples: Samples) -> Range:
    """Return the range of scaled values that the inputs and the prototypes must be able to hold."""
    if samples.scaler.clips:
        return Range(0.0, 1.0)
    low, high = map(float, range_of(samples.extremes))
    margin = LEAST_ROOM * (high - low or abs(high) or 1)
    return Range(low - margin, high + margin)


def _without_wild(rows: np.ndarray, share: float) -> np.ndarray:
    """Drop up to a share of the rows, whose huge values would leave few codes for the others."""
    low, high = np.quantile(rows, BULK, axis=0)
    widths = np.where(high > low, high - low, np.inf)
    beyond = (np.maximum(rows - high, low - rows) / widths).max(axis=1)
    return rows[beyond <= max(REACH, np.quantile(beyond, 1 - share, method="higher"))]


def _room(rows: np.ndarray, share: float) -> float:
    """Return the room, in multiples of the rows' range, that only a share of new rows will pass."""
    if len(rows) < 3:
        return REACH
    beyond = np.zeros(len(rows))  # How far each row lies outside the range of all other rows.
    for side in rows, -rows:
        second, greatest = np.partition(side, -2, axis=0)[-2:]
        widths = second - side.min(axis=0)
        excess = (greatest - second) / np.where(widths > 0, widths, np.inf)
        np.maximum.at(beyond, side.argmax(axis=0), excess)
    # A multiple of one half keeps the scale's numbers short, and so the exported encoder cheap.
    room = math.ceil(2 * upper_level(beyond, share)) / 2
    return min(max(room, LEAST_ROOM), REACH)

"""The checks that `partial_fit` makes of its first rows, and of later rows and parameters."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.random import RandomState

from neurosim.formats.fixed import Fixed
from neurosim.network.scaling import Samples
from neurosim.training.validation import Reader

FEWEST_FIRST_ROWS = 10
"""The first call needs this many rows if it has to learn a scale or choose a binary point."""
STRAY_DISTANCE = 0.5
"""A stray is a reading beyond what the network takes in, by this share of its column's span."""
MOST_STRAYS = 10
"""A stream has left its scale once a column has had this many more strays than other readings."""
_ANY_FLOAT = 1e30


def check_first_rows(samples: Samples, open_points: Collection[str]) -> None:
    """Refuse a first call with too few rows to learn the scale or to place the `open_points`."""
    if len(samples) >= FEWEST_FIRST_ROWS:
        return
    instead = []
    if samples.scaler.is_learned:
        instead.append("scale=(low, high)")
    signals = [name for name in open_points if name != "input" or not samples.scaler.is_bounded]
    if signals:
        instead.append(f"formats with a binary point, such as s8/6, for {', '.join(signals)}")
    if instead:
        raise ValueError(
            f"the first partial_fit has too few rows ({len(samples)}) to show the range of the "
            f"data: give it at least {FEWEST_FIRST_ROWS}, or give {' and '.join(instead)}"
        )


def check_strays(model: Reader, samples: Samples) -> None:
    """Refuse rows that have moved far outside the scale that was learned from the first rows.

    A few strays are only clipped. ``model.strays_`` keeps a count for each column, which rises
    with each stray and falls with each other reading, so only a lasting change is refused.
    """
    scaler, input_format = samples.scaler, model.network_.formats["input"]
    is_from_rows = scaler.is_learned or (scaler.is_bounded and model.scale is None)
    if scaler.takes_strays or not is_from_rows:
        return
    spans = scaler.finite_spans
    if scaler.clips:
        least, most = 0.0, 1.0
    elif isinstance(input_format, Fixed):
        least = input_format.min_code * input_format.step
        most = input_format.max_code * input_format.step
    elif spans.all():  # Floats lose readings only in a column that was constant.
        return
    else:
        least, most = -_ANY_FLOAT, _ANY_FLOAT
    low = scaler.low + (least - STRAY_DISTANCE) * spans
    high = scaler.low + (most + STRAY_DISTANCE) * spans
    strays = ((low > samples.X) | (high < samples.X)).sum(axis=0)
    others = len(samples) - strays
    counts = np.maximum(model.__dict__.pop("strays_", 0) + strays - others, 0)
    column = counts.argmax()
    if counts[column] >= MOST_STRAYS:
        first_low, first_high = scaler.low[column], scaler.low[column] + spans[column]
        new_low, new_high = samples.raw_extremes[:, column]
        raise ValueError(
            f"the stream has left the scale of its first rows: column {column} ran from "
            f"{first_low:g} to {first_high:g}, and now from {new_low:g} to {new_high:g}, so its "
            "new readings would be clipped. Start again with scale=(low, high), with bounds that "
            "hold the whole stream"
        )
    if counts.any():
        model.strays_ = counts


def check_unchanged(model: Reader, settled: Mapping[str, object], free: Collection[str]) -> bool:
    """Refuse a parameter that was changed in mid-stream, where that would have no effect.

    `settled` holds the parameters as training began, and `free` names those that may change.
    Return whether any of the free ones has changed.
    """
    changed = [name for name, value in settled.items() if not _is_same(getattr(model, name), value)]
    for name in changed:
        if name not in free:
            cure = "call with_precision" if name == "precision" else "fit again"
            raise ValueError(f"{name} has changed since training began: set it back, or {cure}")
    return bool(changed)


def _is_same(now: object, before: object) -> bool:
    """Compare two values of a parameter, which may be lists of arrays of several shapes."""
    if now is before or (isinstance(now, RandomState) and isinstance(before, RandomState)):
        return True
    if isinstance(now, list | tuple) and isinstance(before, list | tuple):
        return len(now) == len(before) and all(map(_is_same, now, before))
    return np.array_equal(np.array(now, object), np.array(before, object))

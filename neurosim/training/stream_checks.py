"""What `partial_fit` asks of its first rows, and of later rows and parameters."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.random import RandomState

from neurosim.formats.fixed import Fixed
from neurosim.network.scaling import Samples

FEWEST_FIRST_ROWS = 10
"""A stream's first call needs this many rows to settle a scale or a binary point."""
FAR, MOST_STRAYS = 0.5, 10
"""A stream has left a learned scale once this many more readings of a column than not lie beyond
what the network takes in, by this share of the column's span."""


def check_first_rows(samples: Samples, open_points: Collection[str]) -> None:
    """Refuse a first call that is too small for what it has to settle."""
    unsettled = ["scale=(low, high)"] * samples.scaler.is_learned
    if points := [n for n in open_points if n != "input" or not samples.scaler.is_bounded]:
        unsettled.append(f"formats with a binary point, such as s8/6, for {', '.join(points)}")
    if unsettled and len(samples) < FEWEST_FIRST_ROWS:
        raise ValueError(
            f"the first partial_fit has too few rows ({len(samples)}) to settle ranges from: "
            f"give it at least {FEWEST_FIRST_ROWS}, or give {' and '.join(unsettled)}"
        )


def check_strays(model: Any, samples: Samples) -> None:
    """Keep each column's lead of far readings over near ones; refuse it if it is no accident."""
    scaler, form = samples.scaler, model.network_.formats["input"]
    is_from_rows = scaler.is_learned or (scaler.is_bounded and model.scale is None)
    if scaler.takes_strays or not is_from_rows:
        return
    spans = scaler.finite_spans
    if scaler.clips:
        least, most = 0.0, 1.0
    elif isinstance(form, Fixed):
        least, most = form.min_code * form.step, form.max_code * form.step
    elif spans.all():  # Floats lose only the columns that were constant.
        return
    else:
        least, most = -1e30, 1e30
    low, high = scaler.low + (least - FAR) * spans, scaler.low + (most + FAR) * spans
    far = ((low > samples.X) | (high < samples.X)).sum(axis=0)
    lead = np.maximum(vars(model).pop("strays_", 0) + 2 * far - len(samples), 0)
    if lead[column := lead.argmax()] >= MOST_STRAYS:
        first, now = scaler.low[column], samples.raw_extremes[:, column]
        raise ValueError(
            f"the stream has left the scale of its first rows: column {column} ran from {first:g} "
            f"to {first + spans[column]:g}, and now from {now[0]:g} to {now[1]:g}, which would be "
            "lost. Start again with scale=(low, high) for the whole stream"
        )
    if lead.any():
        model.strays_ = lead


def check_unchanged(model: Any, settled: Mapping[str, Any], free: Collection[str]) -> bool:
    """Refuse a change that would silently have no effect; return whether a `free` one changed."""
    changed = [name for name, value in settled.items() if not _is_same(getattr(model, name), value)]
    for name in changed:
        if name not in free:
            cure = "call with_precision" if name == "precision" else "fit again"
            raise ValueError(f"{name} has changed since training began: set it back, or {cure}")
    return bool(changed)


def _is_same(now: Any, before: Any) -> bool:
    """Compare two values of a parameter, which may be lists of arrays of several shapes."""
    if now is before or (isinstance(now, RandomState) and isinstance(before, RandomState)):
        return True
    if isinstance(now, list | tuple) and isinstance(before, list | tuple):
        return len(now) == len(before) and all(map(_is_same, now, before))
    return np.array_equal(np.array(now, object), np.array(before, object))

"""What `partial_fit` asks of its first rows, and of the parameters afterwards."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.random import RandomState

from neurosim.network.scaling import Samples

FEWEST_FIRST_ROWS = 10
"""A stream's first call needs this many rows to settle a scale or a binary point."""


def check_first_rows(samples: Samples, open_points: Collection[str]) -> None:
    """Refuse a first call that is too small for what it has to settle."""
    unsettled = ["scale=(low, high)"] * (samples.scaler.kind == "minmax")
    if points := [n for n in open_points if n != "input" or samples.scaler.kind is None]:
        unsettled.append(f"formats with a binary point, such as s8/6, for {', '.join(points)}")
    if unsettled and len(samples) < FEWEST_FIRST_ROWS:
        raise ValueError(
            f"the first partial_fit has too few rows ({len(samples)}) to settle ranges from: "
            f"give it at least {FEWEST_FIRST_ROWS}, or give {' and '.join(unsettled)}"
        )


def check_unchanged(model: Any, settled: Mapping[str, Any], free: Collection[str]) -> bool:
    """Refuse a change that would silently have no effect; return whether a `free` one changed."""
    changed = [
        name
        for name, value in settled.items()
        if (now := getattr(model, name)) is not value
        and not (isinstance(now, RandomState) and isinstance(value, RandomState))
        and not np.array_equal(np.array(now, object), np.array(value, object))
    ]
    for name in changed:
        if name not in free:
            cure = "call with_precision" if name == "precision" else "fit again"
            raise ValueError(f"{name} has changed since training began: set it back, or {cure}")
    return bool(changed)

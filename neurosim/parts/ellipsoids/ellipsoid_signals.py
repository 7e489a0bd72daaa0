"""TRACED's own signals, and the ranges that follow for them from the range of the inputs."""

import math
from functools import partial

from neurosim.equations.equation import equation
from neurosim.equations.resolve import Bound
from neurosim.equations.terms import Signal, whole

covariance, axis, width, displacement, expansion, radius = map(
    Signal, ("covariance", "axis", "width", "displacement", "expansion", "radius")
)
offset, along, projection, extent, ratio, ratio_sum, stretch, offset_sum, length, score = map(
    Signal,
    (
        *("offset", "along", "projection", "extent", "ratio"),
        *("ratio_sum", "stretch", "offset_sum", "length", "score"),
    ),
)
moment, scatter, share, between, blend, reach, gap, spacing = map(
    Signal, ("moment", "scatter", "share", "between", "blend", "reach", "gap", "spacing")
)
alignment, cosine, shadow, shadow_sum = map(Signal, ("alignment", "cosine", "shadow", "shadow_sum"))

compact = partial(equation, compact=True)
"""TRACED has many equations and short rows."""

COUNT = whole(2**40)
MOST_RATIO = 4096
"""In fixed point, a point counts as no more than this many widths from a centre."""
MOST_GROWTH = 16
"""In fixed point, an update counts as widening a neuron no more than this many times."""


def bounds(
    low: float, high: float, features: int, r: float, delta: float, by_center: bool
) -> dict[str, Bound]:
    """Return each signal's range for inputs from `low` to `high`, and its bits if unnamed."""
    side = high - low or abs(high) or 1
    diagonal = side * math.sqrt(features)
    widest = diagonal * max(r, 4)  # Below `width_parameter=1`, widths gather the centre's steps.
    furthest = MOST_RATIO * features if by_center else 4 * max(widest, side * features)
    return {
        "input": Bound(low, high, 24),
        "weight": Bound(low, high, 24),
        "covariance": Bound(-(side**2) / 4, side**2 / 4, 36),
        "between": Bound(-(side**2), side**2, 36),
        "axis": Bound(-1, 1, 24),
        "cosine": Bound(-1, 1, 24),
        "width": Bound(0, widest, 28),
        "shadow": Bound(-widest, widest, 26),
        "extent": Bound(0, MOST_GROWTH * widest, 32),
        "projection": Bound(-2 * diagonal, 2 * diagonal, 28),
        "displacement": Bound(-side, side, 24),
        "expansion": Bound(0, MOST_GROWTH, 24),
        "radius": Bound(0, 2 * diagonal * max(delta, 1), 24),
        "ratio": Bound(0, MOST_RATIO, 28),
        "score": Bound(-furthest, furthest, 32),
    }

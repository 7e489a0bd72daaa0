"""TRACED's own signals, and the ranges that follow for them from the range of the inputs."""

import math
from functools import partial

from neurosim.equations.equation import equation
from neurosim.equations.resolve import Bound
from neurosim.equations.terms import Signal, whole

# What is learned: a neuron's shape and trends, and each class's capture radius.
covariance, axis, width = Signal("covariance"), Signal("axis"), Signal("width")
displacement, expansion, radius = Signal("displacement"), Signal("expansion"), Signal("radius")

# The steps from an input to a neuron's score.
offset, along, projection = Signal("offset"), Signal("along"), Signal("projection")
extent, ratio, ratio_sum = Signal("extent"), Signal("ratio"), Signal("ratio_sum")
stretch, offset_sum, length = Signal("stretch"), Signal("offset_sum"), Signal("length")
score = Signal("score")

# The mean and covariance of a batch, and how a neuron absorbs them.
moment, scatter, share = Signal("moment"), Signal("scatter"), Signal("share")
between, blend = Signal("between"), Signal("blend")

# The first capture radius of a class.
reach, gap, spacing = Signal("reach"), Signal("gap"), Signal("spacing")

# The angles between axes, and a neuron's earlier extent along a new axis.
alignment, cosine = Signal("alignment"), Signal("cosine")
shadow, shadow_sum = Signal("shadow"), Signal("shadow_sum")

compact = partial(equation, compact=True)
"""Declares an equation that is quick to compile, since TRACED has many and its rows are short."""

COUNT = whole(2**40)
"""The kind of argument for a number of samples."""
MOST_RATIO = 4096
"""In fixed point, a point counts as no more than this many widths from a centre."""
MOST_GROWTH = 16
"""In fixed point, an update counts as widening a neuron by no more than this factor."""


def bounds(
    low: float, high: float, features: int, r: float, delta: float, by_center: bool
) -> dict[str, Bound]:
    """Return the range of each signal, and its word length if ``precision=`` does not name it.

    The inputs lie between `low` and `high`. `r` and `delta` are TRACED's parameters of those names,
    and `by_center` says whether scores are measured from the centre.
    """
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

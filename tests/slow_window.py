"""A window's features, computed exactly from their definitions, without the package's code."""

import itertools
import math
from fractions import Fraction


def nearest(value):
    """Round to the nearest whole number, and upwards at a tie."""
    return math.floor(value + Fraction(1, 2))


def statistic(name, readings, origin, step, fineness, top):
    """Return one feature of one channel's window, as a whole number of 32 bits.

    Each reading is first cut to a level from 0 to `top`, in steps of `step` from `origin`. The
    result counts in units of 1 / `fineness` of a reading.
    """
    levels = [min(max((reading - origin) // step, 0), top) for reading in readings]
    held, n = [origin + level * step for level in levels], len(levels)
    if name == "mean":
        exact = Fraction(sum(held), n)
    elif name == "spread":
        centre = Fraction(sum(levels), n)
        variance = sum((level - centre) ** 2 for level in levels) / n
        exact = Fraction(math.isqrt(int(variance * n * n)), n) * step
    elif name == "change":
        exact = Fraction(sum(abs(b - a) for a, b in itertools.pairwise(held)), n - 1)
    else:
        exact = {"least": min, "greatest": max}[name](held)
    return min(max(nearest(exact * fineness), -(2**31)), 2**31 - 1)


def features(window, rows):
    """Return the features of one recording, whose rows are as firmware passes them."""
    found = []
    for start in range(0, len(rows) - window.length + 1, window.hop):
        found.append([])
        for place, name in window.columns_:
            readings = [int(row[place]) for row in rows[start : start + window.length]]
            _, _, origin, step, fineness = window.channels_[place]
            found[-1].append(statistic(name, readings, origin, step, fineness, window.top_))
    return found

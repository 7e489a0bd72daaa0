"""Choosing between the two best neurons where a point is outside both, or inside both."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.terms import Term
from neurosim.jit.inlining import inlined, outlined
from neurosim.parts.ellipsoids.ellipsoid_signals import alignment, axis, compact, cosine
from neurosim.parts.ellipsoids.ellipsoid_units import EllipsoidUnits, least_count, score_of
from neurosim.parts.fields import Level, Number, Path, Scratch, Wire


@compact(axis.row.each, axis.row)
def align(u: Term, other: Term) -> Term:
    """Say how nearly parallel two axes are: |sum of u[k] * other[k]|."""
    return cosine(abs(alignment.sum(u * other)))


class TrendRules(NamedTuple):
    """The lowest score wins, unless the exterior or the coincident rule says otherwise.

    Build it with `of`.
    """

    exterior: bool
    coincident: bool
    kept_axes: int
    parallel: Annotated[Number, Level(cosine)]
    cosines: Annotated[np.ndarray, Wire(cosine)]
    kept: Annotated[np.ndarray, Scratch()]

    @property
    def least_wins(self) -> bool:
        """True: a lower output is a better match."""
        return True

    @classmethod
    def of(cls, features: int, method: str, dropped: int, degrees: float) -> "TrendRules":
        """Return the rules of a method, with so many axes `dropped` inside both neurons."""
        parallel = round(math.cos(math.radians(degrees)) * 2**36) / 2**36  # Alike on every CPU.
        coincident, kept = "overlap" in method and dropped > 0, max(1, features - dropped)
        scratch = np.zeros((features, features)), np.zeros((2, features), bool)
        return cls("outside" in method, coincident, kept, parallel, *scratch)

    def decide(self, path: Path, units: EllipsoidUnits, target: int) -> int:
        """Return the winning neuron."""
        s, least, best, second = units.outputs, least_count(units), -1, -1
        for unit in range(units.used[0]):
            if units.counts[unit] >= least:
                if best < 0 or s[unit] < s[best]:
                    best, second = unit, best
                elif second < 0 or s[unit] < s[second]:
                    second = unit
        if second < 0 or units.labels[best] == units.labels[second]:
            return best
        a, b, outside = min(best, second), max(best, second), s[best] > 0
        if outside and self.exterior:
            kept_a = kept_b = units.every_axis
        elif s[second] <= 0 and self.coincident:
            _pair_axes(path, self, units.axes[a], units.axes[b])
            kept_a, kept_b = self.kept[0], self.kept[1]
        else:
            return best
        first = score_of(path, units, a, outside, units.nothing, kept_a)
        return b if score_of(path, units, b, outside, units.nothing, kept_b) < first else a

    def __str__(self) -> str:
        rules = ["exterior"] * self.exterior + ["coincident"] * self.coincident
        named = f", then the {' and '.join(rules)} rule{'s' * (len(rules) > 1)}"
        return "lowest score" + named * bool(rules)


@outlined
def _pair_axes(path: Path, rules: TrendRules, axes_a: np.ndarray, axes_b: np.ndarray) -> None:
    """Keep the axes of two neurons that are nearly parallel, and then the thinnest."""
    cosines, kept, features = rules.cosines, rules.kept, len(axes_a)
    for i in range(features):
        align(path, axes_b, axes_a[i], out=cosines[i])
        kept[0, i] = kept[1, i] = False
    if features == 2:  # These are equal in theory, and rounding must not break the tie.
        cosines[1, 1], cosines[1, 0] = cosines[0, 0], cosines[0, 1]
    pairs = 0
    while pairs < rules.kept_axes:
        best_i = best_j = -1
        for i in range(features):
            for j in range(0 if kept[0, i] else features):
                free = not kept[1, j] and cosines[i, j] >= rules.parallel
                if free and (best_i < 0 or cosines[i, j] > cosines[best_i, best_j]):
                    best_i, best_j = i, j
        if best_i < 0:
            break
        kept[0, best_i] = kept[1, best_j] = True
        pairs += 1
    for neuron in range(2):
        _keep_thinnest(kept[neuron], rules.kept_axes - pairs)


@inlined
def _keep_thinnest(kept: np.ndarray, missing: int) -> None:
    for index in range(len(kept) - 1, -1, -1):
        if missing and not kept[index]:
            kept[index] = True
            missing -= 1

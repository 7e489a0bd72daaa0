"""TRACED's decision logic, which takes a second look when the two best neurons disagree."""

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
    """TRACED's decision logic, in which the neuron with the lowest score usually wins.

    If the two best neurons differ in class, one of two rules may score them again. Build the part
    with `of`.

    Attributes
    ----------
    exterior : bool
        Whether a sample outside both neurons is scored against where their trends will take them.
    coincident : bool
        Whether a sample inside both neurons is scored on only some of their axes.
    kept_axes : int
        The number of axes that the coincident rule keeps.
    parallel : float
        The least cosine at which an axis of one neuron counts as parallel to an axis of the other.
    cosines, kept : ndarray
        Working memory for the cosines between all axes, and for which axes of each neuron are kept.
    """

    exterior: bool
    coincident: bool
    kept_axes: int
    parallel: Annotated[Number, Level(cosine)]
    cosines: Annotated[np.ndarray, Wire(cosine)]
    kept: Annotated[np.ndarray, Scratch()]

    @property
    def least_wins(self) -> bool:
        """True, since a lower output means a better match."""
        return True

    @classmethod
    def of(cls, features: int, method: str, dropped: int, degrees: float) -> "TrendRules":
        """Return the logic for TRACED's ``method``, such as ``"overlap-outside"``.

        The coincident rule leaves out `dropped` axes. Axes within `degrees` of each other count as
        parallel.
        """
        return cls(
            exterior="outside" in method,
            coincident="overlap" in method and dropped > 0,
            kept_axes=max(1, features - dropped),
            # The last bits of a cosine differ between machines, so they are rounded off.
            parallel=round(math.cos(math.radians(degrees)) * 2**36) / 2**36,
            cosines=np.zeros((features, features)),
            kept=np.zeros((2, features), bool),
        )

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
        text = "the lowest score wins"
        if self.exterior:
            text += "; outside the best two, trends decide"
        if self.coincident:
            text += "; inside both, fewer axes"
        return text


@outlined
def _pair_axes(path: Path, rules: TrendRules, axes_a: np.ndarray, axes_b: np.ndarray) -> None:
    """Mark in ``rules.kept`` the axes on which the coincident rule scores two neurons.

    Pairs of nearly parallel axes are kept first, and then the thinnest axes of each neuron.
    """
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
            if kept[0, i]:
                continue
            for j in range(features):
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
    """Mark `missing` more axes as kept, starting with the thinnest, which come last."""
    for index in range(len(kept) - 1, -1, -1):
        if missing and not kept[index]:
            kept[index] = True
            missing -= 1

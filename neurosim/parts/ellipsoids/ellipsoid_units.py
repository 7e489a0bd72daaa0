"""Ellipsoid neurons, and how far outside each of them a point lies."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.terms import REAL, Term, greatest, maximum, minimum, root
from neurosim.jit.inlining import inlined
from neurosim.parts.ellipsoids.ellipsoid_signals import (
    MOST_RATIO,
    along,
    axis,
    compact,
    covariance,
    displacement,
    expansion,
    extent,
    length,
    offset,
    offset_sum,
    projection,
    ratio,
    ratio_sum,
    score,
    stretch,
    width,
)
from neurosim.parts.fields import (
    Labels,
    Learned,
    Number,
    Path,
    Scratch,
    State,
    Statistic,
    UnitsInUse,
    Wire,
)
from neurosim.parts.format_roles import Ceiling, Nearest, Tiny
from neurosim.parts.signals import input_, weight


@compact(offset.row, input_.row, weight.row, displacement.row)
def measure_offset(z: Term, x: Term, c: Term, v: Term) -> None:
    """Find the input from where a centre is heading: z[k] = x[k] - c[k] - v[k]."""
    z[:] = offset(x - c - v)


@compact(axis.row.each, offset.row)
def project(u: Term, z: Term) -> Term:
    """Take the part of an offset along one axis: sum of u[k] * z[k]."""
    return projection(along.sum(u * z))


@compact(extent.row, width.row, expansion.row, width)
def measure_extents(omega: Term, w: Term, e: Term, epsilon: Term) -> None:
    """Give the widths to measure by: omega[k] = w[k] * e[k] + epsilon."""
    omega[:] = extent(w * e + epsilon)


@compact(ratio.row, projection.row, extent.row, ratio)
def count_widths(q: Term, p: Term, omega: Term, most: Term) -> None:
    """Say how many widths out the input lies on each axis: q[k] = |p[k]| / omega[k]."""
    q[:] = ratio(minimum(abs(p) / omega, most))


@compact(ratio.row)
def stretch_1(q: Term) -> Term:
    """Say how far an ellipsoid must stretch to reach the input: sum of q[k]."""
    return stretch(ratio_sum.sum(q))


@compact(ratio.row)
def stretch_2(q: Term) -> Term:
    """Say how far an ellipsoid must stretch to reach the input: sqrt(sum of q[k]^2)."""
    return stretch(root(ratio_sum.sum(q * q)))


@compact(ratio.row)
def stretch_max(q: Term) -> Term:
    """Say how far an ellipsoid must stretch to reach the input: the greatest q[k]."""
    return stretch(greatest(q))


@compact(offset.row)
def length_1(z: Term) -> Term:
    """Measure an offset in the 1-norm: sum of |z[k]|."""
    return length(offset_sum.sum(abs(z)))


@compact(offset.row)
def length_2(z: Term) -> Term:
    """Measure an offset in the 2-norm: sqrt(sum of z[k]^2)."""
    return length(root(offset_sum.sum(z * z)))


@compact(offset.row)
def length_max(z: Term) -> Term:
    """Measure an offset in the maximum norm: the greatest |z[k]|."""
    return length(greatest(abs(z)))


@compact(REAL)
def take_stretch(value: Term) -> Term:
    """Cast a stretch that was measured in another norm, which only floats have."""
    return stretch(value)


@compact(REAL)
def take_length(value: Term) -> Term:
    """Cast a length that was measured in another norm, which only floats have."""
    return length(value)


@compact(length, stretch, score)
def boundary_score(size: Term, r: Term, most: Term) -> Term:
    """Give the distance from the boundary, on the line through the centre: size - size / r."""
    return score(maximum(size - minimum(size / r, most), -most))


@compact(extent)
def depth_score(thinnest: Term) -> Term:
    """Give the score of an input at the very centre: minus the thinnest extent."""
    return score(-thinnest)


@compact(stretch)
def center_score(r: Term) -> Term:
    """Give a score with the order and the sign of r^p - 1: r - 1."""
    return score(r - 1)


class EllipsoidUnits(NamedTuple):
    """Neurons that output a score, which is at most zero inside them. Start with `none`.

    A neuron's axes are rows. The fields before `used` are those with an entry for each neuron.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    covariances: Annotated[np.ndarray, Statistic(covariance, per_unit=True)]
    axes: Annotated[np.ndarray, Statistic(axis, per_unit=True)]
    widths: Annotated[np.ndarray, Statistic(width, per_unit=True)]
    displacements: Annotated[np.ndarray, Statistic(displacement, per_unit=True)]
    expansions: Annotated[np.ndarray, Statistic(expansion, per_unit=True)]
    counts: Annotated[np.ndarray, State(per_unit=True, saved_as="unit_samples")]
    labels: Annotated[np.ndarray, Labels()]
    outputs: Annotated[np.ndarray, Wire(score, per_unit=True)]
    used: Annotated[np.ndarray, UnitsInUse()]
    limit: int
    maturity: int
    order: float
    by_center: bool
    tiny: Annotated[Number, Tiny(width)]
    nothing: Annotated[Number, Nearest(width)]
    most_ratio: Annotated[Number, Ceiling(ratio)]
    most_score: Annotated[Number, Ceiling(score)]
    unmoved: Annotated[np.ndarray, Wire(displacement)]
    unexpanded: Annotated[np.ndarray, Nearest(expansion)]
    every_axis: Annotated[np.ndarray, Scratch()]
    x: Annotated[np.ndarray, Wire(input_)]
    offsets: Annotated[np.ndarray, Wire(offset)]
    projections: Annotated[np.ndarray, Wire(projection)]
    extents: Annotated[np.ndarray, Wire(extent)]
    ratios: Annotated[np.ndarray, Wire(ratio)]

    @classmethod
    def none(
        cls, features: int, limit: int, maturity: int, order: float, by_center: bool, epsilon: float
    ) -> "EllipsoidUnits":
        """Return a layer without neurons, which scores in the norm of some `order`."""
        rows, squares = np.zeros((0, features)), np.zeros((0, features, features))
        row, whole = np.zeros(features), np.zeros(0, np.int64)
        fields: list[Any] = [rows, squares, squares, rows, rows, rows, whole, whole, np.zeros(0)]
        fields += [np.zeros(1, np.int64), limit, maturity, order, by_center]
        fields += [epsilon, 0.0, MOST_RATIO, 1e300, row, row + 1, np.ones(features, bool)]
        return cls(*fields, *[row] * 5)

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Score the neurons that take part; the others output the highest score."""
        for feature in range(len(x)):
            self.x[feature] = x[feature]
        least, ahead = least_count(self), np.bool_(False)  # A literal would be compiled apart.
        for unit in range(self.used[0]):
            self.outputs[unit] = self.most_score
            if self.counts[unit] >= least:
                self.outputs[unit] = score_of(path, self, unit, ahead, self.tiny, self.every_axis)

    def __str__(self) -> str:
        return f"{self.used[0]} ellipsoid neuron{'s' * int(self.used[0] != 1)}"


@inlined
def least_count(units: EllipsoidUnits) -> int:
    """Return the count at which a neuron takes part: maturity, unless none is mature."""
    for unit in range(units.used[0]):
        if units.counts[unit] >= units.maturity:
            return units.maturity
    return 1


@inlined
def score_of(
    path: Path, units: EllipsoidUnits, unit: int, ahead: Any, epsilon: Number, kept: np.ndarray
) -> Number:
    """Score the latest input on the `kept` axes of a neuron, as it is or as its trends have it."""
    z, q, order = units.offsets, units.ratios, units.order
    v = units.displacements[unit] if ahead else units.unmoved
    e = units.expansions[unit] if ahead else units.unexpanded
    measure_offset(path, z, units.x, units.weights[unit], v)
    project(path, units.axes[unit], z, out=units.projections)
    measure_extents(path, units.extents, units.widths[unit], e, epsilon)
    count_widths(path, q, units.projections, units.extents, units.most_ratio)
    for i in range(len(q)):
        if not kept[i]:
            q[i] = 0
    if order == 2:
        r = stretch_2(path, q)
    elif order == 1:
        r = stretch_1(path, q)
    else:
        r = stretch_max(path, q) if order == np.inf else take_stretch(path, _norm(q, order))
    if units.by_center:
        return center_score(path, r)
    if r <= 0:
        thinnest = -1
        for i in range(len(q)):
            if kept[i] and (thinnest < 0 or units.extents[i] < units.extents[thinnest]):
                thinnest = i
        return depth_score(path, units.extents[thinnest])
    if order == 2:
        size = length_2(path, z)
    elif order == 1:
        size = length_1(path, z)
    else:
        size = length_max(path, z) if order == np.inf else take_length(path, _norm(z, order))
    return boundary_score(path, size, r, units.most_score)


@inlined
def _norm(row: np.ndarray, order: float) -> float:
    largest, total = 1e-300, 0.0
    for value in row:
        largest = max(largest, abs(float(value)))
    for value in row:
        total += (abs(float(value)) / largest) ** order
    return largest * total ** (1 / order)

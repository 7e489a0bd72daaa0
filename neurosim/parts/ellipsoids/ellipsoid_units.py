"""Ellipsoid neurons, and how far outside each of them a point lies."""

from typing import Annotated, NamedTuple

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
from neurosim.parts.format_roles import FAR_AWAY, Ceiling, Nearest, Tiny
from neurosim.parts.signals import input_, weight
from neurosim.sentences import counted


@compact(offset.row, input_.row, weight.row, displacement.row)
def measure_offset(z: Term, x: Term, c: Term, v: Term) -> None:
    """Find the input's offset from a centre that is moved by v: z[k] = x[k] - c[k] - v[k]."""
    z[:] = offset(x - c - v)


@compact(axis.row.each, offset.row)
def project(u: Term, z: Term) -> Term:
    """Take the part of an offset along one axis: sum of u[k] * z[k]."""
    return projection(along.sum(u * z))


@compact(extent.row, width.row, expansion.row, width)
def measure_extents(omega: Term, w: Term, e: Term, epsilon: Term) -> None:
    """Give the widths, expanded by e and kept above zero: omega[k] = w[k] * e[k] + epsilon."""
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
    """Cast a stretch in a norm other than 1, 2 or infinity, which only floating point allows."""
    return stretch(value)


@compact(REAL)
def take_length(value: Term) -> Term:
    """Cast a length in a norm other than 1, 2 or infinity, which only floating point allows."""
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
    """Give the score measured from the centre, which is zero on the boundary: r - 1."""
    return score(r - 1)


class EllipsoidUnits(NamedTuple):
    """TRACED's neurons, each an ellipsoid that outputs a score for how far outside a sample is.

    A score of at most zero means that the sample is inside. The layer starts empty, and learning
    adds neurons. Build it with `none`.

    Attributes
    ----------
    weights : ndarray of shape (neurons, features)
        The centre of each neuron.
    covariances, axes : ndarray of shape (neurons, features, features)
        The covariance of each neuron's samples, and its principal axes as rows.
    widths : ndarray of shape (neurons, features)
        How far each ellipsoid reaches along each of its axes.
    displacements, expansions : ndarray of shape (neurons, features)
        The trends: how far an update tends to move the centre, and by what factor it tends to widen
        each axis.
    counts, labels, outputs : ndarray of shape (neurons,)
        Each neuron's number of samples, its class, and its score for the latest sample.
    used : ndarray of one int
        The number of neurons so far.
    limit : int
        The greatest number of neurons.
    maturity : int
        The number of samples from which a neuron takes part in predictions.
    order : float
        The order of the norm in which scores are measured, such as 2.
    by_center : bool
        Whether a score counts widths from the centre, and not the distance from the boundary.
    tiny, nothing : float
        A small width that keeps divisors above zero, and a width of zero.
    most_ratio, most_score : float
        The limits of a ratio and of a score in fixed point.
    unmoved, unexpanded, every_axis : ndarray of shape (features,)
        Zeros, ones and true flags, for scoring a neuron without its trends and on all its axes.
    x, offsets, projections, extents, ratios : ndarray of shape (features,)
        Working memory for the latest sample, and for the steps from it to one neuron's score.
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
        """Return an empty layer. `epsilon` becomes `tiny`, and the rest are the fields so named."""
        no_rows, no_matrices = np.zeros((0, features)), np.zeros((0, features, features))
        row = np.zeros(features)  # Fields may share an array, as a network copies each.
        return cls(
            weights=no_rows,
            covariances=no_matrices,
            axes=no_matrices,
            widths=no_rows,
            displacements=no_rows,
            expansions=no_rows,
            counts=np.zeros(0, np.int64),
            labels=np.zeros(0, np.int64),
            outputs=np.zeros(0),
            used=np.zeros(1, np.int64),
            limit=limit,
            maturity=maturity,
            order=order,
            by_center=by_center,
            tiny=epsilon,
            nothing=0.0,
            most_ratio=MOST_RATIO,
            most_score=FAR_AWAY,
            unmoved=row,
            unexpanded=np.ones(features),
            every_axis=np.ones(features, bool),
            x=row,
            offsets=row,
            projections=row,
            extents=row,
            ratios=row,
        )

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Score the neurons that take part. The immature ones output the worst score."""
        for feature in range(len(x)):
            self.x[feature] = x[feature]
        least = least_count(self)
        ahead = np.bool_(False)  # For a plain False, Numba would compile `score_of` once more.
        for unit in range(self.used[0]):
            self.outputs[unit] = self.most_score
            if self.counts[unit] >= least:
                self.outputs[unit] = score_of(path, self, unit, ahead, self.tiny, self.every_axis)

    def __str__(self) -> str:
        return counted(self.used[0], "ellipsoid neuron")


@inlined
def least_count(units: EllipsoidUnits) -> int:
    """Return how many samples a neuron needs to take part: `maturity`, or 1 if none is mature."""
    for unit in range(units.used[0]):
        if units.counts[unit] >= units.maturity:
            return units.maturity
    return 1


@inlined
def score_of(
    path: Path, units: EllipsoidUnits, unit: int, ahead: np.bool_, epsilon: Number, kept: np.ndarray
) -> Number:
    """Return one neuron's score for the latest input, using only the axes that are `kept`.

    With `ahead`, the neuron is first moved and widened as its trends predict. `epsilon` is added to
    each width.
    """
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
    elif order == np.inf:
        r = stretch_max(path, q)
    else:
        r = take_stretch(path, _norm(q, order))
    if units.by_center:
        return center_score(path, r)
    if r <= 0:  # The input is at the very centre.
        thinnest = -1
        for i in range(len(q)):
            if kept[i] and (thinnest < 0 or units.extents[i] < units.extents[thinnest]):
                thinnest = i
        return depth_score(path, units.extents[thinnest])
    if order == 2:
        size = length_2(path, z)
    elif order == 1:
        size = length_1(path, z)
    elif order == np.inf:
        size = length_max(path, z)
    else:
        size = take_length(path, _norm(z, order))
    return boundary_score(path, size, r, units.most_score)


@inlined
def _norm(row: np.ndarray, order: float) -> float:
    """Return a row's norm of any order. Dividing by the largest entry avoids an overflow."""
    largest, total = 1e-300, 0.0
    for value in row:
        largest = max(largest, abs(float(value)))
    for value in row:
        total += (abs(float(value)) / largest) ** order
    return largest * total ** (1 / order)

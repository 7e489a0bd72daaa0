"""TRACED's learning rule, and the steps by which it creates, updates and merges neurons.

`neurosim.network.traced_loop` calls these steps for each chunk of samples.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from neurosim.jit.inlining import inlined, outlined, part_method
from neurosim.jit.primitives import copy_into, end_to_end, fill
from neurosim.parts.ellipsoids import ellipsoid_signals as signals
from neurosim.parts.ellipsoids import learning_equations as equations
from neurosim.parts.ellipsoids.coprocessor import intersect, principal_axes
from neurosim.parts.ellipsoids.ellipsoid_units import EllipsoidUnits, project
from neurosim.parts.ellipsoids.trend_rules import align
from neurosim.parts.fields import (
    Additions,
    Constant,
    Number,
    Path,
    Scratch,
    Statistic,
    Wire,
)
from neurosim.parts.format_roles import FAR_AWAY, Ceiling, IsFixed, Nearest, StepSize, Tiny
from neurosim.parts.signals import difference, output, weight
from neurosim.parts.usage import Equations

CREATED, UPDATED, MERGED = range(3)
"""The positions of the counts in `GrowAndMerge.events`."""
ROWS_AT_ONCE = 128
"""How many distances between samples are measured in one call of a kernel."""
SPARSE_FEATURES = 4
"""From this many features on, neurons with too few samples to fill the space always merge."""


class GrowAndMerge(NamedTuple):
    """TRACED's rule: neurons capture the samples near them, and merge when they touch.

    Build it with `of`. The fields that are not listed here are working memory, or are filled in
    from the formats.

    Attributes
    ----------
    radii : ndarray of shape (classes,)
        Each class's capture radius. A neuron captures the samples within it.
    events : ndarray of three ints
        How many neurons the latest chunk has created, updated and merged.
    deviations : float
        How many standard deviations make the width of an ellipsoid.
    delta : float
        A class's first radius, in mean distances between neighbouring samples.
    alpha, beta, gamma : float
        The weight of the latest update in a neuron's displacement, its expansion and its widths.
    least_radius, least_variance : float
        The lower limits that keep a radius and a variance above zero.
    most_radius, most_growth : float
        The upper limits of a radius and of an expansion in fixed point.
    moment_rows, scatter_rows, spacing_rows : int
        The number of samples for which the sums over a chunk have room.
    """

    radii: Annotated[np.ndarray, Statistic(signals.radius, saved_as="class_radii")]
    events: Annotated[np.ndarray, Scratch()]
    deviations: float
    delta: Annotated[Number, Constant(signals.reach)]
    alpha: Annotated[Number, Constant(signals.blend)]
    beta: Annotated[Number, Constant(signals.blend)]
    gamma: Annotated[Number, Constant(signals.blend)]
    least_radius: Annotated[Number, Tiny(signals.radius)]
    least_variance: Annotated[Number, Tiny(signals.covariance)]
    most_radius: Annotated[Number, Ceiling(signals.radius)]
    most_growth: Annotated[Number, Ceiling(signals.expansion)]
    unit_length: Annotated[Number, Nearest(signals.axis)]
    moment_rows: Annotated[int, Additions(signals.moment)]
    scatter_rows: Annotated[int, Additions(signals.scatter)]
    spacing_rows: Annotated[int, Additions(signals.spacing)]
    # What the coprocessor needs to read codes.
    portable: Annotated[bool, IsFixed(weight)]
    center_step: Annotated[float, StepSize(weight)]
    covariance_step: Annotated[float, StepSize(signals.covariance)]
    axis_step: Annotated[float, StepSize(signals.axis)]
    width_step: Annotated[float, StepSize(signals.width)]
    # Working memory.
    spacing: Annotated[np.ndarray, Wire(signals.spacing)]
    distances: Annotated[np.ndarray, Wire(output)]
    moments: Annotated[np.ndarray, Wire(signals.moment)]
    mean: Annotated[np.ndarray, Wire(weight)]
    differences: Annotated[np.ndarray, Wire(difference)]
    cosines: Annotated[np.ndarray, Wire(signals.cosine)]
    earlier_center: Annotated[np.ndarray, Wire(weight)]
    earlier_widths: Annotated[np.ndarray, Wire(signals.width)]
    earlier_axes: Annotated[np.ndarray, Wire(signals.axis)]
    scatter: Annotated[np.ndarray, Wire(signals.scatter)]
    covariance: Annotated[np.ndarray, Wire(signals.covariance)]

    @classmethod
    def of(
        cls,
        features: int,
        classes: int,
        rows: int,
        epsilon: float,
        deviations: float,
        delta: float,
        alpha: float,
        beta: float,
        gamma: float,
    ) -> "GrowAndMerge":
        """Return the rule for chunks of up to `rows` samples. `epsilon` is the least variance."""
        # Fields may share an array, as a network copies each.
        row, matrix = np.zeros(features), np.zeros((features, features))
        return cls(
            radii=np.zeros(classes),
            events=np.zeros(3, np.int64),
            deviations=deviations,
            delta=delta,
            alpha=alpha,
            beta=beta,
            gamma=gamma,
            least_radius=delta * math.sqrt(epsilon),
            least_variance=epsilon,
            most_radius=FAR_AWAY,
            most_growth=signals.MOST_GROWTH,
            unit_length=1.0,
            moment_rows=rows,
            scatter_rows=rows,
            spacing_rows=rows,
            portable=False,
            center_step=1.0,
            covariance_step=1.0,
            axis_step=1.0,
            width_step=1.0,
            spacing=np.zeros(1),
            distances=np.zeros(ROWS_AT_ONCE),
            moments=row,
            mean=row,
            differences=row,
            cosines=row,
            earlier_center=row,
            earlier_widths=row,
            earlier_axes=matrix,
            scatter=matrix,
            covariance=matrix,
        )

    def learn(
        self, path: Path, units: EllipsoidUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Do nothing, since this rule learns from whole chunks and not from single samples."""
        return False

    def touches(self, units: EllipsoidUnits, a: int, b: int) -> bool:
        """Tell whether neuron `a` touches neuron `b`, and so should absorb it."""
        features, count = units.weights.shape[1], units.counts[a]
        if features >= SPARSE_FEATURES and (count == 1 or max(count, units.counts[b]) <= features):
            return True
        steps = self.center_step, self.axis_step, self.width_step
        floor = self.least_variance * self.covariance_step
        return intersect(units.weights, units.axes, units.widths, a, b, steps, floor)

    def equations(self) -> Equations:
        """List the equations in use, since they are called by the loop and not by a method."""
        return dict.fromkeys([*equations.ALL, project, align], True)

    def __str__(self) -> str:
        return "grow and merge neurons, a chunk of samples at a time"


@part_method
def touches(rule: GrowAndMerge, units: EllipsoidUnits, a: int, b: int) -> bool:
    """Call the rule's method of this name, which a subclass may replace."""
    return rule.touches(units, a, b)


@outlined
def create(path: Path, units: EllipsoidUnits, rule: GrowAndMerge, x: np.ndarray, label: int) -> int:
    """Add a neuron at the sample `x`, and return its number.

    If most neurons of its class are then immature, the class's capture radius is doubled.
    """
    unit, features = units.used[0], len(x)
    equations.place_center(path, units.weights[unit], x)
    for i in range(features):
        for j in range(features):
            units.covariances[unit, i, j] = units.axes[unit, i, j] = 0
        units.covariances[unit, i, i] = rule.least_variance
        units.axes[unit, i, i] = rule.unit_length
        units.widths[unit, i] = units.tiny
    _forget_trends(units, unit)
    units.counts[unit], units.labels[unit], units.used[0] = 1, label, unit + 1
    rule.events[CREATED] += 1
    immature_lead = 0  # How many more of the class's neurons are immature than mature.
    for other in range(unit + 1):
        if units.labels[other] == label:
            immature_lead += 1 if units.counts[other] < units.maturity else -1
    if immature_lead > 0:
        rule.radii[label] = equations.double_radius(path, rule.radii[label], rule.most_radius)
    return unit


@outlined
def _take_mean(path: Path, rule: GrowAndMerge, samples: np.ndarray, rows: np.ndarray) -> None:
    """Put the mean of some `rows` of the samples into ``rule.mean``."""
    fill(rule.moments, 0)
    for row in rows:
        equations.add_sample(path, rule.moments, samples[row])
    equations.batch_mean(path, rule.mean, rule.moments, len(rows))


@outlined
def nearest_to_mean(
    path: Path,
    units: EllipsoidUnits,
    rule: GrowAndMerge,
    label: int,
    samples: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Return the neuron of a class that is nearest to the mean of some rows."""
    _take_mean(path, rule, samples, rows)
    return nearest(path, units, rule.mean, label, np.zeros(units.used[0], np.bool_))


@outlined
def update(
    path: Path,
    units: EllipsoidUnits,
    rule: GrowAndMerge,
    unit: int,
    samples: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Let a neuron absorb a batch, and keep its earlier shape for `follow_trends`."""
    e = rule.differences
    _take_mean(path, rule, samples, rows)
    fill(end_to_end(rule.scatter), 0)
    for row in rows:
        equations.deviate(path, e, samples[row], rule.mean)
        equations.add_scatter(path, rule.scatter, e, e)
    equations.batch_covariance(path, rule.covariance, rule.scatter, len(rows))
    copy_into(rule.earlier_center, units.weights[unit])
    copy_into(end_to_end(rule.earlier_axes), end_to_end(units.axes[unit]))
    copy_into(rule.earlier_widths, units.widths[unit])
    _absorb(path, units, rule, unit, len(rows), rule.mean, rule.covariance)
    rule.events[UPDATED] += 1


@outlined
def find_axes(path: Path, units: EllipsoidUnits, rule: GrowAndMerge, unit: int) -> None:
    """Solve for a neuron's axes and widths, after an `update` or a `join`."""
    step = rule.covariance_step
    floor = rule.least_variance * step
    widths, axes = principal_axes(units.covariances[unit], step, floor, rule.portable)
    for i in range(len(axes)):
        equations.take_axis(path, units.axes[unit, i], axes[i])
        widths[i] *= rule.deviations
    equations.take_widths(path, units.widths[unit], widths)


@outlined
def follow_trends(
    path: Path, units: EllipsoidUnits, rule: GrowAndMerge, unit: int, rows: int
) -> None:
    """Blend a neuron's widths and advance its trends, after it has absorbed `rows` samples."""
    center, axes, widths = units.weights[unit], units.axes[unit], units.widths[unit]
    equations.measure_step(path, units.offsets, center, rule.earlier_center)
    project(path, axes, units.offsets, out=units.projections)
    equations.blend_widths(path, widths, rule.gamma, rule.earlier_widths, units.projections)
    if units.counts[unit] - rows > 1:
        equations.follow_step(path, units.displacements[unit], rule.alpha, units.offsets)
        for i in range(len(axes)):
            align(path, rule.earlier_axes, axes[i], out=rule.cosines)
            growth = equations.growth_of(
                path, widths[i], rule.earlier_widths, rule.cosines, units.tiny, rule.most_growth
            )
            expansion = units.expansions[unit, i]
            units.expansions[unit, i] = equations.follow_growth(path, expansion, rule.beta, growth)


@outlined
def nearest_touching(path: Path, units: EllipsoidUnits, rule: GrowAndMerge, a: int) -> int:
    """Return the nearest neuron of the same class that neuron `a` touches, or -1 if none."""
    visited = np.zeros(units.used[0], np.bool_)
    visited[a] = True
    while True:
        b = nearest(path, units, units.weights[a], units.labels[a], visited)
        if b < 0 or touches(rule, units, a, b):
            return b
        visited[b] = True


@outlined
def join(path: Path, units: EllipsoidUnits, rule: GrowAndMerge, a: int, b: int) -> int:
    """Merge neuron `b` into neuron `a`, and return the number that `a` then has."""
    _absorb(path, units, rule, a, units.counts[b], units.weights[b], units.covariances[b])
    _forget_trends(units, a)
    units.used[0] -= 1
    rule.events[MERGED] += 1
    for unit in range(b, units.used[0]):  # Close the gap that neuron b leaves.
        copy_into(units.weights[unit], units.weights[unit + 1])
        copy_into(end_to_end(units.covariances[unit]), end_to_end(units.covariances[unit + 1]))
        copy_into(end_to_end(units.axes[unit]), end_to_end(units.axes[unit + 1]))
        copy_into(units.widths[unit], units.widths[unit + 1])
        copy_into(units.displacements[unit], units.displacements[unit + 1])
        copy_into(units.expansions[unit], units.expansions[unit + 1])
        units.counts[unit], units.labels[unit] = units.counts[unit + 1], units.labels[unit + 1]
    return a - 1 if b < a else a


@outlined
def nearest(
    path: Path, units: EllipsoidUnits, point: np.ndarray, label: int, skipped: np.ndarray
) -> int:
    """Return the nearest neuron of a class that is not `skipped`, or -1."""
    best, least = -1, units.tiny
    for unit in range(units.used[0]):
        if units.labels[unit] == label and not skipped[unit]:
            distance = equations.between_centers(path, point, units.weights[unit])
            if best < 0 or distance < least:
                best, least = unit, distance
    return best


@outlined
def _absorb(
    path: Path,
    units: EllipsoidUnits,
    rule: GrowAndMerge,
    unit: int,
    count: int,
    mean: np.ndarray,
    covariance: np.ndarray,
) -> None:
    """Mix the `mean` and `covariance` of `count` samples into those of a neuron."""
    units.counts[unit] += count
    e, f = rule.differences, equations.share_of(path, count, units.counts[unit])
    equations.separate(path, e, mean, units.weights[unit])
    equations.move_center(path, units.weights[unit], f, e)
    equations.mix_covariance(path, units.covariances[unit], covariance, f, e, e)


@inlined
def _forget_trends(units: EllipsoidUnits, unit: int) -> None:
    """Reset a neuron's trends, so that it is expected neither to move nor to widen."""
    fill(units.displacements[unit], 0)
    copy_into(units.expansions[unit], units.unexpanded)

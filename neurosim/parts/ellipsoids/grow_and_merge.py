"""The rule of TRACED, and what it does to a neuron: create, update and merge."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.jit.inlining import inlined, outlined, part_method
from neurosim.jit.primitives import copy_into, end_to_end, fill
from neurosim.parts.ellipsoids import ellipsoid_signals as own
from neurosim.parts.ellipsoids import learning_equations as do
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
from neurosim.parts.format_roles import Ceiling, IsFixed, Nearest, StepSize, Tiny
from neurosim.parts.signals import difference, output, weight
from neurosim.parts.usage import Equations

CREATED, UPDATED, MERGED = range(3)
ROWS_AT_ONCE = 128
"""The distances to so many rows are measured in one call."""
SPARSE_FEATURES = 4
"""From this many features on, neurons with too few samples to fill the space always merge."""


class GrowAndMerge(NamedTuple):
    """Neurons capture the samples near them, and merge when they touch. Build it with `of`."""

    radii: Annotated[np.ndarray, Statistic(own.radius, saved_as="class_radii")]
    events: Annotated[np.ndarray, Scratch()]
    deviations: float  # How many of them make a width.
    delta: Annotated[Number, Constant(own.reach)]
    alpha: Annotated[Number, Constant(own.blend)]
    beta: Annotated[Number, Constant(own.blend)]
    gamma: Annotated[Number, Constant(own.blend)]
    least_radius: Annotated[Number, Tiny(own.radius)]
    least_variance: Annotated[Number, Tiny(own.covariance)]
    most_radius: Annotated[Number, Ceiling(own.radius)]
    most_growth: Annotated[Number, Ceiling(own.expansion)]
    unit_length: Annotated[Number, Nearest(own.axis)]
    moment_rows: Annotated[int, Additions(own.moment)]
    scatter_rows: Annotated[int, Additions(own.scatter)]
    spacing_rows: Annotated[int, Additions(own.spacing)]
    # What the coprocessor needs to read codes.
    portable: Annotated[bool, IsFixed(weight)]
    center_step: Annotated[float, StepSize(weight)]
    covariance_step: Annotated[float, StepSize(own.covariance)]
    axis_step: Annotated[float, StepSize(own.axis)]
    width_step: Annotated[float, StepSize(own.width)]
    # Working memory.
    spacing: Annotated[np.ndarray, Wire(own.spacing)]
    distances: Annotated[np.ndarray, Wire(output)]
    moments: Annotated[np.ndarray, Wire(own.moment)]
    mean: Annotated[np.ndarray, Wire(weight)]
    differences: Annotated[np.ndarray, Wire(difference)]
    cosines: Annotated[np.ndarray, Wire(own.cosine)]
    earlier_center: Annotated[np.ndarray, Wire(weight)]
    earlier_widths: Annotated[np.ndarray, Wire(own.width)]
    earlier_axes: Annotated[np.ndarray, Wire(own.axis)]
    scatter: Annotated[np.ndarray, Wire(own.scatter)]
    covariance: Annotated[np.ndarray, Wire(own.covariance)]

    @classmethod
    def of(
        cls, features: int, classes: int, rows: int, epsilon: float, *constants: float
    ) -> "GrowAndMerge":
        """Return the rule for chunks of up to so many rows; `constants` run from r to gamma."""
        fields: list[Any] = [np.zeros(classes), np.zeros(3, np.int64), *constants]
        fields += [constants[1] * math.sqrt(epsilon), epsilon, 1e300, own.MOST_GROWTH, 1.0]
        fields += [rows] * 3 + [False] + [1.0] * 4 + [np.zeros(1), np.zeros(ROWS_AT_ONCE)]
        return cls(*fields, *[np.zeros(features)] * 6, *[np.zeros((features, features))] * 3)

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Leave a single step without an update: this rule takes whole chunks."""
        return False

    def touches(self, units: EllipsoidUnits, a: int, b: int) -> bool:
        """Tell whether neuron a should absorb neuron b."""
        features, count = units.weights.shape[1], units.counts[a]
        if features >= SPARSE_FEATURES and (count == 1 or max(count, units.counts[b]) <= features):
            return True
        steps = self.center_step, self.axis_step, self.width_step
        floor = self.least_variance * self.covariance_step
        return intersect(units.weights, units.axes, units.widths, a, b, steps, floor)

    def equations(self) -> Equations:
        """List what the loop over a chunk calls."""
        return dict.fromkeys([*do.ALL, project, align], True)

    def __str__(self) -> str:
        return "grow and merge, by chunks"


@part_method
def touches(rule: Any, units: EllipsoidUnits, a: int, b: int) -> bool:
    """Tell whether neuron a should absorb neuron b."""
    return rule.touches(units, a, b)


@outlined
def create(path: Path, units: EllipsoidUnits, rule: GrowAndMerge, x: np.ndarray, label: int) -> int:
    """Append a neuron at a sample, and widen the capture radius if most are immature."""
    unit, features = units.used[0], len(x)
    do.place_center(path, units.weights[unit], x)
    for i in range(features):
        for j in range(features):
            units.covariances[unit, i, j] = units.axes[unit, i, j] = 0
        units.covariances[unit, i, i], units.axes[unit, i, i] = (
            rule.least_variance,
            rule.unit_length,
        )
        units.widths[unit, i] = units.tiny
    _forget_trends(units, unit)
    units.counts[unit], units.labels[unit], units.used[0] = 1, label, unit + 1
    rule.events[CREATED] += 1
    immature_lead = 0
    for other in range(unit + 1):
        if units.labels[other] == label:
            immature_lead += 1 if units.counts[other] < units.maturity else -1
    if immature_lead > 0:
        rule.radii[label] = do.double_radius(path, rule.radii[label], rule.most_radius)
    return unit


@outlined
def _take_mean(path: Path, rule: GrowAndMerge, samples: np.ndarray, rows: np.ndarray) -> None:
    """Leave the mean of some rows in the rule's `mean`."""
    fill(rule.moments, 0)
    for row in rows:
        do.add_sample(path, rule.moments, samples[row])
    do.batch_mean(path, rule.mean, rule.moments, len(rows))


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
        do.deviate(path, e, samples[row], rule.mean)
        do.add_scatter(path, rule.scatter, e, e)
    do.batch_covariance(path, rule.covariance, rule.scatter, len(rows))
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
        do.take_axis(path, units.axes[unit, i], axes[i])
        widths[i] *= rule.deviations
    do.take_widths(path, units.widths[unit], widths)


@outlined
def follow_trends(
    path: Path, units: EllipsoidUnits, rule: GrowAndMerge, unit: int, rows: int
) -> None:
    """Blend the widths of a neuron that has just absorbed so many rows, and advance its trends."""
    center, axes, widths = units.weights[unit], units.axes[unit], units.widths[unit]
    do.measure_step(path, units.offsets, center, rule.earlier_center)
    project(path, axes, units.offsets, out=units.projections)
    do.blend_widths(path, widths, rule.gamma, rule.earlier_widths, units.projections)
    if units.counts[unit] - rows > 1:
        do.follow_step(path, units.displacements[unit], rule.alpha, units.offsets)
        for i in range(len(axes)):
            align(path, rule.earlier_axes, axes[i], out=rule.cosines)
            growth = do.growth_of(
                path, widths[i], rule.earlier_widths, rule.cosines, units.tiny, rule.most_growth
            )
            expansion = units.expansions[unit, i]
            units.expansions[unit, i] = do.follow_growth(path, expansion, rule.beta, growth)


@outlined
def nearest_touching(path: Path, units: EllipsoidUnits, rule: GrowAndMerge, a: int) -> int:
    """Return the nearest neuron of its class that a neuron touches, or -1."""
    visited = np.zeros(units.used[0], np.bool_)
    visited[a] = True
    while True:
        b = nearest(path, units, units.weights[a], units.labels[a], visited)
        if b < 0 or touches(rule, units, a, b):
            return b
        visited[b] = True


@outlined
def join(path: Path, units: EllipsoidUnits, rule: GrowAndMerge, a: int, b: int) -> int:
    """Put neuron b into neuron a, and return where a then stands in the list."""
    _absorb(path, units, rule, a, units.counts[b], units.weights[b], units.covariances[b])
    _forget_trends(units, a)
    units.used[0] -= 1
    rule.events[MERGED] += 1
    for unit in range(b, units.used[0]):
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
            distance = do.between_centers(path, point, units.weights[unit])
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
    """Mix some samples' mean and covariance into a neuron's."""
    units.counts[unit] += count
    e, f = rule.differences, do.share_of(path, count, units.counts[unit])
    do.separate(path, e, mean, units.weights[unit])
    do.move_center(path, units.weights[unit], f, e)
    do.mix_covariance(path, units.covariances[unit], covariance, f, e, e)


@inlined
def _forget_trends(units: EllipsoidUnits, unit: int) -> None:
    fill(units.displacements[unit], 0)
    copy_into(units.expansions[unit], units.unexpanded)

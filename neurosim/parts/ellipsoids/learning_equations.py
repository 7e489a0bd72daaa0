"""The equations by which TRACED learns.

Here c is a neuron's centre or its covariance, b is the mean of a batch, u is an axis, and w holds
the widths along the axes.
"""

from neurosim.equations.terms import REAL, Term, maximum, minimum, root
from neurosim.parts.ellipsoids.ellipsoid_signals import (
    COUNT,
    axis,
    between,
    blend,
    compact,
    cosine,
    covariance,
    displacement,
    expansion,
    extent,
    gap,
    moment,
    offset,
    projection,
    radius,
    reach,
    scatter,
    shadow,
    shadow_sum,
    share,
    spacing,
    width,
)
from neurosim.parts.signals import difference, input_, output, product, update, weight
from neurosim.parts.units import squared_gap

# Which samples a neuron captures


@compact(weight.row, input_.row)
def place_center(c: Term, x: Term) -> None:
    """Start a neuron at a sample: c[k] = x[k]."""
    c[:] = weight(x)


@compact(input_.row, weight.row)
def from_center(x: Term, c: Term) -> Term:
    """Measure the squared distance from a sample to a centre: sum of (x[k] - c[k])^2."""
    return squared_gap(x, c)


@compact(input_.row, input_.row.listed)
def between_rows(x: Term, other: Term) -> Term:
    """Measure the squared distance between two samples: sum of (x[k] - other[k])^2."""
    return squared_gap(x, other)


@compact(weight.row, weight.row)
def between_centers(c: Term, other: Term) -> Term:
    """Measure the squared distance between two centres: sum of (c[k] - other[k])^2."""
    return squared_gap(c, other)


@compact(spacing, output)
def add_gap(total: Term, nearest: Term) -> Term:
    """Add the distance from a sample to its nearest neighbour: total + sqrt(nearest)."""
    return spacing(total + gap(root(nearest)))


@compact(spacing, COUNT, reach, radius)
def first_radius(total: Term, k: Term, delta: Term, least: Term) -> Term:
    """Start a capture radius at delta times the mean gap: max(delta * total / k, least)."""
    return radius(maximum(delta * total / k, least))


@compact(radius, radius)
def double_radius(rho: Term, most: Term) -> Term:
    """Double a capture radius: min(2 * rho, most)."""
    return radius(minimum(2 * rho, most))


@compact(output, radius)
def escapes(distance: Term, rho: Term) -> Term:
    """Tell whether a squared distance is beyond a capture radius: distance > rho^2."""
    return distance > rho * rho


# A batch's mean and covariance


@compact(moment.row, input_.row)
def add_sample(sums: Term, x: Term) -> None:
    """Add a sample to a batch's sums: sums[k] += x[k]."""
    sums[:] = moment(sums + x)


@compact(weight.row, moment.row, COUNT)
def batch_mean(b: Term, sums: Term, k: Term) -> None:
    """Take the mean of a batch of k samples: b = sums / k."""
    b[:] = weight(sums / k)


@compact(difference.row, input_.row, weight.row)
def deviate(e: Term, x: Term, b: Term) -> None:
    """Subtract the mean from a sample, so that its squares stay small: e = x - b."""
    e[:] = difference(x - b)


@compact(scatter.row.each, difference.each, difference.row)
def add_scatter(sums: Term, own: Term, e: Term) -> None:
    """Add a deviation's outer product, row by row: sums[k] += own * e[k]."""
    sums[:] = scatter(sums + product(own * e))


@compact(covariance.row.each, scatter.row.each, COUNT)
def batch_covariance(c: Term, sums: Term, k: Term) -> None:
    """Take the covariance of k samples: c = sums / k."""
    c[:] = covariance(sums / k)


# Absorbing a batch or another neuron


@compact(COUNT, COUNT)
def share_of(k: Term, total: Term) -> Term:
    """Give the share of k new samples among a neuron's total: k / total."""
    return share(minimum(k / total, 1))


@compact(difference.row, weight.row, weight.row)
def separate(e: Term, b: Term, c: Term) -> None:
    """Find the offset of a batch's mean from a neuron's centre: e = b - c."""
    e[:] = difference(b - c)


@compact(weight.row, share, difference.row)
def move_center(c: Term, f: Term, e: Term) -> None:
    """Move a centre by the share of the new samples: c += f * e."""
    c[:] = weight(c + update(f * e))


@compact(covariance.row.each, covariance.row.each, share, difference.each, difference.row)
def mix_covariance(c: Term, theirs: Term, f: Term, own: Term, e: Term) -> None:
    """Mix two covariances, row by row: c += f * (theirs - c + (1 - f) * own * e)."""
    c[:] = covariance(c + f * (theirs - c + between((1 - f) * product(own * e))))


@compact(axis.row, REAL.row)
def take_axis(u: Term, solved: Term) -> None:
    """Cast an axis from the coprocessor: u = solved."""
    u[:] = axis(solved)


@compact(width.row, REAL.row)
def take_widths(w: Term, solved: Term) -> None:
    """Cast the widths from the coprocessor: w = solved."""
    w[:] = width(solved)


# Trends


@compact(offset.row, weight.row, weight.row)
def measure_step(s: Term, c: Term, before: Term) -> None:
    """Find how far a centre moved: s = c - before."""
    s[:] = offset(c - before)


@compact(width.row, blend, width.row, projection.row)
def blend_widths(w: Term, gamma: Term, before: Term, step: Term) -> None:
    """Mix new widths with earlier ones: w = gamma * w + (1 - gamma) * (before + |step|)."""
    w[:] = width(gamma * w + (1 - gamma) * (before + abs(step)))


@compact(displacement.row, blend, offset.row)
def follow_step(v: Term, alpha: Term, s: Term) -> None:
    """Advance the displacement trend: v += alpha * (s - v)."""
    v[:] = displacement(v + alpha * (s - v))


@compact(width, width.row, cosine.row, width, expansion)
def growth_of(w: Term, before: Term, cosines: Term, epsilon: Term, most: Term) -> Term:
    """Divide a width by the earlier extent along its axis: w / (|before * cosines| + epsilon)."""
    s = shadow(before * cosines)
    return expansion(minimum(w / (extent(root(shadow_sum.sum(s * s))) + epsilon), most))


@compact(expansion, blend, expansion)
def follow_growth(e: Term, beta: Term, g: Term) -> Term:
    """Advance the expansion trend: e + beta * (g - e)."""
    return expansion(e + beta * (g - e))


ALL = (
    *(place_center, from_center, between_rows, between_centers),
    *(add_gap, first_radius, double_radius, escapes),
    *(add_sample, batch_mean, deviate, add_scatter, batch_covariance),
    *(share_of, separate, move_center, mix_covariance, take_axis, take_widths),
    *(measure_step, blend_widths, follow_step, growth_of, follow_growth),
)

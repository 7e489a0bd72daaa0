"""TRACED's floating-point routines: an eigen-solver, and the test whether two neurons touch.

They stand for a floating-point unit beside the fixed-point datapath. Apart from LAPACK, which
fixed-point models do not use, they are plain IEEE 754 operations in a fixed order. So their results
are the same on every CPU.
"""

import math

import numpy as np

from neurosim.jit.inlining import outlined

MOST_SWEEPS = 50
"""Jacobi's method gives up after this many sweeps over the matrix."""
BISECTIONS = 30
"""The number of halvings with which `intersect` searches for a separating value."""
JACOBI_FEATURES = 6
"""With more features than this, LAPACK is faster than Jacobi's method."""


@outlined
def principal_axes(
    codes: np.ndarray, step: float, floor: float, portable: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard deviations of a covariance matrix in falling order, and their axes.

    The matrix is `codes` times `step`. Each variance counts as at least `floor`. With `portable`,
    LAPACK is never used, so that the result is the same on every CPU.
    """
    size = len(codes)
    matrix, finite = np.empty((size, size)), True
    for i in range(size):
        for j in range(size):
            matrix[i, j] = (float(codes[i, j]) + float(codes[j, i])) / 2 * step
            finite = finite and math.isfinite(matrix[i, j])
    if portable or size <= JACOBI_FEATURES or not finite:
        variances, vectors = _jacobi(matrix)
    else:
        variances, columns = np.linalg.eigh(matrix.T)  # Already in the order of LAPACK.
        vectors = columns.T
    deviations, axes, taken = np.empty(size), np.empty((size, size)), np.zeros(size, np.bool_)
    for rank in range(size):
        # Take the greatest variance that is left, and make its axis's largest entry positive.
        best = largest = -1
        for i in range(size):
            if not taken[i] and (best < 0 or variances[i] > variances[best]):
                best = i
        for j in range(size):
            if largest < 0 or abs(vectors[best, j]) > abs(vectors[best, largest]):
                largest = j
        for j in range(size):
            axes[rank, j] = -vectors[best, j] if vectors[best, largest] < 0 else vectors[best, j]
        deviations[rank], taken[best] = math.sqrt(max(variances[best], floor)), True
    return deviations, axes


@outlined
def _jacobi(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of a symmetric matrix, and its eigenvectors as rows.

    This is Jacobi's method of cyclic rotations. It overwrites the matrix.
    """
    size, trace = len(a), 0.0
    values, vectors = np.empty(size), np.zeros((size, size))
    for i in range(size):
        vectors[i, i], trace = 1, trace + abs(a[i, i])
    for _ in range(MOST_SWEEPS):
        rotated = False
        for p in range(size):
            for q in range(p + 1, size):
                if not abs(a[p, q]) > trace * 2.0**-60:
                    continue
                # The tangent t, cosine c and sine s of the rotation that makes a[p, q] zero.
                theta = (a[q, q] - a[p, p]) / (2 * a[p, q])
                t = (-1 if theta < 0 else 1) / (abs(theta) + math.sqrt(theta * theta + 1))
                c = 1 / math.sqrt(t * t + 1)
                s = t * c
                first, second = a[p, p] - t * a[p, q], a[q, q] + t * a[p, q]
                rotated = True
                for m in a, vectors:
                    for k in range(size):
                        m[p, k], m[q, k] = c * m[p, k] - s * m[q, k], s * m[p, k] + c * m[q, k]
                a[p, p], a[q, q], a[p, q], a[q, p] = first, second, 0, 0
                for k in range(size):
                    a[k, p], a[k, q] = a[p, k], a[q, k]
        if not rotated:
            break
    for i in range(size):
        values[i] = a[i, i]
    return values, vectors


@outlined
def intersect(
    centers: np.ndarray,
    axes: np.ndarray,
    widths: np.ndarray,
    a: int,
    b: int,
    steps: tuple[float, float, float],
    floor: float,
) -> bool:
    """Tell whether the solid ellipsoids of the neurons `a` and `b` meet.

    `steps` turn the codes of the centres, axes and widths into real values. With A and B the two
    shape matrices, and gap the vector between the centres, the ellipsoids meet if ``t (1 - t) gap'
    (t A + (1 - t) B)^-1 gap`` is at most one for all t in (0, 1). The peak of that expression is
    found by bisection.
    """
    size = centers.shape[1]
    center_step, axis_step, width_step = steps
    gap, widest_a, widest_b, distance = np.empty(size), 0.0, 0.0, 0.0
    for i in range(size):
        gap[i] = (float(centers[b, i]) - float(centers[a, i])) * center_step
        distance += gap[i] * gap[i]
        widest_a = max(widest_a, abs(widths[a, i] * width_step))
        widest_b = max(widest_b, abs(widths[b, i] * width_step))
    square_a, square_b = widest_a * widest_a, widest_b * widest_b
    skin = floor + 1e-12 * max(square_a, square_b)  # A flat ellipsoid gets a little thickness.
    # Ellipsoids cannot meet if the spheres around them do not.
    if math.sqrt(distance) > math.sqrt(square_a + skin) + math.sqrt(square_b + skin):
        return False
    shape_a = _shape(axes[a], widths[a], axis_step * width_step, skin)
    shape_b = _shape(axes[b], widths[b], axis_step * width_step, skin)
    low, high = 0.0, 1.0
    for _ in range(BISECTIONS):
        t = (low + high) / 2
        z = _solve(shape_a, shape_b, t, gap)
        height = in_a = in_b = 0.0
        for i in range(size):
            height += gap[i] * z[i]
            for j in range(size):
                in_a += z[i] * shape_a[i, j] * z[j]
                in_b += z[i] * shape_b[i, j] * z[j]
        if t * (1 - t) * height > 1:
            return False
        if (1 - t) * (1 - t) * in_b > t * t * in_a:  # The expression still rises at t.
            low = t
        else:
            high = t
    return True


@outlined
def _shape(axes: np.ndarray, widths: np.ndarray, step: float, skin: float) -> np.ndarray:
    """Return an ellipsoid's shape matrix, with `skin` added to each squared width."""
    size = len(axes)
    shape = np.zeros((size, size))
    for rank in range(size):
        shape[rank, rank] += skin
        scale = widths[rank] * step
        for i in range(size):
            for j in range(size):
                shape[i, j] += (scale * axes[rank, i]) * (scale * axes[rank, j])
    return shape


@outlined
def _solve(first: np.ndarray, second: np.ndarray, t: float, right: np.ndarray) -> np.ndarray:
    """Solve ``(t first + (1 - t) second) z = right`` for z, by Gaussian elimination.

    The matrix is positive definite, so no pivoting is needed.
    """
    size = len(right)
    matrix, z = np.empty((size, size)), right.copy()
    for i in range(size):
        for j in range(size):
            matrix[i, j] = t * first[i, j] + (1 - t) * second[i, j]
    for i in range(size):
        for below in range(i + 1, size):
            factor, row, pivots = matrix[i, below] / matrix[i, i], matrix[below], matrix[i]
            z[below] -= factor * z[i]
            for j in range(np.uint64(below), np.uint64(size)):  # Unsigned indices vectorise.
                row[j] -= factor * pivots[j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            z[i] -= matrix[i, j] * z[j]
        z[i] /= matrix[i, i]
    return z

"""Choosing the fuzzifier m of fuzzy c-means, so that the centres do not collapse onto the mean.

Take the unit vectors z that point from the mean to the rows, and let L be the greatest eigenvalue
of the mean of z z'. If L < 1/2, the mean attracts all centres from m = 1 / (1 - 2 L) on.
"""

import math

import numpy as np

from neurosim.network.scaling import Samples
from neurosim.training.warnings import Fault

USUAL_M = 2.0
MOST_ROWS = 10_000
"""The eigenvalue is estimated from at most this many rows."""
MOST_WIDE_ROWS = 1000
"""If the rows have more features than this, only this many rows are used, to save time."""
COLLAPSED = 0.05
"""Centres have collapsed once they span no more than this share of the data."""


def default_m(samples: Samples) -> float:
    """Return the usual m, or the m halfway from 1 to the collapse if that is less."""
    halfway = (collapsing_m(samples) - 1) / 2
    # An eigenvalue's last digits depend on the CPU, so keep only two digits.
    return min(USUAL_M, 1 + float(f"{halfway:.2g}"))


def collapsing_m(samples: Samples) -> float:
    """Return the least m at which the mean of these rows attracts all centres, or infinity."""
    most_rows = MOST_ROWS if samples.width <= MOST_WIDE_ROWS else MOST_WIDE_ROWS
    rows = samples[:: math.ceil(len(samples) / most_rows)]
    rows = rows - rows.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    if not lengths.any():
        return math.inf
    z = rows[lengths > 0] / lengths[lengths > 0, None]
    # Both products have the same greatest eigenvalue, so take the smaller matrix.
    products = z.T @ z if len(z) > samples.width else z @ z.T
    greatest = np.linalg.eigvalsh(products)[-1] / len(z)
    return 1 / (1 - 2 * greatest) if greatest < 1 / 2 else math.inf


def collapse_faults(samples: Samples, centers: np.ndarray, m: float) -> list[Fault]:
    """Return a fault if too great an m has drawn the centres together at the mean."""
    centers_span = np.linalg.norm(np.ptp(centers, axis=0))
    data_span = np.linalg.norm(np.ptp(samples.extremes, axis=0))
    if len(centers) < 2 or centers_span > COLLAPSED * data_span:
        return []
    limit = collapsing_m(samples)
    if m < limit:
        return []
    text = (
        f"The centres have collapsed onto the mean of the data, because m={m:g} is too great. On "
        f"these rows that happens from m={limit:.3g} on: leave m at its default, which is "
        f"{default_m(samples):g} here."
    )
    return [Fault("weight", "collapse", text)]

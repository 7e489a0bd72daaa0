"""The fuzzifier at which fuzzy c-means collapses.

z = the unit vector from the mean to a row;  L = the greatest eigenvalue of the mean of z z'
the mean attracts all centres from m = 1 / (1 - 2 L) on, if L < 1/2
"""

import math

import numpy as np

from neurosim.network.scaling import Samples
from neurosim.training.warnings import Fault

USUAL = 2.0
MOST_ROWS, MOST_WIDE_ROWS = 10_000, 1000
"""How many rows are looked at; the latter where they have more features than that."""
COLLAPSED = 0.05
"""Centres have collapsed once they span no more than this share of the data."""


def safe(samples: Samples) -> float:
    """Return the usual m, or one halfway from 1 to the collapse if that is less."""
    # Two digits are the same on every CPU, as an eigenvalue's last ones are not.
    return min(USUAL, 1 + float(f"{(critical(samples) - 1) / 2:.2g}"))


def critical(samples: Samples) -> float:
    """Return the m from which the mean of some rows attracts all centres."""
    most = MOST_ROWS if samples.width <= MOST_WIDE_ROWS else MOST_WIDE_ROWS
    z = samples[:: -(-len(samples) // most)]
    z = z - z.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->i", z, z))
    if not lengths.any():
        return math.inf
    z = z[lengths > 0] / lengths[lengths > 0, None]
    greatest = np.linalg.eigvalsh(z.T @ z if len(z) > samples.width else z @ z.T)[-1] / len(z)
    return 1 / (1 - 2 * greatest) if greatest < 1 / 2 else math.inf


def collapse(samples: Samples, centers: np.ndarray, m: float) -> list[Fault]:
    """Describe centres that too great an m has drawn together at the mean."""
    spread, extent = (np.linalg.norm(np.ptp(a, axis=0)) for a in (centers, samples.extremes))
    if len(centers) < 2 or spread > COLLAPSED * extent or m < (limit := critical(samples)):
        return []
    text = (
        f"The centres have collapsed onto the mean, which attracts them from m={limit:.3g} on: "
        f"leave m to its default, which is {safe(samples):g} here, in place of {m:g}."
    )
    return [Fault("weight", "collapse", text)]

"""Setting a novelty detector's threshold in Python, after training and after rounding.

While a detector goes on learning, its rule moves the threshold by itself: see `FollowNormal`.
"""

from typing import cast

import numpy as np

from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.novelty import KEPT, FollowNormal, Kept, NormalUnits
from neurosim.parts.signals import output
from neurosim.training.tails import upper_level

SURE_ALARMS = 5
"""A threshold with this many rows beyond it is reliable enough to become a lasting minimum."""
PROBES = 1024
"""The effect of rounding is measured on this many made-up rows that lie on the threshold."""
ROUNDING_QUANTILE = 0.9
"""After rounding, the threshold is raised until this share of those rows are normal."""


def distances_of(network: Network, samples: Samples) -> np.ndarray:
    """Return each row's squared distance to the nearest prototype."""
    _, distances = network.recall(samples, outputs=True)
    return distances.min(axis=1)


def remote_rows(network: Network, samples: Samples) -> np.ndarray:
    """Return a mask of the rows with a far or saturated reading, which are always novel."""
    lenient = network.copy()
    units = cast(NormalUnits, lenient.parts.units)
    units.threshold[:] = units.far  # No distance is beyond this threshold.
    alarms, _ = lenient.recall(samples)
    return alarms == 1


def calibrate(
    network: Network, distances: np.ndarray, is_remote: np.ndarray, false_alarms: float
) -> None:
    """Set the threshold from the distances of unseen normal rows, and start a new block."""
    # The remote rows already use up some of the allowed false alarms.
    chance = max(false_alarms - is_remote.mean(), false_alarms / 2)
    near = distances[~is_remote & np.isfinite(distances)]
    if len(near) < 2:
        return
    threshold = upper_level(near, chance)
    expected_alarms = false_alarms * len(distances)
    _set_threshold(network, threshold, minimum=threshold if expected_alarms >= SURE_ALARMS else 0)
    rule = cast(FollowNormal, network.parts.rule)
    rule.greatest[:], rule.expected[:] = 0, 0
    # If possible, the next threshold comes from a block of twice as many rows as this one did.
    rule.place[:] = min(int(2 * expected_alarms), KEPT - 1)


def allow_for_rounding(exact: Network, rounded: Network) -> None:
    """Raise the threshold of a rounded network by what rounding adds to the distances near it."""
    in_use = cast(NormalUnits, exact.parts.units).waiting == 0
    prototypes = exact.values("units", "weights")[in_use]
    if rounded.formats == exact.formats or not len(prototypes):
        return
    [threshold], [minimum] = exact.values("units", "threshold"), exact.values("rule", "least")
    # Each probe lies just on the threshold, in a random direction from a prototype.
    directions = np.random.default_rng(0).standard_normal((PROBES, prototypes.shape[1]))
    directions *= exact.values("units", "highs") - exact.values("units", "lows")
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    steps = np.sqrt(max(threshold, 0)) * directions / np.where(lengths > 0, lengths, 1)
    scaler = exact.blueprint.scaler
    probes = Samples(scaler.readings(np.resize(prototypes, steps.shape) + steps), scaler)

    rises = distances_of(rounded.copy(), probes) - distances_of(exact.copy(), probes)
    rise = max(np.quantile(np.nan_to_num(rises), ROUNDING_QUANTILE), 0)
    _set_threshold(rounded, threshold + rise, minimum + rise if minimum else 0)


def _set_threshold(network: Network, threshold: float, minimum: float) -> None:
    """Store the threshold, and the minimum below which later learning may not take it."""
    units, rule = cast(NormalUnits, network.parts.units), cast(FollowNormal, network.parts.rule)
    codes = Kept(output).load(np.array([threshold, minimum]), network.datapath)
    units.threshold[0], rule.least[0] = codes

"""Setting a novelty detector's threshold from rows that are at hand."""

from typing import Any

import numpy as np

from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.novelty import KEPT, Kept
from neurosim.parts.signals import output
from neurosim.training.tails import upper_level

SURE_ALARMS = 5
"""A threshold with so many rows beyond it is sure enough to be the lowest from then on."""
PROBES = 1024
ROUNDING_QUANTILE = 0.9
"""Rounding may raise the distance of a row near the threshold, which allows for so many rises."""


def distances_of(network: Network, samples: Samples) -> np.ndarray:
    """Return each row's squared distance to the nearest prototype."""
    return network.recall(samples, outputs=True)[1].min(axis=1)


def remote_rows(network: Network, samples: Samples) -> np.ndarray:
    """Mark the rows that are novel under any threshold, since a reading is far or saturated."""
    lenient = network.copy()
    units: Any = lenient.parts.units
    units.threshold[:] = units.far
    return lenient.recall(samples)[0] == 1


def calibrate(
    network: Network, distances: np.ndarray, is_remote: np.ndarray, false_alarms: float
) -> None:
    """Set the threshold by the distances of new normal rows, and start a block of samples."""
    # Remote rows use up some of the false alarms.
    chance = max(false_alarms - is_remote.mean(), false_alarms / 2)
    near = distances[~is_remote & np.isfinite(distances)]
    if len(near) < 2:
        return
    threshold = upper_level(near, chance)
    is_sure = false_alarms * len(distances) >= SURE_ALARMS
    _set_threshold(network, threshold, least=threshold if is_sure else 0)
    rule: Any = network.parts.rule
    rule.greatest[:], rule.expected[:] = 0, 0
    # The block that replaces this threshold is twice as long as these rows, as far as may be.
    rule.place[:] = min(int(2 * false_alarms * len(distances)), KEPT - 1)


def allow_for_rounding(exact: Network, rounded: Network) -> None:
    """Raise the threshold of a rounded network by what rounding adds to distances near it."""
    units: Any = exact.parts.units
    prototypes = exact.values("units", "weights")[units.waiting == 0]
    if rounded.formats == exact.formats or not len(prototypes):
        return
    threshold = exact.values("units", "threshold")[0]
    directions = np.random.default_rng(0).standard_normal((PROBES, prototypes.shape[1]))
    directions *= exact.values("units", "highs") - exact.values("units", "lows")
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    steps = np.sqrt(max(threshold, 0)) * directions / np.where(lengths > 0, lengths, 1)
    scaler = exact.blueprint.scaler
    probes = Samples(scaler.readings(np.resize(prototypes, steps.shape) + steps), scaler)
    rises = distances_of(rounded.copy(), probes) - distances_of(exact.copy(), probes)
    rise = max(np.quantile(np.nan_to_num(rises), ROUNDING_QUANTILE), 0)
    least = exact.values("rule", "least")[0]
    _set_threshold(rounded, threshold + rise, least + rise if least else 0)


def _set_threshold(network: Network, threshold: float, least: float) -> None:
    parts: Any = network.parts
    codes = Kept(output).load(np.array([threshold, least]), network.datapath)
    parts.units.threshold[0], parts.rule.least[0] = codes

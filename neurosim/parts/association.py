"""Rosenblatt's front end: a retina of photocells, wired at random to threshold units."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.jit.primitives import add_into, fill
from neurosim.parts.fields import FixedArray, Level, Number, Path, Scratch, Wire
from neurosim.parts.inputs import FullScale
from neurosim.parts.signals import input_


def plugboard(
    units: int, photocells: int, excitatory: int, inhibitory: int, random: np.random.RandomState
) -> np.ndarray:
    """Return random wiring, in which all photocells have as nearly as possible the same fan-out.

    Parameters
    ----------
    units, photocells : int
    excitatory, inhibitory : int
        Each unit's wires, which come from different photocells.
    random : RandomState

    Returns
    -------
    ndarray of shape (units, photocells)
        +1 for an excitatory wire, -1 for an inhibitory one, and 0 for none.
    """
    if (wires := excitatory + inhibitory) > photocells:
        raise ValueError(f"a unit cannot have {wires} wires from {photocells} photocells")
    wiring, fan_out = np.zeros((units, photocells), np.int8), np.zeros(photocells)
    for row in wiring:
        chosen = random.permutation(np.argsort(fan_out + random.random_sample(photocells))[:wires])
        row[chosen[:excitatory]], row[chosen[excitatory:]] = 1, -1
        fan_out[chosen] += 1
    return wiring


class AssociationUnits(NamedTuple):
    """An input layer of fixed threshold units, each of which sees a few photocells.

    Build it with `wired`.
    """

    width: int
    grey_levels: Annotated[np.ndarray, Level(input_)]
    fans: Annotated[
        np.ndarray, FixedArray(saved_as="wiring")
    ]  # A row for each photocell, so that a lit one adds its row at once.
    threshold: int
    excitation: Annotated[np.ndarray, Scratch()]
    on: Annotated[Number, FullScale(input_)]
    firing: Annotated[np.ndarray, Wire(input_)]

    @classmethod
    def wired(
        cls, width: int, wiring: np.ndarray, threshold: int, grey_threshold: float | None = None
    ) -> "AssociationUnits":
        """Return the layer for samples in [0, 1].

        Parameters
        ----------
        width : int
            The number of features. Photocell j watches feature ``j % width``.
        wiring : ndarray of shape (units, photocells)
            As from `plugboard`.
        threshold : int
            A unit fires when its lit excitatory wires outnumber its lit inhibitory ones by this.
        grey_threshold : float, optional
            A photocell is lit above this. By default those of one feature have evenly spaced
            thresholds, so that they light up like a bar; a single one has one half.

        Returns
        -------
        AssociationUnits
        """
        units, photocells = wiring.shape
        rank, feature = np.divmod(np.arange(photocells), width)
        levels: Any = (rank + 0.5) / np.bincount(feature)[feature]
        levels = levels if grey_threshold is None else np.full(photocells, float(grey_threshold))
        fans, wires = np.array(wiring.T, np.int8, order="C"), np.abs(wiring).sum(axis=1).max()
        excitation = np.zeros(units, np.int8 if wires < 128 else np.int16)
        return cls(width, levels, fans, int(threshold), excitation, 1.0, np.zeros(units))

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Return one for each unit that fires, and zero for the others."""
        excitation, feature = self.excitation, 0
        fill(excitation, 0)
        for photocell in range(len(self.fans)):
            if sample[feature] > self.grey_levels[photocell]:
                add_into(excitation, self.fans[photocell])
            feature = feature + 1 if feature + 1 < self.width else 0
        for unit in range(len(excitation)):
            self.firing[unit] = self.on * (excitation[unit] >= self.threshold)
        return self.firing

    def __str__(self) -> str:
        return f"{len(self.fans)} photocells, wired to {len(self.firing)} association units"

"""Rosenblatt's front end: a retina of photocells, wired at random to threshold units."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.jit.primitives import add_into, fill
from neurosim.parts.fields import FixedArray, Level, Number, Path, Scratch, Wire
from neurosim.parts.inputs import FullScale
from neurosim.parts.signals import input_


def plugboard(
    units: int, photocells: int, excitatory: int, inhibitory: int, random: np.random.RandomState
) -> np.ndarray:
    """Return random wiring from photocells to association units, for `AssociationUnits.wired`.

    All photocells get as nearly as possible the same number of wires.

    Parameters
    ----------
    units : int
        The number of association units.
    photocells : int
        The number of photocells.
    excitatory : int
        How many of a unit's wires count towards its firing.
    inhibitory : int
        How many of a unit's wires count against its firing. Each wire of a unit comes from a
        different photocell.
    random : RandomState
        The generator from which the wiring is drawn.

    Returns
    -------
    ndarray of shape (units, photocells)
        +1 for an excitatory wire, -1 for an inhibitory wire, and 0 for no wire.
    """
    wires = excitatory + inhibitory
    if wires > photocells:
        raise ValueError(
            f"a unit cannot have {wires} wires from {photocells} photocells, as each wire needs a "
            "photocell of its own: lower excitatory or inhibitory"
        )
    wiring, fan_out = np.zeros((units, photocells), np.int8), np.zeros(photocells)
    for row in wiring:
        least_used = np.argsort(fan_out + random.random_sample(photocells))  # Ties fall at random.
        chosen = random.permutation(least_used[:wires])
        row[chosen[:excitatory]], row[chosen[excitatory:]] = 1, -1
        fan_out[chosen] += 1
    return wiring


class AssociationUnits(NamedTuple):
    """The input units of the Mark I: fixed threshold units, each wired to a few photocells.

    A photocell is lit if its feature is above a grey level. The next layer sees 1 for each
    association unit that fires, and 0 for the others. Build the part with `wired`.

    Attributes
    ----------
    width : int
        The number of features in a sample.
    grey_levels : ndarray of shape (photocells,)
        The value above which each photocell is lit.
    fans : ndarray of shape (photocells, units)
        The wiring, with a row for each photocell, so that a lit photocell adds its row at once.
    threshold : int
        The excitation at which a unit fires.
    excitation : ndarray of shape (units,)
        Each unit's lit excitatory wires, less its lit inhibitory wires.
    on : number
        The input that stands for 1.0.
    firing : ndarray of shape (units,)
        What the next layer sees of the latest sample.
    """

    width: int
    grey_levels: Annotated[np.ndarray, Level(input_)]
    fans: Annotated[np.ndarray, FixedArray(saved_as="wiring")]
    threshold: int
    excitation: Annotated[np.ndarray, Scratch()]
    on: Annotated[Number, FullScale(input_)]
    firing: Annotated[np.ndarray, Wire(input_)]

    @classmethod
    def wired(
        cls, width: int, wiring: np.ndarray, threshold: int, grey_threshold: float | None = None
    ) -> "AssociationUnits":
        """Return the association units for samples whose features lie in [0, 1].

        Parameters
        ----------
        width : int
            The number of features. Photocell j watches feature ``j % width``.
        wiring : ndarray of shape (units, photocells)
            The wires from the photocells to the units, as `plugboard` returns them.
        threshold : int
            A unit fires if it has at least this many more lit excitatory wires than lit inhibitory
            wires.
        grey_threshold : float, optional
            A photocell is lit if its feature is above this value. By default the photocells of one
            feature have evenly spaced levels, so that they light up like a bar graph. A feature
            with a single photocell then has the level 0.5.

        Returns
        -------
        AssociationUnits
        """
        units, photocells = wiring.shape
        if grey_threshold is None:
            rank, feature = np.divmod(np.arange(photocells), width)
            grey_levels = (rank + 0.5) / np.bincount(feature)[feature]
        else:
            grey_levels = np.full(photocells, float(grey_threshold))
        most_wires = np.abs(wiring).sum(axis=1).max()
        return cls(
            width=width,
            grey_levels=grey_levels,
            fans=np.array(wiring.T, np.int8, order="C"),
            threshold=int(threshold),
            excitation=np.zeros(units, np.int8 if most_wires < 128 else np.int16),
            on=1.0,
            firing=np.zeros(units),
        )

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

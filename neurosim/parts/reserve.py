"""Prototypes that LVQ holds in reserve for classes that appear later in a stream."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.jit.inlining import inlined
from neurosim.parts.attract_repel import AttractRepel
from neurosim.parts.fields import Learned, Number, Path, State, Wire
from neurosim.parts.format_roles import FAR_AWAY, Ceiling
from neurosim.parts.resonance import commit
from neurosim.parts.signals import output, weight
from neurosim.parts.units import DistanceUnits

measure, attract_and_repel = inlined(DistanceUnits.respond), inlined(AttractRepel.learn)


class UnitsWithReserve(NamedTuple):
    """Distance units, of which some wait for their first sample and cannot win until then.

    Attributes
    ----------
    weights, outputs, manhattan
        As in `DistanceUnits`.
    waiting : ndarray of shape (units,)
        1 for each unit that is still in reserve. These units come last, so they also lose a tie.
    far : float
        The output of a waiting unit, which is the greatest that the format has.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    manhattan: bool
    waiting: Annotated[np.ndarray, State(1, per_unit=True, saved_as="unit_waiting")]
    far: Annotated[Number, Ceiling(output)] = FAR_AWAY

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's distance."""
        measure(self, path, x)  # type: ignore[arg-type]
        for unit in range(len(self.outputs)):
            if self.waiting[unit]:
                self.outputs[unit] = self.far

    def __str__(self) -> str:
        units = DistanceUnits(self.weights, self.outputs, self.manhattan)
        return f"{units}, {self.waiting.sum()} of them in reserve"


class StartOrAttractRepel(AttractRepel):
    """An LVQ rule under which the first samples of a new class become its prototypes."""

    def learn(  # type: ignore[override]
        self,
        path: Path,
        units: UnitsWithReserve,
        x: np.ndarray,
        winner: int,
        target: int,
        r: Number,
    ) -> bool:
        """Put a waiting prototype of the sample's class at the sample, or else apply the rule."""
        for unit in range(len(self.labels)):
            if units.waiting[unit] and self.labels[unit] == target:
                commit(path, units.weights[unit], x)
                units.waiting[unit] = 0
                return True
        return attract_and_repel(self, path, units, x, winner, target, r)  # type: ignore[arg-type]

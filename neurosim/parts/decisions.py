"""Decision logic: from the units' outputs to a winner. Ties go to the lowest index."""

from typing import Annotated, Any, NamedTuple

from neurosim.jit.primitives import first_greatest, first_least
from neurosim.parts.fields import Level, Number, Path
from neurosim.parts.signals import output


class WinnerTakeAll(NamedTuple):
    """The unit with the least output wins."""

    @property
    def least_wins(self) -> bool:
        """True: a lower output is a better match."""
        return True

    def decide(self, path: Path, units: Any, target: int) -> int:
        """Return the winner's index."""
        return first_least(units.outputs)

    def __str__(self) -> str:
        return "winner-take-all"


class ThresholdLogic(NamedTuple):
    """A lone unit fires above a threshold; among several, the highest output wins.

    Parameters
    ----------
    threshold : float
    """

    threshold: Annotated[Number, Level(output)]

    def decide(self, path: Path, units: Any, target: int) -> int:
        """Return the winner's index, or for a lone unit 1 if it fires and 0 if not."""
        if len(units.outputs) == 1:
            return int(units.outputs[0] > self.threshold)
        return first_greatest(units.outputs)

    def __str__(self) -> str:
        return f"threshold logic (at {float(self.threshold):g})"

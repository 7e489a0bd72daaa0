"""Decision logic, which picks a winner from the units' outputs. The first unit wins a tie."""

from typing import Annotated, NamedTuple

from neurosim.jit.primitives import first_greatest, first_least
from neurosim.parts.fields import Level, Number, Path
from neurosim.parts.protocols import Layer
from neurosim.parts.signals import output


class WinnerTakeAll(NamedTuple):
    """Decision logic for distances: the unit with the lowest output wins. It has no fields."""

    @property
    def least_wins(self) -> bool:
        """True, since a lower output means a better match."""
        return True

    def decide(self, path: Path, units: Layer, target: int) -> int:
        """Return the unit with the lowest output."""
        return first_least(units.outputs)

    def __str__(self) -> str:
        return "winner-take-all (the lowest output wins)"


class ThresholdLogic(NamedTuple):
    """Decision logic for weighted sums: the unit with the highest output wins.

    A layer of a single unit separates two classes instead. The winner is then 1 if the unit fires,
    and otherwise 0.

    Parameters
    ----------
    threshold : float
        A single unit fires if its output is above this value.
    """

    threshold: Annotated[Number, Level(output)]

    def decide(self, path: Path, units: Layer, target: int) -> int:
        """Return the unit with the highest output. For a single unit, return whether it fires."""
        if len(units.outputs) == 1:
            return int(units.outputs[0] > self.threshold)
        return first_greatest(units.outputs)

    def describe(self, units: Layer, winner: int) -> str:
        """Say what the winner means, for a printed `Step`."""
        if len(units.outputs) > 1:
            return f"The winner is unit {winner}."
        return f"The only unit {'fires' if winner else 'does not fire'}, so the winner is {winner}."

    def __str__(self) -> str:
        return f"the highest output wins, or a single unit fires above {float(self.threshold):g}"

"""Rosenblatt's alpha and gamma systems of reinforcement."""

from typing import NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Signal, Term, maximum, minimum, whole
from neurosim.parts.error_correction import correct_weights
from neurosim.parts.fields import Number, Path
from neurosim.parts.signals import input_, rate, update, weight
from neurosim.parts.units import DotProductUnits

activity = Signal("activity")
share = Signal("share")


@equation(weight.row, SIGN, rate, input_.row, whole(2**31))
def conserve_weights(w: Term, t: Term, r: Term, x: Term, units: Term) -> None:
    """Reinforce a unit, but keep the sum of its weights: w[k] += t * r * (x[k] - mean of x)."""
    active = share(maximum(minimum(activity.sum(x) / units, 1), 0))
    w[:] = weight(w + update(t * r * (x - active)))


class Reinforcement(NamedTuple):
    """The rule of the Mark I: reward the unit of the right class, and punish a wrong winner.

    A reward adds the inputs, times the learning rate, to a unit's weights. A punishment subtracts
    them. A single unit is rewarded for class 1, and punished for class 0.

    Parameters
    ----------
    gamma : bool
        Whether to keep the sum of each unit's weights constant, which is Rosenblatt's gamma system.
        Otherwise the rule is his alpha system.
    forced : bool
        Whether to reward the right unit for every sample, and never punish the winner. Otherwise
        the rule learns only from wrong answers.
    """

    gamma: bool
    forced: bool

    def learn(
        self, path: Path, units: DotProductUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Reward one unit and punish another, as far as the answer calls for it."""
        if winner == target and not self.forced:
            return False
        rewarded, punished = target, -1 if self.forced else winner  # -1 stands for no unit.
        if len(units.outputs) == 1:  # Class 1 rewards the only unit, and class 0 punishes it.
            rewarded, punished = target - 1, -target
        for unit, t in (rewarded, 1), (punished, -1):
            if unit >= 0 and self.gamma:
                conserve_weights(path, units.weights[unit], t, r, x, len(x))
            elif unit >= 0:
                correct_weights(path, units.weights[unit], t, r, x)
        return True

    def __str__(self) -> str:
        training = "forced" if self.forced else "on errors"
        return f"{'gamma' if self.gamma else 'alpha'} reinforcement ({training})"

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
    """Reinforce and keep the total: w[k] += t * r * (x[k] - mean of x)."""
    active = share(maximum(minimum(activity.sum(x) / units, 1), 0))
    w[:] = weight(w + update(t * r * (x - active)))


class Reinforcement(NamedTuple):
    """Reward the right response unit, and on a wrong response also punish the one that gave it.

    A lone unit is rewarded for target 1, and punished for target 0.

    Parameters
    ----------
    gamma : bool
        Keep the sum of each unit's weights constant.
    forced : bool
        Reward at every presentation, whatever the response, and punish no winner.
    """

    gamma: bool
    forced: bool

    def learn(
        self, path: Path, units: DotProductUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Reinforce up to two units."""
        if winner == target and not self.forced:
            return False
        rewarded, punished = target, -1 if self.forced else winner
        if len(units.outputs) == 1:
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

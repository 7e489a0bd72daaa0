"""Kohonen's rules, which pull prototypes of the right class in and push the others away."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Signal, Term, minimum
from neurosim.jit.inlining import inlined
from neurosim.parts.fields import Constant, Labels, Number, Path, Statistic
from neurosim.parts.signals import difference, input_, output, rate, update, weight
from neurosim.parts.units import DistanceUnits

RULES = ("lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "hybrid")
LVQ1, OLVQ1, LVQ2, LVQ21, LVQ3, HYBRID = range(len(RULES))

window = Signal("window")
epsilon = Signal("epsilon")


@equation(weight.row, SIGN, rate, input_.row)
def move(w: Term, t: Term, r: Term, x: Term) -> None:
    """Move a prototype towards the input or away: w[k] += t * r * (x[k] - w[k])."""
    w[:] = weight(w + update(t * r * difference(x - w)))


@equation(rate, SIGN, rate)
def adapt_rate(own: Term, t: Term, r: Term) -> Term:
    """Adapt a prototype's rate after a hit (t = 1) or a miss (-1): min(own / (1 + t * own), r)."""
    return rate(minimum(own / (1 + t * own), r))


@equation(output, window, output)
def in_window(nearest: Term, ratio: Term, second: Term) -> Term:
    """Tell whether the input is near the border of two prototypes: nearest > ratio * second."""
    return nearest > ratio * second


@equation(epsilon, rate)
def soften_rate(factor: Term, r: Term) -> Term:
    """Give the rate for two prototypes that are both right: factor * r."""
    return rate(factor * r)


@inlined
def runner_up(outputs: np.ndarray, winner: int) -> int:
    """Return the second nearest unit, which has the lowest output apart from the winner."""
    second = int(winner == 0)
    least = outputs[second]
    for unit in range(len(outputs)):
        if unit != winner and outputs[unit] < least:
            second, least = unit, outputs[unit]
    return second


class AttractRepel(NamedTuple):
    """The learning rules of LVQ, for `DistanceUnits`.

    A prototype of the sample's class moves towards the sample, and one of another class moves away
    from it.

    Parameters
    ----------
    kind : int
        The rule, as a position in ``("lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "hybrid")``.
    labels : ndarray of int, of shape (units,)
        Each prototype's class, as a position in ``classes_``.
    own_rates : ndarray
        Each prototype's own learning rate under OLVQ1. Give an empty array for the other rules.
    ratio : float
        The width of the window between two prototypes. A sample lies in the window if the lowest
        output exceeds `ratio` times the second lowest.
    factor : float
        LVQ3's epsilon, which scales the learning rate when both nearest prototypes are right.
    """

    kind: int
    labels: Annotated[np.ndarray, Labels()]
    own_rates: Annotated[np.ndarray, Statistic(rate, per_unit=True, saved_as="unit_rates")]
    ratio: Annotated[Number, Constant(window)]
    factor: Annotated[Number, Constant(epsilon)]

    def learn(
        self, path: Path, units: DistanceUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Move the winner or the two nearest prototypes, and return whether any was moved."""
        kind, right = self.kind, self.labels[winner] == target
        # A direction t of +1 attracts a prototype, and -1 repels it.
        t = 1 if right else -1
        second, second_t = -1, 0
        # The rules after OLVQ1 move the two nearest prototypes, if just one of them is right and
        # the sample lies in the window between them. LVQ3 also attracts two that are both right.
        if kind > OLVQ1 and not (kind == HYBRID and right):
            second = runner_up(units.outputs, winner)
            second_t = 1 if self.labels[second] == target else -1
            if kind == LVQ3 and t == second_t == 1:
                r = soften_rate(path, self.factor, r)
            elif (
                t == second_t
                or (kind == LVQ2 and right)
                or not in_window(path, units.outputs[winner], self.ratio, units.outputs[second])
            ):
                return False
        for unit, sign in (winner, t), (second, second_t):
            if unit >= 0:
                unit_rate = self.own_rates[unit] if kind == OLVQ1 else r
                move(path, units.weights[unit], sign, unit_rate, x)
        if kind == OLVQ1:
            self.own_rates[winner] = adapt_rate(path, self.own_rates[winner], t, r)
        return True

    def __str__(self) -> str:
        return f"{RULES[self.kind]} (attracts right prototypes, repels wrong ones)"

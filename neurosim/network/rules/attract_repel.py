"""Kohonen's rules, which pull prototypes of the right class in and push the others away."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.network.compiler import inlined
from neurosim.network.parts import Constant, Equations, Learned, Number, Path
from neurosim.network.signals import difference, input_, output, rate, update, weight
from neurosim.network.units import DistanceUnits
from neurosim.numerics.equation import equation
from neurosim.numerics.terms import SIGN, Signal, Term, minimum

RULES = ("lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "hybrid")
LVQ1, OLVQ1, LVQ2, LVQ21, LVQ3, HYBRID = range(len(RULES))

window = Signal("window")
epsilon = Signal("epsilon")


@equation(weight.row, SIGN, rate, input_.row)
def move(w: Term, t: Term, r: Term, x: Term) -> None:
    """Move a prototype towards the input, or away from it."""
    w[:] = weight(w + update(t * r * difference(x - w)))


@equation(rate, SIGN, rate)
def adapt_rate(own: Term, t: Term, r: Term) -> Term:
    """Lower a prototype's own rate after a success, and raise it after a failure."""
    return rate(minimum(own / (1 + t * own), r))


@equation(output, window, output)
def in_window(nearest: Term, ratio: Term, second: Term) -> Term:
    """Tell whether the input lies near the border between two prototypes."""
    return nearest > ratio * second


@equation(epsilon, rate)
def soften_rate(factor: Term, r: Term) -> Term:
    """Give the rate for two prototypes that are both right."""
    return rate(factor * r)


@inlined
def runner_up(outputs: np.ndarray, winner: int) -> int:
    """Return the unit with the least output but for the winner."""
    second = int(winner == 0)
    for unit in range(len(outputs)):
        if unit != winner and outputs[unit] < outputs[second]:
            second = unit
    return second


class AttractRepel(NamedTuple):
    """The six LVQ rules.

    Parameters
    ----------
    kind : int
        A position in `RULES`.
    labels : ndarray of int
        Each prototype's target.
    own_rates : ndarray
        Each prototype's rate under OLVQ1; empty under the other rules.
    ratio : float
        The nearest output must exceed this share of the second nearest to be in the window.
    factor : float
        LVQ3's epsilon.
    """

    kind: int
    labels: np.ndarray
    own_rates: Annotated[np.ndarray, Learned(rate)]
    ratio: Annotated[Number, Constant(window)]
    factor: Annotated[Number, Constant(epsilon)]

    def learn(
        self, path: Path, units: DistanceUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Move the winner, the two nearest prototypes, or none."""
        kind, right = self.kind, self.labels[winner] == target
        t = 1 if right else -1
        second, second_t = -1, 0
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
                step = self.own_rates[unit] if kind == OLVQ1 else r
                move(path, units.weights[unit], sign, step, x)
        if kind == OLVQ1:
            self.own_rates[winner] = adapt_rate(path, self.own_rates[winner], t, r)
        return True

    def equations(self) -> Equations:
        """List the move, and what only some rules need."""
        return {
            move: True,
            adapt_rate: self.kind == OLVQ1,
            in_window: self.kind > OLVQ1,
            soften_rate: self.kind == LVQ3,
        }

    def __str__(self) -> str:
        return f"attract and repel ({RULES[self.kind]})"

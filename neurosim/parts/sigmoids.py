"""Units that pass their weighted sum through a sigmoid."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Term, choose, sigmoid
from neurosim.parts.decisions import ThresholdLogic
from neurosim.parts.fields import Learned, Level, Number, Path, Wire
from neurosim.parts.format_roles import SigmoidTable
from neurosim.parts.signals import activation, bias, output, weight
from neurosim.parts.units import dot_product, dot_product_and_bias


@equation(output.each, activation.row)
def logistic(s: Term, table: Term) -> Term:
    """Squash a sum into [0, 1], by a table in fixed point: a = 1 / (1 + exp(-s))."""
    return activation(sigmoid(s, table))


@equation(output.each)
def piecewise_linear(s: Term) -> Term:
    """Approach a = 1 / (1 + exp(-s)) by shifts: PLAN (Amin, Curtis and Hayes-Gill, 1997)."""
    size = abs(s)
    outer = choose(size < 5, 0.03125 * size + 0.84375, 1)
    upper = choose(size < 1, 0.25 * size + 0.5, choose(size < 2.375, 0.125 * size + 0.625, outer))
    return activation(choose(s < 0, 1 - upper, upper))


class SigmoidUnits(NamedTuple):
    """Units that output the sigmoid of a weighted sum. Build them with `starting_at`."""

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    biases: Annotated[np.ndarray, Learned(bias, per_unit=True)]
    sums: Annotated[np.ndarray, Wire(output, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(activation, within=(0, 1), per_unit=True)]
    table: Annotated[np.ndarray, SigmoidTable(activation)]
    has_bias: bool
    plan: bool

    @classmethod
    def starting_at(
        cls, weights: np.ndarray, biases: np.ndarray, has_bias: bool, table_size: int | None
    ) -> "SigmoidUnits":
        """Return units with a table of some size, or without one for the PLAN approximation."""
        sums, outputs, table = (np.zeros(n) for n in (len(weights), len(weights), table_size or 1))
        return cls(weights, biases, sums, outputs, table, has_bias, table_size is None)

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's sum and activation."""
        if self.has_bias:
            dot_product_and_bias(path, x, self.weights, self.biases, out=self.sums)
        else:
            dot_product(path, x, self.weights, out=self.sums)
        if self.plan:
            piecewise_linear(path, self.sums, out=self.outputs)
        else:
            logistic(path, self.sums, self.table, out=self.outputs)

    def __str__(self) -> str:
        units = len(self.weights)
        return f"{units} sigmoid unit{'s' * (units > 1)}" + " (PLAN)" * self.plan


class ActivationThreshold(ThresholdLogic):
    """Threshold logic on the activations of `SigmoidUnits`."""

    threshold: Annotated[Number, Level(activation)]

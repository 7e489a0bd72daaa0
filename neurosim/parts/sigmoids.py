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
from neurosim.sentences import counted


@equation(output.each, activation.row)
def logistic(s: Term, table: Term) -> Term:
    """Squash a sum into [0, 1], by a table in fixed point: a = 1 / (1 + exp(-s))."""
    return activation(sigmoid(s, table))


@equation(output.each)
def piecewise_linear(s: Term) -> Term:
    """Approximate the sigmoid by straight pieces: PLAN (Amin, Curtis and Hayes-Gill, 1997).

    Every slope is a power of two, so hardware needs only shifts and additions.
    """
    size = abs(s)
    outer = choose(size < 5, 0.03125 * size + 0.84375, 1)
    upper = choose(size < 1, 0.25 * size + 0.5, choose(size < 2.375, 0.125 * size + 0.625, outer))
    return activation(choose(s < 0, 1 - upper, upper))


class SigmoidUnits(NamedTuple):
    """A layer whose units output the sigmoid of a weighted sum. Build it with `starting_at`.

    Attributes
    ----------
    weights, biases, has_bias
        As in `DotProductUnits`.
    sums, outputs : ndarray of shape (units,)
        Each unit's weighted sum for the latest sample, and its activation between 0 and 1.
    table : ndarray
        The look-up table of the sigmoid, which the network fills in fixed point.
    plan : bool
        Whether straight pieces (the PLAN approximation) take the place of the sigmoid.
    """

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
        """Return units with a table of up to `table_size` entries, or for None with PLAN."""
        sums, outputs = np.zeros(len(weights)), np.zeros(len(weights))
        table = np.zeros(table_size or 1)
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
        text = counted(len(self.weights), "sigmoid unit")
        return f"{text} (PLAN, in straight pieces)" if self.plan else text


class ActivationThreshold(ThresholdLogic):
    """`ThresholdLogic` for `SigmoidUnits`, whose outputs are activations and not sums.

    Parameters
    ----------
    threshold : float
        A single unit fires if its activation is above this value.
    """

    threshold: Annotated[Number, Level(activation)]

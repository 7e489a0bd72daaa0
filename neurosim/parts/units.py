"""Weighted units: each holds a row of weights, and answers an input with one output."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Term
from neurosim.parts.fields import Learned, Path, Wire
from neurosim.parts.signals import accumulator, bias, difference, input_, output, product, weight


@equation(input_.row, weight.row.each)
def dot_product(x: Term, w: Term) -> Term:
    """Weigh the inputs: s = sum of x[k] * w[k]."""
    return output(accumulator.sum(product(x * w)))


@equation(input_.row, weight.row.each, bias.each)
def dot_product_and_bias(x: Term, w: Term, b: Term) -> Term:
    """Weigh the inputs, and add the bias last: s = (sum of x[k] * w[k]) + b."""
    return output(accumulator.sum(product(x * w), b))


class DotProductUnits(NamedTuple):
    """Units that output a weighted sum of their inputs.

    Parameters
    ----------
    weights : ndarray of shape (units, inputs)
    biases : ndarray of shape (units,)
    outputs : ndarray of shape (units,)
    has_bias : bool
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    biases: Annotated[np.ndarray, Learned(bias, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    has_bias: bool

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's sum."""
        if self.has_bias:
            dot_product_and_bias(path, x, self.weights, self.biases, out=self.outputs)
        else:
            dot_product(path, x, self.weights, out=self.outputs)

    def __str__(self) -> str:
        return f"{len(self.weights)} dot-product unit{'s' * (len(self.weights) > 1)}"


def squared_gap(first: Term, second: Term) -> Term:
    """Return the Euclidean distance between two rows, without its root."""
    e = difference(first - second)
    return output(accumulator.sum(product(e * e)))


@equation(input_.row, weight.row.each)
def squared_distance(x: Term, w: Term) -> Term:
    """Measure the squared Euclidean distance: d = sum of (x[k] - w[k])^2."""
    return squared_gap(x, w)


@equation(input_.row, weight.row.each)
def manhattan_distance(x: Term, w: Term) -> Term:
    """Measure the city-block distance, without a multiplier: d = sum of |x[k] - w[k]|."""
    return output(accumulator.sum(abs(difference(x - w))))


class DistanceUnits(NamedTuple):
    """Units that output how far the input is from their weights.

    Parameters
    ----------
    weights : ndarray of shape (units, inputs)
    outputs : ndarray of shape (units,)
    manhattan : bool
        Sum absolute differences instead of their squares.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    manhattan: bool

    @classmethod
    def starting_at(cls, weights: np.ndarray, manhattan: bool = False) -> "DistanceUnits":
        """Return units with these weights."""
        return cls(weights, np.zeros(len(weights)), manhattan)

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's distance."""
        if self.manhattan:
            manhattan_distance(path, x, self.weights, out=self.outputs)
        else:
            squared_distance(path, x, self.weights, out=self.outputs)

    def __str__(self) -> str:
        metric = "manhattan" if self.manhattan else "euclidean"
        return f"{len(self.weights)} distance units ({metric})"

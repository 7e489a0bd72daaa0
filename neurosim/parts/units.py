"""The two simplest layers: units that give a weighted sum, and units that give a distance."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Term
from neurosim.parts.fields import Learned, Path, Wire
from neurosim.parts.signals import accumulator, bias, difference, input_, output, product, weight
from neurosim.sentences import counted


@equation(input_.row, weight.row.each)
def dot_product(x: Term, w: Term) -> Term:
    """Weigh the inputs: s = sum of x[k] * w[k]."""
    return output(accumulator.sum(product(x * w)))


@equation(input_.row, weight.row.each, bias.each)
def dot_product_and_bias(x: Term, w: Term, b: Term) -> Term:
    """Weigh the inputs, and add the bias last: s = (sum of x[k] * w[k]) + b."""
    return output(accumulator.sum(product(x * w), b))


class DotProductUnits(NamedTuple):
    """A layer whose units each output a weighted sum of the inputs, as in a perceptron.

    Parameters
    ----------
    weights : ndarray of shape (units, inputs)
        The starting weights, with a row for each unit.
    biases : ndarray of shape (units,)
        The starting biases.
    outputs : ndarray of shape (units,)
        Working memory for the sums. Give zeros.
    has_bias : bool
        Whether each unit adds its bias to its sum.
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
        return counted(len(self.weights), "dot-product unit")


def squared_gap(first: Term, second: Term) -> Term:
    """Return the squared Euclidean distance between two rows, for use within an equation."""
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
    """A layer whose units each output the distance from the inputs to their weights, as in LVQ.

    Build it with `starting_at`.

    Attributes
    ----------
    weights : ndarray of shape (units, inputs)
        The position of each unit.
    outputs : ndarray of shape (units,)
        Each unit's distance from the latest sample.
    manhattan : bool
        Whether a distance is the sum of the absolute differences, and not of their squares.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    manhattan: bool

    @classmethod
    def starting_at(cls, weights: np.ndarray, manhattan: bool = False) -> "DistanceUnits":
        """Return a layer with one unit for each row of the starting `weights`."""
        return cls(weights, np.zeros(len(weights)), manhattan)

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's distance."""
        if self.manhattan:
            manhattan_distance(path, x, self.weights, out=self.outputs)
        else:
            squared_distance(path, x, self.weights, out=self.outputs)

    def __str__(self) -> str:
        metric = "Manhattan" if self.manhattan else "squared Euclidean"
        return f"{counted(len(self.weights), 'distance unit')} ({metric})"

"""The layers of a multi-layer net, and the descent that is the same for each of them.

A layer's x is the network's input, or the activations of the layer before. Its ``input_errors``
are the errors of that layer's units.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Signal, Term, choose, maximum
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import fill
from neurosim.parts.delta_rule import delta, error, gain, slope, step_weights
from neurosim.parts.fields import Field, Learned, Number, Observed, Path, Wire
from neurosim.parts.format_roles import SigmoidTable
from neurosim.parts.sigmoids import logistic, piecewise_linear
from neurosim.parts.signals import (
    accumulator,
    activation,
    bias,
    input_,
    output,
    product,
    rate,
    update,
    weight,
)

ACTIVATIONS = ("relu", "sigmoid", "plan")
RELU, SIGMOID, PLAN = range(len(ACTIVATIONS))
TABLE_SIZE = 256
BACKWARD_BITS = 16
"""The width of an unnamed error, delta or gain, unless the weights or inputs are wider."""

forward_weight = Signal("forward_weight")
input_share = Signal("input_share")
input_error = Signal("input_error")

Deltas = Annotated[np.ndarray, Observed(delta, bits=BACKWARD_BITS)]
Gains = Annotated[np.ndarray, Observed(gain, bits=BACKWARD_BITS)]
InputErrors = Annotated[np.ndarray, Observed(input_error, bits=BACKWARD_BITS)]
Switch = Annotated[bool, Field()]
"""A flag that may change between calls, and so has no say in which signals there are."""


@equation(input_.row, weight.row.each, bias.each)
def weighted_sum(x: Term, w: Term, b: Term) -> Term:
    """Weigh the inputs, and add the bias last: s = (sum of x[k] * w[k]) + b."""
    return output(accumulator.sum(product(x * forward_weight(w)), b))


@equation(activation.row, output.row, compact=True)
def rectify(a: Term, s: Term) -> None:
    """Keep the positive sums: a[j] = max(s[j], 0)."""
    a[:] = activation(maximum(s, 0))


@equation(delta.row, error.row, activation.row, compact=True)
def rectifier_deltas(d: Term, e: Term, a: Term) -> None:
    """Pass on the errors of the active units: d[j] = e[j] if a[j] > 0, else 0."""
    d[:] = delta(choose(a > 0, e, 0))


@equation(delta.row, error.row, activation.row, compact=True)
def sigmoid_deltas(d: Term, e: Term, a: Term) -> None:
    """Weigh each error by the sigmoid's slope: d[j] = e[j] * a[j] * (1 - a[j])."""
    d[:] = delta(e * slope(a * (1 - a)))


@equation(gain.row, rate, delta.row, compact=True)
def find_gains(g: Term, r: Term, d: Term) -> None:
    """Scale the deltas by the learning rate: g[j] = r * d[j]."""
    g[:] = gain(r * d)


@equation(input_error.row, delta, weight.row)
def pass_back(e: Term, d: Term, w: Term) -> None:
    """Add a unit's shares to the errors of the layer before: e[k] += d * w[k]."""
    e[:] = input_error(e + input_share(d * forward_weight(w)))


@equation(bias.row, gain.row, compact=True)
def step_biases(b: Term, g: Term) -> None:
    """Update the biases: b[j] += g[j]."""
    b[:] = bias(b + update(g))


@inlined
def descend(path: Path, layer: Any, wires: Any, x: np.ndarray, passes_back: bool) -> None:
    """Pass back the deltas that `wires` holds, and then change a layer's weights by the gains.

    A row whose delta or gain is zero would change nothing. It is skipped, so it is not counted and
    draws no random numbers.
    """
    if passes_back and wires.before_learns:
        fill(wires.input_errors, 0)
    for unit in range(len(wires.deltas)):
        if passes_back and wires.before_learns and wires.deltas[unit] != 0:
            pass_back(path, wires.input_errors, wires.deltas[unit], layer.weights[unit])
        if wires.gains[unit] != 0:
            step_weights(path, layer.weights[unit], wires.gains[unit], x)
    step_biases(path, layer.biases, wires.gains)


class HiddenLayer(NamedTuple):
    """Rectifiers or sigmoid units that learn from errors passed back. Build it with `starting_at`.

    Attributes
    ----------
    kind : int
        A position in ``("relu", "sigmoid", "plan")``.
    follows_layer : bool
        Whether another hidden layer feeds it.
    learns, before_learns : bool
        Whether this layer, and the one that feeds it, are not frozen.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    biases: Annotated[np.ndarray, Learned(bias, per_unit=True)]
    sums: Annotated[np.ndarray, Wire(output, per_unit=True)]
    outputs: Annotated[np.ndarray, Observed(activation, per_unit=True)]
    table: Annotated[np.ndarray, SigmoidTable(activation)]
    deltas: Deltas
    gains: Gains
    input_errors: InputErrors
    kind: int
    follows_layer: bool
    learns: Switch = True
    before_learns: Switch = True

    @classmethod
    def starting_at(
        cls, weights: np.ndarray, biases: np.ndarray, activation: str, follows_layer: bool
    ) -> "HiddenLayer":
        """Return a layer with a row of `weights` for each unit."""
        (units, inputs), kind = weights.shape, ACTIVATIONS.index(activation)
        sums, outputs, deltas, gains = np.zeros((4, units))
        table = np.zeros(TABLE_SIZE if kind == SIGMOID else 1)
        errors = np.zeros(inputs if follows_layer else 1)
        return cls(
            weights, biases, sums, outputs, table, deltas, gains, errors, kind, follows_layer
        )

    @property
    def has_bias(self) -> bool:
        """True, as every unit has one."""
        return True

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's sum and activation."""
        weighted_sum(path, x, self.weights, self.biases, out=self.sums)
        if self.kind == RELU:
            rectify(path, self.outputs, self.sums)
        elif self.kind == PLAN:
            piecewise_linear(path, self.sums, out=self.outputs)
        else:
            logistic(path, self.sums, self.table, out=self.outputs)

    def learn_from(self, path: Path, x: np.ndarray, errors: np.ndarray, r: Number) -> None:
        """Turn the units' errors into deltas and gains, and descend."""
        if self.kind == RELU:
            rectifier_deltas(path, self.deltas, errors, self.outputs)
        else:
            sigmoid_deltas(path, self.deltas, errors, self.outputs)
        find_gains(path, self.gains, r, self.deltas)
        descend(path, self, self, x, self.follows_layer)

    def __str__(self) -> str:
        units = len(self.weights)
        return f"{units} {ACTIVATIONS[self.kind]} unit{'s' * (units > 1)}"


class OutputLayer(NamedTuple):
    """The linear units that follow hidden layers.

    Parameters
    ----------
    weights : ndarray of shape (units, inputs)
    biases, outputs : ndarray of shape (units,)
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    biases: Annotated[np.ndarray, Learned(bias, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]

    @property
    def has_bias(self) -> bool:
        """True, as every unit has one."""
        return True

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's sum."""
        weighted_sum(path, x, self.weights, self.biases, out=self.outputs)

    def __str__(self) -> str:
        return f"{len(self.weights)} output unit{'s' * (len(self.weights) > 1)}"

"""The layers of a multi-layer net, and the step of back-propagation that all of them share.

A layer's inputs ``x`` are the network's inputs, or the activations of the layer before. Its
``input_errors`` are the errors that it passes back to the units of that layer.
"""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Signal, Term, choose, maximum
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import fill
from neurosim.parts.delta_rule import delta, error, gain, slope, step_weights
from neurosim.parts.fields import Field, Learned, Number, Observed, Path, Wire
from neurosim.parts.format_roles import SigmoidTable
from neurosim.parts.protocols import Backpropagating, LayerWithBiases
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
from neurosim.sentences import counted

ACTIVATIONS = ("relu", "sigmoid", "plan")
RELU, SIGMOID, PLAN = range(len(ACTIVATIONS))
TABLE_SIZE = 256
"""The most entries in the look-up table of a hidden layer's sigmoid."""
BACKWARD_BITS = 16
"""The least word length of an error, a delta or a gain that ``precision=`` does not name."""

forward_weight = Signal("forward_weight")
input_share = Signal("input_share")
input_error = Signal("input_error")

Deltas = Annotated[np.ndarray, Observed(delta, bits=BACKWARD_BITS)]
Gains = Annotated[np.ndarray, Observed(gain, bits=BACKWARD_BITS)]
InputErrors = Annotated[np.ndarray, Observed(input_error, bits=BACKWARD_BITS)]
Switch = Annotated[bool, Field()]
"""A flag that may change between calls. Unlike a setting, it never rules out an equation."""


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
def descend(
    path: Path, layer: LayerWithBiases, wires: Backpropagating, x: np.ndarray, passes_back: bool
) -> None:
    """Pass a layer's errors back, and then update its weights and biases.

    `wires` holds the layer's deltas and gains. It is the hidden layer itself, or for the last layer
    the loss rule. A unit whose delta or gain is zero would change nothing. It is skipped, so its
    casts are not counted and draw no random numbers.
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
    """A hidden layer of rectifiers or sigmoid units, which learns by back-propagation.

    Build it with `starting_at`.

    Attributes
    ----------
    weights : ndarray of shape (units, inputs)
        The weights, with a row for each unit.
    biases : ndarray of shape (units,)
        The bias of each unit.
    sums, outputs : ndarray of shape (units,)
        Each unit's weighted sum for the latest sample, and its activation.
    table : ndarray
        The look-up table of the sigmoid, which the network fills in fixed point.
    deltas, gains : ndarray of shape (units,)
        Each unit's error times the slope of its activation, and that times the learning rate.
    input_errors : ndarray
        The errors that the layer passes back to the hidden layer before it.
    kind : int
        The activation, as a position in ``("relu", "sigmoid", "plan")``.
    follows_layer : bool
        Whether the layer's inputs come from another hidden layer.
    learns : bool, default True
        Whether the layer learns. A layer that does not is called frozen.
    before_learns : bool, default True
        Whether the layer before learns, and so needs its errors.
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
        """Return a layer with one unit for each row of the starting `weights`.

        `activation` is ``"relu"``, ``"sigmoid"``, or ``"plan"`` for a sigmoid of straight pieces.
        `follows_layer` is false for the first hidden layer, and true for all later ones.
        """
        if activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {ACTIVATIONS}, not {activation!r}")
        units, inputs = weights.shape
        kind = ACTIVATIONS.index(activation)
        return cls(
            weights=weights,
            biases=biases,
            sums=np.zeros(units),
            outputs=np.zeros(units),
            table=np.zeros(TABLE_SIZE if kind == SIGMOID else 1),
            deltas=np.zeros(units),
            gains=np.zeros(units),
            input_errors=np.zeros(inputs if follows_layer else 1),
            kind=kind,
            follows_layer=follows_layer,
        )

    @property
    def has_bias(self) -> bool:
        """True, since every unit has a bias."""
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
        """Turn the units' errors into deltas and gains, pass errors back, and update the layer."""
        if self.kind == RELU:
            rectifier_deltas(path, self.deltas, errors, self.outputs)
        else:
            sigmoid_deltas(path, self.deltas, errors, self.outputs)
        find_gains(path, self.gains, r, self.deltas)
        descend(path, self, self, x, self.follows_layer)

    def __str__(self) -> str:
        return counted(len(self.weights), f"{ACTIVATIONS[self.kind]} unit")


class OutputLayer(NamedTuple):
    """The last layer of a multi-layer net, whose units output their weighted sums.

    Parameters
    ----------
    weights : ndarray of shape (units, inputs)
        The starting weights, with a row for each unit and a column for each unit of the last hidden
        layer.
    biases : ndarray of shape (units,)
        The starting biases.
    outputs : ndarray of shape (units,)
        Working memory for the sums. Give zeros.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    biases: Annotated[np.ndarray, Learned(bias, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]

    @property
    def has_bias(self) -> bool:
        """True, since every unit has a bias."""
        return True

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's sum."""
        weighted_sum(path, x, self.weights, self.biases, out=self.outputs)

    def __str__(self) -> str:
        return counted(len(self.weights), "output unit")

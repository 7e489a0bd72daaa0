"""The delta rule, which is gradient descent on the squared error (Widrow and Hoff, 1960)."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Signal, Term, whole
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import fill
from neurosim.parts.fields import Additions, Number, Path, Pending, RowsLeft, State
from neurosim.parts.protocols import LayerWithBiases
from neurosim.parts.signals import activation, bias, input_, output, rate, update, weight

error = Signal("error")
slope = Signal("slope")
delta = Signal("delta")
gain = Signal("gain")
batch = Signal("batch")


@equation(whole(1), activation, rate)
def sigmoid_gain(t: Term, a: Term, r: Term) -> Term:
    """Give a sigmoid unit's gain, for a target t of 0 or 1: g = r * (t - a) * a * (1 - a)."""
    return gain(r * delta(error(t - a) * slope(a * (1 - a))))


@equation(SIGN, output, rate)
def linear_gain(t: Term, s: Term, r: Term) -> Term:
    """Give a linear unit's gain, for a target t of -1 or 1: g = r * (t - s)."""
    return gain(r * error(t - s))


@equation(weight.row, gain, input_.row)
def step_weights(w: Term, g: Term, x: Term) -> None:
    """Update one unit's weights: w[k] += g * x[k]."""
    w[:] = weight(w + update(g * x))


@equation(bias, gain)
def step_bias(b: Term, g: Term) -> Term:
    """Update one unit's bias: b + g."""
    return bias(b + update(g))


@equation(batch.row, gain, input_.row)
def hold_weights(held: Term, g: Term, x: Term) -> None:
    """Add a sample's updates of the weights to the sums of its batch: held[k] += g * x[k]."""
    held[:] = batch(held + update(g * x))


@equation(batch, gain)
def hold_bias(held: Term, g: Term) -> Term:
    """Add a sample's update of the bias to the sum of its batch: held + g."""
    return batch(held + update(g))


@equation(weight.row, batch.row)
def release_weights(w: Term, held: Term) -> None:
    """Apply the updates of a batch: w[k] += held[k]."""
    w[:] = weight(w + held)


@equation(bias, batch)
def release_bias(b: Term, held: Term) -> Term:
    """Apply a batch's updates of the bias: b + held."""
    return bias(b + held)


class DeltaRule(NamedTuple):
    """The delta rule, which moves every unit's output towards its target. Build it with `over`.

    The unit of the sample's class has the target 1. The others have the target 0 if they are
    `SigmoidUnits`, and -1 if they are `DotProductUnits`.

    Attributes
    ----------
    held_weights, held_biases : ndarray
        The summed updates of the current batch. They have no rows if there are no batches.
    batch_size : int
        How many samples' updates are summed before they are applied.
    rows_held : ndarray of one int
        How many samples the current batch has so far.
    rows_left : ndarray of one int
        How many samples are left in the epoch, whose end also ends a batch.
    batched : bool
        Whether `batch_size` is above one.
    linear : bool
        Whether the units output their sums, and not a sigmoid of them.
    has_bias : bool
        Whether the biases learn too.
    """

    held_weights: Annotated[
        np.ndarray, Pending(batch, per_unit=True, saved_as="batch_weight_steps")
    ]
    held_biases: Annotated[np.ndarray, Pending(batch, per_unit=True, saved_as="batch_bias_steps")]
    batch_size: Annotated[int, Additions(batch)]
    rows_held: Annotated[np.ndarray, State(lambda rule: rule.batch_size, saved_as="batch_rows")]
    rows_left: Annotated[np.ndarray, RowsLeft(saved_as="pass_rows_left")]
    batched: bool
    linear: bool
    has_bias: bool

    @classmethod
    def over(
        cls, shape: tuple[int, int], batch_size: int, linear: bool, has_bias: bool
    ) -> "DeltaRule":
        """Return the rule for a layer whose weights have the `shape` (units, inputs)."""
        units, inputs = shape
        batched = batch_size > 1
        held_units = units if batched else 0
        return cls(
            held_weights=np.zeros((held_units, inputs)),
            held_biases=np.zeros(held_units),
            batch_size=batch_size,
            rows_held=np.zeros(1, np.int64),
            rows_left=np.zeros(1, np.int64),
            batched=batched,
            linear=linear,
            has_bias=has_bias,
        )

    def start_pass(self, rows: int) -> None:
        """Note the number of samples in an epoch, so that the last batch ends with the epoch."""
        self.rows_left[0] = rows

    def loss(self, units: LayerWithBiases, target: int, step: float) -> float:
        """Return the sum of the units' squared errors."""
        firing = target if len(units.outputs) > 1 else target - 1
        low = -1.0 if self.linear else 0.0
        total = 0.0
        for unit in range(len(units.outputs)):
            miss = (1.0 if unit == firing else low) - units.outputs[unit] * step
            total += miss * miss
        return total

    def learn(
        self, path: Path, units: LayerWithBiases, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Compute each unit's update, and either apply it or add it to the batch."""
        # The unit that should fire. A single unit should fire for class 1, and none for class 0.
        firing = target if len(units.outputs) > 1 else target - 1
        for unit in range(len(units.outputs)):
            if self.linear:
                g = linear_gain(path, 1 if unit == firing else -1, units.outputs[unit], r)
            else:
                g = sigmoid_gain(path, 1 if unit == firing else 0, units.outputs[unit], r)
            if self.batched:
                hold_weights(path, self.held_weights[unit], g, x)
                if self.has_bias:
                    self.held_biases[unit] = hold_bias(path, self.held_biases[unit], g)
            else:
                step_weights(path, units.weights[unit], g, x)
                if self.has_bias:
                    units.biases[unit] = step_bias(path, units.biases[unit], g)
        ends_pass = self.rows_left[0] == 1
        self.rows_left[0] -= 1
        if self.batched:
            self.rows_held[0] += 1
            if self.rows_held[0] < self.batch_size and not ends_pass:
                return False
            release(path, self, units)
        return True

    def end_batch(self, path: Path, units: LayerWithBiases) -> None:
        """Apply the updates of a batch that is not yet full."""
        if self.batched and self.rows_held[0]:
            release(path, self, units)

    def __str__(self) -> str:
        return f"delta rule, in batches of {self.batch_size}" if self.batched else "delta rule"


@inlined
def release(path: Path, rule: DeltaRule, units: LayerWithBiases) -> None:
    """Add the summed updates of a batch to the weights, and clear the sums."""
    rule.rows_held[0] = 0
    for unit in range(len(rule.held_weights)):
        release_weights(path, units.weights[unit], rule.held_weights[unit])
        fill(rule.held_weights[unit], 0)
        if rule.has_bias:
            units.biases[unit] = release_bias(path, units.biases[unit], rule.held_biases[unit])
            rule.held_biases[unit] = 0

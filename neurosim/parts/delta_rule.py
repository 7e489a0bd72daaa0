"""The delta rule, which descends the squared error (Widrow and Hoff, 1960)."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Signal, Term, whole
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import fill
from neurosim.parts.fields import Additions, Number, Path, Pending, RowsLeft, State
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
    """Update the weights at once: w[k] += g * x[k]."""
    w[:] = weight(w + update(g * x))


@equation(bias, gain)
def step_bias(b: Term, g: Term) -> Term:
    """Update the bias at once: b + g."""
    return bias(b + update(g))


@equation(batch.row, gain, input_.row)
def hold_weights(held: Term, g: Term, x: Term) -> None:
    """Add a sample's update to those of its batch: held[k] += g * x[k]."""
    held[:] = batch(held + update(g * x))


@equation(batch, gain)
def hold_bias(held: Term, g: Term) -> Term:
    """Add a sample's update of the bias to those of its batch: held + g."""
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
    """Move every unit down its error, after each sample or each batch. Build it with `over`."""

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
        """Return the rule for weights of some shape."""
        batched, held, left = batch_size > 1, np.zeros(1, np.int64), np.zeros(1, np.int64)
        weights = np.zeros((shape[0] * batched, shape[1]))
        return cls(
            weights, np.zeros(len(weights)), batch_size, held, left, batched, linear, has_bias
        )

    def start_pass(self, rows: int) -> None:
        """Note the length of a pass, so that the last batch ends with it."""
        self.rows_left[0] = rows

    def loss(self, units: Any, target: int, step: float) -> float:
        """Return the sum of the units' squared errors."""
        firing = target if len(units.outputs) > 1 else target - 1
        low, total = -1.0 if self.linear else 0.0, 0.0
        for unit in range(len(units.outputs)):
            miss = (1.0 if unit == firing else low) - units.outputs[unit] * step
            total += miss * miss
        return total

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Compute each unit's step, and take or hold it."""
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

    def end_batch(self, path: Path, units: Any) -> None:
        """Apply the updates that are held, as the end of a pass does."""
        if self.batched and self.rows_held[0]:
            release(path, self, units)

    def __str__(self) -> str:
        return "delta rule" + " in batches" * self.batched


@inlined
def release(path: Path, rule: DeltaRule, units: Any) -> None:
    """Add the sums of a batch to the weights, and clear them."""
    rule.rows_held[0] = 0
    for unit in range(len(rule.held_weights)):
        release_weights(path, units.weights[unit], rule.held_weights[unit])
        fill(rule.held_weights[unit], 0)
        if rule.has_bias:
            units.biases[unit] = release_bias(path, units.biases[unit], rule.held_biases[unit])
            rule.held_biases[unit] = 0

"""The delta rule, which descends the squared error (Widrow and Hoff, 1960)."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.network.parts import Additions, Equations, Number, Path, Wire
from neurosim.network.signals import activation, bias, input_, output, rate, update, weight
from neurosim.numerics.codegen.primitives import fill
from neurosim.numerics.equation import equation
from neurosim.numerics.terms import SIGN, Signal, Term, whole

error = Signal("error")
slope = Signal("slope")
delta = Signal("delta")
gain = Signal("gain")
batch = Signal("batch")


@equation(whole(1), activation, rate)
def sigmoid_gain(t: Term, a: Term, r: Term) -> Term:
    """Give the factor of a sigmoid unit's step, for a target of 0 or 1."""
    return gain(r * delta(error(t - a) * slope(a * (1 - a))))


@equation(SIGN, output, rate)
def linear_gain(t: Term, s: Term, r: Term) -> Term:
    """Give that of a linear unit, for a target of -1 or 1."""
    return gain(r * error(t - s))


@equation(weight.row, gain, input_.row)
def step_weights(w: Term, g: Term, x: Term) -> None:
    """Take a sample's step at once."""
    w[:] = weight(w + update(g * x))


@equation(bias, gain)
def step_bias(b: Term, g: Term) -> Term:
    """Do the same for an input that is always one."""
    return bias(b + update(g))


@equation(batch.row, gain, input_.row)
def hold_weights(held: Term, g: Term, x: Term) -> None:
    """Add a sample's step to those of its batch."""
    held[:] = batch(held + update(g * x))


@equation(batch, gain)
def hold_bias(held: Term, g: Term) -> Term:
    """Do the same for an input that is always one."""
    return batch(held + update(g))


@equation(weight.row, batch.row)
def release_weights(w: Term, held: Term) -> None:
    """Take the steps of a whole batch."""
    w[:] = weight(w + held)


@equation(bias, batch)
def release_bias(b: Term, held: Term) -> Term:
    """Do the same for the bias."""
    return bias(b + held)


class DeltaRule(NamedTuple):
    """Move every unit down its error, after each sample or each batch. Build it with `over`."""

    held_weights: Annotated[np.ndarray, Wire(batch)]
    held_biases: Annotated[np.ndarray, Wire(batch)]
    batch_size: Annotated[int, Additions(batch)]
    rows_held: np.ndarray
    rows_left: np.ndarray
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
        self.rows_held[0] += 1
        self.rows_left[0] -= 1
        if self.rows_held[0] < self.batch_size and self.batched and self.rows_left[0]:
            return False
        self.rows_held[0] = 0
        for unit in range(len(self.held_weights)):
            release_weights(path, units.weights[unit], self.held_weights[unit])
            if self.has_bias:
                units.biases[unit] = release_bias(path, units.biases[unit], self.held_biases[unit])
            fill(self.held_weights[unit], 0)
            self.held_biases[unit] = 0
        return True

    def equations(self) -> Equations:
        """List the two gains, and the steps with and without batches."""
        batched, has_bias = self.batched, self.has_bias
        return {
            sigmoid_gain: not self.linear,
            linear_gain: self.linear,
            step_weights: not batched,
            step_bias: has_bias and not batched,
            hold_weights: batched,
            hold_bias: has_bias and batched,
            release_weights: batched,
            release_bias: has_bias and batched,
        }

    def __str__(self) -> str:
        return "delta rule" + " in batches" * self.batched

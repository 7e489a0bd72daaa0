"""The rules of a multi-layer net's last layer. Each turns its loss into deltas, and descends.

With two classes the layer may have a lone unit. That unit stands for the later class, and the
earlier class has a sum of zero.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Signal, Term, exp2, whole
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import fill, first_greatest
from neurosim.parts.delta_rule import delta, error, gain
from neurosim.parts.dense_layers import Deltas, Gains, InputErrors, Switch, descend, find_gains
from neurosim.parts.fields import Constant, Number, Path, Wire
from neurosim.parts.signals import output, rate, reciprocal, reciprocal_of_total, target

log2e = Signal("log2e")
exponential = Signal("exponential")
error_scale = Signal("error_scale")

ClassSums = Annotated[np.ndarray, Wire(output)]


def _wires(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the deltas, gains and input errors for a last layer whose weights have some shape."""
    units, inputs = shape
    return np.zeros(units), np.zeros(units), np.zeros(inputs)


@inlined
def copy_class_sums(sums: np.ndarray, outputs: np.ndarray) -> int:
    """Give every class a sum, and return the class of the first unit."""
    first = len(sums) - len(outputs)
    sums[0] = 0
    for unit in range(len(outputs)):
        sums[first + unit] = outputs[unit]
    return first


@equation(output, output)
def within_margin(own: Term, rival: Term) -> Term:
    """Tell whether the right class leads by too little: own - rival < 1."""
    return own - rival < 1


@equation(SIGN)
def hinge_delta(direction: Term) -> Term:
    """Give the delta of the right class, +1, or that of its rival, -1."""
    return delta(direction)


class HingeLoss(NamedTuple):
    """Push the right class a margin of one ahead of its best rival. Build it with `over`."""

    deltas: Annotated[np.ndarray, Wire(delta)]
    gains: Gains
    input_errors: InputErrors
    sums: ClassSums
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...]) -> "HingeLoss":
        """Return the rule for weights of some shape."""
        return cls(*_wires(shape), np.zeros(max(shape[0], 2)))

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Descend if the margin is not met."""
        first = copy_class_sums(self.sums, units.outputs)
        rival = 0 if target else 1
        for other in range(1, len(self.sums)):
            if other != target and self.sums[other] > self.sums[rival]:
                rival = other
        if not within_margin(path, self.sums[target], self.sums[rival]):
            return False
        fill(self.deltas, 0)
        for unit in range(len(self.deltas)):
            if first + unit == target or first + unit == rival:
                self.deltas[unit] = hinge_delta(path, 1 if first + unit == target else -1)
        find_gains(path, self.gains, r, self.deltas)
        descend(path, units, self, x, True)
        return True

    def __str__(self) -> str:
        return "back-propagation of the hinge loss"


@equation(exponential.row, output.row, output, log2e, compact=True)
def exponentiate(p: Term, s: Term, top: Term, k: Term) -> None:
    """Raise e to each sum less the greatest, with k = log2(e): p[j] = 2^(k * (s[j] - top))."""
    p[:] = exponential(exp2(k * (s - top)))


@equation(exponential.row, compact=True)
def invert_sum(p: Term) -> Term:
    """Give the factor that makes the exponentials sum to one: 1 / (sum of p[j])."""
    return reciprocal_of_total(p)


@equation(whole(1), exponential, reciprocal)
def softmax_delta(t: Term, p: Term, factor: Term) -> Term:
    """Set a class's target of 0 or 1 against its probability: d = t - p * factor."""
    return delta(t - p * factor)


class LogLoss(NamedTuple):
    """Descend the cross-entropy of the softmax of the sums. Build it with `over`."""

    deltas: Annotated[np.ndarray, Wire(delta, within=(-1, 1))]
    gains: Gains
    input_errors: InputErrors
    sums: ClassSums
    exponentials: Annotated[np.ndarray, Wire(exponential, within=(0, 1))]
    log2_of_e: Annotated[Number, Constant(log2e)] = math.log2(math.e)
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...]) -> "LogLoss":
        """Return the rule for weights of some shape."""
        classes = max(shape[0], 2)
        return cls(*_wires(shape), np.zeros(classes), np.zeros(classes))

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Compute the softmax and the deltas, and descend."""
        first, p = copy_class_sums(self.sums, units.outputs), self.exponentials
        exponentiate(path, p, self.sums, self.sums[first_greatest(self.sums)], self.log2_of_e)
        factor = invert_sum(path, p)
        for unit in range(len(self.deltas)):
            t = 1 if first + unit == target else 0
            self.deltas[unit] = softmax_delta(path, t, p[first + unit], factor)
        find_gains(path, self.gains, r, self.deltas)
        descend(path, units, self, x, True)
        return True

    def __str__(self) -> str:
        return "back-propagation of the log loss"


@equation(SIGN, output)
def class_delta(t: Term, s: Term) -> Term:
    """Set a unit's target against its sum: d = t - s."""
    return delta(t - s)


class SquaredLoss(NamedTuple):
    """Move each sum to 1 for its class, and else to 0, or a lone unit's to -1. Use `over`."""

    deltas: Deltas
    gains: Gains
    input_errors: InputErrors
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...]) -> "SquaredLoss":
        """Return the rule for weights of some shape."""
        return cls(*_wires(shape))

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Compute the deltas, and descend."""
        is_lone = len(self.deltas) == 1
        own, low = target - 1 if is_lone else target, -1 if is_lone else 0
        for unit in range(len(self.deltas)):
            self.deltas[unit] = class_delta(path, 1 if unit == own else low, units.outputs[unit])
        find_gains(path, self.gains, r, self.deltas)
        descend(path, units, self, x, True)
        return True

    def __str__(self) -> str:
        return "back-propagation of the squared error"


@equation(target, output)
def real_delta(t: Term, s: Term) -> Term:
    """Set a real target against the sum: d = t - s."""
    return delta(t - s)


@equation(target, output, error_scale)
def scaled_delta(t: Term, s: Term, c: Term) -> Term:
    """Give the delta that goes back, for targets that are not of size one: d = (t - s) * c."""
    return delta(error(t - s) * c)


@equation(target, output, rate)
def unscaled_gain(t: Term, s: Term, r: Term) -> Term:
    """Give the gain that goes with a scaled delta: g = r * (t - s)."""
    return gain(r * error(t - s))


class RegressionLoss(NamedTuple):
    """Descend the squared error of a real target. Build it with `over`.

    For targets that are k times as large, the last layer's weights and errors are both k times as
    large. So the hidden layers learn the same if the delta is divided by the square of k.
    """

    deltas: Deltas
    gains: Gains
    input_errors: InputErrors
    inverse_square: Annotated[Number, Constant(error_scale)]
    target_scale: float
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...], target_scale: float) -> "RegressionLoss":
        """Return the rule for weights of some shape, and targets that vary by about so much."""
        return cls(*_wires(shape), target_scale**-2, float(target_scale))

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: Number, r: Number
    ) -> bool:
        """Compute the delta and the gain, and descend."""
        s = units.outputs[0]
        if self.target_scale != 1:
            self.deltas[0] = scaled_delta(path, target, s, self.inverse_square)
            self.gains[0] = unscaled_gain(path, target, s, r)
        else:
            self.deltas[0] = real_delta(path, target, s)
            find_gains(path, self.gains, r, self.deltas)
        descend(path, units, self, x, True)
        return True

    def __str__(self) -> str:
        return "back-propagation of the squared error"

"""The learning rules for the last layer of a multi-layer net, one for each loss.

Each rule turns its loss into a delta for every output unit, which is the direction in which that
unit's sum should move. It then passes the errors back, and updates the layer.

With two classes, the layer may have a single unit. That unit stands for class 1, and class 0 has a
sum of zero.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Signal, Term, exp2, whole
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import fill, first_greatest
from neurosim.parts.delta_rule import delta, error, gain
from neurosim.parts.dense_layers import Deltas, Gains, InputErrors, Switch, descend, find_gains
from neurosim.parts.fields import Constant, Number, Path, Wire
from neurosim.parts.protocols import LayerWithBiases
from neurosim.parts.signals import output, rate, reciprocal, reciprocal_of_total, target

log2e = Signal("log2e")
exponential = Signal("exponential")
error_scale = Signal("error_scale")

ClassSums = Annotated[np.ndarray, Wire(output)]


def _wires(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return zeros for the deltas, gains and input errors of a layer with weights of a `shape`."""
    units, inputs = shape
    return np.zeros(units), np.zeros(units), np.zeros(inputs)


@inlined
def copy_class_sums(sums: np.ndarray, outputs: np.ndarray) -> int:
    """Fill `sums` with a sum for every class, and return the class of the first unit."""
    first = len(sums) - len(outputs)
    sums[0] = 0
    for unit in range(len(outputs)):
        sums[first + unit] = outputs[unit]
    return first


@equation(output, output)
def within_margin(own: Term, rival: Term) -> Term:
    """Tell whether the right class leads the best wrong class by too little: own - rival < 1."""
    return own - rival < 1


@equation(SIGN)
def hinge_delta(direction: Term) -> Term:
    """Give the delta of the right class, +1, or that of the best wrong class, -1."""
    return delta(direction)


class HingeLoss(NamedTuple):
    """Back-propagation of the hinge loss, which needs no exponentials and no division.

    A sample is learned only if the sum of its class leads the best wrong class by less than one.
    Build the rule with `over`.

    Attributes
    ----------
    deltas, gains : ndarray of shape (units,)
        The direction in which each unit's sum should move, and that times the learning rate.
    input_errors : ndarray of shape (inputs,)
        The errors that the rule passes back to the last hidden layer.
    sums : ndarray of shape (classes,)
        The sum of each class for the latest sample.
    before_learns : bool, default True
        Whether the last hidden layer learns, and so needs its errors.
    """

    deltas: Annotated[np.ndarray, Wire(delta)]
    gains: Gains
    input_errors: InputErrors
    sums: ClassSums
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...]) -> "HingeLoss":
        """Return the rule for a last layer whose weights have the `shape` (units, inputs)."""
        return cls(*_wires(shape), np.zeros(max(shape[0], 2)))

    def learn(
        self, path: Path, units: LayerWithBiases, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Learn from the sample, unless its class already leads by the margin."""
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
    """Raise e to each sum minus the greatest, with k = log2(e): p[j] = 2^(k * (s[j] - top))."""
    p[:] = exponential(exp2(k * (s - top)))


@equation(exponential.row, compact=True)
def invert_sum(p: Term) -> Term:
    """Give the factor that makes the exponentials sum to one: 1 / (sum of p[j])."""
    return reciprocal_of_total(p)


@equation(whole(1), exponential, reciprocal)
def softmax_delta(t: Term, p: Term, factor: Term) -> Term:
    """Subtract a class's probability from its target of 0 or 1: d = t - p * factor."""
    return delta(t - p * factor)


class LogLoss(NamedTuple):
    """Back-propagation of the log loss, which is the cross-entropy of the softmax of the sums.

    Build the rule with `over`.

    Attributes
    ----------
    deltas, gains, input_errors, sums, before_learns
        As in `HingeLoss`.
    exponentials : ndarray of shape (classes,)
        The probability of each class, before it is divided by the sum of all.
    log2_of_e : float
        The constant that turns a power of e into a power of two.
    """

    deltas: Annotated[np.ndarray, Wire(delta, within=(-1, 1))]
    gains: Gains
    input_errors: InputErrors
    sums: ClassSums
    exponentials: Annotated[np.ndarray, Wire(exponential, within=(0, 1))]
    log2_of_e: Annotated[Number, Constant(log2e)] = math.log2(math.e)
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...]) -> "LogLoss":
        """Return the rule for a last layer whose weights have the `shape` (units, inputs)."""
        classes = max(shape[0], 2)
        return cls(*_wires(shape), np.zeros(classes), np.zeros(classes))

    def learn(
        self, path: Path, units: LayerWithBiases, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Compute the softmax and the deltas, pass errors back, and update the last layer."""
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
    """Subtract a unit's sum from its target: d = t - s."""
    return delta(t - s)


class SquaredLoss(NamedTuple):
    """Back-propagation of the squared error, for classes. Build the rule with `over`.

    The unit of the sample's class has the target 1, and the others have 0. A single unit has the
    targets 1 and -1.

    Attributes
    ----------
    deltas, gains, input_errors, before_learns
        As in `HingeLoss`.
    """

    deltas: Deltas
    gains: Gains
    input_errors: InputErrors
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...]) -> "SquaredLoss":
        """Return the rule for a last layer whose weights have the `shape` (units, inputs)."""
        return cls(*_wires(shape))

    def learn(
        self, path: Path, units: LayerWithBiases, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Compute the deltas, pass errors back, and update the last layer."""
        is_lone = len(self.deltas) == 1
        own = target - 1 if is_lone else target  # The unit whose sum should be 1.
        low = -1 if is_lone else 0  # What the other sums should be.
        for unit in range(len(self.deltas)):
            self.deltas[unit] = class_delta(path, 1 if unit == own else low, units.outputs[unit])
        find_gains(path, self.gains, r, self.deltas)
        descend(path, units, self, x, True)
        return True

    def __str__(self) -> str:
        return "back-propagation of the squared error"


@equation(target, output)
def real_delta(t: Term, s: Term) -> Term:
    """Subtract the sum from a real target: d = t - s."""
    return delta(t - s)


@equation(target, output, error_scale)
def scaled_delta(t: Term, s: Term, c: Term) -> Term:
    """Give the delta to pass back, scaled for the size of the targets: d = (t - s) * c."""
    return delta(error(t - s) * c)


@equation(target, output, rate)
def unscaled_gain(t: Term, s: Term, r: Term) -> Term:
    """Give the last layer's gain from the error before it is scaled: g = r * (t - s)."""
    return gain(r * error(t - s))


class RegressionLoss(NamedTuple):
    """Back-propagation of the squared error, for a real target. Build the rule with `over`.

    If the targets are k times as large, so are both the weights and the errors of the last layer.
    The rule therefore divides the delta that it passes back by the square of k, and the hidden
    layers learn the same whatever the unit of the targets.

    Attributes
    ----------
    deltas, gains, input_errors, before_learns
        As in `HingeLoss`.
    inverse_square : float
        One over the square of `target_scale`.
    target_scale : float
        About how much the targets vary, which is k above.
    """

    deltas: Deltas
    gains: Gains
    input_errors: InputErrors
    inverse_square: Annotated[Number, Constant(error_scale)]
    target_scale: float
    before_learns: Switch = True

    @classmethod
    def over(cls, shape: tuple[int, ...], target_scale: float) -> "RegressionLoss":
        """Return the rule for weights of the `shape` (1, inputs), and targets of some scale."""
        return cls(*_wires(shape), target_scale**-2, float(target_scale))

    def learn(
        self,
        path: Path,
        units: LayerWithBiases,
        x: np.ndarray,
        winner: int,
        target: Number,
        r: Number,
    ) -> bool:
        """Compute the delta and the gain, pass errors back, and update the last layer."""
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

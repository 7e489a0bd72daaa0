"""Rosenblatt's error-correction rule."""

from fractions import Fraction
from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Term
from neurosim.jit.inlining import optional_method
from neurosim.jit.primitives import next_wrong
from neurosim.parts.fields import Level, Number, Path
from neurosim.parts.protocols import Layer
from neurosim.parts.signals import bias, input_, output, rate, update, weight
from neurosim.parts.units import DotProductUnits


@equation(weight.row, SIGN, rate, input_.row)
def correct_weights(w: Term, t: Term, r: Term, x: Term) -> None:
    """Add the input to the weights, or take it away: w[k] += t * r * x[k]."""
    w[:] = weight(w + update(t * r * x))


@equation(bias, SIGN, rate)
def correct_bias(b: Term, t: Term, r: Term) -> Term:
    """Raise or lower the bias: b + t * r."""
    return bias(b + update(t * r))


@optional_method
def before_change(units: Layer, path: Path, unit: int) -> None:
    """Tell a layer that one of its units is about to be corrected. Only averaged units listen."""


class ErrorCorrection(NamedTuple):
    """The perceptron's rule, which corrects each unit that fires wrongly or wrongly fails to.

    Only the unit of the sample's class should fire. A single unit should fire for class 1. Build
    the rule with `around`.

    Attributes
    ----------
    too_low : float
        A unit that should fire is corrected if its output is at most this.
    too_high : float
        A unit that should not fire is corrected if its output is above this. With a margin, it is
        corrected if its output is at least ``-too_high``: the level is kept negated so that this
        test is exact too.
    has_margin : bool
        Whether an output that is right, but close to the threshold, is corrected too.
    has_bias : bool
        Whether the biases learn too.
    """

    too_low: Annotated[Number, Level(output)]
    too_high: Annotated[Number, Level(output)]
    has_margin: bool
    has_bias: bool

    @classmethod
    def around(cls, threshold: float, margin: float | None, has_bias: bool) -> "ErrorCorrection":
        """Return the rule for a `threshold`. Outputs within a `margin` of it count as errors."""
        if margin is None:
            return cls(threshold, threshold, False, has_bias)
        # Fractions keep the sums exact. They are slow, and needless if either term is zero.
        level, room = (Fraction(x) if threshold and margin else x for x in (threshold, margin))
        return cls(level + room, room - level, True, has_bias)

    def learn(
        self, path: Path, units: DotProductUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Correct each unit whose output is wrong, and return whether there was any."""
        s, unit, corrected = units.outputs, -1, False
        # The unit that should fire. A single unit should fire for class 1, and none for class 0.
        firing = target if len(s) > 1 else target - 1
        high = -self.too_high if self.has_margin else self.too_high
        while True:
            unit = next_wrong(s, unit + 1, firing, self.too_low, high, self.has_margin)
            if unit == len(s):
                return corrected
            t = 1 if unit == firing else -1
            before_change(units, path, unit)
            correct_weights(path, units.weights[unit], t, r, x)
            if self.has_bias:
                units.biases[unit] = correct_bias(path, units.biases[unit], t, r)
            corrected = True

    def __str__(self) -> str:
        return "error correction with a margin" if self.has_margin else "error correction"

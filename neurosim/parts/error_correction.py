"""Rosenblatt's error-correction rule."""

from fractions import Fraction
from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import SIGN, Term
from neurosim.jit.inlining import optional_method
from neurosim.jit.primitives import next_wrong
from neurosim.parts.fields import Level, Number, Path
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
def before_change(units: Any, path: Path, unit: int) -> None:
    """Tell the units that one of them is about to be corrected."""


class ErrorCorrection(NamedTuple):
    """Correct each unit that fires when it should not, or fails to when it should.

    A lone unit should fire for target 1; among several, the target's unit alone should.
    Build it with `around`.
    """

    too_low: Annotated[Number, Level(output)]
    too_high: Annotated[Number, Level(output)]  # With a margin, a level for the negated output.
    has_margin: bool
    has_bias: bool

    @classmethod
    def around(cls, threshold: float, margin: float | None, has_bias: bool) -> "ErrorCorrection":
        """Return the rule for a threshold; with a `margin`, it also corrects narrow successes."""
        if margin is None:
            return cls(threshold, threshold, False, has_bias)
        level, room = (Fraction(x) if threshold and margin else x for x in (threshold, margin))
        return cls(level + room, room - level, True, has_bias)

    def learn(
        self, path: Path, units: DotProductUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Correct the units that need it."""
        s, unit, corrected = units.outputs, -1, False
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
        return "error correction" + " with a margin" * self.has_margin

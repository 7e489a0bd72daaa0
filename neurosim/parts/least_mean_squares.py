"""The rules of adaptive filters, which follow a real target (Widrow and Hoff, 1960)."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Signal, Term, choose
from neurosim.parts.delta_rule import error, gain, step_bias, step_weights
from neurosim.parts.fields import Constant, Level, Number, Path
from neurosim.parts.signals import bias, input_, output, rate, target, update, weight

FILTER_RULES = ("lms", "nlms", "sign-error", "sign-sign")
PLAIN, NORMALISED, SIGN_ERROR, SIGN_SIGN = range(len(FILTER_RULES))

square, energy, epsilon = Signal("square"), Signal("energy"), Signal("epsilon")
bias_share, bias_update = Signal("bias_share"), Signal("bias_update")
leak, leakage = Signal("leak"), Signal("leakage")


def times_sign(value: Term, other: Term) -> Term:
    """Return a value times the sign of another, which takes no multiplier."""
    return choose(other > 0, value, choose(other < 0, -value, 0))


@equation(target, output, rate)
def plain_gain(t: Term, s: Term, r: Term) -> Term:
    """Give the gain of a step: g = r * (t - s)."""
    return gain(r * error(t - s))


@equation(target, output, rate, input_.row, epsilon)
def normalised_gain(t: Term, s: Term, r: Term, x: Term, least: Term) -> Term:
    """Give the gain for the input's energy: g = r * (t - s) / ((sum of x[k]^2) + least)."""
    return gain(r * error(t - s) / energy.sum(square(x * x), least))


@equation(target, output, rate)
def sign_gain(t: Term, s: Term, r: Term) -> Term:
    """Give the gain from the error's sign alone: g = r * sign(t - s)."""
    return gain(times_sign(r, error(t - s)))


@equation(weight.row, gain, input_.row)
def step_by_sign(w: Term, g: Term, x: Term) -> None:
    """Update the weights by the inputs' signs: w[k] += g * sign(x[k])."""
    w[:] = weight(w + update(times_sign(g, x)))


@equation(weight.row, leak, gain, input_.row)
def leak_and_step(w: Term, share: Term, g: Term, x: Term) -> None:
    """Update leaking weights: w[k] += g * x[k] - share * w[k]."""
    w[:] = weight(w + update(g * x) - leakage(share * w))


@equation(weight.row, leak, gain, input_.row)
def leak_and_step_by_sign(w: Term, share: Term, g: Term, x: Term) -> None:
    """Update leaking weights by the inputs' signs: w[k] += g * sign(x[k]) - share * w[k]."""
    w[:] = weight(w + update(times_sign(g, x)) - leakage(share * w))


@equation(bias, bias_share, gain)
def step_bias_by_share(b: Term, share: Term, g: Term) -> Term:
    """Update the bias in the unit of the signal: b + share * g."""
    return bias(b + bias_update(share * g))


@equation(bias, bias_share, gain)
def step_bias_through_update(b: Term, share: Term, g: Term) -> Term:
    """Update the bias by a step that is cast like those of the weights: b + share * g."""
    return bias(b + update(share * g))


class NoDecision(NamedTuple):
    """The lone unit's output is the answer."""

    def decide(self, path: Path, units: Any, target: int) -> int:
        """Return that unit."""
        return 0

    def __str__(self) -> str:
        return "its output"


class LeastMeanSquares(NamedTuple):
    """Move a linear unit towards a real target.

    Parameters
    ----------
    kind : int
        A position in `FILTER_RULES`.
    least : float
        What the normalised rule adds to the input's energy.
    share : float
        What each step takes from each weight, if it `leaks`.
    leaks : bool
    power : float
        The share of the gain that the bias takes, if it `has_power`.
    has_power : bool
    lowest, highest : float
        The rule learns only while the oldest input is between these, if it `waits` for a delay
        line to fill.
    waits : bool
    shares_update : bool
        Whether that share is cast to ``update``, as in models that 0.2.0 saved.
    """

    kind: int
    least: Annotated[Number, Constant(epsilon)]
    share: Annotated[Number, Constant(leak)]
    leaks: bool
    power: Annotated[Number, Constant(bias_share)] = 1.0
    has_power: bool = False
    lowest: Annotated[Number, Level(input_)] = 0.0
    highest: Annotated[Number, Level(input_)] = 0.0
    waits: bool = False
    shares_update: bool = False

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: Number, r: Number
    ) -> bool:
        """Compute the gain, and take the step."""
        if self.waits and (x[len(x) - 1] <= self.lowest or x[len(x) - 1] > self.highest):
            return False
        s, w = units.outputs[0], units.weights[0]
        if self.kind == PLAIN:
            g = plain_gain(path, target, s, r)
        elif self.kind == NORMALISED:
            g = normalised_gain(path, target, s, r, x, self.least)
        else:
            g = sign_gain(path, target, s, r)
        if self.leaks and self.kind == SIGN_SIGN:
            leak_and_step_by_sign(path, w, self.share, g, x)
        elif self.leaks:
            leak_and_step(path, w, self.share, g, x)
        elif self.kind == SIGN_SIGN:
            step_by_sign(path, w, g, x)
        else:
            step_weights(path, w, g, x)
        if units.has_bias and self.has_power and self.shares_update:
            units.biases[0] = step_bias_through_update(path, units.biases[0], self.power, g)
        elif units.has_bias and self.has_power:
            units.biases[0] = step_bias_by_share(path, units.biases[0], self.power, g)
        elif units.has_bias:
            units.biases[0] = step_bias(path, units.biases[0], g)
        return True

    def __str__(self) -> str:
        return f"least mean squares ({FILTER_RULES[self.kind]}{', leaky' * self.leaks})"

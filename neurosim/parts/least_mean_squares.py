"""The rules of adaptive filters, which follow a real target (Widrow and Hoff, 1960)."""

from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Signal, Term, choose
from neurosim.parts.delta_rule import error, gain, step_bias, step_weights
from neurosim.parts.fields import Constant, Level, Number, Path
from neurosim.parts.protocols import Layer, LayerWithBiases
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
    """Give the gain, which is the learning rate times the error: g = r * (t - s)."""
    return gain(r * error(t - s))


@equation(target, output, rate, input_.row, epsilon)
def normalised_gain(t: Term, s: Term, r: Term, x: Term, least: Term) -> Term:
    """Give the gain, divided by the input's energy: g = r * (t - s) / ((sum of x[k]^2) + least)."""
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
    """Update the bias by a share of the gain: b + share * g."""
    return bias(b + bias_update(share * g))


@equation(bias, bias_share, gain)
def step_bias_through_update(b: Term, share: Term, g: Term) -> Term:
    """Update the bias by a share of the gain, cast like the weights' updates: b + share * g."""
    return bias(b + update(share * g))


class NoDecision(NamedTuple):
    """The decision logic of a regressor, whose answer is its single unit's output."""

    def decide(self, path: Path, units: Layer, target: int) -> int:
        """Return 0, the number of the only unit."""
        return 0

    def describe(self, units: Layer, winner: int) -> str:
        """Say that there is no winner, for a printed `Step`."""
        return "There is no winner to pick: the output is the answer."

    def __str__(self) -> str:
        return "the output is the answer"


class LeastMeanSquares(NamedTuple):
    """The LMS rule and its variants, which move one linear unit's output towards a real target.

    Parameters
    ----------
    kind : int
        The variant, as a position in ``("lms", "nlms", "sign-error", "sign-sign")``.
    least : float
        What NLMS adds to the input's energy, so that it never divides by zero.
    share : float
        The share of its value that each weight loses in each step, if the rule `leaks`.
    leaks : bool
        Whether the weights leak towards zero.
    power : float, default 1
        The energy of the constant input whose weight is the bias. If the rule `has_power`, the
        update of the bias is multiplied by it.
    has_power : bool, default False
        Whether `power` is in use.
    lowest, highest : float, default 0
        If the rule `waits`, it learns only while the oldest input is above `lowest` and at most
        `highest`.
    waits : bool, default False
        Whether learning waits until a delay line has filled with real readings.
    shares_update : bool, default False
        Whether the scaled update of the bias is cast to ``update``, and not to ``bias_update``.
        Models that were saved by version 0.2.0 need this.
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
        self,
        path: Path,
        units: LayerWithBiases,
        x: np.ndarray,
        winner: int,
        target: Number,
        r: Number,
    ) -> bool:
        """Compute the gain from the error, and update the weights and the bias."""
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
        leaky = ", leaky" if self.leaks else ""
        return f"least mean squares ({FILTER_RULES[self.kind]}{leaky})"

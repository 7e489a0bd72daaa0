"""The averaged perceptron, which learns with its weights and predicts with their mean.

A unit's weights are added to its totals only when they are about to change, times the steps for
which they have stood.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import Signal, Term, whole
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import copy_into, fill
from neurosim.parts.decisions import ThresholdLogic
from neurosim.parts.fields import RECALL, Additions, Learned, Path, Scratch, State, Total, Wire
from neurosim.parts.format_roles import IsFixed
from neurosim.parts.signals import bias, input_, output, weight
from neurosim.parts.units import dot_product, dot_product_and_bias

MOST_STEPS = 2**24
"""In fixed point the totals have room for so many steps. Then the mean starts anew."""
STEPS = whole(MOST_STEPS)

total, bias_total = Signal("total"), Signal("bias_total")


@equation(total.row, STEPS, weight.row)
def add_weights(sums: Term, steps: Term, w: Term) -> None:
    """Add weights for the steps that they have stood: sums[k] += steps * w[k]."""
    sums[:] = total(sums + steps * w)


@equation(bias_total, STEPS, bias)
def add_bias(sum_: Term, steps: Term, b: Term) -> Term:
    """Add a bias for the steps that it has stood: sum + steps * b."""
    return bias_total(sum_ + steps * b)


@equation(weight.row, total.row, STEPS, weight.row, STEPS, compact=True)
def mean_weights(mean: Term, sums: Term, steps: Term, w: Term, count: Term) -> None:
    """Take the mean over all steps: mean[k] = (sums[k] + steps * w[k]) / count."""
    mean[:] = weight((sums + steps * w) / count)


@equation(bias_total, STEPS, bias, STEPS)
def mean_bias(sum_: Term, steps: Term, b: Term, count: Term) -> Term:
    """Take a bias's mean over all steps: (sum + steps * b) / count."""
    return bias((sum_ + steps * b) / count)


class AveragedUnits(NamedTuple):
    """Dot-product units with the totals of their weights. Build them with `starting_at`."""

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    biases: Annotated[np.ndarray, Learned(bias, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    has_bias: bool
    totals: Annotated[np.ndarray, Total(total, per_unit=True)]
    bias_totals: Annotated[np.ndarray, Total(bias_total, per_unit=True)]
    since: Annotated[np.ndarray, State(MOST_STEPS, per_unit=True)]  # When each unit last changed.
    steps: Annotated[np.ndarray, State(MOST_STEPS)]
    means: Annotated[np.ndarray, Wire(weight, per_unit=True)]
    mean_biases: Annotated[np.ndarray, Wire(bias, per_unit=True)]
    are_fresh: Annotated[np.ndarray, Scratch(1)]  # Whether the means are those of the totals.
    x: Annotated[np.ndarray, Wire(input_)]
    # All additions together stay within what the steps allow a single one.
    additions: Annotated[int, Additions(total)] = 1
    bias_additions: Annotated[int, Additions(bias_total)] = 1
    is_bounded: Annotated[bool, IsFixed(weight)] = False

    @classmethod
    def starting_at(
        cls, weights: np.ndarray, biases: np.ndarray, has_bias: bool
    ) -> "AveragedUnits":
        """Return units with these weights, and no step yet."""
        (units, width), table, row = weights.shape, np.zeros(weights.shape), np.zeros(len(weights))
        since, steps, fresh = (np.zeros(length, np.int64) for length in (units, 1, 1))
        totals, means = (table, row, since, steps), (table, row, fresh)
        return cls(weights, biases, row, has_bias, *totals, *means, np.zeros(width))

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Keep the input, until the decision knows whether the step learns."""
        copy_into(self.x, x)

    def before_change(self, path: Path, unit: int) -> None:
        """Add a unit's weights to its totals, for the steps before this one."""
        stood = max(self.steps[0] - 1 - self.since[unit], 0)
        add_weights(path, self.totals[unit], stood, self.weights[unit])
        if self.has_bias:
            self.bias_totals[unit] = add_bias(
                path, self.bias_totals[unit], stood, self.biases[unit]
            )
        self.since[unit] += stood

    def __str__(self) -> str:
        return f"{len(self.weights)} averaged dot-product unit{'s' * (len(self.weights) > 1)}"


@inlined
def take_means(path: Path, units: AveragedUnits) -> None:
    """Fill the means. Before any step they are the weights."""
    count = max(units.steps[0], 1)
    for unit in range(len(units.weights)):
        stood = max(count - units.since[unit], 0)
        mean_weights(path, units.means[unit], units.totals[unit], stood, units.weights[unit], count)
        if units.has_bias:
            sum_ = units.bias_totals[unit]
            units.mean_biases[unit] = mean_bias(path, sum_, stood, units.biases[unit], count)
    units.are_fresh[0] = 1


@inlined
def count_step(units: AveragedUnits) -> None:
    """Count a step that learns. Totals that are full start anew."""
    if units.is_bounded and units.steps[0] >= MOST_STEPS:
        units.steps[0] = 0
        for unit in range(len(units.weights)):
            fill(units.totals[unit], 0)
            units.since[unit] = 0
            if units.has_bias:
                units.bias_totals[unit] = 0
    units.steps[0] += 1
    units.are_fresh[0] = 0


@inlined
def weigh(path: Path, units: AveragedUnits, weights: np.ndarray, biases: np.ndarray) -> None:
    """Compute every unit's sum, with some weights and biases."""
    if units.has_bias:
        dot_product_and_bias(path, units.x, weights, biases, out=units.outputs)
    else:
        dot_product(path, units.x, weights, out=units.outputs)


fire = inlined(ThresholdLogic.decide)


class AveragedThreshold(ThresholdLogic):
    """Threshold logic on the weights while learning, and on their means in prediction."""

    def decide(self, path: Path, units: Any, target: int) -> int:
        """Compute the sums, and return the winner."""
        if target != RECALL:
            count_step(units)
            weigh(path, units, units.weights, units.biases)
        else:
            if not units.are_fresh[0]:
                take_means(path, units)
            weigh(path, units, units.means, units.mean_biases)
        return fire(self, path, units, target)

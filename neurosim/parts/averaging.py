"""The averaged perceptron, which learns with its weights and predicts with their mean over time.

Adding every weight to a total in every step would be slow. So a unit's weights are added only when
they are about to change, multiplied by the number of steps for which they were unchanged.
"""

from typing import Annotated, NamedTuple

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
from neurosim.sentences import counted

MOST_STEPS = 2**24
"""In fixed point, the totals have room for this many steps. After that the mean starts anew."""
STEPS = whole(MOST_STEPS)

total, bias_total = Signal("total"), Signal("bias_total")


@equation(total.row, STEPS, weight.row)
def add_weights(sums: Term, steps: Term, w: Term) -> None:
    """Add weights to their totals, once for each step unchanged: sums[k] += steps * w[k]."""
    sums[:] = total(sums + steps * w)


@equation(bias_total, STEPS, bias)
def add_bias(sum_: Term, steps: Term, b: Term) -> Term:
    """Add a bias to its total, once for each step unchanged: sum + steps * b."""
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
    """Dot-product units that also keep the mean of their weights. Build them with `starting_at`.

    Attributes
    ----------
    weights, biases, outputs, has_bias
        As in `DotProductUnits`.
    totals, bias_totals : ndarray
        The sums of each unit's weights and bias over the steps up to `since`.
    since : ndarray of shape (units,)
        The step up to which each unit has been added to its totals.
    steps : ndarray of one int
        The number of training steps so far.
    means, mean_biases : ndarray
        The mean weights and biases, which are computed when a prediction needs them.
    are_fresh : ndarray of one int
        Whether the means are up to date.
    x : ndarray of shape (inputs,)
        The inputs of the latest sample.
    is_bounded : bool
        Whether the totals are in fixed point, and so have room for only `MOST_STEPS` steps.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    biases: Annotated[np.ndarray, Learned(bias, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    has_bias: bool
    totals: Annotated[np.ndarray, Total(total, per_unit=True)]
    bias_totals: Annotated[np.ndarray, Total(bias_total, per_unit=True)]
    since: Annotated[np.ndarray, State(MOST_STEPS, per_unit=True)]
    steps: Annotated[np.ndarray, State(MOST_STEPS)]
    means: Annotated[np.ndarray, Wire(weight, per_unit=True)]
    mean_biases: Annotated[np.ndarray, Wire(bias, per_unit=True)]
    are_fresh: Annotated[np.ndarray, Scratch(1)]
    x: Annotated[np.ndarray, Wire(input_)]
    # The steps of all additions sum to at most MOST_STEPS, so a total needs room for one addition.
    additions: Annotated[int, Additions(total)] = 1
    bias_additions: Annotated[int, Additions(bias_total)] = 1
    is_bounded: Annotated[bool, IsFixed(weight)] = False

    @classmethod
    def starting_at(
        cls, weights: np.ndarray, biases: np.ndarray, has_bias: bool
    ) -> "AveragedUnits":
        """Return units with these starting weights and biases, and with empty totals."""
        units, width = weights.shape
        return cls(
            weights=weights,
            biases=biases,
            outputs=np.zeros(units),
            has_bias=has_bias,
            totals=np.zeros((units, width)),
            bias_totals=np.zeros(units),
            since=np.zeros(units, np.int64),
            steps=np.zeros(1, np.int64),
            means=np.zeros((units, width)),
            mean_biases=np.zeros(units),
            are_fresh=np.zeros(1, np.int64),
            x=np.zeros(width),
        )

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Keep the inputs. The decision computes the sums, as it knows which weights to use."""
        copy_into(self.x, x)

    def before_change(self, path: Path, unit: int) -> None:
        """Bring a unit's totals up to date, before the rule changes its weights."""
        stood = max(self.steps[0] - 1 - self.since[unit], 0)
        add_weights(path, self.totals[unit], stood, self.weights[unit])
        if self.has_bias:
            self.bias_totals[unit] = add_bias(
                path, self.bias_totals[unit], stood, self.biases[unit]
            )
        self.since[unit] += stood

    def __str__(self) -> str:
        return counted(len(self.weights), "averaged dot-product unit")


@inlined
def take_means(path: Path, units: AveragedUnits) -> None:
    """Compute the mean weights and biases. Before any training step they equal the weights."""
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
    """Count a training step. If the totals are full, clear them first."""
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
    """Compute every unit's sum, with either the current or the mean weights and biases."""
    if units.has_bias:
        dot_product_and_bias(path, units.x, weights, biases, out=units.outputs)
    else:
        dot_product(path, units.x, weights, out=units.outputs)


fire = inlined(ThresholdLogic.decide)


class AveragedThreshold(ThresholdLogic):
    """Threshold logic that uses the current weights to learn, and the mean weights to predict."""

    def decide(self, path: Path, units: AveragedUnits, target: int) -> int:  # type: ignore[override]
        """Compute the sums, and return the winner."""
        if target != RECALL:
            count_step(units)
            weigh(path, units, units.weights, units.biases)
        else:
            if not units.are_fresh[0]:
                take_means(path, units)
            weigh(path, units, units.means, units.mean_biases)
        return fire(self, path, units, target)

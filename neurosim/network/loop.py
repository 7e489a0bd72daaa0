"""The compiled loops: one casts rows of readings, and one runs any network over samples."""

from typing import Any

import numpy as np

from neurosim.network.compiler import part_method
from neurosim.network.parts import RECALL, Number, Parts, Path
from neurosim.network.signals import input_, rate
from neurosim.numerics.codegen.primitives import borrow, prefetch, rewind, survey
from neurosim.numerics.equation import equation
from neurosim.numerics.terms import REAL, Term

AHEAD = 16
"""A sample is asked for so many steps before its turn."""


@equation(input_.row, REAL.row)
def cast_input(x: Term, scaled: Term) -> None:
    """Take in a sample."""
    x[:] = input_(scaled)


@equation(REAL)
def cast_rate(scheduled: Term) -> Term:
    """Take in a step's learning rate."""
    return rate(scheduled)


@part_method
def present(inputs: Any, path: Path, sample: np.ndarray) -> np.ndarray:
    """Return what the units see of a sample."""
    return inputs.present(path, sample)


@part_method
def respond(units: Any, path: Path, x: np.ndarray) -> None:
    """Fill the units' outputs."""
    units.respond(path, x)


@part_method
def decide(decision: Any, path: Path, units: Any, target: int) -> int:
    """Return the winner."""
    return decision.decide(path, units, target)


@part_method
def learn(
    rule: Any, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
) -> bool:
    """Change the weights, and return whether there was a lesson."""
    return rule.learn(path, units, x, winner, target, r)


@part_method
def settle(device: Any, path: Path, units: Any, taught: bool) -> None:
    """Let the device that holds the weights have its way with them."""
    device.settle(path, units, taught)


def convert(
    paths: np.ndarray,
    scaled: np.ndarray,
    samples: np.ndarray,
    extremes: np.ndarray,
    largest: float,
    learning: bool,
) -> bool:
    """Check scaled rows, widen the `extremes` of their columns, and cast them into any `samples`.

    One pass does all three, since reading the data takes longer than any of them. The result is
    false if a value is NaN or beyond `largest`.
    """
    paths, scaled, samples, extremes = borrow((paths, scaled, samples, extremes))
    path = paths[0]
    for row in range(len(scaled)):
        if not survey(scaled[row], extremes[0], extremes[1], largest):
            return False
        if not learning:
            rewind(path)
        if len(samples):
            cast_input(path, samples[row], scaled[row])
    return True


def run(
    paths: np.ndarray,
    parts: Parts,
    samples: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    rates: np.ndarray,
    winners: np.ndarray,
    outputs: np.ndarray,
) -> int:
    """Present ``samples[rows]`` in turn, and return how many of them taught something.

    Without `rates` nothing is learned, and every sample meets the generators in the same state,
    so that its answer does not depend on the others. `outputs` may have no columns.
    """
    (inputs, units, decision, rule, device), samples = borrow((parts, samples))
    path, learning, lessons = paths[0], len(rates) > 0, 0
    for step in range(len(rows)):
        if not learning:
            rewind(path)
        prefetch(samples[rows[min(step + AHEAD, len(rows) - 1)]])
        target = targets[step] if learning else RECALL
        x = present(inputs, path, samples[rows[step]])
        respond(units, path, x)
        winners[step] = winner = decide(decision, path, units, target)
        for unit in range(outputs.shape[1]):
            outputs[step, unit] = units.outputs[unit]
        if learning:
            taught = learn(rule, path, units, x, winner, target, cast_rate(path, rates[step]))
            settle(device, path, units, taught)
            lessons += taught
    return lessons

"""The learning rates that studies try."""

import math
from contextlib import suppress
from fractions import Fraction

from neurosim.learners.art_base import ResonantLearner
from neurosim.learners.online import OnlineLearner
from neurosim.study.experiment import Experiment

OCTAVES = range(-1, 6)
"""In powers of two from the rate that was set."""


def candidate_rates(experiment: Experiment, seed: int) -> list[float]:
    """Return the powers of two that a learner accepts as its rate, the nearest to its own first.

    ART has none, as slow learning is another algorithm.
    """
    model, rates = experiment.baseline(seed).model, []
    if isinstance(model, ResonantLearner) or not isinstance(model, OnlineLearner):
        return []
    for octave in sorted(OCTAVES, key=abs):
        rate = 2.0 ** (round(math.log2(model.stream_rate)) + octave)
        with suppress(ValueError):
            if not experiment.baseline(seed, learning_rate=rate).error:
                rates.append(rate)
    return rates


def spell_rate(rate: float) -> str:
    """Return a rate as people say it, such as 1/8."""
    return str(Fraction(rate) if 1 in rate.as_integer_ratio() else rate)

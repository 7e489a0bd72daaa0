"""The word length that learning needs where each may have a learning rate of its own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from neurosim.learners.faults import collect_faults
from neurosim.learners.online import OnlineLearner
from neurosim.learners.resonant import ResonantLearner
from neurosim.numerics.precision import Precision
from neurosim.study.evidence import ENOUGH, TOO_FEW, Allowance
from neurosim.study.experiment import Experiment
from neurosim.study.jobs import Runner
from neurosim.study.needs import Ladder, Rung

MODES = ("nearest_even", "stochastic")
OCTAVES = range(-1, 6)
"""The rates that are tried, in powers of two from the one that was set."""
FINALISTS, FINAL_SEEDS = 2, (1, 2)


class Tuner:
    """Chooses a rate on the rows that an experiment sets aside for that, and judges it on others.

    Parameters
    ----------
    runner : Runner
    experiment : Experiment
    allowance : Allowance
    tolerance : float
    """

    def __init__(
        self, runner: Runner, experiment: Experiment, allowance: Allowance, tolerance: float
    ) -> None:
        self.runner, self.allowance, self.tolerance = runner, allowance, tolerance
        rows = None if experiment.y is None else experiment.for_tuning()
        self.rates = candidate_rates(rows, 0) if rows else []

    def climb(
        self, precisions: Mapping[int, Precision], guess: int, as_set: Ladder | None
    ) -> Ladder:
        """Walk from a `guess` down to a width that is too few, and up to one that is enough."""
        if as_set and not self.rates:
            return as_set
        # The rate that was set is a candidate too, so where it is enough nothing is left to find.
        known = as_set.contenders[-1:] if as_set and as_set.need else []
        rungs = {rung.bits: rung for rung in known}
        guess = min([guess, *rungs])
        downwards = sorted((bits for bits in precisions if bits <= guess), reverse=True)
        upwards = [bits for bits in precisions if bits >= guess]
        for widths, end in (downwards, TOO_FEW), (upwards, ENOUGH):
            for bits in widths:
                rungs[bits] = rungs.get(bits) or self._judge(bits, precisions[bits])
                if rungs[bits].loss.verdict(self.tolerance) == end:
                    break
        return Ladder(rungs.values(), self.tolerance)

    def _judge(self, bits: int, precision: Precision) -> Rung:
        settings = {"learning_rate": self._choose(precision)} if self.rates else {}
        formats: list[dict[str, str]] = []

        def losses(seeds: list[int]) -> list[float]:
            runs = self.runner.map(_loss, [(seed, precision, settings) for seed in seeds], "Tuning")
            formats.extend(run["formats"] for run in runs)
            return [run["loss"] for run in runs if run["has_twin"]]

        loss = self.allowance.settle(losses, self.tolerance)
        return Rung(bits, loss, {"precision": precision, **settings}, formats)

    def _choose(self, precision: Precision) -> float:
        """Try each rate once, and the best again. The nearest to the one set wins a tie."""
        totals = dict.fromkeys(self.rates, 0.0)
        for seeds, kept in ((0,), FINALISTS), (FINAL_SEEDS, 1):
            tasks = [(seed, precision, rate) for rate in totals for seed in seeds]
            for (*_, rate), run in zip(
                tasks, self.runner.map(_score, tasks, "Tuning"), strict=True
            ):
                totals[rate] += np.nan_to_num(run["score"], nan=-np.inf)
            totals = dict(sorted(totals.items(), key=lambda entry: -entry[1])[:kept])
        return next(iter(totals))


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


def _score(experiment: Experiment, seed: int, precision: Precision, rate: float) -> dict[str, Any]:
    return {"score": experiment.for_tuning().trial(seed, precision, learning_rate=rate).score}


def _loss(
    experiment: Experiment, seed: int, precision: Precision, settings: dict[str, Any]
) -> dict[str, Any]:
    trials = experiment.baseline(seed), experiment.trial(seed, precision, **settings)
    with collect_faults():
        twin, own = (experiment.score_beside_tuning(t) if settings else t.score for t in trials)
    return {"loss": twin - own, "has_twin": not math.isnan(twin), "formats": trials[1].formats}

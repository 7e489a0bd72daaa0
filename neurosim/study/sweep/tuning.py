"""The word length that learning needs where each may have a learning rate of its own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.formats.precision import Precision
from neurosim.study.evidence import ENOUGH, TOO_FEW, Allowance
from neurosim.study.experiment import Experiment
from neurosim.study.jobs import Runner
from neurosim.study.rates import candidate_rates
from neurosim.study.sweep.needs import Ladder, Rung
from neurosim.training.warnings import collect_faults

MODES = ("nearest_even", "stochastic")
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
        self._judged: dict[str, Any] = {}  # A precision's settings, formats and losses so far.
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
        for rung in Ladder(rungs.values(), self.tolerance).contenders:
            if Ladder(rungs.values(), self.tolerance).is_vague and rung not in known:
                rungs[rung.bits] = self._judge(rung.bits, precisions[rung.bits], vague=True)
        return Ladder(rungs.values(), self.tolerance)

    def _judge(self, bits: int, precision: Precision, vague: bool = False) -> Rung:
        if (key := repr(precision)) not in self._judged:
            settings = {"learning_rate": self._choose(precision)} if self.rates else {}
            self._judged[key] = settings, [], []
        settings, formats, found = self._judged[key]

        def losses(seeds: list[int]) -> list[float]:
            runs = self.runner.map(_loss, [(seed, precision, settings) for seed in seeds], "Tuning")
            formats.extend(run["formats"] for run in runs)
            return [run["loss"] for run in runs if run["has_twin"]]

        loss = self.allowance.settle(losses, self.tolerance, found, vague)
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


def _score(experiment: Experiment, seed: int, precision: Precision, rate: float) -> dict[str, Any]:
    return {"score": experiment.for_tuning().trial(seed, precision, learning_rate=rate).score}


def _loss(
    experiment: Experiment, seed: int, precision: Precision, settings: dict[str, Any]
) -> dict[str, Any]:
    trials = experiment.baseline(seed), experiment.trial(seed, precision, **settings)
    with collect_faults():
        twin, own = (experiment.score_beside_tuning(t) if settings else t.score for t in trials)
    return {"loss": twin - own, "has_twin": not math.isnan(twin), "formats": trials[1].formats}

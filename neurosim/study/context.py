"""What puts a study's figures into context: the baseline, and float64 at its best."""

from __future__ import annotations

from dataclasses import dataclass

from neurosim.study import tuning
from neurosim.study.candidates import Candidate
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import TRUSTED_SEEDS
from neurosim.study.runs import Setup

MUCH = 2
"""A score is much better if it is ahead by so many times the tolerance."""
LEAST_SKILL = 0.1
"""A model hardly beats the baseline if it mends less than this share of the baseline's errors."""


@dataclass(frozen=True)
class Context:
    """The scores beside which a study's answers are to be read.

    Attributes
    ----------
    baseline : float
        The score of a model that ignores its inputs.
    best_float : Candidate or None
        Float64 with its best settings, judged against float64 as set; None if none were searched.
    """

    baseline: float
    best_float: Candidate | None = None

    @classmethod
    def of(cls, evaluator: Evaluator, tune: bool = True) -> Context:
        """Measure the baseline and, if asked, search the settings of float64."""
        baseline = evaluator.experiment.baseline(evaluator.plan.first)
        if not (tune and (options := tuning.options(evaluator, Setup()))):
            return cls(baseline)
        best = tuning.best_settings(evaluator, Setup(own=options[0]), options)
        return cls(baseline, evaluator.judge(best, _may_be_much_better))

    @property
    def has_much_better_settings(self) -> bool:
        """Whether other settings are shown to beat the given ones, and by much."""
        best = self.best_float
        return bool(best and best.loss.high < 0 and -best.loss.mean > MUCH * best.tolerance)


def _may_be_much_better(candidate: Candidate) -> bool:
    loss = candidate.loss
    is_unclear = loss.seeds < TRUSTED_SEEDS or loss.high >= 0
    return is_unclear and -loss.mean > candidate.tolerance and loss.seeds < 4 * TRUSTED_SEEDS

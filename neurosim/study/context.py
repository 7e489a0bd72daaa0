"""Two scores that put a study's answers into context: the baseline, and float64 at its best."""

from __future__ import annotations

from dataclasses import dataclass

from neurosim.study import tuning
from neurosim.study.candidates import Candidate
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import TRUSTED_SEEDS
from neurosim.study.runs import Setup

MUCH_BETTER = 2
"""A score is much better than another if it is ahead by this many times the tolerance."""
LEAST_SKILL = 0.1
"""A model hardly beats the baseline if it avoids less than this share of the baseline's errors."""


@dataclass(frozen=True)
class Context:
    """The scores with which a reader should compare a study's answers.

    Attributes
    ----------
    baseline : float
        The score of a model that ignores its inputs.
    best_float : Candidate or None
        Float64 with its best settings, judged against float64 with the user's settings. It is None
        if no settings were searched.
    """

    baseline: float
    best_float: Candidate | None = None

    @classmethod
    def of(cls, evaluator: Evaluator, tune: bool = True) -> Context:
        """Measure the baseline and, if asked, search the settings of float64."""
        baseline = evaluator.experiment.baseline(evaluator.plan.first)
        options = tuning.options(evaluator, Setup()) if tune else []
        if not options:
            return cls(baseline)
        best = tuning.best_settings(evaluator, Setup(own=options[0]), options)
        return cls(baseline, evaluator.judge(best, _may_be_much_better))

    @property
    def has_much_better_settings(self) -> bool:
        """Whether other settings are shown to score much higher than the user's."""
        best = self.best_float
        if best is None:
            return False
        return best.loss.high < 0 and -best.loss.mean > MUCH_BETTER * best.tolerance


def _may_be_much_better(candidate: Candidate) -> bool:
    """Tell whether some settings seem to beat the user's, but need more seeds to show it."""
    loss = candidate.loss
    is_unclear = loss.seeds < TRUSTED_SEEDS or loss.high >= 0
    return is_unclear and -loss.mean > candidate.tolerance and loss.seeds < 4 * TRUSTED_SEEDS

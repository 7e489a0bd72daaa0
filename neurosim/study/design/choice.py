"""Choosing the design among the contenders: the finalists, their final training, and the checks.

The test rows play no part in this choice.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.hardware.chips.resources import WORDS, Resources
from neurosim.study.design.budget import Budget
from neurosim.study.design.field_settings import FieldPlan, field_score, one_point
from neurosim.study.design.field_trials import FieldTrials
from neurosim.study.design.search import (
    CANNOT_LEARN,
    FAILS_TO_TRAIN,
    FALLS_SHORT,
    MISSES_CLOCK,
    ONE_ANSWER,
    Contender,
    DesignSearch,
)
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.scores import Score
from neurosim.training.warnings import collect_faults

FINALISTS, FINALISTS_WITH_GROUPS = 6, 15
"""Groups differ so much that first scores rank models only roughly, so they get more finalists."""
MOST_ROUNDS = 4
"""If no finalist passes, the next best models become finalists, in up to this many rounds."""
MOST_SHORTFALL = 2
"""A retrained model may score this many tolerances less on its own rows than in the search."""
MOST_LONG_TERM_LOSS = 2
"""Learning the training rows for a long time may lower their score by this many points."""
MOST_OVERESTIMATE = 1.3
"""A model that the formulas put at up to this share of the flash or LUTs may fit when measured."""


class Choice(NamedTuple):
    """A contender that was retrained on all rows but the test rows, and has passed every check.

    Attributes
    ----------
    contender : Contender
    trial : Trial
        The retrained model, set to learn as the `plan` says, and its score on the test rows.
    plan : FieldPlan or None
        How the model goes on learning, or None if it only predicts.
    resources : Resources
        What the model takes of the chip, as measured if the tools are installed.
    hoped_score : float
        The lower of its score in the search and its score on the rows that it was retrained on.
    budget : Budget
        The budget that the model keeps to, which may be one for a design that only predicts.
    """

    contender: Contender
    trial: Trial
    plan: FieldPlan | None
    resources: Resources
    hoped_score: float
    budget: Budget

    @property
    def ranking_score(self) -> float:
        """The score by which choices are compared, which includes the bonus for adapting."""
        return self.hoped_score + self.contender.bonus


def choose(
    search: DesignSearch, tried: list[Contender], whole: Experiment, score: Score, budget: Budget
) -> Choice | None:
    """Return the best contender that passes every check, or None if none does.

    `whole` is the experiment on all rows, and `score` is the score that the search went by.
    """
    waiting = [contender for contender in tried if contender.fits]
    waiting.sort(key=lambda contender: (-contender.score, contender.memory_bytes))
    count = FINALISTS if whole.groups is None else FINALISTS_WITH_GROUPS
    rounds: list[list[Contender]] = []
    while waiting and len(rounds) < MOST_ROUNDS:
        finalists, waiting = _split_off_finalists(waiting, count)
        rounds.append(finalists)
    for finalists in [*rounds, _slightly_too_large(tried, budget)]:
        search.judge(finalists)
        ranked = [finalist for finalist in finalists if not finalist.fault]
        ranked.sort(key=lambda finalist: (-finalist.ranking_score, finalist.memory_bytes))
        if best := best_retrained(ranked, whole, score, budget):
            return best
    return None


def best_retrained(
    ranked: list[Contender], whole: Experiment, score: Score, budget: Budget
) -> Choice | None:
    """Retrain finalists in turn until one keeps its score, and return the best that has passed."""
    best: Choice | None = None
    for finalist in ranked:
        if best and best.ranking_score >= finalist.ranking_score:
            break
        choice = _retrain(finalist, whole, score, budget)
        if choice is None:
            continue
        if best is None or choice.ranking_score > best.ranking_score:
            best = choice
        if choice.hoped_score >= finalist.expected_score - MOST_SHORTFALL * score.tolerance(None):
            break
        finalist.fault = FALLS_SHORT
    return best


def why_nothing_is_chosen(tried: list[Contender], budget: Budget) -> str:
    """Return the message that says why there is no design, and what the user can do."""
    if not tried:
        return "no learner can be trained on these rows: try another scale, such as minmax"
    clocks = [contender.figures["mhz"] for contender in tried if contender.fault == MISSES_CLOCK]
    if clocks:
        return (
            f"no core that was routed meets the clock: the fastest runs at {max(clocks):g} MHz. "
            "Give a slower clock with --clock, or as the target's clock_mhz"
        )
    if any(contender.fits for contender in tried):
        return (
            "every model that fits gives one answer for all rows, or fails to train: check that "
            "the features vary, or raise the budget"
        )
    nearest = min(tried, key=lambda contender: budget.excess(contender.figures))
    resource = budget.excess(nearest.figures).resource
    cure = "Ask for fewer samples a second" if resource.endswith("cycles") else "Raise the budget"
    if budget.learns:
        cure += ", or ask for a design that only predicts (--no-learn, or learn=False)"
    return (
        f"nothing fits {budget.limits[resource]:,} {WORDS[resource]} on {budget.chip.name}: the "
        f"model that comes nearest ({type(nearest.model).__name__}) takes about "
        f"{nearest.figures[resource]:,}. {cure}"
    )


def _split_off_finalists(
    ranked: list[Contender], count: int
) -> tuple[list[Contender], list[Contender]]:
    """Divide contenders into the finalists and the rest.

    The finalists are the best `count`, and also the best of each learner, which may adapt better.
    """
    finalists, rest, learners = [], [], set()
    for place, contender in enumerate(ranked):
        if place < count or contender.setup.learner not in learners:
            finalists.append(contender)
        else:
            rest.append(contender)
        learners.add(contender.setup.learner)
    return finalists, rest


def _slightly_too_large(tried: list[Contender], budget: Budget) -> list[Contender]:
    """Return a few models that only an inexact formula has ruled out, with the smallest first."""
    doubtful = []
    for contender in sorted(tried, key=lambda contender: budget.excess(contender.figures)):
        share, resource = budget.excess(contender.figures)
        if not contender.fits and share < MOST_OVERESTIMATE and resource in ("flash_bytes", "luts"):
            doubtful.append(contender)
    return doubtful[:FINALISTS]


def _retrain(finalist: Contender, whole: Experiment, score: Score, budget: Budget) -> Choice | None:
    """Train a finalist on all rows but the test rows, and check it.

    If it fails a check, return None, and note the reason in the finalist's ``fault`` or ``fits``.
    """
    trial = finalist.setup.trial(whole, 0)
    if trial.error:
        finalist.fault = FAILS_TO_TRAIN
        return None
    X, _, y, _ = whole.split(0)
    with collect_faults():
        answers = trial.model.predict(X)
        hoped_score = min(finalist.expected_score, score(trial.model, X, y, answers))
    if len(np.unique(answers)) == 1 and not score.of_novelty:
        finalist.fault = ONE_ANSWER
        return None

    finalist.fault = CANNOT_LEARN  # This stays only if there is no plan to try.
    for plan in _lasting_plans(finalist, trial, whole, score) if budget.learns else [None]:
        final = trial
        if plan is not None:
            final = replace(whole.altered(trial, plan.setting.applied_to), faults=trial.faults)
        resources = budget.measure(final.model)
        finalist.figures, finalist.fault = resources.figures, ""
        finalist.fits = budget.allows(resources)
        if finalist.fits:
            return Choice(finalist, final, plan, resources, hoped_score, budget)
        if not resources.beyond(budget.limits):
            finalist.fault = MISSES_CLOCK
    return None


def _lasting_plans(
    finalist: Contender, trial: Trial, whole: Experiment, score: Score
) -> Iterator[FieldPlan]:
    """Yield the best plan with which the retrained model keeps its score over a long life.

    If that plan rounds stochastically, also yield the best one that does not. It takes less of the
    chip, and so may fit where the first does not.
    """
    score = field_score(whole.model, score)
    with collect_faults():
        trials = FieldTrials(whole, trial, score)
    has_stochastic_plan = False
    for plan in finalist.plans:
        if has_stochastic_plan and plan.setting.is_stochastic:
            continue
        try:
            with collect_faults():
                loss = trials.long_term_loss(plan.setting.applied_to(trial.model))
        except (DivergenceError, PrecisionError):
            continue
        if loss <= MOST_LONG_TERM_LOSS * one_point(score):
            yield plan
            if not plan.setting.is_stochastic:
                return
            has_stochastic_plan = True

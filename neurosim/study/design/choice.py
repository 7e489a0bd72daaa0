"""Which entry ships: its final fit, and its checks. The confirming rows play no part in those."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.hardware.chips.resources import WORDS, Resources
from neurosim.study.design.candidates import Budget
from neurosim.study.design.field_settings import FieldPlan, field_score, trials_for, unit_of
from neurosim.study.design.search import CANNOT_LEARN, Entry, Search
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.scores import Score
from neurosim.training.warnings import collect_faults

FINALISTS, FINALISTS_WITH_GROUPS = 6, 15
"""Groups differ by so much that a first look ranks models only roughly."""
MOST_ROUNDS = 4
"""Where no finalist can ship, the next best models are judged, up to so many times."""
MOST_SHORTFALL = 2
"""By so many tolerances a final fit may score less on its own rows than it did in the search."""
MOST_WEAR = 2
"""How many points, or decibels, long learning on the training rows may cost their score."""
MISSES_CLOCK = "misses the clock"
DOUBT = 1.3
"""What the formula puts so far over a budget of flash or LUTs may fit when it is measured."""


class Choice(NamedTuple):
    """An entry that has been trained on all rows but the confirming ones, and may ship.

    Attributes
    ----------
    entry : Entry
    trial : Trial
        Its model is set as the `plan` says.
    plan : FieldPlan or None
        None for a design that only predicts.
    taken : Resources
    score : float
        What can be hoped for: no more than in the search, nor than on the rows of the fit.
    budget : Budget
        The one that it keeps to, which may be that of a design that only predicts.
    """

    entry: Entry
    trial: Trial
    plan: FieldPlan | None
    taken: Resources
    score: float
    budget: Budget


def choose(
    search: Search, tried: list[Entry], whole: Experiment, score: Score, budget: Budget
) -> Choice | None:
    """Return the best of some entries that passes its checks, if any does."""
    waiting = sorted((e for e in tried if e.fits), key=lambda e: (-e.score, e.memory_bytes))
    count = FINALISTS if whole.groups is None else FINALISTS_WITH_GROUPS
    rounds: list[list[Entry]] = []
    while waiting and len(rounds) < MOST_ROUNDS:
        rounds.append(finalists := _finalists(waiting, count))
        waiting = [entry for entry in waiting if not any(entry is each for each in finalists)]
    for finalists in [*rounds, _near_misses(tried, budget)]:
        search.judge(finalists)
        ranked = sorted(finalists, key=lambda entry: (-entry.worth, entry.memory_bytes))
        if best := best_fit([entry for entry in ranked if not entry.fault], whole, score, budget):
            return best
    return None


def best_fit(ranked: list[Entry], whole: Experiment, score: Score, budget: Budget) -> Choice | None:
    """Train entries in turn until one holds its score, and return the best that may ship."""
    best = None
    for entry in ranked:
        if best and best.score + best.entry.bonus >= entry.worth:
            break
        if (choice := _final_fit(entry, whole, score, budget)) is None:
            continue
        if best is None or choice.score + entry.bonus > best.score + best.entry.bonus:
            best = choice
        if choice.score >= entry.expected_score - MOST_SHORTFALL * score.tolerance(None):
            break
        entry.fault = "falls short"
    return best


def why_nothing_ships(tried: list[Entry], budget: Budget) -> str:
    """Say why no entry was chosen, and what the user can do."""
    if not tried:
        return "no learner can be trained on these rows: check the scale"
    if any(entry.fault == MISSES_CLOCK for entry in tried):
        fastest = max(entry.figures["mhz"] for entry in tried if entry.fault == MISSES_CLOCK)
        return f"no core that was routed meets the clock: the fastest runs at {fastest:g} MHz"
    if any(entry.fits for entry in tried):
        return (
            "every model that fits gives one answer for all rows, or fails to train: check that "
            "the features vary, or raise the budget"
        )
    nearest = min(tried, key=lambda entry: budget.excess(entry.figures))
    name, learner = budget.excess(nearest.figures)[1], type(nearest.model).__name__
    cure = ". A design that only predicts (--no-learn) takes less" if budget.learns else ""
    return (
        f"nothing fits {budget.limits[name]:,} {WORDS[name]} on {budget.chip.name}: the smallest "
        f"model, a {learner}, takes about {nearest.figures[name]:,}{cure}"
    )


def _finalists(ranked: list[Entry], count: int) -> list[Entry]:
    """Return the first few entries, and the first of each learner, which may adapt better."""
    finalists, learners = [], set()
    for place, entry in enumerate(ranked):
        if place < count or entry.setup.learner not in learners:
            finalists.append(entry)
        learners.add(entry.setup.learner)
    return finalists


def _near_misses(tried: list[Entry], budget: Budget) -> list[Entry]:
    """Return a few models that only a formula has ruled out, the nearest first."""
    doubtful = []
    for entry in sorted(tried, key=lambda entry: budget.excess(entry.figures)):
        share, name = budget.excess(entry.figures)
        if not entry.fits and share < DOUBT and name in ("flash_bytes", "luts"):
            doubtful.append(entry)
    return doubtful[:FINALISTS]


def _final_fit(entry: Entry, whole: Experiment, score: Score, budget: Budget) -> Choice | None:
    """Train an entry for shipping, or note in it why it cannot ship."""
    trial = entry.setup.trial(whole, 0)
    if trial.error:
        entry.fault = "fails to train"
        return None
    X, _, y, _ = whole.split(0)
    with collect_faults():
        answers = trial.model.predict(X)
        own_score = min(entry.expected_score, score(trial.model, X, y, answers))
    if len(np.unique(answers)) == 1 and not score.of_novelty:
        entry.fault = "gives one answer"
        return None
    ways = _lasting_plans(entry, trial, whole, score) if budget.learns else [None]
    entry.fault = CANNOT_LEARN
    for plan in ways:
        shipped = trial
        if plan is not None:
            shipped = replace(whole.altered(trial, plan.setting.given_to), faults=trial.faults)
        taken = budget.measure(shipped.model)
        entry.figures, entry.fits, entry.fault = taken.figures, budget.holds(taken), ""
        if entry.fits:
            return Choice(entry, shipped, plan, taken, own_score, budget)
        if not taken.beyond(budget.limits):
            entry.fault = MISSES_CLOCK
    return None


def _lasting_plans(
    entry: Entry, trial: Trial, whole: Experiment, score: Score
) -> Iterator[FieldPlan]:
    """Yield the best plan under which long learning keeps the score.

    If that rounds stochastically, the best that does not follows, since it takes less of a chip.
    """
    judge, plans = field_score(whole.model, score), list(entry.plans)
    with collect_faults():
        trials = trials_for(whole, trial, judge)
    while plans:
        plan = plans.pop(0)
        try:
            with collect_faults():
                wear = trials.wear(plan.setting.given_to(trial.model))
        except (DivergenceError, PrecisionError):
            continue
        if wear <= MOST_WEAR * unit_of(judge):
            yield plan
            if not plan.setting.is_stochastic:
                return
            plans = [other for other in plans if not other.setting.is_stochastic]

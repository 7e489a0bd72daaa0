"""The search for good settings, which is the same for float64 and for every word length."""

from __future__ import annotations

import inspect
import math
from dataclasses import replace

from neurosim.study.evaluator import Evaluator
from neurosim.study.experiment import Experiment, Rows
from neurosim.study.placing import blueprint_of, place
from neurosim.study.runs import Settings, Setup

RATE = "learning_rate"


def options(evaluator: Evaluator, start: Setup) -> list[Settings]:
    """Return the settings to choose among, the user's first, or nothing if there is no choice.

    They are the learner's variants, each at several learning rates. Only parameters that the user
    left at their defaults may change. Each option names all the parameters that are searched.
    """
    experiment = evaluator.experiment.with_model(start.learner, start.shared)
    if experiment.y is None:  # Without labels, nothing tells which settings are better.
        return []
    free = _free_parameters(experiment)
    variants: list[Settings] = [{}]
    for variant in experiment.model.variants():
        allowed = {name: value for name, value in variant.items() if name in free}
        if allowed not in variants:
            variants.append(allowed)
    given = {name: free[name] for variant in variants for name in variant}
    found = []
    for variant in variants:
        rate = rate_of(evaluator, replace(start, own=variant)) if RATE in free else None
        factors = experiment.model.rate_factors
        if rate and factors:
            found += [given | variant | {RATE: times(rate, factor)} for factor in factors]
        else:
            found.append(given | variant)
    return found if len(found) > 1 else []


def best_settings(
    evaluator: Evaluator, start: Setup, settings: list[Settings], rows: Rows = Rows.CHOOSING
) -> Setup:
    """Return `start` with the best of some `settings`, or unchanged if none clearly beats it.

    Every option gets one quick run. The best two then compete with `start`, and with the best
    option at half and at twice its rate.
    """
    leader, second, *_ = evaluator.ranked(
        [replace(start, own=own) for own in settings], Rows.SCREENING
    )
    finalists = [start, leader, second]
    if rate := leader.own.get(RATE):
        finalists += [
            replace(leader, own=leader.own | {RATE: rate * factor}) for factor in (0.5, 2)
        ]
    return evaluator.best_of([finalists], rows)[0]


def tune(evaluator: Evaluator, start: Setup, settings: list[Settings]) -> Setup:
    """Return `start` with explicit formats, and with the best of some `settings` for them.

    Settings are searched only if the setup scores below float64. New settings may call for other
    binary points, so these are then placed again.
    """
    [placed] = place(evaluator, [start])
    if not settings or all(evaluator.keep_up([placed])):
        return placed
    best = best_settings(evaluator, placed, settings)
    if best.settings == placed.settings or all(evaluator.keep_up([best])):
        return best
    [placed_anew] = place(evaluator, [best.at(start.precision)])
    return evaluator.best_of([[best, placed_anew]])[0]


def rate_of(evaluator: Evaluator, setup: Setup) -> float | None:
    """Return the learning rate of a setup, which by default may depend on the data."""
    blueprint = blueprint_of(evaluator, setup)
    return None if blueprint is None else blueprint.learning_rate


def times(rate: float, factor: float) -> float:
    """Return a rate times a factor, rounded to a power of two unless the factor is 1."""
    return rate if factor == 1 else 2.0 ** round(math.log2(rate * factor))


def _free_parameters(experiment: Experiment) -> Settings:
    """Return the parameters that a search may change, with their default values."""
    given = experiment.model.get_params(deep=False)
    defaults = inspect.signature(type(experiment.model)).parameters
    free = {
        name: value for name, value in given.items() if repr(value) == repr(defaults[name].default)
    }
    if experiment.pretrain:  # The model is trained already, and only adapts at another rate.
        return {name: value for name, value in free.items() if name == RATE}
    if experiment.chunk_size:  # A stream learns at a constant rate.
        free.pop("schedule", None)
    return free

"""The rate and the rounding with which a design goes on learning, chosen by field trials."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.names import layer_of, role_of
from neurosim.learners.fuzzy_artmap import FuzzyARTMAP
from neurosim.stages.window import Window
from neurosim.study.design.factors import factor_bits
from neurosim.study.design.field_trials import FieldTrials, Order, Outcome
from neurosim.study.design.rare_classes import WeightedAccuracy
from neurosim.study.evaluator import LEAD
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.runs import Run
from neurosim.study.scores import TOLERANCE, Score
from neurosim.study.signals import own_name
from neurosim.training.warnings import collect_faults

HALVINGS = range(-1, 10)
"""The rates to try are the training rate, halved so many times."""
MOST_STOCHASTIC_BITS = 12
"""Wider weights keep small updates without the cost of stochastic rounding."""
MOST_FORGETTING, MOST_HARM = 1.5, 1
"""How many points, or decibels, field learning may cost the training rows, and the new rows."""
LEAST_REGAINED = 0.2
"""A model can learn if it wins back this share of what a drift has cost, or gains on new rows."""


class FieldSetting(NamedTuple):
    """A learning rate, which is None where it cannot be changed, and how updates are rounded."""

    rate: float | None
    is_stochastic: bool

    def given_to(self, model: Any) -> Any:
        """Return a copy of a trained model that gives the same answers, and learns in this way.

        Like a device, it takes rows in their order, and clips readings beyond its scale. Its
        learning rule multiplies only narrow signals.
        """
        model = model.with_strays_clipped().set_params(shuffle=False)
        if self.rate is not None:
            model.set_params(learning_rate=self.rate)
        formats = model.precision_
        named: dict[str, Any] = {
            own_name(name, formats): bits for name, bits in factor_bits(model.network_).items()
        }
        for name, form in formats.items():
            is_learned = role_of(name) in ("weight", "bias")
            if is_learned and self.is_stochastic and _learns(model, name):
                named[own_name(name, formats)] = str(replace(form, rounding="stochastic"))
            elif is_learned or name in model.network_.blueprint.word_signals:
                named[own_name(name, formats)] = str(form)
        with collect_faults():
            return model.with_precision(named)


class FieldPlan(NamedTuple):
    """A setting, its mean outcome in the search, and by how much that makes a model better."""

    setting: FieldSetting
    outcome: Outcome
    merit: float


def field_score(model: Any, score: Score) -> Score:
    """Return the score of field trials. A user's scorer may fail on the few rows of a visit."""
    return score if isinstance(score, WeightedAccuracy) else Score(model, normal=score.normal)


def unit_of(score: Score) -> float:
    """Return one point of a share, or one decibel."""
    return 1.0 if score.of_values else TOLERANCE


def held_groups(experiment: Experiment, seed: int) -> np.ndarray | None:
    """Return the group of each row that scores a seed, if those rows have groups."""
    if experiment.test is not None:
        return experiment.other_groups.get("test")
    return None if experiment.groups is None else experiment.groups[experiment.rows_of(seed)[1]]


def trials_for(experiment: Experiment, trial: Trial, score: Score) -> FieldTrials:
    """Return the field trials of a model, on the rows that its seed holds out."""
    split, groups = experiment.split(trial.seed), held_groups(experiment, trial.seed)
    overlap = int(experiment.is_ordered)
    if isinstance(window := experiment.stage, Window):
        overlap = math.ceil(window.length / window.hop) - 1
    return FieldTrials(trial.model, split, groups, Order(experiment.is_ordered, overlap), score)


def try_settings(experiment: Experiment, trial: Trial) -> list[list[Any]]:
    """Return each setting that a trained model can take with its outcome, as plain values."""
    found = []
    with collect_faults():
        trials = trials_for(experiment, trial, field_score(trial.model, experiment.score))
        for setting in _settings(trial.model):
            try:
                found.append([*setting, *trials.outcome(setting.given_to(trial.model))])
            except (DivergenceError, PrecisionError):
                continue
    return found


def plans_from(runs: list[Run], score: Score, has_groups: bool) -> list[FieldPlan]:
    """Return the settings that learn and do no harm, by their mean over some runs, best first."""
    outcomes: dict[FieldSetting, list[Any]] = {}
    for run in runs:
        for rate, is_stochastic, *outcome in run.figures["field"]:
            outcomes.setdefault(FieldSetting(rate, is_stochastic), []).append(outcome)
    unit, plans = unit_of(score), []
    for setting, own in outcomes.items():
        outcome = Outcome(*np.mean(own, axis=0).tolist())
        is_safe = outcome.forgetting <= MOST_FORGETTING * unit and outcome.gain >= -MOST_HARM * unit
        if len(own) == len(runs) and is_safe and _shows_learning(outcome, unit):
            merit = outcome.net_gain
            if not has_groups:  # Rows like the training rows have little to teach.
                merit += outcome.regained
            cost = LEAD * unit if setting.is_stochastic else 0
            plans.append(FieldPlan(setting, outcome, merit - cost))
    return sorted(plans, key=lambda plan: -plan.merit)


def _shows_learning(outcome: Outcome, unit: float) -> bool:
    if outcome.gain >= 2 * unit:
        return True
    return outcome.regained > max(LEAST_REGAINED * outcome.drift_loss, 0)


def _settings(model: Any) -> Iterator[FieldSetting]:
    rates: list[float | None] = [None]
    if not isinstance(model, FuzzyARTMAP):  # Its slow learning is another algorithm.
        start = 2.0 ** round(math.log2(model.stream_rate))
        rates = [start / 2**halvings for halvings in HALVINGS]
    for rate in rates:
        yield FieldSetting(rate, False)
        if rate and model.precision_["weight"].bits <= MOST_STOCHASTIC_BITS:
            yield FieldSetting(rate, True)


def _learns(model: Any, signal: str) -> bool:
    """Tell whether a signal belongs to a layer that is not frozen."""
    frozen = model.network_.parts.layer_names[: getattr(model, "frozen", 0)]
    return layer_of(signal) not in frozen

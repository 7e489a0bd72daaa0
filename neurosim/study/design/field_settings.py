"""Choosing the rate and the rounding with which a design goes on learning on the chip.

A *point* here is one per cent of a share such as accuracy, or one decibel for a regressor.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.names import layer_of, role_of
from neurosim.learners.base import Learner
from neurosim.study.design.factors import narrowed_factors
from neurosim.study.design.field_trials import FieldEffect, FieldTrials
from neurosim.study.design.rare_classes import WeightedAccuracy
from neurosim.study.evaluator import LEAD
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.runs import Run
from neurosim.study.scores import TOLERANCE, Score
from neurosim.study.signals import own_name
from neurosim.training.warnings import collect_faults

RATE_HALVINGS = range(-1, 10)
"""The rates to try are the training rate, halved each of these numbers of times."""
MOST_STOCHASTIC_BITS = 12
"""Wider weights keep small updates without the cost of stochastic rounding."""
MOST_FORGETTING = 1.5
"""Adapting to a new user may lower the score of the training rows by this many points."""
MOST_HARM = 1
"""Adapting to a new user may lower the score of that user's other rows by this many points."""
CLEAR_GAIN, LEAST_REGAINED = 2, 0.2
"""Learning is of use if a new user gains this many points, or this share of a drift is won back."""


class FieldSetting(NamedTuple):
    """How a model learns on the chip: at which `rate`, and whether it rounds stochastically.

    A rate of None leaves the model's own rate as it is.
    """

    rate: float | None
    is_stochastic: bool

    def applied_to(self, model: Learner) -> Learner:
        """Return a copy of a trained model that gives the same answers, but learns in this way.

        Like a device, the copy takes rows in their order, and clips readings beyond its scale. The
        signals that its learning rule multiplies are narrowed.
        """
        model = model.with_strays_clipped().set_params(shuffle=False)
        if self.rate is not None:
            model.set_params(learning_rate=self.rate)
        formats = model.precision_
        by_signal: dict[str, int | str] = {**narrowed_factors(model.network_)}
        for signal, signal_format in formats.items():
            is_learned = role_of(signal) in ("weight", "bias")
            if is_learned and self.is_stochastic and not _is_frozen(model, signal):
                by_signal[signal] = str(replace(signal_format, rounding="stochastic"))
            elif is_learned or signal in model.network_.blueprint.word_signals:
                by_signal[signal] = str(signal_format)
        precision = {own_name(signal, formats): given for signal, given in by_signal.items()}
        with collect_faults():
            return model.with_precision(precision)


class FieldPlan(NamedTuple):
    """A safe setting, its mean effect in the search, and the merit by which it is ranked."""

    setting: FieldSetting
    effect: FieldEffect
    merit: float


def field_score(model: Learner, score: Score) -> Score:
    """Return the score for field trials. It is never the user's, which may fail on so few rows."""
    return score if isinstance(score, WeightedAccuracy) else Score(model, normal=score.normal)


def one_point(score: Score) -> float:
    """Return the size of one point on a score's scale: 0.01 of a share, or one decibel."""
    return 1.0 if score.of_values else TOLERANCE


def try_settings(experiment: Experiment, trial: Trial) -> list[tuple[FieldSetting, FieldEffect]]:
    """Run the field trials with each setting, and leave out settings that the model cannot take."""
    results = []
    with collect_faults():
        trials = FieldTrials(experiment, trial, field_score(trial.model, experiment.score))
        for setting in _settings_to_try(trial.model):
            try:
                results.append((setting, trials.effect(setting.applied_to(trial.model))))
            except (DivergenceError, PrecisionError):
                continue
    return results


def safe_plans(runs: list[Run], score: Score, has_groups: bool) -> list[FieldPlan]:
    """Return the settings that learn and do no harm, on average over some runs, the best first."""
    effects = defaultdict(list)
    for run in runs:
        for setting, effect in run.figures["field"]:  # A resumed run has them as plain lists.
            effects[FieldSetting(*setting)].append(effect)
    point, plans = one_point(score), []
    for setting, own in effects.items():
        effect = FieldEffect(*np.mean(own, axis=0).tolist())
        if len(own) == len(runs) and _is_harmless(effect, point) and _is_of_use(effect, point):
            merit = effect.net_gain
            if not has_groups:  # New rows that are like the training rows have little to teach.
                merit += effect.regained
            if setting.is_stochastic:  # It takes more of the chip, so it must be clearly better.
                merit -= LEAD * point
            plans.append(FieldPlan(setting, effect, merit))
    return sorted(plans, key=lambda plan: -plan.merit)


def _is_harmless(effect: FieldEffect, point: float) -> bool:
    """Tell whether learning leaves the scores of both old and new rows nearly intact."""
    return effect.forgetting <= MOST_FORGETTING * point and effect.gain >= -MOST_HARM * point


def _is_of_use(effect: FieldEffect, point: float) -> bool:
    """Tell whether learning clearly helps a new user, or wins back some of a drift."""
    wins_back = effect.regained > max(LEAST_REGAINED * effect.drift_loss, 0)
    return wins_back or effect.gain >= CLEAR_GAIN * point


def _settings_to_try(model: Learner) -> Iterator[FieldSetting]:
    """Yield each rate with nearest rounding, and for narrow weights also with stochastic."""
    # A network that grows, as ARTMAP does, learns by adding units. A lower rate would turn its
    # fast learning into another algorithm.
    if model.network_.parts.grows:
        yield FieldSetting(None, False)
        return
    nearest_power_of_two = 2.0 ** round(math.log2(model.stream_rate))
    for halvings in RATE_HALVINGS:
        rate = nearest_power_of_two / 2**halvings
        yield FieldSetting(rate, False)
        if model.precision_["weight"].bits <= MOST_STOCHASTIC_BITS:
            yield FieldSetting(rate, True)


def _is_frozen(model: Learner, signal: str) -> bool:
    """Tell whether a signal belongs to a frozen layer."""
    frozen_layers = model.network_.parts.layer_names[: getattr(model, "frozen", 0)]
    return layer_of(signal) in frozen_layers

"""Field trials: what learning on the device does to a trained model.

Training shuffles its rows, and lets a high rate fall to zero. A device learns at a constant rate,
and sees one class for a long while before it sees the next. The trials imitate that in three ways:
with a new user, with sensors that drift, and with a long life.
"""

from __future__ import annotations

import copy
import math
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurosim.learners.base import Learner
from neurosim.learners.normal_rows import normal_rows
from neurosim.stages.window import Window
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.inputs import telling_labels
from neurosim.study.scores import Score

MOST_USERS = 8
"""At most this many held-out groups each play a new user."""
MOST_ROWS = 2000
"""Forgetting and the made-up drift are measured on at most this many rows."""
DRIFT_OFFSETS = 0.25, 0.5, 1, 2
"""The made-up drifts of a sensor, in standard deviations of each feature."""
CLEAR_LOSS = 10
"""The trial takes the smallest of those drifts that costs the model this many tolerances."""
TARGET_FACTOR = 0.75
"""For a regressor, the made-up drift multiplies the targets by this factor instead."""
LONG_LIFE_PASSES = 3


class FieldRows(NamedTuple):
    """Some rows, with their labels or targets if they have any."""

    X: np.ndarray
    y: np.ndarray | None

    def at(self, positions: np.ndarray) -> FieldRows:
        """Return the rows at some positions."""
        return FieldRows(self.X[positions], None if self.y is None else self.y[positions])

    def thinned(self) -> FieldRows:
        """Return at most `MOST_ROWS` of the rows, evenly spaced and in their order."""
        count = len(self.X)
        return self.at(np.linspace(0, count - 1, min(count, MOST_ROWS)).astype(int))


class Adaptation(NamedTuple):
    """The rows that a device learns, the rows that then test it, and their score beforehand."""

    learned: FieldRows
    tested: FieldRows
    score_before: float


class FieldEffect(NamedTuple):
    """What learning in the field has done to a model. Each figure is a difference of two scores.

    Attributes
    ----------
    gain : float
        How far the score on a new user's rows has risen, after learning from that user.
    forgetting : float
        How far the score on the training rows has fallen meanwhile.
    drift_loss : float
        How far a made-up drift of the sensors lowers the score of a model that does not learn.
    regained : float
        How far that score rises again after the model has learned from drifted rows.
    """

    gain: float
    forgetting: float
    drift_loss: float
    regained: float

    @property
    def net_gain(self) -> float:
        """The gain less half of the forgetting, because a device mostly stays with its new user."""
        return self.gain - max(self.forgetting, 0) / 2


class FieldTrials:
    """The field trials of one trained model, which can be run with several ways of learning.

    Parameters
    ----------
    experiment : Experiment
    trial : Trial
        The trained model. The rows that its seed holds out play the new users, group by group.
    score : Score
        The score by which the trials are measured.
    """

    def __init__(self, experiment: Experiment, trial: Trial, score: Score) -> None:
        split = experiment.split(trial.seed)
        self._model, self._score = trial.model, score
        self._groups = held_out_groups(experiment, trial.seed)
        self._is_recording = experiment.is_ordered
        # So many rows are skipped between those that are learned and those that test.
        self._gap = 1 if experiment.is_ordered else 0
        if isinstance(experiment.stage, Window):  # Windows that share readings must not do both.
            self._gap = math.ceil(experiment.stage.length / experiment.stage.hop) - 1
        self._training = FieldRows(split.X_train, split.y_train)
        self._new = FieldRows(split.X_test, split.y_test)
        self._old = self._training.thinned()
        self._old_score = self._score_of(self._model, self._old)

    @property
    def learned_rows(self) -> int:
        """How many rows a device learns from one new user, on average."""
        return round(_mean_or_zero([len(user.learned.X) for user in self._new_users]))

    def effect(self, model: Learner) -> FieldEffect:
        """Let copies of a model adapt to each new user and to the drift, and return the effect."""
        gains, losses = [], []
        for user in self._new_users:
            adapted = self._after_learning(model, user.learned)
            gains.append(self._score_of(adapted, user.tested) - user.score_before)
            losses.append(self._old_score - self._score_of(adapted, self._old))
        drift, drift_loss = self._drift
        adapted = self._after_learning(model, drift.learned)
        regained = self._score_of(adapted, drift.tested) - drift.score_before
        return FieldEffect(_mean_or_zero(gains), _mean_or_zero(losses), drift_loss, regained)

    def long_term_loss(self, model: Learner) -> float:
        """Return how far the training rows' score falls, at worst, as they are learned again.

        Most passes mix the classes, as a long life does. The last pass is in a device's order.
        """
        mixed = self._training
        if not (self._is_recording and self._score.of_values):  # A filter's signal must not jump.
            mixed = mixed.at(np.random.default_rng(0).permutation(len(mixed.X)))
        lowest = np.inf
        for rows in [mixed] * (LONG_LIFE_PASSES - 1) + [self._in_device_order(self._training)]:
            model = self._after_learning(model, rows)
            lowest = min(lowest, self._score_of(model, self._old))
        return self._old_score - lowest

    @cached_property
    def _new_users(self) -> list[Adaptation]:
        """The rows of each held-out group. Without groups, all held-out rows are one user's."""
        groups = np.zeros(len(self._new.X)) if self._groups is None else self._groups
        users = []
        for group in pd.unique(groups)[:MOST_USERS]:
            learned, tested = self._halves(self._new.at(np.flatnonzero(groups == group)))
            if len(tested.X):
                users.append(Adaptation(learned, tested, self._score_of(self._model, tested)))
        return users

    def _halves(self, rows: FieldRows) -> tuple[FieldRows, FieldRows]:
        """Return the first half of each run of one class, and then the second halves."""
        rows = self._in_device_order(rows)
        changes: list[int] = []
        if rows.y is not None and not self._score.of_values:
            changes = list(np.flatnonzero(rows.y[1:] != rows.y[:-1]) + 1)
        first_halves, second_halves = [], []
        for start, stop in pairwise([0, *changes, len(rows.X)]):
            middle = (start + stop) // 2
            first_halves.append(np.arange(start, middle))
            second_halves.append(np.arange(middle + self._gap, stop))
        return rows.at(np.concatenate(first_halves)), rows.at(np.concatenate(second_halves))

    def _in_device_order(self, rows: FieldRows) -> FieldRows:
        """Return a recording's rows in their order, and any other rows class after class."""
        if self._is_recording or rows.y is None or self._score.of_values:
            return rows
        return rows.at(np.argsort(rows.y, kind="stable"))

    @cached_property
    def _drift(self) -> tuple[Adaptation, float]:
        """Training rows and new rows with a made-up drift, and what the drift costs the score."""
        new = self._new.thinned()
        lesson = self._in_device_order(self._old.at(np.arange(MOST_ROWS) % len(self._old.X)))
        signs = np.random.default_rng(0).choice([-1, 1], lesson.X.shape[1])
        # For normal data this is the standard deviation, but rare huge values do not sway it.
        spreads = np.ptp(np.quantile(lesson.X, [0.16, 0.84], axis=0), axis=0) / 2

        def drifted(rows: FieldRows, offset: float) -> FieldRows:
            if rows.y is not None and self._score.of_values:
                return FieldRows(rows.X, rows.y * TARGET_FACTOR)
            return FieldRows(rows.X + offset * signs * spreads, rows.y)

        usual_score = self._score_of(self._model, new)
        for offset in DRIFT_OFFSETS:
            drifted_score = self._score_of(self._model, drifted(new, offset))
            if usual_score - drifted_score >= CLEAR_LOSS * self._score.tolerance(None):
                break
        drift = Adaptation(drifted(lesson, offset), drifted(new, offset), drifted_score)
        return drift, usual_score - drifted_score

    def _after_learning(self, model: Learner, rows: FieldRows) -> Learner:
        """Return a copy of a model that has learned some rows.

        A detector learns only the normal rows, and a classifier only those of its own classes.
        """
        if rows.y is not None and self._score.of_novelty:
            rows = rows.at(np.flatnonzero(normal_rows(rows.y, self._score.normal)))
        elif rows.y is not None and self._score.of_classes:
            rows = rows.at(np.flatnonzero(np.isin(rows.y, model.classes_)))
        adapted = copy.copy(model)
        return adapted.partial_fit(rows.X, rows.y) if len(rows.X) else adapted

    def _score_of(self, model: Learner, rows: FieldRows) -> float:
        """Return a model's score on some rows."""
        truth = telling_labels(rows.y, self._score)
        return self._score(model, rows.X, truth, model.predict(rows.X))


def held_out_groups(experiment: Experiment, seed: int) -> np.ndarray | None:
    """Return the group of each row that a seed holds out, or None if those rows have no groups."""
    if experiment.test is not None:
        return experiment.other_groups.get("test")
    _, held_out = experiment.rows_of(seed)
    return None if experiment.groups is None else experiment.groups[held_out]


def group_scores(experiment: Experiment, trial: Trial) -> dict[str, float]:
    """Return a trained model's usual score, such as its accuracy, on each held-out group.

    These are the scores that a design prints. `Experiment.block_scores` differs for groups of
    unequal size, since it gives each group's contribution to the whole score.
    """
    groups = held_out_groups(experiment, trial.seed)
    if groups is None:
        return {}
    _, X, _, y = experiment.split(trial.seed)
    answers = np.asarray(trial.predictions)
    score, scores = Score(trial.model, normal=experiment.score.normal), {}
    for group in pd.unique(groups):
        own = groups == group
        scores[str(group)] = score(trial.model, X[own], None if y is None else y[own], answers[own])
    return scores


def _mean_or_zero(values: list[float]) -> float:
    return float(np.mean(values)) if values else 0.0

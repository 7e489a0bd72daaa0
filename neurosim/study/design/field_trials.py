"""What learning does to a model once it has shipped, tried as a device would meet its rows.

Training shuffles its rows, and lets a high rate fall to zero. A device learns at a constant rate,
and sees one class for a long while before it sees the next.
"""

from __future__ import annotations

import copy
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neurosim.learners.normal_rows import normal_rows
from neurosim.study.inputs import telling_labels
from neurosim.study.scores import Score
from neurosim.study.splits import Split

MOST_VISITS, MOST_ROWS = 8, 2000
"""A trial takes at most so many new groups, and its made-up parts have at most so many rows."""
OFFSETS = 0.25, 0.5, 1, 2
"""The made-up drifts of a sensor, in standard deviations of each feature."""
TARGET_GAIN = 0.75
"""A regressor's made-up drift multiplies its targets by this."""
CLEAR_LOSS = 10
"""The least drift is taken that costs a model so many tolerances."""
PASSES = 3


class Samples(NamedTuple):
    """Some rows, and their labels or targets if they have any."""

    X: np.ndarray
    y: np.ndarray | None

    def at(self, rows: np.ndarray) -> Samples:
        """Return the rows at some positions."""
        return Samples(self.X[rows], None if self.y is None else self.y[rows])


class Visit(NamedTuple):
    """The rows that a device learns from one new user, and that user's other rows."""

    learned: Samples
    tested: Samples


class Outcome(NamedTuple):
    """What field learning has done, as differences between scores.

    Attributes
    ----------
    gain : float
        How far the score of new rows has risen, after learning from rows like them.
    forgetting : float
        How far that has lowered the score of the training rows.
    drift_loss : float
        How far a made-up drift of the sensors lowers the score.
    regained : float
        How much of that loss is won back by learning from drifted rows.
    """

    gain: float
    forgetting: float
    drift_loss: float
    regained: float

    @property
    def net_gain(self) -> float:
        """The gain less half of the forgetting, as a device mostly stays with its new user."""
        return self.gain - max(self.forgetting, 0) / 2


class Order(NamedTuple):
    """How rows follow each other.

    Attributes
    ----------
    is_recorded : bool
        Whether their order is that of time. Otherwise a device is given them class after class.
    overlap : int
        How many later rows share readings with a row.
    """

    is_recorded: bool
    overlap: int


class FieldTrials:
    """The rows on which the field learning of one trained model is judged.

    Parameters
    ----------
    model : Learner
        Trained on the training rows of the `split`.
    split : Split
    groups : ndarray or None
        The group of each test row. Each group visits a device of its own.
    order : Order
    score : Score
    """

    def __init__(
        self, model: Any, split: Split, groups: np.ndarray | None, order: Order, score: Score
    ) -> None:
        self._model, self._groups, self._order, self._score = model, groups, order, score
        self._trained = Samples(split.X_train, split.y_train)
        self._new = Samples(split.X_test, split.y_test)
        self._old = self._trained.at(_evenly(len(self._trained.X)))
        self._old_score = self._score_of(model, self._old)

    @cached_property
    def _visits(self) -> list[tuple[Visit, float]]:
        """Each new group's visit, and the score of its tested rows before any learning."""
        groups = np.zeros(len(self._new.X)) if self._groups is None else self._groups
        visits = [
            self._visit(self._new.at(np.flatnonzero(groups == group)))
            for group in pd.unique(groups)[:MOST_VISITS]
        ]
        return [(v, self._score_of(self._model, v.tested)) for v in visits if len(v.tested.X)]

    @property
    def learned_rows(self) -> int:
        """How many rows a device learns in a visit, on average."""
        return round(np.mean([len(visit.learned.X) for visit, _ in self._visits] or 0))

    def outcome(self, model: Any) -> Outcome:
        """Let copies of the trained model learn, each at its own ``learning_rate``."""
        gains, losses = [], []
        for visit, before in self._visits:
            later = self._after(model, visit.learned)
            gains.append(self._score_of(later, visit.tested) - before)
            losses.append(self._old_score - self._score_of(later, self._old))
        drift, drift_score, drift_loss = self._drift
        regained = self._score_of(self._after(model, drift.learned), drift.tested) - drift_score
        gain, forgetting = float(np.mean(gains or 0)), float(np.mean(losses or 0))
        return Outcome(gain, forgetting, drift_loss, regained)

    def wear(self, model: Any) -> float:
        """Return how far long learning on the training rows lowers their score.

        Most passes mix the classes, as a long life does. The last is in a device's order.
        """
        rows = self._trained
        mixed = rows
        if not (self._order.is_recorded and self._score.of_values):  # A signal must not jump.
            mixed = rows.at(np.random.default_rng(0).permutation(len(rows.X)))
        later, lowest = model, np.inf
        for given in [mixed] * (PASSES - 1) + [self._as_met(rows)]:
            later = self._after(later, given)
            lowest = min(lowest, self._score_of(later, self._old))
        return self._old_score - lowest

    def _visit(self, rows: Samples) -> Visit:
        """Learn the first half of each recording, and test on the rest."""
        rows = self._as_met(rows)
        bounds = [0, len(rows.X)]
        if rows.y is not None and not self._score.of_values:
            bounds[1:1] = np.flatnonzero(rows.y[1:] != rows.y[:-1]) + 1
        learned, tested = [], []
        for first, stop in pairwise(bounds):
            middle = (first + stop) // 2
            learned.append(np.arange(first, middle))
            tested.append(np.arange(middle + self._order.overlap, stop))
        return Visit(rows.at(np.concatenate(learned)), rows.at(np.concatenate(tested)))

    def _as_met(self, rows: Samples) -> Samples:
        """Return rows in their recorded order, or else class after class."""
        if self._order.is_recorded or rows.y is None or self._score.of_values:
            return rows
        return rows.at(np.argsort(rows.y, kind="stable"))

    @cached_property
    def _drift(self) -> tuple[Visit, float, float]:
        """A visit with drifted sensors, the score there of a model that stays, and its loss."""
        model, new = self._model, self._new.at(_evenly(len(self._new.X)))
        lesson = self._as_met(self._old.at(np.arange(MOST_ROWS) % len(self._old.X)))
        signs = np.random.default_rng(0).choice([-1, 1], lesson.X.shape[1])
        # Unlike the standard deviation, this is not swayed by rare huge values.
        spreads = np.ptp(np.quantile(lesson.X, [0.16, 0.84], axis=0), axis=0) / 2
        before = self._score_of(model, new)

        def drift(rows: Samples, offset: float) -> Samples:
            if rows.y is not None and self._score.of_values:
                return Samples(rows.X, rows.y * TARGET_GAIN)
            return Samples(rows.X + offset * signs * spreads, rows.y)

        for offset in OFFSETS:
            after = self._score_of(model, drift(new, offset))
            if before - after >= CLEAR_LOSS * self._score.tolerance(None):
                break
        return Visit(drift(lesson, offset), drift(new, offset)), after, before - after

    def _after(self, model: Any, rows: Samples) -> Any:
        """Return a copy of a model that has learned those of some rows which it can be taught."""
        if rows.y is not None and self._score.of_novelty:
            rows = rows.at(np.flatnonzero(normal_rows(rows.y, self._score.normal)))
        elif rows.y is not None and self._score.of_classes:
            rows = rows.at(np.flatnonzero(np.isin(rows.y, model.classes_)))
        later = copy.copy(model)
        return later.partial_fit(rows.X, rows.y) if len(rows.X) else later

    def _score_of(self, model: Any, rows: Samples) -> float:
        truth = telling_labels(rows.y, self._score)
        return self._score(model, rows.X, truth, model.predict(rows.X))


def _evenly(rows: int) -> np.ndarray:
    """Return the positions of at most `MOST_ROWS` of some rows, in their order."""
    return np.linspace(0, rows - 1, min(rows, MOST_ROWS)).astype(int)

"""Measuring the chosen model on the test rows, which neither its training nor its choice saw."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from neurosim.study.design.choice import Choice
from neurosim.study.design.field_settings import field_score
from neurosim.study.design.field_trials import FieldEffect, FieldTrials, group_scores
from neurosim.study.evidence import Loss
from neurosim.study.experiment import Experiment
from neurosim.study.scores import Score
from neurosim.training.warnings import collect_faults


class Confirmation:
    """How the chosen model does on the test rows. These are the figures that a design prints.

    Attributes
    ----------
    rows : ndarray
        The test rows.
    truth : ndarray or None
        Their labels or targets, if they have any.
    answers : ndarray
        The model's answers to them.
    group_scores : dict of str to float
        The score of each group among the test rows.
    interval : (float, float)
        The 95% interval of the score.
    effect : FieldEffect or None
        What learning on the chip does, or None for a design that only predicts.
    learned_rows : int
        How many rows a device learns from each new user in that trial, on average.
    """

    def __init__(self, choice: Choice, whole: Experiment, search_score: Score) -> None:
        trial, self._score, self._model = choice.trial, whole.score, choice.trial.model
        _, self.rows, _, self.truth = whole.split(trial.seed)
        self.answers = np.asarray(trial.predictions)
        self.effect: FieldEffect | None = None
        self.learned_rows = 0
        with collect_faults():
            self.group_scores = group_scores(whole, trial)
            if self.group_scores and whole.score.scoring is None:
                self.interval = self._interval_over_groups(choice)
            else:
                self.interval = self._interval_over_rows(choice, whole)
            if choice.plan is not None:
                trials = FieldTrials(whole, trial, field_score(trial.model, search_score))
                self.effect = trials.effect(trial.model)
                self.learned_rows = trials.learned_rows

    @property
    def recalls(self) -> pd.Series:
        """For each class, the share of its test rows that the model answers rightly."""
        return pd.Series(self.truth == self.answers, name="recall").groupby(self.truth).mean()

    def self_test_rows(self, most: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Return up to `most` test rows for a self-test, with targets that the model can learn."""
        if self.truth is None or self._score.of_novelty:
            return self.rows[:most], None
        positions = np.arange(len(self.rows))
        if self._score.of_classes:
            positions = np.flatnonzero(np.isin(self.truth, self._model.classes_))
        return self.rows[positions[:most]], self.truth[positions[:most]]

    def _interval_over_groups(self, choice: Choice) -> tuple[float, float]:
        """Return the interval of a mean over as many groups as the test rows have.

        Those are few, so the groups of the search help to show how much groups differ.
        """
        scores = [*choice.contender.group_scores.values(), *self.group_scores.values()]
        over_all = Loss.of(scores)
        margin = (over_all.high - over_all.mean) * math.sqrt(
            over_all.seeds / len(self.group_scores)
        )
        low, high = choice.trial.score - margin, choice.trial.score + margin
        return (max(low, 0), min(high, 1)) if self._score.is_share else (low, high)

    def _interval_over_rows(self, choice: Choice, whole: Experiment) -> tuple[float, float]:
        """Return the interval that blocks of test rows give, or for accuracy Wilson's interval."""
        low, high = whole.interval(choice.trial)
        if whole.score.name != "accuracy":
            return low, high
        rows = len(self.rows)
        wilson = binomtest(round(choice.trial.score * rows), rows).proportion_ci(method="wilson")
        if whole.is_ordered or self.group_scores:
            # Wilson's interval assumes independent rows. But blocks that are all answered alike
            # show no spread, however few the rows are. So each interval covers for the other.
            return min(low, wilson.low), max(high, wilson.high)
        return wilson.low, wilson.high

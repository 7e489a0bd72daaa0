"""What the model that ships does on the confirming rows, which nothing else has seen."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from neurosim.study.design.choice import Choice
from neurosim.study.design.field_settings import field_score, trials_for
from neurosim.study.design.field_trials import Outcome
from neurosim.study.design.search import group_scores
from neurosim.study.evidence import Loss
from neurosim.study.experiment import Experiment
from neurosim.study.scores import Score
from neurosim.training.warnings import collect_faults


class Confirmation:
    """The figures that a design prints.

    Attributes
    ----------
    rows, truth, answers : ndarray
        The confirming rows, their labels or None, and the model's answers.
    groups : dict of str to float
        The score of each confirming group.
    interval : (float, float)
    outcome : Outcome or None
        Of the field trials, unless the design only predicts.
    learned_rows : int
        How many rows a device learns in one visit of those trials, on average.
    """

    def __init__(self, choice: Choice, whole: Experiment, search_score: Score) -> None:
        trial, self._score, self._model = choice.trial, whole.score, choice.trial.model
        _, self.rows, _, truth = whole.split(trial.seed)
        self.truth: Any = truth
        self.answers = np.asarray(trial.predictions)
        self.outcome: Outcome | None = None
        self.learned_rows = 0
        with collect_faults():
            self.groups = group_scores(whole, trial)
            self.interval = self._interval(choice, whole)
            if choice.plan is not None:
                trials = trials_for(whole, trial, field_score(trial.model, search_score))
                self.outcome = trials.outcome(trial.model)
                self.learned_rows = trials.learned_rows

    @property
    def recalls(self) -> pd.Series:
        """For each class, the share of its rows that are answered rightly."""
        return pd.Series(self.truth == self.answers, name="recall").groupby(self.truth).mean()

    def test_rows(self, most: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Return some rows for a self-test, with labels that the model can learn."""
        rows = np.arange(len(self.rows))
        if self._score.of_classes:
            rows = np.flatnonzero(np.isin(self.truth, self._model.classes_))
        has_targets = self.truth is not None and not self._score.of_novelty
        return self.rows[rows[:most]], self.truth[rows[:most]] if has_targets else None

    def _interval(self, choice: Choice, whole: Experiment) -> tuple[float, float]:
        trial = choice.trial
        if self.groups and whole.score.scoring is None:
            # Few groups confirm, so those of the search show how much groups differ.
            spread = Loss.of([*choice.entry.group_scores.values(), *self.groups.values()])
            half = (spread.high - spread.mean) * math.sqrt(spread.seeds / len(self.groups))
            low, high = trial.score - half, trial.score + half
            return (max(low, 0), min(high, 1)) if whole.score.is_share else (low, high)
        low, high = whole.interval(trial)
        if whole.score.name != "accuracy":
            return low, high
        # Blocks that are all answered alike show no spread, though the rows are few.
        rows = len(self.rows)
        wilson = binomtest(round(trial.score * rows), rows).proportion_ci(method="wilson")
        if whole.is_ordered or self.groups:
            return min(low, wilson.low), max(high, wilson.high)
        return wilson.low, wilson.high

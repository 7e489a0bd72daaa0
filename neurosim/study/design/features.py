"""Dropping the features of a window that cost memory and time, but add nothing to the score."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np

from neurosim.learners.mlp import MLP, MLPRegressor
from neurosim.study.candidates import mean
from neurosim.study.evaluator import LEAD, Evaluator
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import Setup
from neurosim.training.warnings import collect_faults

KEPT_SHARE = 0.8
"""Each round of dropping keeps this share of the features."""
MOST_ROWS = 2000
"""The importance of a feature is measured on at most this many rows."""


def with_columns(experiment: Experiment, columns: tuple[int, ...]) -> Experiment:
    """Return an experiment whose window computes only the features in some columns."""
    other = copy(experiment)
    other.X, other.stage = experiment.X[:, columns], experiment.stage.keeping(columns)
    if experiment.test is not None:
        other.test = experiment.test[0][:, columns], experiment.test[1]
    return other


@dataclass(frozen=True)
class ColumnsSetup(Setup):
    """A setup whose model sees only some columns of the rows."""

    columns: tuple[int, ...] = ()

    def trial(self, experiment: Experiment, seed: int) -> Trial:
        """Train and score the model on its columns, with one seed."""
        return super().trial(with_columns(experiment, self.columns), seed)


def _shrinking(
    evaluator: Evaluator, columns: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Yield the columns and ever smaller subsets, each with a float64 multi-layer net's score.

    Each round drops the columns that the net relies on least, and then trains it anew. So of two
    columns that say the same, one stays. The net is scored on other rows than it was trained on.
    """
    learner = MLPRegressor if evaluator.experiment.score.of_values else MLP
    while columns:
        setup = ColumnsSetup(learner=learner, measure=_measure_importances, columns=columns)
        [runs] = evaluator.runs([setup], evaluator.plan.first, Rows.JUDGING)
        if any(run.error for run in runs):
            return
        yield columns, mean(run.score for run in runs)
        importances = np.mean([run.figures["importances"] for run in runs], axis=0)
        kept = np.argsort(-importances, kind="stable")[: int(KEPT_SHARE * len(columns))]
        columns = tuple(columns[place] for place in sorted(kept))


def useful_columns(evaluator: Evaluator) -> tuple[int, ...]:
    """Drop columns until the score begins to fall, and return the last set before that."""
    best, kept = -np.inf, tuple(range(evaluator.experiment.X.shape[1]))
    # Stop at the first loss. With few groups, a far smaller set may score well again by luck.
    for columns, score in _shrinking(evaluator, kept):
        best = max(best, score)
        if score < best - LEAD * evaluator.tolerance:
            break
        kept = columns
    return kept


def fewer_columns(evaluator: Evaluator, columns: tuple[int, ...]) -> tuple[int, ...]:
    """Return the columns that one more round of dropping keeps, which may be none."""
    return next((fewer for fewer, _ in _shrinking(evaluator, columns) if fewer != columns), ())


def _measure_importances(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, object]:
    """Rate each column by how badly the model scores on training rows with that column shuffled."""
    if trial.error:
        return {}
    assert isinstance(setup, ColumnsSetup)
    X, _, y, _ = experiment.split(trial.seed)
    random = np.random.default_rng(trial.seed)
    rows = random.permutation(len(X))[:MOST_ROWS]
    X, y = X[np.ix_(rows, np.array(setup.columns))], None if y is None else y[rows]
    scores = []
    with collect_faults():
        for column in range(X.shape[1]):
            shuffled = X.copy()
            shuffled[:, column] = random.permutation(X[:, column])
            scores.append(experiment.score(trial.model, shuffled, y, trial.model.predict(shuffled)))
    return {"importances": [-score for score in scores]}

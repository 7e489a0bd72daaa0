"""Which features of a window pay for the memory and the time that they take."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurosim.learners.mlp import MLP, MLPRegressor
from neurosim.study.candidates import mean
from neurosim.study.evaluator import LEAD, Evaluator
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import Setup
from neurosim.training.warnings import collect_faults

KEPT_SHARE = 0.8
"""Each step keeps this share of the features."""
MOST_ROWS = 2000


def with_columns(experiment: Experiment, columns: tuple[int, ...]) -> Experiment:
    """Return an experiment whose window computes only some of its features."""
    other = copy(experiment)
    other.X, other.stage = experiment.X[:, columns], experiment.stage.keeping(columns)
    if experiment.test is not None:
        other.test = experiment.test[0][:, columns], experiment.test[1]
    return other


@dataclass(frozen=True)
class ColumnsSetup(Setup):
    """A setup that sees only some columns."""

    columns: tuple[int, ...] = ()

    def trial(self, experiment: Experiment, seed: int) -> Trial:
        """Train and judge the model with one seed."""
        return super().trial(with_columns(experiment, self.columns), seed)


def ever_fewer(
    evaluator: Evaluator, columns: tuple[int, ...]
) -> Iterator[tuple[tuple[int, ...], float]]:
    """Yield some columns and then ever fewer, each time with a float64 multi-layer net's score.

    Each step drops the columns that the model leans on least, so of two that say the same, one
    stays. That is found on the training rows, and the scores are from other rows.
    """
    learner = MLPRegressor if evaluator.experiment.score.of_values else MLP
    while columns:
        setup = ColumnsSetup(learner=learner, measure=_importances, columns=columns)
        [runs] = evaluator.runs([setup], evaluator.plan.first, Rows.JUDGING)
        if any(run.error for run in runs):
            return
        yield columns, mean(run.score for run in runs)
        importances = np.mean([run.figures["importances"] for run in runs], axis=0)
        kept = np.argsort(-importances, kind="stable")[: int(KEPT_SHARE * len(columns))]
        columns = tuple(columns[place] for place in sorted(kept))


def paying_columns(evaluator: Evaluator) -> tuple[int, ...]:
    """Return the fewest columns that score as well as any."""
    best, kept = -np.inf, tuple(range(evaluator.experiment.X.shape[1]))
    # A few groups cannot show that a far smaller set is as good, so the first loss ends the drops.
    for columns, score in ever_fewer(evaluator, kept):
        best = max(best, score)
        if score < best - LEAD * evaluator.tolerance:
            break
        kept = columns
    return kept


def next_fewer(evaluator: Evaluator, columns: tuple[int, ...]) -> tuple[int, ...]:
    """Return the next smaller set of columns, which is empty if there is none."""
    return next((fewer for fewer, _ in ever_fewer(evaluator, columns) if fewer != columns), ())


def _importances(experiment: Experiment, setup: Any, trial: Trial) -> dict[str, Any]:
    """Measure how far the score of the training rows falls when each column is shuffled."""
    if trial.error:
        return {}
    X, _, y, _ = experiment.split(trial.seed)
    random = np.random.default_rng(trial.seed)
    rows = random.permutation(len(X))[:MOST_ROWS]
    X, y = X[np.ix_(rows, setup.columns)], None if y is None else y[rows]
    scores = []
    with collect_faults():
        for column in range(X.shape[1]):
            shuffled = X.copy()
            shuffled[:, column] = random.permutation(X[:, column])
            scores.append(experiment.score(trial.model, shuffled, y, trial.model.predict(shuffled)))
    return {"importances": [-score for score in scores]}

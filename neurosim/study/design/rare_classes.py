"""How a design cares about classes that have few rows.

Plain accuracy rewards a model that ignores a rare class, and plain training gives such a model. So
a rare class's rows weigh more in the score of the search, and may be repeated in training.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurosim.study.experiment import Experiment, Trial
from neurosim.study.runs import Setup
from neurosim.study.scores import Score

RARE = 3
"""A class is rare if another has so many times its rows."""
FEW_ROWS = 20
"""A smaller class's rows weigh no more than at this size, lest luck with one settle a choice."""


def has_rare_class(labels: np.ndarray) -> bool:
    """Tell whether some class has far fewer rows than another."""
    counts = np.unique(labels, return_counts=True)[1]
    return bool(counts.max() >= RARE * counts.min())


def class_weights(labels: np.ndarray) -> dict[Any, float]:
    """Return what a row of each class weighs.

    The weights lie between equal rows and equal classes. The more that one constant answer would
    get right, the less plain accuracy tells, and the nearer they lie to equal classes.
    """
    classes, counts = np.unique(labels, return_counts=True)
    balancing = counts.mean() / np.maximum(counts, min(FEW_ROWS, counts.max() / RARE))
    commonest_share = counts.max() / counts.sum()
    weights = commonest_share * balancing + (1 - commonest_share)
    return dict(zip(classes.tolist(), weights.tolist(), strict=True))


class WeightedAccuracy(Score):
    """The share of right answers, in which rows weigh as `class_weights` says for some labels."""

    def __init__(self, model: Any, labels: np.ndarray) -> None:
        super().__init__(model)
        self._weights = class_weights(labels)

    @property
    def name(self) -> str:
        """What the score is called."""
        return "weighted accuracy"

    @property
    def is_share(self) -> bool:
        """Whether the score reads best as a percentage."""
        return True

    def row_weights(self, truth: np.ndarray) -> np.ndarray:
        """Return each row's weight. It is 1 for a class that training has not seen."""
        classes, places = np.unique(truth, return_inverse=True)
        return np.array([self._weights.get(label, 1.0) for label in classes.tolist()])[places]

    def match(self, truth: np.ndarray, answers: np.ndarray) -> float:
        """Return the score of some answers."""
        return float(np.average(truth == answers, weights=self.row_weights(truth)))


@dataclass(frozen=True)
class RepeatingSetup(Setup):
    """A setup that trains on each row about as often as the row weighs."""

    repeats_rare_rows: bool = True
    """As a field, this sets the `key` apart from that of a plain setup."""

    def trial(self, experiment: Experiment, seed: int) -> Trial:
        """Train and judge the model with one seed."""
        repeated = experiment.remember(("repeated", seed), lambda: _repeated(experiment, seed))
        return super().trial(repeated, seed)


def _repeated(experiment: Experiment, seed: int) -> Experiment:
    """Return one split of an experiment. Only its training rows repeat, so no copy is held out."""
    X, X_test, y, y_test = experiment.split(seed)
    labels = np.asarray(y)
    weights, rows = class_weights(labels), []
    for label, weight in weights.items():
        own = np.flatnonzero(labels == label)
        rows.append(np.resize(own, round(len(own) * weight / min(weights.values()))))
    order = np.random.default_rng(seed).permutation(np.concatenate(rows))
    other = copy(experiment)
    other.X, other.y, other.test = X[order], labels[order], (X_test, y_test)
    return other

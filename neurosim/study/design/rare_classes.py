"""Making sure that a design also finds the classes that have few rows.

Plain accuracy rewards a model that ignores a rare class, and plain training gives such a model. So
a rare class's rows weigh more in the score of the search, and may be repeated in training.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from neurosim.learners.base import Learner
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.runs import Setup
from neurosim.study.scores import Score

RARE_RATIO = 3
"""A class is rare if another class has this many times its rows."""
FEW_ROWS = 20
"""A class with fewer rows is weighted as if it had this many, so that no lucky row decides."""


def has_rare_class(labels: np.ndarray) -> bool:
    """Tell whether some class has far fewer rows than another."""
    counts = np.unique(labels, return_counts=True)[1]
    return bool(counts.max() >= RARE_RATIO * counts.min())


def class_weights(labels: np.ndarray) -> dict[object, float]:
    """Return the weight of one row of each class.

    The weights lie between two extremes: all rows count equally, or all classes do. The larger the
    commonest class is, the less plain accuracy tells, and the nearer they lie to the second.
    """
    classes, counts = np.unique(labels, return_counts=True)
    balancing = counts.mean() / np.maximum(counts, min(FEW_ROWS, counts.max() / RARE_RATIO))
    commonest_share = counts.max() / counts.sum()
    weights = commonest_share * balancing + (1 - commonest_share)
    return dict(zip(classes.tolist(), weights.tolist(), strict=True))


class WeightedAccuracy(Score):
    """The share of right answers, with rows weighted by the `class_weights` of training labels."""

    def __init__(self, model: Learner, labels: np.ndarray) -> None:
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
        """Return the weighted share of the answers that are right."""
        return float(np.average(truth == answers, weights=self.row_weights(truth)))


@dataclass(frozen=True)
class RepeatingSetup(Setup):
    """A setup that repeats the rows of rare classes in training, in proportion to their weight."""

    repeats_rare_rows: bool = True
    """This field is there only to make the setup's `key` differ from a plain setup's."""

    def trial(self, experiment: Experiment, seed: int) -> Trial:
        """Train the model on the repeated rows and score it, with one seed."""
        repeated = experiment.remember(("repeated", seed), lambda: _repeated(experiment, seed))
        return super().trial(repeated, seed)


def _repeated(experiment: Experiment, seed: int) -> Experiment:
    """Return one seed's split with rare training rows repeated. No copy is among the test rows."""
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

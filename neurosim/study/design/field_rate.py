"""The rate at which a design goes on learning once it has shipped.

Training lets a high rate fall to zero, or repeats rare rows. A device does neither, and at that
rate would soon lose what training had settled.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.network.delay import is_delay_line
from neurosim.study.recipes import spell_rate
from neurosim.study.scores import TOLERANCE, Score
from neurosim.training.warnings import collect_faults

PASSES, MOST_HALVINGS = 3, 12
MOST_DECIBELS_LOST = 1.0
"""How far further passes may lower a regressor's score. That is a quarter more squared error."""


class FieldRate(NamedTuple):
    """A rate, and what further passes at it do.

    Attributes
    ----------
    rate : float or None
        None for a learner whose rate is not to be changed.
    score : float
        The lower one on the training rows, before the passes or after them.
    keeps_score : bool
    moved : float
        The share of the weights that the passes move.
    """

    rate: float | None
    score: float
    keeps_score: bool
    moved: float

    def describe(self, score: Score) -> list[str]:
        """Say at which rate the model ships, and what that does."""
        passes = f"{PASSES} more passes over its rows"
        harm = (
            f"Learning on the chip may harm it: {passes} do not keep their score, and leave "
            f"its {score.name} on them at {score.spell(self.score)}."
        )
        if self.rate is None:
            return [] if self.keeps_score else [harm]
        ships = f"It ships at a rate of {spell_rate(self.rate)}"
        if not self.keeps_score:
            return [f"{ships}.", harm]
        return [
            f"{ships}, the highest at which {passes} keep their score. They move "
            f"{self.moved:.0%} of its weights."
        ]


def field_rate(model: Any, X: np.ndarray, y: np.ndarray, score: Score) -> FieldRate | None:
    """Return the highest rate that keeps a fitted model's score on its rows, or else the best.

    None means that further passes fail at every rate.
    """
    if not is_delay_line(X):  # A file may be sorted by class, as a device's readings are not.
        order = np.random.default_rng(0).permutation(len(X))
        X, y = X[order], y[order]
    # What a loss means in a regressor's other scores may depend on the unit of its target.
    usual = Score(model) if score.of_values else score
    may_lose = MOST_DECIBELS_LOST if score.of_values else TOLERANCE
    with collect_faults():
        answers = model.predict(X)
        start, least = score(model, X, y, answers), usual(model, X, y, answers) - may_lose
        rates = [None]
        if model.rate_factors:
            rates = (model.stream_rate / 2 ** np.arange(MOST_HALVINGS + 1)).tolist()
        tried = []
        for rate in rates:
            later, keeps_score = copy.deepcopy(model), True
            if rate is not None:
                later.set_params(learning_rate=rate)
            try:
                for _ in range(PASSES):
                    answers = later.partial_fit(X, y).predict(X)
                    keeps_score &= bool(usual(later, X, y, answers) >= least)
            except (DivergenceError, PrecisionError):
                continue
            lowest = min(start, score(later, X, y, answers))
            if keeps_score:
                return FieldRate(rate, lowest, True, _moved(model, later))
            tried.append(FieldRate(rate, lowest, False, _moved(model, later)))
    return max(tried, key=lambda each: each.score, default=None)


def _moved(model: Any, later: Any) -> float:
    tables = zip(model.network_.tables(), later.network_.tables(), strict=True)
    # A layer may have grown.
    moved = [before.value != after.value[: len(before.value)] for before, after in tables]
    return float(np.mean(np.concatenate(moved, axis=None)))

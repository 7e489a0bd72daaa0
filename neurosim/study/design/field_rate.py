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
from neurosim.study.scores import Score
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
        The lowest on the training rows, before the passes or after any of them.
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
            f"Learning on the chip may harm it: {passes} lower its {score.name} on them to "
            f"{score.spell(self.score)}."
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
    with collect_faults():
        start = score(model, X, y, model.predict(X))
        least = start - (MOST_DECIBELS_LOST if score.in_decibels else score.tolerance(None))
        rates = [None]
        if model.rate_factors:
            rates = (model.stream_rate / 2 ** np.arange(MOST_HALVINGS + 1)).tolist()
        tried = []
        for rate in rates:
            later, lowest = copy.deepcopy(model), start
            if rate is not None:
                later.set_params(learning_rate=rate)
            try:
                for _ in range(PASSES):
                    lowest = min(lowest, score(later.partial_fit(X, y), X, y, later.predict(X)))
            except (DivergenceError, PrecisionError):
                continue
            tried.append(FieldRate(rate, lowest, lowest >= least, _moved(model, later)))
            if lowest >= least:
                break
    return max(tried, key=lambda each: each.score, default=None)


def _moved(model: Any, later: Any) -> float:
    before, after = (each.network_.parts.units.weights for each in (model, later))
    return float(np.mean(before != after[: len(before)]))  # A layer may have grown.

"""The rate at which a design goes on learning once it has shipped.

Training lets a high rate fall to zero. A device has no such end, and at that rate would soon lose
what training had settled.
"""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.study.recipes import spell_rate
from neurosim.study.scores import TOLERANCE
from neurosim.training.warnings import collect_faults

PASSES, MOST_HALVINGS = 3, 12
MOST_ERROR_RATIO = 1.25
"""By what factor further passes may raise a regressor's squared error."""


def slow_down(model: Any, X: Any, y: Any) -> list[str]:
    """Give a fitted model the highest rate that keeps its score on its rows, and say which."""
    if getattr(model, "schedule", "constant") == "constant":
        return []
    with collect_faults():
        score, first = model.score(X, y), model.stream_rate
        least = 1 - (1 - score) * MOST_ERROR_RATIO if is_regressor(model) else score - TOLERANCE
        for rate in (first / 2 ** np.arange(MOST_HALVINGS + 1)).tolist():
            later = copy.deepcopy(model).set_params(learning_rate=rate)
            with suppress(DivergenceError, PrecisionError):
                if all(later.partial_fit(X, y).score(X, y) >= least for _ in range(PASSES)):
                    break
    model.set_params(learning_rate=rate)
    moved = np.mean(model.network_.parts.units.weights != later.network_.parts.units.weights)
    return [
        f"It ships at a rate of {spell_rate(rate)}, the highest at which {PASSES} more passes over "
        f"its rows keep their score. They move {moved:.0%} of its weights."
    ]

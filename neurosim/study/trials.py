"""The rows on which a model is tried, and the record of how it did."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from neurosim.learners.base import Learner
from neurosim.training.warnings import Fault

Change = Callable[[Learner], Learner]
"""A function that returns an altered copy of a trained model, as ``with_precision`` does."""


class Rows(Enum):
    """Which of a study's rows train a model, and which score it.

    A fixed share of the rows is *set aside* for choosing binary points and settings.
    """

    JUDGING = "All rows are used, and each seed divides them anew."
    CHOOSING = "The rows that are set aside score the model, and all others train it."
    SCREENING = "As for choosing, but with fewer training rows, to try many setups quickly."
    SEARCHING = "Only the rows that are not set aside are used, and each seed divides them anew."


@dataclass(frozen=True)
class Trial:
    """A trained model and its score, or the `error` that stopped its training.

    Attributes
    ----------
    seed : int
        The seed of the split and of the model.
    model : Learner or None
        The trained model.
    score : float
        The score on all the rows that the seed holds out.
    unbiased_score : float
        The score on those held-out rows that had no part in choosing binary points or settings.
    predictions : ndarray or None
        The model's answers for the held-out rows.
    faults : tuple of Fault
        The faults for which the model would have given a `PrecisionWarning`.
    error : str or None
        Why the model could not be trained.
    """

    seed: int
    model: Any = None
    score: float = math.nan
    unbiased_score: float = math.nan
    predictions: np.ndarray | None = None
    faults: tuple[Fault, ...] = ()
    error: str | None = None

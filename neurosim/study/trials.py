"""The rows on which a model is tried, and the record of how it did."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from neurosim.training.warnings import Fault

Change = Callable[[Any], Any]
"""Makes an altered copy of a trained model, as ``with_precision`` does."""


class Rows(Enum):
    """Which of a study's rows train a model, and which score it."""

    JUDGING = "All rows, divided anew for each seed."
    CHOOSING = "A fixed share scores, and the other rows train."
    SCREENING = "The same with fewer training rows, for a quick first look."
    SEARCHING = "Only those other rows, divided anew for each seed."


@dataclass(frozen=True)
class Trial:
    """A trained model and how it did, or the `error` that stopped it.

    Attributes
    ----------
    seed : int
    model : Learner or None
    score : float
        On all the rows that the seed holds out.
    unbiased_score : float
        On those of them by which no binary point and no setting was chosen.
    predictions : ndarray or None
        For the held-out rows.
    faults : tuple of Fault
        What the model would have given a `PrecisionWarning` for.
    error : str or None
    """

    seed: int
    model: Any = None
    score: float = math.nan
    unbiased_score: float = math.nan
    predictions: np.ndarray | None = None
    faults: tuple[Fault, ...] = ()
    error: str | None = None

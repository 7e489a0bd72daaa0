"""Fuzzy ART (Carpenter, Grossberg and Rosen, 1991).

I = (x, 1 - x);  choice T = |min(I, w)| / (alpha + |w|);  match M = |min(I, w)| / |I|
the highest T with M >= vigilance learns:  w += beta * (min(I, w) - w);  if none, a new w = I
"""

from typing import Any

import numpy as np
from sklearn.base import ClusterMixin

from neurosim.formats.precision import Precision
from neurosim.learners.art_base import ResonantLearner
from neurosim.network import Parts
from neurosim.network.scaling import Samples, Scale


class FuzzyART(ClusterMixin, ResonantLearner):
    """Clustering into boxes, with a new one whenever no box can take a sample.

    Parameters
    ----------
    vigilance : float, default 0.6
        The least match, from 0 to 1. Higher values give more and smaller boxes.
    choice : float, default 0.001
        Alpha, above zero. Among the boxes that hold a sample, it favours the smallest.
    learning_rate : float, default 1
        Beta, up to 1 for fast learning.
    max_categories : int, optional
        The size of the memory. Once it is full, a sample that matches no category is not learned,
        and is labelled with its highest choice. That gives a warning.
    epochs : int, default 1
        With 0 the model stays empty, and only its scale and its formats are settled.
    shuffle : bool, default False
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are ``input``, ``weight``,
        ``accumulator``, ``output``, ``choice``, ``norm`` and ``rate``, and in slow learning
        ``difference`` and ``update``.
    scale : "minmax", "sigmoid", (low, high) or None, default "minmax"
        How readings are brought into [0, 1]. What still lies outside is clipped.
    random_state : int or RandomState, optional
        Seeds the order and stochastic rounding.

    Attributes
    ----------
    weights_ : ndarray of shape (categories, 2 * features)
        Each box's lower corner, and the complement of its upper corner.
    labels_ : ndarray of shape (samples,)
        The category that took each training row in the latest pass.
    errors_ : list of int
        For each pass, how many samples no category matched.
    n_clipped_ : int
        How many training values were clipped.
    n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> FuzzyART(precision=8).fit([[0, 0], [1, 1], [9, 9], [10, 8]]).labels_.tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        *,
        vigilance: float = 0.6,
        choice: float = 0.001,
        learning_rate: float = 1.0,
        max_categories: int | None = None,
        epochs: int = 1,
        shuffle: bool = False,
        precision: Precision = None,
        scale: Scale = "minmax",
        random_state: Any = None,
    ) -> None:
        self.vigilance = vigilance
        self.choice = choice
        self.learning_rate = learning_rate
        self.max_categories = max_categories
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return the parts of adaptive resonance. With one target, no match is ever tracked."""
        return self._wire(samples.width, epsilon=0)

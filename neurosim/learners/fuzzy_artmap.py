"""Fuzzy ARTMAP (Carpenter et al., 1992), simplified: each category keeps its first label.

as Fuzzy ART, but a category that matches with the wrong label does not learn:
vigilance = M + epsilon for the rest of this sample's search
"""

from typing import Any, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.precision import Precision
from neurosim.learners.art_base import ResonantLearner
from neurosim.network import Parts
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.protocols import Growing
from neurosim.training import parameters


class FuzzyARTMAP(ClassifierMixin, ResonantLearner):
    """A classifier of labelled boxes, which raises its vigilance after a wrong answer.

    A class may first appear in any call of `partial_fit`.

    Parameters
    ----------
    vigilance : float, default 0.75
        The least match at the start of each search, from 0 to 1.
    epsilon : float, default 0.001
        Match tracking: positive for MT+, and negative for MT-.
    reserve : list, optional
        The labels of classes that may appear only after `fit`. Exports then take them as targets.
    choice, learning_rate, max_categories, epochs, shuffle, precision, scale, random_state
        As for `FuzzyART`.

    Attributes
    ----------
    weights_ : ndarray of shape (categories, 2 * features)
        Each box's lower corner, and the complement of its upper corner.
    errors_ : list of int
        For each pass, how many samples no category of their class matched.
    n_clipped_ : int
        How many training values were clipped.
    classes_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "not", "not", "same"]
    >>> FuzzyARTMAP(precision=4).fit(X, y).predict([[0.9, 0.2]]).tolist()
    ['not']
    """

    _welcomes_classes = True

    def __init__(
        self,
        *,
        vigilance: float = 0.75,
        choice: float = 0.001,
        learning_rate: float = 1.0,
        epsilon: float = 0.001,
        max_categories: int | None = None,
        reserve: Any = None,
        epochs: int = 1,
        shuffle: bool = False,
        precision: Precision = None,
        scale: Scale = "minmax",
        random_state: Any = None,
    ) -> None:
        self.vigilance = vigilance
        self.choice = choice
        self.learning_rate = learning_rate
        self.epsilon = epsilon
        self.max_categories = max_categories
        self.reserve = reserve
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    @property
    def category_labels_(self) -> np.ndarray:
        """The class of each category."""
        check_is_fitted(self)
        return self.classes_[cast(Growing, self.network_.parts.units).labels]

    def variants(self) -> list[dict[str, Any]]:
        """Return lower vigilances, but only where `max_categories` has settled the size."""
        return [] if self.max_categories is None else [{"vigilance": 0.6}, {"vigilance": 0.0}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return the parts of adaptive resonance, with match tracking."""
        epsilon = parameters.number("epsilon", self.epsilon, least=-1, most=1)
        return self._wire(samples.width, epsilon)

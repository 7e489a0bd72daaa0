"""Fuzzy ARTMAP (Carpenter et al., 1992), simplified so that each category keeps its first label.

It works like Fuzzy ART, except that a matching category with the wrong label does not learn.
Instead, the vigilance becomes that category's match plus epsilon, and the search for this sample
goes on. This is called match tracking.
"""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.precision import Precision
from neurosim.learners.art_base import ResonantLearner
from neurosim.learners.base import Seed, Variant
from neurosim.network import Parts
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.protocols import Growing
from neurosim.training import parameters


class FuzzyARTMAP(ClassifierMixin, ResonantLearner):
    """A classifier that covers each class with boxes, and adds a box when none can take a sample.

    Each box is called a category. A new class may first appear in any call of `partial_fit`.

    Parameters
    ----------
    vigilance : float, default 0.75
        How well, from 0 to 1, a sample must at least match a category to join it. A higher
        vigilance gives more and smaller boxes.
    choice : float, default 0.001
        The constant alpha in the choice value, which must be above zero. Among the boxes that
        already hold a sample, it makes the smallest box win.
    learning_rate : float, default 1
        The share of the way, up to 1, by which a box grows towards a sample. The papers call it
        beta, and call a rate of 1 fast learning.
    epsilon : float, default 0.001
        After a category with the wrong label has matched, the next category must match better by
        this much. The papers call a positive value MT+, and a negative value MT-.
    max_categories : int, optional
        The most categories that the memory holds. Once it is full, a sample that matches no
        category of its class is not learned, and a warning says so.
    reserve : list, optional
        The labels of classes that may first appear after `fit`. An export can learn only these
        classes and those that the model has seen.
    epochs : int, default 1
        The number of passes that `fit` makes over the rows. With 0, `fit` only chooses the scale
        and the formats, and the model has no categories.
    shuffle : bool, default False
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signals are ``input``, ``weight``, ``accumulator``, ``output``, ``choice``, ``norm`` and
        ``rate``. A learning rate below 1 adds ``difference`` and ``update``.
    scale : "minmax", "sigmoid", (low, high) or None, default "minmax"
        How the features are brought into [0, 1]. Scaled values outside that range are clipped.
    random_state : int or RandomState, optional
        The seed for the order of the rows and stochastic rounding.

    Attributes
    ----------
    weights_ : ndarray of shape (categories, 2 * features)
        For each box, its lower corner, followed by 1 minus its upper corner, in scaled values.
    n_clipped_ : int
        How many scaled training values lay outside [0, 1], and were clipped.
    n_unlearned_ : int
        How often a sample was not learned, because it needed a category in a full memory.
    category_labels_ : ndarray of shape (categories,)
        The class of each category.
    classes_ : ndarray of shape (classes,)
        The class labels, in sorted order.
    errors_ : list of int
        For each epoch, how many samples matched no category of their class.
    n_iter_ : int
        The number of epochs so far. Each call of `partial_fit` counts as one.
    network_ : Network
        The layers with their formats. Print it, or pass one sample through it with ``step``.
    precision_ : dict
        The format of every signal. Passing this dict as `precision` repeats the run.
    signals_ : DataFrame
        For each signal, its format and its overflows, underflows and lost updates in training.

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
        reserve: ArrayLike | None = None,
        epochs: int = 1,
        shuffle: bool = False,
        precision: Precision = None,
        scale: Scale = "minmax",
        random_state: Seed = None,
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

    def variants(self) -> list[Variant]:
        """Return lower vigilances for studies to try, but only if the memory has a fixed size."""
        return [] if self.max_categories is None else [{"vigilance": 0.6}, {"vigilance": 0.0}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return the parts of Fuzzy ART, with match tracking in the search."""
        epsilon = parameters.number("epsilon", self.epsilon, least=-1, most=1)
        return self._parts(samples.width, epsilon)

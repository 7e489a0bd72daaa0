"""Fuzzy ART (Carpenter, Grossberg and Rosen, 1991).

A sample x is coded as I = (x, 1 - x). For a category with the weights w, and with |v| for a sum:

    choice = |min(I, w)| / (alpha + |w|);  match = |min(I, w)| / |I|

Among the categories whose match reaches the vigilance, the one with the highest choice learns
w += beta * (min(I, w) - w). If there is no such category, a new one starts at w = I.
"""

import numpy as np
from sklearn.base import ClusterMixin

from neurosim.formats.precision import Precision
from neurosim.learners.art_base import ResonantLearner
from neurosim.learners.base import Seed
from neurosim.network import Parts
from neurosim.network.scaling import Samples, Scale


class FuzzyART(ClusterMixin, ResonantLearner):
    """A clusterer that covers the samples with boxes, and adds a box when none can take a sample.

    Each box is called a category. You do not choose their number, but how large they may grow.

    Parameters
    ----------
    vigilance : float, default 0.6
        How well, from 0 to 1, a sample must match a category to join it. A higher vigilance gives
        more and smaller boxes.
    choice : float, default 0.001
        The constant alpha in the choice value, which must be above zero. Among the boxes that
        already hold a sample, it makes the smallest box win.
    learning_rate : float, default 1
        The share of the way, up to 1, by which a box grows towards a sample. The papers call it
        beta, and call a rate of 1 fast learning.
    max_categories : int, optional
        The most categories that the memory holds. Once it is full, a sample that matches no
        category is not learned, and a warning says so. Its label is then its highest choice.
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
    labels_ : ndarray of shape (samples,)
        The category that took each training row in the latest epoch.
    errors_ : list of int
        For each epoch, how many samples matched no category.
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
        random_state: Seed = None,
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
        """Return complement coding, an empty layer of categories, the search and the rule."""
        return self._parts(samples.width, epsilon=0)  # Without labels, there is no match tracking.

"""The base class of the perceptron and the single-layer net."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.online import OnlineLearner
from neurosim.parts.decisions import ThresholdLogic


class LinearClassifier(ClassifierMixin, OnlineLearner):
    """A classifier with one layer of weighted sums, followed by threshold logic."""

    coef_ = LearnedArray("weights")
    intercept_ = LearnedArray("biases")

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return each unit's output minus the threshold. A sigmoid's threshold is one half.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, classes), or (samples,) for two classes
            With two classes, a positive score stands for ``classes_[1]``.
        """
        _, outputs = self._recall(X, outputs=True)
        outputs -= cast(ThresholdLogic, self.network_.blueprint.parts.decision).threshold
        return outputs if outputs.shape[1] > 1 else outputs[:, 0]

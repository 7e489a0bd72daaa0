"""The multi-layer net, trained by back-propagation (Rumelhart, Hinton and Williams, 1986).

each layer:  s = w . x + b;  in a hidden layer a = f(s), which is the next layer's x
last layer:  d = the loss's slope, such as t - softmax(s)
backward:    e[k] = sum of d[j] * w[j][k];  in the layer before, d[k] = e[k] * f'
each layer:  g = r * d;  w += g * x,  b += g
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from neurosim.formats.precision import Precision
from neurosim.learners.devices import Device
from neurosim.learners.mlp_base import MultiLayerNet
from neurosim.learners.signal_levels import power_of_two
from neurosim.network import NoDecision, Parts, ThresholdLogic
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.losses import HingeLoss, LogLoss, RegressionLoss, SquaredLoss
from neurosim.training import parameters

LOSSES: dict[str, Any] = {"hinge": HingeLoss, "log": LogLoss, "squared": SquaredLoss}


class MLP(ClassifierMixin, MultiLayerNet):
    """A classifier with hidden layers, which learns by back-propagation after each sample.

    Parameters
    ----------
    hidden : int or tuple of int, default 32
        The units of each hidden layer, such as ``(64, 32)``. There can be up to eight layers.
    activation : {"relu", "sigmoid", "plan"}, default "relu"
        In fixed point the sigmoid is a table. PLAN approximates it with shifts and additions.
    loss : {"auto", "hinge", "log", "squared"}, default "auto"
        The hinge loss needs no exponential, skips most updates, and does best with few bits. But
        it fails where the layers are narrow or many for the number of classes. There, and for a
        given `init`, "auto" takes the log loss of a softmax. "log" also gives `predict_proba`.
    learning_rate : float, optional
        By default a power of two that suits the size of the scaled inputs.
    schedule : {"constant", "linear", "exponential"}, default "linear"
    decay : float, default 0.9
    min_learning_rate : float, default 0
        How the rate falls in `fit`, as for `LVQ`.
    frozen : int, default 0
        So many of the first layers keep their weights in `partial_fit` and in exports.
    init : "random" or (coefs, intercepts), default "random"
        Two lists like `coefs_` and `intercepts_` bring in a net that was trained elsewhere. Their
        shapes take the place of `hidden`. They apply to the inputs after `scale`.
    device : Device or str, optional
        Imperfect hardware that holds the weights of every layer, or the name of a preset.
    epochs : int, default 30
    shuffle : bool, default True
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. A word length covers the inputs and all weights,
        biases and activations. ``"weight"`` names that signal in every layer, ``"hidden1.weight"``
        in the first hidden layer alone, and ``"last.weight"`` in the last layer alone.
    scale : "minmax", "standard", "sigmoid", (low, high) or None, default "standard"
        How readings are scaled before they are cast.
    random_state : int or RandomState, optional
        Seeds the start, the order and stochastic rounding.

    Attributes
    ----------
    coefs_ : list of ndarray
        The weights of each layer, of shape (inputs, units). Two classes share one unit under the
        log loss, as in scikit-learn.
    intercepts_ : list of ndarray
        The biases of each layer.
    classes_, errors_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MLP(hidden=8, epochs=100, precision=12, random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self,
        *,
        hidden: int | tuple[int, ...] = 32,
        activation: str = "relu",
        loss: str = "auto",
        learning_rate: float | None = None,
        schedule: str = "linear",
        decay: float = 0.9,
        min_learning_rate: float = 0.0,
        frozen: int = 0,
        init: Any = "random",
        device: Device | str | None = None,
        epochs: int = 30,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = "standard",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.loss = loss
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.decay = decay
        self.min_learning_rate = min_learning_rate
        self.frozen = frozen
        self.init = init
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def variants(self) -> list[dict[str, Any]]:
        """Return the two losses between which the default chooses."""
        return [{"loss": "hinge"}, {"loss": "log"}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return the layers, threshold logic, and the rule of the loss."""
        loss, classes = self._loss(), len(self.classes_)
        outputs = [classes] if classes != 2 else [1, 2] if loss == "log" else [2, 1]
        layers = self._start(samples.width, outputs, random)
        return self._parts(layers, ThresholdLogic(0), LOSSES[loss].over(layers[-1][0].shape))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the last layer's sums.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, classes), or (samples,) for the lead of the later of two classes
        """
        sums = self._class_sums(X)
        return sums[:, 1] - sums[:, 0] if sums.shape[1] == 2 else sums

    @available_if(lambda model: model.loss == "log")
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the softmax of the last layer's sums, which is taken in float64.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, classes)
        """
        return softmax(self._class_sums(X), axis=1)

    def _loss(self) -> str:
        if parameters.choice("loss", self.loss, ("auto", *LOSSES)) != "auto":
            return self.loss
        if not isinstance(self.init, str):
            return "log"
        # A net that errs on most rows has its least hinge loss where all sums are equal.
        sizes = self._hidden_sizes()
        is_wide = min(sizes) >= len(sizes) * len(self.classes_)
        return "hinge" if is_wide else "log"

    def _class_sums(self, X: ArrayLike) -> np.ndarray:
        _, sums = self._recall(X, outputs=True)
        return sums if sums.shape[1] > 1 else np.hstack([np.zeros_like(sums), sums])

    def _default_rate(self, samples: Samples, targets: np.ndarray) -> float:
        return self._rate_for(samples, self._loss())


class MLPRegressor(RegressorMixin, MultiLayerNet):
    """A regressor with hidden layers, which descends the squared error after each sample.

    Parameters
    ----------
    hidden, activation, learning_rate, schedule, decay, min_learning_rate, frozen, init
        As for `MLP`.
    loss : "squared", default "squared"
    target_scale : float, optional
        About how much the targets vary. The net learns as if they were divided by this, though its
        output stays in their unit. By default it is the power of two nearest to their standard
        deviation. With 1, the rule is plain gradient descent.
    device, epochs, shuffle, precision, scale, random_state
        As for `MLP`. A word length also covers the targets.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        As for `MLP`.
    outputs_, errors_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)[:, None]
    >>> net = MLPRegressor(precision=16, random_state=0).fit(x, 100 * abs(x[:, 0]))
    >>> net.score(x, 100 * abs(x[:, 0])) > 0.99
    True
    """

    def __init__(
        self,
        *,
        hidden: int | tuple[int, ...] = 32,
        activation: str = "relu",
        loss: str = "squared",
        target_scale: float | None = None,
        learning_rate: float | None = None,
        schedule: str = "linear",
        decay: float = 0.9,
        min_learning_rate: float = 0.0,
        frozen: int = 0,
        init: Any = "random",
        device: Device | str | None = None,
        epochs: int = 30,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = "standard",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.loss = loss
        self.target_scale = target_scale
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.decay = decay
        self.min_learning_rate = min_learning_rate
        self.frozen = frozen
        self.init = init
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return the layers, whose lone last unit gives the answer, and the rule."""
        parameters.choice("loss", self.loss, ("squared",))
        layers, size = self._start(samples.width, [1], random), self._target_scale(targets)
        weights, biases = layers[-1]
        if isinstance(self.init, str):  # It starts near the targets' mean.
            layers[-1] = weights * size, biases + targets.mean()
        return self._parts(layers, NoDecision(), RegressionLoss.over(weights.shape, size))

    def _target_scale(self, targets: np.ndarray) -> float:
        if self.target_scale is not None:
            return parameters.number("target_scale", self.target_scale, least=1e-12, most=1e12)
        spread = float(targets.std()) or float(np.abs(targets).max()) or 1.0
        return float(np.clip(power_of_two(spread * np.sqrt(2)), 2.0**-39, 2.0**39))

    def _default_rate(self, samples: Samples, targets: np.ndarray) -> float:
        return self._rate_for(samples, "squared")

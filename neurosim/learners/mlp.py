"""The multi-layer net, trained by back-propagation (Rumelhart, Hinton and Williams, 1986).

Each unit has weights w and a bias b, and its layer has the inputs x. The learning rate is r.

    forward:     the sum s = w . x + b;  a hidden unit's activation f(s) is an x of the next layer
    last layer:  the delta d is the downhill slope of the loss, such as target - softmax(s)
    backward:    unit k of the layer before gets d[k] = f' * (sum over j of d[j] * w[j][k])
    update:      w += r * d * x,  b += r * d
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from neurosim.formats.precision import Precision
from neurosim.learners.base import Seed, Variant
from neurosim.learners.devices import Device
from neurosim.learners.mlp_base import GivenWeights, LayerStart, MultiLayerNet
from neurosim.learners.signal_levels import floor_power_of_two, nearest_power_of_two
from neurosim.network import NoDecision, Parts, ThresholdLogic
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.losses import HingeLoss, LogLoss, RegressionLoss, SquaredLoss
from neurosim.training import parameters

LOSSES: dict[str, type[HingeLoss | LogLoss | SquaredLoss]] = {
    "hinge": HingeLoss,
    "log": LogLoss,
    "squared": SquaredLoss,
}
LARGEST_TARGET_SCALE = 1e12
"""The limit of ``target_scale``, whose inverse is the lower limit."""


class MLP(ClassifierMixin, MultiLayerNet):
    """A classifier with hidden layers, which learns by back-propagation after each sample.

    Parameters
    ----------
    hidden : int or tuple of int, default 32
        The number of units in each of up to eight hidden layers, such as ``(64, 32)``.
    activation : {"relu", "sigmoid", "plan"}, default "relu"
        The function that hidden units apply to their sums. In fixed point, the sigmoid is a look-up
        table. "plan" approximates the sigmoid with shifts and additions.
    loss : {"auto", "hinge", "log", "squared"}, default "auto"
        The measure of error that training lowers. The hinge loss does best with few bits, but fails
        if the layers are too narrow or too many for the number of classes. "auto" takes the log
        loss in that case and for a given `init`, and otherwise the hinge loss. Only "log" gives
        the net `predict_proba`.
    learning_rate : float, optional
        The factor on each gradient step. The default is a power of two that suits the size of the
        scaled inputs and of the layers.
    schedule : {"constant", "linear", "exponential"}, default "linear"
        How the learning rate changes during `fit`: it stays as it is, falls to zero step by step,
        or is multiplied by `decay` after each epoch.
    decay : float, default 0.9
        The factor by which the exponential schedule lowers the learning rate after each epoch.
    min_learning_rate : float, default 0
        `fit` ends before an epoch that would start at or below this learning rate.
    frozen : int, default 0
        How many of the first hidden layers keep their weights in `partial_fit` and in exports.
        `fit` always trains all layers.
    init : "random" or (coefs, intercepts), default "random"
        The starting weights. To bring in a net that was trained elsewhere, give two lists like
        `coefs_` and `intercepts_`, for scaled inputs. Their shapes then replace `hidden`.
    device : Device or str, optional
        A model of the imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 30
        The number of passes that `fit` makes over the rows.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        A word length covers the inputs and all weights, biases and activations. In a dict,
        "weight" names that signal in every layer, "hidden1.weight" in the first hidden layer alone,
        and "last.weight" in the last layer alone.
    scale : "minmax", "standard", "sigmoid", (low, high) or None, default "standard"
        How the features are scaled before they are cast. For images, give the range of a pixel.
    random_state : int or RandomState, optional
        The seed for the starting weights, the order of the rows and stochastic rounding.

    Attributes
    ----------
    coefs_ : list of ndarray
        The weights of each layer, of shape (inputs, units), for scaled inputs. Under the log loss,
        two classes share one output unit, as in scikit-learn.
    intercepts_ : list of ndarray
        The biases of each layer.
    classes_ : ndarray of shape (classes,)
        The class labels, in sorted order.
    errors_ : list of int
        For each epoch, how many samples got a wrong answer just before they were learned.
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
        init: str | GivenWeights = "random",
        device: Device | str | None = None,
        epochs: int = 30,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = "standard",
        random_state: Seed = None,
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

    def variants(self) -> list[Variant]:
        """Return the two losses between which "auto" chooses, for studies to try."""
        return [{"loss": "hinge"}, {"loss": "log"}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return the layers, threshold logic, and the learning rule of the chosen loss."""
        loss = self._chosen_loss()
        output_sizes = [len(self.classes_)]
        if len(self.classes_) == 2:  # Two classes may share one unit. The first size is preferred.
            output_sizes = [1, 2] if loss == "log" else [2, 1]
        layers = self._starting_layers(samples.width, output_sizes, random)
        rule = LOSSES[loss].over(layers[-1].weights.shape)
        return self._parts(layers, ThresholdLogic(0), rule)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the last layer's sums, which are highest for the predicted class.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, classes), or (samples,) for two classes
            With two classes, the result is the lead of ``classes_[1]`` over ``classes_[0]``.
        """
        sums = self._class_sums(X)
        return sums[:, 1] - sums[:, 0] if sums.shape[1] == 2 else sums

    @available_if(lambda model: model.loss == "log")
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the probability of each class. This method needs ``loss="log"``.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, classes)
            The softmax of the last layer's sums. The softmax itself is computed in float64.
        """
        return softmax(self._class_sums(X), axis=1)

    def _chosen_loss(self) -> str:
        """Return the name of the loss, with "auto" resolved."""
        if parameters.choice("loss", self.loss, ("auto", *LOSSES)) != "auto":
            return self.loss
        if not isinstance(self.init, str):
            return "log"
        # A net so small that it errs on most rows lowers its hinge loss by making all sums equal.
        sizes = self._hidden_sizes()
        is_wide = min(sizes) >= len(sizes) * len(self.classes_)
        return "hinge" if is_wide else "log"

    def _class_sums(self, X: ArrayLike) -> np.ndarray:
        """Return a sum for each class. If two classes share a unit, the first class's sum is 0."""
        _, sums = self._recall(X, outputs=True)
        return sums if sums.shape[1] > 1 else np.hstack([np.zeros_like(sums), sums])

    def _default_rate(self, samples: Samples, targets: np.ndarray, parts: Parts) -> float:
        return self._rate_for(samples, parts, self._chosen_loss())


class MLPRegressor(RegressorMixin, MultiLayerNet):
    """A regressor with hidden layers, which learns by back-propagation after each sample.

    Parameters
    ----------
    hidden : int or tuple of int, default 32
        The number of units in each of up to eight hidden layers, such as ``(64, 32)``.
    activation : {"relu", "sigmoid", "plan"}, default "relu"
        The function that hidden units apply to their sums. In fixed point, the sigmoid is a look-up
        table. "plan" approximates the sigmoid with shifts and additions.
    loss : "squared", default "squared"
        The measure of error that training lowers. The squared error is the only choice.
    target_scale : float, optional
        Roughly how much the targets vary. The net learns as if the targets were divided by this
        number, but its output stays in their unit. The default is the power of two nearest to their
        standard deviation. With 1, the rule is plain gradient descent.
    learning_rate : float, optional
        The factor on each gradient step. The default is a power of two that suits the size of the
        scaled inputs and of the layers.
    schedule : {"constant", "linear", "exponential"}, default "linear"
        How the learning rate changes during `fit`: it stays as it is, falls to zero step by step,
        or is multiplied by `decay` after each epoch.
    decay : float, default 0.9
        The factor by which the exponential schedule lowers the learning rate after each epoch.
    min_learning_rate : float, default 0
        `fit` ends before an epoch that would start at or below this learning rate.
    frozen : int, default 0
        How many of the first hidden layers keep their weights in `partial_fit` and in exports.
        `fit` always trains all layers.
    init : "random" or (coefs, intercepts), default "random"
        The starting weights. To bring in a net that was trained elsewhere, give two lists like
        `coefs_` and `intercepts_`, for scaled inputs. Their shapes then replace `hidden`.
    device : Device or str, optional
        A model of the imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 30
        The number of passes that `fit` makes over the rows.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        A word length covers the inputs, the targets, and all weights, biases and activations. In a
        dict, "weight" names that signal in every layer, "hidden1.weight" in the first hidden layer
        alone, and "last.weight" in the last layer alone.
    scale : "minmax", "standard", "sigmoid", (low, high) or None, default "standard"
        How the features are scaled before they are cast. The targets are not scaled.
    random_state : int or RandomState, optional
        The seed for the starting weights, the order of the rows and stochastic rounding.

    Attributes
    ----------
    coefs_ : list of ndarray
        The weights of each layer, of shape (inputs, units), for scaled inputs.
    intercepts_ : list of ndarray
        The biases of each layer.
    outputs_ : ndarray of shape (samples,)
        The output for each training row in the latest epoch, just before that row was learned.
    errors_ : list of float
        For each epoch, the mean squared error of the outputs.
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
        init: str | GivenWeights = "random",
        device: Device | str | None = None,
        epochs: int = 30,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = "standard",
        random_state: Seed = None,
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
        """Return the layers, whose single last unit gives the answer, and the learning rule."""
        parameters.choice("loss", self.loss, ("squared",))
        layers = self._starting_layers(samples.width, [1], random)
        target_scale, last = self._target_scale(targets), layers[-1]
        if isinstance(self.init, str):  # A random net starts near the targets, and in their unit.
            layers[-1] = LayerStart(last.weights * target_scale, last.biases + targets.mean())
        rule = RegressionLoss.over(last.weights.shape, target_scale)
        return self._parts(layers, NoDecision(), rule)

    def _target_scale(self, targets: np.ndarray) -> float:
        """Return ``target_scale``, or its default for these targets."""
        most = LARGEST_TARGET_SCALE
        if self.target_scale is not None:
            return parameters.number("target_scale", self.target_scale, least=1 / most, most=most)
        spread = float(targets.std()) or float(np.abs(targets).max()) or 1.0
        largest_default = floor_power_of_two(most)
        return min(max(nearest_power_of_two(spread), 1 / largest_default), largest_default)

    def _default_rate(self, samples: Samples, targets: np.ndarray, parts: Parts) -> float:
        return self._rate_for(samples, parts, "squared")

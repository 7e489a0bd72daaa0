"""The single-layer net: sigmoid units, or ADALINE's linear ones, under the delta rule.

a = f(w . x + b);  w += r * (t - a) * f' * x,  b += r * (t - a) * f'
sigmoid: t is 0 or 1 and f' = a * (1 - a);  linear: t is -1 or 1 and f' = 1
"""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from neurosim.formats.precision import Precision
from neurosim.learners.devices import Device
from neurosim.learners.linear_base import LinearClassifier
from neurosim.network import (
    ActivationThreshold,
    DeltaRule,
    DotProductUnits,
    InputUnits,
    Parts,
    SigmoidUnits,
    ThresholdLogic,
)
from neurosim.network.network import Network
from neurosim.network.scaling import Samples, Scale
from neurosim.training import parameters
from neurosim.training.divergence import Limit
from neurosim.training.passes import OnlineRun

ACTIVATIONS = ("sigmoid", "plan", "linear")
TABLE_SIZES = [2**bits for bits in range(2, 21)]
BATCH_ROOM = 2**16
"""The sum of a batch has room for this many rows, or for the first call's if they are more."""
RUNAWAY = 1000
"""Linear units have diverged when one product is this many times the largest starting sum."""


class SingleLayerNet(LinearClassifier):
    """Units with a smooth output, trained by gradient descent on the squared error.

    Two classes use one unit, which is high for the later class. More use one unit for each class,
    and the highest activation wins.

    Parameters
    ----------
    activation : "sigmoid", "plan" or "linear", default "sigmoid"
        In fixed point the sigmoid is a table. PLAN approximates it with shifts and additions, and
        linear units are ADALINE.
    learning_rate : float, optional
        By default a power of two: 1 for the sigmoids and 1/128 for linear units, and less for large
        batches and for unscaled inputs beyond one.
    schedule : {"constant", "linear", "exponential"}, default "constant"
    decay : float, default 0.9
    min_learning_rate : float, default 0
        How the rate falls in `fit`, as for `LVQ`.
    batch_size : int or None, default 1
        How many rows' updates are summed before they are applied; None is all of them. A batch
        also ends with each pass, and so with each `partial_fit`.
    table_size : int, default 256
        The entries of the sigmoid's table over [-8, 8), a power of two. It shrinks if the
        ``output`` signal cannot address them all.
    fit_intercept : bool, default True
        Whether each unit has a bias.
    init : "zeros", "random" or array_like of shape (units, features), default "zeros"
        Starting weights, as for `Perceptron`.
    device : Device or str, optional
        Imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 50
    shuffle : bool, default True
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are those of `Perceptron`, with
        ``activation``, ``error``, ``slope``, ``delta``, ``gain`` and ``batch``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How readings are scaled before they are cast.
    random_state : int or RandomState, optional
        Seeds the start, the order and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (units, features)
        The weights, in the scaled space.
    intercept_ : ndarray of shape (units,)
        The biases.
    loss_curve_ : list of float
        For each pass, the sum of the squared errors that the rows had as they were presented.
    classes_, errors_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 1]
    >>> SingleLayerNet(epochs=200, precision=12, random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 1]
    """

    rate_factors = (1, 1 / 4, 4)

    _headroom = 16.0

    def __init__(
        self,
        *,
        activation: str = "sigmoid",
        learning_rate: float | None = None,
        schedule: str = "constant",
        decay: float = 0.9,
        min_learning_rate: float = 0.0,
        batch_size: int | None = 1,
        table_size: int = 256,
        fit_intercept: bool = True,
        init: str | ArrayLike = "zeros",
        device: Device | str | None = None,
        epochs: int = 50,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = None,
        random_state: Any = None,
    ) -> None:
        self.activation = activation
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.decay = decay
        self.min_learning_rate = min_learning_rate
        self.batch_size = batch_size
        self.table_size = table_size
        self.fit_intercept = fit_intercept
        self.init = init
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def variants(self) -> list[dict[str, Any]]:
        """Return a falling rate, with which the weights settle."""
        return [{"schedule": "linear"}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return sigmoid or dot-product units, threshold logic and the delta rule."""
        kind = parameters.choice("activation", self.activation, ACTIVATIONS)
        if parameters.count("table_size", self.table_size) not in TABLE_SIZES:
            raise ValueError(f"table_size must be a power of two from 4 to {TABLE_SIZES[-1]:,}")
        has_bias = parameters.flag("fit_intercept", self.fit_intercept)
        shape = parameters.linear_shape(len(self.classes_), samples.width)
        weights, biases = parameters.linear_start(self.init, shape, has_bias, random)
        batch_size = self._batch(max(len(samples), BATCH_ROOM))
        rule = DeltaRule.over(shape, batch_size, kind == "linear", has_bias)
        if kind == "linear":
            linear = DotProductUnits(weights, biases, np.zeros(len(weights)), has_bias)
            return Parts(InputUnits(samples.width), linear, ThresholdLogic(0), rule)
        table_size = None if kind == "plan" else self.table_size
        units = SigmoidUnits.starting_at(weights, biases, has_bias, table_size)
        return Parts(InputUnits(samples.width), units, ActivationThreshold(0.5), rule)

    @available_if(lambda model: model.activation != "linear")
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the activations, scaled to sum to one; equal shares where all are zero.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, classes)
        """
        shares = np.clip(self._recall(X, outputs=True)[1], 0, 1)
        if shares.shape[1] == 1:
            return np.hstack([1 - shares, shares])
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    def _batch(self, rows: int) -> int:
        if self.batch_size is None:
            return rows
        return min(parameters.count("batch_size", self.batch_size), rows)

    def _default_rate(self, samples: Samples, targets: np.ndarray) -> float:
        alone, summed = (2**-7, 2**-3) if self.activation == "linear" else (1.0, 4.0)
        rate = min(alone, summed / 2 ** (self._batch(len(samples)) - 1).bit_length())
        rows = samples[:: len(samples) // 1000 + 1]
        if samples.scaler.kind is None and np.abs(rows).max() > 1:  # Steps grow with their square.
            rate /= 2.0 ** max(math.ceil(math.log2(4 * np.mean(rows**2))), 0)
        return rate

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        samples, targets = super()._read(X, y, first, classes)
        rule = None if first else cast(DeltaRule, self.network_.parts.rule)
        if rule and rule.batched and self._batch(len(samples)) > rule.batch_size:
            raise ValueError(f"a batch holds at most {rule.batch_size:,} rows: give fewer at once")
        return samples, targets

    def _limit(self, network: Network, targets: np.ndarray) -> Limit:
        if self.activation != "linear":
            return Limit()
        x = np.abs(network.extremes).max(axis=0)
        most = RUNAWAY * (1 + (np.abs(network.blueprint.parts.units.weights) @ x).max())
        with np.errstate(divide="ignore", over="ignore"):  # An input of zero allows any weight.
            weights = most / x
        values = {"weight": (-weights, weights), "bias": (-most, most)}
        return Limit(values, excuses=network.formats)

    def _adopt(self, run: OnlineRun, earlier_errors: list[int]) -> None:
        self.loss_curve_: list[float] = self.loss_curve_ if earlier_errors else []
        self.loss_curve_ += run.losses
        super()._adopt(run, earlier_errors)

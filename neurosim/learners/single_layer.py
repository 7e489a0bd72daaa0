"""The single-layer net: sigmoid units, or ADALINE's linear units, trained by the delta rule.

A unit with weights w and bias b gives a sample x the activation  a = f(w . x + b).
It learns towards its target t at the rate r:

    w += r * (t - a) * f' * x,  b += r * (t - a) * f'

For a sigmoid, t is 0 or 1 and f' = a * (1 - a). For a linear unit, t is -1 or 1 and f' = 1.
"""

import math
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from neurosim.formats.precision import Precision
from neurosim.learners.base import Seed, Variant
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
"""The sum of a batch has room for this many rows, or for all rows of the first call if more."""
SURVEYED_ROWS = 1000
"""The default rate judges the size of the inputs by at most this many rows."""
RUNAWAY = 1000
"""Linear units have diverged when one product is this many times the largest starting sum."""


class SingleLayerNet(LinearClassifier):
    """A linear classifier with smooth outputs, trained by gradient descent on the squared error.

    With two classes there is one unit, whose output is high for ``classes_[1]``. With more classes
    there is a unit for each class, and the unit with the highest activation wins.

    Parameters
    ----------
    activation : {"sigmoid", "plan", "linear"}, default "sigmoid"
        The function that each unit applies to its weighted sum. In fixed point, the sigmoid is a
        look-up table. "plan" approximates the sigmoid with shifts and additions. "linear" applies
        no function, which makes the net an ADALINE.
    learning_rate : float, optional
        The factor on each gradient step. The default is 1 for the sigmoids and 1/128 for linear
        units, or a lower power of two for large batches and for unscaled inputs beyond 1.
    schedule : {"constant", "linear", "exponential"}, default "constant"
        How the learning rate changes during `fit`: it stays as it is, falls to zero step by step,
        or is multiplied by `decay` after each epoch.
    decay : float, default 0.9
        The factor by which the exponential schedule lowers the learning rate after each epoch.
    min_learning_rate : float, default 0
        `fit` ends before an epoch that would start at or below this learning rate.
    batch_size : int or None, default 1
        How many rows have their updates added up before the weights change. None stands for all
        rows. A batch also ends with each epoch, and so with each call of `partial_fit`.
    table_size : int, default 256
        The number of entries in the sigmoid's table, which covers sums from -8 to 8. It must be a
        power of two. The table shrinks if the signal ``output`` cannot address all entries.
    fit_intercept : bool, default True
        Whether each unit has a bias.
    init : "zeros", "random" or array_like of shape (units, features), default "zeros"
        The starting weights, for scaled inputs. Random weights lie between -0.5 and 0.5. The biases
        start at zero, unless the array has one more column for them.
    device : Device or str, optional
        A model of the imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 50
        The number of passes that `fit` makes over the rows.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signals are ``input``, ``weight``, ``product``, ``bias``, ``accumulator``, ``output``,
        ``activation``, ``error``, ``slope``, ``delta``, ``rate``, ``gain``, ``update`` and
        ``batch``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How the features are scaled before they are cast. By default they are not scaled.
    random_state : int or RandomState, optional
        The seed for the starting weights, the order of the rows and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (units, features)
        The weights, for scaled inputs.
    intercept_ : ndarray of shape (units,)
        The bias of each unit.
    loss_curve_ : list of float
        For each epoch, the sum of the squared errors that the rows had before they were learned.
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
        random_state: Seed = None,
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

    def variants(self) -> list[Variant]:
        """Return a falling learning rate, which calms the weights, for studies to try."""
        return [{"schedule": "linear"}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return sigmoid or dot-product units, threshold logic and the delta rule."""
        activation = parameters.choice("activation", self.activation, ACTIVATIONS)
        if parameters.count("table_size", self.table_size) not in TABLE_SIZES:
            raise ValueError(
                f"table_size must be a power of two from 4 to {TABLE_SIZES[-1]:,}, "
                f"not {self.table_size}"
            )
        has_bias = parameters.flag("fit_intercept", self.fit_intercept)
        shape = parameters.linear_shape(len(self.classes_), samples.width)
        weights, biases = parameters.linear_start(self.init, shape, has_bias, random)
        batch_size = self._batch_rows(max(len(samples), BATCH_ROOM))
        rule = DeltaRule.over(shape, batch_size, activation == "linear", has_bias)
        if activation == "linear":
            linear = DotProductUnits(weights, biases, np.zeros(len(weights)), has_bias)
            return Parts(InputUnits(samples.width), linear, ThresholdLogic(0), rule)
        table_size = None if activation == "plan" else self.table_size
        units = SigmoidUnits.starting_at(weights, biases, has_bias, table_size)
        return Parts(InputUnits(samples.width), units, ActivationThreshold(0.5), rule)

    @available_if(lambda model: model.activation != "linear")
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each row's activations, scaled so that they sum to one.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, classes)
            Each class's share. If all activations of a row are zero, the shares are equal.
        """
        _, activations = self._recall(X, outputs=True)
        shares = np.clip(activations, 0, 1)
        if shares.shape[1] == 1:
            return np.hstack([1 - shares, shares])
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    def _batch_rows(self, rows: int) -> int:
        """Return the size of a full batch in an epoch of this many rows."""
        if self.batch_size is None:
            return rows
        return min(parameters.count("batch_size", self.batch_size), rows)

    def _default_rate(self, samples: Samples, targets: np.ndarray, parts: Parts) -> float:
        """Return a power of two that is stable for the batch size and the size of the inputs."""
        most_per_row, most_per_batch = (2**-7, 2**-3) if self.activation == "linear" else (1.0, 4.0)
        batch_rows = 2 ** math.ceil(math.log2(self._batch_rows(len(samples))))
        rate = min(most_per_row, most_per_batch / batch_rows)
        rows = samples[:: len(samples) // SURVEYED_ROWS + 1]
        if samples.scaler.kind is None and np.abs(rows).max() > 1:
            # A step moves the sum in proportion to the square of the inputs.
            halvings = math.ceil(math.log2(4 * np.mean(rows**2)))
            rate /= 2.0 ** max(halvings, 0)
        return rate

    def _read(
        self, X: ArrayLike, y: ArrayLike | None, first: bool, classes: ArrayLike | None = None
    ) -> tuple[Samples, np.ndarray]:
        """Check the rows, and refuse a later batch that is too large for the batch's sums."""
        samples, targets = super()._read(X, y, first, classes)
        if not first:
            rule = cast(DeltaRule, self.network_.parts.rule)
            if rule.batched and self._batch_rows(len(samples)) > rule.batch_size:
                raise ValueError(
                    f"a batch holds at most {rule.batch_size:,} rows in this model, but X has "
                    f"{len(samples):,}: pass fewer rows in each call"
                )
        return samples, targets

    def _divergence_limit(self, network: Network, targets: np.ndarray) -> Limit:
        if self.activation != "linear":  # A sigmoid's slope vanishes before its weights run away.
            return Limit()
        largest_inputs = np.abs(network.extremes).max(axis=0)
        starting_sums = np.abs(network.blueprint.parts.units.weights) @ largest_inputs
        most = RUNAWAY * (1 + starting_sums.max())
        with np.errstate(divide="ignore", over="ignore"):  # An input of zero allows any weight.
            weights = most / largest_inputs
        bounds = {"weight": (-weights, weights), "bias": (-most, most)}
        return Limit(bounds, excuses=network.formats)

    def _keep_run(self, run: OnlineRun, earlier_errors: list[int]) -> None:
        if not earlier_errors:
            self.loss_curve_: list[float] = []
        self.loss_curve_ += run.losses
        super()._keep_run(run, earlier_errors)

"""Novelty detection by the distance to the nearest prototype of what is normal.

novel:     min |x - w|^2 > threshold, or a reading is far outside its range
learning:  the nearest w += rate * (x - w), and the threshold follows a quantile of the distances
"""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.resolve import GENEROUS_BITS, Bound
from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import Precision
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.normal_rows import NORMAL, NOVEL
from neurosim.learners.novelty_scale import input_range, is_clipped, roomy_scaler, scaler_from
from neurosim.learners.novelty_threshold import (
    allow_for_rounding,
    calibrate,
    distances_of,
    remote_rows,
)
from neurosim.learners.online import OnlineLearner
from neurosim.learners.scores import FAR, TINY
from neurosim.network import InputUnits, Network, Parts
from neurosim.network.blueprint import Blueprint
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.novelty import Alarm, FollowNormal, NormalUnits
from neurosim.training import parameters
from neurosim.training.passes import OnlineRun
from neurosim.training.schedule import Schedule
from neurosim.training.seeds import generator
from neurosim.training.warnings import Fault
from neurosim.training.watcher import Watcher

SEEDING_ROWS, SEEDING_ROUNDS = 4096, 2
FOLDS, STRETCHES = 10, 100
"""Rows are held out in so many turns, and in so many stretches, since neighbours may be alike."""
AMPLE_ROWS = 500
"""With so many rows to a prototype, training rows lie no nearer to it than new ones do."""


class Novelty(OutlierMixin, OnlineLearner):
    """A detector that learns what is normal, and raises an alarm for anything else.

    Parameters
    ----------
    false_alarms : float, default 0.01
        The share of new normal rows that may be called novel, up to 0.5.
    prototypes : int, default 16
    learning_rate : float, default 0.0625
        The share of the way to a sample that the nearest prototype moves. In `fit` it falls to
        zero.
    epochs : int, default 2
        With 0 the model stays empty, and only its scale and its formats are settled.
    shuffle : bool, default True
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are ``input``, ``weight``,
        ``difference``, ``product``, ``accumulator``, ``output``, ``rate`` and ``update``.
    scale : "minmax", "standard", (low, high) or None, default "minmax"
        How readings are scaled before they are cast. "minmax" and bounds put the normal range into
        the middle of [0, 1], and "minmax" leaves rare huge values out of that range.
    random_state : int or RandomState, optional
        Seeds the start, the order and stochastic rounding.

    Attributes
    ----------
    prototypes_ : ndarray of shape (prototypes, features)
        In the scaled space.
    threshold_ : float
        The greatest squared distance to the nearest prototype that is normal.
    offset_ : float
        Its negative, as scikit-learn has it.
    errors_ : list of int
        For each pass, how many samples raised an alarm as they were presented.
    n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> normal = np.random.default_rng(0).normal(20, 1, (500, 2))
    >>> Novelty(precision=8, random_state=0).fit(normal).predict([[20, 21], [20, 26]]).tolist()
    [1, -1]
    """

    prototypes_ = LearnedArray("weights")

    rate_factors = ()  # The start is already close to where the prototypes end.

    _drops_dead_units = True
    _errs_by_loss = True

    def __init__(
        self,
        false_alarms: float = 0.01,
        *,
        prototypes: int = 16,
        learning_rate: float = 0.0625,
        epochs: int = 2,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = "minmax",
        random_state: Any = None,
    ) -> None:
        self.false_alarms = false_alarms
        self.prototypes = prototypes
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    @property
    def threshold_(self) -> float:
        """The greatest squared distance to the nearest prototype that is normal."""
        check_is_fitted(self)
        return float(self.network_.values("units", "threshold")[0])

    @property
    def offset_(self) -> float:
        """The value of `score_samples` below which a row is novel."""
        return -self.threshold_

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return distance units, an alarm, and the rule that follows what is normal."""
        count, width = parameters.size(
            parameters.count("prototypes", self.prototypes), samples.width
        )
        rows = samples[random.permutation(len(samples))[: max(SEEDING_ROWS, count)]]
        rows = rows[~is_clipped(rows, samples.scaler)]
        start = _cluster_means(rows, count) if self.epochs else rows[:0]
        units = NormalUnits.starting_at(start, count, samples.scaler.clips)
        return Parts(InputUnits(width), units, Alarm(np.zeros(1)), FollowNormal.at(self._share))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return -1 for each novel row, and 1 for each normal one.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples,)
        """
        return np.where(self._recall(X)[0], NOVEL, NORMAL)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the threshold less each row's squared distance, which is negative if it is novel.

        For a row with a far reading, the threshold counts as one step below zero.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples,)
        """
        with self._recalling(X) as (network, samples):
            distances, is_remote = distances_of(network, samples), remote_rows(network, samples)
        step = network.output_format.step if network.datapath.fixed else TINY
        # A small float may have overflowed, and an empty model has no distance.
        return np.where(is_remote, -step, self.threshold_) - np.fmin(distances, FAR)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return a score that is higher for a more normal row: `decision_function` + `offset_`.

        Unless a reading is far, this is the negative of the squared distance.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples,)
        """
        return self.decision_function(X) + self.offset_

    def with_precision(self, precision: Precision) -> Self:  # noqa: D102
        twin = super().with_precision(precision)
        _check_input_format(twin.network_)
        allow_for_rounding(self.network_, twin.network_)
        return twin

    def untrained(self) -> None:
        """Return None: there are no prototypes before training."""

    @property
    def _share(self) -> float:
        return parameters.number("false_alarms", self.false_alarms, least=1e-6, most=0.5)

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        samples, targets = super()._read(X, y, first, classes)
        if first:
            samples.scaler = roomy_scaler(samples, self.reading_decimals_, self._share)
        return samples, targets

    def _blueprint(self, samples: Samples, targets: np.ndarray, rate: float | None) -> Blueprint:
        low, high = map(float, input_range(samples))
        declared = dict.fromkeys(["input", "weight"], Bound(low, high, GENEROUS_BITS))
        return replace(super()._blueprint(samples, targets, rate), declared=declared)

    def _schedule(self, start: Any) -> Schedule:
        rate = parameters.number("learning_rate", self.learning_rate, above=0, most=1)
        return Schedule(rate, self.epochs, "linear")

    def _train(
        self,
        samples: Samples,
        targets: np.ndarray,
        schedule: Schedule,
        network: Network,
        shuffler: np.ndarray | None = None,
        idle_errors: int = 0,
        watcher: Watcher | None = None,
    ) -> OnlineRun:
        _check_input_format(network)
        run = super()._train(samples, targets, schedule, network, shuffler, idle_errors, watcher)
        is_start = shuffler is None and schedule.epochs > 0
        if is_start and len(samples) > 2:
            calibrate(network, *self._as_if_new(samples, schedule, network), self._share)
        # An alarm is no mistake that a prototype should have mended, so it shows no stall.
        run.idle_errors = run.frozen_passes = 0
        return run

    def _as_if_new(
        self, samples: Samples, schedule: Schedule, network: Network
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's distance, and whether it is remote, as if it had not been learned."""
        rows = len(samples)
        if rows >= AMPLE_ROWS * self.prototypes:
            return distances_of(network.copy(), samples), remote_rows(network, samples)
        distances, is_remote = np.empty(rows), np.empty(rows, bool)
        folds = np.arange(rows) // math.ceil(rows / STRETCHES) % FOLDS
        random = generator(network.blueprint.seed, "start")
        for fold in np.unique(folds):
            held = folds == fold
            scaler = scaler_from(samples, ~held)
            seen, new = (Samples(samples.X[own], scaler) for own in (~held, held))
            targets = np.zeros(len(seen), np.int64)
            blueprint = replace(network.blueprint, parts=self.wire(seen, targets, random))
            twin = Network(blueprint, network.formats)
            super()._train(seen, targets, schedule, twin)
            distances[held], is_remote[held] = distances_of(twin, new), remote_rows(twin, new)
        return distances, is_remote

    def _further_faults(self, run: OnlineRun, samples: Samples, targets: np.ndarray) -> list[Fault]:
        steps = len(samples) * len(run.errors)
        saturated, wanted = run.unlearned / max(len(run.errors), 1), self._share * len(samples)
        if saturated <= wanted + 3 * math.sqrt(wanted) + 1:
            return []
        text = (
            f"{run.unlearned / steps:.1%} of the normal rows have a reading at a limit of input "
            f"({run.network.formats['input']}) or of the scale, and such rows are always novel: "
            "give input more bits, leave its binary point open, or widen scale."
        )
        return [Fault("input", "saturated inputs", text)]


def _check_input_format(network: Network) -> None:
    form = network.formats["input"]
    if isinstance(form, Fixed) and form.overflow == "wrap" and not network.blueprint.scaler.clips:
        raise PrecisionError(
            f"input ({form}) wraps, so a far reading could pass for a normal one: let it saturate, "
            "or set scale to 'minmax' or (low, high)"
        )


def _cluster_means(rows: np.ndarray, count: int) -> np.ndarray:
    """Return up to so many centres by k-means, which starts at the first rows that differ."""
    if not len(rows):
        return rows
    # Spread-out seeds would give stray rows prototypes of their own, and so make them normal.
    means = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])[:count]]
    for _ in range(SEEDING_ROUNDS):
        members = cdist(means, rows, "sqeuclidean").argmin(axis=0) == np.c_[: len(means)]
        sizes = members.sum(axis=1, keepdims=True)
        means = np.where(sizes > 0, members @ rows / np.maximum(sizes, 1), means)
    return means

"""Novelty detection by the distance to the nearest prototype of what is normal.

A sample x is novel if |x - w|^2 exceeds a threshold for every prototype w, or if one of its
readings is far outside its normal range. In learning, the nearest prototype moves towards the
sample, w += rate * (x - w), and the threshold follows a quantile of the distances.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.resolve import GENEROUS_BITS, Bound
from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import Precision
from neurosim.learners.base import Seed
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.normal_rows import NORMAL, NOVEL
from neurosim.learners.novelty_scale import input_range, is_clipped, roomy_scaler, scaler_of_subset
from neurosim.learners.novelty_threshold import (
    allow_for_rounding,
    calibrate,
    distances_of,
    remote_rows,
)
from neurosim.learners.online import OnlineLearner
from neurosim.learners.scores import HUGE, TINY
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
"""The prototypes start from two rounds of k-means on at most this many rows."""
FOLDS = 10
"""To set the threshold, the detector is trained this many more times, each without some rows."""
STRETCHES = 100
"""The rows are dealt to the folds in this many stretches, because neighbours may be alike."""
AMPLE_ROWS = 500
"""With this many rows for each prototype, training rows lie no nearer to it than new rows do."""


class Novelty(OutlierMixin, OnlineLearner):
    """A detector that learns what normal samples look like, and raises an alarm for any other.

    Train it on normal rows only. `predict` gives 1 for a normal row and -1 for a novel row.

    Parameters
    ----------
    false_alarms : float, default 0.01
        The share of new normal rows, up to 0.5, that may be called novel. It sets the threshold.
    prototypes : int, default 16
        How many typical normal samples the detector keeps. More follow the data more closely.
    learning_rate : float, default 0.0625
        The share of its distance from a sample by which the nearest prototype moves. During `fit`,
        the rate falls to zero.
    epochs : int, default 2
        The number of passes that `fit` makes over the rows. With 0, `fit` only chooses the scale
        and the formats, and the detector stays empty.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signals are ``input``, ``weight``, ``difference``, ``product``, ``accumulator``,
        ``output``, ``rate`` and ``update``.
    scale : "minmax", "standard", (low, high) or None, default "minmax"
        How the features are scaled before they are cast. "minmax" and (low, high) put the normal
        range into the middle of [0, 1]. "minmax" leaves rare huge values out of that range.
    random_state : int or RandomState, optional
        The seed for the starting prototypes, the order of the rows and stochastic rounding.

    Attributes
    ----------
    prototypes_ : ndarray of shape (prototypes, features)
        The prototypes, in scaled values.
    threshold_ : float
        The greatest squared distance to the nearest prototype at which a sample is still normal.
    offset_ : float
        The value of `score_samples` below which a row is novel, which is ``-threshold_``.
    labels_ : ndarray of shape (samples,)
        For each training row, 1 if it raised an alarm in the latest epoch, and otherwise 0.
    errors_ : list of int
        For each epoch, how many samples raised an alarm just before they were learned.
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
    >>> normal = np.random.default_rng(0).normal(20, 1, (500, 2))
    >>> Novelty(precision=8, random_state=0).fit(normal).predict([[20, 21], [20, 26]]).tolist()
    [1, -1]
    """

    prototypes_ = LearnedArray("weights")

    rate_factors = ()  # The prototypes start close to where they end, so the rate matters little.

    _drops_dead_units = True
    _counts_loss_as_errors = True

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
        random_state: Seed = None,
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
        """The greatest squared distance to the nearest prototype at which a sample is normal."""
        check_is_fitted(self)
        return float(self.network_.values("units", "threshold")[0])

    @property
    def offset_(self) -> float:
        """The value of `score_samples` below which a row is novel."""
        return -self.threshold_

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return distance units, an alarm, and the rule that follows what is normal."""
        count = parameters.count("prototypes", self.prototypes)
        parameters.size(count, samples.width)
        rows = samples[random.permutation(len(samples))[: max(SEEDING_ROWS, count)]]
        rows = rows[~is_clipped(rows, samples.scaler)]
        prototypes = _cluster_means(rows, count) if self.epochs else rows[:0]
        return Parts(
            InputUnits(samples.width),
            NormalUnits.starting_at(prototypes, count, samples.scaler.clips),
            Alarm(np.zeros(1)),
            FollowNormal.at(self._false_alarms()),
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return -1 for each novel row, and 1 for each normal row.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples,)
        """
        alarms, _ = self._recall(X)
        return np.where(alarms, NOVEL, NORMAL)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the threshold minus each row's squared distance to the nearest prototype.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples,)
            The result is negative exactly for the novel rows. A row with a far or saturated reading
            is novel at any distance, so for it the threshold counts as one step below zero.
        """
        with self._recalling(X) as (network, samples):
            distances, is_remote = distances_of(network, samples), remote_rows(network, samples)
        step = network.output_format.step if network.datapath.fixed else TINY
        # A small float may have overflowed, and an empty detector has no distance.
        return np.where(is_remote, -step, self.threshold_) - np.fmin(distances, HUGE)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return a score that is higher for a more normal row: `decision_function` plus `offset_`.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples,)
            The negative of the squared distance, unless the row has a far or saturated reading.
        """
        return self.decision_function(X) + self.offset_

    def untrained(self) -> None:
        """Return None, because there are no prototypes before training."""

    def _false_alarms(self) -> float:
        """Check ``false_alarms``, and return it."""
        return parameters.number("false_alarms", self.false_alarms, least=1e-6, most=0.5)

    def _read(
        self, X: ArrayLike, y: ArrayLike | None, first: bool, classes: ArrayLike | None = None
    ) -> tuple[Samples, np.ndarray]:
        """Check the rows. The first rows get a scale with room for far readings."""
        samples, targets = super()._read(X, y, first, classes)
        if first:
            samples.scaler = roomy_scaler(samples, self.reading_decimals_, self._false_alarms())
        return samples, targets

    def _blueprint(self, samples: Samples, targets: np.ndarray, rate: float | None) -> Blueprint:
        low, high = map(float, input_range(samples))
        declared = dict.fromkeys(["input", "weight"], Bound(low, high, GENEROUS_BITS))
        return replace(super()._blueprint(samples, targets, rate), declared=declared)

    def _schedule(self, rate: Any) -> Schedule:
        rate = parameters.number("learning_rate", self.learning_rate, above=0, most=1)
        return Schedule(rate, self.epochs, "linear")

    def _finish_rounding(self, original: Network) -> None:
        super()._finish_rounding(original)
        _check_input_format(self.network_)
        allow_for_rounding(original, self.network_)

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
        """Train the network. If it is new, also set its threshold from held-out rows."""
        _check_input_format(network)
        run = super()._train(samples, targets, schedule, network, shuffler, idle_errors, watcher)
        is_new = shuffler is None
        if is_new and schedule.epochs > 0 and len(samples) > 2:
            distances, is_remote = self._held_out_distances(samples, schedule, network)
            calibrate(network, distances, is_remote, self._false_alarms())
        # Alarms are expected, and moving a prototype need not end them, so they show no stall.
        run.idle_errors = run.frozen_passes = 0
        return run

    def _held_out_distances(
        self, samples: Samples, schedule: Schedule, network: Network
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's distance, and whether it is remote, by a detector that never saw it."""
        rows = len(samples)
        if rows >= AMPLE_ROWS * self.prototypes:
            return distances_of(network.copy(), samples), remote_rows(network, samples)
        distances, is_remote = np.empty(rows), np.empty(rows, bool)
        stretches = np.arange(rows) // math.ceil(rows / STRETCHES)
        folds = stretches % FOLDS
        random = generator(network.blueprint.seed, "start")
        for fold in np.unique(folds):
            held_out = folds == fold
            scaler = scaler_of_subset(samples, ~held_out)
            seen = Samples(samples.X[~held_out], scaler)
            unseen = Samples(samples.X[held_out], scaler)
            targets = np.zeros(len(seen), np.int64)
            blueprint = replace(network.blueprint, parts=self.wire(seen, targets, random))
            detector = Network(blueprint, network.formats)
            super()._train(seen, targets, schedule, detector)
            distances[held_out] = distances_of(detector, unseen)
            is_remote[held_out] = remote_rows(detector, unseen)
        return distances, is_remote

    def _further_faults(self, run: OnlineRun, samples: Samples, targets: np.ndarray) -> list[Fault]:
        """Report it if clearly more rows saturate than ``false_alarms`` allows."""
        saturated = run.unlearned / max(len(run.errors), 1)  # The rule skips only saturated rows.
        allowed = self._false_alarms() * len(samples)
        if saturated <= allowed + 3 * math.sqrt(allowed) + 1:  # Three standard deviations.
            return []
        text = (
            f"{saturated / len(samples):.1%} of the normal rows have a reading at a limit of the "
            f"scale or of the format of input ({run.network.formats['input']}), and such rows are "
            "always novel: give input more bits, leave its binary point open, or widen scale."
        )
        return [Fault("input", "saturated inputs", text)]


def _check_input_format(network: Network) -> None:
    """Refuse an input format that wraps, unless the scale clips the readings before the cast."""
    input_format = network.formats["input"]
    wraps = isinstance(input_format, Fixed) and input_format.overflow == "wrap"
    if wraps and not network.blueprint.scaler.clips:
        raise PrecisionError(
            f"input ({input_format}) wraps, so a far reading could pass for a normal one: let "
            "input saturate, or set scale to 'minmax' or (low, high)"
        )


def _cluster_means(rows: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` centres, from k-means that starts at the first distinct rows."""
    if not len(rows):
        return rows
    # Well-spread seeds would give stray rows prototypes of their own, and so make them normal.
    _, first_occurrences = np.unique(rows, axis=0, return_index=True)
    means = rows[np.sort(first_occurrences)[:count]]
    for _ in range(SEEDING_ROUNDS):
        nearest = cdist(means, rows, "sqeuclidean").argmin(axis=0)
        members = nearest == np.arange(len(means))[:, None]  # A mask of rows for each centre.
        sizes = members.sum(axis=1, keepdims=True)
        means = np.where(sizes > 0, members @ rows / np.maximum(sizes, 1), means)
    return means

"""Training one sample at a time: `fit` makes several epochs, and `partial_fit` follows a stream."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_regressor
from sklearn.utils.metaestimators import available_if

from neurosim.equations.resolve import Range
from neurosim.formats.generators import GENERATORS
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner, rounded_network
from neurosim.network import constant_checks
from neurosim.network.blueprint import Blueprint, range_of
from neurosim.network.feed import cast_targets
from neurosim.network.loop import PassPlan
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.network.shuffling import shuffler_from
from neurosim.parts.layers import Parts
from neurosim.training import layer_checks, parameters, stream_checks, warnings
from neurosim.training.binary_points import Placement
from neurosim.training.divergence import Limit
from neurosim.training.passes import OnlineRun
from neurosim.training.schedule import Schedule
from neurosim.training.seeds import bit_generator, generator
from neurosim.training.training_run import ErrorCounter, TrainingRun
from neurosim.training.warnings import Fault
from neurosim.training.watcher import Watcher

STALLED_ERRORS = 30
"""A stream has stalled when this many errors in a row have changed no weight."""
MANY_ROWS = 5000
"""From this many rows on, binary points are first tried on a random subset of the rows."""
SUBSET_DIVISOR, FEWEST_SUBSET_ROWS = 16, 600
"""That subset holds a sixteenth of the rows, but at least 600."""
JUDGED_PER_LEARNED = 4
"""A model that has learned from the subset is judged on this many times as many rows."""
DATA_HEADROOM = 2
"""A stream's inputs and targets get room for this many times the values of its first call."""
FREE_PARAMETERS = ("learning_rate", "shuffle", "epochs", "schedule", "decay", "min_learning_rate")
"""The parameters that may change between calls of `partial_fit`."""


class OnlineLearner(Learner):
    """The base class of learners that see one sample at a time. A subclass only needs `wire`.

    The subclass's constructor must take ``learning_rate``, ``epochs``, ``shuffle``, ``precision``,
    ``scale`` and ``random_state``. It may also take ``schedule``, ``decay``, ``min_learning_rate``
    and ``device``. If the subclass has scikit-learn's ``RegressorMixin``, its rule gets real
    targets as the signal ``target``, and the output of its first unit is the answer.

    Attributes
    ----------
    n_iter_ : int
        The number of epochs so far. Each call of `partial_fit` counts as one.
    errors_ : list
        One number for each epoch. A classifier counts the samples that got a wrong answer just
        before they were learned. A clusterer counts the samples whose winner has changed since the
        epoch before. A regressor gives its mean squared error.
    outputs_ : ndarray of shape (samples,)
        A regressor's output for each row of the latest epoch, just before that row was learned.
    labels_ : ndarray of shape (samples,)
        A clusterer's winning unit for each row of the latest epoch.
    """

    learning_rate: float | None
    epochs: Any  # A whole number, or None where a subclass has a default that depends on others.
    shuffle: bool

    rate_factors: tuple[float, ...] = (1, 4, 16)

    _headroom = 2.0  # A stream's weights get room for this many times those of its first call.
    _counts_loss_as_errors = False  # Whether `errors_` holds the rule's loss.
    _free_parameters: tuple[str, ...] = FREE_PARAMETERS

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Forget any earlier training, and learn from the rows for up to ``epochs`` epochs.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.
        y : array_like of shape (samples,)
            A classifier's labels, or a regressor's targets. Other learners ignore `y`.

        Returns
        -------
        self
        """
        return self.fit_sharing(X, y, float_run=[])

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike | None = None, classes: ArrayLike | None = None
    ) -> Self:
        """Go on learning with one pass over some rows, at the constant ``learning_rate``.

        If the model is not fitted yet, this call also chooses the scale, the open binary points
        and the starting weights.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.
        y : array_like of shape (samples,)
            A classifier's labels, or a regressor's targets. Other learners ignore `y`.
        classes : array_like, optional
            All labels of the stream. Give them if some do not occur in the first call.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            first = not self.__sklearn_is_fitted__()
            samples, targets = self._read(X, y, first, classes)
            if first:
                run, overflows = self._start_stream(samples, targets)
            else:
                stream_checks.check_unchanged(
                    self, self._training_parameters, self._free_parameters
                )
                run, overflows = self._continue_stream(samples, targets)
            self._keep_run(run, earlier_errors=[] if first else self.errors_)
            found = overflows + _faults_of_stream(run, len(samples))
        warnings.report(found + self._further_faults(run, samples, targets))
        return self

    @available_if(is_regressor)
    def filter(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Run as an adaptive filter: learn as `partial_fit` does, and return the outputs.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.
        y : array_like of shape (samples,)
            The targets, which the output should follow.

        Returns
        -------
        ndarray of shape (samples,)
            The output for each row, taken just before that row was learned.
        """
        return self.partial_fit(X, y).outputs_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Answer each row, without learning from it.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples,)
            A classifier's labels, a regressor's outputs, or a clusterer's winning units.
        """
        winners, outputs = self._recall(X, outputs=isinstance(self, RegressorMixin))
        if isinstance(self, RegressorMixin):
            return outputs[:, 0]
        answers = self.network_.answers(winners)
        return self.classes_[answers] if isinstance(self, ClassifierMixin) else answers

    # Studies and exports use the following methods.

    def fit_sharing(self, X: ArrayLike, y: ArrayLike | None, float_run: list[TrainingRun]) -> Self:
        """Do what `fit` does, and share the float64 run that places the open binary points.

        The first fit that needs that run puts it into the list `float_run`. Pass the same list
        only to fits that differ in nothing but their precision.
        """
        with self._all_or_nothing():
            samples, targets = self._read(X, y, first=True)
            blueprint, schedule = self._prepare_start(samples, targets)
            train = partial(self._train, samples, targets, schedule)
            placement = Placement(blueprint, self.precision, samples, train, float_run=float_run)
            on_subset = None
            if len(samples) >= MANY_ROWS:
                on_subset = partial(self._placement_on_subset, placement, targets, schedule)
            run = placement.fit(self._error_counter(samples, targets), on_subset)
            self._keep_run(run, earlier_errors=[])
            found = _faults_of_fit(run, placement)
        warnings.report(found + self._further_faults(run, samples, targets), stacklevel=3)
        return self

    def retrace(self, X: ArrayLike, y: ArrayLike | None, watcher: Watcher) -> Watcher:
        """Repeat the `fit` on its rows while `watcher` records, and leave the model unchanged."""
        scratch = copy.copy(self)
        samples, targets = scratch._read(X, y, first=False)
        blueprint = self.network_.blueprint
        schedule = self._first_schedule(samples, targets, blueprint.parts)
        network = Network(blueprint, self.precision_)
        scratch._train(samples, targets, schedule, network, watcher=watcher)
        return watcher

    @property
    def stream_rate(self) -> float:
        """The learning rate of the next `partial_fit`. It must fit the format of ``rate``."""
        rate = self._later_schedule().learning_rate
        constant_checks.check_rate(self.network_, rate)
        return rate

    def untrained(self) -> Self | None:
        """Return a clone whose `fit` stops at the starting weights."""
        return clone(self).set_params(epochs=0)

    # The built-in learners override the following methods where they differ.

    def _default_rate(self, samples: Samples, targets: np.ndarray, parts: Parts) -> float | None:
        """Return the rate that ``learning_rate=None`` stands for, or None if a rate is required."""
        return None

    def _schedule(self, rate: Any) -> Schedule:
        """Check a first learning rate and the parameters, and return the rates of a whole fit."""
        given = self.get_params(deep=False)
        kind, decay = given.get("schedule", "constant"), given.get("decay", 1)
        return Schedule(rate, self.epochs, kind, decay, given.get("min_learning_rate", 0))

    def _may_stop_early(self) -> bool:
        """Tell whether training may end after an epoch without any update."""
        return False

    def _divergence_limit(self, network: Network, targets: np.ndarray) -> Limit:
        """Return the bounds that a healthy run stays within. The network has seen its rows."""
        return Limit()

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        """Return the ranges for a stream's binary points, with headroom, as they cannot move."""
        samples, first_call = placement.samples, placement.expected()
        ranges = {signal: seen.widened(self._headroom) for signal, seen in first_call.items()}
        inputs = range_of(samples.extremes)
        if samples.scaler.is_bounded:
            ranges["input"] = inputs.union(Range(0, 1))
        else:
            ranges["input"] = inputs.widened(DATA_HEADROOM)
        if target_range := placement.blueprint.target_range:
            ranges["target"] = target_range.widened(DATA_HEADROOM)
        return ranges

    def _further_faults(self, run: OnlineRun, samples: Samples, targets: np.ndarray) -> list[Fault]:
        """Return the faults that only some kinds of network can have, such as dead units."""
        if not run.errors:
            return []
        network = run.network
        found = warnings.stalled_tables(network)
        if network.parts.hidden:
            dead = layer_checks.dead_units(network, samples)
            found += dead or layer_checks.stalled_layers(network)
            found += layer_checks.softmax_drift(network)
        return found

    # The steps of `fit` and `partial_fit`.

    def _prepare_start(self, samples: Samples, targets: np.ndarray) -> tuple[Blueprint, Schedule]:
        """Return the untrained network, still without formats, and its learning rates."""
        blueprint = self._blueprint(samples, targets, rate=None)
        schedule = self._first_schedule(samples, targets, blueprint.parts)
        return replace(blueprint, learning_rate=schedule.learning_rate), schedule

    def _first_schedule(self, samples: Samples, targets: np.ndarray, parts: Parts) -> Schedule:
        """Return the learning rates for a network that starts on these rows."""
        if self.learning_rate is None:
            return self._schedule(self._default_rate(samples, targets, parts))
        return self._schedule(self.learning_rate)

    def _later_schedule(self) -> Schedule:
        """Return the learning rates for a fitted model, which keeps any default rate it has."""
        if self.learning_rate is None:
            return self._schedule(self.network_.blueprint.learning_rate)
        return self._schedule(self.learning_rate)

    def _start_stream(self, samples: Samples, targets: np.ndarray) -> tuple[OnlineRun, list[Fault]]:
        """Build a network and train it on a stream's first rows. Return the run and overflows."""
        blueprint, schedule = self._prepare_start(samples, targets)
        train = partial(self._train, samples, targets, schedule.one_pass())
        placement = Placement(blueprint, self.precision, samples, train)
        stream_checks.check_first_rows(samples, placement.open)
        ranges = self._stream_ranges(placement)
        run = train(Network(blueprint, self.precision, ranges))
        # A few rows cannot show a small loss, so give up the headroom only after a clear loss.
        count_errors = self._error_counter(samples, targets)
        if count_errors and placement.narrowable and placement.lags(run):
            run = placement.narrow(run, ranges, count_errors)
        meant_to_clip = [*placement.finer, *blueprint.meant_to_clip]
        return run, warnings.overflows(run.network.datapath, ignored=meant_to_clip)

    def _continue_stream(
        self, samples: Samples, targets: np.ndarray
    ) -> tuple[OnlineRun, list[Fault]]:
        """Train a copy of the network on further rows. Return the run and its new overflows."""
        schedule = self._later_schedule().one_pass()
        network = self._copy_at_rate(schedule.learning_rate)
        stream_checks.check_strays(self, samples)
        run = self._train(samples, targets, schedule, network, self._shuffler, self._idle_errors)
        before, meant_to_clip = self.network_.datapath, network.blueprint.meant_to_clip
        return run, warnings.overflows(run.network.datapath, before, meant_to_clip)

    def _copy_at_rate(self, rate: float) -> Network:
        """Return a copy of the network with another learning rate, which must fit its format."""
        network = self.network_.copy()
        if rate != network.blueprint.learning_rate:
            constant_checks.check_rate(network, rate)
            network.blueprint = replace(network.blueprint, learning_rate=rate)
        return network

    def _placement_on_subset(
        self, placement: Placement, targets: np.ndarray, schedule: Schedule
    ) -> tuple[Placement, ErrorCounter]:
        """Return a cheaper search for binary points on a subset of the rows, and its judge."""
        blueprint, samples = placement.blueprint, placement.samples
        count = max(len(samples) // SUBSET_DIVISOR, FEWEST_SUBSET_ROWS)
        drawn = generator(blueprint.seed, "trials").permutation(len(samples))
        learned, judged = np.sort(drawn[:count]), drawn[: JUDGED_PER_LEARNED * count]
        subset = Samples(samples.X[learned], samples.scaler)
        judged_samples = Samples(samples.X[judged], samples.scaler)

        def count_errors(network: Network) -> float:
            return _wrong_answers(judged_samples, targets[judged], network) / JUDGED_PER_LEARNED

        train = partial(self._train, subset, targets[learned], schedule)
        return Placement(blueprint, self.precision, subset, train), count_errors

    def _error_counter(self, samples: Samples, targets: np.ndarray) -> ErrorCounter | None:
        """Return a function that counts a network's wrong answers, or None without classes."""
        if not isinstance(self, ClassifierMixin):
            return None
        return partial(_wrong_answers, samples, targets)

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
        """Train `network` in place, and return the record of the run.

        A stream that goes on passes what its last run ended with: the state of the `shuffler`, and
        the `idle_errors` that were made since a weight last changed.
        """
        if network.blueprint.observed and not schedule.epochs and not network.datapath.fixed:
            # Without training, only a trial epoch can show the ranges of activations and errors.
            one_epoch = Schedule(schedule.learning_rate, 1)
            trial = OnlineLearner._train(self, samples, targets, one_epoch, network.copy())
            network.observed = trial.network.observed
        run = OnlineRun(network, idle_errors=idle_errors, errs_by_loss=self._counts_loss_as_errors)
        if shuffler is None:  # The network is new.
            constant_checks.check_rate(network, schedule.learning_rate)
            constant_checks.check_constants(network)
            shuffler = _first_shuffler(network.blueprint.seed)
            run.observe()
        run.shuffler = shuffler.copy()
        run.present(samples, schedule.epochs)
        plan = self._pass_plan(run, targets, schedule)
        run.follow(plan, schedule, self._divergence_limit(network, targets), watcher)
        return run

    def _pass_plan(self, run: OnlineRun, targets: np.ndarray, schedule: Schedule) -> PassPlan:
        """Return the compiled loop's instructions for the epochs of a run."""
        network, target_step = run.network, 0.0
        if isinstance(self, RegressorMixin):
            targets = cast_targets(targets, network.datapath)
            target_step = network.formats["target"].step
        no_shuffler = run.shuffler[:0]
        units = np.arange(len(network.parts.units.weights))
        return PassPlan(
            targets.astype(network.target_type, copy=False),
            target_step=target_step,
            shuffler=run.shuffler if parameters.flag("shuffle", self.shuffle) else no_shuffler,
            casts_rate_once=_may_cast_rate_once(network, schedule),
            supervised=isinstance(self, ClassifierMixin),
            answers=np.array(network.answers(units), np.int64),
            settles=self._may_stop_early() and run.can_settle,
        )

    def _keep_run(self, run: OnlineRun, earlier_errors: list[int]) -> None:
        """Make a finished run the model's state, and add its errors to the `earlier_errors`."""
        self.network_, self._shuffler = run.network, run.shuffler
        self._idle_errors = run.idle_errors
        if isinstance(self, RegressorMixin):
            self.outputs_ = run.network.output_format.decode(run.outputs[:, 0])
        elif not isinstance(self, ClassifierMixin):
            self.labels_ = run.winners
        if not earlier_errors:
            self._training_parameters = self.get_params(deep=False)
        earlier_errors += run.errors  # In place, or a long stream would slow down.
        self.errors_: list[int] = earlier_errors
        self.n_iter_ = len(self.errors_)

    def _rounded(self, precision: Precision) -> Network:
        network = self.network_
        if self.learning_rate and self.learning_rate != self._training_parameters.get(
            "learning_rate"
        ):
            # A rate that was changed after training needs a format that suits it.
            network, rate = network.copy(), self._later_schedule().learning_rate
            network.blueprint = replace(network.blueprint, learning_rate=rate)
        return rounded_network(network, precision)

    def _finish_rounding(self, original: Network) -> None:
        self._idle_errors = 0  # A stall in the old formats says nothing about the new formats.


def _wrong_answers(samples: Samples, targets: np.ndarray, network: Network) -> int:
    """Count the rows to which a classifier's network gives a wrong answer."""
    winners, _ = network.copy().recall(samples)
    return int(np.count_nonzero(network.answers(winners) != targets))


def _may_cast_rate_once(network: Network, schedule: Schedule) -> bool:
    """Tell whether every step's cast of the rate would give the same code, and count nothing."""
    rate_format = network.formats["rate"]
    if schedule.kind != "constant" or rate_format.rounding in GENERATORS:
        return False
    return not any(constant_checks.losses(schedule.learning_rate, rate_format))


def _faults_of_fit(run: OnlineRun, placement: Placement) -> list[Fault]:
    """Return what the number formats or the device did wrong in a `fit`."""
    network = run.network
    found = warnings.overflows(network.datapath, ignored=placement.harmless_overflows(run))
    found += warnings.crushed_inputs(network)
    found += warnings.coarse_device(network)
    found += warnings.weights_at_limits(network, ignored=placement.open)
    if run.has_stalled(placement):
        found += warnings.stall(network.datapath, run.rounded_away)
    return found


def _faults_of_stream(run: OnlineRun, rows: int) -> list[Fault]:
    """Return what went wrong in a `partial_fit` on this many rows, apart from overflows."""
    network, found = run.network, []
    if rows >= stream_checks.FEWEST_FIRST_ROWS:
        found += warnings.crushed_inputs(network)
    found += warnings.coarse_device(network, STALLED_ERRORS)
    if run.idle_errors >= STALLED_ERRORS and run.rounded_away:
        found += warnings.stall(network.datapath, run.rounded_away)
    return found


@lru_cache(64)
def _first_shuffler(seed: int) -> np.ndarray:
    """Return the starting state of the generator that shuffles the rows. Callers must copy it."""
    return shuffler_from(dict(bit_generator(seed, "order").state))

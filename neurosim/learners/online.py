"""Training sample by sample: `fit` over epochs, and `partial_fit` over a stream."""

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
from neurosim.learners.base import Learner
from neurosim.network import constant_checks
from neurosim.network.blueprint import range_of
from neurosim.network.feed import cast_targets
from neurosim.network.loop import PassPlan
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.network.shuffling import shuffler_from
from neurosim.training import layer_checks, parameters, stream_checks, warnings
from neurosim.training.binary_points import ErrorCounter, Placement, TrainingRun
from neurosim.training.divergence import Limit
from neurosim.training.passes import OnlineRun
from neurosim.training.schedule import Schedule
from neurosim.training.seeds import bit_generator, generator
from neurosim.training.watcher import Watcher

STALLED_ERRORS = 30
"""A stream has stalled when this many errors in a row have changed no weight."""
MANY_ROWS, TRIAL_DIVISOR, FEWEST_TRIAL_ROWS = 5000, 16, 600
"""From so many rows on, binary points are tried on a sixteenth of them, but on at least 600."""
JUDGED_TIMES = 4
"""Such a trial is judged on so many times the rows that it has learned from."""
FREE_PARAMETERS = ("learning_rate", "shuffle", "epochs", "schedule", "decay", "min_learning_rate")
"""The parameters that may change between calls of `partial_fit`."""


class OnlineLearner(Learner):
    """A learner that sees one sample at a time. A subclass has only to `wire` its parts.

    Its constructor takes at least ``learning_rate``, ``epochs``, ``shuffle``, ``precision``,
    ``scale`` and ``random_state``, and may take ``schedule``, ``decay`` and ``min_learning_rate``.
    With scikit-learn's ``RegressorMixin``, its rule gets real targets as the signal ``target``, and
    its first unit's output is the answer.

    Attributes
    ----------
    n_iter_ : int
        The passes made.
    errors_ : list of int
        For each pass, how many samples got the wrong answer as they were presented. Without
        classes, how many got another winner than in the pass before. For a regressor, the
        mean squared error.
    outputs_ : ndarray
        For a regressor, each training row's output in the latest pass, taken before it learned.
    labels_ : ndarray of int
        For a clusterer, each training row's winner in the latest pass.
    """

    learning_rate: Any
    epochs: Any
    shuffle: bool

    rate_factors: tuple[float, ...] = (1, 4, 16)

    _headroom = 2.0  # How far a stream's weights may outgrow those of its first call.
    _settles = False  # Whether a pass without an update ends training.
    _errs_by_loss = False  # Whether the rule's loss is what counts as errors.
    _free: tuple[str, ...] = FREE_PARAMETERS

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from the start, in up to `epochs` passes.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        y : array_like of shape (samples,)
            Labels for a classifier, or real targets for a regressor.

        Returns
        -------
        self
        """
        return self.fit_sharing(X, y, float_run=[])

    def fit_sharing(self, X: ArrayLike, y: ArrayLike | None, float_run: list[TrainingRun]) -> Self:
        """Do what `fit` does. Fits that differ only in precision may share one `float_run` list."""
        with self._all_or_nothing():
            samples, targets = self._read(X, y, first=True)
            schedule = self._schedule((samples, targets))
            blueprint = self._blueprint(samples, targets, schedule.learning_rate)
            train = partial(self._train, samples, targets, schedule)
            placement = Placement(blueprint, self.precision, samples, train, float_run=float_run)
            on_few_rows = partial(self._on_few_rows, placement, targets, schedule)
            has_many_rows = len(samples) >= MANY_ROWS
            count_errors = self._error_counter(samples, targets)
            run = placement.fit(count_errors, on_few_rows if has_many_rows else None)
            self._adopt(run, earlier_errors=[])
            found = warnings.overflows(run.network.datapath, spare=placement.clamped(run))
            found += warnings.crushed_inputs(run.network) + warnings.coarse_device(run.network)
            found += warnings.on_the_rails(run.network, spare=placement.open)
            if run.has_stalled(placement):
                found += warnings.stall(run.network.datapath, run.rounded_away)
        warnings.report(found + self._further_faults(run, samples, targets), stacklevel=3)
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike | None = None, classes: ArrayLike | None = None
    ) -> Self:
        """Go on learning with one pass over some rows, at the constant ``learning_rate``.

        The first call settles the scale, the binary points and the starting weights.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        y : array_like of shape (samples,)
            Labels for a classifier, or real targets for a regressor.
        classes : array_like, optional
            Every label of the stream, where the first call does not hold them all.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            first = not self.__sklearn_is_fitted__()
            samples, targets = self._read(X, y, first, classes)
            schedule = self._schedule((samples, targets) if first else None).one_pass()
            train = partial(self._train, samples, targets, schedule)
            if first:
                blueprint = self._blueprint(samples, targets, schedule.learning_rate)
                placement = Placement(blueprint, self.precision, samples, train)
                stream_checks.check_first_rows(samples, placement.open)
                expected = self._stream_ranges(placement)
                run = train(Network(blueprint, self.precision, expected))
                # A few rows can show that nothing is learned, but not that a little is lost.
                count_errors = self._error_counter(samples, targets)
                if count_errors and placement.narrowable and placement.lags(run):
                    run = placement.narrow(run, expected, count_errors)
                earlier, spare = None, [*placement.finer, *blueprint.meant_to_clip]
            else:
                network = self._continue_stream(schedule.learning_rate)
                stream_checks.check_strays(self, samples)
                run = train(network, self._shuffler, self._idle_errors)
                earlier = self.network_.datapath
                spare = network.blueprint.meant_to_clip
            self._adopt(run, earlier_errors=[] if first else self.errors_)
            found = warnings.overflows(run.network.datapath, earlier, spare)
            if len(samples) >= stream_checks.FEWEST_FIRST_ROWS:
                found += warnings.crushed_inputs(run.network)
            found += warnings.coarse_device(run.network, STALLED_ERRORS)
            if run.idle_errors >= STALLED_ERRORS and run.rounded_away:
                found += warnings.stall(run.network.datapath, run.rounded_away)
        warnings.report(found + self._further_faults(run, samples, targets))
        return self

    @available_if(is_regressor)
    def filter(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Do what `partial_fit` does, and return each step's output, taken before it learns.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        y : array_like of shape (samples,)

        Returns
        -------
        ndarray of shape (samples,)
        """
        return self.partial_fit(X, y).outputs_

    def retrace(self, X: ArrayLike, y: ArrayLike | None, watcher: Watcher) -> Watcher:
        """Repeat the `fit` on these rows under a watcher, and return that. The model stays."""
        twin = copy.copy(self)
        samples, targets = twin._read(X, y, first=False)
        network = Network(self.network_.blueprint, self.precision_)
        twin._train(samples, targets, self._schedule((samples, targets)), network, watcher=watcher)
        return watcher

    @property
    def stream_rate(self) -> float:
        """The learning rate at which `partial_fit` would go on, if the datapath holds it."""
        rate = self._schedule(None).learning_rate
        constant_checks.check_rate(self.network_, rate)
        return rate

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's class, a regressor's output, or a clusterer's winning unit.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples,)
        """
        winners, outputs = self._recall(X, outputs=isinstance(self, RegressorMixin))
        if isinstance(self, RegressorMixin):
            return outputs[:, 0]
        answers = self.network_.answers(winners)
        return self.classes_[answers] if isinstance(self, ClassifierMixin) else answers

    def with_precision(self, precision: Precision) -> Self:  # noqa: D102
        source = self
        if self.learning_rate != self._settled.get("learning_rate") and self.learning_rate:
            # A rate that was changed after training needs a format that suits it.
            source = self.with_network(network := self.network_.copy())
            rate = self._schedule(None).learning_rate
            network.blueprint = replace(network.blueprint, learning_rate=rate)
        twin = Learner.with_precision(source, precision)
        twin._idle_errors = 0
        return twin

    def untrained(self) -> Self | None:
        """Return an unfitted copy that stops at its starting weights."""
        return clone(self).set_params(epochs=0)

    def _schedule(self, start: tuple[Samples, np.ndarray] | None) -> Schedule:
        """Return the rates for a start on rows and targets, or without them for going on."""
        given, rate = self.get_params(deep=False), self.learning_rate
        if rate is None:
            rate = self._default_rate(*start) if start else self.network_.blueprint.learning_rate
        falling = (
            given.get("schedule", "constant"),
            given.get("decay", 1),
            given.get("min_learning_rate", 0),
        )
        return Schedule(rate, self.epochs, *falling)

    def _default_rate(self, samples: Samples, targets: np.ndarray) -> Any:
        """Return what ``learning_rate=None`` stands for, if anything."""

    def _on_few_rows(
        self, placement: Placement, targets: np.ndarray, schedule: Schedule
    ) -> tuple[Placement, ErrorCounter]:
        """Return the search for points on rows that are drawn at random, and its error counter."""
        blueprint, samples = placement.blueprint, placement.samples
        count = max(len(samples) // TRIAL_DIVISOR, FEWEST_TRIAL_ROWS)
        drawn = generator(blueprint.seed, "trials").permutation(len(samples))
        rows, judged = np.sort(drawn[:count]), drawn[: JUDGED_TIMES * count]
        few = Samples(samples.X[rows], samples.scaler)
        train = partial(self._train, few, targets[rows], schedule)
        errors: Any = self._error_counter(Samples(samples.X[judged], few.scaler), targets[judged])
        search = Placement(blueprint, self.precision, few, train)
        return search, lambda network: errors(network) / JUDGED_TIMES

    def _error_counter(self, samples: Samples, targets: np.ndarray) -> ErrorCounter | None:
        """Return what counts a network's wrong answers to some rows, if they have classes."""

        def count(network: Network) -> int:
            winners, _ = network.copy().recall(samples)
            return int(np.count_nonzero(network.answers(winners) != targets))

        return count if isinstance(self, ClassifierMixin) else None

    def _further_faults(
        self, run: OnlineRun, samples: Samples, targets: np.ndarray
    ) -> list[warnings.Fault]:
        """Describe what went wrong in a run in a way that only some networks have."""
        if not run.errors:
            return []
        faults = warnings.stalled_tables(network := run.network)
        if network.parts.hidden:
            dead = layer_checks.dead_units(network, samples)
            faults += dead or layer_checks.stalled_layers(network)
            faults += layer_checks.softmax_drift(network)
        return faults

    def _limit(self, network: Network, targets: np.ndarray) -> Limit:
        """Return beyond what a run has diverged, for a network that has taken in its rows."""
        return Limit()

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
        if network.blueprint.observed and not (schedule.epochs or network.datapath.fixed):
            # Without training, a trial pass must show where the activations and errors go.
            trial = Schedule(schedule.learning_rate, 1)
            tried = OnlineLearner._train(self, samples, targets, trial, network.copy())
            network.observed = tried.network.observed
        shuffles = parameters.flag("shuffle", self.shuffle)
        run = OnlineRun(network, idle_errors=idle_errors, errs_by_loss=self._errs_by_loss)
        rate_format = network.formats["rate"]
        if shuffler is None:
            constant_checks.check_rate(network, schedule.learning_rate)
            constant_checks.check_constants(network)
            shuffler = _first_shuffler(network.blueprint.seed)
            run.observe()
        run.shuffler = shuffler.copy()
        run.present(samples, schedule.epochs)
        supervised, units = isinstance(self, ClassifierMixin), len(network.parts.units.weights)
        is_real = isinstance(self, RegressorMixin)
        given = cast_targets(targets, network.datapath) if is_real else targets
        plan = PassPlan(
            given.astype(network.target_type, copy=False),
            target_step=network.formats["target"].step if is_real else 0.0,
            shuffler=run.shuffler if shuffles else run.shuffler[:0],
            steady=schedule.kind == "constant"
            and rate_format.rounding not in GENERATORS
            and not any(constant_checks.losses(schedule.learning_rate, rate_format)),
            supervised=supervised,
            answers=np.array(network.answers(np.arange(units)), np.int64),
            settles=self._settles and run.can_settle,
        )
        run.follow(plan, schedule, self._limit(network, targets), watcher)
        return run

    def _adopt(self, run: OnlineRun, earlier_errors: list[int]) -> None:
        self.network_, self._shuffler = run.network, run.shuffler
        self._idle_errors = run.idle_errors
        if isinstance(self, RegressorMixin):
            self.outputs_ = run.network.output_format.decode(run.outputs[:, 0])
        elif not isinstance(self, ClassifierMixin):
            self.labels_ = run.winners
        if not earlier_errors:
            self._settled = self.get_params(deep=False)
        earlier_errors += run.errors  # In place, or a long stream would slow down.
        self.errors_: list[int] = earlier_errors
        self.n_iter_ = len(self.errors_)

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        """Return the ranges of a stream, whose points cannot move later and so get headroom."""
        samples = placement.samples
        expected = {n: seen.widened(self._headroom) for n, seen in placement.expected().items()}
        inputs = range_of(samples.extremes)
        expected["input"] = (
            inputs.union(Range(0, 1)) if samples.scaler.is_bounded else inputs.widened(2)
        )
        if real := placement.blueprint.target_range:
            expected["target"] = real.widened(2)
        return expected

    def _continue_stream(self, learning_rate: float) -> Network:
        stream_checks.check_unchanged(self, self._settled, self._free)
        network = self.network_.copy()
        if learning_rate != network.blueprint.learning_rate:
            constant_checks.check_rate(network, learning_rate)
            network.blueprint = replace(network.blueprint, learning_rate=learning_rate)
        return network


@lru_cache(64)
def _first_shuffler(seed: int) -> np.ndarray:
    return shuffler_from(dict(bit_generator(seed, "order").state))

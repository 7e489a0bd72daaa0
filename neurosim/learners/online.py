"""Training sample by sample: `fit` over epochs, and `partial_fit` over a stream."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, clone

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.learners import faults, parameters, streaming
from neurosim.learners.base import Learner, generator
from neurosim.learners.placement import Placement, Run
from neurosim.learners.schedule import Schedule
from neurosim.learners.watching import Watcher
from neurosim.network.blueprint import range_of
from neurosim.network.feed import Block
from neurosim.network.network import Lesson, Network
from neurosim.network.scaling import Samples
from neurosim.numerics.datapath import Datapath
from neurosim.numerics.equation import in_use, signals_of
from neurosim.numerics.precision import Precision
from neurosim.numerics.resolve import Range

STALLED_ERRORS = 30
"""A stream has stalled when this many errors in a row have changed no weight."""
FREE_PARAMETERS = ("learning_rate", "shuffle", "epochs", "schedule", "decay", "min_learning_rate")
"""The parameters that may change between calls of `partial_fit`."""


@dataclass
class OnlineRun(Run):
    """A run, with the evidence of whether its latest pass still learned."""

    shuffler: Any = None
    winners: Any = None  # Each row's in the latest pass, for a learner without classes.
    losses: list[float] = field(default_factory=list)
    lessons: int = 0
    changes: int = 0
    before: Datapath | None = None
    idle_errors: int = 0  # Errors since the last pass that changed a weight.

    @property
    def is_settled(self) -> bool:
        """Whether the latest pass had nothing to learn, and no later one could have."""
        forward = "input", "product", "accumulator", "output"
        at_random = any(map(self.network.datapath.is_stochastic, forward))
        decays = getattr(self.network.parts.device, "retention", 1) < 1
        return not (self.lessons or at_random or decays)

    def end_pass(self, errors: int, before: Datapath) -> None:
        """Note a pass's errors, and how many weights have changed since the state `before` it."""
        self.errors.append(errors)
        self.before, now = before, self.network.datapath
        if now.is_counted:
            self.changes = self.changes_since(before)
            self.idle_errors = 0 if self.changes else self.idle_errors + errors

    def changes_since(self, before: Datapath | None) -> int:
        """Count the changes to learned values, which the sums of a batch are not."""
        changes = self.network.datapath.counts("changes", before)
        return sum(changes[name] for name in self.ranges)

    @property
    def rounded_away(self) -> list[str]:
        """The signals that lost updates in the latest pass."""
        now, rule = self.network.datapath, self.network.parts.rule
        if self.before is None:
            return []
        writes = [e for e in in_use(rule.equations()) if e.target is not None]
        stored = {equation.result.signal for equation in writes}
        on_the_way = set(signals_of(writes)) - {"input"}
        lost, vanished = (now.counts(c, self.before) for c in ("lost_updates", "underflows"))
        return [
            n for n in now.formats if n in on_the_way and (lost if n in stored else vanished)[n]
        ]


class OnlineLearner(Learner):
    """A learner that sees one sample at a time. A subclass has only to `wire` its parts.

    Its constructor takes at least ``learning_rate``, ``epochs``, ``shuffle``, ``precision``,
    ``scale`` and ``random_state``.

    Attributes
    ----------
    n_iter_ : int
        The passes made.
    errors_ : list of int
        For each pass, how many samples got the wrong answer as they were presented. Without
        classes, how many got another winner than in the pass before.
    labels_ : ndarray of int
        Without classes, each training row's winner in the latest pass.
    """

    learning_rate: Any
    epochs: int
    shuffle: bool

    _headroom = 2.0  # How far a stream's weights may outgrow those of its first call.
    _notes_outputs = False  # Whether `_note` needs the units' outputs.
    _free: tuple[str, ...] = FREE_PARAMETERS

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from the start, in up to `epochs` passes.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        y : array_like of shape (samples,)
            Labels, for a classifier.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            samples, targets = self._read(X, y, first=True)
            schedule = self._schedule(samples)
            blueprint = self._blueprint(samples, targets, schedule.learning_rate)
            train = partial(self._train, samples, targets, schedule)
            placement = Placement(blueprint, self.precision, samples, train)
            run = placement.fit()
            self._adopt(run, earlier_errors=[])
            found = faults.overflows(run.network.datapath) + faults.crushed_inputs(run.network)
            found += faults.coarse_device(run.network)
            if self._has_stalled(run, placement):
                found += faults.stall(run.network.datapath, run.rounded_away)
        faults.report(found)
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
            Labels, for a classifier.
        classes : array_like, optional
            Every label of the stream, where the first call does not hold them all.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            first = not self.__sklearn_is_fitted__()
            samples, targets = self._read(X, y, first, classes)
            schedule = self._schedule(samples if first else None).one_pass()
            train = partial(self._train, samples, targets, schedule)
            if first:
                blueprint = self._blueprint(samples, targets, schedule.learning_rate)
                network = self._open_stream(Placement(blueprint, self.precision, samples, train))
                run, earlier = train(network), None
            else:
                run = train(
                    self._continue_stream(schedule.learning_rate, len(samples)),
                    self._shuffler,
                    self._idle_errors,
                )
                earlier = self.network_.datapath
            self._adopt(run, earlier_errors=[] if first else self.errors_)
            found = faults.overflows(run.network.datapath, earlier)
            if len(samples) >= streaming.FEWEST_FIRST_ROWS:
                found += faults.crushed_inputs(run.network)
            found += faults.coarse_device(run.network, STALLED_ERRORS)
            if run.idle_errors >= STALLED_ERRORS and run.rounded_away:
                found += faults.stall(run.network.datapath, run.rounded_away)
        faults.report(found)
        return self

    def retrace(self, X: ArrayLike, y: ArrayLike | None, watcher: Watcher) -> Watcher:
        """Repeat the `fit` on these rows under a watcher, and return that. The model stays."""
        twin = copy.copy(self)
        samples, targets = twin._read(X, y, first=False)
        network = Network(self.network_.blueprint, self.precision_)
        twin._train(samples, targets, self._schedule(samples), network, watcher=watcher)
        return watcher

    @property
    def stream_rate(self) -> float:
        """The learning rate at which `partial_fit` would go on."""
        return self._schedule(None).learning_rate

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's class, or for a learner without classes its winning unit.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples,)
        """
        winners, _ = self._recall(X)
        answers = self._answers(self.network_, winners)
        return self.classes_[answers] if isinstance(self, ClassifierMixin) else answers

    def with_precision(self, precision: Precision) -> Self:  # noqa: D102
        twin = super().with_precision(precision)
        twin._idle_errors = 0
        return twin

    def untrained(self) -> Self | None:
        """Return an unfitted copy that stops at its starting weights."""
        return clone(self).set_params(epochs=0)

    def _schedule(self, start: Samples | None) -> Schedule:
        """Return the rates for training that starts on some rows, or without them goes on."""
        return Schedule(self.learning_rate, self.epochs)

    def _start_pass(self, run: OnlineRun, rows: int) -> None:
        """Make ready for a pass over so many rows."""
        run.network.start_pass(rows)

    def _note(self, run: OnlineRun, block: Block, lesson: Lesson, targets: np.ndarray) -> int:
        """Keep what is wanted of a block that was just learned, and return its errors."""
        if run.winners is None:
            return int(np.count_nonzero(self._answers(run.network, lesson.winners) != targets))
        moved = np.count_nonzero(run.winners[block.chosen] != lesson.winners)
        run.winners[block.chosen] = lesson.winners
        return int(moved)

    def _answers(self, network: Network, winners: np.ndarray) -> np.ndarray:
        """Return the target that each winner stands for."""
        return winners

    def _is_finished(self, run: OnlineRun) -> bool:
        """Tell whether further passes would be in vain."""
        return False

    def _check_divergence(self, run: OnlineRun) -> None:
        if not all(math.isfinite(end) for seen in run.ranges.values() for end in seen):
            raise DivergenceError(
                f"training diverged beyond the range of weight ({run.network.formats['weight']}): "
                "lower learning_rate, or scale the inputs"
            )

    def _train(
        self,
        samples: Samples,
        targets: np.ndarray,
        schedule: Schedule,
        network: Network,
        shuffler: np.random.RandomState | None = None,
        idle_errors: int = 0,
        watcher: Watcher | None = None,
    ) -> OnlineRun:
        shuffle = parameters.flag("shuffle", self.shuffle) and len(samples) > 1
        run = OnlineRun(network, idle_errors=idle_errors)
        if shuffler is None:
            _check_rate(schedule.learning_rate, network)
            run.shuffler = generator(network.blueprint.seed, "order")
            run.observe()
        else:
            run.shuffler = copy.deepcopy(shuffler) if shuffle else shuffler
        run.winners = None if isinstance(self, ClassifierMixin) else np.full(len(samples), -1)
        feed = network.feed(samples, schedule.epochs)
        learn = partial(watcher.learn, network) if watcher else network.learn
        for rates in schedule.passes(len(samples)):
            order = run.shuffler.permutation(len(samples)) if shuffle else None
            errors = run.lessons = 0
            before = network.datapath.copy()
            self._start_pass(run, len(samples))
            for block in network.blocks(feed, order):
                wanted = targets[block.chosen]
                lesson = learn(block, wanted, rates(block.steps), self._notes_outputs)
                errors += self._note(run, block, lesson, wanted)
                run.lessons += lesson.taught
                run.observe()
                self._check_divergence(run)
            run.end_pass(errors, before)
            if watcher:
                watcher.passes.append(network.copy())
            if self._is_finished(run):
                break
        if not run.errors:
            network.extremes = samples.extremes
        return run

    def _has_stalled(self, run: OnlineRun, placement: Placement) -> bool:
        """Tell whether rounding froze the weights while there was still much to learn."""
        if not (run.rounded_away and run.errors[-1] and run.changes <= run.lessons / 100):
            return False
        if not run.changes_since(None):
            return True
        # A falling rate freezes healthy runs too, so ask how much better float64 ends up.
        try:
            errors, float_errors = run.errors[-1], placement.float_run.errors[-1]
        except DivergenceError:
            return False
        chance = 2 * math.sqrt(errors + float_errors)
        return errors - float_errors > max(0.03 * len(placement.samples), chance)

    def _adopt(self, run: OnlineRun, earlier_errors: list[int]) -> None:
        self.network_, self._shuffler, self._idle_errors = (
            run.network,
            run.shuffler,
            run.idle_errors,
        )
        if run.winners is not None:
            self.labels_ = run.winners
        if not earlier_errors:
            self._settled = self.get_params(deep=False)
        earlier_errors += run.errors  # In place, or a long stream would slow down.
        self.errors_: list[int] = earlier_errors
        self.n_iter_ = len(self.errors_)

    def _open_stream(self, placement: Placement) -> Network:
        """Build the network of a stream, whose points cannot move later and so get headroom."""
        samples = placement.samples
        streaming.check_first_rows(samples, placement.open)
        expected = {n: seen.widened(self._headroom) for n, seen in placement.expected().items()}
        inputs = range_of(samples.extremes)
        expected["input"] = inputs.union(Range(0, 1)) if samples.scaler.kind else inputs.widened(2)
        return Network(placement.blueprint, self.precision, expected)

    def _continue_stream(self, learning_rate: float, rows: int) -> Network:
        streaming.check_unchanged(self, self._settled, self._free)
        network = self.network_.copy(rows)
        if learning_rate != network.blueprint.learning_rate:
            _check_rate(learning_rate, network)
            network.blueprint = replace(network.blueprint, learning_rate=learning_rate)
        return network


def _check_rate(learning_rate: float, network: Network) -> None:
    form = network.formats["rate"]
    if not network.datapath.is_stochastic("rate") and form.quantize(learning_rate) == 0:
        raise PrecisionError(
            f"learning_rate={learning_rate:g} rounds to zero in rate ({form}): give rate a "
            "format that holds it, or change learning_rate"
        )

"""Training a model and its float64 twin, and keeping both as they were at some moments."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.base import clone, is_outlier_detector

from neurosim.jit.record import COUNTERS
from neurosim.learners.base import Learner
from neurosim.learners.normal_rows import normal_rows
from neurosim.network.feed import Feed
from neurosim.network.growth import trim
from neurosim.network.loop import PassLog, PassPlan
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.plot.explorer.casts import StepCasts
from neurosim.plot.folding import has_lone_unit
from neurosim.study.streams import StreamExperiment
from neurosim.training.validation import takes_y
from neurosim.training.watcher import Watcher, first_parting, spread

STEP, ITERATION, CHUNK = "step", "iteration", "chunk"

SHOWN_WEIGHTS = 4_000_000
"""The limit on the steps shown times the weights, since a large network's step is slow to show."""
FEWEST_STEPS = 12
MOST_ITERATIONS = 30
"""Each iteration that is shown takes a fit of its own."""


@dataclass
class ModelSnapshot:
    """One model at one moment.

    Attributes
    ----------
    model : Learner
        With all that it has learned up to this moment.
    step : Step
        The way of the moment's sample through the network.
    before : Network
        The network as that sample found it.
    earlier : Network or None
        The network before this step, or at the iteration or chunk that was shown before. It is
        None at the first iteration or chunk.
    start : Network
        The network before any training.
    has_ended : bool
        Whether this model's training is over, while the other model's goes on.
    events : tuple of int
        How many neurons TRACED has created, updated and merged since `earlier`.
    """

    model: Learner
    step: Step
    before: Network
    earlier: Network | None
    start: Network
    has_ended: bool = False
    events: tuple[int, ...] = ()

    @property
    def network(self) -> Network:
        """The network with all that it has learned up to this moment."""
        return self.model.network_

    @cached_property
    def casts(self) -> StepCasts:
        """The casts of the `step`, with what each of them lost."""
        return StepCasts(self.step, self.before)

    @cached_property
    def counts(self) -> dict[str, dict[str, int]]:
        """What each counter, such as "overflows", has counted in each signal since `earlier`."""
        since = self.earlier.datapath if self.earlier else None
        return {counter: self.network.datapath.counts(counter, since) for counter in COUNTERS}

    @property
    def winner(self) -> int | None:
        """The winning unit, or a detector's nearest unit. None for a lone unit that is silent."""
        if is_outlier_detector(self.model) and hasattr(self.before.parts.units, "waiting"):
            is_empty = self.before.parts.field("units", "waiting").value == 1
            return int(np.where(is_empty, np.inf, self.step.forward["output"]).argmin())
        if has_lone_unit(self.network):
            return 0 if self.step.winner else None
        return self.step.winner if self.step.winner >= 0 else None

    def output_of(self, unit: int) -> float | None:
        """Return the output of a unit of the last layer in the `step`, if there is such a unit."""
        signal = self.before.parts.field("units", "outputs").signal
        return next(iter(self.casts.answer_values(unit, signal)), None)


class Moment(NamedTuple):
    """The model and any twin at one time.

    Attributes
    ----------
    time : int
        The steps, iterations or chunks so far.
    row : int
        The row of the data whose way through the datapath is shown.
    snapshots : list of ModelSnapshot
        The model's, and then any twin's.
    learned, coming : slice or None
        In a stream, the rows of the chunk that was just learned, and those of the next chunk.
    """

    time: int
    row: int
    snapshots: list[ModelSnapshot]
    learned: slice | None = None
    coming: slice | None = None


class History(NamedTuple):
    """The moments of one training run.

    Attributes
    ----------
    period : "step", "iteration" or "chunk"
        What the time of a moment counts.
    moments : list of Moment
    trained : list of Learner
        The model and any twin at the end, with the counters of the whole run.
    parting_step : int or None
        The time of the first step in which the two have different winners.
    """

    period: str
    moments: list[Moment]
    trained: list[Learner]
    parting_step: int | None = None


def with_network(model: Learner, network: Network) -> Learner:
    """Return a shallow copy of a fitted model that answers with another network."""
    other = copy.copy(model)
    other.network_ = network
    return other


def recall_step(network: Network, x: np.ndarray) -> Step:
    """Return the step in which a network only answers the raw sample `x`, and learns nothing."""
    [scaled] = network.blueprint.scaler(x[None])
    return network.copy().advance(scaled, None)


class _BeforeWatcher(Watcher):
    """A watcher that also keeps the network as it was `before` each step that it shows."""

    def __init__(self, stops: list[int]) -> None:
        super().__init__(stops)
        self.before: dict[int, Network] = {}

    def learn(
        self, network: Network, feed: Feed, plan: PassPlan, log: PassLog, step: int, stop: int
    ) -> int:
        if self.done in self.stops:
            self.before[self.done] = network.copy()
            trim(self.before[self.done])
        return super().learn(network, feed, plan, log, step, stop)


def of_steps(
    models: list[Learner], X: np.ndarray, y: np.ndarray | None, learned: np.ndarray, most: int
) -> History:
    """Train sample by sample on the `learned` rows, and keep about `most` steps.

    The first and the last step are among them, and so is the step at which the models part.
    """
    data = X[learned], y[learned] if y is not None and takes_y(models[0]) else None
    runs = [model.fit(*data).retrace(*data, Watcher()) for model in models]
    if not runs[0].rows:
        raise ValueError("there is no training to explore with epochs=0: give at least one epoch")
    rows = learned[max((np.concatenate(run.rows) for run in runs), key=len)]
    affordable = max(SHOWN_WEIGHTS // max(models[0].network_.weight_count, 1), FEWEST_STEPS)
    parting = first_parting(*runs)
    stops = sorted({0, *spread(len(rows), min(most, affordable)), *parting, len(rows) - 1})
    watchers = [_BeforeWatcher(stops) for _ in models]
    for model, watcher in zip(models, watchers, strict=True):
        model.retrace(*data, watcher)
    moments = []
    for stop in stops:
        row = int(rows[stop])
        pairs = zip(models, watchers, strict=True)
        moments.append(Moment(stop + 1, row, [_at_step(*pair, stop, X[row]) for pair in pairs]))
    return History(STEP, moments, models, parting[0] + 1 if parting else None)


def _at_step(model: Learner, watcher: _BeforeWatcher, stop: int, x: np.ndarray) -> ModelSnapshot:
    """Return a model just after one of the watcher's stops, whose sample was `x`."""
    start = watcher.before[0]
    if stop not in watcher.steps:
        network = model.network_
        return ModelSnapshot(
            model, recall_step(network, x), network, network, start, has_ended=True
        )
    before, (_, after) = watcher.before[stop], watcher.around[stop]
    if not after.datapath.is_stochastic("input"):
        # Training casts all rows in advance, so this row's losses are not in the step's counts.
        after.datapath.load("input", after.blueprint.scaler(x[None]))
    return ModelSnapshot(with_network(model, after), watcher.steps[stop], before, before, start)


def of_iterations(models: list[Learner], X: np.ndarray, most: int) -> History:
    """Train c-means, which takes all rows at once, and keep about `most` iterations."""
    count = max(model.fit(X).n_iter_ for model in models)
    earlier: list[ModelSnapshot | None] = [None] * len(models)
    moments = []
    for done in sorted({*spread(count, min(most, MOST_ITERATIONS)), count - 1}):
        row, snapshots = done % len(X), []
        for model, previous in zip(models, earlier, strict=True):
            precision = None if model.precision is None else model.precision_
            stopped = clone(model).set_params(max_iter=done + 1, precision=precision).fit(X)
            step = _in_next_iteration(stopped.network_, X, row)
            snapshots.append(_following(previous, stopped, step))
            snapshots[-1].has_ended = done >= model.n_iter_
        earlier = list(snapshots)
        moments.append(Moment(done + 1, row, snapshots))
    return History(ITERATION, moments, models)


def _in_next_iteration(network: Network, X: np.ndarray, row: int) -> Step:
    """Return a row's step in the next iteration of c-means, whose sums hold the rows before it."""
    network = network.copy()
    for total in "moments", "masses":
        network.parts.field("rule", total).value[:] = 0
    *rows_before, scaled = network.blueprint.scaler(X[: row + 1])
    for earlier in rows_before:
        network.advance(earlier, 0)
    return network.advance(scaled, 0)


def of_chunks(models: list[Learner], stream: StreamExperiment, most: int) -> History:
    """Train on a stream, and keep up to `most` evenly spread chunks."""
    count = (len(stream.X) - 1) // stream.chunk_size
    shown = set(np.linspace(count - 1, 0, min(count, most)).round().astype(int).tolist())
    earlier: list[ModelSnapshot | None] = [None] * len(models)
    moments, events = [], []
    for done, turns in enumerate(zip(*map(stream.follow, models), strict=True)):
        events.append([getattr(model, "events_", ()) for model in models])
        if done not in shown:
            continue
        _, coming, _ = turns[0]
        learned, snapshots = slice(coming.start - stream.chunk_size, coming.start), []
        for model, previous in zip(map(copy.deepcopy, models), earlier, strict=True):
            step = _trial_step(model, stream, coming.start)
            snapshots.append(_following(previous, model, step))
        for snapshot, totals in zip(snapshots, np.sum(events, axis=0).tolist(), strict=True):
            snapshot.events = tuple(totals)
        moments.append(Moment(done + 1, coming.start, snapshots, learned, coming))
        earlier, events = list(snapshots), []
    return History(CHUNK, moments, [snapshot.model for snapshot in moments[-1].snapshots])


def _trial_step(model: Learner, stream: StreamExperiment, row: int) -> Step:
    """Return a row's step, with the update if the model can learn from that row alone."""
    label = None
    if is_outlier_detector(model) and stream.y is not None:
        if not normal_rows(stream.y, stream.score.normal)[row]:
            return recall_step(model.network_, stream.X[row])
    elif stream.y is not None and takes_y(model) and hasattr(model, "retrace"):
        label = stream.y[row]
        if hasattr(model, "classes_") and label not in model.classes_:
            label = None
    return model.network_.step(stream.X[row], label)


def _following(previous: ModelSnapshot | None, model: Learner, step: Step) -> ModelSnapshot:
    """Return the snapshot of an iteration or a chunk, given the one that was shown before."""
    network = model.network_
    if previous is None:
        return ModelSnapshot(
            model, step, network, None, Network(network.blueprint, model.precision_)
        )
    return ModelSnapshot(model, step, network, previous.network, previous.start)

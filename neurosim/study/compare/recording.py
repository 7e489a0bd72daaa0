"""Training a model and its float64 twin a second time, to record what happens on the way.

The second run equals the first to the bit, so ordinary training pays nothing for the recording.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from sklearn.base import is_regressor

from neurosim.datapath.interpreter import Cast, Probe
from neurosim.learners.base import Learner
from neurosim.learners.fuzzy_c_means import FuzzyCMeans
from neurosim.learners.online import OnlineLearner
from neurosim.learners.traced import TRACED
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.network.traced_loop import learn_chunk
from neurosim.parts.fields import Constant, Learned
from neurosim.training.watcher import Watcher, first_parting, spread

SAMPLED_STEPS, FEWEST_SAMPLED_STEPS = 100, 4
"""The values of the signals are recorded in at most this many training steps, and at least."""
SAMPLED_WEIGHTS = 400_000
"""Recording is slow, so the recorded steps times the network's weights stay below this."""
SAMPLED_INPUTS = 1000
"""The values of the inputs are taken from at most this many rows."""
MOST_EPOCHS = 100
"""The chart of scores by epoch shows at most this many epochs."""


History = list[Learner]
"""A fitted model as it was after each of its epochs."""


class Parting(NamedTuple):
    """The first sample for which a model and its float64 twin choose different winning units.

    Attributes
    ----------
    step : int or None
        The training step, counted from zero over all epochs. It is None for a learner that takes
        whole batches, and for a stream. The sample is then the first training row on which the two
        finished models differ.
    row : int
        The position of the sample among the training rows.
    model, twin : Step
        The value of every signal for that sample, in the model and in float64.
    """

    step: int | None
    row: int
    model: Step
    twin: Step


class TrainingRows(NamedTuple):
    """The rows that a model was trained on, and whether it took them with ``partial_fit``."""

    X: np.ndarray
    y: np.ndarray | None
    is_stream: bool


class Snapshot(NamedTuple):
    """A model and its float64 twin as they were after an epoch, which counts from 1."""

    epoch: int
    model: Learner
    twin: Learner


class Recording:
    """What happened while a fitted model and its float64 twin were trained.

    Attributes
    ----------
    parting : Parting or None
        The first sample on which the two disagree.
    snapshots : list of Snapshot
        The two after each epoch, or after evenly spaced epochs if there are many.
    values : dict of str to list of ndarray
        A sample of the values of each of the model's signals.
    errors : dict of str to list of ndarray
        What rounding added to those values, in steps of the signal's format.
    """

    def __init__(self, model: Learner, twin: Learner, rows: TrainingRows) -> None:
        self.values: dict[str, list[np.ndarray]] = defaultdict(list)
        self.errors: dict[str, list[np.ndarray]] = defaultdict(list)
        self.parting: Parting | None = None
        self._model, self._twin, self._network = model, twin, model.network_
        affordable = SAMPLED_WEIGHTS // max(self._network.weight_count, 1)
        self._step_count = int(np.clip(affordable, FEWEST_SAMPLED_STEPS, SAMPLED_STEPS))
        record = self._record_training if _can_retrace(model, rows) else self._record_finished
        ours, theirs = record(rows.X, rows.y)
        epochs = (_evenly(max(len(ours), len(theirs)), MOST_EPOCHS) + 1).tolist()
        self.snapshots = [
            Snapshot(epoch, after_epoch(ours, epoch), after_epoch(theirs, epoch))
            for epoch in epochs
        ]
        self._record_stored_values()
        self._record_inputs(rows.X)

    def _record_training(self, X: np.ndarray, y: np.ndarray | None) -> tuple[History, History]:
        """Train both again, record some steps, and return both as they were after each epoch."""
        model, twin = self._model, self._twin
        ours, theirs = model.retrace(X, y, Watcher()), twin.retrace(X, y, Watcher())
        if not ours.winners:
            return [], []
        rows, parted = np.concatenate(ours.rows), first_parting(ours, theirs)
        steps = model.retrace(X, y, Watcher({*parted, *spread(len(rows), self._step_count)})).steps
        for step in steps.values():
            self._keep(*step.casts, errors=step.errors)
        for at in parted:  # There is one at most.
            twins_step = twin.retrace(X, y, Watcher(parted)).steps[at]
            self.parting = Parting(at, int(rows[at]), steps[at], twins_step)
        return _watched_history(model, ours), _watched_history(twin, theirs)

    def _record_finished(self, X: np.ndarray, y: np.ndarray | None) -> tuple[History, History]:
        """Record some steps of the finished models, whose training cannot be followed by step."""
        model, twin = self._model, self._twin
        rows = _evenly(len(X), self._step_count // 4)
        labels = y if isinstance(model, OnlineLearner) else None
        for row in rows:
            step = model.network_.step(X[row], None if labels is None else labels[row])
            self._keep(*step.casts, errors=step.errors)
        if isinstance(model, TRACED) and y is not None:
            self._record_traced_chunk(X[rows], y[rows])
        differing = np.flatnonzero(model.predict(X) != twin.predict(X))
        if len(differing) and not is_regressor(model):
            row = int(differing[0])
            steps = model.network_.step(X[row]), twin.network_.step(X[row])
            self.parting = Parting(None, row, *steps)
        return _own_history(model), _own_history(twin)

    def _record_traced_chunk(self, X: np.ndarray, y: np.ndarray) -> None:
        """Record the signals with which TRACED learns, which it does only on whole chunks."""
        network = Network(self._network.blueprint, self._model.precision_)
        samples = network.datapath.load("input", network.blueprint.scaler(X))
        probe, targets = Probe(network.datapath), np.searchsorted(self._model.classes_, y)
        for _ in range(2):  # Trends start with a neuron's second update.
            learn_chunk(network, samples, targets, probe)
        errors = {name: np.concatenate(own) for name, own in probe.errors.items()}
        self._keep(probe.casts, errors=errors)

    def _record_stored_values(self) -> None:
        """Record the final weights, and the constants."""
        network = self._network
        for layer, name, role, _ in network.parts.fields():
            if isinstance(role, Learned | Constant) and role.signal.name in network.formats:
                self.values[role.signal.name].append(np.ravel(network.values(layer, name)))

    def _record_inputs(self, X: np.ndarray) -> None:
        """Record the inputs of some rows, after scaling and rounding."""
        rows = X[_evenly(len(X), SAMPLED_INPUTS)]
        network, samples, _, _ = self._model.prepare_replay(rows, None, learn=False)
        scaled = samples[:]
        codes = network.datapath.load("input", scaled)
        self.values["input"].append(network.formats["input"].decode(codes).ravel())
        probe = Probe(network.datapath)
        probe.load("input", scaled)
        self.errors["input"] = probe.errors["input"]

    def _keep(self, *phases: list[Cast], errors: dict[str, np.ndarray]) -> None:
        """Add the values and the rounding errors of one step's casts to the record."""
        for casts in phases:
            for term, codes, _ in casts:
                decoded = self._network.formats[term.signal].decode(codes)
                self.values[term.signal].append(decoded.ravel())
        for name, steps in errors.items():
            self.errors[name].append(steps)


def _evenly(count: int, most: int) -> np.ndarray:
    """Return up to `most` evenly spaced positions among `count`, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def history_of(model: Learner, rows: TrainingRows) -> History:
    """Return a fitted model as it was after each epoch."""
    if _can_retrace(model, rows):
        return _watched_history(model, model.retrace(rows.X, rows.y, Watcher()))
    return _own_history(model)


def after_epoch(history: History, epoch: int) -> Learner:
    """Return a model after an epoch, counted from 1. One that stopped earlier stays as it was."""
    return history[min(epoch, len(history)) - 1]


def _can_retrace(model: Learner, rows: TrainingRows) -> bool:
    """Tell whether a model's training can be repeated step by step."""
    return isinstance(model, OnlineLearner) and not rows.is_stream


def _watched_history(model: Learner, watcher: Watcher) -> History:
    """Return the history that a watcher saw while a model was trained again."""
    # The last epoch is the model itself, as `fit` may have set a threshold after that epoch.
    networks = [*watcher.passes[:-1], model.network_] if watcher.passes else []
    return [_with_network(model, network) for network in networks]


def _own_history(model: Learner) -> History:
    """Return the history that a model has kept itself, which for most is only its final state."""
    if not isinstance(model, FuzzyCMeans):
        return [model]
    networks = [model.network_.copy() for _ in model.center_history_]
    for network, centers in zip(networks, model.center_history_, strict=True):
        network.parts.units.weights[:] = network.datapath.load("weight", centers)
    return [_with_network(model, network) for network in networks]


def _with_network(model: Learner, network: Network) -> Learner:
    """Return a shallow copy of a model that answers with another network."""
    other = copy.copy(model)
    other.network_ = network
    return other

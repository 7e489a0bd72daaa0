"""What a model and its float64 twin do on the way: where they part, and the values of signals."""

from __future__ import annotations

import copy
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_regressor

from neurosim.datapath.interpreter import Probe
from neurosim.learners.fuzzy_c_means import FuzzyCMeans
from neurosim.learners.online import OnlineLearner
from neurosim.learners.traced import TRACED
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.network.traced_loop import learn_chunk
from neurosim.parts.fields import Constant, Learned
from neurosim.training.watcher import Watcher, first_parting, spread

SAMPLED_STEPS = 100
SAMPLED_WEIGHTS = 400_000  # A step is slow to show, so large networks show fewer.
MOST_STAGES = 100


class Parting(NamedTuple):
    """The first sample for which the two networks choose different units.

    Attributes
    ----------
    step : int or None
        Counted from zero over all epochs. It is None for a learner of whole batches, where this
        is the first training row on which the two finished models differ.
    row : int
        Its position among the training rows.
    model, twin : Step
        Every signal of both.
    """

    step: int | None
    row: int
    model: Step
    twin: Step


class Recording:
    """A second look at the training of a fitted model and of its twin.

    Attributes
    ----------
    parting : Parting or None
    stages : list of (int, Learner, Learner)
        The two as they were after some epochs.
    values, errors : dict of str to list of ndarray
        A sample of each signal's values, and of what rounding added to them, in steps.
    """

    def __init__(
        self, model: Any, twin: Any, X: np.ndarray, y: np.ndarray | None, streamed: bool
    ) -> None:
        self.values: dict[str, list[np.ndarray]] = defaultdict(list)
        self.errors: dict[str, list[np.ndarray]] = defaultdict(list)
        self.parting: Parting | None = None
        self._network, size = model.network_, model.network_.weight_count
        self._count = int(np.clip(SAMPLED_WEIGHTS // max(size, 1), 4, SAMPLED_STEPS))
        retraces = isinstance(model, OnlineLearner) and not streamed
        follow = self._follow_steps if retraces else self._follow_batches
        ours, theirs = follow(model, twin, X, y)
        self.stages = [
            (
                int(n) + 1,
                _at(model, ours[min(n, len(ours) - 1)]),
                _at(twin, theirs[min(n, len(theirs) - 1)]),
            )
            for n in _evenly(max(len(ours), len(theirs)), MOST_STAGES)
        ]
        for layer, name, role, _ in self._network.parts.fields():
            if isinstance(role, Learned | Constant) and role.signal.name in self._network.formats:
                self.values[role.signal.name].append(np.ravel(self._network.values(layer, name)))
        network, samples, _, _ = model.prepare_replay(X[_evenly(len(X), 1000)], None, learn=False)
        scaled, form = samples[:], network.formats["input"]
        self.values["input"].append(form.decode(network.datapath.load("input", scaled)).ravel())
        probe = Probe(network.datapath)
        probe.load("input", scaled)
        self.errors["input"] = probe.errors["input"]

    def _follow_steps(self, model: Any, twin: Any, X: np.ndarray, y: Any) -> tuple[list, list]:
        first, other = model.retrace(X, y, Watcher()), twin.retrace(X, y, Watcher())
        if not first.winners:
            return [], []
        rows, parted = np.concatenate(first.rows), first_parting(first, other)
        steps = model.retrace(X, y, Watcher({*parted, *spread(len(rows), self._count)})).steps
        for step in steps.values():
            self._take(*step.casts, errors=step.errors)
        for at in parted:
            shown = twin.retrace(X, y, Watcher(parted)).steps[at]
            self.parting = Parting(at, int(rows[at]), steps[at], shown)
        return _passes(model, first), _passes(twin, other)

    def _follow_batches(self, model: Any, twin: Any, X: np.ndarray, y: Any) -> tuple[list, list]:
        rows = _evenly(len(X), self._count // 4)
        learns = y is not None and isinstance(model, OnlineLearner)
        for row in rows:
            step = model.network_.step(X[row], y[row] if learns else None)
            self._take(*step.casts, errors=step.errors)
        if isinstance(model, TRACED):
            network = Network(model.network_.blueprint, model.precision_)
            samples = network.datapath.load("input", network.blueprint.scaler(X[rows]))
            probe, targets = Probe(network.datapath), np.searchsorted(model.classes_, y[rows])
            for _ in range(2):  # Trends start with a neuron's second update.
                learn_chunk(network, samples, targets, probe)
            self._take(probe.casts, errors={n: np.concatenate(e) for n, e in probe.errors.items()})
        differ = np.flatnonzero(model.predict(X) != twin.predict(X))
        for row in [] if is_regressor(model) else differ[:1].tolist():
            self.parting = Parting(
                None, row, model.network_.step(X[row]), twin.network_.step(X[row])
            )
        return _history(model), _history(twin)

    def _take(self, *phases: list[Any], errors: dict[str, np.ndarray]) -> None:
        for term, codes, _ in (cast for casts in phases for cast in casts):
            self.values[term.signal].append(
                self._network.formats[term.signal].decode(codes).ravel()
            )
        for name, steps in errors.items():
            self.errors[name].append(steps)


def _evenly(count: int, most: int) -> np.ndarray:
    """Return up to `most` positions, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def stages_of(model: Any, X: np.ndarray, y: np.ndarray | None, streamed: bool) -> list[Any]:
    """Return a fitted model as it was after each epoch."""
    retraces = isinstance(model, OnlineLearner) and not streamed
    networks = _passes(model, model.retrace(X, y, Watcher())) if retraces else _history(model)
    return [_at(model, network) for network in networks]


def _passes(model: Any, run: Watcher) -> list[Any]:
    """Return the network after each pass. The last is final, with any threshold that fit set."""
    return [*run.passes[:-1], model.network_] if run.passes else []


def _history(model: Any) -> list[Any]:
    if not isinstance(model, FuzzyCMeans):
        return [model.network_]
    networks = [model.network_.copy() for _ in model.center_history_]
    for network, centers in zip(networks, model.center_history_, strict=True):
        network.parts.units.weights[:] = network.datapath.load("weight", centers)
    return networks


def _at(model: Any, network: Any) -> Any:
    staged = copy.copy(model)
    staged.network_ = network
    return staged

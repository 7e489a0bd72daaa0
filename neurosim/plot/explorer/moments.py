"""A model and its float64 twin at some moments of their training."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from neurosim.datapath.datapath import Datapath
from neurosim.network.step import Step
from neurosim.study.streams import StreamExperiment
from neurosim.training.validation import takes_y
from neurosim.training.watcher import Watcher, first_parting, spread

SHOWN_WEIGHTS, FEWEST_STEPS = 4_000_000, 12
"""A step is slow to show, so large networks show fewer."""
MOST_ITERATIONS = 30
"""Each iteration that is shown takes a fit of its own."""
LOSSES = "overflows", "lost_updates"


class State(NamedTuple):
    """One model at a moment: what it has learned, a sample's step, and what was just lost."""

    model: Any
    step: Step
    losses: dict[str, dict[str, int]]


@dataclass
class Moment:
    """Both models at one time.

    Attributes
    ----------
    time : int
        The steps, iterations or chunks so far.
    row : int
        Whose way through the datapath is shown.
    states : list of State
    learned, coming : slice or None
        In a stream, the rows of the chunk that was just learned, and those of the next.
    events : tuple of int
        What TRACED has created, updated and merged since the moment before.
    parts : bool
        Whether the two models part here.
    """

    time: int
    row: int
    states: list[State]
    learned: slice | None = None
    coming: slice | None = None
    events: tuple[int, ...] = ()
    parts: bool = False


def of_steps(models: list[Any], X: np.ndarray, y: Any, most: int) -> Iterator[Moment]:
    """Yield steps of training sample by sample: the first, some later ones, and any parting."""
    y = y if takes_y(models[0]) else None
    runs = [model.fit(X, y).retrace(X, y, Watcher()) for model in models]
    size = models[0].network_.weight_count
    most = min(max(SHOWN_WEIGHTS // max(size, 1), FEWEST_STEPS), most)
    if not runs[0].rows:
        raise ValueError("with epochs=0 there is no training to explore")
    rows, parting = max((np.concatenate(run.rows) for run in runs), key=len), first_parting(*runs)
    stops = sorted({*spread(len(rows), most), *parting})
    runs = [model.retrace(X, y, Watcher(stops)) for model in models]
    for stop in stops:
        row = int(rows[stop])
        states = []
        for model, run in zip(models, runs, strict=True):
            if stop in run.steps:
                before, after = run.around[stop]
                after.datapath.load(
                    "input", after.blueprint.scaler(X[[row]])
                )  # Passes do it ahead.
                staged = copy.copy(model)
                staged.network_ = after
                states.append(State(staged, run.steps[stop], _losses(after.datapath, before)))
            else:  # This one has settled, and only answers.
                states.append(State(model, model.network_.step(X[row]), {}))
        yield Moment(stop + 1, row, states, parts=stop in parting)


def of_iterations(models: list[Any], X: np.ndarray, most: int) -> Iterator[Moment]:
    """Yield iterations of a learner that takes all rows at once."""
    count = max(model.fit(X).n_iter_ for model in models)
    earlier: list[Any] = [None] * len(models)
    for place in spread(count, min(most, MOST_ITERATIONS)):
        staged = [
            clone(model).set_params(
                max_iter=place + 1, precision=model.precision and model.precision_
            )
            for model in models
        ]
        row = place % len(X)
        states = [
            State(m.fit(X), _in_next_pass(m, X, row), _losses(m.network_.datapath, e))
            for m, e in zip(staged, earlier, strict=True)
        ]
        earlier = [model.network_.datapath for model in staged]
        yield Moment(place + 1, row, states)


def _in_next_pass(model: Any, X: np.ndarray, row: int) -> Step:
    """Return a row's step in the next pass of c-means, whose sums hold the rows before it."""
    network = model.network_.copy()
    network.parts.rule.moments[:], network.parts.rule.masses[:] = 0, 0
    *before, scaled = network.blueprint.scaler(X[: row + 1])
    for earlier in before:
        network.advance(earlier, 0)
    return network.advance(scaled, 0)


def of_chunks(models: list[Any], stream: StreamExperiment, most: int) -> Iterator[Moment]:
    """Yield evenly spread chunks of a stream."""
    count, size = (len(stream.X) - 1) // stream.chunk_size, stream.chunk_size
    shown = set(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist())
    y = stream.y if takes_y(models[0]) else None
    earlier: list[Any] = [None] * len(models)
    events = []
    for place, turn in enumerate(zip(*map(stream.follow, models), strict=True)):
        events.append(getattr(models[0], "events_", ()))
        if place in shown:
            coming, staged = turn[0][1], [copy.deepcopy(model) for model in models]
            states = [
                _state(m, stream.X, y, coming.start, e)
                for m, e in zip(staged, earlier, strict=True)
            ]
            counts = tuple(map(sum, zip(*events, strict=True)))
            learned = slice(coming.start - size, coming.start)
            yield Moment(place + 1, coming.start, states, learned, coming, counts)
            earlier, events = [model.network_.datapath for model in staged], []


def _state(model: Any, X: np.ndarray, y: Any, row: int, earlier: Datapath | None) -> State:
    """Return a model's state, with what it has lost since an `earlier` datapath."""
    learns = y is not None and hasattr(model, "retrace")
    is_known = learns and (not hasattr(model, "classes_") or y[row] in model.classes_)
    step = model.network_.step(X[row], y[row] if is_known else None)
    return State(model, step, _losses(model.network_.datapath, earlier))


def _losses(now: Datapath, earlier: Datapath | None) -> dict[str, dict[str, int]]:
    return {counter: now.counts(counter, earlier) for counter in LOSSES}

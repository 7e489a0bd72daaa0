"""A page on which to watch a network learn. It only draws what the simulator has computed."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array

from neurosim.files import EXPLORER, check, write_text
from neurosim.plot.explorer.timeline import Timeline
from neurosim.reports.python_text import spell
from neurosim.reports.report import render
from neurosim.study.staging import experiment_of
from neurosim.training.warnings import collect_faults

MOST_FRAMES, MOST_STREAMS, MOST_BYTES = 120, 12, 5_000_000
USUAL_CHUNK = 50


def explore(
    model: Any,
    X: Any,
    y: Any = None,
    path: str | os.PathLike = "explore.html",
    *,
    chunk_size: int | None = None,
    columns: Any = None,
    test: Any = None,
    force: bool = False,
) -> None:
    """Write a training run beside its float64 twin as one self-contained HTML page.

    The page plays and scrubs through up to 120 steps. For each it shows the units with their
    weights, the sample's signals as values and bits, the map of answers, and the score so far.

    Parameters
    ----------
    model : Learner
        With the ``precision`` in question. Copies are trained from the start.
    X, y, columns
        As for all of `neurosim.plot`. For a choice of up to 12 streams, `X` is a dict of their
        names and pairs ``(X, y)``.
    path : str or path-like, default "explore.html"
    chunk_size : int, optional
        Take the rows as a stream, and show chunks in place of steps. For TRACED and for a choice
        of streams it is 50 by default.
    test : (X, y), optional
        Rows to score on, in place of the training rows.
    force : bool, default False
        Whether to replace a file that is not an earlier page of this kind.
    """
    check(path, EXPLORER, force)
    streams = X if isinstance(X, Mapping) else {"": (X, y)}
    if not 0 < len(streams) <= MOST_STREAMS:
        raise ValueError(f"a page holds 1 to {MOST_STREAMS} streams, not {len(streams)}")
    takes_chunks = hasattr(model, "partial_fit") and not hasattr(model, "retrace")
    if chunk_size is None and takes_chunks and streams is not X:
        model = _scaled_as_by_fit(model, X)
    if chunk_size is None and (takes_chunks or streams is X):
        chunk_size = USUAL_CHUNK
    experiments = {
        str(name): (experiment_of(model, rows, labels, test=test, chunk_size=chunk_size), rows)
        for name, (rows, labels) in streams.items()
    }
    title = f"{type(model).__name__} {'learning' if chunk_size is None else 'on a stream'}"
    most = MOST_FRAMES // len(streams)
    while True:
        with collect_faults():  # The page marks them where they happen.
            runs = [(n, Timeline(*e, columns, most).described()) for n, e in experiments.items()]
        page = render("explore.html", title=title, model=spell(model)[:400], runs=runs)
        if (size := len(page.encode())) < MOST_BYTES or most == 1:
            break
        most = max(int(0.8 * most * MOST_BYTES / size), 1)
    write_text(path, page, EXPLORER, force)


def _scaled_as_by_fit(model: Any, X: Any) -> Any:
    """Return a model with the scale of all rows, which a first chunk may be far from."""
    if not (isinstance(model.scale, str) and model.scale == "minmax"):
        return model
    rows = check_array(X)
    low, high = rows.min(axis=0), rows.max(axis=0)
    return clone(model).set_params(scale=(low, np.where(high > low, high, low + 1)))


def animate(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike,
    *,
    chunk_size: int = USUAL_CHUNK,
    columns: Any = None,
    force: bool = False,
) -> None:
    """Write the page of `explore` for a learner on a stream.

    Parameters
    ----------
    model : Learner
        Any with ``partial_fit``.
    X, y, path, chunk_size, columns, force
        As for `explore`.
    """
    explore(model, X, y, path, chunk_size=chunk_size, columns=columns, force=force)

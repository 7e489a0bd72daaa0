"""The explorer: an HTML page on which to watch a network learn.

The page computes nothing. `moments` trains the models, and `timeline` gathers all that is shown of
them from the other modules here. The page's scripts, in ``reports/explorer``, only draw that.
"""

import os
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_array

from neurosim.files import EXPLORER, check, write_text
from neurosim.learners.base import Learner
from neurosim.plot.explorer.timeline import Timeline
from neurosim.plot.plane import Columns
from neurosim.reports.python_text import spell
from neurosim.reports.report import render
from neurosim.study.staging import experiment_of
from neurosim.training.warnings import collect_faults

MOST_FRAMES = 120
MOST_STREAMS = 12
MOST_BYTES = 5_000_000
LONGEST_CALL = 400
USUAL_CHUNK = 50

LabelledRows = tuple[ArrayLike, ArrayLike | None]


def explore(
    model: Learner,
    X: ArrayLike | Mapping[str, LabelledRows],
    y: ArrayLike | None = None,
    path: str | os.PathLike = "explore.html",
    *,
    chunk_size: int | None = None,
    columns: Columns = None,
    test: LabelledRows | None = None,
    force: bool = False,
) -> None:
    """Write an HTML page on which to watch a model learn, beside the same model in float64.

    The page says what the learner does and what happened in this run. It then steps through about
    120 moments of the training, each with a caption, the weights, a map of the answers, and the
    values and bits of every signal. It is one file, and needs no network.

    Parameters
    ----------
    model : Learner
        The learner, with the ``precision`` that you want to examine. Copies of it are trained
        from the start, so the model itself is unchanged.
    X : array_like of shape (samples, features), or dict
        The raw training rows. To offer a choice of up to 12 streams on one page, pass a dict that
        maps the name of each stream to its pair ``(X, y)``.
    y : array_like of shape (samples,), optional
        The labels or targets. A novelty detector learns only the rows with the commonest label.
    path : str or path-like, default "explore.html"
        The file to write.
    chunk_size : int, optional
        Take the rows as a stream in chunks of this many rows, and show chunks in place of steps.
        For TRACED, and for a choice of streams, the default is 50.
    columns : pair of int or str, optional
        The two features that the map shows, by position or by name. By default, more than two
        features are projected onto their first two principal components.
    test : (X, y), optional
        The rows on which the model is scored, in place of the training rows.
    force : bool, default False
        Whether to replace an existing file that is not an earlier page of this kind.
    """
    check(path, EXPLORER, force)
    streams = X if isinstance(X, Mapping) else {"": (X, y)}
    if not 0 < len(streams) <= MOST_STREAMS:
        raise ValueError(f"a page holds 1 to {MOST_STREAMS} streams, but X has {len(streams)}")
    learns_only_chunks = hasattr(model, "partial_fit") and not hasattr(model, "retrace")
    if chunk_size is None and isinstance(X, Mapping):
        chunk_size = USUAL_CHUNK
    elif chunk_size is None and learns_only_chunks:
        model, chunk_size = _with_scale_of_all_rows(model, X), USUAL_CHUNK
    experiments = {
        name: experiment_of(model, rows, labels, test=test, chunk_size=chunk_size)
        for name, (rows, labels) in streams.items()
    }
    # `EXPLORER` recognises an earlier page by this title.
    title = f"{type(model).__name__} {'learning' if chunk_size is None else 'on a stream'}"
    frames = MOST_FRAMES // len(streams)
    while True:
        runs = []
        for name, (rows, _) in streams.items():
            features = list(getattr(rows, "columns", ()))
            with collect_faults():  # The page tells of the faults, so they need no warning.
                timeline = Timeline(experiments[name], features, columns, frames)
                runs.append((str(name), timeline.described()))
        page = render(
            "explorer/page.html", title=title, call=spell(model)[:LONGEST_CALL], runs=runs
        )
        size = len(page.encode())
        if size < MOST_BYTES or frames == 1:
            break
        frames = max(int(0.8 * frames * MOST_BYTES / size), 1)  # Aim a little under the limit.
    write_text(path, page, EXPLORER, force)


def _with_scale_of_all_rows(model: Learner, X: object) -> Learner:
    """Fix a "minmax" scale to all rows, as `fit` would. The first chunk may be far from typical."""
    if not (isinstance(model.scale, str) and model.scale == "minmax"):
        return model
    rows = check_array(X)
    low, high = rows.min(axis=0), rows.max(axis=0)
    return clone(model).set_params(scale=(low, np.where(high > low, high, low + 1)))


def animate(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None,
    path: str | os.PathLike,
    *,
    chunk_size: int = USUAL_CHUNK,
    columns: Columns = None,
    force: bool = False,
) -> None:
    """Write the page of `explore` for a learner that takes its rows as a stream.

    Parameters
    ----------
    model : Learner
        Any learner that has ``partial_fit``. Copies of it are trained from the start.
    X : array_like of shape (samples, features)
        The raw rows, in the order in which they arrive.
    y : array_like of shape (samples,) or None
        The labels or targets.
    path : str or path-like
        The file to write.
    chunk_size : int, default 50
        How many rows the model learns at a time.
    columns : pair of int or str, optional
        The two features that the map shows, by position or by name.
    force : bool, default False
        Whether to replace an existing file that is not an earlier page of this kind.
    """
    explore(model, X, y, path, chunk_size=chunk_size, columns=columns, force=force)

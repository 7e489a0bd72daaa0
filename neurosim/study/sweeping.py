"""Training at many precisions, or at many values of one parameter."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from neurosim.learners import parameters
from neurosim.learners.base import Learner
from neurosim.numerics.precision import STORED_SIGNALS, Precision
from neurosim.numerics.rounding import ROUNDING_MODES
from neurosim.study.experiment import Experiment, Trial, read_seeds
from neurosim.study.jobs import Runner
from neurosim.study.streams import experiment_for
from neurosim.study.sweep_result import Point, Sweep

MOST_RUNS = 1_000_000
FAULTS = "faults__"


def sweep(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    precisions: Iterable[Precision] | None = None,
    seeds: int | Iterable[int] = 5,
    rounding: str | Iterable[str] | None = None,
    signals: str | Iterable[str] | None = None,
    pin: Mapping[str, Any] | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    tolerance: float = 0.01,
    scoring: Any = None,
    test_size: float = 0.3,
    test: tuple[ArrayLike, ArrayLike | None] | None = None,
    chunk_size: int | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Sweep:
    """Train a learner in float64 and at each precision, and judge it on held-out rows.

    Parameters
    ----------
    model : Learner
        It stays unfitted. Its ``precision`` and ``random_state`` are replaced in each run.
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its float64 twin.
    precisions : iterable
        Anything that ``precision=`` takes, such as ``range(2, 17)``. With `vary` it may be left
        out, for the model's own.
    seeds : int or iterable of int, default 5
        A seed gives the same split, order and start at every precision.
    rounding : str or iterable of str, optional
        Modes in which to try each word length, for a curve each.
    signals : str or iterable of str, optional
        The signals that get each word length or format; by default the stored ones.
    pin : dict, optional
        Formats that other signals keep throughout.
    vary : dict, optional
        One name and its values: a parameter such as ``device__noise``, or a fault of the trained
        model such as ``faults__flipped``. Each precision then gives a curve.
    tolerance : float, default 0.01
        How far the mean score may fall below float64's for a word length to do.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is accuracy, or for clusterers the adjusted Rand index.
    test_size : float, default 0.3
        The share of each class that a seed holds out.
    test : (X, y), optional
        Rows to judge on instead, with all of `X` for training.
    chunk_size : int, optional
        Take the rows as a stream instead, and score it by `test_then_train`.
    n_jobs : int, default -1
        How many cores to use; -1 is all.
    progress : bool, default False
        Whether to show a bar on standard error.
    scheduler : str, optional
        The address of a Dask scheduler, to run on its cluster.
    folder : path, optional
        Where finished runs are kept, so that an interrupted study resumes.

    Returns
    -------
    Sweep
        With a `table`, the bits that learning and inference need, a `plot` and a `report`.
    """
    experiment = experiment_for(model, X, y, scoring, test_size, test, chunk_size)
    tolerance, chosen = parameters.number("tolerance", tolerance, least=0), read_seeds(seeds)
    if precisions is None and vary is None:
        raise ValueError("a sweep needs precisions, such as range(2, 17), or a parameter to vary")
    given = [model.precision] if precisions is None else _listed("precisions", precisions)
    modes = None if rounding is None else _listed("rounding", rounding)
    swept = None if signals is None else _listed("signals", signals)
    varied, values = _read_vary(vary)
    if len(given) * len(modes or [0]) * len(values) * len(chosen) > MOST_RUNS:
        raise ValueError(f"a sweep makes at most {MOST_RUNS:,} runs")
    whole = [_whole(each, mode, swept, pin) for mode in modes or [None] for each in given]
    points = [Point(precision, value) for precision in whole for value in values]
    tasks = [(seed, point.precision, varied, point.value) for seed in chosen for point in points]
    with Runner(
        experiment, n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder
    ) as runner:
        by_seed = runner.map(_run, tasks)  # So the runs that share a float64 twin are neighbours.
    runs = pd.DataFrame([run for n in range(len(points)) for run in by_seed[n :: len(points)]])
    origin = experiment.origin(
        sweep,
        chosen,
        precisions=None if precisions is None else given,
        rounding=modes,
        signals=swept,
        pin=pin or None,
        vary={varied: values} if varied else None,
        tolerance=tolerance,
    )
    return Sweep(points, runs, varied, tolerance, experiment, origin)


def _run(
    experiment: Experiment, seed: int, precision: Precision, varied: str, value: Any
) -> dict[str, Any]:
    """Return one row of the table."""
    if varied.startswith(FAULTS):
        fault = {varied.removeprefix(FAULTS): value, "random_state": seed}
        trial, rounded = (
            experiment.altered(sound, lambda model: model.with_faults(**fault))
            for sound in (experiment.trial(seed, precision), experiment.rounded(seed, precision))
        )
    else:
        settings = {varied: value} if varied else {}
        trial = experiment.trial(seed, precision, **settings)
        rounded = experiment.rounded(seed, precision, **settings)
    return {
        "seed": seed,
        "score": trial.score,
        "float_score": experiment.baseline(seed).score,
        "rounded_score": rounded.score,
        "untrained_score": experiment.untrained(seed).score,
        "agreement": experiment.agreement(trial),
        "overflows": _total(trial, "overflows"),
        "underflows": _total(trial, "underflows"),
        "error": trial.error,
        "warning": " ".join(trial.faults) or None,
        "formats": trial.formats,
        "rounded_formats": rounded.formats,
    }


def _total(trial: Trial, counter: str) -> int:
    return 0 if trial.error else trial.model.network_.datapath.total(counter)


def _whole(
    given: Any, mode: str | None, signals: list[str] | None, pin: Mapping[str, Any] | None
) -> Precision:
    """Return the ``precision=`` of one run."""
    if mode is not None:
        parameters.choice("rounding", mode, ROUNDING_MODES)
        if not str(given).isdecimal():
            raise ValueError(f"rounding goes with word lengths such as 8, not with {given!r}")
        given = f"{given}:{mode}"
    if given is None or not (signals or pin):
        return given
    if isinstance(given, Mapping):
        return {**given, **(pin or {})}
    swept = [name for name in signals or STORED_SIGNALS if name not in (pin or {})]
    if not swept:
        raise ValueError("every signal that the sweep varies is pinned: name others to vary")
    return {**dict.fromkeys(swept, given), **(pin or {})}


def _read_vary(vary: Any) -> tuple[str, list[Any]]:
    if vary is None:
        return "", [None]
    if not isinstance(vary, Mapping) or len(vary) != 1:
        raise ValueError("vary takes one name and its values, as in {'faults__flipped': [0, 0.01]}")
    [(name, values)] = vary.items()
    if name in ("precision", "random_state"):
        raise ValueError(f"{name} is varied by precisions and seeds, not by vary")
    if name.startswith(FAULTS):
        parameters.choice("a fault", name.removeprefix(FAULTS), ("flipped", "stuck", "dead"))
    return name, _listed(name, values)


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return [values]
    if not (listed := list(islice(values, MOST_RUNS + 1))):
        raise ValueError(f"{name} is empty: give at least one value")
    return listed

"""Training at many precisions, or over a grid of parameters."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.study.evaluator import evaluating
from neurosim.study.evidence import SeedPlan, Seeds
from neurosim.study.inputs import OtherRows
from neurosim.study.result import origin_of
from neurosim.study.staging import experiment_of
from neurosim.study.sweep.findings import run_sweep
from neurosim.study.sweep.grid import Grid
from neurosim.study.sweep.sweep_result import Sweep
from neurosim.training import parameters


def sweep(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    window: int | None = None,
    hop: int | None = None,
    taps: int | None = None,
    normal: Any = None,
    precisions: Iterable[Precision] | None = None,
    seeds: Seeds = "auto",
    rounding: str | Iterable[str] | None = None,
    signals: str | Iterable[str] | None = None,
    pin: Mapping[str, Any] | None = None,
    vary: Mapping[str, Iterable[Any]] | None = None,
    tune: bool = True,
    tolerance: float | None = None,
    scoring: Any = None,
    test_size: float = 0.3,
    test: OtherRows | None = None,
    chunk_size: int | None = None,
    pretrain: OtherRows | None = None,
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
        Without it, a clusterer is scored against its float64 twin, and a novelty detector on
        outliers that are made up.
    groups : array_like of shape (samples,), optional
        The person, machine or recording of each row. No group is on both sides of any split, so
        the score is for new groups. Without it, a recording is split in long stretches.
    window, hop : int, optional
        The rows are consecutive readings, and a sample is the features of a `Window` of so many.
        One starts every `hop` readings, by default half a window.
    taps : int, optional
        The one feature is a signal, and a sample is a `DelayLine` of so many of its values.
    normal : label, optional
        For a novelty detector, the label of the rows to learn from; by default the commonest.
    precisions : iterable
        Anything that ``precision=`` takes, such as ``range(2, 17)``. With `vary` it may be left
        out, for the model's own. Open binary points are placed once, for all seeds.
    seeds : "auto", int or iterable of int, default "auto"
        A seed gives the same split, order and start at every precision. By default they are added
        where the answer is open, up to a budget of work.
    rounding : str or iterable of str, optional
        Modes in which to try each word length, for a curve each.
    signals : str or iterable of str, optional
        The signals that get each word length or format; by default the stored ones. A name such as
        ``weight`` means every layer, and ``hidden1.weight`` or ``last.weight`` means one.
    pin : dict, optional
        Formats that other signals keep throughout.
    vary : dict, optional
        Names and their values, for a grid: parameters such as ``epochs`` or ``device__noise``,
        signals such as ``precision__weight``, and faults such as ``faults__flipped``.
    tune : bool, default True
        Whether a sweep of word lengths also finds what they need with the best of the settings that
        were left at their defaults. Float64 then gets the same search.
    tolerance : float, optional
        How far the mean score may fall below float64's for a word length to do: by default
        0.01, or for a regressor 0.5 dB.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is accuracy, for clusterers the adjusted Rand index,
        and for regressors the ratio of signal to error in decibels.
    test_size : float, default 0.3
        The share of each class, or of the groups, that a seed holds out.
    test : (X, y) or (X, y, groups), optional
        Rows to judge on instead, with all of `X` for training.
    chunk_size : int, optional
        Take the rows as a stream instead, and score it by `test_then_train`.
    pretrain : (X, y) or (X, y, groups), optional
        Rows to train on first, in float64. Each model is then rounded, and adapts to `X` in one
        pass at its precision. The table gains ``before_score`` and ``forgotten``.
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
        With the bits that learning and inference need, a `table`, a `plot` and a `report`.
    """
    rows: Any = dict(window=window, hop=hop, taps=taps, chunk_size=chunk_size, pretrain=pretrain)
    judging: Any = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    experiment = experiment_of(model, X, y, groups, **rows, **judging)
    if precisions is None and vary is None:
        raise ValueError("a sweep needs precisions, such as range(2, 17), or a parameter to vary")
    plan, tune = SeedPlan(seeds), parameters.flag("tune", tune)
    given = [model.precision] if precisions is None else precisions
    grid = Grid(given, rounding, signals, pin, vary, len(plan.first))
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with evaluating(experiment, plan, tolerance, **running) as evaluator:
        found = run_sweep(evaluator, grid, tune)
    origin = origin_of(
        sweep,
        evaluator,
        precisions=None if precisions is None else grid.given,
        rounding=grid.modes,
        signals=grid.signals,
        pin=pin or None,
        vary=grid.varied or None,
        tune=tune,
        tolerance=tolerance,
    )
    return Sweep(found, experiment, origin)

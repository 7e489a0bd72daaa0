"""`sweep`, which trains a learner at many precisions to find how many bits it needs."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from neurosim.formats.parse import Format
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.study.evaluator import evaluating
from neurosim.study.evidence import SeedPlan, Seeds
from neurosim.study.inputs import OtherRows
from neurosim.study.result import origin_of
from neurosim.study.scores import Scoring
from neurosim.study.staging import experiment_of
from neurosim.study.sweep.findings import run_sweep
from neurosim.study.sweep.grid import SweepGrid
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
    normal: Hashable = None,
    precisions: Iterable[Precision] | None = None,
    seeds: Seeds = "auto",
    rounding: str | Iterable[str] | None = None,
    signals: str | Iterable[str] | None = None,
    pin: Mapping[str, int | str | Format] | None = None,
    vary: Mapping[str, Iterable[object]] | None = None,
    tune: bool = True,
    tolerance: float | None = None,
    scoring: Scoring = None,
    test_size: float = 0.3,
    test: OtherRows | None = None,
    chunk_size: int | None = None,
    pretrain: OtherRows | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Sweep:
    """Find how many bits a learner needs, by training it in float64 and at each precision.

    Every model is scored on rows that it was not trained on. A precision is enough if its mean
    score over several seeds is shown to be within `tolerance` of float64's.

    Parameters
    ----------
    model : Learner
        The learner to study. It stays unfitted. Each run trains a copy, with its own ``precision``
        and ``random_state``.
    X : array_like of shape (samples, features)
        The samples, one in each row.
    y : array_like of shape (samples,), optional
        The label or target of each row. Without `y`, a clusterer is scored by how well it matches
        the same clusterer in float64, and a novelty detector on made-up outliers.
    groups : array_like of shape (samples,), optional
        The person, machine or recording that each row comes from. Whole groups are then held out,
        so that the scores tell how the model does on a new group.
    window : int, optional
        Treat the rows as consecutive sensor readings, and make each sample from the statistics of a
        `Window` of this many readings.
    hop : int, optional
        The number of readings from the start of one window to the start of the next. The default is
        half a window.
    taps : int, optional
        Treat the single column of `X` as a signal, and make each sample from a `DelayLine` of this
        many of its latest values.
    normal : label, optional
        The label of the rows that a novelty detector learns from. The default is the commonest
        label.
    precisions : iterable
        The precisions to try, such as ``range(2, 17)``. Each may be anything that ``precision=``
        takes. If you give `vary`, you may leave this out to use the model's own precision.
    seeds : "auto", int or iterable of int, default "auto"
        The seeds of the runs. A seed gives the same split, order and starting weights at every
        precision. "auto" adds seeds while an answer is undecided. A number or a list means exactly
        those seeds.
    rounding : str or iterable of str, optional
        The rounding modes in which to try each word length. Each mode gets its own curve and its
        own answer.
    signals : str or iterable of str, optional
        The signals whose precision is swept. The default is the stored signals. The name ``weight``
        means the weights of every layer, while ``hidden1.weight`` or ``last.weight`` means those of
        one layer.
    pin : dict, optional
        Formats or word lengths, by signal, that stay the same throughout the sweep.
    vary : dict, optional
        Names, each with a list of values, of which every combination is run. A name is a parameter
        such as ``epochs`` or ``device__noise``, a signal such as ``precision__weight``, or a fault
        such as ``faults__flipped``.
    tune : bool, default True
        Whether a sweep of plain word lengths also searches for better values of the settings that
        you left at their defaults. Float64 gets the same search.
    tolerance : float, optional
        How far the mean score may fall below float64's. The default is 0.01, which is one
        percentage point of accuracy, or 0.5 dB for a regressor.
    scoring : str or callable, optional
        A scikit-learn scorer or its name. The default is accuracy for a classifier, the adjusted
        Rand index for a clusterer, the signal-to-error ratio in decibels for a regressor, and
        balanced accuracy for a novelty detector.
    test_size : float, default 0.3
        The share of each class, or of the groups, that each seed holds out for scoring.
    test : (X, y) or (X, y, groups), optional
        Separate rows on which to score the models. All of `X` is then used for training.
    chunk_size : int, optional
        Treat the rows as a stream that arrives in chunks of this many rows. Each chunk is scored
        before it is learned, as in `test_then_train`.
    pretrain : (X, y) or (X, y, groups), optional
        Rows on which each model is first trained in float64. The model is then rounded, and adapts
        to `X` in one pass at its precision.
    n_jobs : int, default -1
        How many processor cores to use. The default uses all of them.
    progress : bool, default False
        Whether to show a progress bar on standard error.
    scheduler : str, optional
        The address of a Dask scheduler, on whose cluster the runs are made.
    folder : path, optional
        A folder in which finished runs are kept, so that the same call resumes after an
        interruption.

    Returns
    -------
    Sweep
        Print it to read the answers. It also has `needs`, a `table`, a `plot` and a `report`.
    """
    rows: Any = dict(window=window, hop=hop, taps=taps, chunk_size=chunk_size, pretrain=pretrain)
    judging: Any = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    experiment = experiment_of(model, X, y, groups, **rows, **judging)
    if precisions is None and vary is None:
        raise ValueError("a sweep needs precisions, such as range(2, 17), or a parameter to vary")
    plan, tune = SeedPlan(seeds), parameters.flag("tune", tune)
    given = [model.precision] if precisions is None else precisions
    grid = SweepGrid(given, rounding, signals, pin, vary, len(plan.first))
    running = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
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

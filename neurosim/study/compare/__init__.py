"""One model beside its float64 twin."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike

from neurosim.learners.base import Learner
from neurosim.study.compare.comparison import Comparison
from neurosim.study.compare.diagnosis import Doctor
from neurosim.study.context import Context
from neurosim.study.evaluator import evaluating
from neurosim.study.evidence import SeedPlan, Seeds
from neurosim.study.inputs import OtherRows
from neurosim.study.result import origin_of
from neurosim.study.staging import experiment_of
from neurosim.training.warnings import collect_faults


def compare(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    window: int | None = None,
    hop: int | None = None,
    taps: int | None = None,
    normal: Any = None,
    tolerance: float | None = None,
    seeds: Seeds = "auto",
    scoring: Any = None,
    test_size: float = 0.3,
    test: OtherRows | None = None,
    chunk_size: int | None = None,
    pretrain: OtherRows | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Comparison:
    """Train a model and its float64 twin on the same samples, and explain what the first loses.

    Parameters
    ----------
    model : Learner
        With the ``precision`` in question, whose open binary points are placed once for all seeds.
        It stays unfitted. Its ``random_state``, or 0, seeds the run that is shown.
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its twin.
    groups, window, hop, taps, normal
        As for `sweep`.
    tolerance : float, optional
        How far the score may fall below float64's in a healthy run; by default as for `sweep`.
    seeds : "auto", int or iterable of int, default "auto"
        Those on which the diagnosis rests. Unless listed, they count on from the model's.
    scoring, test_size, test, chunk_size, pretrain, n_jobs, progress, scheduler, folder
        As for `sweep`.

    Returns
    -------
    Comparison
        With a `verdict`, the `scores`, the first `parting`, the `signals` and a `diagnosis`.
    """
    rows: Any = dict(window=window, hop=hop, taps=taps, chunk_size=chunk_size, pretrain=pretrain)
    judging: Any = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    experiment = experiment_of(model, X, y, groups, **rows, **judging)
    if model.precision is None:
        raise ValueError("compare needs a model with a precision, such as precision=8")
    seed = int(model.random_state) if isinstance(model.random_state, Integral) else 0
    plan = SeedPlan(seeds, start=seed)
    twin, trial = experiment.twin(seed), experiment.trial(seed, model.precision)
    if twin.error or trial.error:
        raise ValueError(f"in float64 too, {twin.error}" if twin.error else trial.error)
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with evaluating(experiment, plan, tolerance, **running) as evaluator:
        findings = Doctor(evaluator, trial.model.network_, model.precision).examine()
        context = Context.of(evaluator)
    given = seeds if isinstance(seeds, str | Integral) else plan.first
    origin = origin_of(compare, evaluator, tolerance=tolerance, seeds=given)
    with collect_faults():
        return Comparison(experiment, seed, findings, context, origin)

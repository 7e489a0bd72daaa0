"""`compare`, which explains why a model scores lower in a narrow format than in float64."""

from __future__ import annotations

import os
from collections.abc import Hashable
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike

from neurosim.learners.base import Learner
from neurosim.study.compare.comparison import Comparison
from neurosim.study.compare.diagnosis import FaultFinder
from neurosim.study.context import Context
from neurosim.study.evaluator import evaluating
from neurosim.study.evidence import SeedPlan, Seeds
from neurosim.study.inputs import OtherRows
from neurosim.study.result import origin_of
from neurosim.study.scores import Scoring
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
    normal: Hashable = None,
    tolerance: float | None = None,
    seeds: Seeds = "auto",
    scoring: Scoring = None,
    test_size: float = 0.3,
    test: OtherRows | None = None,
    chunk_size: int | None = None,
    pretrain: OtherRows | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Comparison:
    """Find which signal makes a precision fail, and which formats cure it.

    The model is trained at its precision and in float64, on the same samples. If it loses more than
    `tolerance`, its signals are widened one at a time to find the cause.

    Parameters
    ----------
    model : Learner
        The learner, with the ``precision`` in question. It stays unfitted. Its ``random_state``, or
        0 if it has none, is the seed of the run that is shown in detail.
    X : array_like of shape (samples, features)
        The samples, one in each row.
    y : array_like of shape (samples,), optional
        The label or target of each row. Without `y`, a clusterer is scored by how well it matches
        the same clusterer in float64.
    groups, window, hop, taps, normal
        These describe the rows, and have the same meaning as in `sweep`.
    tolerance : float, optional
        How far the mean score of a healthy precision may fall below float64's. The default is 0.01,
        which is one percentage point of accuracy, or 0.5 dB for a regressor.
    seeds : "auto", int or iterable of int, default "auto"
        The seeds on which the verdict rests. "auto" adds seeds while the verdict is undecided.
        Unless you list the seeds, they count up from the model's own.
    scoring, test_size, test, chunk_size, pretrain
        These say how models are trained and scored, and have the same meaning as in `sweep`.
    n_jobs, progress, scheduler, folder
        These say where the runs are made and kept, and have the same meaning as in `sweep`.

    Returns
    -------
    Comparison
        Print it to read the verdict and the cure. It also has the `diagnosis`, the `scores`, a
        table of `signals`, and the `parting` step at which the two models first disagree.
    """
    rows: Any = dict(window=window, hop=hop, taps=taps, chunk_size=chunk_size, pretrain=pretrain)
    judging: Any = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    experiment = experiment_of(model, X, y, groups, **rows, **judging)
    if model.precision is None:
        raise ValueError("compare needs a model with a precision, such as precision=8")
    seed = int(model.random_state) if isinstance(model.random_state, Integral) else 0
    plan = SeedPlan(seeds, start=seed)
    twin, trial = experiment.twin(seed), experiment.trial(seed, model.precision)
    if twin.error:
        raise ValueError(f"the precision is not the cause, because in float64 too, {twin.error}")
    if trial.error:
        raise ValueError(trial.error)
    running = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with evaluating(experiment, plan, tolerance, **running) as evaluator:
        findings = FaultFinder(evaluator, trial.model.network_, model.precision).examine()
        context = Context.of(evaluator)
    given = seeds if isinstance(seeds, str | Integral) else plan.first
    origin = origin_of(compare, evaluator, tolerance=tolerance, seeds=given)
    with collect_faults():
        return Comparison(experiment, seed, findings, context, origin)

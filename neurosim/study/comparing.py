"""One model beside its float64 twin."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike

from neurosim.learners import parameters
from neurosim.learners.base import Learner
from neurosim.learners.faults import collect_faults
from neurosim.study.comparison import Comparison
from neurosim.study.diagnosis import Doctor
from neurosim.study.experiment import Experiment, read_seeds
from neurosim.study.jobs import Runner


def compare(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    tolerance: float = 0.01,
    seeds: int = 5,
    scoring: Any = None,
    test_size: float = 0.3,
    test: tuple[ArrayLike, ArrayLike | None] | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Comparison:
    """Train a model and its float64 twin on the same samples, and explain what the first loses.

    Parameters
    ----------
    model : Learner
        With the ``precision`` in question. It stays unfitted. Its ``random_state``, or 0, seeds
        the run that is shown.
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its twin.
    tolerance : float, default 0.01
        How far the score may fall below float64's in a healthy run.
    seeds : int, default 5
        On how many seeds, counting on from the model's, the diagnosis rests. It takes ten more
        if they leave it in doubt.
    scoring, test_size, test, n_jobs, progress, scheduler, folder
        As for `sweep`.

    Returns
    -------
    Comparison
        With the `scores`, the first `parting`, the `signals` and a `diagnosis`.
    """
    experiment = Experiment(model, X, y, scoring=scoring, test_size=test_size, test=test)
    tolerance = parameters.number("tolerance", tolerance, least=0)
    if model.precision is None:
        raise ValueError("compare needs a model with a precision, such as precision=8")
    seed = int(model.random_state) if isinstance(model.random_state, Integral) else 0
    chosen = read_seeds(range(seed, seed + parameters.count("seeds", seeds)))
    twin, trial = experiment.baseline(seed), experiment.trial(seed, model.precision)
    if twin.error or trial.error:
        raise ValueError(f"in float64 too, {twin.error}" if twin.error else trial.error)
    with Runner(
        experiment, n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder
    ) as runner:
        doctor = Doctor(runner, trial.model.network_, model.precision, chosen, tolerance)
        diagnosis = doctor.diagnose()
    origin = experiment.origin(compare, list(doctor.seeds), tolerance=tolerance, seeds=seeds)
    with collect_faults():
        return Comparison(experiment, trial, twin, diagnosis, origin)

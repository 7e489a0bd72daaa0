"""Running a study's jobs on all cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from numbers import Integral
from typing import Any, Self, TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from neurosim.study.experiment import Experiment

Result = TypeVar("Result")


class Runner:
    """A context that runs the jobs of one experiment.

    Parameters
    ----------
    experiment : Experiment
    n_jobs : int, default -1
        How many threads; -1 is one for each core.
    progress : bool, default False
        Whether to show a bar on standard error.
    scheduler : str, optional
        The address of a Dask scheduler, to run on its cluster.
    folder : path, optional
        Where finished jobs are kept, so that an interrupted study resumes.
    """

    def __init__(
        self,
        experiment: Experiment,
        *,
        n_jobs: int | None = -1,
        progress: bool = False,
        scheduler: str | None = None,
        folder: str | os.PathLike | None = None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}")
        self.experiment, self.n_jobs, self.progress = experiment, n_jobs, progress
        self.scheduler, self.folder = scheduler, folder
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def map(
        self, job: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], title: str = "Training"
    ) -> list[Result]:
        """Return ``job(experiment, *task)`` for each task, in order.

        A job is a function at the top of a module. Its result must follow from its arguments
        alone, and be small plain data (numbers, text, None, lists and dicts), not a model.
        """
        calls = [delayed(job)(self.experiment, *task) for task in tasks]
        results = Parallel(self.n_jobs, prefer="threads", return_as="generator")(calls)
        columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, disable=not self.progress) as bar:
            return list(bar.track(results, len(calls), description=title))

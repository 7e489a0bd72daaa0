"""Running a study's jobs on all cores, or on a cluster."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from numbers import Integral
from typing import Any, Self

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from neurosim.study.experiment import Experiment
from neurosim.study.journal import Journal
from neurosim.study.workers import Job, Tasks, Workers, is_only_thread, may_fork

CONNECT_SECONDS, REDRAW_SECONDS = 10, 0.1
MOST_WORKERS = 32
"""A study seldom has more runs at a time than this."""


class Runner:
    """A context that runs the jobs of one experiment.

    Parameters
    ----------
    experiment : Experiment
    n_jobs : int, default -1
        How many cores to use; -1 is all.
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
            raise ValueError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}")
        self.subject = experiment
        self.experiment: Any = experiment  # On a cluster, its future.
        self.n_jobs: Any = n_jobs
        self.progress, self.scheduler = progress, scheduler
        self.journal = Journal(folder, experiment)
        self._workers: Workers | None = None
        # Code from elsewhere may have effects that it expects to see, or threads of its own.
        self._forks_are_safe, self._drawn = experiment.is_built_in, 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(closing(self.journal))
            if self.scheduler is not None:
                client = stack.enter_context(_connect(self.scheduler))
                stack.enter_context(parallel_config("dask", client=client))
                # Unlike scattered data, a task can be run again if its worker is killed.
                self.experiment, self.n_jobs = client.submit(_same, self.experiment, pure=False), -1
            columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
            # A thread that redraws the bar would rule out forks.
            console, hidden = Console(stderr=True), not self.progress
            bar = Progress(*columns, console=console, disable=hidden, auto_refresh=False)
            self._bar = stack.enter_context(bar) if self.progress else bar
            self._stack = stack.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for line in self._bar.task_ids if failure else ():
            self._bar.remove_task(line)
        self._stack.close()
        if (resumed := self.journal.resumed) and self.progress:
            self._bar.console.print(f"{resumed:,} runs were kept from an earlier start.")

    def _finish(self, job: Job, tasks: Tasks) -> Iterator[tuple[int, Any]]:
        """Yield each task's number and result: from forks where safe, else from threads."""
        cores = 1 if self.scheduler else effective_n_jobs(self.n_jobs)
        if not self._workers and cores > 1 < len(tasks) and self._forks_are_safe and may_fork():
            yield _numbered(job, self.experiment, *tasks[0])  # The forks inherit what it compiles.
            tasks, self._workers = tasks[1:], Workers(self.experiment, min(cores, MOST_WORKERS))
            self._stack.callback(self._workers.close)
            if not is_only_thread():  # What was taken for an idle thread of OpenBLAS was another.
                self._workers.close()
                self._workers, self._forks_are_safe = None, False
        if workers := self._workers:
            self._workers = None  # After a failure its results could not be told from later ones.
            yield from workers.run(job, tasks)
            self._workers = workers
        else:
            calls = (delayed(_numbered)(job, self.experiment, *task) for task in tasks)
            yield from Parallel(self.n_jobs, prefer="threads", return_as="generator_unordered")(
                calls
            )

    def map(self, job: Job, named: Mapping[str, tuple[Any, ...]], title: str) -> list[Any]:
        """Return ``job(experiment, *task)`` for each task, in order.

        A job is a function at the top of a module. A task starts with a seed, and its name must
        settle its result, which holds the fields of a `Run`.
        """
        tasks, keys = list(named.values()), [self.journal.key(name) for name in named]
        results = {n: kept for n, key in enumerate(keys) if (kept := self.journal.read(key))}
        open_tasks = [(number, task) for number, task in enumerate(tasks) if number not in results]
        line = next((line for line in self._bar.tasks if line.description == title), None)
        line_id = line.id if line else self._bar.add_task(title, total=0)
        total = len(tasks) + ((line and line.total) or 0)
        self._bar.update(line_id, total=total, advance=len(results))
        for number, result in self._finish(job, open_tasks):
            results[number] = result
            if not result["error"]:
                # A study in which all but float64 fails should leave no folder.
                in_float = set(result["formats"].values()) == {"float64"}
                self.journal.write(keys[number], result, starts_file=not in_float)
            self._bar.advance(line_id)
            if self.progress and time.monotonic() > self._drawn + REDRAW_SECONDS:
                self._bar.refresh()
                self._drawn = time.monotonic()
        return [results[number] for number in range(len(tasks))]


def _numbered(job: Job, experiment: Experiment, number: int, task: Any) -> Any:
    return number, job(experiment, *task)


def _same(experiment: Experiment) -> Experiment:
    return experiment


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {address}") from None

"""Making a study's runs on all cores or on a cluster, with a progress bar."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from numbers import Integral
from typing import TYPE_CHECKING, Self

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

from neurosim.study.experiment import Experiment
from neurosim.study.journal import Journal
from neurosim.study.runs import Run, Task, make_run
from neurosim.study.workers import NamedTasks, Workers, is_only_thread, may_fork

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
"""How long to wait for a Dask scheduler to answer."""
REDRAW_SECONDS = 0.1
"""The shortest time between two drawings of the progress bar."""
MOST_WORKERS = 32
"""The most processes to fork. A study seldom has more runs to make at one time."""


class Runner:
    """A context manager that makes the runs of one experiment, in parallel where it can.

    Parameters
    ----------
    experiment : Experiment
        The learner, the data and the score.
    n_jobs : int, default -1
        How many processor cores to use. The default uses all of them.
    progress : bool, default False
        Whether to show a progress bar on standard error.
    scheduler : str, optional
        The address of a Dask scheduler, on whose cluster the runs are made.
    folder : path, optional
        A folder in which finished runs are kept, so that an interrupted study resumes.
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
        self.experiment, self.progress, self.scheduler = experiment, progress, scheduler
        self.n_jobs: int | None = n_jobs
        self.journal = Journal(folder, experiment)
        self._sent_experiment = experiment  # On a cluster, this becomes a future of it.
        self._workers: Workers | None = None
        # A user's own code may have side effects that the user expects to see, or start threads.
        self._forks_are_safe = experiment.is_built_in
        self._drawn_at = 0.0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(closing(self.journal))
            if self.scheduler is not None:
                client = stack.enter_context(_connect(self.scheduler))
                stack.enter_context(parallel_config("dask", client=client))
                # Unlike scattered data, a task can be run again if its worker is killed.
                self._sent_experiment = client.submit(_same, self.experiment, pure=False)
                self.n_jobs = -1
            columns = *Progress.get_default_columns()[:2], MofNCompleteColumn()
            # The bar is redrawn by hand, because a thread that did so would rule out forks.
            console, hidden = Console(stderr=True), not self.progress
            bar = Progress(*columns, console=console, disable=hidden, auto_refresh=False)
            self._bar = stack.enter_context(bar) if self.progress else bar
            self._stack = stack.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            for line in self._bar.task_ids:
                self._bar.remove_task(line)
        self._stack.close()
        if self.progress and self.journal.resumed:
            self._bar.console.print(
                f"{self.journal.resumed:,} runs were kept from an earlier start."
            )

    def run(self, tasks: Mapping[str, Task], title: str) -> dict[str, Run]:
        """Return the run of each task, from the journal if it is there, and else by making it.

        Each task has a name that identifies its run. `title` labels a line of the progress bar.
        """
        runs = {name: run for name in tasks if (run := self.journal.read(name))}
        line = self._progress_line(title, len(tasks), len(runs))
        missing = [(name, task) for name, task in tasks.items() if name not in runs]
        for name, run in self._make_runs(missing):
            runs[name] = run
            if not run.error:
                self.journal.write(name, run)
            self._bar.advance(line)
            if self.progress and time.monotonic() > self._drawn_at + REDRAW_SECONDS:
                self._bar.refresh()
                self._drawn_at = time.monotonic()
        return runs

    def _progress_line(self, title: str, added: int, finished: int) -> TaskID:
        """Add some runs to the line of the progress bar that has a title, and return its ID."""
        lines = {line.description: line for line in self._bar.tasks}
        if title not in lines:
            return self._bar.add_task(title, total=added, completed=finished)
        line = lines[title]
        self._bar.update(line.id, total=(line.total or 0) + added, advance=finished)
        return line.id

    def _make_runs(self, tasks: NamedTasks) -> Iterator[tuple[str, Run]]:
        """Yield each task's name and run when it is done, using forks if safe and else threads."""
        cores = 1 if self.scheduler else effective_n_jobs(self.n_jobs)
        is_worth_forking = not self._workers and cores > 1 and len(tasks) > 1
        if is_worth_forking and self._forks_are_safe and may_fork():
            # The first run is made here, so that the forks inherit the code that it compiles.
            yield _named_run(self.experiment, *tasks[0])
            tasks = tasks[1:]
            self._fork(min(cores, MOST_WORKERS))
        if workers := self._workers:
            # If a run raises an error, the workers are not used again: their unread results would
            # be mistaken for those of later tasks.
            self._workers = None
            yield from workers.run(tasks)
            self._workers = workers
        else:
            calls = (delayed(_named_run)(self._sent_experiment, *each) for each in tasks)
            threads = Parallel(self.n_jobs, prefer="threads", return_as="generator_unordered")
            yield from threads(calls)

    def _fork(self, processes: int) -> None:
        """Start the forked workers, unless that turns out to be unsafe."""
        self._workers = Workers(self.experiment, processes)
        self._stack.callback(self._workers.close)
        # OpenBLAS ends its idle threads at a fork. A thread that is left belongs to other code.
        if not is_only_thread():
            self._workers.close()
            self._workers, self._forks_are_safe = None, False


def _named_run(experiment: Experiment, name: str, task: Task) -> tuple[str, Run]:
    """Make a run, and return it with its name, because runs finish in any order."""
    return name, make_run(experiment, task)


def _same(experiment: Experiment) -> Experiment:
    """Return the argument. Submitting this call puts an experiment on a cluster once."""
    return experiment


def _connect(address: str) -> Client:
    """Return a Dask client for the scheduler at an address."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except OSError:
        raise ValueError(
            f"no Dask scheduler answers at {address}: check that it is running"
        ) from None

"""Forked processes that share a study's runs with their parent.

On small data, most of a run's time is spent in Python, where threads can only take turns. A fork
starts at once, with the data and the compiled code, whereas a new process would take seconds.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from threadpoolctl import threadpool_info

from neurosim.study.experiment import Experiment
from neurosim.study.runs import Run, Task, make_run

THREADS = "/proc/self/task"
"""The folder in which Linux lists the threads of this process."""

NamedTasks = list[tuple[str, Task]]
"""Tasks, each with the name under which its run is returned."""


def may_fork() -> bool:
    """Tell whether forking is safe. A fork would inherit any lock that another thread holds."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return False
    if is_only_thread():
        return True
    if len(sys._current_frames()) > 1:  # Python itself runs another thread.
        return False
    # OpenBLAS keeps idle threads, which it ends before a fork.
    pools = [pool for pool in threadpool_info() if pool.get("threading_layer") == "pthreads"]
    idle = sum(pool["num_threads"] - 1 for pool in pools)
    return len(os.listdir(THREADS)) <= 1 + idle


def is_only_thread() -> bool:
    """Tell whether this process has one thread, counting those that Python knows nothing of."""
    return len(os.listdir(THREADS)) == 1


class Workers:
    """The parent process and some forks of it, each of which takes a task whenever it is free.

    Each process has a queue of tasks, and helps with the other queues when its own is empty.

    Parameters
    ----------
    experiment : Experiment
        The experiment of every run. The forks inherit it.
    size : int
        The number of processes, including this one.
    """

    def __init__(self, experiment: Experiment, size: int) -> None:
        context = multiprocessing.get_context("fork")
        self.experiment, self.size = experiment, size
        # How many tasks were put into each queue, and taken from it, over all calls of `run`.
        self._given, self._taken = [0] * size, context.Array("q", size)
        self._forks: dict[Connection, BaseProcess] = {}
        for own in range(1, size):
            ours, theirs = context.Pipe()
            self._forks[ours] = context.Process(target=self._serve, args=[theirs, own], daemon=True)
            self._forks[ours].start()
            theirs.close()

    def run(self, tasks: NamedTasks) -> Iterator[tuple[str, Run]]:
        """Yield each task's name and run, in the order in which they finish."""
        # A seed always goes to the same queue, as that process has its float64 model at hand.
        queues: list[NamedTasks] = [[] for _ in range(self.size)]
        for name, task in tasks:
            queues[task.seed % self.size].append((name, task))
        earlier, left = self._given, len(tasks)
        self._given = [given + len(queue) for given, queue in zip(earlier, queues, strict=True)]
        for pipe in self._forks:
            pipe.send((queues, earlier))
        own_runs = self._work(0, queues, earlier)
        while left:
            finished = list(islice(own_runs, 1))
            # Collect what the forks have sent. Wait for them only if there is nothing else to do.
            while ready := wait(list(self._forks), timeout=0 if finished else None):
                finished += [_receive(pipe) for pipe in self._forks if pipe in ready]
            left -= len(finished)
            yield from finished

    def close(self) -> None:
        """End the forks. They are reaped later, as waiting would take longer than a short run."""
        for pipe, fork in self._forks.items():
            fork.kill()
            pipe.close()

    def _work(
        self, own: int, queues: list[NamedTasks], earlier: list[int]
    ) -> Iterator[tuple[str, Run]]:
        """Make the runs in the queue numbered `own`, and then help with the other queues.

        `earlier` is the number of tasks that each queue had in earlier calls of `run`.
        """
        for queue in (*range(own, self.size), *range(own)):
            while True:
                with self._taken.get_lock():
                    place = self._taken[queue] - earlier[queue]
                    if place >= len(queues[queue]):
                        break
                    self._taken[queue] += 1
                name, task = queues[queue][place]
                yield name, make_run(self.experiment, task)

    def _serve(self, pipe: Connection, own: int) -> None:
        """Be a fork: receive queues from the parent, and send back runs or an error."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
        for inherited in self._forks:  # Otherwise the pipes would outlive a parent that is killed.
            inherited.close()
        try:
            while True:
                for named_run in self._work(own, *pipe.recv()):
                    pipe.send(named_run)
        except (EOFError, ConnectionError):
            return
        except Exception as error:
            pipe.send(error)


def _receive(pipe: Connection) -> tuple[str, Run]:
    """Return the next named run from a fork, or raise the error that the fork has sent."""
    try:
        message = pipe.recv()
    except (EOFError, ConnectionError):
        raise ChildProcessError(
            "a worker process of the study was killed, perhaps because memory ran out: use fewer "
            "cores with --jobs (n_jobs= in Python)"
        ) from None
    if isinstance(message, Exception):
        raise message
    return message

"""Forked processes that share a study's jobs with their parent.

Most of a run on small data is Python, which threads could only take in turn. A fork starts at
once, with the data and the compiled code, where a new process would take seconds.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any

from threadpoolctl import threadpool_info

THREADS = "/proc/self/task"

Job = Callable[..., Any]
Tasks = list[tuple[int, tuple[Any, ...]]]
"""Each task's number, and its arguments. The first argument is a seed."""


def may_fork() -> bool:
    """Tell whether a fork is safe. It would inherit the locks of other threads, still held."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return False
    if is_only_thread():
        return True
    # OpenBLAS keeps idle threads, which it ends before a fork.
    pools = [pool for pool in threadpool_info() if pool.get("threading_layer") == "pthreads"]
    idle = sum(pool["num_threads"] - 1 for pool in pools)
    return len(sys._current_frames()) == 1 and len(os.listdir(THREADS)) <= 1 + idle


def is_only_thread() -> bool:
    """Tell whether this process has one thread, counting those that Python knows nothing of."""
    return len(os.listdir(THREADS)) == 1


class Workers:
    """The present process and some forks of it, which take tasks as they become free.

    Parameters
    ----------
    shared : object
        The first argument of every job.
    size : int
        How many processes there are, this one included.
    """

    def __init__(self, shared: Any, size: int) -> None:
        context = multiprocessing.get_context("fork")
        self.shared, self.size = shared, size
        # Each process has a queue. These count the tasks taken from each, over all calls of `run`.
        self._taken: Any = context.Array("q", size)
        self._given, self._forks = [0] * size, dict[Connection, Any]()
        for own in range(1, size):
            ours, theirs = context.Pipe()
            self._forks[ours] = context.Process(target=self._serve, args=[theirs, own], daemon=True)
            self._forks[ours].start()
            theirs.close()

    def run(self, job: Job, tasks: Tasks) -> Iterator[tuple[int, Any]]:
        """Yield each task's number and result, as they are finished."""
        # A seed always goes to the same queue, as that process has its float64 model at hand.
        queues: list[Tasks] = [[] for _ in range(self.size)]
        for number, arguments in tasks:
            queues[arguments[0] % self.size].append((number, arguments))
        order, left = (job, queues, self._given), len(tasks)
        self._given = [given + len(queue) for given, queue in zip(self._given, queues, strict=True)]
        for pipe in self._forks:
            pipe.send(order)
        own = self._work(0, *order)
        while left:
            finished = [next(own, None)]
            while ready := wait(list(self._forks), 0 if finished[-1] else None):
                finished += map(_receive, ready)
            for numbered in filter(None, finished):
                left -= 1
                yield numbered

    def close(self) -> None:
        """End the forks. They are reaped later, as waiting would take longer than a short job."""
        for pipe, fork in self._forks.items():
            fork.kill()
            pipe.close()

    def _work(
        self, own: int, job: Job, queues: list[Tasks], given: list[int]
    ) -> Iterator[tuple[int, Any]]:
        """Do the tasks of one's own queue, and then help with the others."""
        for queue in (*range(own, self.size), *range(own)):
            while True:
                with self._taken.get_lock():
                    if (place := self._taken[queue] - given[queue]) >= len(queues[queue]):
                        break
                    self._taken[queue] += 1
                number, arguments = queues[queue][place]
                yield number, job(self.shared, *arguments)

    def _serve(self, pipe: Connection, own: int) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
        for inherited in self._forks:  # Or the pipes would outlive a parent that is killed.
            inherited.close()
        try:
            while True:
                for numbered in self._work(own, *pipe.recv()):
                    pipe.send(numbered)
        except (EOFError, ConnectionError):
            return
        except Exception as error:
            pipe.send(error)


def _receive(pipe: Any) -> tuple[int, Any]:
    try:
        message = pipe.recv()
    except (EOFError, ConnectionError):
        raise ChildProcessError("a worker was ended, perhaps for want of memory") from None
    if isinstance(message, Exception):
        raise message
    return message

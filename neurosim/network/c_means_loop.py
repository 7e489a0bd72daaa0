"""The compiled loop of fuzzy c-means, and the passes that it makes over the data on all cores."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, cast

import numpy as np

from neurosim.jit.memory import allocate, roomy_zeros
from neurosim.jit.primitives import borrow, end_to_end, first_least, prefetch, rewind
from neurosim.network.dispatch import call_compiled
from neurosim.network.feed import SLOTS, Feed, sample_in
from neurosim.network.loop import MOST_OPERATIONS
from neurosim.network.network import Network
from neurosim.network.scaling import spans
from neurosim.parts.layers import Parts
from neurosim.parts.membership import (
    Centroid,
    find_memberships,
    find_pulls,
    gather,
    move_centers,
    take_shares,
)
from neurosim.parts.units import squared_distance

ANSWER, GATHER, GATHER_GIVEN, MOVE = range(4)
"""The tasks of a pass.

`ANSWER` finds the memberships. `GATHER` also adds up the sums for the next centres. `GATHER_GIVEN`
adds up those sums from memberships that are given. `MOVE` moves the centres to their means.
"""

MOST_ROWS = 2**15
"""The most rows in one block of work."""
_BLOCKS_PER_LIMIT = 4
"""A block is this many times shorter than `MOST_OPERATIONS`, so that the cores get equal work."""


class GroupMemory(NamedTuple):
    """Working memory for a group of samples that go through each equation together.

    Attributes
    ----------
    distances, closenesses, memberships, pulls, common : ndarray of shape (samples, centers)
        The values that `FuzzyMembership` and `Centroid` compute, for each sample and centre.
    own : ndarray of shape (samples,)
        Each sample's least distance, and later one over the sum of its closenesses.
    places : ndarray of shape (samples,)
        The row of the feed's codes that holds each sample.
    changes, objectives : ndarray of shape (samples * centers,)
        Partial sums of the squared change in the memberships, and of the objective.
    """

    distances: np.ndarray
    closenesses: np.ndarray
    memberships: np.ndarray
    pulls: np.ndarray
    common: np.ndarray
    own: np.ndarray
    places: np.ndarray
    changes: np.ndarray
    objectives: np.ndarray

    @classmethod
    def of(cls, samples: int, centers: int, number: type[np.number]) -> "GroupMemory":
        """Return the memory for groups of some number of `samples`, with codes of type `number`."""
        table = (samples, centers), np.dtype(number), False  # A shape, a type, and no padding.
        own = (samples,), np.dtype(number), False
        places = (samples,), np.dtype(np.int64), False
        sums = (samples * centers,), np.dtype(np.float64), False
        return cls(*allocate((table, table, table, table, table, own, places, sums, sums)))


def update_rows(
    paths: np.ndarray,
    parts: Parts,
    feed: Feed,
    memory: GroupMemory,
    partition: np.ndarray,
    winners: np.ndarray,
    task: int,
    step_size: float,
    start: int,
    stop: int,
) -> None:
    """Do a `task` for the rows from `start` to `stop`, and store their memberships.

    Each equation of a sample must wait for the one before. So a group of samples goes through each
    equation together, which keeps the CPU busy. `step_size` is the step of the memberships' format.
    """
    parts, feed, memory = borrow((parts, feed, memory))
    units, decision, rule = parts.units, parts.decision, parts.rule
    (partition, winners), path = borrow((partition, winners)), paths[0]
    if task == MOVE:
        move_centers(rule, path, units)
    for first in range(start, stop, len(memory.own)):
        count = min(len(memory.own), stop - first)
        d, u, p = memory.distances[:count], memory.memberships[:count], memory.pulls[:count]
        shares, least = end_to_end(partition[first : first + count]), memory.own[:count]
        if task == ANSWER:
            rewind(path)
        for k in range(count):
            memory.places[k] = sample_in(path, feed, first + k, k)
        if task == GATHER_GIVEN:
            take_shares(rule, path, end_to_end(u), shares)
        else:
            for k in range(count):
                squared_distance(path, feed.codes[memory.places[k]], units.weights, out=d[k])
            for k in range(count):
                winners[first + k] = nearest = first_least(d[k])
                least[k] = d[k, nearest]
            c, common = memory.closenesses[:count], memory.common[:count]
            find_memberships(path, decision, d, least, c, u, common)
        if task != ANSWER:
            find_pulls(path, rule, end_to_end(p), end_to_end(u))
            for k in range(count):
                gather(path, rule, p[k], feed.codes[memory.places[k]])
                prefetch(feed.codes, first + count + k)
                prefetch(partition, first + count + k)
        # Store the new memberships as real values, and add up the figures of the pass.
        d_row, u_row, p_row = end_to_end(d), end_to_end(u), end_to_end(p)
        for cell in range(len(shares)):
            new = u_row[cell] * step_size
            memory.changes[cell] += (new - shares[cell]) ** 2
            memory.objectives[cell] += np.float64(p_row[cell]) * d_row[cell]
            shares[cell] = new


class Partition:
    """The memberships of all samples, and the passes that compute them anew.

    Parameters
    ----------
    network : Network
        The network of fuzzy c-means.
    feed : Feed
        The samples.
    threads : int, default 1
        How many threads may be used. The results do not depend on the number.
    """

    def __init__(self, network: Network, feed: Feed, threads: int = 1) -> None:
        self.network, self.feed, self.threads = network, feed, threads
        rows, weights = len(feed.scaled) or len(feed.codes), network.parts.units.weights
        self.memberships = roomy_zeros((rows, len(weights)), np.float64)
        self.winners = np.zeros(rows, np.int64)
        size = min(MOST_OPERATIONS // (weights.size * _BLOCKS_PER_LIMIT), MOST_ROWS)
        self._blocks = list(spans(rows, max(size, 1)))
        self._memory = self._new_memory(network, SLOTS)
        # With stochastic rounding, samples are answered singly, so that none affects another.
        self._alone = self._new_memory(network, 1)

    def run(self, task: int, in_any_order: bool = False) -> tuple[float, float]:
        """Make one pass, and return the norm of the change in the memberships, and the objective.

        `in_any_order` says that blocks of rows may be summed apart, and so on several threads.
        """
        network = self.network
        self.clear_sums()
        if in_any_order and len(self._blocks) > 1:
            figures = self._run_blocks_apart(task)
        else:
            memory = self._alone if task == ANSWER and network.datapath.draws else self._memory
            figures = [self._run_block(network, memory, task, rows) for rows in self._blocks]
        change, objective = map(sum, zip(*figures, strict=True))
        scale = network.formats["pull"].step * network.formats["output"].step
        return math.sqrt(change), float(objective * scale)

    def clear_sums(self) -> None:
        """Clear the sums from which the next centres are computed."""
        rule = cast(Centroid, self.network.parts.rule)
        rule.moments[:], rule.masses[:] = 0, 0

    def answered(self) -> "Partition":
        """Find the memberships and the winners, free the samples, and return this partition."""
        self.run(ANSWER)
        del self.feed
        return self

    def move_centers(self) -> None:
        """Move each centre to the weighted mean that the latest pass has summed."""
        self._call(self.network, self._memory, MOVE, slice(0, 0))

    def _run_blocks_apart(self, task: int) -> list[tuple[float, float]]:
        """Run each block on its own copy of the network, and add up their sums in a fixed order."""
        blank, rule, figures = self.network.copy(), cast(Centroid, self.network.parts.rule), []
        blank.datapath.clear_counts()

        def apart(rows: slice) -> tuple[Network, tuple[float, float]]:
            copy = blank.copy()
            return copy, self._run_block(copy, self._new_memory(copy, SLOTS), task, rows)

        with ThreadPoolExecutor(self.threads) as pool:
            in_parallel = self.threads > 1
            results = pool.map(apart, self._blocks) if in_parallel else map(apart, self._blocks)
            for copy, own in results:
                sums = cast(Centroid, copy.parts.rule)
                rule.moments[:] += sums.moments
                rule.masses[:] += sums.masses
                self.network.datapath.absorb(copy.datapath)
                figures.append(own)
        return figures

    def _new_memory(self, network: Network, samples: int) -> GroupMemory:
        return GroupMemory.of(samples, self.memberships.shape[1], network.datapath.dtype())

    def _run_block(
        self, network: Network, memory: GroupMemory, task: int, rows: slice
    ) -> tuple[float, float]:
        """Do a task for some rows, and return their squared change and their objective."""
        memory.changes[:], memory.objectives[:] = 0, 0
        self._call(network, memory, task, rows)
        return memory.changes.sum(), memory.objectives.sum()

    def _call(self, network: Network, memory: GroupMemory, task: int, rows: slice) -> None:
        given = self.feed, memory, self.memberships, self.winners, task
        step_size = network.formats["membership"].step
        call_compiled(
            update_rows, network.datapath, network.parts, *given, step_size, rows.start, rows.stop
        )

"""The passes of fuzzy c-means over its parts, on all cores."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, cast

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
"""What a pass does: find memberships, also sum the next centres, only sum them, or move them."""

MOST_ROWS = 2**15
_BLOCKS_PER_LIMIT = 4  # Blocks this much shorter than Ctrl-C needs share out evenly among cores.


class Stages(NamedTuple):
    """Working memory for a group of samples. The first five have a value for each centre."""

    distances: np.ndarray
    closenesses: np.ndarray
    memberships: np.ndarray
    pulls: np.ndarray
    common: np.ndarray
    own: np.ndarray
    places: np.ndarray  # In the feed's codes.
    changes: np.ndarray  # Partial sums of the squared change of the partition,
    objectives: np.ndarray  # and of the objective.

    @classmethod
    def of(cls, samples: int, centers: int, number: Any) -> "Stages":
        """Return zeros for groups of so many samples."""
        shapes = [((samples, centers), number)] * 5 + [((samples,), number), ((samples,), np.int64)]
        shapes += [((samples * centers,), np.float64)] * 2
        return cls(*allocate(tuple((shape, np.dtype(kind), False) for shape, kind in shapes)))


def share(
    paths: np.ndarray,
    parts: Parts,
    feed: Feed,
    stages: Stages,
    partition: np.ndarray,
    winners: np.ndarray,
    task: int,
    step_size: float,
    start: int,
    stop: int,
) -> None:
    """Rewrite some rows of a partition.

    Each stage of a sample must wait for the one before, so several samples take it together.
    """
    parts, feed, stages = borrow((parts, feed, stages))
    units, decision, rule = parts.units, parts.decision, parts.rule
    (partition, winners), path = borrow((partition, winners)), paths[0]
    if task == MOVE:
        move_centers(rule, path, units)
    for first in range(start, stop, len(stages.own)):
        count = min(len(stages.own), stop - first)
        d, u, p = stages.distances[:count], stages.memberships[:count], stages.pulls[:count]
        shares, least = end_to_end(partition[first : first + count]), stages.own[:count]
        if task == ANSWER:
            rewind(path)
        for k in range(count):
            stages.places[k] = sample_in(path, feed, first + k, k)
        if task == GATHER_GIVEN:
            take_shares(rule, path, end_to_end(u), shares)
        else:
            for k in range(count):
                squared_distance(path, feed.codes[stages.places[k]], units.weights, out=d[k])
            for k in range(count):
                winners[first + k] = nearest = first_least(d[k])
                least[k] = d[k, nearest]
            c, common = stages.closenesses[:count], stages.common[:count]
            find_memberships(path, decision, d, least, c, u, common)
        if task != ANSWER:
            find_pulls(path, rule, end_to_end(p), end_to_end(u))
            for k in range(count):
                gather(path, rule, p[k], feed.codes[stages.places[k]])
                prefetch(feed.codes, first + count + k)
                prefetch(partition, first + count + k)
        d_row, u_row, p_row = end_to_end(d), end_to_end(u), end_to_end(p)
        for cell in range(len(shares)):
            new = u_row[cell] * step_size
            stages.changes[cell] += (new - shares[cell]) ** 2
            stages.objectives[cell] += np.float64(p_row[cell]) * d_row[cell]
            shares[cell] = new


class Partition:
    """The memberships of the rows of a feed, and the passes that renew them.

    Parameters
    ----------
    network : Network
    feed : Feed
    threads : int
        How many may be used. The results do not depend on it.
    """

    def __init__(self, network: Network, feed: Feed, threads: int = 1) -> None:
        self.network, self.feed, self.threads = network, feed, threads
        rows, weights = len(feed.scaled) or len(feed.codes), network.parts.units.weights
        self.memberships = roomy_zeros((rows, len(weights)), np.float64)
        self.winners = np.zeros(rows, np.int64)
        size = min(MOST_OPERATIONS // (weights.size * _BLOCKS_PER_LIMIT), MOST_ROWS)
        self._blocks = list(spans(rows, max(size, 1)))
        # An answer must meet the generators as if its sample were the only one.
        self._stages, self._alone = (self._new_stages(network, n) for n in (SLOTS, 1))

    def run(self, task: int, in_any_order: bool = False) -> tuple[float, float]:
        """Make one pass; return the norm of the change in memberships, and the objective."""
        network = self.network
        self.clear_sums()
        if in_any_order and len(self._blocks) > 1:
            figures = self._share_apart(task)
        else:
            stages = self._alone if task == ANSWER and network.datapath.draws else self._stages
            figures = [self._share(network, stages, task, rows) for rows in self._blocks]
        change, objective = map(sum, zip(*figures, strict=True))
        scale = network.formats["pull"].step * network.formats["output"].step
        return math.sqrt(change), float(objective * scale)

    def clear_sums(self) -> None:
        """Forget what the latest pass gathered."""
        rule = cast(Centroid, self.network.parts.rule)
        rule.moments[:], rule.masses[:] = 0, 0

    def answered(self) -> "Partition":
        """Find the memberships and the winners, let go of the rows, and return this partition."""
        self.run(ANSWER)
        del self.feed
        return self

    def move_centers(self) -> None:
        """Take the centre step."""
        self._call(self.network, self._stages, MOVE, slice(0, 0))

    def _share_apart(self, task: int) -> list[tuple[float, float]]:
        """Sum each block from zero, and then the blocks in order, whichever thread took each."""
        blank, rule, figures = self.network.copy(), cast(Centroid, self.network.parts.rule), []
        blank.datapath.clear_counts()

        def apart(rows: slice) -> tuple[Network, tuple[float, float]]:
            twin = blank.copy()
            return twin, self._share(twin, self._new_stages(twin, SLOTS), task, rows)

        with ThreadPoolExecutor(self.threads) as pool:
            each: Any = pool.map if self.threads > 1 else map
            for twin, own in each(apart, self._blocks):
                sums = cast(Centroid, twin.parts.rule)
                rule.moments[:] += sums.moments
                rule.masses[:] += sums.masses
                self.network.datapath.absorb(twin.datapath)
                figures.append(own)
        return figures

    def _new_stages(self, network: Network, samples: int) -> Stages:
        return Stages.of(samples, self.memberships.shape[1], network.datapath.dtype())

    def _share(
        self, network: Network, stages: Stages, task: int, rows: slice
    ) -> tuple[float, float]:
        stages.changes[:], stages.objectives[:] = 0, 0
        self._call(network, stages, task, rows)
        return stages.changes.sum(), stages.objectives.sum()

    def _call(self, network: Network, stages: Stages, task: int, rows: slice) -> None:
        given = self.feed, stages, self.memberships, self.winners, task
        step_size = network.formats["membership"].step
        call_compiled(
            share, network.datapath, network.parts, *given, step_size, rows.start, rows.stop
        )

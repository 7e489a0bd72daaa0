"""The passes of fuzzy c-means over its parts, on all cores."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from neurosim.network.compiler import call_compiled
from neurosim.network.feed import Block, Feed
from neurosim.network.membership import (
    find_memberships,
    find_pulls,
    gather,
    move_centers,
    take_partition,
)
from neurosim.network.network import Network
from neurosim.network.parts import Parts
from neurosim.network.units import squared_distance
from neurosim.numerics.codegen.primitives import borrow, first_least, prefetch, rewind

ANSWER, GATHER, GATHER_GIVEN = range(3)
"""What a pass does: find memberships, also sum the next centres, or only sum them."""

ABREAST = 32
_BLOCKS_PER_LIMIT = 4  # Blocks this much shorter than Ctrl-C needs share out evenly among cores.


def share(
    paths: np.ndarray,
    parts: Parts,
    samples: np.ndarray,
    rows: np.ndarray,
    task: int,
    step_size: float,
    partition: np.ndarray,
    winners: np.ndarray,
    stages: np.ndarray,
    monitors: np.ndarray,
) -> None:
    """Rewrite the rows of a partition, and sum its squared change and the objective in `monitors`.

    Each stage of a sample must wait for the one before, so several samples take it together.
    """
    (_, units, decision, rule, _), samples, partition = borrow((parts, samples, partition))
    rows, winners, stages, monitors = borrow((rows, winners, stages, monitors))
    path, changes, objectives = paths[0], monitors[0], monitors[1]
    for first in range(0, len(rows), stages.shape[1]):
        group = slice(first, first + stages.shape[1])
        own, nearest, shares = rows[group], winners[group], partition[group].ravel()
        count = len(own)
        d, c, u, p = stages[0][:count], stages[1][:count], stages[2][:count], stages[3][:count]
        if task == ANSWER:
            rewind(path)
        if task == GATHER_GIVEN:
            take_partition(path, u.ravel(), shares)
        else:
            for k in range(count):
                squared_distance(path, samples[own[k]], units.weights, out=d[k])
            for k in range(count):
                nearest[k] = first_least(d[k])
            find_memberships(path, decision, d, nearest, c, u, stages[4][:count])
        if task != ANSWER:
            find_pulls(path, rule, p.ravel(), u.ravel())
            for k in range(count):
                gather(path, rule, p[k], samples[own[k]])
                coming = min(first + count + k, len(rows) - 1)
                prefetch(samples[rows[coming]])
                prefetch(partition[coming])
        for cell in range(len(shares)):
            new = u.flat[cell] * step_size
            changes[cell] += (new - shares[cell]) ** 2
            objectives[cell] += np.float64(p.flat[cell]) * d.flat[cell]
            shares[cell] = new


def move(paths: np.ndarray, parts: Parts) -> None:
    """Move the centres to the means that the latest pass gathered."""
    move_centers(paths[0], parts.units, parts.rule)


class Partition:
    """The memberships of some rows, and the passes that renew them.

    Parameters
    ----------
    network : Network
    feed : Feed
    threads : int
        How many may be used. The results do not depend on it.
    """

    def __init__(self, network: Network, feed: Feed, threads: int = 1) -> None:
        self.network, self.feed, self.threads = network, feed, threads
        self.memberships = np.zeros((len(feed.samples), len(network.parts.units.weights)))
        self.winners = np.zeros(len(feed.samples), np.int64)

    def run(self, task: int, in_any_order: bool = False) -> tuple[float, float]:
        """Make one pass; return the norm of the change in memberships, and the objective."""
        network, rule = self.network, self.network.parts.rule
        rule.moments[:], rule.masses[:] = 0, 0
        blocks = self.feed.blocks(None, network.parts.units.weights.size * _BLOCKS_PER_LIMIT)
        if not in_any_order:
            figures = [self._share(network, block, task) for block in blocks]
        else:
            figures = self._share_apart(list(blocks), task)
        change, objective = np.sum(figures, axis=0)
        scale = network.formats["pull"].step * network.formats["output"].step
        return float(np.sqrt(change)), float(objective * scale)

    def move_centers(self) -> None:
        """Take the centre step."""
        call_compiled(move, self.network.datapath, self.network.parts)

    def _share_apart(self, blocks: list[Block], task: int) -> list[tuple[float, float]]:
        """Sum each block from zero, and then the blocks in order, whichever thread took each."""
        blank, rule, figures = self.network.copy(), self.network.parts.rule, []
        blank.datapath.clear_counts()

        def apart(block: Block) -> tuple[Network, tuple[float, float]]:
            twin = blank.copy()
            return twin, self._share(twin, block, task)

        with ThreadPoolExecutor(self.threads) as pool:
            each: Any = pool.map if min(self.threads, len(blocks)) > 1 else map
            for twin, own in each(apart, blocks):
                rule.moments[:] += twin.parts.rule.moments
                rule.masses[:] += twin.parts.rule.masses
                self.network.datapath.absorb(twin.datapath)
                figures.append(own)
        return figures

    def _share(self, network: Network, block: Block, task: int) -> tuple[float, float]:
        step_size = network.formats["membership"].step
        results = self.memberships[block.steps], self.winners[block.steps]
        # An answer must meet the generators as if its sample were the only one.
        alone = task == ANSWER and network.datapath.draws
        shape = 1 if alone else ABREAST, self.memberships.shape[1]
        stages = np.zeros((5, *shape), network.datapath.dtype())
        monitors = np.zeros((2, math.prod(shape)))
        arguments = network.parts, block.codes, block.rows, task, step_size, *results
        call_compiled(share, network.datapath, *arguments, stages, monitors)
        return monitors[0].sum(), monitors[1].sum()

"""The passes of fuzzy c-means over its parts, on all cores."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from neurosim.network.compiler import compiled
from neurosim.network.feed import Block, Feed
from neurosim.network.loop import decide, learn, present, respond
from neurosim.network.membership import move_centers, take_partition
from neurosim.network.network import Network
from neurosim.network.parts import RECALL, Parts, Path
from neurosim.numerics.codegen.primitives import borrow, rewind

ANSWER, GATHER, GATHER_GIVEN = range(3)
"""What a pass does: find memberships, also sum the next centres, or only sum them."""

_BLOCKS_PER_LIMIT = 16  # Blocks this much shorter than Ctrl-C needs share out evenly among cores.


def share(
    path: Path,
    parts: Parts,
    samples: np.ndarray,
    rows: np.ndarray,
    task: int,
    step_size: float,
    partition: np.ndarray,
    winners: np.ndarray,
) -> tuple[float, float]:
    """Rewrite the rows of a partition; return its squared change, and the objective in codes."""
    (inputs, units, decision, rule, _), samples, partition = borrow((parts, samples, partition))
    change = objective = 0.0
    for step in range(len(rows)):
        if task == ANSWER:
            rewind(path)
        x = present(inputs, path, samples[rows[step]])
        if task == GATHER_GIVEN:
            take_partition(path, units.memberships, partition[step])
        else:
            respond(units, path, x)
            winners[step] = decide(decision, path, units, RECALL)
        if task != ANSWER:
            learn(rule, path, units, x, 0, 0, 0)
        own_change = own_objective = 0.0
        for unit in range(partition.shape[1]):
            u = units.memberships[unit] * step_size
            own_change += (u - partition[step, unit]) ** 2
            own_objective += np.float64(rule.pulls[unit]) * units.outputs[unit]
            partition[step, unit] = u
        change, objective = change + own_change, objective + own_objective
    return change, objective


def move(path: Path, parts: Parts) -> None:
    """Move the centres to the means that the latest pass gathered."""
    move_centers(path, parts.units, parts.rule)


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
        scale = network.formats["pull"].decode(1) * network.formats["output"].decode(1)
        return float(np.sqrt(change)), float(objective * scale)

    def move_centers(self) -> None:
        """Take the centre step."""
        datapath, parts = self.network.datapath, self.network.parts
        compiled(move, datapath, *parts)(datapath.registers, parts)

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
        path, step_size = network.datapath.registers, float(network.formats["membership"].decode(1))
        results = self.memberships[block.steps], self.winners[block.steps]
        loop = compiled(share, network.datapath, *network.parts)
        return loop(path, network.parts, block.codes, block.rows, task, step_size, *results)

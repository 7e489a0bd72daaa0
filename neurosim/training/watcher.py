"""A second run of a fitted model's training, which can stop to show single steps."""

from bisect import bisect_right
from collections.abc import Collection

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.network.feed import Feed, sample_of
from neurosim.network.growth import trim
from neurosim.network.loop import Log, PassPlan, scheduled_rate
from neurosim.network.network import Network
from neurosim.network.step import Step


class Watcher:
    """Takes a network's steps in its place, and notes what happens. No result is changed.

    Parameters
    ----------
    stops : collection of int
        The steps to show, counted from zero over all passes.

    Attributes
    ----------
    winners, rows : list of ndarray
        For each block of steps, every step's winning unit and its row of the data.
    steps : dict of int to Step
    around : dict of int to (Datapath, Network)
        For each of those, the counters before it and a copy of the network after it.
    passes : list of Network
        A copy after each pass.
    """

    def __init__(self, stops: Collection[int] = ()) -> None:
        self.stops, self.done = sorted(stops), 0
        self.winners: list[np.ndarray] = []
        self.rows: list[np.ndarray] = []
        self.steps: dict[int, Step] = {}
        self.around: dict[int, tuple[Datapath, Network]] = {}
        self.passes: list[Network] = []

    def learn(
        self, network: Network, feed: Feed, plan: PassPlan, log: Log, step: int, stop: int
    ) -> int:
        """Do what `Network.learn` does, but only up to the next stop or the end of the pass."""
        (epoch, first), coming = divmod(step, len(log.order)), bisect_right(self.stops, self.done)
        gaps = [len(log.order) - first, *(at - self.done for at in self.stops[coming : coming + 1])]
        earlier = network.copy() if coming and self.stops[coming - 1] == self.done else None
        count = network.learn(feed, plan, log, step, step + (1 if earlier else min(gaps))) - step
        self.rows.append(log.order[first : first + count].copy())
        places = np.arange(first, first + count) if plan.supervised else self.rows[-1]
        self.winners.append(log.winners[places])
        if earlier is not None:
            self.around[self.done] = earlier.datapath.copy(), _trimmed(network)
            trim(earlier)
            earlier.start_pass(len(log.order) - first)
            row, form = self.rows[-1][0], network.formats["input"]
            # Casting a sample again changes nothing.
            x = feed.scaled[row] if len(feed.scaled) else form.decode(sample_of(None, feed, row))
            rate = scheduled_rate(plan, epoch, step)
            target = plan.targets[row].item() * (plan.target_step or 1)
            self.steps[self.done] = earlier.advance(x, target, rate)
        self.done += count
        return step + count

    def keep_pass(self, network: Network) -> None:
        """Keep a copy of the network as a pass has left it."""
        self.passes.append(_trimmed(network))


def _trimmed(network: Network) -> Network:
    trim(twin := network.copy())
    return twin


def first_parting(*runs: Watcher) -> list[int]:
    """Return the first step in which two runs have different winners, if there is one."""
    ours, theirs = (np.concatenate(run.winners) for run in (runs[0], runs[-1]))
    return list(np.flatnonzero(ours[: len(theirs)] != theirs[: len(ours)])[:1].tolist())


def spread(steps: int, most: int) -> list[int]:
    """Return some steps, of which half come early, since most updates do."""
    if steps <= most:
        return list(range(steps))
    early = np.geomspace(1, steps, most // 2) - 1
    return sorted({*map(round, early), *map(round, np.linspace(0, steps - 1, most // 2 or 1))})

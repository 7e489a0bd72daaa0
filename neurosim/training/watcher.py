"""Recording what happens during training, for `compare` and the explorer."""

from bisect import bisect_right
from collections.abc import Collection

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.network.feed import Feed, sample_of
from neurosim.network.growth import trim
from neurosim.network.loop import PassLog, PassPlan, scheduled_rate
from neurosim.network.network import Network
from neurosim.network.step import Step


class Watcher:
    """Runs a network's training steps, and records them without changing any result.

    Parameters
    ----------
    stops : collection of int
        The steps to record in full, counted from zero over all passes.

    Attributes
    ----------
    winners, rows : list of ndarray
        The winning unit and the row of the data in every step, in an array for each `learn`.
    steps : dict of int to Step
        The value of every signal in each of the `stops`.
    around : dict of int to (Datapath, Network)
        For each of the `stops`, the counters before the step and a copy of the network after it.
    passes : list of Network
        A copy of the network after each pass.
    done : int
        How many steps have been made.
    """

    def __init__(self, stops: Collection[int] = ()) -> None:
        self.stops, self.done = sorted(stops), 0
        self.winners: list[np.ndarray] = []
        self.rows: list[np.ndarray] = []
        self.steps: dict[int, Step] = {}
        self.around: dict[int, tuple[Datapath, Network]] = {}
        self.passes: list[Network] = []

    def learn(
        self, network: Network, feed: Feed, plan: PassPlan, log: PassLog, step: int, stop: int
    ) -> int:
        """Do what `Network.learn` does, but only up to the next stop or the end of the pass."""
        rows = len(log.order)
        epoch, position = divmod(step, rows)
        next_stop = bisect_right(self.stops, self.done)
        is_at_stop = next_stop > 0 and self.stops[next_stop - 1] == self.done
        length = 1 if is_at_stop else rows - position
        if next_stop < len(self.stops):
            length = min(length, self.stops[next_stop] - self.done)
        before = network.copy() if is_at_stop else None

        made = network.learn(feed, plan, log, step, step + length) - step
        self.rows.append(log.order[position : position + made].copy())
        # The loop notes a classifier's winners by step, and any others by row.
        places = np.arange(position, position + made) if plan.supervised else self.rows[-1]
        self.winners.append(log.winners[places])
        if before is not None:
            self.around[self.done] = before.datapath.copy(), _trimmed_copy(network)
            trim(before)
            before.start_pass(rows - position)
            rate = scheduled_rate(plan, epoch, step)
            self.steps[self.done] = _repeat_step(before, feed, plan, self.rows[-1][0], rate)
        self.done += made
        return step + made

    def keep_pass(self, network: Network) -> None:
        """Keep a copy of the network as a pass has left it."""
        self.passes.append(_trimmed_copy(network))


def _repeat_step(network: Network, feed: Feed, plan: PassPlan, row: int, rate: float) -> Step:
    """Make the training step for one row in Python, where every signal can be seen."""
    if len(feed.scaled):
        sample = feed.scaled[row]
    else:  # The feed has only codes. Their values are cast to the same codes again.
        sample = network.formats["input"].decode(sample_of(None, feed, row))
    target = plan.targets[row].item() * (plan.target_step or 1)
    return network.advance(sample, target, rate)


def _trimmed_copy(network: Network) -> Network:
    """Return a copy of a network, without the units that a growing layer keeps in reserve."""
    copy = network.copy()
    trim(copy)
    return copy


def first_parting(*runs: Watcher) -> list[int]:
    """Return a list of the first step in which two runs have different winners, or an empty one."""
    ours, theirs = np.concatenate(runs[0].winners), np.concatenate(runs[-1].winners)
    shared = min(len(ours), len(theirs))
    return np.flatnonzero(ours[:shared] != theirs[:shared])[:1].tolist()


def spread(steps: int, most: int) -> list[int]:
    """Choose up to `most` steps to record. Half are taken early, when most updates happen."""
    if steps <= most:
        return list(range(steps))
    early = np.geomspace(1, steps, most // 2) - 1
    even = np.linspace(0, steps - 1, most // 2 or 1)
    return sorted({*map(round, early), *map(round, even)})

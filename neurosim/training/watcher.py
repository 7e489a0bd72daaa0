"""A second run of a fitted model's training, which can stop to show single steps."""

from bisect import bisect_right
from collections.abc import Collection

import numpy as np

from neurosim.network.feed import Feed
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
    passes : list of Network
        A copy after each pass.
    """

    def __init__(self, stops: Collection[int] = ()) -> None:
        self.stops, self.done = sorted(stops), 0
        self.winners: list[np.ndarray] = []
        self.rows: list[np.ndarray] = []
        self.steps: dict[int, Step] = {}
        self.passes: list[Network] = []

    def learn(
        self, network: Network, feed: Feed, plan: PassPlan, log: Log, step: int, stop: int
    ) -> int:
        """Do what `Network.learn` does, but only up to the next stop or the end of the pass."""
        (epoch, first), coming = divmod(step, len(log.order)), bisect_right(self.stops, self.done)
        gaps = [len(log.order) - first, *(at - self.done for at in self.stops[coming : coming + 1])]
        earlier = network.copy() if coming and self.stops[coming - 1] == self.done else None
        count = network.learn(feed, plan, log, step, step + min(gaps)) - step
        self.rows.append(log.order[first : first + count].copy())
        places = np.arange(first, first + count) if plan.supervised else self.rows[-1]
        self.winners.append(log.winners[places])
        if earlier is not None:
            trim(earlier)
            earlier.start_pass(len(log.order) - first)
            row, form = self.rows[-1][0], network.formats["input"]
            # Casting a sample again changes nothing.
            x = feed.scaled[row] if len(feed.scaled) else form.decode(feed.codes[row])
            rate = scheduled_rate(plan, epoch, step)
            self.steps[self.done] = earlier.advance(x, int(plan.targets[row]), rate)
        self.done += count
        return step + count

    def keep_pass(self, network: Network) -> None:
        """Keep a copy of the network as a pass has left it."""
        self.passes.append(network.copy())
        trim(self.passes[-1])

"""A second run of a fitted model's training, which can stop to show single steps."""

from collections.abc import Collection

import numpy as np

from neurosim.network.feed import Block
from neurosim.network.network import Lesson, Network
from neurosim.network.step import Step


class Watcher:
    """Takes a learner's blocks in its place, and notes what happens. No result is changed.

    Parameters
    ----------
    stops : collection of int
        The steps to show, counted from zero over all passes.

    Attributes
    ----------
    winners, rows : list of ndarray
        For each block, every step's winning unit and its row of the data.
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
        self, network: Network, block: Block, targets: np.ndarray, rates: np.ndarray, outputs: bool
    ) -> Lesson:
        """Do what `Network.learn` does, in pieces that start at the stops."""
        cuts = [stop - self.done for stop in self.stops if 0 <= stop - self.done < len(targets)]
        lessons: list[Lesson] = []
        for start, stop in zip([0, *cuts], [*cuts, len(targets)], strict=True):
            if lessons:  # The sample is cast already, so casting it again changes nothing.
                x = network.formats["input"].decode(block.codes[block.rows[start]])
                shown = network.copy().advance(x, int(targets[start]), rates[start])
                self.steps[self.done + start] = shown
            piece = block._replace(rows=block.rows[start:stop])
            lessons.append(network.learn(piece, targets[start:stop], rates[start:stop], outputs))
        winners, taught, shown_outputs = zip(*lessons, strict=True)
        self.winners.append(np.concatenate(winners))
        self.rows.append(np.r_[block.chosen])
        self.done += len(targets)
        return Lesson(self.winners[-1], sum(taught), np.concatenate(shown_outputs))

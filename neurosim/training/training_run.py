"""The record of one training run."""

from collections.abc import Callable
from dataclasses import dataclass, field

from neurosim.equations.resolve import Range
from neurosim.network.network import Network

ErrorCounter = Callable[[Network], float]
"""Counts the wrong answers that a trained network gives to its training rows."""


@dataclass
class TrainingRun:
    """A network in training, and what has been recorded about it so far.

    Attributes
    ----------
    network : Network
        The network that learns.
    ranges : dict of str to Range
        The lowest and highest value that each learned signal has had.
    errors : list
        The number of wrong answers in each pass, or a regressor's mean squared error.
    final_errors : float or None
        The wrong answers of the trained network, once `errors_at_end` has counted them.
    """

    network: Network
    ranges: dict[str, Range] = field(default_factory=dict)
    errors: list = field(default_factory=list)
    final_errors: float | None = field(default=None, kw_only=True)

    def errors_at_end(self, count_errors: ErrorCounter) -> float:
        """Return the wrong answers of the trained network, which are counted only once.

        The last entry of `errors` is a worse guide, as the weights still moved during that pass.
        """
        if self.final_errors is None:
            self.final_errors = count_errors(self.network)
        return self.final_errors

    def observe(self) -> None:
        """Widen `ranges` to include the values that the network holds at present."""
        for name, present in self.network.learned_ranges().items():
            self.ranges[name] = present.union(self.ranges.get(name))

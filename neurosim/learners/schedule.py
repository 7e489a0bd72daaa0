"""The learning rate of every step of a fit."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from neurosim.learners import parameters

SCHEDULES = ("constant", "linear", "exponential")


class Schedule:
    """A learning rate that stays, falls to zero step by step, or decays after each epoch.

    Parameters
    ----------
    learning_rate : float
        The first rate.
    epochs : int
        The most passes.
    kind : str
        One of `SCHEDULES`.
    decay : float
        The factor of an exponential schedule.
    floor : float
        A pass starts only while its first rate is above this.
    """

    def __init__(
        self,
        learning_rate: float,
        epochs: int,
        kind: str = "constant",
        decay: float = 1.0,
        floor: float = 0.0,
    ) -> None:
        self.learning_rate = parameters.number("learning_rate", learning_rate, above=0)
        self.epochs = parameters.count("epochs", epochs, least=0)
        self.kind = parameters.choice("schedule", kind, SCHEDULES)
        self.decay = parameters.number("decay", decay, above=0, most=1)
        self.floor = parameters.number("min_learning_rate", floor, least=0, below=learning_rate)

    def one_pass(self) -> "Schedule":
        """Make this a single pass at the first rate, and return it."""
        self.epochs, self.kind, self.floor = 1, "constant", 0.0
        return self

    def passes(self, rows: int) -> Iterator[Callable[[slice], np.ndarray]]:
        """Yield, for each pass over so many rows, the function from its steps to their rates."""
        rate = self.learning_rate
        for epoch in range(self.epochs):
            rates = partial(self._rates, rate, (self.epochs - epoch) * rows, self.epochs * rows)
            if self.floor and rates(slice(0, 1))[0] <= self.floor:
                return
            yield rates
            if self.kind == "exponential":
                rate *= self.decay

    def _rates(self, rate: float, left: int, total: int, steps: slice) -> np.ndarray:
        if self.kind == "linear":
            return rate * (left - np.arange(steps.start, steps.stop, dtype=np.float64)) / total
        return np.full(steps.stop - steps.start, rate)

"""The learning rate of every step of a fit."""

from collections.abc import Iterator

import numpy as np

from neurosim.training import parameters

SCHEDULES = ("constant", "linear", "exponential")
BLOCK = 128
"""Passes are planned so many at a time."""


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

    is_stream = False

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
        self.epochs, self.kind, self.floor, self.is_stream = 1, "constant", 0.0, True
        return self

    def blocks(self, rows: int) -> Iterator[tuple[np.ndarray, float, float]]:
        """Yield the rates of some passes, with the steps left and planned if they fall to zero."""
        rate, planned = self.learning_rate, self.epochs * rows * (self.kind == "linear")
        for first in range(0, self.epochs, BLOCK):
            rates, last = [], min(first + BLOCK, self.epochs)
            for epoch in range(first, last):
                start = rate * (planned - epoch * rows) / planned if planned else rate
                if self.floor and start <= self.floor:
                    break
                rates.append(rate)
                if self.kind == "exponential":
                    rate *= self.decay
            if rates:
                yield np.array(rates), float(planned - first * rows), float(planned)
            if first + len(rates) < last:
                return

"""The learning rate of every step of a fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neurosim.training import parameters

SCHEDULES = ("constant", "linear", "exponential")
PASSES_PER_BLOCK = 128
"""The compiled loop is given the rates of this many passes at a time."""


class RateBlock(NamedTuple):
    """The learning rates of some consecutive passes.

    Attributes
    ----------
    rates : ndarray
        The rate of each pass. A linear schedule scales it by the share of the steps that are left.
    steps_left, steps_planned : float
        For a linear schedule, the steps from the start of this block to the end of training, and
        the steps of the whole training. Other schedules have no steps planned.
    """

    rates: np.ndarray
    steps_left: float
    steps_planned: float


class Schedule:
    """A learning rate that is constant, falls to zero step by step, or decays after each epoch.

    Parameters
    ----------
    learning_rate : float
        The rate of the first step.
    epochs : int
        The greatest number of passes.
    kind : {"constant", "linear", "exponential"}
        How the rate changes.
    decay : float
        The factor by which an exponential schedule multiplies the rate after each pass.
    floor : float
        Training ends before a pass that would start at or below this rate.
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
        """Change this schedule to one pass at a constant rate, for a stream, and return it."""
        self.epochs, self.kind, self.floor, self.is_stream = 1, "constant", 0.0, True
        return self

    def blocks(self, rows: int) -> Iterator[RateBlock]:
        """Yield the rates of all passes over so many `rows`, a block of passes at a time."""
        rate = self.learning_rate
        planned = self.epochs * rows if self.kind == "linear" else 0
        for first in range(0, self.epochs, PASSES_PER_BLOCK):
            stop = min(first + PASSES_PER_BLOCK, self.epochs)
            rates = []
            for epoch in range(first, stop):
                rate_at_start = rate * (planned - epoch * rows) / planned if planned else rate
                if self.floor and rate_at_start <= self.floor:
                    break
                rates.append(rate)
                if self.kind == "exponential":
                    rate *= self.decay
            if rates:
                yield RateBlock(np.array(rates), float(planned - first * rows), float(planned))
            if first + len(rates) < stop:  # The rate has reached the floor.
                return

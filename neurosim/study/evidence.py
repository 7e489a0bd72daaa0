"""What the losses of some seeds show, and how many seeds a study takes to show it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from numbers import Integral
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from neurosim.study.experiment import Experiment
from neurosim.training import parameters

Seeds = int | str | Iterable[int]

ENOUGH, TOO_FEW, OPEN = "enough", "too few", "open"
COVERAGE = (
    "Intervals are 95% ones of the mean loss against float64, over the splits, orders and starts "
    "that seeds give. They do not cover other data."
)
MOST_SEEDS = 10_000
FIRST_SEEDS, TRUSTED_SEEDS, MOST_AUTO_SEEDS = 5, 10, 160
"""``"auto"`` starts with a few seeds, but a few more must agree before a loss counts as small."""
BUDGET, OVERHEAD = 4e9, 5e6
"""The multiply-adds that ``"auto"`` spends on one question, and what any run counts as at least."""
VAGUE = 5
"""How many times as much it spends while an answer is open by more than a bit."""


class Loss(NamedTuple):
    """How far a score falls below that of its float64 twin: the mean, and its 95% interval."""

    mean: float
    low: float
    high: float
    seeds: int

    @classmethod
    def of(cls, losses: Sequence[float] | np.ndarray) -> Loss:
        """Sum up each seed's loss. NaN stands for a run that failed, which loses all."""
        values = np.asarray(losses, float)
        if np.isnan(values).any():
            return cls(math.inf, math.inf, math.inf, len(values))
        mean, n = float(values.mean()) if len(values) else math.nan, len(values)
        half = stdtrit(n - 1, 0.975) * values.std(ddof=1) / math.sqrt(n) if n > 1 else math.inf
        return cls(mean, mean - float(half), mean + float(half), n)

    def verdict(self, tolerance: float) -> str:
        """Return `ENOUGH` or `TOO_FEW` if the whole interval is on one side, or else `OPEN`."""
        level = tolerance + 1e-12
        return ENOUGH if self.high <= level else TOO_FEW if self.low > level else OPEN

    def advice(self, tolerance: float) -> str:
        """Say what would settle an open verdict."""
        if self.seeds < 2:
            return "more seeds would settle it"
        ratio = (self.high - self.mean) / max(abs(self.mean - tolerance), 1e-12)
        wanted = math.ceil(2 * self.seeds * ratio**2 / 10) * 10  # Twice, for a fair chance.
        seeds = f"about {wanted:,} seeds, or " * (wanted <= MOST_SEEDS)
        return f"{seeds}a tolerance of {math.ceil(self.high * 1000) / 1000:g} would settle it"

    def __str__(self) -> str:
        if self.mean == math.inf:
            return "runs fail"
        if self.seeds < 2:
            return f"loss {self.mean:z.3f} on one seed"
        return f"loss {self.mean:z.3f}, {self.low:z.3f} to {self.high:z.3f} on {self.seeds} seeds"


class Allowance:
    """The seeds that a study may spend on each question.

    Parameters
    ----------
    seeds : "auto", int or iterable of int
        A number or a list means exactly those.
    experiment : Experiment
    start : int, default 0
        The seed from which they count.

    Attributes
    ----------
    first : list of int
        Those that every question gets.
    """

    def __init__(self, seeds: Seeds, experiment: Experiment, start: int = 0) -> None:
        self.is_auto, self._experiment = isinstance(seeds, str) and seeds == "auto", experiment
        self.first = _read(FIRST_SEEDS if self.is_auto else seeds, start)

    def more(self, used: int, loss: Loss, tolerance: float, vague: bool = False) -> list[int]:
        """Return the seeds to add to the `used` ones; none once a question is settled or spent.

        A question gets more if it leaves an answer `vague`, that is open by more than a bit.
        """
        verdict = loss.verdict(tolerance)
        if not self.is_auto or verdict == TOO_FEW or (verdict == ENOUGH and used >= TRUSTED_SEEDS):
            return []
        affordable = (
            BUDGET * (VAGUE if vague else 1) // (self._experiment.work(self.first[0]) + OVERHEAD)
        )
        total = min(2 * used, max(int(affordable), TRUSTED_SEEDS), MOST_AUTO_SEEDS)
        return list(range(self.first[0] + used, self.first[0] + total))

    def settle(
        self,
        losses: Callable[[list[int]], Sequence[float]],
        tolerance: float,
        found: list[float],
        vague: bool = False,
    ) -> Loss:
        """Add the `losses` of further seeds to those `found`, until they show something."""
        seeds = self.more(len(found), Loss.of(found), tolerance, vague) if found else self.first
        while seeds:
            found += losses(seeds)
            seeds = self.more(seeds[-1] + 1 - self.first[0], Loss.of(found), tolerance, vague)
        return Loss.of(found)


def _read(seeds: Seeds, start: int) -> list[int]:
    if isinstance(seeds, Integral | str) or not isinstance(seeds, Iterable):
        seeds = range(start, start + parameters.count("seeds, unless 'auto',", seeds))
    chosen = [parameters.count("a seed", s, 0) for s in islice(seeds, MOST_SEEDS + 1)]
    if not 0 < len(chosen) <= MOST_SEEDS:
        raise ValueError(f"a study takes from 1 to {MOST_SEEDS:,} seeds")
    if len(set(chosen)) < len(chosen) or max(chosen) >= 2**32:
        raise ValueError("seeds must differ from each other, and be below 2**32")
    return chosen

"""The statistics of a study: what the losses on some seeds show, and when to add more seeds.

A study tests a loss each time that it doubles the seeds. Each such test is called a *look*. Every
look is another chance to pass by luck, so the intervals are widened for the number of looks.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import islice
from numbers import Integral
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from neurosim.training import parameters

Seeds = int | str | Iterable[int]
"""What ``seeds=`` takes: a number of seeds, "auto", or the seeds themselves."""

ENOUGH, TOO_FEW, OPEN = "enough", "too few", "open"
"""The verdicts: a loss is shown to be within the tolerance, is shown to exceed it, or neither."""
RISK = 0.025
"""The chance that an interval lies wholly below the true loss, summed over all looks."""
LOOKS = (5, 10, 20, 40, 80, 160)
"""The numbers of seeds after which ``seeds="auto"`` tests a loss."""
TRUSTED_SEEDS = 10
"""With "auto", an answer needs at least this many seeds, as fewer may miss a rare large loss."""
CLOSE_CALL_SEEDS = 40
"""The most seeds for a loss near the tolerance. One more bit can be shown to be enough sooner."""
MOST_SEEDS = 10_000


class Loss(NamedTuple):
    """How far a score falls below that of float64. A negative loss is a gain.

    Attributes
    ----------
    mean : float
        The mean loss over the seeds. It is infinite if any run failed.
    low, high : float
        The ends of the 95% confidence interval of the mean.
    seeds : int
        The number of seeds.
    """

    mean: float
    low: float
    high: float
    seeds: int

    @classmethod
    def of(cls, losses: Sequence[float] | np.ndarray, looks: int = 1) -> Loss:
        """Return the mean of each seed's loss, with an interval that allows for so many `looks`.

        A loss of NaN stands for a run that failed, which makes the mean infinite.
        """
        values = np.asarray(losses, float)
        if np.isnan(values).any():
            return cls(math.inf, math.inf, math.inf, len(values))
        count = len(values)
        mean = float(values.mean()) if count else math.nan
        if count < 2:
            return cls(mean, -math.inf, math.inf, count)
        half = float(_half_width_per_deviation(count, looks) * values.std(ddof=1))
        return cls(mean, mean - half, mean + half, count)

    def standard_error(self, looks: int) -> float:
        """Return the standard error of the mean, given the `looks` that the interval allows for."""
        if not math.isfinite(self.high):
            return math.inf
        deviation = (self.high - self.low) / 2 / _half_width_per_deviation(self.seeds, looks)
        return deviation / math.sqrt(self.seeds)

    def covering(self, other: Loss) -> Loss:
        """Return this loss with its interval widened to cover the interval of `other` too."""
        return self._replace(low=min(self.low, other.low), high=max(self.high, other.high))

    def verdict(self, tolerance: float) -> str:
        """Return `ENOUGH` or `TOO_FEW` if the whole interval is on one side, or else `OPEN`."""
        limit = (
            tolerance + 1e-12
        )  # A loss that equals the tolerance passes, despite float rounding.
        if self.high <= limit:
            return ENOUGH
        return TOO_FEW if self.low > limit else OPEN

    def __str__(self) -> str:
        if self.mean == math.inf:
            return "runs fail"
        if self.seeds < 2:
            return f"loss against float64 of {self.mean:z.3f}, in 1 run"
        return (
            f"mean loss against float64 of {self.mean:z.3f}, 95% interval {self.low:z.3f} to "
            f"{self.high:z.3f}, {self.seeds} runs"
        )


class SeedPlan:
    """The seeds of a study, and the rule by which a candidate gets more of them.

    Parameters
    ----------
    seeds : "auto", int or iterable of int
        "auto" adds seeds as they are needed. A number or a list means exactly those seeds.
    start : int, default 0
        The first seed, unless the seeds are listed.

    Attributes
    ----------
    first : list of int
        The seeds that every candidate gets.
    most : int
        How many seeds a candidate may get in all.
    looks : int
        How many times a candidate's loss may be tested as seeds are added.
    """

    def __init__(self, seeds: Seeds, start: int = 0) -> None:
        self.is_auto = isinstance(seeds, str) and seeds == "auto"
        self.first = _read_seeds(LOOKS[0] if self.is_auto else seeds, start)
        self.most, self.looks = (LOOKS[-1], len(LOOKS)) if self.is_auto else (len(self.first), 1)

    @property
    def as_given(self) -> Seeds:
        """The shortest value of ``seeds=`` that gives this plan."""
        if self.is_auto:
            return "auto"
        counts_from_zero = self.first == list(range(len(self.first)))
        return len(self.first) if counts_from_zero else self.first

    def within(self, runs: float) -> SeedPlan:
        """Return a plan in which "auto" gives a candidate about so many `runs` at most."""
        plan = copy(self)
        if self.is_auto:
            totals = [total for total in LOOKS if total <= max(runs, TRUSTED_SEEDS)]
            plan.most, plan.looks = totals[-1], len(totals)
        return plan

    def take(self, count: int) -> list[int]:
        """Return the first `count` seeds. A plan that is not "auto" always gives all its seeds."""
        return list(range(self.first[0], self.first[0] + count)) if self.is_auto else self.first

    def may_show_enough(self, loss: Loss, tolerance: float, patient: bool = False) -> bool:
        """Tell whether more seeds have a fair chance to show that a loss is within the tolerance.

        A loss that is close to the tolerance gets at most `CLOSE_CALL_SEEDS`, unless the caller is
        `patient`.
        """
        verdict = loss.verdict(tolerance)
        if not (0 < loss.seeds < self.most) or verdict == TOO_FEW:
            return False
        if verdict == ENOUGH:
            return loss.seeds < TRUSTED_SEEDS
        error = loss.standard_error(self.looks)
        if loss.seeds < TRUSTED_SEEDS:  # So few seeds say little about the deviation.
            return loss.mean - error <= tolerance
        # Hope for a loss one standard error below the mean, but for a gain only if that is clear.
        hoped = max(loss.mean - error, min(loss.mean + error, 0))
        is_close = hoped > tolerance / 4 and not patient
        most = min(self.most, CLOSE_CALL_SEEDS) if is_close else self.most
        return loss.seeds < most and hoped + self._half_width(loss, most) <= tolerance

    def may_show_too_few(self, loss: Loss, tolerance: float) -> bool:
        """Tell whether more seeds have a fair chance to show that a loss exceeds the tolerance."""
        if not (0 < loss.seeds < self.most) or loss.verdict(tolerance) != OPEN:
            return False
        feared = loss.mean + loss.standard_error(self.looks)
        return feared - self._half_width(loss, self.most) > tolerance

    def _half_width(self, loss: Loss, seeds: int) -> float:
        """Return half the width that the interval of a loss would have with so many seeds."""
        deviation = loss.standard_error(self.looks) * math.sqrt(loss.seeds)
        return _half_width_per_deviation(seeds, self.looks) * deviation


def _half_width_per_deviation(seeds: int, looks: int) -> float:
    """Return half the width of Student's interval, in standard deviations of one seed's loss.

    By Bonferroni's rule, each of the `looks` gets an equal share of the `RISK`.
    """
    return float(stdtrit(seeds - 1, 1 - RISK / looks)) / math.sqrt(seeds)


def _read_seeds(seeds: Seeds, start: int) -> list[int]:
    """Check a number of seeds or a list of them, and return the seeds."""
    if isinstance(seeds, Integral | str) or not isinstance(seeds, Iterable):
        seeds = range(start, start + parameters.count("seeds, unless 'auto',", seeds))
    chosen = [parameters.count("a seed", s, 0) for s in islice(seeds, MOST_SEEDS + 1)]
    if not 0 < len(chosen) <= MOST_SEEDS:
        raise ValueError(f"a study takes from 1 to {MOST_SEEDS:,} seeds")
    if len(set(chosen)) < len(chosen) or max(chosen) >= 2**32:
        raise ValueError("seeds must differ from each other, and be below 2**32")
    return chosen

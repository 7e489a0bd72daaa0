"""What the losses of some seeds show, and which seeds a study may spend to show it."""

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

ENOUGH, TOO_FEW, OPEN = "enough", "too few", "open"
RISK = 0.025
"""The chance that an interval lies wholly below the true loss, over all the looks at it."""
LOOKS = (5, 10, 20, 40, 80, 160)
"""``"auto"`` looks at the evidence after so many seeds, and each look gets a share of the risk."""
TRUSTED_SEEDS = 10
"""Rare large losses hide in fewer seeds than this, so no answer rests on fewer."""
CLOSE_CALL_SEEDS = 40
"""A loss that uses up much of the tolerance gets no more seeds, as a wider word will do."""
MOST_SEEDS = 10_000


class Loss(NamedTuple):
    """How far a score falls below that of float64: the mean, and its 95% interval."""

    mean: float
    low: float
    high: float
    seeds: int

    @classmethod
    def of(cls, losses: Sequence[float] | np.ndarray, looks: int = 1) -> Loss:
        """Sum up each seed's loss, with an interval that holds over so many `looks` at it.

        NaN stands for a run that failed, which loses all.
        """
        values = np.asarray(losses, float)
        if np.isnan(values).any():
            return cls(math.inf, math.inf, math.inf, len(values))
        mean, count = float(values.mean()) if len(values) else math.nan, len(values)
        if count < 2:
            return cls(mean, -math.inf, math.inf, count)
        half = float(_reach(count, looks) * values.std(ddof=1))
        return cls(mean, mean - half, mean + half, count)

    def standard_error(self, looks: int) -> float:
        """Return that of the mean, as an interval for so many `looks` implies it."""
        if not math.isfinite(self.high):
            return math.inf
        return (self.high - self.low) / 2 / _reach(self.seeds, looks) / math.sqrt(self.seeds)

    def covering(self, other: Loss) -> Loss:
        """Return this loss, with an interval that holds that of another too."""
        return self._replace(low=min(self.low, other.low), high=max(self.high, other.high))

    def verdict(self, tolerance: float) -> str:
        """Return `ENOUGH` or `TOO_FEW` if the whole interval is on one side, or else `OPEN`."""
        level = tolerance + 1e-12
        return ENOUGH if self.high <= level else TOO_FEW if self.low > level else OPEN

    def __str__(self) -> str:
        if self.mean == math.inf:
            return "runs fail"
        if self.seeds < 2:
            return f"loss {self.mean:z.3f} on one seed"
        return f"loss {self.mean:z.3f}, {self.low:z.3f} to {self.high:z.3f} on {self.seeds} seeds"


class SeedPlan:
    """The seeds of a study, and the rule by which a candidate gets more of them.

    Parameters
    ----------
    seeds : "auto", int or iterable of int
        A number or a list means exactly those.
    start : int, default 0
        The seed from which they count.

    Attributes
    ----------
    first : list of int
        The seeds that every candidate gets.
    most : int
        How many seeds a candidate may get in all.
    looks : int
        How often its interval may be looked at.
    """

    def __init__(self, seeds: Seeds, start: int = 0) -> None:
        self.is_auto = isinstance(seeds, str) and seeds == "auto"
        self.first = _read(LOOKS[0] if self.is_auto else seeds, start)
        self.most, self.looks = (LOOKS[-1], len(LOOKS)) if self.is_auto else (len(self.first), 1)

    @property
    def as_given(self) -> Seeds:
        """What ``seeds=`` takes for this plan."""
        counts_from_zero = self.first == list(range(len(self.first)))
        return "auto" if self.is_auto else len(self.first) if counts_from_zero else self.first

    def within(self, runs: float) -> SeedPlan:
        """Return the plan that stops at so many runs of a candidate, if it adds seeds at all."""
        plan = copy(self)
        if self.is_auto:
            totals = [total for total in LOOKS if total <= max(runs, TRUSTED_SEEDS)]
            plan.most, plan.looks = totals[-1], len(totals)
        return plan

    def take(self, count: int) -> list[int]:
        """Return the first so many seeds."""
        return list(range(self.first[0], self.first[0] + count)) if self.is_auto else self.first

    def may_show_enough(self, loss: Loss, tolerance: float, patient: bool = False) -> bool:
        """Tell whether further seeds have a fair chance to show a loss within the tolerance.

        Only a `patient` question spends all its seeds on a loss that is close to the tolerance.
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
        """Tell whether further seeds have a fair chance to show a loss beyond the tolerance."""
        if not (0 < loss.seeds < self.most) or loss.verdict(tolerance) != OPEN:
            return False
        feared = loss.mean + loss.standard_error(self.looks)
        return feared - self._half_width(loss, self.most) > tolerance

    def _half_width(self, loss: Loss, seeds: int) -> float:
        """Return how far the interval of a loss would reach with so many seeds."""
        deviation = loss.standard_error(self.looks) * math.sqrt(loss.seeds)
        return _reach(seeds, self.looks) * deviation


def _reach(seeds: int, looks: int) -> float:
    """Return half the width of Student's interval in standard deviations, by Bonferroni's rule."""
    return float(stdtrit(seeds - 1, 1 - RISK / looks)) / math.sqrt(seeds)


def _read(seeds: Seeds, start: int) -> list[int]:
    if isinstance(seeds, Integral | str) or not isinstance(seeds, Iterable):
        seeds = range(start, start + parameters.count("seeds, unless 'auto',", seeds))
    chosen = [parameters.count("a seed", s, 0) for s in islice(seeds, MOST_SEEDS + 1)]
    if not 0 < len(chosen) <= MOST_SEEDS:
        raise ValueError(f"a study takes from 1 to {MOST_SEEDS:,} seeds")
    if len(set(chosen)) < len(chosen) or max(chosen) >= 2**32:
        raise ValueError("seeds must differ from each other, and be below 2**32")
    return chosen

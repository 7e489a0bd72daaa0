"""A setup with the runs that judge it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from neurosim.formats.parse import Format, parse_format
from neurosim.study.evidence import Loss
from neurosim.study.runs import Run, Setup
from neurosim.study.spread import over_blocks


def mean(values: Iterable[float]) -> float:
    """Return the mean of the values that are numbers, or NaN if none is."""
    known = [value for value in values if not math.isnan(value)]
    return sum(known) / len(known) if known else math.nan


@dataclass(frozen=True)
class Candidate:
    """A setup, a run of it for each seed, and the run of its float64 twin with the same seed.

    Attributes
    ----------
    setup : Setup
    runs, twins : list of Run
    tolerance : float
    looks : int
        How often the study may look at the interval of the loss.
    cross_checks : bool
        Whether that interval must also hold without the rows by which formats and settings were
        chosen, so that a choice cannot vouch for itself.
    """

    setup: Setup
    runs: list[Run]
    twins: list[Run]
    tolerance: float
    looks: int
    cross_checks: bool

    @property
    def error(self) -> str | None:
        """The first error, if any run had one."""
        return next((run.error for run in self.runs if run.error), None)

    @property
    def score(self) -> float:
        """The mean score."""
        return mean(run.score for run in self.runs)

    @property
    def float_score(self) -> float:
        """The mean score of float64 on the same seeds."""
        return mean(run.score for run in self.twins)

    @property
    def score_interval(self) -> tuple[float, float]:
        """The 95% interval of the mean score over the groups; infinite where there are none."""
        found = over_blocks((run.group_scores for run in self.runs), self.score)
        return found.low, found.high

    @cached_property
    def loss(self) -> Loss:
        """The loss, over the seeds whose twin could be trained, and over any groups."""
        loss = Loss.of([twin.score - run.score for run, twin in self._pairs], self.looks)
        if math.isfinite(loss.mean) and any(run.group_scores for run in self.runs):
            by_group = (
                {name: twin.group_scores[name] - own for name, own in run.group_scores.items()}
                for run, twin in self._pairs
            )
            loss = loss.covering(over_blocks(by_group, loss.mean))
        unbiased = [twin.unbiased_score - run.unbiased_score for run, twin in self._pairs]
        if not self.cross_checks or any(map(math.isnan, unbiased)):
            return loss
        return loss.covering(Loss.of(unbiased, self.looks))

    @property
    def verdict(self) -> str:
        """What the loss shows."""
        return self.loss.verdict(self.tolerance)

    @cached_property
    def formats(self) -> dict[str, Format]:
        """Every signal's format; empty if all runs failed."""
        first = next((run.formats for run in self.runs if run.formats), {})
        return {name: parse_format(text) for name, text in first.items()}

    @property
    def needed_formats(self) -> dict[str, Format]:
        """The formats of the signals that the setup's purpose needs."""
        return {name: self.formats[name] for name in self._listed("signals")}

    @property
    def stored(self) -> list[str]:
        """Those of them that a plain word length covers."""
        return [name for name in self._listed("stored") if name in self._listed("signals")]

    @property
    def tables(self) -> list[str]:
        """Those of them that hold learned tables."""
        return [name for name in self._listed("tables") if name in self._listed("signals")]

    @property
    def memory_bytes(self) -> int:
        """What the learned values take, packed bit by bit. A layer that grows counts its mean."""
        return math.ceil(self.figure("memory_bits") / 8)

    @property
    def parameters(self) -> dict[str, Any]:
        """What ``set_params`` takes to give this model."""
        return {"precision": self.setup.precision, **self.setup.settings}

    @property
    def overflowed(self) -> set[str]:
        """The signals whose overflow any run warned of."""
        return {name for run in self.runs for name in run.overflowed}

    def counts(self, counter: str) -> Counter[str]:
        """Return one of the counters by signal, over all runs."""
        return sum((Counter(run.counts.get(counter)) for run in self.runs), Counter())

    def figure(self, name: str) -> float:
        """Return the mean of one of the figures that the setup measures."""
        return mean(run.figures.get(name, math.nan) for run in self.runs)

    def _listed(self, figure: str) -> list[str]:
        return next((run.figures[figure] for run in self.runs if run.formats), [])

    @property
    def _pairs(self) -> list[tuple[Run, Run]]:
        return [pair for pair in zip(self.runs, self.twins, strict=True) if not pair[1].error]

"""A candidate: one model that a study tries, with the runs by which it is judged."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from neurosim.formats.parse import Format, parse_format
from neurosim.study.evidence import Loss
from neurosim.study.runs import Run, Settings, Setup
from neurosim.study.spread import over_blocks


def mean(values: Iterable[float]) -> float:
    """Return the mean of the values that are not NaN, or NaN if there are none."""
    known = [value for value in values if not math.isnan(value)]
    return sum(known) / len(known) if known else math.nan


@dataclass(frozen=True)
class Candidate:
    """A setup with its runs, and with the runs of its float64 twin on the same seeds.

    Attributes
    ----------
    setup : Setup
        The precision and the settings that were run.
    runs, twins : list of Run
        A run for each seed, of the setup and of its float64 twin.
    tolerance : float
        The greatest mean loss that counts as enough.
    looks : int
        How many times the study may test the loss as it adds seeds. More tests widen the interval.
    cross_checks : bool
        Whether the interval must also cover the loss on the rows that had no part in choosing
        formats and settings. This keeps a lucky choice from vouching for itself.
    """

    setup: Setup
    runs: list[Run]
    twins: list[Run]
    tolerance: float
    looks: int
    cross_checks: bool

    @property
    def error(self) -> str | None:
        """The error of the first run that failed, or None if none did."""
        return next((run.error for run in self.runs if run.error), None)

    @property
    def score(self) -> float:
        """The mean score of the runs."""
        return mean(run.score for run in self.runs)

    @property
    def float_score(self) -> float:
        """The mean score of float64 on the same seeds."""
        return mean(run.score for run in self.twins)

    @property
    def score_interval(self) -> tuple[float, float]:
        """The 95% interval of the mean score on new groups; infinite if there are no groups."""
        found = over_blocks((run.group_scores for run in self.runs), self.score)
        return found.low, found.high

    @cached_property
    def loss(self) -> Loss:
        """The mean loss against float64, with an interval that allows for seeds and any groups."""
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
        """Whether the loss is within the tolerance: `ENOUGH`, `TOO_FEW` or `OPEN`."""
        return self.loss.verdict(self.tolerance)

    @cached_property
    def formats(self) -> dict[str, Format]:
        """Every signal's format; empty if all runs failed."""
        first = next((run.formats for run in self.runs if run.formats), {})
        return {name: parse_format(text) for name, text in first.items()}

    @property
    def needed_formats(self) -> dict[str, Format]:
        """The formats of the signals that a chip needs for the setup's purpose."""
        return {name: self.formats[name] for name in self._listed("signals")}

    @property
    def stored(self) -> list[str]:
        """The needed signals to which a plain word length applies."""
        return [name for name in self._listed("stored") if name in self._listed("signals")]

    @property
    def tables(self) -> list[str]:
        """The needed signals that hold learned weight tables."""
        return [name for name in self._listed("tables") if name in self._listed("signals")]

    @property
    def memory_bytes(self) -> int:
        """The bytes of the learned values if packed bit by bit, as a mean if a layer grows."""
        return math.ceil(self.figure("memory_bits") / 8)

    @property
    def parameters(self) -> Settings:
        """The arguments of ``set_params`` that turn the user's model into this candidate."""
        return {"precision": self.setup.precision, **self.setup.settings}

    @property
    def overflowed(self) -> set[str]:
        """The signals for which any run gave a warning of overflow."""
        return {name for run in self.runs for name in run.overflowed}

    def counts(self, counter: str) -> Counter[str]:
        """Return a counter such as "overflows" for each signal, summed over all runs."""
        return sum((Counter(run.counts.get(counter)) for run in self.runs), Counter())

    def figure(self, name: str) -> float:
        """Return the mean over the runs of one entry of `Run.figures`."""
        return mean(run.figures.get(name, math.nan) for run in self.runs)

    def _listed(self, figure: str) -> list[str]:
        """Return a list of signals from `Run.figures`, which is the same in every run."""
        return next((run.figures[figure] for run in self.runs if run.formats), [])

    @property
    def _pairs(self) -> list[tuple[Run, Run]]:
        """Each run with its twin's run, for the seeds on which float64 could be trained."""
        pairs = zip(self.runs, self.twins, strict=True)
        return [(run, twin) for run, twin in pairs if not twin.error]

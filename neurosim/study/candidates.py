"""Trying a precision on several seeds, for the studies that search."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from neurosim.formats.parse import parse_format
from neurosim.hardware.chips import estimate
from neurosim.study.cost import Inventory, take_inventory
from neurosim.study.evidence import Loss
from neurosim.study.experiment import Experiment
from neurosim.study.jobs import Runner


@dataclass(frozen=True)
class Candidate:
    """A precision, a run of it for each seed, and any parameters that were changed for it."""

    precision: dict[str, str]
    runs: list[dict[str, Any]]
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def error(self) -> str | None:
        """The first error, if any run had one."""
        return next((run["error"] for run in self.runs if run["error"]), None)

    @property
    def score(self) -> float:
        """The mean score."""
        return float(np.mean([run["score"] for run in self.runs]))

    @property
    def float_score(self) -> float:
        """That of float64 on the same seeds."""
        return float(np.mean([run["float_score"] for run in self.runs]))

    @property
    def loss(self) -> float:
        """How far the score is below float64's; infinite after an error."""
        return np.inf if self.error else round(self.float_score - self.score, 12)

    @property
    def evidence(self) -> Loss:
        """The same with its interval."""
        return Loss.of([run["float_score"] - run["score"] for run in self.runs])

    @property
    def doubt(self) -> float:
        """The standard error of the loss over the seeds."""
        losses = [run["float_score"] - run["score"] for run in self.runs]
        known = len(losses) > 1 and not self.error
        return float(np.std(losses, ddof=1) / np.sqrt(len(losses))) if known else 0.0

    @cached_property
    def formats(self) -> dict[str, Any]:
        """Each signal's format, with the most integer bits where the seeds differ."""
        runs = [
            {n: parse_format(f) for n, f in r["formats"].items()} for r in self.runs if r["formats"]
        ]
        return {n: max((run[n] for run in runs), key=_reach) for n in (runs or [{}])[0]}

    @property
    def inventory(self) -> Inventory:
        """What its hardware holds."""
        counts, formats = dict(self.runs[0]["inventory"]), self.formats
        del counts["sums"]
        return Inventory({name: formats[name] for name in counts.pop("signals")}, **counts)

    @property
    def narrowable(self) -> list[str]:
        """The signals in use, but for running sums, whose range grows with the rows."""
        counts = self.runs[0]["inventory"]
        return [name for name in counts["signals"] if name not in counts["sums"]]

    @property
    def saturated_runs(self) -> int:
        """In how many runs the weights overflowed."""
        return sum(bool(run["overflows"].get("weight")) for run in self.runs)

    def counts(self, counter: str) -> Counter[str]:
        """Return one of the counters by signal, over all runs."""
        return sum((Counter(run[counter]) for run in self.runs), Counter())


def _reach(form: Any) -> tuple[Any, ...]:
    return (form.signed, form.bits - form.point) if hasattr(form, "point") else ()


def attempt(
    runner: Runner,
    precision: dict[str, str],
    seeds: Sequence[int],
    title: str,
    purpose: str = "learning",
    costed: bool = False,
    settings: dict[str, Any] | None = None,
) -> Candidate:
    """Train at a precision, or for inference only round to it, with each seed.

    Other parameters in `settings` do not apply to float64, which stays as it was set.
    """
    settings = settings or {}
    tasks = [(seed, precision, purpose, costed and seed == seeds[0], settings) for seed in seeds]
    return Candidate(precision, runner.map(_run, tasks, title), settings)


def _run(
    experiment: Experiment,
    seed: int,
    precision: dict[str, str],
    purpose: str,
    costed: bool,
    settings: dict[str, Any],
) -> dict[str, Any]:
    learning = purpose == "learning"
    trial = (experiment.trial if learning else experiment.rounded)(seed, precision, **settings)
    run: dict[str, Any] = {"score": trial.score, "float_score": experiment.baseline(seed).score}
    run |= {"error": trial.error, "formats": trial.formats}
    counters: dict[str, Any] = {
        counter: {} if trial.error else trial.model.network_.datapath.counts(counter)
        for counter in ("overflows", "underflows", "near_misses", "lost_updates")
    }
    # The warning adds overflow in prediction, and leaves out clamps that did no harm.
    for name in trial.formats:
        warned = any(f.startswith(f"{name} (") and "overflowed" in f for f in trial.faults)
        counters["overflows"][name] = max(counters["overflows"][name], 1) * warned
    costed = costed and not trial.error
    inventory = take_inventory(trial.model.network_, learning) if costed else None
    if inventory and experiment.target:
        inventory["weighed"] = estimate(trial.model, experiment.target, learn=learning).weighed
    return run | counters | {"inventory": inventory}

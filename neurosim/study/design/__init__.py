"""From data and a budget to the best learner that fits a chip."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from neurosim.hardware.chips import best_known
from neurosim.hardware.chips.resources import WORDS
from neurosim.hardware.chips.targets import Target, read_target
from neurosim.network.delay import is_delay_line
from neurosim.network.scaling import Scale
from neurosim.reports.python_text import Code, spell, spell_call
from neurosim.reports.report import Origin
from neurosim.study import tuning
from neurosim.study.design.candidates import CLASSIFIERS, REGRESSORS, Budget, Family, widths_for
from neurosim.study.design.chip_design import ChipDesign
from neurosim.study.evaluator import CHOOSING_SEEDS, Evaluator, evaluating
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import Setup
from neurosim.training import parameters

FINALISTS = 5
DOUBT = 1.3
"""What the formula puts so far over a budget of flash or LUTs may fit when it is measured."""


@dataclass
class Entry:
    """A model that the search has tried, its score there, and what it takes of the chip."""

    setup: Setup
    score: float
    units: int
    memory_bytes: int
    figures: dict[str, float]
    fits: bool

    @property
    def model(self) -> Any:
        """The unfitted learner."""
        learner: Any = self.setup.learner
        return learner(precision=self.setup.precision, **self.setup.settings)


def design(
    X: ArrayLike,
    y: ArrayLike,
    *,
    target: str | Target,
    ram: int | None = None,
    flash: int | None = None,
    luts: int | None = None,
    lanes: int = 1,
    real: bool = False,
    scale: Scale = "minmax",
    scoring: Any = None,
    test_size: float = 0.2,
    test: tuple[ArrayLike, ArrayLike] | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> ChipDesign:
    """Choose the learner, its size, its rate and its formats that score best within a budget.

    Parameters
    ----------
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,)
        Classes, or real values.
    target : str, Microcontroller or FPGA
        One of `TARGETS`, or a changed copy.
    ram, flash : int, optional
        The most bytes that the model may take of a microcontroller; by default all.
    luts : int, optional
        The most that it may take of an FPGA; by default all.
    lanes : int, default 1
        Those of a core.
    real : bool, default False
        Whether targets that are all whole numbers are values to follow, as beside a delay line.
    scale : as the learners take it, default "minmax"
    test_size : float, default 0.2
        The share of the rows on which the score is confirmed. Nothing else sees them.
    test : (X, y), optional
        Rows to confirm on instead.
    scoring, n_jobs, progress, scheduler, folder
        As for `sweep`.

    Returns
    -------
    ChipDesign
        With the fitted `model`, its `resources` and its `score`. If nothing fits, a ``ValueError``
        says what the smallest model takes.
    """
    budget = _budget(read_target(target), lanes, ram_bytes=ram, flash_bytes=flash, luts=luts)
    if y is None:
        raise ValueError("a design needs labels or targets, to be scored by")
    is_signal = isinstance(X, np.ndarray) and is_delay_line(X)
    families = REGRESSORS if real or is_signal or type_of_target(y) == "continuous" else CLASSIFIERS
    first = families[0].learner(scale=scale)
    whole = Experiment(first, X, y, scoring=scoring, test_size=test_size, test=test)
    whole.target = budget.chip
    seen, unseen, labels, _ = whole.split(0)
    search = Experiment(first, seen, labels, scoring=scoring, test_size=0.25)
    search.target = budget
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with evaluating(search, SeedPlan(1), None, **running) as evaluator:
        tried = [entry for family in families for entry in _explore(evaluator, family, scale)]
        ranked = _rank(evaluator, tried)
    for entry in ranked + _near_misses(tried, budget):
        trial = entry.setup.trial(whole, 0)
        if trial.error:
            entry.fits = False
            continue
        taken = best_known(trial.model, budget.chip, lanes)
        entry.figures, entry.fits = taken.figures, not taken.beyond(budget.limits)
        if not entry.fits:
            continue
        options: Any = dict(
            target=target, ram=ram, flash=flash, luts=luts, lanes=lanes, real=real, scale=scale
        )
        call = spell_call(design, Code("X"), Code("y"), **options | whole.options)
        method = (
            f"The design was chosen and trained on {len(seen):,} rows. Its score is from "
            f"{len(unseen):,} other rows, which nothing else has seen."
        )
        origin = Origin(f"result = {call}", [0], method)
        return ChipDesign(trial, whole, taken, budget, _table(tried, entry), origin)
    raise ValueError(_nothing_fits(tried, budget))


def _budget(chip: Target, lanes: int, **given: int | None) -> Budget:
    limits = dict(chip.capacity)
    for name, most in given.items():
        short = name.removesuffix("_bytes")
        if most is not None and name not in limits:
            raise ValueError(f"{short} is no budget for {chip.name}")
        if most is not None:
            limits[name] = parameters.count(short, most)
            # A Cortex-M may well have more memory than its record.
            if most > chip.capacity[name] and not chip.architecture.startswith("cortex"):
                raise ValueError(f"{chip.name} has only {chip.capacity[name]:,} {WORDS[name]}")
    return Budget(chip, limits, lanes)


def _explore(evaluator: Evaluator, family: Family, scale: Scale) -> list[Entry]:
    """At each width, find the best settings for the largest size, and try them at smaller ones."""
    experiment, entries = evaluator.experiment, []
    budget, X, y = experiment.target, experiment.X, np.asarray(experiment.y)
    for bits in widths_for(budget.chip):
        sizes = budget.sizes(
            family, {"precision": bits, "scale": "minmax", "random_state": 0}, X, y
        )
        best = Setup(
            bits, shared={**family.fixed, "scale": scale, **sizes[0]}, learner=family.learner
        )
        if options := tuning.options(evaluator, best):
            best = tuning.best_settings(
                evaluator, replace(best, own=options[0]), options, Rows.JUDGING
            )
        setups = [replace(best, shared=best.shared | size, measure=_estimate) for size in sizes]
        runs = evaluator.runs(setups, CHOOSING_SEEDS[:1], Rows.JUDGING)
        for setup, [run] in zip(setups, runs, strict=True):
            if not run.error:
                entries.append(
                    Entry(replace(setup, measure=None), run.score, *run.figures["entry"])
                )
    return entries


def _estimate(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, Any]:
    """Measure the last fields of an `Entry`."""
    if trial.error:
        return {}
    budget, network = experiment.target, trial.model.network_
    taken, weights = budget.estimate(trial.model), network.parts.units.weights
    memory_bytes = taken.ram_bytes or weights.size * network.formats["weight"].bits // 8
    return {"entry": [len(weights), memory_bytes, taken.figures, not taken.beyond(budget.limits)]}


def _rank(evaluator: Evaluator, tried: list[Entry]) -> list[Entry]:
    """Return what fits, the best first. The first few are told apart on further seeds."""
    ranked = sorted((e for e in tried if e.fits), key=lambda e: (-e.score, e.memory_bytes))
    if ranked:
        [winner] = evaluator.best_of([[entry.setup for entry in ranked[:FINALISTS]]], Rows.JUDGING)
        ranked.sort(key=lambda entry: entry.setup != winner)
    return ranked


def _near_misses(tried: list[Entry], budget: Budget) -> list[Entry]:
    """Return a few models that only a formula has ruled out, the nearest first."""
    doubtful = []
    for entry in sorted(tried, key=lambda entry: _excess(entry, budget)):
        share, name = _excess(entry, budget)
        if not entry.fits and share < DOUBT and name in ("flash_bytes", "luts"):
            doubtful.append(entry)
    return doubtful[:FINALISTS]


def _excess(entry: Entry, budget: Budget) -> tuple[float, str]:
    """Return the greatest share of a limit that a model takes, and of which."""
    return max((entry.figures[name] / max(most, 1), name) for name, most in budget.limits.items())


def _table(tried: list[Entry], chosen: Entry) -> pd.DataFrame:
    rows = [
        {"learner": type(entry.model).__name__, "model": spell(entry.model)}
        | {"units": entry.units, "bits": entry.setup.precision, "memory_bytes": entry.memory_bytes}
        | {"score": entry.score, "fits": entry.fits, "chosen": entry is chosen}
        for entry in tried
    ]
    return pd.DataFrame(rows).sort_values(
        ["memory_bytes", "score"], ascending=[True, False], ignore_index=True
    )


def _nothing_fits(tried: list[Entry], budget: Budget) -> str:
    if not tried:
        return "no learner can be trained on these rows: check the scale"
    nearest = min(tried, key=lambda entry: _excess(entry, budget))
    name, learner = _excess(nearest, budget)[1], type(nearest.model).__name__
    return (
        f"nothing fits {budget.limits[name]:,} {WORDS[name]} on {budget.chip.name}: the smallest "
        f"model, a {learner}, takes about {nearest.figures[name]:,}"
    )

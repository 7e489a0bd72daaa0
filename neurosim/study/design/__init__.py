"""From data and a budget to the best learner that fits a chip."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from neurosim.hardware.chips import best_known
from neurosim.hardware.chips.resources import WORDS, Resources
from neurosim.hardware.chips.targets import Target, read_target
from neurosim.network.delay import is_delay_line
from neurosim.network.scaling import Scale
from neurosim.reports.python_text import Code, spell, spell_call
from neurosim.reports.report import Origin
from neurosim.study import tuning
from neurosim.study.candidates import mean
from neurosim.study.design.candidates import CLASSIFIERS, REGRESSORS, Budget, Family, widths_for
from neurosim.study.design.chip_design import ChipDesign
from neurosim.study.design.final_fit import FinalFit, final_fit
from neurosim.study.design.rare_classes import RepeatingSetup, WeightedAccuracy, has_rare_class
from neurosim.study.evaluator import CHOOSING_SEEDS, Evaluator, evaluating
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.recipes import usual_scale
from neurosim.study.runs import Setup
from neurosim.study.scores import Score
from neurosim.training import parameters

MODEL_SHARE = 0.75
"""A model takes at most this share of a processor by default, as firmware needs a stack too."""
FINALISTS = 6
FEW_ROWS = 3000
"""With fewer rows than this, one split says little and costs little, so the search takes more."""
MOST_SHORTFALL = 2
"""By so many tolerances a final fit may score less on its own rows than it did in the search."""
DOUBT = 1.3
"""What the formula puts so far over a budget of flash or LUTs may fit when it is measured."""


@dataclass
class Entry:
    """A model that the search has tried, its score there, and what it takes of the chip.

    A finalist also has a `final_score` from further splits, and a `fault` if its final fit failed.
    """

    setup: Setup
    score: float
    units: int
    memory_bytes: int
    figures: dict[str, float]
    fits: bool
    final_score: float | None = None
    fault: str = ""

    @property
    def expected_score(self) -> float:
        """The best estimate of what the model scores on new rows."""
        return self.score if self.final_score is None else self.final_score

    @property
    def model(self) -> Any:
        """The unfitted learner."""
        learner: Any = self.setup.learner
        return learner(precision=self.setup.precision, **self.setup.settings)


class Choice(NamedTuple):
    """An entry, its final fit, and what that takes of the chip."""

    entry: Entry
    fit: FinalFit
    taken: Resources

    @property
    def score(self) -> float:
        """What can be hoped for: no more than in the search, nor than on the rows of the fit."""
        return min(self.entry.expected_score, self.fit.field.score)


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
    scale: Scale | Literal["auto"] = "auto",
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
        The most bytes that the model may take of a microcontroller; by default three quarters.
    luts : int, optional
        The most that it may take of an FPGA; by default all.
    lanes : int, default 1
        Those of a core.
    real : bool, default False
        Whether targets that are all whole numbers are values to follow, as beside a delay line.
    scale : "auto", or as the learners take it, default "auto"
        "auto" gives each learner its own default, or else "minmax".
    test_size : float, default 0.2
        The share of the rows on which the score is confirmed. Nothing else sees them.
    test : (X, y), optional
        Rows to confirm on instead.
    scoring : str or callable, optional
        As for `sweep`. Without it, the rows of a rare class weigh more in the choice.
    n_jobs, progress, scheduler, folder
        As for `sweep`.

    Returns
    -------
    ChipDesign
        With the fitted `model`, its `resources` and its `score`. If nothing fits, a ``ValueError``
        says what the smallest model takes. It is also raised if every model gives only one answer.
    """
    budget = _budget(read_target(target), lanes, ram_bytes=ram, flash_bytes=flash, luts=luts)
    if y is None:
        raise ValueError("a design needs labels or targets, to be scored by")
    is_signal = isinstance(X, np.ndarray) and is_delay_line(X)
    families = REGRESSORS if real or is_signal or type_of_target(y) == "continuous" else CLASSIFIERS
    first = families[0].learner(scale=_scale_for(families[0], scale))
    whole = Experiment(first, X, y, scoring=scoring, test_size=test_size, test=test)
    whole.target = budget.chip
    seen, unseen, labels, _ = whole.split(0)
    if len(np.unique(np.asarray(labels))) == 1:
        raise ValueError("all rows have the same label or target, so there is nothing to learn")
    search = Experiment(first, seen, labels, scoring=scoring, test_size=0.25)
    search.target = budget
    kinds = [Setup]
    if families is CLASSIFIERS and has_rare_class(np.asarray(labels)):
        kinds.append(RepeatingSetup)
        if scoring is None:
            search.score = WeightedAccuracy(first, np.asarray(labels))
    has_few_rows = len(seen) < FEW_ROWS
    seeds = CHOOSING_SEEDS if has_few_rows else CHOOSING_SEEDS[:1]
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with evaluating(search, SeedPlan(10 if has_few_rows else 3), None, **running) as evaluator:
        tried = []
        for family, kind, bits in product(families, kinds, widths_for(budget.chip)):
            shared = {**family.fixed, "scale": _scale_for(family, scale)}
            start = kind(bits, shared=shared, learner=family.learner)
            tried += _entries(evaluator, _tuned_sizes(evaluator, family, start), seeds)
        ranked = _rank(evaluator, tried)
    chosen = _choose(ranked, whole, search.score, budget)
    chosen = chosen or _choose(_near_misses(tried, budget), whole, search.score, budget)
    if chosen is None:
        raise ValueError(_why_nothing_ships(tried, budget))
    options: Any = dict(
        target=target, ram=ram, flash=flash, luts=luts, lanes=lanes, real=real, scale=scale
    )
    call = spell_call(design, Code("X"), Code("y"), **options | whole.options)
    method = (
        f"The design was chosen and trained on {len(seen):,} rows. Its score is from "
        f"{len(unseen):,} other rows, which nothing else has seen."
    )
    origin, table = Origin(f"result = {call}", [0], method), _table(tried, chosen.entry)
    return ChipDesign(chosen.fit, whole, search.score, chosen.taken, budget, table, origin)


def _scale_for(family: Family, scale: Any) -> Scale:
    is_auto = isinstance(scale, str) and scale == "auto"
    return usual_scale(family.learner) if is_auto else scale


def _budget(chip: Target, lanes: int, **given: int | None) -> Budget:
    limits = dict(chip.capacity)
    for name in {"ram_bytes", "flash_bytes"} & limits.keys():
        limits[name] = int(MODEL_SHARE * limits[name])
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


def _tuned_sizes(evaluator: Evaluator, family: Family, start: Setup) -> list[Setup]:
    """Return a setup for each size. Settings are searched anew whenever the size has halved."""
    experiment = evaluator.experiment
    given = {"precision": start.precision, "scale": usual_scale(family.learner), "random_state": 0}
    setups, tuned_size = list[Setup](), math.inf
    for size in experiment.target.sizes(family, given, experiment.X, np.asarray(experiment.y)):
        setup, units = replace(start, shared=start.shared | size), size.get(family.size, 1)
        if units > tuned_size / 2:
            setup = replace(setup, own=setups[-1].own)
        elif options := tuning.options(evaluator, setup):
            options += [options[0] | own for own in family.options]
            setup = replace(setup, own=options[0])
            setup, tuned_size = tuning.best_settings(evaluator, setup, options, Rows.JUDGING), units
        setups.append(setup)
    return setups


def _entries(evaluator: Evaluator, setups: list[Setup], seeds: Sequence[int]) -> list[Entry]:
    """Score and size some setups, and leave out those that fail to train."""
    measured = [replace(setup, measure=_estimate) for setup in setups]
    return [
        Entry(setup, mean(run.score for run in runs), *runs[0].figures["entry"])
        for setup, runs in zip(setups, evaluator.runs(measured, seeds, Rows.JUDGING), strict=True)
        if not any(run.error for run in runs)
    ]


def _estimate(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, Any]:
    """Measure the last fields of an `Entry`."""
    if trial.error:
        return {}
    budget, network = experiment.target, trial.model.network_
    taken = budget.estimate(trial.model)
    bits = sum(table.value.size * network.formats[table.signal].bits for table in network.tables())
    fits = not taken.beyond(budget.limits)
    return {"entry": [network.unit_count, taken.ram_bytes or bits // 8, taken.figures, fits]}


def _rank(evaluator: Evaluator, tried: list[Entry]) -> list[Entry]:
    """Return what fits, the best first. The first few are told apart on further seeds."""
    ranked = sorted((e for e in tried if e.fits), key=lambda e: (-e.score, e.memory_bytes))
    finalists, others = ranked[:FINALISTS], ranked[FINALISTS:]
    judged = evaluator.evaluate([entry.setup for entry in finalists])
    for entry, candidate in zip(finalists, judged, strict=True):
        if not candidate.error:
            entry.final_score = candidate.score
    finalists.sort(key=lambda e: (e.final_score is None, -e.expected_score, e.memory_bytes))
    return finalists + others


def _choose(ranked: list[Entry], whole: Experiment, score: Score, budget: Budget) -> Choice | None:
    """Train entries in turn until one holds its score, and return the best that may ship."""
    best = None
    for entry in ranked:
        if best and best.score >= entry.expected_score:
            break
        fit = final_fit(entry.setup, whole, score)
        if isinstance(fit, str):
            entry.fault = fit
            continue
        taken = best_known(fit.trial.model, budget.chip, budget.lanes)
        entry.figures, entry.fits = taken.figures, not taken.beyond(budget.limits)
        if not entry.fits:
            continue
        choice = Choice(entry, fit, taken)
        if best is None or choice.score > best.score:
            best = choice
        if fit.field.score >= entry.expected_score - MOST_SHORTFALL * score.tolerance(None):
            break
        entry.fault = "falls short"
    return best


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
        | {"repeats": isinstance(entry.setup, RepeatingSetup), "fault": entry.fault}
        for entry in tried
    ]
    return pd.DataFrame(rows).sort_values(
        ["memory_bytes", "score"], ascending=[True, False], ignore_index=True
    )


def _why_nothing_ships(tried: list[Entry], budget: Budget) -> str:
    if not tried:
        return "no learner can be trained on these rows: check the scale"
    if any(entry.fits for entry in tried):
        return (
            "every model that fits gives one answer for all rows, or fails to train: check that "
            "the features vary, or raise the budget"
        )
    nearest = min(tried, key=lambda entry: _excess(entry, budget))
    name, learner = _excess(nearest, budget)[1], type(nearest.model).__name__
    return (
        f"nothing fits {budget.limits[name]:,} {WORDS[name]} on {budget.chip.name}: the smallest "
        f"model, a {learner}, takes about {nearest.figures[name]:,}"
    )

"""From data and a budget to the best learner that fits a chip."""

from __future__ import annotations

import math
import os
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
from neurosim.study.design.candidates import CLASSIFIERS, REGRESSORS, Budget, Family, widths_for
from neurosim.study.design.chip_design import ChipDesign
from neurosim.study.experiment import Experiment
from neurosim.study.jobs import Runner
from neurosim.training import parameters

FINALISTS, FINAL_SEEDS = 5, 5
DOUBT = 1.3
"""What the formula puts so far over a budget of flash or LUTs may fit when it is measured."""
Candidate = tuple[Any, dict[str, Any]]
"""A learner's class and its parameters."""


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
    whole = Experiment(families[0].learner(), X, y, scoring=scoring, test_size=test_size, test=test)
    seen, unseen, labels, _ = whole.split(0)
    search = Experiment(whole.model, seen, labels, scoring=scoring, test_size=0.25)
    with Runner(
        search, n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder
    ) as runner:
        tried = [row for family in families for row in _explore(runner, family, scale, budget)]
        ranked = _rank(runner, tried, budget)
    for row in ranked + _near_misses(tried, budget):
        learner, given = row["candidate"]
        trial = whole.with_model(learner(**given)).trial(0, given["precision"])
        if trial.error:
            row["fits"] = False
            continue
        taken = best_known(trial.model, budget.chip, lanes)
        row |= {"figures": taken.figures, "fits": not taken.beyond(budget.limits)}
        if not row["fits"]:
            continue
        options: Any = dict(
            target=target, ram=ram, flash=flash, luts=luts, lanes=lanes, real=real, scale=scale
        )
        call = spell_call(design, Code("X"), Code("y"), **options | whole.options)
        method = f"It was chosen on {len(seen):,} rows, and confirmed on {len(unseen):,} others."
        origin = Origin(f"result = {call}", range(FINAL_SEEDS), method)
        return ChipDesign(trial, whole, taken, budget, _table(tried), origin)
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


def _explore(runner: Runner, family: Family, scale: Scale, budget: Budget) -> list[dict[str, Any]]:
    """At each width, find the best settings for the largest size, and try them at smaller ones."""
    X, y, rows = runner.subject.X, np.asarray(runner.subject.y), []
    for bits in widths_for(budget.chip):
        given = {"precision": bits, "scale": scale}
        largest, *smaller = budget.sizes(
            family, given | {"scale": "minmax", "random_state": 0}, X, y
        )
        options = [(family.learner, given | largest | own) for own in family.variants()]
        best = max(_run(runner, options, None), key=lambda row: row["score"])["candidate"][1]
        rows += _run(
            runner, [(family.learner, best | size) for size in (largest, *smaller)], budget
        )
    return [row for row in rows if not row["error"]]


def _rank(runner: Runner, tried: list[dict[str, Any]], budget: Budget) -> list[dict[str, Any]]:
    """Return what fits, the best first. The first few are told apart on further seeds."""
    ranked = sorted(
        (row for row in tried if row["fits"]), key=lambda row: (-row["score"], row["memory_bytes"])
    )
    finalists, totals = ranked[:FINALISTS], np.zeros(len(ranked[:FINALISTS]))
    for seed in range(1, FINAL_SEEDS):
        totals += [
            row["score"]
            for row in _run(runner, [row["candidate"] for row in finalists], None, seed)
        ]
    return [finalists[place] for place in np.argsort(-totals, kind="stable")] + ranked[FINALISTS:]


def _near_misses(tried: list[dict[str, Any]], budget: Budget) -> list[dict[str, Any]]:
    """Return a few models that only a formula has ruled out, the nearest first."""
    doubtful = []
    for row in sorted(tried, key=lambda row: _excess(row, budget)):
        share, name = _excess(row, budget)
        if not row["fits"] and share < DOUBT and name in ("flash_bytes", "luts"):
            doubtful.append(row)
    return doubtful[:FINALISTS]


def _excess(row: dict[str, Any], budget: Budget) -> tuple[float, str]:
    """Return the greatest share of a limit that a model takes, and of which."""
    return max((row["figures"][name] / max(most, 1), name) for name, most in budget.limits.items())


def _run(
    runner: Runner, candidates: list[Candidate], budget: Budget | None, seed: int = 0
) -> list[dict[str, Any]]:
    results = runner.map(_judge, [(*each, seed, budget) for each in candidates], "Designing")
    return [result | {"candidate": each} for result, each in zip(results, candidates, strict=True)]


def _judge(
    experiment: Experiment, learner: Any, given: dict[str, Any], seed: int, budget: Budget | None
) -> dict[str, Any]:
    settings = {name: value for name, value in given.items() if name != "precision"}
    trial = experiment.with_model(learner(**settings)).trial(seed, given["precision"])
    result = {"score": -math.inf if trial.error else trial.score, "error": trial.error}
    if budget is None or trial.error:
        return result
    taken, network = budget.estimate(trial.model), trial.model.network_
    weight_bytes = network.parts.units.weights.size * network.formats["weight"].bits // 8
    sizes = {"memory_bytes": taken.ram_bytes or weight_bytes, "figures": taken.figures}
    return result | sizes | {"fits": not taken.beyond(budget.limits)}


def _table(tried: list[dict[str, Any]]) -> pd.DataFrame:
    rows = [
        {"learner": learner.__name__, "model": spell(learner(**given))}
        | {name: row[name] for name in ("memory_bytes", "score", "fits")}
        for row in tried
        for learner, given in [row["candidate"]]
    ]
    return pd.DataFrame(rows).sort_values(
        ["memory_bytes", "score"], ascending=[True, False], ignore_index=True
    )


def _nothing_fits(tried: list[dict[str, Any]], budget: Budget) -> str:
    if not tried:
        return "no learner can be trained on these rows: check the scale"
    nearest = min(tried, key=lambda row: _excess(row, budget))
    name, learner = _excess(nearest, budget)[1], nearest["candidate"][0].__name__
    return (
        f"nothing fits {budget.limits[name]:,} {WORDS[name]} on {budget.chip.name}: the smallest "
        f"model, a {learner}, takes about {nearest['figures'][name]:,}"
    )

"""From data and a budget to the best learner that fits a chip."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from neurosim.hardware.chips.targets import Target, read_target
from neurosim.hardware.self_test import Rows
from neurosim.network.delay import is_delay_line
from neurosim.network.scaling import Scale
from neurosim.reports.python_text import Code, spell_call
from neurosim.reports.report import Origin
from neurosim.stages.cut import column_of, recording_bounds, window_starts
from neurosim.stages.window import Window
from neurosim.study.design.candidates import (
    CLASSIFIERS,
    REGRESSORS,
    Budget,
    Family,
    cycle_limit,
    detectors,
    limits_for,
)
from neurosim.study.design.chip_design import ChipDesign
from neurosim.study.design.choice import Choice, choose, why_nothing_ships
from neurosim.study.design.features import next_fewer, paying_columns, with_columns
from neurosim.study.design.field_settings import unit_of
from neurosim.study.design.rare_classes import RepeatingSetup, WeightedAccuracy, has_rare_class
from neurosim.study.design.search import CANNOT_LEARN, Entry, Search, table_of
from neurosim.study.evaluator import CHOOSING_SEEDS, evaluating
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment
from neurosim.study.inputs import OtherRows
from neurosim.study.runs import Setup
from neurosim.study.scores import Score
from neurosim.study.staging import experiment_of
from neurosim.training import parameters

FEW_ROWS = 3000
"""With fewer rows than this, one split says little and costs little, so the search takes more."""
FAR_BETTER = 10
"""A design gives up learning for a score that is higher by so many points, or decibels."""
SEARCH_TEST_SIZE = 0.25
SELF_TEST_WINDOWS, SELF_TEST_READINGS = 100, 5000


def design(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    target: str | Target,
    ram: int | None = None,
    flash: int | None = None,
    luts: int | None = None,
    lanes: int | None = None,
    samples_per_second: float | None = None,
    learn: bool = True,
    groups: ArrayLike | None = None,
    window: int | None = None,
    hop: int | None = None,
    taps: int | None = None,
    real: bool = False,
    normal: Any = None,
    false_alarms: float = 0.01,
    scale: Scale | Literal["auto"] = "auto",
    scoring: Any = None,
    test_size: float = 0.2,
    test: OtherRows | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> ChipDesign:
    """Choose the learner, its size, its rate and its formats that score best within a budget.

    Parameters
    ----------
    X : array_like of shape (samples, features)
        With a `window` or `taps`, the readings in the order in which they were taken.
    y : array_like of shape (samples,), optional
        Classes, or real values. Without them, the design is a novelty detector.
    target : str, Microcontroller or FPGA
        One of `TARGETS`, or a changed copy.
    ram, flash : int, optional
        The most bytes that the model may take of a microcontroller; by default three quarters.
    luts : int, optional
        The most lookup tables that the model may take of an FPGA; by default all.
    lanes : int, optional
        How many inputs a Verilog core takes in each clock cycle. By default it has the fewest with
        which it is fast enough.
    samples_per_second : float, optional
        How many samples a Verilog core must take in a second, at the target's ``clock_mhz``.
    learn : bool, default True
        Whether the design is to go on learning on the chip. One that only predicts keeps its
        weights in flash, and so can be larger.
    groups, window, hop, taps
        As for `sweep`. The design computes only those features of a window that pay.
    real : bool, default False
        Whether targets that are all whole numbers are values to follow, as beside a delay line.
    normal : label, optional
        Asks for a novelty detector, which learns from the rows with this label alone. The other
        rows serve to score it.
    false_alarms : float, default 0.01
        The share of new normal rows that a detector may call novel.
    scale : "auto", or as the learners take it, default "auto"
        "auto" gives each learner its own default, or else "minmax".
    test_size : float, default 0.2
        The share of the rows, or of the groups, on which the score is confirmed. Nothing else sees
        them.
    test : (X, y) or (X, y, groups), optional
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
    chip = read_target(target)
    limits = limits_for(chip, ram_bytes=ram, flash_bytes=flash, luts=luts)
    limits |= cycle_limit(chip, samples_per_second, parameters.flag("learn", learn))
    budget = Budget(chip, limits, lanes, learn)
    families = _families(X, y, real or taps is not None, normal, false_alarms)
    first = families[0].learner(**families[0].start(scale, is_signal=taps is not None))
    judging: Any = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    whole = experiment_of(first, X, y, groups, window=window, hop=hop, taps=taps, **judging)
    whole.target = chip
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    tried: list[Entry] = []
    for experiment in _with_fewer_features(whole, running):
        seen = _seen_rows(experiment, budget._replace(stage=experiment.stage))
        chosen, tried = _search(experiment, seen, families, scale, running)
        if _learning_costs_much(chosen, tried, seen.score):
            seen = _seen_rows(experiment, seen.target.only_predicting())
            chosen, tried = _search(experiment, seen, families, scale, running)
        if chosen or any(entry.fits for entry in tried):
            break
    if chosen is None:
        raise ValueError(why_nothing_ships(tried, budget))
    options: Any = dict(target=target, ram=ram, flash=flash, luts=luts, lanes=lanes, learn=learn)
    options |= dict(
        samples_per_second=samples_per_second, real=real, false_alarms=false_alarms, scale=scale
    )
    call = spell_call(design, Code("X"), Code("y"), **options | whole.options)
    origin, table = Origin(f"result = {call}", [0]), table_of(tried, chosen.entry)
    log = _first_readings(whole, X, y, groups)
    return ChipDesign(chosen, experiment, seen, table, origin, learn, log)


def _families(X: Any, y: Any, real: bool, normal: Any, false_alarms: float) -> Sequence[Family]:
    """Return the kinds of model that suit the labels."""
    if y is None and real:
        raise ValueError("a design with real or taps follows real targets, but no y was given")
    if y is None or normal is not None:
        return detectors(false_alarms)
    is_real = real or type_of_target(y) == "continuous" or is_delay_line(np.asarray(X))
    return REGRESSORS if is_real else CLASSIFIERS


def _first_readings(whole: Experiment, X: Any, y: Any, groups: Any) -> Rows | None:
    """Return the readings of a log's first few windows, from which a self-test starts."""
    if not isinstance(window := whole.stage, Window):
        return None
    y, groups = column_of("y", y, len(X)), column_of("groups", groups, len(X))
    bounds = recording_bounds(len(X), None if whole.score.of_values else y, groups)
    ends = window_starts(bounds, window.length, window.hop)[1] + window.length
    stop = ends[:SELF_TEST_WINDOWS][ends[:SELF_TEST_WINDOWS] <= ends[0] + SELF_TEST_READINGS][-1]
    labels, groups = (None if each is None else each[:stop] for each in (y, groups))
    return np.asarray(X)[:stop], labels, groups


def _seen_rows(whole: Experiment, budget: Budget) -> Experiment:
    """Return the experiment of the search, which lacks the confirming rows."""
    seen = whole.subset(whole.rows_of(0)[0], SEARCH_TEST_SIZE)
    seen.target = budget
    if seen.y is not None and not seen.score.of_novelty and len(np.unique(seen.y)) == 1:
        raise ValueError("all rows have the same label or target, so there is nothing to learn")
    if _has_rare_class(seen) and seen.score.scoring is None:
        seen.score = WeightedAccuracy(seen.model, np.asarray(seen.y))
    return seen


def _has_rare_class(seen: Experiment) -> bool:
    return seen.score.of_classes and has_rare_class(np.asarray(seen.y))


def _seed_plan(seen: Experiment) -> SeedPlan:
    """Return the seeds of finalists. Groups differ by much, so they get as many as few rows do."""
    return SeedPlan(10 if len(seen.X) < FEW_ROWS or seen.groups is not None else 3)


def _with_fewer_features(whole: Experiment, running: dict[str, Any]) -> Iterator[Experiment]:
    """Yield the experiment with the features that pay, and fewer for as long as nothing fits."""
    # Nothing tells in which features a detector's later anomalies will show.
    if not isinstance(whole.stage, Window) or whole.score.of_novelty:
        yield whole
        return
    seen = _seen_rows(whole, whole.target)
    with evaluating(seen, _seed_plan(seen), None, **running) as evaluator:
        columns = paying_columns(evaluator)
    while columns:
        yield with_columns(whole, columns)
        with evaluating(seen, _seed_plan(seen), None, **running) as evaluator:
            columns = next_fewer(evaluator, columns)


def _search(
    whole: Experiment,
    seen: Experiment,
    families: Sequence[Family],
    scale: Any,
    running: dict[str, Any],
) -> tuple[Choice | None, list[Entry]]:
    """Return the model that ships, if any can, and all that were tried."""
    budget, plan = seen.target, _seed_plan(seen)
    kinds = [Setup, RepeatingSetup] if _has_rare_class(seen) else [Setup]
    seeds = CHOOSING_SEEDS if len(plan.first) > len(CHOOSING_SEEDS) else CHOOSING_SEEDS[:1]
    with evaluating(seen, plan, None, **running) as evaluator:
        search = Search(evaluator, scale, seeds)
        tried = search.entries(families, kinds)
        return choose(search, tried, whole, seen.score, budget), tried


def _learning_costs_much(chosen: Choice | None, tried: list[Entry], score: Score) -> bool:
    """Tell whether a model that cannot learn safely is far better than the one that can."""
    to_beat = -np.inf if chosen is None else chosen.score + FAR_BETTER * unit_of(score)
    return any(entry.fault == CANNOT_LEARN and entry.expected_score > to_beat for entry in tried)

"""`design`: from data and a chip's budget to the best model that fits.

1. `features` drops the features of a window that do not help.
2. `search` trains each of the `families` of models, in the sizes that the `budget` allows.
3. `choice` picks finalists, and `field_settings` finds how each can safely go on learning.
4. `confirmation` scores the winner on the test rows, and `chip_design` reports it.

Two experiments appear throughout. `whole` has all rows, and holds out the test rows. `seen` has
only the other rows, and is all that the search sees.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from neurosim.hardware.chips.targets import Target, read_target
from neurosim.hardware.self_test import SampleRows
from neurosim.network.delay import is_delay_line
from neurosim.reports.python_text import Code, spell_call
from neurosim.reports.report import Origin
from neurosim.stages.cut import column_of, recording_bounds, window_starts
from neurosim.stages.window import Window
from neurosim.study.design.budget import Budget, cycle_limit, size_limits
from neurosim.study.design.chip_design import ChipDesign
from neurosim.study.design.choice import Choice, choose, why_nothing_is_chosen
from neurosim.study.design.families import CLASSIFIERS, REGRESSORS, Family, ScaleOption, detectors
from neurosim.study.design.features import fewer_columns, useful_columns, with_columns
from neurosim.study.design.field_settings import one_point
from neurosim.study.design.rare_classes import RepeatingSetup, WeightedAccuracy, has_rare_class
from neurosim.study.design.search import CANNOT_LEARN, Contender, DesignSearch, table_of
from neurosim.study.evaluator import CHOOSING_SEEDS, Evaluator, evaluating
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment
from neurosim.study.inputs import OtherRows
from neurosim.study.runs import Setup
from neurosim.study.scores import Score
from neurosim.study.staging import experiment_of
from neurosim.training import parameters

FEW_ROWS = 3000
"""With fewer rows than this, one split says little and costs little, so finalists get more."""
FEW_SPLITS, MANY_SPLITS = 3, 10
FAR_BETTER = 10
"""A design gives up learning if that raises its score by more than this many points."""
SEARCH_TEST_SIZE = 0.25
"""The share of its own rows that the search holds out in each split."""
SELF_TEST_WINDOWS, SELF_TEST_READINGS = 100, 5000
"""The self-test of a design with a window covers at most this much of the log."""

OpenEvaluator = Callable[[Experiment], AbstractContextManager[Evaluator]]
"""Starts an evaluator for an experiment, on the cores or the cluster that the user chose."""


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
    normal: object = None,
    false_alarms: float = 0.01,
    scale: ScaleOption = "auto",
    scoring: str | Callable[..., float] | None = None,
    test_size: float = 0.2,
    test: OtherRows | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> ChipDesign:
    """Find the model that scores best within a chip's budget, and can go on learning there.

    `design` chooses the learner, its size, its number formats, and the rate at which it learns on
    the chip. Print the result to read about the model, and call its ``export`` to get the code.

    Parameters
    ----------
    X : array_like of shape (samples, features)
        The rows. With `window` or `taps`, these are raw readings in the order of their recording.
    y : array_like of shape (samples,), optional
        The class or the real target of each row. Without `y`, the design is a novelty detector.
    target : str, Microcontroller or FPGA
        The chip: a name in `TARGETS`, such as "cortex-m0", or a changed copy of such a target.
    ram, flash : int, optional
        The most bytes of a microcontroller's RAM and flash that the model and its window may take.
        The default is three quarters of the chip's.
    luts : int, optional
        The most look-up tables of an FPGA that the model may take. The default is all of them.
    lanes : int, optional
        How many inputs the Verilog core takes in each clock cycle. By default the core gets the
        fewest lanes with which it is fast enough.
    samples_per_second : float, optional
        How many samples the Verilog core must handle in a second, at the target's ``clock_mhz``.
    learn : bool, default True
        Whether the model is to go on learning on the chip. A model that only predicts keeps its
        weights in flash, and so can be larger.
    groups : array_like of shape (samples,), optional
        The person, machine or recording that each row comes from. Whole groups are then held out,
        so the score tells how the model does for a new group.
    window : int, optional
        Make each sample from the features of this many consecutive readings, as `Window` does. The
        design keeps only the features that help.
    hop : int, optional
        How many readings lie between the starts of two windows. The default is half a window.
    taps : int, optional
        Design a filter, whose input is a `DelayLine` with this many values of the one feature.
    real : bool, default False
        Whether targets that are all whole numbers are real values to predict, and not classes.
    normal : label, optional
        Design a novelty detector that learns only from the rows with this label. The other rows
        serve to score it.
    false_alarms : float, default 0.01
        The share of new normal rows that a novelty detector may wrongly call novel.
    scale : "auto", or any scale that the learners take, default "auto"
        How features are scaled to input codes. With "auto", each learner uses what suits it.
    scoring : str or callable, optional
        A scikit-learn scorer by which to choose, such as "f1_macro". By default classifiers are
        chosen by accuracy, in which the rows of any rare class count for more.
    test_size : float, default 0.2
        The share of the rows, or of the groups, that is set aside for the final score. Neither the
        training nor the choice sees those rows.
    test : (X, y) or (X, y, groups), optional
        Your own rows for the final score. No part of `X` is then set aside.
    n_jobs : int, default -1
        How many processor cores to use. With -1, all are used.
    progress : bool, default False
        Whether to show a progress bar on standard error.
    scheduler : str, optional
        The address of a Dask scheduler, on whose cluster the models are then trained.
    folder : str or path-like, optional
        A folder in which to keep finished runs, so that an interrupted search can resume.

    Returns
    -------
    ChipDesign
        The fitted `model`, with its `score` and the `resources` that it takes.

    Raises
    ------
    ValueError
        If no model fits the budget, or if every model gives the same answer for all rows. The
        message says what the smallest model takes, or what to check.
    """
    chip = read_target(target)
    limits = size_limits(chip, ram_bytes=ram, flash_bytes=flash, luts=luts)
    limits |= cycle_limit(chip, samples_per_second, parameters.flag("learn", learn))
    families = _families(X, y, real or taps is not None, normal, false_alarms)
    # Any one of the learners serves to check the rows, and to tell which score applies.
    example = families[0].learner(**families[0].common_settings(scale, is_signal=taps is not None))
    judging: dict[str, Any] = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    all_features = experiment_of(
        example, X, y, groups, window=window, hop=hop, taps=taps, **judging
    )
    all_features.target = chip

    def open_evaluator(seen: Experiment) -> AbstractContextManager[Evaluator]:
        plan = SeedPlan(MANY_SPLITS if _needs_many_splits(seen) else FEW_SPLITS)
        return evaluating(
            seen, plan, None, n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder
        )

    budget, chosen = Budget(chip, limits, lanes, learn), None
    tried: list[Contender] = []
    for whole in _with_ever_fewer_features(all_features, open_evaluator):
        seen = _search_experiment(whole, budget._replace(stage=whole.stage))
        chosen, tried = _search(whole, seen, families, scale, open_evaluator)
        if _learning_costs_too_much(chosen, tried, seen.score):
            seen = _search_experiment(whole, seen.target.only_predicting())
            chosen, tried = _search(whole, seen, families, scale, open_evaluator)
        if chosen or any(contender.fits for contender in tried):
            break
    if chosen is None:
        raise ValueError(why_nothing_is_chosen(tried, seen.target))

    options: dict[str, object] = dict(target=target, ram=ram, flash=flash, luts=luts, lanes=lanes)
    options |= dict(learn=learn, samples_per_second=samples_per_second, real=real)
    options |= dict(false_alarms=false_alarms, scale=scale) | all_features.options
    origin = Origin(f"result = {spell_call(design, Code('X'), Code('y'), **options)}", [0])
    table, log = table_of(tried, chosen.contender), _first_readings(all_features, X, y, groups)
    return ChipDesign(chosen, whole, seen, table, origin, learn, log)


def _families(
    X: ArrayLike, y: ArrayLike | None, real: bool, normal: object, false_alarms: float
) -> Sequence[Family]:
    """Return the kinds of model that suit the labels: classifiers, regressors or detectors."""
    if y is None and real:
        raise ValueError(
            "a design with real or taps predicts real targets, but no y was given: give the "
            "targets, or leave those options out for a novelty detector"
        )
    if y is None or normal is not None:
        return detectors(false_alarms)
    is_real = real or type_of_target(y) == "continuous" or is_delay_line(np.asarray(X))
    return REGRESSORS if is_real else CLASSIFIERS


def _first_readings(
    whole: Experiment, X: ArrayLike, y: ArrayLike | None, groups: ArrayLike | None
) -> SampleRows | None:
    """Return the raw readings of the first windows for the self-test, if there is a window."""
    window = whole.stage
    if not isinstance(window, Window):
        return None
    readings = np.asarray(X)
    labels, owners = column_of("y", y, len(readings)), column_of("groups", groups, len(readings))
    bounds = recording_bounds(len(readings), None if whole.score.of_values else labels, owners)
    _, starts = window_starts(bounds, window.length, window.hop)
    ends = starts[:SELF_TEST_WINDOWS] + window.length
    stop = ends[ends <= ends[0] + SELF_TEST_READINGS][-1]
    return (
        readings[:stop],
        None if labels is None else labels[:stop],
        None if owners is None else owners[:stop],
    )


def _search_experiment(whole: Experiment, budget: Budget) -> Experiment:
    """Return the experiment that the search sees, which lacks the test rows."""
    training_rows, _ = whole.rows_of(0)
    seen = whole.subset(training_rows, SEARCH_TEST_SIZE)
    seen.target = budget
    if seen.y is not None and not seen.score.of_novelty and len(np.unique(seen.y)) == 1:
        raise ValueError(
            "all rows have the same label or target, so there is nothing to learn: check which "
            "column is the label"
        )
    if _has_rare_class(seen) and seen.score.scoring is None:
        seen.score = WeightedAccuracy(seen.model, np.asarray(seen.y))
    return seen


def _has_rare_class(seen: Experiment) -> bool:
    """Tell whether the rows have classes, of which one is rare."""
    return seen.score.of_classes and has_rare_class(np.asarray(seen.y))


def _with_ever_fewer_features(
    whole: Experiment, open_evaluator: OpenEvaluator
) -> Iterator[Experiment]:
    """Yield the experiment with the useful features, and then with fewer, in case nothing fits."""
    # A detector keeps all features, because nothing tells in which of them a fault will show.
    if not isinstance(whole.stage, Window) or whole.score.of_novelty:
        yield whole
        return
    seen = _search_experiment(whole, whole.target)
    with open_evaluator(seen) as evaluator:
        columns = useful_columns(evaluator)
    while columns:
        yield with_columns(whole, columns)
        with open_evaluator(seen) as evaluator:
            columns = fewer_columns(evaluator, columns)


def _search(
    whole: Experiment,
    seen: Experiment,
    families: Sequence[Family],
    scale: ScaleOption,
    open_evaluator: OpenEvaluator,
) -> tuple[Choice | None, list[Contender]]:
    """Return the chosen model, or None if none passes, and all models that were tried."""
    setup_types = [Setup, RepeatingSetup] if _has_rare_class(seen) else [Setup]
    seeds = CHOOSING_SEEDS if _needs_many_splits(seen) else CHOOSING_SEEDS[:1]
    with open_evaluator(seen) as evaluator:
        search = DesignSearch(evaluator, scale, seeds)
        tried = search.contenders(families, setup_types)
        return choose(search, tried, whole, seen.score, seen.target), tried


def _needs_many_splits(seen: Experiment) -> bool:
    """Tell whether the score of one split is mostly luck, as it is with few rows or with groups."""
    return len(seen.X) < FEW_ROWS or seen.groups is not None


def _learning_costs_too_much(chosen: Choice | None, tried: list[Contender], score: Score) -> bool:
    """Tell whether a model that cannot learn safely scores far better than any that can."""
    to_beat = -np.inf if chosen is None else chosen.hoped_score + FAR_BETTER * one_point(score)
    return any(each.fault == CANNOT_LEARN and each.expected_score > to_beat for each in tried)

"""The search of a design: every family at every width, in sizes from the largest that fits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from neurosim.reports.python_text import spell
from neurosim.stages.delay import DelayLine
from neurosim.study import tuning
from neurosim.study.candidates import mean
from neurosim.study.design.candidates import Budget, Family, widths_for
from neurosim.study.design.field_settings import (
    FieldPlan,
    FieldSetting,
    held_groups,
    plans_from,
    try_settings,
)
from neurosim.study.design.rare_classes import RepeatingSetup
from neurosim.study.evaluator import LEAD, Evaluator
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import INFERENCE, LEARNING, Setup
from neurosim.study.scores import Score

CANNOT_LEARN = "cannot learn safely"


@dataclass
class Entry:
    """A model that the search has tried, its score there, and what it takes of the chip.

    Attributes
    ----------
    setup : Setup
    score : float
    units, memory_bytes : int
    figures : dict of str to float
    fits : bool
    final_score : float or None
        A finalist's score on further splits.
    group_scores : dict
        A finalist's score on each group that those splits held out.
    plans : list of FieldPlan
        The ways in which a finalist can go on learning, the best first.
    bonus : float
        What a finalist's way of learning adds to its score when finalists are ranked.
    fault : str
        Why it did not ship.
    """

    setup: Setup
    score: float
    units: int
    memory_bytes: int
    figures: dict[str, float]
    fits: bool
    final_score: float | None = None
    group_scores: dict[str, float] = field(default_factory=dict)
    plans: list[FieldPlan] = field(default_factory=list)
    bonus: float = 0.0
    fault: str = ""

    @property
    def expected_score(self) -> float:
        """The best estimate of what the model scores on new rows, before it adapts to them."""
        return self.score if self.final_score is None else self.final_score

    @property
    def worth(self) -> float:
        """What entries are ranked by."""
        return self.expected_score + self.bonus

    @property
    def model(self) -> Any:
        """The unfitted learner, at the precision in which it is trained."""
        learner: Any = self.setup.learner
        precision = self.setup.precision if self.setup.purpose == LEARNING else None
        return learner(precision=precision, **self.setup.settings)


class Search:
    """Tries models on the rows of an evaluator, whose experiment has a `Budget` as its target.

    Parameters
    ----------
    evaluator : Evaluator
    scale : "auto", or as the learners take it
    seeds : sequence of int
        Those with which every model is scored. Finalists get the evaluator's own.
    """

    def __init__(self, evaluator: Evaluator, scale: Any, seeds: Sequence[int]) -> None:
        self._evaluator, self._scale, self._seeds = evaluator, scale, seeds
        self._budget: Budget = evaluator.experiment.target
        self._is_signal = isinstance(self._budget.stage, DelayLine)

    def entries(self, families: Sequence[Family], kinds: Sequence[type[Setup]]) -> list[Entry]:
        """Tune, score and size the models of some families, but for those that fail to train."""
        setups, widest = list[Setup](), dict[int, int]()
        for family in families:
            sizes = {bits: self._sizes(family, bits) for bits in widths_for(self._budget.chip)}
            for bits, own in sizes.items():
                if family.layers:  # Freezing gives up some learning, so it must buy a wider layer.
                    sizes[bits] = [n for n in own if n * family.layers[0] > widest.get(bits, 0)]
                    widest[bits] = max(widest.get(bits, 0), own[0] * family.layers[0])
            for kind in kinds:
                setups += self._tuned(family, kind, sizes)
        setups = list({setup.key: setup for setup in setups}.values())
        measured = [replace(setup, measure=_resources) for setup in setups]
        firsts = self._evaluator.runs(measured, self._seeds[:1], Rows.JUDGING)
        others = self._evaluator.runs(setups, self._seeds[1:], Rows.JUDGING)
        entries = []
        for setup, [first], later in zip(setups, firsts, others, strict=True):
            if not any(run.error for run in [first, *later]):
                score = mean(run.score for run in [first, *later])
                entries.append(Entry(setup, score, *first.figures["entry"]))
        return entries

    def judge(self, finalists: list[Entry]) -> None:
        """Score some entries on further splits, and find how each can go on learning."""
        experiment = self._evaluator.experiment
        measured = [replace(entry.setup, measure=_finalist) for entry in finalists]
        found = self._evaluator.runs(measured, self._evaluator.plan.first, Rows.JUDGING)
        for entry, runs in zip(finalists, found, strict=True):
            if any(run.error for run in runs):
                entry.fault = "fails to train"
                continue
            entry.final_score = mean(run.score for run in runs)
            by_group = pd.DataFrame([run.figures["groups"] for run in runs])
            entry.group_scores = by_group.mean().to_dict()
            if self._budget.learns:
                has_groups = experiment.groups is not None
                entry.plans = plans_from(runs, experiment.score, has_groups)
                entry.fault = "" if entry.plans else CANNOT_LEARN
                entry.bonus = _bonus(entry, self._evaluator.tolerance)

    def _sizes(self, family: Family, bits: int) -> list[int]:
        experiment = self._evaluator.experiment
        given = family.start(is_signal=self._is_signal) | {"precision": bits, "random_state": 0}
        return self._budget.sizes(family, given, experiment.X, experiment.y)

    def _tuned(self, family: Family, kind: type[Setup], sizes: dict[int, list[int]]) -> list[Setup]:
        """Return a setup for each width and size. Near sizes share the settings of one search."""
        # A multi-layer net trains faster in float64, and loses little when it is then rounded.
        purpose = INFERENCE if family.layers else LEARNING
        setups, searched = [], dict[int, dict[str, Any]]()
        for bits, own in sizes.items():
            if purpose == LEARNING:  # The best rate then depends on the width.
                searched = {}
            for size in own:
                shared = family.start(self._scale, self._is_signal) | family.sized(size)
                setup = kind(bits, purpose, shared, learner=family.learner)
                near = [other for other in searched if other / 2 < size < 2 * other]
                if not near:
                    near, searched[size] = [size], self._best_settings(family, setup)
                setups.append(replace(setup, own=searched[near[-1]]))
        return setups

    def _best_settings(self, family: Family, setup: Setup) -> dict[str, Any]:
        if not (options := tuning.options(self._evaluator, setup)):
            return {}
        options += [options[0] | own for own in family.options]
        start = replace(setup, own=options[0])
        return tuning.best_settings(self._evaluator, start, options, Rows.JUDGING).own


def _bonus(entry: Entry, tolerance: float) -> float:
    """Return half of what adapting adds, as a device serves its user both before and after that.

    Frozen layers take flash and cannot adapt, so a model that has any must be clearly better.
    """
    bonus = entry.plans[0].outcome.net_gain / 2 if entry.plans else 0.0
    return bonus - LEAD * tolerance if entry.setup.settings.get("frozen") else bonus


def _resources(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, Any]:
    """Measure the fields of an `Entry` from its units to whether it fits."""
    if trial.error:
        return {}
    budget, network = experiment.target, trial.model.network_
    taken = budget.estimate(FieldSetting(None, False).given_to(trial.model))
    bits = sum(table.value.size * network.formats[table.signal].bits for table in network.tables())
    memory = taken.ram_bytes if budget.learns else taken.flash_bytes
    fits = not taken.beyond(budget.limits)
    return {"entry": [network.unit_count, memory or bits // 8, taken.figures, fits]}


def _finalist(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, Any]:
    """Measure a finalist on each held-out group, and in the field."""
    if trial.error:
        return {}
    learns = experiment.target.learns
    return {
        "groups": group_scores(experiment, trial),
        "field": try_settings(experiment, trial) if learns else [],
    }


def group_scores(experiment: Experiment, trial: Trial) -> dict[str, float]:
    """Return a trial's usual score on each group that it holds out."""
    if (groups := held_groups(experiment, trial.seed)) is None:
        return {}
    _, X, _, y = experiment.split(trial.seed)
    answers = np.asarray(trial.predictions)
    score, scores = Score(trial.model, normal=experiment.score.normal), {}
    for group in pd.unique(groups):
        own = groups == group
        scores[str(group)] = score(trial.model, X[own], None if y is None else y[own], answers[own])
    return scores


def table_of(tried: list[Entry], chosen: Entry) -> pd.DataFrame:
    """Return a row for each entry, from the smallest to the largest."""
    rows = [
        {
            "learner": type(entry.model).__name__,
            "model": spell(entry.model),
            "units": entry.units,
            "frozen": entry.setup.settings.get("frozen", 0),
            "bits": entry.setup.precision,
            "memory_bytes": entry.memory_bytes,
            "score": entry.score,
            "fits": entry.fits,
            "chosen": entry is chosen,
            "repeats": isinstance(entry.setup, RepeatingSetup),
            "fault": entry.fault,
        }
        for entry in tried
    ]
    return pd.DataFrame(rows).sort_values(
        ["memory_bytes", "score"], ascending=[True, False], ignore_index=True
    )

"""The search of a design, which tries every family of models in each word length and size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from neurosim.learners.base import Learner
from neurosim.reports.python_text import spell
from neurosim.stages.delay import DelayLine
from neurosim.study import tuning
from neurosim.study.candidates import mean
from neurosim.study.design.budget import Budget
from neurosim.study.design.families import Family, ScaleOption, Settings, word_lengths_for
from neurosim.study.design.field_settings import FieldPlan, FieldSetting, safe_plans, try_settings
from neurosim.study.design.field_trials import group_scores
from neurosim.study.design.rare_classes import RepeatingSetup
from neurosim.study.evaluator import LEAD, Evaluator
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import INFERENCE, LEARNING, Setup

# The reasons why a finalist does not become the design, as the result's table gives them.
FAILS_TO_TRAIN = "fails to train"
CANNOT_LEARN = "cannot learn safely"
ONE_ANSWER = "gives one answer"
FALLS_SHORT = "scores less when retrained"
MISSES_CLOCK = "misses the clock"


@dataclass
class Contender:
    """A model that the search has tried, with its score and its resources.

    Attributes
    ----------
    setup : Setup
        How to train the model.
    score : float
        Its first score in the search.
    units : int
        The units of all its layers.
    memory_bytes : int
        Its RAM, or its flash if it only predicts. On an FPGA, these are the bytes of its weights.
    figures : dict of str to float
        All its resources, as in `Resources.figures`.
    fits : bool
        Whether those keep to the budget.
    finalist_score : float or None
        For a finalist, its mean score on further splits of the rows.
    group_scores : dict of str to float
        For a finalist, its score on each group that those splits held out.
    plans : list of FieldPlan
        For a finalist, the safe ways in which it can go on learning, with the best first.
    bonus : float
        What is added to a finalist's score when it is ranked, for how well it adapts.
    fault : str
        Why the model cannot become the design, if that has been found.
    """

    setup: Setup
    score: float
    units: int
    memory_bytes: int
    figures: dict[str, float]
    fits: bool
    finalist_score: float | None = None
    group_scores: dict[str, float] = field(default_factory=dict)
    plans: list[FieldPlan] = field(default_factory=list)
    bonus: float = 0.0
    fault: str = ""

    @property
    def expected_score(self) -> float:
        """The best estimate of what the model scores on new rows, before it adapts to them."""
        return self.score if self.finalist_score is None else self.finalist_score

    @property
    def ranking_score(self) -> float:
        """The score by which finalists are ranked, which includes their `bonus`."""
        return self.expected_score + self.bonus

    @property
    def model(self) -> Learner:
        """The unfitted learner, with the precision in which it is trained."""
        assert self.setup.learner is not None
        precision = self.setup.precision if self.setup.purpose == LEARNING else None
        return self.setup.learner(**self.setup.settings | {"precision": precision})


class DesignSearch:
    """Trains and scores the models among which a design is chosen.

    Parameters
    ----------
    evaluator : Evaluator
        It runs the models on the search's rows. Its experiment has a `Budget` as its ``target``.
    scale : "auto", or a learner's scale
        How the user wants the inputs scaled.
    seeds : sequence of int
        The seeds with which every model is scored. Finalists get the evaluator's further seeds.
    """

    def __init__(self, evaluator: Evaluator, scale: ScaleOption, seeds: Sequence[int]) -> None:
        self._evaluator, self._scale, self._seeds = evaluator, scale, seeds
        self._budget: Budget = evaluator.experiment.target
        self._is_signal = isinstance(self._budget.stage, DelayLine)

    def contenders(
        self, families: Sequence[Family], setup_types: Sequence[type[Setup]]
    ) -> list[Contender]:
        """Tune, score and size the models of some families. Leave out any that fail to train."""
        setups = self._setups(families, setup_types)
        # The resources are the same for every seed, so only the first run estimates them.
        measured = [replace(setup, measure=_measure_resources) for setup in setups]
        first_runs = self._evaluator.runs(measured, self._seeds[:1], Rows.JUDGING)
        later_runs = self._evaluator.runs(setups, self._seeds[1:], Rows.JUDGING)
        contenders = []
        for setup, [first], later in zip(setups, first_runs, later_runs, strict=True):
            runs = [first, *later]
            if not any(run.error for run in runs):
                score = mean(run.score for run in runs)
                contenders.append(Contender(setup, score, **first.figures["resources"]))
        return contenders

    def judge(self, finalists: list[Contender]) -> None:
        """Score finalists on further splits, and find how each of them can go on learning."""
        experiment = self._evaluator.experiment
        measured = [replace(finalist.setup, measure=_measure_finalist) for finalist in finalists]
        all_runs = self._evaluator.runs(measured, self._evaluator.plan.first, Rows.JUDGING)
        for finalist, runs in zip(finalists, all_runs, strict=True):
            if any(run.error for run in runs):
                finalist.fault = FAILS_TO_TRAIN
                continue
            finalist.finalist_score = mean(run.score for run in runs)
            by_group = pd.DataFrame([run.figures["groups"] for run in runs])
            finalist.group_scores = by_group.mean().to_dict()
            if self._budget.learns:
                has_groups = experiment.groups is not None
                finalist.plans = safe_plans(runs, experiment.score, has_groups)
                finalist.fault = "" if finalist.plans else CANNOT_LEARN
                finalist.bonus = _bonus(finalist, self._evaluator.tolerance)

    def _setups(
        self, families: Sequence[Family], setup_types: Sequence[type[Setup]]
    ) -> list[Setup]:
        """Return a tuned setup for each family, word length and size that is worth trying."""
        setups: list[Setup] = []
        word_lengths = word_lengths_for(self._budget.chip)
        widest_layer = dict.fromkeys(word_lengths, 0)
        for family in families:
            sizes = {bits: self._sizes(family, bits) for bits in word_lengths}
            if family.layers:
                # Each later family of nets freezes more layers, and so gives up some learning.
                # That is worth trying only where it makes room for a wider first layer.
                multiple = family.layers[0]
                for bits, fitting in sizes.items():
                    sizes[bits] = [size for size in fitting if size * multiple > widest_layer[bits]]
                    widest_layer[bits] = max(widest_layer[bits], fitting[0] * multiple)
            for setup_type in setup_types:
                setups += self._tuned(family, setup_type, sizes)
        return list({setup.key: setup for setup in setups}.values())

    def _sizes(self, family: Family, bits: int) -> list[int]:
        """Return the sizes in which to try a family at one word length, with the largest first."""
        experiment = self._evaluator.experiment
        settings = family.common_settings(is_signal=self._is_signal)
        settings |= {"precision": bits, "random_state": 0}
        return self._budget.sizes(family, settings, experiment.X, experiment.y)

    def _tuned(
        self, family: Family, setup_type: type[Setup], sizes: dict[int, list[int]]
    ) -> list[Setup]:
        """Return a setup with the best settings for each word length and each of its `sizes`.

        To save time, a size shares the settings of any tuned size within a factor of two.
        """
        # A multi-layer net trains faster in float64, and loses little when it is then rounded.
        purpose = INFERENCE if family.layers else LEARNING
        common = family.common_settings(self._scale, self._is_signal)
        setups = []
        tuned: dict[int, Settings] = {}
        for bits, own_sizes in sizes.items():
            if purpose == LEARNING:  # The best rate then depends on the word length.
                tuned = {}
            for size in own_sizes:
                shared = common | family.size_settings(size)
                setup = setup_type(bits, purpose, shared, learner=family.learner)
                near = [other for other in tuned if other / 2 < size < 2 * other]
                if not near:
                    tuned[size] = self._best_settings(family, setup)
                setups.append(replace(setup, own=tuned[near[-1] if near else size]))
        return setups

    def _best_settings(self, family: Family, setup: Setup) -> Settings:
        """Return the variant of the learner, and the rate, with which a setup scores best."""
        options = tuning.options(self._evaluator, setup)
        if not options:
            return {}
        options += [options[0] | further for further in family.further_options]
        start = replace(setup, own=options[0])
        return tuning.best_settings(self._evaluator, start, options, Rows.JUDGING).own


def _bonus(finalist: Contender, tolerance: float) -> float:
    """Return what a finalist's way of learning adds to its score when finalists are ranked.

    That is half of what adapting gains, because a device serves its user both before and after it
    adapts. Frozen layers take flash and cannot adapt, so a model with any must be clearly better.
    """
    bonus = finalist.plans[0].effect.net_gain / 2 if finalist.plans else 0.0
    return bonus - LEAD * tolerance if finalist.setup.settings.get("frozen") else bonus


def _measure_resources(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, object]:
    """Estimate a trained model's resources, as the fields of a `Contender`."""
    if trial.error:
        return {}
    budget, network = experiment.target, trial.model.network_
    resources = budget.estimate(FieldSetting(None, False).applied_to(trial.model))
    memory_bytes = resources.ram_bytes if budget.learns else resources.flash_bytes
    if not memory_bytes:  # An FPGA has neither figure.
        tables = network.tables()
        memory_bytes = sum(t.value.size * network.formats[t.signal].bits for t in tables) // 8
    return {
        "resources": {
            "units": network.unit_count,
            "memory_bytes": memory_bytes,
            "figures": resources.figures,
            "fits": not resources.beyond(budget.limits),
        }
    }


def _measure_finalist(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, object]:
    """Score a trained finalist on each held-out group, and put it through the field trials."""
    if trial.error:
        return {}
    return {
        "groups": group_scores(experiment, trial),
        "field": try_settings(experiment, trial) if experiment.target.learns else [],
    }


def table_of(tried: list[Contender], chosen: Contender) -> pd.DataFrame:
    """Return a table with a row for each contender, from the smallest to the largest."""
    rows = [
        {
            "learner": type(contender.model).__name__,
            "model": spell(contender.model),
            "units": contender.units,
            "frozen": contender.setup.settings.get("frozen", 0),
            "bits": contender.setup.precision,
            "memory_bytes": contender.memory_bytes,
            "score": contender.score,
            "fits": contender.fits,
            "chosen": contender is chosen,
            "repeats": isinstance(contender.setup, RepeatingSetup),
            "fault": contender.fault,
        }
        for contender in tried
    ]
    return pd.DataFrame(rows).sort_values(
        ["memory_bytes", "score"], ascending=[True, False], ignore_index=True
    )

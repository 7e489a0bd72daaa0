"""The sentences in which a design states what it is, and what it does on the chip."""

from __future__ import annotations

import math
from copy import copy

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, root_mean_squared_error

from neurosim.data.cells import count
from neurosim.hardware.chips.resources import WORDS
from neurosim.hardware.chips.targets import FPGA
from neurosim.learners.normal_rows import NOVEL, normal_rows
from neurosim.reports.python_text import spell
from neurosim.reports.report import Advice, Origin
from neurosim.stages.window import Window
from neurosim.study.context import Context
from neurosim.study.design.choice import Choice
from neurosim.study.design.confirmation import Confirmation
from neurosim.study.design.field_settings import field_score
from neurosim.study.design.rare_classes import RepeatingSetup, WeightedAccuracy
from neurosim.study.experiment import Experiment
from neurosim.study.recipes import spell_rate
from neurosim.study.runs import INFERENCE
from neurosim.study.wording import Wording, listing


class DesignText:
    """Puts a design into words.

    Parameters
    ----------
    choice : Choice
    found : Confirmation
    whole, seen : Experiment
        That on all rows, and that of the search.
    origin : Origin
    was_to_learn : bool
        Whether the user asked for a design that learns.
    """

    def __init__(
        self,
        choice: Choice,
        found: Confirmation,
        whole: Experiment,
        seen: Experiment,
        origin: Origin,
        was_to_learn: bool,
    ) -> None:
        self._choice, self._found, self._whole, self._seen = choice, found, whole, seen
        self._origin, self._was_to_learn = origin, was_to_learn
        self._model, self._score = choice.trial.model, whole.score
        self._rows = "windows" if isinstance(whole.stage, Window) else "rows"

    def summary(self) -> Advice:
        """Say what the model is, what it takes, and what it scores."""
        entry, taken = self._choice.entry, self._choice.taken
        hidden = sum(len(layer.weights) for layer in self._model.network_.parts.hidden)
        of_which = f" ({hidden} of them hidden)" if hidden else ""
        headline = (
            f"The design fits {taken.target.name}: {type(self._model).__name__} with "
            f"{count(entry.units, 'unit')}{of_which}, at {entry.setup.precision} bits."
        )
        limits = self._choice.budget.limits
        shares = [f"{taken.figures[n]:,} of {most:,} {WORDS[n]}" for n, most in limits.items()]
        sentences = [f"It takes {listing(shares)}.", self._speed(), self._window()]
        sentences.append(self._confirmed_score())
        if self._score.of_classes:
            sentences.append(self._recalls())
        else:
            sentences.append(self._alarms() if self._score.of_novelty else self._errors())
        return Advice(headline, " ".join(filter(None, sentences)))

    def in_the_field(self) -> Advice:
        """Say whether the design learns on the chip, and what comes of that."""
        plan, outcome = self._choice.plan, self._found.outcome
        if plan is None or outcome is None:
            why = ""
            if self._was_to_learn:
                why = (
                    "No good model within the budget passed the field trials: at every rate, "
                    "learning either changed too little or cost too much of what was known. "
                )
            return Advice(
                "The design only predicts.",
                f"{why}Its weights are constants, and its code has no learning step.",
            )
        rate = f" at a rate of {spell_rate(plan.setting.rate)}" if plan.setting.rate else ""
        rounding = ", with stochastic rounding" if plan.setting.is_stochastic else ""
        score, sentences = field_score(self._model, self._seen.score), []
        if frozen := getattr(self._model, "frozen", 0):
            layers = "layer is" if frozen == 1 else f"{frozen} layers are"
            sentences.append(f"The first {layers} frozen, and the last layer learns.")
        if self._found.learned_rows:
            sentences.append(
                f"{self._visit()} The {score.name} on the other half then "
                f"{self._change(outcome.gain)}, and that on the training {self._rows} "
                f"{self._change(-outcome.forgetting)}."
            )
        if self._seen.groups is not None:
            gain, forgetting = plan.outcome.gain, plan.outcome.forgetting
            sentences.append(
                f"In the same trial on the groups of the search, a new group's {score.name} "
                f"{self._change(gain)} on average, and that of the others "
                f"{self._change(-forgetting)}."
            )
        drift = "change of gain in the targets" if score.of_values else "offset in every feature"
        sentences.append(
            f"With a made-up {drift}, the {score.name} {self._change(-outcome.drift_loss)}. Once "
            f"the device has learned from such {self._rows}, the {score.name} on them "
            f"{self._change(outcome.regained)}."
        )
        return Advice(f"The design goes on learning{rate}{rounding}.", " ".join(sentences))

    def remarks(self) -> list[str]:
        """Give the baseline, the model's parameters, all its figures, and any faults."""
        entry, how = self._choice.entry, []
        if entry.setup.purpose == INFERENCE:
            how.append(f"in float64, and rounded to {entry.setup.precision} bits")
        if isinstance(entry.setup, RepeatingSetup):
            how.append("with the rows of rare classes repeated")
        trained = f", trained {', '.join(how)}" if how else ""
        features = []
        if isinstance(window := self._whole.stage, Window):
            features.append(f"The model's inputs are {listing(window.feature_names)}.")
        return [
            *self._beside_the_baseline(),
            *features,
            f"The model is {spell(entry.model.set_params(random_state=0))}{trained}.",
            f"{self._choice.taken}.",
            *(fault.text for fault in self._choice.trial.faults),
        ]

    def method(self) -> str:
        """Say which rows did what."""
        return (
            f"The design was chosen and trained on {len(self._seen.X):,} {self._rows}. Its score "
            f"is from {len(self._found.rows):,} other {self._rows}, which nothing else has seen."
        )

    def _speed(self) -> str:
        taken = self._choice.taken
        if not isinstance(chip := taken.target, FPGA):
            return ""
        mhz = min(chip.clock_mhz, taken.mhz or math.inf)
        verb, cycles = "learns", taken.learn_cycles
        if cycles is None:
            verb, cycles = "predicts", taken.predict_cycles
        lanes = count(self._choice.budget.lanes_for(self._model), "lane")
        routed = "The core has not been routed, so check that it meets that clock."
        if taken.mhz:
            routed = f"Routed by itself, the core runs at up to {taken.mhz:g} MHz."
        return (
            f"With {lanes} and a clock of {mhz:g} MHz, it {verb} at least "
            f"{int(1e6 * mhz / (cycles or 1)):,} samples a second. {routed}"
        )

    def _window(self) -> str:
        if not isinstance(window := self._whole.stage, Window):
            return ""
        kept, offered = window.feature_names, len(window.features) * len(window.channel_names)
        which = f"all {offered} features"
        if len(kept) < offered:
            which = f"the {len(kept)} of {offered} features that pay"
        return (
            f"It answers every {window.hop:,} readings, from a window of {window.length:,}, of "
            f"which it computes {which}."
        )

    def _confirmed_score(self) -> str:
        score, found = self._score, self._found
        interval = ""
        if all(map(math.isfinite, found.interval)):
            interval = f" (95% interval: {' to '.join(map(score.spell, found.interval))})"
        of_groups = f" of {count(len(found.groups), 'group')}" if found.groups else ""
        text = (
            f"Its {score.name} is {score.spell(self._choice.trial.score)}{interval}, on "
            f"{len(found.rows):,} {self._rows}{of_groups} that neither its training nor its choice "
            "has seen."
        )
        others = list(self._choice.entry.group_scores.values())
        if len(others) > 1 and score.scoring is None:
            text += (
                f" In the search, such models scored {score.spell(float(np.mean(others)))} on "
                f"average on {len(others):,} other groups, from {score.spell(min(others))} to "
                f"{score.spell(max(others))}."
            )
        return text

    def _visit(self) -> str:
        found, whole = self._found, self._whole
        whose = "a new group's" if found.groups else "the confirming"
        order = " in their recorded order," if whole.is_ordered else ""
        if self._score.of_classes and not whole.is_ordered:
            order = " class after class,"
        return (
            f"In a trial, a device learns half of {whose} {self._rows},{order} "
            f"{found.learned_rows:,} in all."
        )

    def _change(self, gap: float) -> str:
        if gap == 0:
            return "stays the same"
        score = field_score(self._model, self._seen.score)
        return f"{'rises' if gap > 0 else 'falls'} by {score.spell_gap(abs(gap))}"

    def _recalls(self) -> str:
        counts = pd.Series(self._found.truth).value_counts()
        each = [
            f"{recall:.0%} for {label} ({round(recall * counts[label]):,} of {counts[label]:,})"
            for label, recall in self._found.recalls.items()
        ]
        text = f"Its recall, the share of a class's {self._rows} that it finds, is {listing(each)}."
        if untested := [str(label) for label in self._model.classes_ if label not in counts.index]:
            text += f" Those {self._rows} have no example of {listing(untested)}."
        return text

    def _alarms(self) -> str:
        truth, is_alarm = self._found.truth, self._found.answers == NOVEL
        is_normal = np.ones(len(is_alarm), bool)
        if truth is not None:
            is_normal = normal_rows(truth, self._score.normal)
        sentences = [
            f"The detector calls {is_alarm[rows].mean():.1%} of the {rows.sum():,} {kind} "
            f"{self._rows} novel."
            for kind, rows in (("normal", is_normal), ("other", ~is_normal))
            if rows.any()
        ]
        return " ".join(sentences)

    def _errors(self) -> str:
        truth, answers = self._found.truth, self._found.answers
        text = f"Its RMSE is {root_mean_squared_error(truth, answers):.4g} in the target's unit"
        if np.ptp(truth) == 0:
            return f"{text}. Those {self._rows} all have the same target, so they give no R²."
        return (
            f"{text}, where the targets' standard deviation is {truth.std():.4g}. "
            f"Its R² is {r2_score(truth, answers):z.3f}."
        )

    def _beside_the_baseline(self) -> list[str]:
        """Compare with the baseline by the score that made the choice."""
        judge = copy(self._whole)
        score = judge.score = self._seen.score
        words, context = Wording(judge, self._origin), Context(judge.baseline([0]))
        tolerance = score.tolerance(None)
        if not isinstance(score, WeightedAccuracy):
            return words.remarks(context, self._choice.trial.score, tolerance, "as designed")
        own = score.match(self._found.truth, self._found.answers)
        *judging, beside = words.remarks(context, own, tolerance, "as designed")
        return [
            *judging,
            f"Some classes are rare, and {score.baseline_name} has an accuracy of "
            f"{score.spell(self._whole.baseline([0]))}.",
            f"So the design was chosen by {score.name}, in which rare rows count for more. On that "
            f"scale it scores {score.spell(own)}. {beside}",
        ]

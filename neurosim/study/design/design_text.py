"""The sentences in which a design says what its model is, and what the model does on the chip."""

from __future__ import annotations

import math
from copy import copy

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, root_mean_squared_error

from neurosim.hardware.chips.resources import WORDS
from neurosim.hardware.chips.targets import FPGA
from neurosim.learners.normal_rows import NOVEL, normal_rows
from neurosim.reports.python_text import spell
from neurosim.reports.report import Advice, Origin
from neurosim.sentences import counted, listing
from neurosim.stages.window import Window
from neurosim.study.context import Context
from neurosim.study.design.choice import Choice
from neurosim.study.design.confirmation import Confirmation
from neurosim.study.design.field_settings import FieldPlan, field_score
from neurosim.study.design.field_trials import FieldEffect
from neurosim.study.design.rare_classes import RepeatingSetup, WeightedAccuracy
from neurosim.study.experiment import Experiment
from neurosim.study.recipes import spell_rate
from neurosim.study.runs import INFERENCE
from neurosim.study.wording import Wording


class DesignText:
    """Puts a design into words.

    Parameters
    ----------
    choice : Choice
        The chosen model.
    confirmation : Confirmation
        How that model does on the test rows.
    whole, seen : Experiment
        The experiment on all rows, and the search's experiment, which lacks the test rows.
    origin : Origin
        The call that repeats the design.
    was_to_learn : bool
        Whether the user asked for a design that learns on the chip.
    """

    def __init__(
        self,
        choice: Choice,
        confirmation: Confirmation,
        whole: Experiment,
        seen: Experiment,
        origin: Origin,
        was_to_learn: bool,
    ) -> None:
        self._choice, self._tested, self._whole, self._seen = choice, confirmation, whole, seen
        self._origin, self._was_to_learn = origin, was_to_learn
        self._model, self._score = choice.trial.model, whole.score
        self._field_score = field_score(self._model, seen.score)
        self._row = "window" if isinstance(whole.stage, Window) else "row"
        self._rows = f"{self._row}s"

    def summary(self) -> Advice:
        """Say what the model is, how much of the chip it takes, and what it scores."""
        contender = self._choice.contender
        units = counted(contender.units, "unit")
        if hidden := sum(len(layer.weights) for layer in self._model.network_.parts.hidden):
            units += f" ({hidden} of them hidden)"
        headline = (
            f"The model chosen for {self._choice.budget.chip.name} is {type(self._model).__name__} "
            f"with {units} and {contender.setup.precision}-bit weights."
        )
        if self._score.of_classes:
            details = self._recalls()
        elif self._score.of_novelty:
            details = self._alarms()
        else:
            details = self._errors()
        scores = self._test_score(), self._other_groups(), details
        return Advice(headline, _lines(*scores, self._resources(), self._speed(), self._window()))

    def learning_on_the_chip(self) -> Advice:
        """Say whether the model goes on learning on the chip, and what that gains and costs."""
        plan, effect = self._choice.plan, self._tested.effect
        if plan is None or effect is None:
            return Advice(
                "The model only predicts, and does not learn on the chip.", self._why_not()
            )
        headline = "The model goes on learning on the chip"
        if plan.setting.rate:
            headline += f", at a learning rate of {spell_rate(plan.setting.rate)}"
        rounding = ""
        if plan.setting.is_stochastic:
            rounding = (
                "It rounds its updates up or down at random, so that small ones are not lost."
            )
        trials = self._adapting(effect), self._adapting_in_search(plan), self._drift(effect)
        return Advice(f"{headline}.", _lines(self._frozen_layers(), rounding, *trials))

    def remarks(self) -> list[str]:
        """Give the baseline, the model's inputs and parameters, its resources, and any warnings."""
        contender, remarks = self._choice.contender, self._beside_the_baseline()
        if isinstance(window := self._whole.stage, Window):
            remarks.append(f"The model's inputs are the features {listing(window.feature_names)}.")
        model = f"In Python, the model is {spell(contender.model.set_params(random_state=0))}."
        if contender.setup.purpose == INFERENCE:
            bits = contender.setup.precision
            model += f" It was trained in float64, and then rounded to {bits} bits."
        if isinstance(contender.setup, RepeatingSetup):
            model += f" The {self._rows} of rare classes were repeated in its training."
        warnings = [fault.text for fault in self._choice.trial.faults]
        return [*remarks, model, f"{self._choice.resources}.", *warnings]

    def method(self) -> str:
        """Say how many rows chose the model, and how many tested it."""
        return (
            f"The model was chosen and trained on {counted(len(self._seen.X), self._row)}. Another "
            f"{len(self._tested.rows):,} were set aside beforehand, and served only to test it."
        )

    def _test_score(self) -> str:
        """Give the score on the test rows, with its interval."""
        score, tested = self._score, self._tested
        text = (
            f"Its {score.name} is {score.spell(self._choice.trial.score)} on "
            f"{counted(len(tested.rows), f'test {self._row}')}"
        )
        if tested.group_scores:
            text += f" from {counted(len(tested.group_scores), 'group')}"
        text += " that it has never seen."
        if all(map(math.isfinite, tested.interval)):
            low, high = map(score.spell, tested.interval)
            text += f" With 95% confidence, the true figure is between {low} and {high}."
        return text

    def _other_groups(self) -> str:
        """Say how much the score differed among the groups that the search held out."""
        score, others = self._score, list(self._choice.contender.group_scores.values())
        if len(others) < 2 or score.scoring is not None:
            return ""
        return (
            f"In the search, {len(others):,} other groups were held out in turn. They scored from "
            f"{score.spell(min(others))} to {score.spell(max(others))}, and "
            f"{score.spell(float(np.mean(others)))} on average."
        )

    def _recalls(self) -> str:
        """Say how many test rows of each class a classifier recognises."""
        counts = pd.Series(self._tested.truth).value_counts()
        shares = []
        for label, recall in self._tested.recalls.items():
            right = round(recall * counts[label])
            shares.append(f"{recall:.0%} of class {label} ({right:,} of {counts[label]:,})")
        text = f"It recognises {listing(shares)}."
        if untested := [str(label) for label in self._model.classes_ if label not in counts.index]:
            text += f" The test {self._rows} have no example of {listing(untested)}."
        return text

    def _alarms(self) -> str:
        """Say how many normal test rows a detector calls novel, and how many of the others."""
        truth, is_alarm = self._tested.truth, self._tested.answers == NOVEL
        is_normal = np.ones(len(is_alarm), bool)
        if truth is not None:
            is_normal = normal_rows(truth, self._score.normal)
        sentences = []
        if is_normal.any():
            sentences.append(
                f"It raises a false alarm for {is_alarm[is_normal].mean():.1%} of the "
                f"{counted(int(is_normal.sum()), f'normal {self._row}')}."
            )
        if not is_normal.all():
            sentences.append(
                f"It catches {is_alarm[~is_normal].mean():.1%} of the "
                f"{counted(int((~is_normal).sum()), f'abnormal {self._row}')}."
            )
        return " ".join(sentences)

    def _errors(self) -> str:
        """Give a regressor's error in the unit of its targets, and its R²."""
        truth, answers = np.asarray(self._tested.truth), self._tested.answers
        error = root_mean_squared_error(truth, answers)
        text = f"Its root-mean-square error is {error:.4g} in the unit of the targets"
        if np.ptp(truth) == 0:
            return f"{text}. The test {self._rows} all have the same target, so they give no R²."
        return (
            f"{text}, whose standard deviation is {truth.std():.4g}. "
            f"Its R² is {r2_score(truth, answers):z.3f}."
        )

    def _resources(self) -> str:
        """Set what the model takes beside each limit of the budget."""
        figures, limits = self._choice.resources.figures, self._choice.budget.limits
        shares = [f"{figures[name]:,} of {most:,} {WORDS[name]}" for name, most in limits.items()]
        return f"Of its budget, it takes {listing(shares)}."

    def _speed(self) -> str:
        """Say how many samples a Verilog core handles in a second, and how sure its clock is."""
        resources, chip = self._choice.resources, self._choice.budget.chip
        if not isinstance(chip, FPGA):
            return ""
        mhz = min(chip.clock_mhz, resources.mhz or math.inf)
        verb, cycles = "learns", resources.learn_cycles
        if cycles is None:
            verb, cycles = "predicts", resources.predict_cycles
        lanes = counted(self._choice.budget.lanes_for(self._model), "lane")
        routed = "The core has not been routed, so check that it meets that clock."
        if resources.mhz:
            routed = (
                f"Routed with nothing else on the chip, it runs at up to {resources.mhz:g} MHz."
            )
        return (
            f"The core has {lanes}, and a lane handles one input in each clock cycle. At {mhz:g} "
            f"MHz it {verb} at least {int(1e6 * mhz / (cycles or 1)):,} samples a second. {routed}"
        )

    def _window(self) -> str:
        """Say how often a model with a window answers, and from how many features."""
        window = self._whole.stage
        if not isinstance(window, Window):
            return ""
        kept, offered = len(window.feature_names), len(window.features) * len(window.channel_names)
        text = (
            f"It answers once every {counted(window.hop, 'reading')}, from a window of the latest "
            f"{window.length:,}."
        )
        if kept < offered:
            return f"{text} It computes only the most useful {kept} of {offered} features."
        return f"{text} It computes all {offered} of the window's features."

    def _why_not(self) -> str:
        """Say what it means that the model does not learn, and why if the user wanted it to."""
        text = "Its weights are constants, and its code has no learning step."
        if not self._was_to_learn:
            return text
        return (
            "No good model within the budget can learn safely on a device. At every learning rate "
            "that was tried, the models either learned too little, or forgot too much of their "
            f"training. A larger budget may help.\n{text}"
        )

    def _frozen_layers(self) -> str:
        """Say which layers stay as they were trained, if any do."""
        frozen = getattr(self._model, "frozen", 0)
        if not frozen:
            return ""
        hidden = "hidden layer is" if frozen == 1 else f"{frozen} hidden layers are"
        return f"Only its last layer learns. Its {hidden} frozen, and cannot change."

    def _adapting(self, effect: FieldEffect) -> str:
        """Describe the trial in which a device learns half of the test rows."""
        if not self._tested.learned_rows:
            return ""
        whose = "a new group's" if self._tested.group_scores else "the test"
        order = ""
        if self._whole.is_ordered:
            order = ", in their recorded order"
        elif self._score.of_classes:
            order = ", one class after another"
        return (
            f"To try this, a simulated device learns half of {whose} {self._rows} "
            f"({self._tested.learned_rows:,} {self._rows}{order}). Its {self._field_score.name} on "
            f"the other half then {self._change(effect.gain)}. On the {self._rows} that it was "
            f"first trained on, its {self._field_score.name} {self._change(-effect.forgetting)}."
        )

    def _adapting_in_search(self, plan: FieldPlan) -> str:
        """Give the mean of that trial over the search's groups, as the test groups are few."""
        if self._seen.groups is None:
            return ""
        return (
            f"Averaged over the groups in the search, the new group's {self._field_score.name} "
            f"{self._change(plan.effect.gain)}, and the {self._field_score.name} on the training "
            f"{self._rows} {self._change(-plan.effect.forgetting)}."
        )

    def _drift(self, effect: FieldEffect) -> str:
        """Describe the trial with a made-up drift."""
        score = self._field_score
        drift = "the targets are scaled down" if score.of_values else "every feature gets an offset"
        return (
            f"In another trial, {drift} to imitate a drifting sensor. The {score.name} "
            f"{self._change(-effect.drift_loss)}. After the device has learned from drifted "
            f"{self._rows}, the {score.name} {self._change(effect.regained)}."
        )

    def _change(self, gap: float) -> str:
        """Spell a change of the score, as in "rises by 1.5 points"."""
        if gap == 0:
            return "stays the same"
        verb = "rises" if gap > 0 else "falls"
        return f"{verb} by {self._field_score.spell_gap(abs(gap))}"

    def _beside_the_baseline(self) -> list[str]:
        """Compare the model with a constant answer, by the score that the search went by."""
        experiment = copy(self._whole)
        score = experiment.score = self._seen.score
        words, context = Wording(experiment, self._origin), Context(experiment.baseline([0]))
        tolerance = score.tolerance(None)
        if not isinstance(score, WeightedAccuracy):
            return words.remarks(context, self._choice.trial.score, tolerance, "as designed")
        weighted = score.match(np.asarray(self._tested.truth), self._tested.answers)
        *scope, baseline = words.remarks(context, weighted, tolerance, "as designed")
        return [
            *scope,
            f"Some classes are rare, so {score.baseline_name} already has an accuracy of "
            f"{score.spell(self._whole.baseline([0]))}.",
            f"The model was therefore chosen by {score.name}, in which the {self._rows} of rare "
            f"classes count for more. Its {score.name} is {score.spell(weighted)}. {baseline}",
        ]


def _lines(*texts: str) -> str:
    """Put each text that is not empty on a line of its own."""
    return "\n".join(filter(None, texts))

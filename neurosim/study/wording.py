"""The sentences in which all studies state what their runs show."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from neurosim.formats.precision import STORED
from neurosim.reports.format_tables import format_table, vendor_listings
from neurosim.reports.python_text import spell
from neurosim.reports.report import Advice, Origin, Section
from neurosim.study.candidates import Candidate
from neurosim.study.context import LEAST_SKILL, Context
from neurosim.study.evidence import ENOUGH, OPEN
from neurosim.study.experiment import Experiment
from neurosim.study.recipes import Recipe, spell_setting
from neurosim.study.runs import LEARNING
from neurosim.study.signals import by_role, named_by, own_name

PURPOSES = {"learning": "To learn on the chip", "inference": "Only to predict"}
VERDICTS = {ENOUGH: "enough", OPEN: "undecided"}
INTERVALS = (
    "Each run has a seed of its own, which settles its split of the rows, their order and the "
    "starting weights. A loss is float64's score less the model's, with the same seed. Its "
    "interval holds the mean loss with 95% confidence, even though runs are added while a verdict "
    "is open."
)
OVER_SEEDS = "It covers further seeds on these rows, and not other data."
OVER_GROUPS = "It covers further seeds, and allows for how much the groups differ."


def listing(items: Iterable[str]) -> str:
    """Return words as a list in a sentence, such as "a, b and c"."""
    *others, last = list(items) or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


class Wording:
    """Puts the candidates of one experiment into words.

    Parameters
    ----------
    experiment : Experiment
    origin : Origin
    """

    def __init__(self, experiment: Experiment, origin: Origin) -> None:
        self.experiment, self.score, self.origin = experiment, experiment.score, origin

    def advice(self, headline: str, candidate: Candidate, more: str = "") -> Advice:
        """Return a headline with all that a user needs in order to act on a candidate."""
        sentences = [self.datapath(candidate), self.scores(candidate), self.memory(candidate), more]
        if not math.isnan(candidate.figure("forgotten")):
            sentences.append(self.adaptation(candidate))
        if names := sorted(own_name(name, candidate.formats) for name in candidate.overflowed):
            sentences.append(
                f"You may get a warning of overflow in {listing(names)}. The score allows for that."
            )
        recipe = Recipe(self.experiment, candidate.setup, self.origin)
        return Advice(headline, " ".join(filter(None, sentences)), recipe.command, recipe.python)

    def datapath(self, candidate: Candidate) -> str:
        """Say which formats and settings make up a candidate."""
        formats, settings = self.formats(candidate), self.changes(candidate.setup.settings)
        if candidate.setup.purpose == LEARNING:
            return f"Train with {formats}{settings and f', and set {settings}'}."
        return f"Train in float64{settings and f' with {settings}'}, and then round to {formats}."

    def formats(self, candidate: Candidate) -> str:
        """List the formats that a candidate names."""
        precision = candidate.setup.precision
        names = precision if isinstance(precision, Mapping) else [STORED]
        own = candidate.needed_formats
        phrases = []
        for role, signals in by_role(named_by(names, own, candidate.stored)).items():
            alike = {own[name] for name in signals}
            if len(alike) == 1 and signals == by_role(own)[role] and len(signals) > 1:
                phrases.append(f"{role} in {alike.pop()}")
            else:
                phrases += [f"{own_name(name, own)} in {own[name]}" for name in signals]
        return listing(phrases)

    def changes(self, settings: Mapping[str, Any]) -> str:
        """List the settings that differ from those of the user's model."""
        model = self.experiment.model
        changed = [
            spell_setting(name, value)
            for name, value in settings.items()
            if spell(value) != spell(getattr(model, name, None))
        ]
        return listing(changed) if changed else ""

    def scores(self, candidate: Candidate) -> str:
        """Give a candidate's score beside that of float64."""
        own, twin = self.score.spell(candidate.score), self.score.spell(candidate.float_score)
        runs = f"means of {len(candidate.runs)} runs" if len(candidate.runs) > 1 else "one run"
        text = f"The {self.score.name} is {own}, beside {twin} in float64 ({runs})."
        low, high = candidate.score_interval
        if not math.isfinite(high):
            return text
        if self.score.is_share:
            low, high = max(low, 0), min(high, 1)
        return (
            f"{text} As the groups differ, its mean over new groups lies between "
            f"{self.score.spell(low)} and {self.score.spell(high)}, with 95% confidence."
        )

    def memory(self, candidate: Candidate) -> str:
        """Say what a candidate's learned values take."""
        packed, in_c = candidate.memory_bytes, math.ceil(candidate.figure("c_bytes"))
        rounded_up = f", or {in_c:,} with each in a whole C integer" if in_c != packed else ""
        return f"The learned values take {packed:,} bytes{rounded_up}."

    def loss(self, candidate: Candidate) -> str:
        """Say between what a candidate's mean loss lies, as a clause."""
        loss, gap = candidate.loss, self.score.spell_gap
        if loss.mean == math.inf:
            return f"its runs fail, as {candidate.error}"
        if loss.seeds < 2:
            return "one run cannot show how much it loses"
        if loss.high < 0:
            return f"it gains at least {gap(-loss.high)}"
        if candidate.verdict == ENOUGH:
            return f"it loses at most {gap(loss.high)}"
        if loss.low <= 0:
            return f"it may lose up to {gap(loss.high)}"
        return f"it loses between {gap(loss.low).split()[0]} and {gap(loss.high)}"

    def adaptation(self, candidate: Candidate) -> str:
        """Say what adapting has gained, and what it has cost on the first rows."""
        before, forgotten = candidate.figure("before_score"), candidate.figure("forgotten")
        change = (
            f"{'falls' if forgotten >= 0 else 'rises'} by {self.score.spell_gap(abs(forgotten))}"
        )
        return (
            f"Before adapting, the score is {self.score.spell(before)}. On the rows of the "
            f"pretraining, it {change}."
        )

    def new_data(self) -> list[str]:
        """Say what kind of new data the scores are for, and what a detector was scored on."""
        experiment, normal = self.experiment, self.score.normal
        lines = [f"The scores are for {experiment.new_data}."]
        if experiment.is_ordered and experiment.groups is None and not experiment.test:
            lines[0] += (
                " A new person, machine or recording may score far lower. To find out, name the "
                "column that tells them apart with --group COLUMN, or give groups= in Python"
                f"{', in place of the chunks' if experiment.chunk_size else ''}."
            )
        if self.score.of_novelty and normal is None:
            lines.append(
                "Without labels, all rows count as normal. The detector must pass the held-out "
                "ones, and catch outliers that are made from them by adding noise."
            )
        elif self.score.of_novelty:
            lines.append(
                f"The label {normal!r} counts as normal, and the detector learns from no other. It "
                "must pass such held-out rows and catch the others. Where no others are held out, "
                "it must catch outliers that are made by adding noise."
            )
        return lines

    def remarks(
        self,
        context: Context,
        twin_score: float,
        tolerance: float,
        setting: str = "in float64 with your settings",
    ) -> list[str]:
        """Say what the scores are for, and if the model is weak or other settings do better."""
        score, lines = self.score, self.new_data()
        if not math.isnan(context.baseline):
            baseline = f"{score.baseline_name} scores {score.spell(context.baseline)}"
            room = LEAST_SKILL * (1 - context.baseline) if not score.of_values else 0
            if twin_score - context.baseline > max(tolerance, room):
                lines.append(f"As a baseline, {baseline}.")
            else:
                how = "hardly" if twin_score > context.baseline else "no"
                lines.append(
                    f"This model is {how} better than the baseline: it "
                    f"scores {score.spell(twin_score)} {setting}, and {baseline}."
                )
        if context.has_much_better_settings and (best := context.best_float):
            lines.append(
                f"Other settings do much better than those that you gave: with "
                f"{self.changes(best.setup.own)}, float64 scores {score.spell(best.score)} in "
                f"place of {score.spell(best.float_score)} (means of {len(best.runs)} runs)."
            )
        return lines

    def lucky_rounding(self, named: Mapping[str, Candidate]) -> list[str]:
        """Explain the datapath that beats float64 by most, if any clearly does."""
        ahead = {
            name: each
            for name, each in named.items()
            if each.loss.high < 0 and -each.loss.mean > each.tolerance / 2
        }
        if not ahead:
            return []
        name, best = min(ahead.items(), key=lambda entry: entry[1].loss.mean)
        return [
            f"Rounding beats float64 here: {name} is {self.score.spell_gap(-best.loss.mean)} "
            "ahead. That is no gain in precision. Rounding drops small updates and clips large "
            "weights, which acts like a change of settings that happens to suit these data."
        ]

    def evidence(self, named: Sequence[tuple[dict[str, Any], Candidate]]) -> pd.DataFrame:
        """Return a row for each candidate, after the columns that name it."""
        rows = []
        for columns, each in named:
            unit, loss = 100 if self.score.is_share else 1, each.loss
            digits = 1 if self.score.is_share else 2 if self.score.in_decibels else 3
            interval = f"{unit * loss.low:z.{digits}f} to {unit * loss.high:z.{digits}f}"
            rows.append(
                columns
                | {
                    "formats": self.formats(each).replace(" in ", " ").replace(" and ", ", "),
                    self.score.name: self.score.spell(each.score),
                    "float64": self.score.spell(each.float_score),
                    "loss in points" if self.score.is_share else "loss": (
                        interval if math.isfinite(loss.high) else "-"
                    ),
                    "runs": len(each.runs),
                    "verdict": verdict_of(each),
                }
            )
        return pd.DataFrame(rows)

    def format_section(self, heading: str, formats: Mapping[str, Any], text: str = "") -> Section:
        """Return every signal's format, with the spellings that suit the study's chip."""
        chip = self.experiment.target
        in_c = chip is not None and "ram_bytes" in chip.capacity
        listings = {} if in_c else vendor_listings(formats, with_matlab=chip is None)
        return Section(heading, text, table=format_table(formats, in_c), listings=listings)


def verdict_of(candidate: Candidate) -> str:
    """Return a candidate's verdict in a word or two."""
    return (
        "fails" if candidate.loss.mean == math.inf else VERDICTS.get(candidate.verdict, "too few")
    )

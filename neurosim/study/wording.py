"""The sentences in which all studies state what their runs show."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from neurosim.formats.parse import Format
from neurosim.formats.precision import STORED
from neurosim.reports.format_tables import format_table, vendor_listings
from neurosim.reports.python_text import spell
from neurosim.reports.report import Advice, Origin, Section
from neurosim.sentences import counted, listing
from neurosim.study.candidates import Candidate
from neurosim.study.context import LEAST_SKILL, Context
from neurosim.study.evidence import ENOUGH, OPEN, TOO_FEW
from neurosim.study.experiment import Experiment
from neurosim.study.recipes import Recipe, spell_setting
from neurosim.study.runs import LEARNING
from neurosim.study.scores import Score
from neurosim.study.signals import by_role, named_by, own_name

PURPOSES = {"learning": "To learn on the chip", "inference": "Only to predict"}
"""The words with which the answer for each purpose opens."""
INTERVALS = (
    "Each run has its own seed, which fixes how the rows are split, their order and the starting "
    "weights. The loss of a run is the score of float64 minus the score of the model, both with "
    "that seed. A range or a ± is a 95% confidence interval for the mean loss, in which a "
    "negative loss is a gain. The interval is widened to allow for any runs that were added while "
    "an answer was undecided."
)
OVER_SEEDS = "The interval tells what to expect of other seeds on these rows, not of other data."
OVER_GROUPS = "The interval allows for other seeds, and for how much the groups differ."


class Wording:
    """Writes the sentences and tables that describe the candidates of one study.

    Parameters
    ----------
    experiment : Experiment
        The study's learner, rows and score.
    origin : Origin
        Tells the printed commands where the rows came from.
    """

    def __init__(self, experiment: Experiment, origin: Origin) -> None:
        self.experiment, self.score, self.origin = experiment, experiment.score, origin

    def advice(self, headline: str, candidate: Candidate, more: str = "") -> Advice:
        """Return a headline with a candidate's formats, score and size, and how to train it.

        `more` holds further sentences, which follow those about the size.
        """
        sentences = [
            self._how_to_train(candidate),
            f"This gives {self.result(candidate)}.",
            self.group_interval(candidate),
            self._memory(candidate),
            more,
        ]
        if not math.isnan(candidate.figure("forgotten")):
            sentences.append(self._adaptation(candidate))
        if names := sorted(own_name(name, candidate.formats) for name in candidate.overflowed):
            sentences.append(
                f"You may get a warning of overflow in {listing(names)}. The score above already "
                "includes its effect."
            )
        recipe = Recipe(self.experiment, candidate.setup, self.origin)
        return Advice(headline, " ".join(filter(None, sentences)), recipe.command, recipe.python)

    def _how_to_train(self, candidate: Candidate) -> str:
        """Tell the user, in a sentence, which formats and settings to train with."""
        formats, settings = self.formats(candidate), self.changes(candidate.setup.settings)
        if candidate.setup.purpose == LEARNING:
            and_settings = f", and set {settings}" if settings else ""
            return f"Train with {formats}{and_settings}."
        with_settings = f" with {settings}" if settings else ""
        return f"Train in float64{with_settings}, and then round to {formats}."

    def formats(self, candidate: Candidate) -> str:
        """List the formats in a candidate's precision, as in "input in u8/8 and weight in s8/6"."""
        return listing(f"{name} in {each}" for name, each in _named_formats(candidate).items())

    def changes(self, settings: Mapping[str, object]) -> str:
        """List the settings that differ from the user's; the text is empty if none does."""
        model = self.experiment.model
        changed = [
            spell_setting(name, value)
            for name, value in settings.items()
            if spell(value) != spell(getattr(model, name, None))
        ]
        return listing(changed) if changed else ""

    def result(self, candidate: Candidate) -> str:
        """Give a candidate's score and its distance from float64's, as a phrase.

        An example is "92.5% accuracy, 1.6 points above float64's 90.9% (± 0.8, 10 runs)".
        """
        score, loss = self.score, candidate.loss
        own = score.spell_with_name(candidate.score)
        twin = f"float64's {score.spell(candidate.float_score)}"
        runs = counted(len(candidate.runs), "run")
        if not math.isfinite(loss.mean):
            return f"{own}, beside {twin} ({runs}, not all of which could be scored)"
        distance = "level with"
        if float(score.gap_number(loss.mean)):
            side = "below" if loss.mean > 0 else "above"
            distance = f"{score.spell_gap(abs(loss.mean))} {side}"
        if not math.isfinite(loss.high):
            return f"{own}, {distance} {twin} ({runs})"
        return f"{own}, {distance} {twin} ({self._uncertainty(candidate, runs)})"

    def _uncertainty(self, candidate: Candidate, runs: str) -> str:
        """Return the interval of a loss as "± 0.8, 10 runs", or by its ends if it is lopsided."""
        loss, number = candidate.loss, self.score.gap_number
        reach = number(loss.high - loss.mean)
        if reach == number(loss.mean - loss.low):
            return f"± {reach}, {runs}"
        high = self.score.spell_gap(loss.high)
        return f"{runs} put the loss between {number(loss.low)} and {high}"

    def group_interval(self, candidate: Candidate) -> str:
        """Say which score to expect on new groups; the text is empty if there are no groups."""
        low, high = candidate.score_interval
        if not math.isfinite(high):
            return ""
        if self.score.is_share:
            low, high = max(low, 0), min(high, 1)
        return (
            f"The groups differ, so the mean {self.score.name} on new groups may be anywhere from "
            f"{self.score.spell(low)} to {self.score.spell(high)} (95% confidence)."
        )

    def _memory(self, candidate: Candidate) -> str:
        """Say how many bytes a candidate's learned values take."""
        packed, in_c = candidate.memory_bytes, math.ceil(candidate.figure("c_bytes"))
        if in_c == packed:
            return f"The learned values take {packed:,} bytes."
        return (
            f"The learned values take {packed:,} bytes if packed bit by bit, or {in_c:,} bytes as "
            "ordinary C integers."
        )

    def loss(self, candidate: Candidate) -> str:
        """Give the interval of a candidate's loss as a clause: "it loses at most 0.8 points"."""
        loss, gap = candidate.loss, self.score.spell_gap
        if loss.mean == math.inf:
            return f"its runs fail, because {candidate.error}"
        if loss.seeds < 2:
            return "a single run cannot show how much it loses"
        if loss.high < 0:
            return f"it gains at least {gap(-loss.high)}"
        if candidate.verdict == ENOUGH:
            return f"it loses at most {gap(loss.high)}"
        if loss.low <= 0:
            return f"it may lose up to {gap(loss.high)}"
        return f"it loses between {self.score.gap_number(loss.low)} and {gap(loss.high)}"

    def tolerance(self, subject: str, tolerance: float) -> str:
        """Explain the tolerance, in sentences that start with `subject`."""
        text = (
            f"{subject} only if the runs show, with 95% confidence, that it loses at most "
            f"{self.score.spell_gap(tolerance)} of {self.score.name} against the same learner in "
            "float64. That limit is the tolerance, which --tolerance (tolerance= in Python) sets."
        )
        if self.score.is_share:
            text += " A point is a percentage point, so --tolerance 0.02 allows 2 points."
        return text

    def _adaptation(self, candidate: Candidate) -> str:
        """Say what a pretrained model scored before it adapted, and what it has forgotten."""
        before, forgotten = candidate.figure("before_score"), candidate.figure("forgotten")
        verb = "lowers" if forgotten >= 0 else "raises"
        return (
            f"Before it adapts, the pretrained model scores {self.score.spell(before)}. Adapting "
            f"{verb} its score on the pretraining rows by {self.score.spell_gap(abs(forgotten))}."
        )

    def _new_data(self) -> list[str]:
        """Say what kind of new data the scores are for, and what a detector was scored on."""
        experiment, normal = self.experiment, self.score.normal
        text = f"The scores tell what to expect on {experiment.new_data}."
        if experiment.is_ordered and experiment.groups is None and not experiment.test:
            instead = ", in place of the chunk size" if experiment.chunk_size else ""
            text += (
                " The model may score far lower on a new person, machine or recording. To measure "
                "that, name the column that tells them apart with --group COLUMN (groups= in "
                f"Python){instead}."
            )
        if not self.score.of_novelty:
            return [text]
        if normal is None:
            task = (
                "Without labels, all rows count as normal. The detector must accept the held-out "
                "rows, and catch outliers that are made from those rows by adding noise."
            )
        else:
            task = (
                f"The label {normal!r} counts as normal, and the detector learns only from rows "
                "with that label. It must accept the held-out normal rows, and catch the rows with "
                "other labels. If no such rows are held out, it must catch outliers that are made "
                "by adding noise."
            )
        return [text, task]

    def remarks(
        self,
        context: Context,
        twin_score: float,
        tolerance: float,
        setting: str = "in float64 with your settings",
    ) -> list[str]:
        """Say what the scores are for, how the baseline does, and if other settings do better.

        `twin_score` is compared with the baseline, and `setting` says how it was reached.
        """
        score, lines = self.score, self._new_data()
        if not math.isnan(context.baseline):
            baseline = f"{score.baseline_name} scores {score.spell(context.baseline)}"
            least_lead = 0 if score.of_values else LEAST_SKILL * (1 - context.baseline)
            if twin_score - context.baseline > max(tolerance, least_lead):
                lines.append(f"As a baseline, {baseline}.")
            else:
                how = "hardly" if twin_score > context.baseline else "no"
                lines.append(
                    f"This model is {how} better than the baseline: it "
                    f"scores {score.spell(twin_score)} {setting}, and {baseline}."
                )
        best = context.best_float
        if best and context.has_much_better_settings:
            lines.append(
                "Other settings do much better than yours. With "
                f"{self.changes(best.setup.own)}, float64 scores {score.spell(best.score)} instead "
                f"of {score.spell(best.float_score)} (means of {len(best.runs)} runs)."
            )
        return lines

    def lucky_rounding(self, named: Mapping[str, Candidate]) -> list[str]:
        """Explain why a candidate beats float64, if any of the named ones clearly does."""
        ahead = {
            name: each
            for name, each in named.items()
            if each.loss.high < 0 and -each.loss.mean > each.tolerance / 2
        }
        if not ahead:
            return []
        name, best = min(ahead.items(), key=lambda entry: entry[1].loss.mean)
        return [
            f"Rounding beats float64 here: {name} scores {self.score.spell_gap(-best.loss.mean)} "
            "higher. Fewer bits are not more exact. They drop small updates and clip large "
            "weights, which acts like a change of settings that happens to suit these data."
        ]

    def evidence(self, named: Sequence[tuple[Mapping[str, object], Candidate]]) -> pd.DataFrame:
        """Return a table with a row for each candidate, which starts with the given columns."""
        rows = []
        for columns, candidate in named:
            formats = (f"{name} {each}" for name, each in _named_formats(candidate).items())
            rows.append(
                {
                    **columns,
                    "formats": ", ".join(formats) or "-",
                    self.score.name: self.score.spell(candidate.score),
                    "in float64": self.score.spell(candidate.float_score),
                    _loss_heading(self.score): self._loss_range(candidate),
                    "runs": len(candidate.runs),
                    "enough?": is_enough_in_words(candidate),
                }
            )
        return pd.DataFrame(rows)

    @property
    def evidence_note(self) -> str:
        """The sentences that explain the columns of an `evidence` table."""
        return (
            f'The scores are means over the runs. "{_loss_heading(self.score)}" is the 95% '
            "confidence interval of the loss against float64, in which a negative number is a gain."
        )

    def _loss_range(self, candidate: Candidate) -> str:
        """Return the interval of a candidate's loss for a table, such as "-0.2 to 0.8"."""
        loss, number = candidate.loss, self.score.gap_number
        return f"{number(loss.low)} to {number(loss.high)}" if math.isfinite(loss.high) else "-"

    def format_section(
        self, heading: str, formats: Mapping[str, Format], text: str = ""
    ) -> Section:
        """Return a report's table of formats, with the type names that suit the study's chip."""
        chip = self.experiment.target
        in_c = chip is not None and "ram_bytes" in chip.capacity
        listings = {} if in_c else vendor_listings(formats, with_matlab=chip is None)
        return Section(heading, text, table=format_table(formats, in_c), listings=listings)


def rounding_name(mode: str) -> str:
    """Return a rounding mode as it is named in a sentence. Newcomers need not know the default."""
    return "ordinary rounding" if mode == "nearest_even" else f"{mode} rounding"


def is_enough_in_words(candidate: Candidate) -> str:
    """Answer the question "is this precision enough?" for a cell of a table."""
    if candidate.loss.mean == math.inf:
        return "runs fail"
    return {ENOUGH: "yes", TOO_FEW: "no", OPEN: "undecided"}[candidate.verdict]


def _loss_heading(score: Score) -> str:
    """Return the heading of a column of losses, with the unit of the score."""
    if score.is_share:
        return "points lost"
    return "dB lost" if score.in_decibels else "score lost"


def _named_formats(candidate: Candidate) -> dict[str, Format]:
    """Return the formats that a candidate's precision names, under the names that users write.

    A signal that has the same format in all layers appears once, without a layer in its name.
    """
    precision, formats = candidate.setup.precision, candidate.needed_formats
    keys = precision if isinstance(precision, Mapping) else [STORED]
    named = {}
    for role, signals in by_role(named_by(keys, formats, candidate.stored)).items():
        is_in_every_layer = len(signals) > 1 and signals == by_role(formats)[role]
        if is_in_every_layer and len({formats[name] for name in signals}) == 1:
            named[role] = formats[signals[0]]
        else:
            named |= {own_name(name, formats): formats[name] for name in signals}
    return named

"""The result of a sweep: its answers, its tables and its report."""

from __future__ import annotations

import math
import os
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from neurosim.files import RESULTS, write_csv
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section
from neurosim.sentences import counted, listing
from neurosim.study.candidates import Candidate
from neurosim.study.curves import label
from neurosim.study.error_curves import ERRORS_NOTE, plot_errors
from neurosim.study.evidence import ENOUGH, OPEN, TOO_FEW
from neurosim.study.experiment import Experiment
from neurosim.study.result import Result
from neurosim.study.runs import INFERENCE, LEARNING
from neurosim.study.sweep import sweep_plot, tables
from neurosim.study.sweep.findings import Findings
from neurosim.study.sweep.needs import Need, Widths
from neurosim.study.wording import PURPOSES, is_enough_in_words, rounding_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


MOST_ERROR_CURVES = 5
"""The chart of a regressor's error shows at most this many of the precisions."""
NOT_CHECKED = "not checked"
"""The verdict on an undecided word length that got no further seeds, as a shorter one is enough."""


class Variant(NamedTuple):
    """One way to learn or to predict, such as with stochastic rounding or the best settings.

    Attributes
    ----------
    subject : str
        The variant in words, as the start of a sentence.
    widths : Widths
        The word lengths that were run for it.
    """

    subject: str
    widths: Widths


class Sweep(Result):
    """The result of `sweep`. Printing it gives the answers, and then the evidence.

    Attributes
    ----------
    table : DataFrame
        A row for each precision and seed. Its columns are ``precision``, each varied name,
        ``seed``, ``score``, ``float_score``, ``rounded_score``, ``untrained_score``, ``agreement``,
        ``overflows``, ``underflows``, ``units``, ``memory_bits``, ``error``, ``warning``,
        ``formats`` and ``rounded_formats``. With ``pretrain`` it also has ``before_score`` and
        ``forgotten``.
    baseline : float
        The score of always answering the commonest class, or the mean target.
    tolerance : float
        How far a score was allowed to fall below float64's.
    origin : Origin
        The call, the seeds and the method with which the sweep can be repeated.
    """

    def __init__(self, found: Findings, experiment: Experiment, origin: Origin) -> None:
        super().__init__(experiment, found.context.baseline, origin)
        self._found, self._grid, self._points = found, found.grid, found.points[LEARNING]
        self.tolerance, self.table = self._points[0].tolerance, tables.of_runs(found)

    @property
    def summary(self) -> pd.DataFrame:
        """A table with a row for each precision: its mean scores and the interval of its loss."""
        return tables.of_points(self._found)

    def needs(self, purpose: str = "learning") -> dict[str, Need | None]:
        """Return the shortest word length that is shown to be enough, for each curve.

        Parameters
        ----------
        purpose : "learning", "inference" or "tuned"
            With "learning", the model is trained at each word length. With "inference", it is
            trained in float64 and rounded afterwards. "tuned" is like "learning", but float64 and
            each word length get their best settings.

        Returns
        -------
        dict of str to Need
            The key is the rounding mode. In a grid the varied values follow, as in ``"nearest_even,
            epochs=5"``. The value is None if no word length is shown to be enough.
        """
        if purpose not in (*PURPOSES, "tuned"):
            raise ValueError(f"needs takes learning, inference or tuned, not {purpose!r}")
        if purpose == "tuned" and not self._found.tuned:
            raise ValueError("this sweep tuned no settings: give plain word lengths and tune=True")
        curves = self._found.tuned if purpose == "tuned" else self._found.curves(purpose)
        return {curve: widths.need for curve, widths in curves.items()}

    @property
    def conclusion(self) -> list[str]:
        """The answers, the remarks and what each variant needs, as short paragraphs."""
        return super().conclusion + self._findings()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the score against the word length, or a grid as a heat map.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if sweep_plot.is_map(self._grid):
            return sweep_plot.heat_map(figures.axes(ax), self._found, self._score)
        answers = {purpose: each.widths for purpose, each in self._best.items()}
        if self._learner_that_predicts:
            answers.pop(INFERENCE, None)
        return sweep_plot.lines(figures.axes(ax), self._found, answers, self._score)

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `table` as a CSV file, with precisions as the command line takes them.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        spelled = {n: self.table[n].map(label) for n in ("precision", "formats", "rounded_formats")}
        write_csv(path, self.table.assign(**spelled), RESULTS, force)

    @cached_property
    def _variants(self) -> dict[str, list[Variant]]:
        """The ways to learn and to predict, those with the user's own settings first."""
        found = self._found
        variants: dict[str, list[Variant]] = {LEARNING: [], INFERENCE: []}
        for purpose, verb in (LEARNING, "Learning"), (INFERENCE, "Predicting"):
            curves = found.curves(purpose)
            for name, widths in curves.items():
                subject = verb
                if len(curves) > 1:
                    subject += f" with {name}"
                elif found.context.best_float:
                    subject += " with your settings"
                variants[purpose].append(Variant(subject, widths))
        for mode, widths in found.tuned.items():
            if found.context.best_float:
                subject = f"Learning with the best settings and {rounding_name(mode)}"
                variants[LEARNING].append(Variant(subject, widths))
            elif mode not in found.curves(LEARNING):
                variants[LEARNING].append(Variant(f"Learning with {rounding_name(mode)}", widths))
        if found.tuned_inference:
            subject = "Predicting with the best settings"
            variants[INFERENCE].append(Variant(subject, found.tuned_inference))
        return variants

    @cached_property
    def _best(self) -> dict[str, Variant]:
        """For each purpose, the variant with the least memory among those that score well."""
        if not self._has_widths:
            return {}
        best = {}
        for purpose, variants in self._variants.items():
            eligible = [(each, each.widths.answer) for each in variants if each.widths.bits]
            eligible = [(each, answer) for each, answer in eligible if not answer.setup.faults]
            if self._found.context.has_much_better_settings:
                eligible = [
                    (each, answer) for each, answer in eligible if answer.setup.shared
                ] or eligible
            if self._grid.varied and eligible:
                good = max(answer.float_score for _, answer in eligible) - self.tolerance
                eligible = [
                    (each, answer) for each, answer in eligible if answer.float_score >= good
                ]
            if eligible:
                best[purpose], _ = min(eligible, key=lambda pair: pair[1].memory_bytes)
        return best

    @property
    def _learner_that_predicts(self) -> Variant | None:
        """The answer for learning, if it is also the smallest model that can predict."""
        trained, rounded = self._best.get(LEARNING), self._best.get(INFERENCE)
        if not (trained and rounded):
            return trained
        is_smaller = trained.widths.answer.memory_bytes < rounded.widths.answer.memory_bytes
        return trained if is_smaller else None

    @property
    def _has_widths(self) -> bool:
        """Whether the sweep is over word lengths, and not only over other parameters."""
        return not self._grid.varied or any(len(own) > 1 for own in self._grid.curves.values())

    @property
    def _twin_score(self) -> float:
        """The mean score of float64 at the point that has the most runs."""
        return max(self._points, key=lambda each: len(each.runs)).float_score

    def _title(self) -> str:
        if not self._grid.varied:
            return f"How many bits does {self._learner} need?"
        return f"{self._learner}: a sweep of {listing(self._grid.varied).replace('__', ': ')}"

    def _answers(self) -> list[Advice]:
        if all(math.isnan(each.float_score) for each in self._points):
            return [Advice("Training fails in float64 too, so no precision can be judged.")]
        if not self._has_widths:
            passing = sum(each.verdict == ENOUGH for each in self._points)
            share = f"{passing} of the {len(self._points)} combinations"
            return [Advice(f"The score is shown to be within the tolerance of float64 in {share}.")]
        answers = []
        swept = f" for {listing(self._grid.signals)}" if self._grid.signals else ""
        for purpose, opening in PURPOSES.items():
            learner, best = self._learner_that_predicts, self._best.get(purpose)
            if purpose == INFERENCE and learner:
                headline = f"{opening}, use the same model with its {learner.widths.bits} bits."
                text = "Rounding a float64 model is not shown to work with so little memory."
                answers.append(Advice(headline, text))
            elif best:
                headline = f"{opening}, use {best.widths.bits} bits{swept}."
                answers.append(self._advice(headline, best))
            elif self._variants[purpose]:
                subject, widths = self._variants[purpose][0]
                headline = f"{opening}, none of these precisions is shown to be enough."
                answers.append(Advice(headline, widths.sentence(subject, self._words)))
        return answers

    def _advice(self, headline: str, variant: Variant) -> Advice:
        """Return a headline with the formats, the score and the commands of a variant's answer."""
        answer, more = variant.widths.answer, ""
        if answer.setup.shared and not self._grid.varied:
            more = "The sweep chose these settings, and the score of float64 is with its best ones."
        return self._words.advice(headline, answer, more)

    def _remarks(self) -> list[str]:
        lines = []
        if self._best:
            first = next(iter(self._best.values()))
            lines.append(explain(first.widths.answer.formats["weight"]))
        lines.append(self._words.tolerance("A precision counts as enough", self.tolerance))
        lines += self._words.remarks(self._found.context, self._twin_score, self.tolerance)
        gains = [each.float_score - each.figure("untrained_score") for each in self._points]
        if np.less_equal(gains, self.tolerance).all():
            lines.append(
                "The starting weights already score within the tolerance of the trained model. So "
                "even a precision at which the model never learns would count as enough here."
            )
        named = {
            f"{variant.subject[0].lower()}{variant.subject[1:]} at {bits} bits": candidate
            for variants in self._variants.values()
            for variant in variants
            for bits, candidate in variant.widths.candidates.items()
        }
        lines += self._words.lucky_rounding(named)
        failed = self.table.dropna(subset="error")
        if len(failed):
            first_failure = failed.iloc[0]
            lines.append(
                f"{len(failed):,} of {len(self.table):,} runs failed. The first was at precision "
                f"{label(first_failure['precision'])}: {first_failure['error']}."
            )
        return lines

    def _findings(self) -> list[str]:
        """Return a sentence for each variant or, if no word length varies, for each point."""
        if self._has_widths:
            variants = self._variants[LEARNING] + self._variants[INFERENCE]
            return [self._finding(variant) for variant in variants]
        lines, words = [], {ENOUGH: "is enough", OPEN: "is undecided", TOO_FEW: "is not enough"}
        for (given, values), each in zip(self._grid.points, self._points, strict=True):
            where = ", ".join(f"{name}={value}" for name, value in values.items())
            verdict, loss = words[each.verdict], self._words.loss(each)
            lines.append(f"Precision {label(given)} with {where} {verdict}: {loss}.")
        return lines

    def _finding(self, variant: Variant) -> str:
        """Say how many bits a variant needs, and which settings the sweep chose for it."""
        text = variant.widths.sentence(variant.subject, self._words)
        if self._grid.varied or not variant.widths.bits:
            return text
        settings = self._words.changes(variant.widths.answer.setup.settings)
        return f"{text} The settings are {settings}." if settings else text

    def _details(self) -> list[str]:
        return ["\n".join(self._findings())]

    def _overview(self) -> pd.DataFrame:
        columns = {"weight format": [_weight_formats(each) for each in self._points]}
        headings = (LEARNING, "learning", "learn"), (INFERENCE, "predicting", "predict")
        for purpose, activity, verb in headings:
            candidates = self._found.points[purpose]
            columns[activity] = [self._score_and_gain(each) for each in candidates]
            columns[f"enough to {verb}?"] = [
                f"{verdict} ({counted(len(each.runs), 'run')})"
                for verdict, each in zip(self._verdicts(purpose), candidates, strict=True)
            ]
        return pd.DataFrame(tables.names(self._grid)).assign(**columns)

    def _score_and_gain(self, candidate: Candidate) -> str:
        """Return a mean score and its difference from float64's, such as "94.4% (-0.3)"."""
        score, gain = self._score.spell(candidate.score), -candidate.loss.mean
        if not math.isfinite(gain):
            return score
        number = self._score.gap_number(gain)
        return f"{score} (+{number})" if float(number) > 0 else f"{score} ({number})"

    def _overview_note(self) -> str:
        return (
            f"The table gives the mean {self._score.name} with your settings, and in brackets its "
            'difference from float64 on the same seeds. For "learning", the model is trained at '
            'that precision, with the weight format shown. For "predicting", it is trained in '
            "float64 and rounded afterwards. For a plain word length, the binary point is placed "
            "where the model learns best, even if that clips large weights."
            f"{self._verdict_note(LEARNING, INFERENCE)}"
        )

    def _verdict_note(self, *purposes: str) -> str:
        """Explain those verdicts in a table that are neither yes nor no."""
        verdicts = {verdict for purpose in purposes for verdict in self._verdicts(purpose)}
        meanings = {
            "undecided": "the runs do not show whether the loss is within the tolerance",
            NOT_CHECKED: "no further runs were spent, because fewer bits are already enough",
        }
        return "".join(
            f' "{verdict}" means that {meaning}.'
            for verdict, meaning in meanings.items()
            if verdict in verdicts
        )

    def _verdicts(self, purpose: str) -> list[str]:
        """Return, for each point, whether it is enough for a purpose, as a cell of a table."""
        candidates = self._found.points[purpose]
        verdicts = [is_enough_in_words(each) for each in candidates]
        for curve, widths in self._found.curves(purpose).items():
            for bits, number in self._grid.curves[curve].items():
                if widths.bits and bits > widths.bits and candidates[number].verdict != ENOUGH:
                    verdicts[number] = NOT_CHECKED
        return verdicts

    def _sections(self) -> list[Section]:
        note = sweep_plot.MAP_NOTE if sweep_plot.is_map(self._grid) else sweep_plot.CURVES_NOTE
        return [
            Section("The scores at a glance", note, self._figure()),
            *self._error_sections(),
            *self._format_sections(),
            self._variants_section(),
            self._scores_section(LEARNING, "Scores when trained at each precision"),
            self._scores_section(INFERENCE, "Scores when trained in float64 and then rounded"),
            *self._tuned_sections(),
            *self._warning_sections(),
        ]

    def _format_sections(self) -> list[Section]:
        """List every signal's format for each answer, or else for the first undecided length."""
        sections: list[Section] = []
        text = (
            "A signal is a named value in the learner's arithmetic, such as a register or a wire. "
            "You need to name only the formats in the command above. The others follow from them."
        )
        for purpose, best in self._best.items():
            heading = f"The format of every signal, {PURPOSES[purpose].lower()}"
            formats = best.widths.answer.needed_formats
            sections.append(self._words.format_section(heading, formats, "" if sections else text))
        undecided = [each.widths for each in self._variants[LEARNING] if each.widths.contenders]
        if undecided and LEARNING not in self._best:
            bits = undecided[0].contenders[0]
            heading = f"The format of every signal at {bits} bits, which may or may not be enough"
            formats = undecided[0].candidates[bits].formats
            sections.append(self._words.format_section(heading, formats))
        return sections

    def _scores_section(self, purpose: str, heading: str) -> Section:
        """Tabulate the score and the loss of every point, for learning or for inference."""
        named = list(zip(tables.names(self._grid), self._found.points[purpose], strict=True))
        table = self._words.evidence(named).assign(**{"enough?": self._verdicts(purpose)})
        text = f"These runs have your settings. {self._words.evidence_note}"
        return Section(heading, text + self._verdict_note(purpose), table=table)

    def _tuned_sections(self) -> list[Section]:
        """Tabulate the word lengths that were trained with their best settings, if any were."""
        changes, best_float = self._words.changes, self._found.context.best_float
        named = [
            ({"bits": bits, "settings": changes(each.setup.settings) or "yours"}, each)
            for widths in self._found.tuned.values()
            for bits, each in widths.candidates.items()
        ]
        if not (named and best_float):
            return []
        text = (
            "The sweep searched for the best settings of float64, and of each word length near the "
            f"answer. Float64 does best with {changes(best_float.setup.own) or 'your settings'}, "
            "and the losses are measured against that model."
        )
        return [Section("Scores with the best settings", text, table=self._words.evidence(named))]

    def _warning_sections(self) -> list[Section]:
        """Tabulate the first warning at each precision, if training gave any."""
        warned = self.table.dropna(subset="warning")
        if warned.empty:
            return []
        warned = warned.assign(precision=warned["precision"].map(label))
        first = warned.drop_duplicates("precision")[["precision", "warning"]]
        text = "Training gave a warning at these precisions. The table has the first one at each."
        return [Section("Warnings during training", text, table=first)]

    def _variants_section(self) -> Section:
        """Say what each variant needs, with commands for those that are not an answer already."""
        others = [
            self._advice(f"{each.subject}: {each.widths.bits} bits.", each)
            for variants in self._variants.values()
            for each in variants
            if each.widths.bits and not self._grid.varied and each not in self._best.values()
        ]
        return Section("Everything that was tried", "\n\n".join(self._findings()), advice=others)

    def _error_sections(self) -> list[Section]:
        """Draw a regressor's error against time, in float64 and at a few of the precisions."""
        if self._grid.varied or not self._score.of_values:
            return []
        pairs = list(zip(self._grid.points, self._points, strict=True))
        shown = {
            label(point.precision): each.setup.precision
            for point, each in pairs[:: len(pairs) // MOST_ERROR_CURVES + 1]
        }
        draw = partial(plot_errors, self._experiment, shown, self.origin.seeds[0])
        return [Section("Error against time", ERRORS_NOTE, figures.figure_of(draw))]


def _weight_formats(candidate: Candidate) -> str:
    """Return the distinct formats of a candidate's weights, from the first layer to the last."""
    texts = [str(each) for name, each in candidate.formats.items() if name in candidate.tables]
    return ", ".join(dict.fromkeys(texts)) or "-"

"""What a sweep found: its answers, its tables and its report."""

from __future__ import annotations

import math
import os
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from neurosim.files import RESULTS, write_csv
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section
from neurosim.study.candidates import Candidate
from neurosim.study.curves import label
from neurosim.study.error_curves import ERRORS_NOTE, plot_errors
from neurosim.study.experiment import Experiment
from neurosim.study.result import Result
from neurosim.study.runs import INFERENCE, LEARNING
from neurosim.study.sweep import sweep_plot, tables
from neurosim.study.sweep.findings import Findings
from neurosim.study.sweep.needs import Need, Widths
from neurosim.study.wording import PURPOSES, listing, verdict_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Variant(NamedTuple):
    """One way to learn or to predict, in words, and the widths that were run for it."""

    subject: str
    widths: Widths

    @property
    def found(self) -> Candidate:
        """The candidate at the width that is needed."""
        return self.widths.candidates[self.widths.bits or 0]


class Sweep(Result):
    """The result of `sweep`. Printing it gives the answers, and then the evidence.

    Attributes
    ----------
    table : DataFrame
        A row for each precision and seed: ``precision``, each varied name, ``seed``,
        ``score``, ``float_score``, ``rounded_score``, ``untrained_score``, ``agreement``,
        ``overflows``, ``underflows``, ``units``, ``memory_bits``, ``error``, ``warning``, and the
        explicit ``formats`` and ``rounded_formats`` that were run. With ``pretrain`` there are
        ``before_score``, and what was ``forgotten`` on the first rows.
    baseline : float
        The score of always answering the commonest class, or the mean target.
    tolerance : float
    origin : Origin
        What reproduces the sweep.
    """

    def __init__(self, found: Findings, experiment: Experiment, origin: Origin) -> None:
        super().__init__(experiment, found.context.baseline, origin)
        self._found, self._grid, self._points = found, found.grid, found.points[LEARNING]
        self.tolerance, self.table = self._points[0].tolerance, tables.of_runs(found)

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each point, with means over its seeds and the interval of its loss."""
        return tables.of_points(self._found)

    def needs(self, purpose: str = "learning") -> dict[str, Need | None]:
        """Return, for each curve, the narrowest word length shown to be within the tolerance.

        Parameters
        ----------
        purpose : "learning", "inference" or "tuned"
            Whether the model is trained at that width, or only rounded to it afterwards. For
            "tuned", float64 and each width get the best of the settings left at their defaults.

        Returns
        -------
        dict of str to Need
            By rounding mode, followed in a grid by the point, as in ``"nearest_even, epochs=5"``.
            None where no width is shown to be enough.
        """
        if purpose not in (*PURPOSES, "tuned"):
            raise ValueError(f"needs takes learning, inference or tuned, not {purpose!r}")
        if purpose == "tuned" and not self._found.tuned:
            raise ValueError("only a sweep of plain word lengths, with tune=True, is tuned")
        curves = self._found.tuned if purpose == "tuned" else self._found.curves(purpose)
        return {curve: widths.need for curve, widths in curves.items()}

    @property
    def conclusion(self) -> list[str]:
        """What was found, in sentences."""
        return super().conclusion + self._findings()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each curve's score with the tolerance and the answers, or a grid as a heat map.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        if sweep_plot.is_map(self._grid):
            return sweep_plot.heat_map(figures.axes(ax), self._found, self._score)
        answers = {purpose: (each.widths.bits, each.found) for purpose, each in self._best.items()}
        if self._learner_that_predicts:
            answers.pop(INFERENCE, None)
        return sweep_plot.lines(figures.axes(ax), self._found, answers, self._score)

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `table`, with precisions as the command line spells them.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        spelled = {n: self.table[n].map(label) for n in ("precision", "formats", "rounded_formats")}
        write_csv(path, self.table.assign(**spelled), RESULTS, force)

    @cached_property
    def _variants(self) -> dict[str, list[Variant]]:
        """The ways to learn and to predict, those with the user's own settings first."""
        found, variants = self._found, {}
        for purpose in PURPOSES:
            curves = found.curves(purpose)
            variants[purpose] = [
                Variant(purpose.capitalize() + (f" with {name}" if len(curves) > 1 else ""), widths)
                for name, widths in curves.items()
            ]
        for mode, widths in found.tuned.items():
            if found.context.best_float:
                subject = f"Learning with the best settings and {mode} rounding"
                variants[LEARNING].append(Variant(subject, widths))
            elif mode not in found.curves(LEARNING):
                variants[LEARNING].append(Variant(f"Learning with {mode} rounding", widths))
        if found.tuned_inference:
            subject = "Inference with the best settings"
            variants[INFERENCE].append(Variant(subject, found.tuned_inference))
        return variants

    @cached_property
    def _best(self) -> dict[str, Variant]:
        """For each purpose, the variant with the least memory among those that score well."""
        best, context = {}, self._found.context
        for purpose, variants in self._variants.items() if self._has_widths else ():
            shown = [each for each in variants if each.widths.bits and not each.found.setup.faults]
            if context.has_much_better_settings:
                shown = [each for each in shown if each.found.setup.shared] or shown
            if self._grid.varied and shown:
                good = max(each.found.float_score for each in shown) - self.tolerance
                shown = [each for each in shown if each.found.float_score >= good]
            if shown:
                best[purpose] = min(shown, key=lambda each: each.found.memory_bytes)
        return best

    @property
    def _learner_that_predicts(self) -> Variant | None:
        """The answer for learning, if no rounded model is shown to do with as few bits."""
        trained, rounded = self._best.get(LEARNING), self._best.get(INFERENCE)
        is_narrower = (
            trained and rounded and trained.found.memory_bytes < rounded.found.memory_bytes
        )
        return trained if is_narrower or not rounded else None

    @property
    def _has_widths(self) -> bool:
        return not self._grid.varied or any(len(own) > 1 for own in self._grid.curves.values())

    @property
    def _twin_score(self) -> float:
        return max(self._points, key=lambda each: len(each.runs)).float_score

    def _title(self) -> str:
        if not self._grid.varied:
            return f"How many bits does {self._learner} need?"
        return f"{self._learner}: a sweep of {listing(self._grid.varied).replace('__', ': ')}"

    def _answers(self) -> list[Advice]:
        if all(math.isnan(each.float_score) for each in self._points):
            return [Advice("Training fails in float64 too, so no precision can be judged.")]
        if not self._has_widths:
            holding = sum(verdict_of(each) == "enough" for each in self._points)
            count = f"{holding} of the {len(self._points)} points"
            return [Advice(f"The score is shown to keep up with float64 at {count}.")]
        answers, swept = [], f" for {listing(self._grid.signals)}" if self._grid.signals else ""
        for purpose, opening in PURPOSES.items():
            if purpose == INFERENCE and (learner := self._learner_that_predicts):
                headline = f"{opening}, use the same model with its {learner.widths.bits} bits."
                answers.append(Advice(headline, "Rounding a float64 model would take more bits."))
            elif best := self._best.get(purpose):
                headline = f"{opening}, use {best.widths.bits} bits{swept}."
                answers.append(self._words.advice(headline, best.found))
            elif self._variants[purpose]:
                subject, widths = self._variants[purpose][0]
                headline = f"{opening}, none of these precisions is shown to be enough."
                answers.append(Advice(headline, widths.sentence(subject, self._words)))
        return answers

    def _remarks(self) -> list[str]:
        gap = self._score.spell_gap(self.tolerance)
        lines = [f"A precision is enough if it is shown to lose at most {gap} against float64."]
        if self._best:
            lines.insert(0, explain(next(iter(self._best.values())).found.formats["weight"]))
        lines += self._words.remarks(self._found.context, self._twin_score, self.tolerance)
        gains = [each.float_score - each.figure("untrained_score") for each in self._points]
        if np.less_equal(gains, self.tolerance).all():
            lines.append(
                "Training adds no more than the tolerance here, so a datapath that never learns "
                "would pass too."
            )
        named = {
            f"{variant.subject[0].lower()}{variant.subject[1:]} at {bits} bits": candidate
            for variants in self._variants.values()
            for variant in variants
            for bits, candidate in variant.widths.candidates.items()
        }
        lines += self._words.lucky_rounding(named)
        if len(failed := self.table.dropna(subset="error")):
            lines.append(
                f"{len(failed):,} of {len(self.table):,} runs failed. The first, at precision "
                f"{label(failed.iloc[0]['precision'])}: {failed.iloc[0]['error']}."
            )
        return lines

    def _findings(self) -> list[str]:
        """Return a sentence for each variant, or in a grid without widths for each point."""
        if self._has_widths:
            variants = self._variants[LEARNING] + self._variants[INFERENCE]
            return [widths.sentence(subject, self._words) for subject, widths in variants]
        lines, words = [], {"enough": "holds", "undecided": "is undecided"}
        for (given, values), each in zip(self._grid.points, self._points, strict=True):
            where = ", ".join(f"{name}={value}" for name, value in values.items())
            verdict = words.get(verdict_of(each), "fails")
            lines.append(
                f"Precision {label(given)} with {where} {verdict}: {self._words.loss(each)}."
            )
        return lines

    def _details(self) -> list[str]:
        return ["\n".join(self._findings())]

    def _overview(self) -> pd.DataFrame:
        spell, trained, rounded = self._score.spell, self._points, self._found.points[INFERENCE]
        columns = {
            "weights": [_weight_formats(each) for each in trained],
            "learning": [spell(each.score) for each in trained],
            "float64": [spell(each.float_score) for each in trained],
            "runs": [len(each.runs) for each in trained],
            "to learn": self._verdicts(LEARNING),
            "rounded after": [spell(each.score) for each in rounded],
            "to predict": self._verdicts(INFERENCE),
        }
        return pd.DataFrame(tables.names(self._grid)).assign(**columns)

    def _verdicts(self, purpose: str) -> list[str]:
        """Return each point's verdict. Words wider than the answer get no further seeds."""
        verdicts = [verdict_of(each) for each in self._found.points[purpose]]
        for curve, widths in self._found.curves(purpose).items():
            for bits, number in self._grid.curves[curve].items():
                if widths.bits and bits > widths.bits and verdicts[number] != "enough":
                    verdicts[number] = "not pursued"
        return verdicts

    def _sections(self) -> list[Section]:
        note = sweep_plot.MAP_NOTE if sweep_plot.is_map(self._grid) else sweep_plot.CURVES_NOTE
        sections = [Section("Scores", note, self._figure()), *self._error_sections()]
        for purpose, best in self._best.items():
            heading = f"The format of every signal, {PURPOSES[purpose].lower()}"
            text = "The signals that the command does not name follow from those that it does."
            sections.append(self._words.format_section(heading, best.found.needed_formats, text))
        open_widths = [each.widths for each in self._variants[LEARNING] if each.widths.contenders]
        if open_widths and LEARNING not in self._best:
            bits = open_widths[0].contenders[0]
            heading = f"The format of every signal at {bits} bits, which is undecided"
            formats = open_widths[0].candidates[bits].formats
            sections.append(self._words.format_section(heading, formats))
        sections.append(self._other_variants())
        for purpose, heading in (
            (LEARNING, "Trained at each precision"),
            (INFERENCE, "Trained in float64, and then rounded"),
        ):
            named = list(zip(tables.names(self._grid), self._found.points[purpose], strict=True))
            text = "These runs have the settings that you gave."
            table = self._words.evidence(named).assign(verdict=self._verdicts(purpose))
            sections.append(Section(heading, text, table=table))
        tuned = [
            (
                {"bits": bits, "settings": self._words.changes(each.setup.settings) or "as given"},
                each,
            )
            for widths in self._found.tuned.values()
            for bits, each in widths.candidates.items()
        ]
        if tuned and (best_float := self._found.context.best_float):
            settings = self._words.changes(best_float.setup.own) or "the settings that you gave"
            text = f"Float64 and each width got the same search. Float64 does best with {settings}."
            table = self._words.evidence(tuned)
            sections.append(Section("Trained with the best settings", text, table=table))
        warned = self.table.dropna(subset="warning")
        if len(warned):
            first = warned.assign(precision=warned["precision"].map(label))
            first = first.drop_duplicates("precision")[["precision", "warning"]]
            sections.append(
                Section("Warnings", "This is the first at each precision.", table=first)
            )
        return sections

    def _other_variants(self) -> Section:
        others = [
            self._words.advice(f"{each.subject}: {each.widths.bits} bits.", each.found)
            for variants in self._variants.values()
            for each in variants
            if each.widths.bits and not self._grid.varied and each not in self._best.values()
        ]
        return Section("All variants", "\n\n".join(self._findings()), advice=others)

    def _error_sections(self) -> list[Section]:
        """Draw a regressor's error against time, in float64 and at a few of the precisions."""
        if self._grid.varied or not self._score.of_values:
            return []
        pairs = list(zip(self._grid.points, self._points, strict=True))
        shown: dict[str, Any] = {
            label(point.precision): each.setup.precision
            for point, each in pairs[:: len(pairs) // 5 + 1]
        }
        draw = partial(plot_errors, self._experiment, shown, self.origin.seeds[0])
        return [Section("Error against time", ERRORS_NOTE, figures.figure_of(draw))]


def _weight_formats(candidate: Candidate) -> str:
    """Return the formats of the learned tables in the order of a step, each format once."""
    forms = [str(form) for name, form in candidate.formats.items() if name in candidate.tables]
    return ", ".join(dict.fromkeys(forms)) or "-"

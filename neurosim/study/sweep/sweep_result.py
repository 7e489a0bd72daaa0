"""What a sweep found: its table, its conclusion, its plot and its report."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from neurosim.files import RESULTS, write_csv
from neurosim.formats.vendors import signal_table
from neurosim.reports import figures
from neurosim.reports.report import Origin, Section, cell, in_notebook, text_table, write_report
from neurosim.study import curves
from neurosim.study.error_curves import ERRORS_NOTE, plot_errors
from neurosim.study.evidence import COVERAGE, ENOUGH, OPEN
from neurosim.study.experiment import Experiment, adaptation_sentence
from neurosim.study.sweep import sweep_plot
from neurosim.study.sweep.needs import Ladder, Need
from neurosim.study.sweep.runs import PURPOSES, Runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEGEND = (
    "Scores are means over a row's seeds. score: trained at this precision. rounded: trained in "
    "float64 and rounded afterwards. untrained: the starting weights. loss from, to: the interval "
    "of float64's score less this one. agreement: with the answers of float64. overflows: in all "
    "runs together. memory bits: of all that is learned. With pretraining, before: the score "
    "before adapting, and forgotten: what adapting loses on the rows of the pretraining."
)


class Sweep:
    """The result of `sweep`. Printing it gives the summary and the conclusion.

    Attributes
    ----------
    table : DataFrame
        A row for each precision and seed: ``precision``, each varied name, ``seed``,
        ``score``, ``float_score``, ``rounded_score``, ``untrained_score``, ``agreement``,
        ``overflows``, ``underflows``, ``units``, ``memory_bits``, ``error`` and ``warning``. With
        ``pretrain`` there are ``before_score``, and what was ``forgotten`` on the first rows.
    origin : Origin
        What reproduces it.
    """

    def __init__(
        self, runs: Runs, tuned: dict[str, Ladder], experiment: Experiment, origin: Origin
    ) -> None:
        self.tolerance, self.origin, self._runs, self._tuned = runs.tolerance, origin, runs, tuned
        self._name, self._score_name = type(experiment.model).__name__, experiment.score_name
        self._experiment = experiment
        self._points, self._varied = runs.grid.points, list(runs.grid.varied)
        each = [point for point, own in zip(self._points, runs.by_point, strict=True) for _ in own]
        table = pd.DataFrame([run for own in runs.by_point for run in own])
        self.table = table.drop(columns=["formats", "rounded_formats"])
        for name in reversed(self._varied):
            self.table.insert(0, name, [point.values[name] for point in each])
        self.table.insert(0, "precision", pd.Series([p.precision for p in each], dtype=object))

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each point, with means over its seeds and the interval of its loss."""
        runs = self._runs
        columns: dict[str, Any] = {"precision": [curves.label(p.precision) for p in self._points]}
        columns |= {name: [str(p.values[name]) for p in self._points] for name in self._varied}
        columns["seeds"] = list(map(len, runs.by_point))
        columns |= {"score": runs.means("score"), "float64": runs.means("float_score")}
        ends = np.array([runs.loss(number)[1:3] for number in range(len(self._points))])
        columns["loss from"], columns["to"] = np.where(np.isfinite(ends), ends, np.nan).T.round(3)
        names = {"rounded": "rounded_score", "untrained": "untrained_score"}
        columns |= {name: runs.means(column) for name, column in names.items()}
        if "forgotten" in self.table:
            del columns["untrained"]
            columns |= {"before": runs.means("before_score"), "forgotten": runs.means("forgotten")}
        columns["agreement"] = runs.means("agreement")
        columns["overflows"] = [sum(run["overflows"] for run in own) for own in runs.by_point]
        for name in "units", "memory_bits":
            columns[name.replace("_", " ")] = pd.array(runs.means(name).round(), "Int64")
        if any(failed := [sum(bool(run["error"]) for run in own) for own in runs.by_point]):
            columns["failed runs"] = failed
        return pd.DataFrame(columns)

    def needs(self, purpose: str = "learning") -> dict[str, Need | None]:
        """Return, for each curve, the narrowest word length shown to be within the tolerance.

        Parameters
        ----------
        purpose : "learning", "inference" or "tuned"
            Whether the model is trained at that width, only rounded to it afterwards, or trained
            with the best learning rate for it.

        Returns
        -------
        dict of str to Need
            By rounding mode, followed in a grid by the point, as in ``"nearest_even, epochs=5"``.
            None where no width is shown to be enough.
        """
        if purpose not in (*PURPOSES, "tuned"):
            raise ValueError(f"needs takes learning, inference or tuned, not {purpose!r}")
        if purpose == "tuned" and not self._tuned:
            raise ValueError("only a sweep of plain word lengths, with tune=True, is tuned")
        ladders = self._tuned if purpose == "tuned" else self._runs.ladders(purpose)
        return {curve: ladder.need for curve, ladder in ladders.items()}

    @property
    def conclusion(self) -> list[str]:
        """What was found, in sentences."""
        twins, starts = self._runs.means("float_score"), self._runs.means("untrained_score")
        if np.isnan(twins).all():
            return [
                "Training fails in float64 too, so no precision can be judged.",
                *self._errors(),
            ]
        lines = ["Each point is set against float64 with the same parameters."]
        if self._runs.grid.shares_twin:
            most = np.argmax(list(map(len, self._runs.by_point)))
            untrained = "" if np.isnan(starts[most]) else f", and {cell(starts[most])} untrained"
            lines = [f"The {self._score_name} is {cell(twins[most])} in float64{untrained}."]
        lines.append(f"To stay within {self.tolerance:g} of that:")
        has_widths = any(len(members) > 1 for members in self._runs.grid.curves().values())
        lines += self._widths() if has_widths or not self._varied else self._limits()
        lines += self._adaptation()
        if (twins - starts <= self.tolerance).all():
            lines.append(
                "Training adds no more than the tolerance here, so a datapath that never learns "
                "would pass too."
            )
        return [*lines, COVERAGE, *self._errors()]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each curve's score with its interval, or a grid of two dimensions as a heat map.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        if sweep_plot.is_map(self._runs):
            return sweep_plot.heat_map(figures.axes(ax), self._runs, self._score_name)
        return sweep_plot.lines(figures.axes(ax), self._runs, self._tuned, self._score_name)

    def report(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the conclusion, the plot and the tables as one self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier report.
        """
        note = sweep_plot.MAP_NOTE if sweep_plot.is_map(self._runs) else sweep_plot.CURVES_NOTE
        sections = [
            Section("Scores", note, figure=figures.figure_of(self.plot)),
            *self._error_sections(),
            Section("Summary", LEGEND, table=self.summary),
        ]
        ladders = {} if self._varied else self._runs.ladders("learning")
        for mode, ladder in self._tuned.items():
            if ladder.need and "learning_rate" in ladder.need.parameters:
                ladders[f"{mode}, with the best rate"] = ladder
        for curve, ladder in ladders.items():
            for rung in ladder.contenders[-1:]:
                heading = f"The signals for learning at {rung.bits} bits ({curve})"
                note = "Where the seeds differ, the widest format is shown."
                sections.append(Section(heading, note, table=signal_table(rung.widest)))
        warned = self.table.dropna(subset="warning").assign(
            precision=lambda table: table["precision"].map(curves.label)
        )
        if len(warned):
            first = warned.drop_duplicates("precision")[["precision", "seed", "warning"]]
            sections.append(Section("Warnings", "The first at each precision.", table=first))
        swept = " and ".join(self._varied).replace("__", ": ") or "precision"
        title = f"{self._name}: a sweep of {swept}"
        write_report(path, title, self.conclusion, sections, self.origin, force)

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `table`, with precisions as the command line spells them.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        write_csv(
            path,
            self.table.assign(precision=self.table["precision"].map(curves.label)),
            RESULTS,
            force,
        )

    def _repr_html_(self) -> str:
        return in_notebook(self.conclusion, figures.figure_of(self.plot), self.summary)

    def __repr__(self) -> str:
        return "\n".join([text_table(self.summary), "", *self.conclusion])

    def _widths(self) -> list[str]:
        learning, inference = (self._runs.ladders(purpose) for purpose in PURPOSES)
        lines = []
        for curve, ladder in learning.items():
            suffix = f" with {curve}" * (len(learning) > 1)
            lines.append(ladder.sentence(f"Learning{suffix}", ("accumulator", "rate")))
            lines.append(inference[curve].sentence(f"Inference{suffix}", ("accumulator",)))
        for mode, ladder in self._tuned.items():
            if any("learning_rate" in rung.parameters for rung in ladder.rungs):
                lines.append(ladder.sentence(f"Learning with {mode} and the best rate"))
            elif mode not in learning:
                lines.append(ladder.sentence(f"Learning with {mode}"))
        return lines

    def _adaptation(self) -> list[str]:
        """Say what adapting does at each width that is needed, if the models were pretrained."""
        lines, runs = [], self._runs
        for curve, need in self.needs().items() if "forgotten" in self.table else ():
            if need:
                point = runs.grid.curves()[curve][need.bits]
                means = (runs.means(name)[point] for name in ("score", "before_score", "forgotten"))
                lines.append(
                    adaptation_sentence(f"At {need.bits} bits ({curve}) the score", *means)
                )
        return lines

    def _error_sections(self) -> list[Section]:
        """Draw a regressor's error against time, in float64 and at a few of the precisions."""
        if self._varied or not is_regressor(self._experiment.model):
            return []
        shown = [None, *(p.precision for p in self._points[:: len(self._points) // 5 + 1])]
        draw = partial(plot_errors, self._experiment, shown, self.origin.seeds[0])
        return [Section("Error against time", ERRORS_NOTE, figures.figure_of(draw))]

    def _limits(self) -> list[str]:
        lines, words = [], {ENOUGH: "holds", OPEN: "is undecided"}
        for number, (given, values) in enumerate(self._points):
            loss = self._runs.loss(number)
            verdict = loss.verdict(self.tolerance)
            where = ", ".join(f"{name}={value}" for name, value in values.items())
            advice = f"; {loss.advice(self.tolerance)}" if verdict == OPEN else ""
            subject = f"Precision {curves.label(given)} with {where}"
            lines.append(f"{subject} {words.get(verdict, 'fails')}: {loss}{advice}.")
        return lines

    def _errors(self) -> list[str]:
        failed = self.table.dropna(subset="error")
        if failed.empty:
            return []
        first = failed.iloc[0]
        return [
            f"{len(failed):,} of {len(self.table):,} runs failed. The first, at precision "
            f"{curves.label(first['precision'])}: {first['error']}."
        ]

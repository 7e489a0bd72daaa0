"""What a sweep found: its table, its conclusion, its plot and its report."""

from __future__ import annotations

import os
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from neurosim.io.writing import RESULTS, write_csv
from neurosim.numerics.notation import Format, parse_format
from neurosim.numerics.precision import Precision
from neurosim.study import curves, figures
from neurosim.study.experiment import Experiment
from neurosim.study.report import Origin, Section, cell, text_table, write_report
from neurosim.study.spellings import signal_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# For each purpose, the columns of its scores and formats, and the signals worth a mention.
PURPOSES = {
    "learning": ("score", "formats", ("accumulator", "rate")),
    "inference": ("rounded_score", "rounded_formats", ("accumulator",)),
}
LEGEND = (
    "Scores are means over the seeds. score: trained at this precision. rounded: trained in "
    "float64 and rounded afterwards. untrained: the starting weights. agreement: with the answers "
    "of float64. overflows: in all runs together."
)


class Point(NamedTuple):
    """A precision, and the value of the varied parameter if there is one."""

    precision: Precision
    value: Any


class Need(NamedTuple):
    """The narrowest word length of a curve that does, with each signal's widest format there."""

    bits: int
    formats: dict[str, Format]


class Sweep:
    """The result of `sweep`. Printing it gives the summary and the conclusion.

    Attributes
    ----------
    table : DataFrame
        A row for each precision and seed: ``precision``, the varied parameter if any, ``seed``,
        ``score``, ``float_score``, ``rounded_score``, ``untrained_score``, ``agreement``,
        ``overflows``, ``underflows``, ``error`` and ``warning``.
    origin : Origin
        What reproduces it.
    """

    def __init__(
        self,
        points: list[Point],
        runs: pd.DataFrame,
        varied: str,
        tolerance: float,
        experiment: Experiment,
        origin: Origin,
    ) -> None:
        self.varied, self.tolerance, self.origin = varied, tolerance, origin
        self._name, self._score_name = type(experiment.model).__name__, experiment.score_name
        self._points, self._runs = points, runs
        self._places = curves.places([point.precision for point in points])
        each = [point for point in points for _ in origin.seeds]
        self.table = runs.drop(columns=["formats", "rounded_formats"])
        if varied:
            self.table.insert(0, varied, [point.value for point in each])
        self.table.insert(0, "precision", pd.Series([p.precision for p in each], dtype=object))

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each precision, with means over the seeds."""
        columns: dict[str, Any] = {"precision": [curves.label(p.precision) for p in self._points]}
        if self.varied:
            columns[self.varied] = [str(point.value) for point in self._points]
        names = {"score": "score", "float_score": "float64", "rounded_score": "rounded"}
        names |= {"untrained_score": "untrained", "agreement": "agreement"}
        columns |= {name: self._means(column) for column, name in names.items()}
        columns["overflows"] = self._by_point("overflows").sum(axis=1)
        if (failed := pd.notna(self._by_point("error")).sum(axis=1)).any():
            columns["failed runs"] = failed
        return pd.DataFrame(columns)

    def needs(self, purpose: str = "learning") -> dict[str, Need | None]:
        """Return, for each curve, the narrowest word length within the tolerance, or None.

        Parameters
        ----------
        purpose : "learning" or "inference"
            Whether the model is trained at that width, or only rounded to it afterwards.

        Returns
        -------
        dict of str to Need
            With the `bits` and the `formats` that go with them.
        """
        if purpose not in PURPOSES or self.varied:
            raise ValueError("needs takes learning or inference, in a sweep of precisions alone")
        scores, formats, _ = PURPOSES[purpose]
        twins = self._by_point("float_score")
        losses = (twins - self._by_point(scores))[:, np.isfinite(twins[0])]
        needs: dict[str, Need | None] = {}
        for curve, (widths, rows) in self._curves().items():
            first = curves.narrowest(losses[rows], self.tolerance) if losses.size else None
            found = [] if first is None else self._by_point(formats)[rows[first]]
            needs[curve] = None if first is None else Need(widths[first], _widest(found))
        return needs

    @property
    def conclusion(self) -> list[str]:
        """What was found, in sentences."""
        twin, start = self._means("float_score")[0], self._means("untrained_score")[0]
        if np.isnan(twin):
            return [
                "Training fails in float64 too, so no precision can be judged.",
                *self._errors(),
            ]
        untrained = "" if np.isnan(start) else f", and {cell(start)} untrained"
        lines = [f"The {self._score_name} is {cell(twin)} in float64{untrained}."]
        lines += self._limits() if self.varied else self._widths()
        if twin - start <= self.tolerance:
            lines.append(
                "Training adds no more than the tolerance here, so a datapath that never learns "
                "would pass too."
            )
        return lines + self._errors()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the mean score of each curve, with its range over the seeds.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        ax = figures.axes(ax)
        lines = self._curves()
        for index, (curve, (across, rows)) in enumerate(lines.items()):
            scores, shade = self._by_point("score")[rows], figures.color(index)
            name = figures.plain(curve) if len(lines) > 1 else "trained at this precision"
            ax.plot(across, self._means("score")[rows], "o-", color=shade, label=name)
            ends = np.fmin.reduce(scores, axis=1), np.fmax.reduce(scores, axis=1)
            ax.vlines(across, *ends, color=shade, alpha=0.35, linewidth=2)
            ax.plot(across, self._means("rounded_score")[rows], "x--", color=shade, alpha=0.6)
        shade = figures.FAINT if len(lines) > 1 else figures.color(0)
        ax.plot([], [], "x--", color=shade, alpha=0.6, label="rounded only after training")
        twin, start = self._means("float_score")[0], self._means("untrained_score")[0]
        if np.isfinite(twin):
            ax.axhline(twin, color=figures.INK, linewidth=1, label="float64")
        if np.isfinite(start):
            ax.axhline(start, color=figures.FAINT, linestyle=":", label="untrained")
        if not self.varied:
            ax.set_xticks(sorted({bits for across, _ in lines.values() for bits in across}))
        across_name = self.varied.replace("__", ": ") or "word length in bits"
        return figures.finish(ax, across_name, self._score_name)

    def report(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the conclusion, the plot and the tables as one self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier report.
        """
        note = "Points are means, and bars span the seeds."
        sections = [
            Section("Scores", note, figure=figures.figure_of(self.plot)),
            Section("Summary", LEGEND, table=self.summary),
        ]
        for curve, need in ({} if self.varied else self.needs()).items():
            if need:
                heading = f"The signals for learning at {need.bits} bits ({curve})"
                note = "Where the seeds differ, the widest format is shown."
                sections.append(Section(heading, note, table=signal_table(need.formats)))
        warned = self.table.dropna(subset="warning").assign(
            precision=lambda table: table["precision"].map(curves.label)
        )
        if len(warned):
            first = warned.drop_duplicates("precision")[["precision", "seed", "warning"]]
            sections.append(Section("Warnings", "The first at each precision.", table=first))
        title = f"{self._name}: a sweep of {self.varied.replace('__', ': ') or 'precision'}"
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

    def __repr__(self) -> str:
        return "\n".join([text_table(self.summary), "", *self.conclusion])

    def _by_point(self, column: str) -> np.ndarray:
        return self._runs[column].to_numpy().reshape(len(self._points), -1)

    def _means(self, column: str) -> np.ndarray:
        return pd.DataFrame(self._by_point(column)).mean(axis=1).to_numpy()

    def _curves(self) -> dict[str, tuple[list[Any], list[int]]]:
        """Return each curve's positions across the plot, and its points' rows."""
        members: dict[str, dict[Any, int]] = {}
        numeric = all(isinstance(point.value, Real) for point in self._points)
        for row, (point, place) in enumerate(zip(self._points, self._places, strict=True)):
            if self.varied:
                across = point.value if numeric else figures.plain(point.value)
                members.setdefault(curves.label(point.precision), {})[across] = row
            elif place.bits:
                members.setdefault(place.curve, {})[place.bits] = row
        if numeric or not self.varied:
            members = {curve: dict(sorted(rows.items())) for curve, rows in members.items()}
        return {curve: (list(rows), list(rows.values())) for curve, rows in members.items()}

    def _widths(self) -> list[str]:
        lines, members = [f"To stay within {self.tolerance:g} of that:"], self._curves()
        needs = {purpose: self.needs(purpose) for purpose in PURPOSES}
        for curve, (widths, _) in members.items():
            for purpose, (_, _, mentioned) in PURPOSES.items():
                subject = purpose.capitalize() + f" with {curve}" * (len(members) > 1)
                if (need := needs[purpose][curve]) is None:
                    lines.append(f"{subject}: {widths[-1]} bits are not enough.")
                    continue
                formats = need.formats
                others = [f"{n} {formats[n].bits} bits" for n in mentioned if n in formats]
                bits = f"{need.bits} bits" + " or fewer" * (need.bits == widths[0] > 2)
                beside = f" ({', '.join(others)})" * bool(others)
                lines.append(f"{subject} needs {bits}{beside}.")
        return lines

    def _limits(self) -> list[str]:
        within = self._means("float_score") - self._means("score") <= self.tolerance + 1e-12
        lines = []
        for curve, (_, rows) in self._curves().items():
            good = ", ".join(str(self._points[row].value) for row in rows if within[row])
            where = f"{self.varied} = {good}" if good else f"no {self.varied} that was tried"
            lines.append(f"At precision {curve} it stays within {self.tolerance:g} for {where}.")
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


def _widest(runs: Any) -> dict[str, Format]:
    parsed = [{name: parse_format(text) for name, text in run.items()} for run in runs if run]
    return {name: max((run[name] for run in parsed), key=lambda f: f.bits) for name in parsed[0]}

"""What `design` found: its model, its files and its report."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import clone, is_classifier

from neurosim import files
from neurosim.formats.vendors import signal_table
from neurosim.hardware.c import export_c
from neurosim.hardware.chips.resources import WORDS, Resources
from neurosim.hardware.chips.targets import FPGA
from neurosim.hardware.chips.tools import MissingToolError, run
from neurosim.hardware.verilog import export_verilog
from neurosim.hardware.writing import planned
from neurosim.reports import figures
from neurosim.reports.python_text import spell
from neurosim.reports.report import Origin, Section, cell, in_notebook, write_report
from neurosim.saving import save
from neurosim.saving.archive import MODEL
from neurosim.study.design.candidates import Budget
from neurosim.study.design.field_rate import slow_down
from neurosim.study.experiment import Experiment, Trial
from neurosim.training.warnings import collect_faults

SELF_TEST_ROWS, MOST_CYCLES = 200, 200_000
FRONT_NOTE = (
    "Each dot is a model that the search tried, with its score on rows that the search held out. "
    "Hollow ones do not fit. The star is the choice."
)


def check_folder(folder: str | os.PathLike, is_fpga: bool, force: bool) -> None:
    """Refuse a folder in which a design would replace a file of the user's."""
    endings = (".v", "_tb.v") if is_fpga else (".h", ".c", "_test.c")
    planned(folder, "model", dict.fromkeys(endings, ""), force)
    files.check(Path(folder, "model.npz"), MODEL, force)
    files.check(Path(folder, "report.html"), files.REPORT, force)


class ChipDesign:
    """The result of `design`. Printing it gives the conclusion.

    Attributes
    ----------
    model : Learner
        Fitted, on all rows but those that confirm it. Its ``learning_rate`` is the one to go on at.
    score : float
        On those.
    resources : Resources
        Measured where the tools are installed, and else estimated.
    budget : dict of str to int
    table : DataFrame
        Each ``learner`` and ``model`` that was tried, its ``memory_bytes``, its ``score`` in the
        search, and whether it ``fits``.
    self_test : str
        What became of the self-test, once `export` has been called.
    origin : Origin
    """

    def __init__(
        self,
        trial: Trial,
        whole: Experiment,
        taken: Resources,
        budget: Budget,
        table: pd.DataFrame,
        origin: Origin,
    ) -> None:
        self.model, self.score, self.resources = trial.model, trial.score, taken
        self.budget, self.table, self.origin = budget.limits, table, origin
        self.self_test = "No self-test has been run."
        self._trial, self._whole, self._lanes = trial, whole, budget.lanes
        seen, self._rows, labels, truth = whole.split(trial.seed)
        self._as_trained = clone(self.model)
        self._going_on = slow_down(self.model, seen, labels)
        self._truth = np.asarray(truth)

    @property
    def front(self) -> pd.DataFrame:
        """For each learner, the models that no smaller one of its kind outscored."""
        earlier = self.table.groupby("learner")["score"].transform(lambda s: s.cummax().shift())
        return self.table[~(self.table["score"] <= earlier)].reset_index(drop=True)

    @property
    def conclusion(self) -> list[str]:
        """What was found, in sentences."""
        rows, interval = len(self._rows), ""
        if self._whole.score_name == "accuracy":
            low, high = binomtest(round(self.score * rows), rows).proportion_ci(method="wilson")
            interval = f" ({low:.3f} to {high:.3f} in 95% of such samples)"
        return [
            f"The design is {spell(self._as_trained)}.",
            f"Its {self._whole.score_name} is {cell(self.score)}{interval}, on {rows:,} rows that "
            "neither its training nor its choice has seen.",
            *self._going_on,
            f"{self.resources}.",
            *self._trial.faults,
        ]

    def export(self, folder: str | os.PathLike, *, force: bool = False) -> list[Path]:
        """Write the saved model, its C or Verilog, the self-test and the report.

        The self-test is run, if a C compiler or Icarus Verilog is installed.

        Parameters
        ----------
        folder : str or path-like
        force : bool, default False
            Whether to replace files that are not earlier outputs.

        Returns
        -------
        list of Path
        """
        is_fpga = isinstance(self.resources.target, FPGA)
        check_folder(folder, is_fpga, force)
        count = min(
            SELF_TEST_ROWS, MOST_CYCLES // (self.resources.learn_cycles or 1) + 1, len(self._rows)
        )
        known = (
            np.isin(self._truth, self.model.classes_) if is_classifier(self.model) else slice(None)
        )
        test = self._rows[known][:count], self._truth[known][:count]
        with collect_faults():
            if is_fpga:
                paths = export_verilog(
                    self.model, folder, lanes=self._lanes, test=test, force=force
                )
            else:
                paths = export_c(self.model, folder, test=test, force=force)
        self.self_test = _run_self_test(paths, len(test[0]))
        save(self.model, saved := Path(folder, "model.npz"), force=force)
        self.report(report := Path(folder, "report.html"), force=force)
        return [saved, *paths, report]

    def plot(self, ax: Any = None) -> Any:
        """Draw score against memory for each learner.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        ax, front = figures.axes(ax), self.front
        for index, (learner, own) in enumerate(self.table.groupby("learner")):
            shade, best = figures.color(index), front[front["learner"] == learner]
            faces = np.where(own["fits"], shade, "none")
            ax.scatter(own["memory_bytes"], own["score"], 22, facecolors=faces, edgecolors=shade)
            ax.step(best["memory_bytes"], best["score"], where="post", color=shade, label=learner)
        unseeded = spell(clone(self._as_trained).set_params(random_state=None))
        chosen = self.table[self.table["model"] == unseeded][:1]
        ax.scatter(
            chosen["memory_bytes"], chosen["score"], 240, "none", "*", edgecolors=figures.INK
        )
        if ram := self.budget.get("ram_bytes"):
            ax.axvline(ram, color=figures.FAINT, linestyle="--", label="budget")
        ax.set_xscale("log")
        return figures.finish(
            ax, "bytes of RAM" if ram else "bytes of weights", self._whole.score_name
        )

    def report(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the conclusion, the picture and the tables as one self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier report.
        """
        taken = [
            (WORDS[n], cell(v), cell(self.budget.get(n))) for n, v in self.resources.figures.items()
        ]
        source = self.resources.source
        verified = [
            "The score is the bit-true simulator's.",
            self.self_test,
            "The resources are estimated by formula, as the chip's tools are not installed."
            if source == "formula"
            else f"The resources are measured by {source}.",
            "Nothing has run on a real chip.",
        ]
        sections = [
            Section("Score against memory", FRONT_NOTE, figures.figure_of(self.plot)),
            Section(
                "Resources", table=pd.DataFrame(taken, columns=["resource", "taken", "budget"])
            ),
            Section("What was verified by what", "\n\n".join(verified)),
            Section("Formats", table=signal_table(self.model.precision_)),
        ]
        if is_classifier(self.model):
            counts = pd.crosstab(self._truth, self._trial.predictions).rename(columns=str)
            confusion = counts.rename_axis(index="true \\ answered", columns=None).reset_index()
            note = "The rows that confirm the score, by their class and the model's answer."
            sections.insert(1, Section("Confusion matrix", note, table=confusion))
        title = f"A design for {self.resources.target.name}"
        write_report(path, title, self.conclusion, sections, self.origin, force)

    def _repr_html_(self) -> str:
        return in_notebook(self.conclusion, figures.figure_of(self.plot), self.front)

    def __repr__(self) -> str:
        return "\n".join(self.conclusion)


def _run_self_test(paths: list[Path], rows: int) -> str:
    """Return what became of a self-test, or raise an error if it fails."""
    sources = [path.resolve() for path in paths if path.suffix != ".h"]
    tool, what = (
        ("iverilog", "in Icarus Verilog")
        if sources[0].suffix == ".v"
        else ("cc", "on this computer")
    )
    with tempfile.TemporaryDirectory() as name:
        try:
            run(folder := Path(name), tool, *sources, "-o", "test")
        except MissingToolError as error:
            return f"The self-test was written but not run, since {error}."
        command = ("vvp", "test") if tool == "iverilog" else (str(folder / "test"),)
        printed = run(folder, *command, check=False)
    if "PASS" not in printed.split():
        raise ValueError(f"the exported code differs from the simulator: {printed.strip()}")
    return (
        f"The self-test ran {what} on {rows} rows: every answer and the final state equal the "
        "simulator's."
    )

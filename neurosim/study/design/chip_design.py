"""What `design` found: its model, its files and its report."""

from __future__ import annotations

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from neurosim import files
from neurosim.hardware.c import export_c
from neurosim.hardware.chips.resources import WORDS
from neurosim.hardware.chips.targets import FPGA
from neurosim.hardware.chips.tools import MissingToolError, run
from neurosim.hardware.self_test import Rows
from neurosim.hardware.verilog import export_verilog
from neurosim.hardware.writing import planned
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section, cell
from neurosim.saving import save
from neurosim.saving.archive import MODEL
from neurosim.study.design.choice import Choice
from neurosim.study.design.confirmation import Confirmation
from neurosim.study.design.design_text import DesignText
from neurosim.study.experiment import Experiment
from neurosim.study.result import Result
from neurosim.study.wording import listing
from neurosim.training.warnings import collect_faults

SELF_TEST_ROWS, MOST_CYCLES = 200, 200_000
FRONT_NOTE = (
    "Each dot is a model that the search tried, with its score on rows that the search held out. "
    "Hollow dots do not fit the budget. The numbered dots are the rows of the table: the models "
    "that no smaller one outscored, and the best of each learner. The best few were told apart on "
    "further splits, so the chosen one need not be the highest."
)
ROLES = {
    "model.npz": "the model for Python",
    "model.h": "the header to include",
    "model.c": "the code to compile into your firmware",
    "model_test.c": "a self-test",
    "model.v": "the core to instantiate",
    "model_tb.v": "a self-checking bench",
    "report.html": "the report",
}


def check_folder(folder: str | os.PathLike, is_fpga: bool, force: bool) -> None:
    """Refuse a folder in which a design would replace a file of the user's."""
    endings = (".v", "_tb.v") if is_fpga else (".h", ".c", "_test.c")
    planned(folder, "model", dict.fromkeys(endings, ""), force)
    files.check(Path(folder, "model.npz"), MODEL, force)
    files.check(Path(folder, "report.html"), files.REPORT, force)


class ChipDesign(Result):
    """The result of `design`. Printing it gives the model, and what to do with it.

    Attributes
    ----------
    model : Learner
        Fitted, on all rows but those that confirm it, and with any window as its ``stage_``. Its
        ``learning_rate`` is the one to go on at.
    score : float
        On the confirming rows.
    interval : (float, float)
        The score's 95% interval, which allows for how much groups or stretches differ.
    baseline : float
        The score there of always answering the commonest class, or the mean target.
    learns : bool
        Whether the design goes on learning on the chip.
    gain, forgetting : float or None
        How far learning from half of the confirming rows raises the score of the other half, and
        lowers that of the training rows. They are None for a design that only predicts.
    resources : Resources
        Measured where the tools are installed, and else estimated.
    lanes : int
        How many inputs the Verilog core takes in each clock cycle.
    budget : dict of str to int
    table : DataFrame
        Each ``learner`` and ``model`` that was tried, its ``units``, ``frozen`` layers, ``bits``
        and ``memory_bytes``, its ``score`` in the search, whether it ``fits``, and whether it was
        ``chosen``. ``repeats`` tells whether it trains on rare classes' rows several times, and
        ``fault`` why a finalist did not ship.
    self_test : str
        What became of the self-test, once `export` has been called.
    origin : Origin
    """

    def __init__(
        self,
        choice: Choice,
        whole: Experiment,
        seen: Experiment,
        table: pd.DataFrame,
        origin: Origin,
        was_to_learn: bool,
        log: Rows | None,
    ) -> None:
        super().__init__(whole, whole.baseline([choice.trial.seed]), origin)
        budget, found = choice.budget, Confirmation(choice, whole, seen.score)
        self.model, self.score = budget.as_exported(choice.trial.model), choice.trial.score
        self.interval, self.learns = found.interval, choice.plan is not None
        self.gain = None if found.outcome is None else found.outcome.gain
        self.forgetting = None if found.outcome is None else found.outcome.forgetting
        self.resources, self.budget, self.table = choice.taken, budget.limits, table
        self.self_test = "No self-test has been run."
        self.lanes = budget.lanes_for(choice.trial.model)
        self._found, self._search_score = found, seen.score
        self._text = DesignText(choice, found, whole, seen, origin, was_to_learn)
        self._files, self._log = list[Path](), log
        origin.method = self._text.method()

    @property
    def recalls(self) -> pd.Series:
        """For each class of the confirming rows, the share that a classifier answers rightly."""
        if not is_classifier(self.model):
            raise AttributeError("only a classifier has classes, and so recalls")
        return self._found.recalls

    @property
    def front(self) -> pd.DataFrame:
        """For each learner, the models that no smaller one of its kind outscored."""
        earlier = self.table.groupby("learner")["score"].transform(lambda s: s.cummax().shift())
        return self.table[~(self.table["score"] <= earlier)].reset_index(drop=True)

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
        most_rows = min(SELF_TEST_ROWS, MOST_CYCLES // (self.resources.learn_cycles or 1) + 1)
        test: Any = self._log or self._found.test_rows(most_rows)
        with collect_faults():
            if is_fpga:
                paths = export_verilog(self.model, folder, lanes=self.lanes, test=test, force=force)
            else:
                paths = export_c(self.model, folder, test=test, force=force)
        self.self_test = _run_self_test(paths, len(test[0]))
        save(self.model, saved := Path(folder, "model.npz"), force=force)
        self._files = [saved, *paths, Path(folder, "report.html")]
        self.report(self._files[-1], force=force)
        return list(self._files)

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
        memory = "ram_bytes" if self.learns else "flash_bytes"
        if memory in self.budget:
            ax.axvline(self.budget[memory], color=figures.FAINT, linestyle="--", label="budget")
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.margins(y=0.1)
        for number, row in enumerate(self._alternatives.itertuples(), start=1):
            place = row.memory_bytes, row.score
            ax.annotate(
                number, place, (-5, 5), textcoords="offset points", ha="center", size="small"
            )
            if row.chosen:
                figures.point_out(ax, *place, "chosen")
        across = WORDS[memory] if memory in self.budget else "bytes of weights"
        score = self._search_score
        figures.finish(ax, across, score.axis_label, False, score.is_share)
        figures.legend_below(ax, columns=3)
        return ax

    @property
    def _alternatives(self) -> pd.DataFrame:
        """The choice, the models that no smaller one outscored, and each learner's best."""
        table = self.table
        leads = ~(table["score"] <= table["score"].cummax().shift())
        best_of_kind = table.index.isin(table.groupby("learner")["score"].idxmax())
        return table[leads | best_of_kind | table["chosen"]]

    def _title(self) -> str:
        return f"A design for {self.resources.target.name}"

    def _answers(self) -> list[Advice]:
        return [self._text.summary(), self._text.in_the_field(), self._next_step()]

    def _next_step(self) -> Advice:
        if not self._files:
            text = "Give the command --out FOLDER, or call export(folder) on this result."
            return Advice("Next, write the design's files.", text)
        saved, *code, _ = self._files
        listed = listing(f"{path.name} ({ROLES[path.name]})" for path in self._files)
        text = f"The folder {saved.parent} holds {listed}. {self.self_test}"
        sources = [str(path) for path in code if path.suffix != ".h"]
        test = str(saved.absolute().with_name("self_test"))
        if isinstance(self.resources.target, FPGA):
            headline = "Next, add model.v to your project. Its header describes the ports."
            if self._log:
                text += " The core holds no window: it takes the codes of the window's features."
            commands = ["iverilog", *sources, "-o", test], ["vvp", test]
        else:
            headline = "Next, add model.h and model.c to your firmware."
            commands = ["cc", *sources, "-o", test], [test]
            first = (
                "model_push, and whenever that returns 1,"
                if self._log
                else "model_encode, and then"
            )
            then = "model_predict or model_learn" if self.learns else "model_predict"
            text += (
                " In the firmware, call model_reset once. For each row of readings call "
                f"{first} {then}."
            )
        text += " The command below repeats the self-test."
        python = f"import neurosim as ns\nmodel = ns.load({str(saved)!r})"
        return Advice(headline, text, " && ".join(map(shlex.join, commands)), python)

    def _remarks(self) -> list[str]:
        return self._text.remarks()

    def _overview(self) -> pd.DataFrame:
        shown, score = self._alternatives, self._search_score
        verdicts = np.select(
            [shown["chosen"], shown["fault"] != "", ~shown["fits"]],
            ["chosen", shown["fault"], "over the budget"],
            "fits",
        )
        names = ["learner", "units", "bits"]
        if shown["frozen"].any():
            names.append("frozen")
        return pd.DataFrame(
            {"no.": range(1, len(shown) + 1)}
            | {name: shown[name].to_numpy() for name in names}
            | {"bytes": shown["memory_bytes"].to_numpy()}
            | {"score in the search": list(map(score.spell, shown["score"])), "": verdicts}
        )

    def _sections(self) -> list[Section]:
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
        formats = self.model.precision_
        sections = [
            Section(
                "Resources", table=pd.DataFrame(taken, columns=["resource", "taken", "budget"])
            ),
            Section("Score against memory", FRONT_NOTE, self._figure(), self._overview()),
            Section("What was verified by what", "\n\n".join(verified)),
            self._words.format_section("Formats", formats, explain(formats["weight"])),
        ]
        if is_classifier(self.model):
            counts = pd.crosstab(self._found.truth, self._found.answers)
            rows = [
                (label, own.sum(), own.get(label, 0), _mistakes(own.drop(label, errors="ignore")))
                for label, own in counts.iterrows()
            ]
            table = pd.DataFrame(rows, columns=["class", "rows", "right", "mistaken for"])
            note = "These are the rows that confirm the score, by their class and the answer."
            sections.insert(2, Section("Confusion matrix", note, table=table))
        return sections


def _mistakes(counts: pd.Series) -> str:
    wrong = counts[counts > 0].sort_values(ascending=False, kind="stable")
    return ", ".join(f"{label} ({count:,}×)" for label, count in wrong.items()) or "-"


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
        f"The self-test ran {what} on {rows:,} rows: every answer and the final state equal the "
        "simulator's."
    )

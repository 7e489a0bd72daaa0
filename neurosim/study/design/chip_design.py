"""The result of `design`: the chosen model, the files that it exports, and its report."""

from __future__ import annotations

import os
import shlex
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from neurosim import files
from neurosim.hardware.c import export_c
from neurosim.hardware.chips.resources import WORDS
from neurosim.hardware.chips.targets import FPGA
from neurosim.hardware.chips.tools import MissingToolError, run
from neurosim.hardware.self_test import SampleRows
from neurosim.hardware.verilog import export_verilog
from neurosim.hardware.writing import planned
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section, cell
from neurosim.saving import save
from neurosim.saving.archive import MODEL
from neurosim.sentences import listing
from neurosim.study.design.choice import Choice
from neurosim.study.design.confirmation import Confirmation
from neurosim.study.design.design_text import DesignText
from neurosim.study.experiment import Experiment
from neurosim.study.result import Result
from neurosim.training.warnings import collect_faults

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SELF_TEST_ROWS, SELF_TEST_CYCLES = 200, 200_000
"""A self-test has at most this many rows, and a core's bench about this many clock cycles."""
TABLE_NOTE = (
    "The table lists the best model of each learner, and every model that beat all smaller ones. "
    "Its scores are the search's first estimates, and are not from the test rows. The best few "
    "models were examined further, so the chosen one need not have the highest score here."
)
CHART_NOTE = (
    "Each dot is a model that the search tried. Hollow dots do not fit the budget, and numbered "
    "dots are the rows of the table."
)
FILE_PURPOSES = {
    "model.npz": "the model for Python",
    "model.h": "the header to include",
    "model.c": "the code to compile into your firmware",
    "model_test.c": "a self-test",
    "model.v": "the core to instantiate",
    "model_tb.v": "a self-checking test bench",
    "report.html": "this result, with a chart and more tables",
}


def check_folder(folder: str | os.PathLike, is_fpga: bool, force: bool) -> None:
    """Refuse a folder in which a design's files would replace any of the user's own."""
    endings = (".v", "_tb.v") if is_fpga else (".h", ".c", "_test.c")
    planned(folder, "model", dict.fromkeys(endings, ""), force)
    files.check(Path(folder, "model.npz"), MODEL, force)
    files.check(Path(folder, "report.html"), files.REPORT, force)


class ChipDesign(Result):
    """The result of `design`. Print it to read about the model, and `export` it to get the code.

    The *test rows* are the rows that `design` set aside, or those that were given as ``test``.

    Attributes
    ----------
    model : Learner
        The chosen model, fitted on all rows but the test rows. Any window is its ``stage_``. Its
        ``partial_fit`` learns exactly as the chip does, at the chip's ``learning_rate``.
    score : float
        The model's score on the test rows.
    interval : (float, float)
        The 95% confidence interval of that score. It allows for how much groups, or stretches of a
        recording, differ from each other.
    baseline : float
        The score on the test rows of always answering the commonest class, or the mean target.
    learns : bool
        Whether the model goes on learning on the chip.
    gain : float or None
        How far the score on one half of the test rows rises when the model learns the other half.
        It is None for a design that only predicts.
    forgetting : float or None
        How far the score on the training rows falls in that same trial.
    resources : Resources
        How much of the chip the model takes. It is measured if the chip's tools are installed, and
        estimated otherwise.
    budget : dict of str to int
        The most that the model was allowed to take of each resource.
    lanes : int
        How many inputs the Verilog core takes in each clock cycle.
    table : DataFrame
        A row for each model that was tried. It gives the ``learner``, the ``model`` as Python, its
        ``units``, ``frozen`` layers, ``bits`` and ``memory_bytes``, its ``score`` in the search,
        whether it ``fits`` the budget, and whether it was ``chosen``. ``repeats`` tells whether the
        rows of rare classes were repeated in its training, and ``fault`` why a finalist failed.
    self_test : str
        A sentence on the outcome of the self-test, which `export` runs.
    origin : Origin
        The call that repeats this design.
    """

    def __init__(
        self,
        choice: Choice,
        whole: Experiment,
        seen: Experiment,
        table: pd.DataFrame,
        origin: Origin,
        was_to_learn: bool,
        log: SampleRows | None,
    ) -> None:
        super().__init__(whole, whole.baseline([choice.trial.seed]), origin)
        budget, tested = choice.budget, Confirmation(choice, whole, seen.score)
        self.model, self.score = budget.as_exported(choice.trial.model), choice.trial.score
        self.interval, self.learns = tested.interval, choice.plan is not None
        self.gain = None if tested.effect is None else tested.effect.gain
        self.forgetting = None if tested.effect is None else tested.effect.forgetting
        self.resources, self.budget, self.table = choice.resources, budget.limits, table
        self.self_test = "No self-test has been run."
        self.lanes = budget.lanes_for(choice.trial.model)
        self._tested, self._search_score, self._log = tested, seen.score, log
        self._is_fpga = isinstance(budget.chip, FPGA)
        self._text = DesignText(choice, tested, whole, seen, origin, was_to_learn)
        self._files: list[Path] = []
        origin.method = self._text.method()

    @property
    def recalls(self) -> pd.Series:
        """For each class, the share of its test rows that a classifier answers rightly."""
        if not is_classifier(self.model):
            raise AttributeError("this design has no recalls, because its model is no classifier")
        return self._tested.recalls

    @property
    def front(self) -> pd.DataFrame:
        """The rows of `table` that score higher than every smaller model of the same learner."""
        is_record = self.table.groupby("learner")["score"].transform(_beats_all_earlier)
        return self.table[is_record].reset_index(drop=True)

    def export(self, folder: str | os.PathLike, *, force: bool = False) -> list[Path]:
        """Write the saved model, its C or Verilog, a self-test and the report into a folder.

        The self-test checks that the code gives the simulator's answers. It is run at once if a C
        compiler, or for a core Icarus Verilog, is installed.

        Parameters
        ----------
        folder : str or path-like
            The folder to write into. It is created if it does not exist.
        force : bool, default False
            Whether to replace files that neurosim did not write.

        Returns
        -------
        list of Path
            The files that were written.
        """
        check_folder(folder, self._is_fpga, force)
        most_rows = min(SELF_TEST_ROWS, SELF_TEST_CYCLES // (self.resources.learn_cycles or 1) + 1)
        test = self._log or self._tested.self_test_rows(most_rows)
        with collect_faults():
            if self._is_fpga:
                paths = export_verilog(self.model, folder, lanes=self.lanes, test=test, force=force)
            else:
                paths = export_c(self.model, folder, test=test, force=force)
        self.self_test = _run_self_test(paths, len(np.asarray(test[0])), self._is_fpga)
        saved, report = Path(folder, "model.npz"), Path(folder, "report.html")
        save(self.model, saved, force=force)
        self._files = [saved, *paths, report]
        self.report(report, force=force)
        return list(self._files)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the score of every model that was tried against its memory, by learner.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.axes.Axes
        """
        axes, front = figures.axes(ax), self.front
        for index, (learner, own) in enumerate(self.table.groupby("learner")):
            shade, best = figures.color(index), front[front["learner"] == learner]
            faces = np.where(own["fits"], shade, "none")
            axes.scatter(own["memory_bytes"], own["score"], 22, facecolors=faces, edgecolors=shade)
            axes.step(best["memory_bytes"], best["score"], where="post", color=shade, label=learner)
        if self._memory in self.budget:
            limit = self.budget[self._memory]
            axes.axvline(limit, color=figures.FAINT, linestyle="--", label="budget")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.margins(y=0.1)
        for number, row in enumerate(self._alternatives.itertuples(), start=1):
            place = row.memory_bytes, row.score
            axes.annotate(
                str(number), place, (-5, 5), textcoords="offset points", ha="center", size="small"
            )
            if row.chosen:
                figures.point_out(axes, *place, "chosen")
        score = self._search_score
        figures.finish(axes, self._memory_words, score.axis_label, False, score.is_share)
        figures.legend_below(axes, columns=3)
        return axes

    @property
    def _memory(self) -> str:
        """The figure of the memory that holds a microcontroller's weights."""
        return "ram_bytes" if self.learns else "flash_bytes"

    @property
    def _memory_words(self) -> str:
        """What the table's ``memory_bytes`` count, in words."""
        return "bytes of weights" if self._is_fpga else WORDS[self._memory]

    @property
    def _alternatives(self) -> pd.DataFrame:
        """The chosen model, the models that no smaller one outscored, and each learner's best."""
        table = self.table
        is_learners_best = table.index.isin(table.groupby("learner")["score"].idxmax())
        return table[_beats_all_earlier(table["score"]) | is_learners_best | table["chosen"]]

    def _title(self) -> str:
        return f"A design for {self.resources.target.name}"

    def _answers(self) -> list[Advice]:
        return [self._text.summary(), self._text.learning_on_the_chip(), self._next_step()]

    def _next_step(self) -> Advice:
        """Say how to get the design's files, or what to do with them once they are written."""
        if not self._files:
            text = "Add --out FOLDER to the command, or call export(folder) on this result."
            return Advice("Next, write the model's code to a folder.", text)
        saved, *code, _ = self._files
        sources = [str(path) for path in code if path.suffix != ".h"]
        program = os.path.join(saved.parent, "self_test")  # Unlike a Path, this keeps any "./".
        if self._is_fpga:
            headline = "Next, add model.v to your FPGA project."
            usage = "The comment at the top of model.v explains the core's ports."
            if self._log:
                usage += " The core takes the codes of a window's features, which you must compute."
            commands = ["iverilog", *sources, "-o", program], ["vvp", program]
        else:
            headline, usage = "Next, add model.h and model.c to your firmware.", self._c_calls()
            commands = ["cc", *sources, "-o", program], [program]
        contents = listing(f"{path.name} ({FILE_PURPOSES[path.name]})" for path in self._files)
        lines = [
            usage,
            f"The folder {saved.parent} holds {contents}.",
            self.self_test,
            "The command below repeats the self-test, and the Python loads the model.",
        ]
        python = f"import neurosim as ns\nmodel = ns.load({str(saved)!r})"
        return Advice(headline, "\n".join(lines), " && ".join(map(shlex.join, commands)), python)

    def _c_calls(self) -> str:
        """Say which of the exported functions firmware calls, and in which order."""
        text = "Call model_reset once at the start. Then pass each row of readings to "
        if self._log:
            text += "model_push. Whenever that returns 1, a sample is ready for model_predict"
        else:
            text += "model_encode, which makes a sample for model_predict"
        return f"{text} or model_learn." if self.learns else f"{text}."

    def _remarks(self) -> list[str]:
        return self._text.remarks()

    def _overview_note(self) -> str:
        if self._alternatives["frozen"].any():
            return f"{TABLE_NOTE} The column frozen counts the hidden layers that do not learn."
        return TABLE_NOTE

    def _overview(self) -> pd.DataFrame:
        shown, score = self._alternatives.reset_index(drop=True), self._search_score
        overview = shown[["learner", "units", "bits"]].copy()
        overview.insert(0, "no.", shown.index + 1)
        if shown["frozen"].any():
            overview["frozen"] = shown["frozen"]
        overview[self._memory_words] = shown["memory_bytes"]
        overview[score.name] = shown["score"].map(score.spell)
        overview["verdict"] = np.select(
            [shown["chosen"], shown["fault"] != "", ~shown["fits"]],
            ["chosen", shown["fault"], "over the budget"],
            "fits",
        )
        return overview

    def _sections(self) -> list[Section]:
        resources = pd.DataFrame(
            [
                (WORDS[name], cell(taken), cell(self.budget.get(name)))
                for name, taken in self.resources.figures.items()
            ],
            columns=["resource", "taken", "budget"],
        )
        chart_note = f"{CHART_NOTE}\n\n{self._overview_note()}"
        sections = [
            Section("Resources", table=resources),
            Section("Score against memory", chart_note, self._figure(), self._overview()),
        ]
        if is_classifier(self.model):
            sections.append(self._confusion_section())
        formats = self.model.precision_
        return [
            *sections,
            self._checks_section(),
            self._words.format_section("Formats", formats, explain(formats["weight"])),
        ]

    def _confusion_section(self) -> Section:
        """Return the report's table of the classes that a classifier confuses."""
        rows = []
        for label, answers in pd.crosstab(self._tested.truth, self._tested.answers).iterrows():
            wrong = answers[(answers > 0) & (answers.index != label)]
            wrong = wrong.sort_values(ascending=False, kind="stable")
            mistakes = ", ".join(f"{answer} ({times:,}×)" for answer, times in wrong.items())
            rows.append((label, answers.sum(), answers.get(label, 0), mistakes or "-"))
        table = pd.DataFrame(rows, columns=["class", "test rows", "right", "mistaken for"])
        note = "For each class, the table shows what the model answered for its test rows."
        return Section("Confusion matrix", note, table=table)

    def _checks_section(self) -> Section:
        """Return the report's account of where its figures come from."""
        source = self.resources.source
        resources = f"The resources were measured with {source}."
        if source == "formula":
            resources = "The resources are estimates, because the chip's tools are not installed."
        paragraphs = [
            "The score comes from the simulator, which computes the same codes as the chip.",
            self.self_test,
            resources,
            "Nothing has run on a real chip.",
        ]
        return Section("How this design was checked", "\n\n".join(paragraphs))


def _beats_all_earlier(scores: pd.Series) -> pd.Series:
    """Mark each score that is higher than all scores before it."""
    return scores > scores.cummax().shift(fill_value=-np.inf)


def _run_self_test(paths: list[Path], rows: int, is_verilog: bool) -> str:
    """Run an export's self-test, and return a sentence on it. A failure raises an error."""
    sources = [path.resolve() for path in paths if path.suffix != ".h"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            run(folder, "iverilog" if is_verilog else "cc", *sources, "-o", "test")
        except MissingToolError as error:
            return f"The self-test was written but not run, since {error}."
        command = ("vvp", "test") if is_verilog else (str(folder / "test"),)
        printed = run(folder, *command, check=False)
    if "PASS" not in printed.split():
        raise ValueError(
            "the exported code failed its self-test, so do not use it. It differs from the "
            f"simulator: {printed.strip()}"
        )
    where = "in Icarus Verilog" if is_verilog else "on this computer"
    return (
        f"The self-test passed {where}: on {rows:,} rows, the exported code gave exactly the "
        "simulator's answers and final state."
    )

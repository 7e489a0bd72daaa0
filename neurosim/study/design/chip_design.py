"""What `design` found: its model, its files and its report."""

from __future__ import annotations

import os
import shlex
import tempfile
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import is_classifier
from sklearn.metrics import r2_score, root_mean_squared_error

from neurosim import files
from neurosim.hardware.c import export_c
from neurosim.hardware.chips.resources import WORDS, Resources
from neurosim.hardware.chips.targets import FPGA
from neurosim.hardware.chips.tools import MissingToolError, run
from neurosim.hardware.verilog import export_verilog
from neurosim.hardware.writing import planned
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.python_text import spell
from neurosim.reports.report import Advice, Origin, Section, cell
from neurosim.saving import save
from neurosim.saving.archive import MODEL
from neurosim.study.context import Context
from neurosim.study.design.candidates import Budget
from neurosim.study.design.final_fit import FinalFit
from neurosim.study.design.rare_classes import RepeatingSetup, WeightedAccuracy
from neurosim.study.experiment import Experiment
from neurosim.study.result import Result
from neurosim.study.scores import Score
from neurosim.study.wording import Wording, listing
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
        Fitted, on all rows but those that confirm it. Its ``learning_rate`` is the one to go on at.
    score : float
        On those.
    baseline : float
        The score there of always answering the commonest class, or the mean target.
    resources : Resources
        Measured where the tools are installed, and else estimated.
    budget : dict of str to int
    table : DataFrame
        Each ``learner`` and ``model`` that was tried, its ``units``, ``bits`` and ``memory_bytes``,
        its ``score`` in the search, whether it ``fits``, and whether it was ``chosen``.
        ``repeats`` tells whether it trains on rare classes' rows several times, and ``fault`` what
        was wrong with its final fit.
    self_test : str
        What became of the self-test, once `export` has been called.
    origin : Origin
    """

    def __init__(
        self,
        fit: FinalFit,
        whole: Experiment,
        search_score: Score,
        taken: Resources,
        budget: Budget,
        table: pd.DataFrame,
        origin: Origin,
    ) -> None:
        trial = fit.trial
        super().__init__(whole, whole.baseline([trial.seed]), origin)
        self.model, self.score, self.resources = trial.model, trial.score, taken
        self.budget, self.table, self._files = budget.limits, table, list[Path]()
        self.self_test = "No self-test has been run."
        self._fit, self._search_score, self._lanes = fit, search_score, budget.lanes
        _, self._rows, _, truth = whole.split(trial.seed)
        self._truth, self._predictions = np.asarray(truth), np.asarray(trial.predictions)

    @property
    def recalls(self) -> pd.Series:
        """For each class of the confirming rows, the share that a classifier answers rightly."""
        if not is_classifier(self.model):
            raise AttributeError("a regressor has no classes, and so no recalls")
        return (
            pd.Series(self._truth == self._predictions, name="recall").groupby(self._truth).mean()
        )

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
        if ram := self.budget.get("ram_bytes"):
            ax.axvline(ram, color=figures.FAINT, linestyle="--", label="budget")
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
        across = "bytes of RAM" if ram else "bytes of weights"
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
        [chosen], rows = self.table[self.table["chosen"]].itertuples(), len(self._rows)
        hidden = sum(len(layer.weights) for layer in self.model.network_.parts.hidden)
        of_which = f" ({hidden} of them hidden)" if hidden else ""
        headline = (
            f"The design fits {self.resources.target.name}: {chosen.learner} with {chosen.units} "
            f"unit{'s' if chosen.units > 1 else ''}{of_which}, at {chosen.bits} bits."
        )
        taken = self.resources.figures
        shares = [f"{taken[n]:,} of {most:,} {WORDS[n]}" for n, most in self.budget.items()]
        interval = ""
        if self._score.name == "accuracy":
            ends = binomtest(round(self.score * rows), rows).proportion_ci(method="wilson")
            interval = f" (95% interval: {' to '.join(map(self._score.spell, ends))})"
        sentences = [
            f"It takes {listing(shares)}.",
            f"Its {self._score.name} is {self._score.spell(self.score)}{interval}, on {rows:,} "
            "rows that neither its training nor its choice has seen.",
            self._recalls_in_words() if is_classifier(self.model) else self._errors_in_words(),
            *self._fit.field.describe(self._search_score),
        ]
        return [Advice(headline, " ".join(sentences)), self._next_step()]

    def _recalls_in_words(self) -> str:
        counts = pd.Series(self._truth).value_counts()
        each = [
            f"{recall:.0%} for {label} ({round(recall * counts[label]):,} of {counts[label]:,})"
            for label, recall in self.recalls.items()
        ]
        text = f"Its recall, the share of a class's rows that it finds, is {listing(each)}."
        if untested := [str(label) for label in self.model.classes_ if label not in counts.index]:
            text += f" Those rows have no example of {listing(untested)}."
        return text

    def _errors_in_words(self) -> str:
        error = root_mean_squared_error(self._truth, self._predictions)
        text = f"Its RMSE is {error:.4g} in the target's unit"
        if np.ptp(self._truth) == 0:
            return f"{text}. Those rows all have the same target, so they give no R²."
        return (
            f"{text}, where the targets' standard deviation is {self._truth.std():.4g}. "
            f"Its R² is {r2_score(self._truth, self._predictions):z.3f}."
        )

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
            commands = ["iverilog", *sources, "-o", test], ["vvp", test]
        else:
            headline = "Next, add model.h and model.c to your firmware."
            commands = ["cc", *sources, "-o", test], [test]
            text += (
                " In the firmware, call model_reset once. For each row of readings call "
                "model_encode, and then model_predict or model_learn."
            )
        text += " The command below repeats the self-test."
        python = f"import neurosim as ns\nmodel = ns.load({str(saved)!r})"
        return Advice(headline, text, " && ".join(map(shlex.join, commands)), python)

    def _remarks(self) -> list[str]:
        repeats = isinstance(self._fit.setup, RepeatingSetup)
        trained = ", trained with the rows of rare classes repeated" if repeats else ""
        return [
            *self._beside_the_baseline(),
            f"The model is {spell(self._fit.as_trained)}{trained}.",
            f"{self.resources}.",
            *(fault.text for fault in self._fit.trial.faults),
        ]

    def _beside_the_baseline(self) -> list[str]:
        """Compare with the baseline by the score that made the choice."""
        judge = copy(self._experiment)
        score = judge.score = self._search_score
        words, context = Wording(judge, self.origin), Context(judge.baseline([0]))
        if not isinstance(score, WeightedAccuracy):
            return words.remarks(context, self.score, score.tolerance(None), "as designed")
        own = score.match(self._truth, self._predictions)
        [beside] = words.remarks(context, own, score.tolerance(None), "as designed")
        return [
            f"Some classes are rare, and {score.baseline_name} has an accuracy of "
            f"{score.spell(self.baseline)}.",
            f"So the design was chosen by {score.name}, in which rare rows count for more. On that "
            f"scale it scores {score.spell(own)}. {beside}",
        ]

    def _overview(self) -> pd.DataFrame:
        shown, score = self._alternatives, self._search_score
        verdicts = np.select(
            [shown["chosen"], ~shown["fits"], shown["fault"] != ""],
            ["chosen", "too large", shown["fault"]],
            "fits",
        )
        return pd.DataFrame(
            {"no.": range(1, len(shown) + 1)}
            | {name: shown[name].to_numpy() for name in ("learner", "units", "bits")}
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
            counts = pd.crosstab(self._truth, self._predictions)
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
        f"The self-test ran {what} on {rows} rows: every answer and the final state equal the "
        "simulator's."
    )

"""What `minimize_bits` found: its two answers, their fronts and its report."""

from __future__ import annotations

import os
import shlex
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from neurosim.files import RESULTS, write_csv
from neurosim.formats.precision import STORED_SIGNALS
from neurosim.formats.vendors import signal_table
from neurosim.hardware.chips.resources import Resources
from neurosim.reports import figures
from neurosim.reports.report import Origin, Section, cell, in_notebook, text_table, write_report
from neurosim.study.candidates import Candidate
from neurosim.study.curves import label
from neurosim.study.evidence import COVERAGE
from neurosim.study.experiment import Experiment, adaptation_sentence
from neurosim.study.minimize.search import Search

FRONT_NOTE = (
    "Each dot is a datapath that the search tried, with its mean score on the search's own rows "
    "and seeds. The line is the front: nothing cheaper scored better."
)


class Answer:
    """The cheapest datapath that held for one purpose. Without one, `precision` is None.

    Attributes
    ----------
    precision : dict or None
        For ``precision=``, or for inference ``with_precision``. Signals left out are exact.
    parameters : dict or None
        For ``set_params``: the `precision`, and the ``learning_rate`` if it needs another.
    formats : dict of str to Fixed
        Every signal that the purpose needs.
    inventory : Inventory
    resources : Resources or None
        With a ``target``: measured if its tools are installed, and else estimated.
    adaptation : dict
        With ``pretrain``: the ``before_score`` and what was ``forgotten``, on the first seed.
    cost, uniform_cost : float
        Its cost, and that of the best uniform word length as set, which has `uniform_bits`.
    score, float_score : float
        The means on the `seeds`, which the search did not use.
    loss : Loss
        The paired loss against float64: its ``mean``, and its 95% interval ``low`` to ``high``.
    interval : (float, float)
        The 95% interval of that score's mean over the seeds.
    table : DataFrame
        Every candidate's ``precision``, ``cost`` and ``score``, its ``learning_rate`` unless that
        is as set, and whether it is on the ``front``.
    """

    def __init__(
        self,
        search: Search,
        held: Candidate | None,
        uniform: Candidate | None,
        first_seed: int,
        tuned: bool = True,
    ) -> None:
        self.purpose = search.purpose
        self.resources: Resources | None = None
        self.adaptation: dict[str, float] = {}
        tried = [c for c in search.tried.values() if tuned or not c.settings]
        rows = [
            (c.precision, search.cost(c), c.score, c.settings.get("learning_rate", np.nan))
            for c in tried
            if not c.error
        ]
        table = pd.DataFrame(rows, columns=["precision", "cost", "score", "learning_rate"])
        table = table.sort_values(["cost", "score"], ascending=[True, False], ignore_index=True)
        self.table = table.assign(
            front=table["score"] > table["score"].cummax().shift(fill_value=-np.inf)
        )
        self._searched_float = max(tried, key=lambda candidate: len(candidate.runs)).float_score
        self._error = None if rows else tried[-1].error
        self.precision: dict[str, str] | None = None
        self.parameters: dict[str, Any] | None = None
        self.uniform_cost = search.cost(uniform) if uniform else np.nan
        self.uniform_bits = uniform and max(uniform.formats[name].bits for name in STORED_SIGNALS)
        if held is None:
            return
        best, self.loss = held, held.evidence
        self.seeds = [(first_seed + n) % 2**32 for n in range(len(best.runs))]
        self._saturated = best.saturated_runs
        self.parameters = {"precision": best.precision, **best.settings}
        self.inventory, self.cost = best.inventory, search.cost(best)
        self.formats, self.precision = self.inventory.formats, best.precision
        self.score, self.float_score = best.score, best.float_score
        reach = stats.sem([run["score"] for run in best.runs]) * stats.t.ppf(
            0.975, len(best.runs) - 1
        )
        self.interval = float(best.score - reach), float(best.score + reach)

    @property
    def front(self) -> pd.DataFrame:
        """The candidates that nothing cheaper outscored."""
        return self.table[self.table["front"]].drop(columns="front").reset_index(drop=True)

    @property
    def learning_rate(self) -> float | None:
        """The rate that the datapath needs, or None if that is the model's own."""
        return (self.parameters or {}).get("learning_rate")

    def __repr__(self) -> str:
        subject = "learning on the chip" if self.purpose == "learning" else "inference only"
        if self.precision is None:
            best = (
                self._error or f"the best score in the search was {cell(self.table['score'].max())}"
            )
            return f"For {subject}, no datapath is shown to meet the tolerance: {best}."
        stored = ", ".join(f"{name} {self.formats[name]}" for name in STORED_SIGNALS)
        saving = ""
        if self.cost < self.uniform_cost:
            share = 1 - self.cost / self.uniform_cost
            saving = f", {share:.0%} less than {self.uniform_bits} bits for inputs and weights"
        if self.learning_rate:
            stored += f", learning rate {self.learning_rate:g}"
        elif self.purpose == "learning":
            stored += ", learning rate as set"
        saturated = f" Its weights overflowed on {self._saturated} of those seeds."
        more = [f" {self.resources}."] * bool(self.resources)
        more += (
            [f" {adaptation_sentence('It', self.score, **self.adaptation)}"]
            if self.adaptation
            else []
        )
        return (
            f"For {subject}: {stored}, at a cost of {self.cost:,.6g}{saving}. It scores "
            f"{cell(self.score)}, and float64 {cell(self.float_score)} ({self.loss})."
            f"{saturated if self._saturated else ''}{''.join(more)}"
        )


class Minimum:
    """The result of `minimize_bits`. Printing it gives the datapaths.

    Attributes
    ----------
    learning, inference : Answer
        For learning on the chip, and for a model that is trained in float64 and then rounded.
    as_set : Answer
        For learning on the chip at the model's own learning rate.
    origin : Origin
    """

    def __init__(
        self,
        learning: Answer,
        as_set: Answer,
        inference: Answer,
        tolerance: float,
        experiment: Experiment,
        origin: Origin,
    ) -> None:
        self.learning, self.as_set, self.inference = learning, as_set, inference
        self.tolerance, self.origin = tolerance, origin
        self._name, self._score_name = type(experiment.model).__name__, experiment.score_name

    @property
    def precision(self) -> dict[str, str] | None:
        """The cheapest ``precision=`` for learning at the rate as set, or None if none holds."""
        return self.as_set.precision

    @property
    def parameters(self) -> dict[str, Any] | None:
        """For ``set_params``: the cheapest ``precision``, and any ``learning_rate`` it needs."""
        return self.learning.parameters

    @property
    def _answers(self) -> dict[str, Answer]:
        as_set = {"learning as set": self.as_set} if self.learning.learning_rate else {}
        return {"learning": self.learning, **as_set, "inference": self.inference}

    @property
    def table(self) -> pd.DataFrame:
        """Every candidate of both searches, with its ``purpose``."""
        tables = {answer.purpose: answer.table for answer in (self.learning, self.inference)}
        return pd.concat(tables, names=["purpose"]).reset_index(0).reset_index(drop=True)

    @property
    def conclusion(self) -> list[str]:
        """What was found, in sentences."""
        opening = f"The {self._score_name} must stay within {self.tolerance:g} of float64's."
        return [opening, *map(repr, self._answers.values()), COVERAGE]

    def plot(self, ax: Any = None) -> Any:
        """Draw score against cost for every candidate, with the two fronts and answers.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        ax, twin = figures.axes(ax), self.learning._searched_float
        for index, answer in enumerate((self.learning, self.inference)):
            shade, front = figures.color(index), answer.front
            ax.scatter(
                answer.table["cost"], answer.table["score"], 10, shade, alpha=0.3, linewidth=0
            )
            ax.step(front["cost"], front["score"], color=shade, where="post", label=answer.purpose)
            if answer.precision:
                ax.axvline(
                    answer.cost, color=shade, linestyle="--", label=f"answer for {answer.purpose}"
                )
        ax.axhline(twin, color=figures.INK, linewidth=1, label="float64")
        ax.axhspan(twin - self.tolerance, twin, color=figures.FAINT, alpha=0.2, label="tolerance")
        if (near := self.table["score"] > twin - 0.2).any():
            ax.set_ylim(
                self.table["score"][near].min() - 0.01, max(self.table["score"].max(), twin) + 0.01
            )
        return figures.finish(ax, "cost", self._score_name)

    def report(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the answers, the fronts and the signal tables as one self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier report.
        """
        sections = [Section("Score against cost", FRONT_NOTE, figures.figure_of(self.plot))]
        for name, answer in self._answers.items():
            if answer.precision:
                held, seeds = answer.inventory, answer.seeds
                products = ", ".join(f"{a} × {b}" for a, b in held.multipliers) or "none"
                text = (
                    f"Memory: {held.memory_bits:,} bits. Multipliers: {products}. Adders: "
                    f"{sum(held.adders):,} bits in all. Random generators: {held.generators}. "
                    f"Confirmed with seeds {seeds[0]} to {seeds[-1]}."
                )
                table = signal_table(answer.formats)
                code = ", ".join(f"{n}={v}" for n, v in (answer.parameters or {}).items())
                sections.append(Section(f"The datapath for {name}", text, None, table, code))
        write_report(
            path,
            f"{self._name}: the cheapest datapath",
            self.conclusion,
            sections,
            self.origin,
            force,
        )

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `table`, with precisions as the command line spells them.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        write_csv(
            path, self.table.assign(precision=self.table["precision"].map(label)), RESULTS, force
        )

    @property
    def _formats(self) -> pd.DataFrame:
        found = {name: a.formats for name, a in self._answers.items() if a.precision}
        return pd.DataFrame(found).rename_axis("signal").reset_index()

    def _repr_html_(self) -> str:
        return in_notebook(self.conclusion, figures.figure_of(self.plot), self._formats)

    def __repr__(self) -> str:
        lines = [] if self._formats.empty else [text_table(self._formats), ""]
        lines += self.conclusion
        if precision := self.learning.precision:
            options = [f"--precision {shlex.quote(f'{n}={form}')}" for n, form in precision.items()]
            if rate := self.learning.learning_rate:
                options.append(f"-p learning_rate={rate!r}")
            lines += ["", f"To train with it: {' '.join(options)}"]
        return "\n".join(lines)

"""What `minimize_bits` found: its answers, their fronts and its report."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd

from neurosim.files import RESULTS, write_csv
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section
from neurosim.study.context import Context
from neurosim.study.curves import label
from neurosim.study.experiment import Experiment
from neurosim.study.minimize.answer import Answer
from neurosim.study.result import Result
from neurosim.study.signals import by_role
from neurosim.study.wording import PURPOSES, listing

FRONT_NOTE = (
    "Each dot is a datapath that the search tried, with its mean score on the search's own rows "
    "and seeds. Each line joins the datapaths that nothing cheaper outscored. The dashed lines are "
    "the costs of the answers, which had to hold on further seeds."
)
DEPTH = 15
"""The chart reaches so many tolerances below float64."""


class Minimum(Result):
    """The result of `minimize_bits`. Printing it gives the datapaths.

    Attributes
    ----------
    learning, inference : Answer
        For learning on the chip, and for a model that is trained in float64 and then rounded.
    as_set : Answer
        For learning on the chip at the model's own learning rate.
    baseline : float
        The score of always answering the commonest class, or the mean target.
    tolerance : float
    origin : Origin
    """

    def __init__(
        self,
        answers: list[Answer],
        context: Context,
        experiment: Experiment,
        origin: Origin,
        unit: str,
    ) -> None:
        super().__init__(experiment, context.baseline, origin)
        self.learning, self.as_set, self.inference = answers
        self.tolerance, self._context, self._unit = (
            answers[0].outcome.uniform.tolerance,
            context,
            unit,
        )

    @property
    def precision(self) -> dict[str, str] | None:
        """The cheapest ``precision=`` for learning at the rate as set, or None if none holds."""
        return self.as_set.precision

    @property
    def parameters(self) -> dict[str, Any] | None:
        """For ``set_params``: the cheapest ``precision``, and any ``learning_rate`` it needs."""
        return self.learning.parameters

    @property
    def table(self) -> pd.DataFrame:
        """Every candidate of both searches, with its ``purpose``."""
        tables = {answer.purpose: answer.table for answer in (self.learning, self.inference)}
        return pd.concat(tables, names=["purpose"]).reset_index(0).reset_index(drop=True)

    def plot(self, ax: Any = None) -> Any:
        """Draw score against cost for every candidate, with the two fronts and answers.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        ax, twin = figures.axes(ax), self.learning.searched_float
        names = "learning", "only predicting"
        for index, answer in enumerate((self.learning, self.inference)):
            shade, table, front = figures.color(index), answer.table, answer.front
            ax.scatter(table["cost"], table["score"], 10, shade, alpha=0.3, linewidth=0)
            ax.step(front["cost"], front["score"], color=shade, where="post", label=names[index])
            if answer.precision:
                ax.axvline(
                    answer.cost, color=shade, linestyle="--", label=f"answer, {names[index]}"
                )
        ax.axhline(twin, color=figures.INK, linewidth=1, label="float64")
        ax.axhspan(twin - self.tolerance, twin, color=figures.FAINT, alpha=0.3, label="tolerance")
        scores, room = self.table["score"], self.tolerance or 0.01
        if (near := scores > twin - DEPTH * room).any():
            ax.set_ylim(scores[near].min() - room, max(scores.max(), twin) + room)
        figures.finish(
            ax, f"cost in {self._unit}", self._score.axis_label, False, self._score.is_share
        )
        figures.legend_below(ax)
        return ax

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `table`, with precisions as the command line spells them.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        table = self.table.assign(precision=self.table["precision"].map(label))
        write_csv(path, table, RESULTS, force)

    @property
    def _named(self) -> dict[str, Answer]:
        """The answers that differ, each under the start of a sentence."""
        named = {PURPOSES[answer.purpose]: answer for answer in (self.learning, self.inference)}
        if self.learning.learning_rate:
            named["To learn at the rate that you gave"] = self.as_set
        return named

    def _title(self) -> str:
        return f"The cheapest datapath for {self._learner}"

    def _advice(self, opening: str, answer: Answer) -> Advice:
        held, uniform, float_at_rate = answer.outcome
        if held is None:
            text = f"The closest has {self._words.formats(uniform)}: {self._words.loss(uniform)}."
            return Advice(f"{opening}, no datapath is shown to meet the tolerance.", text)
        uses = [f"{_widths(answer.formats, ['input'])} bits for the inputs"]
        uses.append(f"{_widths(answer.formats, held.tables)} for the weights")
        if activations := by_role(held.stored).get("activation"):
            uses.append(f"{_widths(answer.formats, activations)} for the activations")
        headline = f"{opening}, use {listing(uses)}."
        cost = f"The whole datapath costs {answer.cost:,.6g} {self._unit}"
        if (saving := 1 - answer.cost / answer.uniform_cost) >= 0.005:
            which = "both" if len(uses) == 2 else "all of these"
            cost += f", which is {saving:.0%} less than with {answer.uniform_bits} bits for {which}"
        more = [f"{cost}."]
        if answer.resources:
            more.append(f"{answer.resources}.")
        if answer.learning_rate:
            at_rate = self._score.spell(float_at_rate)
            more.append(f"That float64 score is at your rate; at this one it is {at_rate}.")
        return self._words.advice(headline, held, " ".join(more))

    def _answers(self) -> list[Advice]:
        return [self._advice(*named) for named in list(self._named.items())[:2]]

    def _remarks(self) -> list[str]:
        held = {name.lower(): a.outcome.held for name, a in self._named.items() if a.outcome.held}
        twin = (self.as_set.outcome.held or self.as_set.outcome.uniform).float_score
        gap = self._score.spell_gap(self.tolerance)
        return [
            *[explain(each.formats["weight"]) for each in held.values()][:1],
            f"An answer is shown to lose at most {gap} against float64.",
            *self._words.remarks(self._context, twin, self.tolerance),
            *self._words.lucky_rounding({f"the datapath {n}": each for n, each in held.items()}),
        ]

    def _details(self) -> list[str]:
        return [str(self._advice(*named)) for named in list(self._named.items())[2:]]

    def _overview(self) -> pd.DataFrame:
        found = {name.lower(): each.formats for name, each in self._named.items() if each.precision}
        return pd.DataFrame(found).rename_axis("signal").reset_index()

    def _sections(self) -> list[Section]:
        sections = [Section("Score against cost", FRONT_NOTE, self._figure())]
        for opening, answer in list(self._named.items())[2:]:
            sections.append(
                Section("Without a change of rate", advice=[self._advice(opening, answer)])
            )
        for opening, answer in self._named.items():
            if (held := answer.outcome.held) and (counts := answer.inventory):
                products = ", ".join(f"{a} × {b} bits" for a, b in counts.multipliers) or "none"
                text = (
                    f"On {len(held.runs)} new seeds, {self._words.loss(held)}. It has "
                    f"{counts.memory_bits:,} bits of memory and {sum(counts.adders):,} bits of "
                    f"adders. Its multipliers: {products}. Its random generators: "
                    f"{counts.generators or 'none'}."
                )
                heading = f"The format of every signal, {opening.lower()}"
                sections.append(self._words.format_section(heading, answer.formats, text))
        return sections


def _widths(formats: dict[str, Any], signals: list[str]) -> str:
    """Return the bits of some signals, as a range if they differ."""
    bits = [formats[name].bits for name in signals]
    return str(bits[0]) if min(bits) == max(bits) else f"{min(bits)} to {max(bits)}"

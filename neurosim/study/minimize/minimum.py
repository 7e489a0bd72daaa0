"""The result of `minimize_bits`: its answers, its chart and its report."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from neurosim.files import RESULTS, write_csv
from neurosim.formats.parse import Format
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section
from neurosim.sentences import counted, listing
from neurosim.study.context import Context
from neurosim.study.cost import Inventory
from neurosim.study.curves import label
from neurosim.study.experiment import Experiment
from neurosim.study.minimize.answer import Answer
from neurosim.study.result import Result
from neurosim.study.runs import Settings
from neurosim.study.signals import by_role
from neurosim.study.wording import PURPOSES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FRONT_NOTE = (
    "Each dot is a datapath that the search tried, with its mean score on the rows and seeds of "
    "the search. A solid line shows the best score that each cost can buy. The dashed lines mark "
    "the costs of the answers. A cheaper dot may lie within the grey band of the tolerance by "
    "luck, whereas the answers also had to pass on new seeds."
)
DEPTH = 15
"""The chart ends this many tolerances below float64, so that the tolerance stays visible."""
LEAST_SAVING = 0.005
"""A smaller saving than this would be printed as 0%, so it is not mentioned."""
AS_SET = "To learn at your own learning rate"


class CostUnit(NamedTuple):
    """The name of the unit of cost, and a phrase that says what the cost of a datapath is."""

    name: str
    meaning: str


class Minimum(Result):
    """The result of `minimize_bits`. Printing it gives the answers, and every signal's format.

    Attributes
    ----------
    learning : Answer
        The cheapest datapath for learning on the chip, which may need another learning rate.
    as_set : Answer
        The cheapest datapath for learning on the chip at the model's own learning rate.
    inference : Answer
        The cheapest datapath for a model that is trained in float64, and then only predicts.
    baseline : float
        The score of always answering the commonest class, or the mean target.
    tolerance : float
        How far a score was allowed to fall below float64's.
    origin : Origin
        The call, the seeds and the method with which the search can be repeated.
    """

    def __init__(
        self,
        learning: Answer,
        as_set: Answer,
        inference: Answer,
        context: Context,
        experiment: Experiment,
        origin: Origin,
        unit: CostUnit,
    ) -> None:
        super().__init__(experiment, context.baseline, origin)
        self.learning, self.as_set, self.inference = learning, as_set, inference
        self.tolerance = learning.outcome.uniform.tolerance
        self._context, self._unit = context, unit

    @property
    def precision(self) -> dict[str, str] | None:
        """The cheapest ``precision=`` for learning at your own rate, or None if none is enough."""
        return self.as_set.precision

    @property
    def parameters(self) -> Settings | None:
        """What ``set_params`` takes for the cheapest learner: its precision, and any new rate."""
        return self.learning.parameters

    @property
    def table(self) -> pd.DataFrame:
        """A row for every datapath that was tried, with the ``purpose`` that it was tried for."""
        tables = {answer.purpose: answer.table for answer in (self.learning, self.inference)}
        return pd.concat(tables, names=["purpose"]).reset_index(0).reset_index(drop=True)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the score of every datapath that was tried against its cost, and mark the answers.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure.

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
                    answer.cost, color=shade, linestyle="--", label=f"answer for {names[index]}"
                )
        ax.axhline(twin, color=figures.INK, linewidth=1, label="float64")
        ax.axhspan(twin - self.tolerance, twin, color=figures.FAINT, alpha=0.3, label="tolerance")
        scores, room = self.table["score"], self.tolerance or 0.01
        if (near := scores > twin - DEPTH * room).any():
            ax.set_ylim(scores[near].min() - room, max(scores.max(), twin) + room)
        across, up = f"cost in {self._unit.name}", self._score.axis_label
        figures.finish(ax, across, up, legend=False, as_percent=self._score.is_share)
        figures.legend_below(ax)
        return ax

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `table` as a CSV file, with precisions as the command line takes them.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        table = self.table.assign(precision=self.table["precision"].map(label))
        write_csv(path, table, RESULTS, force)

    @property
    def _named(self) -> dict[str, Answer]:
        """The answers by their opening words. `as_set` is left out if it equals `learning`."""
        named = {PURPOSES[answer.purpose]: answer for answer in (self.learning, self.inference)}
        if self.learning.learning_rate:
            named[AS_SET] = self.as_set
        return named

    def _title(self) -> str:
        return f"The cheapest datapath for {self._learner}"

    def _advice(self, opening: str, answer: Answer) -> Advice:
        """Put one answer into words, starting with `opening`."""
        words, (confirmed, uniform, float_at_rate) = self._words, answer.outcome
        if confirmed is None:
            text = (
                f"The closest has {words.formats(uniform)}, and {words.loss(uniform)}. Try a wider "
                "tolerance (--tolerance), more seeds (--seeds), or fewer pinned signals."
            )
            return Advice(f"{opening}, no datapath is shown to meet the tolerance.", text)
        kinds = {"inputs": ["input"], "weights": confirmed.tables}
        if activations := by_role(confirmed.stored).get("activation"):
            kinds["activations"] = activations
        uses = [f"{_widths(answer.formats, own)} for the {kind}" for kind, own in kinds.items()]
        more = []
        if answer.learning_rate:
            more.append(
                "The score of float64 above is at your learning rate. At the new rate, float64 "
                f"scores {self._score.spell(float_at_rate)}."
            )
        cost = f"The whole datapath costs {answer.cost:,.6g} {self._unit.name}"
        saving = 1 - answer.cost / answer.uniform_cost
        if saving >= LEAST_SAVING:
            cost += (
                f", which is {saving:.0%} less than with the best single word length "
                f"({answer.uniform_bits} bits)"
            )
        more.append(f"{cost}.")
        if answer.resources:
            more.append(f"{answer.resources}.")
        return words.advice(f"{opening}, use {listing(uses)}.", confirmed, " ".join(more))

    def _answers(self) -> list[Advice]:
        return [
            self._advice(PURPOSES[each.purpose], each) for each in (self.learning, self.inference)
        ]

    def _remarks(self) -> list[str]:
        confirmed = {
            f"the datapath {opening.lower()}": answer.outcome.confirmed
            for opening, answer in self._named.items()
            if answer.outcome.confirmed
        }
        lines = []
        if confirmed:
            lines.append(explain(next(iter(confirmed.values())).formats["weight"]))
        twin_score = (self.as_set.outcome.confirmed or self.as_set.outcome.uniform).float_score
        return [
            *lines,
            "A datapath is the learner's arithmetic with a format for each signal. Its cost is "
            f"{self._unit.meaning}.",
            self._words.tolerance("A datapath is accepted", self.tolerance),
            *self._words.remarks(self._context, twin_score, self.tolerance),
            *self._words.lucky_rounding(confirmed),
        ]

    def _details(self) -> list[str]:
        return [str(self._advice(AS_SET, self.as_set))] if AS_SET in self._named else []

    def _overview_note(self) -> str:
        return (
            "The table has the format of every signal. Those that the commands do not name "
            'follow from the named ones. A "-" marks a signal that the chip does not need.'
        )

    def _overview(self) -> pd.DataFrame:
        found = {name.lower(): each.formats for name, each in self._named.items() if each.precision}
        return pd.DataFrame(found).rename_axis("signal").reset_index()

    def _sections(self) -> list[Section]:
        sections = [Section("Score against cost", FRONT_NOTE, self._figure())]
        if AS_SET in self._named:
            advice = self._advice(AS_SET, self.as_set)
            sections.append(Section("If you keep your learning rate", advice=[advice]))
        for opening, answer in self._named.items():
            if answer.precision and answer.inventory:
                heading = f"The format of every signal, {opening.lower()}"
                text = _describe_hardware(answer.inventory)
                sections.append(self._words.format_section(heading, answer.formats, text))
        return sections


def _describe_hardware(inventory: Inventory) -> str:
    """Say in a sentence what hardware a datapath needs."""
    multipliers = counted(len(inventory.multipliers), "multiplier")
    if inventory.multipliers:
        sizes = ", ".join(f"{first} × {second}" for first, second in inventory.multipliers)
        multipliers += f" ({sizes} bits)"
    parts = [
        f"{inventory.memory_bits:,} bits of memory",
        f"{sum(inventory.adders):,} bits of adders",
        multipliers,
    ]
    if inventory.generators:
        parts.append(counted(inventory.generators, "random generator"))
    return f"This datapath needs {listing(parts)}."


def _widths(formats: Mapping[str, Format], signals: list[str]) -> str:
    """Return the word length of some signals, such as "6 bits", or "4 to 6 bits" if they differ."""
    bits = [formats[name].bits for name in signals]
    return counted(bits[0], "bit") if min(bits) == max(bits) else f"{min(bits)} to {max(bits)} bits"

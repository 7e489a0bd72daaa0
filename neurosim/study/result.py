"""The base class of all studies' results, which lays them out for the terminal and in HTML."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from neurosim.reports import figures
from neurosim.reports.python_text import Code, spell_call
from neurosim.reports.report import Advice, Origin, Section, in_notebook, text_table, write_report
from neurosim.study.evaluator import Evaluator
from neurosim.study.experiment import Experiment
from neurosim.study.wording import INTERVALS, OVER_GROUPS, OVER_SEEDS, Wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Result:
    """The result of a study. Printing it gives the answers, and then the evidence.

    Attributes
    ----------
    baseline : float
        The score of always answering the commonest class, or the mean target.
    origin : Origin
        The call, the seeds and the method with which the study can be repeated.
    """

    def __init__(self, experiment: Experiment, baseline: float, origin: Origin) -> None:
        self.baseline, self.origin = baseline, origin
        self._experiment, self._words = experiment, Wording(experiment, origin)
        self._score, self._learner = experiment.score, type(experiment.model).__name__

    @property
    def conclusion(self) -> list[str]:
        """The answers and the remarks on them, as a list of short paragraphs."""
        return [*(answer.sentences for answer in self._answers()), *self._remarks()]

    def plot(self, ax: Axes | None = None) -> Any:
        """Draw the study's chart."""
        raise NotImplementedError

    def report(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the answers, the charts and the tables as one self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
            The file to write. An earlier report at this path is replaced.
        force : bool, default False
            Whether to replace a file that is not an earlier report.
        """
        contents = self._answers(), self._remarks(), self._sections()
        write_report(path, self._title(), *contents, self.origin, force)

    def _title(self) -> str:
        """Return the heading of the report."""
        raise NotImplementedError

    def _answers(self) -> list[Advice]:
        """Return the study's answers, each of which tells the user what to do."""
        raise NotImplementedError

    def _remarks(self) -> list[str]:
        """Return the paragraphs that help the user to read and to trust the answers."""
        raise NotImplementedError

    def _sections(self) -> list[Section]:
        """Return the report's charts and tables, which follow the answers and the remarks."""
        raise NotImplementedError

    def _overview(self) -> pd.DataFrame:
        """Return the main table, which the terminal and notebooks show."""
        raise NotImplementedError

    def _overview_note(self) -> str:
        """Return the text above the main table, which says what its columns mean."""
        return ""

    def _details(self) -> list[str]:
        """Return the paragraphs that follow the main table in the terminal."""
        return []

    def _figure(self) -> Figure:
        """Return the study's chart as a figure that pyplot does not show."""
        return figures.figure_of(self.plot)

    def _repr_html_(self) -> str:
        """Return the HTML that a notebook shows."""
        remarks = filter(None, [*self._remarks(), *self._details(), self._overview_note()])
        return in_notebook(self._answers(), remarks, self._figure(), self._overview())

    def __repr__(self) -> str:
        paragraphs = [*map(str, self._answers()), "\n".join(self._remarks())]
        table = self._overview()
        if not table.empty:
            paragraphs += [self._overview_note(), text_table(table)]
        paragraphs += [*self._details(), self.origin.method]
        return "\n\n".join(filter(None, paragraphs))


def origin_of(study: Callable[..., Result], evaluator: Evaluator, **options: object) -> Origin:
    """Return the call that repeats a `study` with these `options`, and its method in words."""
    experiment, options = evaluator.experiment, {"seeds": evaluator.plan.as_given} | options
    call = spell_call(study, experiment.model, Code("X"), Code("y"), **options | experiment.options)
    covers = OVER_GROUPS if experiment.holds_out_groups else OVER_SEEDS
    method = f"{experiment.describe()} {INTERVALS} {covers}"
    return Origin(f"result = {call}", evaluator.seeds, method)

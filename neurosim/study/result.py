"""What the results of all studies share: the answer first, in the terminal and on the page."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import pandas as pd

from neurosim.reports import figures
from neurosim.reports.python_text import Code, spell_call
from neurosim.reports.report import Advice, Origin, Section, in_notebook, text_table, write_report
from neurosim.study.evaluator import Evaluator
from neurosim.study.experiment import Experiment
from neurosim.study.wording import INTERVALS, OVER_GROUPS, OVER_SEEDS, Wording


class Result:
    """The result of a study. Printing it gives the answers, and then the evidence.

    Attributes
    ----------
    baseline : float
        The score of always answering the commonest class, or the mean target.
    origin : Origin
        What reproduces the study.
    """

    def __init__(self, experiment: Experiment, baseline: float, origin: Origin) -> None:
        self.baseline, self.origin = baseline, origin
        self._experiment, self._words = experiment, Wording(experiment, origin)
        self._score, self._learner = experiment.score, type(experiment.model).__name__

    @property
    def conclusion(self) -> list[str]:
        """What was found, in sentences."""
        return [*(answer.sentences for answer in self._answers()), *self._remarks()]

    def plot(self, ax: Any = None) -> Any:
        """Draw the study's chart."""
        raise NotImplementedError

    def report(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the answers, the charts and the tables as one self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier report.
        """
        contents = self._answers(), self._remarks(), self._sections()
        write_report(path, self._title(), *contents, self.origin, force)

    def _title(self) -> str:
        raise NotImplementedError

    def _answers(self) -> list[Advice]:
        """Return what the user should do."""
        raise NotImplementedError

    def _remarks(self) -> list[str]:
        """Return what the user must know in order to trust that."""
        raise NotImplementedError

    def _sections(self) -> list[Section]:
        """Return the evidence for the page."""
        raise NotImplementedError

    def _overview(self) -> pd.DataFrame:
        """Return the one table for the terminal and for notebooks."""
        raise NotImplementedError

    def _details(self) -> list[str]:
        """Return further paragraphs for the terminal."""
        return []

    def _figure(self) -> Any:
        return figures.figure_of(self.plot)

    def _repr_html_(self) -> str:
        remarks = [*self._remarks(), *self._details()]
        return in_notebook(self._answers(), remarks, self._figure(), self._overview())

    def __repr__(self) -> str:
        table = self._overview()
        paragraphs = [*map(str, self._answers()), "\n".join(self._remarks()), *self._details()]
        if not table.empty:
            paragraphs.insert(len(self._answers()) + 1, text_table(table))
        return "\n\n".join(filter(None, [*paragraphs, self.origin.method]))


def origin_of(study: Callable[..., Any], evaluator: Evaluator, **options: Any) -> Origin:
    """Return what repeats a study, and how it judged."""
    experiment, options = evaluator.experiment, {"seeds": evaluator.plan.as_given} | options
    call = spell_call(study, experiment.model, Code("X"), Code("y"), **options | experiment.options)
    covers = OVER_GROUPS if experiment.holds_out_groups else OVER_SEEDS
    method = f"{experiment.describe()} {INTERVALS} {covers}"
    return Origin(f"result = {call}", evaluator.seeds, method)

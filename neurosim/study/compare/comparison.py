"""What `compare` found: its tables, its plots and its report."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import precision_recall_fscore_support

from neurosim.files import SIGNALS, write_csv
from neurosim.formats.fixed import Fixed
from neurosim.formats.vendors import signal_table
from neurosim.reports import figures
from neurosim.reports.report import Origin, Section, in_notebook, text_table, write_report
from neurosim.study.compare.diagnosis import Diagnosis
from neurosim.study.compare.recording import Recording
from neurosim.study.curves import label
from neurosim.study.error_curves import ERRORS_NOTE, plot_errors
from neurosim.study.experiment import Experiment, Trial, adaptation_sentence
from neurosim.study.streams import StreamExperiment
from neurosim.training.validation import takes_y

SIGNALS_NOTE = (
    "The counts are of the whole training run. The range, the bits and the bias come from a sample "
    "of its steps. The bias is the mean of what rounding adds, in steps of the format."
)


class Comparison:
    """The result of `compare`. Printing it gives the scores, the signals and the diagnosis.

    Attributes
    ----------
    model, twin : Learner
        The two, fitted.
    score, float_score, agreement : float
    scores : DataFrame
        Both scores, and for a classifier the macro-averaged precision, recall and F1.
    adaptation : DataFrame
        With ``pretrain``, both models' ``before_score`` and what they have ``forgotten``.
    parting : Parting or None
        The first sample at which their decisions differ, with every signal of both.
    epochs : DataFrame
        Both scores and the root mean square distance between their weights, by epoch.
    signals : DataFrame
        Each signal's format, range, counters and mean rounding bias.
    bits : dict of str to Series
        For each signal, the share of its values whose leading bit has each power of two.
    diagnosis : Diagnosis
    origin : Origin
    """

    def __init__(
        self,
        experiment: Experiment,
        trial: Trial,
        twin: Trial,
        diagnosis: Diagnosis,
        origin: Origin,
    ) -> None:
        self.model, self.twin, self.diagnosis, self.origin = (
            trial.model,
            twin.model,
            diagnosis,
            origin,
        )
        self.score, self.float_score = trial.score, twin.score
        self.agreement, self._score_name = experiment.agreement(trial), experiment.score_name
        self._experiment, self._seed = experiment, trial.seed
        self.adaptation = pd.DataFrame(
            {"model": experiment.adaptation(trial), "float64": experiment.adaptation(twin)}
        )
        X, _, y, truth = experiment.split(trial.seed)
        rows = {self._score_name: [trial.score, twin.score]}
        if is_classifier(self.model):
            both = [
                precision_recall_fscore_support(
                    truth, t.predictions, average="macro", zero_division=0
                )
                for t in (trial, twin)
            ]
            rows |= dict(zip(("precision", "recall", "F1"), zip(*both, strict=True), strict=False))  # type: ignore[arg-type]
        self.scores = pd.DataFrame.from_dict(rows, orient="index", columns=["model", "float64"])
        streamed, labels = (
            isinstance(experiment, StreamExperiment) or bool(experiment.pretrain),
            y if takes_y(self.model) else None,
        )
        recording = Recording(self.model, self.twin, X, labels, streamed)
        self.parting = recording.parting
        self.epochs = pd.DataFrame(
            [
                (epoch, *(experiment.score_of(m, trial.seed) for m in pair), _distance(*pair))
                for epoch, *pair in recording.stages
            ],
            columns=["epoch", "score", "float_score", "weight_distance"],
        ).set_index("epoch")
        if streamed:
            self.epochs[["score", "float_score"]] = [trial.score, twin.score]
        self.signals = self.model.signals_
        values = {n: np.concatenate([[], *recording.values[n]]) for n in self.signals.index}
        values = {name: own[np.isfinite(own)] for name, own in values.items()}
        errors = [np.concatenate([[], *recording.errors[n]]) for n in self.signals.index]
        self.signals.insert(1, "lowest", [v.min() if len(v) else np.nan for v in values.values()])
        self.signals.insert(2, "highest", [v.max() if len(v) else np.nan for v in values.values()])
        self.signals["bias"] = [steps.mean() if len(steps) else 0.0 for steps in errors]
        self.bits = {
            name: pd.Series(np.frexp(own[own != 0])[1] - 1).value_counts().sort_index() / len(own)
            for name, own in values.items()
        }

    @property
    def verdict(self) -> str:
        """``"healthy"`` or ``"faulty"`` where the seeds show it, or else ``"undecided"``."""
        return self.diagnosis.verdict

    @property
    def cure(self) -> dict[str, str] | None:
        """A ``precision=`` that mends the faults, or None if there are none."""
        return self.diagnosis.cure

    def plot(self, axes: Any = None) -> Any:
        """Draw the scores and the distance between the weights by epoch.

        Parameters
        ----------
        axes : two matplotlib.axes.Axes, optional

        Returns
        -------
        The two axes.
        """
        scores, distances = axes = figures.axes(axes, 2, (9, 3.6))
        marker = "o" if len(self.epochs) < 30 else None
        scores.plot(self.epochs["float_score"], color=figures.INK, marker=marker, label="float64")
        scores.plot(self.epochs["score"], color=figures.color(0), marker=marker, label="this model")
        distances.plot(self.epochs["weight_distance"], color=figures.color(1), marker=marker)
        distances.set_ylim(bottom=0)
        for ax in axes:
            ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        figures.finish(scores, "epoch", self._score_name)
        figures.finish(distances, "epoch", "RMS distance between the weights", legend=False)
        return axes

    def plot_errors(self, ax: Any = None) -> Any:
        """Draw a regressor's error against time, beside that of float64.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        if not is_regressor(self.model):
            raise ValueError("plot_errors is for regressors: plot draws the score by epoch")
        return plot_errors(
            self._experiment, [None, self.model.precision], self._seed, figures.axes(ax)
        )

    def plot_bits(self, ax: Any = None) -> Any:
        """Draw where each signal's leading bit lies, over the bits that its format has.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional

        Returns
        -------
        matplotlib.axes.Axes
        """
        ax, names = figures.axes(ax, size=self._bits_size), list(self.bits)
        at_fault = {fault.signal for fault in self.diagnosis.faults}
        used = [power for shares in self.bits.values() for power in shares.index] or [0]
        for row, (name, shares) in enumerate(self.bits.items()):
            low, high = _places(self.signals["format"][name])
            low, high = max(low, min(used) - 8), min(high, max(used) + 8)
            ax.barh(-row + 0.4, high - low + 1, 0.8, low - 0.5, color="#DDE3EA")
            heights, shade = 0.8 * shares / shares.max(), figures.color(name in at_fault)
            ax.bar(shares.index, heights, 0.85, -row, color=shade)
        labels = [f"{name}  {self.signals['format'][name]}" for name in names]
        ax.set_yticks(0.4 - np.arange(len(names)), labels)
        ax.set_ylim(0.8 - len(names), 1)
        ax.invert_xaxis()
        across = "the leading bit, as a power of two (grey: the bits of the format)"
        return figures.finish(ax, across, "", legend=False)

    def report(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the diagnosis, the plots and the tables as one self-contained HTML file.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier report.
        """
        scores = self.scores.rename_axis("metric").reset_index()
        bits = figures.figure_of(self.plot_bits, size=self._bits_size)
        sections = [
            Section("Scores", self._agreement, figures.figure_of(self.plot, 2, (9, 3.6)), scores),
            Section("Signals", SIGNALS_NOTE, bits, self.signals.reset_index()),
            Section("Where the two part", self._where, code=self._steps),
            Section("Formats", table=signal_table(self.model.precision_)),
        ]
        if is_regressor(self.model):
            sections.insert(
                1, Section("Error against time", ERRORS_NOTE, figures.figure_of(self.plot_errors))
            )
        title = f"{type(self.model).__name__} at precision {label(self.model.precision)}"
        write_report(
            path, f"{title}, beside float64", self.diagnosis.sentences, sections, self.origin, force
        )

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `signals`.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        write_csv(path, self.signals.reset_index(), SIGNALS, force)

    def _repr_html_(self) -> str:
        picture = figures.figure_of(self.plot, 2, (9, 3.6))
        return in_notebook(str(self.diagnosis).splitlines(), picture, self.signals.reset_index())

    def __repr__(self) -> str:
        scores = text_table(self.scores.rename_axis("").reset_index())
        signals = text_table(self.signals.reset_index())
        parts = [scores, self._agreement, f"{self._where}\n{self._steps}", signals, self.diagnosis]
        return "\n\n".join(str(part).rstrip() for part in parts)

    @property
    def _bits_size(self) -> tuple[float, float]:
        return 9, 1 + 0.36 * len(self.bits)

    @property
    def _agreement(self) -> str:
        said = f"The adjusted Rand index between the two is {self.agreement:.3f} on the test rows."
        if is_classifier(self.model):
            said = f"The two agree on {self.agreement:.1%} of the test rows."
        elif is_regressor(self.model):
            said = f"On the test rows they differ by {self.agreement:.1f} dB less than the output."
        scores = {"model": self.score, "float64": self.float_score} if len(self.adaptation) else {}
        adapted = (
            adaptation_sentence(f"The {n} score", s, *self.adaptation[n]) for n, s in scores.items()
        )
        return " ".join([said, *adapted])

    @property
    def _where(self) -> str:
        if self.parting is None and is_regressor(self.model):
            return "A regressor makes no decisions, so there is no one step at which the two part."
        if self.parting is None:
            return "Their decisions never part on the training rows."
        step, row, ours, theirs = self.parting
        when = (
            "After training they first part"
            if step is None
            else f"They first part at step {step:,},"
        )
        return (
            f"{when} on training row {row:,}: {ours.winner} wins, and in float64 {theirs.winner}."
        )

    @property
    def _steps(self) -> str:
        if self.parting is None:
            return ""
        ours, theirs = self.parting.model, self.parting.twin
        lines = []
        for name in ours.forward | ours.learning:
            for step, kind in (ours, name), (theirs, "  float64"):
                if name in step.forward | step.learning:
                    shown = np.ravel(step[name])
                    text = " ".join(f"{value:10.4g}" for value in shown[:6])
                    lines.append(f"{kind:<13}{text}" + f" ... of {len(shown):,}" * (len(shown) > 6))
        return "\n".join(lines)


def _places(form: Any) -> tuple[int, int]:
    """Return the lowest and the highest power of two that a format holds."""
    if isinstance(form, Fixed):
        return -form.point, form.bits - form.point - form.signed - 1
    return math.frexp(form.smallest)[1] - 1, math.frexp(form.largest)[1] - 1


def _distance(model: Any, twin: Any) -> float:
    """Return the RMS distance; grown units are each set against the twin's nearest."""
    ours, theirs = (m.network_.values("units", "weights") for m in (model, twin))
    if not model.network_.parts.grows:
        return float(np.sqrt(np.mean((ours - theirs) ** 2)))
    return float(np.sqrt(np.mean(KDTree(theirs).query(ours)[0] ** 2) / ours.shape[1]))

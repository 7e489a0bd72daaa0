"""What `compare` found: its tables, its plots and its report."""

from __future__ import annotations

import math
import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import is_regressor
from sklearn.metrics import precision_recall_fscore_support

from neurosim.files import SIGNALS, write_csv
from neurosim.formats.fixed import Fixed
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section, text_table
from neurosim.study.compare.diagnosis import VERDICTS, Diagnosis, Examination
from neurosim.study.compare.recording import Recording, stages_of
from neurosim.study.context import Context
from neurosim.study.curves import label
from neurosim.study.error_curves import ERRORS_NOTE, plot_errors
from neurosim.study.evidence import ENOUGH, OPEN
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.result import Result
from neurosim.study.signals import by_signal, own_name
from neurosim.study.wording import listing
from neurosim.training.validation import takes_y

SIGNALS_NOTE = (
    "The chart shows where the leading bit of each signal's values lies, over the grey bits that "
    "its format has. The counts in the table are of the whole training run. The range and the bias "
    "come from a sample of its steps. The bias is the mean of what rounding adds, in steps."
)
TWO_CHARTS = 4.8, 5.4
SHOWN_VALUES = 4


class Comparison(Result):
    """The result of `compare`. Printing it gives the verdict, the cure, and then the evidence.

    The `diagnosis` rests on many seeds. All else is from the one run with the model's own seed.

    Attributes
    ----------
    model, twin : Learner
        The two, fitted. The model has the explicit formats that were judged.
    cured : Learner or None
        The same, fitted with the `cure`.
    baseline : float
        The score of always answering the commonest class, or the mean target.
    score, float_score, agreement : float
    scores : DataFrame
        Both scores, and for a classifier the macro-averaged precision, recall and F1.
    adaptation : DataFrame
        With ``pretrain``, both models' ``before_score`` and what they have ``forgotten``.
    parting : Parting or None
        The first sample at which their decisions differ, with every signal of both.
    epochs : DataFrame
        Both scores, any ``cured_score``, and the root mean square distance between the weights.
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
        seed: int,
        found: Examination,
        context: Context,
        origin: Origin,
    ) -> None:
        super().__init__(experiment, context.baseline, origin)
        self._seed, self._found, self._context = seed, found, context
        trial, twin = experiment.trial(seed, found.given.setup.precision), experiment.twin(seed)
        if trial.error:
            raise ValueError(trial.error)
        self.model, self.twin = trial.model, twin.model
        self.score, self.float_score = trial.score, twin.score
        self.agreement, self.scores = experiment.agreement(trial), self._scores(trial, twin)
        self.adaptation = pd.DataFrame(
            {"model": experiment.adaptation(trial), "float64": experiment.adaptation(twin)}
        )
        cure: Any = found.cured and found.cured.setup.precision
        sentences = [answer.sentences for answer in self._answers()] + self._remarks()
        self.diagnosis = Diagnosis(VERDICTS[found.given.verdict], found.faults, cure, sentences)
        cured = experiment.trial(seed, cure) if cure else Trial(seed)
        self.cured = cured.model
        X, _, y, _ = experiment.split(seed)
        streamed = bool(experiment.chunk_size or experiment.pretrain)
        training = X, y if takes_y(self.model) else None, streamed
        recording = Recording(self.model, self.twin, *training)
        self.parting, self.epochs = recording.parting, self._epochs(recording, training)
        if streamed:
            finals = {"score": trial.score, "float_score": twin.score, "cured_score": cured.score}
            self.epochs = self.epochs.assign(**{n: finals[n] for n in self.epochs if n in finals})
        self._survey_signals(recording)

    def _scores(self, *trials: Trial) -> pd.DataFrame:
        rows = {self._score.axis_label: [trial.score for trial in trials]}
        if self._score.of_classes:
            truth = self._experiment.split(self._seed).y_test
            macro = partial(precision_recall_fscore_support, average="macro", zero_division=0)
            both = [macro(truth, trial.predictions) for trial in trials]
            for place, name in enumerate(("precision", "recall", "F1")):
                rows[name] = [own[place] for own in both]
        return pd.DataFrame.from_dict(rows, orient="index", columns=["model", "float64"])

    def _epochs(self, recording: Recording, training: tuple[Any, Any, bool]) -> pd.DataFrame:
        def score(model: Any) -> float:
            return self._experiment.judged(model, self._seed).score

        epochs = pd.DataFrame(
            [(epoch, *map(score, pair), _distance(*pair)) for epoch, *pair in recording.stages],
            columns=["epoch", "score", "float_score", "weight_distance"],
        ).set_index("epoch")
        if self.cured and (stages := stages_of(self.cured, *training)):
            epochs["cured_score"] = [score(stages[min(n, len(stages)) - 1]) for n in epochs.index]
        return epochs

    def _survey_signals(self, recording: Recording) -> None:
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
        """Explicit formats for ``precision=`` that mend the faults; None if there are none."""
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
        scores, distances = axes = figures.axes(axes, size=TWO_CHARTS, rows=2)
        marker = "." if len(self.epochs) < 30 else None
        scores.plot(self.epochs["float_score"], color=figures.INK, marker=marker, label="float64")
        scores.plot(self.epochs["score"], color=figures.color(0), marker=marker, label="this model")
        if "cured_score" in self.epochs:
            cured = self.epochs["cured_score"]
            scores.plot(cured, color=figures.color(2), marker=marker, label="with the cure")
        distances.plot(self.epochs["weight_distance"], color=figures.color(1), marker=marker)
        distances.set_ylim(0, 1.1 * self.epochs["weight_distance"].max() or 1)
        for ax in axes:
            ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        figures.finish(scores, "epoch", self._score.axis_label, as_percent=self._score.is_share)
        figures.finish(
            distances, "epoch", "RMS distance of the\nweights from float64's", legend=False
        )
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
        named = {"this model": self.model.precision}
        if self.cure:
            named["with the cure"] = self.cure
        return plot_errors(self._experiment, named, self._seed, figures.axes(ax))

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
        across = "the leading bit, as a power of two"
        return figures.finish(ax, across, "", legend=False)

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the `signals`.

        Parameters
        ----------
        path : str or path-like
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        write_csv(path, self.signals.reset_index(), SIGNALS, force)

    def _title(self) -> str:
        return f"{self._learner} at precision {label(self._experiment.model.precision)}"

    def _answers(self) -> list[Advice]:
        words, (given, faults, cured) = self._words, self._found
        headline = f"This precision is {VERDICTS[given.verdict]}: {words.loss(given)}."
        if given.verdict == ENOUGH:
            return [words.advice(headline, given)]
        sentences = [f"It was run with {words.formats(given)}.", words.scores(given)]
        if given.verdict == OPEN:
            sentences.append("More seeds or a wider tolerance would settle the verdict.")
        elif not faults:
            sentences.append("No signal explains it: the loss stays with generous formats for all.")
        answers = [Advice(headline, " ".join(sentences + [fault.text for fault in faults]))]
        if cured:
            named = {*(fault.signal for fault in faults), *by_signal(cured.parameters["precision"])}
            names = [
                n for n, form in cured.formats.items() if n in named and form != given.formats[n]
            ]
            changes = listing(
                f"{own_name(name, cured.formats)} to {cured.formats[name]}" for name in names
            )
            doubt = "" if cured.verdict == ENOUGH else ", which is not shown to be in the tolerance"
            more = f"With the cure {words.loss(cured)}{doubt}."
            answers.append(words.advice(f"To cure it, change {changes}.", cured, more))
        return answers

    def _remarks(self) -> list[str]:
        given, faults, cured = self._found
        shown = {"the cure": cured} if cured else {"this precision": given}
        gap = self._score.spell_gap(given.tolerance)
        return [
            *self._words.remarks(self._context, given.float_score, given.tolerance),
            *self._words.lucky_rounding(shown),
            explain(self.model.precision_[faults[0].signal if faults else "weight"]),
            f"A precision is healthy if it is shown to lose at most {gap} against float64.",
        ]

    def _overview(self) -> pd.DataFrame:
        given, _, cured = self._found
        named = [("as given", given), *([("with the cure", cured)] if cured else [])]
        table = self._words.evidence([({"datapath": name}, each) for name, each in named])
        return table.assign(verdict=[VERDICTS[each.verdict] for _, each in named])

    def _details(self) -> list[str]:
        steps = [] if self._steps is None else [text_table(self._steps)]
        return [self._one_run, text_table(self.signals.reset_index()), self._where, *steps]

    def _figure(self) -> Any:
        return figures.figure_of(self.plot, size=TWO_CHARTS, rows=2)

    def _sections(self) -> list[Section]:
        bits = figures.figure_of(self.plot_bits, size=self._bits_size)
        scores = self.scores.rename_axis("in this run").reset_index()
        sections = [
            Section("Means over all runs", table=self._overview()),
            Section("One run in detail", self._one_run, self._figure(), scores),
            Section("The signals of that run", SIGNALS_NOTE, bits, self.signals.reset_index()),
            Section("Where that run parts from float64", self._where, table=self._steps),
        ]
        if self._score.of_values:
            errors = figures.figure_of(self.plot_errors)
            sections.insert(2, Section("Error against time", ERRORS_NOTE, errors))
        shown = self._found.cured or self._found.given
        heading = f"The format of every signal{', with the cure' if self._found.cured else ''}"
        return [*sections, self._words.format_section(heading, shown.formats)]

    @property
    def _bits_size(self) -> tuple[float, float]:
        return figures.PAGE_SIZE[0], 0.8 + 0.3 * len(self.bits)

    @property
    def _one_run(self) -> str:
        spell = self._score.spell
        agreement = f"their clusters have an adjusted Rand index of {self.agreement:.3f}"
        if self._score.of_classes or self._score.of_novelty:
            agreement = f"they agree on {self.agreement:.1%} of the test rows"
        elif self._score.of_values:
            agreement = f"their outputs differ by {self.agreement:.1f} dB less than their size"
        return (
            f"The rest is from the one run with seed {self._seed}, whose scores may differ from "
            f"the means. In it the model scores {spell(self.score)} and float64 "
            f"{spell(self.float_score)}, and {agreement}."
        )

    @property
    def _where(self) -> str:
        if self.parting is None and is_regressor(self.model):
            return "A regressor makes no decisions, so there is no one step at which the two part."
        if self.parting is None:
            return "Their decisions never part on the training rows."
        step, row, ours, theirs = self.parting
        when = "after training" if step is None else f"at step {step:,}"
        return (
            f"The two first decide differently {when}, on training row {row:,}: unit "
            f"{ours.winner} wins in the model, and unit {theirs.winner} in float64."
        )

    @property
    def _steps(self) -> pd.DataFrame | None:
        """The first values of every signal in the step at which the two part."""
        if self.parting is None:
            return None

        def first_values(step: Any, name: str) -> str:
            if name not in step.forward | step.learning:
                return "-"
            values = np.ravel(step[name])
            shown = ", ".join(f"{value:.4g}" for value in values[:SHOWN_VALUES])
            return f"{shown}, ... of {len(values):,}" if len(values) > SHOWN_VALUES else shown

        ours, theirs = self.parting.model, self.parting.twin
        names = ours.forward | ours.learning
        rows = [(name, first_values(ours, name), first_values(theirs, name)) for name in names]
        return pd.DataFrame(rows, columns=["signal", "in the model", "in float64"])


def _places(form: Any) -> tuple[int, int]:
    """Return the lowest and the highest power of two that a format holds."""
    if isinstance(form, Fixed):
        return -form.point, form.bits - form.point - form.signed - 1
    return math.frexp(form.smallest)[1] - 1, math.frexp(form.largest)[1] - 1


def _distance(model: Any, twin: Any) -> float:
    """Return the RMS distance; grown units are each set against the twin's nearest."""
    network, other = model.network_, twin.network_
    if network.parts.grows:
        ours, theirs = (each.values("units", "weights") for each in (network, other))
        return float(np.sqrt(np.mean(KDTree(theirs).query(ours)[0] ** 2) / ours.shape[1]))
    gaps = [network.values(*t.place) - other.values(*t.place) for t in network.tables()]
    return float(np.sqrt(np.mean(np.concatenate(gaps, axis=None) ** 2)))

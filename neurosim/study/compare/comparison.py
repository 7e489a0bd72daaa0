"""The result of `compare`: its verdict, its tables, its charts and its report."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import is_regressor
from sklearn.metrics import precision_recall_fscore_support

from neurosim.files import SIGNALS, write_csv
from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import Format
from neurosim.learners.base import Learner
from neurosim.network.step import Step
from neurosim.reports import figures
from neurosim.reports.format_tables import explain
from neurosim.reports.report import Advice, Origin, Section, text_table
from neurosim.sentences import listing
from neurosim.study.candidates import Candidate
from neurosim.study.compare.diagnosis import VERDICTS, Diagnosis, Examination
from neurosim.study.compare.recording import Recording, TrainingRows, after_epoch, history_of
from neurosim.study.context import Context
from neurosim.study.curves import label
from neurosim.study.error_curves import ERRORS_NOTE, plot_errors
from neurosim.study.evidence import ENOUGH, OPEN
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.result import Result
from neurosim.study.signals import by_signal, own_name
from neurosim.training.validation import takes_y

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIGNALS_NOTE = (
    "The table has a row for each signal, which is a named value in the learner's arithmetic. An "
    "overflow is a value outside the format's range, and a near miss is one that is outside by "
    "only one step. An underflow is a value that was rounded to zero, and a lost update is a "
    "change to a stored value that was rounded away. These four are counted over the whole run. "
    "The lowest and highest values and the rounding bias come from a sample of the training "
    "steps. The bias is the mean error that rounding adds, in steps of the format."
)
SIGNAL_HEADINGS = {
    "near_misses": "near misses",
    "lost_updates": "lost updates",
    "bias": "rounding bias",
}
"""Plainer headings for some columns of `Comparison.signals`."""
BITS_NOTE = (
    "The chart shows how well each format fits the values of its signal. The grey band marks the "
    "bits that the format has, with the most significant on the left. The bars show how often each "
    "bit is the leading bit of a value. If the bars stay clear of the band's left edge, the format "
    "has range to spare. Bars at the right edge are values of only a step or two, which rounding "
    "distorts most. A signal that is at fault has orange bars."
)
EPOCHS_NOTE = (
    "The upper chart shows the score on the held-out rows after each epoch of training. The lower "
    "chart shows how far the model's weights are from float64's, as the root of the mean square."
)
CLASS_SCORES = {
    "precision": "precision (share of a class's predictions that are right), mean over classes",
    "recall": "recall (share of a class's rows that are found), mean over classes",
    "F1": "F1 (harmonic mean of those two), mean over classes",
}
"""The further rows of a classifier's `Comparison.scores`, with their names in the report."""
TWO_CHARTS = 4.8, 5.4
"""The size in inches of a figure with one chart above another."""
MOST_MARKERS = 30
"""A curve with fewer epochs than this marks each of them with a dot."""
SPARE_BITS = 8
"""The chart of bits cuts a format off this far beyond the bits that any signal uses."""
SHOWN_VALUES = 4
"""A table of one training step shows only the first few values of each signal."""


class Comparison(Result):
    """The result of `compare`. Printing it gives the verdict, the cure, and then the evidence.

    The verdict and the cure rest on many seeds. All the other attributes describe the one run that
    has the model's own seed.

    Attributes
    ----------
    diagnosis : Diagnosis
        The verdict, the faults and the cure.
    model : Learner
        The fitted model, with the explicit formats that were judged.
    twin : Learner
        The same model, fitted in float64.
    cured : Learner or None
        The same model, fitted with the formats of the `cure`.
    score, float_score : float
        The scores of `model` and of `twin` on the held-out rows.
    agreement : float
        The share of held-out rows on which the two agree. For a clusterer it is their adjusted Rand
        index, and for a regressor a ratio in decibels.
    baseline : float
        The score of always answering the commonest class, or the mean target.
    scores : DataFrame
        Both scores, and for a classifier the macro-averaged precision, recall and F1.
    adaptation : DataFrame
        With ``pretrain``, the score of both models before they adapted (``before_score``), and how
        much they lost on the pretraining rows (``forgotten``).
    parting : Parting or None
        The first sample on which the two models decide differently, with every signal of both.
    epochs : DataFrame
        For each epoch, both scores, the ``cured_score`` if there is a cure, and the root mean
        square distance between the two models' weights.
    signals : DataFrame
        The format, range, counters and mean rounding bias of each signal.
    bits : dict of str to Series
        For each signal, the share of its values whose leading bit is each power of two.
    origin : Origin
        The call, the seeds and the method with which the comparison can be repeated.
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
        cure = found.cured.parameters["precision"] if found.cured else None
        sentences = [answer.sentences for answer in self._answers()] + self._remarks()
        self.diagnosis = Diagnosis(VERDICTS[found.given.verdict], found.faults, cure, sentences)
        cured = experiment.trial(seed, cure) if cure else Trial(seed)
        self.cured = cured.model
        X, _, y, _ = experiment.split(seed)
        is_stream = bool(experiment.chunk_size or experiment.pretrain)
        rows = TrainingRows(X, y if takes_y(self.model) else None, is_stream)
        recording = Recording(self.model, self.twin, rows)
        self.parting, self.epochs = recording.parting, self._epochs(recording, rows)
        if is_stream:  # A stream is scored as it goes, and not by its finished model.
            finals = {"score": trial.score, "float_score": twin.score, "cured_score": cured.score}
            self.epochs = self.epochs.assign(**{n: finals[n] for n in self.epochs if n in finals})
        self.signals, self.bits = _survey_signals(self.model, recording)

    def _scores(self, *trials: Trial) -> pd.DataFrame:
        """Return the table `scores`, from the trials of the model and of its twin."""
        rows = {self._score.axis_label: [trial.score for trial in trials]}
        if self._score.of_classes:
            truth = self._experiment.split(self._seed).y_test
            macro = partial(precision_recall_fscore_support, average="macro", zero_division=0)
            both = [macro(truth, trial.predictions) for trial in trials]
            for place, name in enumerate(CLASS_SCORES):
                rows[name] = [own[place] for own in both]
        return pd.DataFrame.from_dict(rows, orient="index", columns=["model", "float64"])

    def _epochs(self, recording: Recording, rows: TrainingRows) -> pd.DataFrame:
        """Return the table `epochs`."""

        def score(model: Learner) -> float:
            return self._experiment.judged(model, self._seed).score

        epochs = pd.DataFrame(
            [
                (epoch, score(model), score(twin), _weight_distance(model, twin))
                for epoch, model, twin in recording.snapshots
            ],
            columns=["epoch", "score", "float_score", "weight_distance"],
        ).set_index("epoch")
        if self.cured and (history := history_of(self.cured, rows)):
            epochs["cured_score"] = [score(after_epoch(history, epoch)) for epoch in epochs.index]
        return epochs

    @property
    def verdict(self) -> str:
        """Whether the precision is ``"healthy"``, ``"faulty"`` or ``"undecided"``."""
        return self.diagnosis.verdict

    @property
    def cure(self) -> dict[str, str] | None:
        """Formats for ``precision=`` that mend the faults, or None if no fault was found."""
        return self.diagnosis.cure

    def plot(self, axes: Any = None) -> Sequence[Axes]:
        """Draw the scores after each epoch, and how far the weights are from float64's.

        Parameters
        ----------
        axes : two matplotlib.axes.Axes, optional
            The axes for the scores and for the distance. The default is a new figure.

        Returns
        -------
        The two axes.
        """
        scores, distances = axes = figures.axes(axes, size=TWO_CHARTS, rows=2)
        marker = "." if len(self.epochs) < MOST_MARKERS else None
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
            distances, "epoch", "distance of the weights\nfrom float64's (RMS)", legend=False
        )
        return axes

    def plot_errors(self, ax: Axes | None = None) -> Axes:
        """Draw a regressor's error against time, beside the error of float64.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if not is_regressor(self.model):
            raise ValueError("plot_errors is only for regressors: use plot for the score by epoch")
        named = {"this model": self.model.precision}
        if self.cure:
            named["with the cure"] = self.cure
        return plot_errors(self._experiment, named, self._seed, figures.axes(ax))

    def plot_bits(self, ax: Axes | None = None) -> Axes:
        """Draw which bits each signal's values use, over the bits that its format has.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        ax, names = figures.axes(ax, size=self._bits_size), list(self.bits)
        at_fault = {fault.signal for fault in self.diagnosis.faults}
        used = [power for shares in self.bits.values() for power in shares.index] or [0]
        for row, (name, shares) in enumerate(self.bits.items()):
            low, high = _bit_range(self.signals["format"][name])
            low, high = max(low, min(used) - SPARE_BITS), min(high, max(used) + SPARE_BITS)
            ax.barh(-row + 0.4, high - low + 1, 0.8, low - 0.5, color="#DDE3EA")
            heights = 0.8 * shares / shares.max()
            shade = figures.color(1 if name in at_fault else 0)
            ax.bar(shares.index, heights, 0.85, -row, color=shade)
        labels = [f"{name}  {self.signals['format'][name]}" for name in names]
        ax.set_yticks(0.4 - np.arange(len(names)), labels)
        ax.set_ylim(0.8 - len(names), 1)
        ax.invert_xaxis()
        across = "bit position (bit n is worth 2^n)"
        return figures.finish(ax, across, "", legend=False)

    def to_csv(self, path: str | os.PathLike, *, force: bool = False) -> None:
        """Write the table of `signals` as a CSV file.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        force : bool, default False
            Whether to replace a file that is not an earlier table of this kind.
        """
        write_csv(path, self.signals.reset_index(), SIGNALS, force)

    def _title(self) -> str:
        precision = label(self._experiment.model.precision)
        return f"{self._learner} at precision {precision}, compared with float64"

    def _answers(self) -> list[Advice]:
        words, (given, faults, cured) = self._words, self._found
        headline = f"This precision is {VERDICTS[given.verdict]}: {words.loss(given)}."
        if given.verdict == ENOUGH:
            return [words.advice(headline, given)]
        sentences = [
            f"Training with {words.formats(given)} gives {words.result(given)}.",
            words.group_interval(given),
            *(fault.text for fault in faults),
        ]
        if given.verdict == OPEN:
            sentences.append(
                "More seeds (--seeds) or a wider tolerance (--tolerance) may settle the verdict."
            )
        elif not faults:
            sentences.append(
                "No signal is at fault: the loss remains when they all get generous formats."
            )
        verdict = Advice(headline, " ".join(filter(None, sentences)))
        return [verdict, self._cure_advice(cured)] if cured else [verdict]

    def _cure_advice(self, cured: Candidate) -> Advice:
        """Say which formats to change, and what the model then scores."""
        given, faults, _ = self._found
        named = {*(fault.signal for fault in faults), *by_signal(cured.parameters["precision"])}
        changes = listing(
            f"{own_name(name, cured.formats)} to {new}"
            for name, new in cured.formats.items()
            if name in named and new != given.formats[name]
        )
        doubt = ""
        if cured.verdict != ENOUGH:
            doubt = (
                "The cure is not shown to be within the tolerance, because "
                f"{self._words.loss(cured)}."
            )
        return self._words.advice(f"To cure it, change {changes}.", cured, doubt)

    def _remarks(self) -> list[str]:
        given, faults, cured = self._found
        shown = {"the cure": cured} if cured else {"this precision": given}
        return [
            explain(self.model.precision_[faults[0].signal if faults else "weight"]),
            self._words.tolerance("A precision counts as healthy", given.tolerance),
            *self._words.remarks(self._context, given.float_score, given.tolerance),
            *self._words.lucky_rounding(shown),
        ]

    def _overview(self) -> pd.DataFrame:
        named = {"as given": self._found.given}
        if self._found.cured:
            named["with the cure"] = self._found.cured
        table = self._words.evidence([({"precision": name}, each) for name, each in named.items()])
        verdicts = [VERDICTS[each.verdict] for each in named.values()]
        return table.drop(columns="enough?").assign(verdict=verdicts)

    def _overview_note(self) -> str:
        return self._words.evidence_note

    def _details(self) -> list[str]:
        paragraphs = [
            self._run_note,
            SIGNALS_NOTE,
            text_table(self._signal_table),
            self._parting_note,
        ]
        if self._parting_table is not None:
            paragraphs.append(text_table(self._parting_table))
        return paragraphs

    def _figure(self) -> Figure:
        return figures.figure_of(self.plot, size=TWO_CHARTS, rows=2)

    def _sections(self) -> list[Section]:
        scores = self.scores.rename(index=CLASS_SCORES).rename_axis("score").reset_index()
        run_text = f"{self._run_note}\n\n{EPOCHS_NOTE}"
        sections = [
            Section("Scores over all runs", self._overview_note(), table=self._overview()),
            Section("One run, epoch by epoch", run_text, self._figure(), scores),
        ]
        if self._score.of_values:
            errors = figures.figure_of(self.plot_errors)
            sections.append(Section("Error against time", ERRORS_NOTE, errors))
        bits = figures.figure_of(self.plot_bits, size=self._bits_size)
        shown = self._found.cured or self._found.given
        heading = f"The format of every signal{', with the cure' if self._found.cured else ''}"
        return [
            *sections,
            Section("What each signal lost in that run", SIGNALS_NOTE, table=self._signal_table),
            Section("Which bits each signal uses", BITS_NOTE, bits),
            Section(
                "Where that run first disagrees with float64",
                self._parting_note,
                table=self._parting_table,
            ),
            self._words.format_section(heading, shown.formats),
        ]

    @property
    def _signal_table(self) -> pd.DataFrame:
        """The table `signals` as it is printed."""
        return self.signals.reset_index().rename(columns=SIGNAL_HEADINGS)

    @property
    def _bits_size(self) -> tuple[float, float]:
        """The size in inches of the chart of bits, which has a row for each signal."""
        return figures.PAGE_SIZE[0], 0.8 + 0.3 * len(self.bits)

    @property
    def _run_note(self) -> str:
        """The paragraph that introduces the one run which is shown in detail."""
        score = self._score
        if score.of_classes or score.of_novelty:
            agreement = f"The two give the same answer on {self.agreement:.1%} of the scored rows."
        elif score.of_values:
            agreement = (
                f"The difference between their outputs is {self.agreement:.1f} dB weaker than "
                "float64's output."
            )
        else:
            agreement = (
                f"Their clusters match with an adjusted Rand index of {self.agreement:.3f}, where "
                "1 means that they are equal."
            )
        return (
            f"The details below come from a single run, with seed {self._seed}, so its scores may "
            f"differ from the means. In that run the model scores {score.spell(self.score)}, and "
            f"float64 scores {score.spell(self.float_score)}. {agreement}"
        )

    @property
    def _parting_note(self) -> str:
        """The paragraph that says where the model and its twin first decide differently."""
        if self.parting is None and is_regressor(self.model):
            return "A regressor picks no winning unit, so there is no first step of disagreement."
        if self.parting is None:
            return "The model and float64 pick the same winning unit for every training row."
        step, row, ours, theirs = self.parting
        if step is None:
            when = f"After training, the model and float64 first disagree on training row {row:,}"
        else:
            when = (
                f"The model and float64 first disagree in training step {step:,}, on training row "
                f"{row:,}"
            )
        return (
            f"{when}. Unit {ours.winner} wins in the model, and unit {theirs.winner} in float64 "
            "(all counted from 0). The table has the first values of each signal for that row."
        )

    @property
    def _parting_table(self) -> pd.DataFrame | None:
        """The first values of every signal in the step at which the two first disagree."""
        if self.parting is None:
            return None
        ours, theirs = self.parting.model, self.parting.twin
        names = ours.forward | ours.learning
        rows = [(name, _first_values(ours, name), _first_values(theirs, name)) for name in names]
        return pd.DataFrame(rows, columns=["signal", "in the model", "in float64"])


def _bit_range(signal_format: Format) -> tuple[int, int]:
    """Return the exponents of the lowest and the highest power of two that a format holds."""
    if isinstance(signal_format, Fixed):
        value_bits = signal_format.bits - signal_format.signed
        return -signal_format.point, value_bits - signal_format.point - 1
    (_, lowest), (_, highest) = map(math.frexp, (signal_format.smallest, signal_format.largest))
    return lowest - 1, highest - 1


def _weight_distance(model: Learner, twin: Learner) -> float:
    """Return the root mean square distance between the weights of a model and of its twin.

    Where a layer grows, the two may have different units. Each of the model's units is then
    compared with the twin's nearest.
    """
    network, other = model.network_, twin.network_
    if network.parts.grows:
        ours, theirs = (each.values("units", "weights") for each in (network, other))
        return float(np.sqrt(np.mean(KDTree(theirs).query(ours)[0] ** 2) / ours.shape[1]))
    gaps = [network.values(*t.place) - other.values(*t.place) for t in network.tables()]
    return float(np.sqrt(np.mean(np.concatenate(gaps, axis=None) ** 2)))


def _survey_signals(
    model: Learner, recording: Recording
) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """Return `Comparison.signals` and `Comparison.bits`, from the values that were recorded."""
    signals, lowest, highest, bias, bits = model.signals_, [], [], [], {}
    for name in signals.index:
        values = np.concatenate([[], *recording.values[name]])
        values = values[np.isfinite(values)]
        lowest.append(values.min() if len(values) else np.nan)
        highest.append(values.max() if len(values) else np.nan)
        errors = np.concatenate([[], *recording.errors[name]])
        bias.append(errors.mean() if len(errors) else 0.0)
        _, exponents = np.frexp(values[values != 0])
        bits[name] = pd.Series(exponents - 1).value_counts().sort_index() / len(values)
    signals.insert(1, "lowest", lowest)
    signals.insert(2, "highest", highest)
    return signals.assign(bias=bias), bits


def _first_values(step: Step, name: str) -> str:
    """Return the first few values that a signal has in a step, as a cell of a table."""
    if name not in step.forward | step.learning:
        return "-"
    values = np.ravel(step[name])
    shown = ", ".join(f"{value:.4g}" for value in values[:SHOWN_VALUES])
    return f"{shown}, ... ({len(values):,} values)" if len(values) > SHOWN_VALUES else shown

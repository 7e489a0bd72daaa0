"""The shell command and the Python with which a user trains the model that a study has judged."""

from __future__ import annotations

import inspect
import shlex
from collections.abc import Mapping
from fractions import Fraction

import numpy as np
from sklearn.base import is_classifier

import neurosim
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.network.scaling import Scale
from neurosim.reports.python_text import spell
from neurosim.reports.report import Origin
from neurosim.stages.window import Window
from neurosim.study.experiment import Experiment
from neurosim.study.runs import LEARNING, Setup
from neurosim.training.validation import takes_y

_OWN_OPTIONS = "precision", "scale", "random_state"
"""The parameters that have their own command-line options, and so are not given with ``-p``."""


class Recipe:
    """Writes the command and the Python that train a setup's model on all of a study's rows.

    Parameters
    ----------
    experiment : Experiment
        The study's learner and rows.
    setup : Setup
        The precision and the settings of the model.
    origin : Origin
        Names the data files, if the study was run from the command line.
    """

    def __init__(self, experiment: Experiment, setup: Setup, origin: Origin) -> None:
        self._experiment = experiment.with_model(setup.learner, setup.settings)
        self._origin, self._learns = origin, setup.purpose == LEARNING
        self._precision = setup.precision
        self._model = self._experiment.prepare(0, setup.precision if self._learns else None)

    @property
    def python(self) -> str:
        """The lines of Python that train the model, and leave it in the variable ``model``."""
        experiment, model = self._experiment, self._model
        start, lines = spell(model), self._stage_lines()
        if experiment.pretrain:
            preparing, rows = self._rows_lines("_first", experiment.other_groups["pretrain"])
            lines += preparing
            first = experiment.for_pretraining(model)
            start = f"{spell(first)}.fit({', '.join(rows)})"
            if self._adapts_at_another_rate:
                start += f".set_params(learning_rate={model.learning_rate!r})"
            start += f".with_precision({spell(model.precision)})"
        preparing, rows = self._rows_lines("", experiment.groups)
        lines += preparing
        lines += training_lines(
            model, start, bool(experiment.pretrain), experiment.chunk_size, rows
        )
        if experiment.stage:
            lines.append("model = model.with_stage(stage)")
        if not self._learns:
            lines.append(f"model = model.with_precision({spell(self._precision)})")
        return self._origin.script(*lines)

    @property
    def command(self) -> str:
        """The commands that train and save the model; empty if only Python can describe it."""
        experiment, model, known = self._experiment, self._model, self._origin.arguments
        first = experiment.for_pretraining(model) if experiment.pretrain else model
        learner = self._learner_options(first)
        if learner is None:
            return ""
        commands = []
        if experiment.pretrain:
            data = [*known.get("pretrain", ["FIRST"]), *self._reading]
            commands.append(
                [*data, *learner, *self._normal_option("pretrain"), "--out", "first.npz"]
            )
            learner = ["--from", "first.npz"]
            if self._adapts_at_another_rate:
                learner += ["-p", spell_setting("learning_rate", model.learning_rate)]
        last = [*known.get("data", ["DATA"]), *self._reading, *learner]
        last += self._normal_option("training")
        last += _format_options("--precision" if self._learns else "--round-to", self._precision)
        if experiment.chunk_size:
            last += ["--chunk-size", str(experiment.chunk_size)]
        last += [*known.get("test", []), "--out", "model.npz" if self._learns else "predictor.npz"]
        return "\n".join(shlex.join(["neurosim", "train", *each]) for each in [*commands, last])

    def _normal_option(self, rows: str) -> list[str]:
        """Return ``--normal`` if a detector's "pretrain" or "training" `rows` have labels."""
        normal = self._experiment.score.normal
        is_needed = normal is not None and rows in self._experiment.labelled
        return [f"--normal={normal}"] if is_needed else []

    @property
    def _reading(self) -> list[str]:
        """The options with which a command reads the rows."""
        experiment, stage = self._experiment, self._experiment.stage
        if self._origin.arguments:
            return self._origin.arguments["reading"]
        words = [] if experiment.groups is None else ["--group", "COLUMN"]
        if isinstance(stage, Window):
            return [*words, "--window", str(stage.length), "--hop", str(stage.hop)]
        X = experiment.X[:100]
        is_delay_line = min(X.shape) > 1 and np.array_equal(X[1:, 1:], X[:-1, :-1])
        if stage or is_delay_line:
            return [*words, "--taps", str(X.shape[1])]
        return words

    def _stage_lines(self) -> list[str]:
        """Return the Python that creates the study's window or delay line, if it has one."""
        experiment, stage = self._experiment, self._experiment.stage
        if not isinstance(stage, Window):
            return [f"stage = ns.DelayLine({stage.taps})"] if stage else []
        suffix = "_first" if experiment.pretrain else ""
        readings = f"X{suffix}{self._only_normal(suffix, f'y{suffix}')}"
        return [f"stage = ns.{stage!r}.fit({readings})"]

    def _rows_lines(
        self, suffix: str, groups: np.ndarray | None
    ) -> tuple[list[str], tuple[str, str]]:
        """Return the Python that prepares the rows, and the names of their samples and labels.

        `suffix` is "_first" for the ``pretrain`` rows, and empty for the training rows.
        """
        experiment, lines, X, y = self._experiment, [], f"X{suffix}", f"y{suffix}"
        if experiment.stage:
            arguments = [X, y] if groups is None else [X, y, f"groups{suffix}"]
            if experiment.score.of_values and isinstance(experiment.stage, Window):
                arguments.append("regression=True")
            lines.append(f"cut{suffix} = stage.cut({', '.join(arguments)})")
            X, y = f"cut{suffix}.X", f"cut{suffix}.y"
        if only := self._only_normal(suffix, y):
            lines.append(f"normal{suffix} = {X}{only}")
            X, y = f"normal{suffix}", "None"
        return lines, (X, y)

    def _only_normal(self, suffix: str, labels: str) -> str:
        """Return the Python index that selects a detector's normal rows, or else nothing."""
        experiment = self._experiment
        has_labels = ("pretrain" if suffix else "training") in experiment.labelled
        if experiment.score.of_novelty and has_labels:
            return f"[{labels} == {experiment.score.normal!r}]"
        return ""

    @property
    def _adapts_at_another_rate(self) -> bool:
        """Whether the model adapts at another learning rate than it was pretrained at."""
        first = self._experiment.for_pretraining(self._model)
        return getattr(first, "learning_rate", None) != getattr(self._model, "learning_rate", None)

    def _learner_options(self, model: Learner) -> list[str] | None:
        """Return ``--model``, ``-p`` and ``--scale``, or None if they cannot describe a model."""
        names = [name for name, kind in neurosim.LEARNERS.items() if kind == type(model).__name__]
        defaults = inspect.signature(type(model)).parameters
        changed = {
            name: value
            for name, value in model.get_params(deep=False).items()
            if name not in _OWN_OPTIONS and spell(value) != spell(defaults[name].default)
        }
        is_ours = names and type(model) is getattr(neurosim, type(model).__name__)
        if not (is_ours and _is_plain([*changed.values(), model.scale])):
            return None
        options = ["--model", names[0]]
        for name, value in changed.items():
            options += ["-p", spell_setting(name, value)]
        if isinstance(model.scale, tuple | list):
            if any(isinstance(end, tuple | list) for end in model.scale):
                return None
            return [*options, f"--scale={model.scale[0]!r},{model.scale[1]!r}"]
        usual = usual_scale(type(model), "--taps" in self._reading)
        return options if model.scale == usual else [*options, "--scale", model.scale or "none"]


def usual_scale(learner: type, is_signal: bool = False) -> Scale:
    """Return the scaling that commands give a learner: its own default, or else minmax.

    The rows of a delay line hold a signal (`is_signal`), which is not scaled.
    """
    if is_signal:
        return None
    return learner().scale or "minmax"


def training_lines(
    model: Learner,
    start: str,
    goes_on: bool,
    chunk_size: int | None,
    rows: tuple[str, str] = ("X", "y"),
) -> list[str]:
    """Return the lines of Python that train a model.

    Parameters
    ----------
    model : Learner
        The model, which decides the arguments of ``partial_fit``.
    start : str
        The Python that creates the model.
    goes_on : bool
        Whether that model is already trained, and so goes on with ``partial_fit``.
    chunk_size : int or None
        The number of rows in each chunk, if the rows are a stream.
    rows : (str, str)
        The names of the variables that hold the samples and the labels.
    """
    X, y = rows
    if chunk_size is None:
        return [f"model = {start}.{'partial_fit' if goes_on else 'fit'}({X}, {y})"]
    arguments = [f"{X}[rows]", f"{y}[rows]"] if takes_y(model) else [f"{X}[rows]"]
    if is_classifier(model) and not goes_on:
        arguments.append(f"sorted(set({y}))")
    return [
        f"model = {start}",
        f"for first in range(0, len({X}), {chunk_size}):",
        f"    rows = slice(first, first + {chunk_size})",
        f"    model.partial_fit({', '.join(arguments)})",
    ]


def spell_setting(name: str, value: object) -> str:
    """Return a parameter as ``-p`` takes it, with a rate as people say it.

    Examples
    --------
    >>> spell_setting("learning_rate", 0.125), spell_setting("rule", "lvq3")
    ('learning_rate=1/8', 'rule=lvq3')
    """
    if isinstance(value, tuple) and len(value) > 1 and all(type(each) is int for each in value):
        return f"{name}={','.join(map(str, value))}"
    if name == "learning_rate" and isinstance(value, float):
        return f"{name}={spell_rate(value)}"
    return f"{name}={value}"


def spell_rate(rate: float) -> str:
    """Return a rate as people say it: a power of two as a fraction, such as 1/8."""
    is_simple = 1 in rate.as_integer_ratio() and rate > 2**-50
    return str(Fraction(rate) if is_simple else rate)


def _format_options(option: str, precision: Precision) -> list[str]:
    """Return a precision as command-line words, with the `option` once for each signal."""
    if isinstance(precision, Mapping):
        return [word for name, each in precision.items() for word in (option, f"{name}={each}")]
    return [] if precision is None else [option, str(precision)]


def _is_plain(value: object) -> bool:
    """Tell whether a value can be typed on the command line."""
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str)

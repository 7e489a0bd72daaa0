"""The work of ``neurosim train``, which also collects the lines of Python that do the same."""

from dataclasses import replace
from pathlib import Path

import click
from sklearn.base import is_classifier, is_outlier_detector

import neurosim as ns
from neurosim.cli import _scoring as scoring
from neurosim.cli._data import DataOptions
from neurosim.cli._models import (
    explicit_options,
    named_rows,
    readings_for,
    remember_columns,
    stage_for,
)
from neurosim.cli._options import ModelOptions, check_output, show_python
from neurosim.cli._staging import describe_windows, fit_stage, staged
from neurosim.cli._values import read_precision, read_setting
from neurosim.data.table import Table
from neurosim.learners.base import Learner
from neurosim.reports.python_text import spell
from neurosim.saving.archive import MODEL
from neurosim.stages.options import Stage
from neurosim.study.recipes import training_lines
from neurosim.training.validation import takes_y


def train(
    data: DataOptions,
    model: ModelOptions,
    *,
    seed: int,
    saved: str | None,
    round_to: tuple[str, ...],
    chunk_size: int | None,
    normal: str | None,
    test: str | None,
    out: str,
    force: bool,
) -> None:
    """Train a new model or a `saved` one, print its scores, and save it as `out`."""
    check_output(out, data.source, test, saved, kind=MODEL, force=force)
    if saved:
        learner, start = _resumed(saved, model)
    else:
        learner = model.build(data, random_state=seed)
        start = spell(learner)

    data = data.suited_to(learner)
    readings = readings_for(learner, data, labelled=True) if saved else data.read(test)
    if takes_y(learner) and readings.y is None:
        raise ValueError(f"{type(learner).__name__} needs labels, so leave out --no-label")
    normal_label = _normal_label(learner, readings, normal)
    if saved:
        stage = stage_for(learner, data)
    else:
        stage = fit_stage(data.stage, scoring.only_normal(readings, normal_label))
    table, rows = staged(readings, stage), "rows"
    if isinstance(stage, ns.Window):
        click.echo(describe_windows(stage, table))
        rows = "windows"

    scored = {f"training {rows}" if normal_label is None else f"{rows} of {readings.source}": table}
    if test:
        if saved:
            test_readings = readings_for(learner, replace(data, source=test), labelled=True)
        else:
            test_readings = data.read_test(test, readings)
        scored |= scoring.split_by_group(staged(test_readings, stage), readings, rows)
    if saved:
        _show_scores(learner, scored, normal_label, opening="before, ")
        data = explicit_options(data, readings)

    _learn(learner, scoring.only_normal(table, normal_label), bool(saved), chunk_size)
    python = _preparing_lines(data, stage, saved, normal_label)
    python += training_lines(learner, start, bool(saved), chunk_size)
    if stage and stage != getattr(learner, "stage_", None):
        learner = learner.with_stage(stage)
        python.append("model = model.with_stage(stage)")
    if not saved:
        remember_columns(learner, readings)
    if normal_label is not None:
        scoring.remember_normal(learner, normal_label)
    if round_to:
        precision = read_precision(round_to)
        learner = learner.with_precision(precision)
        python.append(f"model = model.with_precision({spell(precision)})")

    click.echo(f"\n{learner.network_}\n")
    _show_scores(learner, scored, normal_label)
    if not test and (isinstance(stage, ns.Window) or readings.groups is not None):
        unseen = "recordings" if readings.groups is None else "groups"
        click.echo(
            f"New {unseen} may score far lower. To find out, give some with --test, or run "
            "neurosim sweep, which holds some out."
        )
    ns.save(learner, out, force=force)
    show_python(*python, f"ns.save(model, {out!r})")
    click.echo(f"\nWrote {Path(out)}.")


def _resumed(saved: str, options: ModelOptions) -> tuple[Learner, str]:
    """Return a saved model with the changes that the options ask for, and the Python for it."""
    if options.name or options.scale:
        raise ValueError(
            "with --from, the saved model settles the learner and its scale: leave out --model "
            "and --scale"
        )
    learner, python = ns.load(saved), f"ns.load({saved!r})"
    if not hasattr(learner, "partial_fit"):
        raise ValueError(f"{type(learner).__name__} cannot go on learning: train a new model")
    if options.settings:
        changes = [f"{name}={spell(value)}" for name, value in map(read_setting, options.settings)]
        learner = options.apply_settings(learner)
        python += f".set_params({', '.join(changes)})"
    if options.precisions:
        learner = learner.with_precision(options.precision)
        python += f".with_precision({spell(options.precision)})"
    return learner, python


def _normal_label(learner: Learner, readings: Table, given: str | None) -> object:
    """Print and return the label that a detector takes as normal. Return None for other models."""
    if is_outlier_detector(learner) and readings.y is not None:
        wanted = scoring.known_normal(learner) if given is None else given
        return scoring.announce_normal(readings, wanted)
    if given is not None:
        raise ValueError("--normal is for --model novelty, on a file with labels")
    return None


def _learn(learner: Learner, table: Table, is_resumed: bool, chunk_size: int | None) -> None:
    """Train on a table, either all at once or in chunks."""
    if chunk_size is None:
        fit = learner.partial_fit if is_resumed else learner.fit
        fit(table.X, table.y)
        return
    if not hasattr(learner, "partial_fit"):
        raise ValueError(
            f"{type(learner).__name__} has no partial_fit, so it cannot learn from a stream: leave "
            "out --chunk-size"
        )
    classes = None
    if is_classifier(learner) and not is_resumed and table.y is not None:
        classes = sorted(set(table.y))
    for first in range(0, len(table.X), chunk_size):
        chunk = slice(first, first + chunk_size)
        learner.partial_fit(table.X[chunk], None if table.y is None else table.y[chunk], classes)


def _preparing_lines(
    data: DataOptions, stage: Stage | None, saved: str | None, normal: object
) -> list[str]:
    """Return the Python that leaves the training rows in ``X`` and ``y``, and any ``stage``."""
    lines = [data.reading_python()]
    only_normal = "" if normal is None else f"[y == {normal!r}]"
    if isinstance(stage, ns.DelayLine):
        lines.append(f"stage = ns.DelayLine({stage.taps})")
    elif stage and saved:
        lines.append(f"stage = ns.load({saved!r}).stage_")
    elif stage:
        lines.append(f"stage = ns.{stage!r}.fit(X{only_normal})")
    if stage:
        arguments = ["X", "y"] if data.group is None else ["X", "y", "groups"]
        if data.real and isinstance(stage, ns.Window):
            arguments.append("regression=True")
        lines += [f"cut = stage.cut({', '.join(arguments)})", "X, y = cut.X, cut.y"]
    if only_normal:
        lines.append(f"X, y = X{only_normal}, y{only_normal}")
    return lines


def _show_scores(
    learner: Learner, tables: dict[str, Table], normal: object, opening: str = ""
) -> None:
    """Print the learner's score on each table. The keys say what to call each table's rows."""
    for rows, table in tables.items():
        answers = learner.predict(named_rows(learner, table))
        if clause := scoring.score_clause(learner, table, answers, rows, normal):
            click.echo(scoring.sentence(opening + clause))

"""``neurosim train``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options, describe_windows, fit_stage, staged
from neurosim.cli._decorators import option
from neurosim.cli._values import read_precision, read_setting


@click.command("train")
@data_options
@shared.model_options
@shared.seed_option
@option("--from", "saved", metavar="MODEL", help="Go on from a saved model, with one pass.")
@option(
    "--round-to",
    metavar="[SIGNAL=]FORMAT",
    multiple=True,
    help="Round the trained model to these formats, for a chip that only predicts.",
)
@option("--chunk-size", type=click.IntRange(1), help="Learn the rows in order, so many at a time.")
@shared.normal_option
@option("--test", metavar="FILE", help="Also score the model on these rows.")
@option(
    "--out",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False),
    help="The .npz to write.",
)
@shared.force_option
def command(
    data: Data,
    model: shared.Model,
    seed: int,
    saved: str | None,
    round_to: tuple[str, ...],
    chunk_size: int | None,
    normal: str | None,
    test: str | None,
    out: str,
    force: bool,
) -> None:
    """Train a model on all rows, and save it.

    DATA is a file, or iris, wine, digits or breast-cancer.
    """
    from neurosim.cli._models import as_read, readings_for, remember_columns, stage_for
    from neurosim.cli._scoring import only_normal, remember_normal, split_by_group
    from neurosim.reports.python_text import spell
    from neurosim.saving.archive import MODEL
    from neurosim.training.validation import takes_y

    shared.check_output(out, data.source, test, saved, kind=MODEL, force=force)
    learner, call = _resumed(saved, model) if saved else (model.build(data, random_state=seed), "")
    data = data.suited_to(learner)
    log = readings_for(learner, data, labelled=True) if saved else data.read(test)
    if takes_y(learner) and log.y is None:
        raise ValueError(f"{type(learner).__name__} needs labels")
    normal = _normal_label(learner, log, normal)
    stage = stage_for(learner, data) if saved else fit_stage(data.stage, only_normal(log, normal))
    table, rows = staged(log, stage), "windows" if isinstance(stage, ns.Window) else "rows"
    if isinstance(stage, ns.Window):
        click.echo(describe_windows(stage, table))
    tables = {f"training {rows}" if normal is None else f"{rows} of {log.source}": table}
    if test:
        if saved:
            test_log = readings_for(learner, replace(data, source=test), labelled=True)
        else:
            test_log = data.read_test(test, log)
        tables |= split_by_group(staged(test_log, stage), log, rows)
    if saved:
        _show_scores(learner, tables, normal, "before, ")

    lines = _preparing_lines(as_read(data, log) if saved else data, stage, saved, normal)
    start = call or spell(learner)
    lines += _learn(learner, only_normal(table, normal), start, bool(saved), chunk_size)
    if stage and stage != getattr(learner, "stage_", None):
        learner = learner.with_stage(stage)
        lines.append("model = model.with_stage(stage)")
    if not saved:
        remember_columns(learner, log)
    if normal is not None:
        remember_normal(learner, normal)
    if round_to:
        learner = learner.with_precision(precision := read_precision(round_to))
        lines.append(f"model = model.with_precision({spell(precision)})")
    click.echo(f"\n{learner.network_}\n")
    _show_scores(learner, tables, normal)
    if not test and (isinstance(stage, ns.Window) or log.groups is not None):
        new = "recordings" if log.groups is None else "groups"
        click.echo(f"New {new} may score far lower. To find out, give some with --test, or sweep.")
    ns.save(learner, out, force=force)
    shared.show_python(*lines, f"ns.save(model, {out!r})")
    click.echo(f"\nWrote {Path(out)}.")


def _normal_label(learner: Any, log: Any, given: str | None) -> Any:
    """Return the label of the rows from which a detector learns, and say so; or else None."""
    from sklearn.base import is_outlier_detector

    from neurosim.cli._scoring import announce_normal, known_normal

    if is_outlier_detector(learner) and log.y is not None:
        return announce_normal(log, known_normal(learner) if given is None else given)
    if given is not None:
        raise ValueError("--normal is for --model novelty, on a file with labels")
    return None


def _preparing_lines(data: Data, stage: Any, saved: str | None, normal: Any) -> list[str]:
    """Return the Python that leaves the training rows in ``X`` and ``y``, and any ``stage``."""
    lines = [data.reading_python()]
    is_normal = f"[y == {normal!r}]" if normal is not None else ""
    if isinstance(stage, ns.DelayLine):
        lines.append(f"stage = ns.DelayLine({stage.taps})")
    elif stage and saved:
        lines.append(f"stage = ns.load({saved!r}).stage_")
    elif stage:
        lines.append(f"stage = ns.{stage!r}.fit(X{is_normal})")
    if stage:
        arguments = ["X", "y"] if data.group is None else ["X", "y", "groups"]
        if data.real and isinstance(stage, ns.Window):
            arguments.append("regression=True")
        lines += [f"cut = stage.cut({', '.join(arguments)})", "X, y = cut.X, cut.y"]
    if is_normal:
        lines.append(f"X, y = X{is_normal}, y{is_normal}")
    return lines


def _learn(learner: Any, table: Any, start: str, goes_on: bool, size: int | None) -> list[str]:
    """Train on a table, and return the Python that does the same."""
    from sklearn.base import is_classifier

    from neurosim.study.recipes import training_lines

    if size is None:
        (learner.partial_fit if goes_on else learner.fit)(table.X, table.y)
    elif not hasattr(learner, "partial_fit"):
        raise ValueError(f"{type(learner).__name__} has no partial_fit, so it takes no chunks")
    else:
        classes = sorted(set(table.y)) if is_classifier(learner) and not goes_on else None
        for row in range(0, len(table.X), size):
            labels = None if table.y is None else table.y[row : row + size]
            learner.partial_fit(table.X[row : row + size], labels, classes)
    return training_lines(learner, start, goes_on, size)


def _resumed(saved: str, options: shared.Model) -> tuple[Any, str]:
    """Return a saved model as the options change it, and the Python that gives it."""
    from neurosim.reports.python_text import spell

    if options.name or options.scale:
        raise ValueError("with --from, the saved model settles --model and --scale")
    learner, call = ns.load(saved), f"ns.load({saved!r})"
    if not hasattr(learner, "partial_fit"):
        raise ValueError(f"{type(learner).__name__} cannot go on learning")
    if changes := [f"{n}={spell(v)}" for n, v in map(read_setting, options.settings)]:
        learner, call = options.changed(learner), f"{call}.set_params({', '.join(changes)})"
    if options.precisions:
        learner = learner.with_precision(options.precision)
        call += f".with_precision({spell(options.precision)})"
    return learner, call


def _show_scores(learner: Any, tables: dict[str, Any], normal: Any, opening: str = "") -> None:
    from neurosim.cli._models import as_fitted
    from neurosim.cli._scoring import sentence, verdict

    for rows, table in tables.items():
        answers = learner.predict(as_fitted(learner, table))
        if clause := verdict(learner, table, answers, rows, normal):
            click.echo(sentence(opening + clause))

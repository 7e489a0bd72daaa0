"""``neurosim train``."""

from pathlib import Path
from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options, fit_stage, staged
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
    test: str | None,
    out: str,
    force: bool,
) -> None:
    """Train a model on all rows, and save it.

    DATA is a file, or iris, wine, digits or breast-cancer.
    """
    from neurosim.cli._models import readings_for, remember_columns, stage_for
    from neurosim.reports.python_text import spell
    from neurosim.saving.archive import MODEL
    from neurosim.training.validation import takes_y

    shared.check_output(out, data.source, test, saved, kind=MODEL, force=force)
    learner, call = _resumed(saved, model) if saved else (model.build(data, random_state=seed), "")
    data = data.suited_to(learner)
    log = readings_for(learner, data, labelled=True) if saved else data.read(test)
    stage = stage_for(learner, data) if saved else fit_stage(data.stage, log)
    tables = {"training": (table := staged(log, stage))}
    if test:
        tables["test"] = staged(data.read_test(test, log), stage)
    if takes_y(learner) and table.y is None:
        raise ValueError(f"{type(learner).__name__} needs labels")
    if saved:
        _show_scores(learner, tables, "Before, the")
    lines = _learn(learner, table, call or spell(learner), bool(saved), chunk_size)
    if not saved:
        learner = learner.with_stage(stage) if stage else learner
        remember_columns(learner, log)
    if round_to:
        learner = learner.with_precision(precision := read_precision(round_to))
        lines.append(f"model = model.with_precision({spell(precision)})")
    click.echo(f"\n{learner.network_}\n")
    _show_scores(learner, tables, "The")
    ns.save(learner, out, force=force)
    shared.show_python(data.python(), *lines, f"ns.save(model, {out!r})")
    click.echo(f"\nWrote {Path(out)}.")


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


def _show_scores(learner: Any, tables: dict[str, Any], opening: str) -> None:
    from neurosim.study.scores import Score

    score = Score(learner)
    for name, rows in tables.items():
        if rows.y is not None:
            value = score.spell(score.match(rows.y, learner.predict(rows.X)))
            click.echo(f"{opening} {score.name} on the {name} rows is {value}.")

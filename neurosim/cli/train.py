"""``neurosim train``."""

from pathlib import Path
from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options
from neurosim.cli._decorators import option
from neurosim.cli._values import read_setting


@click.command("train")
@data_options
@shared.model_options
@shared.seed_option
@option("--from", "saved", metavar="MODEL", help="Go on from a saved model, with one pass.")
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
    test: str | None,
    out: str,
    force: bool,
) -> None:
    """Train a model on all rows, and save it.

    DATA is a file, or iris, wine, digits or breast-cancer.
    """
    from neurosim.cli._models import remember_columns, rows_for
    from neurosim.reports.python_text import spell
    from neurosim.saving.archive import MODEL
    from neurosim.training.validation import takes_y

    shared.check_output(out, data.source, test, saved, kind=MODEL, force=force)
    learner, call = _resumed(saved, model) if saved else (model.build(data, random_state=seed), "")
    data = data.suited_to(learner)
    table = rows_for(learner, data, labelled=True) if saved else data.load(test)
    tables = {"training": table} | ({"test": data.load_test(test, table)} if test else {})
    if takes_y(learner) and table.y is None:
        raise ValueError(f"{type(learner).__name__} needs labels")
    if saved:
        _show_scores(learner, tables, "Before, the")
        learner.partial_fit(table.X, table.y)
    else:
        call = f"{spell(learner)}.fit(X, y)"
        remember_columns(learner.fit(table.X, table.y), table, data.taps)
    click.echo(f"\n{learner.network_}\n")
    _show_scores(learner, tables, "The")
    ns.save(learner, out, force=force)
    shared.show_python(data.python(), f"model = {call}", f"ns.save(model, {out!r})")
    click.echo(f"\nWrote {Path(out)}.")


def _resumed(saved: str, options: shared.Model) -> tuple[Any, str]:
    """Return a saved model as the options change it, and the Python that trains it further."""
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
    return learner, f"{call}.partial_fit(X, y)"


def _show_scores(learner: Any, tables: dict[str, Any], opening: str) -> None:
    from neurosim.study.experiment import Experiment

    for name, rows in tables.items():
        if rows.y is not None:
            judge = Experiment(learner, rows.X, rows.y)
            score = judge.match(rows.y, learner.predict(rows.X))
            click.echo(f"{opening} {judge.score_name} on the {name} rows is {score:.3f}.")

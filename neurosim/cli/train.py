"""``neurosim train``."""

from pathlib import Path

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options
from neurosim.cli._decorators import option


@click.command("train")
@data_options
@shared.model_options
@shared.seed_option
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
    data: Data, model: shared.Model, seed: int, test: str | None, out: str, force: bool
) -> None:
    """Train a model on all rows, and save it.

    DATA is a file, or iris, wine, digits or breast-cancer.
    """
    from sklearn.base import is_classifier
    from sklearn.metrics import accuracy_score, adjusted_rand_score

    from neurosim.cli._models import remember_columns
    from neurosim.reports.python_text import spell
    from neurosim.saving.archive import MODEL

    shared.check_output(out, data.source, test, kind=MODEL, force=force)
    learner, tables = model.build(random_state=seed), {"training": data.load(test)}
    table, call = tables["training"], spell(learner)
    if test:
        tables["test"] = data.load_test(test, table)
    if is_classifier(learner) and table.y is None:
        raise ValueError(f"{model.name} is a classifier, so it needs labels")
    learner.fit(table.X, table.y)
    click.echo(f"\n{learner.network_}\n")
    for name, rows in tables.items() if table.y is not None else ():
        metric = accuracy_score if is_classifier(learner) else adjusted_rand_score
        kind = "accuracy" if is_classifier(learner) else "adjusted Rand index"
        score = metric(rows.y, learner.predict(rows.X))
        click.echo(f"The {kind} on the {name} rows is {score:.3f}.")
    remember_columns(learner, table)
    ns.save(learner, out, force=force)
    shared.show_python(data.python(), f"model = {call}.fit(X, y)", f"ns.save(model, {out!r})")
    click.echo(f"\nWrote {Path(out)}.")

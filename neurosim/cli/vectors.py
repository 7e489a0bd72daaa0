"""``neurosim vectors``."""

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options
from neurosim.cli._decorators import option
from neurosim.cli._values import split_list


@click.command("vectors")
@click.argument("saved", metavar="MODEL")
@data_options
@option("--out", metavar="FOLDER", required=True, type=click.Path(file_okay=False))
@option("--epochs", metavar="N", default=1, help="How many passes over the rows.")
@option("--learn/--no-learn", default=True, help="Whether the steps learn, or only predict.")
@option("--signal", metavar="NAMES", multiple=True, help="Write only these expected signals.")
@shared.force_option
def command(
    saved: str, data: Data, out: str, epochs: int, learn: bool, signal: tuple[str, ...], force: bool
) -> None:
    """Write golden vectors of a saved fixed-point model on the rows of a file."""
    from neurosim.cli._models import as_fitted, rows_for

    shared.protect(saved, data.source)
    model = ns.load(saved)
    table = rows_for(model, data, labelled=learn and not data.no_label)
    X, y = as_fitted(model, table), None if data.no_label else table.y
    paths = ns.export_vectors(
        model,
        X,
        y,
        out,
        epochs=epochs,
        learn=learn,
        signals=split_list(signal),
        progress=True,
        force=force,
    )
    click.echo(f"Wrote {paths[0]} and the {len(paths) - 1} files that it lists.")

"""``neurosim export``."""

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._decorators import option


@click.command("export")
@click.argument("saved", metavar="MODEL")
@option("--out", metavar="FOLDER", required=True, type=click.Path(file_okay=False))
@option("--name", default="model", help="Of the files, and the prefix of all that they declare.")
@option("--capacity", type=int, help="For how many categories an ART model has room.")
@shared.force_option
def command(saved: str, out: str, name: str, capacity: int | None, force: bool) -> None:
    """Write a saved fixed-point model as C that predicts and goes on learning."""
    shared.protect(saved)
    header, source = ns.export_c(ns.load(saved), out, name=name, capacity=capacity, force=force)
    click.echo(f"Wrote {header} and {source}.")

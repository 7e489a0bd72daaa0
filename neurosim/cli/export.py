"""``neurosim export``."""

from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, reading_options
from neurosim.cli._decorators import option


@click.command("export")
@click.argument("saved", metavar="MODEL")
@option("--out", metavar="FOLDER", required=True, type=click.Path(file_okay=False))
@option("--to", type=click.Choice(["c", "verilog"], case_sensitive=False), default="c")
@option("--name", default="model", help="Of the files, and the prefix of all that they declare.")
@option("--lanes", type=int, help="For Verilog: how many elements of a row to take in a cycle.")
@option("--learn/--no-learn", default=True, help="Whether to include the learning step.")
@option("--capacity", type=int, help="For how many categories an ART model has room.")
@reading_options("--test", "Also write a self-test that goes through these rows.")
@shared.force_option
def command(saved: str, out: str, to: str, lanes: int | None, data: Data, **options: Any) -> None:
    """Write a saved fixed-point model as C or Verilog that predicts and goes on learning."""
    from neurosim.cli._models import as_fitted, rows_for

    if lanes is not None and to == "c":
        raise ValueError("--lanes is for --to verilog")
    shared.protect(saved, data.source)
    model = ns.load(saved)
    if data.source:
        table = rows_for(model, data, labelled=options["learn"] and not data.no_label)
        options["test"] = as_fitted(model, table), None if data.no_label else table.y
    export: Any = ns.export_c if to == "c" else ns.export_verilog
    *paths, last = export(model, out, **options, **({} if lanes is None else {"lanes": lanes}))
    click.echo(f"Wrote {', '.join(map(str, paths))}{' and ' * bool(paths)}{last}.")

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
@option(
    "--bus",
    type=click.Choice(["axi"], case_sensitive=False),
    help="For Verilog: also write a wrapper for a block design, and its register map.",
)
@option("--learn/--no-learn", default=True, help="Whether to include the learning step.")
@option("--capacity", type=int, help="For how many categories an ART model has room.")
@reading_options("--test", "Also write a self-test that goes through these rows.")
@shared.force_option
def command(saved: str, out: str, to: str, data: Data, **options: Any) -> None:
    """Write a saved fixed-point model as C or Verilog that predicts and goes on learning."""
    import pandas as pd

    from neurosim.cli._models import as_fitted, readings_for, rows_for, stage_for

    for name in ("lanes", "bus"):
        if options[name] is None:
            del options[name]
        elif to == "c":
            raise ValueError(f"--{name} is for --to verilog")
    shared.protect(saved, data.source)
    model = ns.load(saved)
    stage, labelled = stage_for(model, data), options["learn"] and not data.no_label
    if data.source and isinstance(stage, ns.Window):  # The self-test pushes each raw reading.
        log = readings_for(model, data, labelled)
        names = stage.channel_names if stage.is_named_ else None
        options["test"] = pd.DataFrame(log.X, columns=names), log.y, log.groups
    elif data.source:
        table = rows_for(model, data, labelled)
        options["test"] = as_fitted(model, table), None if data.no_label else table.y
    export: Any = ns.export_c if to == "c" else ns.export_verilog
    *paths, last = export(model, out, **options)
    click.echo(f"Wrote {', '.join(map(str, paths))}{' and ' * bool(paths)}{last}.")

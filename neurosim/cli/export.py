"""``neurosim export``."""

from collections.abc import Callable
from typing import Any

import click

import neurosim as ns
from neurosim.cli._data import DataOptions, reading_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import force_option, protect


@subcommand("export")
@click.argument("saved", metavar="MODEL")
@option(
    "--out",
    metavar="FOLDER",
    required=True,
    type=click.Path(file_okay=False),
    help="The folder for the source files. It is created if need be.",
)
@option(
    "--to",
    type=click.Choice(["c", "verilog"], case_sensitive=False),
    default="c",
    help="The language to write: C99 for a microcontroller, or a Verilog core for an FPGA.",
)
@option(
    "--name",
    metavar="NAME",
    default="model",
    help="The name of the files, which is also the prefix of everything that they declare.",
)
@option(
    "--lanes",
    metavar="N",
    type=int,
    help="For Verilog: how many inputs the core takes in each clock cycle. More lanes make it "
    "faster and larger. By default it has one.",
)
@option(
    "--bus",
    type=click.Choice(["axi"], case_sensitive=False),
    help="For Verilog: also write a wrapper that connects the core to this bus, and its register "
    "map. By default there is no wrapper.",
)
@option(
    "--learn/--no-learn",
    default=True,
    help="Whether the code can go on learning on the chip, or only predicts.",
)
@option(
    "--capacity",
    metavar="N",
    type=int,
    help="For an ART model: how many categories its memory can hold. By default it is the model's "
    "max_categories, or else twice the categories that it has, and at least 16.",
)
@reading_options(
    "--test",
    "Also write a self-test, which runs the rows of this file through the code and checks that "
    "every answer equals the simulator's.",
)
@force_option
def command(saved: str, out: str, to: str, data: DataOptions, **options: Any) -> None:
    """Write a saved model as C or Verilog.

    The code predicts and goes on learning, and gives the same bits as the simulator. MODEL is a
    fixed-point model that train or design has saved.

    Example:
      neurosim train iris --model lvq --precision 8 --out model.npz
      neurosim export model.npz --test iris --out firmware/
    """
    import pandas as pd

    from neurosim.cli._models import named_rows, readings_for, samples_for, stage_for

    for name in "lanes", "bus":
        if options[name] is None:
            del options[name]
        elif to == "c":
            raise ValueError(f"--{name} is for --to verilog")
    protect(saved, data.source)
    model = ns.load(saved)
    stage, labelled = stage_for(model, data), options["learn"] and not data.no_label
    if data.source and isinstance(stage, ns.Window):  # The self-test pushes each raw reading.
        readings = readings_for(model, data, labelled)
        names = stage.channel_names if stage.is_named_ else None
        options["test"] = pd.DataFrame(readings.X, columns=names), readings.y, readings.groups
    elif data.source:
        table = samples_for(model, data, labelled)
        options["test"] = named_rows(model, table), None if data.no_label else table.y
    export: Callable = ns.export_c if to == "c" else ns.export_verilog
    *others, last = map(str, export(model, out, **options))
    click.echo(f"Wrote {', '.join(others)} and {last}." if others else f"Wrote {last}.")

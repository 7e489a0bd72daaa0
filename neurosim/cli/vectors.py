"""``neurosim vectors``."""

import click

import neurosim as ns
from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import force_option, protect
from neurosim.cli._values import split_list


@subcommand("vectors")
@click.argument("saved", metavar="MODEL")
@data_options
@option(
    "--out",
    metavar="FOLDER",
    required=True,
    type=click.Path(file_okay=False),
    help="The folder for the .mem files, and for the manifest.json that describes them.",
)
@option("--epochs", metavar="N", default=1, help="How many passes to make over the rows.")
@option(
    "--learn/--no-learn",
    default=True,
    help="Whether the model learns from each row, or only predicts.",
)
@option(
    "--signal",
    metavar="NAMES",
    multiple=True,
    help="Write the expected values of these signals only, such as weight,output. By default all "
    "signals are written.",
)
@force_option
def command(
    saved: str,
    data: DataOptions,
    out: str,
    epochs: int,
    learn: bool,
    signal: tuple[str, ...],
    force: bool,
) -> None:
    """Write golden vectors, to test your own hardware against.

    This runs the saved fixed-point MODEL on the rows of DATA, and writes the code of every signal
    in every step. A Verilog test bench reads the files with $readmemh. Afterwards, neurosim verify
    compares your hardware's values with them.

    Example:
      neurosim train iris --model lvq --precision 8 --out model.npz
      neurosim vectors model.npz iris --out vectors/
    """
    from neurosim.cli._models import named_rows, samples_for

    protect(saved, data.source)
    model = ns.load(saved)
    table = samples_for(model, data, labelled=learn and not data.no_label)
    manifest, *listed = ns.export_vectors(
        model,
        named_rows(model, table),
        None if data.no_label else table.y,
        out,
        epochs=epochs,
        learn=learn,
        signals=split_list(signal),
        progress=True,
        force=force,
    )
    click.echo(f"Wrote {manifest} and the {len(listed)} files that it lists.")

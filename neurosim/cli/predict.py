"""``neurosim predict``."""

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options, staged
from neurosim.cli._decorators import option


@click.command("predict")
@click.argument("saved", metavar="MODEL")
@data_options
@option("--out", metavar="FILE", help="Write the CSV here, not to the screen.")
@shared.force_option
def command(saved: str, data: Data, out: str | None, force: bool) -> None:
    """Give a saved model's answer for each row of a file, as CSV.

    Columns are matched by name where both have names. The label may be there or not. A row
    without an answer gets a blank, so that the answers line up with the file.
    """
    import pandas as pd

    from neurosim.cli._models import as_fitted, readings_for, stage_for
    from neurosim.files import csv_text, write_csv

    if out:
        shared.check_output(out, saved, data.source, force=force)
    model = ns.load(saved)
    table = staged(readings_for(model, data, labelled=False, err=True), stage_for(model, data))
    answers = pd.DataFrame({"prediction": model.predict(as_fitted(model, table))})
    if table.present is not None:
        # Beside NaN, whole numbers would turn into floats.
        answers = answers.astype(object).set_axis(table.present.nonzero()[0])
        answers = answers.reindex(range(len(table.present)), fill_value="")
    if out:
        write_csv(out, answers, force=force)
        click.echo(f"Wrote {out}.", err=True)
    else:
        click.echo(csv_text(answers), nl=False)

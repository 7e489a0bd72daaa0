"""``neurosim predict``."""

from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options, describe_windows, staged
from neurosim.cli._decorators import option


@click.command("predict")
@click.argument("saved", metavar="MODEL")
@data_options
@option("--out", metavar="FILE", help="Write the CSV here, not to the screen.")
@shared.force_option
def command(saved: str, data: Data, out: str | None, force: bool) -> None:
    """Give a saved model's answer for each row of a file, as CSV.

    Columns are matched by name where both have names. The label may be there or not. A row
    without an answer gets a blank, so that the answers line up with the file. A model with a
    window answers each window, and gives its first and last row, counted from 0.
    """
    from neurosim.cli._models import as_fitted, readings_for, stage_for
    from neurosim.cli._scoring import known_normal, sentence, verdict
    from neurosim.files import csv_text, write_csv

    if out:
        shared.check_output(out, saved, data.source, force=force)
    model = ns.load(saved)
    log, stage = readings_for(model, data, labelled=False, err=True), stage_for(model, data)
    table = staged(log, stage)
    predictions = model.predict(as_fitted(model, table))
    if isinstance(stage, ns.Window):
        click.echo(describe_windows(stage, table), err=True)
        answers, rows = _by_window(predictions, log, table.starts, stage.length), "windows"
    else:
        answers, rows = _by_row(predictions, log), "rows"
    if clause := verdict(model, table, predictions, rows, known_normal(model)):
        click.echo(sentence(clause), err=True)
    if out:
        write_csv(out, answers, force=force)
        click.echo(f"Wrote {out}.", err=True)
    else:
        click.echo(csv_text(answers), nl=False)


def _by_row(predictions: Any, log: Any) -> Any:
    import pandas as pd

    answers = pd.DataFrame({"prediction": predictions})
    if log.present is None:
        return answers
    # Beside NaN, whole numbers would turn into floats.
    answers = answers.astype(object).set_axis(log.present.nonzero()[0])
    return answers.reindex(range(len(log.present)), fill_value="")


def _by_window(predictions: Any, log: Any, starts: Any, length: int) -> Any:
    import pandas as pd

    first, last = starts, starts + length - 1
    if log.present is not None:  # Rows are counted as in the file, with its empty ones.
        places = log.present.nonzero()[0]
        first, last = places[first], places[last]
    return pd.DataFrame({"first_row": first, "last_row": last, "prediction": predictions})

"""``neurosim predict``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import neurosim as ns
from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import check_output, force_option
from neurosim.files import csv_text, write_csv

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from neurosim.data.table import Table


@subcommand("predict")
@click.argument("saved", metavar="MODEL")
@data_options
@option(
    "--out", metavar="FILE", help="Write the answers to this file. By default they are printed."
)
@force_option
def command(saved: str, data: DataOptions, out: str | None, force: bool) -> None:
    """Give a saved model's answer to each row of a file.

    MODEL is a file that train or design has saved. DATA needs the features that the model was
    trained on, which are matched by name if both files have a header. If DATA also has labels, the
    answers are scored.

    The answers are CSV, with one line for each row of DATA. A row that was left out gets a blank.
    A model with a window gives one line for each window, with its first and last row, from 0.

    Example:
      neurosim train iris --model lvq --precision 8 --out model.npz
      neurosim predict model.npz iris --out answers.csv
    """
    from neurosim.cli._models import named_rows, readings_for, stage_for
    from neurosim.cli._scoring import known_normal, score_clause, sentence
    from neurosim.cli._staging import describe_windows, staged

    if out:
        check_output(out, saved, data.source, force=force)
    model = ns.load(saved)
    # Only the answers go to standard output, so that they can be piped.
    readings = readings_for(model, data, labelled=False, err=True)
    stage = stage_for(model, data)
    table = staged(readings, stage)
    predictions = model.predict(named_rows(model, table))
    if isinstance(stage, ns.Window):
        assert table.starts is not None
        click.echo(describe_windows(stage, table), err=True)
        answers, rows = _by_window(predictions, readings, table.starts, stage.length), "windows"
    else:
        answers, rows = _by_row(predictions, readings), "rows"
    if clause := score_clause(model, table, predictions, rows, known_normal(model)):
        click.echo(sentence(clause), err=True)
    if out:
        write_csv(out, answers, force=force)
        click.echo(f"Wrote {out}.", err=True)
    else:
        click.echo(csv_text(answers), nl=False)


def _by_row(predictions: np.ndarray, readings: Table) -> pd.DataFrame:
    """Return an answer for each row of the file, with a blank for each row that was left out."""
    import pandas as pd

    answers = pd.DataFrame({"prediction": predictions})
    if readings.present is None:
        return answers
    # As objects, whole numbers do not turn into floats beside the blanks.
    answers = answers.astype(object).set_axis(readings.present.nonzero()[0])
    return answers.reindex(range(len(readings.present)), fill_value="")


def _by_window(
    predictions: np.ndarray, readings: Table, starts: np.ndarray, length: int
) -> pd.DataFrame:
    """Return each window's answer, with its first and last row in the file."""
    import pandas as pd

    first, last = starts, starts + length - 1
    if readings.present is not None:  # The file's empty rows count too.
        file_rows = readings.present.nonzero()[0]
        first, last = file_rows[first], file_rows[last]
    return pd.DataFrame({"first_row": first, "last_row": last, "prediction": predictions})

"""``neurosim explore``."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

import neurosim as ns
from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import (
    ModelOptions,
    check_output,
    force_option,
    model_options,
    seed_option,
)
from neurosim.files import EXPLORER

if TYPE_CHECKING:
    from neurosim.data.table import Table
    from neurosim.learners.base import Learner

STREAMS = "streams"
STREAM_SCALE = -5, 5
"""Bounds that hold the built-in streams. A scale from the first chunk would not, as they drift."""
PAGE = "explore.html"


@subcommand("explore")
@data_options
@model_options
@seed_option
@option(
    "--chunk-size",
    metavar="N",
    type=int,
    help="Treat the rows as a stream, and show the model after each chunk of N rows. By default "
    "the page shows single steps, or chunks of 50 for traced and for the built-in streams.",
)
@option(
    "--test",
    metavar="FILE",
    help="Score the model on the rows of this file. By default it is scored on the training rows.",
)
@option("--out", metavar="FILE", default=PAGE, help="The page to write, or a folder for it.")
@force_option
def command(
    data: DataOptions,
    model: ModelOptions,
    seed: int,
    chunk_size: int | None,
    test: str | None,
    out: str,
    force: bool,
) -> None:
    """Write a web page that shows training step by step.

    The page plays the training at your --precision beside the same training in float64, with the
    weights and the bits of every signal. It is one HTML file, which any browser opens.

    DATA is a file, or one of the built-in sets iris, wine, digits and breast-cancer. It may also
    be the word streams, for five small built-in streams whose classes change over time.

    Example:
      neurosim explore iris --model lvq --precision 6
    """
    import pandas as pd

    from neurosim.data.drifting_streams import KINDS

    path = Path(out, PAGE) if out.endswith("/") or Path(out).is_dir() else Path(out)
    check_output(path, data.source, test, kind=EXPLORER, force=force)
    learner = model.build(data, random_state=seed)
    if data.source == STREAMS and not Path(STREAMS).exists():
        if data.stage or data.group is not None or test:
            raise ValueError("--window, --taps, --group and --test are for files, not for streams")
        if not model.scale:
            learner.set_params(scale=STREAM_SCALE)
        streams = {kind: ns.make_stream(kind, random_state=seed) for kind in KINDS}
        ns.plot.explore(learner, streams, path=path, chunk_size=chunk_size, force=force)
    else:
        table, test_table = _read_samples(learner, data.suited_to(learner), test)
        names = None if data.taps else table.feature_names
        ns.plot.explore(
            learner,
            pd.DataFrame(table.X, columns=names) if names else table.X,
            table.y,
            path=path,
            chunk_size=chunk_size,
            test=(test_table.X, test_table.y) if test_table else None,
            force=force,
        )
    click.echo(f"Wrote {path}.")


def _read_samples(
    learner: Learner, data: DataOptions, test: str | None
) -> tuple[Table, Table | None]:
    """Return the training samples, and the samples of the `test` file if there is one.

    A novelty detector trains on the normal rows alone, and its labels become normal or novel.
    """
    import numpy as np
    from sklearn.base import is_outlier_detector

    from neurosim.cli._scoring import announce_normal, only_normal
    from neurosim.cli._staging import fit_stage, staged
    from neurosim.learners.normal_rows import NORMAL, NOVEL, normal_rows

    readings = data.read(test)
    stage = fit_stage(data.stage, readings)
    training = staged(readings, stage)
    testing = staged(data.read_test(test, readings), stage) if test else None
    if not is_outlier_detector(learner):
        return training, testing

    normal = None if readings.y is None else announce_normal(readings, None)
    training = only_normal(training, normal)
    if testing is None or testing.y is None:
        return training.unlabelled(), testing
    truth = np.where(normal_rows(testing.y, normal), NORMAL, NOVEL)
    return replace(training, y=np.full(len(training.X), NORMAL)), replace(testing, y=truth)

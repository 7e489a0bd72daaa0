"""``neurosim train``."""

from typing import Any

import click

from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import (
    ModelOptions,
    force_option,
    model_options,
    normal_option,
    seed_option,
)


@subcommand("train")
@data_options
@model_options
@seed_option
@option(
    "--from",
    "saved",
    metavar="MODEL",
    help="Let this saved model go on learning, with one pass over DATA. It takes the place of "
    "--model.",
)
@option(
    "--round-to",
    metavar="[SIGNAL=]FORMAT",
    multiple=True,
    help="After training, round the model to this word length or format, for a chip that only "
    "predicts. It is written like --precision, and can be repeated.",
)
@option(
    "--chunk-size",
    metavar="N",
    type=click.IntRange(1),
    help="Treat the rows as a stream, and learn them once, N rows at a time. By default a new "
    "model makes all its passes over all rows.",
)
@normal_option
@option("--test", metavar="FILE", help="Also score the trained model on the rows of this file.")
@option(
    "--out",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False),
    help="The file in which the model is saved, such as model.npz.",
)
@force_option
def command(data: DataOptions, model: ModelOptions, **options: Any) -> None:
    """Train a model on all rows, and save it.

    The saved model is what predict, export and vectors take. Without --precision, it is trained in
    float64.

    DATA is a file, or one of the built-in sets iris, wine, digits and breast-cancer.

    Example:
      neurosim train iris --model lvq --precision 8 --out model.npz
    """
    from neurosim.cli._training import train

    train(data, model, **options)

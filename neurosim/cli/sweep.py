"""``neurosim sweep``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import neurosim as ns
from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import ModelOptions, model_options
from neurosim.cli._studies import (
    StudyOptions,
    TrialOptions,
    run_study,
    study_options,
    trial_options,
)
from neurosim.cli._values import read_bits, read_value, split_list, split_setting

if TYPE_CHECKING:
    from neurosim.study.result import Result

USUAL_BITS = "2-16"


@subcommand("sweep")
@data_options
@model_options
@option(
    "--bits",
    metavar="LIST",
    help="The word lengths or formats to try, such as 4-12 or 8,16,float16. By default they are "
    f"{USUAL_BITS}, unless you give --vary.",
)
@option(
    "--rounding",
    metavar="MODES",
    multiple=True,
    help="Try each word length in each of these rounding modes, such as floor,stochastic. By "
    "default values are rounded to the nearest.",
)
@option(
    "--signal",
    metavar="NAMES",
    multiple=True,
    help="Apply the word lengths to these signals only, such as weight,accumulator. By default "
    "they apply to the inputs and the weights.",
)
@option(
    "--vary",
    metavar="NAME=LIST",
    multiple=True,
    help="Try several values of a parameter (epochs=5,20), of a signal's format "
    "(precision.weight=4-10) or of a fault (faults.flipped=0,0.01). Repeat the option to try every "
    "combination.",
)
@option(
    "--no-tune",
    is_flag=True,
    help="Use only the learner's settings as given. By default the sweep also looks for better "
    "settings, and says how many bits those need.",
)
@trial_options
@study_options()
def command(
    data: DataOptions,
    model: ModelOptions,
    bits: str | None,
    rounding: tuple[str, ...],
    signal: tuple[str, ...],
    vary: tuple[str, ...],
    no_tune: bool,
    trials: TrialOptions,
    study: StudyOptions,
) -> None:
    """Find how many bits a learner needs.

    This trains the learner at each word length and in float64, and scores it on rows that were
    held out. It tells you the fewest bits that are enough to learn, and the fewest that are enough
    only to predict. To keep one signal at a fixed format throughout, name it, as in --precision
    input=8.

    DATA is a file, or one of the built-in sets iris, wine, digits and breast-cancer.

    Example:
      neurosim sweep iris --model lvq --bits 2-8 --out study/
    """
    options: dict[str, Any] = dict(
        rounding=split_list(rounding),
        signals=split_list(signal),
        vary=_read_vary(vary) or None,
        tune=not no_tune,
    )
    learner = model.build(data)
    if bits or not vary:
        options |= dict(precisions=read_bits(bits or USUAL_BITS), pin=model.pins)
        learner.precision = None
    run_study(_sweep_or_fail, learner, data, study, trials, **options)


def _sweep_or_fail(*arguments: Any, **options: Any) -> Result:
    """Call `sweep`, and raise the first run's error if no run at all gave a score."""
    result = ns.sweep(*arguments, **options)
    if result.table["score"].isna().all():
        raise ValueError(f"every run failed: {result.table['error'].iloc[0]}")
    return result


def _read_vary(texts: tuple[str, ...]) -> dict[str, list]:
    """Return the values that the ``--vary`` options list for each name."""
    varied: dict[str, list] = {}
    for text in texts:
        name, values = split_setting(text, "--vary")
        if name in varied:
            raise ValueError(f"--vary is given twice for {name}")
        if name.startswith("precision__"):
            varied[name] = read_bits(values)
        else:
            varied[name] = [read_value(value) for value in split_list([values]) or ()]
    return varied

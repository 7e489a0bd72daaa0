"""``neurosim minimize``."""

import neurosim as ns
from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import TARGETS, ModelOptions, model_options
from neurosim.cli._studies import (
    StudyOptions,
    TrialOptions,
    run_study,
    study_options,
    trial_options,
)
from neurosim.cli._values import split_list


@subcommand("minimize")
@data_options
@model_options
@option(
    "--rounding",
    metavar="MODES",
    multiple=True,
    help="The rounding modes that the search may use, with commas between them. By default these "
    "are nearest_even, floor and stochastic.",
)
@option(
    "--target",
    metavar="CHIP",
    help=f"Minimise the resources that the model takes on this chip: {TARGETS}. By default the "
    "search minimises a general measure of hardware cost.",
)
@option("--no-tune", is_flag=True, help="Keep the learning rate as set, and try no other rates.")
@trial_options
@study_options()
def command(
    data: DataOptions,
    model: ModelOptions,
    rounding: tuple[str, ...],
    target: str | None,
    no_tune: bool,
    trials: TrialOptions,
    study: StudyOptions,
) -> None:
    """Find the fewest bits for each signal of a learner.

    This searches the word length, binary point and rounding of every signal, for the cheapest
    arithmetic that still scores within --tolerance of float64. To keep a signal out of the search,
    give it a format, as in --precision input=8.

    DATA is a file, or one of the built-in sets iris, wine, digits and breast-cancer.

    Example:
      neurosim minimize iris --model lvq --out study/
    """
    run_study(
        ns.minimize_bits,
        model.build(data, precision=None),
        data,
        study,
        trials,
        pin=model.pins,
        rounding=split_list(rounding),
        tune=not no_tune,
        target=target,
    )

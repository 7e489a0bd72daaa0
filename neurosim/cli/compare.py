"""``neurosim compare``."""

import neurosim as ns
from neurosim import files
from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import subcommand
from neurosim.cli._options import ModelOptions, model_options, seed_option
from neurosim.cli._studies import (
    StudyOptions,
    TrialOptions,
    run_study,
    study_options,
    trial_options,
)


@subcommand("compare")
@data_options
@model_options
@seed_option
@trial_options
@study_options()
def command(
    data: DataOptions, model: ModelOptions, seed: int, trials: TrialOptions, study: StudyOptions
) -> None:
    """Explain why a precision fails, and what cures it.

    This trains the learner at the --precision that you give and in float64, on the same samples.
    If it scores worse than in float64, the command names the signal at fault and looks for formats
    that close the gap.

    DATA is a file, or one of the built-in sets iris, wine, digits and breast-cancer.

    Example:
      neurosim compare iris --model lvq --precision 4 --out study/
    """
    if not model.precisions:
        raise ValueError("compare needs the --precision to examine, such as --precision 8")
    learner = model.build(data, random_state=seed)
    run_study(ns.compare, learner, data, study, trials, "signals.csv", files.SIGNALS)

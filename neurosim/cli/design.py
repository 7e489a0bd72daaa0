"""``neurosim design``."""

import re
from dataclasses import replace
from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options
from neurosim.cli._decorators import option
from neurosim.cli._values import read_scale


def _size(text: str, thousand: int = 1024) -> int:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([km]?)(?:i?b)?", text.strip().lower())):
        raise ValueError(f"write it like 1536, 1.5k or 4KB, not {text!r}")
    return int(float(match[1]) * thousand ** ("", "k", "m").index(match[2]))


@click.command("design")
@data_options
@option("--target", metavar="CHIP", required=True, help=shared.TARGET_HELP)
@option("--ram", metavar="BYTES", type=_size, help="The most for the model: 4k, or else 3/4.")
@option("--flash", metavar="BYTES", type=_size, help="The same for flash.")
@option("--luts", metavar="N", type=lambda text: _size(text, 1000), help="The same for an FPGA.")
@option(
    "--samples-per-second",
    metavar="N",
    type=lambda text: _size(text, 1000),
    help="For an FPGA: how many samples the core must take in a second, such as 5k.",
)
@option(
    "--clock",
    metavar="MHZ",
    type=float,
    help="For an FPGA: the clock at which those are counted; by default the target's usual one.",
)
@option(
    "--lanes",
    metavar="N",
    type=int,
    help="For an FPGA: how many inputs to take in a cycle; by default as few as are fast enough.",
)
@option("--learn/--no-learn", default=True, help="Whether the design goes on learning on the chip.")
@option("--real", is_flag=True, help="The label is a real value to follow, as with --taps.")
@option(
    "--normal",
    metavar="LABEL",
    help="Design a novelty detector that learns from the rows with this label alone.",
)
@option(
    "--false-alarms",
    metavar="SHARE",
    default=0.01,
    help="The share of normal rows that a novelty detector may call novel.",
)
@shared.scale_option
@shared.study_options(test_size=0.2)
def command(
    data: Data,
    study: shared.Study,
    real: bool,
    scale: str | None,
    clock: float | None,
    **options: Any,
) -> None:
    """Choose the best learner that fits a chip, and write its model, its code and a report.

    DATA is a file, or iris, wine, digits or breast-cancer. Rows without labels, as with
    --no-label, give a novelty detector.
    """
    import pandas as pd

    from neurosim.cli._models import remember_columns
    from neurosim.cli._scoring import remember_normal
    from neurosim.hardware.chips.targets import FPGA, read_target
    from neurosim.study.design.chip_design import check_folder
    from neurosim.study.inputs import check_normal

    shared.protect(data.source, study.test)
    chip = read_target(options["target"])
    if clock is not None:
        if not isinstance(chip, FPGA):
            raise ValueError(f"--clock is for FPGAs, and {chip.name} is a microcontroller")
        options["target"] = replace(chip, clock_mhz=clock)
    if study.out is not None:
        check_folder(study.out, isinstance(chip, FPGA), study.force)
    data = replace(data, real=real or bool(data.taps), optional_label=data.no_label)
    table, judging = study.read(data, pretrain=None)
    options |= judging | study.running() | {"real": real}
    if scale:
        options["scale"] = read_scale(scale)
    # A window names its features after the columns.
    X = pd.DataFrame(table.X, columns=table.feature_names, copy=False) if data.window else table.X
    result = ns.design(X, table.y, **options)
    study.note_origin(result, data, table)
    if study.out is not None:
        remember_columns(result.model, table)
        if table.y is not None and options["normal"] is not None:
            remember_normal(result.model, check_normal(table.y, options["normal"]))
        result.export(study.out, force=study.force)
    study.show(result)

"""``neurosim design``."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import neurosim as ns
from neurosim.cli._data import DataOptions, data_options
from neurosim.cli._decorators import option, subcommand
from neurosim.cli._options import TARGETS, protect, scale_option
from neurosim.cli._studies import StudyOptions, show_result, study_options
from neurosim.cli._values import read_scale


def _read_amount(text: str, kilo: int) -> int:
    """Read a number that may end in k or M, where k stands for `kilo`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([km]?)(?:i?b)?", text.strip().lower())
    if not match:
        raise ValueError(f"write it like 1536, 1.5k or 4KB, not {text!r}")
    number, prefix = match.groups()
    return int(float(number) * {"": 1, "k": kilo, "m": kilo**2}[prefix])


def _read_bytes(text: str) -> int:
    """Read a size in bytes, in which 1k is 1,024."""
    return _read_amount(text, 1024)


def _read_count(text: str) -> int:
    """Read a count, in which 1k is 1,000."""
    return _read_amount(text, 1000)


_microcontroller_option = partial(option, section="Options for a microcontroller")
_fpga_option = partial(option, section="Options for an FPGA")


@subcommand("design")
@option("--target", metavar="CHIP", required=True, help=f"The chip to design for: {TARGETS}.")
@_microcontroller_option(
    "--ram",
    metavar="BYTES",
    type=_read_bytes,
    help="The most RAM that the model may take, such as 1536 or 4k. By default it is three "
    "quarters of the chip's RAM.",
)
@_microcontroller_option(
    "--flash",
    metavar="BYTES",
    type=_read_bytes,
    help="The most flash memory that the model may take, such as 16k. By default it is three "
    "quarters of the chip's flash.",
)
@_fpga_option(
    "--luts",
    metavar="N",
    type=_read_count,
    help="The most look-up tables that the core may take, such as 2k. By default it may take all.",
)
@_fpga_option(
    "--samples-per-second",
    metavar="N",
    type=_read_count,
    help="How many samples the core must take in a second, such as 5k. By default any speed "
    "will do.",
)
@_fpga_option(
    "--clock",
    metavar="MHZ",
    type=float,
    help="The clock frequency at which the core will run. By default it is the chip's usual clock.",
)
@_fpga_option(
    "--lanes",
    metavar="N",
    type=int,
    help="How many inputs the core takes in each clock cycle. By default it has the fewest lanes "
    "that are fast enough.",
)
@option(
    "--learn/--no-learn",
    default=True,
    help="Whether the model goes on learning on the chip. A model that only predicts can keep its "
    "weights in flash, and so can be larger.",
)
@option(
    "--real",
    is_flag=True,
    help="The label is a real value to predict, and not a class. --taps implies this.",
)
@option(
    "--normal",
    metavar="LABEL",
    help="Design a novelty detector, which learns only from the rows with this label. The other "
    "rows are used to score it.",
)
@option(
    "--false-alarms",
    metavar="SHARE",
    default=0.01,
    help="The share of normal rows for which a novelty detector may raise an alarm.",
)
@scale_option
@data_options
@study_options(test_size=0.2)
def command(
    data: DataOptions,
    study: StudyOptions,
    real: bool,
    scale: str | None,
    clock: float | None,
    **options: Any,
) -> None:
    """Choose the best model that fits a chip, and write its code.

    This tries learners, sizes and formats within the memory or logic of the chip. With --out, it
    writes the best model, its C or Verilog with a self-test, and a report. Data without labels, as
    with --no-label, give a novelty detector.

    DATA is a file, or one of the built-in sets iris, wine, digits and breast-cancer.

    Example:
      neurosim design iris --target cortex-m0 --ram 1k --out design/
    """
    import pandas as pd

    from neurosim.cli._models import remember_columns
    from neurosim.cli._scoring import remember_normal
    from neurosim.hardware.chips.targets import FPGA, read_target
    from neurosim.study.design.chip_design import check_folder
    from neurosim.study.inputs import check_normal

    protect(data.source, study.test)
    chip = read_target(options["target"])
    if clock is not None:
        if not isinstance(chip, FPGA):
            raise ValueError(f"--clock is for FPGAs, and {chip.name} is a microcontroller")
        options["target"] = replace(chip, clock_mhz=clock)
    if study.out is not None:
        check_folder(study.out, isinstance(chip, FPGA), study.force)
    data = replace(data, real=real or bool(data.taps), optional_label=data.no_label)
    table, shared_options = study.read(data)
    if scale:
        options["scale"] = read_scale(scale)
    # A window names its features after the columns.
    X = pd.DataFrame(table.X, columns=table.feature_names, copy=False) if data.window else table.X
    result = ns.design(X, table.y, real=real, **options, **shared_options)
    study.note_origin(result, data, table)
    if study.out is not None:
        remember_columns(result.model, table)
        if table.y is not None and options["normal"] is not None:
            remember_normal(result.model, check_normal(table.y, options["normal"]))
        result.export(study.out, force=study.force)
    show_result(result)

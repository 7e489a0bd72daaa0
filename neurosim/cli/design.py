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
@option("--lanes", default=1, help="For an FPGA: how many elements of a row to take in a cycle.")
@option("--real", is_flag=True, help="The label is a real value to follow, as with --taps.")
@shared.scale_option
@shared.study_options(test_size=0.2)
def command(
    data: Data, study: shared.Study, target: str, real: bool, scale: str | None, **budget: int
) -> None:
    """Choose the best learner that fits a chip, and write its model, its code and a report.

    DATA is a file, or iris, wine, digits or breast-cancer.
    """
    from neurosim.cli._models import remember_columns
    from neurosim.hardware.chips.targets import FPGA, read_target
    from neurosim.study.design.chip_design import check_folder

    shared.protect(data.source, study.test)
    if study.out is not None:
        check_folder(study.out, isinstance(read_target(target), FPGA), study.force)
    data = replace(data, real=real or bool(data.taps))
    table = data.load(study.test)
    options: Any = study.judging(data, table) | study.running() | budget
    options |= {"real": data.real, "y": table.y}
    if scale or data.taps:  # A filter's signal stays as it is.
        options["scale"] = read_scale(scale or "none")
    result = ns.design(table.X, target=target, **options)
    study.note_origin(result, data, table)
    if study.out is not None:
        remember_columns(result.model, table, data.taps)
        result.export(study.out, force=study.force)
    study.show(result)

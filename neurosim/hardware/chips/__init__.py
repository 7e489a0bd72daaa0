"""How much memory, time or logic an exported model takes on a real chip.

`estimate` counts the operations of the exported code, and multiplies each count by a price from
``prices.json``. `measure` builds the code with the chip's own tools instead.
"""

import functools
import json
import tempfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from neurosim.hardware.c import export_c
from neurosim.hardware.c.source import CSource
from neurosim.hardware.chips import firmware_formulas, fpga_formulas
from neurosim.hardware.chips.firmware_tools import measure_firmware
from neurosim.hardware.chips.fpga_tools import measure_core
from neurosim.hardware.chips.resources import Resources
from neurosim.hardware.chips.targets import FPGA, Microcontroller, Target, read_target
from neurosim.hardware.chips.tools import MissingToolError
from neurosim.hardware.chips.workloads import sample_workload, window_workload
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import SampleRows
from neurosim.hardware.verilog import build_core, export_verilog
from neurosim.learners.base import Learner


def estimate(
    model: Learner,
    target: str | Target,
    lanes: int = 1,
    learn: bool = True,
    *,
    capacity: int | None = None,
    rows: SampleRows | None = None,
) -> Resources:
    """Estimate how much of a chip a model's exported code takes, without any compiler.

    The figures come from formulas. Use `measure` if a figure is near one of your limits.

    Parameters
    ----------
    model : Learner
        A fitted model with a fixed-point precision.
    target : str, Microcontroller or FPGA
        The chip: a name in `TARGETS`, such as "cortex-m0", or a changed copy of such a target.
    lanes : int, default 1
        How many inputs the Verilog core takes in each clock cycle. This is only for FPGAs.
    learn : bool, default True
        Whether the exported code goes on learning. With False, it only predicts.
    capacity : int, optional
        For an ART model, how many categories the exported code has room for, as in `export_c`.
    rows : (X, y), optional
        The samples on which a microcontroller's instructions are counted. The first 16 are used.
        By default four samples are made up within the range of the training rows, with each class
        in turn. For a model with a window, give raw readings, as for the `test` of `export_c`.

    Returns
    -------
    Resources
        Bytes and instructions for a microcontroller, or logic and clock cycles for an FPGA.
    """
    chip = _checked_target(target, lanes)
    figures, counts = count_operations(model, chip, lanes, learn, capacity, rows)
    for figure, operations in counts.items():
        prices = _prices()[chip.architecture][price_list(figure)]
        cost = sum(prices.get(kind, 0) * number for kind, number in operations.items())
        figures[figure] = figures.get(figure, 0) + round(cost)
    return Resources(chip, "formula", **figures)


def price_list(figure: str) -> str:
    """Return the key of a figure's prices in ``prices.json``. All instructions share one list."""
    return "instructions" if figure.endswith("instructions") else figure


def count_operations(
    model: Learner,
    chip: Target,
    lanes: int = 1,
    learn: bool = True,
    capacity: int | None = None,
    rows: SampleRows | None = None,
) -> tuple[dict[str, int], dict[str, Mapping[str, float]]]:
    """Count what a model's exported code holds. The parameters are those of `estimate`.

    Returns
    -------
    exact : dict of str to int
        For each figure, such as ``flash_bytes``, the part of it that is known exactly.
    counts : dict of str to mapping
        For each figure, how many operations there are of each kind. Their prices give the rest.
    """
    if isinstance(chip, FPGA):
        core = build_core(model, "model", lanes, learn, capacity)
        exact = {f"{duty}_cycles": cycles for duty, cycles in core.cycles.items()}
        exact["block_rams"] = fpga_formulas.block_rams(core, chip.family)
        exact["dsps"] = fpga_formulas.dsps(core, chip.family)
        logic = fpga_formulas.logic_counts(core, chip.family)
        return exact, {"luts": logic, "flip_flops": logic}

    program = Program(model, capacity, learn, encodes=True)
    source, workload = CSource(program, "model"), sample_workload(program, rows)
    exact = {
        "ram_bytes": firmware_formulas.ram_bytes(source, chip.core),
        "flash_bytes": firmware_formulas.data_bytes(source, chip.core),
    }
    executed = firmware_formulas.ExecutedOperations(source, workload)
    counts: dict[str, Mapping[str, float]] = {"flash_bytes": firmware_formulas.code_counts(source)}
    for duty in workload.duties:
        counts[f"{duty}_instructions"] = executed.in_step(duty)
    if program.window:
        counts["push_instructions"] = executed.in_push()
    return exact, counts


def measure(
    model: Learner,
    target: str | Target,
    lanes: int = 1,
    learn: bool = True,
    *,
    capacity: int | None = None,
    rows: SampleRows | None = None,
    route: bool = True,
) -> Resources:
    """Measure how much of a chip a model's exported code takes, with the chip's own tools.

    For a microcontroller, the C is compiled and run in an emulator, which must predict as the
    simulator does. For an FPGA, the Verilog is synthesised and routed.

    Parameters
    ----------
    model, target, lanes, learn, capacity, rows
        These say what to export and for which chip, and mean the same as in `estimate`.
    route : bool, default True
        Whether to place and route a Verilog core. Routing gives the fastest clock as ``mhz``, but
        takes most of the time.

    Returns
    -------
    Resources
        Bytes and instructions for a microcontroller, or logic and clock cycles for an FPGA.

    Raises
    ------
    OSError
        If a tool is missing. The message says how to install it.
    """
    chip = _checked_target(target, lanes)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(chip, Microcontroller):
            program = Program(model, capacity, learn, encodes=True)
            workload = window_workload(program, rows) or sample_workload(program, rows)
            export_c(model, folder, capacity=capacity, learn=learn)
            return measure_firmware(Path(folder), chip, program, workload)
        core = build_core(model, "model", lanes, learn, capacity)
        export_verilog(model, folder, lanes=lanes, learn=learn, capacity=capacity)
        return measure_core(Path(folder), chip, core, route)


def best_known(
    model: Learner, chip: Target, lanes: int = 1, learn: bool = True, route: bool = True
) -> Resources:
    """Measure a model's resources if the chip's tools are installed, and else estimate them."""
    try:
        return measure(model, chip, lanes, learn, route=route)
    except MissingToolError:
        return estimate(model, chip, lanes, learn)


def _checked_target(target: str | Target, lanes: int) -> Target:
    """Return the chip that `target` names, and refuse lanes for a microcontroller."""
    chip = read_target(target)
    if isinstance(chip, Microcontroller) and lanes != 1:
        raise ValueError(
            f"lanes are for FPGAs, and {chip.name} is a microcontroller: leave lanes out"
        )
    return chip


@functools.cache
def _prices() -> dict[str, dict[str, dict[str, float]]]:
    """Return the price of each kind of operation, by architecture and by figure.

    ``bench/chip_formulas.py`` fits these prices to what the chips' tools measure.
    """
    return dict(json.loads(files(__name__).joinpath("prices.json").read_bytes()))

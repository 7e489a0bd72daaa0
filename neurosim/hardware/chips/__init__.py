"""What a model takes of a real chip: by formula, or from the chip's own tools."""

import functools
import json
import tempfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.hardware.c import export_c
from neurosim.hardware.c.source import Source
from neurosim.hardware.chips import firmware_formulas, fpga_formulas
from neurosim.hardware.chips.firmware_tools import measure_firmware, stored_rows
from neurosim.hardware.chips.fpga_tools import measure_core
from neurosim.hardware.chips.resources import Resources
from neurosim.hardware.chips.targets import FPGA, Microcontroller, Target, read_target
from neurosim.hardware.chips.tools import MissingToolError
from neurosim.hardware.logs import Log, named, sample_rows
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import Rows, SelfTest, simulate_samples
from neurosim.hardware.verilog import build_core, export_verilog
from neurosim.stages.whole_readings import from_whole
from neurosim.training.warnings import collect_faults

MADE_ROWS, MOST_ROWS = 4, 16
MOST_PUSHED = 50_000
"""The most values that an emulator takes through a window."""


def estimate(
    model: Any,
    target: str | Target,
    lanes: int = 1,
    learn: bool = True,
    *,
    capacity: int | None = None,
    rows: Rows | None = None,
) -> Resources:
    """Return what a model's export takes of a chip, by formula. It needs no tool.

    Parameters
    ----------
    model : Learner
        Fitted, in fixed point.
    target : str, Microcontroller or FPGA
        One of `TARGETS`, or a changed copy.
    lanes, learn, capacity
        As for `export_verilog`. A microcontroller has one lane.
    rows : (X, y), optional
        Up to 16 of these are the samples whose instructions are counted. By default four are made
        up within the range of the training rows, with each class in turn. With a window they are
        as the `test` of `export_c`.

    Returns
    -------
    Resources
    """
    chip = _chip(target, lanes)
    exact, counts = count(model, chip, lanes, learn, capacity, rows)
    prices = _prices()[chip.architecture]
    for name, counted in counts.items():
        own = prices[price_list(name)]
        exact[name] = exact.get(name, 0) + round(sum(own.get(k, 0) * n for k, n in counted.items()))
    return Resources(chip, "formula", **exact)


def price_list(figure: str) -> str:
    """Return the name of a figure's prices. Predicting and learning share theirs."""
    return "instructions" if figure.endswith("instructions") else figure


def count(
    model: Any,
    chip: Target,
    lanes: int = 1,
    learn: bool = True,
    capacity: int | None = None,
    rows: Rows | None = None,
) -> tuple[dict[str, Any], dict[str, Mapping[str, float]]]:
    """Return what is known exactly of each figure, and the counts whose prices give the rest."""
    if isinstance(chip, FPGA):
        core = build_core(model, "model", lanes, learn, capacity)
        exact = {f"{duty}_cycles": cycles for duty, cycles in core.cycles.items()}
        exact["block_rams"] = fpga_formulas.block_rams(core, chip.family)
        exact["dsps"] = fpga_formulas.dsps(core, chip.family)
        return exact, dict.fromkeys(
            ["luts", "flip_flops"], fpga_formulas.logic_counts(core, chip.family)
        )
    source = Source(program := Program(model, capacity, learn, encodes=True), "model")
    ram = firmware_formulas.ram_bytes(source, chip.core)
    run = firmware_formulas.Run(source, test := _test(program, rows))
    counts: dict[str, Mapping[str, float]] = {"flash_bytes": firmware_formulas.code_counts(source)}
    counts |= {f"{duty}_instructions": run.counts(duty) for duty in test.duties}
    if program.window:
        counts["push_instructions"] = run.push_counts()
    flash = firmware_formulas.data_bytes(source, chip.core)
    return {"ram_bytes": ram, "flash_bytes": flash}, counts


def measure(
    model: Any,
    target: str | Target,
    lanes: int = 1,
    learn: bool = True,
    *,
    capacity: int | None = None,
    rows: Rows | None = None,
    route: bool = True,
) -> Resources:
    """Return the same as `estimate`, from a compiler and an emulator, or synthesis and routing.

    Parameters
    ----------
    model, target, lanes, learn, capacity, rows
        As for `estimate`.
    route : bool, default True
        Whether to route a core, which takes most of the time and gives ``mhz``.

    Returns
    -------
    Resources
        A missing tool raises an ``OSError`` that says how to install it.
    """
    chip = _chip(target, lanes)
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(chip, Microcontroller):
            program = Program(model, capacity, learn, encodes=True)
            test = _pushed_test(program, rows) or _test(program, rows)
            export_c(model, folder, capacity=capacity, learn=learn)
            return Resources(chip, **measure_firmware(Path(folder), chip, program, test))
        core = build_core(model, "model", lanes, learn, capacity)
        export_verilog(model, folder, lanes=lanes, learn=learn, capacity=capacity)
        figures = measure_core(Path(folder), chip, core, route)
        figures |= {f"{duty}_cycles": cycles for duty, cycles in core.cycles.items()}
        return Resources(chip, **figures)


def best_known(
    model: Any, chip: Target, lanes: int = 1, learn: bool = True, route: bool = True
) -> Resources:
    """Return what `measure` does if its tools are installed, and else what `estimate` does."""
    try:
        return measure(model, chip, lanes, learn, route=route)
    except MissingToolError:
        return estimate(model, chip, lanes, learn)


def _chip(target: str | Target, lanes: int) -> Target:
    if isinstance(chip := read_target(target), Microcontroller) and lanes != 1:
        raise ValueError(f"lanes are for FPGAs, and {chip.name} is a microcontroller")
    return chip


def _test(program: Program, rows: Any) -> SelfTest:
    if rows is None:
        network = program.network
        low, high = np.nan_to_num(network.extremes, posinf=0, neginf=0)
        scaled = low + (high - low) * np.random.default_rng(0).random((MADE_ROWS, len(low)))
        X, y = named(program.model, network.blueprint.scaler.readings(scaled)), _targets(program)
    else:
        X, y, _ = sample_rows(program, rows)
    with collect_faults():
        return simulate_samples(program, X[:MOST_ROWS], None if y is None else y[:MOST_ROWS])


def _pushed_test(program: Program, rows: Any) -> SelfTest | None:
    """Return a test of a few windows in one recording, unless it would take an emulator too long.

    The first rows of readings come round again and again, as a small chip has no room for more.
    """
    if not program.window:
        return None
    window = program.window.window
    channels = len(window.channels_)
    windows = min((MOST_PUSHED // channels - window.length) // window.hop + 1, MADE_ROWS)
    if windows < 2:
        return None
    _, y, log = (None, _targets(program), None) if rows is None else sample_rows(program, rows)
    stored = stored_rows(channels)
    if log:
        readings = from_whole(log.readings[:stored], window.reading_powers)
    else:
        low, high = window.reading_limits
        shares = np.random.default_rng(0).uniform(0.4, 0.6, (stored, channels))
        readings = low + (high - low) * shares
    readings = np.resize(readings, (stored, channels))
    readings = np.resize(readings, (window.length + (windows - 1) * window.hop, channels))
    log = Log(window.as_passed(readings), window.cut(readings))
    y = None if y is None else np.resize(np.asarray(y), windows)
    with collect_faults():
        return simulate_samples(program, named(program.model, log.cut.X), y)._replace(log=log)


def _targets(program: Program) -> np.ndarray | None:
    """Return targets for made-up samples: each class in turn, or the ends of the range."""
    targets: Any = program.classes or program.network.blueprint.target_range
    return np.resize(targets, MADE_ROWS) if program.takes_target else None


@functools.cache
def _prices() -> dict[str, dict[str, dict[str, float]]]:
    """Return what each kind of operation takes, as ``bench/chip_formulas.py`` has fitted it."""
    return dict(json.loads(files(__name__).joinpath("prices.json").read_bytes()))

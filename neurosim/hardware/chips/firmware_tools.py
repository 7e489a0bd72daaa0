"""A microcontroller's resources, from the cross-compiler and an emulator."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.hardware.chips.targets import Microcontroller
from neurosim.hardware.chips.tools import MissingToolError, run
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import SelfTest
from neurosim.hardware.text import TEMPLATES

_SMALL = "-std=c99", "-ffreestanding", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"
_ROOMY_AVR = [  # So that a model which does not fit still has sizes.
    "-Wl,--defsym=__TEXT_REGION_LENGTH__=0x800000",
    "-Wl,--defsym=__DATA_REGION_LENGTH__=0xFFA0",
]
AVR_STACK = 256
"""An AVR with less room than this for its stack and the probe is not run."""


def stored_rows(channels: int) -> int:
    """Return how many rows of readings the probe has room for, in 4 KB of flash."""
    return max(1024 // channels - 1, 1)  # One less, so that windows of 2^n rows still differ.


def measure_firmware(
    folder: Path, chip: Microcontroller, program: Program, test: SelfTest
) -> dict[str, Any]:
    """Return the figures of the ``model.c`` in a folder."""
    is_avr = chip.core == "avr"
    prefix = "avr" if is_avr else "arm-none-eabi"
    gcc = partial(run, folder, f"{prefix}-gcc", *chip.flags, *_SMALL)
    context: dict[str, Any] = {"program": program, "test": test}
    if test.log:
        context["readings"] = test.log.readings[: stored_rows(test.log.readings.shape[1])]
    for name in "probe.c", "runtime.c", "count.c":
        text = TEMPLATES.get_template(f"{name}.j2").render(context)
        (folder / name).write_text(text)
    runtime = [] if is_avr else ["-nostdlib", "runtime.c"]
    gcc("-c", "model.c", "probe.c")
    public = re.findall(r"\w+ [A-Z] (model_\w+)", run(folder, f"{prefix}-nm", "model.o"))
    roots = ["-nostartfiles", "-Wl,-e,model_reset", *(f"-Wl,-u,{name}" for name in public)]
    gcc("model.o", *runtime, *_ROOMY_AVR * is_avr, *roots, "-lgcc", "-o", "steps.elf")
    sections = run(folder, f"{prefix}-size", "-A", "steps.elf")
    code, data, zeros = (
        sum(map(int, re.findall(rf"^\.(?:{names}) +(\d+)", sections, re.MULTILINE)))
        for names in ("text|rodata", "data", "bss")
    )
    [state] = re.findall(r"(\w+) [bB] model\b", run(folder, f"{prefix}-nm", "-S", "probe.o"))
    ram = int(state, 16) + data + zeros
    figures = {"ram_bytes": ram, "flash_bytes": code + data, "source": f"{prefix}-gcc"}
    gcc("probe.o", "model.o", *runtime, "-lgcc", "-o", "all.elf", check=False)
    if not (folder / "all.elf").exists() or (is_avr and ram > chip.ram_bytes - AVR_STACK):
        return figures
    gaps = _count_on_avr(folder, chip) if is_avr else _count_on_arm(folder)
    duties = np.array(_duties(test))
    if len(gaps) != len(duties):
        raise ValueError(f"built by {prefix}-gcc, the code answers otherwise than the simulator")
    for duty in filter(None, np.unique(duties)):
        figures[f"{duty}_instructions"] = round(np.mean(gaps, where=duties == duty))
    return figures | {"source": f"{prefix}-gcc and {'simavr' if is_avr else 'QEMU'}"}


def _duties(test: SelfTest) -> list[str]:
    """Return what the probe does after each of its marks, or "" for what is not to be counted."""
    step = [*test.duties, ""]
    if not test.log:
        return step * len(test.samples)
    # The first window takes more readings than later ones, so its pushes would spoil the mean.
    duties = ["", ""] * test.log.cut.length + step
    for hop in np.diff(test.log.ends):
        duties += ["push", ""] * hop + step
    return duties


def _count_on_arm(folder: Path) -> list[int]:
    """Return the instructions between the probe's marks, without the probe's own."""
    one_by_one = os.environ | {"QEMU_ONE_INSN_PER_TB": "1", "QEMU_SINGLESTEP": "1"}
    run(folder, "qemu-arm", "-d", "exec,nochain", "-D", "trace", "all.elf", env=one_by_one)
    gaps, earlier = [0], ""
    with (folder / "trace").open() as trace:
        for function in (line.rpartition("]")[2].strip() for line in trace):
            gaps += [0] * (function == "mark" != earlier)
            gaps[-1] += function not in ("mark", "main", "_start")
            earlier = function
    return gaps[1:]


def _count_on_avr(folder: Path, chip: Microcontroller) -> list[int]:
    if (
        run(folder, "cc", "count.c", "-lsimavr", "-o", "count", check=False)
        and not (folder / "count").exists()
    ):
        raise MissingToolError("libsimavr")
    [mark] = re.findall(r"(\w+) [tT] mark\b", run(folder, "avr-nm", "all.elf"))
    [part] = (flag.removeprefix("-mmcu=") for flag in chip.flags if flag.startswith("-mmcu="))
    printed = run(folder, str(folder / "count"), "all.elf", part, int(mark, 16), timeout=600)
    return list(map(int, re.findall(r"^gap (\d+)", printed, re.MULTILINE)))[1:]

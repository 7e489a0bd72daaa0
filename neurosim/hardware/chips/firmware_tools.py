"""Measuring a microcontroller's resources with its cross-compiler and an emulator.

The exported C is linked with a *probe*: a small program that runs a few samples, and calls an
empty function ``mark`` before and after each step. The emulator counts the instructions from one
mark to the next. If any answer differs from the simulator's, the probe adds a further mark.
"""

import os
import re
from functools import partial
from pathlib import Path

import numpy as np

from neurosim.hardware.chips.resources import Resources
from neurosim.hardware.chips.targets import Microcontroller
from neurosim.hardware.chips.tools import MissingToolError, run
from neurosim.hardware.chips.workloads import stored_rows
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import SelfTest
from neurosim.hardware.text import TEMPLATES

_FLAGS = "-std=c99", "-ffreestanding", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"
_UNLIMITED_AVR_MEMORY = (  # With these, a model that is too large for the chip still has sizes.
    "-Wl,--defsym=__TEXT_REGION_LENGTH__=0x800000",
    "-Wl,--defsym=__DATA_REGION_LENGTH__=0xFFA0",
)
AVR_STACK_BYTES = 256
"""An AVR is emulated only if the model leaves this much RAM for the stack and the probe."""
UNCOUNTED = ""
"""The duty of a stretch between two marks whose instructions belong to no figure."""


def measure_firmware(
    folder: Path, chip: Microcontroller, program: Program, workload: SelfTest
) -> Resources:
    """Compile the ``model.c`` in a folder for a chip, and run the `workload` in an emulator."""
    is_avr = chip.core == "avr"
    toolchain = "avr" if is_avr else "arm-none-eabi"
    compiler = f"{toolchain}-gcc"
    gcc = partial(run, folder, compiler, *chip.flags, *_FLAGS)
    runtime = () if is_avr else ("-nostdlib", "runtime.c")
    _write_probe(folder, program, workload)
    gcc("-c", "model.c", "probe.c")

    # The sizes come from linking the model's public functions alone, without the probe.
    public = re.findall(r"\w+ [A-Z] (model_\w+)", run(folder, f"{toolchain}-nm", "model.o"))
    roots = ["-nostartfiles", "-Wl,-e,model_reset", *(f"-Wl,-u,{name}" for name in public)]
    memory = _UNLIMITED_AVR_MEMORY if is_avr else ()
    gcc("model.o", *runtime, *memory, *roots, "-lgcc", "-o", "steps.elf")
    figures = _sizes(folder, toolchain)

    gcc("probe.o", "model.o", *runtime, "-lgcc", "-o", "all.elf", check=False)
    lacks_stack = is_avr and figures["ram_bytes"] > chip.ram_bytes - AVR_STACK_BYTES
    if lacks_stack or not (folder / "all.elf").exists():
        return Resources(chip, compiler, **figures)

    instructions = _count_on_avr(folder, chip) if is_avr else _count_on_arm(folder)
    duties = np.array(_duties(workload))
    if len(instructions) != len(duties):
        raise ValueError(
            f"the exported C, as {compiler} builds it for {chip.name}, answers otherwise than the "
            "simulator: try another version of that compiler"
        )
    for duty in set(duties) - {UNCOUNTED}:
        figures[f"{duty}_instructions"] = round(np.mean(instructions, where=duties == duty))
    emulator = "simavr" if is_avr else "QEMU"
    return Resources(chip, f"{compiler} and {emulator}", **figures)


def _write_probe(folder: Path, program: Program, workload: SelfTest) -> None:
    """Write the probe, the few library functions that it needs on Arm, and the AVR's counter."""
    context: dict[str, object] = {"program": program, "test": workload}
    if workload.log:
        readings = workload.log.readings
        context["readings"] = readings[: stored_rows(channels=readings.shape[1])]
    for name in "probe.c", "runtime.c", "count.c":
        (folder / name).write_text(TEMPLATES.get_template(f"{name}.j2").render(context))


def _sizes(folder: Path, toolchain: str) -> dict[str, int]:
    """Return the RAM and the flash of the linked model. The probe's object holds its state."""
    sections = run(folder, f"{toolchain}-size", "-A", "steps.elf")

    def size_of(section: str) -> int:
        return sum(map(int, re.findall(rf"^\.{section} +(\d+)", sections, re.MULTILINE)))

    [state] = re.findall(r"(\w+) [bB] model\b", run(folder, f"{toolchain}-nm", "-S", "probe.o"))
    return {
        "ram_bytes": int(state, 16) + size_of("data") + size_of("bss"),
        "flash_bytes": size_of("text") + size_of("rodata") + size_of("data"),
    }


def _duties(workload: SelfTest) -> list[str]:
    """Return what the probe does after each of its marks: push, predict, learn or `UNCOUNTED`."""
    step = [*workload.duties, UNCOUNTED]
    if not workload.log:
        return step * len(workload.samples)
    # The first window takes more readings than later ones, so its pushes would spoil the mean.
    duties = [UNCOUNTED, UNCOUNTED] * workload.log.cut.length + step
    for hop in np.diff(workload.log.ends):
        duties += ["push", UNCOUNTED] * hop + step
    return duties


def _count_on_arm(folder: Path) -> list[int]:
    """Run the probe in QEMU, and count the model's instructions after each mark."""
    # With these settings, the trace has a line for each instruction, which ends with its function.
    one_by_one = os.environ | {"QEMU_ONE_INSN_PER_TB": "1", "QEMU_SINGLESTEP": "1"}
    run(folder, "qemu-arm", "-d", "exec,nochain", "-D", "trace", "all.elf", env=one_by_one)
    counts, previous = [0], ""
    with (folder / "trace").open() as trace:
        for line in trace:
            function = line.rpartition("]")[2].strip()
            if function == "mark" and previous != "mark":
                counts.append(0)
            elif function not in ("mark", "main", "_start"):
                counts[-1] += 1
            previous = function
    return counts[1:]


def _count_on_avr(folder: Path, chip: Microcontroller) -> list[int]:
    """Run the probe in simavr, and count the instructions after each mark."""
    complaints = run(folder, "cc", "count.c", "-lsimavr", "-o", "count", check=False)
    if complaints and not (folder / "count").exists():
        raise MissingToolError("libsimavr")
    [mark] = re.findall(r"(\w+) [tT] mark\b", run(folder, "avr-nm", "all.elf"))
    [part] = (flag.removeprefix("-mmcu=") for flag in chip.flags if flag.startswith("-mmcu="))
    printed = run(folder, str(folder / "count"), "all.elf", part, int(mark, 16), timeout=600)
    return list(map(int, re.findall(r"^gap (\d+)", printed, re.MULTILINE)))[1:]

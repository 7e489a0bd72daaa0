"""The example sketch, built against the Arduino core and run on an emulated Uno."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, needs, needs_library

import neurosim as ns

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
CORE = ARDUINO / "cores" / "arduino"
CORE_SOURCES = (
    "main.cpp wiring.c wiring_analog.c hooks.c abi.cpp Print.cpp HardwareSerial.cpp "
    "HardwareSerial0.cpp"
)


def build_sketch(folder):
    """Compile as the Arduino tools do: C as C, and the sketch as C++ after Arduino.h."""
    sketch = (ROOT / "examples/arduino/gestures/gestures.ino").read_text("utf-8")
    (folder / "sketch.cpp").write_text(f"#include <Arduino.h>\n{sketch}")
    flags = ["-mmcu=atmega328p", "-Os", "-DF_CPU=16000000L", "-ffunction-sections"]
    for path in CORE, ARDUINO / "variants/standard", ARDUINO / "libraries/EEPROM/src":
        flags += ["-I", path]
    own = [folder / "sketch.cpp", folder / "model.c"]
    for source in [*own, *(CORE / name for name in CORE_SOURCES.split())]:
        language = "-std=gnu11" if source.suffix == ".c" else "-std=gnu++11"
        warnings = ["-Wall", "-Wextra", "-Werror"] if source in own else ["-w"]
        subprocess.run(
            ["avr-gcc", *flags, language, *warnings, "-c", source], cwd=folder, check=True
        )
    link = ["avr-gcc", *flags, "-Wl,--gc-sections", *folder.glob("*.o"), "-o", "sketch.elf"]
    subprocess.run(link, cwd=folder, check=True)


@needs("avr-gcc")
@needs_library("simavr")
@pytest.mark.skipif(not (ARDUINO.exists() or os.environ.get("CI")), reason="no Arduino core")
def test_the_sketch_learns_and_remembers_over_a_loss_of_power(tmp_path):
    labels = np.repeat(["low", "high"], 200)
    noise = np.random.default_rng(0).integers(-3, 4, (400, 3))
    readings = np.where(labels == "low", 200, 800)[:, None] + noise
    window = ns.Window(4, features=["mean"]).fit(readings)
    cut = window.cut(readings, labels)
    model = ns.LVQ(prototypes_per_class=1, learning_rate=0.25, scale=(0, 102400), precision=16)
    ns.export_c(model.fit(cut.X, cut.y).with_stage(window), tmp_path)
    build_sketch(tmp_path)
    emulator = ["cc", Path(__file__).with_name("uno.c"), "-lsimavr", "-o", "uno"]
    subprocess.run(emulator, cwd=tmp_path, check=True)

    def answers(*turns):
        script = "".join(f"{millivolts} {lasts} {sent}\n" for millivolts, lasts, sent in turns)
        shown = subprocess.check_output(
            ["./uno", "sketch.elf"], input=script.encode(), cwd=tmp_path
        )
        lines = [line.partition(",")[0] for line in shown.decode().splitlines()]
        return [line for line in lines if line in ("low", "high") or line.startswith("The model")]

    between = 2200  # This is 450 counts, a little nearer to the low class.
    untaught = answers((between, 300, "x"))
    assert untaught[0] == "The model is as shipped."
    assert set(untaught[1:]) == {"low"}
    lesson = [(between, 50, "x"), (2900, 600, "0"), (2900, 300, ".")]  # Class 0 is "high".
    taught = answers(*lesson, (between, 300, "!"))
    assert set(taught[taught.index("The model is as last saved.") + 1 :]) == {"high"}
    assert answers(*lesson, (between, 300, "r"), (between, 300, "!"))[-1] == "low"

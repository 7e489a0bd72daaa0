"""The few samples on which a microcontroller's instructions are counted."""

import numpy as np

from neurosim.hardware.logs import SensorLog, named, sample_rows
from neurosim.hardware.program.step import Program
from neurosim.hardware.self_test import SampleRows, SelfTest, simulate_samples
from neurosim.stages.whole_readings import from_whole
from neurosim.training.warnings import collect_faults

MADE_UP_SAMPLES, MOST_SAMPLES = 4, 16
MOST_PUSHED_VALUES = 50_000
"""An emulator would take too long to push more values than this through a window."""
STORED_VALUES = 1024
"""The program that runs in the emulator holds this many readings, in 4 KB of flash."""


def sample_workload(program: Program, rows: SampleRows | None) -> SelfTest:
    """Simulate the first of the user's rows, or else rows made up within the training range."""
    if rows is None:
        network = program.network
        low, high = np.nan_to_num(network.extremes, posinf=0, neginf=0)
        scaled = low + (high - low) * np.random.default_rng(0).random((MADE_UP_SAMPLES, len(low)))
        X = named(program.model, network.blueprint.scaler.readings(scaled))
        y = _made_up_targets(program)
    else:
        X, y, _ = sample_rows(program, rows)
    with collect_faults():
        return simulate_samples(program, X[:MOST_SAMPLES], None if y is None else y[:MOST_SAMPLES])


def window_workload(program: Program, rows: SampleRows | None) -> SelfTest | None:
    """Simulate a recording of a few windows, so that pushing a reading can be measured too.

    The recording repeats its first rows again and again, because a small chip has no room for more.
    Return None if the model has no window, or if the window is too long for an emulator.
    """
    if not program.window:
        return None
    window = program.window.window
    channels = len(window.channels_)
    most_rows = MOST_PUSHED_VALUES // channels
    windows = min((most_rows - window.length) // window.hop + 1, MADE_UP_SAMPLES)
    if windows < 2:
        return None

    if rows is None:
        y, log = _made_up_targets(program), None
    else:
        _, y, log = sample_rows(program, rows)
    stored = stored_rows(channels)
    if log:
        readings = from_whole(log.readings[:stored], window.reading_powers)
    else:
        low, high = window.reading_limits
        readings = low + (high - low) * np.random.default_rng(0).uniform(
            0.4, 0.6, (stored, channels)
        )
    readings = np.resize(readings, (stored, channels))
    readings = np.resize(readings, (window.length + (windows - 1) * window.hop, channels))
    log = SensorLog(window.as_passed(readings), window.cut(readings))
    y = None if y is None else np.resize(np.asarray(y), windows)
    with collect_faults():
        return simulate_samples(program, named(program.model, log.cut.X), y)._replace(log=log)


def stored_rows(channels: int) -> int:
    """Return how many rows of readings the program in the emulator has room for."""
    # With one row less than a power of two, windows of 2^n rows still differ from each other.
    return max(STORED_VALUES // channels - 1, 1)


def _made_up_targets(program: Program) -> np.ndarray | None:
    """Return each class in turn, or for a regressor the two ends of its targets' range."""
    if not program.takes_target:
        return None
    targets = program.classes or program.network.blueprint.target_range
    return np.resize(np.asarray(targets), MADE_UP_SAMPLES)

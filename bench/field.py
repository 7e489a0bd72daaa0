"""Designs, measured through their exported C: ``python bench/field.py FOLDER``.

The folder has watch.csv.gz, shuttle.csv.gz, letter-recognition.data, pendigits.tra and .tes.
"""

import ctypes
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

import neurosim as ns

FOLDER = Path(sys.argv[1])
WRAPPER = """
#include "model.c"
static model_state model;
void reset(void) { model_reset(&model); }
/* Take one recording, and return the number of answers. A negative target only predicts. */
int run(const double *values, int rows, int columns, int target, int *answers)
{
    static const double scales[] = MODEL_READING_SCALES;
    int32_t readings[sizeof scales / sizeof *scales];
    model_input_t sample[MODEL_FEATURES];
    int count = 0;
#ifdef MODEL_CHANNELS
    model_restart(&model);
#endif
    for (int row = 0; row < rows; row++) {
        for (int k = 0; k < columns; k++)
            readings[k] = MODEL_READING(values[row * columns + k], scales[k]);
#ifdef MODEL_CHANNELS
        if (!model_push(&model, readings, sample)) continue;
#else
        model_encode(readings, sample);
#endif
#if defined MODEL_CLASSES && defined MODEL_RATE_FRAC_BITS
        if (target >= 0) model_learn(&model, sample, target);
#endif
        answers[count++] = model_predict(&model, sample);
    }
    return count;
}
"""


class Device:
    """A design's C, compiled for this computer."""

    def __init__(self, found):
        with tempfile.TemporaryDirectory() as folder:
            found.export(folder)
            Path(folder, "device.c").write_text(WRAPPER)
            build = "cc", "-O2", "-shared", "-fPIC", "device.c", "-o", "device.so"
            subprocess.run(build, cwd=folder, check=True)
            self.library = ctypes.CDLL(str(Path(folder, "device.so")))
        self.classes = list(getattr(found.model, "classes_", ()))
        self.library.reset()

    def run(self, readings, target=-1):
        readings, answers = np.ascontiguousarray(readings, float), np.zeros(len(readings), np.intc)
        count = self.library.run(readings.ctypes, *readings.shape, target, answers.ctypes)
        return answers[:count]

    def score(self, recordings):
        right = [self.run(rows) == self.classes.index(label) for rows, label in recordings]
        return np.concatenate(right).mean()

    def adapt(self, recordings, old):
        """Return the gain and the forgetting from learning the first half of each recording."""
        tested = [(rows[len(rows) // 2 :], label) for rows, label in recordings]
        self.library.reset()
        before = self.score(tested), self.score(old)
        for rows, label in recordings:
            self.run(rows[: len(rows) // 2], self.classes.index(label))
        gain, forgetting = self.score(tested) - before[0], before[1] - self.score(old)
        self.library.reset()
        return gain, forgetting


def timed_design(*data, **options):
    start = time.perf_counter()
    found = ns.design(*data, target="cortex-m0", **options)
    return found, time.perf_counter() - start


def show(name, found, seconds, *figures):
    model = f"{type(found.model).__name__}, {found.model.network_.unit_count} units"
    cells = name, model, f"{found.resources.ram_bytes:,}", f"{seconds:.0f}", *figures
    print("|", " | ".join(cells), "|", flush=True)


def recordings_of(X, y, groups, people):
    ends = np.flatnonzero((y[1:] != y[:-1]) | (groups[1:] != groups[:-1])) + 1
    stretches = pairwise([0, *ends, len(X)])
    return [(X[first:stop], y[first]) for first, stop in stretches if groups[first] in people]


def watch():
    X, y, groups = ns.read_table(FOLDER / "watch.csv.gz", group="subject")
    everyone = set(groups)
    for person in sorted(everyone):
        seen, held = groups != person, groups == person
        test = X[held], y[held], groups[held]
        found, seconds = timed_design(
            X[seen], y[seen], groups=groups[seen], window=128, ram=4096, test=test
        )
        device, new = Device(found), recordings_of(X, y, groups, {person})
        gain, forgetting = device.adapt(new, recordings_of(X, y, groups, everyone - {person}))
        figures = f"{device.score(new):.3f}", f"{100 * gain:+.1f}", f"{100 * forgetting:.1f}"
        show(f"watch, person {person} held out", found, seconds, *figures)


def table(name, training, test, ram):
    found, seconds = timed_design(*training, ram=ram, test=test)
    device, (X, y) = Device(found), test
    by_class = [(X[y == label], label) for label in device.classes]
    old = [(training[0][training[1] == label], label) for label in device.classes]
    score, (gain, forgetting) = device.score(by_class), device.adapt(by_class, old)
    figures = f"{score:.3f}", f"{100 * gain:+.1f}", f"{100 * forgetting:.1f}"
    show(f"{name}, {ram:,} bytes", found, seconds, *figures)


def letter():
    X, y = ns.read_table(FOLDER / "letter-recognition.data")
    for ram in 8192, 1024:
        table("letter", (X[:16000], y[:16000]), (X[16000:], y[16000:]), ram)


def pendigits():
    files = (ns.read_table(FOLDER / f"pendigits.{ending}") for ending in ("tra", "tes"))
    table("pendigits", *files, 1024)


def shuttle():
    X, y = ns.read_table(FOLDER / "shuttle.csv.gz")
    found, seconds = timed_design(X[:30000][y[:30000] == 0], ram=512)
    alarms, is_normal = Device(found).run(X[30000:]), y[30000:] == 0
    caught, false = alarms[~is_normal].mean(), alarms[is_normal].mean()
    show("shuttle, 512 bytes", found, seconds, f"{caught:.1%} caught, {false:.1%} false alarms")


print("| Data | Design | RAM | Seconds | Accuracy | Gain | Forgetting |")
print("|---|---|--:|--:|--:|--:|--:|")
for measure in shuttle, pendigits, letter, watch:
    if len(sys.argv) < 3 or measure.__name__ in sys.argv[2:]:
        measure()

"""First fits from an empty cache, and whole commands, in seconds from start to exit."""

import os
import shlex
import subprocess
import sys
import tempfile
import time

from timing import Timed

import neurosim as ns

FIRST_FIT = """
import time, neurosim as ns
from sklearn.datasets import load_wine
model, rows = ns.{}(precision={}, scale="minmax"), load_wine(return_X_y=True)
start = time.perf_counter()
model.fit(*rows)
print(time.perf_counter() - start)
"""
SWEEP = "sweep digits --model lvq --bits 2-16 --out"
COMMANDS = [
    f"{SWEEP} warm",
    "--help",
    "train digits --model lvq --precision 8 --out model.npz",
    "predict model.npz digits",
    "export model.npz --out firmware",
    "vectors model.npz digits --signal winner --signal weight --out vectors",
    "compare digits --model lvq --precision 6 --out compared",
    "minimize digits --model lvq --out least",
]


def python(folder, *arguments):
    options = dict(env=os.environ | {"NUMBA_CACHE_DIR": folder}, cwd=folder, check=True)
    return subprocess.run([sys.executable, *arguments], capture_output=True, **options).stdout


def seconds_of(folder, command):
    start = time.perf_counter()
    python(folder, "-m", "neurosim", *shlex.split(command))
    return time.perf_counter() - start


def first_fits():
    for learner in ns.LEARNERS.values():
        with tempfile.TemporaryDirectory() as cache:
            seconds = float(python(cache, "-c", FIRST_FIT.format(learner, 8)))
        yield Timed(f"{learner}, 8 bits", seconds, most=8 if learner == "TRACED" else 4)


def commands():
    with tempfile.TemporaryDirectory() as cache:
        yield Timed("sweep, empty cache", seconds_of(cache, f"{SWEEP} cold"), most=10)
        for command in COMMANDS:
            yield Timed(command.split()[0], seconds_of(cache, command))


CONTESTS = {"first-fits": first_fits, "commands": commands}

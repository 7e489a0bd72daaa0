"""Time first fits from an empty cache, and whole commands: ``python bench/start_up.py``."""

import os
import shlex
import subprocess
import sys
import tempfile
import time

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
    f"{SWEEP} cold",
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


if __name__ == "__main__":
    for learner in ns.LEARNERS.values():
        for precision in None, 8:
            with tempfile.TemporaryDirectory() as cache:
                seconds = float(python(cache, "-c", FIRST_FIT.format(learner, precision)))
            print(f"{seconds:5.1f} s  {learner}(precision={precision}).fit", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        for command in COMMANDS:
            start = time.perf_counter()
            python(cache, "-m", "neurosim", *shlex.split(command))
            print(f"{time.perf_counter() - start:5.1f} s  neurosim {command}", flush=True)

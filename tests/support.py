"""Data and helpers that several test files use."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import reject
from sklearn import datasets
from sklearn.model_selection import train_test_split

import neurosim as ns
from neurosim.cli import main

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"


def cases(file, *kinds):
    """Return a reference file's cases of some kinds, each with the arrays of its data set."""
    with np.load(REFERENCE / f"{file}.npz") as archive:
        arrays = {key: value if value.ndim else value.item() for key, value in archive.items()}

    def fields(prefix):
        return {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{prefix}.")}

    found = [{"name": str(name), **fields(name)} for name in arrays["cases"]]
    chosen = [case for case in found if not kinds or case["kind"] in kinds]
    assert chosen
    return [SimpleNamespace(**fields(case.get("data")), **case) for case in chosen]


def name_of(case):
    return case.name


@functools.cache
def split(name, seed=0):
    """Return the training rows, test rows, training labels and test labels of a data set."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)


@contextmanager
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ns.PrecisionWarning)
        yield


def python(code, **options):
    """Run code in a new process and return what it printed."""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def fitted(model, X, y=None, **more):
    """Fit within a property test, which skips what is rightly refused."""
    try:
        with quiet():
            return model.fit(X, y, **more)
    except (ns.PrecisionError, ns.DivergenceError):
        reject()


def runs_in(page):
    """Return what a page to explore holds of each stream."""
    [text] = re.findall(r'type="application/json">(.*?)</script>', page.read_text("utf-8"))
    return dict(json.loads(text))


def needs(program):
    """Skip without a program, except in CI."""
    absent = not shutil.which(program) and not os.environ.get("CI")
    return pytest.mark.skipif(absent, reason=f"{program} is not installed")


def needs_library(name):
    """Skip without the development files of a C library, except in CI."""
    linked = shutil.which("cc") and subprocess.run(
        ["cc", "-x", "c", "-", f"-l{name}", "-o", os.devnull],
        input=b"int main(void) { return 0; }",
        capture_output=True,
    )
    absent = (not linked or linked.returncode != 0) and not os.environ.get("CI")
    return pytest.mark.skipif(absent, reason=f"lib{name}-dev is not installed")


def command(*arguments):
    """Run the command line in this process."""
    with quiet():
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

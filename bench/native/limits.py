"""Time batches, c-means and TRACED beside limits for them, on a CPU with AVX2.

Run it as ``PYTHONPATH=bench python bench/native/limits.py``.
"""

import one_thread  # noqa: F401

# isort: split
import ctypes
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import fits
import numpy as np
import workloads
from timing import race

import neurosim as ns


def compiled(source, X, units, passes):
    """Compile a loop for some sizes, and return a call that takes its further arrays."""
    sizes = dict(ROWS=len(X), WIDTH=X.shape[1], UNITS=units, PASSES=passes)
    options = [
        "-O3",
        "-fno-strict-aliasing",
        "-march=haswell",
        *(f"-D{name}={size}" for name, size in sizes.items()),
    ]
    with tempfile.TemporaryDirectory() as folder:
        library, path = Path(folder) / "limit.so", Path(__file__).parent / source
        subprocess.run(["gcc", "-shared", "-fPIC", *options, path, "-o", library], check=True)
        run = ctypes.CDLL(str(library)).run
    return lambda *arrays: run(*(array.ctypes for array in (X, *arrays)))


def batches():
    fit = fits.sigmoid_10()
    codes = ns.parse_format(fit.formats(8)["input"]).encode(fit.X).astype(np.int16)
    run, weights = compiled("batch_sums.c", codes, 10, fit.model.epochs), codes[:10].copy()
    return {"C": partial(run, weights, np.zeros(weights.shape, np.uint64)), "8-bit": fit.at(8)}


def c_means():
    fit = fits.c_means()
    pulls = fit.options["init_partition"] ** 2
    start = pulls.T @ fit.X / pulls.sum(axis=0)[:, None]
    run = compiled("c_means.c", fit.X, len(start), fit.model.max_iter)
    return {"C": lambda: run(start.copy(), np.zeros(pulls.shape), np.zeros(2))} | fit.both()


def traced(features):
    """Set a stream beside the same calls on one row each, which is little but their Python."""

    def follow(rows):
        (X, y), *later = chunks
        model = ns.TRACED().partial_fit(X, y)
        for X, y in later:
            model.predict(X[:rows])
            model.partial_fit(X[:rows], y[:rows])

    chunks = workloads.stream(features)
    return {"one row a call": partial(follow, 1), "float64": partial(follow, None)}


if __name__ == "__main__":
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    contests = {"sigmoid-10": batches, "c-means": c_means}
    contests |= {f"traced-{features}": partial(traced, features) for features in (2, 16)}
    for name, contenders in contests.items():
        limit, *ours = race(contenders()).values()
        for own in ours:
            print(
                f"{name}, {own.name}: {own.cost * 1e3:.1f} ms, "
                f"{own.cost / limit.cost:.2f} times {limit.name} ({limit.cost * 1e3:.1f} ms)"
            )

"""Race the perceptron and LMS against AVX2 by hand: ``python -m native.step_limits [FOLDER]``.

Run it in ``bench``. The folder holds the public file of pendigits; without it, the rows are made.
"""

import one_thread  # noqa: F401

# isort: split
import ctypes
import math
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import filters
import numpy as np
import tables
import workloads
from native_peers import SOURCES, program
from sklearn.linear_model import Perceptron
from timing import HEADING, Check, Row, race, same

import neurosim as ns

RATE = 2**-4


def compiled(source, settings):
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "limit.so"
        options = ["-shared", "-fPIC", "-O3", "-march=haswell", "-o", library]
        options += [f"-D{name}={n}" for name, n in settings.items()]
        subprocess.run([program("gcc"), *options, SOURCES / source], check=True)
        return ctypes.CDLL(str(library))


def by_hand(X, y, formats, epochs):
    """Return a call that trains on codes, and gives the weights."""
    x, w, b = (formats[name].frac_bits for name in ("input", "weight", "bias"))
    codes = np.pad(formats["input"].encode(X), [(0, 0), (0, -X.shape[1] % 16)]).astype(np.int16)
    settings = dict(ROWS=len(X), WIDTH=codes.shape[1], UNITS=y.max() + 1, EPOCHS=epochs)
    settings |= dict(DROP=x - w - int(math.log2(RATE)), BIAS_SHIFT=x + w - b)
    settings["BIAS_STEP"] = int(RATE * 2**b)
    train = compiled("perceptron_avx2.c", settings).train

    def run():
        weights, biases = np.zeros((16, codes.shape[1]), np.int16), np.zeros(16, np.int32)
        train(*(array.ctypes for array in (codes, y, weights, biases)))
        return formats["weight"].decode(weights[: settings["UNITS"], : X.shape[1]])

    return run


def contest(name, X, y, epochs):
    X, y = np.ascontiguousarray(X), np.unique(y, return_inverse=True)[1]
    model = ns.Perceptron(margin=0, init="zeros", learning_rate=RATE, epochs=epochs, shuffle=False)
    found = model.set_params(precision=8).fit(X, y).precision_
    formats = {signal: found[signal] for signal in ("input", "weight", "bias")}
    model.set_params(precision=formats)
    peer = Perceptron(max_iter=epochs, tol=None, shuffle=False)
    contenders = {"AVX2 by hand": by_hand(X, y, formats, epochs)}
    contenders |= {"8-bit": lambda: model.fit(X, y).coef_, "scikit-learn": lambda: peer.fit(X, y)}
    limit, ours, theirs = race(contenders).values()
    print(Row(ours, limit, same(ours.result, limit.result, "codes")).line(name))
    print(Row(limit, theirs, Check(True, "")).line(name))


def filter_contest(taps):
    signal, target = filters.echo(taps, filters.SAMPLES)
    settings = dict(TAPS=taps, SAMPLES=len(signal), RATE_SHIFT=-int(math.log2(filters.RATE)))
    library, line = compiled("lms_avx2.c", settings), np.pad(signal[::-1], (0, taps - 1))

    def run():
        outputs = np.empty_like(target)
        library.filter(line.ctypes, target.ctypes, outputs.ctypes)
        return outputs

    contenders = {"AVX2 by hand": run, "Q15": filters.ours(signal, target, taps, filters.Q15)}
    limit, ours = race(contenders).values()
    print(Row(ours, limit, same(ours.result * 2**15, limit.result, "codes")).line(f"{taps} taps"))


def main():
    warnings.simplefilter("ignore")
    sets = tables.load(sys.argv[1] if sys.argv[1:] else None)
    X, y = next(rows for name, rows in sets.items() if name.startswith("pendigits"))
    print(HEADING)
    contest("6 of pendigits", X[:, :6], y, 10)
    contest("pendigits", X, y, 10)
    contest("digits", *sets["digits"], 10)
    contest("20,000 × 784", *workloads.multiclass(), 5)
    for taps in 16, 64, 256:
        filter_contest(taps)


if __name__ == "__main__":
    main()

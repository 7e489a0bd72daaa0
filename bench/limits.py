"""Loops in AVX2 by hand, which show how far a missed target is from what the processor can do.

They start from codes, and neither check their rows nor count what a cast loses.
"""

import math
from functools import partial

import filters
import fits
import numpy as np
import streams
import tables
import workloads
from bare_traced import Bare
from native_peers import shared_library
from timing import Check, MissingPeerError, Row, race, same, vector_unit

import neurosim as ns

RATE = 2**-4
SAME_WORK = Check(True, "(the same sums; results are not compared)")


def compiled(source, **settings):
    if not vector_unit().startswith("AVX"):
        raise MissingPeerError("AVX2")
    return shared_library("gcc", source, settings, "-O3", "-fno-strict-aliasing", "-march=haswell")


def perceptron_by_hand(X, y, formats, epochs):
    """Return a call that trains on codes, and gives the weights."""
    x, w, b = (formats[name].frac_bits for name in ("input", "weight", "bias"))
    codes = np.pad(formats["input"].encode(X), [(0, 0), (0, -X.shape[1] % 16)]).astype(np.int16)
    settings = dict(ROWS=len(X), WIDTH=codes.shape[1], UNITS=y.max() + 1, EPOCHS=epochs)
    settings |= dict(DROP=x - w - int(math.log2(RATE)), BIAS_SHIFT=x + w - b)
    settings["BIAS_MOST"] = formats["bias"].max_code
    train = compiled("perceptron_avx2.c", **settings, BIAS_STEP=int(RATE * 2**b)).train

    def run():
        weights, biases = np.zeros((16, codes.shape[1]), np.int16), np.zeros(16, np.int32)
        train(*(array.ctypes for array in (codes, y, weights, biases)))
        return formats["weight"].decode(weights[: settings["UNITS"], : X.shape[1]])

    return run


def perceptrons():
    pens, digits = tables.pendigits(), tables.real()["digits"]
    few = np.ascontiguousarray(pens[0][:, :6]), pens[1]
    for (X, y), epochs in (few, 10), (pens, 10), (digits, 10), (workloads.multiclass(), 5):
        model = ns.Perceptron(margin=0, init="zeros", learning_rate=RATE, epochs=epochs)
        found = model.set_params(precision=8, shuffle=False).fit(X, y).precision_
        formats = {signal: found[signal] for signal in ("input", "weight", "bias")}
        contenders = {"AVX2 by hand": perceptron_by_hand(X, y, formats, epochs)}
        contenders[f"{X.shape[1]} features"] = partial(
            model.set_params(precision=formats).fit, X, y
        )
        limit, ours = race(contenders).values()
        yield Row(ours, limit, same(ours.result.coef_, limit.result, "codes"))


def lms(taps):
    signal, target = filters.echo(taps, filters.SAMPLES)
    settings = dict(TAPS=taps, SAMPLES=len(signal), RATE_SHIFT=-int(math.log2(filters.RATE)))
    library, line = compiled("lms_avx2.c", **settings), np.pad(signal[::-1], (0, taps - 1))

    def run():
        outputs = np.empty_like(target)
        library.filter(line.ctypes, target.ctypes, outputs.ctypes)
        return outputs

    contenders = {"AVX2 by hand": run, "Q15": filters.ours(signal, target, taps, filters.Q15)}
    limit, ours = race(contenders).values()
    yield Row(ours, limit, same(ours.result * 2**15, limit.result, "codes"))


def passes_over(source, X, units, passes):
    """Compile passes over some rows, and return a call that takes their further arrays."""
    run = compiled(source, ROWS=len(X), WIDTH=X.shape[1], UNITS=units, PASSES=passes).run
    return lambda *arrays: run(*(array.ctypes for array in (X, *arrays)))


def batches():
    fit = fits.sigmoid_10()
    codes = ns.parse_format(fit.formats(8)["input"]).encode(fit.X).astype(np.int16)
    run, weights = passes_over("batch_sums.c", codes, 10, fit.model.epochs), codes[:10].copy()
    by_hand = partial(run, weights, np.zeros(weights.shape, np.uint64))
    limit, ours = race({"AVX2 by hand": by_hand, "8-bit": fit.at(8)}).values()
    yield Row(ours, limit, SAME_WORK)


def c_means():
    fit = fits.c_means()
    pulls = fit.options["init_partition"] ** 2
    start = pulls.T @ fit.X / pulls.sum(axis=0)[:, None]
    run = passes_over("c_means.c", fit.X, len(start), fit.model.max_iter)
    by_hand = {"AVX2 by hand": lambda: run(start.copy(), np.zeros(pulls.shape), np.zeros(2))}
    limit, *ours = race(by_hand | fit.both()).values()
    for own in ours:
        yield Row(own, limit, SAME_WORK)


def traced():
    for features in 2, 16:
        learners = {"bare arithmetic": partial(Bare, features), f"{features} features": ns.TRACED}
        chunks = workloads.stream(features)
        runs = {name: partial(streams.follow, each, chunks) for name, each in learners.items()}
        limit, ours = race(runs).values()
        yield Row(ours, limit, SAME_WORK)


CONTESTS = {"limit-perceptron": perceptrons, "limit-batches": batches, "limit-c-means": c_means}
CONTESTS |= {f"limit-lms-{taps}": partial(lms, taps) for taps in filters.FASTER}
CONTESTS["limit-traced"] = traced

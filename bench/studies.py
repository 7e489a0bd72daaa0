"""Measure the studies: ``python bench/studies.py``. This one uses all cores."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import fits
import numpy as np
from sklearn.datasets import load_digits, load_wine

import neurosim as ns
from neurosim.study.candidates import attempt
from neurosim.study.experiment import Experiment
from neurosim.study.jobs import Runner

X, y = load_digits(return_X_y=True)
LVQ, PERCEPTRON = ns.LVQ(scale="minmax"), ns.Perceptron(scale="minmax")


def timed(run, *arguments, **options):
    start = time.perf_counter()
    return run(*arguments, **options), time.perf_counter() - start


def command_line():
    command = [
        sys.executable,
        "-m",
        "neurosim",
        "sweep",
        "digits",
        "--model",
        "lvq",
        "--bits",
        "2-16",
    ]
    with tempfile.TemporaryDirectory() as folder:
        quiet = dict(env=os.environ | {"NUMBA_CACHE_DIR": folder}, capture_output=True, check=True)
        cold, warm = (
            timed(subprocess.run, [*command, "--out", f"{folder}/{n}"], **quiet)[1] for n in "ab"
        )
    print(f"The README's sweep: {cold:.0f} s the first time, then {warm:.1f} s")


def cores_and_size():
    large = np.tile(X, (10, 1)), np.tile(y, 10)
    ns.sweep(LVQ, X, y, precisions=[8, 16], seeds=1)
    workload = fits.lvq()
    for name, model, rows, seeds in (
        ("the LVQ1 workload", workload.model, (workload.X, workload.y), 5),
        ("ten times digits", LVQ, large, 5),
        ("digits", LVQ, (X, y), 5),
        ("digits", LVQ, (X, y), 67),
    ):
        options = dict(precisions=range(2, 17), seeds=seeds)
        rounds = [
            [timed(ns.sweep, model, *rows, n_jobs=n, **options)[1] for n in (1, 2)]
            for _ in range(5 if seeds < 9 else 1)
        ]
        one, two = np.min(rounds, axis=0)
        tracemalloc.start()
        ns.sweep(model, *rows, **options)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(
            f"{15 * seeds:,} runs on {name}: {one:.1f} s on one thread, {two:.1f} s on two "
            f"({one / two:.2f}×), and {peak / 1e6:.0f} MB at the most"
        )


def searches():
    ns.sweep(PERCEPTRON, X, y, precisions=[8, 16], seeds=1)
    for model in LVQ, PERCEPTRON:
        result, seconds = timed(ns.minimize_bits, model, X, y)
        savings = (1 - a.cost / a.uniform_cost for a in (result.learning, result.inference))
        print(
            "minimize_bits, {} on digits: {:.0f} s; {:.0%} below the best uniform width for "
            "learning, {:.0%} for inference".format(type(model).__name__, seconds, *savings)
        )


def against_exhaustive_search():
    """Leave two signals free, and try all their formats on the rows and seeds of the search."""
    model, (rows, labels), seeds = (
        ns.LVQ(scale="minmax", prototypes_per_class=1),
        load_wine(return_X_y=True),
        range(5),
    )
    pin = dict(
        difference="s12/10",
        product="u22/20",
        accumulator="u26/20",
        output="u26/20",
        rate="u8/12",
        update="s18/22",
    )
    answer = ns.minimize_bits(model, rows, labels, pin=pin).learning
    seen, _, known, _ = Experiment(model, rows, labels).split(0)
    modes = "nearest_even", "floor", "stochastic"
    inputs = [f"u{bits}/{bits}:{mode}" for bits in range(1, 10) for mode in modes[:2]]
    weights = [f"u{bits}/{bits}:{mode}" for bits in range(1, 11) for mode in modes]
    with Runner(Experiment(model, seen, known)) as runner:
        tried = [
            attempt(runner, {"input": i, "weight": w} | pin, seeds, "", costed=True)
            for i, w in itertools.product(inputs, weights)
        ]
    least = min(ns.Cost()(each.inventory) for each in tried if each.loss <= 0.01)
    table = answer.table
    found = table["cost"][table["score"] >= tried[0].float_score - 0.01].min()
    print(
        f"LVQ on wine: the cheapest of all {len(tried)} datapaths costs {least:,.0f}; the search "
        f"tried {len(table)}, found {found:,.0f}, and confirmed {answer.cost:,.0f}"
    )


if __name__ == "__main__":
    for measure in command_line, cores_and_size, searches, against_exhaustive_search:
        measure()

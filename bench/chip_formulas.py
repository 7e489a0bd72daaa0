"""How near ``estimate`` comes to ``measure``: ``python bench/chip_formulas.py [TARGET ...]``.

It judges the formulas on random designs. With ``--fit`` it first fits their prices, on other ones.
With ``--windows`` the designs have windows, and only the prices of a window's counts are fitted.
"""

import argparse
import json
import warnings
from importlib.resources import files

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy.optimize import nnls
from tables import made

import neurosim as ns
from neurosim.hardware import chips
from neurosim.hardware.chips.firmware_formulas import WINDOW

FITTED, JUDGED = range(160), range(1000, 1050)
CORES_FITTED, CORES_JUDGED = range(64), range(1000, 1012)  # Synthesis is slow.
WINDOWS_FITTED, WINDOWS_JUDGED = range(2000, 2060), range(3000, 3020)
PRICES = files(chips) / "prices.json"
SETTINGS = {
    ns.Perceptron: {"margin": [None, 0.25], "fit_intercept": [True, False]},
    ns.SingleLayerNet: {"activation": ["sigmoid", "plan", "linear"], "table_size": [32, 256]},
    ns.LVQ: {
        "rule": ["lvq1", "lvq1", "olvq1", "lvq2.1", "lvq3"],
        "metric": ["euclidean", "manhattan"],
        "prototypes_per_class": [1, 3, 8],
    },
    ns.FuzzyART: {"max_categories": [16, 50], "learning_rate": [1.0, 0.5]},
    ns.FuzzyARTMAP: {"max_categories": [16, 50], "vigilance": [0.0, 0.7]},
    ns.LMS: {"rule": ["lms", "nlms", "sign-error", "sign-sign"], "leak": [0, 0, 2**-6]},
}


def design(seed, target):
    """Return a fitted model of random kind, shape and formats, and the options of its export."""
    random = np.random.default_rng(seed)

    def one_of(options):
        return options[random.integers(len(options))]

    if seed in WINDOWS_FITTED or seed in WINDOWS_JUDGED:
        return windowed(random), {}
    X, y = made(120, int(2 ** random.uniform(2, 5.5)), random.integers(2, 11))
    learner, bits = one_of([*SETTINGS, ns.LVQ]), int(random.integers(4, 17))
    rounding = one_of(["nearest_even"] * 3 + ["floor", "stochastic", "stochastic_lfsr"])
    precision = {"input": one_of([bits, min(bits, 8)]), "weight": f"{bits}:{rounding}"}
    settings = {name: one_of(options) for name, options in SETTINGS[learner].items()}
    with warnings.catch_warnings(action="ignore"):
        model = learner(precision=precision, epochs=2, random_state=0, **settings).fit(X, y)
    lanes = one_of([1, 1, 2, 4, 8]) if "luts" in ns.TARGETS[target].capacity else 1
    return model, {"lanes": lanes, "learn": random.random() < 0.8}


def windowed(random):
    """Return an LVQ behind a window of random length, hop, range and features."""
    length = int(random.choice([8, 16, 20, 32, 50, 64]))
    hop = max(length // int(random.choice([1, 2, 2, 2, 4, 16])), 1)
    reach = int(2 ** random.uniform(3, 20))
    readings = random.integers(-reach, reach, (40 * length, random.integers(1, 7)))
    window = ns.Window(length, hop).fit(readings)
    if random.random() < 0.6:
        columns = random.permutation(len(window.feature_names))
        window = window.keeping(columns[: random.integers(2, len(columns))])
    cut = window.cut(readings, np.repeat(range(4), 10 * length))
    model = ns.LVQ(scale=str(random.choice(["minmax", "standard"])), precision=8, epochs=0)
    with warnings.catch_warnings(action="ignore"):
        return model.set_params(random_state=0).fit(cut.X, cut.y).with_stage(window)


def seeds_for(target, has_windows):
    """Return the seeds of the designs that prices are fitted to, and of those that judge them."""
    if has_windows:
        return WINDOWS_FITTED, WINDOWS_JUDGED
    is_fpga = "luts" in ns.TARGETS[target].capacity
    return (CORES_FITTED, CORES_JUDGED) if is_fpga else (FITTED, JUDGED)


def measured(seed, target):
    model, options = design(seed, target)
    return ns.measure(model, target, route=False, **options).figures


def fit(target, seeds, truths, prices):
    """Update the prices, none negative, to those with the least squared relative error."""
    equations = {}
    for seed, truth in zip(seeds, truths, strict=True):
        model, options = design(seed, target)
        exact, counts = chips.count_operations(model, ns.TARGETS[target], **options)
        for name in counts.keys() & truth.keys():
            row = dict(counts[name], rest=truth[name] - exact.get(name, 0))
            equations.setdefault(chips.price_list(name), []).append(pd.Series(row) / truth[name])
    for name, rows in sorted(equations.items()):
        table = pd.DataFrame(rows).fillna(0).sort_index(axis=1)
        rest = table.pop("rest")
        is_windowed = seeds is WINDOWS_FITTED
        earlier = prices.get(name, {}).items()
        kept = {kind: price for kind, price in earlier if kind.startswith(WINDOW) != is_windowed}
        rest -= table @ pd.Series(kept, dtype=float).reindex(table.columns, fill_value=0)
        table = table.loc[:, table.columns.str.startswith(WINDOW) == is_windowed]
        own = zip(table, nnls(table, rest)[0].round(4).tolist(), strict=True)
        prices[name] = kept | {kind: price for kind, price in own if price}


def judge(target, seeds, truths):
    """Print how often each figure is right, and how often within 20%."""
    designs = (design(seed, target) for seed in seeds)
    guesses = pd.DataFrame(ns.estimate(m, target, **options).figures for m, options in designs)
    for name, truth in pd.DataFrame(truths).items():
        if not name.endswith("cycles"):  # Both take those from the core's schedule.
            errors = ((guesses[name] - truth).abs() / truth.clip(lower=1)).dropna()
            shares = f"{(errors == 0).mean():.0%} | {(errors <= 0.2).mean():.0%}"
            print(f"| {target} | {name} | {len(errors)} | {shares} | {errors.max():.0%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(ns.TARGETS))
    parser.add_argument("--fit", action="store_true", help="write new prices into the package")
    parser.add_argument("--keep", help="a folder for measurements, while the exports stay the same")
    parser.add_argument("--windows", action="store_true", help="for microcontrollers only")
    given = parser.parse_args()
    measure = delayed(Memory(given.keep, verbose=0).cache(measured))
    with Parallel(-1) as parallel:
        for target in given.targets if given.fit else ():
            prices = json.loads(PRICES.read_text())
            own = prices.setdefault(ns.TARGETS[target].architecture, {})
            fitted, _ = seeds_for(target, given.windows)
            fit(target, fitted, parallel(measure(seed, target) for seed in fitted), own)
            PRICES.write_text(json.dumps(prices, indent=1) + "\n")
        print(
            "| Target | Figure | Designs | Right | Within 20% | Worst |\n|---|---|--:|--:|--:|--:|"
        )
        for target in given.targets:
            _, judged = seeds_for(target, given.windows)
            judge(target, judged, parallel(measure(seed, target) for seed in judged))

"""Time whole fits on data of real shapes: ``python bench/real_data.py [FOLDER]``.

The folder holds the public files of sonar, pendigits and letter. Those that are missing are made.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import warnings
from functools import partial

import fits
import native_peers
import numpy as np
import tables
from sklearn.base import clone
from sklearn.linear_model import Perceptron, SGDClassifier
from timing import HEADING, MissingPeerError, Row, race, same, vector_unit

import neurosim as ns

EPOCHS = 10
WIDTHS = (3, 7, 13, 21, 35, 50, 100)
LEARNERS = {
    "perceptron": ns.Perceptron(epochs=EPOCHS, margin=0),
    "single-layer": ns.SingleLayerNet(epochs=EPOCHS),
    "lvq": ns.LVQ(epochs=EPOCHS),
    "fuzzy-art": ns.FuzzyART(scale=None),
    "fuzzy-artmap": ns.FuzzyARTMAP(scale=None),
    "fuzzy-c-means": ns.FuzzyCMeans(m=2, max_iter=EPOCHS, tol=0, init="random", n_jobs=1),
    "mark1": ns.MarkI(epochs=EPOCHS),
}
PEERS = {
    "perceptron": Perceptron(max_iter=EPOCHS, tol=None),
    "single-layer": SGDClassifier(loss="log_loss", max_iter=EPOCHS, tol=None),
}


def calls(name, X, y):
    """Return the fits to time. Each width gets the formats that ``precision=bits`` finds."""
    model = clone(LEARNERS[name]).set_params(random_state=0)
    if name == "fuzzy-c-means":
        model.n_clusters = len(set(y))
    models = {"float64": model}
    for bits in 8, 16:
        found = clone(model).set_params(precision=bits).fit(X, y).precision_
        stored = {
            signal: found[signal] for signal in ("input", "weight", "bias") if signal in found
        }
        models[bits] = clone(model).set_params(precision=stored)
    if name in PEERS:
        models["peer"] = PEERS[name]
    return {key: partial(each.fit, X, y) for key, each in models.items()}


def table(names, sets):
    print(f"\n| | | {' | '.join(sets)} |\n|---|---|{'--:|' * len(sets)}")
    for name in names:
        times = [{k: t.cost for k, t in race(calls(name, *rows)).items()} for rows in sets.values()]
        lines = {"float64, ms": [f"{t['float64'] * 1e3:.3g}" for t in times]}
        lines |= {f"{n} bits": [f"{t[n] / t['float64']:.2f}" for t in times] for n in (8, 16)}
        if name in PEERS:
            lines["scikit-learn / 8 bits"] = [f"{t['peer'] / t[8]:.1f}×" for t in times]
        for number, (title, cells) in enumerate(lines.items()):
            print(f"| {name * (number == 0)} | {title} | {' | '.join(cells)} |", flush=True)


def against_avx2(X, y, prototypes=32):
    """Race LVQ1 against a loop that neither checks, casts nor counts, but gives equal codes."""
    first = np.argsort([np.sum(y[:row] == y[row]) for row in range(200)], kind="stable")[
        :prototypes
    ]
    model = ns.LVQ(init=X[first], init_labels=y[first], schedule="constant", epochs=EPOCHS)
    formats = {"input": "u8/8:nearest_up", "weight": "u8/8:nearest_up"}
    fit = fits.Fit(model.set_params(**fits.IN_ORDER), X, y, lambda _: formats)
    try:
        peer, ours = race({"AVX2 by hand": native_peers.avx2_lvq(fit), "8-bit": fit.at(8)}).values()
    except MissingPeerError as missing:
        return print(f"\nLVQ1 against AVX2 is skipped: there is no {missing}")
    check = same(ours.result.prototypes_, peer.result, "codes")
    return print(f"\n{HEADING}\n{Row(ours, peer, check, within=2.5).line('lvq, pendigits')}")


def calls_beside_scikit_learn(X, y):
    """Time the calls of a perceptron that is already under way."""
    models = ns.Perceptron(precision=8, random_state=0), Perceptron()
    ours, theirs = (model.partial_fit(X, y, classes=np.unique(y)) for model in models)
    print("\n| Call at 8 bits | Rows | µs | scikit-learn / that |\n|---|--:|--:|--:|")
    for method, counts in ("partial_fit", (1, 50)), ("predict", (1, 50, len(X))):
        for rows in counts:
            given = (X[:rows], y[:rows])[: 1 + (method == "partial_fit")]
            both = {model: partial(getattr(model, method), *given) for model in (ours, theirs)}
            own, peer = (each.cost for each in race(both).values())
            print(f"| `{method}` | {rows:,} | {own * 1e6:.0f} | {peer / own:.1f}× |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--model", action="append", choices=list(LEARNERS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    sets, names = tables.load(options.folder), options.model or LEARNERS
    print(f"Vector unit: {vector_unit()}. Widths cost so many times float64. * marks made data.")
    table(names, sets)
    table(names, {f"{width} features*": tables.made(3000, width, 5) for width in WIDTHS})
    pendigits = next(rows for name, rows in sets.items() if name.startswith("pendigits"))
    against_avx2(*pendigits)
    calls_beside_scikit_learn(*pendigits)


if __name__ == "__main__":
    main()

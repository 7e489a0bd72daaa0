"""Whole fits and single calls on data of real shapes."""

from functools import partial

import fits
import native_peers
import numpy as np
import tables
from sklearn.base import clone
from sklearn.linear_model import Perceptron, SGDClassifier
from timing import Check, Row, beside, race, same

import neurosim as ns

EPOCHS = 10
LEARNERS = {
    "perceptron": ns.Perceptron(epochs=EPOCHS, margin=0),
    "single-layer": ns.SingleLayerNet(epochs=EPOCHS),
    "lvq": ns.LVQ(epochs=EPOCHS),
    "art": ns.FuzzyART(scale=None),
    "artmap": ns.FuzzyARTMAP(scale=None),
    "c-means": ns.FuzzyCMeans(m=2, max_iter=EPOCHS, tol=0, init="random", n_jobs=1),
    "mark1": ns.MarkI(epochs=EPOCHS),
    "mlp": ns.MLP(epochs=EPOCHS),
    "novelty": ns.Novelty(),
}
PEERS = {
    "perceptron": Perceptron(max_iter=EPOCHS, tol=None),
    "single-layer": SGDClassifier(loss="log_loss", max_iter=EPOCHS, tol=None),
}
FEW_ROWS = 1000


def calls(model, X, y):
    """Return the fits to time. The given formats are those that ``precision=8`` finds."""
    model = clone(model).set_params(random_state=0)
    if "n_clusters" in model.get_params():
        model.n_clusters = len(set(y))
    searching = clone(model).set_params(precision=8)
    given = clone(model).set_params(precision=searching.fit(X, y).precision_)
    models = {"float64": model, "8 bits, given": given, "precision=8": searching}
    return {key: partial(each.fit, X, y) for key, each in models.items()}


def widths(name):
    """Time 8 bits against float64, and the search for binary points against a fit without it."""
    for title, (X, y) in tables.real().items():
        double, given, searching = race(calls(LEARNERS[name], X, y)).values()
        data = Check(True, f"({title})")
        yield Row(given, double, data, within=1.1 if len(X) < FEW_ROWS else 1)
        yield Row(searching, given, data, within=3)


def against_scikit_learn(name):
    made = {f"{width} features*": tables.made(20_000, width, 10) for width in (6, 16, 64)}
    for title, (X, y) in (tables.real() | made).items():
        both = {"8 bits, given": calls(LEARNERS[name], X, y)["8 bits, given"]}
        ours, peer = race(both | {"scikit-learn": partial(PEERS[name].fit, X, y)}).values()
        scores = beside(ours.result.score(X, y), peer.result.score(X, y))
        wanted = 10 if name == "perceptron" and len(set(y)) >= 10 else None
        yield Row(ours, peer, Check(True, f"{title} {scores.text}"), faster=wanted)


def against_avx2(prototypes=32):
    """Race LVQ1 against a loop that neither checks, casts nor counts, but gives equal codes."""
    X, y = tables.pendigits()
    earlier_of_class = [np.sum(y[:row] == y[row]) for row in range(200)]
    first = np.argsort(earlier_of_class, kind="stable")[:prototypes]
    model = ns.LVQ(init=X[first], init_labels=y[first], schedule="constant", epochs=EPOCHS)
    formats = {"input": "u8/8:nearest_up", "weight": "u8/8:nearest_up"}
    fit = fits.Fit(model.set_params(**fits.IN_ORDER), X, y, lambda _: formats)
    peer, ours = race({"AVX2 by hand": native_peers.avx2_lvq(fit), "8-bit": fit.at(8)}).values()
    yield Row(ours, peer, same(ours.result.prototypes_, peer.result, "codes"), within=2)


def single_calls():
    """Time the calls of a perceptron that is already under way."""
    X, y = tables.pendigits()
    ours, theirs = ns.Perceptron(precision=8, random_state=0), Perceptron()
    for model in ours, theirs:
        model.partial_fit(X, y, classes=np.unique(y))
    for method, counts in ("partial_fit", (1, 50)), ("predict", (1, 50, len(X))):
        for rows in counts:
            given = (X[:rows], y[:rows]) if method == "partial_fit" else (X[:rows],)
            both = {"8-bit": ours, "scikit-learn": theirs}
            times = race({n: partial(getattr(m, method), *given) for n, m in both.items()})
            yield Row(*times.values(), Check(True, f"({method} of {rows:,} rows)"), faster=1)


CONTESTS = (
    {f"real-{name}": partial(against_scikit_learn, name) for name in PEERS}
    | {f"widths-{name}": partial(widths, name) for name in LEARNERS}
    | {"lvq-avx2": against_avx2, "single-calls": single_calls}
)

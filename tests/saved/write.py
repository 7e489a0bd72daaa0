"""Small models in every kind of state, and the files that pin a format version with them."""

import json
import sys
import warnings
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from released.record import COUNTERS, LEARNED, data

import neurosim as ns
from neurosim.training.watcher import Watcher

FOLDER = Path(__file__).parent
X, Y, QUERIES = data(seed=1, rows=70, features=3, classes=3, low=0, high=1)
FIRST, LATER = slice(40), slice(40, None)
NAMES = np.array(["NA", "b", "ç"], object)
DEVICE = ns.Device(limits=2, levels=1001, noise=0.2, gain_spread=0.2, asymmetry=0.1, decay=0.001)
RANDOM, WIDE = "10:stochastic", "s20/15:stochastic"


def fit(learner, y=Y, **parameters):
    """Fit briefly on the first rows."""
    model = getattr(ns, learner)(random_state=3)
    brief = dict(epochs=2, max_iter=4, n_association=24, retina=(4, 4), prototypes_per_class=2)
    model.set_params(**{n: v for n, v in brief.items() if n in model.get_params()} | parameters)
    return model.fit(X[FIRST], y[FIRST])


def stream(learner, **parameters):
    model = getattr(ns, learner)(scale=(0, 1), shuffle=True, random_state=3, **parameters)
    return model.partial_fit(X[:25], Y[:25], classes=[0, 1, 2]).partial_fit(X[25:40], Y[25:40])


def late_class(model, between=lambda model: model):
    """Bring in the class that sorts first after the others."""
    rows, y = X[FIRST], Y[FIRST]
    model = between(model.partial_fit(rows[y > 0], y[y > 0]))
    return model.partial_fit(rows[y == 0], y[y == 0])


def open_batch(precision):
    model = fit("SingleLayerNet", batch_size=8, precision=precision)
    for row in range(3):
        model.network_.advance(X[row], Y[row])
    return model


def named():
    """Return a model as the command line leaves it, with a user's notes."""
    model = ns.LVQ(epochs=2, scale="minmax", precision={"weight": ns.Fixed(12)}, random_state=3)
    model.fit(pd.DataFrame(X[FIRST], columns=list("abc")), NAMES[Y[FIRST]])
    model.columns_ = {"label": "kind", "positions": (4, [0, 1, 3], 2)}
    model.notes = {"share": Fraction(1, 3), "scores": np.float32([1, 2]), "best": np.int16(7)}
    return model


def assigned():
    model = fit("Perceptron", precision="s12/9")
    model.coef_, model.intercept_ = X[:3] - 0.5, [0.25, 0, -0.25]
    return model


def traced(**parameters):
    """Name all formats, since new rules of prediction have the others chosen afresh."""
    return fit("TRACED", precision=fit("TRACED", precision=RANDOM).precision_, **parameters)


def rounded_with_new_rules():
    model = traced().set_params(method="overlap", distance_metric="center", threshold=33.3, norm=1)
    return model.with_precision(model.precision_).set_params(reduce_dims=2)


def faulty(learner, dead=0.3, **parameters):
    model = fit(learner, **parameters)
    return model.with_faults(flipped=0.01, stuck=0.02, dead=dead, random_state=0)


def with_window():
    window = ns.Window(4, hop=1).fit(X.round(2))
    model = ns.LVQ(epochs=2, prototypes_per_class=2, scale="minmax", precision=RANDOM)
    rows = window.cut(X).X[FIRST]
    return model.set_params(random_state=3).fit(rows, Y[FIRST]).with_stage(window)


def with_strays_clipped():
    """Return a model whose later rows lie so far beyond its scale that others would refuse them."""
    model = ns.LVQ(epochs=2, prototypes_per_class=2, scale="minmax", precision=RANDOM)
    return model.set_params(random_state=3).fit(X[FIRST] / 20, Y[FIRST]).with_strays_clipped()


NEWER = "lms", "mlp", "mlp-regressor", "novelty"
LEARNERS = [(name, learner) for name, learner in ns.LEARNERS.items() if name not in NEWER]
MODELS = {
    **{f"{name}-float": partial(fit, learner) for name, learner in LEARNERS},
    **{
        f"{name}-stochastic": partial(fit, learner, precision=RANDOM, scale="minmax")
        for name, learner in LEARNERS
    },
    **{f"{name}-faults": partial(faulty, learner, precision=12) for name, learner in LEARNERS},
    **{
        f"{name}-rounded": lambda learner=learner: fit(learner).with_precision(RANDOM)
        for name, learner in LEARNERS
    },
    **{
        f"lvq-{rule}": partial(fit, "LVQ", rule=rule, window=0.7, precision={"*": "16:stochastic"})
        for rule in ("olvq1", "lvq2", "lvq2.1", "lvq3", "hybrid")
    },
    "perceptron-margin": partial(
        fit, "Perceptron", margin=0.2, threshold=0.1, fit_intercept=False, precision=WIDE
    ),
    "perceptron-two-classes": partial(fit, "Perceptron", Y > 0, init=X[:1], precision=8),
    "perceptron-device": partial(fit, "Perceptron", device=DEVICE, precision=12),
    "perceptron-float32": partial(fit, "Perceptron", precision="float32", scale="sigmoid"),
    "perceptron-float16": partial(faulty, "Perceptron", 0, precision="float16:stochastic"),
    "perceptron-overflows": partial(fit, "Perceptron", learning_rate=1, precision="s6/5:wrap"),
    "perceptron-stalled": partial(stream, "Perceptron", learning_rate=2**-9, precision="s6/4"),
    "perceptron-untrained": partial(fit, "Perceptron", epochs=0, precision=8),
    "perceptron-assigned": assigned,
    "perceptron-random-state": lambda: fit(
        "Perceptron", precision=RANDOM, random_state=np.random.RandomState(1)
    ),
    "single-layer-plan": partial(
        fit, "SingleLayerNet", activation="plan", batch_size=None, precision=12
    ),
    "single-layer-linear": partial(
        fit, "SingleLayerNet", activation="linear", batch_size=7, fit_intercept=False, precision=14
    ),
    "single-layer-table": partial(
        fit, "SingleLayerNet", table_size=32, precision={"weight": 12, "activation": "6:stochastic"}
    ),
    "single-layer-device": partial(fit, "SingleLayerNet", device=DEVICE, precision=12),
    "single-layer-stream": partial(stream, "SingleLayerNet", batch_size=4, precision=RANDOM),
    "single-layer-open-batch": partial(open_batch, RANDOM),
    "single-layer-open-batch-float": partial(open_batch, None),
    "lvq-manhattan": partial(
        fit, "LVQ", metric="manhattan", schedule="exponential", shuffle=False, precision=WIDE
    ),
    "lvq-given-start": partial(
        fit, "LVQ", init=X[:4], init_labels=Y[:4], scale=([0] * 3, np.full(3, 1.5)), precision=9
    ),
    "lvq-device-dead": partial(faulty, "LVQ", rule="olvq1", device=DEVICE, precision=12),
    "lvq-named": named,
    "lvq-new-rate": lambda: (
        stream("LVQ", precision=RANDOM)
        .set_params(learning_rate=0.02)
        .partial_fit(X[:5], Y[:5])
        .set_params(learning_rate=0.01)
    ),
    "lvq-changed": lambda: fit("LVQ", precision=8).set_params(rule="lvq3", prototypes_per_class=1),
    "fuzzy-art-slow": partial(
        stream, "FuzzyART", learning_rate=0.5, vigilance=0.85, max_categories=6, precision=RANDOM
    ),
    "fuzzy-art-grown": lambda: faulty("FuzzyART", 0, vigilance=0.8, precision=8).partial_fit(
        QUERIES
    ),
    "fuzzy-artmap-late-class": lambda: late_class(ns.FuzzyARTMAP(scale=(0, 1), precision=8)),
    "fuzzy-c-means-m": partial(
        fit, "FuzzyCMeans", m=1.6, init="random", precision={"*": "16:stochastic"}
    ),
    "fuzzy-c-means-changed": lambda: fit("FuzzyCMeans", m=1.5, init=X[:3], precision=12).set_params(
        m=2, n_clusters=2, init="none of them", precision=None
    ),
    "traced-late-class": lambda: late_class(ns.TRACED(scale=(0, 1), max_neurons=4, precision=14)),
    "traced-rounded-late-class": lambda: late_class(
        ns.TRACED(scale=(0, 1)), lambda model: model.with_precision(14)
    ),
    "traced-new-rules": lambda: traced().set_params(method="outside", distance_metric="center"),
    "traced-rounded-new-rules": rounded_with_new_rules,
    "mark1-gamma": partial(
        fit, "MarkI", reinforcement="gamma", training="forced", device=None, precision=RANDOM
    ),
    "mark1-device": partial(fit, "MarkI", device=DEVICE, grey_threshold=0.45, precision=12),
}
SINCE_VERSION_3 = {
    "lms-stochastic": partial(
        fit, "LMS", rule="nlms", leak=0.01, precision=RANDOM, scale="standard"
    ),
    "lms-faults": partial(faulty, "LMS", 0, precision=12),
    "lms-taps": lambda: fit("LMS", precision=12).with_delay_line(),
    "perceptron-averaged": partial(
        fit, "Perceptron", average=True, schedule="linear", precision=12
    ),
    "lvq-reserve": partial(fit, "LVQ", Y % 2, reserve=[2], precision=10),
    "fuzzy-artmap-reserve": partial(fit, "FuzzyARTMAP", Y % 2, reserve=[2], precision=10),
}
mlp = partial(fit, "MLP", hidden=(5, 4))
regressor = partial(fit, "MLPRegressor", hidden=(5, 4))
GIVEN = [X[:3] - 0.5, X[3:6] - 0.5, X[6:9] - 0.5], [X[9] / 4, X[10] / 4, X[11] / 4]
SINCE_VERSION_4 = {
    "novelty-faults": partial(faulty, "Novelty", precision=12),
    "lms-float": partial(fit, "LMS"),
    "novelty-float": partial(fit, "Novelty"),
    "novelty-stochastic": partial(fit, "Novelty", precision=RANDOM),
    "lvq-window": with_window,
    "lvq-strays-clipped": with_strays_clipped,
    "mlp-float": mlp,
    "mlp-stochastic": partial(mlp, precision=RANDOM),
    "mlp-rounded": lambda: mlp().with_precision(RANDOM),
    "mlp-faults": partial(faulty, "MLP", hidden=(5, 4), precision=12),
    "mlp-given-start": partial(mlp, init=GIVEN, epochs=0, precision=12),
    "mlp-device": partial(mlp, device=DEVICE, precision=12),
    "mlp-frozen": partial(stream, "MLP", hidden=(5, 4), frozen=1, precision=RANDOM),
    "mlp-frozen-later": lambda: mlp(precision=12).set_params(frozen=2),
    "mlp-stream": partial(stream, "MLP", hidden=(5, 4), activation="sigmoid", precision=RANDOM),
    "mlp-two-classes": partial(mlp, Y > 0, loss="log", precision=12),
    "mlp-ternary": partial(mlp, precision={"stored": 12, "forward_weight": "s2:symmetric"}),
    "mlp-regressor-float": partial(regressor, 100.0 * Y),
    "mlp-regressor-scaled": partial(regressor, target_scale=3, precision=RANDOM),
    "mlp-regressor-faults": partial(faulty, "MLPRegressor", hidden=(5, 4), precision=12),
}
IN_LATER_VERSIONS = [
    *(f"{name}-stochastic" for name, _ in LEARNERS),
    *("lvq-float", "perceptron-float16", "perceptron-device", "perceptron-overflows"),
    *("perceptron-random-state", "perceptron-stalled", "single-layer-open-batch"),
    *("lvq-device-dead", "lvq-named", "lvq-changed", "fuzzy-art-grown", "fuzzy-c-means-changed"),
    *("traced-rounded-late-class", "traced-rounded-new-rules", "mark1-faults"),
]


IN_VERSION_4 = [
    *("mlp-stochastic", "mlp-frozen", "mlp-faults", "mlp-device", "mlp-regressor-scaled"),
    *("novelty-stochastic", "lvq-window", "lvq-strays-clipped", "lms-taps"),
]
ALL_MODELS = MODELS | SINCE_VERSION_3 | SINCE_VERSION_4
PINNED_IN = {
    1: list(MODELS),
    2: IN_LATER_VERSIONS,
    3: [*SINCE_VERSION_3, *IN_LATER_VERSIONS],
    4: IN_VERSION_4,
}


def shown(model, queries):
    """Return what a model shows of itself, as JSON."""
    seen = {name: getattr(model, name) for name in LEARNED if hasattr(model, name)}
    for name in "errors_", "loss_curve_", "events_", "n_iter_", "n_clipped_", "objective_":
        if hasattr(model, name):
            seen[name] = getattr(model, name)
    for name in ("count", "center", "widths", "expansion") if hasattr(model, "neurons_") else ():
        seen[name] = [getattr(neuron, name) for neuron in model.neurons_]
    if hasattr(model, "coefs_"):
        seen |= {f"layer {n}": a for n, a in enumerate(model.coefs_ + model.intercepts_)}
    if seen.pop("membership_", None) is not None:
        seen["memberships"] = model.memberships(queries[:3])
    seen |= {"answers": model.predict(queries), "counters": model.signals_[COUNTERS]}
    return {name: np.asarray(value).tolist() for name, value in seen.items()}


def going_on(model):
    """Return what a model shows, how it repeats its training, and what it shows after more."""
    rows, queries = X, QUERIES
    if hasattr(model, "feature_names_in_"):
        rows, queries = (pd.DataFrame(a, columns=model.feature_names_in_) for a in (X, QUERIES))
    y = model.classes_[Y % len(model.classes_)] if hasattr(model, "classes_") else Y
    if isinstance(getattr(model, "stage_", None), ns.Window):
        rows, queries = model.stage_.cut(X).X, model.stage_.cut(QUERIES).X
        y = y[: len(rows)]
    seen = {"answers before": model.predict(queries).tolist()}
    if hasattr(model, "retrace"):
        passes = model.retrace(rows[FIRST], y[FIRST], Watcher()).passes
        seen["retraced"] = [network.values("units", "weights").tolist() for network in passes[:1]]
    if hasattr(model, "partial_fit"):
        try:
            model.partial_fit(rows[LATER], y[LATER])
        except ValueError as error:
            seen["refused"] = str(error).split()[0]
    return seen | shown(model, queries)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    version, results = int(sys.argv[1]), []
    for name in PINNED_IN[version]:
        model, path = ALL_MODELS[name](), FOLDER / f"v{version}" / f"{name}.npz"
        ns.save(model, path)
        assert np.load(path)["version"] == version
        if version != 2:  # The models of version 2 are among those of version 1.
            results.append(f'"{name}":{json.dumps(going_on(model), separators=(",", ":"))}')
    if results:
        (FOLDER / f"v{version}" / "going_on.json").write_text("{\n" + ",\n".join(results) + "\n}\n")

"""Draw random fixed-point fits, and record what they give through the public API alone."""

import hashlib
import json
import warnings
from pathlib import Path

import numpy as np

import neurosim as ns

RECORD = Path(__file__).with_name("fits.jsonl")
COUNTERS = ["overflows", "underflows", "near_misses", "lost_updates"]
LEARNED = (
    *("coef_", "intercept_", "prototypes_", "weights_", "cluster_centers_", "membership_"),
    *("labels_", "prototype_labels_", "category_labels_", "radii_"),
)
QUERIES = 30


def data(seed, rows, features, classes, low, high):
    """Return training rows, their labels, and further rows, some of them out of range."""
    random = np.random.RandomState(seed)
    y = np.r_[np.arange(classes), random.randint(classes, size=rows + QUERIES - classes)]
    centers = random.uniform(0.25, 0.75, (classes, features))
    X = centers[y] + random.uniform(-0.25, 0.25, (len(y), features))
    X[rows::5] = 2 * X[rows::5] - 0.5
    X = low + (high - low) * X
    return X[:rows], y[:rows], X[rows:]


def train(case, precision):
    """Return a case's model, fitted at some precision, and the rows to ask it about."""
    X, y, queries = data(**case["data"])
    parameters = dict(case["parameters"], precision=precision)
    if isinstance(parameters.get("device"), dict):
        parameters["device"] = ns.Device(**parameters["device"])
    if isinstance(shape := parameters.get("init"), list):  # Only its shape is recorded.
        parameters["init"] = np.random.RandomState(case["data"]["seed"]).uniform(0.2, 0.8, shape)
    model = getattr(ns, case["learner"])(**parameters)
    if not case["cuts"]:
        return model.fit(X, y), queries
    late = case["learner"] in ("FuzzyART", "FuzzyARTMAP", "TRACED")
    for rows in np.split(np.arange(len(X)), case["cuts"]):
        model.partial_fit(X[rows], y[rows], classes=None if late else np.unique(y))
    return model, queries


def digest(arrays):
    hashed = hashlib.sha256()
    for array in arrays:
        values = np.asarray(array, "<f8") + 0.0  # Codes have no negative zero.
        hashed.update(str(values.shape).encode() + values.tobytes())
    return hashed.hexdigest()[:16]


def outcome(case):
    """Run a case at its recorded formats, and return all that must stay the same."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ns.PrecisionWarning)
        model, queries = train(case, case["formats"])
        answers = model.predict(queries)
    learned = [getattr(model, name) for name in LEARNED if hasattr(model, name)]
    for n in getattr(model, "neurons_", ()):
        learned += [n.label, n.count, n.center, n.axes, n.widths, n.displacement, n.expansion]
    counters = {name: row.tolist() for name, row in model.signals_[COUNTERS].iterrows()}
    return {
        "codes": digest(learned),
        "answers": digest([answers]),
        "counters": {name: row for name, row in counters.items() if any(row)},
        "errors": list(getattr(model, "errors_", ())),
    }


# All below only draws the cases.

CASES = {
    "Perceptron": 45,
    "SingleLayerNet": 60,
    "LVQ": 72,
    "FuzzyART": 28,
    "FuzzyARTMAP": 28,
    "FuzzyCMeans": 32,
    "TRACED": 10,
    "MarkI": 25,
}
ROUNDING = (
    *("nearest_even", "nearest_up", "nearest_down", "nearest_away", "nearest_zero"),
    *("floor", "ceil", "toward_zero", "stochastic", "stochastic"),
)
OVERFLOW = ("saturate", "saturate", "wrap", "symmetric", "zero")
RULES = ("lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "hybrid")
DEVICES = (
    {"limits": 1},
    {"limits": [-0.5, 1.5], "levels": 257},
    {"noise": 0.3, "asymmetry": 0.2},
    {"gain_spread": 0.3, "decay": 0.001},
    {"limits": 2, "levels": 1001, "noise": 0.1, "gain_spread": 0.1, "asymmetry": -0.3},
)
RANDOM = np.random.RandomState(0)


def pick(*choices):
    return choices[RANDOM.randint(len(choices))]


def own_parameters(learner, turn, features, classes):
    """Return a learner's parameters. The main choices go by `turn`, so that none is missed."""
    online = {"epochs": pick(1, 2, 3, 5), "shuffle": pick(True, False)}
    device = pick(*DEVICES) if RANDOM.rand() < 0.25 else None
    start = pick("zeros", "random", [classes if classes > 2 else 1, features])
    linear = online | {"init": start, "device": device, "fit_intercept": pick(True, True, False)}
    match learner:
        case "Perceptron":
            levels = {"threshold": pick(0, 0, 0.3), "margin": pick(None, None, 0, 0.25)}
            return linear | levels | {"learning_rate": pick(2**-5, 2**-3, 0.1, 1)}
        case "SingleLayerNet":
            activation = ("sigmoid", "plan", "linear")[turn % 3]
            rates = (2**-7, 0.003) if activation == "linear" else (1, 0.25, 0.3)
            return linear | {
                "activation": activation,
                "learning_rate": pick(*rates),
                "batch_size": (1, 1, 4, 7, None)[turn % 5],
                "table_size": pick(16, 256, 256, 1024),
                "fit_intercept": linear["fit_intercept"] or device is not None,
            }
        case "LVQ":
            each = RANDOM.randint(1, min(40 // classes, 8) + 1)
            return online | {
                "rule": RULES[turn % 6],
                "metric": ("euclidean", "manhattan")[turn // 6 % 2],
                "schedule": ("linear", "exponential", "constant")[turn // 12 % 3],
                "prototypes_per_class": each,
                "init": pick("random", "random", "first", "mean", [each * classes, features]),
                "learning_rate": pick(2**-5, 2**-3, 0.1, 0.3),
                "decay": pick(0.5, 0.9),
                "window": pick(0.3, 0.6),
                "epsilon": pick(0.1, 0.25),
                "device": device,
            }
        case "FuzzyART" | "FuzzyARTMAP":
            tracking = {"epsilon": pick(0.001, -0.001, 0)} if learner == "FuzzyARTMAP" else {}
            return (online | tracking) | {
                "vigilance": pick(0.5, 0.6, 0.75, 0.85),
                "choice": pick(0.001, 0.1),
                "learning_rate": (1, 0.5, 1, 0.3)[turn % 4],
                "max_categories": pick(None, 40, 40, 6),
            }
        case "FuzzyCMeans":
            clusters = pick(2, 3, 5, 8, 17, classes)
            return {
                "n_clusters": clusters,
                "m": (2, 1.5, 2, 2.5, 2, 1.2)[turn % 6],
                "tol": pick(0, 0.01),
                "max_iter": pick(2, 5, 12),
                "init": pick("random", [clusters, features], [clusters, features]),
            }
        case "TRACED":
            return {
                "method": ("overlap-outside", "overlap", "outside", "none")[turn % 4],
                "distance_metric": pick("boundary", "center"),
                "norm": pick(1, 2, 2),
                "width_parameter": pick(1, 0.5),
                "max_neurons": pick(None, 5),
            }
    return online | {
        "reinforcement": ("alpha", "gamma")[turn % 2],
        "training": pick("error-correction", "error-correction", "forced"),
        "n_association": pick(16, 33, 64, 100),
        "retina": [8, 8],
        "association_threshold": pick(0, 1),
        "grey_threshold": pick(None, None, 0.45),
        "learning_rate": pick(2**-6, 0.05),
        "device": pick(None, "potentiometer", device),
    }


def draw_case(learner, turn):
    """Return a case without formats, and without any parameter left to its default."""
    features, classes = pick(1, 2, 3, 5, 8, 13, 16, 17, 31, 32, 33, 64, 100), pick(2, 2, 3, 4, 10)
    classes, rows = pick(classes, classes, RANDOM.randint(5, 31)), pick(40, 75, 130, 257, 400)
    if learner == "TRACED":
        features, classes, rows = pick(1, 2, 3, 5), pick(2, 3), pick(40, 75)
    streams = learner != "FuzzyCMeans" and RANDOM.rand() < (0.6 if learner == "TRACED" else 0.25)
    scale = "bounds" if streams else pick(None, "minmax", "minmax", "sigmoid", "bounds")
    low, high = (0, 1) if scale is None and "ART" in learner else pick((0, 1), (-1, 1), (-2, 3))
    given = own_parameters(learner, turn, features, classes)
    given |= {"scale": [low, high] if scale == "bounds" else scale}
    parameters = getattr(ns, learner)(random_state=RANDOM.randint(1000), **given).get_params()
    del parameters["precision"]
    first = RANDOM.randint(max(classes, 10), rows - 2)
    sizes = dict(rows=rows, features=features, classes=classes, low=low, high=high)
    return {
        "learner": learner,
        "parameters": parameters,
        "data": {"seed": RANDOM.randint(10**6), **sizes},
        "cuts": [first, first + 1, RANDOM.randint(first + 2, rows)] if streams else [],
    }


def draw_formats(case):
    """Return all formats of a plain datapath, of one with other modes, or of a narrowed one."""
    style = pick("plain", "plain", "modes", "narrowed", "narrowed")
    precision = pick(8, 12, 16)
    if style != "plain":
        precision = {
            name: f"{pick(5, 8, 8, 10, 12, 16, 16, 20, 24)}:{pick(*ROUNDING)}:{pick(*OVERFLOW)}"
            for name in ("input", "weight")
        }
    formats = train(case, precision)[0].precision_
    if style == "narrowed":
        precision = {name: formats[name] for name in ("input", "weight")}
        for name in RANDOM.permutation(list(formats))[: pick(1, 2, 3, 5)].tolist():
            form, high = formats[name], pick(0, 0, 1, 2, 4)
            bits = max(min(form.bits - high - pick(0, 1, 3), pick(8, 12, 16, 24)), 4)
            precision[name] = ns.Fixed(
                bits,
                frac_bits=form.frac_bits - (form.bits - high - bits),
                signed=form.signed,
                rounding=pick(*ROUNDING),
                overflow=pick(*OVERFLOW),
            )
        formats = train(case, precision)[0].precision_
    return {name: str(form) for name, form in formats.items()}


def recorded(learner, turn):
    """Draw until a case is neither refused nor gives one answer to every row."""
    while True:
        case = draw_case(learner, turn)
        try:
            case["formats"] = draw_formats(case)
            model, queries = train(case, case["formats"])
        except (ns.PrecisionError, ns.DivergenceError):
            continue
        if len(set(model.predict(queries))) > 1:
            return case | {"outcome": outcome(case)}


if __name__ == "__main__":
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    cases = [recorded(learner, turn) for learner, count in CASES.items() for turn in range(count)]
    RECORD.write_text("".join(json.dumps(case, separators=(",", ":")) + "\n" for case in cases))

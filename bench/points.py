"""Automatic weight formats against the best of all: ``python bench/points.py [FOLDER]``."""

import sys
import warnings
from itertools import product

import numpy as np
import tables
from sklearn.model_selection import train_test_split

import neurosim as ns

SEEDS, WIDTHS, MOST_ROWS = range(3), (4, 6, 8, 10), 2000


def score(learner, splits, precision):
    """Return the mean held-out accuracy, and the first seed's weight format."""
    try:
        models = [
            learner(precision=precision, random_state=seed).fit(rows, labels)
            for seed, (rows, _, labels, _) in enumerate(splits)
        ]
    except ValueError:
        return 0, None
    scores = [m.score(rows, truth) for m, (_, rows, _, truth) in zip(models, splits, strict=True)]
    return np.mean(scores), models[0].precision_["weight"]


warnings.simplefilter("ignore", ns.PrecisionWarning)
gaps = []
for name, (X, y) in tables.load(*sys.argv[1:2]).items():
    X, y = X[:MOST_ROWS], y[:MOST_ROWS]
    splits = [train_test_split(X, y, test_size=0.3, stratify=y, random_state=s) for s in SEEDS]
    for learner, bits in product((ns.Perceptron, ns.SingleLayerNet, ns.LVQ), WIDTHS):
        own, form = score(learner, splits, bits)
        named = (f"{sign}{bits}/{bits - whole}" for sign in "su" for whole in range(-1, 6))
        best, rival = max(
            (score(learner, splits, {"input": bits, "weight": f})[0], f) for f in named
        )
        gaps.append(best - own)
        print(f"{name}, {learner.__name__}: {form} {own:.3f}, best {rival} {best:.3f}", flush=True)
gaps = np.array(gaps)
print(f"Of {len(gaps)}: {sum(gaps <= 0.01)} within 1 point, {sum(gaps > 0.03)} over 3 behind.")

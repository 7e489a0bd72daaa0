"""Automatic weight formats against the best of all: ``python bench/points.py [FOLDER]``."""

import sys
import warnings
from itertools import product

import numpy as np
import tables
from sklearn.model_selection import train_test_split

import neurosim as ns

SEEDS, WIDTHS, MOST_ROWS = 6, range(4, 11), 1000
LEARNERS = ns.Perceptron, ns.SingleLayerNet, ns.LVQ, ns.MarkI


def scores(learner, X, y, precision, seeds):
    """Return each seed's held-out accuracy; zero where the format is refused."""
    found = np.zeros(len(seeds))
    for place, seed in enumerate(seeds):
        rows, new_rows, labels, truth = train_test_split(
            X, y, test_size=0.3, stratify=y, random_state=seed
        )
        try:
            model = learner(precision=precision, random_state=seed).fit(rows, labels)
        except ValueError:
            continue
        found[place] = model.score(new_rows, truth)
    return found


warnings.simplefilter("ignore", ns.PrecisionWarning)
choosing, judging, gaps = range(3), range(3, 3 + SEEDS), []
for name, (X, y) in tables.load(*sys.argv[1:2], more=True).items():
    X, y = X[:MOST_ROWS], y[:MOST_ROWS]
    for learner, bits in product(LEARNERS, WIDTHS):
        forms = (f"{sign}{bits}/{bits - whole}" for sign in "su" for whole in range(-2, 6))
        rivals = ({"input": bits, "weight": form} for form in forms)
        best = max(rivals, key=lambda each: scores(learner, X, y, each, choosing).mean())
        behind = scores(learner, X, y, best, judging) - scores(learner, X, y, bits, judging)
        gaps.append((behind.mean(), behind.mean() - 2 * behind.std(ddof=1) / SEEDS**0.5))
        print(f"{name}, {learner.__name__}: {gaps[-1][0]:.3f} behind {best['weight']}", flush=True)
for title, column in zip(("In the mean", "Beyond seed noise"), np.array(gaps).T, strict=True):
    print(
        f"{title}, of {len(gaps)}: {sum(column > 0.01)} over 1 point, {sum(column > 0.03)} over 3"
    )

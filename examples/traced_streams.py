"""TRACED on drifting streams, with and without its trend rule, in float64 and in few bits.

The script prints a table of accuracies, and draws traced_streams.png. It also writes
traced_streams.html, a page on which you can watch TRACED learn five kinds of stream.
"""

import warnings

import pandas as pd
from matplotlib import pyplot

import neurosim as ns

KINDS = "stationary", "towards", "past", "new", "outliers"
SETTINGS = {"r": 1, "delta": 4, "beta": 0.5, "reduce_dims": 0}
warnings.simplefilter("ignore", ns.PrecisionWarning)  # Outliers may overflow the inputs' format.


def by_chunk(kind, **parameters):
    """Return the scores of each chunk, as the mean over five streams of one kind."""
    model = ns.TRACED(**SETTINGS, **parameters)
    streams = (ns.make_stream(kind, random_state=seed) for seed in range(5))
    return sum(ns.test_then_train(model, X, y) for X, y in streams) / 5


figure, (left, right) = pyplot.subplots(1, 2, figsize=(12, 4.6), layout="constrained")
rows = {}
for precision in None, 12, 8:
    name = f"{precision} bits" if precision else "float64"
    new = by_chunk("new", precision=precision)
    ns.plot.chunk_scores(new, label=f"a new class, {name}", ax=right)
    rows[name] = {"new class: its first chunk": new["score"][8], "the next": new["score"][9]}
    rows[name]["outliers"] = by_chunk("outliers", precision=precision)["score"].mean()
    for kind in "past", "towards":
        ruled = by_chunk(kind, precision=precision, method="outside")
        plain = by_chunk(kind, precision=precision, method="none")
        rows[name][f"moving {kind}"] = ruled["score"].mean()
        rows[name][f"of which from the trend rule ({kind})"] = (ruled - plain)["score"].mean()
print("Accuracy in per cent, with each chunk tested before it is learned:")
print((100 * pd.DataFrame(rows)).round(1))

streams = {kind: ns.make_stream(kind, random_state=0) for kind in KINDS}
X, y = streams["past"]
model = ns.TRACED(**SETTINGS)
for start in range(0, 500, 50):
    model.partial_fit(X[start : start + 50], y[start : start + 50])
ns.plot.ellipses(model, X[500:550], y[500:550], ax=left)
figure.savefig("traced_streams.png")
ns.plot.explore(model.set_params(precision=12), streams, path="traced_streams.html")

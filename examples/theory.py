"""Two checks of the perceptron against theory, which theory.png shows.

Novikoff's bound limits how many mistakes a perceptron makes before it separates two classes.
Cover's formula says how many patterns with random labels it can learn.
"""

import warnings

import numpy as np
from matplotlib import pyplot
from scipy.stats import binom

import neurosim as ns

random = np.random.default_rng(0)
figure, (left, right) = pyplot.subplots(1, 2, figsize=(12, 4.4), layout="constrained")
plain = dict(init="zeros", fit_intercept=False, margin=0, random_state=0)

# Novikoff (1962): inputs of norm at most R, with margin g, cause at most (R / g)^2 mistakes.
# It holds in fixed point while no update rounds or saturates, so the inputs lie on the grid.
points = ns.parse_format("s8/6").quantize(random.uniform(-1, 1, (2000, 4)))
heights = points.sum(axis=1) / 2  # Each point's distance from the plane between the classes.
margins = np.geomspace(0.02, 0.5, 8)
bounds = np.linalg.norm(points, axis=1).max() ** 2 / margins**2
left.loglog(margins, bounds, "k", label="Novikoff's bound")
for precision, style in (None, "o"), ({"input": "s8/6", "weight": "s16/6"}, "x"):
    model = ns.Perceptron(learning_rate=1, epochs=10_000, precision=precision, **plain)
    mistakes = []
    for margin in margins:
        kept = abs(heights) >= margin
        mistakes.append(sum(model.fit(points[kept], heights[kept] > 0).errors_))
    worst = max(mistakes / bounds)
    print(f"{model.precision_['weight']}: the mistakes are at most {worst:.0%} of Novikoff's bound")
    left.loglog(margins, mistakes, style, label=f"weights in {model.precision_['weight']}")
left.set(xlabel="margin", ylabel="mistakes")
left.set_xticks([0.02, 0.05, 0.1, 0.2, 0.5], [0.02, 0.05, 0.1, 0.2, 0.5])
left.minorticks_off()

# Cover (1965): in N dimensions, a plane through the origin separates half of all labellings of 2N
# points. Near that capacity learning takes very long, so a limit on the epochs finds a bit less.
N, TRIALS = 16, 30
counts = np.arange(N // 2, 3 * N + 1, N // 4)
right.plot(counts / N, binom.cdf(N - 1, counts - 1, 0.5), "k", label="Cover's formula")
warnings.simplefilter("ignore", ns.PrecisionWarning)  # Narrow weights are meant to saturate here.
for bits in None, 6, 4, 3, 2:
    precision = {"input": "s12/9", "weight": f"s{bits}/{bits - 1}:stochastic"} if bits else None
    model = ns.Perceptron(learning_rate=2**-5, epochs=400, precision=precision, **plain)
    learned = []
    for count in counts:
        successes = 0
        for _ in range(TRIALS):
            model.fit(random.standard_normal((count, N)), np.arange(count) % 2)
            successes += model.errors_[-1] == 0
        learned.append(successes / TRIALS)
    capacity = (counts[0] + np.trapezoid(learned, counts)) / N
    name = f"{bits}-bit weights" if bits else "float64"
    print(f"{name}: a capacity of {capacity:.2f} patterns for each weight, where theory gives 2")
    right.plot(counts / N, learned, "o-", label=name)
right.set(xlabel=f"patterns for each of N = {N} weights", ylabel="share of the sets learned")
left.legend()
right.legend()
figure.savefig("theory.png")

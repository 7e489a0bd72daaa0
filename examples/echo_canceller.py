"""An LMS filter learns to cancel an echo, and shows two ways in which few bits make it fail.

Learning stalls when updates are too small for the weights' format, and the weights drift when they
are always rounded down. echo_canceller.png shows both, and three cures for the stall.
"""

import warnings

import numpy as np
from matplotlib import pyplot

import neurosim as ns

TAPS, SAMPLES = 32, 30_000
WINDOW = 250  # The error is averaged over this many samples.
warnings.simplefilter("ignore", ns.PrecisionWarning)  # Some of these are meant to fail.
random = np.random.default_rng(0)
echo_path = 0.4 * random.standard_normal(TAPS) * np.exp(-np.arange(TAPS) / 6)
X = ns.delay_line(random.uniform(-0.5, 0.5, SAMPLES), TAPS)
echo = X @ echo_path + 0.0005 * random.standard_normal(SAMPLES)

# For each panel of the figure, the runs with their format of the weights and their learning rate.
PANELS = {
    "A stall: updates under half a step are lost": {
        "12 bits": ("s12/11", 2**-6),
        "14 bits": ("s14/13", 2**-6),
        "16 bits": ("s16/15", 2**-6),
    },
    "Drift: floor rounding pulls each weight down": {
        "16 bits": ("s16/15", 2**-6),
        "16 bits, floor": ("s16/15:floor", 2**-6),
        "20 bits, floor": ("s20/19:floor", 2**-6),
    },
    "Cures for the stall at 14 bits": {
        "a higher rate": ("s14/13", 2**-2),
        "stochastic rounding": ("s14/13:stochastic", 2**-6),
        "wider weights": ("s20/19", 2**-6),
    },
}


def cancel(weight_format, rate):
    """Return the remaining echo in decibels over time, and the mean error of the final weights."""
    precision = None
    if weight_format:
        precision = {"input": "s16/15", "target": "s16/15", "weight": weight_format}
    model = ns.LMS(learning_rate=rate, fit_intercept=False, precision=precision, random_state=0)
    remaining = echo - model.filter(X, echo)
    power = np.square(remaining).reshape(-1, WINDOW).mean(axis=1)
    return 10 * np.log10(power), np.mean(model.coef_ - echo_path)


figure, axes = pyplot.subplots(1, 3, figsize=(14, 4), sharey=True, layout="constrained")
time = np.arange(0, SAMPLES, WINDOW)
ideal, _ = cancel(None, 2**-6)
print("The echo that remains at the end (lower is better):")
print(f"{'float64':<22}{ideal[-20:].mean():6.1f} dB")
for ax, (title, runs) in zip(axes, PANELS.items(), strict=True):
    print(title)
    ax.plot(time, ideal, color="0.75", linewidth=4, label="float64")
    for name, (weight_format, rate) in runs.items():
        errors, offset = cancel(weight_format, rate)
        ax.plot(time, errors, label=name)
        print(f"  {name:<20}{errors[-20:].mean():6.1f} dB, weights off by {offset:+.5f} on average")
    ax.set(title=title, xlabel="sample")
    ax.legend()
axes[0].set_ylabel("echo that is left, in dB")
figure.savefig("echo_canceller.png")

"""An LMS filter identifies an echo path: the stall, the drift of floor rounding, and the cures."""

import warnings

import numpy as np
from matplotlib import pyplot

import neurosim as ns

TAPS, SAMPLES, WINDOW = 32, 30_000, 250
warnings.simplefilter("ignore", ns.PrecisionWarning)  # Some of these are meant to fail.
random = np.random.default_rng(0)
path = 0.4 * random.standard_normal(TAPS) * np.exp(-np.arange(TAPS) / 6)
X = ns.delay_line(random.uniform(-0.5, 0.5, SAMPLES), TAPS)
echo = X @ path + 0.0005 * random.standard_normal(SAMPLES)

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


def cancel(weight, rate):
    """Return the error in decibels over time, and the mean error of the final weights."""
    precision = weight and {"input": "s16/15", "target": "s16/15", "weight": weight}
    model = ns.LMS(learning_rate=rate, fit_intercept=False, precision=precision, random_state=0)
    left = echo - model.filter(X, echo)
    return 10 * np.log10(np.square(left).reshape(-1, WINDOW).mean(axis=1)), np.mean(
        model.coef_ - path
    )


figure, axes = pyplot.subplots(1, 3, figsize=(14, 4), sharey=True, layout="constrained")
time, (ideal, _) = np.arange(0, SAMPLES, WINDOW), cancel(None, 2**-6)
print(f"{'float64':<22}{ideal[-20:].mean():6.1f} dB")
for ax, (title, runs) in zip(axes, PANELS.items(), strict=True):
    print(title)
    ax.plot(time, ideal, color="0.75", linewidth=4, label="float64")
    for name, (weight, rate) in runs.items():
        errors, offset = cancel(weight, rate)
        ax.plot(time, errors, label=name)
        print(f"  {name:<20}{errors[-20:].mean():6.1f} dB, weights off by {offset:+.5f} on average")
    ax.set(title=title, xlabel="sample")
    ax.legend()
axes[0].set_ylabel("echo that is left, in dB")
figure.savefig("echo_canceller.png")

"""The Mark I learns eight letters, and then meets noise and loses association units."""

import numpy as np
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import neurosim as ns

LETTERS = list("ABCDEFGH")
random = np.random.default_rng(0)


def draw(count):
    """Return letters on a retina of 20 by 20, each a little shifted, turned and resized."""
    canvas, images = FigureCanvasAgg(Figure((1, 1), dpi=20)), []
    text = canvas.figure.text(0, 0, "", ha="center", va="center", weight="bold")
    for letter in (labels := np.resize(LETTERS, count)):
        text.set(text=letter, position=random.uniform(0.4, 0.6, 2) - (0, 0.07))
        text.set(rotation=random.uniform(-10, 10), size=random.uniform(58, 68))
        canvas.draw()
        images.append(np.asarray(canvas.buffer_rgba())[..., 0] < 128)
    return np.array(images), labels


X, y = draw(1200)
X_test, y_test = draw(400)
figure, axes = pyplot.subplot_mosaic(
    "rrr;abc", figsize=(13, 6), height_ratios=(1, 3), layout="constrained"
)
axes["r"].imshow(np.hstack(X[:16]), cmap="Greys")
axes["r"].set_axis_off()

shown = np.arange(40, len(X) + 1, 40)
for training in "forced", "error-correction":
    model = ns.MarkI(training=training, random_state=0)
    scores = [model.partial_fit(X[n - 40 : n], y[n - 40 : n]).score(X_test, y_test) for n in shown]
    axes["a"].plot(shown, scores, label=training)
    print(f"{training}, after one pass: {scores[-1]:.1%}")

noise, losses = np.linspace(0, 0.4, 9), np.linspace(0, 0.9, 10)
draws = random.random(X_test.shape)  # Both machines meet the same noise.
for name, precision, style in ("potentiometers", None, "o-"), ("8-bit counterpart", 8, "x--"):
    model = ns.MarkI(precision=precision, random_state=0).fit(X, y)
    noisy = [model.score(X_test ^ (draws < share), y_test) for share in noise]
    pulled = [
        model.with_faults(dead=share, random_state=0).score(X_test, y_test) for share in losses
    ]
    axes["b"].plot(noise, noisy, style, label=name)
    axes["c"].plot(losses, pulled, style, label=name)
    print(f"{name}: {noisy[0]:.1%}; {noisy[2]:.1%} in 10% noise; {pulled[5]:.1%} on half the units")

across = "letters shown", "share of photocells inverted", "share of association units pulled out"
for key, label in zip("abc", across, strict=True):
    axes[key].set(xlabel=label, ylabel="accuracy on new letters", ylim=(0, 1.02))
    axes[key].legend()
figure.savefig("mark_one_letters.png")

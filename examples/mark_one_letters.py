"""The Mark I perceptron learns eight letters, and is then tested with noise and with damage.

mark_one_letters.png shows some of the letters, how fast two kinds of training learn them, and how
the accuracy falls as photocells are inverted or association units are pulled out.
"""

import numpy as np
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import neurosim as ns

LETTERS = list("ABCDEFGH")
random = np.random.default_rng(0)


def draw(count):
    """Return letters on a retina of 20 by 20, each a little shifted, turned and resized."""
    canvas = FigureCanvasAgg(Figure((1, 1), dpi=20))
    text = canvas.figure.text(0, 0, "", ha="center", va="center", weight="bold")
    images, labels = [], np.resize(LETTERS, count)
    for letter in labels:
        text.set(text=letter, position=random.uniform(0.4, 0.6, 2) - (0, 0.07))
        text.set(rotation=random.uniform(-10, 10), size=random.uniform(58, 68))
        canvas.draw()
        images.append(np.asarray(canvas.buffer_rgba())[..., 0] < 128)
    return np.array(images), labels


X, y = draw(1200)
X_test, y_test = draw(400)
figure, axes = pyplot.subplot_mosaic(
    [["letters", "letters", "letters"], ["learning", "noise", "damage"]],
    figsize=(13, 6),
    height_ratios=(1, 3),
    layout="constrained",
)
axes["letters"].imshow(np.hstack(X[:16]), cmap="Greys")
axes["letters"].set_axis_off()

# Learn 40 letters at a time, and test after each 40.
shown = np.arange(40, len(X) + 1, 40)
for training in "forced", "error-correction":
    model = ns.MarkI(training=training, random_state=0)
    scores = []
    for end in shown:
        model.partial_fit(X[end - 40 : end], y[end - 40 : end])
        scores.append(model.score(X_test, y_test))
    axes["learning"].plot(shown, scores, label=training)
    print(f"{training} training: {scores[-1]:.1%} of new letters are right after one pass")

# Test two fully trained machines with noisy letters, and with dead association units.
noise_shares, dead_shares = np.linspace(0, 0.4, 9), np.linspace(0, 0.9, 10)
draws = random.random(X_test.shape)  # Both machines get the same noise.
for name, precision, style in ("potentiometers", None, "o-"), ("8-bit weights", 8, "x--"):
    model = ns.MarkI(precision=precision, random_state=0).fit(X, y)
    noisy = [model.score(X_test ^ (draws < share), y_test) for share in noise_shares]
    damaged = [
        model.with_faults(dead=share, random_state=0).score(X_test, y_test) for share in dead_shares
    ]
    axes["noise"].plot(noise_shares, noisy, style, label=name)
    axes["damage"].plot(dead_shares, damaged, style, label=name)
    print(
        f"{name}: {noisy[0]:.1%} right, {noisy[2]:.1%} with 10% of the photocells inverted, "
        f"and {damaged[5]:.1%} with half of the units pulled out"
    )

axes["learning"].set_xlabel("letters shown")
axes["noise"].set_xlabel("share of photocells inverted")
axes["damage"].set_xlabel("share of association units pulled out")
for name in "learning", "noise", "damage":
    axes[name].set(ylabel="accuracy on new letters", ylim=(0, 1.02))
    axes[name].legend()
figure.savefig("mark_one_letters.png")

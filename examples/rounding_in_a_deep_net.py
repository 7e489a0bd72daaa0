"""With few fraction bits, nearest rounding stops learning, and stochastic rounding does not.

Gupta, Agrawal, Gopalakrishnan and Narayanan (2015) found this for nets in 16-bit fixed point. An
update of less than half a step is lost every time under nearest rounding. Stochastic rounding
takes a whole step now and then, so that the update is right on average.

Give the folder of Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), which Debian's package
dataset-fashion-mnist installs. Without a folder, the script uses scikit-learn's small digits.

    python rounding_in_a_deep_net.py /usr/share/datasets/fashion-mnist
"""

import sys
import warnings
from pathlib import Path

from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import neurosim as ns

FRACTION_BITS = 6, 8, 10, 12

if len(sys.argv) > 1:
    X, y = ns.read_table(Path(sys.argv[1]) / "train-images-idx3-ubyte.gz")
    X_test, y_test = ns.read_table(Path(sys.argv[1]) / "t10k-images-idx3-ubyte.gz")
    net = ns.MLP(hidden=128, epochs=3, scale=(0, 255))
else:
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    net = ns.MLP(hidden=32, epochs=30, scale=(0, 16))
net.set_params(loss="hinge", learning_rate=2**-8, random_state=0)
in_float = net.fit(X, y).score(X_test, y_test)
print(f"Test accuracy in float64: {in_float:.1%}\n\nfraction bits  nearest  stochastic")

warnings.simplefilter("ignore", ns.PrecisionWarning)  # They would report the stalls shown here.
scores = {"nearest_even": [], "stochastic": []}
for bits in FRACTION_BITS:
    for rounding, found in scores.items():
        stored = f"s16/{bits}:{rounding}"
        precision = {"input": "u8/8", "activation": "u12/7", "weight": stored, "bias": stored}
        found.append(net.set_params(precision=precision).fit(X, y).score(X_test, y_test))
    nearest, stochastic = (found[-1] for found in scores.values())
    print(f"{bits:13}  {nearest:7.1%}  {stochastic:10.1%}")

figure, axes = pyplot.subplots(layout="constrained")
axes.axhline(in_float, color="grey", linestyle=":", label="float64")
for rounding, found in scores.items():
    axes.plot(FRACTION_BITS, found, "o-", label=f"{rounding} rounding")
axes.set(xlabel="fraction bits of the weights", ylabel="test accuracy", xticks=FRACTION_BITS)
axes.legend()
figure.savefig("rounding_in_a_deep_net.png")

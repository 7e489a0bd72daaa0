"""Fixed point against small floating-point formats with the same number of bits.

The script prints how well LVQ learns the digits in each format. fixed_against_float.png shows how
the formats cope as the learning rate falls, and the updates get smaller.
"""

from matplotlib import pyplot
from sklearn.datasets import load_digits

import neurosim as ns

X, y = load_digits(return_X_y=True)
model = ns.LVQ(scale="minmax", epochs=10)
eight_bits = [8, "float8_e4m3fn", "float8_e5m2"]  # A plain number means fixed point.
sixteen_bits = [16, "float16", "bfloat16"]
print(ns.sweep(model, X, y, precisions=eight_bits + sixteen_bits).summary.round(3))

figure, axes = pyplot.subplots(1, 2, figsize=(12, 4.4), sharey=True, layout="constrained")
rates = {"learning_rate": [2.0**-power for power in range(3, 11)]}
for ax, precisions in zip(axes, (eight_bits, sixteen_bits), strict=True):
    ns.sweep(model, X, y, precisions=precisions, vary=rates, seeds=3).plot(ax)
figure.savefig("fixed_against_float.png")

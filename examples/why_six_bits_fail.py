"""Six bits hold a trained LVQ, but whether it can learn in them is up to the rounding."""

from sklearn.datasets import load_digits

import neurosim as ns

X, y = load_digits(return_X_y=True)
model = ns.LVQ(schedule="constant", learning_rate=2**-6, epochs=10, scale="minmax")
weights = [{"weight": f"s6/5:{mode}"} for mode in ("nearest_even", "floor", "stochastic")]
print(ns.sweep(model, X, y, precisions=weights).summary.round(3).to_string(index=False))

for precision, name in zip(weights, ("nearest", "floor"), strict=False):
    result = ns.compare(model.set_params(precision=precision), X, y)
    print(f"\n{result.diagnosis}\nBy epoch: {result.epochs['score'].round(2).tolist()}")
    result.report(f"why_six_bits_fail_{name}.html")

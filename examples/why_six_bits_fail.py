"""Six bits can hold a trained LVQ, but whether it learns in them depends on the rounding.

The script scores three rounding modes for the weights. It then explains why two of them fail, and
writes a report on each.
"""

from sklearn.datasets import load_digits

import neurosim as ns

X, y = load_digits(return_X_y=True)
model = ns.LVQ(schedule="constant", learning_rate=2**-6, epochs=10, scale="minmax")
weights = [{"weight": f"s6/5:{mode}"} for mode in ("nearest_even", "floor", "stochastic")]
print(ns.sweep(model, X, y, precisions=weights).summary.round(3).to_string(index=False))

for precision, name in zip(weights[:2], ("nearest", "floor"), strict=True):
    result = ns.compare(model.set_params(precision=precision), X, y)
    print(f"\n{result.diagnosis}")
    print("Accuracy after each epoch:", result.epochs["score"].round(2).tolist())
    result.report(f"why_six_bits_fail_{name}.html")

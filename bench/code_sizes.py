"""What exported C takes of a Cortex-M0: ``python bench/code_sizes.py``."""

from sklearn.datasets import load_iris
from tables import made

import neurosim as ns


def show(name, model):
    figures = ns.measure(model, "cortex-m0").figures
    print(f"| {name} |", *(f"{figure:,} |" for figure in figures.values()))


print("| Learner | RAM | Flash | Instructions to predict | To learn |\n|---|--:|--:|--:|--:|")
for learner in ns.Perceptron, ns.SingleLayerNet, ns.LVQ, ns.FuzzyART, ns.FuzzyARTMAP:
    model = learner(precision=8, scale="minmax", random_state=0)
    show(f"`{learner.__name__}` on iris", model.fit(*load_iris(return_X_y=True)))
for form in "s8/6", "u8/8":
    model = ns.LVQ(precision={"input": form, "weight": form, "rate": "u8/8"}, epochs=0)
    show(f"LVQ1, 30 × 16 in `{form}`", model.set_params(random_state=0).fit(*made(600, 16, 10)))

"""The single-layer net on iris, with three ways to compute the sigmoid.

Floating point uses the true function. Fixed point uses a look-up table, or straight pieces (the
PLAN approximation). The script draws sigmoid_net.png and sigmoid_net_diagram.png.
"""

from matplotlib import pyplot
from sklearn.datasets import load_iris

import neurosim as ns

X, y = load_iris(return_X_y=True)
figure, axes = pyplot.subplots(1, 3, figsize=(14, 4.2), layout="constrained")
model = ns.SingleLayerNet(scale="minmax", random_state=0)
variants = {
    "float64": {},
    "12 bits, a table of 64": {"precision": 12, "table_size": 64},
    "12 bits, PLAN": {"precision": 12, "activation": "plan"},
}
for name, parameters in variants.items():
    model.set_params(**parameters).fit(X, y)
    probabilities = model.predict_proba(X[[70]])[0].round(2)  # A flower between two classes.
    print(f"{name}: {model.score(X, y):.1%} right; row 70 has the probabilities {probabilities}")
    ns.plot.learning_curve(model, label=name, ax=axes[2])
ns.plot.regions_beside_float(model, X, y, axes=axes[:2])
figure.savefig("sigmoid_net.png")
ns.plot.diagram(model).figure.savefig("sigmoid_net_diagram.png")

"""Train a net whose multiplications use only the weights -1, 0 and +1, times a power of two.

Wide weights collect the small updates, and a ternary copy of them, the signal `forward_weight`,
does the multiplying. The net learns to suit that copy, as in BinaryConnect (Courbariaux, Bengio
and David, 2015). A net that is trained first and rounded afterwards does not.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import neurosim as ns

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
# Two bits have the codes -2 to 1. The overflow mode "symmetric" leaves out -2.
ternary = {"stored": 16, "forward_weight": "s2:symmetric"}

net = ns.MLP(hidden=64, precision=16, scale=(0, 16), random_state=0).fit(X, y)
print("Accuracy on new digits")
print(f"16-bit weights: {net.score(X_test, y_test):.1%}")
print(f"rounded to ternary after training: {net.with_precision(ternary).score(X_test, y_test):.1%}")

net.set_params(precision=ternary).fit(X, y)
print(f"trained with ternary weights: {net.score(X_test, y_test):.1%}")
for name, weights in zip(["hidden1.forward_weight", "forward_weight"], net.coefs_, strict=True):
    weight_format = net.precision_[name]
    codes = weight_format.encode(weights)
    print(
        f"{name} has the format {weight_format} and the codes {np.unique(codes).tolist()}; "
        f"{np.mean(codes == 0):.0%} of these weights are zero"
    )

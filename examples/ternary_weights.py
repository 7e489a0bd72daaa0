"""Train a net whose multiplications use only the weights -1, 0 and +1, times a power of two.

Wide weights collect the small updates, and a ternary copy of them, the signal `forward_weight`,
does the multiplying. The net learns to suit that copy, as in BinaryConnect (Courbariaux, Bengio
and David, 2015). A net that is trained first and rounded afterwards does not.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import neurosim as ns

X, tests, y, answers = train_test_split(*load_digits(return_X_y=True), random_state=0)
# Two bits have the codes -2 to 1. The overflow mode "symmetric" leaves out -2.
ternary = {"stored": 16, "forward_weight": "s2:symmetric"}

net = ns.MLP(hidden=64, precision=16, scale=(0, 16), random_state=0).fit(X, y)
print(f"16-bit weights: {net.score(tests, answers):.1%}")
print(f"rounded to ternary after training: {net.with_precision(ternary).score(tests, answers):.1%}")

net.set_params(precision=ternary).fit(X, y)
print(f"trained with ternary weights: {net.score(tests, answers):.1%}")
for name, weights in zip(["hidden1.forward_weight", "forward_weight"], net.coefs_, strict=True):
    form = net.precision_[name]
    codes = form.encode(weights)
    print(
        f"{name} is {form}, with codes {np.unique(codes).tolist()}, {np.mean(codes == 0):.0%} zero"
    )

"""LVQ1 on five samples, small enough to check by hand, in float64 and in 8 bits.

The first two samples become the prototypes. The script then shows what each of the others does.
"""

import neurosim as ns

X = [[0, 0, 1, 1], [1, 0, 0, 0], [0, 0, 0, 1], [1, 1, 0, 0], [0, 1, 1, 0]]
y = [1, 2, 2, 1, 1]

for precision in None, "s8/6":
    model = ns.LVQ(init=X[:2], init_labels=y[:2], learning_rate=0.1, precision=precision, epochs=0)
    model.fit(X, y)  # With epochs=0, this only builds the network.
    print(model.network_, end="\n\n")
    for x, label in zip(X[2:], y[2:], strict=True):
        step = model.network_.step(x, label)  # This shows the step, but does not keep it.
        model.partial_fit([x], [label])
        print(f"The sample {x} of class {label} has the squared distances {step['output']}.")
        print(f"  Prototype {step.winner} wins, and moves to {step['weight']}.")
    print(f"The prototypes end at\n{model.prototypes_}\n")

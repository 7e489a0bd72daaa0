"""LVQ1 on five vectors, of which two start as the prototypes."""

import neurosim as ns

X = [[0, 0, 1, 1], [1, 0, 0, 0], [0, 0, 0, 1], [1, 1, 0, 0], [0, 1, 1, 0]]
y = [1, 2, 2, 1, 1]

for precision in None, "s8/6":
    model = ns.LVQ(init=X[:2], init_labels=y[:2], learning_rate=0.1, precision=precision, epochs=0)
    print(model.fit(X, y).network_)
    for x, label in zip(X[2:], y[2:], strict=True):
        step = model.network_.step(x, label)
        model.partial_fit([x], [label])
        print(f"{x} ({label}): {step['output']} away; {step.winner} moves to {step['weight']}")
    print(model.prototypes_, end="\n\n")

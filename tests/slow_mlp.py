"""Back-propagation as the manual gives it, on the exact numbers of the slow model."""

import math
from fractions import Fraction

from slow import ZERO, Chip, Number, plan, real, table_entry, table_exp2, values, whole


class Layer:
    """One layer, with a `Chip` for the signals that have its prefix, such as ``hidden1``."""

    def __init__(self, chip, prefix, coefs, intercepts):
        self.chip, self.prefix = Chip({}, seed=None), prefix
        for name in chip.formats:
            layer, _, role = name.rpartition(".")
            if layer == prefix:
                self.chip.formats[role] = chip.formats[name]
                self.chip.states[role] = chip.states[name]
        self.weights = self.chip.load("weight", zip(*coefs, strict=True))
        [self.biases] = self.chip.load("bias", [intercepts])

    def respond(self, x, activation=None):
        """Return the activations, or the plain sums for the last layer."""
        chip, self.x, self.outputs = self.chip, x, []
        for w, b in zip(self.weights, self.biases, strict=True):
            products = [chip.product(k * chip.forward_weight(v)) for k, v in zip(x, w, strict=True)]
            self.outputs.append(chip.output(chip.sum([*products, b])))
        if activation == "relu":
            self.outputs = [chip.activation(Number(max(s.value, 0), s.frac)) for s in self.outputs]
        elif activation == "plan":
            self.outputs = [chip.activation(plan(s)) for s in self.outputs]
        elif activation == "sigmoid":
            self.outputs = [table_entry(chip, s, 256) for s in self.outputs]
        return self.outputs

    def deltas(self, errors, activation):
        """Turn the errors of this hidden layer's units into their deltas."""
        chip, pairs = self.chip, zip(errors, self.outputs, strict=True)
        if activation == "relu":
            return [chip.delta(e if a.value > 0 else Number(0, e.frac)) for e, a in pairs]
        return [chip.delta(e * chip.slope(a * (whole(1) - a))) for e, a in pairs]

    def learn(self, deltas, r, before):
        """Update the layer, and return the errors of the layer `before`, if one learns."""
        chip, errors = self.chip, [ZERO] * len(self.x)
        if before:
            errors = [Number(0, before.chip.formats["error"].frac_bits)] * len(self.x)
        gains = [chip.gain(r * d) for d in deltas]
        for w, d, g in zip(self.weights, deltas, gains, strict=True):
            if before and d.value:
                shares = [before.chip.share(d * chip.forward_weight(v)) for v in w]
                before.chip.store("error", errors, map(Number.__add__, list(errors), shares))
            if g.value:
                steps = [chip.update(g * k) for k in self.x]
                chip.store("weight", w, map(Number.__add__, list(w), steps))
        steps = [chip.update(g) for g in gains]
        chip.store("bias", self.biases, map(Number.__add__, list(self.biases), steps))
        return errors


def last_deltas(chip, s, label, loss, log2e):
    """Return the deltas of the last layer, or None where the step changes nothing."""
    if loss == "real":
        return [chip.delta(label - s[0])]
    lone = len(s) == 1  # It stands for the later of two classes, and the other has a sum of zero.
    if loss == "squared":
        wanted = [2 * label - 1] if lone else [int(j == label) for j in range(len(s))]
        return [chip.delta(whole(t) - own) for t, own in zip(wanted, s, strict=True)]
    s = [Number(0, s[0].frac), *s] if lone else s
    classes = range(1 if lone else 0, len(s))  # Those that have a unit.
    if loss == "hinge":
        other = max((j for j in range(len(s)) if j != label), key=lambda j: s[j].value)
        if s[label].value - s[other].value >= 1:
            return None
        signs = {label: 1, other: -1}
        return [chip.delta(whole(signs[j])) if j in signs else ZERO for j in classes]
    top = max(own.value for own in s)
    powers = [chip.exponential(real(table_exp2(log2e.value * (own.value - top)))) for own in s]
    scale = chip.reciprocal(real(1 / max(chip.sum(powers, "total").value, Fraction(1))))
    return [chip.delta(whole(int(j == label)) - powers[j] * scale) for j in classes]


def mlp(chip, X, y, init, rates, activation, loss):
    """Train a net, and return its weights and biases. `chip` gets the counts of all layers."""
    prefixes = [f"hidden{n}" for n in range(1, len(init[0]))] + [""]
    layers = [Layer(chip, *each) for each in zip(prefixes, *init, strict=True)]
    *hidden, last = layers
    log2e = last.chip.log2e(real(math.log2(math.e))) if loss == "log" else None
    y = chip.load("target", [y])[0] if loss == "real" else y
    for step, rate in enumerate(rates):
        [x], label = chip.load("input", [X[step % len(X)]]), y[step % len(X)]
        r = chip.rate(real(rate))
        for layer in hidden:
            x = layer.respond(x, activation)
        if (deltas := last_deltas(last.chip, last.respond(x), label, loss, log2e)) is None:
            continue
        for place in range(len(hidden), -1, -1):
            before = layers[place - 1] if place > 0 else None
            errors = layers[place].learn(deltas, r, before)
            if before:
                deltas = before.deltas(errors, activation)
    for layer in layers:
        for (name, counter), count in layer.chip.counts.items():
            chip.counts[f"{layer.prefix}.{name}".lstrip("."), counter] += count
    coefs = [list(zip(*values(layer.weights), strict=True)) for layer in layers]
    return coefs, [values([layer.biases])[0] for layer in layers]

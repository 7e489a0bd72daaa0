"""The documented datapaths on Python's unbounded integers. Shares no code with the package."""

import hashlib
import math
from collections import Counter
from fractions import Fraction

HALF = Fraction(1, 2)
ROUND = {
    "floor": math.floor,
    "ceil": math.ceil,
    "toward_zero": math.trunc,
    "nearest_even": round,
    "nearest_up": lambda v: math.floor(v + HALF),
    "nearest_down": lambda v: math.ceil(v - HALF),
    "nearest_away": lambda v: math.floor(v + HALF) if v > 0 else math.ceil(v - HALF),
    "nearest_zero": lambda v: math.ceil(v - HALF) if v > 0 else math.floor(v + HALF),
}


def limits(form):
    high = 2 ** (form.bits - form.signed) - 1
    return (0 if not form.signed else -high if form.overflow == "symmetric" else -high - 1), high


def overflow(code, form):
    low, high = limits(form)
    if low <= code <= high:
        return code
    if form.overflow == "wrap":
        return (code - low) % 2**form.bits + low
    return 0 if form.overflow == "zero" else min(max(code, low), high)


def encode(value, form):
    return overflow(ROUND[form.rounding](Fraction(value) * Fraction(2) ** form.frac_bits), form)


class Number:
    """An exact value that knows its fraction bits; a real value or a quotient has endless ones."""

    def __init__(self, value, frac=math.inf):
        self.value, self.frac = Fraction(value), frac

    def __add__(self, other):
        return Number(self.value + other.value, max(self.frac, other.frac))

    def __sub__(self, other):
        return Number(self.value - other.value, max(self.frac, other.frac))

    def __mul__(self, other):
        return Number(self.value * other.value, self.frac + other.frac)

    def __abs__(self):
        return Number(abs(self.value), self.frac)


def whole(integer):
    return Number(integer, 0)


class Chip:
    """Signals by name. One that has no format is exact."""

    def __init__(self, formats, seed):
        self.formats, self.counts = formats, Counter()
        self.states = {
            name: int(hashlib.sha256(f"{seed}/{name}".encode()).hexdigest()[:8], 16)
            for name in formats
        }

    def __getattr__(self, name):
        return lambda number: self.cast(name, number, self.counts)

    def rounded(self, name, number):
        form = self.formats[name]
        scaled = number.value * Fraction(2) ** form.frac_bits
        if form.rounding != "stochastic":
            return ROUND[form.rounding](scaled)
        if number.frac <= form.frac_bits:
            return int(scaled)
        self.states[name] = (1664525 * self.states[name] + 1013904223) % 2**32
        return math.floor(scaled + Fraction(self.states[name] >> 16, 2**16))

    def cast(self, name, number, counts, old=None):
        if name not in self.formats:
            return number
        form, rounded = self.formats[name], self.rounded(name, number)
        code, step = overflow(rounded, form), Fraction(2) ** -form.frac_bits
        near = abs(code - rounded) == 1 and form.overflow in ("saturate", "symmetric")
        counts[name, "near_misses" if near else "overflows"] += code != rounded
        counts[name, "underflows"] += rounded == 0 != number.value
        if old is not None:
            counts[name, "lost_updates"] += (
                code * step == old.value and rounded * step != number.value
            )
        return Number(code * step, form.frac_bits)

    def store(self, name, row, numbers):
        row[:] = [self.cast(name, n, self.counts, old) for old, n in zip(row, numbers, strict=True)]

    def sum(self, terms, name="accumulator"):
        events, total = Counter(), Number(0, -math.inf)
        for term in terms:
            total = self.cast(name, total + term, events)
        self.counts[name, "overflows"] += (
            events[name, "overflows"] + events[name, "near_misses"] > 0
        )
        self.counts[name, "underflows"] += events[name, "underflows"] > 0
        return total

    def load(self, name, rows):
        return [[self.cast(name, Number(value), self.counts) for value in row] for row in rows]


def values(rows):
    return [[float(number.value) for number in row] for row in rows]


def perceptron(chip, X, y, init, rate, threshold, margin, has_bias, epochs):
    weights = chip.load("weight", init)
    biases = chip.load("bias", [[0] * len(init)])[0]
    for _ in range(epochs):
        for row, label in zip(X, y, strict=True):
            [x], sums = chip.load("input", [row]), []
            for w, b in zip(weights, biases, strict=True):
                products = [chip.product(xk * wk) for xk, wk in zip(x, w, strict=True)]
                sums.append(chip.output(chip.sum(products + [b] * has_bias)).value)
            r = chip.rate(Number(rate))
            for unit, (w, s) in enumerate(zip(weights, sums, strict=True)):
                t = 1 if label == (unit if len(init) > 1 else 1) else -1
                above = s - Fraction(threshold)
                if (above > 0) != (t > 0) if margin is None else t * above <= margin:
                    steps = [chip.update(whole(t) * r * xk) for xk in x]
                    chip.store("weight", w, [wk + u for wk, u in zip(w, steps, strict=True)])
                    if has_bias:
                        biases[unit] = chip.bias(biases[unit] + chip.update(whole(t) * r))
    return values(weights), values([biases])[0]


def distance(chip, x, w, metric="euclidean"):
    errors = [chip.difference(xk - wk) for xk, wk in zip(x, w, strict=True)]
    terms = [abs(e) if metric == "manhattan" else chip.product(e * e) for e in errors]
    return chip.output(chip.sum(terms))


def lvq(chip, X, y, init, labels, rates, rule, metric, window, epsilon):
    weights = chip.load("weight", init)
    own = chip.load("rate", [[rates[0]] * len(init)])[0] if rule == "olvq1" else None
    if rule not in ("lvq1", "olvq1"):
        ratio = ((1 - window) / (1 + window)) ** (2 if metric == "euclidean" else 1)
        ratio = chip.window(Number(ratio))
    if rule == "lvq3":
        factor = chip.epsilon(Number(epsilon))

    def move(unit, t, r):
        w = weights[unit]
        errors = [chip.difference(xk - wk) for xk, wk in zip(x, w, strict=True)]
        steps = [chip.update(whole(t) * r * e) for e in errors]
        chip.store("weight", w, [wk + u for wk, u in zip(w, steps, strict=True)])

    for step, scheduled in enumerate(rates):
        [x], label = chip.load("input", [X[step % len(X)]]), y[step % len(X)]
        s = [distance(chip, x, w, metric).value for w in weights]
        p, q = sorted(range(len(s)), key=s.__getitem__)[:2]
        tp, tq = (1 if labels[unit] == label else -1 for unit in (p, q))
        r = chip.rate(Number(scheduled))
        if rule == "lvq1" or (rule == "hybrid" and tp > 0):
            move(p, tp, r)
        elif rule == "olvq1":
            move(p, tp, own[p])
            divisor = 1 + tp * own[p].value or Fraction(2) ** -max(own[p].frac, 0)
            own[p] = chip.rate(Number(min(own[p].value / divisor, r.value)))
        elif rule == "lvq3" and tp == tq == 1:
            r = chip.rate(factor * r)
            move(p, 1, r)
            move(q, 1, r)
        elif tp != tq and (tq > 0 or rule != "lvq2") and s[p] > ratio.value * s[q]:
            move(p, tp, r)
            move(q, tq, r)
    return values(weights)

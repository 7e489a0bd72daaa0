"""The slow model: each learner's documented datapath, computed with exact fractions.

It shares no code with the package, so that the tests can hold the compiled code against it. The
letters are those of the "Datapath" section on each learner's page in docs/.
"""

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


def limits(fixed):
    """Return the least and the greatest code of a format."""
    if not fixed.signed:
        return 0, 2**fixed.bits - 1
    high = 2 ** (fixed.bits - 1) - 1
    return (-high if fixed.overflow == "symmetric" else -high - 1), high


def overflow(code, fixed):
    """Bring a code into a format's range, as its overflow mode says."""
    low, high = limits(fixed)
    if low <= code <= high:
        return code
    if fixed.overflow == "wrap":
        return (code - low) % 2**fixed.bits + low
    return 0 if fixed.overflow == "zero" else min(max(code, low), high)


def encode(value, fixed):
    """Return the code of a real value, for any rounding mode that is not stochastic."""
    return overflow(ROUND[fixed.rounding](Fraction(value) * Fraction(2) ** fixed.frac_bits), fixed)


class Number:
    """An exact value, and its number of fraction bits, which is infinite for a real value.

    Stochastic rounding draws a random number only if a value has more fraction bits than fit.
    """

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


ZERO = Number(0, -math.inf)
"""The start of a sum. It adds no fraction bits to the terms."""


def whole(integer):
    """Return a number without fraction bits."""
    return Number(integer, 0)


def xorshift(state):
    """Return the next state of Marsaglia's 32-bit xorshift generator."""
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ (state << 5) & 0xFFFFFFFF


NEXT_STATE = {
    "stochastic": lambda state: (1664525 * state + 1013904223) % 2**32,
    "stochastic_lfsr": xorshift,
}


class Chip:
    """A datapath. ``chip.weight(number)`` casts to the signal ``weight``, and counts any loss.

    A signal that has no format is exact.
    """

    def __init__(self, formats, seed):
        self.formats, self.counts = formats, Counter()
        self.states = {
            name: int(hashlib.sha256(f"{seed}/{name}".encode()).hexdigest()[:8], 16)
            for name in formats
        }

    def __getattr__(self, name):
        return lambda number: self.cast(name, number, self.counts)

    def rounded(self, name, number):
        """Return the code of a number in a signal's format, before any overflow."""
        fixed = self.formats[name]
        scaled = number.value * Fraction(2) ** fixed.frac_bits
        if fixed.rounding in ROUND:
            return ROUND[fixed.rounding](scaled)
        if number.frac <= fixed.frac_bits:
            return int(scaled)
        self.states[name] = NEXT_STATE[fixed.rounding](self.states[name])
        return math.floor(scaled + Fraction(self.states[name] >> 16, 2**16))

    def cast(self, name, number, counts, old=None):
        """Cast a number to a signal. If it replaces an `old` value, also count a lost update."""
        if name not in self.formats:
            return number
        fixed, rounded = self.formats[name], self.rounded(name, number)
        code, step = overflow(rounded, fixed), Fraction(2) ** -fixed.frac_bits
        near = abs(code - rounded) == 1 and fixed.overflow in ("saturate", "symmetric")
        counts[name, "near_misses" if near else "overflows"] += code != rounded
        counts[name, "underflows"] += rounded == 0 != number.value
        if old is not None:
            counts[name, "lost_updates"] += (
                code * step == old.value and rounded * step != number.value
            )
        return Number(code * step, fixed.frac_bits)

    def store(self, name, row, numbers):
        """Replace the values of a stored row."""
        row[:] = [self.cast(name, n, self.counts, old) for old, n in zip(row, numbers, strict=True)]

    def sum(self, terms, name="accumulator"):
        """Add terms in order, with a cast after each. The whole sum counts a loss only once."""
        events, total = Counter(), ZERO
        for term in terms:
            total = self.cast(name, total + term, events)
        self.counts[name, "overflows"] += (
            events[name, "overflows"] + events[name, "near_misses"] > 0
        )
        self.counts[name, "underflows"] += events[name, "underflows"] > 0
        return total

    def load(self, name, rows):
        """Cast rows of real values to a signal."""
        return [[self.cast(name, Number(value), self.counts) for value in row] for row in rows]


def values(rows):
    """Return rows of numbers as floats."""
    return [[float(number.value) for number in row] for row in rows]


def weighted_sums(chip, x, weights, biases, has_bias):
    """Return the output of each dot-product unit."""
    sums = []
    for w, b in zip(weights, biases, strict=True):
        terms = [chip.product(xk * wk) for xk, wk in zip(x, w, strict=True)]
        if has_bias:
            terms.append(b)
        sums.append(chip.output(chip.sum(terms)))
    return sums


def perceptron(chip, X, y, init, rate, threshold, margin, has_bias, epochs):
    """Train a perceptron, and return its weights and biases."""
    weights = chip.load("weight", init)
    biases = chip.load("bias", [[0] * len(init)])[0]
    for _ in range(epochs):
        for row, label in zip(X, y, strict=True):
            [x] = chip.load("input", [row])
            sums = weighted_sums(chip, x, weights, biases, has_bias)
            r = chip.rate(Number(rate))
            for unit, (w, s) in enumerate(zip(weights, sums, strict=True)):
                t = 1 if label == (unit if len(init) > 1 else 1) else -1
                above = s.value - Fraction(threshold)
                is_wrong = (above > 0) != (t > 0)
                learns = is_wrong if margin is None else t * above <= margin
                if learns:
                    steps = [chip.update(whole(t) * r * xk) for xk in x]
                    chip.store("weight", w, [wk + u for wk, u in zip(w, steps, strict=True)])
                    if has_bias:
                        biases[unit] = chip.bias(biases[unit] + chip.update(whole(t) * r))
    return values(weights), values([biases])[0]


def real(value):
    """Return a value that is yet to be cast, such as a quotient."""
    return Number(value)


def least(first, second):
    """Return the smaller of two numbers."""
    return Number(min(first.value, second.value), max(first.frac, second.frac))


def step_of(chip, name):
    """Return the value of a signal's last bit."""
    return Fraction(2) ** -chip.formats[name].frac_bits


def plan(s):
    """Return PLAN, the approximation of the sigmoid by straight lines."""
    size = abs(s.value)
    lines = [(1, 4, HALF), (Fraction(19, 8), 8, Fraction(5, 8)), (5, 32, Fraction(27, 32))]
    upper = next((size / slope + offset for end, slope, offset in lines if size < end), 1)
    return Number(1 - upper if s.value < 0 else upper, max(s.frac + 5, 5))


def table_entry(chip, s, entries):
    """Look up the sigmoid of a sum in a table of this many entries."""
    step = max(Fraction(16, entries), step_of(chip, "output"))
    half = max(int(8 / step), 1)
    address = max(-half, min(math.floor(s.value / step + HALF), half - 1))
    entry = Fraction(round(2**36 / (1 + math.exp(-address * step))), 2**36)
    fixed = chip.formats["activation"]
    return Number(encode(entry, fixed) * step_of(chip, "activation"), fixed.frac_bits)


def single_layer(chip, X, y, init, rate, activation, entries, batch, has_bias, epochs):
    """Train a single-layer net, and return its weights and biases."""
    weights = chip.load("weight", init)
    biases = chip.load("bias", [[0] * len(init)])[0]
    held = [[ZERO] * (len(w) + 1) for w in weights]
    for step in range(epochs * len(X)):
        place = step % len(X)
        [x] = chip.load("input", [X[place]])
        sums = weighted_sums(chip, x, weights, biases, has_bias)
        if activation == "plan":
            sums = [chip.activation(plan(s)) for s in sums]
        elif activation == "sigmoid":
            sums = [table_entry(chip, s, entries) for s in sums]
        r = chip.rate(Number(rate))
        for unit, (w, a) in enumerate(zip(weights, sums, strict=True)):
            high = int(y[place] == (unit if len(init) > 1 else 1))
            if activation == "linear":
                g = chip.gain(r * chip.error(whole(2 * high - 1) - a))
            else:
                e = chip.error(whole(high) - a)
                g = chip.gain(r * chip.delta(e * chip.slope(a * (whole(1) - a))))
            steps = [chip.update(g * xk) for xk in x] + ([chip.update(g)] if has_bias else [])
            if batch == 1:
                chip.store("weight", w, [wk + u for wk, u in zip(w, steps, strict=False)])
                biases[unit] = chip.bias(biases[unit] + steps[-1]) if has_bias else ZERO
            else:
                held[unit] = [chip.batch(h + u) for h, u in zip(held[unit], steps, strict=False)]
        if batch > 1 and ((place + 1) % batch == 0 or place + 1 == len(X)):
            for unit, w in enumerate(weights):
                chip.store("weight", w, [wk + h for wk, h in zip(w, held[unit], strict=False)])
                biases[unit] = chip.bias(biases[unit] + held[unit][-1]) if has_bias else ZERO
            held = [[ZERO] * (len(w) + 1) for w in weights]
    return values(weights), values([biases])[0]


def art(chip, X, y, vigilance, alpha, beta, epsilon, room, epochs):
    """Train Fuzzy ARTMAP, which is Fuzzy ART if all labels are equal.

    Return the weights, the categories' labels, and each row's category in the last epoch.
    """
    step = step_of(chip, "input")
    one = Number(min(math.ceil(1 / step), limits(chip.formats["input"])[1]) * step, -math.inf)
    alpha, weights, labels, taken = chip.choice(Number(alpha)), [], [], []
    full = len(X[0]) * one.value
    for row, label in [*zip(X, y, strict=True)] * epochs:
        [x] = chip.load("input", [row])
        x += [chip.input(one - xk) for xk in x]
        overlaps = [chip.output(chip.sum(map(least, x, w))).value for w in weights]
        choices = [
            s / chip.sum([*w, alpha], "norm").value for s, w in zip(overlaps, weights, strict=True)
        ]
        ranking = sorted(range(len(weights)), key=lambda unit: -choices[unit])
        level, winner = Fraction(str(vigilance)) * full, None
        for unit in ranking:
            if overlaps[unit] >= level and labels[unit] == label:
                winner = unit
                break
            if overlaps[unit] >= level:
                level = overlaps[unit] + Fraction(epsilon) * full
        r = chip.rate(Number(beta))
        if winner is not None:
            w = weights[winner]
            shrunk = list(map(least, x, w))
            if beta < 1:
                gaps = [chip.difference(m - wk) for m, wk in zip(shrunk, w, strict=True)]
                shrunk = [wk + chip.update(r * gap) for wk, gap in zip(w, gaps, strict=True)]
            chip.store("weight", w, shrunk)
        elif len(weights) < room:
            winner = len(weights)
            weights.append([chip.weight(xk) for xk in x])
            labels.append(label)
        taken.append(ranking[0] if winner is None else winner)
    return values(weights), labels, taken[-len(X) :]


def table_log2(number):
    """Return log2: the place of the leading one, plus the entry for the next ten bits."""
    code = max(int(number.value * Fraction(2) ** number.frac), 1)
    place = code.bit_length() - 1
    fraction = math.floor(Fraction(code, 2**place) * 1024) / 1024
    return place - number.frac + Fraction(round(math.log2(fraction) * 2**16), 2**16)


def table_exp2(power):
    """Return 2 to a power of at most zero, from a table with 1,024 entries."""
    shift, address = divmod(math.floor(min(power, 0) * 1024), 1024)
    return Fraction(round(2 ** (address / 1024) * 2**16), 2**16) * Fraction(2) ** max(shift, -200)


def c_means(chip, X, init, m, iterations):
    """Run fuzzy c-means from given centres, and return the centres and the memberships."""
    centers = chip.load("weight", init)
    if m != 2:
        sharpness, fuzzifier = chip.sharpness(real(1 / (m - 1))), chip.fuzzifier(real(m))
    for iteration in range(iterations + 1):
        partition = []
        moments, masses = [[ZERO] * len(w) for w in centers], [ZERO] * len(centers)
        for x in (chip.load("input", [row])[0] for row in X):
            distances = [distance(chip, x, w) for w in centers]
            nearest, near = min(distances, key=lambda d: d.value), []
            for d in distances:
                if d.value == nearest.value:
                    near.append(1)
                elif m == 2:
                    near.append(nearest.value / (d.value or step_of(chip, "output")))
                else:
                    power = sharpness.value * (table_log2(nearest) - table_log2(d))
                    near.append(table_exp2(power) if nearest.value > 0 else 0)
            near = [chip.closeness(real(c)) for c in near]
            scale = chip.reciprocal(real(1 / max(chip.sum(near, "total").value, Fraction(1))))
            partition.append([chip.membership(c * scale) for c in near])
            for unit, u in enumerate(partition[-1]):
                if m == 2:
                    p = chip.pull(u * u)
                elif u.value > 0:
                    p = chip.pull(real(table_exp2(fuzzifier.value * table_log2(u))))
                else:
                    p = chip.pull(real(0))
                moments[unit] = [
                    chip.moment(s + p * xk) for s, xk in zip(moments[unit], x, strict=True)
                ]
                masses[unit] = chip.mass(masses[unit] + p)
        for w, sums, mass in zip(centers, moments, masses, strict=True):
            if iteration < iterations and mass.value > 0:
                w[:] = [chip.weight(real(s.value / mass.value)) for s in sums]
    return values(centers), values(partition)


def root(value):
    """Return a square root to 300 bits, and a little more if it is not exact."""
    scaled = max(value, 0) * 4**300
    floor = math.isqrt(math.floor(scaled))
    return real((floor + HALF * (floor * floor != scaled)) / 2**300)


def ellipsoid_score(chip, x, center, axes, widths, epsilon):
    """Return TRACED's boundary score in the 2-norm."""
    z = [chip.offset(real(xk.value - Fraction(c))) for xk, c in zip(x, center, strict=True)]
    ratios = []
    for u, w in zip(axes, widths, strict=True):
        p = chip.projection(chip.sum([real(uk) * zk for uk, zk in zip(u, z, strict=True)], "along"))
        omega = chip.extent(real(Fraction(w) + epsilon)).value or step_of(chip, "extent")
        ratios.append(chip.ratio(real(min(abs(p.value) / omega, 4096))))
    stretch = chip.stretch(root(chip.sum([q * q for q in ratios], "ratio_sum").value)).value
    if not stretch:
        return chip.score(real(-chip.extent(real(Fraction(min(widths)) + epsilon)).value))
    length = chip.length(root(chip.sum([zk * zk for zk in z], "offset_sum").value)).value
    return chip.score(real(length - length / stretch))


def absorb(chip, center, covariance, count, rows):
    """Return the centre and covariance of a TRACED neuron that has captured some cast rows."""
    k, features = len(rows), range(len(center))
    mean = [chip.weight(real(sum(x[i].value for x in rows) / k)) for i in features]
    errors = [[chip.difference(x[i] - mean[i]) for i in features] for x in rows]
    f = chip.share(real(Fraction(k, count + k)))
    e = [chip.difference(mean[i] - center[i]) for i in features]
    mixed = [list(row) for row in covariance]
    for i, j in ((i, j) for i in features for j in features):
        scatter = chip.sum([chip.product(d[i] * d[j]) for d in errors], "scatter")
        theirs = chip.covariance(real(scatter.value / k))
        spread = chip.between((whole(1) - f) * chip.product(e[i] * e[j]))
        mixed[i][j] = chip.covariance(mixed[i][j] + f * (theirs - mixed[i][j] + spread))
    return [chip.weight(center[i] + chip.update(f * e[i])) for i in features], mixed


def distance(chip, x, w, metric="euclidean"):
    """Return the output of a distance unit. The Euclidean distance stays squared."""
    errors = [chip.difference(xk - wk) for xk, wk in zip(x, w, strict=True)]
    terms = [abs(e) if metric == "manhattan" else chip.product(e * e) for e in errors]
    return chip.output(chip.sum(terms))


def lvq(chip, X, y, init, labels, rates, rule, metric, window, epsilon):
    """Train LVQ with one of the `rates` for each step, and return the prototypes."""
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

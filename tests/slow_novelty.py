"""The documented novelty detector on Python's integers. Shares no code with the package."""

from fractions import Fraction

from slow import Number, distance, limits


class Detector:
    """An empty detector for rows that are not scaled, whose signals are those of a `Chip`."""

    def __init__(self, chip, prototypes, false_alarms, rate):
        self.chip, self.room, self.rate = chip, prototypes, rate
        self.false_alarms = Fraction(false_alarms)
        self.prototypes, self.learned, self.block = [], [], []
        self.rank, self.threshold = 1, 0

    def ends(self, signal):
        """Return the least and the greatest value of a signal."""
        fixed = self.chip.formats[signal]
        return [code * Fraction(2) ** -fixed.frac_bits for code in limits(fixed)]

    def is_saturated(self, x):
        """Tell whether a reading is at an end of the input's format."""
        return any(reading.value in self.ends("input") for reading in x)

    def is_far(self, x):
        """Tell whether a reading is beyond its learned range by three times that range."""
        columns = [[row[k].value for row in self.learned] or [0] for k in range(len(x))]
        return any(
            not 4 * min(seen) - 3 * max(seen) <= reading.value <= 4 * max(seen) - 3 * min(seen)
            for reading, seen in zip(x, columns, strict=True)
        )

    def step(self, row):
        """Learn a row, and return whether it was novel before that."""
        [x] = self.chip.load("input", [row])
        distances = [distance(self.chip, x, w).value for w in self.prototypes]
        least = min(distances, default=self.ends("output")[1])
        is_novel = self.is_saturated(x) or self.is_far(x) or least > self.threshold
        if distances:
            self.note(least)
        if self.is_saturated(x):
            return is_novel
        self.learned.append(x)
        if len(self.prototypes) < self.room and least > 0:
            self.prototypes.append([self.chip.weight(reading) for reading in x])
        else:
            self.attract(self.prototypes[distances.index(least)], x)
        return is_novel

    def note(self, least):
        """Add a sample's least distance to the block, and move the threshold."""
        self.block.append(least)
        kth = sorted([*self.block, *[0] * self.rank], reverse=True)[self.rank - 1]
        self.threshold = max(self.threshold, kth)
        if Fraction(self.rank, len(self.block) + 1) <= self.false_alarms:
            self.threshold, self.block, self.rank = kth, [], min(2 * self.rank, 16)

    def attract(self, w, x):
        """Move a prototype towards a sample."""
        chip, r = self.chip, self.chip.rate(Number(self.rate))
        w[:] = [
            chip.weight(wk + chip.update(r * chip.difference(xk - wk)))
            for xk, wk in zip(x, w, strict=True)
        ]

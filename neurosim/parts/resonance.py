"""The parts of adaptive resonance: categories, the vigilant search among them, and their rule."""

import math
from fractions import Fraction
from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.terms import Signal, Term, minimum
from neurosim.jit.inlining import inlined, replaces
from neurosim.jit.primitives import list_reaching
from neurosim.parts.fields import (
    RECALL,
    Constant,
    Labels,
    Learned,
    Level,
    Number,
    Path,
    Scratch,
    UnitsInUse,
    Wire,
)
from neurosim.parts.inputs import full_scale
from neurosim.parts.signals import accumulator, difference, input_, output, rate, update, weight

choice = Signal("choice")
norm = Signal("norm")


@equation(input_.row, weight.row.each)
def overlap(x: Term, w: Term) -> Term:
    """Measure how much of the input a category holds: s = sum of min(x[k], w[k])."""
    return output(accumulator.sum(minimum(x, w)))


class OverlapUnits(NamedTuple):
    """Categories, each of which outputs its fuzzy overlap with the input. Start with `none`.

    Parameters
    ----------
    weights, outputs, labels : ndarray
        A row, an output and a target for each category.
    candidates, norms : ndarray
        Room for the search to list them, and their norms.
    used : ndarray of one int
        How many there are.
    limit : int
        How many the memory holds.
    resonant : ndarray of one int
        Whether the latest search ended in resonance.
    """

    weights: Annotated[np.ndarray, Learned(weight, within=(0, 1), per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    labels: Annotated[np.ndarray, Labels()]
    candidates: Annotated[np.ndarray, Scratch(per_unit=True)]
    norms: Annotated[np.ndarray, Wire(norm, per_unit=True)]
    used: Annotated[np.ndarray, UnitsInUse()]
    limit: int
    resonant: Annotated[np.ndarray, Scratch(1)]

    @classmethod
    def none(cls, width: int, limit: int) -> "OverlapUnits":
        """Return a layer without categories, for rows of some width."""
        labels, used, resonant = (np.zeros(length, np.int64) for length in (0, 1, 1))
        weights, row = np.zeros((0, width)), np.zeros(0)
        return cls(weights, row, labels, labels, row, used, limit, resonant)

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every category's overlap."""
        overlap(path, x, self.weights, out=self.outputs[: self.used[0]])

    def __str__(self) -> str:
        return f"{self.used[0]} fuzzy overlap unit{'s' * int(self.used[0] != 1)}"


class Overlap(Level):
    """So many full-scale inputs. ``output >= level`` is exact for the signal's values."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the least code, or float, that is not below the level."""
        level = Fraction(value) * Fraction(full_scale(datapath))
        return -datapath.formats[self.signal.name].floor(-level)


@equation(weight.row.listed, choice)
def category_norm(w: Term, alpha: Term) -> Term:
    """Give the divisor of a category's choice: n = (sum of w[k]) + alpha."""
    return norm.sum(w, alpha)


@equation(output, norm, output, norm)
def outranks(s: Term, n: Term, rival_s: Term, rival_n: Term) -> Term:
    """Tell whether s / n is the higher choice, without dividing: s * rival_n > rival_s * n."""
    return s * rival_n > rival_s * n


def count_candidates(
    path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int
) -> int:
    """Return how many categories the search looks at."""
    return units.used[0]


def candidate(
    path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int, place: int
) -> tuple[int, Number]:
    """Return a category and its norm; or -1, if it misses the level or was the last one tried."""
    if units.outputs[place] < level or place == last:
        return -1, alpha
    return place, category_norm(path, units.weights[place], alpha)


# A CPU is quicker if it first lists the candidates, and then takes their norms together.
@replaces(count_candidates)
def _list_them(path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int) -> int:
    count = list_reaching(units.outputs[: units.used[0]], level, last, units.candidates)
    category_norm(path, units.weights, alpha, out=units.norms, among=units.candidates[:count])
    return count


@replaces(candidate)
def _listed(
    path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int, place: int
) -> tuple[int, Number]:
    return units.candidates[place], units.norms[place]


@inlined
def next_choice(
    path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int, last_n: Number
) -> tuple[int, Number]:
    """Return the best category that reaches a level and ranks after `last`, with its norm."""
    s, best, best_n, best_s = units.outputs, -1, last_n, level
    for place in range(count_candidates(path, units, alpha, level, last)):
        unit, n = candidate(path, units, alpha, level, last, place)
        if unit < 0:
            continue
        if last > unit and not outranks(path, s[last], last_n, s[unit], n):
            continue
        if 0 <= last < unit and outranks(path, s[unit], n, s[last], last_n):
            continue
        if best < 0 or outranks(path, s[unit], n, best_s, best_n):
            best, best_n, best_s = unit, n, s[unit]
    return best, best_n


class VigilantSearch(NamedTuple):
    """Try the categories from the highest choice down, until one matches and has the right label.

    Build it with `at`.
    """

    alpha: Annotated[Number, Constant(choice)]
    level: Annotated[Number, Overlap(output)]
    tracking: Annotated[Number, Overlap(output)]
    anything: Annotated[Number, Overlap(output)]  # A level that every output reaches.
    vigilance: float
    vigilant_recall: bool

    @classmethod
    def at(cls, vigilance: float, alpha: float, epsilon: float, features: int) -> "VigilantSearch":
        """Return the search for a vigilance, which a wrong label moves to its match + `epsilon`."""
        # All that rounds to the vigilance passes, so a match of 9/10 is not below the float 0.9.
        least = (Fraction(vigilance) + Fraction(math.nextafter(vigilance, -1))) / 2
        return cls(alpha, least * features, Fraction(epsilon) * features, -1e30, vigilance, False)

    def decide(self, path: Path, units: OverlapUnits, target: int) -> int:
        """Return the category that resonates, else that of a new one, else the highest choice."""
        count, recall = units.used[0], target == RECALL
        searching = self.vigilant_recall or not recall
        level = self.level if searching else self.anything
        unit, n = -1, self.alpha
        while True:
            unit, n = next_choice(path, units, self.alpha, level, unit, n)
            if unit >= 0 and (recall or not searching or units.labels[unit] == target):
                units.resonant[0] = searching
                return unit
            if unit >= 0:
                level = units.outputs[unit] + self.tracking
            elif recall or count < units.limit:
                units.resonant[0] = False
                return count
            else:
                searching, level = False, self.anything

    def __str__(self) -> str:
        return f"search by choice, with vigilance {self.vigilance:g}"


@equation(weight.row, input_.row)
def commit(w: Term, x: Term) -> None:
    """Start a category at the input: w[k] = x[k]."""
    w[:] = weight(x)


@equation(weight.row, input_.row)
def learn_fast(w: Term, x: Term) -> None:
    """Stretch a category just enough to hold the input: w[k] = min(x[k], w[k])."""
    w[:] = weight(minimum(x, w))


@equation(weight.row, rate, input_.row)
def learn_slowly(w: Term, r: Term, x: Term) -> None:
    """Stretch a category towards the input: w[k] += r * (min(x[k], w[k]) - w[k])."""
    w[:] = weight(w + update(r * difference(minimum(x, w) - w)))


class Resonance(NamedTuple):
    """A category that resonates learns; otherwise a new one is made, while there is room.

    Parameters
    ----------
    fast : bool
        Whether the learning rate is one.
    """

    fast: bool

    def learn(
        self, path: Path, units: OverlapUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Change or make one category, or none in a full memory."""
        if not units.resonant[0]:
            if winner < units.used[0]:
                return False
            commit(path, units.weights[winner], x)
            units.labels[winner] = target
            units.used[0] += 1
        elif self.fast:
            learn_fast(path, units.weights[winner], x)
        else:
            learn_slowly(path, units.weights[winner], r, x)
        return True

    def loss(self, units: OverlapUnits, target: int, step: float) -> float:
        """Count a sample without resonance."""
        return 0.0 if units.resonant[0] else 1.0

    def __str__(self) -> str:
        return f"resonance ({'fast' if self.fast else 'slow'} learning)"

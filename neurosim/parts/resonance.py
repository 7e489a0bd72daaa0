"""The parts of Fuzzy ART and ARTMAP: the categories, the search among them, and their rule.

A category's *overlap* with an input is the sum of min(x[k], w[k]). Its *choice* is the overlap
divided by its *norm*, which is the sum of its weights plus a small alpha. The search tries the
categories from the highest choice down. A category *resonates*, and so learns, if its overlap
reaches the level that the vigilance sets and its class is right.
"""

import math
from fractions import Fraction
from typing import Annotated, NamedTuple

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
from neurosim.sentences import counted

choice = Signal("choice")
norm = Signal("norm")


@equation(input_.row, weight.row.each)
def overlap(x: Term, w: Term) -> Term:
    """Measure how much of the input a category holds: s = sum of min(x[k], w[k])."""
    return output(accumulator.sum(minimum(x, w)))


class OverlapUnits(NamedTuple):
    """The categories of Fuzzy ART, each of which outputs its overlap with the input.

    The layer starts empty, and learning adds categories. Build it with `none`.

    Attributes
    ----------
    weights : ndarray of shape (categories, inputs)
        The weights of each category, which lie in [0, 1].
    outputs : ndarray of shape (categories,)
        Each category's overlap with the latest input, which is the sum of min(x[k], w[k]).
    labels : ndarray of shape (categories,)
        Each category's class, as a position in ``classes_``.
    candidates, norms : ndarray of shape (categories,)
        Working memory in which the search lists the categories that match, and their norms.
    used : ndarray of one int
        The number of categories so far.
    limit : int
        The greatest number of categories.
    resonant : ndarray of one int
        Whether the latest search found a category that matches.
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
        """Return an empty layer for rows of `width` inputs, with up to `limit` categories."""
        return cls(
            weights=np.zeros((0, width)),
            outputs=np.zeros(0),
            labels=np.zeros(0, np.int64),
            candidates=np.zeros(0, np.int64),
            norms=np.zeros(0),
            used=np.zeros(1, np.int64),
            limit=limit,
            resonant=np.zeros(1, np.int64),
        )

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every category's overlap."""
        overlap(path, x, self.weights, out=self.outputs[: self.used[0]])

    def __str__(self) -> str:
        return f"{counted(self.used[0], 'fuzzy overlap unit')} (one for each category)"


class OverlapLevel(Level):
    """Marks a threshold for overlaps, given as a number of inputs at full scale.

    Unlike with a plain `Level`, it is the test ``output >= level`` that is exact.
    """

    def load(self, value: Number, datapath: Datapath) -> Number:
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
    """Return the category at a `place` and its norm, or -1 if the search must skip it.

    It is skipped if its overlap is below the `level`, or if it is the `last` one that was tried.
    """
    if units.outputs[place] < level or place == last:
        return -1, alpha
    return place, category_norm(path, units.weights[place], alpha)


# Hardware and `Network.step` use the two functions above. Compiled code uses the two below, since
# a CPU is quicker if it first lists the candidates, and then computes all their norms in one call.
@replaces(count_candidates)
def _list_candidates(
    path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int
) -> int:
    count = list_reaching(units.outputs[: units.used[0]], level, last, units.candidates)
    category_norm(path, units.weights, alpha, out=units.norms, among=units.candidates[:count])
    return count


@replaces(candidate)
def _listed_candidate(
    path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int, place: int
) -> tuple[int, Number]:
    return units.candidates[place], units.norms[place]


@inlined
def next_choice(
    path: Path, units: OverlapUnits, alpha: Number, level: Number, last: int, last_n: Number
) -> tuple[int, Number]:
    """Return the next category to try and its norm, or -1 if none is left.

    That category has the highest choice among those whose overlap reaches the `level`, and that
    rank below the `last` one tried, whose norm is `last_n`. At first `last` is -1.
    """
    s, best, best_n, best_s = units.outputs, -1, last_n, level
    for place in range(count_candidates(path, units, alpha, level, last)):
        unit, n = candidate(path, units, alpha, level, last, place)
        if unit < 0:
            continue
        # Skip the categories that were tried before `last`. The lower index wins a tie.
        if last > unit and not outranks(path, s[last], last_n, s[unit], n):
            continue
        if 0 <= last < unit and outranks(path, s[unit], n, s[last], last_n):
            continue
        if best < 0 or outranks(path, s[unit], n, best_s, best_n):
            best, best_n, best_s = unit, n, s[unit]
    return best, best_n


class VigilantSearch(NamedTuple):
    """The decision logic of ART, which searches for a category that matches the input.

    It tries the categories from the highest choice down, until one has enough overlap and the right
    class. Build it with `at`.

    Attributes
    ----------
    alpha : float
        The small constant that is added to the divisor of each choice.
    level : float
        The least overlap that matches, which is the vigilance times the number of features.
    tracking : float
        After a category of the wrong class, the level becomes its overlap plus this amount.
    anything : float
        A level that every overlap reaches.
    vigilance : float
        The vigilance as it was given.
    vigilant_recall : bool
        Whether prediction demands a match too. Otherwise the highest choice wins.
    """

    alpha: Annotated[Number, Constant(choice)]
    level: Annotated[Number, OverlapLevel(output)]
    tracking: Annotated[Number, OverlapLevel(output)]
    anything: Annotated[Number, OverlapLevel(output)]
    vigilance: float
    vigilant_recall: bool

    @classmethod
    def at(cls, vigilance: float, alpha: float, epsilon: float, features: int) -> "VigilantSearch":
        """Return the search for samples of some number of `features`.

        After a category of the wrong class, the `vigilance` becomes that category's match plus
        `epsilon`. This is known as match tracking.
        """
        # Every match that rounds to the vigilance passes, so 9/10 is not below the float 0.9.
        least_match = (Fraction(vigilance) + Fraction(math.nextafter(vigilance, -1))) / 2
        return cls(
            alpha=alpha,
            level=least_match * features,
            tracking=Fraction(epsilon) * features,
            anything=-1e30,
            vigilance=vigilance,
            vigilant_recall=False,
        )

    def decide(self, path: Path, units: OverlapUnits, target: int) -> int:
        """Return the category that resonates, or else the number that a new category would get.

        If there is no room for a new category, return the one with the highest choice.
        """
        count, recall = units.used[0], target == RECALL
        searching = self.vigilant_recall or not recall
        level = self.level if searching else self.anything
        unit, n = -1, self.alpha
        while True:
            unit, n = next_choice(path, units, self.alpha, level, unit, n)
            if unit >= 0 and (recall or not searching or units.labels[unit] == target):
                units.resonant[0] = searching
                return unit
            if unit >= 0:  # The class is wrong, so demand a better match from the next category.
                level = units.outputs[unit] + self.tracking
            elif recall or count < units.limit:  # No category is left, so a new one is needed.
                units.resonant[0] = False
                return count
            else:  # The memory is full, so search again for the highest choice of all.
                searching, level = False, self.anything

    def __str__(self) -> str:
        return f"search for a category that matches, with vigilance {self.vigilance:g}"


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
    """The learning rule of ART: the category that resonates learns, or else a new one is made.

    Parameters
    ----------
    fast : bool
        Whether the learning rate is one, so that a category takes in a sample in a single step.
    """

    fast: bool

    def learn(
        self, path: Path, units: OverlapUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Update the winner, or start a category. If none matches and none is free, do nothing."""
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
        """Return 1 if no category matched the latest sample, and otherwise 0."""
        return 0.0 if units.resonant[0] else 1.0

    def __str__(self) -> str:
        return f"resonance ({'fast' if self.fast else 'slow'} learning)"

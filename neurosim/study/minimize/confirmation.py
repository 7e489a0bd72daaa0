"""Confirming what a search found on new seeds, and widening it until it holds."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from neurosim.study.candidates import Candidate, attempt
from neurosim.study.evidence import ENOUGH, TOO_FEW, Allowance, Loss
from neurosim.study.jobs import Runner
from neurosim.study.minimize.search import WORD_LENGTHS, Search, one_bit_less

STEPS = (
    *(
        (weight, *others)
        for weight, others in itertools.product(range(4), ((0, 0), (1, 0), (0, 2), (1, 2), (3, 4)))
    ),
    (5, 8, 8),
    (8, 12, 12),
)
"""Further fraction bits for the weights, the input and all other signals."""
FAIR_SEEDS = 20
"""Among many candidates some are lucky or unlucky, so "auto" gives each close one so many."""
CAUTION = 1.4
"""The last of many candidates to pass is often a lucky one, so its interval counts as wider."""
TITLE = "Confirming"


class Judge:
    """Decides which datapaths hold.

    Parameters
    ----------
    whole : Runner
        Of the experiment that the answers are claimed for.
    unseen : Runner or None
        Of one that scores only rows which the search never saw, unless `whole` does.
    allowance : Allowance
    """

    def __init__(self, whole: Runner, unseen: Runner | None, allowance: Allowance) -> None:
        self.whole, self.unseen, self.allowance = whole, unseen, allowance

    def uniform(self, search: Search, start: Candidate) -> Candidate | None:
        """Return the narrowest uniform word length that holds, looking both ways from `start`."""
        widths = [search.uniform(bits) for bits in WORD_LENGTHS]
        index, held = widths.index(start.precision), None
        for precision in widths[index::-1]:
            if not self._holds(search, tried := self._settle(search, precision, {})):
                break
            held = tried
        wider = (self._settle(search, precision, {}) for precision in widths[index + 1 :])
        return held or next((each for each in wider if self._holds(search, each)), None)

    def cheapest(
        self, search: Search, found: Candidate, rival: Candidate | None
    ) -> Candidate | None:
        """Return the cheapest widening of `found` that holds, or the `rival` if that is cheaper."""
        ceiling = search.cost(rival) if rival else math.inf
        overflowed: Counter[str] = Counter()
        for step in self._steps(search, found):
            for _ in range(2):  # The second time with more range.
                precision = search.widened(found, overflowed, *step)
                if self._cost(search, precision, found.settings) >= ceiling:
                    return rival
                if self._holds(search, tried := self._settle(search, precision, found.settings)):
                    return tried if search.cost(tried) < ceiling else rival
                if not (overflows := search.overflows(tried)):
                    break
                overflowed.update(overflows)
        return rival

    def trimmed(self, search: Search, best: Candidate) -> Candidate:
        """Take the last bits from the stored signals, which a search on few seeds has to leave."""
        for name in (name for name in ("weight", "input") if name not in search.pin):
            while (form := best.formats[name]).bits > 2:
                options = (best.precision | {name: str(f)} for f in one_bit_less(form))
                tried = (self._settle(search, each, best.settings) for each in options)
                narrower = next((each for each in tried if self._holds(search, each)), None)
                if narrower is None or search.cost(narrower) >= search.cost(best):
                    break
                best = narrower
        return best

    def _steps(self, search: Search, found: Candidate) -> Iterator[tuple[int, ...]]:
        """Yield the ways to widen, the cheapest first."""
        yield STEPS[0]
        ways = {repr(search.widened(found, {}, *step)): step for step in reversed(STEPS)}
        yield from sorted(
            (step for step in ways.values() if step != STEPS[0]),
            key=lambda step: self._cost(search, search.widened(found, {}, *step), found.settings),
        )

    def _cost(self, search: Search, precision: dict[str, str], settings: dict[str, Any]) -> float:
        seeds = self.allowance.first[:1]
        tried = attempt(self.whole, precision, seeds, TITLE, search.purpose, True, settings)
        return -math.inf if tried.error else search.cost(tried)  # A failure ends nothing.

    def _settle(
        self, search: Search, precision: dict[str, str], settings: dict[str, Any]
    ) -> Candidate:
        """Add seeds while the verdict is open, and there is hope."""
        tried, seeds = Candidate(precision, [], settings), self.allowance.first
        while seeds:
            costed = not tried.runs
            more = attempt(self.whole, precision, seeds, TITLE, search.purpose, costed, settings)
            tried = Candidate(precision, tried.runs + more.runs, settings)
            used, loss = len(tried.runs), _cautious(tried.evidence)
            if search.overflows(tried) or (used > FAIR_SEEDS and loss.mean > search.tolerance):
                break
            if used < FAIR_SEEDS and loss.high > loss.low:
                loss = loss._replace(high=math.inf)
            seeds = self.allowance.more(used, loss, search.tolerance)
        return tried

    def _holds(self, search: Search, tried: Candidate) -> bool:
        verdict = _cautious(tried.evidence).verdict(search.tolerance)
        if verdict != ENOUGH or search.overflows(tried):
            return False
        if self.unseen is None:
            return True
        # New splits share rows with the search, so those that it never saw have a veto.
        seeds, purpose = self.allowance.first, search.purpose
        other = attempt(self.unseen, tried.precision, seeds, TITLE, purpose, False, tried.settings)
        return other.evidence.verdict(search.tolerance) != TOO_FEW


def _cautious(loss: Loss) -> Loss:
    if not math.isfinite(loss.high):
        return loss
    return loss._replace(high=loss.mean + CAUTION * (loss.high - loss.mean))

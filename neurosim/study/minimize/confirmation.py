"""Confirming what a search found on new seeds, and widening it until it holds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from neurosim.formats.precision import STORED
from neurosim.study.candidates import Candidate
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import ENOUGH, TOO_FEW, SeedPlan
from neurosim.study.experiment import Rows
from neurosim.study.minimize.search import Search, one_bit_less
from neurosim.study.placing import place
from neurosim.study.runs import Setup, adaptation

WORD_LENGTHS = (*range(2, 17), 18, 20, 24, 28, 32)
_OTHERS = (0, 0), (1, 0), (0, 2), (1, 2), (3, 4)
STEPS = (*((w, *rest) for w, rest in itertools.product(range(4), _OTHERS)), (5, 8, 8), (8, 12, 12))
"""Further fraction bits for the weights, the input and all other signals."""
FAIR_SEEDS = 20
"""Among many candidates some are lucky at first, so "auto" accepts none on fewer seeds."""


class Judge:
    """Decides which datapaths of a search hold, on all rows and with seeds that it did not use.

    Parameters
    ----------
    evaluator : Evaluator
    plan : SeedPlan
    search : Search
    """

    def __init__(self, evaluator: Evaluator, plan: SeedPlan, search: Search) -> None:
        self.search, self._evaluator = search, evaluator.on(Rows.JUDGING, plan)
        # New splits share rows with the search, so the rows that it never saw have a veto.
        self._veto = evaluator.on(Rows.CHOOSING, SeedPlan(plan.first))

    def uniform(self) -> tuple[Candidate, bool]:
        """Return the narrowest uniform word length that holds, or the closest, and which."""
        modes, tried = self.search.modes, []
        mode = "nearest_even" if "nearest_even" in modes else modes[0]
        for bits in WORD_LENGTHS:
            precision = {STORED: f"{bits}:{mode}"} | self.search.pin
            [setup] = place(self._evaluator, [Setup(precision, self.search.purpose)])
            tried.append(self._judge(setup))
            if self._holds(tried[-1]):
                return tried[-1], True
        return min(tried, key=lambda each: each.loss.high), False

    def cheapest(self, found: Setup, rival: Candidate | None) -> Candidate | None:
        """Return the cheapest datapath near `found` that holds; the `rival`, if that is cheaper."""
        search = self.search
        ceiling = search.cost(rival.setup) if rival else math.inf
        for step in sorted(STEPS, key=lambda step: search.cost(search.widened(found, *step))):
            if search.cost(search.widened(found, *step)) >= ceiling:
                break
            tried = self._judge(search.widened(found, *step))
            if overflowed := search.overflows(tried):
                found = search.widened(found, 0, 0, 0, overflowed)
                tried = self._judge(search.widened(found, *step))
            if self._holds(tried) and search.cost(tried.setup) < ceiling:
                return self._trimmed(tried)
        return rival and self._trimmed(rival)

    def _trimmed(self, best: Candidate) -> Candidate:
        """Take the last bits from the stored signals, which a search on few seeds has to leave."""
        cost = self.search.cost
        while True:
            cheaper = sorted((s for s in self._moves(best) if cost(s) < cost(best.setup)), key=cost)
            tried = (self._judge(setup, patient=True) for setup in cheaper)
            if (narrower := next(filter(self._holds, tried), None)) is None:
                return best
            best = narrower

    def _moves(self, best: Candidate) -> Iterator[Setup]:
        """Yield a stored signal in another mode or with a bit less, for which the other may pay."""
        search = self.search
        for name in (name for name in best.stored if name not in search.pinned):
            form: Any = best.formats[name]
            shorter = one_bit_less(form) if form.bits > 2 else []
            for each, mode in itertools.product([form, *shorter], search.modes_for(name)):
                yield search.with_formats(best.setup, {name: replace(each, rounding=mode)})
            for each in shorter if name in search.tables else ():
                yield search.with_formats(search.widened(best.setup, 0, 1, 0), {name: each})

    def _judge(self, setup: Setup, patient: bool = False) -> Candidate:
        evaluator = self._evaluator

        def wants_more(tried: Candidate) -> bool:
            if tried.verdict == ENOUGH:
                is_open = len(tried.runs) < FAIR_SEEDS
            else:
                is_open = evaluator.plan.may_show_enough(tried.loss, tried.tolerance, patient)
            return is_open and not self.search.overflows(tried)

        return evaluator.judge(replace(setup, measure=adaptation), wants_more)

    def _holds(self, tried: Candidate) -> bool:
        if tried.verdict != ENOUGH or self.search.overflows(tried):
            return False
        return self._veto.evaluate([tried.setup])[0].verdict != TOO_FEW

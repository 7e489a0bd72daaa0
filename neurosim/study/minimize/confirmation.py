"""Confirming on new seeds what a search has found, and widening it until it is enough."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from neurosim.formats.precision import STORED
from neurosim.study.candidates import Candidate
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import ENOUGH, TOO_FEW, SeedPlan
from neurosim.study.experiment import Rows
from neurosim.study.minimize.search import ExtraBits, Search, one_bit_less
from neurosim.study.placing import place
from neurosim.study.runs import Setup, adaptation
from neurosim.study.signals import as_fixed

WORD_LENGTHS = (*range(2, 17), 18, 20, 24, 28, 32)
"""The single word lengths that are tried as the start of the search."""
WIDENINGS = (
    *(
        ExtraBits(weights, inputs, others)
        for weights in range(4)
        for inputs, others in ((0, 0), (1, 0), (0, 2), (1, 2), (3, 4))
    ),
    ExtraBits(weights=5, inputs=8, others=8),
    ExtraBits(weights=8, inputs=12, others=12),
)
"""The ways in which a datapath is widened if it fails on new seeds."""
FAIR_SEEDS = 20
"""With "auto", no answer is accepted on fewer seeds, as some of the many candidates are lucky."""


class Confirmer:
    """Decides which datapaths are enough, on all rows and with seeds that the search did not use.

    A datapath *holds* if its loss is shown to be within the tolerance, no computed signal
    overflows, and the rows that the search never saw do not show a greater loss.

    Parameters
    ----------
    evaluator : Evaluator
        Makes and judges the runs.
    plan : SeedPlan
        The new seeds.
    search : Search
        The search whose datapaths are to be confirmed.
    """

    def __init__(self, evaluator: Evaluator, plan: SeedPlan, search: Search) -> None:
        self.search, self._evaluator = search, evaluator.on(Rows.JUDGING, plan)
        # New splits share rows with the search, so the rows that it never saw have a veto.
        self._veto = evaluator.on(Rows.CHOOSING, SeedPlan(plan.first))

    def uniform(self) -> tuple[Candidate, bool]:
        """Return the shortest single word length that holds and True, or the closest and False."""
        modes, tried = self.search.modes, []
        mode = "nearest_even" if "nearest_even" in modes else modes[0]
        for bits in WORD_LENGTHS:
            precision = {STORED: f"{bits}:{mode}"} | self.search.pin
            [setup] = place(self._evaluator, [Setup(precision, self.search.purpose)])
            tried.append(self._judge(setup))
            if self._holds(tried[-1]):
                return tried[-1], True
        return min(tried, key=lambda each: each.loss.high), False

    def cheapest(self, found: Setup, fallback: Candidate | None) -> Candidate | None:
        """Return the cheapest datapath near `found` that holds, unless `fallback` is cheaper."""
        search = self.search
        ceiling = search.cost(fallback.setup) if fallback else math.inf
        for extra in sorted(WIDENINGS, key=lambda extra: search.cost(search.widened(found, extra))):
            if search.cost(search.widened(found, extra)) >= ceiling:
                break
            tried = self._judge(search.widened(found, extra))
            if overflowed := search.overflows(tried):
                found = search.widened(found, ExtraBits(), overflowed)
                tried = self._judge(search.widened(found, extra))
            if self._holds(tried) and search.cost(tried.setup) < ceiling:
                return self._trimmed(tried)
        return self._trimmed(fallback) if fallback else None

    def _trimmed(self, best: Candidate) -> Candidate:
        """Take single bits from the stored signals for as long as the datapath still holds.

        The search has too few seeds to tell whether these last bits can be spared.
        """
        cost = self.search.cost
        while True:
            cheaper = [
                setup for setup in self._small_changes(best) if cost(setup) < cost(best.setup)
            ]
            tried = (self._judge(setup, patient=True) for setup in sorted(cheaper, key=cost))
            narrower = next(filter(self._holds, tried), None)
            if narrower is None:
                return best
            best = narrower

    def _small_changes(self, best: Candidate) -> Iterator[Setup]:
        """Yield the datapaths in which one stored signal has a bit less, or another rounding mode.

        Weights may also give up a bit while the inputs gain one.
        """
        search = self.search
        for name in best.stored:
            if name in search.pinned:
                continue
            current = as_fixed(best.formats[name])
            shorter = one_bit_less(current) if current.bits > 2 else []
            for each, mode in itertools.product([current, *shorter], search.modes_for(name)):
                yield search.with_formats(best.setup, {name: replace(each, rounding=mode)})
            if name in search.tables:
                finer_inputs = search.widened(best.setup, ExtraBits(inputs=1))
                yield from (search.with_formats(finer_inputs, {name: each}) for each in shorter)

    def _judge(self, setup: Setup, patient: bool = False) -> Candidate:
        """Run a datapath on new seeds, adding more while it may yet be shown to be enough."""
        evaluator = self._evaluator

        def wants_more(tried: Candidate) -> bool:
            if tried.verdict == ENOUGH:
                is_open = len(tried.runs) < FAIR_SEEDS
            else:
                is_open = evaluator.plan.may_show_enough(tried.loss, tried.tolerance, patient)
            return is_open and not self.search.overflows(tried)

        return evaluator.judge(replace(setup, measure=adaptation), wants_more)

    def _holds(self, tried: Candidate) -> bool:
        """Tell whether a candidate holds, as the class's docstring defines it."""
        if tried.verdict != ENOUGH or self.search.overflows(tried):
            return False
        return self._veto.evaluate([tried.setup])[0].verdict != TOO_FEW

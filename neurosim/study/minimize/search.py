"""The search for a cheap datapath: one signal at a time, from a uniform word length."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import parse_format
from neurosim.hardware.chips import estimate
from neurosim.study.candidates import Candidate
from neurosim.study.cost import Inventory, take_inventory
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import LEARNING, Run, Setup
from neurosim.study.tuning import RATE

MARGIN = 0.5
"""The search keeps whatever was lucky, so it spends this share of the tolerance beyond chance."""
HOPELESS = 5
"""A candidate that loses so many tolerances on the first two seeds is dropped at once."""
SEARCH_SEEDS = 20
"""The most seeds for a candidate in the search. Answers are confirmed with later ones."""
WORTHWHILE = 0.002
"""A signal is left exact where even two bits would save less than this share of the cost."""
WIDENINGS = ((0, 0), (0, 1), (0, 3), (1, 1), (1, 3), (2, 4), (3, 6), (5, 8), (8, 12))
"""Further fraction bits for the weights and for all other signals, if a start is too lossy."""
GATHERING = "weight", "bias", "update", "gain", "batch"
"""The signals in which small updates add up. Stochastic rounding pays only there."""


class Search:
    """The search for one purpose, on the rows that are not set aside.

    Parameters
    ----------
    evaluator : Evaluator
    purpose : "learning" or "inference"
    price : callable
        From an `Inventory` to its cost.
    modes : sequence of str
        The rounding modes that may be used.
    pin : mapping of str to str

    Attributes
    ----------
    tried : dict of str to Candidate
        Every candidate that was run.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        purpose: str,
        price: Callable[[Inventory], float],
        modes: Sequence[str],
        pin: Mapping[str, str],
    ) -> None:
        self.purpose, self.price, self.modes, self.pin = purpose, price, modes, dict(pin)
        plan, self.tolerance = evaluator.plan, evaluator.tolerance
        # A candidate of the search gets an eighth of what an answer may cost.
        self._most_seeds = min(SEARCH_SEEDS, plan.most // 8 if plan.is_auto else plan.most)
        self._evaluator = evaluator.on(Rows.SEARCHING, plan)
        self._glance = evaluator.on(Rows.SEARCHING, SeedPlan(plan.first[:2]))
        self.tried: dict[str, Candidate] = {}

    def inventory(self, setup: Setup) -> Inventory | None:
        """Return what a setup's hardware holds; None if it cannot be trained."""
        if not (run := self._counted(setup)).formats:
            return None
        counts = run.figures["inventory"]
        formats = {name: parse_format(run.formats[name]) for name in counts["signals"]}
        return Inventory(
            formats, **{n: v for n, v in counts.items() if n not in ("signals", "sums")}
        )

    def cost(self, setup: Setup) -> float:
        """Return what a setup costs."""
        inventory = self.inventory(setup)
        return math.inf if inventory is None else float(self.price(inventory))

    def overflows(self, candidate: Candidate) -> set[str]:
        """Return the signals whose overflow rules a candidate out."""
        # The score tells whether it does harm to clip what is stored.
        return candidate.overflowed - {*self.pin, "input", "target", "weight", "bias"}

    def modes_for(self, name: str) -> list[str]:
        """Return the rounding modes that are worth trying for a signal."""
        gathers = self.purpose == LEARNING and name in GATHERING
        return [m for m in self.modes if m not in GENERATORS or gathers] or list(self.modes)

    def narrow(self, start: Setup) -> Candidate:
        """Take from each signal in turn all that it can spare, the dearest first."""
        wider = (self._try(self.widened(start, weight, rest, rest)) for weight, rest in WIDENINGS)
        best = next(filter(self._is_within_margin, wider), None) or self._try(start)
        counts = self._counted(best.setup).figures.get("inventory", {"signals": [], "sums": []})
        # The range of a running sum grows with the rows, so it stays exact.
        signals = [name for name in counts["signals"] if name not in {*self.pin, *counts["sums"]}]
        for name in sorted(signals, key=lambda name: (name != "weight", name != "input")):
            options = [self._fewest_bits(best, name, mode) for mode in self.modes_for(name)]
            best = min([best, *filter(None, options)], key=lambda each: self.cost(each.setup))
            if name in formats_of(best.setup):
                best = self._least_range(best, name)
        return best

    def retuned(
        self, start: Setup, bits: int, as_set: float, rates: Sequence[float]
    ) -> Setup | None:
        """Return `start` with weights of at most so many bits, at the rate that needs fewest."""
        if "weight" in self.pin:
            return None
        first: Any = parse_format(formats_of(start)["weight"])
        first = replace(first, bits=bits, frac_bits=first.point + bits - first.bits)
        reached = []
        for mode in [mode for mode in self.modes if mode != "floor"] or self.modes:
            forms, setup = _neighbours(replace(first, rounding=mode)), start
            for width in range(bits, 1, -1):
                rate = setup.own.get(RATE, as_set)
                near = [each for each in rates if rate / 2 <= each <= 8 * rate] or [rate]
                options = [
                    replace(
                        with_format(setup, "weight", form),
                        own={} if each == as_set else {RATE: each},
                    )
                    for form in forms
                    for each in sorted(near, key=lambda each: abs(math.log(each / rate)))
                ]
                leaders = self._evaluator.ranked(options, Rows.SEARCHING)[:3]
                best = next(filter(self._is_within_margin, map(self._try, leaders)), None)
                if best:
                    reached.append(setup := best.setup)
                elif width < bits:  # At the first width, a failure says little about the next.
                    break
                forms = one_bit_less(best.formats["weight"] if best else forms[0])
        return min(reached, key=self.cost, default=None)

    def widened(
        self, setup: Setup, weight: int, inputs: int, others: int, overflowed: Collection[str] = ()
    ) -> Setup:
        """Return a setup with more fraction bits, and with more range where it `overflowed`."""
        for name, text in formats_of(setup).items():
            if name not in self.pin:
                form: Any = parse_format(text)
                more = {"weight": weight, "input": inputs}.get(name, others)
                bits = min(form.bits + more + (name in overflowed), 63)
                signed = form.signed or name in overflowed
                wider = replace(form, bits=bits, frac_bits=form.point + more, signed=signed)
                setup = with_format(setup, name, wider)
        return setup

    def _counted(self, setup: Setup) -> Run:
        counted, seeds = replace(setup, measure=_take_inventory), self._evaluator.plan.first[:1]
        return self._evaluator.runs([counted], seeds, Rows.JUDGING)[0][0]

    def _try(self, setup: Setup) -> Candidate:
        """Run a candidate on as many seeds as it deserves."""
        [tried] = self._glance.evaluate([setup])
        if tried.loss.mean <= HOPELESS * self.tolerance and not self.overflows(tried):
            tried = self._evaluator.judge(setup, self._is_unclear)
        self.tried[setup.key] = tried
        return tried

    def _is_unclear(self, tried: Candidate) -> bool:
        doubt = 2 * tried.loss.standard_error(tried.looks)
        is_close = abs(tried.loss.mean - self.tolerance) < doubt < math.inf
        return is_close and 2 * len(tried.runs) <= self._most_seeds and not self.overflows(tried)

    def _is_within_margin(self, tried: Candidate) -> bool:
        doubt = tried.loss.standard_error(tried.looks) if len(tried.runs) > 1 else 0
        allowed = min(MARGIN * self.tolerance + doubt, self.tolerance)
        return round(tried.loss.mean, 12) <= allowed and not self.overflows(tried)

    def _fewest_bits(self, best: Candidate, name: str, mode: str) -> Candidate | None:
        """Bisect on how many fraction bits a signal can lose, with the range that it has."""
        form: Any = replace(best.formats[name], rounding=mode)

        def losing(bits: int) -> Setup:
            shorter = replace(form, bits=form.bits - bits, frac_bits=form.point - bits)
            return with_format(best.setup, name, shorter)

        low, high, found = -1, form.bits - 1 - form.signed, None
        if self.cost(best.setup) * (1 - WORTHWHILE) < self.cost(losing(high)) < math.inf:
            return None
        if self._is_within_margin(least := self._try(losing(high))):
            return least
        while high - low > 1:
            middle = (low + high) // 2
            if self._is_within_margin(candidate := self._try(losing(middle))):
                low, found = middle, candidate
            else:
                high = middle
        return found

    def _least_range(self, best: Candidate, name: str) -> Candidate:
        """Take away the sign and integer bits that nothing reaches."""
        form: Any
        while (form := best.formats[name]).bits > 2:
            signs = dict.fromkeys([False, form.signed])
            fewer = [replace(form, bits=form.bits - 1, signed=signed) for signed in signs]
            setups = [with_format(best.setup, name, each) for each in fewer]
            cheaper = (self._try(s) for s in setups if self.cost(s) < self.cost(best.setup))
            if (narrower := next(filter(self._is_within_margin, cheaper), None)) is None:
                break
            best = narrower
        return best


def formats_of(setup: Setup) -> dict[str, str]:
    """Return the formats that a setup of the search names."""
    assert isinstance(setup.precision, dict)
    return setup.precision


def with_format(setup: Setup, name: str, form: Any) -> Setup:
    """Return a setup with another format for one signal."""
    return setup.at(formats_of(setup) | {name: str(form)})


def one_bit_less(form: Any) -> list[Fixed]:
    """Return a format without its sign, its last bit or its first."""
    shorter = replace(form, bits=form.bits - 1)
    options = [replace(shorter, frac_bits=form.point - 1), shorter]
    return [replace(shorter, signed=False), *options] if form.signed else options


def _neighbours(form: Fixed) -> list[Fixed]:
    """Return a format, and those of its width with more range or less, or with a sign."""
    moved = [replace(form, frac_bits=form.point - places) for places in (0, 1, 2, -1)]
    return moved if form.signed else [*moved, replace(moved[2], signed=True)]


def _take_inventory(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, Any]:
    if trial.error:
        return {}
    learns = setup.purpose == LEARNING
    inventory = take_inventory(trial.model.network_, learns)
    if experiment.target:
        inventory["weighed"] = estimate(trial.model, experiment.target, learn=learns).weighed
    return {"inventory": inventory}

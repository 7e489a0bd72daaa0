"""The search for a cheap datapath: from a uniform word length, by role and then by layer."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.names import role_of
from neurosim.formats.parse import parse_format
from neurosim.formats.precision import naming_only
from neurosim.hardware.chips import estimate
from neurosim.network.blueprint import Blueprint
from neurosim.study.candidates import Candidate
from neurosim.study.cost import Inventory, take_inventory
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import LEARNING, Run, Setup
from neurosim.study.signals import by_role, by_signal, named_by, stored_signals, table_signals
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
GATHERING = "bias", "update", "gain", "batch"
"""Small updates add up in these, as in learned tables. Stochastic rounding pays only there."""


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
    blueprint : Blueprint
        The parts of the model.

    Attributes
    ----------
    tried : dict of str to Candidate
        Every candidate that was run.
    stored, tables : list of str
        The signals that a plain word length covers, and those of the learned tables.
    pinned : set of str
        The signals that `pin` names.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        purpose: str,
        price: Callable[[Inventory], float],
        modes: Sequence[str],
        pin: Mapping[str, str],
        blueprint: Blueprint,
    ) -> None:
        self.purpose, self.price, self.modes, self.pin = purpose, price, modes, dict(pin)
        self._signals = blueprint.signals
        self.stored, self.tables = stored_signals(blueprint), table_signals(blueprint)
        self.pinned = set(named_by(pin, self._signals, self.stored))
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
        clipped = {name for name in self._signals if role_of(name) == "bias"}
        return candidate.overflowed - {*self.pinned, *self.stored, *clipped}

    def modes_for(self, name: str) -> list[str]:
        """Return the rounding modes that are worth trying for a signal."""
        gathers = self.purpose == LEARNING and (name in self.tables or role_of(name) in GATHERING)
        return [m for m in self.modes if m not in GENERATORS or gathers] or list(self.modes)

    def narrow(self, start: Setup) -> Candidate:
        """Take all that can be spared from each role, the dearest first, then from each layer."""
        wider = (self._try(self.widened(start, weight, rest, rest)) for weight, rest in WIDENINGS)
        best = next(filter(self._is_within_margin, wider), None) or self._try(start)
        counts = self._counted(best.setup).figures.get("inventory", {"signals": [], "sums": []})
        # The range of a running sum grows with the rows, so it stays exact.
        exact = {*self.pinned, *counts["sums"]}
        signals = [name for name in counts["signals"] if name not in exact]
        signals.sort(key=lambda name: (name not in self.tables, name not in self.stored))
        roles = by_role(signals).values()
        for names in roles:
            options = [self._fewest_bits(best, names, mode) for mode in self.modes_for(names[0])]
            best = min([best, *filter(None, options)], key=lambda each: self.cost(each.setup))
            if names[0] in formats_of(best.setup):
                best = self._least_range(best, names)
        for names in roles:
            for name in names:
                if len(names) > 1 and name in formats_of(best.setup):
                    best = self._trimmed_alone(best, name)
        return best

    def retuned(
        self, start: Setup, found: Mapping[str, Any], as_set: float, rates: Sequence[float]
    ) -> Setup | None:
        """Return `start` with weights no wider than those `found`, at the rate that needs least."""
        if not (tables := [name for name in self.tables if name not in self.pinned]):
            return None
        bits = max(found[name].bits for name in tables)
        firsts = []
        for name in tables:
            first: Any = parse_format(formats_of(start)[name])
            firsts.append(replace(first, bits=bits, frac_bits=first.point + bits - first.bits))
        reached = []
        for mode in [mode for mode in self.modes if mode != "floor"] or self.modes:
            choices = _together(_neighbours, [replace(form, rounding=mode) for form in firsts])
            setup = start
            for width in range(bits, 1, -1):
                rate = setup.own.get(RATE, as_set)
                near = [each for each in rates if rate / 2 <= each <= 8 * rate] or [rate]
                options = [
                    replace(
                        self.with_formats(setup, dict(zip(tables, forms, strict=True))),
                        own={} if each == as_set else {RATE: each},
                    )
                    for forms in choices
                    for each in sorted(near, key=lambda each: abs(math.log(each / rate)))
                ]
                leaders = self._evaluator.ranked(options, Rows.SEARCHING)[:3]
                best = next(filter(self._is_within_margin, map(self._try, leaders)), None)
                if best:
                    reached.append(setup := best.setup)
                elif width < bits:  # At the first width, a failure says little about the next.
                    break
                latest = [best.formats[name] for name in tables] if best else choices[0]
                choices = _together(one_bit_less, latest)
        return min(reached, key=self.cost, default=None)

    def widened(
        self, setup: Setup, weight: int, inputs: int, others: int, overflowed: Collection[str] = ()
    ) -> Setup:
        """Return a setup with more fraction bits, and with more range where it `overflowed`."""
        wider = {}
        for name, text in formats_of(setup).items():
            if name not in self.pinned:
                form: Any = parse_format(text)
                more = weight if name in self.tables else others
                if name in self.stored and role_of(name) in ("input", "activation"):
                    more = inputs  # The activations of one layer are the inputs of the next.
                bits = min(form.bits + more + (name in overflowed), 63)
                signed = form.signed or name in overflowed
                wider[name] = replace(form, bits=bits, frac_bits=form.point + more, signed=signed)
        return self.with_formats(setup, wider)

    def with_formats(self, setup: Setup, formats: Mapping[str, Any]) -> Setup:
        """Return a setup with other formats for just these signals."""
        texts = formats_of(setup) | {name: str(form) for name, form in formats.items()}
        return setup.at(naming_only(texts, self._signals))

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

    def _is_worthwhile(self, best: Candidate, setup: Setup) -> bool:
        return not self.cost(best.setup) * (1 - WORTHWHILE) < self.cost(setup) < math.inf

    def _fewest_bits(self, best: Candidate, names: list[str], mode: str) -> Candidate | None:
        """Bisect on how many fraction bits some signals can lose, with the range that they have."""
        forms: dict[str, Any] = {n: replace(best.formats[n], rounding=mode) for n in names}

        def losing(bits: int) -> Setup:
            shorter = {name: _coarser(form, bits) for name, form in forms.items()}
            return self.with_formats(best.setup, shorter)

        low, high, found = -1, max(map(_spare_bits, forms.values())), None
        if not self._is_worthwhile(best, losing(high)):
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

    def _least_range(self, best: Candidate, names: list[str]) -> Candidate:
        """Take away the sign and integer bits that nothing reaches."""
        while wide := [name for name in names if best.formats[name].bits > 2]:
            forms: dict[str, Any] = {name: best.formats[name] for name in wide}
            signed = {name: replace(form, bits=form.bits - 1) for name, form in forms.items()}
            unsigned = {name: replace(form, signed=False) for name, form in signed.items()}
            setups = [self.with_formats(best.setup, each) for each in (unsigned, signed)]
            cheaper = (self._try(s) for s in setups if self.cost(s) < self.cost(best.setup))
            if (narrower := next(filter(self._is_within_margin, cheaper), None)) is None:
                break
            best = narrower
        return best

    def _trimmed_alone(self, best: Candidate, name: str) -> Candidate:
        """Take from one layer's signal the few bits that the other layers could not spare."""
        form: Any
        while (form := best.formats[name]).bits > 2:
            setups = [self.with_formats(best.setup, {name: each}) for each in one_bit_less(form)]
            cheaper = (self._try(s) for s in setups if self._is_worthwhile(best, s))
            if (narrower := next(filter(self._is_within_margin, cheaper), None)) is None:
                break
            best = narrower
        return best


def formats_of(setup: Setup) -> dict[str, str]:
    """Return the formats that a setup of the search names, by signal."""
    assert isinstance(setup.precision, dict)
    return by_signal(setup.precision)


def _spare_bits(form: Fixed) -> int:
    """Return how many bits a format has besides its sign and one more."""
    return form.bits - 1 - form.signed


def _coarser(form: Fixed, bits: int) -> Fixed:
    """Return a format without so many of its last bits, or without all that it can spare."""
    bits = min(bits, _spare_bits(form))
    return replace(form, bits=form.bits - bits, frac_bits=form.point - bits)


def _together(
    options_for: Callable[[Any], list[Fixed]], forms: Sequence[Any]
) -> list[tuple[Fixed, ...]]:
    """Return the first option for each of some formats, then the second for each, and so on."""
    return list(zip(*map(options_for, forms), strict=False))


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

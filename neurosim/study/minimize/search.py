"""The search for a cheap datapath, which takes bits from one signal after another.

It starts from a single word length that is enough. It narrows each signal in all layers at once,
and then in each layer alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.names import role_of
from neurosim.formats.parse import Format, parse_format
from neurosim.formats.precision import naming_only
from neurosim.hardware.chips import estimate
from neurosim.network.blueprint import Blueprint
from neurosim.study.candidates import Candidate
from neurosim.study.cost import Inventory, take_inventory
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment, Rows, Trial
from neurosim.study.runs import LEARNING, Figures, Run, Settings, Setup
from neurosim.study.signals import (
    as_fixed,
    by_role,
    by_signal,
    named_by,
    stored_signals,
    table_signals,
)
from neurosim.study.tuning import RATE

MARGIN = 0.5
"""The search may lose only this share of the tolerance, plus one standard error. It keeps
whichever candidates were lucky, so their loss on new seeds tends to be greater."""
HOPELESS = 5
"""A candidate that loses this many times the tolerance on its first two seeds gets no more."""
SEARCH_SEEDS = 20
"""The most seeds that a candidate gets in the search. Later seeds confirm the answers."""
WORTHWHILE = 0.002
"""A signal stays exact if even its narrowest format would save less than this share of the cost."""
LONGEST_WORD = 63
START_WIDENINGS = (0, 0), (0, 1), (0, 3), (1, 1), (1, 3), (2, 4), (3, 6), (5, 8), (8, 12)
"""Further fraction bits for the weights and for all other signals, if the start loses too much."""
ACCUMULATING = "bias", "update", "gain", "batch"
"""Small updates add up in these signals and in the weights. Stochastic rounding pays only there."""


class ExtraBits(NamedTuple):
    """Further fraction bits for the weights, for the inputs of each layer, and for all others."""

    weights: int = 0
    inputs: int = 0
    others: int = 0


class Search:
    """The search for the cheapest datapath for one purpose, on the rows that are not set aside.

    Parameters
    ----------
    evaluator : Evaluator
        Makes and judges the runs.
    purpose : "learning" or "inference"
        Whether the model trains with the datapath, or is only rounded to it.
    price : callable
        Returns the cost of an `Inventory`.
    modes : sequence of str
        The rounding modes that may be used.
    pin : mapping of str to str
        The formats that must not change.
    blueprint : Blueprint
        The parts of the model.

    Attributes
    ----------
    tried : dict of str to Candidate
        Every candidate that was run, by the key of its setup.
    stored : list of str
        The signals to which a plain word length applies.
    tables : list of str
        The signals of the learned weight tables.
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
        # A candidate of the search gets at most an eighth of the seeds that an answer may get.
        self._most_seeds = min(SEARCH_SEEDS, plan.most // 8 if plan.is_auto else plan.most)
        self._evaluator = evaluator.on(Rows.SEARCHING, plan)
        self._first_look = evaluator.on(Rows.SEARCHING, SeedPlan(plan.first[:2]))
        self.tried: dict[str, Candidate] = {}

    def inventory(self, setup: Setup) -> Inventory | None:
        """Return the hardware that a setup needs, or None if the setup cannot be trained."""
        run = self._inventory_run(setup)
        if not run.formats:
            return None
        counts = dict(run.figures["inventory"])
        formats = {name: parse_format(run.formats[name]) for name in counts.pop("signals")}
        del counts["sums"]
        return Inventory(formats, **counts)

    def cost(self, setup: Setup) -> float:
        """Return the cost of a setup, which is infinite if the setup cannot be trained."""
        inventory = self.inventory(setup)
        return math.inf if inventory is None else float(self.price(inventory))

    def overflows(self, candidate: Candidate) -> set[str]:
        """Return the signals whose overflow rules a candidate out."""
        # Stored signals and biases may be clipped, since the score shows whether that does harm.
        biases = {name for name in self._signals if role_of(name) == "bias"}
        return candidate.overflowed - {*self.pinned, *self.stored, *biases}

    def modes_for(self, name: str) -> list[str]:
        """Return the rounding modes that are worth trying for a signal."""
        if self.purpose == LEARNING and (name in self.tables or role_of(name) in ACCUMULATING):
            return list(self.modes)
        return [mode for mode in self.modes if mode not in GENERATORS] or list(self.modes)

    def narrow(self, start: Setup) -> Candidate:
        """Return the cheapest datapath that the search reaches from `start`.

        The weights are narrowed first, then the other stored signals, and then the rest.
        """
        extras = (ExtraBits(weights, rest, rest) for weights, rest in START_WIDENINGS)
        wider = (self.widened(start, extra) for extra in extras)
        best = self._first_within_margin(wider) or self._try(start)
        counts = self._inventory_run(best.setup).figures.get(
            "inventory", {"signals": [], "sums": []}
        )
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
        self, start: Setup, found: Mapping[str, Format], own_rate: float, rates: Sequence[float]
    ) -> Setup | None:
        """Return `start` with the cheapest weights that any of some learning `rates` allows.

        The weights begin as wide as in the formats `found` at the user's `own_rate`. The result is
        None if no rate keeps the score even at that width.
        """
        tables = [name for name in self.tables if name not in self.pinned]
        if not tables:
            return None
        bits = max(found[name].bits for name in tables)
        widest = [_with_bits(as_fixed(formats_of(start)[name]), bits) for name in tables]
        reached = []
        for mode in [mode for mode in self.modes if mode != "floor"] or self.modes:
            choices = _in_step(_neighbours, [replace(fixed, rounding=mode) for fixed in widest])
            setup = start
            for width in range(bits, 1, -1):
                options = [
                    replace(
                        self.with_formats(setup, dict(zip(tables, formats, strict=True))), own=own
                    )
                    for formats in choices
                    for own in _nearby_rates(setup, own_rate, rates)
                ]
                leaders = self._evaluator.ranked(options, Rows.SEARCHING)[:3]
                latest = choices[0]
                if best := self._first_within_margin(leaders):
                    setup = best.setup
                    reached.append(setup)
                    latest = tuple(as_fixed(best.formats[name]) for name in tables)
                elif width < bits:  # At the first width, a failure says little about the next.
                    break
                choices = _in_step(one_bit_less, latest)
        return min(reached, key=self.cost, default=None)

    def widened(self, setup: Setup, extra: ExtraBits, overflowed: Collection[str] = ()) -> Setup:
        """Return a setup with more fraction bits. Signals that `overflowed` get more range too."""
        wider = {}
        for name, text in formats_of(setup).items():
            if name in self.pinned:
                continue
            fixed = as_fixed(text)
            more = extra.weights if name in self.tables else extra.others
            if name in self.stored and role_of(name) in ("input", "activation"):
                more = extra.inputs  # The activations of one layer are the inputs of the next.
            range_bits = 1 if name in overflowed else 0
            wider[name] = replace(
                fixed,
                bits=min(fixed.bits + more + range_bits, LONGEST_WORD),
                frac_bits=fixed.point + more,
                signed=fixed.signed or name in overflowed,
            )
        return self.with_formats(setup, wider)

    def with_formats(self, setup: Setup, formats: Mapping[str, Fixed]) -> Setup:
        """Return a setup in which some signals have other formats."""
        texts = formats_of(setup) | {name: str(fixed) for name, fixed in formats.items()}
        return setup.at(naming_only(texts, self._signals))

    def _inventory_run(self, setup: Setup) -> Run:
        """Return the one run in which the hardware of a setup is counted."""
        counted, seeds = replace(setup, measure=_take_inventory), self._evaluator.plan.first[:1]
        return self._evaluator.runs([counted], seeds, Rows.JUDGING)[0][0]

    def _try(self, setup: Setup) -> Candidate:
        """Run a setup on two seeds, and on more unless it is hopeless or clearly good."""
        [tried] = self._first_look.evaluate([setup])
        if tried.loss.mean <= HOPELESS * self.tolerance and not self.overflows(tried):
            tried = self._evaluator.judge(setup, self._is_unclear)
        self.tried[setup.key] = tried
        return tried

    def _is_unclear(self, tried: Candidate) -> bool:
        """Tell whether a candidate's loss is so near the tolerance that it needs more seeds."""
        doubt = 2 * tried.loss.standard_error(tried.looks)
        is_close = abs(tried.loss.mean - self.tolerance) < doubt < math.inf
        return is_close and 2 * len(tried.runs) <= self._most_seeds and not self.overflows(tried)

    def _is_within_margin(self, tried: Candidate) -> bool:
        """Tell whether a candidate loses little enough for the search to go on from it."""
        doubt = tried.loss.standard_error(tried.looks) if len(tried.runs) > 1 else 0
        allowed = min(MARGIN * self.tolerance + doubt, self.tolerance)
        return round(tried.loss.mean, 12) <= allowed and not self.overflows(tried)

    def _first_within_margin(self, setups: Iterable[Setup]) -> Candidate | None:
        """Try setups in turn, and return the first that loses little enough, if any does."""
        return next(filter(self._is_within_margin, map(self._try, setups)), None)

    def _is_worthwhile(self, best: Candidate, setup: Setup) -> bool:
        """Tell whether a setup is cheaper than the `best` so far by enough to be tried."""
        return not self.cost(best.setup) * (1 - WORTHWHILE) < self.cost(setup) < math.inf

    def _fewest_bits(self, best: Candidate, names: list[str], mode: str) -> Candidate | None:
        """Find by bisection how many fraction bits some signals can lose in a rounding mode."""
        formats = {name: replace(as_fixed(best.formats[name]), rounding=mode) for name in names}

        def losing(bits: int) -> Setup:
            shorter = {name: _coarser(fixed, bits) for name, fixed in formats.items()}
            return self.with_formats(best.setup, shorter)

        most = max(map(_spare_bits, formats.values()))
        if not self._is_worthwhile(best, losing(most)):
            return None
        if shortest := self._first_within_margin([losing(most)]):
            return shortest
        passes, fails, found = -1, most, None
        while fails - passes > 1:
            middle = (passes + fails) // 2
            if candidate := self._first_within_margin([losing(middle)]):
                passes, found = middle, candidate
            else:
                fails = middle
        return found

    def _least_range(self, best: Candidate, names: list[str]) -> Candidate:
        """Take from some signals the sign bit and the integer bits that they do not need."""
        while wide := [name for name in names if best.formats[name].bits > 2]:
            formats = {name: as_fixed(best.formats[name]) for name in wide}
            shorter = {name: replace(fixed, bits=fixed.bits - 1) for name, fixed in formats.items()}
            unsigned = {name: replace(fixed, signed=False) for name, fixed in shorter.items()}
            setups = [self.with_formats(best.setup, each) for each in (unsigned, shorter)]
            cheaper = (setup for setup in setups if self.cost(setup) < self.cost(best.setup))
            narrower = self._first_within_margin(cheaper)
            if narrower is None:
                break
            best = narrower
        return best

    def _trimmed_alone(self, best: Candidate, name: str) -> Candidate:
        """Take from one layer's signal the bits that it can spare and the other layers cannot."""
        while best.formats[name].bits > 2:
            shorter = one_bit_less(as_fixed(best.formats[name]))
            setups = [self.with_formats(best.setup, {name: each}) for each in shorter]
            cheaper = (setup for setup in setups if self._is_worthwhile(best, setup))
            narrower = self._first_within_margin(cheaper)
            if narrower is None:
                break
            best = narrower
        return best


def formats_of(setup: Setup) -> dict[str, str]:
    """Return the formats that a setup of the search names, by signal."""
    assert isinstance(setup.precision, dict)
    return by_signal(setup.precision)


def _spare_bits(fixed: Fixed) -> int:
    """Return how many bits a format can lose, keeping one bit of value and any sign."""
    return fixed.bits - 1 - fixed.signed


def _coarser(fixed: Fixed, bits: int) -> Fixed:
    """Return a format without its lowest `bits`, or without as many as it can lose."""
    bits = min(bits, _spare_bits(fixed))
    return replace(fixed, bits=fixed.bits - bits, frac_bits=fixed.point - bits)


def _with_bits(fixed: Fixed, bits: int) -> Fixed:
    """Return a format with the same range and another word length."""
    return replace(fixed, bits=bits, frac_bits=fixed.point + bits - fixed.bits)


def _nearby_rates(setup: Setup, own_rate: float, rates: Sequence[float]) -> list[Settings]:
    """Return a setting for each of the `rates` near that of a setup, the nearest first.

    Narrower weights tend to need a higher rate, so the choice reaches further up than down.
    """
    rate = setup.own.get(RATE, own_rate)
    near = [each for each in rates if rate / 2 <= each <= 8 * rate] or [rate]
    near.sort(key=lambda each: abs(math.log(each / rate)))
    return [{} if each == own_rate else {RATE: each} for each in near]


def _in_step(
    options_for: Callable[[Fixed], list[Fixed]], formats: Sequence[Fixed]
) -> list[tuple[Fixed, ...]]:
    """Return the first option for each of some formats, then the second for each, and so on."""
    return list(zip(*map(options_for, formats), strict=False))


def one_bit_less(fixed: Fixed) -> list[Fixed]:
    """Return the ways to shorten a format by a bit: drop its sign, lowest or highest bit."""
    shorter = replace(fixed, bits=fixed.bits - 1)
    options = [replace(shorter, frac_bits=fixed.point - 1), shorter]
    return [replace(shorter, signed=False), *options] if fixed.signed else options


def _neighbours(fixed: Fixed) -> list[Fixed]:
    """Return a format, and others of its word length with more or less range, or with a sign."""
    moved = [replace(fixed, frac_bits=fixed.point - places) for places in (0, 1, 2, -1)]
    return moved if fixed.signed else [*moved, replace(moved[2], signed=True)]


def _take_inventory(experiment: Experiment, setup: Setup, trial: Trial) -> Figures:
    """Count the hardware of a trial's model. This is the `Setup.measure` of the search."""
    if trial.error:
        return {}
    learns = setup.purpose == LEARNING
    inventory = take_inventory(trial.model.network_, learns)
    if experiment.target:
        inventory["weighed"] = estimate(trial.model, experiment.target, learn=learns).weighed
    return {"inventory": inventory}

"""The search for a cheap datapath: one signal at a time, from the best uniform word length."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import parse_format
from neurosim.formats.precision import STORED_SIGNALS
from neurosim.study.candidates import Candidate, attempt
from neurosim.study.cost import Inventory
from neurosim.study.evidence import Allowance
from neurosim.study.jobs import Runner

WORD_LENGTHS = (*range(2, 17), 18, 20, 24, 28, 32)
MARGIN = 0.5
"""The search keeps whatever was lucky, so it spends this share of the tolerance beyond chance."""
HOPELESS = 0.04
"""A candidate that is this far beyond the tolerance on the first seeds is dropped at once."""
WORTHWHILE = 0.002
"""A signal is left exact where even two bits would save less than this share of the cost."""
WIDENINGS = ((0, 0), (0, 1), (0, 3), (1, 1), (1, 3), (2, 4), (3, 6), (5, 8), (8, 12))
"""Further fraction bits for the weights and for all other signals, if a start is too lossy."""
SEARCH_BUDGET, SEARCH_SEEDS = 2e8, 20
"""The most multiply-adds, and the most seeds, up to which an open candidate gets further seeds."""
RATE_FACTORS = (1, 2, 4, 8, 0.5)
FINALISTS = 3
"""Of the rates and points for one width, so many get all the seeds."""


class Search:
    """The search for one purpose.

    Parameters
    ----------
    runner : Runner
    purpose : "learning" or "inference"
    allowance : Allowance
    tolerance : float
    cost : callable
    modes : sequence of str
        The rounding modes that may be used.
    pin : mapping of str to str
    work : int
        The multiply-adds of a run.

    Attributes
    ----------
    tried : dict
        Every candidate that was run, by its precision and settings.
    """

    def __init__(
        self,
        runner: Runner,
        purpose: str,
        allowance: Allowance,
        tolerance: float,
        cost: Callable[[Inventory], float],
        modes: Sequence[str],
        pin: Mapping[str, str],
        work: int,
    ) -> None:
        self.runner, self.purpose, self.allowance = runner, purpose, allowance
        self.tolerance, self._work = tolerance, work
        self.price, self.modes, self.pin = cost, modes, dict(pin)
        self.tried: dict[str, Candidate] = {}

    def cost(self, candidate: Candidate) -> float:
        """Return what a candidate costs."""
        return float(self.price(candidate.inventory))

    def overflows(self, candidate: Candidate) -> set[str]:
        """Return the signals whose overflow rules a candidate out."""
        spared = {*self.pin, "weight", "bias"}  # The score tells whether clipping those is harmful.
        # A stream outgrows the range of its first chunk, which no word length cures.
        if candidate.precision["input"].partition(":")[0].isdecimal():
            spared.add("input")
        return candidate.counts("overflows").keys() - spared

    def uniform(self, bits: int) -> dict[str, str]:
        """Return the precision with one word length for the stored signals."""
        mode = "nearest_even" if "nearest_even" in self.modes else self.modes[0]
        return dict.fromkeys(STORED_SIGNALS, f"{bits}:{mode}") | self.pin

    def best_uniform(self) -> Candidate | None:
        """Return the narrowest uniform word length that does, if any does."""
        candidates = (self._try(self.uniform(bits), {}) for bits in WORD_LENGTHS)
        return next((each for each in candidates if self._does(each, 1)), None)

    def narrow(self, start: Candidate) -> Candidate:
        """Take from each signal in turn all that it can spare, the dearest first."""
        best = self._closed(start)
        signals = [name for name in best.narrowable if name not in self.pin]
        for name in sorted(signals, key=lambda name: (name != "weight", name != "input")):
            options = [self._fewest_bits(best, name, mode) for mode in self._modes(best, name)]
            best = min([best, *filter(None, options)], key=self.cost)
            if name in best.precision:
                best = self._least_range(best, name)
        return best

    def retuned(
        self, start: Candidate, found: Candidate, as_set: float, rates: Sequence[float]
    ) -> Candidate | None:
        """Return `start` with narrower weights than were `found`, at whichever rate allows it."""
        closed = self._closed(start)
        # The bias is placed anew, since its range goes with the rate.
        base = {name: closed.precision[name] for name in STORED_SIGNALS} | self.pin
        # What was found may have traded range for steps, which another rate need not.
        form, bits, reached = closed.formats["weight"], found.formats["weight"].bits, []
        form = replace(form, bits=bits, frac_bits=form.point + bits - form.bits)
        unbiased = [mode for mode in self.modes if mode != "floor"] or self.modes
        for mode in unbiased:
            # The first width is the one found, at which another mode may be cheaper.
            forms = _neighbours(replace(form, rounding=mode))
            rate = min(rates, key=lambda r: abs(r - as_set))
            for first in (True, *[False] * form.bits):
                near = [rate * factor for factor in RATE_FACTORS if rate * factor in rates]
                best = self._best_of(
                    [
                        (
                            base | {"weight": str(each)} | self.pin,
                            {} if r == as_set else {"learning_rate": r},
                        )
                        for each in forms
                        for r in near
                    ]
                )
                if best:
                    reached.append(best)
                    rate = best.settings.get("learning_rate", as_set)
                last = best.formats["weight"] if best else forms[0]
                if not (best or first) or last.bits <= 2 or "weight" in self.pin:
                    break
                forms = one_bit_less(last)
        return min(reached, key=self.cost, default=None)

    def widened(
        self,
        candidate: Candidate,
        overflowed: Mapping[str, int],
        weight: int,
        inputs: int,
        others: int,
    ) -> dict[str, str]:
        """Return a precision with more fraction bits, and more range where it `overflowed`."""
        precision = dict(candidate.precision)
        for name in precision.keys() - self.pin.keys():
            form, room = candidate.formats[name], overflowed.get(name, 0)
            more = {"weight": weight, "input": inputs}.get(name, others)
            wider = replace(
                form, bits=min(form.bits + more + room, 63), frac_bits=form.point + more
            )
            precision[name] = str(replace(wider, signed=True) if room else wider)
        return precision

    def _try(
        self, precision: dict[str, str], settings: dict[str, Any], glance: bool = False
    ) -> Candidate:
        """Run a candidate on as many seeds as it deserves, or for a `glance` on the first two."""
        key, title = repr((sorted(precision.items()), settings)), f"Searching ({self.purpose})"
        tried = self.tried.get(key) or attempt(
            self.runner, precision, self.allowance.first[:2], title, self.purpose, True, settings
        )
        while not glance and (seeds := self._further_seeds(tried)):
            more = attempt(self.runner, precision, seeds, title, self.purpose, False, settings)
            tried = Candidate(precision, tried.runs + more.runs, settings)
        self.tried[key] = tried
        return tried

    def _further_seeds(self, tried: Candidate) -> list[int]:
        used = len(tried.runs)
        if tried.loss > self.tolerance + HOPELESS or self.overflows(tried):
            return []
        if used < len(self.allowance.first):
            return self.allowance.first[used:]
        clear = tried.evidence.high <= self.tolerance
        if clear or used >= SEARCH_SEEDS or 2 * used * self._work > SEARCH_BUDGET:
            return []
        return self.allowance.more(used, tried.evidence, self.tolerance)

    def _best_of(self, options: list[tuple[dict[str, str], dict[str, Any]]]) -> Candidate | None:
        """Return one that does, trying first those that look best at a glance."""
        glanced = [self._try(*option, glance=True) for option in options]
        ranked = sorted((c for c in glanced if not self.overflows(c)), key=lambda c: c.loss)
        finalists = (self._try(c.precision, c.settings) for c in ranked[:FINALISTS])
        return min(filter(self._does, finalists), key=lambda c: c.loss, default=None)

    def _does(self, candidate: Candidate, share: float = MARGIN) -> bool:
        allowed = min(share * self.tolerance + candidate.doubt, self.tolerance)
        return candidate.loss <= allowed and not self.overflows(candidate)

    def _closed(self, start: Candidate) -> Candidate:
        """Return a start that is within the margin, with a binary point for each stored signal."""
        named = [n for n in (*STORED_SIGNALS, "bias") if n in start.formats and n not in self.pin]
        closed = {name: str(start.formats[name]) for name in named} | self.pin
        if (first := self._try(closed, start.settings)).error:
            return start
        room = dict.fromkeys(first.counts("overflows"), 1)
        wider = (self.widened(first, room, weight, rest, rest) for weight, rest in WIDENINGS)
        tried = (self._try(precision, start.settings) for precision in wider)
        return next(filter(self._does, tried), first)

    def _modes(self, best: Candidate, name: str) -> list[str]:
        """Leave out stochastic rounding where it cannot pay: on the way to a decision."""
        gathers = self.purpose == "learning" and name in (
            "weight",
            "bias",
            "update",
            "gain",
            "batch",
        )
        return [m for m in self.modes if m not in GENERATORS or gathers] or list(self.modes)

    def _with(self, best: Candidate, name: str, form: Fixed) -> Candidate:
        return self._try(best.precision | {name: str(form)}, best.settings)

    def _fewest_bits(self, best: Candidate, name: str, mode: str) -> Candidate | None:
        """Bisect on how many fraction bits a signal can lose, with the range that it has."""
        form: Any = replace(best.formats[name], rounding=mode)

        def losing(bits: int) -> Candidate:
            return self._with(
                best, name, replace(form, bits=form.bits - bits, frac_bits=form.point - bits)
            )

        low, high, found = -1, form.bits - 1 - form.signed, None
        least = losing(high)
        if not least.error and self.cost(least) > self.cost(best) * (1 - WORTHWHILE):
            return None
        if self._does(least):
            return least
        while high - low > 1:
            middle = (low + high) // 2
            if self._does(candidate := losing(middle)):
                low, found = middle, candidate
            else:
                high = middle
        return found

    def _least_range(self, best: Candidate, name: str) -> Candidate:
        """Take away the sign and integer bits that nothing reaches."""
        while (form := best.formats[name]).bits > 2:
            fewer = [replace(form, bits=form.bits - 1, signed=s) for s in {form.signed, False}]
            tried = (self._with(best, name, each) for each in fewer)
            cheaper = (c for c in tried if self._does(c) and self.cost(c) < self.cost(best))
            if (narrower := next(cheaper, None)) is None:
                break
            best = narrower
        return best


def one_bit_less(form: Fixed) -> list[Fixed]:
    """Return a format without its sign, its last bit or its first."""
    shorter = replace(form, bits=form.bits - 1)
    unsigned = [replace(shorter, signed=False)] * form.signed
    return [*unsigned, replace(shorter, frac_bits=form.point - 1), shorter]


def _neighbours(form: Fixed) -> list[Fixed]:
    """Return a format, and those of its width with more range or less, or with a sign."""
    moved = [replace(form, frac_bits=form.point - n) for n in (0, 1, 2, -1)]
    return moved + [replace(moved[2], signed=True)] * (not form.signed)


def as_text(pin: Mapping[str, Any]) -> dict[str, str]:
    """Return pinned formats as text, refusing floats."""
    texts = {name: str(form) for name, form in pin.items()}
    for name, text in texts.items():
        if not text.partition(":")[0].isdecimal() and not isinstance(parse_format(text), Fixed):
            raise ValueError(f"the search is in fixed point, so {name} cannot be pinned to {text}")
    return texts

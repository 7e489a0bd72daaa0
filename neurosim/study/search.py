"""The search for a cheap datapath: one signal at a time, from the best uniform word length."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from neurosim.numerics.fixed import Fixed
from neurosim.numerics.notation import parse_format
from neurosim.numerics.precision import STORED_SIGNALS
from neurosim.study.candidates import Candidate, attempt
from neurosim.study.cost import Inventory
from neurosim.study.jobs import Runner

WORD_LENGTHS = (*range(2, 17), 18, 20, 24, 28, 32)
MARGIN = 0.5
"""The search keeps whatever was lucky, so it spends this share of the tolerance beyond chance."""
HOPELESS = 0.04
"""A candidate that is this far beyond the tolerance on the first seeds is dropped at once."""
WORTHWHILE = 0.002
"""A signal is left exact where even two bits would save less than this share of the cost."""
WIDENINGS = ((0, 0), (0, 1), (0, 3), (1, 1), (1, 3), (2, 4), (3, 6), (5, 8), (8, 12))
"""Further fraction bits for the weights and for all other signals, if an answer does not hold."""


class Search:
    """The search for one purpose.

    Parameters
    ----------
    runner : Runner
    purpose : "learning" or "inference"
    seeds : sequence of int
    tolerance : float
    cost : callable
    modes : sequence of str
        The rounding modes that may be used.
    pin : mapping of str to str

    Attributes
    ----------
    tried : dict
        Every candidate that was run, by its precision.
    """

    def __init__(
        self,
        runner: Runner,
        purpose: str,
        seeds: Sequence[int],
        tolerance: float,
        cost: Callable[[Inventory], float],
        modes: Sequence[str],
        pin: Mapping[str, str],
    ) -> None:
        self.runner, self.purpose, self.seeds, self.tolerance = runner, purpose, seeds, tolerance
        self.price, self.modes, self.pin = cost, modes, dict(pin)
        self.tried: dict[str, Candidate] = {}

    def cost(self, candidate: Candidate) -> float:
        """Return what a candidate costs."""
        return float(self.price(candidate.inventory))

    def uniform(self, bits: int) -> dict[str, str]:
        """Return the precision with one word length for the stored signals."""
        mode = "nearest_even" if "nearest_even" in self.modes else self.modes[0]
        return dict.fromkeys(STORED_SIGNALS, f"{bits}:{mode}") | self.pin

    def best_uniform(self) -> Candidate | None:
        """Return the narrowest uniform word length that does, if any does."""
        candidates = (self._try(self.uniform(bits)) for bits in WORD_LENGTHS)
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

    def widened(
        self, candidate: Candidate, overflowed: Mapping[str, int]
    ) -> Iterator[dict[str, str]]:
        """Yield a precision with ever more bits, and more range where it `overflowed` so far."""
        for for_weights, for_others in WIDENINGS:
            precision = dict(candidate.precision)
            for name in precision.keys() - self.pin.keys():
                form, more = (
                    candidate.formats[name],
                    for_weights if name == "weight" else for_others,
                )
                room = overflowed.get(name, 0)
                wider = replace(
                    form, bits=min(form.bits + more + room, 63), frac_bits=form.point + more
                )
                precision[name] = str(replace(wider, signed=True) if room else wider)
            yield precision

    def _try(self, precision: dict[str, str]) -> Candidate:
        if (key := repr(sorted(precision.items()))) not in self.tried:
            title = f"Searching ({self.purpose})"
            first = attempt(
                self.runner, precision, self.seeds[:2], title, self.purpose, costed=True
            )
            if first.loss <= self.tolerance + HOPELESS and len(self.seeds) > 2:
                rest = attempt(self.runner, precision, self.seeds[2:], title, self.purpose)
                first = Candidate(precision, first.runs + rest.runs)
            self.tried[key] = first
        return self.tried[key]

    def _does(self, candidate: Candidate, share: float = MARGIN) -> bool:
        overflows = candidate.counts("overflows").keys() - self.pin.keys()
        allowed = min(share * self.tolerance + candidate.doubt, self.tolerance)
        return candidate.loss <= allowed and not overflows

    def _closed(self, start: Candidate) -> Candidate:
        """Return a start that is within the margin, with a binary point for each stored signal."""
        named = [n for n in (*STORED_SIGNALS, "bias") if n in start.formats and n not in self.pin]
        first = self._try({name: str(start.formats[name]) for name in named} | self.pin)
        if first.error:
            return start
        wider = map(self._try, self.widened(first, dict.fromkeys(first.counts("overflows"), 1)))
        return next((candidate for candidate in wider if self._does(candidate)), first)

    def _modes(self, best: Candidate, name: str) -> list[str]:
        """Leave out stochastic rounding where it cannot pay: on the way to a decision."""
        gathers = self.purpose == "learning" and name in (
            "weight",
            "bias",
            "update",
            "gain",
            "batch",
        )
        return [m for m in self.modes if m != "stochastic" or gathers] or list(self.modes)

    def _with(self, best: Candidate, name: str, form: Fixed) -> Candidate:
        return self._try(best.precision | {name: str(form)})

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


def as_text(pin: Mapping[str, Any]) -> dict[str, str]:
    """Return pinned formats as text, refusing floats."""
    texts = {name: str(form) for name, form in pin.items()}
    for name, text in texts.items():
        if not text.partition(":")[0].isdecimal() and not isinstance(parse_format(text), Fixed):
            raise ValueError(f"the search is in fixed point, so {name} cannot be pinned to {text}")
    return texts

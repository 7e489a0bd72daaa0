"""Finding by experiment which signal makes a precision fail, how, and what cures it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from neurosim.equations.equation import signals_of
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.precision import Precision, read_entries
from neurosim.network.network import Network
from neurosim.parts.fields import Learned
from neurosim.reports.report import cell
from neurosim.study.candidates import Candidate, attempt
from neurosim.study.evidence import COVERAGE, ENOUGH, OPEN, TOO_FEW, Allowance
from neurosim.study.jobs import Runner

OVERFLOW, LOST, DRIFT, COARSE_INPUTS, COARSE = (
    *("overflow", "updates lost", "drift", "coarse inputs", "coarse values"),
)
VERDICTS = {ENOUGH: "healthy", TOO_FEW: "faulty", OPEN: "undecided"}
MORE_BITS = range(1, 13)


class Fault(NamedTuple):
    """A signal at fault, its `kind` of fault, and that in words."""

    signal: str
    kind: str
    text: str


@dataclass(frozen=True)
class Diagnosis:
    """Why a precision fails. Printing it gives that in plain words.

    Attributes
    ----------
    verdict : "healthy", "faulty" or "undecided"
    faults : list of Fault
        Empty unless it is faulty.
    cure : dict or None
        A ``precision=`` that was run, and found to mend them.
    sentences : list of str
    """

    verdict: str
    faults: list[Fault]
    cure: dict[str, str] | None
    sentences: list[str]

    def __str__(self) -> str:
        return "\n".join(self.sentences)


class Doctor:
    """Tries changes to the signals of one model's precision.

    Parameters
    ----------
    runner : Runner
    network : Network
        The model's, after training.
    precision : int, str, format or dict
    allowance : Allowance
    tolerance : float
    """

    def __init__(
        self,
        runner: Runner,
        network: Network,
        precision: Precision,
        allowance: Allowance,
        tolerance: float,
    ) -> None:
        self.runner, self.network, self.tolerance = runner, network, tolerance
        self.allowance, self._known = allowance, dict[str, Candidate]()
        requests, given = network.blueprint.requests(precision), read_entries(precision)
        self.named = {
            name: str(request.format).removeprefix("s" * request.open_sign)
            for name, request in requests.items()
            if name in given or "*" in given  # A bias that follows the weights goes on doing so.
        }
        self.given = self._settled({})

    @property
    def seeds(self) -> list[int]:
        """Those on which the verdict rests."""
        first = self.allowance.first
        return first + list(range(first[0] + len(first), first[0] + len(self.given.runs)))

    def diagnose(self) -> Diagnosis:
        """Free signals until the score is back, and find the least change for each that must be."""
        given, loss = self.given, self.given.evidence
        verdict = VERDICTS[loss.verdict(self.tolerance)]
        scores = f"{cell(given.score)} against {cell(given.float_score)} in float64"
        mean = f"The mean score is {scores}: {loss}"
        if verdict != "faulty":
            lines = [f"This precision is {verdict}, at a tolerance of {self.tolerance:g}. {mean}."]
            if verdict == "undecided":
                lines.append(f"{loss.advice(self.tolerance).capitalize()}.")
            elif names := ", ".join(given.counts("overflows")):
                lines.append(f"Overflow in {names} did no harm here, but may on other data.")
            return Diagnosis(verdict, [], None, [*lines, COVERAGE])
        changes: dict[str, Any] = dict.fromkeys(self._culprits())
        if not changes:
            unexplained = "No signal explains it: the loss stays with generous formats for all."
            return Diagnosis(verdict, [], None, [f"{mean}.", unexplained, COVERAGE])
        faults = []
        for name in changes:
            tried = (
                pair for pair in self._remedies(name) if self._cures(changes | {name: pair[1]})
            )
            kind, changes[name] = next(tried, (self._kind(name), None))
            faults.append(Fault(name, kind, self._words(name, kind)))
        generous = self._try(changes).formats
        cured = self._settled({name: form or str(generous[name]) for name, form in changes.items()})
        cure = f"The cure is precision={cured.precision}: {cured.evidence}."
        if cured.evidence.verdict(self.tolerance) != ENOUGH:
            cure += " That is not shown to be within the tolerance."
        opening = f"{mean}." if not given.error else f"Some seeds fail: {given.error}."
        lines = [f"This precision is faulty. {opening}", *(f.text for f in faults), cure, COVERAGE]
        return Diagnosis(verdict, faults, cured.precision, lines)

    def _try(self, changes: dict[str, str | None]) -> Candidate:
        """Run with other formats for some signals; None leaves one unnamed, and so generous."""
        precision = {name: form for name, form in (self.named | changes).items() if form}
        precision = precision or {"weight": "24" if self.network.datapath.fixed else "float32"}
        if (key := repr(precision)) not in self._known:
            self._known[key] = attempt(self.runner, precision, self.allowance.first, "Diagnosing")
        return self._known[key]

    def _settled(self, changes: dict[str, str | None]) -> Candidate:
        """Do the same, with seeds added while the loss may be on either side of the tolerance."""
        tried = self._try(changes)
        while seeds := self.allowance.more(len(tried.runs), tried.evidence, self.tolerance):
            further = attempt(self.runner, tried.precision, seeds, "Diagnosing")
            tried = self._known[repr(tried.precision)] = replace(
                tried, runs=tried.runs + further.runs
            )
        return tried

    def _cures(self, changes: dict[str, str | None]) -> bool:
        """Tell whether a change is shown to do or, once the seeds are spent, likely does."""
        loss = self._settled(changes).evidence
        return loss.verdict(self.tolerance) == ENOUGH or loss.mean <= self.tolerance / 2

    def _culprits(self) -> list[str]:
        """Return few signals whose freeing brings the score back, and none if all do not."""
        overflows = self.given.counts("overflows")
        suspects = sorted(self.named, key=lambda name: not overflows[name])
        for name in suspects:
            if self._cures({name: None}):
                return [name]
        if not self._cures(dict.fromkeys(suspects)):
            return []
        for name in suspects[::-1]:
            if len(suspects) > 1 and self._cures(dict.fromkeys(s for s in suspects if s != name)):
                suspects.remove(name)
        return suspects

    def _kind(self, name: str) -> str:
        """Return how a signal's rounding does harm."""
        rule = self.network.parts.rule
        stored = {role.signal.name for _, _, role, _ in self.network.parts.fields(Learned)}
        forward = signals_of(self.network.blueprint.forward)
        learning = name in stored or name not in forward
        mode = self.network.formats[name].rounding
        if name == "input":
            return COARSE_INPUTS
        if learning and (mode in ("floor", "ceil") or (mode == "toward_zero" and name in stored)):
            return DRIFT
        lost = self.given.counts("lost_updates" if name in stored else "underflows")[name]
        gradual = "rate" in self.network.formats and not getattr(rule, "fast", False)
        return LOST if learning and gradual and (lost or name == "bias") else COARSE

    def _remedies(self, name: str) -> Iterator[tuple[str, str]]:
        """Yield kinds of fault, each with a format that would cure it, the cheapest first."""
        form, kind = self.given.formats.get(name, self.network.formats[name]), self._kind(name)
        fixed = isinstance(form, Fixed)
        is_open = fixed and "/" not in self.named[name]

        def spelled(bits: int = 0, range_bits: int = 0, **changes: Any) -> str:
            if not fixed:
                exponent = min(form.exponent_bits + range_bits, 10)
                mantissa = min(form.mantissa_bits + bits, 52)
                return str(replace(form, exponent_bits=exponent, mantissa_bits=mantissa, **changes))
            point = None if is_open and not range_bits else form.point + bits
            new = replace(
                form, bits=min(form.bits + bits + range_bits, 63), frac_bits=point, **changes
            )
            return str(new).lstrip("su") if point is None else str(new)

        overflowed, roomy = self.given.counts("overflows")[name], 0
        # Small updates press weights against their ends without ever missing by more than a step.
        if overflowed or (name == "weight" and self.given.counts("near_misses")[name]):
            sign = (
                {"signed": True}
                if fixed and self.network.datapath.signal(name)["lowest"] < 0
                else {}
            )
            for roomy in range(1, 25):
                tried = self._try({name: (wider := spelled(range_bits=roomy, **sign))})
                if not tried.counts("overflows")[name]:
                    yield OVERFLOW, wider
                    if not tried.counts("near_misses")[name]:
                        break
        if form.rounding not in ("nearest_even", *GENERATORS):
            yield kind, spelled(rounding="nearest_even")
        if kind in (LOST, DRIFT) and form.rounding not in GENERATORS:
            yield kind, spelled(rounding="stochastic")
        for bits in MORE_BITS:
            yield kind, spelled(bits, rounding="nearest_even" if kind == DRIFT else form.rounding)
        if roomy:  # It may lack both range and fine steps.
            yield from ((OVERFLOW, spelled(bits, roomy, **sign)) for bits in MORE_BITS)
        if overflowed:
            yield OVERFLOW, ""

    def _words(self, name: str, kind: str) -> str:
        form, runs = self.network.formats[name], len(self.seeds)
        overflows = -(-self.given.counts("overflows")[name] // runs)
        how = {
            OVERFLOW: "its range is too small, so it overflows"
            + f", {overflows:,} times in a run" * (overflows > 1),
            LOST: "updates are lost, as they round to nothing there",
            DRIFT: f"its rounding ({form.rounding}) is biased, so the weights drift",
            COARSE_INPUTS: "the inputs are too coarse to tell the samples apart",
            COARSE: "its values are too coarse",
        }
        return f"The fault is in {name} ({form}): {how[kind]}."

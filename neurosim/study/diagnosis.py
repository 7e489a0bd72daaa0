"""Finding by experiment which signal makes a precision fail, how, and what cures it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from neurosim.network.network import Network
from neurosim.network.parts import Learned
from neurosim.numerics.fixed import Fixed
from neurosim.numerics.precision import Precision, read_entries
from neurosim.study.candidates import Candidate, attempt
from neurosim.study.jobs import Runner
from neurosim.study.report import cell

OVERFLOW, LOST, DRIFT, COARSE_INPUTS, COARSE = (
    *("overflow", "updates lost", "drift", "coarse inputs", "coarse values"),
)
FURTHER_SEEDS = 10
"""So many more settle whether a loss is more than chance."""
MORE_BITS = (1, 2, 3, 4, 6, 8, 12)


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
    faults : list of Fault
        Empty for a healthy run.
    cure : dict or None
        A ``precision=`` that was run, and found to mend them.
    sentences : list of str
    """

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
    seeds : sequence of int
    tolerance : float
    """

    def __init__(
        self,
        runner: Runner,
        network: Network,
        precision: Precision,
        seeds: Sequence[int],
        tolerance: float,
    ) -> None:
        self.runner, self.network, self.seeds, self.tolerance = runner, network, seeds, tolerance
        requests, given = network.blueprint.requests(precision), read_entries(precision)
        self.named = {
            name: str(request.format).removeprefix("s" * request.open_sign)
            for name, request in requests.items()
            if name in given or "*" in given  # A bias that follows the weights goes on doing so.
        }
        self.given = self._try({})
        if self.tolerance < self.given.loss and not self._fails:
            self.seeds = range(seeds[0], seeds[0] + len(seeds) + FURTHER_SEEDS)
            self.given = self._try({})

    @property
    def _fails(self) -> bool:
        loss = self.given.loss
        return loss > self.tolerance and loss - 2 * self.given.doubt > self.tolerance / 2

    def diagnose(self) -> Diagnosis:
        """Free signals until the score is back, and find the least change for each that must be."""
        given = self.given
        scores = f"{cell(given.score)} against {cell(given.float_score)} in float64"
        mean = f"Over {len(self.seeds)} seeds the mean score is {scores}"
        if not self._fails:
            chance = "the tolerance" if given.loss <= self.tolerance else "what chance explains"
            lines = [f"This precision is healthy. {mean}, which is within {chance}."]
            if names := ", ".join(given.counts("overflows")):
                lines.append(f"Overflow in {names} did no harm here, but may on other data.")
            return Diagnosis([], None, lines)
        changes: dict[str, Any] = dict.fromkeys(self._culprits())
        if not changes:
            unexplained = "No signal explains it: the loss stays with generous formats for all."
            return Diagnosis([], None, [f"{mean}.", unexplained])
        faults = []
        for name in changes:
            tried = (
                pair for pair in self._remedies(name) if self._cures(changes | {name: pair[1]})
            )
            kind, changes[name] = next(tried, (self._kind(name), None))
            faults.append(Fault(name, kind, self._words(name, kind)))
        cured = self._try(changes)
        cure = f"The cure is precision={cured.precision}, which scored {cell(cured.score)}."
        opening = f"{mean}." if not given.error else f"Some seeds fail: {given.error}."
        return Diagnosis(faults, cured.precision, [opening, *(f.text for f in faults), cure])

    def _try(self, changes: dict[str, str | None]) -> Candidate:
        """Run with other formats for some signals; None leaves one unnamed, and so generous."""
        precision = {name: form for name, form in (self.named | changes).items() if form}
        generous = {"weight": "24" if self.network.datapath.fixed else "float32"}
        return attempt(self.runner, precision or generous, self.seeds, "Diagnosing")

    def _cures(self, changes: dict[str, str | None]) -> bool:
        tried = self._try(changes)
        return tried.loss <= self.tolerance / 2 + min(tried.doubt, self.given.loss / 4)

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
        forward = {
            s for part in self.network.parts[:3] for e in part.equations() for s in e.signals
        }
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

        overflowed = self.given.counts("overflows")[name]
        if overflowed:
            sign = (
                {"signed": True}
                if fixed and self.network.datapath.signal(name)["lowest"] < 0
                else {}
            )
            wider = [spelled(range_bits=bits, **sign) for bits in (*MORE_BITS, 16, 24)]
            clean = (f for f in wider if not self._try({name: f}).counts("overflows")[name])
            yield OVERFLOW, next(clean, wider[3])
        if form.rounding not in ("nearest_even", "stochastic"):
            yield kind, spelled(rounding="nearest_even")
        if kind in (LOST, DRIFT) and form.rounding != "stochastic":
            yield kind, spelled(rounding="stochastic")
        for bits in MORE_BITS:
            yield kind, spelled(bits, rounding="nearest_even" if kind == DRIFT else form.rounding)
        if overflowed:
            yield OVERFLOW, ""

    def _words(self, name: str, kind: str) -> str:
        form, runs = self.network.formats[name], len(self.seeds)
        overflows = -(-self.given.counts("overflows")[name] // runs)
        how = {
            OVERFLOW: f"it overflows, {overflows:,} times in a run",
            LOST: "updates are lost, as they round to nothing there",
            DRIFT: f"its rounding ({form.rounding}) is biased, so the weights drift",
            COARSE_INPUTS: "the inputs are too coarse to tell the samples apart",
            COARSE: "its values are too coarse",
        }
        return f"The fault is in {name} ({form}): {how[kind]}."

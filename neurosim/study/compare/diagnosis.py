"""Finding by experiment which signal makes a precision fail, how, and what cures it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from neurosim.equations.equation import signals_of
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.names import LAST, beside, layer_of, role_of
from neurosim.formats.parse import Format
from neurosim.formats.precision import Precision, naming_only, read_entries
from neurosim.network.network import Network
from neurosim.study.candidates import Candidate
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import ENOUGH, OPEN, TOO_FEW
from neurosim.study.placing import place
from neurosim.study.runs import Setup, adaptation
from neurosim.study.signals import named_by, own_name, table_signals
from neurosim.training.warnings import (
    COARSE_INPUTS,
    COARSE_VALUES,
    DRIFT,
    LOST_UPDATES,
    OVERFLOW,
    Fault,
)

VERDICTS = {ENOUGH: "healthy", TOO_FEW: "faulty", OPEN: "undecided"}
MOST_FRACTION_BITS, MOST_RANGE_BITS = 12, 24
"""The most bits that a cure adds at either end of a format."""


@dataclass(frozen=True)
class Diagnosis:
    """Why a precision fails. Printing it gives that in plain words.

    Attributes
    ----------
    verdict : "healthy", "faulty" or "undecided"
    faults : list of Fault
        Each has a ``signal``, a ``kind`` and a ``text``. There are none unless it is faulty.
    cure : dict or None
        Explicit formats that were run on every seed, and found to mend the faults.
    sentences : list of str
    """

    verdict: str
    faults: list[Fault]
    cure: dict[str, str] | None
    sentences: list[str]

    def __str__(self) -> str:
        return "\n".join(self.sentences)


class Examination(NamedTuple):
    """The datapath that was given, its faults, and the datapath that cures them."""

    given: Candidate
    faults: list[Fault]
    cured: Candidate | None = None


class Change(NamedTuple):
    """More bits at either end of a format, another rounding, or a sign."""

    range_bits: int = 0
    fraction_bits: int = 0
    rounding: str | None = None
    adds_sign: bool = False

    def of(self, form: Format) -> Format:
        """Return the changed format."""
        form = replace(form, rounding=self.rounding or form.rounding)
        if isinstance(form, Fixed):
            bits = min(form.bits + self.range_bits + self.fraction_bits, 63)
            signed = form.signed or self.adds_sign
            return replace(
                form, bits=bits, frac_bits=form.point + self.fraction_bits, signed=signed
            )
        exponent = min(form.exponent_bits + self.range_bits, 10)
        mantissa = min(max(form.mantissa_bits + self.fraction_bits, 1), 52)
        return replace(form, exponent_bits=exponent, mantissa_bits=mantissa)


Changes = dict[str, Change | None]
"""A change for some signals. None leaves a signal unnamed, which gives it a generous format."""


class Doctor:
    """Tries changes to the explicit formats of one datapath, one cause at a time.

    Parameters
    ----------
    evaluator : Evaluator
    network : Network
        The model's, after training.
    precision : int, str, format or dict
    """

    def __init__(self, evaluator: Evaluator, network: Network, precision: Precision) -> None:
        self.evaluator, self.network = evaluator, network
        [self._setup] = place(evaluator, [Setup(precision, measure=adaptation)])
        self.given = evaluator.judge(self._setup, evaluator.is_open)
        blueprint, named = network.blueprint, read_entries(precision)
        requests, self._tables = blueprint.requests(precision), table_signals(blueprint)
        biases = [] if "*" in named else [name for name in requests if role_of(name) == "bias"]
        self._followers = set(biases) - set(named_by(named, biases, stored=()))
        self._suspects = [name for name in requests if name not in self._followers]
        self._stored = {*blueprint.word_signals, *blueprint.stored}
        self._kept = self._stored - set(blueprint.observed)  # From one step to the next.
        self._requests, self._can_be_shown = requests, True
        self._formats = dict(self.given.formats)  # Those from which all changes start.

    def examine(self) -> Examination:
        """Free signals until the score is back, and find the least change for each that must be."""
        is_faulty = self.given.verdict == TOO_FEW and self.given.formats
        if not (is_faulty and self._explain(self._suspects)):
            return Examination(self.given, [])
        changes: Changes = dict.fromkeys(self._without_victims(self._culprits()))
        self._can_be_shown = self._try(changes).verdict == ENOUGH
        faults = []
        for name in changes:
            kinds, changes[name] = self._treat(name, changes)
            faults += [Fault(name, kind, self._words(name, kind)) for kind in kinds]
        return Examination(self.given, faults, self._try(changes))

    def _try(self, changes: Changes) -> Candidate:
        """Judge the datapath with some changes. A bias that follows the weights changes too."""
        for bias in self._followers:
            if (weight := beside(bias, "weight")) in changes:
                changes = changes | {bias: changes[weight]}
        precision = {}
        for name in self.network.blueprint.requests(self._setup.precision):
            if change := changes.get(name, Change()):
                precision[name] = str(change.of(self._formats[name]))
        precision = naming_only(precision, self.network.blueprint.signals)
        precision = precision or {"weight": "24" if self.network.datapath.fixed else "float32"}
        [placed] = place(self.evaluator, [self._setup.at(precision)])
        return self.evaluator.judge(placed)

    def _cures(self, changes: Changes) -> bool:
        """Tell whether changes are shown to do or, where the runs are too noisy, likely do."""
        tried = self._try(changes)
        if (tried.overflowed & changes.keys()) - self._stored:  # Other data may suffer from it.
            return False
        return tried.verdict == ENOUGH if self._can_be_shown else tried.loss.mean <= tried.tolerance

    def _explain(self, names: list[str]) -> bool:
        """Tell whether generous formats for some signals bring the score back."""
        tried = self._try(dict.fromkeys(names))
        return tried.loss.mean <= tried.tolerance

    def _culprits(self) -> list[str]:
        """Return few signals whose freeing brings the score back."""
        suspects = sorted(self._suspects, key=lambda name: name not in self.given.overflowed)
        for name in suspects:
            if self._explain([name]):
                return [name]
        for name in suspects[::-1]:
            if len(suspects) > 1 and self._explain([s for s in suspects if s != name]):
                suspects.remove(name)
        return suspects

    def _without_victims(self, culprits: list[str]) -> list[str]:
        """Acquit weights that ran away by another signal's fault, and their open point too."""
        others = [n for n in culprits if not (n in self._tables and self._requests[n].open_point)]
        if others in (culprits, []):
            return culprits
        kept = {
            name: str(request.format).removeprefix("s" if request.open_sign else "")
            for name, request in self._requests.items()
            if name not in others
        }
        setup = self._setup.at(naming_only(kept, self.network.blueprint.signals))
        anew = self.evaluator.judge(place(self.evaluator, [setup])[0])
        if anew.loss.mean > anew.tolerance:
            return culprits
        self._formats |= {name: anew.formats[name] for name in kept}
        return others

    def _treat(self, name: str, others: Changes) -> tuple[list[str], Change | None]:
        """Return a signal's kinds of fault, and the cheapest change that cures them."""
        room, kind = self._lacking_range(name, others), self._rounding_fault(name)
        kinds = [OVERFLOW] if room.range_bits else []
        if not kinds or self._try(others | {name: room}).verdict == TOO_FEW:
            kinds.append(kind)
        remedies = self._remedies(name, room, kind)
        return kinds, next((each for each in remedies if self._cures(others | {name: each})), None)

    def _lacking_range(self, name: str, others: Changes) -> Change:
        """Return the range that a signal lacks even with fine steps, which may be none."""
        # Coarse rounding may have hidden negative values, which finer steps bring out.
        signs = (False,) if getattr(self.given.formats[name], "signed", True) else (False, True)
        wider = (Change(n + 1, adds_sign=sign) for n in range(MOST_RANGE_BITS) for sign in signs)
        for room in Change(), *wider:
            fine = room._replace(fraction_bits=MOST_FRACTION_BITS, rounding="nearest_even")
            tried = self._try(others | {name: fine})
            # Small updates press weights against their ends, and never miss by more than a step.
            clips = tried.counts("overflows")[name] + tried.counts("near_misses")[name]
            if not clips or self._cures(others | {name: fine}):
                break
        return room

    def _remedies(self, name: str, room: Change, kind: str) -> Iterator[Change]:
        """Yield the changes that might cure a signal, the cheapest first."""
        mode = self.given.formats[name].rounding
        if room.range_bits:
            yield room._replace(fraction_bits=-room.range_bits)
            yield room
        if mode not in ("nearest_even", *GENERATORS):
            yield room._replace(rounding="nearest_even")
        if kind in (LOST_UPDATES, DRIFT) and mode not in GENERATORS:
            yield room._replace(rounding="stochastic")
        for bits in range(1, MOST_FRACTION_BITS + 1):
            yield room._replace(
                fraction_bits=bits, rounding="nearest_even" if kind == DRIFT else None
            )

    def _rounding_fault(self, name: str) -> str:
        """Return how a signal's rounding does harm."""
        rule: Any = self.network.parts.rule
        stored = self._kept
        forward = signals_of(self.network.blueprint.forward)
        learning = name in stored or name not in forward
        mode = self.given.formats[name].rounding
        if name == "input":
            return COARSE_INPUTS
        if learning and (mode in ("floor", "ceil") or (mode == "toward_zero" and name in stored)):
            return DRIFT
        lost = self.given.counts("lost_updates" if name in stored else "underflows")[name]
        gradual = "rate" in self.network.formats and not getattr(rule, "fast", False)
        is_lost = (
            learning and gradual and mode not in GENERATORS and (lost or role_of(name) == "bias")
        )
        return LOST_UPDATES if is_lost else COARSE_VALUES

    def _words(self, name: str, kind: str) -> str:
        form = self.given.formats[name]
        how = {
            OVERFLOW: "its range is too small, so it overflows",
            LOST_UPDATES: "updates are lost, as they round to nothing there",
            DRIFT: f"its rounding ({form.rounding}) is biased, so the weights drift",
            COARSE_INPUTS: "the inputs are too coarse to tell the samples apart",
            COARSE_VALUES: "its values are too coarse",
        }
        own = own_name(name, self.given.formats)
        where = ""
        if layer := layer_of(own):
            number = layer.removeprefix("hidden")
            where = ", in the last layer" if layer == LAST else f", in hidden layer {number}"
        return f"The fault is in {own} ({form}){where}: {how[kind]}."

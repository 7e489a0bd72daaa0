"""Finding by experiment which signal makes a precision fail, how, and what cures it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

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
"""What `compare` calls each verdict on a loss."""
MOST_FRACTION_BITS, MOST_RANGE_BITS = 12, 24
"""The most bits that a cure adds at the low end of a format, and at the high end."""
LONGEST_WORD, MOST_EXPONENT_BITS, MOST_MANTISSA_BITS = 63, 10, 52
"""The widest formats that can be simulated."""


@dataclass(frozen=True)
class Diagnosis:
    """Why a precision fails. Printing it gives the explanation in words.

    Attributes
    ----------
    verdict : "healthy", "faulty" or "undecided"
        Whether the loss against float64 is shown to be within the tolerance, is shown to be beyond
        the tolerance, or neither.
    faults : list of Fault
        The faults that were found, each with its ``signal``, its ``kind`` and a ``text``. The list
        is empty unless the verdict is "faulty".
    cure : dict or None
        Formats for ``precision=`` that were run on every seed, and were found to mend the faults.
    sentences : list of str
        The explanation, in short paragraphs.
    """

    verdict: str
    faults: list[Fault]
    cure: dict[str, str] | None
    sentences: list[str]

    def __str__(self) -> str:
        return "\n".join(self.sentences)


class Examination(NamedTuple):
    """The candidate with the user's formats, its faults, and the candidate that cures them."""

    given: Candidate
    faults: list[Fault]
    cured: Candidate | None = None


class FormatChange(NamedTuple):
    """A change to a format: more bits at either end, another rounding mode, or a sign.

    Attributes
    ----------
    range_bits : int
        Bits to add at the high end, each of which doubles the range.
    fraction_bits : int
        Bits to add at the low end, each of which halves the step. A negative number removes some.
    rounding : str or None
        The new rounding mode, or None to keep the old one.
    adds_sign : bool
        Whether an unsigned format becomes signed.
    """

    range_bits: int = 0
    fraction_bits: int = 0
    rounding: str | None = None
    adds_sign: bool = False

    def applied_to(self, old: Format) -> Format:
        """Return the changed format."""
        old = replace(old, rounding=self.rounding or old.rounding)
        if isinstance(old, Fixed):
            return replace(
                old,
                bits=min(old.bits + self.range_bits + self.fraction_bits, LONGEST_WORD),
                frac_bits=old.point + self.fraction_bits,
                signed=old.signed or self.adds_sign,
            )
        exponent = min(old.exponent_bits + self.range_bits, MOST_EXPONENT_BITS)
        mantissa = min(max(old.mantissa_bits + self.fraction_bits, 1), MOST_MANTISSA_BITS)
        return replace(old, exponent_bits=exponent, mantissa_bits=mantissa)


Changes = dict[str, FormatChange | None]
"""A change for each of some signals. None *frees* a signal: it is left out of the precision, and
so gets a format that is wide enough to lose next to nothing."""


class FaultFinder:
    """Finds the faults of one precision by changing its formats and training again.

    It first finds the fewest signals that must be freed for the score to come back. For each of
    these it then finds the cheapest change of format that does as well.

    Parameters
    ----------
    evaluator : Evaluator
        Makes and judges the runs.
    network : Network
        The network of the user's model, after training.
    precision : int, str, format or dict
        The precision that the user gave.

    Attributes
    ----------
    given : Candidate
        The runs at that precision, with its binary points placed.
    """

    def __init__(self, evaluator: Evaluator, network: Network, precision: Precision) -> None:
        self.evaluator, self.network = evaluator, network
        [self._setup] = place(evaluator, [Setup(precision, measure=adaptation)])
        self.given = evaluator.judge(self._setup, evaluator.is_open)
        blueprint, named = network.blueprint, read_entries(precision)
        requests, self._tables = blueprint.requests(precision), table_signals(blueprint)
        biases = [] if "*" in named else [name for name in requests if role_of(name) == "bias"]
        # A bias that the user did not name takes its format from the weights beside it.
        self._following_biases = set(biases) - set(named_by(named, biases, stored=()))
        self._suspects = [name for name in requests if name not in self._following_biases]
        self._stored = {*blueprint.word_signals, *blueprint.stored}
        self._persistent = self._stored - set(blueprint.observed)  # Kept from step to step.
        self._requests, self._cure_can_be_shown = requests, True
        self._formats = dict(self.given.formats)  # Every change applies to these.

    def examine(self) -> Examination:
        """Return the faults of the given precision, and the candidate that cures them."""
        is_faulty = self.given.verdict == TOO_FEW and self.given.formats
        if not (is_faulty and self._recovers_by_freeing(self._suspects)):
            return Examination(self.given, [])
        changes: Changes = dict.fromkeys(self._acquit_runaway_weights(self._culprits()))
        self._cure_can_be_shown = self._try(changes).verdict == ENOUGH
        faults = []
        for name in changes:
            kinds, changes[name] = self._treat(name, changes)
            faults += [Fault(name, kind, self._describe(name, kind)) for kind in kinds]
        return Examination(self.given, faults, self._try(changes))

    def _try(self, changes: Changes) -> Candidate:
        """Judge the given formats with some changes, which a bias shares with its weights."""
        for bias in self._following_biases:
            if (weight := beside(bias, "weight")) in changes:
                changes = changes | {bias: changes[weight]}
        precision = {}
        for name in self.network.blueprint.requests(self._setup.precision):
            if change := changes.get(name, FormatChange()):
                precision[name] = str(change.applied_to(self._formats[name]))
        precision = naming_only(precision, self.network.blueprint.signals)
        # If every signal is freed, one generous format must remain, or the run would be in float64.
        precision = precision or {"weight": "24" if self.network.datapath.fixed else "float32"}
        [placed] = place(self.evaluator, [self._setup.at(precision)])
        return self.evaluator.judge(placed)

    def _cures(self, changes: Changes) -> bool:
        """Tell whether some changes are shown to be enough or, if runs are noisy, seem to be."""
        tried = self._try(changes)
        # A computed signal that still overflows is no cure, as other data may suffer from it.
        if (tried.overflowed & changes.keys()) - self._stored:
            return False
        if self._cure_can_be_shown:
            return tried.verdict == ENOUGH
        return tried.loss.mean <= tried.tolerance

    def _recovers_by_freeing(self, names: list[str]) -> bool:
        """Tell whether the score comes back when the named signals get generous formats."""
        tried = self._try(dict.fromkeys(names))
        return tried.loss.mean <= tried.tolerance

    def _culprits(self) -> list[str]:
        """Return a single signal, or else few signals, whose freeing brings the score back."""
        suspects = sorted(self._suspects, key=lambda name: name not in self.given.overflowed)
        for name in suspects:
            if self._recovers_by_freeing([name]):
                return [name]
        for name in suspects[::-1]:
            if len(suspects) > 1 and self._recovers_by_freeing([s for s in suspects if s != name]):
                suspects.remove(name)
        return suspects

    def _acquit_runaway_weights(self, culprits: list[str]) -> list[str]:
        """Drop weights from the `culprits` if only another signal's fault made them look guilty.

        A fault elsewhere can make the weights grow without bound. Their binary point is then placed
        for that huge range, which leaves their steps too coarse. So the point is placed again with
        the other culprits freed.
        """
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

    def _treat(self, name: str, others: Changes) -> tuple[list[str], FormatChange | None]:
        """Return a signal's kinds of fault and its cheapest cure, given the `others`' changes."""
        more_range, kind = self._lacking_range(name, others), self._rounding_fault(name)
        remedies = self._remedies(name, more_range, kind)
        cure = next((each for each in remedies if self._cures(others | {name: each})), None)
        if not more_range.range_bits:
            return [kind], cure
        if cure:
            is_rounding_at_fault = bool(cure.rounding) or cure.fraction_bits > 0
        else:
            is_rounding_at_fault = self._try(others | {name: more_range}).verdict == TOO_FEW
        return [OVERFLOW, kind] if is_rounding_at_fault else [OVERFLOW], cure

    def _lacking_range(self, name: str, others: Changes) -> FormatChange:
        """Return the further range that a signal needs even with fine steps, which may be none."""
        # Coarse rounding may have hidden negative values, which finer steps bring out.
        signs = (False,) if getattr(self.given.formats[name], "signed", True) else (False, True)
        wider = (
            FormatChange(n + 1, adds_sign=sign) for n in range(MOST_RANGE_BITS) for sign in signs
        )
        for more_range in FormatChange(), *wider:
            fine = more_range._replace(fraction_bits=MOST_FRACTION_BITS, rounding="nearest_even")
            tried = self._try(others | {name: fine})
            # Small updates press weights against their ends, and never miss by more than a step.
            clips = tried.counts("overflows")[name] + tried.counts("near_misses")[name]
            if not clips or self._cures(others | {name: fine}):
                break
        return more_range

    def _remedies(self, name: str, more_range: FormatChange, kind: str) -> Iterator[FormatChange]:
        """Yield the changes that might cure a signal, the cheapest first."""
        mode = self.given.formats[name].rounding
        if more_range.range_bits:
            yield more_range._replace(fraction_bits=-more_range.range_bits)
            yield more_range
        if mode not in ("nearest_even", *GENERATORS):
            yield more_range._replace(rounding="nearest_even")
        if kind in (LOST_UPDATES, DRIFT) and mode not in GENERATORS:
            yield more_range._replace(rounding="stochastic")
        for bits in range(1, MOST_FRACTION_BITS + 1):
            yield more_range._replace(
                fraction_bits=bits, rounding="nearest_even" if kind == DRIFT else None
            )

    def _rounding_fault(self, name: str) -> str:
        """Return the kind of fault that a signal has if its rounding is what does the harm."""
        if name == "input":
            return COARSE_INPUTS
        is_persistent, mode = name in self._persistent, self.given.formats[name].rounding
        if not is_persistent and name in signals_of(self.network.blueprint.forward):
            return COARSE_VALUES  # The signal has no part in learning.
        if mode in ("floor", "ceil") or (mode == "toward_zero" and is_persistent):
            return DRIFT
        is_fast = getattr(self.network.parts.rule, "fast", False)
        takes_small_steps = "rate" in self.network.formats and not is_fast
        lost = self.given.counts("lost_updates" if is_persistent else "underflows")[name]
        if takes_small_steps and mode not in GENERATORS and (lost or role_of(name) == "bias"):
            return LOST_UPDATES
        return COARSE_VALUES

    def _describe(self, name: str, kind: str) -> str:
        """Say in a sentence which signal is at fault, and why."""
        signal_format = self.given.formats[name]
        causes = {
            OVERFLOW: "its values overflow, because the range of this format is too small",
            LOST_UPDATES: (
                "updates are lost, because they are too small for the step of this format and "
                "round to nothing"
            ),
            DRIFT: (
                f"its rounding mode ({signal_format.rounding}) always errs in the same direction, "
                "so the errors add up and the weights drift"
            ),
            COARSE_INPUTS: "the step of this format is too coarse to tell the samples apart",
            COARSE_VALUES: "the step of this format is too coarse for its values",
        }
        key, where = own_name(name, self.given.formats), ""
        if layer := layer_of(key):
            number = layer.removeprefix("hidden")
            where = ", in the last layer" if layer == LAST else f", in hidden layer {number}"
        return f"The fault is in {key} ({signal_format}){where}: {causes[kind]}."

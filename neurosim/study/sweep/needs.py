"""Reading off the word length that is needed, from the losses at several."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from neurosim.formats.parse import Format, parse_format
from neurosim.study.evidence import ENOUGH, TOO_FEW, Loss
from neurosim.study.rates import spell_rate


class Need(NamedTuple):
    """The word length that a curve needs.

    Attributes
    ----------
    bits : int
        The narrowest that is shown to be enough.
    formats : dict of str to format
        Each signal's there; the widest, where the seeds differ.
    least : int
        The narrowest that is not shown to be too few.
    parameters : dict
        For ``set_params``, to learn at `bits`. For inference, give the ``precision`` among them to
        ``with_precision``.
    loss : Loss
        The ``mean`` there, from ``low`` to ``high`` in 95%, on so many ``seeds``.
    """

    bits: int
    formats: dict[str, Format]
    least: int
    parameters: dict[str, Any]
    loss: Loss


class Rung(NamedTuple):
    """A word length, what it lost, the parameters of its runs, and the formats of each."""

    bits: int
    loss: Loss
    parameters: dict[str, Any]
    formats: Sequence[Mapping[str, str]]

    @property
    def widest(self) -> dict[str, Format]:
        """Each signal's widest format among the runs."""
        forms = [(name, parse_format(text)) for run in self.formats for name, text in run.items()]
        widest = dict(sorted(forms, key=lambda entry: entry[1].bits))
        return {name: widest[name] for name, _ in forms}


class Ladder:
    """The word lengths of one curve that were run.

    Attributes
    ----------
    contenders : list of Rung
        Those above all that are shown to be too few, up to the first that is shown to be enough.
        So a narrow width that passes by luck does not count.
    """

    def __init__(self, rungs: Iterable[Rung], tolerance: float) -> None:
        self.rungs, self.tolerance = sorted(rungs, key=lambda rung: rung.bits), tolerance
        verdicts = [rung.loss.verdict(tolerance) for rung in self.rungs]
        first = max((n + 1 for n, verdict in enumerate(verdicts) if verdict == TOO_FEW), default=0)
        self._is_met = ENOUGH in verdicts[first:]
        stop = verdicts.index(ENOUGH, first) + 1 if self._is_met else None
        self.contenders = self.rungs[first:stop]

    @property
    def is_vague(self) -> bool:
        """Whether more than one width is open."""
        return len(self.contenders) - self._is_met > 1

    @property
    def need(self) -> Need | None:
        """None unless some width is shown to be enough."""
        if not self._is_met:
            return None
        least, enough = self.contenders[0], self.contenders[-1]
        return Need(enough.bits, enough.widest, least.bits, enough.parameters, enough.loss)

    def sentence(self, subject: str, mentioned: Iterable[str] = ()) -> str:
        """Say what is needed, with its evidence, and what would settle an open width."""
        if not self.contenders:
            return f"{subject}: {self.rungs[-1].bits} bits are not enough ({self.rungs[-1].loss})."
        least = self.contenders[0]
        doubt = f"At {least.bits} bits: {least.loss}; {least.loss.advice(self.tolerance)}."
        if (need := self.need) is None:
            return f"{subject} is undecided, as no width is shown to be enough. {doubt}"
        others = [f"{n} {need.formats[n].bits} bits" for n in mentioned if n in need.formats]
        beside = f" ({', '.join(others)})" * bool(others)
        if rate := need.parameters.get("learning_rate"):
            beside += f" at a rate of {spell_rate(rate)}"
        if need.least < need.bits:
            bits = f"between {need.least} and {need.bits} bits. At {need.bits}"
            return f"{subject} needs {bits}{beside}: {need.loss}. {doubt}"
        fewer = " or fewer" * (need.bits == self.rungs[0].bits > 2)
        return f"{subject} needs {need.bits} bits{fewer}{beside}: {need.loss}."

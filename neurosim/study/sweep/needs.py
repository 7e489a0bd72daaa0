"""Reading off the word length that is needed, from the losses at several."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from neurosim.formats.parse import Format
from neurosim.study.candidates import Candidate
from neurosim.study.evidence import ENOUGH, OPEN, TOO_FEW, Loss, SeedPlan
from neurosim.study.wording import Wording

BORDER_SEEDS = 10
"""So many seeds at most go into showing that the width below an answer is too few."""


class Need(NamedTuple):
    """The word length that a curve needs, and the very datapath that was run with it.

    Attributes
    ----------
    bits : int
        The narrowest word length that is shown to be enough.
    formats : dict of str to format
        Every signal's format at that length, which was the same for every seed.
    least : int
        The narrowest word length that is not shown to be too few.
    parameters : dict
        For ``set_params``, to learn with those formats. For inference, give the ``precision`` among
        them to ``with_precision``.
    loss : Loss
        The ``mean`` loss against float64, from ``low`` to ``high`` in 95%, on so many ``seeds``.
    score, float_score : float
        The mean scores of this datapath and of float64 on those seeds.
    float_parameters : dict
        The settings with which float64 was trained, where they were changed.
    memory_bytes : int
        What the learned values take, packed bit by bit.
    """

    bits: int
    formats: dict[str, Format]
    least: int
    parameters: dict[str, Any]
    loss: Loss
    score: float
    float_score: float
    float_parameters: dict[str, Any]
    memory_bytes: int


class Widths:
    """The candidates of one curve, by their word length.

    Attributes
    ----------
    candidates : dict of int to Candidate
        In rising order.
    contenders : list of int
        The lengths above all that are shown to be too few, up to the first that is shown to be
        enough. So a narrow word that passes by luck does not count.
    bits : int or None
        That first one.
    """

    def __init__(self, candidates: Mapping[int, Candidate]) -> None:
        self.candidates = dict(sorted(candidates.items()))
        self.contenders: list[int] = []
        for bits, candidate in self.candidates.items():
            self.contenders = [] if candidate.verdict == TOO_FEW else [*self.contenders, bits]
        enough = (bits for bits in self.contenders if self.candidates[bits].verdict == ENOUGH)
        self.bits = next(enough, None)
        if self.bits:
            self.contenders = self.contenders[: self.contenders.index(self.bits) + 1]

    @property
    def need(self) -> Need | None:
        """None unless some word length is shown to be enough."""
        if self.bits is None:
            return None
        found = self.candidates[self.bits]
        return Need(
            *(self.bits, found.formats, self.contenders[0], found.parameters, found.loss),
            *(found.score, found.float_score, found.setup.shared, found.memory_bytes),
        )

    def questions(self, plan: SeedPlan) -> list[Candidate]:
        """Return the one candidate, if any, for which further seeds would tell the most."""
        contenders = [self.candidates[bits] for bits in self.contenders]
        promising = [c for c in contenders if plan.may_show_enough(c.loss, c.tolerance)]
        doubtful = [
            each
            for each in contenders
            if len(each.runs) < BORDER_SEEDS and plan.may_show_too_few(each.loss, each.tolerance)
        ]
        return promising[:1] or doubtful[-1:]

    def sentence(self, subject: str, words: Wording) -> str:
        """Say what is needed, on what evidence, and what is left open."""
        if not self.contenders:
            bits, widest = list(self.candidates.items())[-1]
            return f"{subject} needs more than {bits} bits. At {bits}, {words.loss(widest)}."
        if self.bits is None:
            bits = min(self.contenders, key=lambda bits: self.candidates[bits].loss.high)
            return (
                f"{subject} is undecided, as the scores vary too much from run to run. The closest "
                f"is {bits} bits, where {words.loss(self.candidates[bits])}. More seeds or a wider "
                "tolerance would settle it."
            )
        found, below = self.candidates[self.bits], [b for b in self.candidates if b < self.bits]
        spell = words.score.spell
        text = (
            f"{subject} needs {self.bits} bits: it scores {spell(found.score)} beside "
            f"{spell(found.float_score)} in float64, and {words.loss(found)}."
        )
        if below and self.candidates[below[-1]].verdict == OPEN:
            return f"{text} {below[-1]} bits may do too, but that is not shown."
        return text if below or self.bits <= 2 else f"{text} No narrower word was tried."

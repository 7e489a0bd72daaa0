"""Reading the word length that a learner needs from its losses at several word lengths."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from neurosim.formats.parse import Format
from neurosim.study.candidates import Candidate
from neurosim.study.evidence import ENOUGH, OPEN, TOO_FEW, Loss, SeedPlan
from neurosim.study.runs import Settings
from neurosim.study.wording import Wording

BORDER_SEEDS = 10
"""The most seeds that are spent on showing that the word length below an answer is too short."""


class Need(NamedTuple):
    """The word length that a learner needs, with the exact formats that were run at that length.

    Attributes
    ----------
    bits : int
        The shortest word length that is shown to be enough.
    formats : dict of str to format
        The format of every signal at that word length. Every seed ran with these formats.
    least : int
        The shortest word length that is not shown to be too short. The lengths from `least` up to,
        but not including, `bits` are undecided.
    parameters : dict
        What to pass to ``set_params`` in order to learn with these formats. For inference, pass its
        ``precision`` entry to ``with_precision`` instead.
    loss : Loss
        The ``mean`` loss against float64, its 95% interval from ``low`` to ``high``, and the number
        of ``seeds``.
    score, float_score : float
        The mean scores on those seeds, with these formats and in float64.
    float_parameters : dict
        The settings of the float64 model that differ from those of your model.
    memory_bytes : int
        The bytes that the learned values take if they are packed bit by bit.
    """

    bits: int
    formats: dict[str, Format]
    least: int
    parameters: Settings
    loss: Loss
    score: float
    float_score: float
    float_parameters: Settings
    memory_bytes: int


class Widths:
    """The candidates of one curve of a sweep, by word length, and the length that they call for.

    Attributes
    ----------
    candidates : dict of int to Candidate
        The candidate for each word length, from the shortest to the longest.
    contenders : list of int
        The word lengths that may still be the answer. They start above the longest that is shown to
        be too short, so a short word that passes by luck does not count. They end with `bits`.
    bits : int or None
        The shortest contender that is shown to be enough, if there is one.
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
    def answer(self) -> Candidate:
        """The candidate at `bits`. Ask for it only if some word length is enough."""
        assert self.bits is not None
        return self.candidates[self.bits]

    @property
    def need(self) -> Need | None:
        """The answer as users get it, or None if no word length is shown to be enough."""
        if self.bits is None:
            return None
        found = self.answer
        return Need(
            bits=self.bits,
            formats=found.formats,
            least=self.contenders[0],
            parameters=found.parameters,
            loss=found.loss,
            score=found.score,
            float_score=found.float_score,
            float_parameters=found.setup.shared,
            memory_bytes=found.memory_bytes,
        )

    def wanting_seeds(self, plan: SeedPlan) -> list[Candidate]:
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
        """Say how many bits the `subject` needs, on what evidence, and what is undecided."""
        if not self.contenders:
            bits = max(self.candidates)
            loss = words.loss(self.candidates[bits])
            return f"{subject} needs more than {bits} bits. At {bits} bits, {loss}."
        if self.bits is None:
            bits = min(self.contenders, key=lambda bits: self.candidates[bits].loss.high)
            return (
                f"{subject} is undecided, because the runs are too few or their scores vary too "
                f"much. The closest is {bits} bits, where {words.loss(self.candidates[bits])}. "
                "More seeds (--seeds) or a wider tolerance (--tolerance) may settle it."
            )
        text = f"{subject} needs {self.bits} bits, and gives {words.result(self.answer)}."
        shorter = [bits for bits in self.candidates if bits < self.bits]
        if shorter and self.candidates[shorter[-1]].verdict == OPEN:
            return f"{text} {shorter[-1]} bits may be enough too, but the runs do not show it."
        if not shorter and self.bits > 2:
            return f"{text} Fewer bits were not tried."
        return text

"""How sure the latest answer is, from the outputs that its step has left in working memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurosim.equations.span import Span
from neurosim.hardware.program import routines
from neurosim.hardware.program.arithmetic import Arithmetic
from neurosim.hardware.program.memories import Memories
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import (
    Value,
    as_value,
    constant,
    equal,
    less,
    maximum,
    minimum,
    negated,
    select,
)
from neurosim.hardware.program.views import View
from neurosim.parts.fields import Labels, Life
from neurosim.parts.novelty import NEAR, Alarm
from neurosim.parts.resonance import Resonance, VigilantSearch

CHOICE_FRAC = 16
"""The fraction bits of an ART category's choice, which is a quotient."""
MOST_BITS = 61
"""Wider scores lose their last bits, so that a difference of two fits 64 bits."""
_ABOUT = "Tell how sure the latest answer is."


class Confidence(NamedTuple):
    """A function without parameters, whose result has `frac` fraction bits."""

    function: Function
    frac: int

    @property
    def bits(self) -> int:
        """The width of a signed word that holds the result."""
        [result] = self.function.results
        return 32 if max(-result.low, result.high) < 2**31 else 64


class _Scores(NamedTuple):
    """What writes a unit's score, and the range of all scores."""

    of: Callable[[Value], Value]
    span: Span


class Lesson:
    """What one step of `Resonance` changes of all that the choices come from.

    Keeping this much lets the choices, with a division each, wait until firmware asks for them.
    """

    def __init__(self, memories: Memories) -> None:
        self._memories, units = memories, memories.sizes["UNITS"].high
        self.used = _kept("answering_units", 0, units, "the units in use at the latest answer")
        self.unit = _kept("taught_unit", 0, units, "the unit that has learned since, if any")
        self.total = _kept("taught_total", *_total_range(memories), "the taught unit's earlier sum")
        self.members = [self.used, self.unit, self.total]

    @staticmethod
    def suits(memories: Memories) -> bool:
        """Tell whether a network's learning changes no more than this keeps."""
        parts = memories.network.parts
        return type(parts.decision) is VigilantSearch and type(parts.rule) is Resonance

    def keep(self, writer: Writer, taught: Value | None) -> None:
        """Note which unit is about to learn, if any."""
        writer.assign(self.used, _units_in_use(self._memories))
        writer.assign(self.unit, self.unit.high if taught is None else taught)
        if taught is not None:
            writer.assign(self.total, _total(writer, self._memories, taught))


def confidence(arithmetic: Arithmetic, lesson: Lesson | None = None) -> Confidence:
    """Return a detector's margin, a lone unit's distance from its threshold, or a winner's lead.

    With a `lesson`, it is that from before the lesson.
    """
    memories, writer = arithmetic.memories, Writer(Function("confidence", _ABOUT))
    parts = memories.network.parts
    is_resonant = isinstance(parts.decision, VigilantSearch)
    scores = _choices(writer, arithmetic, lesson) if is_resonant else _outputs(writer, memories)
    if isinstance(parts.decision, Alarm):
        result = _margin(writer, memories, scores)
    elif len(parts.units.outputs) == 1 and not parts.grows and hasattr(parts.decision, "threshold"):
        level = as_value(memories.field("decision", "threshold")) >> _dropped_bits(memories)
        result = abs(writer.named("excess", scores.of(constant(0)) - level))
    else:
        used = lesson.used.read() if lesson else _units_in_use(memories)
        result = _lead(writer, memories, scores, used)
    return Confidence(writer.returning(result, "confidence"), scores.span.frac)


def stored(measured: Confidence) -> tuple[Confidence, Storage]:
    """Return a confidence that only reads a member, and that member, for the steps to fill."""
    [result] = measured.function.results
    member = _kept("confidence", result.low, result.high, "that of the latest answer")
    measured.function.name = "measure_confidence"
    function = Writer(Function("confidence", _ABOUT)).returning(member.read(), "confidence")
    return Confidence(function, measured.frac), member


def _units_in_use(memories: Memories) -> Value:
    """Return how many units the last layer has now."""
    if not memories.network.parts.grows:
        return memories.sizes["UNITS"]
    return as_value(View.of(memories.field("units", "used")).at(constant(0)))


def _kept(name: str, low: int, high: int, comment: str) -> Storage:
    start = np.array(max(low, 0))
    return Storage(name, low, high, life=Life.SCRATCH, start=start, comment=comment)


def _total_range(memories: Memories) -> tuple[int, int]:
    weights = memories.field("units", "weights")
    return min(weights.low, 0) * weights.lengths[1], max(weights.high, 0) * weights.lengths[1]


def _total(writer: Writer, memories: Memories, unit: Value) -> Value:
    """Return the sum of a unit's weights."""
    weights = memories.field("units", "weights")
    total = writer.variable("total", *_total_range(memories), 0)
    with writer.count("k", weights.shape[1], "row") as k:
        writer.emit("add", weights.read(unit, k), to=[total])
    return total.read()


def _output_span(memories: Memories) -> Span:
    form: Any = memories.network.output_format
    return Span.of(form)


def _dropped_bits(memories: Memories) -> int:
    return max(_output_span(memories).magnitude.bit_length() - MOST_BITS, 0)


def _outputs(writer: Writer, memories: Memories) -> _Scores:
    outputs, dropped = View.of(memories.field("units", "outputs")), _dropped_bits(memories)
    frac, low, high = _output_span(memories)

    def output(unit: Value) -> Value:
        return writer.named("score", outputs.at(unit) >> dropped)

    return _Scores(output, Span(frac - dropped, low >> dropped, high >> dropped))


def _choices(writer: Writer, arithmetic: Arithmetic, lesson: Lesson | None) -> _Scores:
    """Return the scores overlap / (alpha + sum of weights), which the search never divides out."""
    memories = arithmetic.memories
    network, overlaps = memories.network, _outputs(writer, memories)
    weights, form = memories.field("units", "weights"), network.formats["weight"]
    weight_frac, width = Span.of(form).frac, weights.shape[1]  # type: ignore[arg-type]
    # Alpha may be finer than the weights, but its bits below these hardly change a quotient.
    finer = min(CHOICE_FRAC, MOST_BITS - 1 - (width.high << form.bits).bit_length())
    alpha = float(network.values("decision", "alpha")) * 2.0 ** (weight_frac + finer)
    frac = max(CHOICE_FRAC, overlaps.span.frac - weight_frac - finer)

    def choice(unit: Value) -> Value:
        total = _total(writer, memories, unit)
        if lesson:
            is_taught = equal(unit, lesson.unit.read())
            total = writer.named("earlier_total", select(is_taught, lesson.total.read(), total))
        norm = (total << finer) + min(round(alpha), 2 ** (MOST_BITS - 1))
        spans = Span(frac, 0, 0), overlaps.span, Span(weight_frac + finer, norm.low, norm.high)
        [exact] = writer.call(arithmetic.once(routines.divide, *spans), overlaps.of(unit), norm)
        return writer.named("choice", minimum(maximum(exact, 0), 2**frac))

    return _Scores(choice, Span(frac, 0, 2**frac))


def _margin(writer: Writer, memories: Memories, distances: _Scores) -> Value:
    """Return the threshold less the least distance. A remote sample's threshold is -1."""
    _, low, high = distances.span
    nearest = writer.variable("nearest", low, high, high)
    with writer.count("unit", memories.sizes["UNITS"]) as unit:
        writer.assign(nearest, minimum(nearest.read(), distances.of(unit)))
    allowed, remoteness = (
        View.of(memories.field(*place)).at(constant(0))
        for place in (("decision", "allowed"), ("units", "remoteness"))
    )
    return select(equal(remoteness, NEAR), allowed >> _dropped_bits(memories), -1) - nearest.read()


def _lead(writer: Writer, memories: Memories, scores: _Scores, used: Value) -> Value:
    """Return how far the best unit is ahead of the best of another class, or else of the worst."""
    network, (_, low, high) = memories.network, scores.span
    parts, count = network.parts, memories.sizes["UNITS"]
    least_wins = getattr(parts.decision, "least_wins", False)
    if least_wins:
        low, high = -high, -low
    labels = parts.fields(Labels) if network.blueprint.classes is not None else []
    classes = View.of(memories.field(*labels[0].place)) if labels else None
    best, rival = (writer.variable(name, low, high, low) for name in ("best", "rival"))
    worst = writer.variable("worst", low, high, high)
    leader = writer.variable("leader", 0, classes.memory.high if classes else count.high, 0)
    with writer.count("unit", used) as unit:
        score = -scores.of(unit) if least_wins else scores.of(unit)
        label = writer.named("label", classes.at(unit)) if classes else unit
        with writer.into(writer.emit("if", negated(equal(label, leader.read()))).body):
            writer.assign(rival, maximum(rival.read(), minimum(score, best.read())))
        with writer.into(writer.emit("if", less(best.read(), score)).body):
            writer.assign(best, score)
            writer.assign(leader, label)
        writer.assign(worst, minimum(worst.read(), score))
    second = writer.named("second", maximum(rival.read(), worst.read()))
    return maximum(writer.named("lead", best.read() - second), 0)

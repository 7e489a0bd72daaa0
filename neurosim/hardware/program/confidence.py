"""How sure the latest answer is, from the outputs that its step has left in working memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

from neurosim.equations.span import Span
from neurosim.hardware.program import routines
from neurosim.hardware.program.arithmetic import Arithmetic
from neurosim.hardware.program.memories import Memories
from neurosim.hardware.program.statements import Function, Writer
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
from neurosim.parts.fields import Labels
from neurosim.parts.novelty import NEAR, Alarm
from neurosim.parts.resonance import VigilantSearch

CHOICE_FRAC = 16
"""The fraction bits of an ART category's choice, which is a quotient."""
MOST_BITS = 61
"""Wider scores lose their last bits, so that a difference of two fits 64 bits."""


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


def confidence(arithmetic: Arithmetic) -> Confidence:
    """Return a detector's margin, a lone unit's distance from its threshold, or a winner's lead."""
    memories, writer = arithmetic.memories, Writer(Function("confidence", ""))
    parts = memories.network.parts
    is_resonant = isinstance(parts.decision, VigilantSearch)
    scores = _choices(writer, arithmetic) if is_resonant else _outputs(writer, memories)
    if isinstance(parts.decision, Alarm):
        result = _margin(writer, memories, scores)
    elif len(parts.units.outputs) == 1 and not parts.grows and hasattr(parts.decision, "threshold"):
        level = as_value(memories.field("decision", "threshold")) >> _dropped_bits(memories)
        result = abs(writer.named("excess", scores.of(constant(0)) - level))
    else:
        result = _lead(writer, memories, scores)
    return Confidence(writer.returning(result, "confidence"), scores.span.frac)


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


def _choices(writer: Writer, arithmetic: Arithmetic) -> _Scores:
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
        ends = min(weights.low, 0) * width.high, max(weights.high, 0) * width.high
        total = writer.variable("total", *ends, 0)
        with writer.count("k", width) as k:
            writer.emit("add", weights.read(unit, k), to=[total])
        norm = (total.read() << finer) + min(round(alpha), 2 ** (MOST_BITS - 1))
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


def _lead(writer: Writer, memories: Memories, scores: _Scores) -> Value:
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
    used = View.of(memories.field("units", "used")).at(constant(0)) if parts.grows else count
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

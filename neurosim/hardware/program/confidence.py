"""The function that tells how sure the latest answer was.

It works from the outputs that the step left in working memory, so it costs time only when called.
Each unit gets a *score*, which is its output, or in ART its choice value.
"""

from collections.abc import Callable
from typing import NamedTuple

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
_ABOUT = "Return how sure the latest answer was."


class Confidence(NamedTuple):
    """The function for the confidence, which has no parameters, and its result's fraction bits."""

    function: Function
    frac: int

    @property
    def bits(self) -> int:
        """The width of a signed word that holds the result."""
        [result] = self.function.results
        return 32 if max(-result.low, result.high) < 2**31 else 64


class _Scores(NamedTuple):
    """The units' scores: `of` writes the code for one unit's score, and `span` is their range."""

    of: Callable[[Value], Value]
    span: Span


class BeforeLearning:
    """What ART must remember from before a learning step, to give that step's confidence later.

    The step changes only one unit's weights, and may add a unit. So three numbers are enough, and
    the choice values, which take a division each, can wait until firmware asks for them.
    """

    def __init__(self, memories: Memories) -> None:
        self._memories, units = memories, memories.sizes["UNITS"].high
        self.used = _kept(
            "answering_units", 0, units, "how many units were in use at the latest answer"
        )
        self.unit = _kept(
            "taught_unit",
            0,
            units,
            f"the unit that the latest step taught; {units} after a prediction",
        )
        self.total = _kept(
            "taught_total",
            *_total_range(memories),
            "the sum of the taught unit's weights before the step",
        )
        self.members = [self.used, self.unit, self.total]

    @staticmethod
    def suits(memories: Memories) -> bool:
        """Tell whether a network has ART's own decision and rule, which change nothing else."""
        parts = memories.network.parts
        return type(parts.decision) is VigilantSearch and type(parts.rule) is Resonance

    def keep(self, writer: Writer, taught: Value | None) -> None:
        """Write what remembers the unit that is about to be `taught`, or that none is."""
        writer.assign(self.used, _units_in_use(self._memories))
        writer.assign(self.unit, self.unit.high if taught is None else taught)
        if taught is not None:
            writer.assign(self.total, _total(writer, self._memories, taught))


def confidence(arithmetic: Arithmetic, before: BeforeLearning | None = None) -> Confidence:
    """Write the function for a network's confidence.

    That is a novelty detector's margin, a lone unit's distance from its threshold, or else the
    winner's lead. With `before`, the function undoes the effect of the latest learning step.
    """
    memories, writer = arithmetic.memories, Writer(Function("confidence", _ABOUT))
    parts = memories.network.parts
    if isinstance(parts.decision, VigilantSearch):
        scores = _choices(writer, arithmetic, before)
    else:
        scores = _outputs(writer, memories)
    if isinstance(parts.decision, Alarm):
        result = _margin(writer, memories, scores)
    elif len(parts.units.outputs) == 1 and not parts.grows and hasattr(parts.decision, "threshold"):
        level = as_value(memories.field("decision", "threshold")) >> _dropped_bits(memories)
        result = abs(writer.named("excess", scores.of(constant(0)) - level))
    else:
        used = before.used.read() if before else _units_in_use(memories)
        result = _lead(writer, memories, scores, used)
    return Confidence(writer.returning(result, "confidence"), scores.span.frac)


def stored(measured: Confidence) -> tuple[Confidence, Storage]:
    """Return a confidence that only reads a member, and the member, which every step must fill."""
    [result] = measured.function.results
    member = _kept("confidence", result.low, result.high, "how sure the latest answer was")
    measured.function.name = "measure_confidence"
    function = Writer(Function("confidence", _ABOUT)).returning(member.read(), "confidence")
    return Confidence(function, measured.frac), member


def _units_in_use(memories: Memories) -> Value:
    """Return how many units the last layer has now."""
    if not memories.network.parts.grows:
        return memories.sizes["UNITS"]
    return as_value(View.of(memories.field("units", "used")).at(constant(0)))


def _kept(name: str, low: int, high: int, comment: str) -> Storage:
    """Return a new member of the state's working memory, which holds one number."""
    start = np.array(max(low, 0))
    return Storage(name, low, high, life=Life.SCRATCH, start=start, comment=comment)


def _total_range(memories: Memories) -> tuple[int, int]:
    """Return the least and the greatest sum that a unit's weights can have."""
    weights = memories.field("units", "weights")
    return min(weights.low, 0) * weights.lengths[1], max(weights.high, 0) * weights.lengths[1]


def _total(writer: Writer, memories: Memories, unit: Value) -> Value:
    """Return the sum of a unit's weights."""
    weights = memories.field("units", "weights")
    total = writer.variable("total", *_total_range(memories), 0)
    with writer.count("k", weights.shape[1], "row") as k:
        writer.emit("add", weights.read(unit, k), to=[total])
    return total.read()


def _dropped_bits(memories: Memories) -> int:
    """Return how many low bits the outputs must lose to fit `MOST_BITS`."""
    return max(memories.output_span.magnitude.bit_length() - MOST_BITS, 0)


def _outputs(writer: Writer, memories: Memories) -> _Scores:
    """Return the units' outputs as their scores."""
    outputs, dropped = View.of(memories.field("units", "outputs")), _dropped_bits(memories)
    frac, low, high = memories.output_span

    def output(unit: Value) -> Value:
        return writer.named("score", outputs.at(unit) >> dropped)

    return _Scores(output, Span(frac - dropped, low >> dropped, high >> dropped))


def _choices(writer: Writer, arithmetic: Arithmetic, before: BeforeLearning | None) -> _Scores:
    """Return ART's choice values, overlap / (alpha + sum of weights), as the scores.

    The search itself compares cross products, and so leaves no such quotients behind.
    """
    memories = arithmetic.memories
    network, overlaps = memories.network, _outputs(writer, memories)
    weights, weight_format = memories.field("units", "weights"), memories.formats["weight"]
    weight_frac, width = weight_format.point, weights.shape[1]
    # Alpha may be finer than the weights, but its bits below these hardly change a quotient.
    finer = min(CHOICE_FRAC, MOST_BITS - 1 - (width.high << weight_format.bits).bit_length())
    alpha = float(network.values("decision", "alpha")) * 2.0 ** (weight_frac + finer)
    frac = max(CHOICE_FRAC, overlaps.span.frac - weight_frac - finer)

    def choice(unit: Value) -> Value:
        total = _total(writer, memories, unit)
        if before:
            is_taught = equal(unit, before.unit.read())
            total = writer.named("earlier_total", select(is_taught, before.total.read(), total))
        norm = (total << finer) + min(round(alpha), 2 ** (MOST_BITS - 1))
        spans = Span(frac, 0, 0), overlaps.span, Span(weight_frac + finer, norm.low, norm.high)
        [exact] = writer.call(arithmetic.once(routines.divide, *spans), overlaps.of(unit), norm)
        return writer.named("choice", minimum(maximum(exact, 0), 2**frac))

    return _Scores(choice, Span(frac, 0, 2**frac))


def _margin(writer: Writer, memories: Memories, distances: _Scores) -> Value:
    """Return a novelty detector's threshold minus the distance to its nearest prototype.

    A sample far outside the input's range is novel whatever its distance, so its threshold is -1.
    """
    _, low, high = distances.span
    nearest = writer.variable("nearest", low, high, high)
    with writer.count("unit", memories.sizes["UNITS"]) as unit:
        writer.assign(nearest, minimum(nearest.read(), distances.of(unit)))
    allowed = View.of(memories.field("decision", "allowed")).at(constant(0))
    remoteness = View.of(memories.field("units", "remoteness")).at(constant(0))
    return select(equal(remoteness, NEAR), allowed >> _dropped_bits(memories), -1) - nearest.read()


def _lead(writer: Writer, memories: Memories, scores: _Scores, used: Value) -> Value:
    """Return how far the best unit is ahead of the best unit of another class.

    Without labels, each unit is a class of its own. If there is no other class, this is the lead
    over the worst unit.
    """
    network, (_, low, high) = memories.network, scores.span
    parts, count = network.parts, memories.sizes["UNITS"]
    least_wins = getattr(parts.decision, "least_wins", False)
    if least_wins:
        low, high = -high, -low
    labels = parts.fields(Labels) if network.blueprint.classes is not None else []
    classes = View.of(memories.field(*labels[0].place)) if labels else None
    best = writer.variable("best", low, high, low)
    best_other = writer.variable("best_other", low, high, low)
    worst = writer.variable("worst", low, high, high)
    leader = writer.variable("leader", 0, classes.memory.high if classes else count.high, 0)
    with writer.count("unit", used) as unit:
        score = -scores.of(unit) if least_wins else scores.of(unit)
        label = writer.named("label", classes.at(unit)) if classes else unit
        with writer.when(negated(equal(label, leader.read()))):
            writer.assign(best_other, maximum(best_other.read(), minimum(score, best.read())))
        with writer.when(less(best.read(), score)):
            writer.assign(best, score)
            writer.assign(leader, label)
        writer.assign(worst, minimum(worst.read(), score))
    second = writer.named("second", maximum(best_other.read(), worst.read()))
    return maximum(writer.named("lead", best.read() - second), 0)

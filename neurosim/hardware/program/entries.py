"""The functions that users of an export call, and so the order of the work within a step.

A step runs the layers forward, decides on its answer, and then, if it learns, applies the rule and
passes the errors back. The work itself comes from the parts' methods.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosim.equations.span import Span
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.hardware.program.calls import Calls
from neurosim.hardware.program.confidence import BeforeLearning, Confidence, confidence, stored
from neurosim.hardware.program.expressions import number
from neurosim.hardware.program.memories import Memories
from neurosim.hardware.program.pruning import prune
from neurosim.hardware.program.recall import Backup, changed_by_predicting, depends_on_target
from neurosim.hardware.program.stalls import StallWatch
from neurosim.hardware.program.statements import (
    Function,
    Statement,
    Storage,
    Writer,
    called_by,
    changed_by,
    reads,
    writes,
)
from neurosim.hardware.program.values import Value, constant, equal, less, negated, truth
from neurosim.hardware.program.views import PartName, View
from neurosim.parts.fields import RECALL, Labels, Life

LEARNING = "learning"
"""The ``detail`` of the ``if`` that holds all the learning of a step."""
_UNITS = PartName("units")


class _WrittenStep(NamedTuple):
    """A step's function, how many of its statements give the answer, and those that learn."""

    function: Function
    answered: int
    learning: list[Statement]

    @contextmanager
    def after_answer(self) -> Iterator[Writer]:
        """Yield a writer for statements that run after the answer is known, and before learning."""
        writer = Writer(Function("", ""))
        yield writer
        self.function.body[self.answered : self.answered] = writer.body


class Entries:
    """One translation of a network's steps. `Program` describes the parameters and attributes.

    Parameters
    ----------
    memories : Memories
    learning_rate : float or None
        The rate at the export, or None to leave learning out.
    one_entry, reports : bool

    Attributes
    ----------
    functions : list of Function
        The entries.
    calls : Calls
        Holds the functions that the entries call.
    """

    def __init__(
        self, memories: Memories, learning_rate: float | None, one_entry: bool, reports: bool
    ) -> None:
        self._memories, self._parts = memories, memories.network.parts
        blueprint = memories.network.blueprint
        self._classes = 0 if blueprint.classes is None else len(blueprint.classes)
        self._is_regressor = bool(blueprint.target_range)
        learns, has_batches = learning_rate is not None, "end_batch" in dir(self._parts.rule)
        has_confidence = reports and not self._is_regressor

        self.calls = Calls(memories)
        self.kept: list[Storage] = []
        self.decides_again = False
        self.rate: Storage | None = None
        self.rate_bits = 0
        if learning_rate is not None:
            self.rate, self.rate_bits = _rate_member(learning_rate, memories.formats["rate"])
        self.stalls: StallWatch | None = None
        if learns and self._classes and not one_entry:
            self.stalls = StallWatch(holds_updates=has_batches)
            self.calls.arithmetic.changed = self.stalls.changed
        self._before: BeforeLearning | None = None
        if has_confidence and learns and BeforeLearning.suits(memories):
            self._before = BeforeLearning(memories)

        steps = self._steps(learns, one_entry)
        self.functions = [step.function for step in steps]
        if learns and has_batches and not one_entry:
            self.functions += self._end_batch()
        self.confidence = self._lasting_confidence(steps) if has_confidence else None
        if self.confidence:
            self.functions.append(self.confidence.function)

    def _steps(self, learns: bool, one_entry: bool) -> list[_WrittenStep]:
        """Write ``predict`` and ``learn``, or else one ``step`` that does both."""
        last_target = max(self._classes - 1, 0)  # Without classes, the target 0 means "learn".
        if one_entry:
            return [self._step("step", RECALL, last_target if learns else RECALL)]
        steps = [self._step("predict", RECALL, RECALL)]
        if learns:
            steps.append(self._step("learn", 0, last_target))
        return steps

    def _step(self, name: str, least: int, most: int) -> _WrittenStep:
        """Write a step for targets from `least` to `most`. The target `RECALL` only predicts."""
        may_predict, may_learn = least == RECALL, most != RECALL
        writer = Writer(Function(name, "", [sample_parameter(self._memories)]))
        target = constant(least)
        if least < most:
            target = writer.parameter("duty" if self._is_regressor else "target", least, most)
        wanted = target.within(0, most)
        if self._is_regressor and may_learn:
            _, low, high = Span.of(self._memories.formats["target"])
            wanted = writer.parameter("target", low, high, "target")
        inputs = self._forward(writer)

        self.decides_again = may_learn and depends_on_target(self._memories, most)
        changing = changed_by_predicting(self._memories, writer.body) if self.decides_again else []
        backups = [Backup.of(writer, memory) for memory in changing]
        self.kept += [backup.copy for backup in backups if backup.copy.life]
        winner = taught = self._decide(writer, "winner", constant(RECALL))
        learning: list[Statement] = []
        with writer.into(learning):
            for backup in backups:
                backup.restore(writer)
            if self.decides_again:
                taught = self._decide(writer, "taught", target.within(0, most))
            if may_learn:
                self._learn(writer, inputs, taught, wanted)

        answer = writer.named("answer", self._answer(winner))
        if may_predict:
            self._restore_generators(writer, is_prediction=less(target, 0))
        answered = len(writer.body)
        if not may_predict:
            writer.body += learning
        elif may_learn:
            writer.emit("if", less(RECALL, target), body=learning, detail=LEARNING)
        return _WrittenStep(writer.returning(answer, "answer"), answered, learning)

    def _forward(self, writer: Writer) -> dict[str, View]:
        """Let each layer respond in turn, and return the row of inputs that each layer takes."""
        sample = View.of(writer.function.parameters[0])
        row = self.calls.method(writer, "inputs", "present", sample)
        inputs = {}
        for layer in self._parts.layer_names:
            inputs[layer] = row
            self.calls.method(writer, layer, "respond", row)
            if layer != "units":
                row = View.of(self._memories.field(layer, "outputs"))
        return inputs

    def _decide(self, writer: Writer, name: str, target: Value) -> Value:
        """Call the decision logic, and return its winner in a variable of the given name."""
        return writer.named(name, self.calls.method(writer, "decision", "decide", _UNITS, target))

    def _answer(self, winner: Value) -> Value:
        """Return a regressor's output, or else the winner's class, or else the winner itself."""
        if self._is_regressor:
            return number(self._memories.field("units", "outputs").read(constant(0)))
        labels = self._parts.fields(Labels) if self._classes else []
        if not labels:
            return winner
        return number(View.of(self._memories.field(*labels[0].place)).at(winner))

    def _learn(self, writer: Writer, inputs: dict[str, View], winner: Value, target: Value) -> None:
        """Apply the learning rule, pass its errors back, and count towards a stall."""
        assert self.rate is not None
        if self._before:
            self._before.keep(writer, winner)
        rate = self.calls.arithmetic.cast(writer, "rate", self.rate.read(), self.rate_bits)
        if self.stalls:
            writer.assign(self.stalls.changed, 0)
        arguments = _UNITS, inputs["units"], winner, target, rate
        updated = self.calls.method(writer, "rule", "learn", *arguments)
        self._backward(writer, inputs, updated, rate)
        if self.stalls:
            is_wrong = negated(equal(self._answer(winner), target))
            self.stalls.count(writer, is_wrong, is_applied=truth(updated or constant(1)))

    def _backward(
        self, writer: Writer, inputs: dict[str, View], updated: Value, rate: Value
    ) -> None:
        """If the rule has `updated`, let each hidden layer that is not frozen learn, last first."""
        learning = self._parts.layer_names[len(self._memories.frozen) : -1]
        if not (learning and updated.high):
            return
        with writer.when(updated):
            for following, layer in pairwise(["rule", *reversed(learning)]):
                errors = View.of(self._memories.field(following, "input_errors"))
                self.calls.method(writer, layer, "learn_from", inputs[layer], errors, rate)

    def _restore_generators(self, writer: Writer, is_prediction: Value) -> None:
        """Make a prediction leave the generators as it found them, as it does in the simulator."""
        written = {target for each in called_by([writer.function]) for target in writes(each.body)}
        for generator in self._memories.made.values():
            if generator in written and generator.origin[0] == "generator":
                _, signal = generator.origin
                saving: list[Statement] = []
                with writer.into(saving):
                    before = writer.named(f"{signal}_before", generator.read())
                writer.body[:0] = saving
                with writer.when(is_prediction):
                    writer.assign(generator, before)

    def _end_batch(self) -> list[Function]:
        """Return the entry that applies an unfinished batch, or none if batches have one row."""
        writer = Writer(Function("end_batch", ""))
        self.calls.method(writer, "rule", "end_batch", _UNITS)
        prune([writer.function])
        if not writer.body:
            return []
        if self.stalls:
            self.stalls.count(writer, is_wrong=constant(0), is_applied=constant(1))
        return [writer.function]

    def _lasting_confidence(self, steps: list[_WrittenStep]) -> Confidence:
        """Return a confidence that is still that of the answer after the step has learned."""
        measured = confidence(self.calls.arithmetic, self._before)
        if self._before:
            self.kept += self._before.members
            with steps[0].after_answer() as writer:
                self._before.keep(writer, None)
            return measured
        if reads(measured.function.body).isdisjoint(changed_by(steps[-1].learning)):
            return measured
        # Learning overwrites what the confidence comes from, so each step has to store it first.
        lasting, member = stored(measured)
        self.kept.append(member)
        for step in steps:
            with step.after_answer() as writer:
                writer.assign(member, *writer.call(measured.function))
        return lasting


def sample_parameter(memories: Memories) -> Storage:
    """Return a new parameter for the input codes of one sample."""
    _, low, high = Span.of(memories.formats["input"])
    return Storage("sample", low, high, "input", (memories.sizes["FEATURES"],))


def _rate_member(rate: float, rate_format: Fixed) -> tuple[Storage, int]:
    """Return the member of the state that holds the learning rate, and its fraction bits."""
    span = Span.of(rate_format)
    if rate_format.rounding in GENERATORS:
        # Each step rounds the rate afresh, so it keeps as many further bits as a random draw has.
        span, signal = span.at(rate_format.point + DRAW_BITS), ""
        code = math.floor(Fraction(rate) * Fraction(2) ** span.frac)
        span = Span.union([span, Span(span.frac, code, code)])
        if span.magnitude >= 2**63:
            raise ValueError(
                f"learning_rate={rate:g} is far beyond the range of the signal rate "
                f"({rate_format}): lower the rate, or give that signal a wider format"
            )
    else:
        signal, code = "rate", int(rate_format.encode(rate))
    start = np.array(code, np.int64)
    member = Storage("learning_rate", span.low, span.high, signal, life=Life.STATE, start=start)
    member.comment = f"the rate times 2^{span.frac}; the exported rate is {rate:g}"
    return member, span.frac

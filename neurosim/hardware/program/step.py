"""The order of a step, and all else that makes a fitted model one program."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.span import Span
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.hardware.program.bounds import Bounds
from neurosim.hardware.program.calls import Calls
from neurosim.hardware.program.confidence import (
    Confidence,
    Lesson,
    confidence,
    stored,
)
from neurosim.hardware.program.encoding import encoder
from neurosim.hardware.program.memories import Memories, UnsupportedError
from neurosim.hardware.program.pruning import prune
from neurosim.hardware.program.readings import reading_powers
from neurosim.hardware.program.recall import Backup, disturbed, heeds_target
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
from neurosim.hardware.program.values import (
    Value,
    constant,
    equal,
    less,
    negated,
    truth,
)
from neurosim.hardware.program.views import Layer, View
from neurosim.hardware.program.window import WindowProgram, window_program
from neurosim.learners.online import OnlineLearner
from neurosim.learners.traced import TRACED
from neurosim.network.growth import resized
from neurosim.network.network import Network
from neurosim.parts.fields import RECALL, Labels, Learned, Life
from neurosim.parts.inputs import DelayLineUnits, InputUnits
from neurosim.parts.layers import IdealWeights
from neurosim.stages import delay
from neurosim.stages.window import Window
from neurosim.training import parameters

MOST_WEIGHTS = 1_000_000
LEARNING = "learning"
"""The detail of the ``if`` that holds the learning of a step."""


class _Step(NamedTuple):
    """An entry, how many of its statements come before any learning, and those that learn."""

    function: Function
    answered: int
    learning: list[Statement]

    @contextmanager
    def behind_answer(self) -> Iterator[Writer]:
        """Add statements meanwhile that run once the answer is known, and before any learning."""
        writer = Writer(Function("", ""))
        yield writer
        self.function.body[self.answered : self.answered] = writer.body


class Program:
    """A fitted fixed-point model, as functions on whole numbers.

    Parameters
    ----------
    model : Learner
    capacity : int, optional
        For how many units a layer that grows has room.
    learn : bool, default True
        Whether to include learning, if the model learns sample by sample.
    one_entry : bool, default False
        Whether to make one ``step``, which only predicts for a negative target, in place of
        ``predict`` and ``learn``. A regressor's takes its real target behind that one.
    encodes : bool, default False
        Whether to add ``encode``, or with a window to have ``push`` encode its features.
    reports : bool, default True
        Whether to add ``confidence``, which tells after a step how sure its answer was.

    Attributes
    ----------
    network : Network
        A copy, with all the room that the hardware has.
    entries : dict of str to Function
        Each takes a sample and any target, and returns the answer of a prediction, even if it goes
        on to learn. There may also be ``confidence``, ``end_batch`` and ``encode``, or
        in place of that a window's ``push`` and ``restart``.
    stage : Window, DelayLine or None
        The model's.
    window : WindowProgram or None
        Its window, unless there is only `one_entry`.
    encodes : bool
        Whether there is code that gives the input codes.
    functions : list of Function
        All of them, each after those that it calls.
    state, scratch, tables : list of Storage
        What lasts from step to step, working memory, and constant arrays.
    decides_again : bool
        Whether a step that learns decides twice: for its answer, and then with the target.
    kept : list of Storage
        Further working memory, for what a step must remember of its answer while it learns.
    confidence : Confidence or None
    is_constant : bool
        Whether all weights are among the `tables`, as after ``with_constant_weights``.
    is_real, takes_target : bool
        Whether targets and answers are real values, and whether there are targets at all.
    stalls : StallWatch or None
        What tells firmware that learning has stalled.
    reading_powers : list of int
        ``encode`` takes each feature's reading times ten to this power.
    encoding_error : int
        By how many codes ``encode`` may differ from the simulator.
    equations : list of (Equation, Function)
    frozen : tuple of str
        The hidden layers whose weights and biases are among the `tables`.
    rate : Storage or None
        The learning rate, which has `rate_bits` fraction bits.
    uses_rate : bool
        Whether learning reads it. Fast learning in ART does not.
    """

    def __init__(
        self,
        model: Any,
        capacity: int | None = None,
        learn: bool = True,
        one_entry: bool = False,
        encodes: bool = False,
        reports: bool = True,
    ) -> None:
        self.model, self.network = model, _with_room(model, capacity)
        self.stage = getattr(model, "stage_", None)
        self.is_constant = _has_constant_weights(model)
        can_learn = isinstance(model, OnlineLearner) and not self.is_constant
        self.learns = parameters.flag("learn", learn) and can_learn
        classes = self.network.blueprint.classes
        self.classes = [] if classes is None else classes.tolist()
        self.is_real = bool(self.network.blueprint.target_range)
        self.takes_target = bool(self.classes) or self.is_real
        self.formats: dict[str, Any] = self.network.formats
        self.rate: Storage | None
        self.window: WindowProgram | None
        self.confidence: Confidence | None
        self.kept: list[Storage]
        self._lesson: Lesson | None
        self.state: list[Storage] = []
        self.scratch: list[Storage] = []
        self.tables: list[Storage] = []
        bounds = Bounds()
        bounds.changed = True
        while bounds.changed:
            bounds.changed = False
            self._calls = Calls(memories := Memories(self.network, bounds))
            self.rate, self.rate_bits = self._rate() if self.learns else (None, 0)
            watches = self.learns and self.classes and not one_entry
            self.stalls = self._watch() if watches else None
            try:
                self.entries = {entry.name: entry for entry in self._entries(one_entry, reports)}
            except UnsupportedError as error:
                raise ValueError(f"{type(model).__name__} cannot be exported: {error}") from None
        self._add_front_end(encodes, has_window=isinstance(self.stage, Window) and not one_entry)
        self.equations = self._calls.equations
        prune(list(self.entries.values()))
        self.functions, self.sizes = called_by(self.entries.values()), memories.sizes
        self.frozen = memories.frozen
        self._sort_out(memories)
        self.uses_rate = any(self.rate in reads(function.body) for function in self.functions)
        if self.rate and not self.uses_rate:  # It keeps its place, for the layout of dumps.
            self.rate.name, self.rate.comment = "unused", "this rule takes no learning rate"

    @property
    def output_span(self) -> Span:
        """The codes of the units' outputs."""
        return Span.of(cast(Any, self.network.output_format))

    def forget(self, writer: Writer) -> None:
        """Clear the working registers, which may vouch for results from the state as it was."""
        for memory in self.scratch:
            if not memory.shape:
                writer.assign(memory, 0)

    def _add_front_end(self, encodes: bool, has_window: bool) -> None:
        """Add the entries that lead from readings to a sample."""
        stage: Any = self.stage
        if has_window:  # Its features are whole numbers.
            self.reading_powers = [0] * len(stage.columns_)
        else:
            self.reading_powers = reading_powers(self.model, self.network)
        arithmetic, sample = self._calls.arithmetic, self._sample()
        made = encoder(arithmetic, sample, self.reading_powers) if encodes else None
        encode, self.encoding_error = made or (None, 0)
        self.encodes, self.window = encode is not None, None
        if has_window:
            self.window = window_program(stage, self._calls.memories, encode, self._sample())
            self.entries |= self.window.entries
        elif encode:
            self.entries["encode"] = encode

    def _entries(self, one_entry: bool, reports: bool) -> list[Function]:
        last, memories = max(len(self.classes), 1) - 1, self._calls.memories
        self.confidence, self.kept, self._lesson = None, [], None
        has_confidence = reports and not self.is_real
        if has_confidence and self.learns and Lesson.suits(memories):
            self._lesson = Lesson(memories)
        if one_entry:
            steps = [self._step("step", RECALL, last if self.learns else RECALL)]
        else:
            steps = [self._step("predict", RECALL, RECALL)]
            if self.learns:
                steps.append(self._step("learn", 0, last))
        entries = [step.function for step in steps]
        if self.learns and not one_entry and self._has_batches:
            entries += self._end_batch()
        if has_confidence:
            self.confidence = self._lasting_confidence(steps)
            entries.append(self.confidence.function)
        return entries

    def _lasting_confidence(self, steps: list[_Step]) -> Confidence:
        """Return a confidence that is still the answer's after the step has learned."""
        measured = confidence(self._calls.arithmetic, self._lesson)
        if self._lesson:
            self.kept += self._lesson.members
            with steps[0].behind_answer() as writer:
                self._lesson.keep(writer, None)
            return measured
        sources = reads(measured.function.body)
        if sources.isdisjoint(changed_by(steps[-1].learning)):
            return measured
        lasting, member = stored(measured)
        self.kept.append(member)
        for step in steps:
            with step.behind_answer() as writer:
                writer.assign(member, *writer.call(measured.function))
        return lasting

    def _sample(self) -> Storage:
        form, width = self.formats["input"], self._calls.memories.sizes["FEATURES"]
        return Storage("sample", form.min_code, form.max_code, "input", (width,))

    def _watch(self) -> StallWatch:
        watch = StallWatch(holds_updates=self._has_batches)
        self._calls.arithmetic.changed = watch.changed
        return watch

    @property
    def _has_batches(self) -> bool:
        return "end_batch" in dir(self.network.parts.rule)

    def _end_batch(self) -> list[Function]:
        """Return the entry that applies held updates, if the rule ever holds any."""
        writer = Writer(Function("end_batch", ""))
        self._calls.method(writer, "rule", "end_batch", _UNITS)
        prune([writer.function])
        if not writer.body:
            return []
        if self.stalls:
            self.stalls.count(writer, is_wrong=constant(0), is_applied=constant(1))
        return [writer.function]

    def _step(self, name: str, least: int, most: int) -> _Step:
        """Return a step for targets in some range."""
        writer, memories = Writer(Function(name, "", [self._sample()])), self._calls.memories
        target = constant(least)
        if least < most:
            target = writer.parameter("duty" if self.is_real else "target", least, most)
        wanted = target.within(0, most)
        if self.is_real and most >= 0:
            _, low, high = Span.of(self.formats["target"])
            wanted = writer.parameter("target", low, high, "target")
        seen = self._forward(writer)

        decides_again = self.decides_again = most >= 0 and heeds_target(memories, most)
        changing = disturbed(memories, writer.body) if decides_again else []
        backups = [Backup.of(writer, memory) for memory in changing]
        self.kept += [backup.copy for backup in backups if backup.copy.life]
        winner = taught = self._decide(writer, "winner", constant(RECALL))
        learning: list[Statement] = []
        with writer.into(learning):
            for backup in backups:
                backup.restore(writer)
            if decides_again:
                taught = self._decide(writer, "taught", target.within(0, most))
            if most >= 0:
                self._learn(writer, seen, taught, wanted)

        answer = writer.named("answer", self._answer(winner))
        if least < 0:
            self._rewind(writer, less(target, 0))
        answered = len(writer.body)
        if least >= 0:
            writer.body += learning
        elif most >= 0:
            writer.emit("if", less(RECALL, target), body=learning, detail=LEARNING)
        return _Step(writer.returning(answer, "answer"), answered, learning)

    def _decide(self, writer: Writer, name: str, target: Value) -> Value:
        return writer.named(name, self._calls.method(writer, "decision", "decide", _UNITS, target))

    def _answer(self, winner: Value) -> Value:
        """Return a regressor's output, or what a winner stands for."""
        memories = self._calls.memories
        if self.is_real:
            return cast(Value, memories.field("units", "outputs").read(constant(0)))
        labels = self.network.parts.fields(Labels) if self.classes else []
        return View.of(memories.field(*labels[0].place)).at(winner) if labels else winner

    def _learn(self, writer: Writer, seen: dict[str, View], winner: Value, target: Value) -> None:
        if self._lesson:
            self._lesson.keep(writer, winner)
        rate = self._step_rate(writer)
        if self.stalls:
            writer.assign(self.stalls.changed, 0)
        given = _UNITS, seen["units"], winner, target, rate
        updated = self._calls.method(writer, "rule", "learn", *given)
        self._backward(writer, seen, updated, rate)
        if self.stalls:
            is_wrong = negated(equal(self._answer(winner), target))
            self.stalls.count(writer, is_wrong, is_applied=truth(updated or constant(1)))

    def _forward(self, writer: Writer) -> dict[str, View]:
        """Let each layer respond in turn, and return what each of them sees."""
        x = self._calls.method(writer, "inputs", "present", View.of(writer.function.parameters[0]))
        seen = {}
        for layer in self.network.parts.layer_names:
            seen[layer] = x
            self._calls.method(writer, layer, "respond", x)
            if layer != "units":
                x = View.of(self._calls.memories.field(layer, "outputs"))
        return seen

    def _backward(self, writer: Writer, seen: dict[str, View], updated: Any, rate: Value) -> None:
        """After an update, let the hidden layers learn that are not frozen, the last one first."""
        memories = self._calls.memories
        learning = self.network.parts.layer_names[len(memories.frozen) : -1]
        if not (learning and updated.high):
            return
        with writer.into(writer.body if updated.low else writer.emit("if", updated).body):
            for following, layer in pairwise(["rule", *reversed(learning)]):
                errors = View.of(memories.field(following, "input_errors"))
                self._calls.method(writer, layer, "learn_from", seen[layer], errors, rate)

    def _rewind(self, writer: Writer, predicts: Value) -> None:
        """Let a prediction leave the generators as it found them."""
        written = {target for each in called_by([writer.function]) for target in writes(each.body)}
        for generator in self._calls.memories.made.values():
            if generator in written and generator.origin[0] == "generator":
                first: list[Statement] = []
                with writer.into(first):
                    before = writer.named(f"{generator.origin[1]}_before", generator.read())
                writer.body[:0] = first
                with writer.into(writer.body if predicts.low else writer.emit("if", predicts).body):
                    writer.assign(generator, before)

    def _rate(self) -> tuple[Storage, int]:
        form, rate = self.formats["rate"], self.model.stream_rate
        span, code, signal = Span.of(form), None, "rate"
        if form.rounding in GENERATORS:
            # Each step rounds it afresh, from as many further bits as a draw can carry out of.
            span, signal = span.at(form.point + DRAW_BITS), ""
            code = math.floor(Fraction(rate) * Fraction(2) ** span.frac)
            span = Span.union([span, Span(span.frac, code, code)])
            if span.magnitude >= 2**63:
                raise ValueError(f"learning_rate={rate:g} is far beyond rate ({form})")
        start = np.array(form.encode(rate) if code is None else code, np.int64)
        held = Storage("learning_rate", span.low, span.high, signal, (), Life.STATE, start)
        held.comment = f"{rate:g}, with {span.frac} fraction bits"
        return held, span.frac

    def _step_rate(self, writer: Writer) -> Value:
        assert self.rate is not None
        return self._calls.arithmetic.cast(writer, "rate", self.rate.read(), self.rate_bits)

    def _sort_out(self, memories: Memories) -> None:
        """Tell the state from tables, such as labels, that this program never writes."""
        bodies = [each for function in self.functions for each in function.body]
        used, written = reads(bodies) | writes(bodies), writes(bodies) | memories.written
        for memory in (each for each in memories.made.values() if each in used):
            if memory.life is Life.STATE and memory not in written and not self._is_learned(memory):
                memory.life = Life.CONSTANT
            lists = {Life.STATE: self.state, Life.SCRATCH: self.scratch, Life.CONSTANT: self.tables}
            lists[memory.life or Life.CONSTANT].append(memory)

    def _is_learned(self, memory: Storage) -> bool:
        if self.is_constant:
            return False
        layer, name = memory.origin
        kind = self.network.parts.field(layer, name).kind
        return isinstance(kind, Learned) or (layer == "units" and self.network.parts.grows)


_UNITS = Layer("units")


def _has_constant_weights(model: Any) -> bool:
    return bool(getattr(model, "constant_weights_", False))


def _with_room(model: Any, capacity: int | None) -> Network:
    """Refuse a model that hardware cannot hold, and return its network with room to grow."""
    if isinstance(model, TRACED):
        raise ValueError("TRACED cannot be exported, as it needs a floating-point coprocessor")
    check_is_fitted(model)
    network = model.working_copy()
    if not network.datapath.fixed:
        raise ValueError(
            "only a fixed-point model can be exported: train it with --precision (precision=), or "
            "round it with with_precision"
        )
    devices = network.parts.device, *network.parts.hidden_devices
    if network.stuck or not all(isinstance(device, IdealWeights) for device in devices):
        raise ValueError(
            "a model with a device or stuck bits cannot be exported, as digital memory has "
            "neither: train it with device=None"
        )
    units, width = network.parts.units.weights.shape
    if network.parts.grows:
        usual = getattr(model, "capacity_", None) or model.get_params().get("max_categories")
        usual = units if _has_constant_weights(model) else usual or max(2 * units, 16)
        units = parameters.count("capacity", usual if capacity is None else capacity, least=units)
    elif capacity is not None:
        raise ValueError("capacity is for the ART learners, whose memory grows")
    room = (units - len(network.parts.units.weights)) * width
    if network.weight_count + room > MOST_WEIGHTS:
        raise ValueError(f"a model of more than {MOST_WEIGHTS:,} weights cannot be exported")
    if network.parts.grows:
        roomy = resized(network.parts.units, units)._replace(limit=units)
        network.parts = network.parts._replace(units=roomy)
    if isinstance(line := getattr(model, "stage_", None), delay.DelayLine):
        if not isinstance(network.parts.inputs, InputUnits):
            raise ValueError(
                f"{type(model).__name__} has no room for a delay line before its inputs"
            )
        scaler = network.blueprint.scaler.of_one_column()
        silence = network.datapath.copy().load("input", scaler(np.zeros((line.taps, 1))).ravel())
        network.parts = network.parts._replace(inputs=DelayLineUnits(1, silence))
        network.blueprint = replace(network.blueprint, scaler=scaler)
    return network

"""A network before it has a precision, and what is known about the ranges of its signals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple, cast

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import Equation, in_use, signals_of
from neurosim.equations.resolve import Bound, Expectations, Range, place
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside, role_of
from neurosim.formats.precision import Precision, Request, names_signal, read_precision
from neurosim.network.feed import cast_input, cast_target
from neurosim.network.loop import cast_rate
from neurosim.network.scaling import Scaler
from neurosim.network.table_devices import TableDevices
from neurosim.parts.fields import Additions, Constant, Learned, Observed, Statistic
from neurosim.parts.format_roles import SigmoidTable
from neurosim.parts.layers import Parts, Place
from neurosim.parts.usage import Equations, equations_of

RESIDUE = 2**-40
"""A bias below this share of the weights is taken for float64's rounding error on zero."""
OFFSET_BITS = 8
"""How many more bits than its weights a bias may get, if ``precision=`` does not name it.

A regressor's bias always gets them, since it must hold the offset of the targets.
"""
MOST_BITS = 32
"""A bias is never widened beyond this word length."""


class _AllEquations(NamedTuple):
    """The equations of a whole network, the signals of those in use, and the signals of all."""

    equations: Equations
    used_signals: list[str]
    known_signals: list[str]


def range_of(values: np.ndarray | float) -> Range:
    """Return the least and the greatest of some values."""
    array = np.asarray(values)
    return Range(float(array.item(array.argmin())), float(array.item(array.argmax())))


@dataclass(frozen=True)
class Blueprint:
    """Everything from which a `Network` is built, except the precision.

    Attributes
    ----------
    parts : Parts
        The parts, which hold their starting values as real numbers.
    scaler : Scaler
        The scale that is applied to raw readings.
    learning_rate : float or None
        The highest learning rate that training will use, or None for a rule without a rate.
    seed : int
        The seed of the generators for stochastic rounding.
    classes : ndarray or None
        The labels of a classifier. Within the network, a class is a position in this array.
    declared : mapping of str to Bound
        The ranges of any signals that the learner has worked out from the data itself.
    target_range : Range or None
        The range of the first training targets of a regressor, and None for other learners.
    table_devices : mapping of Place to DeviceWeights
        The devices that hold any learned tables other than the weights of a layer.
    """

    parts: Parts
    scaler: Scaler
    learning_rate: float | None
    seed: int
    classes: np.ndarray | None
    declared: Mapping[str, Bound] = field(default_factory=dict)
    target_range: Range | None = None
    table_devices: TableDevices = field(default_factory=dict)

    @cached_property
    def answering(self) -> dict[str, Equations]:
        """The equations up to the decision, by the name of their part, in the order of a step."""
        listed = {"inputs": self._equations_of("inputs")}
        listed |= {name: self._equations_of(name, "respond") for name in self._hidden}
        return listed | {name: self._equations_of(name) for name in ("units", "decision")}

    @cached_property
    def learning(self) -> dict[str, Equations]:
        """The equations that compute and apply the updates, by the name of their part."""
        listed = {"rule": self._equations_of("rule")}
        return listed | {
            name: self._equations_of(name, "learn_from") for name in self._hidden[::-1]
        }

    @cached_property
    def settling(self) -> dict[str, Equations]:
        """The equations of the devices that hold the weights, by the name of their part."""
        devices = [name for name in self.parts.names if name.endswith("device")]
        return {name: self._equations_of(name) for name in devices}

    @property
    def forward(self) -> list[Equation]:
        """The equations in use up to the decision."""
        return [equation for listed in self.answering.values() for equation in in_use(listed)]

    @property
    def _hidden(self) -> tuple[str, ...]:
        return self.parts.layer_names[:-1]

    def _equations_of(self, name: str, method: str = "") -> Equations:
        """Return the equations of one part or one of its methods, with full signal names."""
        listed = equations_of(self.parts.part(name), self.parts.units, method)
        if not self.parts.hidden:
            return listed
        scope = self.parts.scope_of(name)
        return {equation.within(scope): used for equation, used in listed.items()}

    @cached_property
    def _all(self) -> _AllEquations:
        listed = [{cast_input: True}, *self.answering.values()]
        if self.target_range:
            listed.append({cast_target: True})
        listed.append({cast_rate: self.learning_rate is not None})
        listed += [*self.learning.values(), *self.settling.values()]
        return _merged(*[entry for part in listed for entry in part.items()])

    @property
    def equations(self) -> Equations:
        """The equations of the loop and of all parts, in the order of a step."""
        return self._all.equations

    @property
    def signals(self) -> list[str]:
        """The signals in use."""
        return self._all.used_signals

    @cached_property
    def word_signals(self) -> list[str]:
        """The signals that a plain word length covers. Biases are left out: they follow weights."""
        names = ["input", "target"] if self.target_range else ["input"]
        for held in self.parts.fields(Learned | Observed):
            is_stored = not (isinstance(held.kind, Statistic) or getattr(held.kind, "bits", None))
            if is_stored and role_of(held.signal) not in ("bias", "rate"):
                names.append(held.signal)
        return list(dict.fromkeys(names))

    @cached_property
    def observed(self) -> list[str]:
        """The signals in use whose range is noted in every step of a float run."""
        return [held.signal for held in self.parts.fields(Observed) if held.signal in self.signals]

    @cached_property
    def meant_to_clip(self) -> list[str]:
        """The signals that are expected to overflow, such as a narrow copy of the weights."""
        copies = [name for name in self.signals if role_of(name) == "forward_weight"]
        return [*copies, "input"] if self.scaler.takes_strays else copies

    @cached_property
    def table_positions(self) -> list[tuple[int, int]]:
        """For each learned table, its part's index in `Parts.listed` and its own in that part."""
        parts = self.parts
        return [
            (parts.names.index(table.part), parts.part(table.part)._fields.index(table.name))
            for table in parts.tables()
        ]

    @cached_property
    def further_tables(self) -> list[Place]:
        """The places of the learned tables in use, other than the ``weights`` of a layer."""
        return [held.place for held in self.parts.further_tables() if held.signal in self.signals]

    def requests(self, precision: Precision) -> dict[str, Request]:
        """Return what ``precision=`` asks of the signals in use."""
        if precision is None:
            return {}
        asked = read_precision(precision, self._all.known_signals, self.word_signals)
        if self.target_range and _follows_weights("bias", asked, precision):
            asked["bias"] = _wider(asked["bias"], OFFSET_BITS)
        return {name: request for name, request in asked.items() if name in self.signals}

    @cached_property
    def constants(self) -> dict[str, Range]:
        """The range of every signal that holds real constants."""
        ranges = {} if self.learning_rate is None else {"rate": Range(0, self.learning_rate)}
        for held in self.parts.fields(Constant):
            ranges[held.signal] = range_of(held.value).union(ranges.get(held.signal))
        return ranges

    @cached_property
    def bounds(self) -> dict[str, Range]:
        """The range of every signal whose bounds do not depend on how training goes."""
        bounded = [held for held in self.parts.fields() if held.kind.within]
        ranges = {held.signal: Range(*held.kind.within) for held in bounded}
        return ranges | {name: Range(own.low, own.high) for name, own in self.declared.items()}

    @cached_property
    def stored(self) -> dict[str, Range]:
        """The signals whose range only a run can show, each with the range that it starts in."""
        ranges = dict.fromkeys(["input", *self.observed], Range(0, 0))
        if self.target_range:
            ranges["target"] = self.target_range
        for held in self.parts.fields(Learned):
            if np.size(held.value):
                ranges[held.signal] = range_of(held.value).union(ranges.get(held.signal))
        settled = self.constants | self.bounds
        return {name: expected for name, expected in ranges.items() if name not in settled}

    def with_room(self, seen: dict[str, Range]) -> dict[str, Range]:
        """Widen the ranges that learned values were `seen` in, for placing binary points.

        One run can understate what the next needs, mainly for biases that have hardly moved.
        """
        if "weight" not in seen:
            return seen
        ranges = dict(seen)
        if self.parts.hidden:  # Biases start at zero, but take the same updates as their weights.
            for table in self.parts.tables():
                bias = beside(table.signal, "bias")
                if bias in ranges and table.signal in ranges:
                    ranges[bias] = ranges[bias].union(ranges[table.signal])
        weights, biases = ranges["weight"].widened(1), ranges.get("bias")
        if self.target_range:
            # A regressor's weights hover about their final values, and so may change their sign.
            ranges["weight"] = weights
            if biases:
                ranges["bias"] = self.target_range.widened(1).union(biases)
        elif biases and 0 < biases.widened(1).high < RESIDUE * weights.high:
            ranges["bias"] = weights
        return ranges

    def datapath(
        self, precision: Precision, expected: Mapping[str, Range], reached: Mapping[str, Range]
    ) -> Datapath:
        """Return the datapath for a precision, with a format for every signal.

        Open binary points are placed by the `expected` ranges of the stored signals. They also make
        room for the values that overflows `reached` in an earlier run.
        """
        known, requests = self._expectations(expected, reached), self.requests(precision)
        for name in known.stored:
            if role_of(name) == "bias" and _follows_weights(name, requests, precision):
                requests[name] = self._bias_request(name, requests, known)
        return Datapath(self.equations, requests, known, self.seed)

    def _bias_request(
        self, bias: str, requests: dict[str, Request], known: Expectations
    ) -> Request:
        """Return the request for a bias, widened if it would lose updates that its weights keep.

        That happens when the bias is much larger than the weights. Its step need be no finer than
        theirs, nor finer than the learning rate.
        """
        weight, request = beside(bias, "weight"), requests[bias]
        if not (self.learning_rate and weight in known.stored):
            return request
        own, weights = (
            place(requests[name], known.stored[name].union(known.reached.get(name)))
            for name in (bias, weight)
        )
        point = min(weights.point, -math.floor(math.log2(self.learning_rate)))
        if point <= own.point:
            return request
        allowed = weights.bits + OFFSET_BITS - own.bits
        return _wider(request, min(point - own.point, allowed))

    def _expectations(
        self, expected: Mapping[str, Range], reached: Mapping[str, Range]
    ) -> Expectations:
        """Collect the ranges and the sizes from which the formats are chosen."""
        lengths, additions = {"input": self.parts.inputs.width}, {}
        for held in self.parts.fields():
            length = lengths.get(held.signal, 1)
            if isinstance(held.value, np.ndarray | list | tuple) and np.ndim(held.value):
                length = max(length, np.shape(held.value)[-1])
            lengths[held.signal] = length
            if isinstance(held.kind, Additions):
                additions[held.signal] = held.value
        lengths |= {held.signal: len(held.value) for held in self.parts.fields(SigmoidTable)}
        stored = {**self.stored, **expected}
        widths = {
            held.signal: held.kind.bits for held in self.parts.fields(Observed) if held.kind.bits
        }
        widths |= {name: bound.bits for name, bound in self.declared.items()}
        layers = tuple(
            (self.parts.scope_of(name), 0 if self.parts.grows else len(layer.weights))
            for name, layer in zip(self.parts.layer_names, self.parts.layers, strict=True)
        )
        return Expectations(
            stored, self.constants, self.bounds, reached, lengths, additions, widths, layers
        )


def _follows_weights(bias: str, requests: Mapping[str, Request], precision: Precision) -> bool:
    """Tell whether a bias has an open binary point, and is not named in the precision itself."""
    return bias in requests and requests[bias].open_point and not names_signal(precision, bias)


def _wider(request: Request, more_bits: int) -> Request:
    """Return a request with more bits, but no more than `MOST_BITS`."""
    fixed_format = cast(Fixed, request.format)
    bits = max(fixed_format.bits, min(fixed_format.bits + more_bits, MOST_BITS))
    return request._replace(format=replace(fixed_format, bits=bits))


@cache
def _merged(*listed: tuple[Equation, bool]) -> _AllEquations:
    """Merge the equations of all parts. An equation is in use if any part uses it."""
    equations = {equation: False for equation, _ in listed}
    equations |= {equation: True for equation, used in listed if used}
    return _AllEquations(equations, signals_of(in_use(equations)), signals_of(equations))

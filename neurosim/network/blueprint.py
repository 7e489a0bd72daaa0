"""A network before it has a precision."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import Equation, in_use, signals_of
from neurosim.equations.resolve import Bound, Expectations, Range, place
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
"""A bias so small beside the weights is what float64 left of a sum that should be zero."""
OFFSET_BITS = 8
"""An unnamed bias has at most so many more bits than its weights. A regressor's has them all."""


def range_of(values: np.ndarray | float) -> Range:
    """Return the least and the greatest of some values."""
    array = np.asarray(values)
    return Range(float(array.item(array.argmin())), float(array.item(array.argmax())))


@dataclass(frozen=True)
class Blueprint:
    """Parts that hold real values, and all else from which a network is built.

    Attributes
    ----------
    parts : Parts
    scaler : Scaler
    learning_rate : float or None
        The highest that is planned; None for a rule without one.
    seed : int
        From which the generators of stochastic rounding start.
    classes : ndarray or None
        The label of each target.
    declared : mapping of str to Bound
        Ranges that the learner has worked out from the data.
    target_range : Range or None
        That of the first targets, if they are real values.
    table_devices : mapping
        By their place, what holds the learned tables that are not the weights of a layer.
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
        """By part and in the order of a step, the equations up to the decision."""
        listed = {"inputs": self._equations_of("inputs")}
        listed |= {name: self._equations_of(name, "respond") for name in self._hidden}
        return listed | {name: self._equations_of(name) for name in ("units", "decision")}

    @cached_property
    def learning(self) -> dict[str, Equations]:
        """The same for the equations that compute and apply the updates."""
        listed = {"rule": self._equations_of("rule")}
        return listed | {
            name: self._equations_of(name, "learn_from") for name in self._hidden[::-1]
        }

    @cached_property
    def settling(self) -> dict[str, Equations]:
        """The same for the devices that hold the weights."""
        return {n: self._equations_of(n) for n in self.parts.names if n.endswith("device")}

    @property
    def forward(self) -> list[Equation]:
        """The equations in use up to the decision."""
        return [equation for listed in self.answering.values() for equation in in_use(listed)]

    @property
    def _hidden(self) -> tuple[str, ...]:
        return self.parts.layer_names[:-1]

    def _equations_of(self, name: str, method: str = "") -> Equations:
        listed = equations_of(self.parts.part(name), self.parts.units, method)
        if not self.parts.hidden:
            return listed
        scope = self.parts.scope_of(name)
        return {equation.within(scope): used for equation, used in listed.items()}

    @cached_property
    def _listing(self) -> tuple[Equations, list[str], list[str]]:
        listed = [{cast_input: True}, *self.answering.values()]
        if self.target_range:
            listed.append({cast_target: True})
        listed.append({cast_rate: self.learning_rate is not None})
        listed += [*self.learning.values(), *self.settling.values()]
        return _merged(*[entry for part in listed for entry in part.items()])

    @property
    def equations(self) -> Equations:
        """The equations of the loop and of all parts, in the order of a step."""
        return self._listing[0]

    @property
    def signals(self) -> list[str]:
        """The signals in use."""
        return self._listing[1]

    @cached_property
    def word_signals(self) -> list[str]:
        """The signals that a plain word length covers. Biases follow their weights."""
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
        """The signals whose overflows are no fault, such as a narrow copy of the weights."""
        copies = [name for name in self.signals if role_of(name) == "forward_weight"]
        return [*copies, "input"] if self.scaler.takes_strays else copies

    @cached_property
    def table_positions(self) -> list[tuple[int, int]]:
        """For each learned table, the position of its part among all, and its own in that part."""
        names, tables = self.parts.names, self.parts.tables()
        return [
            (names.index(t.part), self.parts.part(t.part)._fields.index(t.name)) for t in tables
        ]

    @cached_property
    def further_tables(self) -> list[Place]:
        """Where the learned tables in use are that are not the ``weights`` of a layer."""
        return [held.place for held in self.parts.further_tables() if held.signal in self.signals]

    def requests(self, precision: Precision) -> dict[str, Request]:
        """Return what ``precision=`` asks of the signals in use."""
        if precision is None:
            return {}
        _, used, known = self._listing
        asked = read_precision(precision, known, self.word_signals)
        if self.target_range and _is_free("bias", asked, precision):  # For the targets' offset.
            asked["bias"] = _wider(asked["bias"], OFFSET_BITS)
        return {name: request for name, request in asked.items() if name in used}

    @cached_property
    def constants(self) -> dict[str, Range]:
        """The range of every signal that holds real constants."""
        ranges = {} if self.learning_rate is None else {"rate": Range(0, self.learning_rate)}
        for _, _, role, value in self.parts.fields(Constant):
            ranges[role.signal.name] = range_of(value).union(ranges.get(role.signal.name))
        return ranges

    @cached_property
    def bounds(self) -> dict[str, Range]:
        """The range of every signal that has one whatever the data."""
        roles = (role for _, _, role, _ in self.parts.fields())
        ranges = {role.signal.name: Range(*role.within) for role in roles if role.within}
        return ranges | {name: Range(*bound[:2]) for name, bound in self.declared.items()}

    @cached_property
    def stored(self) -> dict[str, Range]:
        """The signals whose range only a run can show, each with the range that it starts in."""
        ranges = dict.fromkeys(["input", *self.observed], Range(0, 0))
        if self.target_range:
            ranges["target"] = self.target_range
        for _, _, role, value in self.parts.fields(Learned):
            if np.size(value):
                ranges[role.signal.name] = range_of(value).union(ranges.get(role.signal.name))
        settled = self.constants | self.bounds
        return {name: expected for name, expected in ranges.items() if name not in settled}

    def with_room(self, seen: dict[str, Range]) -> dict[str, Range]:
        """Return the ranges to place points by, where learned values have been within some."""
        if "weight" not in seen:
            return seen
        if self.parts.hidden:  # Its biases take the same steps as its weights, but start at zero.
            for table in self.parts.tables():
                if (bias := beside(table.signal, "bias")) in seen and table.signal in seen:
                    seen = seen | {bias: seen[bias].union(seen[table.signal])}
        weights, biases = seen["weight"].widened(1), seen.get("bias")
        if self.target_range:  # A regressor hovers about its end, which may be next to zero.
            room = {"bias": self.target_range.widened(1).union(biases)} if biases else {}
            return seen | {"weight": weights} | room
        is_residue = biases and 0 < biases.widened(1).high < RESIDUE * weights.high
        return seen | {"bias": weights} if is_residue else seen

    def datapath(
        self, precision: Precision, expected: Mapping[str, Range], reached: Mapping[str, Range]
    ) -> Datapath:
        """Resolve a precision, placing open points by `expected` ranges where they are given."""
        known, requests = self._expectations(expected, reached), self.requests(precision)
        for name in known.stored:
            if role_of(name) == "bias" and _is_free(name, requests, precision):
                requests[name] = self._fine_enough(name, requests, known)
        return Datapath(self.equations, requests, known, self.seed)

    def _fine_enough(self, bias: str, requests: dict[str, Request], known: Expectations) -> Request:
        """Widen a bias that reaches so far that it would lose updates which its weights keep.

        Its step need be no finer than theirs, nor than the learning rate.
        """
        weight, request = beside(bias, "weight"), requests[bias]
        if not (self.learning_rate and weight in known.stored):
            return request
        own, weights = (
            place(requests[name], known.stored[name].union(known.reached.get(name)))
            for name in (bias, weight)
        )
        point = min(weights.point, -math.floor(math.log2(self.learning_rate)))
        spare = weights.bits + OFFSET_BITS - own.bits
        return _wider(request, min(point - own.point, spare)) if point > own.point else request

    def _expectations(
        self, expected: Mapping[str, Range], reached: Mapping[str, Range]
    ) -> Expectations:
        lengths, additions = {"input": self.parts.inputs.width}, {}
        for _, _, role, value in self.parts.fields():
            name, shape = (
                role.signal.name,
                np.shape(value) if isinstance(value, np.ndarray | list | tuple) else (),
            )
            lengths[name] = max((lengths.get(name, 1), *shape[-1:]))
            if isinstance(role, Additions):
                additions[name] = value
        lengths |= {role.signal.name: len(t) for _, _, role, t in self.parts.fields(SigmoidTable)}
        stored = {**self.stored, **expected}
        widths = {
            held.signal: held.kind.bits for held in self.parts.fields(Observed) if held.kind.bits
        }
        widths |= {name: bound.bits for name, bound in self.declared.items()}
        layers = tuple(
            (self.parts.scope_of(name), 0 if self.parts.grows else len(layer.weights))
            for name, layer in zip(self.parts.layer_names, self.parts.layers, strict=True)
        )
        sizes = lengths, additions, widths, layers
        return Expectations(stored, self.constants, self.bounds, reached, *sizes)


def _is_free(bias: str, requests: Mapping[str, Request], precision: Precision) -> bool:
    """Tell whether a bias has an open point only since it follows its weights."""
    return bias in requests and requests[bias].open_point and not names_signal(precision, bias)


def _wider(request: Request, more_bits: int) -> Request:
    """Return a request with more bits, up to 32."""
    form: Any = request.format
    bits = max(form.bits, min(form.bits + more_bits, 32))
    return request._replace(format=replace(form, bits=bits))


@cache
def _merged(*listed: tuple[Any, bool]) -> tuple[Equations, list[str], list[str]]:
    """Return each listed equation once, the signals of those in use, and the signals of all."""
    equations = {equation: False for equation, _ in listed}
    equations |= {equation: True for equation, used in listed if used}
    return equations, signals_of(in_use(equations)), signals_of(equations)

"""A network before it has a precision."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from neurosim.network.loop import cast_input, cast_rate
from neurosim.network.parts import Additions, Constant, Equations, Learned, Parts, SigmoidTable
from neurosim.network.scaling import Scaler
from neurosim.numerics.datapath import Datapath
from neurosim.numerics.equation import in_use, signals_of
from neurosim.numerics.notation import Format
from neurosim.numerics.precision import Precision, Request, read_precision
from neurosim.numerics.ranges import Analysis
from neurosim.numerics.resolve import Bound, Expectations, Range, Resolver


def range_of(values: np.ndarray | float) -> Range:
    """Return the least and the greatest of some values."""
    array = np.asarray(values)
    return Range(float(array.min()), float(array.max()))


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
    """

    parts: Parts
    scaler: Scaler
    learning_rate: float | None
    seed: int
    classes: np.ndarray | None
    declared: Mapping[str, Bound] = field(default_factory=dict)

    @cached_property
    def equations(self) -> Equations:
        """The equations of the loop and of all parts, in the order of a step."""
        listed = [{cast_input: True}, *(part.equations() for part in self.parts)]
        listed.insert(-2, {cast_rate: self.learning_rate is not None})
        return {e: any(part.get(e) for part in listed) for part in listed for e in part}

    @cached_property
    def signals(self) -> list[str]:
        """The signals in use."""
        return signals_of(in_use(self.equations))

    def requests(self, precision: Precision) -> dict[str, Request]:
        """Return what ``precision=`` asks of the signals in use."""
        asked = read_precision(precision, signals_of(self.equations))
        return {name: request for name, request in asked.items() if name in self.signals}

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
        """The range of every learned signal as it starts, and of no inputs yet."""
        ranges = {"input": Range(0, 0)}
        for _, _, role, value in self.parts.fields(Learned):
            if np.size(value):
                ranges[role.signal.name] = range_of(value).union(ranges.get(role.signal.name))
        settled = self.constants | self.bounds
        return {name: expected for name, expected in ranges.items() if name not in settled}

    def datapath(
        self, precision: Precision, expected: Mapping[str, Range], reached: Mapping[str, Range]
    ) -> Datapath:
        """Resolve a precision, placing open points by `expected` ranges where they are given."""
        known = self._expectations(expected, reached)
        return Datapath(self.equations, self.requests(precision), known, self.seed)

    def analysis(self, formats: Mapping[str, Format]) -> Analysis:
        """Return the range of every term, given all the formats of a fixed-point datapath."""
        known = self._expectations({}, {})
        return Resolver(in_use(self.equations), self.requests(formats), known).resolve()

    def _expectations(
        self, expected: Mapping[str, Range], reached: Mapping[str, Range]
    ) -> Expectations:
        lengths = {"input": self.parts.inputs.width}
        for _, _, role, value in self.parts.fields():
            name = role.signal.name
            lengths[name] = max((lengths.get(name, 1), *np.shape(value)[-1:]))
        lengths |= {role.signal.name: len(t) for _, _, role, t in self.parts.fields(SigmoidTable)}
        additions = {role.signal.name: n for _, _, role, n in self.parts.fields(Additions)}
        stored = {**self.stored, **expected}
        sizes = lengths, additions, {name: bound.bits for name, bound in self.declared.items()}
        return Expectations(stored, self.constants, self.bounds, reached, *sizes)

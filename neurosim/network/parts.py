"""What a part is.

A part is a `NamedTuple` with one compiled method and a list of the equations that it calls.
It is built from real values. A field's annotation says which signal the field belongs to, and
the network casts it to codes, or to floats, before the part runs.
"""

import functools
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from neurosim.numerics.datapath import Datapath
from neurosim.numerics.equation import Equation
from neurosim.numerics.memory import allocate
from neurosim.numerics.tables import sigmoid_entries
from neurosim.numerics.terms import Signal

Equations = dict[Equation, bool]
"""Every equation that a part's method can call, and whether it does with these settings."""

Path = Any
"""What a part hands on to its equations, to tell them the formats."""

Number = Any
"""A code or a float, whichever the network runs on."""

RECALL = -1
"""The target of a step that does not learn."""


@dataclass(frozen=True)
class Role:
    """The annotation that ties a part's field to a signal.

    Parameters
    ----------
    signal : Signal
    within : (low, high), optional
        Bounds that the signal keeps whatever the data. An open binary point follows from them.
    """

    signal: Signal
    within: tuple[float, float] | None = None

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        return np.asarray(datapath.load(self.signal.name, value))

    def idle(self, value: Any, datapath: Datapath) -> Any:
        """Return zeros of the type that `load` gives."""
        return np.zeros(np.shape(value), datapath.dtype(self.signal.name, rows=True))


class Learned(Role):
    """An array that learning changes. An open binary point comes from a float run."""


class Constant(Role):
    """A real constant, or an array of them, cast once."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        return super().load(value, datapath)[()]

    def idle(self, value: Any, datapath: Datapath) -> Any:
        """Return zeros of the type that `load` gives."""
        return super().idle(value, datapath)[()]


class Wire(Role):
    """An array in which a part leaves values for the next. Only its shape is used."""

    load = Role.idle


class Level(Role):
    """A threshold. ``value <= level`` and ``value > level`` are exact for the signal's values."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the greatest code, or float, that does not exceed the level."""
        form = datapath.formats[self.signal.name]
        if np.ndim(value):
            levels, positions = np.unique(value, return_inverse=True)
            return np.array([form.floor(Fraction(level)) for level in levels.tolist()])[positions]
        return _floor(form, np.asarray(value).item())


class Additions(Role):
    """How often at most ``s = signal(s + v)`` adds to a running sum before it is cleared."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the count as it is."""
        return int(value)

    idle = load


class SigmoidTable(Role):
    """The table that `sigmoid` reads. Only its length is used, as the most entries allowed."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the sigmoid of each address, cast to the signal; floats need no table."""
        if not datapath.fixed or self.signal.name not in datapath.addresses:
            return self.idle([0], datapath)
        frac, low, high = datapath.addresses[self.signal.name]
        return super().load(sigmoid_entries(np.ldexp(np.arange(low, high + 1), -frac)), datapath)


class IdealWeights(NamedTuple):
    """Weights that hold exactly what the rule writes, at no cost."""

    def prime(self, units: Any) -> None:
        """Do nothing."""

    def settle(self, path: Path, units: Any, taught: bool) -> None:
        """Do nothing."""

    def equations(self) -> Equations:
        """List none."""
        return {}


class Parts(NamedTuple):
    """The four layers of a network, and the device that holds its weights.

    Attributes
    ----------
    inputs
        ``present(path, sample)`` returns the row ``x`` that the units see.
    units
        ``respond(path, x)`` fills its ``outputs`` from its ``weights``, a row per unit.
    decision
        ``decide(path, units, target)`` returns the winner.
    rule
        ``learn(path, units, x, winner, target, rate)`` returns whether there was a lesson. It may
        have ``start_pass(rows)``, and ``loss(units, target, step)`` for outputs of that step.
    device
        ``settle(path, units, taught)`` may alter the weights after each step, and
        ``prime(units)`` runs in Python before each stretch of steps.
    """

    inputs: Any
    units: Any
    decision: Any
    rule: Any
    device: Any = IdealWeights()

    def fields(self, kind: Any = Role) -> list[tuple[str, str, Role, Any]]:
        """Return the layer, name, role and value of every field with a role of some kind."""
        listed = fields_of(kind, *map(type, self))
        return [(layer, name, role, self[at][place]) for layer, name, role, at, place in listed]

    def replaced(self, values: dict[tuple[str, str], Any]) -> "Parts":
        """Return the parts with new values for some fields, given by layer and name."""
        lists = [list(part) for part in self]
        for (layer, name), value in values.items():
            at = self._fields.index(layer)
            lists[at][self[at]._fields.index(name)] = value
        return Parts._make([part._make(own) for part, own in zip(self, lists, strict=True)])

    def copy(self, padded: frozenset[str] = frozenset()) -> "Parts":
        """Return parts with roomy arrays of their own, and `padded` rows for some signals."""
        values = [value for part in self for value in part]
        places, ends = _arrays_among(padded, tuple(map(type, self)), tuple(map(type, values)))
        shapes = tuple([(values[place].shape, values[place].dtype, pads) for place, pads in places])
        for (place, _), copy in zip(places, allocate(shapes), strict=True):
            copy[...] = values[place]
            values[place] = copy
        return Parts._make([kind._make(values[start:end]) for kind, start, end in ends])


@functools.cache
def _arrays_among(
    padded: frozenset[str], parts: tuple[Any, ...], kinds: tuple[type, ...]
) -> tuple[list[tuple[int, bool]], list[tuple[Any, int, int]]]:
    """Return, among all fields in a row, the arrays with their padding, and each part's extent."""
    ends = list(accumulate((len(part._fields) for part in parts), initial=0))
    listed = fields_of(Role, *parts)
    pads = {ends[at] + place for *_, role, at, place in listed if role.signal.name in padded}
    arrays = [(n, n in pads) for n, kind in enumerate(kinds) if issubclass(kind, np.ndarray)]
    return arrays, list(zip(parts, ends, ends[1:], strict=False))


@functools.lru_cache(256)
def _floor(form: Any, level: float | Fraction) -> Number:
    return form.floor(Fraction(level))


def roles(part: Any) -> dict[str, Role]:
    """Return the role of each field of a part that has one."""
    return _roles(part.__class__)


@functools.cache
def fields_of(kind: Any, *parts: Any) -> list[tuple[str, str, Role, int, int]]:
    """Return the layer, name, role and two positions of each field of a kind in some classes."""
    return [
        (layer, name, role, at, part._fields.index(name))
        for at, (layer, part) in enumerate(zip(Parts._fields, parts, strict=True))
        for name, role in _roles(part).items()
        if isinstance(role, kind)
    ]


@functools.cache
def _roles(part: type) -> dict[str, Role]:
    hints = get_type_hints(part, include_extras=True)
    return {name: get_args(h)[1] for name, h in hints.items() if get_origin(h) is Annotated}

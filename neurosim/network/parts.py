"""What a part is.

A part is a `NamedTuple` with one compiled method and a list of the equations that it calls.
It is built from real values. A field's annotation says which signal the field belongs to, and
the network casts it to codes, or to floats, before the part runs.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from neurosim.numerics.datapath import Datapath
from neurosim.numerics.equation import Equation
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
        return np.array(datapath.load(self.signal.name, value), order="C")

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
            return np.array([form.floor(Fraction(level)) for level in value])
        return form.floor(Fraction(value))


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
        ``learn(path, units, x, winner, target, rate)`` returns whether there was a lesson.
    device
        ``settle(path, units, taught)`` may alter the weights after each step, and
        ``prime(units)`` runs in Python before each stretch of steps.
    """

    inputs: Any
    units: Any
    decision: Any
    rule: Any
    device: Any = IdealWeights()

    def fields(self, kind: Any = Role) -> Iterator[tuple[str, str, Role, Any]]:
        """Yield the layer, name, role and value of every field with a role of some kind."""
        for layer, name, role in _fields(kind, *map(type, self)):
            yield layer, name, role, getattr(getattr(self, layer), name)

    def replaced(self, values: dict[tuple[str, str], Any]) -> "Parts":
        """Return the parts with new values for some fields, given by layer and name."""
        parts = self._asdict()
        for (layer, name), value in values.items():
            parts[layer] = parts[layer]._replace(**{name: value})
        return Parts(**parts)

    def copy(self, brief: bool = False) -> "Parts":
        """Return parts that share no array with these. For a `brief` run, none is aligned."""
        copied: Any = np.array if brief else _aligned_copy
        return Parts._make(
            [
                part._make([copied(v) if isinstance(v, np.ndarray) else v for v in part])
                for part in self
            ]
        )


def _aligned_copy(array: np.ndarray) -> np.ndarray:
    copied = aligned_empty(array.shape, array.dtype)
    copied[...] = array
    return copied


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % 64)


def roles(part: Any) -> dict[str, Role]:
    """Return the role of each field of a part that has one."""
    return _roles(part.__class__)


@functools.cache
def _fields(kind: type[Role], *parts: type) -> list[tuple[str, str, Role]]:
    layers = zip(Parts._fields, map(_roles, parts), strict=True)
    return [(layer, n, r) for layer, own in layers for n, r in own.items() if isinstance(r, kind)]


@functools.cache
def _roles(part: type) -> dict[str, Role]:
    hints = get_type_hints(part, include_extras=True)
    return {name: get_args(h)[1] for name, h in hints.items() if get_origin(h) is Annotated}

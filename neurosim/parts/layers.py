"""The layers of a network. Each is a part: a `NamedTuple` with a method that calls equations."""

import functools
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from neurosim.jit.memory import allocate
from neurosim.parts.fields import Labels, Path, Role, UnitsInUse, annotations, field_of
from neurosim.parts.usage import Equations, equations_of


class IdealWeights(NamedTuple):
    """Weights that hold exactly what the rule writes, at no cost."""

    @property
    def spacing(self) -> float:
        """Zero, as there are no levels."""
        return 0.0

    @property
    def retention(self) -> float:
        """One, as nothing decays."""
        return 1.0

    def prime(self, units: Any) -> None:
        """Do nothing."""

    def settle(self, path: Path, units: Any, updated: bool) -> None:
        """Do nothing."""


class Parts(NamedTuple):
    """The four layers of a network, and the device that holds its weights.

    Attributes
    ----------
    inputs
        ``present(path, sample)`` returns the row ``x`` that the units see.
    units
        ``respond(path, x)`` fills its ``outputs`` from its ``weights``, a row per unit.
    decision
        ``decide(path, units, target)`` returns the winner. If low outputs are good, its class
        says ``least_wins = True``.
    rule
        ``learn(path, units, x, winner, target, rate)`` returns whether there was an update. It may
        have ``start_pass(rows)``, ``end_batch(path, units)`` to apply what it holds back, and
        ``loss(units, target, step)`` for outputs of that step.
    device
        ``settle(path, units, updated)`` may alter the weights after each step, and
        ``prime(units)`` runs in Python before each block of steps.
    """

    inputs: Any
    units: Any
    decision: Any
    rule: Any
    device: Any = IdealWeights()

    def fields(self, kind: Any = Role) -> list[tuple[str, str, Any, Any]]:
        """Return the layer, name, annotation and value of every field of some kind."""
        listed = fields_of(kind, *map(type, self))
        return [(layer, name, role, self[at][place]) for layer, name, role, at, place in listed]

    def all_fields(self) -> Iterator[tuple[str, str, Any, Any]]:
        """Yield the same for all fields, annotated or not."""
        for layer, part in zip(self._fields, self, strict=True):
            for name, value in zip(part._fields, part, strict=True):
                yield layer, name, field_of(part, name), value

    @property
    def labels(self) -> np.ndarray | None:
        """The class of each unit, if a part holds those."""
        return next((labels for *_, labels in self.fields(Labels)), None)

    @property
    def grows(self) -> bool:
        """Whether learning adds units."""
        return bool(fields_of(UnitsInUse, *map(type, self)))

    def equations(self) -> list[Equations]:
        """Return the equations of each part."""
        return [equations_of(part, self.units) for part in self]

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


@functools.cache
def fields_of(kind: Any, *parts: Any) -> list[tuple[str, str, Any, int, int]]:
    """Return the layer, name, annotation and two positions of some classes' fields of a kind."""
    return [
        (layer, name, field, at, part._fields.index(name))
        for at, (layer, part) in enumerate(zip(Parts._fields, parts, strict=True))
        for name, field in annotations(part).items()
        if isinstance(field, kind)
    ]

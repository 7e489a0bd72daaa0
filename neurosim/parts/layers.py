"""The parts of a network. Each is a `NamedTuple` with a method that calls equations."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from neurosim.equations.terms import Signal
from neurosim.formats.names import Scope
from neurosim.jit.memory import allocate
from neurosim.parts.fields import (
    Labels,
    Learned,
    Path,
    Role,
    Statistic,
    UnitsInUse,
    annotations,
    field_of,
)
from neurosim.parts.protocols import Decision, Hidden, Inputs, Layer, Rule, WeightStore

MAIN_PARTS = "inputs", "units", "decision", "rule", "device"

Place = tuple[str, str]
"""The name of a part, and that of one of its fields."""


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


class Held(NamedTuple):
    """One field of one part.

    Attributes
    ----------
    part, name : str
    kind : Field
        Its annotation. A `Role` names its signal as the datapath does, such as ``hidden1.weight``.
    value
    """

    part: str
    name: str
    kind: Any
    value: Any

    @property
    def place(self) -> Place:
        """The names of the part and of the field."""
        return self.part, self.name

    @property
    def signal(self) -> str:
        """The name of the signal whose values it holds."""
        return str(self.kind.signal.name)


class Parts(NamedTuple):
    """A network: its inputs, a sequence of layers, and the logic that decides and learns.

    Attributes
    ----------
    inputs : Inputs
    units : Layer
        The last layer.
    decision : Decision
    rule : Rule
    device : WeightStore, optional
        What holds the weights of the last layer.
    hidden : tuple of Hidden, optional
        The layers before `units`, all of one class.
    hidden_devices : tuple of WeightStore, optional
        None, or one for each hidden layer.
    """

    inputs: Inputs
    units: Layer
    decision: Decision
    rule: Rule
    device: WeightStore = IdealWeights()
    hidden: tuple[Hidden, ...] = ()
    hidden_devices: tuple[WeightStore, ...] = ()

    @property
    def listed(self) -> tuple[Any, ...]:
        """All parts in one flat tuple, in the order of `names`."""
        return (*self[: len(MAIN_PARTS)], *self.hidden, *self.hidden_devices)

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each part, such as ``units`` or ``hidden1``."""
        return tuple(_scopes(len(self.hidden)))[: len(self.listed)]

    @property
    def layer_names(self) -> tuple[str, ...]:
        """The names of the parts that are layers, from the first to the last."""
        return (*self.names[len(MAIN_PARTS) :][: len(self.hidden)], "units")

    @property
    def layers(self) -> tuple[Any, ...]:
        """The layers, from the first to the last."""
        return (*self.hidden, self.units)

    def part(self, name: str) -> Any:
        """Return the part with some name."""
        return self.listed[self.names.index(name)]

    def scope_of(self, part: str) -> Scope:
        """Return how the signals of a part's equations are named in the datapath."""
        return _scopes(len(self.hidden))[part]

    def field(self, part: str, name: str) -> Held:
        """Return one field, annotated or not."""
        kind = _in_scope(field_of(holder := self.part(part), name), self.scope_of(part))
        return Held(part, name, kind, getattr(holder, name))

    def fields(self, kind: Any = Role) -> list[Held]:
        """Return every field whose annotation is of some kind."""
        listed = self.listed
        found = fields_of(kind, tuple(map(type, listed)), len(self.hidden))
        return [Held(part, name, own, listed[at][place]) for part, name, own, at, place in found]

    def all_fields(self) -> Iterator[Held]:
        """Yield all fields, annotated or not."""
        for name, part in zip(self.names, self.listed, strict=True):
            yield from (self.field(name, field) for field in part._fields)

    def tables(self) -> list[Held]:
        """Return every learned table of weights. That of the last layer comes first."""
        learned = [held for held in self.fields(Learned) if not isinstance(held.kind, Statistic)]
        tables = [held for held in learned if np.ndim(held.value) == 2]
        return sorted(tables, key=lambda held: held.place != ("units", "weights"))

    def further_tables(self) -> list[Held]:
        """Return the learned tables that are not the ``weights`` of a layer."""
        usual = [(name, "weights") for name in self.layer_names]
        return [table for table in self.tables() if table.place not in usual]

    @property
    def labels(self) -> np.ndarray | None:
        """The class of each unit, if a part holds those."""
        return next((held.value for held in self.fields(Labels)), None)

    @property
    def grows(self) -> bool:
        """Whether learning adds units."""
        classes: tuple[Any, ...] = type(self.inputs), type(self.units)
        return bool(fields_of(UnitsInUse, classes, 0))

    def rebuilt(self, listed: Sequence[Any]) -> "Parts":
        """Return a network of as many layers, from other parts in the order of `listed`."""
        main, further = listed[: len(MAIN_PARTS)], tuple(listed[len(MAIN_PARTS) :])
        return Parts._make([*main, further[: len(self.hidden)], further[len(self.hidden) :]])

    def replaced(self, values: dict[Place, Any]) -> "Parts":
        """Return the parts with new values for some fields."""
        listed, names = self.listed, self.names
        lists = [list(part) for part in listed]
        for (part, name), value in values.items():
            at = names.index(part)
            lists[at][listed[at]._fields.index(name)] = value
        return self.rebuilt([part._make(own) for part, own in zip(listed, lists, strict=True)])

    def copy(self, padded: frozenset[str] = frozenset()) -> "Parts":
        """Return parts with roomy arrays of their own, and `padded` rows for some signals."""
        listed = self.listed
        values = [value for part in listed for value in part]
        classes, kinds = tuple(map(type, listed)), tuple(map(type, values))
        places, ends = _arrays_among(padded, classes, len(self.hidden), kinds)
        shapes = tuple([(values[place].shape, values[place].dtype, pads) for place, pads in places])
        for (place, _), copy in zip(places, allocate(shapes), strict=True):
            copy[...] = values[place]
            values[place] = copy
        return self.rebuilt([kind._make(values[start:end]) for kind, start, end in ends])


@functools.cache
def _scopes(depth: int) -> dict[str, Scope]:
    """Return the scope of each part. Inputs go with the first layer, and logic with the last."""
    names = [f"hidden{number}" for number in range(1, depth + 1)]
    layers = [Scope(*pair) for pair in zip([*names, ""], ["", *names], strict=True)]
    scopes = dict.fromkeys(MAIN_PARTS, layers[-1]) | {"inputs": layers[0]}
    scopes |= {scope.layer: scope for scope in layers[:-1]}
    return scopes | {f"{scope.layer}_device": scope for scope in layers[:-1]}


def _in_scope(kind: Any, scope: Scope) -> Any:
    if not isinstance(kind, Role) or scope == Scope():
        return kind
    return replace(kind, signal=Signal(scope.name_of(kind.signal.name)))


@functools.cache
def _arrays_among(
    padded: frozenset[str], parts: tuple[Any, ...], depth: int, kinds: tuple[type, ...]
) -> tuple[list[tuple[int, bool]], list[tuple[Any, int, int]]]:
    """Return, among all fields in a row, the arrays with their padding, and each part's extent."""
    ends = list(accumulate((len(part._fields) for part in parts), initial=0))
    listed = fields_of(Role, parts, depth)
    pads = {ends[at] + place for *_, role, at, place in listed if role.signal.name in padded}
    arrays = [(n, n in pads) for n, kind in enumerate(kinds) if issubclass(kind, np.ndarray)]
    return arrays, list(zip(parts, ends, ends[1:], strict=False))


@functools.cache
def fields_of(
    kind: Any, parts: tuple[Any, ...], depth: int
) -> list[tuple[str, str, Any, int, int]]:
    """Return the part, name, annotation and two positions of some classes' fields of a kind.

    The classes are in the order of `Parts.listed`, for a network with `depth` hidden layers.
    """
    return [
        (part_name, name, _in_scope(field, scope), at, part._fields.index(name))
        for at, ((part_name, scope), part) in enumerate(
            zip(_scopes(depth).items(), parts, strict=False)
        )
        for name, field in annotations(part).items()
        if isinstance(field, kind)
    ]

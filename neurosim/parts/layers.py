"""`Parts`, which holds all the parts of one network and finds their fields."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from types import UnionType
from typing import Any, NamedTuple, cast

import numpy as np

from neurosim.equations.terms import Signal
from neurosim.formats.names import Scope
from neurosim.jit.memory import allocate
from neurosim.parts.fields import (
    Field,
    Labels,
    Learned,
    Path,
    Role,
    Statistic,
    UnitsInUse,
    annotations,
    field_of,
)
from neurosim.parts.protocols import Decision, Hidden, Inputs, Layer, Part, Rule, WeightStore

MAIN_PARTS = "inputs", "units", "decision", "rule", "device"
"""The parts that every network has, in the order of the fields of `Parts`."""

Place = tuple[str, str]
"""Where a field is: the name of its part and its own name, such as ``("units", "weights")``."""


class IdealWeights(NamedTuple):
    """The default `WeightStore`: a perfect memory, which keeps exactly what the rule writes."""

    @property
    def spacing(self) -> float:
        """Zero, since a weight can take any value of its format."""
        return 0.0

    @property
    def retention(self) -> float:
        """One, since no weight decays."""
        return 1.0

    def prime(self, units: Layer) -> None:
        """Do nothing."""

    def settle(self, path: Path, units: Layer, updated: bool) -> None:
        """Do nothing."""


class Held(NamedTuple):
    """One field of one part, with the value that it holds.

    Attributes
    ----------
    part : str
        The name of the part, such as ``units``.
    name : str
        The name of the field, such as ``weights``.
    kind : Field
        The field's annotation. A `Role` gives its signal's full name, such as ``hidden1.weight``.
    value : ndarray or number
        What the field holds. In the parts of a fixed-point `Network`, these are codes.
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
        """The full name of the signal whose values the field holds."""
        return str(self.kind.signal.name)


class Parts(NamedTuple):
    """All the parts of one network, as a learner's ``wire`` method returns them.

    Parameters
    ----------
    inputs : Inputs
        The input units, which take in a sample.
    units : Layer
        The last layer, which in most learners is the only one.
    decision : Decision
        The logic that picks the winner from the outputs of `units`.
    rule : Rule
        The learning rule, which changes the weights of `units`.
    device : WeightStore, optional
        The memory that holds the weights of `units`. By default it is perfect.
    hidden : tuple of Hidden, optional
        The layers between `inputs` and `units`, from first to last. All must be of one class.
    hidden_devices : tuple of WeightStore, optional
        The memory of each hidden layer. Leave the tuple empty if all of them are perfect.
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
        first = len(MAIN_PARTS)
        return (*self.names[first : first + len(self.hidden)], "units")

    @property
    def layers(self) -> tuple[Any, ...]:
        """The layers, from the first to the last."""
        return (*self.hidden, self.units)

    def part(self, name: str) -> Any:
        """Return the part that has one of the `names`."""
        return self.listed[self.names.index(name)]

    def scope_of(self, part: str) -> Scope:
        """Return how the signals of a part's equations are named in the datapath."""
        return _scopes(len(self.hidden))[part]

    def field(self, part: str, name: str) -> Held:
        """Return one field of a part, whether or not it has an annotation."""
        holder = self.part(part)
        kind = _in_scope(field_of(holder, name), self.scope_of(part))
        return Held(part, name, kind, getattr(holder, name))

    def fields(self, kind: type | UnionType = Role) -> list[Held]:
        """Return every field whose annotation is of some `kind`, such as `Learned`."""
        listed = self.listed
        found = fields_of(kind, tuple(map(type, listed)), len(self.hidden))
        return [
            Held(part, name, annotation, listed[part_index][field_index])
            for part, name, annotation, part_index, field_index in found
        ]

    def all_fields(self) -> Iterator[Held]:
        """Yield every field of every part, whether or not it has an annotation."""
        for name, part in zip(self.names, self.listed, strict=True):
            yield from (self.field(name, field) for field in part._fields)

    def tables(self) -> list[Held]:
        """Return every learned array of weights with two dimensions, the last layer's first."""
        learned = [held for held in self.fields(Learned) if not isinstance(held.kind, Statistic)]
        tables = [held for held in learned if np.ndim(held.value) == 2]
        return sorted(tables, key=lambda held: held.place != ("units", "weights"))

    def further_tables(self) -> list[Held]:
        """Return the learned tables that are not the ``weights`` of a layer."""
        usual = [(name, "weights") for name in self.layer_names]
        return [table for table in self.tables() if table.place not in usual]

    @property
    def labels(self) -> np.ndarray | None:
        """The class of each unit, or None if no part has a field of `Labels`."""
        return next((held.value for held in self.fields(Labels)), None)

    @property
    def grows(self) -> bool:
        """Whether learning adds units."""
        classes: tuple[type, ...] = type(self.inputs), type(self.units)
        return bool(fields_of(UnitsInUse, classes, 0))

    def rebuilt(self, listed: Sequence[Part]) -> "Parts":
        """Return `Parts` with as many layers as these, from a list in the order of `listed`."""
        main, further = listed[: len(MAIN_PARTS)], tuple(listed[len(MAIN_PARTS) :])
        return Parts._make([*main, further[: len(self.hidden)], further[len(self.hidden) :]])

    def replaced(self, values: dict[Place, Any]) -> "Parts":
        """Return the parts with new values for some fields."""
        listed, names = self.listed, self.names
        fields = [list(part) for part in listed]
        for (part, name), value in values.items():
            index = names.index(part)
            fields[index][listed[index]._fields.index(name)] = value
        return self.rebuilt([part._make(own) for part, own in zip(listed, fields, strict=True)])

    def copy(self, padded: frozenset[str] = frozenset()) -> "Parts":
        """Return parts with arrays of their own, which compiled code may run on.

        Kernels read and write whole vectors, so each array gets unused room behind it. The tables
        of the signals in `padded` also get such room behind each row.
        """
        listed = self.listed
        values = [value for part in listed for value in part]
        classes, value_types = tuple(map(type, listed)), tuple(map(type, values))
        arrays, extents = _copying_plan(padded, classes, len(self.hidden), value_types)
        shapes = tuple([(values[index].shape, values[index].dtype, pads) for index, pads in arrays])
        for (index, _), copy in zip(arrays, allocate(shapes), strict=True):
            copy[...] = values[index]
            values[index] = copy
        return self.rebuilt(
            [part._make(values[extent]) for part, extent in zip(listed, extents, strict=True)]
        )


class FieldPosition(NamedTuple):
    """An annotated field, with its part's index in `Parts.listed` and its own in that part."""

    part: str
    name: str
    annotation: Field
    part_index: int
    field_index: int


@functools.cache
def fields_of(kind: type | UnionType, classes: tuple[Any, ...], depth: int) -> list[FieldPosition]:
    """Find the fields whose annotation is of some kind, given only the classes of the parts.

    The `classes` are in the order of `Parts.listed`, for a network with `depth` hidden layers.
    """
    scopes, found = list(_scopes(depth).items()), []
    for part_index, part_class in enumerate(classes):
        part, scope = scopes[part_index]
        for name, annotation in annotations(part_class).items():
            if isinstance(annotation, kind):
                scoped = _in_scope(cast(Field, annotation), scope)
                field_index = part_class._fields.index(name)
                found.append(FieldPosition(part, name, scoped, part_index, field_index))
    return found


@functools.cache
def _scopes(depth: int) -> dict[str, Scope]:
    """Return each part's scope, in the order of `Parts.listed`, for `depth` hidden layers.

    The input units share the scope of the first layer, and the other main parts that of the last.
    """
    names = [f"hidden{number}" for number in range(1, depth + 1)]
    layers = [Scope(name, before) for before, name in pairwise(["", *names, ""])]
    scopes = dict.fromkeys(MAIN_PARTS, layers[-1]) | {"inputs": layers[0]}
    scopes |= {scope.layer: scope for scope in layers[:-1]}
    return scopes | {f"{scope.layer}_device": scope for scope in layers[:-1]}


def _in_scope(annotation: Field, scope: Scope) -> Field:
    """Give an annotation's signal its full name, such as ``hidden1.weight`` for ``weight``."""
    if not isinstance(annotation, Role) or scope == Scope():
        return annotation
    return replace(annotation, signal=Signal(scope.name_of(annotation.signal.name)))


@functools.cache
def _copying_plan(
    padded: frozenset[str], classes: tuple[Any, ...], depth: int, value_types: tuple[type, ...]
) -> tuple[list[tuple[int, bool]], list[slice]]:
    """Work out once what `Parts.copy` must do with the flat list of all fields of all parts.

    Return the index of each array with whether its rows are padded, and each part's slice.
    """
    starts = list(accumulate((len(part._fields) for part in classes), initial=0))
    with_padding = {
        starts[field.part_index] + field.field_index
        for field in fields_of(Role, classes, depth)
        if cast(Role, field.annotation).signal.name in padded
    }
    arrays = [
        (index, index in with_padding)
        for index, value_type in enumerate(value_types)
        if issubclass(value_type, np.ndarray)
    ]
    return arrays, [slice(start, stop) for start, stop in pairwise(starts)]

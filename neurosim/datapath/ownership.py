"""Finding out which units each value of a visible step belongs to.

A picture of a step shows each unit's own products and updates. But a part never says which unit a
call of an equation is for, so that is inferred from where the values come from and go to. The first
of these rules that applies gives a call its units:

1. the units in whose row or entry its result is stored;
2. the units whose rows it reads;
3. the units of the later calls that take its result, as the update of a row takes a gain;
4. the units that its arguments come from, as for a score that is only compared.

What is left, such as the input, belongs to the step as a whole. Arrays are recognised by their
address in memory, and single numbers by their identity.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from neurosim.datapath.casting import Numbers
from neurosim.equations.equation import Equation


class Division(Enum):
    """How the values of a call are divided among its units."""

    NONE = auto()  # The units share all the values.
    LAYER = auto()  # The call covered a layer, so each unit has a value or a row of its own.
    ROW = auto()  # The call's rows run across the units, so each unit has one element of them.


@dataclass(eq=False)
class Owner:
    """The units that a call of an equation is for.

    Attributes
    ----------
    units : sequence of int
        The units. If there are none, the call is for the step as a whole.
    division : Division
        How the call's values are divided among the units.
    sources : list of Owner
        The owners of the earlier results that the call took as arguments.
    is_stored : bool
        Whether the units are known from where the result was stored.
    """

    units: Sequence[int] = ()
    division: Division = Division.NONE
    sources: list["Owner"] = field(default_factory=list)
    is_stored: bool = False

    def of_entry(self, entry: int) -> "Owner":
        """Return the owner of one unit's share of a call that covers a layer."""
        return Owner((self.units[entry],)) if self.division is Division.LAYER else self

    def store_in(self, unit: int) -> None:
        """Note that the call's result went into a unit's entry of an array."""
        earlier = self.units if self.is_stored else ()
        self.units, self.is_stored = sorted({*earlier, unit}), True


class Ownership:
    """Follows values from call to call, and into and out of the arrays of a layer's units.

    Parameters
    ----------
    memories : sequence of ndarray
        The arrays that have a row or an entry for each unit, starting with the weights.

    Attributes
    ----------
    written : list of int
        The units whose weights were stored into.
    """

    def __init__(self, memories: Sequence[np.ndarray]) -> None:
        self._memories = [(memory, _addresses(memory)) for memory in memories]
        self._weight_addresses = _addresses(memories[0]) if memories else range(0)
        self._unit_count = len(memories[0]) if memories else 0
        self.written: list[int] = []
        self._owners: list[Owner] = []  # Of the calls since the last `settle`.
        # Each number is kept alive here, so that no other object can take over its id.
        self._numbers_by_id: dict[int, tuple[Numbers, Owner]] = {}
        self._owners_by_address: dict[int, Owner] = {}

    def watch(self, array: np.ndarray) -> np.ndarray:
        """Return a view of a one-dimensional array that reports each element read or stored."""
        view = array.view(_WatchedArray)
        view.ownership, view.start = self, _address(array)
        view.is_per_unit = any(array is memory for memory, _ in self._memories)
        return view

    def note_call(
        self, equation: Equation, arguments: Sequence[Numbers], out: np.ndarray | None, count: int
    ) -> Owner:
        """Note a call for `count` units at once, or with 0 a single call, and return its owner.

        This applies the first two rules. `settle` applies the others, once later calls are known.
        """
        owner = Owner()
        read = self._trace_arguments(owner, equation, arguments, count)
        if equation.target is not None:
            out = arguments[equation.target.position]
        stored = None
        if out is not None:
            start = _address(out)
            self._owners_by_address[start] = owner
            stored = self._locate(out, start, count, is_row=equation.target is not None)
            if stored and start in self._weight_addresses:
                self.written += stored.units
        # To read a row that runs across the units, as their sum does, singles out none of them.
        read = [rows for rows in read if rows.division is not Division.ROW]
        layers_read = [rows for rows in read if rows.division is Division.LAYER]
        if stored:
            owner.units, owner.division = stored.units, stored.division
        elif layers_read:
            owner.units, owner.division = layers_read[0].units, Division.LAYER
        elif read:
            owner.units = _units_of(read)
        elif 0 < count == self._unit_count:
            owner.units, owner.division = range(count), Division.LAYER
        self._owners.append(owner)
        return owner

    def _trace_arguments(
        self, owner: Owner, equation: Equation, arguments: Sequence[Numbers], count: int
    ) -> list[Owner]:
        """Fill in the `sources` of a call's owner. Return the owners of the memories it reads."""
        only_written = None
        if equation.target is not None and not equation.updates_row:
            only_written = equation.target.position
        read = []
        for position, (given, declared) in enumerate(
            zip(arguments, equation.arguments, strict=True)
        ):
            if position == only_written:
                continue
            if getattr(given, "ndim", 0):
                start = _address(given)
                if rows := self._locate(given, start, count, declared.is_row):
                    read.append(rows)
                elif start in self._owners_by_address:
                    owner.sources.append(self._owners_by_address[start])
            elif source := self._owner_of(given):
                owner.sources.append(source)
            elif declared.kind == "real":  # The part has worked it out from the latest result.
                owner.sources += self._owners[-1:]
        return read

    def follow(self, number: Numbers, owner: Owner) -> Numbers:
        """Return a number equal to the given one, whose owner will be known if it is seen again."""
        if isinstance(number, bool | np.bool_):
            return number
        if isinstance(number, int):
            number = _UniqueInt(number)
        self._numbers_by_id[id(number)] = number, owner
        return number

    def _owner_of(self, number: Numbers) -> Owner | None:
        """Return the owner of a number that came from `follow`, or else None."""
        _, owner = self._numbers_by_id.get(id(number), (None, None))
        return owner

    def note_read(self, array: "_WatchedArray", index: int, number: Numbers) -> Numbers:
        """Note that a part has read a number from an array, and return the number to give it."""
        if array.is_per_unit:
            return self.follow(number, Owner((index,), is_stored=True))
        owners = self._owners_by_address
        source = owners.get(array.address_of(index)) or owners.get(array.start)
        return self.follow(number, source) if source else number

    def note_store(self, array: "_WatchedArray", index: int, number: Numbers) -> None:
        """Note that a part has stored a number in an array."""
        source = self._owner_of(number)
        if not array.is_per_unit:
            self._owners_by_address[array.address_of(index)] = source or Owner()
        elif source:
            source.store_in(index)

    def settle(self) -> None:
        """Apply the last two rules to the calls so far, and follow their results no further."""
        takers: dict[Owner, list[Owner]] = {}
        for owner in reversed(self._owners):
            owner.units = owner.units or _units_of(takers.get(owner, ()))
            for source in owner.sources:
                takers.setdefault(source, []).append(owner)
        for owner in self._owners:
            owner.units = owner.units or _units_of(owner.sources)
        self._owners, self._numbers_by_id, self._owners_by_address = [], {}, {}

    def _locate(self, view: np.ndarray, address: int, count: int, is_row: bool) -> Owner | None:
        """Return the units whose rows or entries an array views, or None if it views no memory."""
        for memory, addresses in self._memories:
            if address not in addresses:
                continue
            bytes_per_unit = memory.strides[0]
            first = (address - addresses.start) // bytes_per_unit
            if memory.ndim == 1 and is_row:
                division, count, stride = Division.ROW, view.shape[-1], view.strides[-1]
            elif count and view.ndim > int(is_row) and view.ndim == memory.ndim:
                division, stride = Division.LAYER, view.strides[0]
            else:
                return Owner((first,))
            apart = stride // bytes_per_unit or 1  # The stride of a single entry can be anything.
            return Owner(range(first, first + count * apart, apart), division)
        return None


class _UniqueInt(int):
    """A whole number with an identity of its own. Python shares one object for each small int."""


class _WatchedArray(np.ndarray):
    """An array that reports each single element that is read or stored. Its slices do not."""

    ownership: Ownership | None = None
    start: int
    is_per_unit: bool

    def address_of(self, index: int) -> int:
        return self.start + index * self.strides[0]

    def __getitem__(self, index: Numbers) -> Numbers:
        value = super().__getitem__(index)
        if self.ownership and isinstance(index, int | np.integer):
            return self.ownership.note_read(self, int(index) % len(self), value)
        return value

    def __setitem__(self, index: Numbers, value: Numbers) -> None:
        super().__setitem__(index, value)
        if self.ownership and isinstance(index, int | np.integer):
            self.ownership.note_store(self, int(index) % len(self), value)

    def __array_wrap__(
        self, array: np.ndarray, context: object = None, return_scalar: bool = False
    ) -> Numbers:
        return np.asarray(array)[()]  # Arithmetic gives plain arrays and numbers.


def _address(array: np.ndarray) -> int:
    return array.ctypes.data


def _addresses(array: np.ndarray) -> range:
    """Return the range of memory that an array covers."""
    start = _address(array)
    return range(start, start + len(array) * array.strides[0])


def _units_of(owners: Sequence[Owner]) -> list[int]:
    return sorted({unit for owner in owners for unit in owner.units})

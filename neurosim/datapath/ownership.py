"""Which units each value of a visible step belongs to.

Parts do not say so, and so it is read from where their values go. A call of an equation is for

1. the units in whose row or entry its result is stored; or else
2. those whose rows it reads; or else
3. those of the calls that take its result, as the update of a row takes a gain; or else
4. those that its arguments come from, as for a score that is only compared.

What is left, such as the input, belongs to the step as a whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from neurosim.equations.equation import Equation

Split = Enum("Split", "NONE LAYER ROW")
"""Whether a call's units share its values, or each has one entry of its layer, or of its rows."""


@dataclass(eq=False)
class Owner:
    """The units that a call is for. With none, it is for the step as a whole."""

    units: Sequence[int] = ()
    split: Split = Split.NONE
    sources: list["Owner"] = field(default_factory=list)
    is_stored: bool = False

    def of_entry(self, place: int) -> "Owner":
        """Return the owner of one entry of a call that covers a layer."""
        return Owner((self.units[place],)) if self.split is Split.LAYER else self

    def store_in(self, unit: int) -> None:
        """Note that the call's result went into a unit's entry of an array."""
        earlier = self.units if self.is_stored else ()
        self.units, self.is_stored = sorted({*earlier, unit}), True


class Ownership:
    """Follows values from call to call, and into and out of the arrays of the units.

    Parameters
    ----------
    memories : sequence of ndarray
        The arrays with a row or an entry for each unit, starting with the one that they learn.

    Attributes
    ----------
    written : list of int
        The units whose row of the first memory was stored into.
    """

    def __init__(self, memories: Sequence[np.ndarray]) -> None:
        self._memories = [(memory, _extent(memory)) for memory in memories]
        self.written: list[int] = []
        self._owners: list[Owner] = []
        # By identity. Each number is kept, so that no other can come to have its identity.
        self._numbers: dict[int, tuple[Any, Owner]] = {}
        self._stores: dict[int, Owner] = {}  # By address.

    def watch(self, array: np.ndarray) -> np.ndarray:
        """Return a view of a one-dimensional array, whose single values are followed."""
        view = array.view(_Watched)
        view.ownership, view.start = self, _address(array)
        view.is_per_unit = any(array is memory for memory, _ in self._memories)
        return view

    def note_call(
        self, equation: Equation, arguments: Sequence[Any], out: Any, count: int
    ) -> Owner:
        """Return the owner of a call for a layer of `count`, or with zero for no layer."""
        owner, rows_read = Owner(), []
        for place, (given, kind) in enumerate(zip(arguments, equation.arguments, strict=True)):
            if equation.target is not None and place == equation.target.value:
                out = given
                if equation.target not in equation.index:  # It is only written.
                    continue
            if getattr(given, "ndim", 0):
                start = _address(given)
                if found := self._locate(given, start, count, kind.is_row):
                    rows_read.append(found)
                elif start in self._stores:
                    owner.sources.append(self._stores[start])
            elif source := self.source_of(given):
                owner.sources.append(source)
            elif kind.kind == "real":  # The part has worked it out from the latest results.
                owner.sources += self._owners[-1:]
        stored = None
        if out is not None:
            self._stores[start := _address(out)] = owner
            stored = self._locate(out, start, count, equation.target is not None)
            if stored and start in self._memories[0][1]:
                self.written += stored.units
        # To read a row that runs across the units, as their sum does, singles out none of them.
        rows_read = [found for found in rows_read if found.split is not Split.ROW]
        layers = [found for found in rows_read if found.split is Split.LAYER]
        if decisive := stored or next(iter(layers), None):
            owner.units, owner.split = decisive.units, decisive.split
        elif rows_read:
            owner.units = _units_of(rows_read)
        elif self._memories and 0 < count == len(self._memories[0][0]):
            owner.units, owner.split = range(count), Split.LAYER
        self._owners.append(owner)
        return owner

    def follow(self, number: Any, owner: Owner) -> Any:
        """Return a number that is known by its owner from now on."""
        if isinstance(number, bool | np.bool_):
            return number
        if isinstance(number, int):
            number = _Code(number)
        self._numbers[id(number)] = number, owner
        return number

    def source_of(self, number: Any) -> Owner | None:
        """Return the owner of a number, if it was followed."""
        followed = self._numbers.get(id(number))
        return followed and followed[1]

    def note_read(self, array: "_Watched", index: int, number: Any) -> Any:
        """Return a number that a part has read from an array."""
        if array.is_per_unit:
            return self.follow(number, Owner((index,), is_stored=True))
        source = self._stores.get(array.address_of(index)) or self._stores.get(array.start)
        return self.follow(number, source) if source else number

    def note_store(self, array: "_Watched", index: int, number: Any) -> None:
        """Note that a part has stored a number in an array."""
        source = self.source_of(number)
        if not array.is_per_unit:
            self._stores[array.address_of(index)] = source or Owner()
        elif source:
            source.store_in(index)

    def settle(self) -> None:
        """Give the calls so far their units, and follow their results no further."""
        takers: dict[Owner, list[Owner]] = {}
        for owner in reversed(self._owners):
            owner.units = owner.units or _units_of(takers.get(owner, ()))
            for source in owner.sources:
                takers.setdefault(source, []).append(owner)
        for owner in self._owners:
            owner.units = owner.units or _units_of(owner.sources)
        self._owners, self._numbers, self._stores = [], {}, {}

    def _locate(self, view: np.ndarray, address: int, count: int, is_row: bool) -> Owner | None:
        """Return whose rows or entries an argument is, if it views one of the memories."""
        for memory, extent in self._memories:
            if address not in extent:
                continue
            size = memory.strides[0]
            first = (address - extent.start) // size
            if memory.ndim == 1 and is_row:
                split, count, stride = Split.ROW, view.shape[-1], view.strides[-1]
            elif count and view.ndim > is_row and view.ndim == memory.ndim:
                split, stride = Split.LAYER, view.strides[0]
            else:
                return Owner((first,))
            apart = stride // size or 1  # The stride of a single entry can be anything.
            return Owner(range(first, first + count * apart, apart), split)
        return None


class _Code(int):
    """A whole number with an identity of its own, which Python's small ones lack."""


class _Watched(np.ndarray):
    """An array that reports the single values which are read and stored. Its slices do not."""

    ownership: Ownership | None = None
    start: int
    is_per_unit: bool

    def address_of(self, index: int) -> int:
        return self.start + index * self.strides[0]

    def __getitem__(self, index: Any) -> Any:
        value = super().__getitem__(index)
        if self.ownership and isinstance(index, int | np.integer):
            return self.ownership.note_read(self, int(index) % len(self), value)
        return value

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value)
        if self.ownership and isinstance(index, int | np.integer):
            self.ownership.note_store(self, int(index) % len(self), value)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]  # Arithmetic gives plain arrays and numbers.


def _address(array: np.ndarray) -> int:
    return array.ctypes.data


def _extent(array: np.ndarray) -> range:
    start = _address(array)
    return range(start, start + len(array) * array.strides[0])


def _units_of(owners: Sequence[Owner]) -> list[int]:
    return sorted({unit for owner in owners for unit in owner.units})

"""What a name in a part's method can stand for during translation, other than a number.

None of these exists in the finished program. A view of an array, for example, ends up as indices.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from neurosim.formats.names import Scope
from neurosim.hardware.program.memories import UnsupportedError
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value, constant, less, maximum, minimum, select


@dataclass(frozen=True)
class LayerPath:
    """Stands for a method's `path` argument, which tells equations whose signals they use."""

    scope: Scope


@dataclass(frozen=True)
class PartName:
    """Stands for one of a network's parts, such as a method's ``self`` or ``units``."""

    name: str


@dataclass(frozen=True, eq=False)
class View:
    """A slice of an array: consecutive elements of a row, or consecutive rows of a table.

    Attributes
    ----------
    memory : Storage
        The array, which may be a parameter of the function.
    unit : tuple of Value
        For a view of one row of a table, the index of that row. Otherwise it is empty.
    start, length : Value
        The first index of the slice, and the number of its entries.
    base : Storage
        The part's field behind `memory`. The two differ only if `memory` is a parameter.
    """

    memory: Storage
    unit: tuple[Value, ...]
    start: Value
    length: Value
    base: Storage

    @classmethod
    def of(cls, memory: Storage, base: Storage | None = None) -> View:
        """Return a view of a whole array. A single number counts as a row of one element."""
        length = memory.shape[0] if memory.shape else constant(1)
        return cls(memory, (), constant(0), length, base or memory)

    @property
    def dimensions(self) -> int:
        """One for a row, and two for a table."""
        return max(len(self.memory.shape), 1) - len(self.unit)

    @property
    def is_field(self) -> bool:
        """Whether the view covers the whole of a part's field."""
        whole = View.of(self.memory).length.high == self.length.low and not self.unit
        return whole and self.memory.life is not None

    def indices(self, index: Value) -> tuple[Value, ...]:
        """Return the indices in `memory` of one entry of the view. As in Python, -1 is the last."""
        if index.low >= self.length.high or index.high < -self.length.high:
            raise UnsupportedError(f"the index is outside {self.base.name}")
        index = select(less(index, 0), index + self.length, index)
        return (*self.unit, self.start + index) if self.memory.shape else ()

    def at(self, index: Value) -> Any:
        """Return a row's element as a `Value`, or a table's row as a `View`."""
        if self.dimensions == 1:
            return self.memory.read(*self.indices(index))
        return replace(
            self, unit=self.indices(index), start=constant(0), length=self.memory.shape[1]
        )

    def between(self, first: Value | None, stop: Value | None) -> View:
        """Return ``view[first:stop]``."""
        first, stop = first or constant(0), stop or self.length
        if min(first.low, stop.low) < 0:
            raise UnsupportedError("the ends of a slice may not be negative")
        length = maximum(minimum(stop, self.length) - first, 0)
        return replace(self, start=self.start + first, length=length)


@dataclass(frozen=True, eq=False)
class OneRow:
    """A row that ``np.atleast_2d`` has turned into a table with just that row."""

    row: View
    dimensions: int = 2
    length: Value = constant(1)  # noqa: RUF009

    def at(self, index: Value) -> View:
        """Return the only row, whatever the index."""
        return self.row

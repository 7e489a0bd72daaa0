"""What a method can hold beside numbers: parts, and rows and tables of memories."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from neurosim.formats.names import Scope
from neurosim.hardware.program.memories import UnsupportedError
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value, constant, less, maximum, minimum, select


@dataclass(frozen=True)
class LayerPath:
    """Stands for a method's `path`, which tells its equations whose signals they work on."""

    scope: Scope


@dataclass(frozen=True)
class Layer:
    """One of a network's parts."""

    name: str


@dataclass(frozen=True, eq=False)
class View:
    """Some elements, or some rows, that follow each other in a memory.

    Attributes
    ----------
    memory : Storage
    unit : tuple of Value
        The index of the row, if it is one of a table.
    start, length : Value
    base : Storage
        The field behind `memory`, which may be a parameter.
    """

    memory: Storage
    unit: tuple[Value, ...]
    start: Value
    length: Value
    base: Storage

    @classmethod
    def of(cls, memory: Storage, base: Storage | None = None) -> View:
        """Return the whole of a memory. A register is a row of one."""
        return cls(memory, (), constant(0), (*memory.shape, constant(1))[0], base or memory)

    @property
    def dimensions(self) -> int:
        """One for a row, and two for a table."""
        return max(len(self.memory.shape), 1) - len(self.unit)

    @property
    def is_field(self) -> bool:
        """Whether it is the whole of a field."""
        whole = View.of(self.memory).length.high == self.length.low and not self.unit
        return whole and self.memory.life is not None

    def indices(self, index: Value) -> tuple[Value, ...]:
        """Return where in the memory an entry is. As in Python, -1 is the last."""
        if index.low >= self.length.high or index.high < -self.length.high:
            raise UnsupportedError(f"the index is outside {self.base.name}")
        index = select(less(index, 0), index + self.length, index)
        return (*self.unit, self.start + index) if self.memory.shape else ()

    def at(self, index: Value) -> Any:
        """Return an element, or a table's row."""
        if self.dimensions == 1:
            return self.memory.read(*self.indices(index))
        return replace(
            self, unit=self.indices(index), start=constant(0), length=self.memory.shape[1]
        )

    def between(self, first: Value | None, stop: Value | None) -> View:
        """Return a slice."""
        first, stop = first or constant(0), stop or self.length
        if min(first.low, stop.low) < 0:
            raise UnsupportedError("the ends of a slice may not be negative")
        length = maximum(minimum(stop, self.length) - first, 0)
        return replace(self, start=self.start + first, length=length)


@dataclass(frozen=True, eq=False)
class OneRow:
    """A row that is taken as a table, by ``np.atleast_2d``."""

    row: View
    dimensions: int = 2
    length: Value = constant(1)  # noqa: RUF009

    def at(self, index: Value) -> View:
        """Return the row."""
        return self.row

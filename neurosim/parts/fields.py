"""The annotations that say what each field of a part is.

A part is built from real values. A `Role` ties a field to a signal, and the network casts the field
to codes, or to floats, before the part runs. The other kinds of `Field` hold plain numbers. A
single value without an annotation is a setting, and an array without one is `State`.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from typing import Annotated, Any, ClassVar, get_args, get_origin, get_type_hints

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.terms import Signal

Path = Any
"""What a part hands on to its equations, to tell them the formats."""

Number = Any
"""A code or a float, whichever the network runs on."""

RECALL = -1
"""The target of a step that does not learn."""

Life = Enum("Life", "CONSTANT STATE SCRATCH")
"""Whether a field never changes, lasts from step to step, or is filled anew in each."""


@dataclass(frozen=True, kw_only=True)
class Field:
    """What all annotations can say.

    Parameters
    ----------
    per_unit : bool, default False
        Whether it has an entry for each unit, and so grows and shrinks with the layer.
    saved_as : str, optional
        Its name in saved models, if that is not the field's.
    """

    life: ClassVar[Life] = Life.CONSTANT
    per_unit: bool = False
    saved_as: str = ""


@dataclass(frozen=True)
class Plain(Field):
    """An array of plain numbers. Hardware sizes its words by `most`, or else by its type.

    Parameters
    ----------
    most : int or callable, optional
        It holds whole numbers from zero to this, or to what a function gives for the part.
    """

    most: int | Callable[[Any], int] | None = None


class FixedArray(Plain):
    """Plain numbers that are drawn or computed once."""


class State(Plain):
    """Plain numbers that last from step to step, such as counters."""

    life = Life.STATE


class Scratch(Plain):
    """Plain numbers that each step fills anew."""

    life = Life.SCRATCH


@dataclass(frozen=True, kw_only=True)
class Labels(State):
    """Each unit's class, as a position in ``classes_``. The winner's label is the answer."""

    per_unit: bool = True
    saved_as: str = "unit_classes"


class UnitsInUse(State):
    """The one element that counts the units of a layer that grows, up to its ``limit``."""


class RowsLeft(State):
    """The one element that counts down the rows of a pass. It is 0 in hardware, which has none."""


@dataclass(frozen=True)
class Role(Field):
    """The annotation that ties a part's field to a signal.

    Parameters
    ----------
    signal : Signal
    within : (low, high), optional
        Bounds that the signal keeps whatever the data. An open binary point follows from them.
    """

    signal: Signal
    within: tuple[float, float] | None = None

    @property
    def held(self) -> tuple[str, ...]:
        """The names of the signals whose values it holds."""
        return (self.signal.name,)

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        return np.asarray(datapath.load(self.signal.name, value))

    def idle(self, value: Any, datapath: Datapath) -> Any:
        """Return zeros of the type that `load` gives."""
        return np.zeros(np.shape(value), datapath.dtype(self.signal.name, rows=True))


class Learned(Role):
    """An array that learning changes. An open binary point comes from a float run."""

    life = Life.STATE


class Statistic(Learned):
    """A learned array that holds no weights. A plain word length and faults leave it alone."""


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

    life = Life.SCRATCH
    load = Role.idle


@dataclass(frozen=True, kw_only=True)
class Observed(Wire):
    """A wire whose binary point comes from what a float run has put on it.

    Parameters
    ----------
    bits : int, optional
        Its least width if it is not named. Without one it is stored, like the weights.
    """

    bits: int | None = None


class Pending(Wire):
    """A sum that starts at zero and is carried over several steps, as that of a batch is."""

    life = Life.STATE


class Total(Role):
    """A running sum that is part of what is learned. Its format follows from what is added."""

    life = Life.STATE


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


@functools.lru_cache(256)
def _floor(form: Any, level: float | Fraction) -> Number:
    return form.floor(Fraction(level))


@functools.cache
def annotations(part: type) -> dict[str, Any]:
    """Return the `Field` of each field of a class of parts that has one."""
    hints = get_type_hints(part, include_extras=True)
    return {name: get_args(h)[1] for name, h in hints.items() if get_origin(h) is Annotated}


def field_of(part: Any, name: str) -> Any:
    """Return what one of a part's fields is, annotated or not."""
    unmarked = State() if isinstance(getattr(part, name), np.ndarray) else Field()
    return annotations(part.__class__).get(name, unmarked)

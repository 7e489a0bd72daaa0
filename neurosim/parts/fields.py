"""The annotations that say what each field of a part holds.

A field is annotated as in ``weights: Annotated[np.ndarray, Learned(weight)]``. A part is built from
real values. If a field's annotation is a `Role`, it names a signal, and the network casts the field
to that signal's format before the part runs. The other kinds of `Field` hold plain numbers, which
are never cast.

A single value without an annotation is a setting, and an array without one is `State`.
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
from neurosim.formats.parse import Format

Path = Any
"""What a part hands on to its equations, so that they find the formats of its layer.

It is a record in compiled code, a probe in `Network.step`, and a placeholder during an export.
"""

Number = Any
"""A single value of a signal: an integer code in fixed point, and otherwise a float."""

FieldValue = np.ndarray | Number
"""What a field with a `Role` holds: an array, or a single value."""

RECALL = -1
"""The target that decision logic is given when the network only predicts."""

Life = Enum("Life", "CONSTANT STATE SCRATCH")
"""Whether a field never changes, lasts from step to step, or is filled anew in each step."""


@dataclass(frozen=True, kw_only=True)
class Field:
    """The base class of all annotations.

    Parameters
    ----------
    per_unit : bool, default False
        Whether the field has an entry or a row for each unit. It then grows and shrinks with the
        layer.
    saved_as : str, optional
        The name of the field in saved models. By default it is the field's own name.
    """

    life: ClassVar[Life] = Life.CONSTANT
    per_unit: bool = False
    saved_as: str = ""


@dataclass(frozen=True)
class Plain(Field):
    """Marks an array of plain numbers, which belong to no signal and are never cast.

    Parameters
    ----------
    most : int or callable, optional
        The greatest value in an array of whole numbers from zero up, or a function that returns
        that value for the part. Exported hardware sizes its words by `most`, or else by the array's
        type.
    """

    most: int | Callable[[Any], int] | None = None


class FixedArray(Plain):
    """Marks plain numbers that are drawn or computed once, and then never change."""


class State(Plain):
    """Marks plain numbers that last from step to step, such as counters. They are saved.

    ``State(most)`` says that the array holds whole numbers from 0 to ``most``, which lets exported
    hardware use narrower words.
    """

    life = Life.STATE


class Scratch(Plain):
    """Marks working memory for plain numbers, which each step fills anew. It is not saved.

    ``Scratch(most)`` says that the array holds whole numbers from 0 to ``most``.
    """

    life = Life.SCRATCH


@dataclass(frozen=True, kw_only=True)
class Labels(State):
    """Marks the array that holds each unit's class, as a position in ``classes_``.

    The model then answers with the class of the winning unit, so a class may have several units.
    """

    per_unit: bool = True
    saved_as: str = "unit_classes"


class UnitsInUse(State):
    """Marks the array of one element that counts the units of a layer that grows."""


class RowsLeft(State):
    """Marks the array of one element that counts down the samples left in an epoch.

    Exported hardware has no epochs, so there the count is always zero.
    """


@dataclass(frozen=True)
class Role(Field):
    """The base class of the annotations that tie a field to a signal.

    Parameters
    ----------
    signal : Signal
        The signal in whose format the field's values are held.
    within : (low, high), optional
        Bounds that the values keep whatever the data. If the signal's binary point is left open, it
        is placed by these bounds.
    """

    signal: Signal
    within: tuple[float, float] | None = None

    @property
    def held(self) -> tuple[str, ...]:
        """The names of the signals whose values the field holds."""
        return (self.signal.name,)

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Cast the field's real values to the signal's format, ready for compiled code."""
        return np.asarray(datapath.load(self.signal.name, value))

    def idle(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return zeros of the type that `load` gives, for a signal that the network never uses."""
        return np.zeros(np.shape(value), datapath.dtype(self.signal.name, rows=True))


class Learned(Role):
    """Marks an array that learning changes, such as weights or biases. It is saved.

    ``Learned(signal)`` names the signal whose format the values have. If its binary point is left
    open, a training run in floating point shows where the point must go.
    """

    life = Life.STATE


class Statistic(Learned):
    """Marks a learned array that holds no weights, such as a rate for each unit.

    ``Statistic(signal)`` is like `Learned`, except that a plain word length such as
    ``precision=8``, faults and devices all leave the array alone.
    """


class Constant(Role):
    """Marks a real constant, or an array of them. ``Constant(signal)`` casts it once."""

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Cast the constant. A single value is returned as a scalar, and not as an array."""
        return super().load(value, datapath)[()]

    def idle(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return zero in the type that `load` gives."""
        return super().idle(value, datapath)[()]


class Wire(Role):
    """Marks working memory for the values of a signal, such as the outputs of a layer.

    ``Wire(signal)`` is filled anew in each step, and is not saved. Only the shape of the array that
    you give matters.
    """

    life = Life.SCRATCH
    load = Role.idle


@dataclass(frozen=True, kw_only=True)
class Observed(Wire):
    """Marks a `Wire` whose range only a training run can show, such as a hidden activation.

    If the signal's binary point is left open, it is placed by the values of a run in floating
    point.

    Parameters
    ----------
    bits : int, optional
        The least word length of the signal, if ``precision=`` does not name it. Without `bits`, a
        plain word length covers the signal, as it covers the weights.
    """

    bits: int | None = None


class Pending(Wire):
    """Marks a `Wire` that starts at zero and lasts for several steps, such as a batch's sums."""

    life = Life.STATE


class Total(Role):
    """Marks a running sum that is part of what the model has learned. It is saved.

    The format of ``Total(signal)`` follows from what is added, and from `Additions`.
    """

    life = Life.STATE


class Level(Role):
    """Marks a threshold that a method compares with the values of a signal.

    With ``Level(signal)``, the tests ``value <= level`` and ``value > level`` give the same answer
    as they would with the real threshold, even if the format cannot hold that threshold.
    """

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return the greatest code, or float, that does not exceed the level."""
        signal_format = datapath.formats[self.signal.name]
        if np.ndim(value) == 0:
            return _floor(signal_format, np.asarray(value).item())
        levels, positions = np.unique(value, return_inverse=True)
        floors = [signal_format.floor(Fraction(level)) for level in levels.tolist()]
        return np.array(floors)[positions]


class Additions(Role):
    """Marks the whole number that says how many terms a running sum can have.

    With ``Additions(signal)``, an equation of the form ``s = signal(s + v)`` is taken to run at
    most that often before the sum is cleared. The sum gets enough bits for that many terms.
    """

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return the count, which needs no cast."""
        return int(value)

    idle = load


@functools.lru_cache(256)
def _floor(signal_format: Format, level: float | Fraction) -> Number:
    """Return the greatest code, or float, of a format that does not exceed a level."""
    return signal_format.floor(Fraction(level))


@functools.cache
def annotations(part: type) -> dict[str, Any]:
    """Return the annotation of each annotated field of a part's class, by the field's name."""
    hints = get_type_hints(part, include_extras=True)
    return {
        name: get_args(hint)[1] for name, hint in hints.items() if get_origin(hint) is Annotated
    }


def field_of(part: Any, name: str) -> Any:
    """Return the annotation of one field of a part, or the default for a field without any."""
    unmarked = State() if isinstance(getattr(part, name), np.ndarray) else Field()
    return annotations(part.__class__).get(name, unmarked)

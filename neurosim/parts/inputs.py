"""Input units: what the weighted units see of a sample, once it is scaled and cast."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.terms import Term
from neurosim.formats.fixed import Fixed
from neurosim.parts.fields import Number, Path, Pending, Role, Wire
from neurosim.parts.signals import input_


class InputUnits(NamedTuple):
    """One unit for each feature, which passes it on unchanged.

    Parameters
    ----------
    width : int
        The number of features.
    """

    width: int

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Return the sample."""
        return sample

    def __str__(self) -> str:
        return f"{self.width} input unit{'s' * (self.width > 1)}"


def full_scale(datapath: Datapath) -> float:
    """Return the input that stands for 1.0: in ``u8/8``, which ends short of it, 255/256."""
    form = datapath.formats["input"]
    return (
        min(math.ceil(1 / form.step), form.max_code) * form.step if isinstance(form, Fixed) else 1.0
    )


class FullScale(Role):
    """The code of `full_scale`."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return it as compiled code takes it."""
        one = full_scale(datapath) / datapath.formats["input"].step
        return np.array(one, datapath.dtype())[()]


@equation(input_.row, input_, input_.row)
def complement(off: Term, one: Term, on: Term) -> None:
    """Give each feature its opposite: off[k] = one - on[k]."""
    off[:] = input_(one - on)


class ComplementCoding(NamedTuple):
    """Two units for each feature in [0, 1]: the feature, and what it lacks of one.

    Build it with `of`.
    """

    width: int
    one: Annotated[Number, FullScale(input_)]
    coded: Annotated[np.ndarray, Wire(input_, within=(0, 1))]

    @classmethod
    def of(cls, width: int) -> "ComplementCoding":
        """Return the layer for so many features."""
        return cls(width, 1.0, np.zeros(2 * width))

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Return the sample, followed by its complement."""
        for feature in range(self.width):
            self.coded[feature] = sample[feature]
        complement(path, self.coded[self.width :], self.one, sample)
        return self.coded

    def __str__(self) -> str:
        return f"{self.width} input units and their complements"


class DelayLineUnits(NamedTuple):
    """One new value for each step, which moves the earlier ones on by a place."""

    width: int
    line: Annotated[np.ndarray, Pending(input_)]

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Return the latest values, the newest first."""
        last = len(self.line) - 1
        for moved in range(last):
            self.line[last - moved] = self.line[last - moved - 1]
        self.line[0] = sample[0]
        return self.line

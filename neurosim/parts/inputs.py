"""Input units, which turn a scaled and cast sample into the row that the first layer sees."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.terms import Term
from neurosim.formats.fixed import Fixed
from neurosim.parts.fields import Number, Path, Pending, Role, Wire
from neurosim.parts.signals import input_
from neurosim.sentences import counted


class InputUnits(NamedTuple):
    """The plainest input units, which pass each feature on unchanged.

    Parameters
    ----------
    width : int
        The number of features in a sample.
    """

    width: int

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Return the sample unchanged."""
        return sample

    def __str__(self) -> str:
        return counted(self.width, "input unit")


def full_scale(datapath: Datapath) -> float:
    """Return the input that stands for 1.0. In ``u8/8``, which cannot hold 1.0, it is 255/256."""
    input_format = datapath.formats["input"]
    if not isinstance(input_format, Fixed):
        return 1.0
    code = min(math.ceil(1 / input_format.step), input_format.max_code)
    return code * input_format.step


class FullScale(Role):
    """Marks a field that receives the input which stands for 1.0, as `full_scale` gives it."""

    def load(self, value: Number, datapath: Datapath) -> Number:
        """Return that input as a code, or as a float."""
        one = full_scale(datapath) / datapath.formats["input"].step
        return np.array(one, datapath.dtype())[()]


@equation(input_.row, input_, input_.row)
def complement(off: Term, one: Term, on: Term) -> None:
    """Take the complement of each feature: off[k] = one - on[k]."""
    off[:] = input_(one - on)


class ComplementCoding(NamedTuple):
    """The input units of Fuzzy ART, which give each feature x in [0, 1] as both x and 1 - x.

    Every coded sample then has the same sum. Build the part with `of`.

    Attributes
    ----------
    width : int
        The number of features in a sample.
    one : number
        The input that stands for 1.0.
    coded : ndarray of shape (2 * width,)
        The latest sample, followed by its complement.
    """

    width: int
    one: Annotated[Number, FullScale(input_)]
    coded: Annotated[np.ndarray, Wire(input_, within=(0, 1))]

    @classmethod
    def of(cls, width: int) -> "ComplementCoding":
        """Return the input units for samples of `width` features."""
        return cls(width, 1.0, np.zeros(2 * width))

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Return the sample, followed by its complement."""
        for feature in range(self.width):
            self.coded[feature] = sample[feature]
        complement(path, self.coded[self.width :], self.one, sample)
        return self.coded

    def __str__(self) -> str:
        return f"{counted(self.width, 'input unit')}, each with its complement 1 - x"


class DelayLineUnits(NamedTuple):
    """Input units that take one new value in each step, and remember the values before it.

    Attributes
    ----------
    width : int
        The number of features in a sample. Only the first is read.
    line : ndarray of shape (taps,)
        The latest values, the newest first.
    """

    width: int
    line: Annotated[np.ndarray, Pending(input_)]

    def present(self, path: Path, sample: np.ndarray) -> np.ndarray:
        """Shift the new value into the delay line, and return the line."""
        last = len(self.line) - 1
        for moved in range(last):
            self.line[last - moved] = self.line[last - moved - 1]
        self.line[0] = sample[0]
        return self.line

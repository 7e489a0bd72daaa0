"""Annotations for the fields of a part whose values depend on a signal's format."""

import math
from dataclasses import replace

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.lookup import sigmoid_entries
from neurosim.formats.fixed import Fixed
from neurosim.parts.fields import FieldValue, Number, Role

TINY_STEPS = 2
"""A `Tiny` value is at least this many steps of its format."""
FAR_AWAY = 1e300
"""A finite value beyond every fixed-point format. As a `Ceiling`, it gives the highest code."""


class Nearest(Role):
    """Marks a constant that is rounded to the nearest value of its signal's format.

    The signal's own rounding and overflow modes are ignored, and the cast is not counted.
    """

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return the nearest code, or the nearest float."""
        signal_format = datapath.formats[self.signal.name]
        if isinstance(signal_format, Fixed):
            nearest = replace(signal_format, rounding="nearest_up", overflow="saturate")
            codes = nearest.encode(value)
        elif datapath.build == "float64":
            codes = value
        else:
            codes = signal_format.plain.quantize(value)
        return np.array(codes, datapath.dtype(self.signal.name, rows=np.ndim(value) > 0))[()]


class Tiny(Nearest):
    """Marks a small positive constant that must not round to zero, such as an epsilon."""

    def load(self, value: Number, datapath: Datapath) -> Number:
        """Return the nearest value of the format, but at least `TINY_STEPS` steps."""
        signal_format = datapath.formats[self.signal.name]
        step = signal_format.step if isinstance(signal_format, Fixed) else signal_format.smallest
        return super().load(max(value, TINY_STEPS * step), datapath)


class Ceiling(Nearest):
    """Marks an upper limit that only fixed point needs."""

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return the nearest code in fixed point, and infinity in floating point."""
        if datapath.fixed:
            return super().load(value, datapath)
        return np.array(math.inf, datapath.dtype())[()]


class SigmoidTable(Role):
    """Marks the look-up table that `sigmoid` reads in fixed point.

    The network fills the table. The length of the array that you give is the most entries allowed.
    """

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return the table, cast to the signal. Floating point needs none, and gets one zero."""
        if not datapath.fixed or self.signal.name not in datapath.addresses:
            return self.idle(np.zeros(1), datapath)
        fraction_bits, first, last = datapath.addresses[self.signal.name]
        sums = np.ldexp(np.arange(first, last + 1), -fraction_bits)
        return super().load(sigmoid_entries(sums), datapath)


class StepSize(Role):
    """Marks a field that receives the step of a signal's format, to turn codes into real values."""

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return the step, which is 1 in floating point."""
        return datapath.formats[self.signal.name].step

    def idle(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return a step of 1, for a signal that the network never uses."""
        return 1.0


class IsFixed(Role):
    """Marks a flag that the network sets if it runs in fixed point."""

    def load(self, value: FieldValue, datapath: Datapath) -> FieldValue:
        """Return whether the datapath is in fixed point."""
        return datapath.fixed

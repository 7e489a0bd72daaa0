"""Roles for the fields of a part that follow from a signal's format."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.lookup import sigmoid_entries
from neurosim.formats.fixed import Fixed
from neurosim.parts.fields import Role

TINY_STEPS = 2


class Nearest(Role):
    """The nearest value that the signal has, whatever its modes. No cast is counted."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        form = datapath.formats[self.signal.name]
        if isinstance(form, Fixed):
            codes = replace(form, rounding="nearest_up", overflow="saturate").encode(value)
        else:
            codes = value if datapath.build == "float64" else form.plain.quantize(value)
        return np.array(codes, datapath.dtype(self.signal.name, rows=np.ndim(value) > 0))[()]


class Tiny(Nearest):
    """A numerical floor, which is at least two steps of the format."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        form = datapath.formats[self.signal.name]
        step = form.step if isinstance(form, Fixed) else form.smallest
        return super().load(max(value, TINY_STEPS * step), datapath)


class Ceiling(Nearest):
    """A limit that only fixed point needs: the value, or the highest that the format has."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        infinity = np.array(math.inf)
        return (
            super().load(value, datapath)
            if datapath.fixed
            else infinity.astype(datapath.dtype())[()]
        )


class SigmoidTable(Role):
    """The table that `sigmoid` reads. Only its length is used, as the most entries allowed."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the sigmoid of each address, cast to the signal; floats need no table."""
        if not datapath.fixed or self.signal.name not in datapath.addresses:
            return self.idle([0], datapath)
        frac, low, high = datapath.addresses[self.signal.name]
        return super().load(sigmoid_entries(np.ldexp(np.arange(low, high + 1), -frac)), datapath)


class StepSize(Role):
    """The real value of one code, as float64; one for floats."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        return datapath.formats[self.signal.name].step

    def idle(self, value: Any, datapath: Datapath) -> Any:
        """Return one."""
        return 1.0


class IsFixed(Role):
    """Whether the datapath is fixed point."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        return datapath.fixed

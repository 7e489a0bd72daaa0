"""Fitted attributes, such as ``coef_``, that show a network's arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurosim.parts.averaging import AveragedUnits
from neurosim.parts.fields import field_of
from neurosim.training import warnings
from neurosim.training.frames import unmasked


class LearnedArray:
    """An attribute that shows one of the weighted units' arrays as float64 values.

    Assigning to it casts the values into the network. It cannot be changed in place. For a `lone`
    unit it has no dimension for the units.
    """

    def __init__(self, field: str, lone: bool = False) -> None:
        self.field, self.lone = field, lone

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        check_is_fitted(model)
        values = model.network_.values("units", self.field)
        values.flags.writeable = False
        return values[0] if self.lone else values

    def __set__(self, model: Any, values: ArrayLike) -> None:
        check_is_fitted(model)
        network, values = model.network_.copy(), np.asarray(unmasked(self.field, values), float)
        values = values[None] if self.lone else values
        stored = getattr(network.parts.units, self.field)
        signal = field_of(network.parts.units, self.field).signal.name
        if signal not in network.formats:
            raise ValueError(f"this model has no {signal} to set")
        if values.shape != stored.shape or not np.isfinite(values).all():
            raise ValueError(
                f"the {self.field} must be finite numbers of shape {stored.shape[self.lone :]}"
            )
        stored[...] = network.datapath.load(signal, values)
        warnings.report(warnings.overflows(network.datapath, model.network_.datapath))
        model.network_ = network


class MeanArray(LearnedArray):
    """The same, but the `means` if the units are averaged. Those cannot be assigned to."""

    def __init__(self, field: str, means: str) -> None:
        super().__init__(field)
        self.means = means

    def __get__(self, model: Any, owner: type) -> Any:
        values = super().__get__(model, owner)
        if model is None or not isinstance(model.network_.parts.units, AveragedUnits):
            return values
        network = model.network_.copy()
        network.advance(np.zeros(network.parts.inputs.width), None)
        means = network.values("units", self.means)
        means.flags.writeable = False
        return means

    def __set__(self, model: Any, values: ArrayLike) -> None:
        check_is_fitted(model)
        if isinstance(model.network_.parts.units, AveragedUnits):
            raise ValueError("a mean cannot be assigned to: give starting weights as init")
        super().__set__(model, values)

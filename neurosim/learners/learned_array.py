"""Fitted attributes, such as ``coef_``, that show a network's arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurosim.parts.fields import field_of
from neurosim.training import warnings
from neurosim.training.frames import unmasked


class LearnedArray:
    """An attribute that shows one of the weighted units' arrays as float64 values.

    Assigning to it casts the values into the network. It cannot be changed in place.
    """

    def __init__(self, field: str) -> None:
        self.field = field

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        check_is_fitted(model)
        values = model.network_.values("units", self.field)
        values.flags.writeable = False
        return values

    def __set__(self, model: Any, values: ArrayLike) -> None:
        check_is_fitted(model)
        network, values = model.network_.copy(), np.asarray(unmasked(self.field, values), float)
        stored = getattr(network.parts.units, self.field)
        signal = field_of(network.parts.units, self.field).signal.name
        if signal not in network.formats:
            raise ValueError(f"this model has no {signal} to set")
        if values.shape != stored.shape or not np.isfinite(values).all():
            raise ValueError(f"the {self.field} must be finite numbers of shape {stored.shape}")
        stored[...] = network.datapath.load(signal, values)
        warnings.report(warnings.overflows(network.datapath, model.network_.datapath))
        model.network_ = network

"""Fitted attributes, such as ``coef_``, through which users read and set a network's arrays."""

from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurosim.learners.base import Learner
from neurosim.parts.averaging import AveragedUnits
from neurosim.parts.fields import field_of
from neurosim.training import warnings
from neurosim.training.frames import unmasked


class LearnedArray:
    """An attribute that shows an array of the last layer as read-only float64 values.

    Assigning to the attribute casts the new values into the network.

    Parameters
    ----------
    field : str
        The layer's field that holds the array, such as "weights".
    one_unit : bool, default False
        Whether the layer always has one unit, so that the attribute has no axis for the units.
    """

    def __init__(self, field: str, one_unit: bool = False) -> None:
        self.field, self.one_unit = field, one_unit

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, model: None, owner: type) -> Self: ...
    @overload
    def __get__(self, model: Learner, owner: type) -> np.ndarray: ...
    def __get__(self, model: Learner | None, owner: type) -> Self | np.ndarray:
        if model is None:
            return self
        check_is_fitted(model)
        return self._read(model)

    def __set__(self, model: Learner, values: ArrayLike) -> None:
        check_is_fitted(model)
        self._write(model, np.asarray(unmasked(self.name, values), float))

    def _read(self, model: Learner) -> np.ndarray:
        """Return the values that a fitted model holds."""
        values = read_only(model.network_.values("units", self.field))
        return values[0] if self.one_unit else values

    def _write(self, model: Learner, values: np.ndarray) -> None:
        """Cast new values into a fitted model, and warn if any overflow."""
        network = model.network_.copy()
        stored = getattr(network.parts.units, self.field)
        signal = field_of(network.parts.units, self.field).signal.name
        if signal not in network.formats:
            raise ValueError(f"this model has no {signal} to set, so {self.name} cannot be changed")
        shape = stored.shape[1:] if self.one_unit else stored.shape
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"{self.name} must be finite numbers of shape {shape}")
        stored[...] = network.datapath.load(signal, values.reshape(stored.shape))
        warnings.report(warnings.overflows(network.datapath, model.network_.datapath), stacklevel=3)
        model.network_ = network


class MeanArray(LearnedArray):
    """A perceptron's weights or biases. If it averages, they are the means in `mean_field`."""

    def __init__(self, field: str, mean_field: str) -> None:
        super().__init__(field)
        self.mean_field = mean_field

    def _read(self, model: Learner) -> np.ndarray:
        if not isinstance(model.network_.parts.units, AveragedUnits):
            return super()._read(model)
        network = model.network_.copy()
        network.advance(np.zeros(network.parts.inputs.width), None)  # Predicting finds the means.
        return read_only(network.values("units", self.mean_field))

    def _write(self, model: Learner, values: np.ndarray) -> None:
        if isinstance(model.network_.parts.units, AveragedUnits):
            raise ValueError(
                f"with average=True, {self.name} is a mean and cannot be assigned to: give "
                "starting weights as init instead"
            )
        super()._write(model, values)


def read_only(values: np.ndarray) -> np.ndarray:
    """Lock an array of decoded values, since a change to it would not reach the network."""
    values.flags.writeable = False
    return values

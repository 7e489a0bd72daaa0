"""Imperfect hardware for a learner's weights."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from neurosim.parts.device_weights import DeviceWeights, DeviceWeightsAndBiases
from neurosim.parts.layers import Parts
from neurosim.training import parameters


@dataclass(frozen=True, kw_only=True, repr=False)
class Device:
    """What holds each weight and bias, for a learner's ``device=``. By default it is ideal.

    A step that the rule asks for is scaled by the weight's gain, the asymmetry and the noise. Then
    the weight decays, stops at the limits, and falls to the nearest level.

    Parameters
    ----------
    limits : float or (low, high), optional
        The end stops; one number stands for both signs.
    levels : int, optional
        How many evenly spaced values there are, from one stop to the other. A step of less than
        half their spacing is lost.
    noise : float, default 0
        The standard deviation of each step, as a share of it.
    gain_spread : float, default 0
        That of the gain from weight to weight, which is drawn once and is never negative.
    asymmetry : float, default 0
        Steps up are longer by this share, and steps down shorter; from -1 to 1.
    decay : float, default 0
        The share of its value that every weight loses with each training sample.

    Examples
    --------
    >>> Device(limits=2, levels=101, noise=0.1)
    Device(limits=(-2.0, 2.0), levels=101, noise=0.1)
    """

    limits: Any = None
    levels: int | None = None
    noise: float = 0
    gain_spread: float = 0
    asymmetry: float = 0
    decay: float = 0

    def __post_init__(self) -> None:
        if (limits := self.limits) is not None:
            ends: Any = (-float(limits), limits) if isinstance(limits, Real) else limits
            if np.shape(ends) != (2,):
                raise ValueError(f"limits must be a number or (low, high), not {limits!r}")
            low = parameters.number("the lower of limits", ends[0])
            high = parameters.number("the upper of limits", ends[1], above=low)
            object.__setattr__(self, "limits", (low, high))
        if self.levels is not None:
            parameters.count("levels", self.levels, least=2)
            if limits is None:
                raise ValueError("levels lie between end stops: give the device limits too")
        parameters.number("noise", self.noise, least=0)
        parameters.number("gain_spread", self.gain_spread, least=0)
        parameters.number("asymmetry", self.asymmetry, least=-1, most=1)
        parameters.number("decay", self.decay, least=0, below=1)

    def __repr__(self) -> str:
        given = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return f"Device({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"

    def holding(self, parts: Parts, random: np.random.RandomState) -> Parts:
        """Return parts whose weights start in this device, and stay in it."""
        if self == Device():
            return parts
        layers, devices = zip(*(self._hold(layer, random) for layer in parts.layers), strict=True)
        hidden = {"hidden": layers[:-1], "hidden_devices": devices[:-1]}
        return parts._replace(units=layers[-1], device=devices[-1], **hidden)

    def _hold(self, layer: Any, random: np.random.RandomState) -> tuple[Any, DeviceWeights]:
        """Return a layer whose starting values the device can hold, and the part that does so."""
        low, high = self.limits or (-math.inf, math.inf)
        spacing = (high - low) / (self.levels - 1) if self.levels else 0.0
        names = ["weights", "biases"] if getattr(layer, "has_bias", False) else ["weights"]
        starts = {name: np.clip(getattr(layer, name), low, high) for name in names}
        if spacing:
            starts = {n: low + np.rint((v - low) / spacing) * spacing for n, v in starts.items()}
        shapes = layer.weights.shape, np.shape(starts.get("biases", []))
        values: list[Any] = [low, high, spacing, *map(float, (self.noise, self.asymmetry))]
        values += [
            1.0 - self.decay,
            *(random.normal(1, self.gain_spread, s).clip(0) for s in shapes),
        ]
        values += [random.randint(2**32, size=1, dtype=np.int64), np.zeros(2, np.int64)]
        values += [np.zeros(max(shapes[0])), *map(np.zeros, shapes), 1.0, 1.0]
        kind = DeviceWeightsAndBiases if "biases" in starts else DeviceWeights
        return layer._replace(**starts), kind(*values)


potentiometer = Device(limits=1)
"""A motor turns it smoothly between two end stops, whose scale is a modelling choice."""

PRESETS = {"ideal": Device(), "potentiometer": potentiometer}


def read_device(device: Any, **changes: Any) -> Device:
    """Return the device that ``device=`` stands for, with any changes."""
    if not isinstance(device, Device):
        device = PRESETS[
            parameters.choice("device", "ideal" if device is None else device, PRESETS)
        ]
    known = [field.name for field in fields(Device)]
    for name in changes:
        parameters.choice("a device's parameter", name, known)
    return replace(device, **changes)

"""Imperfect hardware for a learner's weights."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from neurosim.network.blueprint import Blueprint
from neurosim.parts.device_weights import DeviceWeights, DeviceWeightsAndBiases
from neurosim.parts.layers import Place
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

    def holding(self, blueprint: Blueprint, random: np.random.RandomState) -> Blueprint:
        """Return a blueprint whose learned tables start in this device, and stay in it."""
        if self == Device():
            return blueprint
        parts, devices = blueprint.parts, []
        starts: dict[Place, np.ndarray] = {}
        for name, layer in zip(parts.layer_names, parts.layers, strict=True):
            held = ["weights", "biases"] if getattr(layer, "has_bias", False) else ["weights"]
            arrays = [getattr(layer, field) for field in held]
            starts |= {(name, f): self._nearest(a) for f, a in zip(held, arrays, strict=True)}
            devices.append(self._part(random, *arrays))
        further = parts.further_tables()
        starts |= {table.place: self._nearest(table.value) for table in further}
        table_devices = {table.place: self._part(random, table.value) for table in further}
        parts = parts.replaced(starts)._replace(
            device=devices[-1], hidden_devices=tuple(devices[:-1])
        )
        return replace(blueprint, parts=parts, table_devices=table_devices)

    @property
    def _scale(self) -> tuple[float, float, float]:
        """The two end stops, and the spacing of the levels or else zero."""
        low, high = self.limits or (-math.inf, math.inf)
        return low, high, (high - low) / (self.levels - 1) if self.levels else 0.0

    def _nearest(self, values: np.ndarray) -> np.ndarray:
        """Return the nearest values that the device can hold."""
        low, high, spacing = self._scale
        values = np.clip(values, low, high)
        return low + np.rint((values - low) / spacing) * spacing if spacing else values

    def _part(
        self, random: np.random.RandomState, weights: np.ndarray, biases: np.ndarray | None = None
    ) -> DeviceWeights:
        """Return the part that holds a table, and any biases."""
        shapes = weights.shape, (0,) if biases is None else biases.shape
        values: list[Any] = [*self._scale, *map(float, (self.noise, self.asymmetry))]
        values += [
            1.0 - self.decay,
            *(random.normal(1, self.gain_spread, s).clip(0) for s in shapes),
        ]
        values += [random.randint(2**32, size=1, dtype=np.int64), np.zeros(2, np.int64)]
        values += [np.zeros(max(shapes[0])), *map(np.zeros, shapes), 1.0, 1.0]
        return (DeviceWeights if biases is None else DeviceWeightsAndBiases)(*values)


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

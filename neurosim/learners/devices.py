"""Models of imperfect hardware, such as potentiometers, that holds a learner's weights."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, cast

import numpy as np

from neurosim.network.blueprint import Blueprint
from neurosim.parts.device_weights import DeviceWeights, DeviceWeightsAndBiases
from neurosim.parts.layers import Place
from neurosim.training import parameters


@dataclass(frozen=True, kw_only=True, repr=False)
class Device:
    """Imperfect hardware that holds each weight and bias. Pass it to a learner as ``device=``.

    The device scales each update by the weight's own gain, by the asymmetry and by noise. The
    weight then decays, stops at the limits, and moves to the nearest level. With the default
    parameters, the device is ideal and changes nothing.

    Parameters
    ----------
    limits : float or (low, high), optional
        The end stops, which no weight can pass. A single number x stands for (-x, x).
    levels : int, optional
        How many evenly spaced values a weight can take, from one end stop to the other. An update
        of less than half their spacing is lost.
    noise : float, default 0
        The standard deviation of the random error in each update, as a share of that update.
    gain_spread : float, default 0
        The standard deviation of the gains, whose mean is 1. Each weight's gain is drawn once, and
        is never negative.
    asymmetry : float, default 0
        The share, from -1 to 1, by which updates upwards are longer and updates downwards shorter.
    decay : float, default 0
        The share of its value that every weight loses with each training sample.

    Examples
    --------
    >>> Device(limits=2, levels=101, noise=0.1)
    Device(limits=(-2.0, 2.0), levels=101, noise=0.1)
    """

    limits: float | tuple[float, float] | None = None
    levels: int | None = None
    noise: float = 0
    gain_spread: float = 0
    asymmetry: float = 0
    decay: float = 0

    def __post_init__(self) -> None:
        if self.limits is not None:
            object.__setattr__(self, "limits", _read_limits(self.limits))
        if self.levels is not None:
            parameters.count("levels", self.levels, least=2)
            if self.limits is None:
                raise ValueError("levels lie between end stops: give the device limits too")
        parameters.number("noise", self.noise, least=0)
        parameters.number("gain_spread", self.gain_spread, least=0)
        parameters.number("asymmetry", self.asymmetry, least=-1, most=1)
        parameters.number("decay", self.decay, least=0, below=1)

    def __repr__(self) -> str:
        given = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        arguments = ", ".join(f"{name}={getattr(self, name)!r}" for name in given)
        return f"Device({arguments})"

    def holding(self, blueprint: Blueprint, random: np.random.RandomState) -> Blueprint:
        """Return a copy of a blueprint in which this device holds all learned tables and biases."""
        if self == Device():
            return blueprint
        parts = blueprint.parts
        starts: dict[Place, np.ndarray] = {}
        layer_devices, table_devices = [], {}
        for name, layer in zip(parts.layer_names, parts.layers, strict=True):
            biases = layer.biases if getattr(layer, "has_bias", False) else None
            starts[name, "weights"] = self._nearest(layer.weights)
            if biases is not None:
                starts[name, "biases"] = self._nearest(biases)
            layer_devices.append(self._part(random, layer.weights, biases))
        for table in parts.further_tables():
            starts[table.place] = self._nearest(table.value)
            table_devices[table.place] = self._part(random, table.value)
        *hidden_devices, last_device = layer_devices
        parts = parts.replaced(starts)
        parts = parts._replace(device=last_device, hidden_devices=tuple(hidden_devices))
        return replace(blueprint, parts=parts, table_devices=table_devices)

    @property
    def _stops_and_spacing(self) -> tuple[float, float, float]:
        """The two end stops, and the spacing of the levels, which is zero if there are none."""
        low, high = cast(tuple[float, float], self.limits or (-math.inf, math.inf))
        spacing = (high - low) / (self.levels - 1) if self.levels else 0.0
        return low, high, spacing

    def _nearest(self, values: np.ndarray) -> np.ndarray:
        """Return the nearest values that the device can hold."""
        low, high, spacing = self._stops_and_spacing
        values = np.clip(values, low, high)
        return low + np.rint((values - low) / spacing) * spacing if spacing else values

    def _part(
        self, random: np.random.RandomState, weights: np.ndarray, biases: np.ndarray | None = None
    ) -> DeviceWeights:
        """Return the network part that simulates this device for one table and its biases."""
        part_class = DeviceWeights if biases is None else DeviceWeightsAndBiases
        bias_count = 0 if biases is None else len(biases)
        return part_class(
            *self._stops_and_spacing,
            noise=float(self.noise),
            asymmetry=float(self.asymmetry),
            retention=1.0 - self.decay,
            gains=random.normal(1, self.gain_spread, weights.shape).clip(0),
            bias_gains=random.normal(1, self.gain_spread, bias_count).clip(0),
            draws=random.randint(2**32, size=1, dtype=np.int64),
            moves=np.zeros(2, np.int64),
            held=np.zeros(max(weights.shape)),
            earlier=np.zeros(weights.shape),
            earlier_biases=np.zeros(bias_count),
            weight_step=1.0,
            bias_step=1.0,
        )


def _read_limits(limits: object) -> tuple[float, float]:
    """Check what a user gave as ``limits``, and return the two end stops."""
    ends: Any = (-float(limits), limits) if isinstance(limits, Real) else limits
    if np.shape(ends) != (2,):
        raise ValueError(f"limits must be a number or (low, high), not {limits!r}")
    low = parameters.number("the lower of limits", ends[0])
    return low, parameters.number("the upper of limits", ends[1], above=low)


potentiometer = Device(limits=1)
"""A motor-driven potentiometer, which turns smoothly between end stops at -1 and 1."""

PRESETS = {"ideal": Device(), "potentiometer": potentiometer}


def read_device(device: object, **changes: Any) -> Device:
    """Return the `Device` that a value of ``device=`` stands for, with some parameters changed."""
    if not isinstance(device, Device):
        preset = "ideal" if device is None else parameters.choice("device", device, PRESETS)
        device = PRESETS[preset]
    known = [field.name for field in fields(Device)]
    for name in changes:
        parameters.choice("a device's parameter", name, known)
    return replace(device, **changes)

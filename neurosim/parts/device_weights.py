"""Weights that live in an imperfect device, which has its own way with each step."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import REAL, Term
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import copy_into, differ, gapless
from neurosim.parts.fields import FixedArray, Path, Scratch, State, Wire
from neurosim.parts.format_roles import StepSize
from neurosim.parts.signals import bias, weight

_WORD = 2**32 - 1
_BYTE_SUM_DEVIATION = (4 * (256**2 - 1) / 12) ** 0.5


@equation(weight.row, REAL.row)
def read_weights(w: Term, held: Term) -> None:
    """Read the weights that a device holds: w[k] = held[k]."""
    w[:] = weight(held)


@equation(bias.row, REAL.row, compact=True)
def read_biases(b: Term, held: Term) -> None:
    """Read the biases that a device holds: b[k] = held[k]."""
    b[:] = bias(held)


class DeviceWeights(NamedTuple):
    """The compiled form of a `Device`. It finds each step by comparing with the earlier weights."""

    low: float
    high: float
    spacing: float  # Between levels; zero for none.
    noise: float
    asymmetry: float
    retention: float
    gains: Annotated[np.ndarray, FixedArray(per_unit=True, saved_as="device_weight_gains")]
    bias_gains: Annotated[np.ndarray, FixedArray(per_unit=True, saved_as="device_bias_gains")]
    draws: Annotated[
        np.ndarray, State(saved_as="device_generator")
    ]  # How far the noise generator has counted.
    moves: Annotated[
        np.ndarray, State(saved_as="device_moves")
    ]  # Rows that were asked to move, and those that then did.
    held: Annotated[np.ndarray, Scratch()]
    earlier: Annotated[np.ndarray, Wire(weight, per_unit=True)]
    earlier_biases: Annotated[np.ndarray, Wire(bias, per_unit=True)]
    weight_step: Annotated[float, StepSize(weight)]
    bias_step: Annotated[float, StepSize(bias)]

    def prime(self, units: Any) -> None:
        """Note the weights as they are, before some steps."""
        self.earlier[:] = units.weights
        if len(self.earlier_biases):
            self.earlier_biases[:] = units.biases

    def settle(self, path: Path, units: Any, updated: bool) -> None:
        """Replace what the rule wrote by what the device makes of it."""
        for unit in range(len(units.weights) if updated or self.retention < 1 else 0):
            row, earlier = gapless(units.weights[unit]), gapless(self.earlier[unit])
            stepped = updated and differ(row, earlier)
            if stepped or self.retention < 1:
                if hold_row(self, row, earlier, self.gains[unit], self.weight_step, stepped):
                    read_weights(path, row, self.held[: len(row)])
                self.moves[0] += stepped
                self.moves[1] += stepped and differ(row, earlier)
                copy_into(earlier, row)

    def __str__(self) -> str:
        return "weights held in a device"


_settle_weights = inlined(DeviceWeights.settle)


class DeviceWeightsAndBiases(DeviceWeights):
    """The same for units with biases, which the device holds too."""

    def settle(self, path: Path, units: Any, updated: bool) -> None:
        """Replace what the rule wrote by what the device makes of it."""
        _settle_weights(self, path, units, updated)
        biases, earlier = units.biases, self.earlier_biases
        stepped = updated and differ(biases, earlier)
        if stepped or self.retention < 1:
            if hold_row(self, biases, earlier, self.bias_gains, self.bias_step, stepped):
                read_biases(path, biases, self.held[: len(biases)])
            copy_into(earlier, biases)


@inlined
def hold_row(
    device: DeviceWeights,
    row: np.ndarray,
    earlier: np.ndarray,
    gains: np.ndarray,
    step: float,
    stepped: bool,
) -> bool:
    """Leave in `held` the real values that a row ends at; return whether any is not as written."""
    held, first, altered = device.held, device.draws[0], False
    device.draws[0] = (first + len(row) * stepped) & _WORD
    for k in range(len(row)):
        value = written = row[k] * step
        if stepped:
            asked = written - earlier[k] * step
            lean = 1 + device.asymmetry if asked > 0 else 1 - device.asymmetry
            value += asked * (gains[k] * lean * (1 + device.noise * _normal(first + k)) - 1)
        value *= device.retention
        value = device.low if value < device.low else device.high if value > device.high else value
        if device.spacing:
            value = device.low + np.rint((value - device.low) / device.spacing) * device.spacing
        held[k] = value
        altered |= value != written
    return altered


@inlined
def _normal(counter: int) -> float:
    """Hash a counter, and sum the four bytes: near enough to normal, and alike on every CPU."""
    word = counter & _WORD
    for multiplier in 0x21F0AAAD, 0x735A2D97:
        word = (word ^ word >> 15) * multiplier & _WORD
    word ^= word >> 15
    pairs = (word & 0xFF00FF) + (word >> 8 & 0xFF00FF)
    return ((pairs & 0xFFFF) + (pairs >> 16) - 510) * (1 / _BYTE_SUM_DEVIATION)

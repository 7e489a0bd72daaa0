"""Weights that are held in an imperfect analogue device, which distorts each update.

The learning rule writes its new weights as usual. The device then compares them with the earlier
weights to find the update, and replaces them by what it would really hold.
"""

from typing import Annotated, NamedTuple, cast

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import REAL, Term
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import copy_into, differ, gapless
from neurosim.parts.fields import FixedArray, Path, Scratch, State, Wire
from neurosim.parts.format_roles import StepSize
from neurosim.parts.protocols import Layer, LayerWithBiases
from neurosim.parts.signals import bias, weight

_WORD = 2**32 - 1
_HASH_MULTIPLIERS = 0x21F0AAAD, 0x735A2D97
_BYTE_SUM_MEAN = 510  # Of the sum of four random bytes.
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
    """The `WeightStore` that a `Device` becomes in a network.

    Attributes
    ----------
    low, high : float
        The end stops of a weight.
    spacing : float
        The gap between the levels that a weight can take, or zero if it can take any value.
    noise, asymmetry : float
        As in `Device`.
    retention : float
        The share of its value that a weight keeps in each step, which is 1 - decay.
    gains, bias_gains : ndarray
        The fixed factor by which the device scales the updates of each weight and each bias.
    draws : ndarray of one int
        The counter from which the noise is generated.
    moves : ndarray of two ints
        How many rows the rule has changed, and how many of those changes the device has kept.
    held : ndarray
        Working memory for the real values of one row.
    earlier, earlier_biases : ndarray
        The weights and biases before the latest step.
    weight_step, bias_step : float
        The real value of one step of the weights' format, and of the biases' format.
    """

    low: float
    high: float
    spacing: float
    noise: float
    asymmetry: float
    retention: float
    gains: Annotated[np.ndarray, FixedArray(per_unit=True, saved_as="device_weight_gains")]
    bias_gains: Annotated[np.ndarray, FixedArray(per_unit=True, saved_as="device_bias_gains")]
    draws: Annotated[np.ndarray, State(saved_as="device_generator")]
    moves: Annotated[np.ndarray, State(saved_as="device_moves")]
    held: Annotated[np.ndarray, Scratch()]
    earlier: Annotated[np.ndarray, Wire(weight, per_unit=True)]
    earlier_biases: Annotated[np.ndarray, Wire(bias, per_unit=True)]
    weight_step: Annotated[float, StepSize(weight)]
    bias_step: Annotated[float, StepSize(bias)]

    def prime(self, units: Layer) -> None:
        """Remember the weights and biases as they are before some training steps."""
        self.earlier[:] = units.weights
        if len(self.earlier_biases):
            self.earlier_biases[:] = cast(LayerWithBiases, units).biases

    def settle(self, path: Path, units: Layer, updated: bool) -> None:
        """Replace the weights that the rule wrote by those that the device really holds."""
        may_change = updated or self.retention < 1
        for unit in range(len(units.weights) if may_change else 0):
            row, earlier = gapless(units.weights[unit]), gapless(self.earlier[unit])
            stepped = updated and differ(row, earlier)
            if stepped or self.retention < 1:
                if hold_row(self, row, earlier, self.gains[unit], self.weight_step, stepped):
                    read_weights(path, row, self.held[: len(row)])
                self.moves[0] += stepped
                self.moves[1] += stepped and differ(row, earlier)
                copy_into(earlier, row)

    def __str__(self) -> str:
        return "weights held in an imperfect analogue device"


_settle_weights = inlined(DeviceWeights.settle)


class DeviceWeightsAndBiases(DeviceWeights):
    """A device that holds a layer's biases as well as its weights."""

    def settle(self, path: Path, units: LayerWithBiases, updated: bool) -> None:  # type: ignore[override]
        """Replace the weights and biases by those that the device really holds."""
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
    """Compute the real values at which a row of weights ends up, and put them in ``device.held``.

    `row` is what the rule wrote, `earlier` is the row before that, and `stepped` says whether they
    differ. Both are in units of `step`. Return whether the device has altered any value.
    """
    held, first, altered = device.held, device.draws[0], False
    device.draws[0] = (first + len(row) * stepped) & _WORD
    for k in range(len(row)):
        value = written = row[k] * step
        if stepped:
            asked = written - earlier[k] * step
            lean = 1 + device.asymmetry if asked > 0 else 1 - device.asymmetry
            value += asked * (gains[k] * lean * (1 + device.noise * _normal(first + k)) - 1)
        value *= device.retention
        if value < device.low:
            value = device.low
        elif value > device.high:
            value = device.high
        if device.spacing:
            value = device.low + np.rint((value - device.low) / device.spacing) * device.spacing
        held[k] = value
        altered |= value != written
    return altered


@inlined
def _normal(counter: int) -> float:
    """Return a nearly normal random number, as the sum of the four bytes of a hashed counter.

    Only integer operations are used, so that every CPU gives the same number.
    """
    word = counter & _WORD
    for multiplier in _HASH_MULTIPLIERS:
        word = (word ^ word >> 15) * multiplier & _WORD
    word ^= word >> 15
    pairs = (word & 0xFF00FF) + (word >> 8 & 0xFF00FF)
    return ((pairs & 0xFFFF) + (pairs >> 16) - _BYTE_SUM_MEAN) * (1 / _BYTE_SUM_DEVIATION)

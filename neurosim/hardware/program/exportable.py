"""Checking that hardware can hold a model, and giving its network the shape that hardware has."""

from dataclasses import replace

import numpy as np
from sklearn.utils.validation import check_is_fitted

from neurosim.learners.base import Learner
from neurosim.learners.traced import TRACED
from neurosim.network.growth import resized
from neurosim.network.network import Network
from neurosim.parts.inputs import DelayLineUnits, InputUnits
from neurosim.parts.layers import IdealWeights
from neurosim.stages.delay import DelayLine
from neurosim.training import parameters

MOST_WEIGHTS = 1_000_000
LEAST_DEFAULT_CAPACITY = 16


def has_constant_weights(model: Learner) -> bool:
    """Tell whether a model comes from ``with_constant_weights``, so that it only predicts."""
    return bool(getattr(model, "constant_weights_", False))


def exportable_network(model: Learner, capacity: int | None) -> Network:
    """Return a copy of a model's network as hardware holds it, or refuse the model.

    Hardware cannot allocate memory, so a layer that grows gets all its `capacity` at once. A delay
    line, which Python applies before the network, becomes the network's input units.
    """
    if isinstance(model, TRACED):
        raise ValueError("TRACED cannot be exported, as it needs a floating-point coprocessor")
    check_is_fitted(model)
    network = model.working_copy()
    _check_is_digital(network)
    units, width = network.parts.units.weights.shape
    room = _room_for_units(model, network, capacity)
    weights = network.weight_count + (room - units) * width
    if weights > MOST_WEIGHTS:
        raise ValueError(
            f"a model of more than {MOST_WEIGHTS:,} weights cannot be exported, and this one needs "
            f"room for {weights:,}"
        )
    if network.parts.grows:
        roomy = resized(network.parts.units, room)._replace(limit=room)
        network.parts = network.parts._replace(units=roomy)
    stage = getattr(model, "stage_", None)
    if isinstance(stage, DelayLine):
        if not isinstance(network.parts.inputs, InputUnits):
            raise ValueError(
                f"{type(model).__name__} cannot be exported with a delay line, as it has input "
                "units of a special kind: export it without one, and pass all taps in each sample"
            )
        _add_delay_line(network, stage.taps)
    return network


def _check_is_digital(network: Network) -> None:
    """Refuse a network in floating point, and one with simulated devices or faults."""
    if not network.datapath.fixed:
        raise ValueError(
            "only a fixed-point model can be exported: train it with --precision (precision=), or "
            "round it after training with --round-to (with_precision)"
        )
    devices = network.parts.device, *network.parts.hidden_devices
    if network.stuck or not all(isinstance(device, IdealWeights) for device in devices):
        raise ValueError(
            "a model with a device or stuck bits cannot be exported, as digital memory has "
            "neither: train it with device=None, and add no stuck bits"
        )


def _room_for_units(model: Learner, network: Network, capacity: int | None) -> int:
    """Return how many units the last layer has room for in hardware."""
    units = len(network.parts.units.weights)
    if not network.parts.grows:
        if capacity is not None:
            raise ValueError(
                f"capacity is for the ART learners, whose memory grows: leave it out for "
                f"{type(model).__name__}"
            )
        return units
    if capacity is None and has_constant_weights(model):
        capacity = units
    elif capacity is None:
        chosen = getattr(model, "capacity_", None) or model.get_params().get("max_categories")
        capacity = chosen or max(2 * units, LEAST_DEFAULT_CAPACITY)
    return parameters.count("capacity", capacity, least=units)


def _add_delay_line(network: Network, taps: int) -> None:
    """Make a network take one new value in each step. The line starts with readings of zero."""
    scaler = network.blueprint.scaler.of_one_column()
    assert scaler is not None  # `Learner.check_stage` has made sure that the taps share one scale.
    silence = network.datapath.copy().load("input", scaler(np.zeros((taps, 1))).ravel())
    network.parts = network.parts._replace(inputs=DelayLineUnits(1, silence))
    network.blueprint = replace(network.blueprint, scaler=scaler)

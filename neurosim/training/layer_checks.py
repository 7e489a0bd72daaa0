"""Finding the layers that a run has left dead, stalled or drifting."""

import numpy as np

from neurosim.formats.names import in_layer
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.dense_layers import RELU, HiddenLayer
from neurosim.parts.losses import LogLoss
from neurosim.training.warnings import DRIFT, LOST_UPDATES, Fault

DEAD_UNITS = "dead units"
PROBED_ROWS, FEWEST_ROWS = 500, 30
"""Units are tried on about so many of the training rows, and on no fewer."""
MOSTLY = 0.75
"""A layer is reported when more than this share of its units is dead."""
STALLED = 0.01
"""A layer has stalled if training has made fewer changes than this for each of its weights."""


def dead_units(network: Network, samples: Samples) -> list[Fault]:
    """Describe the first layer of rectifiers in which most units are active for no row."""
    first = network.parts.hidden[0]
    if len(samples) < FEWEST_ROWS or not (isinstance(first, HiddenLayer) and first.kind == RELU):
        return []
    x = samples[:: len(samples) // PROBED_ROWS + 1]
    for name in network.parts.layer_names[:-1]:
        x = np.maximum(x @ network.values(name, "weights").T + network.values(name, "biases"), 0)
        dead, units = np.count_nonzero(~x.any(axis=0)), x.shape[1]
        if dead > MOSTLY * units:
            text = (
                f"{dead} of the {units} units of {name} are dead: they are active for none of "
                f"{len(x)} training rows, and so cannot learn. Lower learning_rate, or scale the "
                "inputs."
            )
            return [Fault(in_layer(name, "activation"), DEAD_UNITS, text)]
    return []


def stalled_layers(network: Network) -> list[Fault]:
    """Describe each hidden layer whose weights stayed, as its updates were rounded away."""
    datapath, faults = network.datapath, []
    if not datapath.is_counted or len(network.parts.hidden_devices):
        return []
    lost, vanished = datapath.counts("lost_updates"), datapath.counts("underflows")
    for name, layer in zip(network.parts.layer_names, network.parts.hidden, strict=False):
        weight = in_layer(name, "weight")
        if not layer.learns or datapath.signal(weight)["changes"] > STALLED * layer.weights.size:
            continue
        on_the_way = [in_layer(name, r) for r in ("share", "error", "delta", "gain", "update")]
        losses = {signal: vanished.get(signal, 0) for signal in on_the_way} | {weight: lost[weight]}
        # A gain that vanishes takes the updates of a whole row with it.
        losses[in_layer(name, "gain")] *= layer.weights.shape[1]
        signal = max(losses, key=losses.__getitem__)
        if losses[signal] >= layer.weights.size:
            text = (
                f"The layer {name} has stalled, as its updates round to zero in {signal} "
                f"({network.formats[signal]}). Give {signal} more fraction bits or stochastic "
                "rounding, or raise learning_rate."
            )
            faults.append(Fault(signal, LOST_UPDATES, text))
    return faults


def softmax_drift(network: Network) -> list[Fault]:
    """Describe a last layer whose weights have risen together, which exact arithmetic rules out.

    The deltas of a softmax sum to zero. But that of the right class is large, and the others are
    small, so rounding can keep the rises of the weights and lose their falls.
    """
    parts = network.parts
    if not isinstance(parts.rule, LogLoss) or len(parts.units.weights) < 3:
        return []
    if not network.datapath.is_counted or not network.datapath.signal("weight")["lost_updates"]:
        return []
    weights = network.values("units", "weights")
    rise = weights.mean() - network.blueprint.parts.units.weights.mean()
    if rise <= (weights - weights.mean(axis=0)).std():
        return []
    text = (
        f"The last layer's weights have all drifted up, by {rise:.2g} on average, as weight "
        f"({network.formats['weight']}) rounds away the small updates of the log loss. Give "
        "last.weight stochastic rounding or more bits."
    )
    return [Fault("weight", DRIFT, text)]

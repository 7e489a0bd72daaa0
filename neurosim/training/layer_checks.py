"""Finding the layers of a multi-layer net that training has left dead, stalled or drifting."""

import numpy as np

from neurosim.formats.names import in_layer
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.dense_layers import RELU, HiddenLayer
from neurosim.parts.losses import LogLoss
from neurosim.training.warnings import DRIFT, LOST_UPDATES, Fault, keeping_small_values

DEAD_UNITS = "dead units"
PROBED_ROWS = 500
"""About this many of the training rows are used to look for dead units."""
FEWEST_ROWS = 30
"""With fewer training rows than this, a unit that is never active need not be dead."""
DEAD_SHARE = 0.75
"""A layer is reported if more than this share of its units is dead."""
STALLED_CHANGES = 0.01
"""A layer has stalled if training has made fewer changes than this for each of its weights."""

_ON_THE_WAY_TO_A_WEIGHT = "share", "error", "delta", "gain", "update"


def dead_units(network: Network, samples: Samples) -> list[Fault]:
    """Describe the first layer of ReLU units in which most units put out zero for every row."""
    first = network.parts.hidden[0]
    if len(samples) < FEWEST_ROWS or not (isinstance(first, HiddenLayer) and first.kind == RELU):
        return []
    activations = samples[:: len(samples) // PROBED_ROWS + 1]
    for layer in network.parts.layer_names[:-1]:
        sums = activations @ network.values(layer, "weights").T + network.values(layer, "biases")
        activations = np.maximum(sums, 0)
        rows, units = activations.shape
        dead = np.count_nonzero(~activations.any(axis=0))
        if dead > DEAD_SHARE * units:
            text = (
                f"{dead} of the {units} units of {layer} are dead: they put out zero for each of "
                f"{rows} training rows, and so cannot learn. Lower learning_rate, or scale the "
                'inputs with scale="standard".'
            )
            return [Fault(in_layer(layer, "activation"), DEAD_UNITS, text)]
    return []


def stalled_layers(network: Network) -> list[Fault]:
    """Describe each hidden layer whose weights hardly changed, as its updates were lost."""
    datapath = network.datapath
    if not datapath.is_counted or len(network.parts.hidden_devices):
        return []
    lost_updates, underflows = datapath.counts("lost_updates"), datapath.counts("underflows")
    faults = []
    for name, layer in zip(network.parts.layer_names, network.parts.hidden, strict=False):
        weight, size = in_layer(name, "weight"), layer.weights.size
        if not layer.learns or datapath.signal(weight)["changes"] > STALLED_CHANGES * size:
            continue
        on_the_way = [in_layer(name, role) for role in _ON_THE_WAY_TO_A_WEIGHT]
        losses = {signal: underflows.get(signal, 0) for signal in on_the_way}
        losses[weight] = lost_updates[weight]
        # A gain that rounds to zero takes the updates of a whole row of weights with it.
        losses[in_layer(name, "gain")] *= layer.weights.shape[1]
        signal = max(losses, key=losses.__getitem__)
        if losses[signal] >= size:
            text = (
                f"The layer {name} has stalled: its updates round to zero in {signal} "
                f"({network.formats[signal]}), and are lost. Give that signal stochastic rounding "
                "or more fraction bits, or raise learning_rate."
            )
            suggested = keeping_small_values([signal], datapath)
            faults.append(Fault(signal, LOST_UPDATES, text, suggested=suggested))
    return faults


def softmax_drift(network: Network) -> list[Fault]:
    """Describe a last layer whose weights have all risen, which exact arithmetic rules out.

    The updates of a softmax's units sum to zero. But the rise of the right class is large, and
    the falls of the others are small, so rounding can keep the rises and lose the falls.
    """
    parts, datapath = network.parts, network.datapath
    if not isinstance(parts.rule, LogLoss) or len(parts.units.weights) < 3:
        return []
    if not datapath.is_counted or not datapath.signal("weight")["lost_updates"]:
        return []
    weights = network.values("units", "weights")
    rise = weights.mean() - network.blueprint.parts.units.weights.mean()
    if rise <= (weights - weights.mean(axis=0)).std():
        return []
    text = (
        f"The last layer's weights have all drifted up, by {rise:.2g} on average. The log loss "
        "raises one unit by a large update and lowers the others by small ones, and those round "
        f"to zero in weight ({network.formats['weight']}). Give last.weight stochastic rounding "
        "or more fraction bits."
    )
    return [Fault("weight", DRIFT, text, suggested=keeping_small_values(["weight"], datapath))]

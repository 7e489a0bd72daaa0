"""What the multi-layer classifier and regressor share: hidden layers and their start."""

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.resolve import Range
from neurosim.formats.names import role_of
from neurosim.learners.online import FREE_PARAMETERS, OnlineLearner
from neurosim.learners.signal_levels import power_of_two, row_energies
from neurosim.network import InputUnits, Learned, Parts
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.dense_layers import ACTIVATIONS, HiddenLayer, OutputLayer
from neurosim.training import parameters
from neurosim.training.binary_points import Placement
from neurosim.training.divergence import Limit
from neurosim.training.passes import OnlineRun
from neurosim.training.schedule import Schedule

MOST_HIDDEN_LAYERS = 8
GROWING_ROWS = 2000
"""After fewer rows, weights that started small are still far from the size that they will have."""
RUNAWAY = 10_000
"""Training has diverged when a weight is so many times the greatest starting weight or target."""

Layers = list[tuple[np.ndarray, np.ndarray]]
"""The weights of each layer, with a row for each unit, and its biases."""


class MultiLayerNet(OnlineLearner):
    """Hidden layers and a linear last layer, trained by back-propagation after each sample."""

    hidden: Any
    activation: str
    frozen: int
    init: Any

    rate_factors = (1, 1 / 4, 4)

    _headroom = 4.0
    _free = (*FREE_PARAMETERS, "frozen")

    @property
    def coefs_(self) -> list[np.ndarray]:
        """The weights of each layer, of shape (inputs, units), for scaled inputs."""
        return [weights.T for weights in self._of_each_layer("weights")]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """The biases of each layer."""
        return self._of_each_layer("biases")

    def _of_each_layer(self, field: str) -> list[np.ndarray]:
        check_is_fitted(self)
        arrays = [self.network_.values(name, field) for name in self.network_.parts.layer_names]
        for array in arrays:
            array.flags.writeable = False
        return arrays

    def _hidden_sizes(self) -> list[int]:
        """Return the units of each hidden layer, which given starting weights decide."""
        if not isinstance(self.init, str):
            return [len(biases) for _, biases in _given_layers(self.init)[:-1]]
        sizes = self.hidden if isinstance(self.hidden, tuple | list | np.ndarray) else [self.hidden]
        if not 1 <= len(sizes) <= MOST_HIDDEN_LAYERS:
            raise ValueError(f"hidden must give the units of 1 to {MOST_HIDDEN_LAYERS} layers")
        return [parameters.count("each number in hidden", size) for size in sizes]

    def _start(self, width: int, outputs: list[int], random: np.random.RandomState) -> Layers:
        """Return the starting layers. `outputs` lists the sizes that the last one may have."""
        activation = parameters.choice("activation", self.activation, ACTIVATIONS)
        if isinstance(self.init, str):
            parameters.choice("init", self.init, ("random",))
            sizes = [width, *self._hidden_sizes(), outputs[0]]
            shapes = [parameters.size(units, inputs) for inputs, units in pairwise(sizes)]
            return _random_layers(shapes, activation, random)
        layers = _given_layers(self.init)
        if (inputs := layers[0][0].shape[1]) != width:
            raise ValueError(f"init has weights for {inputs} inputs, but X has {width} features")
        if (units := len(layers[-1][1])) not in outputs:
            raise ValueError(f"the last layer of init has {units} units, but y needs {outputs[0]}")
        return layers

    def _parts(self, layers: Layers, decision: Any, rule: Any) -> Parts:
        hidden = tuple(
            HiddenLayer.starting_at(weights, biases, self.activation, follows_layer=place > 0)
            for place, (weights, biases) in enumerate(layers[:-1])
        )
        weights, biases = layers[-1]
        last = OutputLayer(weights, biases, np.zeros(len(biases)))
        parts = Parts(InputUnits(layers[0][0].shape[1]), last, decision, rule, hidden=hidden)
        return _with_frozen(parts, self.frozen)

    def _rate_for(self, samples: Samples, loss: str) -> float:
        """Return a power of two at which one step moves a layer's sums by less than their error."""
        energies = row_energies(samples)
        mean, peak = float(energies.mean()) + 1, float(energies.max()) + 1
        is_rectified, sizes = self.activation == "relu", self._hidden_sizes()
        if loss != "squared":  # The last layer's deltas are at most one, whatever its sums.
            rate = min(1 / mean, 2**-5 / len(sizes))
            if loss == "hinge":  # Its steps do not shrink, so a narrow net needs a lower rate.
                settling = min(sizes) / len(sizes) / 32 / np.sqrt(len(samples))
                rate = min(rate, max(settling, 2**-7))
            return power_of_two(rate if is_rectified else 4 * rate)
        widest = max(sizes)
        if not is_rectified:  # A sigmoid's activation is about one half, whatever the inputs.
            return power_of_two(min(2 / mean, 2 / widest, 2**-3))
        # The energy of a layer of rectifiers grows with that of the inputs, and with its width.
        growth = max(widest / (samples.width + 1), 1)
        rate = min(1 / mean, 8 / peak) / growth
        return power_of_two(min(rate, 2**-4))  # Larger steps kill units, if inputs are not centred.

    def working_copy(self) -> Network:  # noqa: D102
        network = super().working_copy()
        network.parts = _with_frozen(network.parts, self.frozen)
        return network

    def _train(
        self,
        samples: Samples,
        targets: np.ndarray,
        schedule: Schedule,
        network: Network,
        *further: Any,
        **named: Any,
    ) -> OnlineRun:
        network.parts = _with_frozen(network.parts, self.frozen if schedule.is_stream else 0)
        run = super()._train(samples, targets, schedule, network, *further, **named)
        network.parts = _with_frozen(network.parts, self.frozen)
        return run

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        expected = super()._stream_ranges(placement)
        if isinstance(self.init, str) and len(placement.samples) < GROWING_ROWS:
            growing = set(expected) - {"input", "target", "delta", "gain"}
            expected |= {name: expected[name].widened(self._headroom) for name in growing}
        for name, seen in list(expected.items()):
            role = role_of(name)
            if role == "activation":
                expected[name] = Range(0, seen.high if self.activation == "relu" else 1)
            elif role in ("error", "delta", "gain") and not any(seen):  # Its layer is frozen.
                most = placement.blueprint.learning_rate if role == "gain" else 1
                expected[name] = Range(0, most or 1).widened(self._headroom)
        return expected

    def _limit(self, network: Network, targets: np.ndarray) -> Limit:
        blueprint = network.blueprint
        largest = max(np.abs(layer.weights).max() for layer in blueprint.parts.layers)
        sane = Range(0, max(largest, 1)).union(blueprint.target_range).widened(RUNAWAY)
        return Limit({held.signal: sane for held in network.parts.fields(Learned)})


def _with_frozen(parts: Parts, frozen: int) -> Parts:
    """Return the parts with so many of the first layers told not to learn."""
    count, depth = parameters.count("frozen", frozen, least=0), len(parts.hidden)
    if count > depth:
        raise ValueError(f"frozen must be at most {depth}, the number of hidden layers")
    flags = {("rule", "before_learns"): depth > count}
    for place, name in enumerate(parts.layer_names[:-1]):
        flags |= {(name, "learns"): place >= count, (name, "before_learns"): place > count}
    return parts.replaced(flags)


def _random_layers(
    shapes: list[tuple[int, int]], activation: str, random: np.random.RandomState
) -> Layers:
    """Draw the weights, and the first layer's biases, evenly about zero."""
    layers = []
    for place, (units, inputs) in enumerate(shapes):
        if place == len(shapes) - 1 or (place == 0 and activation == "relu"):
            limit = np.sqrt(1 / inputs)  # Small weights at the two ends generalise better.
        elif activation == "relu":  # These keep the size of the signals (He and others, 2015).
            limit = np.sqrt(6 / inputs)
        else:  # So do these, for sigmoids (Glorot and Bengio, 2010).
            limit = 4 * np.sqrt(6 / (inputs + units))
        weights = random.uniform(-limit, limit, (units, inputs))
        # With few features, units that all bend at zero would all be alike.
        biases = random.uniform(-limit, limit, units) if place == 0 else np.zeros(units)
        layers.append((weights, biases))
    return layers


def _given_layers(init: Any) -> Layers:
    """Check a pair of lists like scikit-learn's ``coefs_`` and ``intercepts_``."""
    try:
        coefs, intercepts = init
        layers = [
            (np.array(np.asarray(weights, float).T, order="C"), np.array(biases, float))
            for weights, biases in zip(coefs, intercepts, strict=True)
        ]
    except (TypeError, ValueError):
        raise ValueError(
            'init must be "random", or (coefs, intercepts): two lists with an array for each layer'
        ) from None
    if not 1 <= len(layers) - 1 <= MOST_HIDDEN_LAYERS:
        raise ValueError(f"init must have 1 to {MOST_HIDDEN_LAYERS} hidden layers and a last layer")
    for place, (weights, biases) in enumerate(layers):
        is_layer = weights.ndim == 2 and weights.size and biases.shape == (len(weights),)
        if not is_layer or (place and weights.shape[1] != len(layers[place - 1][1])):
            raise ValueError(
                f"in init, coefs[{place}] has shape {weights.T.shape} and intercepts[{place}] "
                f"{biases.shape}, but they must be (inputs, units) and (units,), with an input "
                "for each unit of the layer before"
            )
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise ValueError(f"in init, layer {place} holds values that are not finite")
    return layers

"""The base class of the multi-layer classifier and regressor: their layers, rates and freezing."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.resolve import Range
from neurosim.formats.names import role_of
from neurosim.learners.learned_array import read_only
from neurosim.learners.online import FREE_PARAMETERS, OnlineLearner
from neurosim.learners.signal_levels import floor_power_of_two, row_energies
from neurosim.network import InputUnits, Learned, Parts
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.dense_layers import ACTIVATIONS, HiddenLayer, OutputLayer
from neurosim.parts.protocols import Decision, Rule
from neurosim.training import parameters
from neurosim.training.binary_points import Placement
from neurosim.training.divergence import Limit
from neurosim.training.passes import OnlineRun
from neurosim.training.schedule import Schedule
from neurosim.training.watcher import Watcher

MOST_HIDDEN_LAYERS = 8
GROWING_ROWS = 2000
"""After fewer rows than this, weights that started small are still far below their final size."""
RUNAWAY = 10_000
"""Training has diverged when a weight is this many times the greatest starting weight or target."""

GivenWeights = tuple[Sequence[ArrayLike], Sequence[ArrayLike]]
"""Starting values for all layers, as two lists like scikit-learn's `coefs_` and `intercepts_`."""


class LayerStart(NamedTuple):
    """The starting values of one layer: a row of `weights` and a bias for each unit."""

    weights: np.ndarray
    biases: np.ndarray


class MultiLayerNet(OnlineLearner):
    """Hidden layers and a linear last layer, trained by back-propagation after each sample."""

    hidden: int | tuple[int, ...]
    activation: str
    frozen: int
    init: str | GivenWeights

    rate_factors = (1, 1 / 4, 4)

    _headroom = 4.0
    _free_parameters = (*FREE_PARAMETERS, "frozen")

    @property
    def coefs_(self) -> list[np.ndarray]:
        """The weights of each layer, of shape (inputs, units), for scaled inputs."""
        return [weights.T for weights in self._of_each_layer("weights")]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        """The biases of each layer."""
        return self._of_each_layer("biases")

    def working_copy(self) -> Network:
        """Return a copy of the network, with as many layers frozen as ``frozen`` says."""
        network = super().working_copy()
        _freeze(network, self._checked_frozen(len(network.parts.hidden)))
        return network

    def _of_each_layer(self, field: str) -> list[np.ndarray]:
        """Return one learned array of every layer, as read-only real values."""
        check_is_fitted(self)
        network = self.network_
        return [read_only(network.values(layer, field)) for layer in network.parts.layer_names]

    def _hidden_sizes(self) -> list[int]:
        """Check ``hidden``, and return the number of units in each hidden layer."""
        sizes = self.hidden if isinstance(self.hidden, tuple | list | np.ndarray) else [self.hidden]
        if not 1 <= len(sizes) <= MOST_HIDDEN_LAYERS:
            raise ValueError(
                f"hidden must give the units of 1 to {MOST_HIDDEN_LAYERS} layers, as in "
                f"hidden=(64, 32), but it has {len(sizes)} numbers"
            )
        return [parameters.count("each number in hidden", size) for size in sizes]

    def _starting_layers(
        self, features: int, output_sizes: list[int], random: np.random.RandomState
    ) -> list[LayerStart]:
        """Return the layers that ``init`` gives, or draw them.

        A given last layer may have any of the `output_sizes`. A drawn one has the first of them.
        """
        activation = parameters.choice("activation", self.activation, ACTIVATIONS)
        if isinstance(self.init, str):
            parameters.choice("init", self.init, ("random",))
            sizes = [features, *self._hidden_sizes(), output_sizes[0]]
            shapes = [parameters.size(units, inputs) for inputs, units in pairwise(sizes)]
            return _random_layers(shapes, activation, random)
        layers = _given_layers(self.init)
        inputs, outputs = layers[0].weights.shape[1], len(layers[-1].biases)
        if inputs != features:
            raise ValueError(f"init has weights for {inputs} inputs, but X has {features} features")
        if outputs not in output_sizes:
            raise ValueError(
                f"the last layer of init has {outputs} units, but y needs {output_sizes[0]}"
            )
        return layers

    def _parts(self, layers: list[LayerStart], decision: Decision, rule: Rule) -> Parts:
        """Put the layers together with the decision logic and the last layer's rule."""
        *earlier, last = layers
        self._checked_frozen(len(earlier))  # All layers start unfrozen: see `_train`.
        hidden = tuple(
            HiddenLayer.starting_at(weights, biases, self.activation, follows_layer=position > 0)
            for position, (weights, biases) in enumerate(earlier)
        )
        inputs = InputUnits(layers[0].weights.shape[1])
        outputs = OutputLayer(last.weights, last.biases, np.zeros(len(last.biases)))
        return Parts(inputs, outputs, decision, rule, hidden=hidden)

    def _rate_for(self, samples: Samples, parts: Parts, loss: str) -> float:
        """Return a power of two at which one step moves a layer's sums by less than their error.

        A step moves a sum in proportion to the energy of the layer's inputs, which is the sum of
        their squares. The constants were found by trial.
        """
        energies = row_energies(samples)
        mean_energy = float(energies.mean()) + 1  # The bias has a constant input of 1.
        peak_energy = float(energies.max()) + 1
        sizes = [len(layer.weights) for layer in parts.hidden]
        is_relu = self.activation == "relu"
        if loss != "squared":  # The last layer's deltas are at most 1, whatever its sums.
            rate = min(1 / mean_energy, 2**-5 / len(sizes))
            if loss == "hinge":  # Its steps do not shrink, so a narrow net needs a lower rate.
                calm_rate = min(sizes) / len(sizes) / 32 / np.sqrt(len(samples))
                rate = min(rate, max(calm_rate, 2**-7))
            if not is_relu:
                rate *= 4  # A sigmoid's slope is at most 1/4.
        elif is_relu:
            # The energy of a layer of ReLUs grows with that of the inputs, and with its width.
            growth = max(max(sizes) / (samples.width + 1), 1)
            rate = min(1 / mean_energy, 8 / peak_energy) / growth
            rate = min(rate, 2**-4)  # Larger steps kill units, if the inputs are not centred.
        else:  # A sigmoid's activation is about one half, whatever the inputs.
            rate = min(2 / mean_energy, 2 / max(sizes), 2**-3)
        return floor_power_of_two(rate)

    def _checked_frozen(self, depth: int) -> int:
        """Check ``frozen`` against the number of hidden layers, and return it."""
        frozen = parameters.count("frozen", self.frozen, least=0)
        if frozen > depth:
            raise ValueError(
                f"frozen must be at most {depth}, the number of hidden layers, not {frozen}"
            )
        return frozen

    def _train(
        self,
        samples: Samples,
        targets: np.ndarray,
        schedule: Schedule,
        network: Network,
        shuffler: np.ndarray | None = None,
        idle_errors: int = 0,
        watcher: Watcher | None = None,
    ) -> OnlineRun:
        """Train the network. A stream freezes the first layers before that, and `fit` after."""
        frozen = self._checked_frozen(len(network.parts.hidden))
        _freeze(network, frozen if schedule.is_stream else 0)
        run = super()._train(samples, targets, schedule, network, shuffler, idle_errors, watcher)
        _freeze(network, frozen)
        return run

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        ranges = super()._stream_ranges(placement)
        if isinstance(self.init, str) and len(placement.samples) < GROWING_ROWS:
            growing = set(ranges) - {"input", "target", "delta", "gain"}
            ranges |= {signal: ranges[signal].widened(self._headroom) for signal in growing}
        for signal, seen in list(ranges.items()):
            role = role_of(signal)
            if role == "activation":
                ranges[signal] = Range(0, seen.high if self.activation == "relu" else 1)
            elif role in ("error", "delta", "gain") and seen == Range(0, 0):
                # The layer is frozen, but may learn later. Allow for errors of about 1.
                most = placement.blueprint.learning_rate if role == "gain" else 1
                ranges[signal] = Range(0, most or 1).widened(self._headroom)
        return ranges

    def _divergence_limit(self, network: Network, targets: np.ndarray) -> Limit:
        blueprint = network.blueprint
        largest = max(np.abs(layer.weights).max() for layer in blueprint.parts.layers)
        healthy = Range(0, max(largest, 1)).union(blueprint.target_range).widened(RUNAWAY)
        return Limit({array.signal: healthy for array in network.parts.fields(Learned)})


def _freeze(network: Network, count: int) -> None:
    """Stop the first `count` hidden layers from learning, and let all others learn."""
    hidden = network.parts.layer_names[:-1]
    # A layer passes its errors back only if the layer before it learns.
    flags = {("rule", "before_learns"): len(hidden) > count}
    for position, layer in enumerate(hidden):
        flags[layer, "learns"] = position >= count
        flags[layer, "before_learns"] = position > count
    network.parts = network.parts.replaced(flags)


def _random_layers(
    shapes: list[tuple[int, int]], activation: str, random: np.random.RandomState
) -> list[LayerStart]:
    """Draw all weights, and the first layer's biases, uniformly around zero."""
    layers = []
    for position, (units, inputs) in enumerate(shapes):
        is_first, is_last = position == 0, position == len(shapes) - 1
        if is_last or (is_first and activation == "relu"):
            limit = np.sqrt(1 / inputs)  # Small weights at the two ends generalise better.
        elif activation == "relu":  # This keeps the size of the signals (He and others, 2015).
            limit = np.sqrt(6 / inputs)
        else:  # This does the same for sigmoids (Glorot and Bengio, 2010).
            limit = 4 * np.sqrt(6 / (inputs + units))
        weights = random.uniform(-limit, limit, (units, inputs))
        # With few features, units that all bend at zero would all be alike.
        biases = random.uniform(-limit, limit, units) if is_first else np.zeros(units)
        layers.append(LayerStart(weights, biases))
    return layers


def _given_layers(init: GivenWeights) -> list[LayerStart]:
    """Check the two lists of ``init``, and return copies with a row of weights for each unit."""
    try:
        coefs, intercepts = init
        layers = [
            LayerStart(np.array(np.asarray(weights, float).T, order="C"), np.array(biases, float))
            for weights, biases in zip(coefs, intercepts, strict=True)
        ]
    except (TypeError, ValueError):
        raise ValueError(
            'init must be "random", or (coefs, intercepts): two lists with an array for each layer'
        ) from None
    if not 1 <= len(layers) - 1 <= MOST_HIDDEN_LAYERS:
        raise ValueError(f"init must have 1 to {MOST_HIDDEN_LAYERS} hidden layers and a last layer")
    for position, (weights, biases) in enumerate(layers):
        fits = weights.ndim == 2 and weights.size > 0 and biases.shape == (len(weights),)
        if fits and position > 0:
            fits = weights.shape[1] == len(layers[position - 1].biases)
        if not fits:
            raise ValueError(
                f"in init, coefs[{position}] has shape {weights.T.shape} and "
                f"intercepts[{position}] has shape {biases.shape}, but the shapes must be (inputs, "
                "units) and (units,), with an input for each unit of the layer before"
            )
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise ValueError(
                f"in init, coefs[{position}] or intercepts[{position}] holds values that are not "
                "finite"
            )
    return layers

"""The Mark I Perceptron (Rosenblatt and Wightman, Cornell Aeronautical Laboratory, 1960).

Photocells are wired at random to association units, whose outputs a are 0 or 1. Each response unit
has weights w, and outputs w . a. It is reinforced at the rate r, in the direction t = +1 or -1:

    alpha system:  w += t * r * a
    gamma system:  w += t * r * (a - mean(a))
"""

import math
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.resolve import Bound, Range
from neurosim.formats.precision import Precision
from neurosim.learners.base import Seed, draw_share
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.online import OnlineLearner
from neurosim.network import (
    AssociationUnits,
    DotProductUnits,
    Network,
    Parts,
    Reinforcement,
    ThresholdLogic,
    plugboard,
)
from neurosim.network.blueprint import Blueprint
from neurosim.network.scaling import Samples, Scale, Scaler
from neurosim.parts.layers import Place
from neurosim.training import parameters, stream_checks
from neurosim.training.binary_points import Placement
from neurosim.training.schedule import Schedule

DEFAULT_EPOCHS = {"error-correction": 50, "forced": 1}
"""The two kinds of training, and how many epochs each makes by default."""
MOST_WIRES = 2**15 - 1
"""The most wires to one association unit, so that 16 bits can count them."""
INPUT_BOUND = Bound(low=0, high=1.75, bits=8)
"""The range of ``input`` reaches beyond 1, so that a firing unit's 1 is exact in any format."""


class MarkI(ClassifierMixin, OnlineLearner):
    """A model of the machine for which the perceptron was designed, which classifies images.

    Photocells are wired at random to association units, and only the weights from those units to
    the response units learn. The model takes images of shape (samples, height, width), or rows.

    The defaults for `n_association`, `retina` and `max_fan_out` are those of the original machine.
    Every other default is a modelling choice.

    Parameters
    ----------
    n_association : int, default 512
        The number of association units.
    retina : (height, width), default (20, 20)
        The size of the grid of photocells. A sample with more values gets a photocell for each
        value. A sample with fewer gets several photocells for each value, with graded thresholds.
    excitatory : int, default 5
        The number of photocells that excite each association unit.
    inhibitory : int, default 5
        The number of photocells that inhibit each association unit.
    max_fan_out : int, default 40
        The most wires that may leave one photocell.
    association_threshold : int, default 1
        An association unit fires when its lit excitatory wires outnumber its lit inhibitory wires
        by at least this many.
    grey_threshold : float, optional
        One level, from 0 for the darkest grey to 1 for the lightest, above which every photocell is
        lit. By default, the photocells of each value have evenly spaced levels, which is one half
        for a single photocell.
    reinforcement : {"alpha", "gamma"}, default "alpha"
        How the weights change. The alpha system changes only the weights of firing association
        units. The gamma system also offsets that change, so each response unit's weights keep
        their sum.
    training : {"error-correction", "forced"}, default "error-correction"
        Whether the weights change only after a wrong response, or after every sample.
    learning_rate : float, default 0.015625
        How far one reinforcement moves a weight.
    device : Device, str or None, default "potentiometer"
        A model of the hardware that holds the weights. The default has end stops at -1 and 1.
    epochs : int, optional
        The most passes over the rows. By default, error correction makes up to 50, and stops after
        one without an error. Forced training makes one, as more only drive weights to their stops.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats of a digital counterpart of the analogue machine: a word length, a
        format, or a dict that gives either by signal. The default is float64. The signals are
        ``input``, ``weight``, ``product``, ``accumulator``, ``output``, ``rate`` and ``update``.
        The gamma system adds ``activity`` and ``share``.
    scale : "minmax", "sigmoid" or (low, high), optional
        How the values become greys from 0 to 1. By default, values that already lie in [0, 1] stay
        as they are, and otherwise the range of all training values is mapped to [0, 1].
    random_state : int or RandomState, optional
        The seed for the wiring, the order of the rows, the device and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (response units, association units)
        The weights. There is a response unit for each class, or a single one for two classes.
    wiring_ : ndarray of shape (association units, photocells)
        The plugboard: +1 for an excitatory wire, -1 for an inhibitory wire, and 0 for no wire.
    classes_ : ndarray of shape (classes,)
        The class labels, in sorted order.
    errors_ : list of int
        For each epoch, how many samples got a wrong answer just before they were learned.
    n_iter_ : int
        The number of epochs so far. Each call of `partial_fit` counts as one.
    network_ : Network
        The layers with their formats. Print it, or pass one sample through it with ``step``.
    precision_ : dict
        The format of every signal. Passing this dict as `precision` repeats the run.
    signals_ : DataFrame
        For each signal, its format and its overflows, underflows and lost updates in training.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MarkI(association_threshold=0, random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    coef_ = LearnedArray("weights")

    _headroom = 8.0

    def __init__(
        self,
        *,
        n_association: int = 512,
        retina: tuple[int, int] = (20, 20),
        excitatory: int = 5,
        inhibitory: int = 5,
        max_fan_out: int = 40,
        association_threshold: int = 1,
        grey_threshold: float | None = None,
        reinforcement: str = "alpha",
        training: str = "error-correction",
        learning_rate: float = 0.015625,
        device: Device | str | None = "potentiometer",
        epochs: int | None = None,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = None,
        random_state: Seed = None,
    ) -> None:
        self.n_association = n_association
        self.retina = retina
        self.excitatory = excitatory
        self.inhibitory = inhibitory
        self.max_fan_out = max_fan_out
        self.association_threshold = association_threshold
        self.grey_threshold = grey_threshold
        self.reinforcement = reinforcement
        self.training = training
        self.learning_rate = learning_rate
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    @property
    def wiring_(self) -> np.ndarray:
        """The wire from each photocell (column) to each association unit (row): +1, -1 or 0."""
        check_is_fitted(self)
        return cast(AssociationUnits, self.network_.parts.inputs).fans.T.astype(np.int64)

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return association units, response units, threshold logic and the reinforcement rule."""
        threshold = parameters.count("association_threshold", self.association_threshold, -1000)
        grey = self.grey_threshold
        if grey is not None:
            grey = parameters.number("grey_threshold", grey, least=0, below=1)
        system = parameters.choice("reinforcement", self.reinforcement, ("alpha", "gamma"))
        training = parameters.choice("training", self.training, DEFAULT_EPOCHS)
        wiring = self._draw_wiring(samples.width, random)
        responses, associations = parameters.linear_shape(len(self.classes_), len(wiring))
        weights = np.zeros((responses, associations))
        return Parts(
            AssociationUnits.wired(samples.width, wiring, threshold, grey),
            DotProductUnits(weights, np.zeros(responses), np.zeros(responses), has_bias=False),
            ThresholdLogic(0),
            Reinforcement(system == "gamma", training == "forced"),
        )

    def associations(self, X: ArrayLike) -> np.ndarray:
        """Return which association units fire for each image or row.

        Parameters
        ----------
        X : array_like of shape (samples, features) or (samples, height, width)
            The rows or images, before scaling.

        Returns
        -------
        ndarray of bool, of shape (samples, association units)
        """
        with self._recalling(X) as (network, samples):
            codes = network.datapath.load("input", samples[:])
        inputs = cast(AssociationUnits, network.parts.inputs)
        watched_columns = np.arange(len(inputs.fans)) % inputs.width  # One for each photocell.
        lit = codes[:, watched_columns] > inputs.grey_levels
        return lit @ inputs.fans.astype(np.float32) >= inputs.threshold

    def as_rows(self, X: Any) -> Any:
        """Flatten images to rows, and return anything else as it is."""
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        if len(shape) != 3:
            return X
        images, height, width = shape
        return np.reshape(X, (images, height * width))

    def _draw_wiring(self, features: int, random: np.random.RandomState) -> np.ndarray:
        """Check the parameters of the plugboard, and wire it at random."""
        if np.shape(self.retina) != (2,):
            raise ValueError(f"retina must be (height, width), not {self.retina!r}")
        grid = math.prod(parameters.count("each side of retina", side) for side in self.retina)
        units = parameters.count("n_association", self.n_association)
        _, photocells = parameters.size(units, max(grid, features))
        excitatory = parameters.count("excitatory", self.excitatory, least=0)
        inhibitory = parameters.count("inhibitory", self.inhibitory, least=0)
        fan_out = parameters.count("max_fan_out", self.max_fan_out)
        wires = excitatory + inhibitory
        if not 1 <= wires <= MOST_WIRES or units * wires > fan_out * photocells:
            raise ValueError(
                f"{units:,} association units cannot have {wires} wires each from "
                f"{photocells:,} photocells of fan-out {fan_out}: change excitatory and "
                "inhibitory, retina or max_fan_out"
            )
        return plugboard(units, photocells, excitatory, inhibitory, random)

    def _read(
        self, X: ArrayLike, y: ArrayLike | None, first: bool, classes: ArrayLike | None = None
    ) -> tuple[Samples, np.ndarray]:
        """Check the rows, and give them a scale that turns their values into greys from 0 to 1."""
        samples, targets = super()._read(X, y, first, classes)
        if samples.scaler.kind == "standard":
            raise ValueError(
                "MarkI needs values from 0 to 1, so scale cannot be 'standard': leave scale out, "
                "or use 'minmax', 'sigmoid' or (low, high)"
            )
        if samples.scaler.kind is None:
            low, high = samples.raw_extremes.min(), samples.raw_extremes.max()
            needs_scaling = (low < 0 or high > 1) and low < high
            samples.scaler = Scaler.settle((low, high) if needs_scaling else (0, 1), samples)
        samples.scaler = samples.scaler._replace(clips=True)
        return samples, targets

    def _schedule(self, rate: Any) -> Schedule:
        epochs = DEFAULT_EPOCHS.get(self.training, 1) if self.epochs is None else self.epochs
        return Schedule(rate, epochs)

    def _may_stop_early(self) -> bool:
        return True

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        scaler = placement.samples.scaler
        if self.scale is None and (scaler.low[0], scaler.spans[0]) != (0, 1):
            # The greys came from these rows, so there must be as many rows as "minmax" needs.
            stream_checks.check_first_rows(Samples(placement.samples.X, "minmax"), [])
        return super()._stream_ranges(placement)

    def _blueprint(self, samples: Samples, targets: np.ndarray, rate: float | None) -> Blueprint:
        return replace(super()._blueprint(samples, targets, rate), declared={"input": INPUT_BOUND})

    def _kill_units(
        self, network: Network, share: float, random: np.random.RandomState
    ) -> dict[Place, np.ndarray]:
        """Pull out a share of the association units, by holding their weights at zero."""
        responses, associations = network.parts.units.weights.shape
        mask = np.zeros((responses, associations), bool)
        mask[:, draw_share(associations, share, random)] = True
        return {("units", "weights"): mask}

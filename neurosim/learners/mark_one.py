"""The Mark I Perceptron (Rosenblatt and Wightman, Cornell Aeronautical Laboratory, 1960).

photocells -> fixed random wiring -> association units a, each 0 or 1 -> response units s = w . a
alpha system:  w += t * r * a;  gamma system:  w += t * r * (a - mean(a))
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


class MarkI(ClassifierMixin, OnlineLearner):
    """The machine for which the perceptron was designed.

    It takes images of shape (samples, height, width), or rows. The size of the retina, the number
    of association units and the fan-out are those of the original. Every other default is a
    modelling choice.

    Parameters
    ----------
    n_association : int, default 512
    retina : (height, width), default (20, 20)
        The least number of photocells. Wider samples get one for each value. Narrower ones get
        several for each, with graded thresholds.
    excitatory, inhibitory : int, default 5
        Each association unit's wires.
    max_fan_out : int, default 40
        The most wires from any photocell.
    association_threshold : int, default 1
        By how many lit wires excitation must exceed inhibition for a unit to fire.
    grey_threshold : float, optional
        One level for all photocells, from 0 for the darkest grey to 1 for the lightest. A value
        with a single photocell lights it above one half.
    reinforcement : "alpha" or "gamma", default "alpha"
        The gamma system keeps the sum of each response unit's weights constant.
    training : "error-correction" or "forced", default "error-correction"
        Whether to reinforce only after a wrong response, or always.
    learning_rate : float, default 0.015625
        How far a motor turns its potentiometer in one reinforcement.
    device : Device, str or None, default "potentiometer"
        What holds the weights. The default has end stops at -1 and 1.
    epochs : int, optional
        The most passes. By default error correction makes up to 50, and stops after one without
        an error. Forced training makes one, as more only drive the weights to their stops.
    shuffle : bool, default True
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The formats of a digital counterpart. The signals are those of `Perceptron` but for
        ``bias``, and in the gamma system ``activity`` and ``share``.
    scale : "minmax", "sigmoid" or (low, high), optional
        How readings become greys from 0 to 1. By default all columns share the range of the
        training data, or [0, 1] if that holds them.
    random_state : int or RandomState, optional
        Seeds the wiring, the order, the device and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (response units, association units)
        There is a response unit for each class, or a single one for two classes.
    classes_, errors_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MarkI(association_threshold=0, random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    coef_ = LearnedArray("weights")

    _headroom = 8.0
    _settles = True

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
        random_state: Any = None,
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
        """A row for each association unit and a column for each photocell: +1, -1 or 0."""
        check_is_fitted(self)
        return cast(AssociationUnits, self.network_.parts.inputs).fans.T.astype(np.int64)

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return association units, response units, threshold logic and reinforcement."""
        threshold = parameters.count("association_threshold", self.association_threshold, -1000)
        grey = self.grey_threshold
        grey = None if grey is None else parameters.number("grey_threshold", grey, least=0, below=1)
        system = parameters.choice("reinforcement", self.reinforcement, ("alpha", "gamma"))
        training = parameters.choice("training", self.training, ("error-correction", "forced"))
        wiring = self._plug(samples.width, random)
        shape = parameters.linear_shape(len(self.classes_), len(wiring))
        return Parts(
            AssociationUnits.wired(samples.width, wiring, threshold, grey),
            DotProductUnits(np.zeros(shape), np.zeros(shape[0]), np.zeros(shape[0]), False),
            ThresholdLogic(0),
            Reinforcement(system == "gamma", training == "forced"),
        )

    def associations(self, X: ArrayLike) -> np.ndarray:
        """Return which association units fire for each image or row.

        Parameters
        ----------
        X : array_like of shape (samples, features) or (samples, height, width)

        Returns
        -------
        ndarray of bool, of shape (samples, association units)
        """
        with self._recalling(X) as (network, samples):
            codes = network.datapath.load("input", samples[:])
        inputs = cast(AssociationUnits, network.parts.inputs)
        lit = codes[:, np.arange(len(inputs.fans)) % inputs.width] > inputs.grey_levels
        return lit @ inputs.fans.astype(np.float32) >= inputs.threshold

    def _plug(self, features: int, random: np.random.RandomState) -> np.ndarray:
        if np.shape(self.retina) != (2,):
            raise ValueError(f"retina must be (height, width), not {self.retina!r}")
        cells = math.prod(parameters.count("each side of retina", side) for side in self.retina)
        units = parameters.count("n_association", self.n_association)
        _, photocells = parameters.size(units, max(cells, features))
        wires = [parameters.count(n, getattr(self, n), 0) for n in ("excitatory", "inhibitory")]
        fan_out = parameters.count("max_fan_out", self.max_fan_out)
        if not 0 < sum(wires) < 2**15 or units * sum(wires) > fan_out * photocells:
            raise ValueError(
                f"{units:,} association units cannot have {sum(wires)} wires each from "
                f"{photocells:,} photocells of fan-out {fan_out}: change excitatory and "
                "inhibitory, retina or max_fan_out"
            )
        return plugboard(units, photocells, wires[0], wires[1], random)

    def as_rows(self, X: Any) -> Any:
        """Return images as rows, and anything else as it is."""
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        return np.reshape(X, (shape[0], shape[1] * shape[2])) if len(shape) == 3 else X

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        samples, targets = super()._read(X, y, first, classes)
        if samples.scaler.kind == "standard":
            raise ValueError("MarkI needs values from 0 to 1, so scale cannot be 'standard'")
        if samples.scaler.kind is None:
            low, high = samples.raw_extremes.min(), samples.raw_extremes.max()
            greys = (low, high) if (low < 0 or high > 1) and low < high else (0, 1)
            samples.scaler = Scaler.settle(greys, samples)
        samples.scaler = samples.scaler._replace(clips=True)
        return samples, targets

    def _schedule(self, start: Any) -> Schedule:
        usual = 1 if self.training == "forced" else 50
        return Schedule(self.learning_rate, usual if self.epochs is None else self.epochs)

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        scaler = placement.samples.scaler
        if self.scale is None and (scaler.low[0], scaler.spans[0]) != (0, 1):
            stream_checks.check_first_rows(Samples(placement.samples.X, "minmax"), [])
        return super()._stream_ranges(placement)

    def _blueprint(self, samples: Samples, targets: np.ndarray, rate: float | None) -> Blueprint:
        blueprint = super()._blueprint(samples, targets, rate)
        return replace(blueprint, declared={"input": Bound(0, 1.75, 8)})  # So that 1 is exact.

    def _kill(
        self, network: Network, share: float, random: np.random.RandomState
    ) -> dict[Place, np.ndarray]:
        """Pull out association units, which leaves their weights without effect."""
        responses, units = network.parts.units.weights.shape
        dead = np.zeros((responses, units), bool)
        dead[:, random.permutation(units)[: round(share * units)]] = True
        return {("units", "weights"): dead}

"""TRACED (Wongsriphisant, Plaimas and Lursinsap, 2026): ellipsoid neurons on a drifting stream.

TRACED learns a chunk of rows at a time, one class after another. Neurons capture the rows near
their centres, and update their shapes and trends. New neurons cover the remaining rows, and
neurons that touch are merged.

In prediction, the neuron with the lowest score wins. If a sample lies outside the two best neurons,
their trends decide between them. If it lies inside both, their axes decide.
"""

import math
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.resolve import reach
from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import Precision, is_fixed
from neurosim.learners.base import Learner, Seed, saturates
from neurosim.network import EllipsoidUnits, GrowAndMerge, InputUnits, Network, Parts, TrendRules
from neurosim.network.blueprint import Blueprint, range_of
from neurosim.network.constant_checks import check_constants
from neurosim.network.feed import cast_rows
from neurosim.network.scaling import Samples, Scale
from neurosim.network.traced_loop import answer, learn_chunk
from neurosim.network.workbench import Workbench
from neurosim.parts.ellipsoids.ellipsoid_signals import bounds
from neurosim.training import parameters, stream_checks, warnings

METHODS = ("overlap-outside", "overlap", "outside", "none")
PREDICTION_PARAMETERS = ("method", "distance_metric", "norm", "reduce_dims", "threshold")
"""The parameters that act only in prediction, and so may change after training."""
MOST_FEATURES = 1024
CHUNK_ROOM = 2**16
"""In fixed point, sums have room for this many rows, or for all rows of the first chunk if more."""
DRIFT_ROOM = 1.5
"""A stream may leave the range of its first chunk by this many times that range, on each side."""


@dataclass(frozen=True)
class Neuron:
    """One ellipsoid of a `TRACED` model, in scaled values.

    Attributes
    ----------
    label : object
        The neuron's class.
    count : int
        How many rows the neuron has learned.
    center : ndarray of shape (features,)
        The mean of those rows.
    axes : ndarray of shape (features, features)
        The directions of the ellipsoid's axes, one in each row, from the widest to the thinnest.
    widths : ndarray of shape (features,)
        How far the ellipsoid reaches from its centre along each axis.
    displacement : ndarray of shape (features,)
        The trend of the centre: a moving average of its steps.
    expansion : ndarray of shape (features,)
        The trend of each width: a moving average of the factors by which it grew.
    """

    label: object
    count: int
    center: np.ndarray
    axes: np.ndarray
    widths: np.ndarray
    displacement: np.ndarray
    expansion: np.ndarray


class Events(NamedTuple):
    """How many neurons a chunk created, updated, and merged into others."""

    created: int
    updated: int
    merged: int


class TRACED(ClassifierMixin, Learner):
    """A classifier for drifting streams, which covers each class with ellipsoids that follow it.

    Each ellipsoid is called a neuron. A new class may first appear in any chunk. The parameters
    from `method` to `threshold` act only in prediction, and may be changed at any time.

    Parameters
    ----------
    r : float, default sqrt(2 pi)
        How far a neuron reaches along each axis, in standard deviations of its rows.
    delta : float, default 2
        The first radius within which a class's neurons capture rows, as a multiple of the mean
        distance between nearest neighbours in that class.
    alpha : float, default 0.5
        The weight, from 0 to 1, of the newest step in the trend of a neuron's centre.
    beta : float, default 0.01
        The weight, from 0 to 1, of the newest step in the trend of a neuron's widths.
    width_parameter : float, default 1
        How widths are updated. At 1 they come from the variances alone. At 0 they only grow, by as
        much as the centre moves. A value in between blends the two.
    N0 : int, default 3
        The number of rows from which a neuron is mature, and takes part in prediction.
    epsilon : float, default 1e-10
        The least variance and the least width. In fixed point, it is at least two steps.
    method : {"overlap-outside", "overlap", "outside", "none"}, default "overlap-outside"
        Which rules decide between two best neurons of different classes. "overlap" compares them
        on fewer axes if a sample is inside both. "outside" moves them along their trends if a
        sample is outside both.
    distance_metric : {"boundary", "center"}, default "boundary"
        Whether a neuron's score is a sample's distance from its surface, or the distance from its
        centre as measured in its widths.
    norm : float, default 2
        The order of the norm in which scores are measured. Fixed point allows 1, 2 and infinity.
    reduce_dims : int, default 1
        How many axes the "overlap" rule leaves out. A value of 0 turns that rule off.
    threshold : float, default 15
        The largest angle, in degrees, at which the "overlap" rule takes two axes as parallel.
    max_neurons : int, optional
        The most neurons that the memory holds. Once it is full, a row that would start a neuron
        updates the nearest neuron of its class, and a new class gets room by a forced merge.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signal ``weight`` holds the centres. The other main signals are ``input``,
        ``covariance``, ``axis``, ``width``, ``displacement``, ``expansion`` and ``score``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How the features are scaled before they are cast. By default they are not scaled.
    random_state : int or RandomState, optional
        The seed for stochastic rounding.

    Attributes
    ----------
    neurons_ : list of Neuron
        Every neuron, with its class, centre, axes, widths and trends.
    radii_ : ndarray of shape (classes,)
        The radius within which each class's neurons capture rows, or 0 for a class without rows.
    events_ : Events
        How many neurons the latest chunk created, updated and merged.
    classes_ : ndarray of shape (classes,)
        The class labels, in sorted order.
    network_ : Network
        The layers with their formats. Print it, or pass one sample through it with ``step``.
    precision_ : dict
        The format of every signal. Passing this dict as `precision` repeats the run.
    signals_ : DataFrame
        For each signal, its format and its overflows, underflows and lost updates in training.

    Examples
    --------
    >>> X = [[0, 0], [1, 0], [0, 1], [8, 8], [9, 8], [8, 9]]
    >>> model = TRACED(precision=12).fit(X, ["a"] * 3 + ["b"] * 3)
    >>> model.predict([[2, 2], [6, 7]]).tolist(), model.events_
    (['a', 'b'], Events(created=2, updated=2, merged=0))
    """

    _drops_dead_units = True
    _welcomes_classes = True

    def __init__(
        self,
        *,
        r: float = math.sqrt(2 * math.pi),
        delta: float = 2.0,
        alpha: float = 0.5,
        beta: float = 0.01,
        width_parameter: float = 1.0,
        N0: int = 3,
        epsilon: float = 1e-10,
        method: str = "overlap-outside",
        distance_metric: str = "boundary",
        norm: float = 2,
        reduce_dims: int = 1,
        threshold: float = 15.0,
        max_neurons: int | None = None,
        precision: Precision = None,
        scale: Scale = None,
        random_state: Seed = None,
    ) -> None:
        self.r = r
        self.delta = delta
        self.alpha = alpha
        self.beta = beta
        self.width_parameter = width_parameter
        self.N0 = N0
        self.epsilon = epsilon
        self.method = method
        self.distance_metric = distance_metric
        self.norm = norm
        self.reduce_dims = reduce_dims
        self.threshold = threshold
        self.max_neurons = max_neurons
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    @property
    def neurons_(self) -> list[Neuron]:
        """Every neuron, mature or not. In a tie, the earlier neuron of this list wins."""
        check_is_fitted(self)
        units = _units(self.network_.real_parts())
        labels, counts = self.classes_[units.labels].tolist(), units.counts.tolist()
        shapes = units.weights, units.axes, units.widths, units.displacements, units.expansions
        return [Neuron(*neuron) for neuron in zip(labels, counts, *shapes, strict=True)]

    @property
    def radii_(self) -> np.ndarray:
        """The radius within which each class's neurons capture rows, or 0 for an unseen class."""
        check_is_fitted(self)
        return self.network_.values("rule", "radii")

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return an empty layer of ellipsoids, the rules of prediction, and the learning rule."""
        features = samples.width
        if features > MOST_FEATURES:
            raise ValueError(f"TRACED takes at most {MOST_FEATURES:,} features, not {features:,}")
        most_neurons = parameters.MOST_WEIGHTS // features**2
        if self.max_neurons is not None:
            most_neurons = min(most_neurons, parameters.count("max_neurons", self.max_neurons))
        epsilon = parameters.number("epsilon", self.epsilon, above=0)
        maturity = parameters.count("N0", self.N0)
        constants = (
            parameters.number("r", self.r, above=0),
            parameters.number("delta", self.delta, above=0),
            parameters.number("alpha", self.alpha, least=0, most=1),
            parameters.number("beta", self.beta, least=0, most=1),
            parameters.number("width_parameter", self.width_parameter, least=0, most=1),
        )
        order, by_center = self._norm_order(self.precision), self._scores_by_center()
        most_rows = max(len(samples), CHUNK_ROOM)
        return Parts(
            InputUnits(features),
            EllipsoidUnits.none(features, most_neurons, maturity, order, by_center, epsilon),
            self._trend_rules(features),
            GrowAndMerge.of(features, len(self.classes_), most_rows, epsilon, *constants),
        )

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget any earlier training, and learn all rows as one chunk.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.
        y : array_like of shape (samples,)
            The label of each row.

        Returns
        -------
        self
        """
        return self._learn(X, y, classes=None, first=True, is_stream=False)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Go on learning with one chunk of a stream.

        The first chunk also chooses the scale and the open binary points, with room for drift.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.
        y : array_like of shape (samples,)
            The label of each row.
        classes : array_like, optional
            Labels that ``classes_`` should list from the first chunk on.

        Returns
        -------
        self
        """
        return self._learn(X, y, classes, first=not self.__sklearn_is_fitted__(), is_stream=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's class. Only mature neurons take part, unless none is mature yet.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples,)
        """
        winners, _ = self._recall(X)
        return self.classes_[_units(self.network_.parts).labels[winners]]

    def working_copy(self) -> Network:
        """Return a copy of the network that predicts as the present parameters say."""
        old = self.network_
        if not self._has_new_prediction_parameters():
            return old.copy()
        inputs = old.blueprint.declared["input"]
        network = self._rebuilt(self._training_parameters["precision"], inputs.low, inputs.high)
        network.datapath.signals[:], network.stuck = old.datapath.signals, old.stuck
        return network

    def _learn(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, first: bool, is_stream: bool
    ) -> Self:
        """Learn one chunk. The `first` chunk starts a new network."""
        with self._all_or_nothing():
            samples, targets = self._read(X, y, first, classes)
            if first:
                empty = self._empty_network(samples, targets, is_stream)
                network = self._after_chunk(empty, samples, targets)
                found = warnings.overflows(network.datapath) + warnings.crushed_inputs(network)
                self._training_parameters = self.get_params(deep=False)
            else:
                changed = stream_checks.check_unchanged(
                    self, self._training_parameters, PREDICTION_PARAMETERS
                )
                source = self.working_copy() if changed else self.network_
                stream_checks.check_strays(self, samples)
                network = self._after_chunk(source, samples, targets)
                found = warnings.overflows(network.datapath, self.network_.datapath)
                if changed:
                    self._training_parameters = self.get_params(deep=False)
            created, updated, merged = _rule(network.parts).events[:3].tolist()
            self.network_, self.events_ = network, Events(created, updated, merged)
        warnings.report(found, stacklevel=3)
        return self

    def _after_chunk(self, source: Network, samples: Samples, targets: np.ndarray) -> Network:
        """Return the network that `source` becomes by learning a chunk. `source` stays as it is."""
        most_neurons, most_rows = _units(source.parts).limit, _rule(source.parts).moment_rows
        if len(self.classes_) > most_neurons:
            raise ValueError(
                f"max_neurons={most_neurons} is too few for {len(self.classes_)} classes, which "
                "need a neuron each: fit again with a higher max_neurons"
            )
        if source.datapath.fixed and len(samples) > most_rows:
            raise ValueError(
                f"a chunk holds at most {most_rows:,} rows in fixed point, but X has "
                f"{len(samples):,}: pass fewer rows in each call"
            )
        bench = Workbench.take(source)
        running = bench.network
        learn_chunk(running, cast_rows(samples, running.datapath, running.extremes), targets)
        network = bench.result(source)
        widths = _units(network.parts).widths
        if not network.datapath.fixed and not math.isfinite(range_of(widths).high):
            raise DivergenceError(
                "the neurons' widths are beyond the range of their float format: scale the inputs"
            )
        return network

    def _recall(self, X: ArrayLike, outputs: bool = False) -> tuple[np.ndarray, np.ndarray]:
        samples = self._read_queries(X)
        source = self.working_copy() if self._has_new_prediction_parameters() else self.network_
        bench = Workbench.take(source)
        answers = answer(bench.network, samples, outputs)
        # New readings may lie beyond the training rows, so clipping the input is no fault.
        clipped = ["input"] if saturates(source.formats["input"]) else []
        found = warnings.overflows(bench.network.datapath, self.network_.datapath, ignored=clipped)
        bench.put_back(source)
        warnings.report(found, stacklevel=3)
        return answers

    def _empty_network(self, samples: Samples, targets: np.ndarray, is_stream: bool) -> Network:
        """Return a network without neurons, whose formats suit the first chunk."""
        blueprint = self._blueprint(samples, targets, rate=None)
        if is_stream:
            request = blueprint.requests(self.precision).get("input")
            is_open = is_fixed(self.precision) and (request is None or request.open_point)
            stream_checks.check_first_rows(samples, ["input"] if is_open else [])
        low, high = map(float, range_of(samples.extremes))
        if is_stream and samples.scaler.kind in ("bounds", "sigmoid"):
            low, high = min(low, 0.0), max(high, 1.0)  # The scale covers the whole stream.
        elif is_stream:
            margin = DRIFT_ROOM * (high - low or abs(high))
            low, high = low - margin, high + margin
        network = Network(_with_bounds(blueprint, low, high, self.precision), self.precision)
        check_constants(network)
        return network

    def _norm_order(self, precision: Precision) -> float:
        """Check ``norm`` for use at a precision, and return it."""
        order = math.inf if self.norm == math.inf else parameters.number("norm", self.norm, above=0)
        if is_fixed(precision) and order not in (1, 2, math.inf):
            raise PrecisionError(f"in fixed point, norm must be 1, 2 or infinity, not {order:g}")
        return order

    def _scores_by_center(self) -> bool:
        """Check ``distance_metric``, and tell whether scores are measured from the centre."""
        metric = str(self.distance_metric).lower()
        return parameters.choice("distance_metric", metric, ("boundary", "center")) == "center"

    def _trend_rules(self, features: int) -> TrendRules:
        """Return the decision logic that the parameters ask for."""
        method = parameters.choice("method", self.method, METHODS)
        dropped = parameters.count("reduce_dims", self.reduce_dims, least=0)
        degrees = parameters.number("threshold", self.threshold, least=0, most=90)
        return TrendRules.of(features, method, dropped, degrees)

    def _has_new_prediction_parameters(self) -> bool:
        """Tell whether a parameter of prediction has changed since the network was built."""
        present = attrgetter(*PREDICTION_PARAMETERS)(self)
        built_in = itemgetter(*PREDICTION_PARAMETERS)(self._training_parameters)
        return bool(present != built_in)

    def _rounded(self, precision: Precision) -> Network:
        low, high = map(float, range_of(self.network_.extremes))
        return self._rebuilt(precision, low, high)

    def _rebuilt(self, precision: Precision, low: float, high: float) -> Network:
        """Return a network with the same neurons and the present parameters of prediction.

        Its formats suit inputs from `low` to `high`.
        """
        parts, order = self.network_.real_parts(), self._norm_order(precision)
        units = parts.units._replace(order=order, by_center=self._scores_by_center())
        parts = parts._replace(units=units, decision=self._trend_rules(self.n_features_in_))
        blueprint = replace(self.network_.blueprint, parts=parts)
        network = Network(_with_bounds(blueprint, low, high, precision), precision)
        network.extremes = self.network_.extremes.copy()
        return network

    def _renumber(self, network: Network, targets: np.ndarray) -> None:
        """Move each class's labels and radius to its new position, after a class was added."""
        super()._renumber(network, targets)
        old_radii = _rule(network.parts).radii
        radii = np.zeros(len(self.classes_), old_radii.dtype)
        radii[targets] = old_radii
        network.parts = network.parts.replaced({("rule", "radii"): radii})


def _with_bounds(blueprint: Blueprint, low: float, high: float, precision: Precision) -> Blueprint:
    """Give a blueprint the ranges of all signals, which follow from the range of the inputs."""
    request = blueprint.requests(precision).get("input")
    if request is not None and is_fixed(precision) and not request.open_point:
        low, high = map(float, reach(cast(Fixed, request.format)))
    parts = blueprint.parts
    rule, by_center = _rule(parts), _units(parts).by_center
    declared = bounds(low, high, parts.inputs.width, rule.deviations, rule.delta, by_center)
    return replace(blueprint, declared=declared)


def _units(parts: Parts) -> EllipsoidUnits:
    """Return TRACED's layer with its exact type."""
    return cast(EllipsoidUnits, parts.units)


def _rule(parts: Parts) -> GrowAndMerge:
    """Return TRACED's learning rule with its exact type."""
    return cast(GrowAndMerge, parts.rule)

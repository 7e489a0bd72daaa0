"""TRACED (Wongsriphisant, Plaimas and Lursinsap, 2026): ellipsoid neurons on a drifting stream.

learning, by chunk and class: neurons capture the rows within a radius of their centres, and update
their covariance and trends; new neurons cover the rest; neurons that touch merge
prediction: the lowest score; outside the two best, their trends decide, and inside both, their axes
"""

import math
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.precision import Precision, is_fixed
from neurosim.learners.base import Learner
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
PREDICTION = ("method", "distance_metric", "norm", "reduce_dims", "threshold")
"""The parameters that may change after training."""
MOST_FEATURES = 1024
CHUNK_ROOM = 2**16
"""In fixed point, sums have room for this many rows, or for the first chunk's if they are more."""
DRIFT_ROOM = 1.5
"""A stream may leave the range of its first chunk by this many times that range, on each side."""


@dataclass(frozen=True)
class Neuron:
    """An ellipsoid in the scaled space. Its `axes` are rows, from the widest to the thinnest."""

    label: Any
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
    """A classifier for streams, whose ellipsoids follow the way that their classes move.

    A class may first appear in any chunk. The parameters from `method` to `threshold` only act
    in prediction, and may be changed at any time.

    Parameters
    ----------
    r : float, default sqrt(2 pi)
        A neuron's widths, in standard deviations.
    delta : float, default 2
        A class's first capture radius, in mean distances between nearest neighbours.
    alpha, beta : float, default 0.5 and 0.01
        The weight of the newest step in the trends of displacement and of expansion.
    width_parameter : float, default 1
        At 1 widths come from variances alone; at 0 they only grow, as the centre moves.
    N0 : int, default 3
        The count at which a neuron is mature, and takes part in prediction.
    epsilon : float, default 1e-10
        The least variance and width. In fixed point it is at least two steps.
    method : "overlap-outside", "overlap", "outside" or "none", default "overlap-outside"
        Which of the coincident and the exterior rule apply.
    distance_metric : "boundary" or "center", default "boundary"
    norm : float, default 2
        The order of the norm in scores. Fixed point takes 1, 2 and infinity.
    reduce_dims : int, default 1
        How many axes the coincident rule leaves out; 0 turns it off.
    threshold : float, default 15
        The largest angle, in degrees, at which two axes count as parallel.
    max_neurons : int, optional
        The size of the memory. Once it is full, a row that would start a neuron updates the
        nearest of its class, and a new class gets room by a forced merge.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. ``weight`` holds the centres, beside
        ``covariance``, ``axis``, ``width``, ``displacement``, ``expansion`` and ``score``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How readings are scaled before they are cast.
    random_state : int or RandomState, optional
        Seeds stochastic rounding.

    Attributes
    ----------
    events_ : Events
        Those of the latest chunk.
    classes_, network_, precision_, signals_
        As for every learner.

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
        random_state: Any = None,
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
        """Every neuron, mature or not, in the order that settles ties."""
        check_is_fitted(self)
        units = cast(EllipsoidUnits, self.network_.real_parts().units)
        labels, counts = self.classes_[units.labels].tolist(), units.counts.tolist()
        shapes = units.weights, units.axes, units.widths, units.displacements, units.expansions
        return [Neuron(*neuron) for neuron in zip(labels, counts, *shapes, strict=True)]

    @property
    def radii_(self) -> np.ndarray:
        """The capture radius of each class, or zero if it has not been seen."""
        check_is_fitted(self)
        return self.network_.values("rule", "radii")

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return ellipsoid units, the rules that pick among them, and growth with merging."""
        if (features := samples.width) > MOST_FEATURES:
            raise ValueError(f"TRACED takes at most {MOST_FEATURES:,} features, not {features:,}")
        limit = parameters.MOST_WEIGHTS // features**2
        if self.max_neurons is not None:
            limit = min(limit, parameters.count("max_neurons", self.max_neurons))
        epsilon = parameters.number("epsilon", self.epsilon, above=0)
        maturity = parameters.count("N0", self.N0)
        constants = [parameters.number(n, getattr(self, n), above=0) for n in ("r", "delta")]
        for name in "alpha", "beta", "width_parameter":
            constants.append(parameters.number(name, getattr(self, name), least=0, most=1))
        rows = max(len(samples), CHUNK_ROOM)
        return Parts(
            InputUnits(features),
            EllipsoidUnits.none(features, limit, maturity, *self._scoring(self.precision), epsilon),
            self._rules(features),
            GrowAndMerge.of(features, len(self.classes_), rows, epsilon, *constants),
        )

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the start, with all rows as one chunk.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        y : array_like of shape (samples,)

        Returns
        -------
        self
        """
        return self._learn(X, y, None, first=True, room=0)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn one chunk. The first settles the scale and the binary points, with room to drift.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        y : array_like of shape (samples,)
        classes : array_like, optional
            Labels to list in ``classes_`` from the first chunk on.

        Returns
        -------
        self
        """
        return self._learn(X, y, classes, not self.__sklearn_is_fitted__(), DRIFT_ROOM)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's class, from the mature neurons or, while there are none, from all.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples,)
        """
        winners, _ = self._recall(X)
        return self.classes_[cast(EllipsoidUnits, self.network_.parts.units).labels[winners]]

    def _learn(self, X: Any, y: Any, classes: Any, first: bool, room: float) -> Self:
        with self._all_or_nothing():
            samples, targets = self._read(X, y, first, classes)
            if first:
                source, changed = self._start(samples, targets, room), True
                check_constants(source)
            else:
                changed = stream_checks.check_unchanged(self, self._settled, PREDICTION)
                source = self.working_copy() if changed else self.network_
                stream_checks.check_strays(self, samples)
            network = self._after_chunk(source, samples, targets)
            found = warnings.overflows(network.datapath, None if first else self.network_.datapath)
            if first:
                found += warnings.crushed_inputs(network)
            if changed:
                self._settled = self.get_params(deep=False)
            _, rule = _units_and_rule(network.parts)
            self.network_, self.events_ = network, Events(*rule.events.tolist()[:3])
        warnings.report(found, stacklevel=3)
        return self

    def _after_chunk(self, source: Network, samples: Samples, targets: np.ndarray) -> Network:
        """Return the network that another becomes by learning a chunk."""
        units, rule = _units_and_rule(source.parts)
        if len(self.classes_) > units.limit:
            raise ValueError(f"max_neurons={units.limit} is too few for a neuron in each class")
        if source.datapath.fixed and len(samples) > rule.moment_rows:
            raise ValueError(f"a chunk holds at most {rule.moment_rows:,} rows in fixed point")
        bench = Workbench.take(source)
        running = bench.network
        learn_chunk(running, cast_rows(samples, running.datapath, running.extremes), targets)
        network = bench.result(source)
        units, _ = _units_and_rule(network.parts)
        if not (network.datapath.fixed or math.isfinite(range_of(units.widths).high)):
            raise DivergenceError("the widths are beyond this float's range: scale the inputs")
        return network

    def _recall(self, X: Any, outputs: bool = False) -> tuple[np.ndarray, np.ndarray]:
        samples = self._read_queries(X)
        source = self.network_ if self._predicts_as_settled() else self.working_copy()
        bench = Workbench.take(source)
        answers = answer(bench.network, samples, outputs)
        # New readings beyond the range of the training rows are clipped as a matter of course.
        clipped = ["input"] if getattr(source.formats["input"], "saturates", False) else []
        found = warnings.overflows(bench.network.datapath, self.network_.datapath, spare=clipped)
        bench.put_back(source)
        warnings.report(found, stacklevel=3)
        return answers

    def _start(self, samples: Samples, targets: np.ndarray, room: float) -> Network:
        blueprint = self._blueprint(samples, targets, None)
        if room:
            given = blueprint.requests(self.precision).get("input")
            is_open = is_fixed(self.precision) and (given is None or given.open_point)
            stream_checks.check_first_rows(samples, ["input"] * is_open)
        low, high = map(float, range_of(samples.extremes))
        if room and samples.scaler.kind in ("bounds", "sigmoid"):
            low, high, room = min(low, 0), max(high, 1), 0
        margin = room * (high - low or abs(high))
        return Network(
            self._bounded(blueprint, low - margin, high + margin, self.precision), self.precision
        )

    def _bounded(
        self, blueprint: Blueprint, low: float, high: float, precision: Precision
    ) -> Blueprint:
        """Give a blueprint the ranges that follow from those of the inputs."""
        given = blueprint.requests(precision).get("input")
        if given is not None and is_fixed(precision) and not given.open_point:
            form: Any = given.format
            low, high = form.decode([form.min_code, form.max_code]).tolist()
        width, (units, rule) = blueprint.parts.inputs.width, _units_and_rule(blueprint.parts)
        declared = bounds(low, high, width, rule.deviations, rule.delta, units.by_center)
        return replace(blueprint, declared=declared)

    def _scoring(self, precision: Precision) -> tuple[float, bool]:
        """Return the order of the norm, and whether scores are from the centre."""
        order = math.inf if self.norm == math.inf else parameters.number("norm", self.norm, above=0)
        if is_fixed(precision) and order not in (1, 2, math.inf):
            raise PrecisionError(f"in fixed point, norm must be 1, 2 or infinity, not {order:g}")
        metric = str(self.distance_metric).lower()
        return order, parameters.choice(
            "distance_metric", metric, ("boundary", "center")
        ) == "center"

    def _rules(self, features: int) -> TrendRules:
        method = parameters.choice("method", self.method, METHODS)
        dropped = parameters.count("reduce_dims", self.reduce_dims, least=0)
        degrees = parameters.number("threshold", self.threshold, least=0, most=90)
        return TrendRules.of(features, method, dropped, degrees)

    def _rounded(self, precision: Precision) -> Network:
        return self._rebuilt(precision, *map(float, range_of(self.network_.extremes)))

    def _predicts_as_settled(self) -> bool:
        return bool(attrgetter(*PREDICTION)(self) == itemgetter(*PREDICTION)(self._settled))

    def working_copy(self) -> Network:  # noqa: D102
        network = self.network_
        if self._predicts_as_settled():
            return network.copy()
        twin = self._rebuilt(self._settled["precision"], *network.blueprint.declared["input"][:2])
        twin.datapath.signals[:], twin.stuck = network.datapath.signals, network.stuck
        return twin

    def _rebuilt(self, precision: Precision, low: float, high: float) -> Network:
        """Return a network with these neurons, that predicts as the parameters now say."""
        parts, (order, by_center) = self.network_.real_parts(), self._scoring(precision)
        units = parts.units._replace(order=order, by_center=by_center)
        parts = parts._replace(units=units, decision=self._rules(self.n_features_in_))
        blueprint = replace(self.network_.blueprint, parts=parts)
        network = Network(self._bounded(blueprint, low, high, precision), precision)
        network.extremes = self.network_.extremes.copy()
        return network

    def _renumber(self, network: Network, targets: np.ndarray) -> None:
        super()._renumber(network, targets)
        _, rule = _units_and_rule(network.parts)
        radii = np.zeros(len(self.classes_), rule.radii.dtype)
        radii[targets] = rule.radii
        network.parts = network.parts.replaced({("rule", "radii"): radii})


def _units_and_rule(parts: Parts) -> tuple[EllipsoidUnits, GrowAndMerge]:
    return cast(EllipsoidUnits, parts.units), cast(GrowAndMerge, parts.rule)

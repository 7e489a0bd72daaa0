"""Learning vector quantisation (Kohonen, 1990).

The prototype w that is nearest to a sample x wins. Under LVQ1, it then learns at the rate r:

    w += t * r * (x - w)     where t is +1 if its label is right, and otherwise -1

The other rules also consider the second nearest prototype.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.precision import Precision
from neurosim.learners.base import Seed, Variant, saturates
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.online import OnlineLearner
from neurosim.network import AttractRepel, DistanceUnits, InputUnits, Network, Parts, WinnerTakeAll
from neurosim.network.blueprint import range_of
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.attract_repel import RULES
from neurosim.parts.protocols import Layer
from neurosim.parts.reserve import StartOrAttractRepel, UnitsWithReserve
from neurosim.training import parameters
from neurosim.training.divergence import Limit
from neurosim.training.schedule import Schedule

RUNAWAY = 100
"""Training has diverged when a prototype lies outside the data by this many times their range."""


class LVQ(ClassifierMixin, OnlineLearner):
    """A classifier that keeps a few prototypes of each class, and answers with the nearest one.

    Training pulls prototypes towards the samples of their own class, and pushes them away from
    the samples of other classes.

    Parameters
    ----------
    rule : {"lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "hybrid"}, default "lvq1"
        Which prototypes move. "lvq1" moves the nearest. "olvq1" does too, with a separate rate for
        each prototype. For a sample in the `window`, "lvq2" moves the two nearest if only the
        second is right, and "lvq2.1" if exactly one is right. "lvq3" adds to "lvq2.1" a small pull
        if both are right. "hybrid" pulls the nearest if it is right, and otherwise acts as "lvq2".
    prototypes_per_class : int, default 3
        The number of prototypes for each class.
    init : str or array_like of shape (prototypes, features), default "random"
        Where the prototypes start: at "random" rows of their class, at its "first" rows, at its
        "mean", at "zeros", or at the rows of an array of scaled values.
    init_labels : array_like of shape (prototypes,), optional
        The class of each row of an `init` array. By default, the array holds
        `prototypes_per_class` rows for each class, in sorted order.
    reserve : list, optional
        The labels of classes that may first appear after `fit`. Their prototypes stay empty until
        their first samples arrive. So do those of any ``classes`` that a first `partial_fit` lacks.
    learning_rate : float, default 0.03125
        The share of its distance from a sample, at most 1, by which a prototype moves at first.
    schedule : {"linear", "exponential", "constant"}, default "linear"
        How the learning rate changes during `fit`: it falls to zero step by step, is multiplied by
        `decay` after each epoch, or stays as it is. The rule "olvq1" ignores the schedule.
    decay : float, default 0.9
        The factor by which the exponential schedule lowers the learning rate after each epoch.
    min_learning_rate : float, default 0
        `fit` ends before an epoch that would start at or below this learning rate.
    window : float, default 0.3
        The width of the zone around the border between the two nearest prototypes. A sample is in
        it if the ratio of its two distances, unsquared, exceeds ``(1 - window) / (1 + window)``.
    epsilon : float, default 0.1
        The share of the learning rate at which "lvq3" pulls two prototypes that are both right.
    metric : {"euclidean", "manhattan"}, default "euclidean"
        How distances are measured. The Manhattan distance needs no multiplications.
    device : Device or str, optional
        A model of the imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 20
        The number of passes that `fit` makes over the rows.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signals are ``input``, ``weight``, ``difference``, ``product``, ``accumulator``,
        ``output``, ``rate``, ``update``, ``window`` and ``epsilon``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How the features are scaled before they are cast. By default they are not scaled.
    random_state : int or RandomState, optional
        The seed for the starting prototypes, the order of the rows and stochastic rounding.

    Attributes
    ----------
    prototypes_ : ndarray of shape (prototypes, features)
        The prototypes, in scaled values.
    prototype_labels_ : ndarray of shape (prototypes,)
        The class of each prototype.
    awaited_ : list
        The classes that have had no sample yet, so that all their prototypes are still empty.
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
    >>> model = LVQ(prototypes_per_class=1, precision=8, random_state=0)
    >>> model.fit([[0.1], [0.2], [0.8], [0.9]], list("aabb")).predict([[0.3], [0.7]]).tolist()
    ['a', 'b']
    """

    prototypes_ = LearnedArray("weights")

    _drops_dead_units = True
    _headroom = 1.5

    def __init__(
        self,
        *,
        rule: str = "lvq1",
        prototypes_per_class: int = 3,
        init: str | ArrayLike = "random",
        init_labels: ArrayLike | None = None,
        reserve: ArrayLike | None = None,
        learning_rate: float = 0.03125,
        schedule: str = "linear",
        decay: float = 0.9,
        min_learning_rate: float = 0.0,
        window: float = 0.3,
        epsilon: float = 0.1,
        metric: str = "euclidean",
        device: Device | str | None = None,
        epochs: int = 20,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = None,
        random_state: Seed = None,
    ) -> None:
        self.rule = rule
        self.prototypes_per_class = prototypes_per_class
        self.init = init
        self.init_labels = init_labels
        self.reserve = reserve
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.decay = decay
        self.min_learning_rate = min_learning_rate
        self.window = window
        self.epsilon = epsilon
        self.metric = metric
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    @property
    def prototype_labels_(self) -> np.ndarray:
        """The class of each prototype."""
        check_is_fitted(self)
        return self.classes_[cast(AttractRepel, self.network_.parts.rule).labels]

    @property
    def awaited_(self) -> list[object]:
        """The classes that have had no sample yet, so that all their prototypes are still empty."""
        check_is_fitted(self)
        units = self.network_.parts.units
        if not isinstance(units, UnitsWithReserve):
            return []
        return np.setdiff1d(self.classes_, self.prototype_labels_[units.waiting == 0]).tolist()

    def variants(self) -> list[Variant]:
        """Return LVQ3, and a constant rate, whose last updates are not so small as to be lost."""
        return [{"rule": "lvq3"}, {"schedule": "constant"}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return distance units, winner-take-all logic, and one of Kohonen's rules."""
        rate = parameters.number("learning_rate", self.learning_rate, above=0, most=1)
        rule_name = parameters.choice("rule", self.rule, RULES)
        metric = parameters.choice("metric", self.metric, ("euclidean", "manhattan"))
        window = parameters.number("window", self.window, least=0, most=1)
        epsilon = parameters.number("epsilon", self.epsilon, least=0, most=1)
        prototypes, labels = self._starting_prototypes(samples, targets, random)
        is_manhattan = metric == "manhattan"

        units: Layer = DistanceUnits.starting_at(prototypes, manhattan=is_manhattan)
        rule_class = AttractRepel
        reserved = self._reserved_labels(labels)
        if len(reserved):
            labels = np.concatenate([labels, reserved])
            waiting = (np.arange(len(labels)) >= len(prototypes)).astype(np.int64)
            weights = np.pad(prototypes, ((0, len(reserved)), (0, 0)))
            units = UnitsWithReserve(weights, np.zeros(len(labels)), is_manhattan, waiting)
            rule_class = StartOrAttractRepel

        ratio = (1 - window) / (1 + window)
        if not is_manhattan:
            ratio **= 2  # Euclidean units output squared distances.
        own_rates = np.full(len(labels) if rule_name == "olvq1" else 0, rate)
        rule = rule_class(RULES.index(rule_name), labels, own_rates, ratio, epsilon)
        return Parts(InputUnits(samples.width), units, WinnerTakeAll(), rule)

    def _reserved_labels(self, labels: np.ndarray) -> np.ndarray:
        """Return the targets of the empty prototypes, for the classes that `labels` lacks."""
        if not isinstance(self.init, str) and self.reserve is None:
            return labels[:0]  # The user has given all prototypes.
        counts = np.bincount(labels, minlength=len(self.classes_))
        return np.flatnonzero(counts == 0).repeat(self.prototypes_per_class)

    def _starting_prototypes(
        self, samples: Samples, targets: np.ndarray, random: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the prototypes that ``init`` asks for, and their positions in ``classes_``."""
        per_class = parameters.count("prototypes_per_class", self.prototypes_per_class)
        if self.init_labels is not None:
            labels = np.searchsorted(self.classes_, self.init_labels).astype(np.int64)
            if isinstance(self.init, str) or labels.ndim != 1 or len(labels) < 2:
                raise ValueError(
                    "init_labels must label the rows of an init array: give both, with two or more "
                    "rows"
                )
            return parameters.given_weights(self.init, samples.width, len(labels)), labels
        count, _ = parameters.size(per_class * len(self.classes_), samples.width)
        labels = np.arange(count, dtype=np.int64) // per_class
        if not isinstance(self.init, str):
            prototypes = parameters.given_weights(self.init, samples.width)
            if len(prototypes) != count:
                raise ValueError(
                    f"init has {len(prototypes)} rows, not {per_class} for each class: give "
                    "init_labels, or change prototypes_per_class"
                )
            return prototypes, labels
        if parameters.choice("init", self.init, ("random", "first", "mean", "zeros")) == "zeros":
            return np.zeros((count, samples.width)), labels
        prototypes, labels = self._prototypes_from_rows(samples, targets, random)
        if len(labels) < 2:
            raise ValueError("a lone prototype cannot learn: start with rows of two classes")
        return prototypes, labels

    def _prototypes_from_rows(
        self, samples: Samples, targets: np.ndarray, random: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return prototypes for the classes that have rows, and their positions in ``classes_``."""
        counts, per_class = np.bincount(targets), self.prototypes_per_class
        labels = np.flatnonzero(counts).astype(np.int64).repeat(per_class)
        # NumPy sorts short integers in a single pass.
        by_class = targets.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
        starts = counts.cumsum() - counts
        members = [by_class[start : start + n] for start, n in zip(starts, counts, strict=True)]
        if self.init == "mean":
            means = [samples[rows].mean(axis=0) for rows in members if len(rows)]
            return np.repeat(means, per_class, axis=0), labels
        if self.init == "random":
            for rows in members:
                random.shuffle(rows)  # Each is a view, so this shuffles a part of `by_class`.
        # A class with fewer rows than prototypes uses its rows again.
        place_in_class = np.arange(len(labels)) % per_class % counts[labels]
        return samples[by_class[starts[labels] + place_in_class]], labels

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        """Return the classes, including any that only ``init_labels`` names."""
        labels = super()._classes(labels)
        return labels if self.init_labels is None else unique_labels(labels, self.init_labels)

    def _schedule(self, rate: Any) -> Schedule:
        parameters.number("learning_rate", self.learning_rate, above=0, most=1)
        schedule = super()._schedule(rate)
        if self.rule == "olvq1":  # Each prototype lowers its own rate.
            schedule.kind = "constant"
        return schedule

    def _divergence_limit(self, network: Network, targets: np.ndarray) -> Limit:
        low, high = map(float, range_of(network.extremes).union(network.blueprint.stored["weight"]))
        weight_format = network.formats["weight"]
        step = weight_format.step if network.datapath.fixed else 0
        room = RUNAWAY * ((high - low or abs(high)) + step)
        # An overflow can throw a prototype far away, and has its own warning. A weight that
        # saturates is not thrown anywhere, so its overflow is no excuse.
        excuses = list(network.formats)
        if saturates(weight_format):
            excuses.remove("weight")
        return Limit(
            {"weight": (low - room, high + room)},
            excuses=excuses,
            cure="prototypes can run away where classes overlap, so lower learning_rate or "
            "epochs, use more prototypes, or use rule='hybrid'",
        )

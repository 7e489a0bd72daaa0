"""Learning vector quantisation (Kohonen, 1990).

the prototype nearest to x wins;  t = +1 if its label is right, else -1
LVQ1:  w += t * r * (x - w)  for the winner;  the other rules also ask the second nearest
"""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.precision import Precision
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.online import OnlineLearner
from neurosim.network import AttractRepel, DistanceUnits, InputUnits, Network, Parts, WinnerTakeAll
from neurosim.network.blueprint import range_of
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.attract_repel import RULES
from neurosim.parts.reserve import StartOrAttractRepel, UnitsWithReserve
from neurosim.training import parameters
from neurosim.training.divergence import Limit
from neurosim.training.schedule import Schedule

RUNAWAY = 100
"""Training has diverged when a prototype is this many times the data's spread outside it."""


class LVQ(ClassifierMixin, OnlineLearner):
    """Labelled prototypes, drawn to samples of their class and pushed from the others.

    Parameters
    ----------
    rule : {"lvq1", "olvq1", "lvq2", "lvq2.1", "lvq3", "hybrid"}, default "lvq1"
        ``lvq1`` moves the winner, and ``olvq1`` gives each prototype a rate of its own. In the
        window, ``lvq2`` moves the two nearest when the winner is wrong and the second right, and
        ``lvq2.1`` when exactly one is right. ``lvq3`` also draws in two right ones. ``hybrid``
        draws in a right winner, and is otherwise ``lvq2``.
    prototypes_per_class : int, default 3
    init : str or array_like of shape (prototypes, features), default "random"
        Starting prototypes in the scaled space: ``"random"`` or ``"first"`` rows of each class,
        each class's ``"mean"``, ``"zeros"``, or the values themselves.
    init_labels : array_like of shape (prototypes,), optional
        The labels of an `init` array. Without them it holds `prototypes_per_class` rows for each
        class in turn.
    reserve : list, optional
        The labels of classes that may appear only after `fit`. Their prototypes wait, and
        start at their first rows. So do those of ``classes`` that a first `partial_fit` lacks.
    learning_rate : float, default 0.03125
        The first rate, at most 1.
    schedule : {"linear", "exponential", "constant"}, default "linear"
        How the rate falls in `fit`: to zero step by step, by `decay` after each epoch, or not at
        all. ``olvq1`` ignores it.
    decay : float, default 0.9
    min_learning_rate : float, default 0
        An epoch starts only while the rate is above this.
    window : float, default 0.3
        A sample is in the window when the ratio of its plain distances to the two nearest
        prototypes is above ``(1 - window) / (1 + window)``.
    epsilon : float, default 0.1
        The share of the rate with which ``lvq3`` moves two right prototypes.
    metric : {"euclidean", "manhattan"}, default "euclidean"
    device : Device or str, optional
        Imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 20
    shuffle : bool, default True
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are ``input``, ``weight``,
        ``difference``, ``product``, ``accumulator``, ``output``, ``rate``, ``update``,
        ``window`` and ``epsilon``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How readings are scaled before they are cast.
    random_state : int or RandomState, optional
        Seeds the start, the order and stochastic rounding.

    Attributes
    ----------
    prototypes_ : ndarray of shape (prototypes, features)
        In the scaled space.
    prototype_labels_ : ndarray of shape (prototypes,)
    awaited_ : list
        The classes that have had no row yet.
    classes_, errors_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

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
        reserve: Any = None,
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
        random_state: Any = None,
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
    def awaited_(self) -> list[Any]:
        """The classes whose prototypes all wait in reserve."""
        check_is_fitted(self)
        if not isinstance(units := self.network_.parts.units, UnitsWithReserve):
            return []
        return np.setdiff1d(self.classes_, self.prototype_labels_[units.waiting == 0]).tolist()

    def variants(self) -> list[dict[str, Any]]:
        """Return LVQ3, and a constant rate, whose late updates a narrow word does not lose."""
        return [{"rule": "lvq3"}, {"schedule": "constant"}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return distance units, winner-take-all, and one of Kohonen's rules."""
        rule = parameters.choice("rule", self.rule, RULES)
        metric = parameters.choice("metric", self.metric, ("euclidean", "manhattan"))
        window = parameters.number("window", self.window, least=0, most=1)
        epsilon = parameters.number("epsilon", self.epsilon, least=0, most=1)
        prototypes, labels = self._start(samples, targets, random)
        units: Any = DistanceUnits.starting_at(prototypes, manhattan=metric == "manhattan")
        kind = AttractRepel
        if (
            len(absent := np.flatnonzero(np.bincount(labels, minlength=len(self.classes_)) == 0))
            and self._reserves
        ):
            spare = absent.repeat(self.prototypes_per_class)
            waiting = np.r_[np.zeros(len(labels), np.int64), np.ones(len(spare), np.int64)]
            labels, weights = np.r_[labels, spare], np.pad(prototypes, ((0, len(spare)), (0, 0)))
            units = UnitsWithReserve(weights, np.zeros(len(labels)), units.manhattan, waiting)
            kind = StartOrAttractRepel
        # Euclidean units output squared distances, so their ratio is squared too.
        ratio = ((1 - window) / (1 + window)) ** (2 if metric == "euclidean" else 1)
        own_rates = np.full(len(labels) if rule == "olvq1" else 0, float(self.learning_rate))
        return Parts(
            InputUnits(samples.width),
            units,
            WinnerTakeAll(),
            kind(RULES.index(rule), labels, own_rates, ratio, epsilon),
        )

    @property
    def _reserves(self) -> bool:
        """Whether a class without prototypes gets some in reserve. Given ones are all there are."""
        return isinstance(self.init, str) or self.reserve is not None

    def _start(
        self, samples: Samples, targets: np.ndarray, random: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the starting prototypes and their targets."""
        each = parameters.count("prototypes_per_class", self.prototypes_per_class)
        if self.init_labels is not None:
            labels = np.searchsorted(self.classes_, self.init_labels).astype(np.int64)
            if isinstance(self.init, str) or labels.ndim != 1 or len(labels) < 2:
                raise ValueError("init_labels must label the rows of an init array, two or more")
            return parameters.given_weights(self.init, samples.width, len(labels)), labels
        shape = parameters.size(each * len(self.classes_), samples.width)
        labels = np.arange(shape[0], dtype=np.int64) // each
        if not isinstance(self.init, str):
            prototypes = parameters.given_weights(self.init, samples.width)
            if prototypes.shape != shape:
                raise ValueError(
                    f"init has {len(prototypes)} rows, not {each} for each class: give init_labels"
                )
            return prototypes, labels
        method = parameters.choice("init", self.init, ("random", "first", "mean", "zeros"))
        if method == "zeros":
            return np.zeros(shape), labels
        prototypes, labels = self._from_rows(samples, targets, random)
        if len(labels) < 2:
            raise ValueError("a lone prototype cannot learn: start with rows of two classes")
        return prototypes, labels

    def _from_rows(
        self, samples: Samples, targets: np.ndarray, random: np.random.RandomState
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return prototypes and their targets for the classes that have rows."""
        counts, each = np.bincount(targets), self.prototypes_per_class
        labels = counts.nonzero()[0].astype(np.int64).repeat(each)
        # Sorting short integers takes one pass.
        by_class = targets.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
        starts = counts.cumsum() - counts
        members = [by_class[first : first + n] for first, n in zip(starts, counts, strict=True)]
        if self.init == "mean":
            means = [samples[rows].mean(axis=0) for rows in members if len(rows)]
            return np.repeat(means, each, axis=0), labels
        for rows in members if self.init == "random" else ():
            random.shuffle(rows)
        turns = np.arange(len(labels)) % each % counts[labels]
        return samples[by_class[starts[labels] + turns]], labels

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        labels = super()._classes(labels)
        return labels if self.init_labels is None else unique_labels(labels, self.init_labels)

    def _schedule(self, start: Any) -> Schedule:
        parameters.number("learning_rate", self.learning_rate, above=0, most=1)
        schedule = super()._schedule(start)
        schedule.kind = "constant" if self.rule == "olvq1" else schedule.kind
        return schedule

    def _limit(self, network: Network, targets: np.ndarray) -> Limit:
        low, high = map(float, range_of(network.extremes).union(network.blueprint.stored["weight"]))
        form = network.formats["weight"]
        room = RUNAWAY * ((high - low or abs(high)) + (form.step if network.datapath.fixed else 0))
        clamps = getattr(form, "saturates", False)  # A clamp throws no prototype out.
        return Limit(
            {"weight": (low - room, high + room)},
            excuses=[name for name in network.formats if name != "weight" or not clamps],
            cure="prototypes can run away where classes overlap, so lower learning_rate or "
            "epochs, use more prototypes, or use rule='hybrid'",
        )

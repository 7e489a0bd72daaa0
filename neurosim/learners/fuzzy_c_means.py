"""Fuzzy c-means (Dunn, 1973; Bezdek, 1981).

centre step:      v = sum(u^m * x) / sum(u^m)
membership step:  u is proportional to D^(-1 / (m - 1)), where D = |x - v|^2, and sums to one
"""

import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self, cast

import joblib
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.precision import Precision
from neurosim.learners import fuzzifier
from neurosim.learners.base import Learner
from neurosim.learners.learned_array import LearnedArray
from neurosim.network import Centroid, ClusterUnits, FuzzyMembership, InputUnits, Network, Parts
from neurosim.network.blueprint import range_of
from neurosim.network.c_means_loop import GATHER, GATHER_GIVEN, Partition
from neurosim.network.constant_checks import check_constants
from neurosim.network.feed import Feed
from neurosim.network.scaling import Samples, Scale
from neurosim.training import parameters, warnings
from neurosim.training.binary_points import Placement, TrainingRun
from neurosim.training.frames import unmasked
from neurosim.training.seeds import generator

SEEDING_ROWS = 10_000
MOST_MEMBERSHIPS = 1_000_000_000


class Projection(NamedTuple):
    """Fuzzy sets on each feature: `degrees[feature, cluster]` at the readings `grid[feature]`."""

    grid: np.ndarray
    degrees: np.ndarray


@dataclass
class _Run(TrainingRun):
    partition: Any = None
    centers: list[np.ndarray] = field(default_factory=list)
    objectives: list[float] = field(default_factory=list)


class FuzzyCMeans(ClusterMixin, Learner):
    """Clustering in which every sample belongs to every cluster, by degrees.

    Parameters
    ----------
    n_clusters : int, default 3
    m : float, optional
        The fuzzifier, above 1. Near 1 the clusters are crisp. The default is 2, or less for data
        on which the centres would then collapse; ``m_`` has it.
    tol : float, default 0.001
        Training stops when the norm of the change in all memberships is below this.
    max_iter : int, default 300
        The most iterations, each a centre step and then a membership step.
    init : "k-means++", "random" or array_like of shape (clusters, features), default "k-means++"
        Spread-out centres, a random partition, or centres in the scaled space. A random partition
        starts all centres near the mean, where a coarse format may merge them.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are ``input``, ``weight``,
        ``difference``, ``product``, ``accumulator``, ``output``, ``closeness``, ``total``,
        ``reciprocal``, ``membership``, ``pull``, ``moment`` and ``mass``, and unless m is 2
        ``sharpness`` and ``fuzzifier``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How readings are scaled before they are cast.
    n_jobs : int, default -1
        How many threads share a large input; -1 is one for each core. Results do not depend on it.
    random_state : int or RandomState, optional
        Seeds the start and stochastic rounding.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (clusters, features)
        In the scaled space.
    membership_ : ndarray of shape (samples, clusters)
    labels_ : ndarray of shape (samples,)
        Each training row's nearest centre.
    objective_ : float
        The sum of ``u**m * D`` at the end; `objective_history_` has it for each iteration.
    partition_coefficient_ : float
        The mean of each row's squared memberships: 1 if crisp, and 1 / clusters if all are equal.
    center_history_ : ndarray of shape (iterations, clusters, features)
        The centres after each iteration.
    n_iter_ : int
    network_, precision_, signals_
        As for every learner.

    Examples
    --------
    >>> model = FuzzyCMeans(2, init=[[0], [9]], precision=8).fit([[0], [1], [9], [10]])
    >>> model.cluster_centers_.tolist(), model.memberships([[5]]).tolist()
    ([[0.5], [9.5]], [[0.5, 0.5]])
    """

    cluster_centers_ = LearnedArray("weights")

    _drops_dead_units = True

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        m: float | None = None,
        tol: float = 0.001,
        max_iter: int = 300,
        init: str | ArrayLike = "k-means++",
        precision: Precision = None,
        scale: Scale = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.tol = tol
        self.max_iter = max_iter
        self.init = init
        self.precision = precision
        self.scale = scale
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def m_(self) -> float:
        """The fuzzifier of the fit."""
        check_is_fitted(self)
        return float(cast(Centroid, self.network_.blueprint.parts.rule).m)

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return distance units, fuzzy membership and the centroid rule."""
        m = fuzzifier.safe(samples) if self.m is None else parameters.number("m", self.m)
        if m <= 1:
            raise ValueError(f"m must exceed 1, not {self.m!r}")
        clusters = parameters.count("n_clusters", self.n_clusters)
        if clusters > len(samples):
            raise ValueError(f"n_clusters={clusters} is more than n_samples={len(samples)}")
        if clusters * len(samples) > MOST_MEMBERSHIPS:
            raise ValueError(f"rows times clusters pass the limit of {MOST_MEMBERSHIPS:,}")
        shape = parameters.size(clusters, samples.width)
        return Parts(
            InputUnits(samples.width),
            ClusterUnits(self._start(samples, random), np.zeros(clusters), np.zeros(clusters)),
            FuzzyMembership.among(clusters, m),
            Centroid.over(shape, len(samples), m),
        )

    def fit(self, X: ArrayLike, y: Any = None, init_partition: ArrayLike | None = None) -> Self:
        """Alternate the centre step and the membership step until the memberships settle.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        y : ignored
        init_partition : array_like of shape (samples, clusters), optional
            Memberships to start from, in place of ``init``.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            samples, targets = self._read(X, None, first=True)
            # A given partition takes the place of the start, so none need be sought.
            starter = self if init_partition is None else copy.copy(self).set_params(init="random")
            blueprint = starter._blueprint(samples, targets, None)
            given = self._check_partition(init_partition, len(samples))
            # A weighted mean cannot leave the range of the data.
            known = {"weight": range_of(samples.extremes).union(blueprint.stored["weight"])}
            train = partial(self._train, samples, given)
            run = Placement(blueprint, self.precision, samples, train, known).fit()
            self.network_, self.n_iter_ = run.network, len(run.centers)
            self.membership_, self.labels_ = run.partition.memberships, run.partition.winners
            self.center_history_ = np.array(run.centers)
            self.objective_history_, self.objective_ = run.objectives, run.objectives[-1]
            squares = np.einsum("ij,ij->", self.membership_, self.membership_)
            self.partition_coefficient_ = float(squares / len(samples))
            found = warnings.overflows(run.network.datapath) + warnings.crushed_inputs(run.network)
            collapse = fuzzifier.collapse(samples, run.centers[-1], self.m_)
            found += collapse or warnings.stuck_centers(run.network, self.membership_)
            run.partition.clear_sums()
        warnings.report(found)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return each row's nearest centre.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples,)
        """
        return np.concatenate([block.winners for block in self._answer(X)])

    def memberships(self, X: ArrayLike) -> np.ndarray:
        """Return each row's degree of membership in each cluster.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, clusters)
        """
        return np.concatenate([block.memberships for block in self._answer(X)])

    def project(self, X: ArrayLike, points: int = 101) -> Projection:
        """Turn each cluster into one fuzzy set for each feature, as a rule base needs them.

        A set is the lowest curve with a single peak that covers the memberships of the rows.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            Usually the training rows.
        points : int, default 101
            At how many readings, from each feature's least to its greatest, to give the sets.

        Returns
        -------
        Projection
            A `grid` of shape (features, points), and `degrees` (features, clusters, points).
        """
        memberships, rows = self.memberships(X), check_array(X)
        grid = np.linspace(rows.min(0), rows.max(0), parameters.count("points", points, 2)).T
        degrees = []
        for readings, places in zip(rows.T, grid, strict=True):
            distinct, positions = np.unique(readings, return_inverse=True)
            peaks = np.zeros((len(distinct), memberships.shape[1]))
            np.maximum.at(peaks, positions, memberships)
            rising, falling = np.maximum.accumulate(peaks), np.maximum.accumulate(peaks[::-1])[::-1]
            degrees.append([np.interp(places, distinct, u) for u in np.minimum(rising, falling).T])
        return Projection(grid, np.array(degrees))

    def _answer(self, X: ArrayLike) -> list[Partition]:
        with self._recalling(X) as (network, samples):
            return [Partition(network, feed).answered() for _, feed in network.queries(samples)]

    def _start(self, samples: Samples, random: np.random.RandomState) -> np.ndarray:
        if not isinstance(self.init, str):
            return parameters.given_weights(self.init, samples.width, self.n_clusters)
        if parameters.choice("init", self.init, ("k-means++", "random")) == "random":
            return samples[: self.n_clusters]  # The first centre step replaces them.
        rows = samples[random.permutation(len(samples))[: max(SEEDING_ROWS, self.n_clusters)]]
        centers, _ = kmeans_plusplus(rows, self.n_clusters, random_state=random)
        # A centre that starts on a row is held there when m is large.
        nearest = cdist(rows, centers).argmin(axis=1)  # scikit-learn's would hang in a fork.
        for cluster in np.unique(nearest):
            centers[cluster] = rows[nearest == cluster].mean(axis=0)
        return centers

    def _check_partition(self, given: ArrayLike | None, rows: int) -> np.ndarray | None:
        if given is None:
            return None
        partition = check_array(unmasked("init_partition", given), input_name="init_partition")
        if partition.shape != (rows, self.n_clusters):
            raise ValueError(
                f"init_partition must have shape {rows, self.n_clusters}, not {partition.shape}"
            )
        if partition.min() < 0 or np.abs(np.einsum("ij->i", partition) - 1).max() > 0.01:
            raise ValueError("each row of init_partition must be shares that sum to 1")
        return partition

    def _train(self, samples: Samples, given: np.ndarray | None, network: Network) -> _Run:
        tolerance = parameters.number("tol", self.tol, least=0)
        iterations = parameters.count("max_iter", self.max_iter)
        check_constants(network)
        feed = Feed.of(samples, network.datapath, network.extremes)
        counted = network.datapath.counters("input").copy()
        partition = Partition(network, feed, joblib.effective_n_jobs(self.n_jobs))
        run, task = _Run(network, partition=partition), GATHER
        if given is not None:
            partition.memberships[:], task = given, GATHER_GIVEN
        elif isinstance(self.init, str) and self.init == "random":
            random, task = generator(network.blueprint.seed, "partition"), GATHER_GIVEN
            partition.memberships[:] = random.dirichlet(np.ones(self.n_clusters), len(samples))
        apart = self._sums_commute(network)
        partition.run(task, apart)
        for _ in range(iterations):
            partition.move_centers()
            change, objective = partition.run(GATHER, apart)
            run.centers.append(network.values("units", "weights"))
            run.objectives.append(objective)
            if change < tolerance:
                break
        # Hardware would cast the inputs in every pass.
        network.datapath.counters("input")[:] += len(run.centers) * counted
        return run

    def _sums_commute(self, network: Network) -> bool:
        """Tell whether blocks of rows may be summed apart, with the result that is documented."""
        datapath, sums = network.datapath, {"moment", "mass"}
        if datapath.draws:
            return False
        if not datapath.fixed:
            return all(getattr(datapath.formats[name], "is_native", False) for name in sums)
        named = network.blueprint.requests(self.precision)
        return not any(name in named or datapath.rounds(name) for name in sums)

"""Fuzzy c-means (Dunn, 1973; Bezdek, 1981).

Each sample x has a membership u in the cluster of each centre v. Training alternates two steps:

    centre step:      v = sum(u^m * x) / sum(u^m)
    membership step:  u is proportional to |x - v|^(-2 / (m - 1)), and a sample's u sum to one
"""

import copy
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Self, cast

import joblib
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner, Seed
from neurosim.learners.fuzzifier import collapse_faults, default_m
from neurosim.learners.learned_array import LearnedArray
from neurosim.network import Centroid, ClusterUnits, FuzzyMembership, InputUnits, Network, Parts
from neurosim.network.blueprint import range_of
from neurosim.network.c_means_loop import GATHER, GATHER_GIVEN, Partition
from neurosim.network.constant_checks import check_constants
from neurosim.network.feed import Feed
from neurosim.network.scaling import Samples, Scale
from neurosim.training import parameters, warnings
from neurosim.training.binary_points import Placement
from neurosim.training.frames import unmasked
from neurosim.training.seeds import generator
from neurosim.training.training_run import TrainingRun

SEEDING_ROWS = 10_000
"""k-means++ picks its centres among at most this many rows."""
MOST_MEMBERSHIPS = 1_000_000_000
PARTITION_TOLERANCE = 0.01
"""The memberships in a row of ``init_partition`` must sum to 1 within this much."""


class Projection(NamedTuple):
    """A fuzzy set for each feature and cluster, as `FuzzyCMeans.project` returns them.

    Attributes
    ----------
    grid : ndarray of shape (features, points)
        Evenly spaced values of each feature, before scaling.
    degrees : ndarray of shape (features, clusters, points)
        The degree of membership in each cluster at those values.
    """

    grid: np.ndarray
    degrees: np.ndarray


@dataclass(kw_only=True)
class _CMeansRun(TrainingRun):
    """One training run: its final memberships, and the centres and objective of each iteration."""

    partition: Partition
    centers: list[np.ndarray] = field(default_factory=list)
    objectives: list[float] = field(default_factory=list)


class FuzzyCMeans(ClusterMixin, Learner):
    """A clusterer like k-means, in which every sample belongs to every cluster to some degree.

    Parameters
    ----------
    n_clusters : int, default 3
        The number of clusters.
    m : float, optional
        The fuzzifier, which must be above 1. Near 1, each sample belongs to just one cluster, and a
        greater m shares it more evenly. The default is 2, or less if the centres would then
        collapse onto the mean of the data.
    tol : float, default 0.001
        Training stops when the norm of the change in all memberships is below this value.
    max_iter : int, default 300
        The most iterations. Each moves the centres, and then computes the memberships anew.
    init : "k-means++", "random" or array_like of shape (clusters, features), default "k-means++"
        How training starts: from well-spread centres, from random memberships, or from given
        centres in scaled values. Random memberships put all centres near the mean, where a coarse
        format may merge them.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signals are ``input``, ``weight``, ``difference``, ``product``, ``accumulator``,
        ``output``, ``closeness``, ``total``, ``reciprocal``, ``membership``, ``pull``, ``moment``
        and ``mass``. An m other than 2 adds ``sharpness`` and ``fuzzifier``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How the features are scaled before they are cast. By default they are not scaled.
    n_jobs : int, default -1
        How many threads share the work on large data, or -1 for one thread on each core. The
        results do not depend on this number.
    random_state : int or RandomState, optional
        The seed for the start and for stochastic rounding.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (clusters, features)
        The centres, in scaled values.
    membership_ : ndarray of shape (samples, clusters)
        The degree to which each training row belongs to each cluster.
    labels_ : ndarray of shape (samples,)
        The nearest centre to each training row.
    m_ : float
        The fuzzifier that was used.
    objective_ : float
        The final value of what training lowers: the sum of all squared distances from rows to
        centres, each weighted by its membership to the power of m.
    objective_history_ : list of float
        The objective after each iteration.
    partition_coefficient_ : float
        How clear-cut the clusters are: the mean over the rows of their summed squared memberships.
        It is 1 if each row is in just one cluster, and 1 / clusters if all memberships are equal.
    center_history_ : ndarray of shape (iterations, clusters, features)
        The centres after each iteration.
    n_iter_ : int
        The number of iterations that training took.
    network_ : Network
        The layers with their formats. Print it, or pass one sample through it with ``step``.
    precision_ : dict
        The format of every signal. Passing this dict as `precision` repeats the run.
    signals_ : DataFrame
        For each signal, its format and its overflows, underflows and lost updates in training.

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
        random_state: Seed = None,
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
        """The fuzzifier that was used."""
        check_is_fitted(self)
        return float(cast(Centroid, self.network_.blueprint.parts.rule).m)

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return distance units, the logic that finds memberships, and the centroid rule."""
        m = default_m(samples) if self.m is None else parameters.number("m", self.m)
        if m <= 1:
            raise ValueError(f"m must exceed 1, not {self.m!r}")
        clusters = parameters.count("n_clusters", self.n_clusters)
        if clusters > len(samples):
            raise ValueError(
                f"n_clusters={clusters} is more than n_samples={len(samples)}: use fewer clusters"
            )
        if clusters * len(samples) > MOST_MEMBERSHIPS:
            raise ValueError(
                f"{len(samples):,} rows times {clusters:,} clusters pass the limit of "
                f"{MOST_MEMBERSHIPS:,} memberships: use fewer rows or clusters"
            )
        shape = parameters.size(clusters, samples.width)
        centers = self._starting_centers(samples, random)
        return Parts(
            InputUnits(samples.width),
            ClusterUnits(centers, np.zeros(clusters), np.zeros(clusters)),
            FuzzyMembership.among(clusters, m),
            Centroid.over(shape, len(samples), m),
        )

    def fit(self, X: ArrayLike, y: object = None, init_partition: ArrayLike | None = None) -> Self:
        """Move the centres and compute the memberships in turn, until the memberships settle.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.
        y : ignored
            It is accepted only for scikit-learn's pipelines.
        init_partition : array_like of shape (samples, clusters), optional
            Memberships to start from, in place of ``init``. Each row must sum to 1.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            samples, targets = self._read(X, None, first=True)
            # With a given partition, any starting centres will do, and "random" costs the least.
            starter = self if init_partition is None else copy.copy(self).set_params(init="random")
            blueprint = starter._blueprint(samples, targets, rate=None)
            given = self._check_partition(init_partition, len(samples))
            # A centre is a weighted mean, so it cannot leave the range of the data.
            known = {"weight": range_of(samples.extremes).union(blueprint.stored["weight"])}
            train = partial(self._train, samples, given)
            run = Placement(blueprint, self.precision, samples, train, known).fit()
            self._keep_run(run)
            found = warnings.overflows(run.network.datapath) + warnings.crushed_inputs(run.network)
            collapse = collapse_faults(samples, run.centers[-1], self.m_)
            found += collapse or warnings.stuck_centers(run.network, self.membership_)
            run.partition.clear_sums()
        warnings.report(found)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the number of the centre that is nearest to each row.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples,)
        """
        return np.concatenate([block.winners for block in self._partitions(X)])

    def memberships(self, X: ArrayLike) -> np.ndarray:
        """Return the degree, from 0 to 1, to which each row belongs to each cluster.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, clusters)
        """
        return np.concatenate([block.memberships for block in self._partitions(X)])

    def project(self, X: ArrayLike, points: int = 101) -> Projection:
        """Turn each cluster into one fuzzy set for each feature, for use in fuzzy rules.

        Each set is the lowest curve with a single peak that covers the memberships of the rows.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The rows whose memberships the sets must cover. These are usually the training rows.
        points : int, default 101
            The number of values, from each feature's least to its greatest, at which to give a set.

        Returns
        -------
        Projection
            A pair of the `grid` of values, of shape (features, points), and the `degrees` of
            membership there, of shape (features, clusters, points).
        """
        memberships, rows = self.memberships(X), check_array(X)
        points = parameters.count("points", points, least=2)
        grid = np.linspace(rows.min(axis=0), rows.max(axis=0), points).T
        degrees = []
        for readings, places in zip(rows.T, grid, strict=True):
            distinct, positions = np.unique(readings, return_inverse=True)
            highest = np.zeros((len(distinct), memberships.shape[1]))
            np.maximum.at(highest, positions, memberships)
            rising = np.maximum.accumulate(highest)
            falling = np.maximum.accumulate(highest[::-1])[::-1]
            curves = np.minimum(rising, falling).T
            degrees.append([np.interp(places, distinct, curve) for curve in curves])
        return Projection(grid, np.array(degrees))

    def _partitions(self, X: ArrayLike) -> list[Partition]:
        """Return the memberships and nearest centres of new rows, in blocks of rows."""
        with self._recalling(X) as (network, samples):
            return [Partition(network, feed).answered() for _, feed in network.queries(samples)]

    def _starting_centers(self, samples: Samples, random: np.random.RandomState) -> np.ndarray:
        """Return the centres that ``init`` asks for."""
        if not isinstance(self.init, str):
            return parameters.given_weights(self.init, samples.width, self.n_clusters)
        if parameters.choice("init", self.init, ("k-means++", "random")) == "random":
            return samples[: self.n_clusters]  # The first centre step replaces them.
        rows = samples[random.permutation(len(samples))[: max(SEEDING_ROWS, self.n_clusters)]]
        centers, _ = kmeans_plusplus(rows, self.n_clusters, random_state=random)
        # With a large m, a centre that starts on a row stays there. So move each centre to the mean
        # of its rows. SciPy finds them, because scikit-learn's search hangs in a forked process.
        nearest = cdist(rows, centers).argmin(axis=1)
        for cluster in np.unique(nearest):
            centers[cluster] = rows[nearest == cluster].mean(axis=0)
        return centers

    def _check_partition(self, given: ArrayLike | None, rows: int) -> np.ndarray | None:
        """Check ``init_partition``, and return it as an array if it was given."""
        if given is None:
            return None
        partition = check_array(unmasked("init_partition", given), input_name="init_partition")
        if partition.shape != (rows, self.n_clusters):
            raise ValueError(
                f"init_partition must have shape {rows, self.n_clusters}, not {partition.shape}"
            )
        row_sums = np.einsum("ij->i", partition)  # This is faster than sum() on short rows.
        if partition.min() < 0 or np.abs(row_sums - 1).max() > PARTITION_TOLERANCE:
            raise ValueError("each row of init_partition must be shares that sum to 1")
        return partition

    def _train(self, samples: Samples, given: np.ndarray | None, network: Network) -> _CMeansRun:
        """Train `network` in place, starting from any `given` memberships."""
        tolerance = parameters.number("tol", self.tol, least=0)
        iterations = parameters.count("max_iter", self.max_iter)
        check_constants(network)
        feed = Feed.of(samples, network.datapath, network.extremes)
        input_counts = network.datapath.counters("input").copy()
        partition = Partition(network, feed, joblib.effective_n_jobs(self.n_jobs))
        first_task = GATHER_GIVEN
        if given is not None:
            partition.memberships[:] = given
        elif isinstance(self.init, str) and self.init == "random":
            random = generator(network.blueprint.seed, "partition")
            partition.memberships[:] = random.dirichlet(np.ones(self.n_clusters), len(samples))
        else:
            first_task = GATHER  # The first memberships come from the starting centres.
        in_any_order = self._may_sum_in_blocks(network)
        partition.run(first_task, in_any_order)

        run = _CMeansRun(network, partition=partition)
        for _ in range(iterations):
            partition.move_centers()
            change, objective = partition.run(GATHER, in_any_order)
            run.centers.append(network.values("units", "weights"))
            run.objectives.append(objective)
            if change < tolerance:
                break
        # The inputs were cast once, but hardware would cast them in every iteration.
        network.datapath.counters("input")[:] += len(run.centers) * input_counts
        return run

    def _may_sum_in_blocks(self, network: Network) -> bool:
        """Tell whether threads may sum blocks of rows separately, without changing any code."""
        datapath, sums = network.datapath, {"moment", "mass"}
        if datapath.draws:  # Stochastic rounding depends on the order of the rows.
            return False
        if not datapath.fixed:
            return all(getattr(datapath.formats[name], "is_native", False) for name in sums)
        named = network.blueprint.requests(self.precision)
        return not any(name in named or datapath.rounds(name) for name in sums)

    def _keep_run(self, run: _CMeansRun) -> None:
        """Set the fitted attributes from a finished run."""
        self.network_, self.n_iter_ = run.network, len(run.centers)
        self.membership_, self.labels_ = run.partition.memberships, run.partition.winners
        self.center_history_ = np.array(run.centers)
        self.objective_history_, self.objective_ = run.objectives, run.objectives[-1]
        squares = np.einsum("ij,ij->", self.membership_, self.membership_)
        self.partition_coefficient_ = float(squares / len(self.membership_))

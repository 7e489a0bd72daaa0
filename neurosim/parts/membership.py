"""The parts of fuzzy c-means: the centres, a sample's memberships, and the centroid rule.

A sample belongs to every cluster to some degree, its *membership*, and these degrees sum to one.
The fuzzifier m, which is above one, sets how evenly they are spread.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import REAL, Signal, Term, choose, exp2, log2
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import end_to_end, first_least, repeat
from neurosim.parts.fields import Additions, Constant, Learned, Number, Path, Wire
from neurosim.parts.signals import input_, output, reciprocal, reciprocal_of_total, weight
from neurosim.parts.units import squared_distance
from neurosim.sentences import counted

closeness = Signal("closeness")
sharpness = Signal("sharpness")
membership = Signal("membership")
fuzzifier = Signal("fuzzifier")
pull = Signal("pull")
moment = Signal("moment")
mass = Signal("mass")


class ClusterUnits(NamedTuple):
    """The centres of fuzzy c-means, each of which outputs its squared distance from a sample.

    Parameters
    ----------
    weights : ndarray of shape (clusters, inputs)
        The starting position of each centre.
    outputs : ndarray of shape (clusters,)
        Working memory for the distances. Give zeros.
    memberships : ndarray of shape (clusters,)
        Working memory for the latest sample's memberships, which `FuzzyMembership` fills.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    memberships: Annotated[np.ndarray, Wire(membership, within=(0, 1), per_unit=True)]

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every centre's distance."""
        squared_distance(path, x, self.weights, out=self.outputs)

    def __str__(self) -> str:
        return f"{counted(len(self.weights), 'distance unit')} (squared Euclidean)"


# The least distance is divided by each, so no power overflows and zero needs no special case.
@equation(closeness.row, output.row, output.row, compact=True)
def compare_distances(c: Term, d: Term, least: Term) -> None:
    """Give each centre a closeness up to one, for m = 2: c[k] = least / d[k]."""
    c[:] = closeness(choose(d > least, least / d, 1))


@equation(closeness.row, output.row, output, sharpness, compact=True)
def compare_powers(c: Term, d: Term, least: Term, power: Term) -> None:
    """Give each centre a closeness, with power = 1 / (m - 1): c[k] = (least / d[k])^power."""
    farther = choose(least > 0, exp2(power * (log2(least) - log2(d))), 0)
    c[:] = closeness(choose(d > least, farther, 1))


@equation(closeness.row.each, compact=True)
def invert_total(c: Term) -> Term:
    """Give the factor that makes the closenesses sum to one: 1 / (sum of c[k])."""
    return reciprocal_of_total(c)


@equation(membership.row, closeness.row, reciprocal.row, compact=True)
def share_out(u: Term, c: Term, factor: Term) -> None:
    """Turn closenesses into memberships: u[k] = c[k] * factor."""
    u[:] = membership(c * factor)


@dataclass(frozen=True, kw_only=True)
class SharedWire(Wire):
    """Marks working memory that holds its own signal at one time, and an `other` at another."""

    other: Signal

    @property
    def held(self) -> tuple[str, ...]:
        """The names of both signals."""
        return self.signal.name, self.other.name


class FuzzyMembership(NamedTuple):
    """The decision logic of fuzzy c-means, which finds a sample's membership of each cluster.

    The nearest centre is the winner. Build the part with `among`.

    Attributes
    ----------
    closenesses : ndarray of shape (clusters,)
        How close the sample is to each centre, where the nearest has 1.
    common : ndarray of shape (clusters,)
        The value in `own`, repeated for each centre.
    own : ndarray of shape (1,)
        First the sample's least distance, and later one over the sum of its closenesses.
    power : float
        The exponent 1 / (m - 1), where m is the fuzzifier.
    quadratic : bool
        Whether m is 2, which needs no logarithms.
    """

    closenesses: Annotated[np.ndarray, Wire(closeness, within=(0, 1), per_unit=True)]
    common: Annotated[np.ndarray, SharedWire(output, other=reciprocal, per_unit=True)]
    own: Annotated[np.ndarray, SharedWire(output, other=reciprocal)]
    power: Annotated[Number, Constant(sharpness)]
    quadratic: bool

    @classmethod
    def among(cls, clusters: int, m: float) -> "FuzzyMembership":
        """Return the decision logic for a number of `clusters`, and the fuzzifier `m`."""
        return cls(np.zeros(clusters), np.zeros(clusters), np.zeros(1), 1 / (m - 1), m == 2)

    @property
    def least_wins(self) -> bool:
        """True, since a lower output means a better match."""
        return True

    def decide(self, path: Path, units: ClusterUnits, target: int) -> int:
        """Fill the units' memberships, and return the nearest centre."""
        winner, d = first_least(units.outputs), np.atleast_2d(units.outputs)
        c, u = np.atleast_2d(self.closenesses), np.atleast_2d(units.memberships)
        self.own[0] = units.outputs[winner]
        find_memberships(path, self, d, self.own, c, u, np.atleast_2d(self.common))
        return winner

    def __str__(self) -> str:
        return "fuzzy membership (the nearest centre wins)"


@inlined
def find_memberships(
    path: Path,
    decision: FuzzyMembership,
    d: np.ndarray,
    own: np.ndarray,
    c: np.ndarray,
    u: np.ndarray,
    common: np.ndarray,
) -> None:
    """Turn the distances `d` into closenesses `c` and memberships `u`.

    These three arrays have a row for each of some samples, and a column for each centre. `own`
    starts with each sample's least distance. The rows are too short to fill a vector, so they are
    treated as one long row, and `common` repeats each sample's `own` value to match.
    """
    if decision.quadratic:
        repeat(common, own)
        compare_distances(path, end_to_end(c), end_to_end(d), end_to_end(common))
    else:
        for k in range(len(d)):
            compare_powers(path, c[k], d[k], own[k], decision.power)
    invert_total(path, c, out=own)
    repeat(common, own)
    share_out(path, end_to_end(u), end_to_end(c), end_to_end(common))


@equation(membership.row, REAL.row, compact=True)
def take_partition(u: Term, given: Term) -> None:
    """Cast the memberships from which training starts: u[k] = given[k]."""
    u[:] = membership(given)


@equation(pull.row, membership.row, compact=True)
def square_memberships(p: Term, u: Term) -> None:
    """Give how hard a sample pulls each centre, for m = 2: p[k] = u[k]^2."""
    p[:] = pull(u * u)


@equation(pull.row, membership.row, fuzzifier, compact=True)
def raise_memberships(p: Term, u: Term, m: Term) -> None:
    """Give how hard a sample pulls each centre: p[k] = u[k]^m."""
    p[:] = pull(choose(u > 0, exp2(m * log2(u)), 0))


@equation(moment.row.each, pull.each, input_.row)
def add_moment(sums: Term, p: Term, x: Term) -> None:
    """Add a sample to a centre's weighted sum: sums[k] += p * x[k]."""
    sums[:] = moment(sums + p * x)


@equation(mass.row, pull.row, compact=True)
def add_masses(sums: Term, p: Term) -> None:
    """Add a sample's pulls to the centres' divisors: sums[k] += p[k]."""
    sums[:] = mass(sums + p)


@equation(weight.row, moment.row, mass, compact=True)
def centroid(w: Term, sums: Term, divisor: Term) -> None:
    """Put a centre at its weighted mean: w[k] = sums[k] / divisor."""
    w[:] = weight(sums / divisor)


class Centroid(NamedTuple):
    """The rule of fuzzy c-means, which moves each centre to a weighted mean of all samples.

    The rule sums over a whole epoch, and moves the centres at its end. Build it with `over`.

    Attributes
    ----------
    pulls : ndarray of shape (clusters,)
        The weight of the latest sample in each mean, which is its membership to the power m.
    moments : ndarray of shape (clusters, inputs)
        Each centre's sum of the samples times their pulls.
    masses : ndarray of shape (clusters,)
        Each centre's sum of the pulls, by which its moments are divided.
    moment_rows, mass_rows : int
        The number of samples for which those sums have room.
    m : float
        The fuzzifier.
    quadratic : bool
        Whether m is 2, which needs no logarithms.
    """

    pulls: Annotated[np.ndarray, Wire(pull, per_unit=True)]
    moments: Annotated[np.ndarray, Wire(moment, per_unit=True)]
    masses: Annotated[np.ndarray, Wire(mass, per_unit=True)]
    moment_rows: Annotated[int, Additions(moment)]
    mass_rows: Annotated[int, Additions(mass)]
    m: Annotated[Number, Constant(fuzzifier)]
    quadratic: bool

    @classmethod
    def over(cls, shape: tuple[int, int], rows: int, m: float) -> "Centroid":
        """Return the rule for centres of a `shape`, epochs of `rows` samples, and a fuzzifier."""
        return cls(
            pulls=np.zeros(shape[0]),
            moments=np.zeros(shape),
            masses=np.zeros(shape[0]),
            moment_rows=rows,
            mass_rows=rows,
            m=m,
            quadratic=m == 2,
        )

    def learn(
        self, path: Path, units: ClusterUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Add a sample to the sums. The centres stay until `move_centers`."""
        find_pulls(path, self, self.pulls, units.memberships)
        gather(path, self, self.pulls, x)
        return True

    def take_shares(self, path: Path, u: np.ndarray, given: np.ndarray) -> None:
        """Cast the `given` real memberships, from which training starts, into `u`."""
        take_partition(path, u, given)

    def move_centers(self, path: Path, units: ClusterUnits) -> None:
        """Move each centre to its weighted mean, unless no sample has pulled it."""
        for unit in range(len(self.masses)):
            if self.masses[unit] > 0:
                centroid(path, units.weights[unit], self.moments[unit], self.masses[unit])

    def __str__(self) -> str:
        return "centroid rule (each centre moves to a weighted mean)"


@inlined
def find_pulls(path: Path, rule: Centroid, p: np.ndarray, u: np.ndarray) -> None:
    """Raise the memberships `u` to the power m, which gives the pulls `p`."""
    if rule.quadratic:
        square_memberships(path, p, u)
    else:
        raise_memberships(path, p, u, rule.m)


@inlined
def gather(path: Path, rule: Centroid, p: np.ndarray, x: np.ndarray) -> None:
    """Add a sample to every centre's sums."""
    add_moment(path, rule.moments, p, x)
    add_masses(path, rule.masses, p)


move_centers, take_shares = inlined(Centroid.move_centers), inlined(Centroid.take_shares)

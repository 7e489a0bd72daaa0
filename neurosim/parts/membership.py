"""The parts of fuzzy c-means: clusters, their shares of a sample, and the centroid rule."""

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

closeness = Signal("closeness")
sharpness = Signal("sharpness")
membership = Signal("membership")
fuzzifier = Signal("fuzzifier")
pull = Signal("pull")
moment = Signal("moment")
mass = Signal("mass")


class ClusterUnits(NamedTuple):
    """Centres that output their squared distance, and hold their share of the latest sample."""

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    memberships: Annotated[np.ndarray, Wire(membership, within=(0, 1), per_unit=True)]

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every centre's distance."""
        squared_distance(path, x, self.weights, out=self.outputs)

    def __str__(self) -> str:
        return f"{len(self.weights)} distance units (euclidean)"


# Distances are set against the least of them, so no power overflows and zero needs no special case.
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
class Shared(Wire):
    """Working memory that holds its own signal at one time, and an `other` at another."""

    other: Signal

    @property
    def held(self) -> tuple[str, ...]:
        """The names of both."""
        return self.signal.name, self.other.name


class FuzzyMembership(NamedTuple):
    """Share a sample out among all centres; the nearest is the winner.

    Parameters
    ----------
    closenesses : ndarray of shape (clusters,)
    common, own : ndarray of shapes (clusters,) and (1,)
        Working memory, for the least distance and then for the reciprocal.
    power : float
        1 / (m - 1).
    quadratic : bool
        Whether m is 2.
    """

    closenesses: Annotated[np.ndarray, Wire(closeness, within=(0, 1), per_unit=True)]
    common: Annotated[np.ndarray, Shared(output, other=reciprocal, per_unit=True)]
    own: Annotated[np.ndarray, Shared(output, other=reciprocal)]
    power: Annotated[Number, Constant(sharpness)]
    quadratic: bool

    @classmethod
    def among(cls, clusters: int, m: float) -> "FuzzyMembership":
        """Return the logic for so many clusters, and a fuzzifier."""
        return cls(np.zeros(clusters), np.zeros(clusters), np.zeros(1), 1 / (m - 1), m == 2)

    @property
    def least_wins(self) -> bool:
        """True: a lower output is a better match."""
        return True

    def decide(self, path: Path, units: ClusterUnits, target: int) -> int:
        """Fill the units' memberships, and return the nearest centre."""
        winner, d = first_least(units.outputs), np.atleast_2d(units.outputs)
        c, u = np.atleast_2d(self.closenesses), np.atleast_2d(units.memberships)
        self.own[0] = units.outputs[winner]
        find_memberships(path, self, d, self.own, c, u, np.atleast_2d(self.common))
        return winner

    def __str__(self) -> str:
        return "fuzzy membership"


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
    """Turn a row of distances for each of some samples into closenesses and memberships.

    Each sample's `own` value starts as its least distance. The rows are short, so they are taken
    end to end, with that value in `common`, repeated for each centre.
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
    """Cast memberships from outside: u[k] = given[k]."""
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
    """Gather each centre's weighted mean over a pass. Build it with `over`."""

    pulls: Annotated[np.ndarray, Wire(pull, per_unit=True)]
    moments: Annotated[np.ndarray, Wire(moment, per_unit=True)]
    masses: Annotated[np.ndarray, Wire(mass, per_unit=True)]
    moment_rows: Annotated[int, Additions(moment)]
    mass_rows: Annotated[int, Additions(mass)]
    m: Annotated[Number, Constant(fuzzifier)]
    quadratic: bool

    @classmethod
    def over(cls, shape: tuple[int, int], rows: int, m: float) -> "Centroid":
        """Return the rule for centres of some shape, and passes of so many rows."""
        return cls(np.zeros(shape[0]), np.zeros(shape), np.zeros(shape[0]), rows, rows, m, m == 2)

    def learn(
        self, path: Path, units: ClusterUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Add a sample to the sums. The centres stay until `move_centers`."""
        find_pulls(path, self, self.pulls, units.memberships)
        gather(path, self, self.pulls, x)
        return True

    def take_shares(self, path: Path, u: np.ndarray, given: np.ndarray) -> None:
        """Take in memberships from which training starts."""
        take_partition(path, u, given)

    def move_centers(self, path: Path, units: ClusterUnits) -> None:
        """Move each centre that anything pulled."""
        for unit in range(len(self.masses)):
            if self.masses[unit] > 0:
                centroid(path, units.weights[unit], self.moments[unit], self.masses[unit])

    def __str__(self) -> str:
        return "centroid rule"


@inlined
def find_pulls(path: Path, rule: Centroid, p: np.ndarray, u: np.ndarray) -> None:
    """Raise the memberships to the power m."""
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

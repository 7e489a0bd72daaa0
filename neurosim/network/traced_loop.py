"""TRACED's two compiled loops: one learns a chunk of samples, and one predicts.

A chunk is learned class by class. The *pool* is the rows of the current class that no neuron has
captured yet, and a *batch* is the rows that one neuron captures at once.
"""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from neurosim.datapath.interpreter import Probe
from neurosim.jit.inlining import outlined
from neurosim.jit.primitives import borrow, rewind
from neurosim.network.dispatch import call_compiled
from neurosim.network.feed import Feed, sample_in
from neurosim.network.growth import resize
from neurosim.network.layer_steps import Paths, respond
from neurosim.network.loop import MOST_OPERATIONS, decide
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.ellipsoids import learning_equations as equations
from neurosim.parts.ellipsoids.ellipsoid_units import EllipsoidUnits
from neurosim.parts.ellipsoids.grow_and_merge import (
    CREATED,
    MERGED,
    UPDATED,
    GrowAndMerge,
    create,
    find_axes,
    follow_trends,
    join,
    nearest,
    nearest_to_mean,
    nearest_touching,
    update,
)
from neurosim.parts.fields import RECALL, Number, Path
from neurosim.parts.layers import Parts

MEASURE, FIRST, FEED, COVER, DONE = range(5)
"""The phases in which a class is learned, in order.

A new class starts with `MEASURE`, which adds up the distances between neighbouring rows, and
`FIRST`, which sets its radius and makes its first neuron. In `FEED`, the existing neurons capture
what they can. In `COVER`, new neurons are made for the rows that are left.
"""
NO_CLASS = -1
"""The current class of a chunk that has not begun."""
SPARE_NEURONS = 16
"""How many unused rows the arrays gain at least. For most streams they then grow only once."""


def learn_chunk(
    network: Network, samples: np.ndarray, targets: np.ndarray, probe: Probe | None = None
) -> None:
    """Learn a chunk of samples that are already cast. The layer may be left with unused rows.

    With a `probe`, the loop runs as plain Python, and the probe records every cast.
    """
    loop: Callable[..., tuple[int, int, int, int]]
    if probe:
        loop = partial(learn_classes, [probe])
    else:
        loop = partial(call_compiled, learn_classes, network.datapath)
    pool, batch = np.empty(len(targets), np.int64), np.empty(len(targets), np.int64)
    phase, label, left, measured = MEASURE, NO_CLASS, 0, 0
    while phase != DONE:
        units = cast(EllipsoidUnits, network.parts.units)
        if units.used[0] == len(units.weights):
            resize(network, min(2 * len(units.weights) + SPARE_NEURONS, units.limit))
        phase, label, left, measured = loop(
            network.parts, samples, targets, pool, batch, phase, label, left, measured
        )


def answer(network: Network, samples: Samples, scores: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's winner and, if asked, every neuron's score as a real value."""
    units = cast(EllipsoidUnits, network.parts.units)
    datapath, count = network.datapath, units.used.item()
    winners = np.empty(len(samples), np.int64)
    codes = np.empty((len(samples), count if scores else 0), units.outputs.dtype)
    if datapath.draws:  # Every row gets the same random numbers, so no row affects another.
        datapath.signals["rewound_state"] = datapath.signals["state"]
    for rows, block in samples.blocks(MOST_OPERATIONS // units.axes.size):
        feed = Feed.of(block, datapath, network.extremes)
        given = feed, datapath.draws, winners[rows], codes[rows]
        call_compiled(answer_rows, datapath, network.parts, *given)
    return winners, network.output_format.decode(codes) if scores else codes


def answer_rows(
    paths: Paths, parts: Parts, feed: Feed, rewinds: bool, winners: np.ndarray, scores: np.ndarray
) -> None:
    """Fill in each row's winner, and its scores if `scores` has columns for them."""
    units, decision, feed = borrow((parts.units, parts.decision, feed))
    path = paths[0]
    for row in range(len(winners)):
        if rewinds:
            rewind(path)
        respond(units, path, feed.codes[sample_in(path, feed, row, 0)])
        winners[row] = decide(decision, path, units, RECALL)
        for unit in range(scores.shape[1]):
            scores[row, unit] = units.outputs[unit]


def learn_classes(
    paths: Paths,
    parts: Parts,
    samples: np.ndarray,
    targets: np.ndarray,
    pool: np.ndarray,
    batch: np.ndarray,
    phase: int,
    label: int,
    left: int,
    measured: int,
) -> tuple[int, int, int, int]:
    """Go on learning a chunk, until it is `DONE` or the loop must return to Python.

    The loop returns early if a new neuron needs room, or to give Ctrl-C a chance. The last four
    arguments say how far it has got, and it returns their new values: the `phase`, the current
    class `label`, how many rows are `left` in the pool, and how many of those have been `measured`.

    Numba compiles a helper again for each function that calls it, directly or not. So this loop
    itself calls `find_axes`, which holds the large eigen-solver, and does not leave that to
    `update` and `join`.
    """
    units, rule, samples, pool, batch = borrow((parts.units, parts.rule, samples, pool, batch))
    path, features, work = paths[0], samples.shape[1], 0
    if label == NO_CLASS:
        rule.events[CREATED] = rule.events[UPDATED] = rule.events[MERGED] = 0
    while work < MOST_OPERATIONS:
        if not left:  # The pool is empty, so go on to the next class.
            label, left = _next_pool(targets, label, pool)
            if not left:
                return DONE, label, left, measured
            phase = FEED if _has_neuron(units, label) else MEASURE
            measured = rule.spacing[0] = 0
            work += len(targets)
        work += left * features
        if phase == MEASURE:
            _add_gap(path, rule, samples, pool[:left], measured)
            measured += 1
            phase = FIRST if measured == left else MEASURE
            continue
        full = units.used[0] == units.limit
        if phase != FEED and units.used[0] == len(units.weights) and not full:
            break  # The caller must add rows for a new neuron.
        if phase == FIRST:
            spacing, least = rule.spacing[0], rule.least_radius
            rule.radii[label] = equations.first_radius(path, spacing, left, rule.delta, least)
            if full:  # Merge two neurons, to make room for the new class.
                host, smallest = _pair_to_merge(path, units)
                find_axes(path, units, rule, join(path, units, rule, host, smallest))
        # Pick the neuron that captures next. If none can be made, the nearest is forced to.
        forced, first = phase == COVER and full, 0
        if phase == FEED or forced:
            unit = nearest_to_mean(path, units, rule, label, samples, pool[: 1 if forced else left])
        else:
            unit, first = create(path, units, rule, samples[pool[0]], label), 1
        center, radius = units.weights[unit], rule.radii[label]
        left, taken = _capture(path, center, radius, samples, pool[:left], batch, first, forced)
        if taken:
            update(path, units, rule, unit, samples, batch[:taken])
            find_axes(path, units, rule, unit)
            follow_trends(path, units, rule, unit, taken)
        work += (taken + 30 * features) * features * features  # With the eigen-solver, roughly.
        if phase == COVER or (phase == FEED and taken):
            # Merge with the touching neurons of the class, and stay in this phase.
            while True:
                other = nearest_touching(path, units, rule, unit)
                if other < 0:
                    break
                unit = join(path, units, rule, unit, other)
                find_axes(path, units, rule, unit)
        else:
            phase += 1
    return phase, label, left, measured


@outlined
def _next_pool(targets: np.ndarray, last: int, pool: np.ndarray) -> tuple[int, int]:
    """Fill the pool with the rows of the class after `last`. Return that class and its size."""
    label, count = last, 0
    for row in range(len(targets)):
        if targets[row] > last and (not count or targets[row] < label):
            label, count = targets[row], 0
        if targets[row] == label and label > last:
            pool[count] = row
            count += 1
    return label, count


@outlined
def _has_neuron(units: EllipsoidUnits, label: int) -> bool:
    """Tell whether a class has a neuron yet."""
    found = False
    for unit in range(units.used[0]):
        found |= units.labels[unit] == label
    return found


@outlined
def _capture(
    path: Path,
    center: np.ndarray,
    radius: Number,
    samples: np.ndarray,
    pool: np.ndarray,
    batch: np.ndarray,
    first: int,
    forced: bool,
) -> tuple[int, int]:
    """Move the rows within a radius from the pool to the batch, and return both new sizes.

    Rows before position `first` are dropped from the pool. If `forced`, the pool's first row is
    captured wherever it lies.
    """
    left = taken = 0
    for position in range(first, len(pool)):
        row = pool[position]
        escapes = equations.escapes(path, equations.from_center(path, samples[row], center), radius)
        if escapes and (position or not forced):
            pool[left], left = row, left + 1
        else:
            batch[taken], taken = row, taken + 1
    return left, taken


@outlined
def _add_gap(
    path: Path, rule: GrowAndMerge, samples: np.ndarray, pool: np.ndarray, own: int
) -> None:
    """Add to ``rule.spacing`` the distance from the pool's row `own` to its nearest neighbour."""
    least, found = rule.spacing[0], False
    for others in pool[:own], pool[own + 1 :]:
        for start in range(0, len(others), len(rule.distances)):
            rows = others[start : start + len(rule.distances)]
            distances = rule.distances[: len(rows)]
            equations.between_rows(path, samples[pool[own]], samples, out=distances, among=rows)
            for distance in distances:
                least = min(least, distance) if found else distance
                found = True
    if found:
        rule.spacing[0] = equations.add_gap(path, rule.spacing[0], least)


@outlined
def _pair_to_merge(path: Path, units: EllipsoidUnits) -> tuple[int, int]:
    """Choose two neurons to merge when the memory is full, and return the one that stays first.

    The other is the neuron with the fewest samples whose class has a second neuron. The one that
    stays is its nearest neighbour in that class.
    """
    skipped, smallest, host = np.zeros(units.used[0], np.bool_), -1, -1
    for unit in range(units.used[0]):
        if smallest < 0 or units.counts[unit] < units.counts[smallest]:
            skipped[unit] = True
            other = nearest(path, units, units.weights[unit], units.labels[unit], skipped)
            skipped[unit] = False
            if other >= 0:
                smallest, host = unit, other
    return host, smallest

"""The loops of TRACED: one learns a chunk, and one answers rows.

A chunk is learned class by class. The rows of a class that no neuron has taken yet are its pool.
"""

from functools import partial
from typing import Any

import numpy as np

from neurosim.jit.inlining import outlined
from neurosim.jit.primitives import borrow, rewind
from neurosim.network.dispatch import call_compiled
from neurosim.network.feed import Feed, sample_in
from neurosim.network.growth import resize
from neurosim.network.layer_steps import respond
from neurosim.network.loop import MOST_OPERATIONS, decide
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.ellipsoids import learning_equations as do
from neurosim.parts.ellipsoids.grow_and_merge import (
    CREATED,
    MERGED,
    UPDATED,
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
"""A new class's spacing and first neuron; feeding the neurons; covering the rest with new ones."""
NO_CLASS = -1
"""The `label` of a chunk that has not begun."""
SPARE_NEURONS = 16
"""Most streams never need more, and so the arrays grow only once."""


def learn_chunk(
    network: Network, samples: np.ndarray, targets: np.ndarray, probe: Any = None
) -> None:
    """Learn the cast rows of a chunk, leaving spare neurons; on a `probe`, in plain Python."""
    loop: Any = partial(call_compiled, take_turns, network.datapath)
    if probe:
        loop = partial(take_turns, [probe])
    pool, batch = np.empty(len(targets), np.int64), np.empty(len(targets), np.int64)
    phase, progress = MEASURE, [NO_CLASS, 0, 0]
    while phase != DONE:
        units: Any = network.parts.units
        if units.used[0] == len(units.weights):
            resize(network, min(2 * len(units.weights) + SPARE_NEURONS, units.limit))
        phase, *progress = loop(network.parts, samples, targets, pool, batch, phase, *progress)


def answer(network: Network, samples: Samples, scores: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's winner and, if asked, every neuron's score as a real value."""
    units: Any = network.parts.units
    datapath, count = network.datapath, units.used.item()
    winners = np.empty(len(samples), np.int64)
    codes = np.empty((len(samples), count if scores else 0), units.outputs.dtype)
    if datapath.draws:  # Every row meets the generators as they are now.
        datapath.signals["rewound_state"] = datapath.signals["state"]
    for rows, block in samples.blocks(MOST_OPERATIONS // units.axes.size):
        feed = Feed.of(block, datapath, network.extremes)
        given = feed, datapath.draws, winners[rows], codes[rows]
        call_compiled(answer_rows, datapath, network.parts, *given)
    return winners, network.output_format.decode(codes) if scores else codes


def answer_rows(
    paths: Any, parts: Parts, feed: Feed, rewinds: bool, winners: np.ndarray, scores: np.ndarray
) -> None:
    """Fill in each row's winner, and as many scores as there are columns for."""
    units, decision, feed = borrow((parts.units, parts.decision, feed))
    path = paths[0]
    for row in range(len(winners)):
        if rewinds:
            rewind(path)
        respond(units, path, feed.codes[sample_in(path, feed, row, 0)])
        winners[row] = decide(decision, path, units, RECALL)
        for unit in range(scores.shape[1]):
            scores[row, unit] = units.outputs[unit]


def take_turns(
    paths: Any,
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
    """Go on with a chunk until it is `DONE`, a neuron needs room, or Ctrl-C has waited enough.

    The last four arguments say how far it has got, and are returned as they then are: the class
    `label` is in a `phase`, so many rows are `left` in its `pool`, and so many were `measured`.

    Numba compiles a helper again for each function above it. So this loop calls `find_axes`, which
    holds the eigen-solver, itself.
    """
    units, rule, samples, pool, batch = borrow((parts.units, parts.rule, samples, pool, batch))
    path, features, work = paths[0], samples.shape[1], 0
    if label == NO_CLASS:
        rule.events[CREATED] = rule.events[UPDATED] = rule.events[MERGED] = 0
    while work < MOST_OPERATIONS:
        if not left:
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
            break
        if phase == FIRST:
            spacing, least = rule.spacing[0], rule.least_radius
            rule.radii[label] = do.first_radius(path, spacing, left, rule.delta, least)
            if full:
                host, smallest = _forced_pair(path, units)
                find_axes(path, units, rule, join(path, units, rule, host, smallest))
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
        work += (taken + 30 * features) * features * features
        if phase == COVER or (phase == FEED and taken):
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
    """List the rows of the next class after the `last`; return that class and their number."""
    label, count = last, 0
    for row in range(len(targets)):
        if targets[row] > last and (not count or targets[row] < label):
            label, count = targets[row], 0
        if targets[row] == label and label > last:
            pool[count] = row
            count += 1
    return label, count


@outlined
def _has_neuron(units: Any, label: int) -> bool:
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
    """Move the rows within a radius from the pool to the batch; return how many each then has.

    Rows before the `first` are dropped. If `forced`, the pool's first row moves wherever it lies.
    """
    left = taken = 0
    for position in range(first, len(pool)):
        row = pool[position]
        escapes = do.escapes(path, do.from_center(path, samples[row], center), radius)
        if escapes and (position or not forced):
            pool[left], left = row, left + 1
        else:
            batch[taken], taken = row, taken + 1
    return left, taken


@outlined
def _add_gap(path: Path, rule: Any, samples: np.ndarray, pool: np.ndarray, own: int) -> None:
    """Add the distance from one row of the pool to the nearest other, if there is one."""
    least, found = rule.spacing[0], False
    for others in pool[:own], pool[own + 1 :]:
        for start in range(0, len(others), len(rule.distances)):
            rows = others[start : start + len(rule.distances)]
            distances = rule.distances[: len(rows)]
            do.between_rows(path, samples[pool[own]], samples, out=distances, among=rows)
            for distance in distances:
                least, found = min(least, distance) if found else distance, True
    if found:
        rule.spacing[0] = do.add_gap(path, rule.spacing[0], least)


@outlined
def _forced_pair(path: Path, units: Any) -> tuple[int, int]:
    """Return the nearest classmate of the smallest neuron that has one, and then that neuron."""
    skipped, smallest, host = np.zeros(units.used[0], np.bool_), -1, -1
    for unit in range(units.used[0]):
        if smallest < 0 or units.counts[unit] < units.counts[smallest]:
            skipped[unit] = True
            other = nearest(path, units, units.weights[unit], units.labels[unit], skipped)
            skipped[unit] = False
            if other >= 0:
                smallest, host = unit, other
    return host, smallest

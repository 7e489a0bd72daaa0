"""The loop of TRACED over one class's rows of a chunk, which are its pool."""

from functools import partial
from typing import Any, cast

import numpy as np

from neurosim.jit.inlining import outlined
from neurosim.jit.primitives import borrow
from neurosim.network.dispatch import call_compiled
from neurosim.network.growth import resize, trim
from neurosim.network.loop import MOST_OPERATIONS
from neurosim.network.network import Network
from neurosim.network.scaling import spans
from neurosim.parts.ellipsoids import learning_equations as do
from neurosim.parts.ellipsoids.grow_and_merge import (
    MERGED,
    GrowAndMerge,
    create,
    find_axes,
    follow_trends,
    join,
    nearest,
    nearest_touching,
    take_mean,
    update,
)
from neurosim.parts.fields import Path
from neurosim.parts.layers import Parts
from neurosim.parts.protocols import Growing

MEASURE, FIRST, FEED, COVER = range(4)
"""A new class's spacing and first neuron; feeding the neurons; covering the rest with new ones."""
SPARE_NEURONS = 4


def learn_chunk(
    network: Network, samples: np.ndarray, targets: np.ndarray, probe: Any = None
) -> None:
    """Learn the cast rows of a chunk, class by class; on a `probe`, in plain Python."""
    features, known = samples.shape[1], set(cast(Growing, network.parts.units).labels.tolist())
    loop: Any = partial(call_compiled, take_turns, network.datapath)
    loop = partial(take_turns, [probe]) if probe else loop
    cast(GrowAndMerge, network.parts.rule).events[: MERGED + 1] = 0
    for label in sorted(set(targets.tolist())):
        pool, phase = (targets == label).nonzero()[0], FEED if label in known else FIRST
        # Each call is short, so that Ctrl-C is answered and the neurons get room.
        turns = max(MOST_OPERATIONS // (len(pool) * features + 30 * features**3), 1)
        if phase == FIRST:
            cast(GrowAndMerge, network.parts.rule).spacing[0] = 0
            for rows in spans(len(pool), max(MOST_OPERATIONS // (len(pool) * features), 1)):
                loop(network.parts, samples, pool, label, MEASURE, rows.start, rows.stop)
        while True:
            left, phase = loop(network.parts, samples, pool, label, phase, 0, turns)
            if not left:
                break
            pool, units = pool[:left], cast(Growing, network.parts.units)
            if units.used[0] == len(units.weights):
                resize(network, min(2 * len(units.weights) + SPARE_NEURONS, units.limit))
    trim(network)
    network.impose_faults()


def take_turns(
    paths: Any,
    parts: Parts,
    samples: np.ndarray,
    pool: np.ndarray,
    label: int,
    phase: int,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Take some turns of a phase; return how many rows are left in the pool, and the phase.

    Numba compiles a helper again for each function above it. So this loop calls `find_axes`, which
    holds the eigen-solver, itself.
    """
    units, rule, samples, pool = borrow((parts.units, parts.rule, samples, pool))
    path = paths[0]
    batch, nobody = np.empty(len(pool), np.int64), np.zeros(len(units.weights), np.bool_)
    for turn in range(start, stop):
        if phase == MEASURE:
            _add_gap(path, rule, samples, pool, turn)
            continue
        full, fresh = units.used[0] == units.limit, 0
        if not len(pool) or (phase != FEED and units.used[0] == len(units.weights) and not full):
            break
        if phase == FIRST:
            spacing, least = rule.spacing[0], rule.least_radius
            rule.radii[label] = do.first_radius(path, spacing, len(pool), rule.delta, least)
            if full:
                host, smallest = _forced_pair(path, units)
                find_axes(path, units, rule, join(path, units, rule, host, smallest))
        if phase == FEED or (phase == COVER and full):
            take_mean(path, rule, samples, pool if phase == FEED else pool[:1])
            unit = nearest(path, units, rule.mean, label, nobody)
        else:
            unit, fresh = create(path, units, rule, samples[pool[0]], label), 1
        taken, left, forced = 0, 0, phase == COVER and full
        for position in range(fresh, len(pool)):
            row = pool[position]
            distance = do.from_center(path, samples[row], units.weights[unit])
            if do.escapes(path, distance, rule.radii[label]) and (position or not forced):
                pool[left], left = row, left + 1
            else:
                batch[taken], taken = row, taken + 1
        pool = pool[:left]
        if taken:
            update(path, units, rule, unit, samples, batch[:taken])
            find_axes(path, units, rule, unit)
            follow_trends(path, units, rule, unit, taken)
        if phase == COVER or (phase == FEED and taken):
            while True:
                other = nearest_touching(path, units, rule, unit)
                if other < 0:
                    break
                unit = join(path, units, rule, unit, other)
                find_axes(path, units, rule, unit)
        else:
            phase += 1
    return len(pool), phase


@outlined
def _add_gap(path: Path, rule: Any, samples: np.ndarray, pool: np.ndarray, own: int) -> None:
    """Add the distance from one row of the pool to the nearest other, if there is one."""
    least, found = rule.spacing[0], False
    for other in range(len(pool)):
        if other != own:
            distance = do.between_rows(path, samples[pool[own]], samples[pool[other]])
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

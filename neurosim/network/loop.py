"""The compiled loop that runs any network over passes of samples."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from neurosim.network.compiler import inlined, optional_method, part_method
from neurosim.network.feed import Feed, sample_in
from neurosim.network.parts import RECALL, Learned, Number, Parts, Path, fields_of
from neurosim.network.shuffling import shuffle
from neurosim.network.signals import rate
from neurosim.numerics.codegen import scans
from neurosim.numerics.codegen.lending import Passed
from neurosim.numerics.codegen.primitives import borrow, prefetch, rewind
from neurosim.numerics.equation import equation
from neurosim.numerics.terms import REAL, Term

MOST_OPERATIONS = 2**24
"""The work of one compiled call, which Ctrl-C waits for: a tenth of a second at the slowest."""
AHEAD, CACHED_VALUES = 8, 2**14
"""A sample is asked for so many steps before its turn, if there are more values than that."""
ERRORS, LESSONS, LOSS = range(3)


class Course(NamedTuple):
    """Some passes over the rows of a feed.

    Attributes
    ----------
    targets : ndarray of int
        Each row's.
    rates : ndarray
        Each pass's. Without any, nothing is learned.
    steps_left, steps_planned : float
        A rate is scaled by their ratio, as it is at each step, unless none are planned.
    steady : bool
        Whether all steps have one rate, whose cast neither counts nor draws and so is made once.
    shuffler : ndarray
        As `shuffle` takes it, or empty for passes in the given order.
    supervised : bool
        Whether an error is a wrong answer, or another winner than in the pass before.
    answers : ndarray of int
        The target that each winner stands for. One without an entry stands for itself.
    output_step : float
        The real value of an output of one.
    interval : int
        The learned values are observed after so many steps of a pass, and at its end.
    low, high : float
        The loop returns once it has seen a learned value outside these.
    settles : bool
        Whether it also returns after a pass without a lesson.
    rewinds : bool
        Whether every sample meets the generators in the same state, so that its answer does not
        depend on the others.
    """

    targets: np.ndarray
    rates: np.ndarray = np.empty(0)
    steps_left: float = 0.0
    steps_planned: float = 0.0
    steady: bool = False
    shuffler: np.ndarray = np.empty(0, np.uint64)
    supervised: bool = False
    answers: np.ndarray = np.empty(0, np.int64)
    output_step: float = 1.0
    interval: int = MOST_OPERATIONS
    low: float = -np.inf
    high: float = np.inf
    settles: bool = False
    rewinds: bool = False


class Log(NamedTuple):
    """What the loop notes of a `Course`.

    Attributes
    ----------
    order, winners : ndarray of int
        The order of the latest pass, and the winner of each of its steps, or without supervision
        that of each row.
    outputs : ndarray
        Each row's outputs, if there are columns for them.
    tallies : ndarray
        Each pass's `ERRORS`, `LESSONS` and `LOSS`.
    counters : ndarray
        The datapath's memory before each pass.
    ranges : ndarray
        The least and the greatest real value of each learned field, and the value of its code one.
    """

    order: np.ndarray
    winners: np.ndarray
    outputs: np.ndarray
    tallies: np.ndarray
    counters: np.ndarray
    ranges: np.ndarray


@equation(REAL)
def cast_rate(scheduled: Term) -> Term:
    """Take in a step's learning rate."""
    return rate(scheduled)


@inlined
def scheduled_rate(course: Course, epoch: int, step: int) -> float:
    """Return the learning rate of a step of a course."""
    if not course.steps_planned:
        return course.rates[epoch]
    return course.rates[epoch] * (course.steps_left - step) / course.steps_planned


@part_method
def present(inputs: Any, path: Path, sample: np.ndarray) -> np.ndarray:
    """Return what the units see of a sample."""
    return inputs.present(path, sample)


@part_method
def respond(units: Any, path: Path, x: np.ndarray) -> None:
    """Fill the units' outputs."""
    units.respond(path, x)


@part_method
def decide(decision: Any, path: Path, units: Any, target: int) -> int:
    """Return the winner."""
    return decision.decide(path, units, target)


@part_method
def learn(
    rule: Any, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
) -> bool:
    """Change the weights, and return whether there was a lesson."""
    return rule.learn(path, units, x, winner, target, r)


@part_method
def settle(device: Any, path: Path, units: Any, taught: bool) -> None:
    """Let the device that holds the weights have its way with them."""
    device.settle(path, units, taught)


@optional_method
def start_pass(rule: Any, rows: int) -> None:
    """Tell a rule after how many rows the pass ends."""


@optional_method
def loss(rule: Any, units: Any, target: int, step: float) -> float:
    """Return how far the outputs are from what the rule aims at."""
    return 0.0


@intrinsic
def observe(_: Any, parts: Any, ranges: Any) -> Any:
    """Widen each row of `ranges` to the values of one learned field."""

    def emit(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        ends = Passed.from_numba(context, builder, ranges, values[1]).as_array()
        learned = fields_of(Learned, *(part.instance_class for part in parts))
        for row, (*_, at, place) in enumerate(learned):
            field = builder.extract_value(values[0], [at, place])
            table = Passed.from_numba(context, builder, parts[at][place], field).as_table()
            scans.widen(ends[ends.shape[0].constant(row)], table)
        return context.get_dummy_value()

    return types.none(parts, ranges), emit


def run(
    paths: np.ndarray,
    parts: Parts,
    feed: Feed,
    course: Course,
    log: Log,
    memory: np.ndarray,
    step: int,
    stop: int,
) -> int:
    """Take the steps of a course up to `stop`, counted over its passes; return how far it got."""
    parts, feed, course, log, memory = borrow((parts, feed, course, log, memory))
    (inputs, units, decision, rule, device), path = parts, paths[0]
    order, answers, learning = log.order, course.answers, len(course.rates) > 0
    last_ahead = (
        len(order) - AHEAD if len(course.shuffler) and feed.codes.size > CACHED_VALUES else 0
    )
    r = path.number
    while step < stop:
        epoch, first = step // len(order), step % len(order)
        if learning and first == 0:
            if len(course.shuffler):
                shuffle(order, course.shuffler)
            start_pass(rule, len(order))
            for word in range(len(memory)):
                log.counters[epoch, word] = memory[word]
        observed = min(first - first % course.interval + course.interval, len(order))
        last, errors, lessons, lost = min(observed, first + stop - step), 0, 0, 0.0
        for position in range(first, last):
            if course.rewinds:
                rewind(path)
            if position < last_ahead:
                prefetch(feed.codes, order[position + AHEAD])
                prefetch(course.targets, order[position + AHEAD])
            if learning and (position == first or not course.steady):
                r = cast_rate(path, scheduled_rate(course, epoch, step + position - first))
            row = order[position]
            target = course.targets[row] if learning else RECALL
            x = present(inputs, path, feed.codes[sample_in(path, feed, row, 0)])
            respond(units, path, x)
            winner = decide(decision, path, units, target)
            for unit in range(log.outputs.shape[1]):
                log.outputs[row, unit] = units.outputs[unit]
            if learning:
                answer = answers[winner] if 0 <= winner < len(answers) else winner
                errors += answer != target if course.supervised else winner != log.winners[row]
                lost += loss(rule, units, target, course.output_step)
                taught = learn(rule, path, units, x, winner, target, r)
                settle(device, path, units, taught)
                lessons += taught
            log.winners[position if course.supervised else row] = winner
        step += last - first
        if learning:
            tally = log.tallies[epoch]
            tally[ERRORS], tally[LESSONS] = tally[ERRORS] + errors, tally[LESSONS] + lessons
            tally[LOSS] += lost
            if last == observed:
                observe(parts, log.ranges)
                for field in range(len(log.ranges)):
                    if log.ranges[field, 0] < course.low or log.ranges[field, 1] > course.high:
                        return step
            if course.settles and last == len(order) and not tally[LESSONS]:
                return step
    return step

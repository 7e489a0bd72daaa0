"""The compiled loop that trains any network, or predicts with it.

Only fuzzy c-means and TRACED have loops of their own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from neurosim.equations.equation import equation
from neurosim.equations.terms import REAL, Term
from neurosim.jit.inlining import inlined, optional_method, part_method
from neurosim.jit.primitives import borrow, prefetch, range_observer, rewind
from neurosim.network.feed import Feed, sample_of
from neurosim.network.layer_steps import backward, forward, respond, settle, settle_hidden
from neurosim.network.shuffling import shuffle
from neurosim.parts.fields import RECALL, Learned, Number, Observed, Path
from neurosim.parts.layers import Parts, fields_of
from neurosim.parts.protocols import Decision, Inputs, Layer, Rule
from neurosim.parts.signals import rate

MOST_OPERATIONS = 2**24
"""The most work in one compiled call. Ctrl-C waits for it, for a tenth of a second at worst."""
CACHED_VALUES = 2**14
"""Data with no more values than this stay in the CPU's cache, and need no prefetching."""
LONG_ROW = 128
"""A row with more values than this takes long enough that it is prefetched only two steps ahead."""
ERRORS, UPDATES, LOSS = range(3)
"""The columns of `PassLog.tallies`."""


class PassPlan(NamedTuple):
    """What `run` is to do in some passes, or epochs, over the samples of a `Feed`.

    Attributes
    ----------
    targets : ndarray
        Each sample's class, or its real target as a code or a float.
    rates : ndarray
        The learning rate of each pass. If it is empty, the loop only predicts.
    steps_left, steps_planned : float
        For a rate that falls in a straight line: step n has the rate of its pass, times
        ``(steps_left - n) / steps_planned``. If no steps are planned, the rate is not scaled.
    casts_rate_once : bool
        Whether the rate need be cast only once. That holds if all steps have the same rate, and its
        cast neither moves a counter nor draws a random number.
    shuffler : ndarray
        The generator that `shuffle` takes. If it is empty, the samples stay in their order.
    supervised : bool
        Whether an error is a wrong answer. Otherwise it is another winner than in the pass before.
    answers : ndarray of int
        The class that each winner stands for. A winner without an entry is itself the class.
    output_step : float
        The real value of an output whose code is one.
    target_step : float
        The real value of a target whose code is one, or zero if the targets are classes.
    interval : int
        How many steps lie between checks of the learned values. The end of a pass is checked too.
    low, high : float
        The loop returns as soon as a check finds a learned value outside these limits.
    settles : bool
        Whether the loop also returns after a pass without any update.
    rewinds : bool
        Whether the generators of stochastic rounding are reset for each sample, so that its answer
        does not depend on the other samples.
    """

    targets: np.ndarray
    rates: np.ndarray = np.empty(0)
    steps_left: float = 0.0
    steps_planned: float = 0.0
    casts_rate_once: bool = False
    shuffler: np.ndarray = np.empty(0, np.uint64)
    supervised: bool = False
    answers: np.ndarray = np.empty(0, np.int64)
    output_step: float = 1.0
    target_step: float = 0.0
    interval: int = MOST_OPERATIONS
    low: float = -np.inf
    high: float = np.inf
    settles: bool = False
    rewinds: bool = False


class PassLog(NamedTuple):
    """The arrays in which `run` notes what happens.

    Attributes
    ----------
    order : ndarray of int
        The order of the samples in the latest pass.
    winners : ndarray of int
        The winner of each step of that pass. Without supervision they are in the order of the rows.
    outputs : ndarray of shape (samples, units)
        Each sample's outputs. The array has no columns if they are not wanted.
    tallies : ndarray of shape (passes, 3)
        The `ERRORS`, `UPDATES` and `LOSS` of each pass.
    counters : ndarray
        A copy of the datapath's memory, with all its counters, from before each pass.
    ranges : ndarray of shape (fields, 3)
        For each learned field, its least and its greatest real value, and the step of its format.
    wire_ranges : ndarray of shape (fields, 3)
        The same figures for each `Observed` field, over all steps. The array has no rows if they
        are not wanted.
    """

    order: np.ndarray
    winners: np.ndarray
    outputs: np.ndarray
    tallies: np.ndarray
    counters: np.ndarray
    ranges: np.ndarray
    wire_ranges: np.ndarray = np.empty((0, 3))


@equation(REAL)
def cast_rate(scheduled: Term) -> Term:
    """Cast a step's learning rate to its format."""
    return rate(scheduled)


@inlined
def scheduled_rate(plan: PassPlan, epoch: int, step: int) -> float:
    """Return the learning rate of a `step`, which is counted over all passes of the plan."""
    if not plan.steps_planned:
        return plan.rates[epoch]
    return plan.rates[epoch] * (plan.steps_left - step) / plan.steps_planned


@inlined
def not_negative(index: int) -> int:
    """Return an index unchanged, but so that the compiler drops its test for a negative index."""
    return index & (2**62 - 1)


@inlined
def steps_ahead(feed: Feed, plan: PassPlan) -> int:
    """Return how many steps before its turn a sample is prefetched, or 0 for no prefetching."""
    if feed.codes.size <= CACHED_VALUES:
        return 0
    if feed.codes.shape[1] > LONG_ROW:
        return 2
    return 8 if len(plan.shuffler) else 0  # The CPU itself fetches short rows that come in order.


@part_method
def present(inputs: Inputs, path: Path, sample: np.ndarray) -> np.ndarray:
    """Return what the units see of a sample."""
    return inputs.present(path, sample)


@part_method
def decide(decision: Decision, path: Path, units: Layer, target: int) -> int:
    """Return the winner."""
    return decision.decide(path, units, target)


@part_method
def learn(
    rule: Rule, path: Path, units: Layer, x: np.ndarray, winner: int, target: int, r: Number
) -> bool:
    """Change the weights, and return whether there was an update."""
    return rule.learn(path, units, x, winner, target, r)


@optional_method
def start_pass(rule: Rule, rows: int) -> None:
    """Tell a rule after how many rows the pass ends."""


@optional_method
def loss(rule: Rule, units: Layer, target: int, step: float) -> float:
    """Return a rule's loss for the latest sample, or zero if the rule defines none."""
    return 0.0


def _positions_of(kind: type) -> Callable[[tuple[type, ...], int], list[tuple[int, int]]]:
    """Return a function that tells `range_observer` where the fields of some kind are."""

    def positions(classes: tuple[type, ...], depth: int) -> list[tuple[int, int]]:
        return [(each.part_index, each.field_index) for each in fields_of(kind, classes, depth)]

    return positions


observe = range_observer(_positions_of(Learned))
"""``observe(parts, ranges)`` widens each row of `ranges` to hold the values of a learned field."""
observe_wires = range_observer(_positions_of(Observed))
"""``observe_wires(parts, ranges)`` does the same for each `Observed` field."""


def run(
    paths: np.ndarray,
    parts: Parts,
    feed: Feed,
    plan: PassPlan,
    log: PassLog,
    memory: np.ndarray,
    step: int,
    stop: int,
) -> int:
    """Take the steps from `step` up to `stop`, and return the number of the next step.

    Steps are counted over all passes of the plan. `memory` is the datapath's memory. This is one
    long function, because each further compiled helper would lengthen start-up.
    """
    parts, feed, plan, log, memory = borrow((parts, feed, plan, log, memory))
    inputs, units, decision, rule, device, hidden, hidden_devices = parts
    path, last_path = paths[0], paths[len(hidden)]
    order, answers = log.order, plan.answers
    learning = len(plan.rates) > 0
    ahead = steps_ahead(feed, plan)
    prefetch_until = len(order) - ahead if ahead else 0
    r = path.number  # The learning rate. This value only gives the variable its type.
    no_class = 0 if learning else RECALL  # What the decision is told if there are no classes.

    # Each turn takes one stretch of an epoch, which ends where the learned values are checked.
    while step < stop:
        epoch, first = step // len(order), step % len(order)

        # Begin an epoch: shuffle the samples, and note the counters.
        if learning and first == 0:
            if len(plan.shuffler):
                shuffle(order, plan.shuffler)
            start_pass(rule, len(order))
            for word in range(len(memory)):
                log.counters[epoch, word] = memory[word]

        next_check = min(first - first % plan.interval + plan.interval, len(order))
        last = min(next_check, first + stop - step)
        errors, updates, total_loss = 0, 0, 0.0
        for position in range(not_negative(first), last):
            # 1. Get the learning rate, the sample and its target.
            if plan.rewinds:
                rewind(path)
            if position < prefetch_until:
                coming = order[not_negative(position + ahead)]
                prefetch(feed.codes, coming)
                prefetch(plan.targets, coming)
            if learning and (position == first or not plan.casts_rate_once):
                r = cast_rate(path, scheduled_rate(plan, epoch, step + position - first))
            row = not_negative(order[position])
            target = plan.targets[row] if learning else RECALL

            # 2. Answer: pass the sample through the layers, and pick the winner.
            presented = present(inputs, path, sample_of(path, feed, row))
            x = forward(hidden, paths, presented)
            respond(units, last_path, x)
            its_class = int(target) if plan.supervised else no_class
            winner = decide(decision, last_path, units, its_class)
            for unit in range(log.outputs.shape[1]):
                log.outputs[row, unit] = units.outputs[unit]

            if learning:
                # 3. Score the answer, before the sample is learned.
                answer = answers[winner] if 0 <= winner < len(answers) else winner
                errors += answer != target if plan.supervised else winner != log.winners[row]
                if plan.target_step:
                    miss = units.outputs[0] * plan.output_step - target * plan.target_step
                    total_loss += miss**2
                else:
                    total_loss += loss(rule, units, target, plan.output_step)

                # 4. Learn, from the last layer back to the first.
                updated = learn(rule, last_path, units, x, winner, target, r)
                if updated:
                    backward(hidden, paths, presented, rule, r)

                # 5. Let any devices alter the new weights.
                settle(device, last_path, units, updated)
                settle_hidden(hidden_devices, paths, hidden, updated)
                if len(log.wire_ranges):
                    observe_wires(parts, log.wire_ranges)
                updates += updated
            log.winners[position if plan.supervised else row] = winner
        step += last - first

        # End the stretch. Return early if learning has diverged, or has nothing left to change.
        if learning:
            tally = log.tallies[epoch]
            tally[ERRORS] += errors
            tally[UPDATES] += updates
            tally[LOSS] += total_loss
            if last == next_check:
                observe(parts, log.ranges)
                for field in range(len(log.ranges)):
                    if log.ranges[field, 0] < plan.low or log.ranges[field, 1] > plan.high:
                        return step
            if plan.settles and last == len(order) and not tally[UPDATES]:
                return step
    return step

"""The compiled loop that runs any network over passes of samples."""

from typing import Any, NamedTuple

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
from neurosim.parts.signals import rate

MOST_OPERATIONS = 2**24
"""The work of one compiled call, which Ctrl-C waits for: a tenth of a second at the slowest."""
CACHED_VALUES, LONG_ROW = 2**14, 128
ERRORS, UPDATES, LOSS = range(3)


class PassPlan(NamedTuple):
    """Some passes over the rows of a feed.

    Attributes
    ----------
    targets : ndarray
        Each row's class, or the code or float of its real target.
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
    output_step, target_step : float
        The real value of an output of one, and of such a target; zero unless targets are real.
    interval : int
        The learned values are observed after so many steps of a pass, and at its end.
    low, high : float
        The loop returns once it has seen a learned value outside these.
    settles : bool
        Whether it also returns after a pass without an update.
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
    target_step: float = 0.0
    interval: int = MOST_OPERATIONS
    low: float = -np.inf
    high: float = np.inf
    settles: bool = False
    rewinds: bool = False


class Log(NamedTuple):
    """What the loop notes of a `PassPlan`.

    Attributes
    ----------
    order, winners : ndarray of int
        The order of the latest pass, and the winner of each of its steps, or without supervision
        that of each row.
    outputs : ndarray
        Each row's outputs, if there are columns for them.
    tallies : ndarray
        Each pass's `ERRORS`, `UPDATES` and `LOSS`.
    counters : ndarray
        The datapath's memory before each pass.
    ranges : ndarray
        The least and the greatest real value of each learned field, and the value of its code one.
    wire_ranges : ndarray
        The same for each `Observed` wire over all steps, if it has rows for them.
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
    """Take in a step's learning rate."""
    return rate(scheduled)


@inlined
def scheduled_rate(plan: PassPlan, epoch: int, step: int) -> float:
    """Return the learning rate of a step of some passes."""
    if not plan.steps_planned:
        return plan.rates[epoch]
    return plan.rates[epoch] * (plan.steps_left - step) / plan.steps_planned


@inlined
def not_negative(index: int) -> int:
    """Return an index so that the compiler sees it never counts backwards from an array's end."""
    return index & (2**62 - 1)


@inlined
def steps_ahead(feed: Feed, plan: PassPlan) -> int:
    """Return how many steps before its turn a sample is fetched from memory, or 0 for none."""
    if feed.codes.size <= CACHED_VALUES:
        return 0
    if feed.codes.shape[1] > LONG_ROW:
        return 2
    return 8 if len(plan.shuffler) else 0  # The CPU itself fetches short rows that come in order.


@part_method
def present(inputs: Any, path: Path, sample: np.ndarray) -> np.ndarray:
    """Return what the units see of a sample."""
    return inputs.present(path, sample)


@part_method
def decide(decision: Any, path: Path, units: Any, target: int) -> int:
    """Return the winner."""
    return decision.decide(path, units, target)


@part_method
def learn(
    rule: Any, path: Path, units: Any, x: np.ndarray, winner: int, target: int, r: Number
) -> bool:
    """Change the weights, and return whether there was an update."""
    return rule.learn(path, units, x, winner, target, r)


@optional_method
def start_pass(rule: Any, rows: int) -> None:
    """Tell a rule after how many rows the pass ends."""


@optional_method
def loss(rule: Any, units: Any, target: int, step: float) -> float:
    """Return how far the outputs are from what the rule aims at."""
    return 0.0


observe = range_observer(lambda *parts: [field[-2:] for field in fields_of(Learned, *parts)])
"""``observe(parts, ranges)`` widens a row of `ranges` for each learned field."""
observe_wires = range_observer(lambda *parts: [field[-2:] for field in fields_of(Observed, *parts)])


def run(
    paths: np.ndarray,
    parts: Parts,
    feed: Feed,
    plan: PassPlan,
    log: Log,
    memory: np.ndarray,
    step: int,
    stop: int,
) -> int:
    """Take steps up to `stop`, counted over all passes of a plan; return how far it got."""
    parts, feed, plan, log, memory = borrow((parts, feed, plan, log, memory))
    inputs, units, decision, rule, device, hidden, hidden_devices = parts
    path, last_path = paths[0], paths[len(hidden)]
    order, answers, learning = log.order, plan.answers, len(plan.rates) > 0
    ahead = steps_ahead(feed, plan)
    last_ahead = len(order) - ahead if ahead else 0
    r, no_class = path.number, 0 if learning else RECALL
    while step < stop:
        epoch, first = step // len(order), step % len(order)
        if learning and first == 0:
            if len(plan.shuffler):
                shuffle(order, plan.shuffler)
            start_pass(rule, len(order))
            for word in range(len(memory)):
                log.counters[epoch, word] = memory[word]
        observed = min(first - first % plan.interval + plan.interval, len(order))
        last, errors, updates, lost = min(observed, first + stop - step), 0, 0, 0.0
        for position in range(not_negative(first), last):
            if plan.rewinds:
                rewind(path)
            if position < last_ahead:
                coming = order[not_negative(position + ahead)]
                prefetch(feed.codes, coming)
                prefetch(plan.targets, coming)
            if learning and (position == first or not plan.steady):
                r = cast_rate(path, scheduled_rate(plan, epoch, step + position - first))
            row = not_negative(order[position])
            target = plan.targets[row] if learning else RECALL
            presented = present(inputs, path, sample_of(path, feed, row))
            x = forward(hidden, paths, presented)
            respond(units, last_path, x)
            its_class = int(target) if plan.supervised else no_class
            winner = decide(decision, last_path, units, its_class)
            for unit in range(log.outputs.shape[1]):
                log.outputs[row, unit] = units.outputs[unit]
            if learning:
                answer = answers[winner] if 0 <= winner < len(answers) else winner
                errors += answer != target if plan.supervised else winner != log.winners[row]
                if plan.target_step:
                    lost += (units.outputs[0] * plan.output_step - target * plan.target_step) ** 2
                else:
                    lost += loss(rule, units, target, plan.output_step)
                updated = learn(rule, last_path, units, x, winner, target, r)
                if updated:
                    backward(hidden, paths, presented, rule, r)
                settle(device, last_path, units, updated)
                settle_hidden(hidden_devices, paths, hidden, updated)
                if len(log.wire_ranges):
                    observe_wires(parts, log.wire_ranges)
                updates += updated
            log.winners[position if plan.supervised else row] = winner
        step += last - first
        if learning:
            tally = log.tallies[epoch]
            tally[ERRORS], tally[UPDATES] = tally[ERRORS] + errors, tally[UPDATES] + updates
            tally[LOSS] += lost
            if last == observed:
                observe(parts, log.ranges)
                for field in range(len(log.ranges)):
                    if log.ranges[field, 0] < plan.low or log.ranges[field, 1] > plan.high:
                        return step
            if plan.settles and last == len(order) and not tally[UPDATES]:
                return step
    return step

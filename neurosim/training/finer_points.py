"""The search for binary points that give a classifier's weights finer steps.

A short word that covers every weight of the float64 run may have steps so coarse that the updates
are lost. It often learns better with more fraction bits, although the largest weights are then
clipped. Only training shows which is best, so these functions try one binary point after another.

Throughout, `expected` holds the ranges that cover the float64 run. A smaller range for a signal
stands for a finer binary point.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import dropwhile
from typing import Generic, NamedTuple, cast

from neurosim.equations.resolve import reach
from neurosim.errors import DivergenceError, PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside, role_of
from neurosim.network.network import Network
from neurosim.training import narrowing
from neurosim.training.point_trials import CLEAR_GAP, PointTrials, Ranges, Trained
from neurosim.training.training_run import ErrorCounter

SMALL_GAP = 0.005
"""The search ends once a run gets no more than this share of the rows wrong beyond float64."""
AMPLE_BITS = 8
"""Weights with at least this many bits are searched only if the run clearly lags float64."""

OnFewRows = Callable[[], tuple[PointTrials, ErrorCounter]]
"""Returns trials on a small random part of the rows, and the function that counts their errors."""


class FinerRun(NamedTuple, Generic[Trained]):
    """A run, and the ranges that it narrowed. These are empty if it kept the expected ones."""

    run: Trained
    finer: Ranges


def best_run(
    trials: PointTrials[Trained],
    expected: Ranges,
    count_errors: ErrorCounter,
    start: Trained,
) -> FinerRun[Trained]:
    """Return the run with the fewest errors, of `start` and those with ever finer points."""
    best = FinerRun(start, {})
    if not (trials.narrowable and start.errors and trials.has_float_run):
        return best
    if _has_ample_bits(trials) and not trials.lags(start):
        return best
    rows = len(trials.samples)
    # Where a single layer ends depends more on luck than where a net with hidden layers does.
    by_chance = 0 if trials.blueprint.parts.hidden else CLEAR_GAP * rows
    for finer in _ever_finer(trials, expected):
        fewest = best.run.errors_at_end(count_errors)
        if fewest <= trials.float_run.errors_at_end(count_errors) + SMALL_GAP * rows:
            break
        run = trials.try_with(expected | finer)
        if run is None:
            break
        errors = run.errors_at_end(count_errors)
        if errors < fewest:
            best = FinerRun(run, finer)
        # Finer points would clip still more. A worse run that does not clip was only unlucky.
        elif errors > fewest + by_chance and _clips_often(run.network):
            break
    return best


def may_guess(trials: PointTrials) -> bool:
    """Tell whether a guess at the binary points is likely to save the search of `best_run`."""
    has_trained = trials.has_float_run and trials.float_run.errors
    return bool(trials.narrowable and has_trained and _has_ample_bits(trials))


def ranges_for_most_weights(trials: PointTrials, expected: Ranges) -> Ranges:
    """Return the finest ranges that still hold most of float64's weights in every table.

    Among the many weights of a net with hidden layers, a few large ones would otherwise set the
    binary point for all.
    """
    weights = trials.float_weights()
    finest: Ranges = {}
    for ranges in _ever_finer(trials, expected):
        if not all(narrowing.holds_most(ranges[name], weights[name]) for name in weights):
            break
        finest = ranges
    return finest


def guess_on_few_rows(
    trials: PointTrials[Trained],
    expected: Ranges,
    count_errors: ErrorCounter,
    on_few_rows: OnFewRows,
) -> FinerRun[Trained] | None:
    """Search on a few rows, where runs are cheap, and train on all rows with what was found.

    Return None if the few rows show no clear gain from finer points.
    """
    few, count_few_errors = on_few_rows()
    guess = _clearly_better_ranges(few, expected, count_few_errors)
    run = trials.try_with(expected | guess) if guess else None
    if run is None:
        return None
    if not trials.lags(run):
        return FinerRun(run, guess)
    choices = _promising_ranges(few, expected, guess)
    return _best_nearby(trials, expected, count_errors, FinerRun(run, guess), choices)


def _clearly_better_ranges(
    trials: PointTrials, expected: Ranges, count_errors: ErrorCounter
) -> Ranges:
    """Return the ranges that `best_run` finds, if they gain more than luck would."""
    try:
        covering = trials.train_with(expected)
        if not trials.lags(covering):
            return {}
        best = best_run(trials, expected, count_errors, covering)
    except (DivergenceError, PrecisionError):
        return {}
    gain = covering.errors_at_end(count_errors) - best.run.errors_at_end(count_errors)
    return best.finer if gain > CLEAR_GAP * len(trials.samples) else {}


def _promising_ranges(trials: PointTrials, expected: Ranges, best: Ranges) -> list[Ranges]:
    """Return ever finer ranges, without the first ones that do clearly worse than `best`."""

    def errors(finer: Ranges) -> float:
        return trials.train_with(expected | finer).errors[-1]

    choices = [{}, *_ever_finer(trials, expected)]
    most_errors = errors(best) + CLEAR_GAP * len(trials.samples)
    return list(dropwhile(lambda finer: errors(finer) > most_errors, choices))


def _best_nearby(
    trials: PointTrials[Trained],
    expected: Ranges,
    count_errors: ErrorCounter,
    start: FinerRun[Trained],
    choices: list[Ranges],
) -> FinerRun[Trained]:
    """Go from `start` to finer `choices` while that helps, or else to coarser ones."""
    position = choices.index(start.finer)
    finer_choices, coarser_choices = choices[position + 1 :], choices[:position][::-1]
    best = start
    for direction in finer_choices, coarser_choices:
        for ranges in direction:
            run = trials.try_with(expected | ranges)
            if not run or run.errors_at_end(count_errors) >= best.run.errors_at_end(count_errors):
                break
            best = FinerRun(run, ranges)
        if best is not start:
            break
    return best


def _ever_finer(trials: PointTrials, expected: Ranges) -> Iterator[Ranges]:
    """Yield the ranges that give all narrowable tables one more fraction bit, then two, etc."""
    datapath = trials.blueprint.datapath(trials.precision, expected, {})
    formats = cast(dict[str, Fixed], datapath.formats)
    finer_formats = {
        name: narrowing.finer(formats[name], trials.requests[name], weights)
        for name, weights in trials.float_weights().items()
    }
    for one_for_each_table in zip(*finer_formats.values(), strict=True):
        ranges = {}
        for name, weight_format in zip(finer_formats, one_for_each_table, strict=True):
            ranges[name] = reach(weight_format)
            # A bias must not be left with coarser steps than its weights.
            bias = beside(name, "bias")
            has_open_bias = role_of(name) == "weight" and bias in trials.open
            if has_open_bias and formats[bias].point < weight_format.point:
                ranges[bias] = reach(replace(formats[bias], frac_bits=weight_format.point))
        yield ranges


def _has_ample_bits(trials: PointTrials) -> bool:
    """Tell whether every narrowable table has at least `AMPLE_BITS`."""
    requests = (trials.requests[table.signal] for table in trials.narrowable)
    return all(request.format.bits >= AMPLE_BITS for request in requests)


def _clips_often(network: Network) -> bool:
    """Tell whether the weights were clipped more often than there are weights."""
    counters = [network.datapath.signal(table.signal) for table in network.tables()]
    return sum(each["overflows"] + each["near_misses"] for each in counters) > network.weight_count

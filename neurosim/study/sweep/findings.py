"""The runs of a sweep: every point of its grid, and then the widths with the best settings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from neurosim.formats.precision import STORED, Precision
from neurosim.study import tuning
from neurosim.study.candidates import Candidate
from neurosim.study.context import Context
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import ENOUGH
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.placing import blueprint_of, place
from neurosim.study.runs import INFERENCE, LEARNING, Setup
from neurosim.study.signals import by_role, table_signals
from neurosim.study.sweep.grid import Grid
from neurosim.study.sweep.needs import Widths

TUNED_MODES = ("nearest_even", "stochastic")


@dataclass
class Findings:
    """All that a sweep has run.

    Attributes
    ----------
    grid : Grid
    points : dict of str to list of Candidate
        For learning and for inference, a candidate for each point of the grid.
    context : Context
    tuned : dict of str to Widths
        For each rounding mode, the widths that learned with their best settings.
    tuned_inference : Widths or None
        The widths for a model that has the best settings of float64, if those do much better.
    """

    grid: Grid
    points: dict[str, list[Candidate]]
    context: Context
    tuned: dict[str, Widths] = field(default_factory=dict)
    tuned_inference: Widths | None = None

    def curves(self, purpose: str) -> dict[str, Widths]:
        """Return the word lengths of each curve of the grid."""
        return _curves(self.grid.curves, self.points[purpose])


def run_sweep(evaluator: Evaluator, grid: Grid, tune: bool) -> Findings:
    """Judge every point and, if asked, each width with its best settings."""
    if blueprint := blueprint_of(evaluator, Setup()):
        grid.check_pins(blueprint)
    points = _judge_points(evaluator, grid)
    trains = any(not run.error for each in points[LEARNING] for run in each.runs)
    tunes = tune and trains and bool(grid.widths)
    found = Findings(grid, points, Context.of(evaluator, tunes))
    if not tunes:
        return found
    best, options = found.context.best_float, tuning.options(evaluator, Setup())
    start, guess = Setup(shared=best.setup.own if best else {}), _first_guess(found)
    if best and best.setup.own == options[0]:  # Spelled out, the given settings would run again.
        start = Setup()
    for mode in grid.modes or TUNED_MODES:
        if not options and mode in found.curves(LEARNING):
            found.tuned[mode] = found.curves(LEARNING)[mode]
            continue
        setups = {bits: start.at(_precision(evaluator, grid, bits, mode)) for bits in grid.widths}
        found.tuned[mode] = widths = _walk(evaluator, setups, options, guess)
        guess = widths.bits or guess
    if found.context.has_much_better_settings:
        rounded = [
            replace(start, precision=grid.whole(b, None), purpose=INFERENCE) for b in grid.widths
        ]

        def widths_of(candidates: list[Candidate]) -> Widths:
            return Widths(dict(zip(grid.widths, candidates, strict=True)))

        judged = evaluator.evaluate(
            place(evaluator, rounded), lambda each: widths_of(each).questions(evaluator.plan)
        )
        found.tuned_inference = widths_of(judged)
    return found


def _judge_points(evaluator: Evaluator, grid: Grid) -> dict[str, list[Candidate]]:
    plan, count = evaluator.plan, len(grid.points)

    def ask(found: list[Candidate]) -> Iterator[Candidate]:
        learning, inference = found[:count], found[count:]
        for candidates in learning, inference:
            for widths in _curves(grid.curves, candidates).values():
                yield from widths.questions(plan)
        for trained, rounded in zip(learning, inference, strict=True):
            if len(rounded.runs) < len(trained.runs):  # A row of the table has both.
                yield rounded
            if grid.varied and evaluator.is_open(trained):
                yield trained

    setups = [replace(point.setup, measure=_table_figures) for point in grid.points]
    setups += [replace(point.setup, purpose=INFERENCE) for point in grid.points]
    found = evaluator.evaluate(place(evaluator, setups), ask)
    return {LEARNING: found[:count], INFERENCE: found[count:]}


def _curves(
    members: Mapping[str, Mapping[int, int]], candidates: Sequence[Candidate]
) -> dict[str, Widths]:
    return {
        curve: Widths({bits: candidates[number] for bits, number in own.items()})
        for curve, own in members.items()
    }


def _table_figures(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, Any]:
    return {
        "untrained_score": experiment.untrained(trial.seed).score,
        **experiment.adaptation(trial),
        "agreement": experiment.agreement(trial),
    }


def _precision(evaluator: Evaluator, grid: Grid, bits: int, mode: str) -> Precision:
    """Return a width in a mode. Unless the user asks for it, only the weights round at random."""
    blueprint = blueprint_of(evaluator, Setup())
    tables = by_role(table_signals(blueprint)) if blueprint else {}
    free = [role for role in tables if role not in grid.pin]
    if grid.modes or grid.signals or not free or mode == TUNED_MODES[0]:
        return grid.whole(bits, mode)
    return {STORED: bits} | dict.fromkeys(free, f"{bits}:{mode}") | grid.pin


def _first_guess(found: Findings) -> int:
    """Return a width between what inference needs and what learning needs as set."""
    widths = found.grid.widths
    to_predict, to_learn = (
        min(
            own.bits or (own.contenders or widths[-1:])[0] for own in found.curves(purpose).values()
        )
        for purpose in (INFERENCE, LEARNING)
    )
    return min(widths, key=lambda bits: abs(bits - max(to_predict + 1, to_learn - 1)))


def _walk(
    evaluator: Evaluator, setups: Mapping[int, Setup], options: list[dict[str, Any]], guess: int
) -> Widths:
    """Walk from a `guess` down to a width that loses too much, and up to one that is enough."""
    judged: dict[int, Candidate] = {}
    downwards = sorted((bits for bits in setups if bits <= guess), reverse=True)
    settings: dict[str, Any] = {}  # Each search starts from the best settings of the wider word.
    for bits in downwards:
        tuned = tuning.tune(evaluator, replace(setups[bits], own=settings), options)
        judged[bits], settings = evaluator.judge(tuned), tuned.own
        if judged[bits].loss.mean > evaluator.tolerance:
            break
    for bits in sorted(bits for bits in setups if bits > guess):
        if any(each.verdict == ENOUGH for each in judged.values()):
            break
        judged[bits] = evaluator.judge(tuning.tune(evaluator, setups[bits], options))

    def widths_of(candidates: list[Candidate]) -> Widths:
        return Widths(dict(zip(judged, candidates, strict=True)))

    tried = [each.setup for each in judged.values()]
    return widths_of(evaluator.evaluate(tried, lambda c: widths_of(c).questions(evaluator.plan)))

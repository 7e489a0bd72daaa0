"""Making a sweep's runs: every point of its grid, and then word lengths with the best settings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from neurosim.formats.precision import STORED, Precision
from neurosim.study import tuning
from neurosim.study.candidates import Candidate
from neurosim.study.context import Context
from neurosim.study.evaluator import Evaluator
from neurosim.study.evidence import ENOUGH
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.placing import blueprint_of, place
from neurosim.study.runs import INFERENCE, LEARNING, Figures, Settings, Setup
from neurosim.study.signals import by_role, table_signals
from neurosim.study.sweep.grid import SweepGrid
from neurosim.study.sweep.needs import Widths

TUNED_MODES = ("nearest_even", "stochastic")
"""The rounding modes for which settings are searched, unless the user names others."""


@dataclass
class Findings:
    """All the candidates that a sweep has run.

    Attributes
    ----------
    grid : SweepGrid
        The points that the user asked for.
    points : dict of str to list of Candidate
        For "learning" and for "inference", a candidate for each point of the grid.
    context : Context
        The baseline, and float64 with its best settings.
    tuned : dict of str to Widths
        For each rounding mode, the word lengths that were trained with their best settings.
    tuned_inference : Widths or None
        The word lengths to which float64 with its best settings was rounded. It is None unless
        those settings do much better than the user's.
    """

    grid: SweepGrid
    points: dict[str, list[Candidate]]
    context: Context
    tuned: dict[str, Widths] = field(default_factory=dict)
    tuned_inference: Widths | None = None

    def curves(self, purpose: str) -> dict[str, Widths]:
        """Return the candidates of each curve of the grid, for learning or for inference."""
        return _curves(self.grid.curves, self.points[purpose])


def run_sweep(evaluator: Evaluator, grid: SweepGrid, tune: bool) -> Findings:
    """Judge every point of a grid and, if asked, the word lengths with their best settings."""
    if blueprint := blueprint_of(evaluator, Setup()):
        grid.check_pins(blueprint)
    points = _judge_points(evaluator, grid)
    any_run_works = any(not run.error for each in points[LEARNING] for run in each.runs)
    tune = tune and any_run_works and bool(grid.widths)
    found = Findings(grid, points, Context.of(evaluator, tune))
    if tune:
        _add_tuned(evaluator, found)
    return found


def _add_tuned(evaluator: Evaluator, found: Findings) -> None:
    """Fill in the word lengths that are needed with the best settings."""
    grid, best = found.grid, found.context.best_float
    options = tuning.options(evaluator, Setup())
    # If the user's settings are the best, the plain setup reuses the runs that are already made.
    start = Setup(shared=best.setup.own) if best and best.setup.own != options[0] else Setup()
    guess = _first_guess(found)
    for mode in grid.modes or TUNED_MODES:
        if not options and mode in found.curves(LEARNING):
            found.tuned[mode] = found.curves(LEARNING)[mode]
            continue
        setups = {
            bits: start.at(_tuned_precision(evaluator, grid, bits, mode)) for bits in grid.widths
        }
        found.tuned[mode] = _tune_word_lengths(evaluator, setups, options, guess)
        guess = found.tuned[mode].bits or guess
    if found.context.has_much_better_settings:
        predictor = replace(start, purpose=INFERENCE)
        rounded = place(evaluator, [predictor.at(grid.whole(bits, None)) for bits in grid.widths])
        found.tuned_inference = _settle(evaluator, dict(zip(grid.widths, rounded, strict=True)))


def _settle(evaluator: Evaluator, setups: Mapping[int, Setup]) -> Widths:
    """Judge a setup for each word length, adding seeds until the needed length is clear."""

    def widths_of(candidates: list[Candidate]) -> Widths:
        return Widths(dict(zip(setups, candidates, strict=True)))

    def wanting_seeds(candidates: list[Candidate]) -> list[Candidate]:
        return widths_of(candidates).wanting_seeds(evaluator.plan)

    return widths_of(evaluator.evaluate(list(setups.values()), wanting_seeds))


def _judge_points(evaluator: Evaluator, grid: SweepGrid) -> dict[str, list[Candidate]]:
    """Judge every point for learning and for inference, adding seeds where they matter."""
    plan, count = evaluator.plan, len(grid.points)

    def ask(found: list[Candidate]) -> Iterator[Candidate]:
        learning, inference = found[:count], found[count:]
        for candidates in learning, inference:
            for widths in _curves(grid.curves, candidates).values():
                yield from widths.wanting_seeds(plan)
        for trained, rounded in zip(learning, inference, strict=True):
            if len(rounded.runs) < len(trained.runs):  # Each row of the table needs both scores.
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
    """Sort the candidates of all points into curves, given each curve's point numbers."""
    return {
        curve: Widths({bits: candidates[number] for bits, number in own.items()})
        for curve, own in members.items()
    }


def _table_figures(experiment: Experiment, setup: Setup, trial: Trial) -> Figures:
    """Measure the further columns that a sweep's table has for each run."""
    return {
        "untrained_score": experiment.untrained(trial.seed).score,
        **experiment.adaptation(trial),
        "agreement": experiment.agreement(trial),
    }


def _tuned_precision(evaluator: Evaluator, grid: SweepGrid, bits: int, mode: str) -> Precision:
    """Return the precision with which a word length is tuned in a rounding mode.

    Stochastic rounding is costly, so it applies to the weights alone unless the user has asked for
    that mode.
    """
    blueprint = blueprint_of(evaluator, Setup())
    tables = by_role(table_signals(blueprint)) if blueprint else {}
    free = [role for role in tables if role not in grid.pin]
    if grid.modes or grid.signals or not free or mode == TUNED_MODES[0]:
        return grid.whole(bits, mode)
    return {STORED: bits} | dict.fromkeys(free, f"{bits}:{mode}") | grid.pin


def _first_guess(found: Findings) -> int:
    """Return the word length at which tuning starts, judging by the untuned runs."""
    widths = found.grid.widths

    def needed(purpose: str) -> int:
        curves = found.curves(purpose).values()
        return min(curve.bits or min(curve.contenders, default=widths[-1]) for curve in curves)

    guess = max(needed(INFERENCE) + 1, needed(LEARNING) - 1)
    return min(widths, key=lambda bits: abs(bits - guess))


def _tune_word_lengths(
    evaluator: Evaluator, setups: Mapping[int, Setup], options: list[Settings], guess: int
) -> Widths:
    """Tune and judge only the word lengths around the answer, because tuning is slow.

    The search goes down from `guess` until a length loses too much, and then up until one is
    enough.
    """
    judged: dict[int, Candidate] = {}
    downwards = sorted((bits for bits in setups if bits <= guess), reverse=True)
    settings: Settings = {}  # Each search starts from the best settings of the wider word.
    for bits in downwards:
        tuned = tuning.tune(evaluator, replace(setups[bits], own=settings), options)
        judged[bits], settings = evaluator.judge(tuned), tuned.own
        if judged[bits].loss.mean > evaluator.tolerance:
            break
    for bits in sorted(bits for bits in setups if bits > guess):
        if any(each.verdict == ENOUGH for each in judged.values()):
            break
        judged[bits] = evaluator.judge(tuning.tune(evaluator, setups[bits], options))

    return _settle(evaluator, {bits: each.setup for bits, each in judged.items()})

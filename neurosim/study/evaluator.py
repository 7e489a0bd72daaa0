"""The one place where studies make runs, add seeds, and pick the best of several setups."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

from neurosim.study.candidates import Candidate
from neurosim.study.evidence import SeedPlan
from neurosim.study.experiment import Experiment, Rows
from neurosim.study.jobs import Runner
from neurosim.study.runs import Run, Setup, make_run

CHOOSING_SEEDS = range(2**31, 2**31 + 3)
"""The seeds with which points and settings are chosen. No answer is judged with them."""
MOST_BEHIND = 2, 1, 0
"""How many tolerances a setup may trail the leader of a contest by, after each of those seeds."""
LEAD = 0.4
"""A difference of less than this share of the tolerance does not decide a contest."""
BUDGET, OVERHEAD = 1e10, 5e6
"""The multiply-adds that one candidate may cost, and what any run counts as besides its own."""

Questions = Callable[[list[Candidate]], Iterable[Candidate]]
"""Picks the candidates that are to get further seeds."""

_TITLES = {Rows.JUDGING: "Judging", Rows.SEARCHING: "Searching"}


class Evaluator:
    """Judges setups against float64. No run is made twice.

    Parameters
    ----------
    runner : Runner
    plan : SeedPlan
    tolerance : float

    Attributes
    ----------
    experiment : Experiment
    rows : Rows
        Those on which `evaluate` judges.
    """

    def __init__(self, runner: Runner, plan: SeedPlan, tolerance: float) -> None:
        self.experiment, self.plan, self.tolerance = runner.subject, plan, tolerance
        self.rows, self._runner, self._cross_checks = Rows.JUDGING, runner, True
        self._runs: dict[str, Run] = {}
        self._seeds_used: dict[str, int] = {}

    @property
    def seeds(self) -> list[int]:
        """The seeds that have been used so far."""
        return self.plan.take(max(self._seeds_used.values(), default=len(self.plan.first)))

    def on(self, rows: Rows, plan: SeedPlan) -> Evaluator:
        """Return an evaluator for other rows or seeds, whose caller guards against bias itself."""
        other = copy(self)
        other.rows, other.plan, other._seeds_used = rows, plan, {}
        other._cross_checks = False
        return other

    def evaluate(self, setups: Sequence[Setup], ask: Questions | None = None) -> list[Candidate]:
        """Run setups with the first seeds, and double the seeds of those that `ask` picks.

        By default those are the ones that may yet be shown to be within the tolerance.
        """
        plan, used = self.plan, self._seeds_used
        while True:
            wanted = [(each, plan.take(used.get(each.key, len(plan.first)))) for each in setups]
            twins = [(setup.twin, seeds) for setup, seeds in wanted]
            runs = self._make(twins + wanted, self.rows)
            terms = self.tolerance, plan.looks, self._cross_checks
            found = [
                Candidate(setup, runs[len(twins) + place], runs[place], *terms)
                for place, setup in enumerate(setups)
            ]
            asked = ask(found) if ask else filter(self.is_promising, found)
            more = {each.setup.key: 2 * len(each.runs) for each in asked}
            more = {key: count for key, count in more.items() if count <= plan.most}
            if not more:
                return found
            used.update(more)

    def judge(
        self, setup: Setup, wants_more: Callable[[Candidate], bool] | None = None
    ) -> Candidate:
        """Evaluate one setup, with further seeds for as long as `wants_more` says so."""
        return self.evaluate([setup], lambda found: filter(wants_more or self.is_promising, found))[
            0
        ]

    def is_open(self, candidate: Candidate) -> bool:
        """Tell whether further seeds may settle a candidate's verdict, either way."""
        loss, tolerance = candidate.loss, self.tolerance
        may_pass = self.plan.may_show_enough(loss, tolerance, patient=True)
        return may_pass or self.plan.may_show_too_few(loss, tolerance)

    def is_promising(self, candidate: Candidate) -> bool:
        """Tell whether further seeds may show a candidate to be within the tolerance."""
        return self.plan.may_show_enough(candidate.loss, self.tolerance)

    def runs(self, setups: Sequence[Setup], seeds: Sequence[int], rows: Rows) -> list[list[Run]]:
        """Return the runs of some setups with exactly these seeds, and without their twins."""
        return self._make([(setup, seeds) for setup in setups], rows)

    def ranked(self, setups: Sequence[Setup], rows: Rows) -> list[Setup]:
        """Sort setups by their score in one run. The earlier one wins a tie."""
        runs = self.runs(setups, CHOOSING_SEEDS[:1], rows)
        scores = {setup.key: _mean_score(own) for setup, own in zip(setups, runs, strict=True)}
        return sorted(setups, key=lambda setup: -scores[setup.key])

    def best_of(
        self, contests: Sequence[Sequence[Setup]], rows: Rows = Rows.CHOOSING
    ) -> list[Setup]:
        """Return the winner of each contest. After each seed, those that trail far drop out.

        The first setup of a contest starts with a lead, so that luck alone does not replace it.
        """
        lead = {contest[0].key: LEAD * self.tolerance for contest in contests}
        left = [list({setup.key: setup for setup in contest}.values()) for contest in contests]
        for count, behind in enumerate(MOST_BEHIND, start=1):
            racing = [setup for contest in left if len(contest) > 1 for setup in contest]
            runs = self.runs(racing, CHOOSING_SEEDS[:count], rows)
            scores = {
                setup.key: _mean_score(own) + lead.get(setup.key, 0)
                for setup, own in zip(racing, runs, strict=True)
            }
            for place, contest in enumerate(left):
                if len(contest) > 1:
                    least = max(scores[setup.key] for setup in contest) - behind * self.tolerance
                    left[place] = [setup for setup in contest if scores[setup.key] >= least]
        return [contest[0] for contest in left]

    def keep_up(self, setups: Sequence[Setup]) -> list[bool]:
        """Tell which setups score about as well as float64, so that a search could gain nothing."""
        both = [*setups, *(setup.twin for setup in setups)]
        runs = self.runs(both, CHOOSING_SEEDS[1:], Rows.CHOOSING)
        own, twins = runs[: len(setups)], runs[len(setups) :]
        lags = [
            _mean_score(twin) - _mean_score(each) for each, twin in zip(own, twins, strict=True)
        ]
        return [lag <= LEAD * self.tolerance for lag in lags]

    def _make(self, wanted: Sequence[tuple[Setup, Sequence[int]]], rows: Rows) -> list[list[Run]]:
        def name(setup: Setup, seed: int) -> str:
            return f"{rows.name} {seed} {setup.key}"

        tasks = {name(s, seed): (seed, s, rows) for s, seeds in wanted for seed in seeds}
        # By seed, so that the runs which share a float64 model are neighbours.
        by_seed = sorted(tasks.items(), key=lambda task: task[1][0])
        if missing := {key: task for key, task in by_seed if key not in self._runs}:
            results = self._runner.map(make_run, missing, _TITLES.get(rows, "Choosing"))
            self._runs |= {key: Run(**run) for key, run in zip(missing, results, strict=True)}
        return [[self._runs[name(setup, seed)] for seed in seeds] for setup, seeds in wanted]


def _mean_score(runs: Sequence[Run]) -> float:
    return sum(-math.inf if run.error else run.score for run in runs) / len(runs)


@contextmanager
def evaluating(
    experiment: Experiment, plan: SeedPlan, tolerance: float | None, **running: Any
) -> Iterator[Evaluator]:
    """Lend an evaluator that runs as `running` says, with as many seeds as a run's work allows."""
    tolerance, work = experiment.score.tolerance(tolerance), OVERHEAD
    if model := experiment.twin(plan.first[0]).model:  # Bad parameters raise their error here.
        steps = len(experiment.X) * getattr(model, "n_iter_", 1)
        work += model.network_.weight_count * steps
    with Runner(experiment, **running) as runner:
        yield Evaluator(runner, plan.within(BUDGET / work), tolerance)

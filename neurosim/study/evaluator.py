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
from neurosim.study.runs import Run, Setup, Task

CHOOSING_SEEDS = range(2**31, 2**31 + 3)
"""The seeds with which binary points and settings are chosen. No answer is judged with them."""
MOST_BEHIND = 2, 1, 0
"""After each of those seeds, a setup leaves a contest if it trails by this many tolerances."""
LEAD = 0.4
"""A difference of less than this share of the tolerance may be luck, so it decides no contest."""
BUDGET = 1e10
"""The multiply-adds that all runs of one candidate may take. This limits its seeds."""
OVERHEAD = 5e6
"""The fixed cost of any run, counted as multiply-adds."""

SeedRequest = Callable[[list[Candidate]], Iterable[Candidate]]
"""A function that picks, from the candidates so far, those that are to get more seeds."""

_PROGRESS_TITLES = {
    Rows.JUDGING: "Runs that score the answers",
    Rows.SEARCHING: "Runs that search",
    Rows.CHOOSING: "Runs that choose settings",
    Rows.SCREENING: "Runs that choose settings",
}


class Evaluator:
    """Runs setups and judges them against float64. It remembers every run, so none is repeated.

    Parameters
    ----------
    runner : Runner
        Makes the runs, on this machine or on a cluster.
    plan : SeedPlan
        The seeds, and how many of them a setup may get.
    tolerance : float
        The greatest mean loss that counts as enough.

    Attributes
    ----------
    experiment : Experiment
        The learner, the data and the score.
    rows : Rows
        The rows on which `evaluate` trains and scores.
    """

    def __init__(self, runner: Runner, plan: SeedPlan, tolerance: float) -> None:
        self.experiment, self.plan, self.tolerance = runner.experiment, plan, tolerance
        self.rows, self._runner, self._cross_checks = Rows.JUDGING, runner, True
        self._runs: dict[str, Run] = {}
        self._seeds_used: dict[str, int] = {}

    @property
    def seeds(self) -> list[int]:
        """The seeds that have been used so far."""
        return self.plan.take(max(self._seeds_used.values(), default=len(self.plan.first)))

    def on(self, rows: Rows, plan: SeedPlan) -> Evaluator:
        """Return an evaluator for other rows or seeds, which shares this one's runs.

        Its candidates are not cross-checked (see `Candidate`), so the caller must keep the rows
        that choose apart from the rows that judge.
        """
        other = copy(self)
        other.rows, other.plan, other._seeds_used = rows, plan, {}
        other._cross_checks = False
        return other

    def evaluate(self, setups: Sequence[Setup], ask: SeedRequest | None = None) -> list[Candidate]:
        """Run setups with the first seeds, and keep doubling the seeds of those that `ask` picks.

        By default it picks the candidates that may yet be shown to be within the tolerance.
        """
        plan, used = self.plan, self._seeds_used
        while True:
            wanted = [(each, plan.take(used.get(each.key, len(plan.first)))) for each in setups]
            wanted_twins = [(setup.twin, seeds) for setup, seeds in wanted]
            runs = self._make(wanted_twins + wanted, self.rows)
            twins, own = runs[: len(setups)], runs[len(setups) :]
            found = [
                Candidate(setup, own[n], twins[n], self.tolerance, plan.looks, self._cross_checks)
                for n, setup in enumerate(setups)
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
        wants_more = wants_more or self.is_promising
        [candidate] = self.evaluate([setup], lambda found: filter(wants_more, found))
        return candidate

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
        """Sort setups by their score in one run, the best first. The earlier one wins a tie."""
        runs = self.runs(setups, CHOOSING_SEEDS[:1], rows)
        scores = {setup.key: _mean_score(own) for setup, own in zip(setups, runs, strict=True)}
        return sorted(setups, key=lambda setup: -scores[setup.key])

    def best_of(
        self, contests: Sequence[Sequence[Setup]], rows: Rows = Rows.CHOOSING
    ) -> list[Setup]:
        """Return the best setup of each contest, which is a list of setups to choose from.

        After each seed, the setups that trail far behind drop out. The first setup of a contest
        starts with a small lead, so that luck alone does not replace it.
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
        """Tell for each setup whether it scores about as well as float64, so needs no tuning."""
        both = [*setups, *(setup.twin for setup in setups)]
        runs = self.runs(both, CHOOSING_SEEDS[1:], Rows.CHOOSING)
        own, twins = runs[: len(setups)], runs[len(setups) :]
        lags = [
            _mean_score(twin) - _mean_score(each) for each, twin in zip(own, twins, strict=True)
        ]
        return [lag <= LEAD * self.tolerance for lag in lags]

    def _make(self, wanted: Sequence[tuple[Setup, Sequence[int]]], rows: Rows) -> list[list[Run]]:
        """Return the runs of each setup with its seeds, making those that are not yet known."""

        def name(setup: Setup, seed: int) -> str:
            return f"{rows.name} {seed} {setup.key}"

        tasks = [Task(seed, setup, rows) for setup, seeds in wanted for seed in seeds]
        tasks.sort(key=lambda task: task.seed)  # The runs of one seed share a float64 model.
        named = {name(task.setup, task.seed): task for task in tasks}
        if missing := {key: task for key, task in named.items() if key not in self._runs}:
            self._runs |= self._runner.run(missing, _PROGRESS_TITLES[rows])
        return [[self._runs[name(setup, seed)] for seed in seeds] for setup, seeds in wanted]


def _mean_score(runs: Sequence[Run]) -> float:
    """Return the mean score of some runs, which is minus infinity if any of them failed."""
    return sum(-math.inf if run.error else run.score for run in runs) / len(runs)


@contextmanager
def evaluating(
    experiment: Experiment, plan: SeedPlan, tolerance: float | None, **running: Any
) -> Iterator[Evaluator]:
    """Open the evaluator of a study, with fewer seeds at most if each run is costly.

    `running` holds the options of `Runner`. The limit on seeds comes from counting multiply-adds
    and not from the clock, so that a study gives the same answer on every machine.
    """
    tolerance, work = experiment.score.tolerance(tolerance), OVERHEAD
    if model := experiment.twin(plan.first[0]).model:  # Bad parameters raise their error here.
        steps = len(experiment.X) * getattr(model, "n_iter_", 1)
        work += model.network_.weight_count * steps
    with Runner(experiment, **running) as runner:
        yield Evaluator(runner, plan.within(BUDGET / work), tolerance)

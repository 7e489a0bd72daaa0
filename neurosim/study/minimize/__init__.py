"""The cheapest datapath whose score stays near float64's."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.rounding import ROUNDING_MODES
from neurosim.hardware.chips import best_known
from neurosim.hardware.chips.resources import Resources
from neurosim.hardware.chips.targets import Target, read_target
from neurosim.learners.base import Learner
from neurosim.study.candidates import Candidate
from neurosim.study.cost import Cost, Inventory
from neurosim.study.evidence import TRUSTED_SEEDS, Allowance, Seeds
from neurosim.study.experiment import Experiment
from neurosim.study.jobs import Runner
from neurosim.study.minimize.confirmation import Judge
from neurosim.study.minimize.minimum import Answer, Minimum
from neurosim.study.minimize.search import SEARCH_SEEDS, Search, as_text
from neurosim.study.rates import candidate_rates
from neurosim.study.streams import StreamExperiment, experiment_for
from neurosim.training import parameters

DEFAULT_MODES = ("nearest_even", "floor", "stochastic")


def minimize_bits(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    tolerance: float | None = None,
    pin: Mapping[str, Any] | None = None,
    rounding: str | Iterable[str] | None = None,
    cost: Callable[[Inventory], float] | None = None,
    target: str | Target | None = None,
    tune: bool = True,
    seeds: Seeds = "auto",
    scoring: Any = None,
    test_size: float = 0.3,
    test: tuple[ArrayLike, ArrayLike | None] | None = None,
    chunk_size: int | None = None,
    pretrain: tuple[ArrayLike, ArrayLike | None] | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Minimum:
    """Search each signal's width, binary point and rounding for the cheapest datapath that does.

    The search also tries powers of two for the learning rate, and never sees some of the rows. An
    answer holds if new seeds show that its loss against float64, with the rate as set, is within
    the tolerance, and the unseen rows do not refute that. It is widened until it holds.

    Parameters
    ----------
    model : Learner
        It stays unfitted. Its ``precision`` and ``random_state`` are replaced in each run.
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its float64 twin.
    tolerance : float, optional
        How far the mean score may fall below float64's; by default as for `sweep`.
    pin : dict, optional
        Formats or word lengths that the search must keep.
    rounding : str or iterable of str, optional
        The modes that it may use; by default nearest_even, floor and stochastic.
    cost : callable, optional
        From an `Inventory` to a number; by default ``Cost()``.
    target : str, Microcontroller or FPGA, optional
        Minimise this chip's resources instead, by `estimate`. An answer that takes more of any than
        the uniform width does, by `measure` where the tools are there, gives way to that.
    tune : bool, default True
        Whether to search the learning rate. Pinning ``rate`` keeps it as set too.
    seeds : "auto", int or iterable of int, default "auto"
        "auto" adds seeds while a verdict is open. A number or a list means exactly those for the
        search, and as many new ones, but at least ten, to confirm.
    test_size : float, default 0.3
        The share of the rows that is set aside, and of the others that each seed holds out.
    test : (X, y), optional
        Rows to confirm on instead.
    scoring, chunk_size, pretrain, n_jobs, progress, scheduler, folder
        As for `sweep`.

    Returns
    -------
    Minimum
        Its `parameters` are for learning on the chip, its `precision` for that at the rate as set,
        and its `inference` for a trained model.
    """
    whole = experiment_for(model, X, y, scoring, test_size, test, chunk_size, pretrain)
    given_tolerance, tolerance = tolerance, whole.tolerance(tolerance)
    listed = (
        [rounding] if isinstance(rounding, str) else DEFAULT_MODES if rounding is None else rounding
    )
    modes = [parameters.choice("rounding", mode, ROUNDING_MODES) for mode in listed]
    if not modes or not (cost is None or callable(cost)):
        raise ValueError("rounding must hold a mode, and cost must be a function")
    if target is not None and cost is not None:
        raise ValueError("give a target or a cost, not both")
    whole.target = None if target is None else read_target(target)
    price = _on_the_chip if whole.target else cost or Cost()
    allowance = Allowance(seeds, whole)
    chosen = allowance.first
    searching, unseen = _set_aside(whole, chosen[0], test_size)
    if error := searching.baseline(chosen[0]).error:
        raise ValueError(f"in float64 too, {error}")
    pinned, blueprint = as_text(pin or {}), searching.baseline(chosen[0]).model.network_.blueprint
    blueprint.requests(pinned)  # Checks the names.
    rates = candidate_rates(searching, chosen[0]) if tune and "rate" not in pinned else []
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with Runner(searching, **running) as runner:
        shared = allowance, tolerance, price, modes, pinned, searching.work(chosen[0])
        searches = [Search(runner, purpose, *shared) for purpose in ("learning", "inference")]
        starts = [search.best_uniform() for search in searches]
        found = [
            start and search.narrow(start) for search, start in zip(searches, starts, strict=True)
        ]
        tuned = None
        if rates and starts[0] and found[0]:
            tuned = searches[0].retuned(starts[0], found[0], blueprint.learning_rate, rates)
            tuned = tuned and searches[0].narrow(tuned)
    fresh = _fresh_seeds(allowance, whole)
    with ExitStack() as stack:
        main = stack.enter_context(Runner(whole, **running))
        # Only one bar can be drawn at a time.
        hidden = running | {"progress": False}
        veto = stack.enter_context(Runner(unseen, **hidden)) if unseen else None
        judge = Judge(main, veto, fresh)
        (as_set, uniform), inference = [
            _confirm(judge, *each) for each in zip(searches, starts, found, strict=True)
        ]
        tuned = tuned and judge.cheapest(searches[0], tuned, as_set)
        tuned = judge.trimmed(searches[0], tuned) if tuned and tuned is not as_set else None
    seed, held = fresh.first[0], inference[0]
    if whole.target:
        tuned, as_set = (
            _no_worse(whole, seed, "learning", each, uniform) for each in (tuned, as_set)
        )
        held = _no_worse(whole, seed, "inference", *inference)
    best = min(filter(None, (as_set, tuned)), key=searches[0].cost, default=None)
    if best and not best.settings:
        as_set = best
    options: dict[str, Any] = dict(
        tolerance=given_tolerance, pin=pin or None, rounding=rounding and modes, cost=cost
    )
    options |= {"tune": tune, "target": target} | ({"seeds": "auto"} if allowance.is_auto else {})
    origin = whole.origin(minimize_bits, chosen, **options)
    origin.method += f" The search used {len(searching.X):,} rows, and other seeds."
    answers = [
        Answer(searches[0], best, uniform, seed),
        Answer(searches[0], as_set, uniform, seed, tuned=False),
        Answer(searches[1], held, inference[1], seed),
    ]
    for answer, kept in zip(answers, (best, as_set, held), strict=True):
        if kept and whole.target:
            answer.resources = _resources(whole, seed, answer.purpose, kept)
        if kept and whole.pretrain and answer.purpose == "learning":
            answer.adaptation = whole.adaptation(whole.trial(seed, kept.precision, **kept.settings))
    return Minimum(answers[0], answers[1], answers[2], tolerance, whole, origin)


def _on_the_chip(inventory: Inventory) -> float:
    return sum(inventory.weighed.values())


def _resources(whole: Experiment, seed: int, purpose: str, candidate: Candidate) -> Resources:
    def find() -> Resources:
        learns = purpose == "learning"
        trial = (whole.trial if learns else whole.rounded)(
            seed, candidate.precision, **candidate.settings
        )
        return best_known(trial.model, whole.target, learn=learns, route=False)

    return whole.remember(
        ("resources", purpose, repr((candidate.precision, candidate.settings))), find
    )


def _no_worse(
    whole: Experiment, seed: int, purpose: str, found: Candidate | None, uniform: Candidate | None
) -> Candidate | None:
    """Return what was found, or the uniform width if that takes less of any resource."""
    if not (found and uniform) or found is uniform:
        return found
    own, other = (_resources(whole, seed, purpose, each).weighed for each in (found, uniform))
    return uniform if any(own[name] > other[name] for name in own.keys() & other.keys()) else found


def _set_aside(whole: Experiment, seed: int, share: float) -> tuple[Experiment, Experiment | None]:
    """Return the experiment to search on, and one that scores the other rows if none does yet."""
    X, y = whole.X, whole.y
    if isinstance(whole, StreamExperiment):
        # Both are thinned copies of the stream, so that each keeps its drift and late classes.
        share = parameters.number("test_size", share, above=0, below=1)
        # Not the seed alone, with which the user may have shuffled rows sorted by class.
        aside = np.random.default_rng([seed, len(X)]).permutation(len(X)) < share * len(X)
        searching, other = (
            whole.on(
                X[rows],
                None if y is None else y[rows],
                chunk_size=min(whole.chunk_size, max(int(rows.sum()) // 2, 1)),
            )
            for rows in (~aside, aside)
        )
        return searching, None if y is not None and len(set(y[aside])) < 2 else other
    seen, unseen, labels, truth = whole.split(seed)
    veto = None if whole.test else whole.on(seen, labels, test=(unseen, truth))
    return whole.on(seen, labels), veto


def _fresh_seeds(searched: Allowance, whole: Experiment) -> Allowance:
    """Return seeds that the search did not use."""
    if searched.is_auto:
        return Allowance("auto", whole, SEARCH_SEEDS)
    count, start = max(len(searched.first), TRUSTED_SEEDS), max(searched.first) + 1
    return Allowance([(start + n) % 2**32 for n in range(count)], whole)


def _confirm(
    judge: Judge, search: Search, start: Candidate | None, found: Candidate | None
) -> tuple[Candidate | None, Candidate | None]:
    """Return the cheapest datapath that holds, and the narrowest uniform one."""
    if not (start and found):
        return None, None
    uniform = judge.uniform(search, start)
    held = judge.cheapest(search, found, uniform)
    return held and judge.trimmed(search, held), uniform

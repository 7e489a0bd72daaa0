"""The cheapest datapath whose score stays near float64's."""

from __future__ import annotations

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from numpy.typing import ArrayLike

from neurosim.learners import parameters
from neurosim.learners.base import Learner
from neurosim.numerics.rounding import ROUNDING_MODES
from neurosim.study.candidates import Candidate, attempt
from neurosim.study.cost import Cost, Inventory
from neurosim.study.experiment import Experiment, read_seeds
from neurosim.study.jobs import Runner
from neurosim.study.minimum import Answer, Minimum
from neurosim.study.search import WORD_LENGTHS, Search, as_text

DEFAULT_MODES = ("nearest_even", "floor", "stochastic")
CONFIRMING_SEEDS = 10


def minimize_bits(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    tolerance: float = 0.01,
    pin: Mapping[str, Any] | None = None,
    rounding: str | Iterable[str] | None = None,
    cost: Callable[[Inventory], float] | None = None,
    seeds: int | Iterable[int] = 5,
    scoring: Any = None,
    test_size: float = 0.3,
    test: tuple[ArrayLike, ArrayLike | None] | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Minimum:
    """Search each signal's width, binary point and rounding for the cheapest datapath that does.

    Some rows are set aside first. The search never sees them, and its answer is confirmed on them
    with new seeds, and widened until it holds.

    Parameters
    ----------
    model : Learner
        It stays unfitted. Its ``precision`` and ``random_state`` are replaced in each run.
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its float64 twin.
    tolerance : float, default 0.01
        How far the mean score may fall below float64's.
    pin : dict, optional
        Formats or word lengths that the search must keep.
    rounding : str or iterable of str, optional
        The modes that it may use; by default nearest_even, floor and stochastic.
    cost : callable, optional
        From an `Inventory` to a number; by default ``Cost()``.
    seeds : int or iterable of int, default 5
        Those on which each candidate is trained.
    test_size : float, default 0.3
        The share of the rows that is set aside, and of the others that each seed holds out.
    test : (X, y), optional
        Rows to confirm on instead.
    scoring, n_jobs, progress, scheduler, folder
        As for `sweep`.

    Returns
    -------
    Minimum
        Its `precision` is for learning on the chip, and its `inference` for a trained model.
    """
    whole = Experiment(model, X, y, scoring=scoring, test_size=test_size, test=test)
    tolerance, chosen = parameters.number("tolerance", tolerance, least=0), read_seeds(seeds)
    listed = (
        [rounding] if isinstance(rounding, str) else DEFAULT_MODES if rounding is None else rounding
    )
    modes = [parameters.choice("rounding", mode, ROUNDING_MODES) for mode in listed]
    if not modes or not (cost is None or callable(cost)):
        raise ValueError("rounding must hold a mode, and cost must be a function")
    seen, unseen, labels, truth = whole.split(chosen[0])
    searching = Experiment(model, seen, labels, scoring=scoring, test_size=test_size)
    confirming = Experiment(model, seen, labels, scoring=scoring, test=(unseen, truth))
    if error := searching.baseline(chosen[0]).error:
        raise ValueError(f"in float64 too, {error}")
    pinned = as_text(pin or {})
    searching.baseline(chosen[0]).model.network_.blueprint.requests(pinned)  # Checks the names.
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with Runner(searching, **running) as runner:
        searches = [
            Search(runner, purpose, chosen, tolerance, cost or Cost(), modes, pinned)
            for purpose in ("learning", "inference")
        ]
        starts = [search.best_uniform() for search in searches]
        found = [
            start and search.narrow(start) for search, start in zip(searches, starts, strict=True)
        ]
    fresh = (seed % 2**32 for seed in itertools.count(max(chosen) + 1))
    with Runner(confirming, **running) as runner:
        learning, inference = [
            _confirm(runner, *each, fresh) for each in zip(searches, starts, found, strict=True)
        ]
    options = dict(tolerance=tolerance, pin=pin or None, rounding=rounding and modes, cost=cost)
    origin = whole.origin(minimize_bits, chosen, **options)
    origin.method = (
        f"The score is {whole.score_name}{' against the float64 twin' * (y is None)}. The search "
        f"used {len(seen):,} rows, and its answers were confirmed on {len(unseen):,} others."
    )
    return Minimum(learning, inference, tolerance, whole, origin)


def _confirm(
    runner: Runner,
    search: Search,
    start: Candidate | None,
    found: Candidate | None,
    fresh: Iterator[int],
) -> Answer:
    """Return the cheapest of the answer's widenings, or of the uniform widths, that holds."""
    overflowed: Counter[str] = Counter()

    def first_that_holds(
        precisions: Iterable[dict[str, str]],
    ) -> tuple[Candidate, list[int]] | None:
        for precision in precisions:
            seeds = list(itertools.islice(fresh, CONFIRMING_SEEDS))
            tried = attempt(runner, precision, seeds, "Confirming", search.purpose, costed=True)
            overflows = tried.counts("overflows").keys() - search.pin.keys()
            overflowed.update(overflows)
            if tried.loss + tried.doubt <= search.tolerance and not overflows:
                return tried, seeds
        return None

    narrowed = uniform = None
    if start and found:
        narrowed = first_that_holds(search.widened(found, overflowed))
        widths = [search.uniform(bits) for bits in WORD_LENGTHS]
        uniform = first_that_holds(widths[widths.index(start.precision) :])
    held = min(
        filter(None, (narrowed, uniform)), key=lambda pair: search.cost(pair[0]), default=None
    )
    return Answer(search, held, uniform and uniform[0])

"""`minimize_bits`, which finds the cheapest format for each signal that keeps the score."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import Format, parse_format
from neurosim.formats.rounding import ROUNDING_MODES
from neurosim.hardware.chips.targets import FPGA, Target, read_target
from neurosim.learners.base import Learner
from neurosim.study import tuning
from neurosim.study.candidates import mean
from neurosim.study.context import Context
from neurosim.study.cost import Cost, Inventory
from neurosim.study.evaluator import Evaluator, evaluating
from neurosim.study.evidence import TRUSTED_SEEDS, SeedPlan, Seeds
from neurosim.study.experiment import Experiment, Rows
from neurosim.study.inputs import OtherRows
from neurosim.study.minimize.answer import Answer, SearchResult, resources_of
from neurosim.study.minimize.confirmation import Confirmer
from neurosim.study.minimize.minimum import CostUnit, Minimum
from neurosim.study.minimize.search import SEARCH_SEEDS, Search
from neurosim.study.result import origin_of
from neurosim.study.runs import INFERENCE, LEARNING, Setup
from neurosim.study.scores import Scoring
from neurosim.study.staging import experiment_of
from neurosim.training import parameters

DEFAULT_MODES = ("nearest_even", "floor", "stochastic")
"""The rounding modes that the search may use, unless the user names others."""


def minimize_bits(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    window: int | None = None,
    hop: int | None = None,
    taps: int | None = None,
    normal: Hashable = None,
    tolerance: float | None = None,
    pin: Mapping[str, int | str | Format] | None = None,
    rounding: str | Iterable[str] | None = None,
    cost: Callable[[Inventory], float] | None = None,
    target: str | Target | None = None,
    tune: bool = True,
    seeds: Seeds = "auto",
    scoring: Scoring = None,
    test_size: float = 0.3,
    test: OtherRows | None = None,
    chunk_size: int | None = None,
    pretrain: OtherRows | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Minimum:
    """Find the cheapest word length, binary point and rounding mode for each signal.

    The answer must score within `tolerance` of float64. It is confirmed with seeds that the search
    did not use, and checked on rows that the search never saw. The search also tries powers of two
    for the learning rate, while float64 keeps the rate that you set.

    Parameters
    ----------
    model : Learner
        The learner to study. It stays unfitted. Each run trains a copy, with its own ``precision``
        and ``random_state``.
    X : array_like of shape (samples, features)
        The samples, one in each row.
    y : array_like of shape (samples,), optional
        The label or target of each row. Without `y`, a clusterer is scored by how well it matches
        the same clusterer in float64.
    groups, window, hop, taps, normal
        These describe the rows, and have the same meaning as in `sweep`.
    tolerance : float, optional
        How far the mean score may fall below float64's. The default is 0.01, which is one
        percentage point of accuracy, or 0.5 dB for a regressor.
    pin : dict, optional
        Formats or word lengths, by signal, that the search must not change.
    rounding : str or iterable of str, optional
        The rounding modes that the search may use. The default is nearest_even, floor and
        stochastic.
    cost : callable, optional
        The function to minimise. It takes the `Inventory` of a datapath, and returns a number. The
        default is ``Cost()``.
    target : str, Microcontroller or FPGA, optional
        A chip whose resources are minimised in place of a `cost`. If the formats that are found
        take more of any resource than a single word length does, that word length is the answer.
    tune : bool, default True
        Whether the search may change the learning rate. Pinning the signal ``rate`` also keeps the
        rate as you set it.
    seeds : "auto", int or iterable of int, default "auto"
        "auto" adds seeds while a verdict is undecided. With a number or a list, the search uses
        exactly those seeds, and as many new ones, but at least ten, confirm the answer.
    test_size : float, default 0.3
        The share of each class, or of the groups, that each seed holds out for scoring.
    test : (X, y) or (X, y, groups), optional
        Separate rows on which the answers are confirmed.
    scoring, chunk_size, pretrain
        These say how models are trained and scored, and have the same meaning as in `sweep`.
    n_jobs, progress, scheduler, folder
        These say where the runs are made and kept, and have the same meaning as in `sweep`.

    Returns
    -------
    Minimum
        Print it to read the answers. Its `parameters` are for learning on the chip, its `precision`
        is for learning at your own rate, and its `inference` is for a model that only predicts.
    """
    rows: Any = dict(window=window, hop=hop, taps=taps, chunk_size=chunk_size, pretrain=pretrain)
    judging: Any = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    experiment = experiment_of(model, X, y, groups, **rows, **judging)
    modes, pinned, plan = _read_modes(rounding), _read_pins(pin or {}), SeedPlan(seeds)
    if not (cost is None or callable(cost)):
        raise ValueError("cost must be a function of an inventory, such as ns.Cost()")
    if target is not None and cost is not None:
        raise ValueError("give a target or a cost, not both: a target has a cost of its own")
    experiment.target = None if target is None else read_target(target)
    if cost is None:
        price: Callable[[Inventory], float] = _chip_cost if experiment.target else Cost()
    else:
        price = cost
    twin = experiment.twin(plan.first[0])
    if twin.error:
        raise ValueError(f"no format can be judged, because in float64 too, {twin.error}")
    if experiment.groups is not None or experiment.is_ordered:
        experiment.on(Rows.SEARCHING).split(0)  # Raises an error if too few rows are left.
    blueprint = twin.model.network_.blueprint
    blueprint.requests(pinned)  # Raises an error for an unknown signal.
    running = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with evaluating(experiment, plan, tolerance, **running) as evaluator:
        fresh = _fresh_seeds(evaluator.plan)
        learner, predictor = (
            Confirmer(evaluator, fresh, Search(evaluator, purpose, price, modes, pinned, blueprint))
            for purpose in (LEARNING, INFERENCE)
        )
        learning = as_set = _cheapest_as_set(experiment, learner)
        inference = _cheapest_as_set(experiment, predictor)
        if parameters.flag("tune", tune) and "rate" not in pinned and as_set.confirmed:
            learning = _with_best_rate(evaluator, learner, as_set)
        context = Context.of(evaluator, tune)
        answers = (
            Answer(experiment, learner.search, learning),
            Answer(experiment, learner.search, as_set),
            Answer(experiment, predictor.search, inference),
        )
    options = dict(tolerance=tolerance, pin=pin or None, rounding=rounding and modes, cost=cost)
    origin = origin_of(minimize_bits, evaluator, tune=tune, target=target, **options)
    origin.seeds = max((answer.seeds for answer in answers), key=len)
    origin.method += (
        " The scores of the answers come from seeds that the search did not use, and some rows "
        "were kept from the search to check the answers."
    )
    return Minimum(*answers, context, experiment, origin, _cost_unit(price, experiment.target))


def _cost_unit(price: Callable[[Inventory], float], chip: Target | None) -> CostUnit:
    """Return the unit in which the cost is counted."""
    if isinstance(chip, FPGA):
        meaning = (
            "its LUTs, with block RAMs and DSP blocks counted as their share of the chip's LUTs"
        )
        return CostUnit("LUT equivalents", meaning)
    if chip:
        meaning = "the sum of its bytes of RAM, its bytes of flash and its instructions per step"
        return CostUnit("bytes plus instructions", meaning)
    if isinstance(price, Cost) and price.memory_bit == 1:
        meaning = (
            "its bits of memory, plus its adders, multipliers and random generators, each counted "
            "as the bits of memory that would take as much hardware"
        )
        return CostUnit("bit equivalents", meaning)
    return CostUnit("cost units", "what your cost function gives for it")


def _cheapest_as_set(experiment: Experiment, confirmer: Confirmer) -> SearchResult:
    """Return the cheapest datapath that is confirmed with the user's own learning rate."""
    uniform, holds = confirmer.uniform()
    if not holds:
        return SearchResult(None, uniform)
    found = confirmer.search.narrow(replace(uniform.setup, measure=None))
    return _unless_worse_on_chip(
        experiment, SearchResult(confirmer.cheapest(found.setup, uniform), uniform)
    )


def _with_best_rate(
    evaluator: Evaluator, confirmer: Confirmer, as_set: SearchResult
) -> SearchResult:
    """Return a cheaper datapath at another learning rate, or else the result `as_set`."""
    experiment, rate = evaluator.experiment, tuning.rate_of(evaluator, Setup())
    factors = experiment.model.rate_factors
    if not (rate and factors and as_set.confirmed and experiment.y is not None):
        return as_set
    start = Setup(as_set.uniform.setup.precision)
    # Try the powers of two from half the learner's lowest factor to twice its highest.
    octaves = range(round(math.log2(min(factors))) - 1, round(math.log2(max(factors))) + 2)
    rates = [tuning.times(rate, 2.0**octave) for octave in octaves]
    if not (found := confirmer.search.retuned(start, as_set.confirmed.formats, rate, rates)):
        return as_set
    confirmed = confirmer.cheapest(confirmer.search.narrow(found).setup, as_set.confirmed)
    confirmed = _unless_worse_on_chip(experiment, as_set._replace(confirmed=confirmed)).confirmed
    if not confirmed or confirmer.search.cost(confirmed.setup) >= confirmer.search.cost(
        as_set.confirmed.setup
    ):
        return as_set
    # The other rate may be better in float64 too, which the user should know.
    seeds = [run.seed for run in confirmed.runs]
    [twins] = evaluator.runs([Setup(own=confirmed.setup.own)], seeds, Rows.JUDGING)
    return SearchResult(confirmed, as_set.uniform, mean(run.score for run in twins))


def _chip_cost(inventory: Inventory) -> float:
    """Return the cost of a datapath on the study's chip: the sum of its weighed resources."""
    return sum(inventory.weighed.values())


def _unless_worse_on_chip(experiment: Experiment, outcome: SearchResult) -> SearchResult:
    """Fall back on the single word length if that takes less of any resource of the chip."""
    if not (experiment.target and outcome.confirmed) or outcome.confirmed is outcome.uniform:
        return outcome
    own, other = (
        resources_of(experiment, each).weighed for each in (outcome.confirmed, outcome.uniform)
    )
    is_worse = any(own[name] > other[name] for name in own.keys() & other.keys())
    return outcome._replace(confirmed=outcome.uniform) if is_worse else outcome


def _fresh_seeds(searched: SeedPlan) -> SeedPlan:
    """Return the seeds that confirm an answer, none of which the search uses."""
    if searched.is_auto:
        return SeedPlan("auto", start=SEARCH_SEEDS).within(searched.most)
    count, start = max(len(searched.first), TRUSTED_SEEDS), max(searched.first) + 1
    return SeedPlan([(start + n) % 2**32 for n in range(count)])


def _read_modes(rounding: str | Iterable[str] | None) -> list[str]:
    """Check the argument ``rounding``, and return it as a list."""
    if rounding is None:
        return list(DEFAULT_MODES)
    if not (listed := [rounding] if isinstance(rounding, str) else list(rounding)):
        raise ValueError("rounding is empty: give at least one mode, such as nearest_even")
    return [parameters.choice("rounding", mode, ROUNDING_MODES) for mode in listed]


def _read_pins(pin: Mapping[str, int | str | Format]) -> dict[str, str]:
    """Check the argument ``pin``, and return its formats as text."""
    texts = {name: str(pinned) for name, pinned in pin.items()}
    for name, text in texts.items():
        is_word_length = text.partition(":")[0].isdecimal()
        if not is_word_length and not isinstance(parse_format(text), Fixed):
            raise ValueError(
                f"the search is in fixed point, so {name} cannot be pinned to {text}: give a word "
                "length such as 8, or a format such as s8/6"
            )
    return texts

"""The cheapest datapath whose score stays near float64's."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import parse_format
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
from neurosim.study.minimize.answer import Answer, Outcome, resources_of
from neurosim.study.minimize.confirmation import Judge
from neurosim.study.minimize.minimum import Minimum
from neurosim.study.minimize.search import SEARCH_SEEDS, Search
from neurosim.study.result import origin_of
from neurosim.study.runs import INFERENCE, LEARNING, Setup
from neurosim.study.staging import experiment_of
from neurosim.training import parameters

DEFAULT_MODES = ("nearest_even", "floor", "stochastic")


def minimize_bits(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    window: int | None = None,
    hop: int | None = None,
    taps: int | None = None,
    normal: Any = None,
    tolerance: float | None = None,
    pin: Mapping[str, Any] | None = None,
    rounding: str | Iterable[str] | None = None,
    cost: Callable[[Inventory], float] | None = None,
    target: str | Target | None = None,
    tune: bool = True,
    seeds: Seeds = "auto",
    scoring: Any = None,
    test_size: float = 0.3,
    test: OtherRows | None = None,
    chunk_size: int | None = None,
    pretrain: OtherRows | None = None,
    n_jobs: int | None = -1,
    progress: bool = False,
    scheduler: str | None = None,
    folder: str | os.PathLike | None = None,
) -> Minimum:
    """Search each signal's width, binary point and rounding for the cheapest datapath that does.

    The search never sees some of the rows. An answer holds if new seeds show that its loss against
    float64 is within the tolerance, and the unseen rows do not refute that. The search also tries
    powers of two for the learning rate, while float64 keeps the rate as set.

    Parameters
    ----------
    model : Learner
        It stays unfitted. Its ``precision`` and ``random_state`` are replaced in each run.
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its float64 twin.
    groups, window, hop, taps, normal
        As for `sweep`.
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
        The share of each class, or of the groups, that a seed holds out.
    test : (X, y) or (X, y, groups), optional
        Rows to confirm on instead.
    scoring, chunk_size, pretrain, n_jobs, progress, scheduler, folder
        As for `sweep`.

    Returns
    -------
    Minimum
        Its `parameters` are for learning on the chip, its `precision` for that at the rate as set,
        and its `inference` for a trained model.
    """
    rows: Any = dict(window=window, hop=hop, taps=taps, chunk_size=chunk_size, pretrain=pretrain)
    judging: Any = dict(scoring=scoring, test_size=test_size, test=test, normal=normal)
    experiment = experiment_of(model, X, y, groups, **rows, **judging)
    modes, pinned, plan = _read_modes(rounding), _read_pins(pin or {}), SeedPlan(seeds)
    if not (cost is None or callable(cost)):
        raise ValueError("cost must be a function of an inventory, such as ns.Cost()")
    if target is not None and cost is not None:
        raise ValueError("give a target or a cost, not both")
    experiment.target = None if target is None else read_target(target)
    price = _on_the_chip if experiment.target else cost or Cost()
    if (twin := experiment.twin(plan.first[0])).error:
        raise ValueError(f"in float64 too, {twin.error}")
    if experiment.groups is not None or experiment.is_ordered:
        experiment.on(Rows.SEARCHING).split(0)  # Says so if too few rows are left to search on.
    blueprint = twin.model.network_.blueprint
    blueprint.requests(pinned)  # Checks the names.
    running: Any = dict(n_jobs=n_jobs, progress=progress, scheduler=scheduler, folder=folder)
    with evaluating(experiment, plan, tolerance, **running) as evaluator:
        fresh = _fresh_seeds(evaluator.plan)
        learner, predictor = (
            Judge(evaluator, fresh, Search(evaluator, purpose, price, modes, pinned, blueprint))
            for purpose in (LEARNING, INFERENCE)
        )
        as_set, inference = _minimum(experiment, learner), _minimum(experiment, predictor)
        learning = as_set
        if parameters.flag("tune", tune) and "rate" not in pinned and as_set.held:
            learning = _with_best_rate(evaluator, learner, as_set)
        context = Context.of(evaluator, tune)
        answers = [
            Answer(experiment, learner.search, learning),
            Answer(experiment, learner.search, as_set),
            Answer(experiment, predictor.search, inference),
        ]
    options = dict(tolerance=tolerance, pin=pin or None, rounding=rounding and modes, cost=cost)
    origin = origin_of(minimize_bits, evaluator, tune=tune, target=target, **options)
    origin.seeds = max((answer.seeds for answer in answers), key=len)
    origin.method += " The search itself used other seeds, and never saw some of the rows."
    return Minimum(answers, context, experiment, origin, _unit(price, experiment.target))


def _unit(price: Callable[[Inventory], float], chip: Target | None) -> str:
    """Return what the cost is counted in."""
    if chip:
        return "LUTs or their equal" if isinstance(chip, FPGA) else "bytes plus instructions"
    is_usual = isinstance(price, Cost) and price.memory_bit == 1
    return "memory bits or their equal" if is_usual else "units of your cost function"


def _minimum(experiment: Experiment, judge: Judge) -> Outcome:
    """Return the cheapest datapath that holds with the settings as given."""
    uniform, holds = judge.uniform()
    if not holds:
        return Outcome(None, uniform)
    found = judge.search.narrow(replace(uniform.setup, measure=None))
    return _no_worse(experiment, Outcome(judge.cheapest(found.setup, uniform), uniform))


def _with_best_rate(evaluator: Evaluator, judge: Judge, as_set: Outcome) -> Outcome:
    """Return a cheaper datapath at another rate, if one reaches the score of float64 as set."""
    experiment, rate = evaluator.experiment, tuning.rate_of(evaluator, Setup())
    factors = experiment.model.rate_factors
    if not (rate and factors and as_set.held and experiment.y is not None):
        return as_set
    start = Setup(as_set.uniform.setup.precision)
    octaves = range(round(math.log2(min(factors))) - 1, round(math.log2(max(factors))) + 2)
    rates = [tuning.times(rate, 2.0**octave) for octave in octaves]
    if not (found := judge.search.retuned(start, as_set.held.formats, rate, rates)):
        return as_set
    held = judge.cheapest(judge.search.narrow(found).setup, as_set.held)
    held = _no_worse(experiment, as_set._replace(held=held)).held
    if not held or judge.search.cost(held.setup) >= judge.search.cost(as_set.held.setup):
        return as_set
    # The other rate may be better in float64 too, which the user should know.
    seeds = [run.seed for run in held.runs]
    [twins] = evaluator.runs([Setup(own=held.setup.own)], seeds, Rows.JUDGING)
    return Outcome(held, as_set.uniform, mean(run.score for run in twins))


def _on_the_chip(inventory: Inventory) -> float:
    return sum(inventory.weighed.values())


def _no_worse(experiment: Experiment, outcome: Outcome) -> Outcome:
    """Fall back on the uniform width, if that takes less of any resource of the chip."""
    if not (experiment.target and outcome.held) or outcome.held is outcome.uniform:
        return outcome
    own, other = (
        resources_of(experiment, each).weighed for each in (outcome.held, outcome.uniform)
    )
    is_worse = any(own[name] > other[name] for name in own.keys() & other.keys())
    return outcome._replace(held=outcome.uniform) if is_worse else outcome


def _fresh_seeds(searched: SeedPlan) -> SeedPlan:
    """Return seeds that the search does not use."""
    if searched.is_auto:
        return SeedPlan("auto", start=SEARCH_SEEDS).within(searched.most)
    count, start = max(len(searched.first), TRUSTED_SEEDS), max(searched.first) + 1
    return SeedPlan([(start + n) % 2**32 for n in range(count)])


def _read_modes(rounding: str | Iterable[str] | None) -> list[str]:
    if rounding is None:
        return list(DEFAULT_MODES)
    if not (listed := [rounding] if isinstance(rounding, str) else list(rounding)):
        raise ValueError("rounding must hold a mode")
    return [parameters.choice("rounding", mode, ROUNDING_MODES) for mode in listed]


def _read_pins(pin: Mapping[str, Any]) -> dict[str, str]:
    """Return pinned formats as text, refusing floats."""
    texts = {name: str(form) for name, form in pin.items()}
    for name, text in texts.items():
        if not text.partition(":")[0].isdecimal() and not isinstance(parse_format(text), Fixed):
            raise ValueError(f"the search is in fixed point, so {name} cannot be pinned to {text}")
    return texts

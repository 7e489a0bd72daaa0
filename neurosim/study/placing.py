"""Turning a word length into explicit formats, so that every seed runs the same datapath.

``fit`` places open binary points anew for each seed. A study that judged that procedure could
print the formats of one seed only, and those may score far worse than the mean.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import parse_format
from neurosim.formats.precision import STORED_SIGNALS, Request, any_fixed
from neurosim.network.blueprint import Blueprint
from neurosim.study.evaluator import CHOOSING_SEEDS, Evaluator
from neurosim.study.experiment import Rows
from neurosim.study.runs import Setup
from neurosim.training.narrowing import may_narrow

MOST_MOVES = 3
"""How often the point of narrow weights may move on to a neighbour that scores better."""


def place(evaluator: Evaluator, setups: Sequence[Setup]) -> list[Setup]:
    """Return each setup with explicit formats, which are chosen on rows that are set aside.

    One fit proposes the points. If narrow weights then lag float64, the neighbouring points
    compete with it. A precision that is explicit already, or is refused, stays as it is.
    """
    requests = [_open_signals(evaluator, setup) for setup in setups]
    placed = [replace(setup, faults={}, measure=None) for setup in setups]
    narrow = [n for n, own in enumerate(requests) if may_narrow(own.get("weight"))]
    wide = [n for n, own in enumerate(requests) if own and n not in narrow]
    # The proposal for narrow weights takes several fits and is only a start, so few rows will do.
    for numbers, rows in (narrow, Rows.SCREENING), (wide, Rows.CHOOSING):
        proposals = evaluator.runs([placed[n] for n in numbers], CHOOSING_SEEDS[:1], rows)
        for n, [run] in zip(numbers, proposals, strict=True):
            if not run.formats:  # The rows that are set aside may be too few to train on.
                [[run]] = evaluator.runs([placed[n]], CHOOSING_SEEDS[:1], Rows.JUDGING)
            if run.formats:
                placed[n] = placed[n].at({k: v for k, v in run.formats.items() if k in requests[n]})
            elif n in narrow:
                requests[n] = {}
    moving = [n for n in narrow if requests[n]]
    for _ in range(MOST_MOVES):
        keeping_up = evaluator.keep_up([placed[n] for n in moving])
        lagging = [n for n, keeps_up in zip(moving, keeping_up, strict=True) if not keeps_up]
        winners = evaluator.best_of([_neighbourhood(placed[n], requests[n]) for n in lagging])
        moved = {n: won for n, won in zip(lagging, winners, strict=True) if won != placed[n]}
        placed, moving = [moved.get(n, setup) for n, setup in enumerate(placed)], list(moved)
    return [setup.at(own.precision) for setup, own in zip(setups, placed, strict=True)]


def blueprint_of(evaluator: Evaluator, setup: Setup) -> Blueprint | None:
    """Return the parts of a setup's model; None if not even a few rows can be trained on."""
    experiment = evaluator.experiment.with_model(setup.learner, setup.settings)
    seed = evaluator.plan.first[0]
    model = experiment.untrained(seed).model or experiment.twin(seed).model
    return None if model is None else model.network_.blueprint


def _open_signals(evaluator: Evaluator, setup: Setup) -> dict[str, Request | None]:
    """Return the signals to spell out, with their requests; none if no format depends on data."""
    if setup.precision is None or (blueprint := blueprint_of(evaluator, setup)) is None:
        return {}
    try:
        requests = blueprint.requests(setup.precision)
    except PrecisionError:
        return {}
    stored = {*STORED_SIGNALS, *blueprint.stored} & set(blueprint.signals)
    is_open = stored - requests.keys() or any(each.open_point for each in requests.values())
    return dict.fromkeys(stored) | requests if any_fixed(requests) and is_open else {}


def _neighbourhood(setup: Setup, requests: dict[str, Request | None]) -> list[Setup]:
    """Return a setup, and those whose weights have twice its range, or half of it."""
    formats: Any = setup.precision
    request, bias = requests["weight"], requests.get("bias")
    moved = ["weight", "bias"] if bias and bias.open_point else ["weight"]
    options = [formats | {name: _shifted(formats[name], by) for name in moved} for by in (-1, 1)]
    if request and request.open_sign and bias is None and formats["weight"].startswith("s"):
        # Prototypes seldom need their sign, whose bit may buy finer steps.
        options.append(formats | {"weight": _shifted(f"u{formats['weight'][1:]}", 1)})
    return [setup, *map(setup.at, options)]


def _shifted(text: str, places: int) -> str:
    form = parse_format(text)
    assert isinstance(form, Fixed)
    return str(replace(form, frac_bits=form.point + places))

"""Turning a word length into explicit formats, so that every seed runs the same datapath.

``fit`` places open binary points anew for each seed. A study that judged that procedure could
print the formats of one seed only, and those may score far worse than the mean.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside, role_of
from neurosim.formats.parse import parse_format
from neurosim.formats.precision import Request, any_fixed, naming_only
from neurosim.network.blueprint import Blueprint
from neurosim.study.evaluator import CHOOSING_SEEDS, Evaluator
from neurosim.study.experiment import Rows
from neurosim.study.runs import Setup
from neurosim.study.signals import by_signal, table_signals
from neurosim.training.narrowing import may_narrow

MOST_MOVES = 3
"""How often the point of narrow weights may move on to a neighbour that scores better."""


class _Open(NamedTuple):
    """A setup's parts, and the signals to spell out, each with its request if it has one."""

    blueprint: Blueprint
    requests: dict[str, Request | None]

    @property
    def narrow_tables(self) -> list[str]:
        """The learned tables whose points may trade range for finer steps."""
        return [n for n in table_signals(self.blueprint) if may_narrow(self.requests.get(n))]


def place(evaluator: Evaluator, setups: Sequence[Setup]) -> list[Setup]:
    """Return each setup with explicit formats, which are chosen on rows that are set aside.

    One fit proposes the points. If narrow weights then lag float64, the neighbouring points
    compete with it. A precision that is explicit already, or is refused, stays as it is.
    """
    opened = [_open_signals(evaluator, setup) for setup in setups]
    placed = [replace(setup, faults={}, measure=None) for setup in setups]
    narrow = [n for n, own in enumerate(opened) if own and own.narrow_tables]
    wide = [n for n, own in enumerate(opened) if own and not own.narrow_tables]
    moving = list(narrow)
    # The proposal for narrow weights takes several fits and is only a start, so few rows will do.
    for numbers, rows in (narrow, Rows.SCREENING), (wide, Rows.CHOOSING):
        proposals = evaluator.runs([placed[n] for n in numbers], CHOOSING_SEEDS[:1], rows)
        for n, [run] in zip(numbers, proposals, strict=True):
            if not run.formats:  # The rows that are set aside may be too few to train on.
                [[run]] = evaluator.runs([placed[n]], CHOOSING_SEEDS[:1], Rows.JUDGING)
            if run.formats and (own := opened[n]):
                formats = {name: text for name, text in run.formats.items() if name in own.requests}
                placed[n] = placed[n].at(naming_only(formats, own.blueprint.signals))
            elif n in moving:
                moving.remove(n)
    for _ in range(MOST_MOVES):
        keeping_up = evaluator.keep_up([placed[n] for n in moving])
        lagging = [n for n, keeps_up in zip(moving, keeping_up, strict=True) if not keeps_up]
        winners = evaluator.best_of([_neighbourhood(placed[n], opened[n]) for n in lagging])
        moved = {n: won for n, won in zip(lagging, winners, strict=True) if won != placed[n]}
        placed, moving = [moved.get(n, setup) for n, setup in enumerate(placed)], list(moved)
    return [setup.at(own.precision) for setup, own in zip(setups, placed, strict=True)]


def blueprint_of(evaluator: Evaluator, setup: Setup) -> Blueprint | None:
    """Return the parts of a setup's model; None if not even a few rows can be trained on."""
    experiment = evaluator.experiment.with_model(setup.learner, setup.settings)
    seed = evaluator.plan.first[0]
    model = experiment.untrained(seed).model or experiment.twin(seed).model
    return None if model is None else model.network_.blueprint


def _open_signals(evaluator: Evaluator, setup: Setup) -> _Open | None:
    """Return the signals to spell out; None if no format depends on the data."""
    if setup.precision is None or (blueprint := blueprint_of(evaluator, setup)) is None:
        return None
    try:
        requests = blueprint.requests(setup.precision)
    except PrecisionError:
        return None
    stored = {*blueprint.word_signals, *blueprint.stored} & set(blueprint.signals)
    is_open = stored - requests.keys() or any(each.open_point for each in requests.values())
    if not (any_fixed(requests) and is_open):
        return None
    return _Open(blueprint, dict.fromkeys(stored) | requests)


def _neighbourhood(setup: Setup, opened: Any) -> list[Setup]:
    """Return a setup, and those whose narrow tables all have twice its range, or half of it."""
    assert isinstance(setup.precision, dict)
    formats, requests, tables = by_signal(setup.precision), opened.requests, opened.narrow_tables
    biases = {beside(name, "bias") for name in tables if role_of(name) == "weight"}
    biases = {name for name in biases if requests.get(name)}
    moved = [*tables, *(name for name in biases if requests[name].open_point)]
    changes = [{name: _shifted(formats[name], by) for name in moved} for by in (-1, 1)]
    signed = [name for name in tables if requests[name].open_sign and formats[name][0] == "s"]
    if signed and not biases:  # Prototypes seldom need their sign, whose bit may buy finer steps.
        changes.append({name: _shifted(f"u{formats[name][1:]}", 1) for name in signed})
    options = [naming_only(formats | change, opened.blueprint.signals) for change in changes]
    return [setup, *map(setup.at, options)]


def _shifted(text: str, places: int) -> str:
    form = parse_format(text)
    assert isinstance(form, Fixed)
    return str(replace(form, frac_bits=form.point + places))

"""Turning a word length into explicit formats, so that every seed runs the same datapath.

A plain word length leaves the binary points open, and ``fit`` places them anew for each seed. A
study that left this to ``fit`` could print the formats of one seed only, and those might score far
worse than the mean that it reports.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from neurosim.errors import PrecisionError
from neurosim.formats.names import beside, role_of
from neurosim.formats.precision import Request, any_fixed, naming_only
from neurosim.network.blueprint import Blueprint
from neurosim.study.evaluator import CHOOSING_SEEDS, Evaluator
from neurosim.study.experiment import Rows
from neurosim.study.runs import Setup
from neurosim.study.signals import as_fixed, by_signal, table_signals
from neurosim.training.narrowing import may_narrow

MOST_MOVES = 3
"""How many times the binary point of narrow weights may move by one place to score better."""


class _OpenPoints(NamedTuple):
    """The signals of a setup that need explicit formats.

    Attributes
    ----------
    blueprint : Blueprint
        The parts of the setup's model.
    requests : dict
        What the precision asks for each of those signals, or None if it does not name the signal.
    """

    blueprint: Blueprint
    requests: dict[str, Request | None]

    @property
    def narrow_tables(self) -> list[str]:
        """The weight tables that are so short that less range and finer steps may score better."""
        return [n for n in table_signals(self.blueprint) if may_narrow(self.requests.get(n))]


def place(evaluator: Evaluator, setups: Sequence[Setup]) -> list[Setup]:
    """Return each setup with explicit formats, which are chosen on the rows that are set aside.

    One fit proposes the binary points. If narrow weights then score below float64, the
    neighbouring points are tried too. A precision that is explicit or invalid stays as it is.
    """
    placed = [replace(setup, faults={}, measure=None) for setup in setups]
    opened = {n: own for n, setup in enumerate(setups) if (own := _open_points(evaluator, setup))}
    narrow = [n for n, own in opened.items() if own.narrow_tables]
    wide = [n for n, own in opened.items() if not own.narrow_tables]
    moving = []
    # The proposal for narrow weights takes several fits and is only a start, so few rows will do.
    for numbers, rows in (narrow, Rows.SCREENING), (wide, Rows.CHOOSING):
        proposals = evaluator.runs([placed[n] for n in numbers], CHOOSING_SEEDS[:1], rows)
        for n, [run] in zip(numbers, proposals, strict=True):
            if not run.formats:  # Without the rows that are set aside, too few may be left.
                [[run]] = evaluator.runs([placed[n]], CHOOSING_SEEDS[:1], Rows.JUDGING)
            if not run.formats:
                continue
            blueprint, requests = opened[n]
            formats = {name: text for name, text in run.formats.items() if name in requests}
            placed[n] = placed[n].at(naming_only(formats, blueprint.signals))
            if n in narrow:
                moving.append(n)
    for _ in range(MOST_MOVES):
        keeping_up = evaluator.keep_up([placed[n] for n in moving])
        lagging = [n for n, keeps_up in zip(moving, keeping_up, strict=True) if not keeps_up]
        winners = evaluator.best_of([_neighbourhood(placed[n], opened[n]) for n in lagging])
        moving = []
        for n, winner in zip(lagging, winners, strict=True):
            if winner != placed[n]:
                placed[n] = winner
                moving.append(n)
    return [setup.at(own.precision) for setup, own in zip(setups, placed, strict=True)]


def blueprint_of(evaluator: Evaluator, setup: Setup) -> Blueprint | None:
    """Return the parts of a setup's model, or None if the model cannot be built from the data."""
    experiment = evaluator.experiment.with_model(setup.learner, setup.settings)
    seed = evaluator.plan.first[0]
    model = experiment.untrained(seed).model or experiment.twin(seed).model
    return None if model is None else model.network_.blueprint


def _open_points(evaluator: Evaluator, setup: Setup) -> _OpenPoints | None:
    """Return the signals that need explicit formats, or None if no format depends on the data."""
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
    return _OpenPoints(blueprint, dict.fromkeys(stored) | requests)


def _neighbourhood(setup: Setup, opened: _OpenPoints) -> list[Setup]:
    """Return a setup, and its variants whose narrow weights have twice or half the range."""
    assert isinstance(setup.precision, dict)
    formats, requests, tables = by_signal(setup.precision), opened.requests, opened.narrow_tables
    bias_names = [beside(name, "bias") for name in tables if role_of(name) == "weight"]
    biases = {name: request for name in bias_names if (request := requests.get(name))}
    moved = [*tables, *(name for name, request in biases.items() if request.open_point)]
    changes = [{name: _shifted(formats[name], by) for name in moved} for by in (-1, 1)]
    open_signs = {name for name, request in requests.items() if request and request.open_sign}
    signed = [name for name in tables if name in open_signs and formats[name].startswith("s")]
    if signed and not biases:  # Prototypes seldom need their sign, whose bit may buy finer steps.
        changes.append({name: _shifted(f"u{formats[name][1:]}", 1) for name in signed})
    options = [naming_only(formats | change, opened.blueprint.signals) for change in changes]
    return [setup, *map(setup.at, options)]


def _shifted(text: str, places: int) -> str:
    """Return a format with the same word length and so many more fraction bits."""
    fixed = as_fixed(text)
    return str(replace(fixed, frac_bits=fixed.point + places))

"""The points of a sweep: every precision, at every combination of the varied values."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice, product
from typing import Any, NamedTuple

from neurosim.formats.parse import Format
from neurosim.formats.precision import STORED, Precision
from neurosim.formats.rounding import ROUNDING_MODES
from neurosim.network.blueprint import Blueprint
from neurosim.study import curves
from neurosim.study.runs import Settings, Setup
from neurosim.study.signals import named_by, stored_signals
from neurosim.training import parameters

MOST_RUNS = 1_000_000
FAULTS, SIGNALS, DEVICE = "faults__", "precision__", "device"
"""How a name in ``vary=`` starts if it is a fault, a signal or a parameter of the device."""


class Point(NamedTuple):
    """One point of a sweep: a precision that the user gave, and a value for each varied name."""

    given: Precision
    values: Settings

    @property
    def precision(self) -> Precision:
        """The ``precision=`` of this point's runs, including any varied signals."""
        signals = {n.replace("__", "."): each for n, each in self.prefixed(SIGNALS).items()}
        if not signals:
            return self.given
        if self.given is None or isinstance(self.given, Mapping):
            return {**(self.given or {}), **signals}
        return {STORED: self.given} | signals

    @property
    def setup(self) -> Setup:
        """The model to run. Its float64 twin gets its parameters, but no faults or flaws."""
        settings = {n: v for n, v in self.values.items() if not n.startswith((FAULTS, SIGNALS))}
        flaws = {name: value for name, value in settings.items() if name.startswith(DEVICE)}
        shared = {name: value for name, value in settings.items() if name not in flaws}
        return Setup(self.precision, shared=shared, own=flaws, faults=self.prefixed(FAULTS))

    def prefixed(self, prefix: str) -> Settings:
        """Return the varied values whose names start with `prefix`, with the prefix removed."""
        return {n.removeprefix(prefix): v for n, v in self.values.items() if n.startswith(prefix)}


class SweepGrid:
    """The points that a sweep is to run, read from the arguments of `sweep`.

    Attributes
    ----------
    given : list
        The precisions as the user gave them.
    modes, signals : list of str or None
        The rounding modes and the swept signals, if the user named any.
    pin : dict
        The formats that stay the same at every point.
    varied : dict of str to list
        The values of each varied name.
    points : list of Point
        Every combination of a mode, a precision and the varied values.
    """

    def __init__(
        self,
        precisions: Iterable[Precision],
        rounding: str | Iterable[str] | None,
        signals: str | Iterable[str] | None,
        pin: Mapping[str, int | str | Format] | None,
        vary: Mapping[str, Iterable[object]] | None,
        seeds: int,
    ) -> None:
        self.given, self.pin = _listed("precisions", precisions), dict(pin or {})
        self.modes = None if rounding is None else _listed("rounding", rounding)
        self.signals = None if signals is None else _listed("signals", signals)
        self.varied, modes = _read_vary(vary), self.modes or [None]
        if seeds * math.prod(map(len, (self.given, modes, *self.varied.values()))) > MOST_RUNS:
            raise ValueError(
                f"a sweep makes at most {MOST_RUNS:,} runs: give fewer precisions, values or seeds"
            )
        self.points = [
            Point(self.whole(each, mode), dict(zip(self.varied, values, strict=True)))
            for mode, each, *values in product(modes, self.given, *self.varied.values())
        ]

    @property
    def widths(self) -> list[int]:
        """The word lengths in rising order; empty unless only plain word lengths are swept."""
        plain = not self.varied and all(str(each).isdecimal() for each in self.given)
        return sorted(set(map(int, self.given))) if plain else []

    @property
    def shares_twin(self) -> bool:
        """Whether all points have the same float64 twin."""
        return all(name.startswith((FAULTS, SIGNALS, DEVICE)) for name in self.varied)

    def whole(self, given: Precision, mode: str | None) -> Precision:
        """Return the full ``precision=`` for a swept value: with its mode, signals and pins."""
        if mode is not None:
            parameters.choice("rounding", mode, ROUNDING_MODES)
            if not str(given).isdecimal():
                raise ValueError(
                    f"rounding goes with word lengths such as 8, not with {given!r}: write the "
                    "mode in the format instead, as in s8/6:floor"
                )
            given = f"{given}:{mode}"
        if given is None or not (self.signals or self.pin):
            return given
        if isinstance(given, Mapping):
            return {**given, **self.pin}
        return dict.fromkeys(self.signals or [STORED], given) | self.pin

    def check_pins(self, blueprint: Blueprint) -> None:
        """Raise an error if the pins cover every signal that the sweep is to vary."""
        if not self.pin or all(each is None or isinstance(each, Mapping) for each in self.given):
            return
        signals, stored = blueprint.signals, stored_signals(blueprint)
        if self.signals:
            is_pinned = set(self.signals) <= self.pin.keys()
        else:
            is_pinned = set(stored) <= set(named_by(self.pin, signals, stored))
        if is_pinned:
            raise ValueError(
                "every signal that the sweep varies is pinned to one format: remove a pin, or "
                "name other signals to sweep with --signal (signals= in Python)"
            )

    @cached_property
    def curves(self) -> dict[str, dict[int, int]]:
        """The index of each point in `points`, by the name of its curve and its word length.

        The word lengths are those of the precisions. If there is only one precision, they are those
        of the last varied signal.
        """
        signals = [name for name in self.varied if name.startswith(SIGNALS)]
        across = signals[-1:] if len(self.given) == 1 else []
        groups: dict[str, list[int]] = {}
        for number, point in enumerate(self.points):
            rest = "".join(f", {n}={v}" for n, v in point.values.items() if n not in across)
            groups.setdefault(rest, []).append(number)
        found: dict[str, dict[int, int]] = {}
        for rest, numbers in groups.items():
            places = curves.places([self.points[number].precision for number in numbers])
            for number, place in zip(numbers, places, strict=True):
                if place.bits:
                    found.setdefault(place.curve + rest, {})[place.bits] = number
        return {curve: dict(sorted(members.items())) for curve, members in found.items()}


def _read_vary(vary: object) -> dict[str, list[Any]]:
    """Check the argument ``vary``, and return a list of values for each of its names."""
    if vary is None:
        return {}
    if not isinstance(vary, Mapping) or not vary:
        raise ValueError("vary takes names and their values, as in {'faults__flipped': [0, 0.01]}")
    for name in vary:
        if name in ("precision", "random_state"):
            raise ValueError(f"vary cannot change {name}: give precisions or seeds instead")
        if name.startswith(FAULTS):
            parameters.choice("a fault", name.removeprefix(FAULTS), ("flipped", "stuck", "dead"))
    return {name: _listed(name, values) for name, values in vary.items()}


def _listed(name: str, values: object) -> list[Any]:
    """Return the argument `name` as a list that is not empty. A lone value is a list of one."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return [values]
    if not (listed := list(islice(values, MOST_RUNS + 1))):
        raise ValueError(f"{name} is empty: give at least one value")
    return listed

"""What a ``precision=`` argument asks for, signal by signal."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float
from neurosim.formats.names import LAST, beside, in_layer, layer_of, role_of
from neurosim.formats.parse import Format, parse_format

Precision = int | str | Format | Mapping[str, int | str | Format] | None

STORED_SIGNALS = ("input", "weight")
"""The signals that every learner stores. A network may have more, which `STORED` stands for."""
STORED = "stored"


class Request(NamedTuple):
    """The format that a user named, which may leave the binary point and the sign open."""

    format: Format
    open_sign: bool = False

    @property
    def open_point(self) -> bool:
        """Whether the learner places the binary point."""
        return isinstance(self.format, Fixed) and self.format.frac_bits is None

    def with_signed(self, signed: bool) -> Fixed:
        """Return the fixed-point format with its sign settled."""
        assert isinstance(self.format, Fixed)
        return replace(self.format, signed=signed)


def read_entries(precision: Precision) -> dict[str, Request]:
    """Return the entries of any form of ``precision=``, with no role or ``"*"`` expanded."""
    if precision is None:
        return {}
    if isinstance(precision, dict | Mapping):
        entries = {name: _read_entry(v, name) for name, v in precision.items()}
    else:
        entries = {STORED: _read_entry(precision, STORED)}
    if STORED in entries:
        entries = dict.fromkeys(STORED_SIGNALS, entries[STORED]) | entries
    floating = [name for name, entry in entries.items() if isinstance(entry.format, Float)]
    if 0 < len(floating) < len(entries):
        fixed = next(name for name in entries if name not in floating)
        raise PrecisionError(
            f"a datapath is all fixed or all floating, but {floating[0]} is "
            f"{entries[floating[0]].format} and {fixed} is {entries[fixed].format}"
        )
    return entries


def any_fixed(requests: Mapping[str, Request]) -> bool:
    """Whether some requests make a datapath fixed point."""
    return any(isinstance(request.format, Fixed) for request in requests.values())


def is_fixed(precision: Precision) -> bool:
    """Whether ``precision=`` asks for fixed point."""
    return any_fixed(read_entries(precision))


def read_precision(
    precision: Precision, signals: Collection[str], stored: Collection[str] = STORED_SIGNALS
) -> dict[str, Request]:
    """Return the request for each of a learner's `signals` that ``precision=`` covers.

    A plain word length or format covers the `stored` signals. The most specific entry wins.
    """
    if precision is None:
        return {}
    given = precision if isinstance(precision, dict | Mapping) else {STORED: precision}
    if not set(map(type, given.values())) <= {int, str, Fixed, Float}:
        read_entries(precision)  # Refuses what has no hash, or only equals a number of bits.
    return dict(_spread(tuple(given.items()), tuple(signals), tuple(stored)))


@functools.lru_cache(1024)
def _spread(
    given: tuple[tuple[str, Any], ...], signals: tuple[str, ...], stored: tuple[str, ...]
) -> dict[str, Request]:
    entries, requests = read_entries(dict(given)), {}
    keys = {signal: _keys_for(signal, signal in stored) for signal in signals}
    known = {STORED, *(key for own in keys.values() for key in own)}
    if unknown := [name for name in entries if name not in known]:
        raise PrecisionError(f"unknown signal {unknown[0]!r}: the signals are {', '.join(signals)}")
    for signal, own in keys.items():
        if role_of(signal) == "bias":  # Unless it is covered, it follows its layer's weights.
            own = own + keys.get(beside(signal, "weight"), [])
        if key := next((key for key in own if key in entries), None):
            requests[signal] = entries[key]
    return requests


def names_signal(precision: Precision, signal: str) -> bool:
    """Whether ``precision=`` has an entry for a signal itself, for its role, or for all signals."""
    entries = read_entries(precision)
    return any(key in entries for key in _keys_for(signal, is_stored=False))


def naming_only(formats: Mapping[str, Any], signals: Collection[str]) -> dict[str, Any]:
    """Return a ``precision=`` that gives formats to just these of a network's `signals`.

    A bare name would also reach the hidden layers that `formats` leaves out.
    """
    left_out = {role_of(signal) for signal in signals if layer_of(signal) and signal not in formats}
    return {in_layer(LAST, n) if n in left_out else n: form for n, form in formats.items()}


def _keys_for(signal: str, is_stored: bool) -> list[str]:
    """Return the entries that may cover a signal, the most specific first."""
    own = signal if layer_of(signal) else in_layer(LAST, signal)
    return [own, role_of(signal), STORED, "*"] if is_stored else [own, role_of(signal), "*"]


def _read_entry(value: Any, signal: str) -> Request:
    if isinstance(value, Fixed | Float):
        return Request(value)
    subject = "precision" if signal == STORED else f"precision of {signal}"
    if isinstance(value, bool) or not isinstance(value, str | int | np.integer):
        raise PrecisionError(f"{subject} must be a number of bits or a format, not {value!r}")
    try:
        return _parsed(value)
    except ValueError as error:
        raise PrecisionError(f"{subject}: {error}") from None


@functools.lru_cache(1024)
def _parsed(value: Any) -> Request:
    if not isinstance(value, str):
        return Request(Fixed(int(value)), open_sign=True)
    if value.partition(":")[0].strip().isdecimal():
        return Request(parse_format(f"s{value.strip()}"), open_sign=True)
    return Request(parse_format(value))

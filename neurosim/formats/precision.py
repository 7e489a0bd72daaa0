"""Reading a ``precision=`` argument, to find what it asks of each signal."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float
from neurosim.formats.names import LAST, beside, in_layer, layer_of, role_of
from neurosim.formats.parse import Format, parse_format

PrecisionEntry = int | str | Format
"""What a user may give for one signal: a word length, a format, or either of these as text."""
Precision = PrecisionEntry | Mapping[str, PrecisionEntry] | None

STORED = "stored"
"""The key in a ``precision=`` dict that covers all stored signals, as a plain word length does."""
STORED_SIGNALS = ("input", "weight")
"""The signals that every learner stores. Some networks store more."""

Given = TypeVar("Given")


class Request(NamedTuple):
    """What a user asked for one signal.

    Attributes
    ----------
    format : Fixed or Float
        The format. Its binary point may be open.
    open_sign : bool
        Whether the user gave only a word length, so that the learner may drop the sign bit.
    """

    format: Format
    open_sign: bool = False

    @property
    def open_point(self) -> bool:
        """Whether the learner is to place the binary point."""
        return isinstance(self.format, Fixed) and self.format.frac_bits is None

    def with_signed(self, signed: bool) -> Fixed:
        """Return the requested fixed-point format, as a signed or an unsigned one."""
        assert isinstance(self.format, Fixed)
        return replace(self.format, signed=signed)


def read_entries(precision: Precision) -> dict[str, Request]:
    """Return the entries of any kind of ``precision=``, under the user's own keys.

    An entry for `STORED` is repeated for each of the `STORED_SIGNALS`. Other keys that cover
    several signals, such as ``"*"``, are left as they are.
    """
    entries = {key: _read_entry(value, key) for key, value in _as_mapping(precision).items()}
    if STORED in entries:
        entries = dict.fromkeys(STORED_SIGNALS, entries[STORED]) | entries
    floating = [key for key, entry in entries.items() if isinstance(entry.format, Float)]
    if 0 < len(floating) < len(entries):
        fixed = next(key for key in entries if key not in floating)
        raise PrecisionError(
            f"precision mixes floating point ({floating[0]} is {entries[floating[0]].format}) "
            f"with fixed point ({fixed} is {entries[fixed].format}): use one kind for all signals"
        )
    return entries


def any_fixed(requests: Mapping[str, Request]) -> bool:
    """Tell whether any request is for fixed point, in which case the whole datapath is."""
    return any(isinstance(request.format, Fixed) for request in requests.values())


def is_fixed(precision: Precision) -> bool:
    """Tell whether a ``precision=`` asks for fixed point."""
    return any_fixed(read_entries(precision))


def read_precision(
    precision: Precision, signals: Collection[str], stored: Collection[str] = STORED_SIGNALS
) -> dict[str, Request]:
    """Return the request for each of a learner's `signals` that ``precision=`` covers.

    A plain word length or format covers the `stored` signals. Where several entries of a dict cover
    a signal, the most specific entry wins.
    """
    if precision is None:
        return {}
    given = _as_mapping(precision)
    if not set(map(type, given.values())) <= {int, str, Fixed, Float}:
        # Check unusual values first: the cache cannot hash a list, and would take 8.0 for 8.
        read_entries(precision)
    return dict(_requests_by_signal(tuple(given.items()), tuple(signals), tuple(stored)))


@functools.lru_cache(1024)
def _requests_by_signal(
    given: tuple[tuple[str, PrecisionEntry], ...], signals: tuple[str, ...], stored: tuple[str, ...]
) -> dict[str, Request]:
    entries = read_entries(dict(given))
    keys_of = {signal: _keys_for(signal, signal in stored) for signal in signals}
    valid_keys = {STORED}.union(*keys_of.values())
    for key in entries:
        if key not in valid_keys:
            raise PrecisionError(
                f"unknown signal {key!r} in precision: the signals are {', '.join(signals)}"
            )
    requests = {}
    for signal, keys in keys_of.items():
        if role_of(signal) == "bias":  # A bias that no entry covers follows its layer's weights.
            keys = keys + keys_of.get(beside(signal, "weight"), [])
        covering = [entries[key] for key in keys if key in entries]
        if covering:
            requests[signal] = covering[0]
    return requests


def names_signal(precision: Precision, signal: str) -> bool:
    """Tell whether ``precision=`` has an entry for a signal itself, for its role, or for all."""
    entries = read_entries(precision)
    return any(key in entries for key in _keys_for(signal, is_stored=False))


def naming_only(formats: Mapping[str, Given], signals: Collection[str]) -> dict[str, Given]:
    """Return a ``precision=`` that covers the keys of `formats`, and no other of the `signals`.

    In ``precision=``, a bare name such as ``weight`` covers every layer. So if `formats` leaves
    out the weights of a hidden layer, its ``weight`` has to become ``last.weight``.
    """
    left_out = {role_of(signal) for signal in signals if layer_of(signal) and signal not in formats}
    return {
        in_layer(LAST, name) if name in left_out else name: given for name, given in formats.items()
    }


def _as_mapping(precision: Precision) -> Mapping[str, PrecisionEntry]:
    if precision is None:
        return {}
    # Testing for dict is much quicker than testing for Mapping.
    return precision if isinstance(precision, dict | Mapping) else {STORED: precision}


def _keys_for(signal: str, is_stored: bool) -> list[str]:
    """Return the keys of a ``precision=`` dict that cover a signal, the most specific first."""
    with_layer = signal if layer_of(signal) else in_layer(LAST, signal)
    if is_stored:
        return [with_layer, role_of(signal), STORED, "*"]
    return [with_layer, role_of(signal), "*"]


def _read_entry(value: object, key: str) -> Request:
    if isinstance(value, Fixed | Float):
        return Request(value)
    subject = "precision" if key == STORED else f"precision of {key}"
    if isinstance(value, bool) or not isinstance(value, str | int | np.integer):
        raise PrecisionError(
            f"{subject} must be a number of bits or a format, such as 8 or 's8/6', not {value!r}"
        )
    try:
        return _parse_request(value)
    except ValueError as error:
        raise PrecisionError(f"{subject}: {error}") from None


@functools.lru_cache(1024)
def _parse_request(value: str | int | np.integer) -> Request:
    if not isinstance(value, str):
        return Request(Fixed(int(value)), open_sign=True)
    before_modes = value.partition(":")[0]
    if before_modes.strip().isdecimal():  # A word length, as in "8" or "8:floor".
        return Request(parse_format(f"s{value.strip()}"), open_sign=True)
    return Request(parse_format(value))

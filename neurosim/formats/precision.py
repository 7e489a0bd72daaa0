"""What a ``precision=`` argument asks for, signal by signal."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float
from neurosim.formats.parse import Format, parse_format

Precision = int | str | Format | Mapping[str, int | str | Format] | None

STORED_SIGNALS = ("input", "weight")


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
    """Return the entries of any form of ``precision=``, with ``"*"`` not yet expanded."""
    if precision is None:
        return {}
    if isinstance(precision, dict | Mapping):
        entries = {name: _read_entry(v, name) for name, v in precision.items()}
    else:
        entries = dict.fromkeys(STORED_SIGNALS, _read_entry(precision))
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


def read_precision(precision: Precision, signals: Collection[str]) -> dict[str, Request]:
    """Return the request for each of a learner's `signals` that ``precision=`` names."""
    entries = read_entries(precision)
    for name in entries:
        if name != "*" and name not in signals:
            raise PrecisionError(f"unknown signal {name!r}: the signals are {', '.join(signals)}")
    if "*" in entries:
        return {name: entries.get(name, entries["*"]) for name in signals}
    if "target" in signals and entries and not isinstance(precision, Mapping):
        entries["target"] = entries["input"]
    if "bias" in signals and "weight" in entries:
        entries.setdefault("bias", entries["weight"])
    return entries


def _read_entry(value: Any, signal: str = "") -> Request:
    if isinstance(value, Fixed | Float):
        return Request(value)
    subject = f"precision of {signal}" if signal else "precision"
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

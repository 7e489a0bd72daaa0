"""Sorting a sweep's precisions into curves, such as one for each rounding mode."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import Precision, Request, read_entries


class CurvePlace(NamedTuple):
    """The curve that a precision belongs to, and its word length, which is None if invalid."""

    curve: str
    bits: int | None


def label(precision: Precision) -> str:
    """Return a precision as the command line takes it, such as "input=8 weight=s10/9"."""
    if isinstance(precision, dict):
        return " ".join(f"{name}={each}" for name, each in precision.items())
    return "float64" if precision is None else str(precision)


def places(precisions: Sequence[Precision]) -> list[CurvePlace]:
    """Return the curve and the word length under which each precision is plotted.

    Both come from the widest of the signals whose word length differs between the precisions.
    Precisions that would then share a place each get a curve of their own.
    """
    entries = [_entries(precision) for precision in precisions]
    widths = defaultdict(set)
    for entry in entries:
        for name, request in entry.items():
            widths[name].add(request.format.bits)
    varying = {name for name, bits in widths.items() if len(bits) > 1}
    found = [_place(each, entry, varying) for each, entry in zip(precisions, entries, strict=True)]
    labels = defaultdict(set)
    for place, precision in zip(found, precisions, strict=True):
        labels[place].add(label(precision))
    return [
        place._replace(curve=label(precision)) if len(labels[place]) > 1 else place
        for place, precision in zip(found, precisions, strict=True)
    ]


def _place(precision: Precision, entry: dict[str, Request], varying: set[str]) -> CurvePlace:
    """Return the place of one precision, given its `entry` and the signals that are `varying`."""
    if not entry:
        return CurvePlace(label(precision), 64 if precision is None else None)
    names = [name for name in entry if name in varying] or list(entry)
    widest = max((entry[name].format for name in names), key=lambda each: each.bits)
    if not isinstance(widest, Fixed):
        return CurvePlace(str(widest), widest.bits)
    if widest.overflow == "saturate":
        return CurvePlace(widest.rounding, widest.bits)
    return CurvePlace(f"{widest.rounding}, {widest.overflow}", widest.bits)


def _entries(precision: Precision) -> dict[str, Request]:
    """Return the format that a precision asks for under each key; nothing if it is invalid."""
    try:
        return read_entries(precision)
    except PrecisionError:
        return {}

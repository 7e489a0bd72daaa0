"""Sorting a sweep's precisions into curves."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.precision import Precision, Request, read_entries


class Place(NamedTuple):
    """Where a precision stands in a plot. One that is refused has no `bits`."""

    curve: str
    bits: int | None


def label(precision: Precision) -> str:
    """Return a precision as the command line spells it."""
    if isinstance(precision, dict):
        return " ".join(f"{name}={form}" for name, form in precision.items())
    return "float64" if precision is None else str(precision)


def places(precisions: Sequence[Precision]) -> list[Place]:
    """Give each precision the width of the signals that vary, and a curve for their modes.

    Precisions that would then share a place each get a curve of their own.
    """
    entries = [_entries(precision) for precision in precisions]
    widths = defaultdict(set)
    for entry in entries:
        for name, request in entry.items():
            widths[name].add(request.format.bits)
    found = []
    for precision, entry in zip(precisions, entries, strict=True):
        forms = [request.format for name, request in entry.items() if len(widths[name]) > 1]
        form = max(forms or [r.format for r in entry.values()], key=lambda f: f.bits, default=None)
        if isinstance(form, Fixed):
            overflow = f", {form.overflow}" * (form.overflow != "saturate")
            found.append(Place(form.rounding + overflow, form.bits))
        elif form is not None:
            found.append(Place(str(form), form.bits))
        else:
            found.append(Place(label(precision), 64 if precision is None else None))
    labels = defaultdict(set)
    for place, precision in zip(found, precisions, strict=True):
        labels[place].add(label(precision))
    return [
        place._replace(curve=label(precision)) if len(labels[place]) > 1 else place
        for place, precision in zip(found, precisions, strict=True)
    ]


def _entries(precision: Precision) -> dict[str, Request]:
    try:
        return read_entries(precision)
    except PrecisionError:
        return {}

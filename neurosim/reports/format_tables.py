"""Number formats in plain words, in tables, and in the spellings of hardware design tools."""

from collections.abc import Mapping
from fractions import Fraction

import pandas as pd

from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import Format
from neurosim.formats.vendors import spellings, vhdl_expressions

C_WORD_LENGTHS = 8, 16, 32, 64
MOST_SPELLED_POWER = 12
"""A step beyond 2 to this power, either way, reads better as a power than as a fraction."""


def explain(signal_format: Format) -> str:
    """Say what the name of a format means.

    Examples
    --------
    >>> print(explain(Fixed(3, frac_bits=4, signed=False)))  # doctest: +NORMALIZE_WHITESPACE
    The format u3/4 is an unsigned (u) integer of 3 bits that counts steps of 1/16, as its binary
    point lies 4 bits from the right, further left than the bits that are stored. It holds values
    from 0 to 0.4375.
    """
    if not isinstance(signal_format, Fixed):
        return (
            f"The format {signal_format} is a floating-point number of {signal_format.bits} bits."
        )
    name, _, _ = str(signal_format).partition(":")
    kind = "a signed (s)" if signal_format.signed else "an unsigned (u)"
    sign = ", sign included," if signal_format.signed else ""
    point = f"lies {_bits(signal_format.point)} from the right"
    if signal_format.point > signal_format.bits:
        point += ", further left than the bits that are stored"
    if signal_format.point < 0:
        point = f"lies {_bits(-signal_format.point)} beyond its right end"
    text = (
        f"The format {name} is {kind} integer of {_bits(signal_format.bits)}{sign} that counts "
        f"steps of {step_text(signal_format)}, as its binary point {point}. It holds values from "
        f"{range_text(signal_format)}."
    )
    if signal_format.rounding.startswith("stochastic"):
        text += (
            " Stochastic rounding goes up or down at random, so that updates smaller than a step "
            "still add up."
        )
    return text


def c_bytes(signal_format: Format) -> int:
    """Return the bytes of the smallest C integer that holds a format."""
    return next(bits for bits in C_WORD_LENGTHS if bits >= signal_format.bits) // 8


def format_table(formats: Mapping[str, Format], in_c: bool = False) -> pd.DataFrame:
    """Return a row for each signal: its format, range and step, and with `in_c` its C type."""
    rows = []
    for name, signal_format in formats.items():
        row = {
            "signal": name,
            "format": str(signal_format),
            "holds": range_text(signal_format),
            "step": step_text(signal_format),
        }
        if in_c and isinstance(signal_format, Fixed):
            kind = "int" if signal_format.signed else "uint"
            row["fits in"] = f"{kind}{8 * c_bytes(signal_format)}_t"
        rows.append(row)
    return pd.DataFrame(rows)


def vendor_listings(formats: Mapping[str, Format], with_matlab: bool) -> dict[str, str]:
    """Return for each hardware design tool a listing of the formats, with a line for a signal."""
    lines: dict[str, list[str]] = {}
    for name, signal_format in formats.items():
        for tool, words in (spellings(signal_format) | vhdl_expressions(signal_format)).items():
            if words and (with_matlab or tool != "MATLAB"):
                lines.setdefault(tool, []).append(f"{name}: {words}")
    return {tool: "\n".join(own) for tool, own in lines.items()}


def range_text(signal_format: Format) -> str:
    """Return the range of a format, as in "0 to 0.9375". A long upper end becomes "under 1"."""
    if not isinstance(signal_format, Fixed):
        return f"{-signal_format.largest:.6g} to {signal_format.largest:.6g}"
    step = signal_format.step
    low, high = signal_format.min_code * step, signal_format.max_code * step
    if float(f"{high:.6g}") == high:
        return f"{low:.6g} to {high:.6g}"
    return f"{low:.6g} to under {high + step:.6g}"


def step_text(signal_format: Format) -> str:
    """Return the step of a format, as in "1/16" or "2^-20". That of a float "varies"."""
    if not isinstance(signal_format, Fixed):
        return "varies"
    power = -signal_format.point
    return str(Fraction(2) ** power) if abs(power) <= MOST_SPELLED_POWER else f"2^{power}"


def _bits(count: int) -> str:
    return "1 bit" if count == 1 else f"{count} bits"

"""Formats in plain words, and in the spellings that suit a kind of chip."""

from collections.abc import Mapping
from fractions import Fraction

import pandas as pd

from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import Format
from neurosim.formats.vendors import spellings, vhdl_expressions

C_WORDS = 8, 16, 32, 64


def explain(form: Format) -> str:
    """Say what the name of a format means.

    Examples
    --------
    >>> print(explain(Fixed(3, frac_bits=4, signed=False)))  # doctest: +NORMALIZE_WHITESPACE
    The format u3/4 is an unsigned integer of 3 bits that counts steps of 2^-4, so it holds 0 to
    0.4375 in steps of 1/16. A format that starts with s has a sign bit among its bits.
    """
    if not isinstance(form, Fixed):
        return f"The format {form} is a floating-point number of {form.bits} bits."
    name, _, _ = str(form).partition(":")
    kind, other = "an unsigned", "s has a sign bit among its bits"
    if form.signed:
        kind, other = "a signed", "u has no sign"
    text = (
        f"The format {name} is {kind} integer of {form.bits} bits that counts steps of "
        f"2^{-form.point}, so it holds {_range(form)} in steps of {_step(form)}. A format that "
        f"starts with {other}."
    )
    if form.rounding.startswith("stochastic"):
        text += (
            " Stochastic rounding goes up or down at random, so that updates smaller than a step "
            "still add up."
        )
    return text


def c_bytes(form: Format) -> int:
    """Return the bytes of the smallest C integer that holds a format."""
    return next(bits for bits in C_WORDS if bits >= form.bits) // 8


def format_table(formats: Mapping[str, Format], in_c: bool = False) -> pd.DataFrame:
    """Return a row for each signal: its format, what that holds, and if asked its type in C."""
    rows = []
    for name, form in formats.items():
        row = {"signal": name, "format": str(form), "holds": _range(form), "step": _step(form)}
        if in_c and isinstance(form, Fixed):
            row["fits in"] = f"{'int' if form.signed else 'uint'}{8 * c_bytes(form)}_t"
        rows.append(row)
    return pd.DataFrame(rows)


def vendor_listings(formats: Mapping[str, Format], with_matlab: bool) -> dict[str, str]:
    """Return, for each tool of hardware design, a listing with a line for each signal."""
    lines: dict[str, list[str]] = {}
    for name, form in formats.items():
        for tool, words in (spellings(form) | vhdl_expressions(form)).items():
            if words and (with_matlab or tool != "MATLAB"):
                lines.setdefault(tool, []).append(f"{name}: {words}")
    return {tool: "\n".join(own) for tool, own in lines.items()}


def _range(form: Format) -> str:
    if isinstance(form, Fixed):
        low, high = form.min_code * form.step, form.max_code * form.step
        is_short = float(f"{high:.6g}") == high
        return (
            f"{low:.6g} to {high:.6g}" if is_short else f"{low:.6g} to under {high + form.step:.6g}"
        )
    return f"{-form.largest:.6g} to {form.largest:.6g}"


def _step(form: Format) -> str:
    if not isinstance(form, Fixed):
        return "varies"
    return str(Fraction(2) ** -form.point) if abs(form.point) <= 12 else f"2^{-form.point}"

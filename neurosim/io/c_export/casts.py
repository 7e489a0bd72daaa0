"""The statements of one cast: round, then apply the overflow rule."""

from collections.abc import Callable

from neurosim.io.c_export.integers import Integer
from neurosim.numerics.fixed import Fixed
from neurosim.numerics.generator import DRAW_BITS
from neurosim.numerics.rounding import LIMITS
from neurosim.numerics.span import Span

Helper = Callable[..., str]
"""Defines one of the functions in ``helpers.c.j2``, and returns its name."""


def cast_body(exact: Span, form: Fixed, result: str, generator: str, helper: Helper) -> list[str]:
    """Return the statements that turn the argument ``exact`` into a code of the type `result`."""
    drop = exact.frac - form.point
    if drop <= 0:
        return _overflow("exact", exact, form, result)
    working = Integer.working(exact)
    # Bits beyond the working type only repeat the sign.
    floor = f"{helper('floor_shift', working)}(exact, {min(drop, working.bits - 1)})"
    lines = [f"{working} code = {floor};"]
    if form.rounding == "stochastic":
        lines += _dither(drop, working, f"{helper('draw')}(&{generator})", helper)
    elif form.rounding != "floor":
        lines += _carry(min(drop, working.bits), working, form.rounding)
    return lines + _overflow("code", exact.at(form.point), form, result)


def _carry(drop: int, working: Integer, mode: str) -> list[str]:
    unsigned, full = working._replace(signed=False), (1 << drop) - 1
    positive, negative, odd = LIMITS[mode](1 << drop - 1, full)
    if odd:
        condition = f"dropped > {positive}u || (dropped == {positive}u && code % 2 != 0)"
    elif positive == negative:
        condition = f"dropped > {positive}u"
    elif positive == full:
        condition = f"exact < 0 && dropped > {negative}u"
    else:
        condition = f"dropped > (exact < 0 ? {negative}u : {positive}u)"
    return [
        f"const {unsigned} dropped = ({unsigned})exact & {full}u;",
        f"if ({condition}) code += 1;",
    ]


def _dither(drop: int, working: Integer, draw: str, helper: Helper) -> list[str]:
    below = "(uint32_t)exact"
    if drop < DRAW_BITS:
        below = f"({below} << {DRAW_BITS - drop})"
    elif drop > DRAW_BITS:
        shift = min(drop - DRAW_BITS, working.bits - 1)
        below = f"(uint32_t){helper('floor_shift', working)}(exact, {shift})"
    full = f"{2**DRAW_BITS - 1}u"
    return [
        f"const uint32_t dropped = {below} & {full};",
        f"if (dropped + {draw} > {full}) code += 1;",
    ]


def _overflow(code: str, span: Span, form: Fixed, result: str) -> list[str]:
    """Test the range before the shift to the left, which could leave the type."""
    gain = form.point - span.frac
    working = Integer.working(Span.of(form))
    if form.overflow == "wrap" and not span.within(form):
        return _wrap(code, gain, form, result, working._replace(signed=False))
    low, high = -(-form.min_code >> gain), form.max_code >> gain
    below, above = (form.min_code, form.max_code) if form.saturates else (0, 0)
    lines = [f"if ({code} < {low}) return {below};"] * (span.low < low)
    lines += [f"if ({code} > {high}) return {above};"] * (span.high > high)
    if gain and (low or high):
        code = f"(({working}){code} * {1 << gain})"
    return [*lines, f"return ({result}){code};"]


def _wrap(code: str, gain: int, form: Fixed, result: str, unsigned: Integer) -> list[str]:
    shifted = f"({unsigned}){code}"
    if gain:
        shifted = f"({shifted} * {(1 << gain) % 2**form.bits}u)"
    lines = [f"const {unsigned} bits = {shifted} & {2**form.bits - 1}u;"]
    if form.signed:
        high = f"{form.max_code}u"
        lines.append(f"if (bits > {high}) return ({result})(-1 - ({result})(~bits & {high}));")
    return [*lines, f"return ({result})bits;"]

"""Formats as people write them."""

import re

from neurosim.formats.fixed import OVERFLOW_MODES, Fixed
from neurosim.formats.floating import FLOAT_ROUNDING_MODES, LAYOUTS, Float

Format = Fixed | Float

_AP_ROUNDING = {
    "ap_trn": "floor",
    "ap_trn_zero": "toward_zero",
    "ap_rnd": "nearest_up",
    "ap_rnd_min_inf": "nearest_down",
    "ap_rnd_zero": "nearest_zero",
    "ap_rnd_inf": "nearest_away",
    "ap_rnd_conv": "nearest_even",
}
_AP_OVERFLOW = {
    "ap_wrap": "wrap",
    "ap_sat": "saturate",
    "ap_sat_zero": "zero",
    "ap_sat_sym": "symmetric",
}


def parse_format(text: str) -> Format:
    """Read a number format from text.

    Parameters
    ----------
    text : str
        ``s8/6`` (signed, 8 bits, 6 of them fractional), ``u8/8``, ``s8`` (binary point left open),
        ``s8/6:floor``, ``s8/6:floor:wrap``, ``ap_fixed<8,2,AP_RND,AP_SAT>``, a float's name such
        as ``float16``, or its layout as in ``e4m3:stochastic:saturate:flush``. An ``ap_fixed``
        without modes has its vendor's: floor and wrap.

    Returns
    -------
    Fixed or Float
        The format. Its ``str`` parses back to an equal one.

    Examples
    --------
    >>> str(parse_format("ap_fixed<8,2,AP_RND,AP_SAT>"))
    's8/6:nearest_up'
    """
    if not isinstance(text, str):
        raise ValueError(f"a format is text such as 's8/6', not {text!r}")
    plain = re.sub(r"\s*([<>,:/])\s*", r"\1", text.strip().lower())
    name, *modes = plain.split(":")
    if match := re.fullmatch(r"e(\d+)m(\d+)(fn)?", LAYOUTS.get(name, name)):
        return _float(int(match[1]), int(match[2]), not match[3], modes)
    if match := re.fullmatch(r"([su])(\d+)(?:/([-+]?\d+))?(?::(\w+))?(?::(\w+))?", plain):
        sign, bits, point, rounding, overflow = match.groups()
        if rounding in OVERFLOW_MODES and overflow is None:
            rounding, overflow = None, rounding
        return Fixed(
            int(bits),
            frac_bits=None if point is None else int(point),
            signed=sign == "s",
            rounding=rounding or "nearest_even",
            overflow=overflow or "saturate",
        )
    if match := re.fullmatch(r"ap_(u?)fixed<(\d+),(-?\d+)(?:,(\w+))?(?:,(\w+))?(?:,0)?>", plain):
        unsigned, bits, integer_bits, rounding, overflow = match.groups()
        return Fixed(
            int(bits),
            frac_bits=int(bits) - int(integer_bits),
            signed=not unsigned,
            rounding=_vendor_mode(rounding or "ap_trn", _AP_ROUNDING),
            overflow=_vendor_mode(overflow or "ap_wrap", _AP_OVERFLOW),
        )
    if match := re.fullmatch(r"q(\d+)\.(\d+)", plain):
        whole, point = map(int, match.groups())
        raise ValueError(
            f"{text.strip()} is ambiguous: write s{whole + point + 1}/{point} if the sign bit is "
            f"not counted (Texas Instruments), or s{whole + point}/{point} if it is (ARM)"
        )
    raise ValueError(
        f"cannot read the format {text!r}: write it like s8/6, u8/8, s8, s8/6:floor:wrap, "
        f"ap_fixed<8,2,AP_RND,AP_SAT>, e4m3, {', '.join(LAYOUTS)}"
    )


def _float(exponent_bits: int, mantissa_bits: int, infinities: bool, modes: list[str]) -> Float:
    rounding = [mode for mode in modes if mode not in ("saturate", "flush")] or ["nearest_even"]
    if len(rounding) > 1 or rounding[0] not in FLOAT_ROUNDING_MODES:
        wanted = f"one of {', '.join(FLOAT_ROUNDING_MODES)}, and saturate and flush"
        raise ValueError(f"a float's modes are {wanted}, not {':'.join(rounding)}")
    flags = dict(saturate="saturate" in modes, subnormals="flush" not in modes)
    return Float(exponent_bits, mantissa_bits, rounding=rounding[0], infinities=infinities, **flags)


def _vendor_mode(name: str, modes: dict[str, str]) -> str:
    if name not in modes:
        raise ValueError(f"unknown mode {name.upper()}: use {', '.join(modes).upper()}")
    return modes[name]

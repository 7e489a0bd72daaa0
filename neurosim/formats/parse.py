"""Reading a number format from text, such as ``s8/6:floor`` or ``float16``."""

import re

from neurosim.formats.fixed import OVERFLOW_MODES, Fixed
from neurosim.formats.floating import FLOAT_ROUNDING_MODES, LAYOUTS, Float
from neurosim.formats.rounding import ROUNDING_MODES
from neurosim.formats.vendors import MODE_NAMES

Format = Fixed | Float

_FLOAT = re.compile(r"e(\d+)m(\d+)(fn)?")  # e4m3fn
_FIXED = re.compile(r"([su])(\d+)(?:/([-+]?\d+))?(?::(\w+))?(?::(\w+))?")  # s8/6:floor:wrap
_AP_FIXED = re.compile(r"ap_(u?)fixed<(\d+),(-?\d+)(?:,(\w+))?(?:,(\w+))?(?:,0)?>")
_Q_NOTATION = re.compile(r"q(\d+)\.(\d+)")  # Q3.12


def parse_format(text: str) -> Format:
    """Read a number format from text.

    Parameters
    ----------
    text : str
        The format, in one of these spellings:

        - ``s8/6`` is signed and has 8 bits, of which 6 are fraction bits. ``u8/8`` is unsigned.
        - ``s8`` leaves the binary point open, for a learner to place.
        - ``s8/6:floor`` and ``s8/6:floor:wrap`` name a rounding mode and an overflow mode.
        - ``ap_fixed<8,2,AP_RND,AP_SAT>`` is read as in HLS. Without modes it floors and wraps.
        - ``float16`` names a float, and ``e4m3`` gives the bits of its exponent and mantissa.
          Modes may follow, as in ``e4m3:stochastic:saturate:flush``.

    Returns
    -------
    Fixed or Float
        The format. ``str`` turns it back into text that this function reads.

    Examples
    --------
    >>> str(parse_format("ap_fixed<8,2,AP_RND,AP_SAT>"))
    's8/6:nearest_up'
    """
    if not isinstance(text, str):
        raise ValueError(f"a format must be given as text such as 's8/6', not as {text!r}")
    compact = re.sub(r"\s*([<>,:/])\s*", r"\1", text.strip().lower())
    name, *modes = compact.split(":")
    if match := _FLOAT.fullmatch(LAYOUTS.get(name, name)):
        return _read_float(match, modes)
    if match := _FIXED.fullmatch(compact):
        return _read_fixed(match)
    if match := _AP_FIXED.fullmatch(compact):
        return _read_ap_fixed(match)
    if match := _Q_NOTATION.fullmatch(compact):
        whole, point = map(int, match.groups())
        raise ValueError(
            f"{text.strip()} is ambiguous: write s{whole + point + 1}/{point} if the sign bit is "
            f"not counted (Texas Instruments), or s{whole + point}/{point} if it is (ARM)"
        )
    raise ValueError(
        f"cannot read the format {text!r}. Write fixed point like s8/6 (signed, 8 bits, 6 of them "
        "fraction bits), u8/8, s8, s8/6:floor:wrap or ap_fixed<8,2,AP_RND,AP_SAT>. Write floating "
        f"point like e4m3, or name one of {', '.join(LAYOUTS)}"
    )


def _read_float(layout: re.Match[str], modes: list[str]) -> Float:
    exponent_bits, mantissa_bits, finite_only = layout.groups()
    others = [mode for mode in modes if mode not in ("saturate", "flush")]
    rounding = ":".join(others) if others else "nearest_even"
    if rounding not in FLOAT_ROUNDING_MODES:
        raise ValueError(
            f"a float cannot have the mode {rounding!r}: give at most one of "
            f"{', '.join(FLOAT_ROUNDING_MODES)}, and saturate or flush if you want them"
        )
    return Float(
        int(exponent_bits),
        int(mantissa_bits),
        rounding=rounding,
        saturate="saturate" in modes,
        subnormals="flush" not in modes,
        infinities=not finite_only,
    )


def _read_fixed(match: re.Match[str]) -> Fixed:
    sign, bits, point, rounding, overflow = match.groups()
    if rounding in OVERFLOW_MODES and overflow is None:  # As in s8/6:wrap.
        rounding, overflow = None, rounding
    return Fixed(
        int(bits),
        frac_bits=None if point is None else int(point),
        signed=sign == "s",
        rounding=rounding or "nearest_even",
        overflow=overflow or "saturate",
    )


def _read_ap_fixed(match: re.Match[str]) -> Fixed:
    unsigned, bits, integer_bits, rounding, overflow = match.groups()
    return Fixed(
        int(bits),
        frac_bits=int(bits) - int(integer_bits),
        signed=not unsigned,
        rounding=_mode_called(rounding or "ap_trn", ROUNDING_MODES),
        overflow=_mode_called(overflow or "ap_wrap", OVERFLOW_MODES),
    )


def _mode_called(hls_name: str, modes: tuple[str, ...]) -> str:
    """Return the one of `modes` that ``ap_fixed`` knows by some name."""
    known = {MODE_NAMES[mode].ap_fixed: mode for mode in modes if MODE_NAMES[mode].ap_fixed}
    if hls_name.upper() not in known:
        raise ValueError(f"unknown mode {hls_name.upper()}: use one of {', '.join(known)}")
    return known[hls_name.upper()]

"""How HLS's ``ap_fixed``, VHDL's ``fixed_pkg`` and MATLAB's ``fi`` spell a format."""

from typing import NamedTuple

from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float
from neurosim.formats.generators import GENERATORS


class VendorNames(NamedTuple):
    """What each tool calls a mode or a type. The name is empty if the tool has no such thing."""

    ap_fixed: str = ""
    vhdl: str = ""
    matlab: str = ""


MODE_NAMES = {
    "nearest_even": VendorNames("AP_RND_CONV", vhdl="fixed_round", matlab="Convergent"),
    "nearest_up": VendorNames("AP_RND", matlab="Nearest"),
    "nearest_down": VendorNames("AP_RND_MIN_INF"),
    "nearest_away": VendorNames("AP_RND_INF", matlab="Round"),
    "nearest_zero": VendorNames("AP_RND_ZERO"),
    "floor": VendorNames("AP_TRN", vhdl="fixed_truncate", matlab="Floor"),
    "ceil": VendorNames(matlab="Ceiling"),
    "toward_zero": VendorNames("AP_TRN_ZERO", matlab="Zero"),
    **dict.fromkeys(GENERATORS, VendorNames()),
    "saturate": VendorNames("AP_SAT", vhdl="fixed_saturate", matlab="Saturate"),
    "wrap": VendorNames("AP_WRAP", vhdl="fixed_wrap", matlab="Wrap"),
    "symmetric": VendorNames("AP_SAT_SYM"),
    "zero": VendorNames("AP_SAT_ZERO"),
}
_FLOAT_NAMES = {
    "float64": VendorNames("double", vhdl="float64", matlab="double"),
    "float32": VendorNames("float", vhdl="float32", matlab="single"),
    "float16": VendorNames("half", vhdl="float(5 downto -10)", matlab="half"),
}
TOOLS = ("ap_fixed", "VHDL", "MATLAB")
VHDL_NOTE = (
    "The VHDL is for ieee.fixed_pkg of VHDL-2008. In a cast, x is the exact value as an sfixed; "
    "if you have a ufixed, write to_sfixed(x). In a constant, code is the stored integer."
)


def spellings(number_format: Fixed | Float) -> dict[str, str]:
    """Return a format as each of the `TOOLS` writes it, with a note on any mode that it lacks.

    Examples
    --------
    >>> for tool, words in spellings(Fixed(16, frac_bits=12, rounding="nearest_up")).items():
    ...     print(words)
    ap_fixed<16,4,AP_RND,AP_SAT>
    sfixed(3 downto -12) (nearest_up needs your own logic)
    fi(x, 1, 16, 12, 'RoundingMethod', 'Nearest', 'OverflowAction', 'Saturate')
    """
    if isinstance(number_format, Float):
        return dict(zip(TOOLS, _FLOAT_NAMES.get(str(number_format), VendorNames()), strict=True))
    modes = number_format.rounding, number_format.overflow
    spelled = {}
    for column, (tool, text) in enumerate(zip(TOOLS, _type_names(number_format), strict=True)):
        lacking = [mode for mode in modes if not MODE_NAMES[mode][column]]
        verb = "needs" if len(lacking) == 1 else "need"
        note = f" ({' and '.join(lacking)} {verb} your own logic)" if lacking else ""
        spelled[tool] = text + note
    return spelled


def _type_names(fixed: Fixed) -> VendorNames:
    """Return each tool's type for a fixed-point format, with those modes that the tool has."""
    rounding, overflow = MODE_NAMES[fixed.rounding], MODE_NAMES[fixed.overflow]
    integer_bits = fixed.bits - fixed.point
    hls_type, vhdl_type = ("ap_fixed", "sfixed") if fixed.signed else ("ap_ufixed", "ufixed")
    hls_modes = f"{rounding.ap_fixed or 'AP_TRN'},{overflow.ap_fixed}"
    settings = {"RoundingMethod": rounding.matlab, "OverflowAction": overflow.matlab}
    matlab_modes = "".join(f", '{name}', '{mode}'" for name, mode in settings.items() if mode)
    return VendorNames(
        ap_fixed=f"{hls_type}<{fixed.bits},{integer_bits},{hls_modes}>",
        vhdl=f"{vhdl_type}({integer_bits - 1} downto {-fixed.point})",
        matlab=f"fi(x, {fixed.signed:d}, {fixed.bits}, {fixed.point}{matlab_modes})",
    )


def vhdl_expressions(number_format: Fixed | Float) -> dict[str, str]:
    """Return the VHDL that casts an sfixed ``x`` to a format, and that makes a constant of it.

    An expression is empty if ``fixed_pkg`` cannot give the format's codes.

    Examples
    --------
    >>> for words in vhdl_expressions(Fixed(8, frac_bits=6)).values():
    ...     print(words)
    resize(x + to_sfixed(0, 1, -6), 1, -6, fixed_saturate, fixed_round)
    to_sfixed(std_logic_vector(to_signed(code, 8)), 1, -6)
    """
    if isinstance(number_format, Float):
        return {"VHDL cast": "", "VHDL constant": ""}
    return {"VHDL cast": _vhdl_cast(number_format), "VHDL constant": _vhdl_constant(number_format)}


def _vhdl_bounds(fixed: Fixed) -> str:
    """Return the indices of a format's first and last bit, as ``fixed_pkg`` counts them."""
    return f"{fixed.bits - fixed.point - 1}, {-fixed.point}"


def _vhdl_cast(fixed: Fixed) -> str:
    rounding, overflow = MODE_NAMES[fixed.rounding].vhdl, MODE_NAMES[fixed.overflow].vhdl
    if not (rounding and overflow):
        return ""
    # resize rounds wrongly unless its argument spans the result's bits. Adding this zero widens it.
    zero = f"to_sfixed(0, {_vhdl_bounds(fixed)})"
    options = f"{_vhdl_bounds(fixed)}, {overflow}, {rounding}"
    if fixed.signed:
        return f"resize(x + {zero}, {options})"
    if fixed.overflow == "wrap":
        return f"ufixed(resize(x + {zero}, {options}))"
    return f"resize(ufixed(maximum(x, {zero})), {options})"


def _vhdl_constant(fixed: Fixed) -> str:
    """Start from the code, because ``to_sfixed`` rounds a real by only its next three bits."""
    letter, integer_type = ("s", "signed") if fixed.signed else ("u", "unsigned")
    if fixed.max_code < 2**31:
        bits = f"std_logic_vector(to_{integer_type}(code, {fixed.bits}))"
    else:  # The code is too large for VHDL's integers.
        bits = f"""std_logic_vector'({fixed.bits}ux"code in hexadecimal")"""
    return f"to_{letter}fixed({bits}, {_vhdl_bounds(fixed)})"

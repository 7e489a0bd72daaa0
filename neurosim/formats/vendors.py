"""Formats as the tools of hardware design spell them."""

from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import Format

# For ap_fixed, VHDL's fixed_pkg and MATLAB's fi; None where the tool has no such mode.
_MODES: dict[str, tuple[str | None, str | None, str | None]] = {
    "nearest_even": ("AP_RND_CONV", "fixed_round", "Convergent"),
    "nearest_up": ("AP_RND", None, "Nearest"),
    "nearest_down": ("AP_RND_MIN_INF", None, None),
    "nearest_away": ("AP_RND_INF", None, "Round"),
    "nearest_zero": ("AP_RND_ZERO", None, None),
    "floor": ("AP_TRN", "fixed_truncate", "Floor"),
    "ceil": (None, None, "Ceiling"),
    "toward_zero": ("AP_TRN_ZERO", None, "Zero"),
    **dict.fromkeys(GENERATORS, (None, None, None)),
    "saturate": ("AP_SAT", "fixed_saturate", "Saturate"),
    "wrap": ("AP_WRAP", "fixed_wrap", "Wrap"),
    "symmetric": ("AP_SAT_SYM", None, None),
    "zero": ("AP_SAT_ZERO", None, None),
}
_FLOATS = {
    "float64": ("double", "float64", "double"),
    "float32": ("float", "float32", "single"),
    "float16": ("half", "float(5 downto -10)", "half"),
}
TOOLS = ("ap_fixed", "VHDL", "MATLAB")
VHDL_NOTE = (
    "The VHDL is for ieee.fixed_pkg of VHDL-2008. x is the exact value as an sfixed; pass a ufixed "
    "as to_sfixed(x). Give a constant by its code, the stored integer."
)


def spellings(form: Format) -> dict[str, str]:
    """Return a format in each tool's words, naming any mode that the tool lacks.

    Examples
    --------
    >>> for tool, words in spellings(Fixed(16, frac_bits=12, rounding="nearest_up")).items():
    ...     print(words)
    ap_fixed<16,4,AP_RND,AP_SAT>
    sfixed(3 downto -12) (nearest_up needs your own logic)
    fi(x, 1, 16, 12, 'RoundingMethod', 'Nearest', 'OverflowAction', 'Saturate')
    """
    if not isinstance(form, Fixed):
        return dict(zip(TOOLS, _FLOATS.get(str(form), ("", "", "")), strict=True))
    modes, whole = (form.rounding, form.overflow), form.bits - form.point
    ap, _, matlab = zip(*(_MODES[mode] for mode in modes), strict=True)
    settings = zip(("RoundingMethod", "OverflowAction"), matlab, strict=True)
    words = (
        f"ap_{'u' * (not form.signed)}fixed<{form.bits},{whole},{ap[0] or 'AP_TRN'},{ap[1]}>",
        f"{'s' if form.signed else 'u'}fixed({whole - 1} downto {-form.point})",
        f"fi(x, {form.signed:d}, {form.bits}, {form.point}"
        + "".join(f", '{name}', '{mode}'" for name, mode in settings if mode)
        + ")",
    )
    result = {}
    for column, (tool, text) in enumerate(zip(TOOLS, words, strict=True)):
        lacking = [mode for mode in modes if not _MODES[mode][column]]
        verb = "needs" if len(lacking) == 1 else "need"
        result[tool] = (
            f"{text} ({' and '.join(lacking)} {verb} your own logic)" if lacking else text
        )
    return result


def vhdl_expressions(form: Format) -> dict[str, str]:
    """Return the VHDL that casts an sfixed ``x``, and that makes a constant of its ``code``.

    Examples
    --------
    >>> for words in vhdl_expressions(Fixed(8, frac_bits=6)).values():
    ...     print(words)
    resize(x + to_sfixed(0, 1, -6), 1, -6, fixed_saturate, fixed_round)
    to_sfixed(std_logic_vector(to_signed(code, 8)), 1, -6)
    """
    cast = constant = ""
    if isinstance(form, Fixed):
        ends = f"{form.bits - form.point - 1}, {-form.point}"
        rounding, overflow = _MODES[form.rounding][1], _MODES[form.overflow][1]
        # resize rounds wrongly unless its argument spans the result's bits, as this zero makes it.
        zero, rest = f"to_sfixed(0, {ends})", f"{ends}, {overflow}, {rounding}"
        if rounding and overflow:
            cast = f"resize(x + {zero}, {rest})"
            if not form.signed and form.overflow == "wrap":
                cast = f"ufixed({cast})"
            elif not form.signed:
                cast = f"resize(ufixed(maximum(x, {zero})), {rest})"
        # From a real, to_sfixed would round by three guard bits alone.
        letter, kind = ("s", "signed") if form.signed else ("u", "unsigned")
        bits = f"std_logic_vector(to_{kind}(code, {form.bits}))"
        if form.max_code >= 2**31:  # Beyond VHDL's integers.
            bits = f"""std_logic_vector'({form.bits}ux"code in hexadecimal")"""
        constant = f"to_{letter}fixed({bits}, {ends})"
    return {"VHDL cast": cast, "VHDL constant": constant}

"""Reading a logic analyser's capture, whose second line gives the radix of each column."""

import re

import numpy as np

from neurosim.data.cells import is_missing
from neurosim.data.messages import quote

RADIX_LINE = re.compile(r"(?i)radix\s*[-:]\s*")

_BASES = {"HEX": 16, "HEXADECIMAL": 16, "OCTAL": 8, "BINARY": 2, "SIGNED": 10, "UNSIGNED": 10}
_PREFIXES = {16: "0x", 8: "0o", 2: "0b"}
_AS_WRITTEN = ("ASCII", "REAL")
_UNKNOWN_DIGITS = "xzu"


def convert_to_decimal(columns: list[np.ndarray], lines: np.ndarray, radixes: list[str]) -> None:
    """Rewrite the cells of each column in decimal. A cell with an unknown digit becomes missing."""
    for index, written in enumerate(radixes):
        radix = RADIX_LINE.sub("", written).upper()
        cells = [cell.strip() for cell in columns[index]]
        if radix in _AS_WRITTEN or not any(cells):
            continue
        if radix not in _BASES:
            raise ValueError(
                f"column {index} has the unknown radix {quote(written)}: export it as HEX, "
                "BINARY, OCTAL, SIGNED or UNSIGNED"
            )
        base = _BASES[radix]
        distinct = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
        prefix = _PREFIXES.get(base, "")
        if not all(cell.lower().startswith(prefix) for cell in distinct):
            prefix = ""  # Among cells without a prefix, 0x2 has an unknown middle digit.
        sign = "[-+]?" if radix == "SIGNED" else ""
        pattern = re.compile(f"{sign}[{'0123456789abcdef'[:base]}{_UNKNOWN_DIGITS}]+")
        values = {}
        for cell in distinct:
            digits = cell.lower().removeprefix(prefix)
            if not pattern.fullmatch(digits):
                raise ValueError(
                    f"{quote(cell)} on line {lines[cells.index(cell)]}, column {index}, is not "
                    f"{radix}, as the line of radixes says: mend one or the other"
                )
            is_known = set(digits).isdisjoint(_UNKNOWN_DIGITS)
            values[cell] = str(int(digits, base)) if is_known else "?"
        columns[index] = np.array([values.get(cell, "") for cell in cells], object)

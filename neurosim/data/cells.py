"""What the text of a cell means: a number, a missing value or a word."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from neurosim.data.messages import option, quote

BLANK = frozenset({"", "?"})
UNSAVED = "#unsaved formula"
"""The text that this reader gives a formula whose value the workbook does not hold."""
NO_VALUE = BLANK | {"n/a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", r"\n"}
"""What programs write for a value that they lack, in lower case."""
NO_VALUE |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!", UNSAVED}
MISSING = NO_VALUE | {"na", "none"}
"""What marks a gap among numbers. "NA" and "None" can also be the names of classes."""

_CELLS_TO_PROVE_A_MARK = 20_000
_LABEL_NAME = re.compile(
    r"((true|target|output|class) )?(class(es)?|labels?|targets?|category|species|ground truth)"
    r"( (id|name|no|index))?|y true"
)
_PREFIXED = re.compile(r"(?i)[-+]?0(x[\da-f]{1,64}|b[01]{1,256}|o[0-7]{1,85})", re.ASCII)
# A number's pattern for each decimal mark. The other mark, or a spacer, may set off thousands.
_SPACERS = " '’\u00a0\u2009\u202f"
_NUMBER = {
    decimal: re.compile(
        rf"[-+−]?(([1-9]\d{{0,2}}([{thousands}{_SPACERS}]\d{{3}})+|\d+)({fraction})?|[{decimal}]\d+)"
        r"([eE][-+]?\d+)?"
    )
    for decimal, thousands, fraction in [(".", ",", r"\.\d*"), (",", ".", r",\d+")]
}
_SAME_DIGITS = str.maketrans("23456789", "1" * 8)
_TO_PYTHON = {
    ".": str.maketrans("−", "-", "," + _SPACERS),
    ",": str.maketrans("−,", "-.", "." + _SPACERS),
}


def is_missing(cell: str) -> bool:
    """Tell whether a cell stands for a number that is not there."""
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number with either decimal mark, or with a prefix as in ``0x1f``."""
    return any(pattern.fullmatch(cell) for pattern in (*_NUMBER.values(), _PREFIXED))


def fold(text: str) -> str:
    """Return a name without case, padding or invisible characters, to compare two spellings."""
    seen = re.sub("[\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text))
    return " ".join(seen.casefold().split())


def name_words(name: str | None) -> list[str]:
    """Split a name such as ``timeMs``, ``time_ms`` or ``Time (ms)`` into lower-case words."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name or "").lower())


def is_label_name(name: str | None) -> bool:
    """Tell whether a name says that its column holds the classes."""
    words = name_words(re.sub(r"\[\d+:\d+\]$", "", name or ""))  # A bus has its bits in its name.
    return any(_LABEL_NAME.fullmatch(each) for each in (" ".join(words), fold(name or "")))


def is_target_name(name: str | None) -> bool:
    """Tell whether a name says that its column holds the classes or a real target."""
    return is_label_name(name) or fold(name or "") in ("y", "d", "desired")


def patterns_of(cells: list[str]) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index in the list of distinct patterns, and that list.

    A cell's pattern is its text with the digits 2 to 9 replaced by 1. Even a million time stamps
    have few patterns, so a slow test can be made once for each pattern, and not for each cell.
    """
    patterns = "\0".join(cells).translate(_SAME_DIGITS).split("\0")
    indexes, distinct = pd.factorize(np.array(patterns, object))
    return indexes, distinct.tolist()


def to_numbers(cells: list[str], decimal: str) -> np.ndarray:
    """Convert cells to float64, with NaN for each that is not a number."""
    joined = "".join(cells)
    # float() is quick, but takes 1_0 for ten and knows only the decimal point.
    if "_" not in joined and (decimal == "." or "." not in joined):
        plain = cells if decimal == "." else (cell.replace(",", ".") for cell in cells)
        with suppress(ValueError):
            return np.fromiter(map(float, plain), np.float64, len(cells))
    values = {
        cell: float(cell.translate(_TO_PYTHON[decimal]))
        for cell in set(cells)
        if _NUMBER[decimal].fullmatch(cell)
    }
    values |= {cell: float(int(cell, 0)) for cell in set(cells) if _PREFIXED.fullmatch(cell)}
    return np.array([values.get(cell, np.nan) for cell in cells])


def find_decimal(cells_with: Callable[[str], Iterable[tuple[str, int]]], separator: str) -> str:
    """Return the decimal mark of a file, or refuse the file if its numbers leave that open.

    A cell such as ``1,5`` proves a mark, while ``1,234`` can be read with either. `cells_with`
    yields the cells that contain a given character, each with its line.
    """
    proofs: dict[str, str] = {}
    doubt = None
    for mark in ",.":
        for cell, line in islice(cells_with(mark), _CELLS_TO_PROVE_A_MARK):
            fits = [decimal for decimal, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(fits) == 2:
                doubt = doubt or f"{quote(cell)} on line {line}"
            elif fits and fits[0] not in proofs:
                proofs[fits[0]] = f"{quote(cell)} on line {line}"
            if mark in proofs:  # A cell that proves the other mark is among those that have it.
                break
        # Points set off thousands only in files that show commas or semicolons.
        if not (proofs or doubt or separator == ";"):
            return "."
    fix = f"give {option('decimal', '.')} or {option('decimal', ',')}"
    if len(proofs) == 2:
        raise ValueError(f"decimal marks are mixed, {proofs['.']} but {proofs[',']}: {fix}")
    if doubt and not proofs:
        if separator == " " and "," in doubt:
            fix = f"give {option('separator', ',')} if it separates two readings, or else {fix}"
        raise ValueError(f"the mark in {doubt} may set off decimals or thousands: {fix}")
    return next(iter(proofs), ".")

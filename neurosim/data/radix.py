"""The words of a logic analyser's capture, whose second line gives the radix of each column."""

import re

import numpy as np

from neurosim.data.cells import is_missing, quote

RADIX_LINE = re.compile(r"(?i)radix\s*[-:]\s*")

_BASES = {"HEX": 16, "HEXADECIMAL": 16, "OCTAL": 8, "BINARY": 2, "SIGNED": 10, "UNSIGNED": 10}
_PREFIXES = {16: "0x", 8: "0o", 2: "0b"}
_AS_WRITTEN = ("ASCII", "REAL")


def convert_words(columns: list[np.ndarray], lines: np.ndarray, radixes: list[str]) -> None:
    """Rewrite each word in decimal, in place. One with an unknown digit becomes missing."""
    for index, written in enumerate(radixes):
        radix = RADIX_LINE.sub("", written).upper()
        words = [word.strip() for word in columns[index]]
        if radix in _AS_WRITTEN or not any(words):
            continue
        if radix not in _BASES:
            raise ValueError(
                f"column {index} has the unknown radix {quote(written)}: export it as HEX, "
                "BINARY, OCTAL, SIGNED or UNSIGNED"
            )
        base, distinct = _BASES[radix], [w for w in dict.fromkeys(words) if not is_missing(w)]
        # Among bare words, 0x2 has an unknown middle digit.
        prefix = _PREFIXES.get(base, "")
        prefix *= all(word.lower().startswith(prefix) for word in distinct)
        digits = "0123456789abcdef"[:base]
        form = re.compile(f"{'[-+]?' * (radix == 'SIGNED')}[{digits}xzu]+")
        values = {}
        for word in distinct:
            bare = word.lower().removeprefix(prefix)
            if not form.fullmatch(bare):
                raise ValueError(
                    f"{quote(word)} on line {lines[words.index(word)]}, column {index}, is not "
                    f"{radix}, as the line of radixes says: mend one or the other"
                )
            values[word] = "?" if set(bare) & set("xzu") else str(int(bare, base))
        columns[index] = np.array([values.get(word, "") for word in words], object)

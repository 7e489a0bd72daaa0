"""The files of Verilog's ``$readmemh``: words in hexadecimal, with x for "does not matter"."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurosim.network.damage import to_words
from neurosim.numerics.fixed import Fixed
from neurosim.numerics.resolve import exact_format
from neurosim.numerics.span import Span

MANIFEST, VECTORS_FORMAT = "manifest.json", "neurosim vectors"
MOST_BYTES = 2_000_000_000

_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


class Memory(NamedTuple):
    """Codes, masked where they do not matter, and their format."""

    codes: Any
    format: Any

    @classmethod
    def whole(cls, numbers: Any) -> "Memory":
        """Return whole numbers in the narrowest format."""
        span = Span(0, int(numbers.min()), int(numbers.max()))
        return cls(numbers.astype(np.int64), exact_format(span))


def hexadecimal(codes: np.ndarray, form: Fixed) -> bytes:
    """Return a word to a line, in two's complement."""
    words = to_words(np.ma.filled(codes, 0).ravel(), form)
    digits = -(-form.bits // 4)
    text = np.full((len(words), digits + 1), ord("\n"), np.uint8)
    for place in range(digits):
        text[:, digits - 1 - place] = _DIGITS[words >> np.uint64(4 * place) & np.uint64(15)]
    text[np.ma.getmaskarray(codes).ravel(), :digits] = ord("x")
    return text.tobytes()


def read_text(path: Path) -> str:
    """Return a simulator's output in lower case, without its comments."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is beyond the limit of {MOST_BYTES:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None
    return re.sub(r"//.*", "", text.lower())


def word(text: str) -> int | None:
    """Return the bits of a hexadecimal word, or None if any is x or z; else raise ValueError."""
    if re.fullmatch(r"[0-9a-f_]*[xz][0-9a-fxz_]*", text := text.removeprefix("0x") or text):
        return None
    return int(text, 16)

"""The files of Verilog's ``$readmemh``: words in hexadecimal, with x for "does not matter"."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurosim.numerics.fixed import Fixed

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
        low, high = int(numbers.min()), int(numbers.max())
        bits = max(max(high, -low - 1).bit_length() + (low < 0), 1)
        return cls(numbers.astype(np.int64), Fixed(bits, frac_bits=0, signed=low < 0))


def hexadecimal(codes: np.ndarray, bits: int) -> bytes:
    """Return a word to a line, in two's complement."""
    words = np.ma.filled(codes, 0).astype(np.int64).ravel().view(np.uint64) & np.uint64(2**bits - 1)
    digits = -(-bits // 4)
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

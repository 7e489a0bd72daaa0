"""The files of Verilog's ``$readmemh``: words in hexadecimal, with x for "does not matter"."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurosim.equations.resolve import exact_format
from neurosim.equations.span import Span
from neurosim.formats.fixed import Fixed

MANIFEST, VECTORS_FORMAT = "manifest.json", "neurosim vectors"
MOST_BYTES = 2_000_000_000
BLOCK_BYTES = 2**18  # Text is read about so much at a time.
PIECE_WORDS = 2**14

# The "/*." of a file pattern in a simulator's message opens no comment.
_COMMENT = re.compile(r"//.*|/\*(?!\.\w)[\s\S]*?(?:\*/|(?P<open>\Z))")
_WORD = re.compile(r"-?[0-9a-fxz?]+(_+[0-9a-fxz?]+)*")


class Memory(NamedTuple):
    """The shape and format of a file, and its codes in blocks, masked where they do not matter."""

    shape: tuple[int, ...]
    format: Any
    blocks: Iterable[np.ndarray]

    @classmethod
    def of(cls, codes: np.ndarray, form: Fixed) -> "Memory":
        """Return a copy of some codes."""
        return cls(codes.shape, form, [codes.copy()])

    @classmethod
    def whole(cls, numbers: np.ndarray, times: int = 1) -> "Memory":
        """Return whole numbers in the narrowest format, repeated so many times."""
        shape = times * len(numbers), *numbers.shape[1:]
        return cls(shape, narrowest([numbers]), repeat(numbers.copy(), times))


def narrowest(blocks: Iterable[np.ndarray]) -> Fixed:
    """Return the narrowest format for some whole numbers."""
    return exact_format(Span.union(Span(0, int(b.min()), int(b.max())) for b in blocks))


def digits(bits: int) -> int:
    """Return how many hexadecimal digits a word has."""
    return -(-bits // 4)


def hexadecimal(codes: np.ndarray, form: Fixed) -> Iterator[bytes]:
    """Yield a word to a line, in two's complement, in pieces that fit the processor's cache."""
    values, unknown = np.ma.getdata(codes).ravel(), np.ma.getmaskarray(codes).ravel()
    # Up to four digits are looked up at once, the highest first, and the last with the line's end.
    groups = [(low, min(form.bits - low, 16)) for low in reversed(range(0, form.bits, 16))]
    tables = [_spellings(bits, b"" if low else b"\n") for low, bits in groups]
    line = np.dtype([("", table.dtype) for table in tables])
    for first in range(0, len(values), PIECE_WORDS):
        words = values[first : first + PIECE_WORDS].astype(np.int64)
        text = np.empty(len(words), line)
        for field, table, (low, bits) in zip(line.names or (), tables, groups, strict=True):
            places = words >> low & 2**bits - 1
            places[unknown[first : first + PIECE_WORDS]] = -1
            text[field] = table.take(places)
        yield text.tobytes()


@functools.cache
def _spellings(bits: int, end: bytes) -> np.ndarray:
    """Return the digits of every word of so many bits, and last those of an unknown one."""
    count = digits(bits)
    nibbles = np.arange(2**bits)[:, None] >> 4 * np.arange(count)[::-1] & 15
    text = np.full((2**bits + 1, count + len(end)), list(b"x" * count + end), np.uint8)
    text[:-1, :count] = np.frombuffer(b"0123456789abcdef", np.uint8)[nibbles]
    return text.view(f"V{text.shape[1]}").ravel()


def read_blocks(path: Path) -> Iterator[str]:
    """Yield a simulator's output in blocks of whole lines, in lower case and without comments."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is beyond the limit of {MOST_BYTES:,} bytes")
    unclosed = ""

    def blank(comment: re.Match[str]) -> str:
        nonlocal unclosed
        unclosed = "" if comment["open"] is None else "/* "
        return " " + "\n" * comment[0].count("\n")  # Lines keep their numbers.

    try:
        with path.open(encoding="utf-8-sig") as file:
            while text := file.read(BLOCK_BYTES) + file.readline():
                text = unclosed + text.lower()
                yield _COMMENT.sub(blank, text) if "/" in text else text
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None
    if unclosed:
        raise ValueError(f"{path} has a comment that opens with /* and never closes")


def word(text: str) -> int | None:
    """Return the bits of a hexadecimal word, or None if any is x or z; else raise ValueError.

    As in Verilog, the x of ``0x2`` is an unknown digit and no prefix.
    """
    if not _WORD.fullmatch(text):
        raise ValueError(f"{text[:40]!r} is not a hexadecimal word")
    return None if "x" in text or "z" in text or "?" in text else int(text.replace("_", ""), 16)

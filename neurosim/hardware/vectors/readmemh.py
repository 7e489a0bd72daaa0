"""Writing and reading the files of Verilog's ``$readmemh``: hexadecimal words, or x for none."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurosim.equations.resolve import exact_format
from neurosim.equations.span import Span
from neurosim.formats.fixed import Fixed

MANIFEST, VECTORS_FORMAT = "manifest.json", "neurosim vectors"
MOST_BYTES = 2_000_000_000
BLOCK_BYTES = 2**18  # About this much text is read at a time.
PIECE_WORDS = 2**14  # This many words are formatted at a time, which fits the processor's cache.

# The "/*." of a file pattern in a simulator's message opens no comment.
_COMMENT = re.compile(r"//.*|/\*(?!\.\w)[\s\S]*?(?:\*/|(?P<open>\Z))")
_WORD = re.compile(r"-?[0-9a-fxz?]+(_+[0-9a-fxz?]+)*")


class MemFile(NamedTuple):
    """The contents of one file. Its codes come in `blocks`, masked where a step has no value."""

    shape: tuple[int, ...]
    format: Fixed
    blocks: Iterable[np.ndarray]

    @classmethod
    def of(cls, codes: np.ndarray, word_format: Fixed) -> "MemFile":
        """Return a file with a copy of some codes."""
        return cls(codes.shape, word_format, [codes.copy()])

    @classmethod
    def whole(cls, numbers: np.ndarray, times: int = 1) -> "MemFile":
        """Return a file of whole numbers in the narrowest format, repeated several `times`."""
        shape = times * len(numbers), *numbers.shape[1:]
        return cls(shape, narrowest([numbers]), repeat(numbers.copy(), times))


def narrowest(blocks: Iterable[np.ndarray]) -> Fixed:
    """Return the narrowest format for some whole numbers."""
    return exact_format(Span.union(Span(0, int(b.min()), int(b.max())) for b in blocks))


def digits(bits: int) -> int:
    """Return how many hexadecimal digits a word has."""
    return -(-bits // 4)


def hexadecimal(codes: np.ndarray, word_format: Fixed) -> Iterator[bytes]:
    """Yield the text of some codes in pieces, with one word on each line in two's complement."""
    values, unknown = np.ma.getdata(codes).ravel(), np.ma.getmaskarray(codes).ravel()
    # Up to four digits are looked up at once, the highest first, and the last with the line's end.
    groups = [
        (low, min(word_format.bits - low, 16)) for low in reversed(range(0, word_format.bits, 16))
    ]
    tables = [_spellings(bits, b"" if low else b"\n") for low, bits in groups]
    line = np.dtype([("", table.dtype) for table in tables])
    for first in range(0, len(values), PIECE_WORDS):
        words = values[first : first + PIECE_WORDS].astype(np.int64)
        text = np.empty(len(words), line)
        for field, table, (low, bits) in zip(line.names or (), tables, groups, strict=True):
            places = (words >> low) & (2**bits - 1)
            places[unknown[first : first + PIECE_WORDS]] = -1  # A table's last entry is all x.
            text[field] = table.take(places)
        yield text.tobytes()


@functools.cache
def _spellings(bits: int, end: bytes) -> np.ndarray:
    """Return a table with the text of every word of so many bits, and last a word of x."""
    count = digits(bits)
    nibbles = (np.arange(2**bits)[:, None] >> (4 * np.arange(count)[::-1])) & 0xF
    text = np.full((2**bits + 1, count + len(end)), list(b"x" * count + end), np.uint8)
    text[:-1, :count] = np.frombuffer(b"0123456789abcdef", np.uint8)[nibbles]
    return text.view(f"V{text.shape[1]}").ravel()


def read_blocks(path: Path) -> Iterator[str]:
    """Yield a simulator's output in blocks of whole lines, in lower case and without comments."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(
            f"{path} is beyond the limit of {MOST_BYTES:,} bytes: dump fewer steps or signals"
        )
    unclosed = ""  # A comment that is still open at the end of a block is opened again in the next.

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

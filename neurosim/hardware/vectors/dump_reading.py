"""Reading the dump of a user's simulation, which is a text file of lines or a folder of files.

Both readers yield `Batch`es, so that a dump of gigabytes never has to be in memory at once.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurosim.hardware.vectors.readmemh import read_blocks, word

LINE = "STEP SIGNAL UNIT INDEX HEX"
BATCH_LINES = 10_000

Shapes = Mapping[str, tuple[int, int, int]]
"""The steps, units and indices of each signal that has an expected file."""

_PLAIN = b"0123456789abcdefxz"
_SEPARATORS = str.maketrans(',;|"', "    ")
_PROMPT = re.compile(r"^[ \t]*#( kernel:)?(?=\s)", re.MULTILINE)  # Of a simulator's transcript.


class Batch(NamedTuple):
    """Some words of one signal from a dump, and their positions in the signal's expected file."""

    signal: str
    positions: np.ndarray
    words: list[bytes]


def read_dump(dump: Path, shapes: Shapes) -> Iterator[Batch]:
    """Yield all the words of a dump, or raise an error at one that cannot be read or placed."""
    return _read_folder(dump, shapes) if dump.is_dir() else _read_lines(dump, shapes)


def _read_folder(folder: Path, shapes: Shapes) -> Iterator[Batch]:
    """Yield the words of a folder of ``$writememh`` files, which are named after their signals."""
    for path in sorted(folder.glob("*.[mM][eE][mM]")):
        name = path.stem.lower().removeprefix("expected_")
        if name in shapes:
            yield Batch(name, np.arange(0), [])  # An empty file is a signal that stops at once.
            for first, words in _runs_of_words(path, math.prod(shapes[name])):
                yield Batch(name, np.arange(first, first + len(words)), words)
        elif not name.startswith(("start_", "given_")):
            raise ValueError(f"{path} names no signal: the signals are {', '.join(shapes)}")


def _runs_of_words(path: Path, count: int) -> Iterator[tuple[int, list[bytes]]]:
    """Yield runs of consecutive words with their first address. The file may have `count` words."""
    address = end = 0
    for block in read_blocks(path):
        pieces = re.split(r"@(\S*)", block) if "@" in block else [block]
        for place, text in enumerate(pieces):
            if place % 2:  # Every second piece is what followed an @.
                if not re.fullmatch("[0-9a-f][0-9a-f_]*", text):
                    raise ValueError(f"{path}: {'@' + text[:40]!r} is not a hexadecimal address")
                address = int(text.replace("_", ""), 16)
            elif words := text.encode().split():
                _check_words(path, words)
                if address + len(words) <= count:
                    yield address, words
                address += len(words)
                end = max(end, address)
    if end > count:
        raise ValueError(f"{path} has {end:,} words, not {count:,} as its expected file has")


def _check_words(path: Path, words: list[bytes]) -> None:
    """Refuse a word that is not hexadecimal."""
    if not b"".join(words).translate(None, _PLAIN):  # Most blocks have only plain digits.
        return
    for text in words:
        try:
            word(text.decode())
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def _read_lines(path: Path, shapes: Shapes) -> Iterator[Batch]:
    """Yield the words of a text file with one value on each line, gathered by signal."""
    values = _values_in_lines(path, shapes)
    while block := list(islice(values, BATCH_LINES)):
        positions, words = defaultdict(list), defaultdict(list)
        for name, position, text in block:
            positions[name].append(position)
            words[name].append(text)
        for name in words:
            yield Batch(name, np.array(positions[name]), words[name])


def _values_in_lines(path: Path, shapes: Shapes) -> Iterator[tuple[str, int, bytes]]:
    """Yield the signal, the position in its expected file, and the word of each line."""
    blocks = (_PROMPT.sub("", text).splitlines() for text in read_blocks(path))
    for number, line in enumerate(chain.from_iterable(blocks), 1):
        cells = line.translate(_SEPARATORS).split()
        if not _is_meant_as_value(cells, shapes):
            continue  # A header, or the simulator's own messages.
        try:
            name, text = cells[1], cells[-1]
            step, unit, index = int(cells[0]), *map(int, cells[2:-1])
            word(text)
        except (ValueError, IndexError):
            raise ValueError(f"line {number} of {path} is not {LINE}: {line[:60]!r}") from None
        if name not in shapes:
            raise ValueError(
                f"line {number} of {path}: {name!r} is none of the signals in the vectors, which "
                f"are {', '.join(shapes)}"
            )
        steps, units, width = shapes[name]
        if not (0 <= step < steps and 0 <= unit < units and 0 <= index < width):
            raise ValueError(
                f"line {number} of {path} is out of range: {name} has {steps} steps, {units} units "
                f"and {width} indices, each counted from 0"
            )
        yield name, (step * units + unit) * width + index, text.encode()


def _is_meant_as_value(cells: list[str], shapes: Shapes) -> bool:
    """Tell a line that is meant as a value from a message.

    A garbled value must count too, so that it is refused. Skipping it could hide a difference.
    """
    starts_with_step = bool(cells) and cells[0].isdecimal()
    names_signal = not shapes.keys().isdisjoint(cells[:3])
    has_unit_and_index = len(cells) > 4 and cells[-3].isdecimal() and cells[-2].isdecimal()
    if sum([starts_with_step, names_signal, has_unit_and_index]) >= 2:
        return True
    cells_with_digits = sum(any(map(str.isdecimal, cell)) for cell in cells)
    return cells_with_digits >= 3 and not shapes.keys().isdisjoint(cells)

"""Holding the dump of a user's simulation against golden vectors."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.io.memories import MANIFEST, VECTORS_FORMAT, read_blocks, word
from neurosim.numerics.notation import parse_format

LINE = "STEP SIGNAL UNIT INDEX HEX"
BATCH_LINES = 10_000

Batch = tuple[str, np.ndarray, list[bytes]]
"""A signal's name, some positions in its expected file, and the words that a dump has for them."""

_PLAIN = b"0123456789abcdefxz"
_SEPARATORS = str.maketrans(',;|"', "    ")


@dataclass(frozen=True)
class Difference:
    """The first value that differs. The two are codes; `found` is None if it has x or z bits."""

    step: int
    signal: str
    unit: int
    index: int
    expected: int
    found: int | None
    format: Any

    def __str__(self) -> str:
        expected, found = (
            "unknown bits" if code is None else f"code {code} ({code * 2.0**-self.format.point:g})"
            for code in (self.expected, self.found)
        )
        return (
            f"The first difference is at step {self.step}, unit {self.unit}, in {self.signal}"
            f"[{self.index}] ({self.format}): expected {expected}, found {found}."
        )


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. It is true if every step was seen and every value is equal.

    Attributes
    ----------
    difference : Difference or None
    missing : str
        What the dump lacks, if it has no difference before that.
    compared : dict of str to int
        How many values of each signal were compared.
    steps : int
    """

    difference: Difference | None
    missing: str
    compared: dict[str, int]
    steps: int

    def __bool__(self) -> bool:
        return not (self.difference or self.missing)

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} of {name}" for name, count in self.compared.items())
        return str(self.difference or self.missing or f"All {self.steps:,} steps match: {counts}.")


def verify(vectors: str | os.PathLike, dump: str | os.PathLike) -> Verdict:
    """Find the first step, unit and signal at which a simulation leaves its golden vectors.

    Parameters
    ----------
    vectors : str or path-like
        The folder that `export_vectors` wrote.
    dump : str or path-like
        A text file with lines of ``STEP SIGNAL UNIT INDEX HEX``, for any signals and in any order.
        Or a folder of ``$writememh`` files such as ``weight.mem``, laid out as the expected ones.

    Returns
    -------
    Verdict
    """
    folder, dump = Path(vectors), Path(dump)
    steps, entries = _manifest(folder)
    order, words = {name: place for place, name in enumerate(entries)}, {}
    compared, seen, first = dict.fromkeys(entries, 0), set(), None
    for name, positions, texts in (_memories if dump.is_dir() else _lines)(dump, entries):
        (_, units, width), form = entries[name]["shape"], entries[name]["format"]
        if name not in words:
            blocks = _words(folder / Path(entries[name]["file"]).name, steps * units * width)
            words[name] = np.concatenate([np.array(block) for block in blocks])
        expected = words[name][positions]
        seen.update(np.unique(positions // (units * width)).tolist())
        compared[name] += int(np.count_nonzero(np.char.find(expected, b"x") < 0))
        pairs = expected.tolist(), texts
        if wrong := _wrong(*pairs, form):
            places = (k for k, pair in enumerate(zip(*pairs, strict=True)) if pair in wrong)
            k = min(places, key=positions.item)
            step, unit, index = map(int, np.unravel_index(positions[k], (steps, units, width)))
            found = Difference(step, name, unit, index, *wrong[expected[k], texts[k]], form)
            if first is None or (step, order[name], unit, index) < first[0]:
                first = (step, order[name], unit, index), found
    if not any(compared.values()):
        raise ValueError(f"{dump} holds no value to compare: write lines of {LINE}")
    unseen = next((step for step in range(steps) if step not in seen), steps)
    difference = first[1] if first and first[1].step <= unseen else None
    missing = f"The dump has nothing for step {unseen:,} of {steps:,}." * (unseen < steps)
    counts = {name: count for name, count in compared.items() if count}
    return Verdict(difference, "" if difference else missing, counts, steps)


def _manifest(folder: Path) -> tuple[int, dict[str, Any]]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (manifest["format"], manifest["version"]) != (VECTORS_FORMAT, 1):
            raise ValueError
        entries = manifest["expected"].items()
        parsed = {n: {**entry, "format": parse_format(entry["format"])} for n, entry in entries}
        return int(manifest["steps"]), parsed
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"{folder / MANIFEST} is not a manifest that this version reads") from None


def _words(path: Path, count: int) -> Iterator[list[bytes]]:
    """Yield the words of a file that must have so many, in blocks."""
    found = 0
    for text in read_blocks(path):
        found += len(words := text.encode().split())
        if words and found <= count:
            yield words
    if found != count:
        raise ValueError(f"{path} has {found:,} words, not {count:,}")


def _wrong(expected: list[bytes], found: list[bytes], form: Any) -> dict[Any, tuple[Any, Any]]:
    """Return the two codes of each pair of words that differ in more than their spelling."""
    wrong = {}
    for ours, theirs in set(zip(expected, found, strict=True)) if expected != found else ():
        if ours != theirs and b"x" not in ours:
            codes = _code(ours, form), _code(theirs, form)
            if codes[0] != codes[1]:
                wrong[ours, theirs] = codes
    return wrong


def _code(text: bytes, form: Any) -> int | None:
    """Read a word that may be wider than its format, with the sign repeated."""
    if (bits := word(text.decode())) is None:
        return None
    length = max(bits.bit_length(), form.bits)
    return (
        bits - (1 << length)
        if form.signed and bits >> form.bits - 1 == 2 ** (length - form.bits + 1) - 1
        else bits
    )


def _memories(folder: Path, entries: dict[str, Any]) -> Iterator[Batch]:
    for path in sorted(folder.glob("*.mem")):
        name = path.stem.lower().removeprefix("expected_")
        if name not in entries and not name.startswith(("start_", "given_")):
            raise ValueError(f"{path} names no signal: they are {', '.join(entries)}")
        count = math.prod(entries[name]["shape"]) if name in entries else 0
        first = 0
        for texts in _words(path, count) if count else ():
            # Only a word with some other character can be wrong, and most blocks have none.
            for text in map(bytes.decode, texts if b"".join(texts).translate(None, _PLAIN) else ()):
                try:
                    word(text)
                except ValueError:
                    raise ValueError(f"{path}: {text[:40]!r} is not a hexadecimal word") from None
            yield name, np.arange(first, first + len(texts)), texts
            first += len(texts)


def _lines(path: Path, entries: dict[str, Any]) -> Iterator[Batch]:
    values = _values(path, entries)
    while block := list(islice(values, BATCH_LINES)):
        by_name = defaultdict(list)
        for value in block:
            by_name[value[0]].append(value)
        for name, own in by_name.items():
            yield name, np.array([value[1] for value in own]), [value[2] for value in own]


def _values(path: Path, entries: dict[str, Any]) -> Iterator[tuple[str, int, bytes]]:
    parted = (text.splitlines() for text in read_blocks(path))
    for number, line in enumerate(chain.from_iterable(parted), 1):
        cells = line.translate(_SEPARATORS).split()
        if not cells or not (
            cells[0].isdecimal() or (len(cells) > 3 and entries.keys() & cells[:3])
        ):
            continue  # A header, or the simulator's own messages.
        try:
            name, text = cells[1], cells[-1]
            step, unit, index = int(cells[0]), *map(int, cells[2:-1])
            word(text)
        except (ValueError, IndexError):
            raise ValueError(f"line {number} of {path} is not {LINE}: {line[:60]!r}") from None
        if name not in entries:
            raise ValueError(f"line {number} of {path}: {name!r} is none of {', '.join(entries)}")
        steps, units, width = entries[name]["shape"]
        if not (0 <= step < steps and 0 <= unit < units and 0 <= index < width):
            raise ValueError(
                f"line {number} of {path}: {name} has {steps} steps, {units} units and "
                f"{width} indices, each counted from 0"
            )
        yield name, (step * units + unit) * width + index, text.encode()

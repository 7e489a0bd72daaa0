"""Holding the dump of a user's simulation against golden vectors."""

import json
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neurosim.io.memories import MANIFEST, VECTORS_FORMAT, read_text, word
from neurosim.numerics.notation import parse_format

LINE = "STEP SIGNAL UNIT INDEX HEX"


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
    compared, seen, first, latest = dict.fromkeys(entries, 0), set(), None, dict[str, int]()
    for name, position, found in (_memories if dump.is_dir() else _lines)(dump, entries):
        _, units, width = entries[name]["shape"]
        if name not in words:
            words[name] = _words(folder / Path(entries[name]["file"]).name, steps * units * width)
        step = position // (units * width)
        seen.add(step)
        if "x" in (text := words[name][position]):
            continue
        form, compared[name] = entries[name]["format"], compared[name] + 1
        latest[name] = max(step, latest.get(name, 0))
        expected, code = _code(int(text, 16), form), None if found is None else _code(found, form)
        if code != expected and (first is None or (step, order[name], position) < first[0]):
            place = name, position // width % units, position % width
            first = (step, order[name], position), Difference(step, *place, expected, code, form)
    if not latest:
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


def _words(path: Path, count: int) -> list[str]:
    if len(words := read_text(path).split()) != count:
        raise ValueError(f"{path} has {len(words):,} words, not {count:,}")
    return words


def _code(bits: int, form: Any) -> int:
    """Read a word that may be wider than its format, with the sign repeated."""
    length = max(bits.bit_length(), form.bits)
    return (
        bits - (1 << length)
        if form.signed and bits >> form.bits - 1 == 2 ** (length - form.bits + 1) - 1
        else bits
    )


def _memories(folder: Path, entries: dict[str, Any]) -> Iterator[tuple[str, int, int | None]]:
    for path in sorted(folder.glob("*.mem")):
        name = path.stem.lower().removeprefix("expected_")
        if name not in entries and not name.startswith(("start_", "given_")):
            raise ValueError(f"{path} names no signal: they are {', '.join(entries)}")
        count = math.prod(entries[name]["shape"]) if name in entries else 0
        for position, text in enumerate(_words(path, count) if count else ()):
            try:
                yield name, position, word(text)
            except ValueError:
                raise ValueError(f"{path}: {text[:40]!r} is not a hexadecimal word") from None


def _lines(path: Path, entries: dict[str, Any]) -> Iterator[tuple[str, int, int | None]]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = re.findall(r'[^\s,;|"]+', line)
        if not cells or not (
            cells[0].isdecimal() or (len(cells) > 3 and entries.keys() & cells[:3])
        ):
            continue  # A header, or the simulator's own messages.
        try:
            step, name, unit, index, text = cells
            place, value = (int(step), int(unit), int(index)), word(text)
        except ValueError:
            raise ValueError(f"line {number} of {path} is not {LINE}: {line[:60]!r}") from None
        if name not in entries:
            raise ValueError(f"line {number} of {path}: {name!r} is none of {', '.join(entries)}")
        shape = entries[name]["shape"]
        if not all(0 <= own < size for own, size in zip(place, shape, strict=True)):
            raise ValueError(
                f"line {number} of {path}: {name} has {shape[0]} steps, {shape[1]} units and "
                f"{shape[2]} indices, each counted from 0"
            )
        yield name, (place[0] * shape[1] + place[1]) * shape[2] + place[2], value

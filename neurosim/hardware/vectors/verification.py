"""Holding the dump of a user's simulation against golden vectors."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.formats.names import LAST, layer_of, role_of
from neurosim.formats.parse import parse_format
from neurosim.hardware.vectors.readmemh import MANIFEST, VECTORS_FORMAT, read_blocks, word

LINE = "STEP SIGNAL UNIT INDEX HEX"
BATCH_LINES = 10_000

Batch = tuple[str, np.ndarray, list[bytes]]
"""A signal's name, some positions in its expected file, and the words that a dump has for them."""

_PLAIN = b"0123456789abcdefxz"
_SEPARATORS = str.maketrans(',;|"', "    ")
_PROMPT = re.compile(r"^[ \t]*#( kernel:)?(?=\s)", re.MULTILINE)  # Of a simulator's transcript.


@dataclass(frozen=True)
class Difference:
    """The first value that differs. The two are codes; `found` is None if `word` has x or z.

    In a network with hidden layers, `layer` is the signal's, such as ``"hidden1"`` or ``"last"``.
    """

    step: int
    signal: str
    unit: int
    index: int
    expected: int
    found: int | None
    format: Any
    word: str = ""
    layer: str = ""

    def __str__(self) -> str:
        expected, found = (
            "unknown bits" if code is None else f"code {code} ({code * 2.0**-self.format.point:g})"
            for code in (self.expected, self.found)
        )
        if self.word.startswith("0x"):
            found += f" (the x of {self.word} is an unknown digit: write words without a prefix)"
        return (
            f"The first difference is at step {self.step}, "
            f"{_place(self.layer, self.signal, self.unit, self.index)} ({self.format}): "
            f"expected {expected}, found {found}."
        )


def _place(layer: str, signal: str, unit: int, index: int) -> str:
    """Say where a value stands within a step."""
    if not layer:
        return f"unit {unit}, in {signal}[{index}]"
    where = "the last layer" if layer == LAST else f"layer {layer}"
    if layer != LAST and role_of(signal) in ("share", "error"):
        return f"in {where}, in {signal}[{index}] as unit {unit} of the next layer sends it back"
    return f"in {where}, unit {unit}, in {signal}[{index}]"


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. It is true if no value differs and none is missing.

    Attributes
    ----------
    difference : Difference or None
    missing : str
        What the dump lacks, if it has no difference before that.
    compared : dict of str to int
        How many values of each signal were compared.
    steps : int
    left_out : int
        How many values of those signals the dump lacks.
    """

    difference: Difference | None
    missing: str
    compared: dict[str, int]
    steps: int
    left_out: int = 0

    def __bool__(self) -> bool:
        return not (self.difference or self.missing)

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} of {name}" for name, count in self.compared.items())
        if not self:
            return " ".join(str(fault) for fault in (self.missing, self.difference) if fault)
        if self.left_out:
            return f"The partial dump matches: {counts}. It leaves out {self.left_out:,} values."
        return f"All {self.steps:,} steps match: {counts}."


def verify(
    vectors: str | os.PathLike, dump: str | os.PathLike, *, partial: bool = False
) -> Verdict:
    """Find the first step, layer, signal and unit at which a simulation leaves its golden vectors.

    Parameters
    ----------
    vectors : str or path-like
        The folder that `export_vectors` wrote.
    dump : str or path-like
        A text file with lines of ``STEP SIGNAL UNIT INDEX HEX``, for any signals and in any order.
        Or a folder of ``$writememh`` files such as ``weight.mem``, laid out as the expected ones.
    partial : bool, default False
        Whether a signal of the dump may stop early or have gaps.

    Returns
    -------
    Verdict
    """
    folder, dump = Path(vectors), Path(dump)
    steps, entries = _manifest(folder)
    order, words = {name: place for place, name in enumerate(entries)}, {}
    seen, first = {}, None
    for name, positions, texts in (_memories if dump.is_dir() else _lines)(dump, entries):
        (_, units, width), form = entries[name]["shape"], entries[name]["format"]
        if name not in words:
            words[name] = _expected(
                folder / Path(entries[name]["file"]).name, steps * units * width
            )
            seen[name] = np.zeros(len(words[name]), bool)
        expected = words[name][positions]
        seen[name][positions] = True
        pairs = expected.tolist(), texts
        if wrong := _wrong(*pairs, form):
            places = (k for k, pair in enumerate(zip(*pairs, strict=True)) if pair in wrong)
            k = min(places, key=positions.item)
            step, unit, index = map(int, np.unravel_index(positions[k], (steps, units, width)))
            codes = wrong[expected[k], texts[k]]
            text, layer = texts[k].decode(), entries[name]["layer"]
            found = Difference(step, name, unit, index, *codes, form, text, layer)
            if first is None or (step, order[name], unit, index) < first[0]:
                first = (step, order[name], unit, index), found
    compared, gaps, left_out = {}, [], 0
    for name in sorted(words, key=order.__getitem__):
        needed = ~np.char.startswith(words[name], b"x")
        lacking = (needed & ~seen[name]).reshape(entries[name]["shape"])
        if count := int(np.count_nonzero(needed & seen[name])):
            compared[name] = count
        left_out += int(np.count_nonzero(lacking))
        if lacking.any() and not partial:
            gaps.append(_gap(entries[name]["layer"], name, lacking, count))
    if not compared:
        raise ValueError(f"{dump} holds no value to compare: write lines of {LINE}")
    difference = first[1] if first else None
    step, missing = min(gaps, key=lambda gap: gap[0], default=(0, ""))
    if difference and difference.step <= step:
        missing = ""
    return Verdict(difference, missing, compared, steps, left_out)


def _gap(layer: str, name: str, lacking: np.ndarray, compared: int) -> tuple[int, str]:
    """Return the first step at which a signal lacks a value, and the words that say so."""
    step, unit, index = map(int, np.unravel_index(lacking.argmax(), lacking.shape))
    return step, (
        f"The dump has nothing for step {step:,} of {len(lacking):,}, "
        f"{_place(layer, name, unit, index)}: "
        f"it holds {compared:,} of that signal's {compared + lacking.sum():,} values. "
        "--partial (partial=True) allows gaps."
    )


def _manifest(folder: Path) -> tuple[int, dict[str, Any]]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (manifest["format"], manifest["version"]) != (VECTORS_FORMAT, 1):
            raise ValueError
        entries = manifest["expected"].items()
        parsed = {n: {**entry, "format": parse_format(entry["format"])} for n, entry in entries}
        for name, entry in parsed.items():
            entry["layer"] = (layer_of(name) or LAST) if "layers" in manifest else ""
        return int(manifest["steps"]), parsed
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"{folder / MANIFEST} is not a manifest that this version reads") from None


def _expected(path: Path, count: int) -> np.ndarray:
    """Return the words of a file that must have so many."""
    blocks = [np.array(text.encode().split(), bytes) for text in read_blocks(path)]
    if (found := sum(map(len, blocks))) != count:
        raise ValueError(f"{path} has {found:,} words, not {count:,}")
    return np.concatenate(blocks)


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
    for path in sorted(folder.glob("*.[mM][eE][mM]")):
        name = path.stem.lower().removeprefix("expected_")
        if name not in entries and not name.startswith(("start_", "given_")):
            raise ValueError(f"{path} names no signal: they are {', '.join(entries)}")
        if name in entries:
            yield name, np.arange(0), []  # An empty file is a signal that stops at once.
            for first, texts in _runs(path, math.prod(entries[name]["shape"])):
                yield name, np.arange(first, first + len(texts)), texts


def _runs(path: Path, count: int) -> Iterator[tuple[int, list[bytes]]]:
    """Yield runs of words of a memory of so many, each after the address of its first."""
    address = end = 0
    for block in read_blocks(path):
        for place, text in enumerate(re.split(r"@(\S*)", block) if "@" in block else [block]):
            if place % 2:
                if not re.fullmatch("[0-9a-f][0-9a-f_]*", text):
                    raise ValueError(f"{path}: {'@' + text[:40]!r} is not a hexadecimal address")
                address = int(text.replace("_", ""), 16)
            elif texts := text.encode().split():
                # Only a word with some other character can be wrong, and most blocks have none.
                for odd in texts if b"".join(texts).translate(None, _PLAIN) else ():
                    try:
                        word(odd.decode())
                    except ValueError as error:
                        raise ValueError(f"{path}: {error}") from None
                if address + len(texts) <= count:
                    yield address, texts
                address += len(texts)
                end = max(end, address)
    if end > count:
        raise ValueError(f"{path} has {end:,} words, not {count:,}")


def _lines(path: Path, entries: dict[str, Any]) -> Iterator[Batch]:
    values = _values(path, entries)
    while block := list(islice(values, BATCH_LINES)):
        by_name = defaultdict(list)
        for value in block:
            by_name[value[0]].append(value)
        for name, own in by_name.items():
            yield name, np.array([value[1] for value in own]), [value[2] for value in own]


def _is_value(cells: list[str], entries: dict[str, Any]) -> bool:
    """Return whether a line is meant as a value, even a garbled one, and is no message."""
    numbered = bool(cells) and cells[0].isdecimal()
    named = not entries.keys().isdisjoint(cells[:3])
    placed = len(cells) > 4 and cells[-3].isdecimal() and cells[-2].isdecimal()
    if numbered + named + placed > 1:
        return True
    figures = sum(any(map(str.isdecimal, cell)) for cell in cells)
    return figures >= 3 and not entries.keys().isdisjoint(cells)


def _values(path: Path, entries: dict[str, Any]) -> Iterator[tuple[str, int, bytes]]:
    parted = (_PROMPT.sub("", text).splitlines() for text in read_blocks(path))
    for number, line in enumerate(chain.from_iterable(parted), 1):
        cells = line.translate(_SEPARATORS).split()
        if not _is_value(cells, entries):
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

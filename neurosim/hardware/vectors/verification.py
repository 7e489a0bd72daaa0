"""Comparing the dump of a user's simulation with golden vectors."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST, layer_of, role_of
from neurosim.formats.parse import parse_format
from neurosim.hardware.vectors.dump_reading import LINE, Batch, read_dump
from neurosim.hardware.vectors.readmemh import MANIFEST, VECTORS_FORMAT, read_blocks, word


class _ExpectedFile(NamedTuple):
    """The manifest's entry for one signal. Its `layer` is empty in a network with only one."""

    signal: str
    path: Path
    shape: tuple[int, int, int]
    format: Fixed
    layer: str


@dataclass(frozen=True)
class Difference:
    """The first value in which a simulation differs from its golden vectors.

    Attributes
    ----------
    step, unit, index : int
        Where the value stands, each counted from 0.
    signal : str
        The name of the signal.
    expected : int
        The code in the golden vectors.
    found : int or None
        The code in the dump, or None if the dump's word has x or z digits.
    format : Fixed
        The signal's format.
    word : str
        The word as the dump spells it.
    layer : str
        In a network with hidden layers, the signal's layer, such as ``"hidden1"`` or ``"last"``.
    """

    step: int
    signal: str
    unit: int
    index: int
    expected: int
    found: int | None
    format: Fixed
    word: str = ""
    layer: str = ""

    def __str__(self) -> str:
        expected = self._described(self.expected)
        found = "unknown bits" if self.found is None else self._described(self.found)
        if self.word.startswith("0x"):
            found += f" (the x of {self.word} is an unknown digit: write words without a prefix)"
        return (
            f"The first difference is at step {self.step}, "
            f"{_place(self.layer, self.signal, self.unit, self.index)} ({self.format}): "
            f"expected {expected}, found {found}."
        )

    def _described(self, code: int) -> str:
        """Return the words for a code, with the real value that it stands for."""
        if self.format.point == 0:
            return f"code {code}"
        return f"code {code} (the value {code * 2.0**-self.format.point:g})"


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
    """What `verify` found. It is true if no value differs and none is missing. Print it to read it.

    Attributes
    ----------
    difference : Difference or None
        The first value that differs, if any does.
    missing : str
        A sentence on the first value that the dump lacks. It is empty if none is lacking, if gaps
        are allowed, or if a difference comes first.
    compared : dict of str to int
        How many values of each signal were compared.
    steps : int
        The number of steps in the golden vectors.
    left_out : int
        How many values the dump lacks, among the signals that it names.
    """

    difference: Difference | None
    missing: str
    compared: dict[str, int]
    steps: int
    left_out: int = 0

    def __bool__(self) -> bool:
        return not (self.difference or self.missing)

    def __str__(self) -> str:
        counts = ", ".join(f"{count:,} values of {name}" for name, count in self.compared.items())
        if not self:
            return " ".join(str(fault) for fault in (self.missing, self.difference) if fault)
        if self.left_out:
            return f"The partial dump matches: {counts}. It leaves out {self.left_out:,} values."
        return f"All {self.steps:,} steps match: {counts}."


def verify(
    vectors: str | os.PathLike, dump: str | os.PathLike, *, partial: bool = False
) -> Verdict:
    """Find the first value in which a simulation of your hardware differs from golden vectors.

    Parameters
    ----------
    vectors : str or path-like
        The folder that `export_vectors` wrote.
    dump : str or path-like
        The simulation's values. This is either a text file with lines of ``STEP SIGNAL UNIT INDEX
        HEX``, for any signals and in any order, or a folder of ``$writememh`` files such as
        ``weight.mem``, which are laid out like the expected files.
    partial : bool, default False
        Whether a signal in the dump may stop early or have gaps.

    Returns
    -------
    Verdict
        It is true if the dump matches. Otherwise it names the step, layer, signal and unit of the
        first value that differs or is missing.
    """
    steps, files = _read_manifest(Path(vectors))
    order = {signal: place for place, signal in enumerate(files)}  # It follows the datapath.

    def position(found: Difference) -> tuple[int, ...]:
        return found.step, order[found.signal], found.unit, found.index

    checks: dict[str, _SignalCheck] = {}
    first = None
    for batch in read_dump(Path(dump), {signal: file.shape for signal, file in files.items()}):
        if batch.signal not in checks:
            checks[batch.signal] = _SignalCheck(files[batch.signal])
        found = checks[batch.signal].compare(batch)
        if found and (first is None or position(found) < position(first)):
            first = found

    compared, gaps, left_out = {}, [], 0
    for signal in sorted(checks, key=order.__getitem__):
        count, lacking = checks[signal].coverage()
        if count:
            compared[signal] = count
        left_out += int(np.count_nonzero(lacking))
        if lacking.any() and not partial:
            gaps.append(_first_gap(files[signal], lacking, count))
    if not compared:
        raise ValueError(f"{dump} holds no value to compare: write lines of {LINE}")
    gap_step, missing = min(gaps, key=lambda gap: gap[0], default=(0, ""))
    if first and first.step <= gap_step:
        missing = ""
    return Verdict(first, missing, compared, steps, left_out)


class _SignalCheck:
    """Compares a dump's words for one signal with the expected ones, and notes which came."""

    def __init__(self, file: _ExpectedFile) -> None:
        self._file, self._expected = file, _read_expected(file)
        self._seen = np.zeros(len(self._expected), bool)

    def compare(self, batch: Batch) -> Difference | None:
        """Return the earliest difference in a batch, if it has any."""
        file, expected = self._file, self._expected[batch.positions].tolist()
        self._seen[batch.positions] = True
        wrong = _wrong_pairs(expected, batch.words, file.format)
        if not wrong:
            return None
        pairs = list(zip(expected, batch.words, strict=True))
        place = min((k for k, pair in enumerate(pairs) if pair in wrong), key=batch.positions.item)
        step, unit, index = map(int, np.unravel_index(batch.positions[place], file.shape))
        ours, theirs = wrong[pairs[place]]
        text = batch.words[place].decode()
        return Difference(
            step, file.signal, unit, index, ours, theirs, file.format, text, file.layer
        )

    def coverage(self) -> tuple[int, np.ndarray]:
        """Return how many values have been compared, and a mask of those that the dump lacks."""
        needed = ~np.char.startswith(self._expected, b"x")
        lacking = (needed & ~self._seen).reshape(self._file.shape)
        return int(np.count_nonzero(needed & self._seen)), lacking


def _first_gap(file: _ExpectedFile, lacking: np.ndarray, compared: int) -> tuple[int, str]:
    """Return the first step at which a signal lacks a value, and a sentence that says so."""
    step, unit, index = map(int, np.unravel_index(lacking.argmax(), lacking.shape))
    return step, (
        f"The dump has nothing for step {step:,} of {len(lacking):,}, "
        f"{_place(file.layer, file.signal, unit, index)}: "
        f"it holds {compared:,} of that signal's {compared + lacking.sum():,} values. "
        "To allow gaps, give --partial (partial=True)."
    )


def _read_manifest(folder: Path) -> tuple[int, dict[str, _ExpectedFile]]:
    """Return the number of steps in some golden vectors, and the file of each signal."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (manifest["format"], manifest["version"]) != (VECTORS_FORMAT, 1):
            raise ValueError
        files = {}
        for signal, entry in manifest["expected"].items():
            path, (steps, units, width) = folder / Path(entry["file"]).name, entry["shape"]
            signal_format = cast(Fixed, parse_format(entry["format"]))
            layer = (layer_of(signal) or LAST) if "layers" in manifest else ""
            files[signal] = _ExpectedFile(signal, path, (steps, units, width), signal_format, layer)
        return int(manifest["steps"]), files
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(
            f"{folder / MANIFEST} is not a manifest that this version reads: write the golden "
            "vectors again"
        ) from None


def _read_expected(file: _ExpectedFile) -> np.ndarray:
    """Return the words of an expected file, which must have as many as the manifest says."""
    blocks = [np.array(text.encode().split(), bytes) for text in read_blocks(file.path)]
    found, count = sum(map(len, blocks)), math.prod(file.shape)
    if found != count:
        raise ValueError(f"{file.path} has {found:,} words, not {count:,} as its manifest says")
    return np.concatenate(blocks)


def _wrong_pairs(
    expected: list[bytes], found: list[bytes], word_format: Fixed
) -> dict[tuple[bytes, bytes], tuple[int, int | None]]:
    """Return the two codes of each distinct pair of words that differ in more than spelling."""
    if expected == found:
        return {}
    wrong = {}
    for ours, theirs in set(zip(expected, found, strict=True)):
        if ours == theirs:
            continue
        our_code, their_code = _code(ours, word_format), _code(theirs, word_format)
        if our_code is not None and our_code != their_code:  # Anything may stand for an x.
            wrong[ours, theirs] = our_code, their_code
    return wrong


def _code(text: bytes, word_format: Fixed) -> int | None:
    """Return a word's code, or None for unknown bits. A word may repeat its sign to any width."""
    bits = word(text.decode())
    if bits is None or not word_format.signed:
        return bits
    length = max(bits.bit_length(), word_format.bits)
    from_sign_up = bits >> (word_format.bits - 1)
    is_negative = from_sign_up == 2 ** (length - word_format.bits + 1) - 1
    return bits - 2**length if is_negative else bits

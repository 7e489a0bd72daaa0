"""The counters of what each signal's casts have lost, and the states of their generators."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurosim.formats.fixed import CastResult
from neurosim.formats.parse import Format
from neurosim.jit.record import COUNTERS, ENTRY_WORDS, SIGNAL_ENTRY


class Counters:
    """A block of memory with a `SIGNAL_ENTRY` for each signal, which compiled code updates.

    Attributes
    ----------
    formats : dict of str to Fixed or Float
        The format of each signal in use.
    rows : dict of str to int
        The index of each signal's entry.
    memory : ndarray of int64
        The entries, followed by a word for each layer that holds the address of its kernels.
    end : int
        The index in `memory` of the first word after the entries.
    """

    def __init__(self, formats: dict[str, Format], rows: dict[str, int], layers: int) -> None:
        self.formats, self.rows, self.end = formats, rows, len(rows) * ENTRY_WORDS
        self.memory = np.zeros(self.end + layers, np.int64)

    @property
    def signals(self) -> np.ndarray:
        """The entries of all signals, as a writable structured array."""
        return np.ndarray(len(self.rows), SIGNAL_ENTRY, self.memory)

    def signal(self, name: str) -> Any:
        """Return one signal's entry, whose fields can be read and written by name."""
        return self.signals[self.rows[name]]

    def place(self, name: str, counter: str) -> int:
        """Return the index in `memory` of one of a signal's `COUNTERS`."""
        return self.rows[name] * ENTRY_WORDS + COUNTERS.index(counter)

    def count_of(self, name: str, counter: str) -> int:
        """Return one of a signal's `COUNTERS`."""
        return int(self.memory.item(self.place(name, counter)))

    def counters(self, name: str) -> np.ndarray:
        """Return all of one signal's `COUNTERS` as a writable row."""
        first = self.rows[name] * ENTRY_WORDS
        return self.memory[first : first + len(COUNTERS)]

    def counts(self, counter: str, since: Counters | None = None) -> dict[str, int]:
        """Return one counter of every signal in use, or its increase `since` an earlier copy."""
        words = self.memory - since.memory if since else self.memory
        column = words[COUNTERS.index(counter) :: ENTRY_WORDS].tolist()
        return {name: column[self.rows[name]] for name in self.formats}

    def total(self, counter: str) -> int:
        """Return the sum of one counter over all signals."""
        return sum(self.memory[COUNTERS.index(counter) : self.end : ENTRY_WORDS].tolist())

    def absorb(self, copy: Counters) -> None:
        """Add to these counters what a copy of them has counted since its `clear_counts`."""
        own, other = self.signals, copy.signals
        for counter in COUNTERS:
            own[counter] += other[counter]
        own["lowest"] = np.minimum(own["lowest"], other["lowest"])
        own["highest"] = np.maximum(own["highest"], other["highest"])

    def continue_from(self, earlier: Counters) -> None:
        """Take over the counts and the generator of each signal that an earlier datapath had."""
        for name in self.rows.keys() & earlier.rows.keys():
            for field in *COUNTERS, "lowest", "highest", "state":
                self.signal(name)[field] = earlier.signal(name)[field]

    def clear_counts(self) -> None:
        """Set all counts to zero, and leave the generators as they are."""
        self.signals[[*COUNTERS, "lowest", "highest"]] = 0

    def count(self, signal: str, outcome: CastResult) -> None:
        """Add what a cast lost to a signal's counters."""
        entry = self.signal(signal)
        entry["overflows"] += np.count_nonzero(outcome.overflowed)
        entry["near_misses"] += np.count_nonzero(outcome.near_miss)
        entry["underflows"] += np.count_nonzero(outcome.underflowed)

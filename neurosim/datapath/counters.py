"""What the casts of a datapath have lost, and the states of its generators."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurosim.formats.fixed import Outcome
from neurosim.formats.parse import Format
from neurosim.jit.record import COUNTERS, SIGNAL, WORDS


class Counters:
    """A block of memory with an entry for each signal, which compiled code keeps up.

    Attributes
    ----------
    formats : dict of str to format
        Of the signals in use.
    rows : dict of str to int
        The place of each signal's entry.
    memory : ndarray
        The entries, and from their `end` room for the address of each layer's kernels.
    """

    def __init__(self, formats: dict[str, Format], rows: dict[str, int], layers: int) -> None:
        self.formats, self.rows, self.end = formats, rows, len(rows) * WORDS
        self.memory = np.zeros(self.end + layers, np.int64)

    @property
    def signals(self) -> np.ndarray:
        """Every signal's counters and generator, as a writable structured array."""
        return np.ndarray(len(self.rows), SIGNAL, self.memory)

    def signal(self, name: str) -> Any:
        """Return one signal's entry in `signals`."""
        return self.signals[self.rows[name]]

    def place(self, name: str, counter: str) -> int:
        """Return where in the `memory` one of a signal's `COUNTERS` is."""
        return self.rows[name] * WORDS + COUNTERS.index(counter)

    def count_of(self, name: str, counter: str) -> int:
        """Return one of a signal's `COUNTERS`."""
        return int(self.memory.item(self.place(name, counter)))

    def counters(self, name: str) -> np.ndarray:
        """Return one signal's `COUNTERS` as a writable row."""
        first = self.rows[name] * WORDS
        return self.memory[first : first + len(COUNTERS)]

    def counts(self, counter: str, since: Counters | None = None) -> dict[str, int]:
        """Return one of the counters for every signal in use, less those of an earlier copy."""
        words = self.memory - since.memory if since else self.memory
        column = words[COUNTERS.index(counter) :: WORDS].tolist()
        return {name: column[self.rows[name]] for name in self.formats}

    def total(self, counter: str) -> int:
        """Return one of the counters, summed over all signals."""
        return sum(self.memory[COUNTERS.index(counter) : self.end : WORDS].tolist())

    def absorb(self, twin: Counters) -> None:
        """Add what a copy has counted since its `clear_counts`."""
        own, other = self.signals, twin.signals
        for counter in COUNTERS:
            own[counter] += other[counter]
        own["lowest"] = np.minimum(own["lowest"], other["lowest"])
        own["highest"] = np.maximum(own["highest"], other["highest"])

    def continue_from(self, earlier: Counters) -> None:
        """Take over the counts and generators of the signals that other counters have too."""
        for name in self.rows.keys() & earlier.rows.keys():
            for field in *COUNTERS, "lowest", "highest", "state":
                self.signal(name)[field] = earlier.signal(name)[field]

    def clear_counts(self) -> None:
        """Start counting afresh."""
        self.signals[[*COUNTERS, "lowest", "highest"]] = 0

    def count(self, signal: str, outcome: Outcome) -> None:
        """Add what a cast lost to a signal's counters."""
        entry = self.signal(signal)
        entry["overflows"] += np.count_nonzero(outcome.overflowed)
        entry["near_misses"] += np.count_nonzero(outcome.near_miss)
        entry["underflows"] += np.count_nonzero(outcome.underflowed)

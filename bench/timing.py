"""Timing contenders in turn, comparing their results, and printing a row of the table."""

import math
import time
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from typing import Any, NamedTuple

import llvmlite.binding
import numba
import numpy as np

ROUNDS, BRIEF_SECONDS = 9, 0.5  # Short calls get further rounds, until they have taken so long.
SECONDS_EACH = 2  # A contender sits out further rounds once it has run for this long.

HEADING = (
    f"| {'contest':<21} | {'neurosim':<24} | {'':>9} | {'against':<22} | {'':>9} "
    f"| {'ratio':>7} | {'target':<14} | check |\n|---|---|--:|---|--:|--:|---|---|"
)


class MissingPeerError(Exception):
    pass


def vector_unit():
    """Name the widest vectors that Numba may use."""
    features = numba.config.CPU_FEATURES or llvmlite.binding.get_host_cpu_features().flatten()
    units = {"+avx512bw": "AVX-512", "+avx2": "AVX2", "+neon": "NEON"}
    return next((name for flag, name in units.items() if flag in features.split(",")), "128 bits")


def peer_module(name):
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise MissingPeerError(error.name) from None


class Measured(NamedTuple):
    """A result and what it cost. A contender in another process returns one, timing itself."""

    result: Any
    cost: float
    name: str = ""


def race(contenders, clock=time.process_time):
    """Run each once to warm it, then all in turn; return each one's best time, by name."""
    for run in contenders.values():
        run()
    best = {name: Measured(None, math.inf) for name in contenders}
    spent = dict.fromkeys(contenders, 0.0)
    for number in count():
        if number >= ROUNDS and sum(spent.values()) > BRIEF_SECONDS:
            break
        for name, run in contenders.items():
            if spent[name] < SECONDS_EACH:
                start = clock()
                result = run()
                own = result if isinstance(result, Measured) else Measured(result, clock() - start)
                spent[name] += own.cost
                best[name] = Measured(own.result, min(own.cost, best[name].cost), name)
    return best


class Check(NamedTuple):
    passed: bool
    text: str


def same(ours, theirs, what, tolerance=0.0):
    """Check that two arrays are equal, or differ by at most a tolerance."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape:
        return Check(False, f"{what} of shape {ours.shape} against {theirs.shape}")
    gap = np.abs(ours - theirs).max()
    text = f"{what} within {gap:.0e}" if gap else f"equal {what}"
    return Check(bool(gap <= tolerance), text)


def beside(ours, theirs):
    """Show the scores of runs at two precisions, which need not agree. This is no check."""
    return Check(True, f"(score {ours:.2f} beside {theirs:.2f})")


@dataclass
class Row:
    """Ours against a peer: `faster` by at least a factor, or costing at most `within` times."""

    ours: Measured
    peer: Measured
    check: Check
    faster: float | None = None
    within: float | None = None
    unit: str = "ms"

    def line(self, contest):
        if self.within:
            ratio = self.ours.cost / self.peer.cost
            target = _marked(f"cost ≤ {self.within:g}×", ratio <= self.within)
        else:
            ratio = self.peer.cost / self.ours.cost
            target = _marked(f"≥ {self.faster:g}×", ratio >= self.faster) if self.faster else ""
        ours, peer = (_spelled(side.cost, self.unit) for side in (self.ours, self.peer))
        return (
            f"| {contest:<21} | {self.ours.name:<24} | {ours:>9} | {self.peer.name:<22} "
            f"| {peer:>9} | {ratio:>6.2f}× | {target:<14} "
            f"| {'' if self.check.passed else 'DIFFERENT: '}{self.check.text} |"
        )


@dataclass
class Timed:
    """What has no peer, and may have to take at `most` so many seconds."""

    name: str
    seconds: float
    most: float | None = None
    check = Check(True, "")

    def line(self, contest):
        target = _marked(f"≤ {self.most:g} s", self.seconds <= self.most) if self.most else ""
        return (
            f"| {contest:<21} | {self.name:<24} | {self.seconds:>7.2f} s | {'':<22} | {'':>9} "
            f"| {'':>7} | {target:<14} | |"
        )


def _marked(target, is_met):
    return target if is_met else f"{target} MISS"


def _spelled(cost, unit):
    if unit == "MB":
        return f"{cost / 1e6:,.1f} MB"
    return f"{cost * 1e3:,.1f} ms" if cost >= 1e-3 else f"{cost * 1e6:.0f} µs"

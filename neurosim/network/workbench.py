"""A running copy of TRACED's network, which serves one chunk of a stream after another.

A model's own network never runs or changes. So a call that fails leaves the model as it was, and
threads may share a model. But to copy all of it for each call takes longer than a small chunk does.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from neurosim.network.network import Network
from neurosim.parts.ellipsoids.ellipsoid_units import EllipsoidUnits
from neurosim.parts.layers import Parts

_PER_NEURON = EllipsoidUnits._fields.index("used")
"""So many fields at the start of the units have an entry for each neuron."""
_idle: "WeakKeyDictionary[Network, Workbench]" = WeakKeyDictionary()


class Workbench:
    """A `network` that may run, and that keeps its working memory and spare rows between calls.

    Get one with `take`. Only what learning changes is copied in, and out again by `result`.
    """

    def __init__(self, source: Network) -> None:
        self.network = source.copy()
        self._source_parts, self._originals = source.parts, _learned(source.parts)
        self._arrays = _learned(self.network.parts)

    @classmethod
    def take(cls, source: Network) -> "Workbench":
        """Return a workbench in the state of a network, which no other caller has."""
        bench = _idle.pop(source, None)
        if bench is None or bench._source_parts is not source.parts:
            return cls(source)
        for own, original in zip(bench._arrays, bench._originals, strict=True):
            own[...] = original
        bench.network.datapath = source.datapath.copy()
        bench.network.extremes = source.extremes.copy()
        return bench

    def put_back(self, source: Network) -> None:
        """Keep the workbench for the next call on its source, for as long as that exists."""
        _idle[source] = self

    def result(self, source: Network) -> Network:
        """Return the successor of the source, with what was learned, and put back for that."""
        self._arrays = _learned(self.network.parts)
        self._originals = [array.copy() for array in self._arrays]
        successor = object.__new__(Network)
        successor.__dict__ = vars(source).copy()
        successor.parts = self._source_parts = _with_learned(source.parts, self._originals)
        successor.datapath, successor.extremes = self.network.datapath, self.network.extremes
        successor.impose_faults()
        self.put_back(successor)
        return successor


def _learned(parts: Any) -> list[np.ndarray]:
    """Return the arrays that learning changes, without spare rows. Each part lists them first."""
    units, rule = parts.units, parts.rule
    in_use = slice(units.used.item())
    neurons = [array[in_use] for array in units[:_PER_NEURON]]
    return [*neurons, units.used, rule.radii, rule.events]


def _with_learned(parts: Any, arrays: list[np.ndarray]) -> Parts:
    """Return parts that hold other arrays in place of those that `_learned` lists."""
    inputs, units, decision, rule, *others = parts
    *of_units, radii, events = arrays
    units = units._make([*of_units, *units[len(of_units) :]])
    return Parts(inputs, units, decision, rule._make((radii, events, *rule[2:])), *others)

"""A working copy of TRACED's network, which is reused for one chunk of a stream after another.

A model's own network never runs or changes. So a call that fails leaves the model as it was, and
threads may share a model. But copying the whole network for each call would take longer than
learning a small chunk. A workbench therefore copies only the arrays that learning changes.
"""

from operator import attrgetter
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from neurosim.network.network import Network
from neurosim.parts.ellipsoids.ellipsoid_units import EllipsoidUnits
from neurosim.parts.ellipsoids.grow_and_merge import GrowAndMerge
from neurosim.parts.fields import annotations
from neurosim.parts.layers import Parts

_NEURON_FIELDS = [name for name, field in annotations(EllipsoidUnits).items() if field.per_unit]
"""The fields of the layer that have an entry for each neuron."""
_neuron_arrays = attrgetter(*_NEURON_FIELDS)
_NEURON_INDICES = [EllipsoidUnits._fields.index(name) for name in _NEURON_FIELDS]
_USED = EllipsoidUnits._fields.index("used")
_RADII, _EVENTS = GrowAndMerge._fields.index("radii"), GrowAndMerge._fields.index("events")

_idle: "WeakKeyDictionary[Network, Workbench]" = WeakKeyDictionary()
"""The workbenches that no call is using, each under the network that it stands for."""


class Workbench:
    """A copy of a network that may run, and that keeps its working memory between calls.

    Get one with `take`, and run its `network`. Then call `result` if it has learned, or `put_back`
    if it has only predicted.
    """

    def __init__(self, source: Network) -> None:
        self.network = source.copy()
        self._source_parts = source.parts
        self._source_arrays = _learned_arrays(source.parts)
        self._own_arrays = _learned_arrays(self.network.parts)

    @classmethod
    def take(cls, source: Network) -> "Workbench":
        """Return a workbench that is in the state of `source`, and that no other caller has."""
        bench = _idle.pop(source, None)
        if bench is None or bench._source_parts is not source.parts:
            return cls(source)
        for own, original in zip(bench._own_arrays, bench._source_arrays, strict=True):
            own[...] = original
        bench.network.datapath = source.datapath.copy()
        bench.network.extremes = source.extremes.copy()
        return bench

    def put_back(self, source: Network) -> None:
        """Keep the workbench for the next call on `source`, for as long as that network exists."""
        _idle[source] = self

    def result(self, source: Network) -> Network:
        """Return a new network, which is `source` with what the workbench has learned.

        The workbench is put back for the new network.
        """
        self._own_arrays = _learned_arrays(self.network.parts)
        self._source_arrays = [array.copy() for array in self._own_arrays]
        self._source_parts = _with_learned_arrays(source.parts, self._source_arrays)
        successor = source.shallow_copy()
        successor.parts = self._source_parts
        successor.datapath, successor.extremes = self.network.datapath, self.network.extremes
        successor.impose_faults()
        self.put_back(successor)
        return successor


def _learned_arrays(parts: Any) -> list[np.ndarray]:
    """Return views of the arrays that TRACED's learning changes, without any unused rows."""
    units, rule = parts.units, parts.rule
    in_use = slice(units.used.item())
    neurons = [array[in_use] for array in _neuron_arrays(units)]
    return [*neurons, units.used, rule.radii, rule.events]


def _with_learned_arrays(parts: Any, arrays: list[np.ndarray]) -> Parts:
    """Return parts that hold other arrays in place of those that `_learned_arrays` returns.

    The fields are set in lists, since ``_replace`` would add 5% to the time of a small chunk.
    """
    units, rule = list(parts.units), list(parts.rule)
    *neurons, units[_USED], rule[_RADII], rule[_EVENTS] = arrays
    for index, array in zip(_NEURON_INDICES, neurons, strict=True):
        units[index] = array
    return Parts(parts.inputs, parts.units._make(units), parts.decision, parts.rule._make(rule))

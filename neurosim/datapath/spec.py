"""The part of a datapath that never changes: its formats, its types and its kernels.

Working these out takes longer than a short fit does, so all runs with equal formats share them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurosim.equations.equation import Equation, in_use, originals, signals_of
from neurosim.equations.resolve import Expectations, Resolver
from neurosim.equations.span import Span
from neurosim.equations.terms import Argument
from neurosim.formats.floating import float32, float64
from neurosim.formats.generators import GENERATORS
from neurosim.formats.names import role_of
from neurosim.formats.parse import Format
from neurosim.formats.precision import Request, any_fixed
from neurosim.jit import builds
from neurosim.jit.codegen.kernels import KernelTable
from neurosim.jit.plans import KernelPlan, plan_kernel, units_of
from neurosim.jit.record import path_type
from neurosim.jit.term_plans import plan_fixed_terms, plan_float_terms


class DatapathSpec:
    """The formats of a datapath, the types that hold its values, and its kernels.

    Get one from `spec_for`. The parameters are those of `Datapath`.

    Attributes
    ----------
    equations : tuple of Equation
        Every equation that the parts can call.
    in_use : list of Equation
        The equations that the parts do call with their settings.
    formats : dict of str to Fixed or Float
        The format of every signal in use.
    rows : dict of str to int
        The index of each signal's entry in the datapath's memory.
    fixed : bool
        Whether the datapath is in fixed point.
    build : str
        The kind of arithmetic, which is a key of `NUMBER_TYPES`.
    analysis : Analysis or None
        In fixed point, the range of every term.
    fracs : dict of Equation to list of int
        In fixed point, the fraction bits of each term.
    addresses : dict of str to Span
        In fixed point, the sums for which a signal's sigmoid table has entries.
    stochastic : set of str
        The signals that round stochastically.
    row_types : dict of str to type
        The NumPy type of each signal's arrays.
    padded : frozenset of str
        The signals whose tables have rows that are padded to whole vectors.
    record : numpy.dtype
        The type of a `path` in compiled code.
    """

    def __init__(
        self,
        equations: Mapping[Equation, bool],
        requests: Mapping[str, Request],
        known: Expectations,
    ) -> None:
        self._given, self._known = (equations, requests, known), known
        self.equations, self.in_use = tuple(equations), in_use(equations)
        self.rows = {name: row for row, name in enumerate(signals_of(equations))}
        self.fixed = any_fixed(requests)
        self.formats: dict[str, Format]
        self.analysis: Any = None
        self.fracs: dict[Equation, list[int]] = {}
        self.addresses: dict[str, Span] = {}
        signals = signals_of(self.in_use)
        if self.fixed:
            self.analysis = analysis = Resolver(self.in_use, requests, known).resolve()
            self.formats = {name: analysis.formats[name] for name in signals}
            self.fracs = {e: [analysis.spans[term].frac for term in e.terms] for e in self.in_use}
            self.addresses, self.build = analysis.addresses, "integer"
        else:
            has_short_float = any(request.format.bits <= 32 for request in requests.values())
            unnamed = Request(float32 if has_short_float else float64)
            self.formats = {name: requests.get(name, unnamed).format for name in signals}
            self.build = builds.float_build(self.formats)
        self.stochastic = {name for name in signals if self.formats[name].rounding in GENERATORS}
        self.padded = frozenset(builds.rewritten_signals(equations))
        self._number_type = builds.NUMBER_TYPES[self.build]
        self.row_types = dict.fromkeys(self.rows, self._number_type) | self._narrow_row_types()
        type_names = tuple(row_type.__name__ for row_type in self.row_types.values())
        self.record = path_type(self.equations, self._number_type.__name__, type_names)

    def _narrow_row_types(self) -> dict[str, type[np.number]]:
        """Return the narrowest integer type that holds every row that a sum reads.

        All those rows get the same type, since each combination of types compiles a loop. Signals
        with the same role in other layers get it too, since the layers share their machine code.
        """
        summed = builds.summed_signals(self.in_use)
        if not (summed and self.fixed):
            return {}
        spans = (Span.of(self.analysis.formats[name]) for name in summed)
        narrowest = np.dtype(builds.integer_type(*spans)).type
        roles = set(map(role_of, summed))
        return {name: narrowest for name in self.rows if role_of(name) in roles}

    def plan(self, equation: Equation) -> tuple[KernelPlan, list[int | float]]:
        """Return what is compiled into an equation's kernel, and the numbers that it loads."""
        if self.fixed:
            terms = plan_fixed_terms(equation, self.analysis, units_of(equation, self._known))
        else:
            terms = plan_float_terms(equation, self.build, self.formats)
        types = [self._argument_type(argument) for argument in equation.arguments]
        types.append(self.row_types.get(equation.result.signal, self._number_type))
        type_names = tuple(numpy_type.__name__ for numpy_type in types)
        return plan_kernel(equation, self.build, type_names, self._known, terms)

    def _argument_type(self, argument: Argument) -> type[np.number]:
        if argument.kind == "code":
            return self.row_types.get(argument.signal, self._number_type)
        return np.float64 if argument.kind == "real" else np.int64

    @functools.cached_property
    def kernels(self) -> list[KernelTable]:
        """For each layer, the kernels of the equations in use. The first use compiles them."""
        plans = {equation: self.plan(equation) for equation in self.in_use}
        written = originals(self.equations)
        return [
            KernelTable([equation.within(scope) for equation in written], plans, self.rows, layer)
            for layer, (scope, _) in enumerate(self._known.layers)
        ]

    def __reduce__(self) -> tuple[object, ...]:
        return spec_for, self._given

    def __deepcopy__(self, _: object) -> DatapathSpec:
        return self


def spec_for(
    equations: Mapping[Equation, bool], requests: Mapping[str, Request], known: Expectations
) -> DatapathSpec:
    """Return the specification of a datapath, from a cache if possible.

    The expected ranges differ from run to run, so the key holds the formats that they lead to.
    """
    source_formats = Resolver((), requests, known).key if any_fixed(requests) else ()
    mappings = equations, requests, known.lengths, known.additions
    key = *(tuple(mapping.items()) for mapping in mappings), known.layers, source_formats
    return _cached_spec(_SpecOrder(key, lambda: DatapathSpec(equations, requests, known)))


@dataclass(frozen=True)
class _SpecOrder:
    """A function that makes a specification, which the cache compares by its `key` alone."""

    key: tuple[object, ...]
    make: Callable[[], DatapathSpec] = field(compare=False)


@functools.lru_cache(512)
def _cached_spec(order: _SpecOrder) -> DatapathSpec:
    return order.make()

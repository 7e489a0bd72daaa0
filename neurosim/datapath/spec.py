"""All that follows from the formats of some equations. Runs with equal formats share it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurosim.equations.equation import Equation, in_use, originals, signals_of
from neurosim.equations.resolve import Expectations, Resolver
from neurosim.equations.span import Span
from neurosim.formats.floating import float32, float64
from neurosim.formats.generators import GENERATORS
from neurosim.formats.names import role_of
from neurosim.formats.parse import Format
from neurosim.formats.precision import Request, any_fixed
from neurosim.jit import builds
from neurosim.jit.codegen.kernels import KernelTable
from neurosim.jit.plans import Plan, fixed_terms, float_terms, plan_kernel, units_of
from neurosim.jit.record import layout


class DatapathSpec:
    """The formats of a datapath, the types that hold its values, and its kernels.

    Parameters
    ----------
    equations, requests, known
        As for `Datapath`.

    Attributes
    ----------
    formats : dict of str to Fixed or Float
        The format of every signal in use.
    analysis : Analysis or None
        In fixed point, the range of every term.
    build : str
        The kind of arithmetic.
    fracs : dict of Equation to list of int
        In fixed point, the fraction bits of each term.
    addresses : dict of str to Span
        In fixed point, the sums for which a signal's sigmoid table has entries.
    row_types : dict of str to type
        In what each signal's arrays are kept.
    padded : set of str
        The signals whose tables have padded rows.
    """

    def __init__(
        self,
        equations: Mapping[Equation, bool],
        requests: Mapping[str, Request],
        known: Expectations,
    ) -> None:
        self._given = equations, requests, known
        self.equations, self.in_use = tuple(equations), in_use(equations)
        self.fixed, self.known, names = any_fixed(requests), known, signals_of(self.in_use)
        self.rows = {name: row for row, name in enumerate(signals_of(equations))}
        self.formats: dict[str, Format]
        self.analysis: Any = None
        self.fracs: dict[Equation, list[int]] = {}
        self.addresses: dict[str, Span] = {}
        if self.fixed:
            self.analysis = analysis = Resolver(self.in_use, requests, known).resolve()
            self.formats = {name: analysis.formats[name] for name in names}
            self.fracs = {e: [analysis.spans[term].frac for term in e.terms] for e in self.in_use}
            self.addresses, self.build = analysis.addresses, "integer"
        else:
            single = any(request.format.bits <= 32 for request in requests.values())
            unnamed = Request(float32 if single else float64)
            self.formats = {name: requests.get(name, unnamed).format for name in names}
            self.build = builds.float_build(self.formats)
        self.stochastic = {n for n, form in self.formats.items() if form.rounding in GENERATORS}
        self.padded = frozenset(builds.rewritten_signals(equations))
        number: Any = builds.NUMBER_TYPES[self.build]
        self.row_types = dict.fromkeys(self.rows, number) | self._narrow_rows()
        self.record = layout(self.equations, number, tuple(self.row_types.values()))

    def _narrow_rows(self) -> dict[str, Any]:
        """Give the rows that sums read one type, so that few loops need to be compiled."""
        summed = builds.summed_signals(self.in_use)
        if not (summed and self.analysis):
            return {}
        spans = (Span.of(self.analysis.formats[name]) for name in summed)
        roles = set(map(role_of, summed))
        alike = [name for name in self.rows if role_of(name) in roles]  # Layers share their code.
        return dict.fromkeys(alike, np.dtype(builds.integer_type(*spans)).type)

    def plan(self, equation: Equation) -> tuple[Plan, list[int | float]]:
        """Return what is compiled into an equation's kernel, and the numbers that it loads."""
        if self.analysis is None:
            terms = float_terms(equation, self.build, self.formats)
        else:
            terms = fixed_terms(equation, self.analysis, units_of(equation, self.known))
        outside = {"real": np.float64, "sign": np.int64, "whole": np.int64}
        types = [outside.get(a.kind) or self._row_type(a.signal) for a in equation.arguments]
        types.append(self._row_type(equation.result.signal))
        names = tuple(kind.__name__ for kind in types)
        return plan_kernel(equation, self.build, names, self.known, terms)

    def _row_type(self, signal: str) -> Any:
        return self.row_types.get(signal, builds.NUMBER_TYPES[self.build])

    @functools.cached_property
    def kernels(self) -> list[KernelTable]:
        """For each layer, the kernels of the equations in use. They are compiled when asked for."""
        plans, written = {e: self.plan(e) for e in self.in_use}, originals(self.equations)
        return [
            KernelTable([equation.within(scope) for equation in written], plans, self.rows, layer)
            for layer, (scope, _) in enumerate(self.known.layers)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return spec_for, self._given

    def __deepcopy__(self, _: Any) -> DatapathSpec:
        return self


def spec_for(
    equations: Mapping[Equation, bool], requests: Mapping[str, Request], known: Expectations
) -> DatapathSpec:
    """Return a specification. Ranges that lead to the same formats share one."""
    placed = Resolver((), requests, known).key if any_fixed(requests) else ()
    given = (tuple(each.items()) for each in (equations, requests, known.lengths, known.additions))
    return _answer(
        _Question((*given, known.layers, placed), lambda: DatapathSpec(equations, requests, known))
    )


@dataclass(frozen=True)
class _Question:
    key: tuple[Any, ...]
    answer: Callable[[], DatapathSpec] = field(compare=False)


@functools.lru_cache(512)
def _answer(question: _Question) -> DatapathSpec:
    return question.answer()

"""The plan of a kernel, which holds every choice that is compiled into it.

There are many ways to compute an equation, and the quick ones are exact only for some formats.
`term_plans` picks a way for each term. This module adds the shape of the loops around the terms.
"""

from typing import NamedTuple

from neurosim.equations.equation import Equation
from neurosim.equations.resolve import Expectations
from neurosim.equations.terms import Operation
from neurosim.jit.memory import lanes_for
from neurosim.jit.term_plans import BLOCK, TermPlans, fits_unit_per_lane, may_lose, row_addends

LONG_ROW = 48
"""From this length on, storing a row is worth a second loop, in which no lanes are masked."""

Compiled = str | bool | type[int] | type[float]
"""What a kernel knows of a constant when it is compiled. Of a number, that is only the type."""


class KernelPlan(NamedTuple):
    """All that is compiled into an equation's kernel. Equal plans share their machine code.

    Attributes
    ----------
    build : str
        The kind of arithmetic, which is a key of `NUMBER_TYPES`.
    types : tuple of str
        The type of the array in which each argument is passed, and then that of the results.
    lanes : int
        How many values of a row are taken at a time.
    units_at_once : int
        How many units of a layer are taken at a time.
    long_rows : bool
        Whether the kernel stores rows of codes that are expected to be long.
    by_columns : bool
        Whether it stores the rows of a layer side by side, which needs casts that lose nothing.
    terms : tuple
        For each term, its constants as pairs of a name and what is `Compiled` of it.
    """

    build: str
    types: tuple[str, ...]
    lanes: int
    units_at_once: int
    long_rows: bool
    by_columns: bool
    terms: tuple[tuple[tuple[str, Compiled], ...], ...]


def plan_kernel(
    equation: Equation, build: str, types: tuple[str, ...], known: Expectations, terms: TermPlans
) -> tuple[KernelPlan, list[int | float]]:
    """Return an equation's plan, and the numbers that its kernel loads at run time."""
    most_lanes = 32 if build == "float32" else 16
    if equation.compact:
        most_lanes = 8
    rows = [argument for argument in equation.arguments if argument.is_row]
    lengths = [known.lengths.get(row.signal, most_lanes) for row in rows if row.signal]
    if any(row.kind == "real" for row in rows):
        lengths = [LONG_ROW]  # Many samples are cast in one call, end to end.
    lanes = lanes_for(max(lengths, default=most_lanes), most_lanes)

    units = 0 if equation.compact else units_of(equation, known)
    units_at_once = _units_at_once(equation, build, units, min(lengths, default=0), terms)

    long_rows = by_columns = False
    if equation.target is not None:
        is_tuned = build == "integer" and not equation.compact
        long_rows = is_tuned and max(lengths, default=0) >= LONG_ROW
        stores_layer = equation.arguments[equation.target.position].per_unit
        by_columns = stores_layer and not any(map(may_lose, terms.values()))

    compiled, loaded = [], []
    for constants in terms.values():
        of_term: list[tuple[str, Compiled]] = []
        for name, value in constants.items():
            if not isinstance(value, str | bool):
                loaded.append(value)
                of_term.append((name, float if isinstance(value, float) else int))
            elif value is not False:
                of_term.append((name, value))
        compiled.append(tuple(of_term))
    plan = KernelPlan(build, types, lanes, units_at_once, long_rows, by_columns, tuple(compiled))
    return plan, loaded


def units_of(equation: Equation, known: Expectations) -> int:
    """Return how many units an equation's layer has, or 0 if that may change."""
    return dict(known.layers).get(equation.scope, 0)


def _units_at_once(
    equation: Equation, build: str, units: int, row_length: int, terms: TermPlans
) -> int:
    """Return how many units' sums a kernel adds up together, so that they share their loads."""
    orders = {terms[addend]["order"] for addend in row_addends(equation)}
    if "across_units" in orders:
        return 16
    if orders != {"any"} or not fits_unit_per_lane(equation, terms):
        return 1
    row_casts = [term for term in terms if term.row and term.operation == Operation.CAST]
    if any(may_lose(terms[cast]) for cast in row_casts):
        return 1  # The counting would have to be compiled again for each unit of a group.
    if build == "integer" and 8 < units <= 12:
        # Two groups of eight would be largely empty. On long rows, even one idle unit is costly.
        return (units + 1) // 2 if row_length >= BLOCK else 4
    most = 8 if build == "integer" else 4
    return min(1 << (units - 1).bit_length(), most) if units else most

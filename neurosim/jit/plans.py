"""The one way in which a kernel does an equation's work. Range analysis says which is exact."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from neurosim.equations.equation import Equation
from neurosim.equations.ranges import Analysis
from neurosim.equations.resolve import Expectations
from neurosim.equations.span import Span
from neurosim.equations.terms import Term
from neurosim.formats.floating import float32
from neurosim.formats.generators import GENERATORS
from neurosim.jit.builds import integer_type
from neurosim.jit.kernel_constants import (
    Constants,
    fixed_constants,
    float_constants,
    rounding_constants,
)
from neurosim.jit.memory import lanes_for

BLOCK = 256
"""A sum whose order may matter takes its terms this many at a time."""

LONG_ROW = 48
"""From this length on, a row that is stored pays for a second loop, without masks."""

SHORT_DROP = 15
"""A step in 16-bit lanes is scaled so that rounding drops this many bits."""

Terms = dict[Term, Constants]


class Plan(NamedTuple):
    """All that is compiled into an equation's kernel.

    Attributes
    ----------
    build : str
    types : tuple of str
        Those of the arrays that each argument is passed in, and last that of the results.
    lanes : int
        How many values of a row are taken at a time.
    units_at_once : int
        How many units of a layer are.
    long_rows : bool
        Whether it stores rows of codes that are expected to be long.
    by_columns : bool
        Whether it stores the rows of a layer side by side, which needs casts that lose nothing.
    terms : tuple
        Each term's constants by name: what is compiled in, or the type of what is loaded.
    """

    build: str
    types: tuple[str, ...]
    lanes: int
    units_at_once: int
    long_rows: bool
    by_columns: bool
    terms: tuple[tuple[tuple[str, Any], ...], ...]


def plan_kernel(
    equation: Equation, build: str, types: tuple[str, ...], known: Expectations, terms: Terms
) -> tuple[Plan, list[int | float]]:
    """Return an equation's plan, and the numbers that its kernel loads."""
    most = 8 if equation.compact else 32 if build == "float32" else 16
    rows = [known.lengths.get(a.signal, most) for a in equation.arguments if a.is_row and a.signal]
    if any(a.is_row and a.kind == "real" for a in equation.arguments):
        rows = [LONG_ROW]  # Readings are cast many rows at a time.
    lanes = lanes_for(max(rows, default=most), most)
    numbers, outline = [], []
    for constants in terms.values():
        kept = [(name, value) for name, value in constants.items() if value is not False]
        numbers += [value for _, value in kept if type(value) in (int, float)]
        outline.append(tuple((n, type(v) if type(v) in (int, float) else v) for n, v in kept))
    units = 0 if equation.compact else units_of(equation, known)
    units_at_once = _units_at_once(equation, build, units, terms)
    if build == "integer" and units_at_once == 4 and units > 8 and min(rows, default=0) >= BLOCK:
        units_at_once = (units + 1) // 2  # On such rows, a spare unit costs more than spare lanes.
    stores_codes = build == "integer" and equation.target is not None and not equation.compact
    long_rows = stores_codes and max(rows, default=0) >= LONG_ROW
    stores_layer = (
        equation.target is not None and equation.arguments[equation.target.value].per_unit
    )
    by_columns = stores_layer and not any(map(_alters, terms.values()))
    return Plan(build, types, lanes, units_at_once, long_rows, by_columns, tuple(outline)), numbers


def units_of(equation: Equation, known: Expectations) -> int:
    """Return how many units an equation's layer has, or 0 if that may change."""
    return dict(known.layers).get(equation.scope, 0)


def _units_at_once(equation: Equation, build: str, units: int, terms: Terms) -> int:
    orders = {terms[term]["order"] for term in _row_addends(equation)}
    if "across_units" in orders:
        return 16
    if orders != {"any"} or not _shares_lanes(equation, terms):
        return 1
    if any(_alters(terms[term]) for term in terms if term.row and term.operation == "cast"):
        return 1  # Counting would have to be compiled for each unit of a group.
    most = 8 if build == "integer" and not 8 < units <= 12 else 4
    return min(1 << (units - 1).bit_length(), most) if units else most


def _shares_lanes(equation: Equation, terms: Terms) -> bool:
    """Whether units can have a lane each, with no random number drawn out of turn."""
    singles = [term for term in terms if not term.row or term.operation == "addend"]
    return (
        equation.is_layered
        and equation.target is None
        and all(terms[term].get("rounding") not in GENERATORS for term in singles)
        and all(term.operation != "greatest" for term in singles)
        and all(term.row for addend in _row_addends(equation) for term in addend.walk())
    )


def _row_addends(equation: Equation) -> list[Term]:
    return [term for term in equation.terms if term.operation == "addend" and term.row]


def _alters(constants: Constants) -> bool:
    """Whether a cast may lose something."""
    return "rounding" in constants or "overflow" in constants


def float_terms(equation: Equation, build: str, formats: Mapping[str, Any]) -> Terms:
    """Return the constants of a floating-point equation, with the order of each sum."""
    rounded = build == "rounded"
    terms = {term: float_constants(term, formats) if rounded else {} for term in equation.terms}
    for addend in _row_addends(equation):
        own = terms[addend]
        if own.get("single") and _shares_lanes(equation, terms) and not equation.compact:
            own["single_lanes"] = _is_single(addend, formats)
        free = own.get("single_lanes") or not (own.get("single") or _alters(own))
        own["order"] = "any" if free else "given"
    if rounded and equation.target in equation.index:
        terms[equation.result]["counts_changes"] = True
    return terms


def _is_single(row: Term, formats: Mapping[str, Any]) -> bool:
    """Whether float32 arithmetic gives exactly the casts of a row term."""
    for term in row.walk():
        form = formats.get(term.signal)
        if term.operation == "argument":
            fits = form is not None and form.largest <= float32.largest and form.mantissa_bits <= 23
        elif form is not None:
            fits = form == float32
        else:
            fits = all(operand.signal for operand in term.operands)
        if not fits:
            return False
    return True


def fixed_terms(equation: Equation, analysis: Analysis, units: int) -> Terms:
    """Return the constants of a fixed-point equation, with the way of each sum and store."""
    terms = {term: fixed_constants(term, analysis) for term in equation.terms}
    addends = _row_addends(equation)
    shared = not 0 < units < 3 and len(addends) == 1 and _shares_lanes(equation, terms)
    for addend in addends:
        if _alters(terms[addend]):
            terms[addend] |= _ordered_sum(addend, analysis, shared)
        else:
            terms[addend] |= _free_sum(addend, analysis, terms)
    if equation.target in equation.index:
        result = equation.result
        running_sum = result.signal in analysis.additions and not _alters(terms[result])
        terms[result] |= {"counts_changes": not running_sum}
        if not running_sum and (step := step_of(equation)):
            terms[result] |= _dead_zone(result, step, analysis, terms)
            terms[result] |= _short_step(result, step, analysis, terms)
    return terms


def _through_idle_casts(term: Term, terms: Terms) -> Term:
    while term.operation == "cast" and not terms[term]:
        [term] = term.operands
    return term


def _free_sum(addend: Term, analysis: Analysis, terms: Terms) -> Constants:
    """Choose the lanes of a sum that no cast alters."""
    top = _through_idle_casts(addend.operands[0], terms)
    span, factors = analysis.spans[top], top.operands if top.operation == "multiply" else (top,)
    nothing, narrow = Span(span.frac, 0, 0), integer_type(*(analysis.spans[f] for f in factors))
    total = integer_type(nothing.plus(span, analysis.count(addend)))
    if narrow == "int16":
        pairs = factors[1:] or total != narrow
    else:
        pairs = narrow == "int32" and factors[1:] and total == "int64"
    way = {"order": "any", "partial": "int32" if pairs and total == "int16" else total}
    return way | ({"pairs": narrow} if pairs and all(f.row for f in factors) else {})


def _ordered_sum(addend: Term, analysis: Analysis, shared: bool) -> Constants:
    """Choose between a unit in each lane, and a test of whether the order mattered."""
    form, span = analysis.formats[addend.signal], analysis.spans[addend]
    added, count = analysis.spans[addend.operands[0]], analysis.count(addend)
    widest = Span.of(form).plus(Span(span.frac, -1, 1)).plus(Span(form.point, 0, 1))
    rounds, most = span.frac > form.point, min(count, BLOCK)
    if shared and rounds and count <= BLOCK and integer_type(span, widest, added) != "int64":
        return {"order": "across_units", "lanes": "int32", "code_lanes": "int32"}
    return {
        "order": "given" if rounds or span.plus(added, most).magnitude >= 2**63 else "tested",
        "partial": "int32" if added.magnitude * most < 2**31 else "int64",
        "clamps": form.saturates,
    }


class Step(NamedTuple):
    """What ``w[:] = weight(w + factor * row)`` adds: the `product`, and the same after any cast."""

    added: Term
    product: Term
    factor: Term
    row: Term


def step_of(equation: Equation) -> Step | None:
    """Return the step of an equation that stores a row, if it has that form."""
    [exact] = equation.result.operands
    if exact.operation != "add" or exact.operands[0] is not equation.target:
        return None
    added = exact.operands[1]
    product = added.operands[0] if added.operation == "cast" else added
    if product.operation != "multiply" or [o.row for o in product.operands] != [False, True]:
        return None
    return Step(added, product, *product.operands)


def _dead_zone(result: Term, step: Step, analysis: Analysis, terms: Terms) -> Constants:
    """Find the factors for which a step rounds back to the weight, whatever the row.

    The product may itself be rounded. Then the zone starts where it can no longer vanish.
    """
    spans, form, own = analysis.spans, analysis.formats[result.signal], terms[step.added]
    if "overflow" in own or "gain" in own or own.get("rounding") in GENERATORS:
        return {}
    row, drop = spans[step.row], spans[step.added].frac - form.point
    if drop < 2 or not form.rounding.startswith("nearest") or not row.magnitude:
        return {}
    least = 1 << spans[step.product].frac - spans[step.added].frac
    most = (2 ** (drop - 1) - 1) * least // row.magnitude
    return {"dead_from": min(least, 2**63 - 1), "dead_to": min(most, 2**63 - 1)}


def _short_step(result: Term, step: Step, analysis: Analysis, terms: Terms) -> Constants:
    """Find the factors whose steps fit 16-bit lanes, where one cast does all the rounding.

    Only a signed rate, which is often a power of two, or a gain of at most 16 bits is tried. A
    wider gain would fit in one step and not in the next, which no CPU can predict.
    """
    spans, weights = analysis.spans, Span.of(analysis.formats[result.signal])
    rounder = result if "rounding" in terms[result] else step.added
    own, drop = terms[rounder], spans[step.product].frac - weights.frac
    if own.get("drop") != drop or own["rounding"] in GENERATORS or own["lanes"] == "int16":
        return {}
    # The general loop may repeat a vector, and would count or draw for the row twice.
    other_casts = [*step.row.walk(), *([step.added] if rounder is result else [])]
    if any(_alters(terms[term]) for term in other_casts) or not spans[step.row].magnitude:
        return {}
    is_signed_rate = any(term.operation == "sign" for term in step.factor.walk())
    if integer_type(spans[step.row], weights) != "int16":
        return {}
    if not is_signed_rate and integer_type(spans[step.factor]) != "int16":
        return {}
    form, left, right = analysis.formats[rounder.signal], SHORT_DROP - drop, drop - SHORT_DROP
    most = (2**14 - 1 << max(right, 0)) >> max(left, 0)
    if rounder is not result:  # No step may overflow the update's format.
        most = min(most, (min(form.max_code, -form.min_code) << drop) // spans[step.row].magnitude)
    rounding = rounding_constants(SHORT_DROP, form.rounding)
    return {
        "short_to": min(most, 2**63 - 1),
        "short_left": max(left, 0),
        "short_right": max(right, 0),
        "short_nudge": rounding.get("nudge", 0),
        "short_negative_nudge": rounding.get("negative_nudge", 0),
        # A sum that sticks at an end of int16 may have passed it.
        "short_low": max(weights.low, 1 - 2**15),
        "short_high": min(weights.high, 2**15 - 2),
    }

"""Choosing, for each sum and each stored row, the quickest way that is provably exact.

The choices are added to the terms' constants from `kernel_constants`. The main one is the ``order``
of a sum over a row:

``any``
    No cast can alter the sum, so each lane of a vector adds up a part of it.
``tested``
    The sum may overflow. Each block of terms is added at once, if a test shows that it does not.
``across_units``
    The sum rounds. Its terms are added in order, but for many units at once, one in each lane.
``given``
    The terms are added in order, one at a time.
"""

from collections.abc import Mapping
from typing import NamedTuple

from neurosim.equations.equation import Equation
from neurosim.equations.ranges import Analysis
from neurosim.equations.span import Span
from neurosim.equations.terms import Operation, Term
from neurosim.formats.floating import Float, float32
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import Format
from neurosim.jit.builds import integer_type
from neurosim.jit.kernel_constants import (
    Constants,
    fixed_constants,
    float_constants,
    rounding_constants,
)

BLOCK = 256
"""A sum whose order may matter takes its terms this many at a time."""
SHORT_DROP = 15
"""An update in 16-bit lanes is scaled so that rounding drops this many bits."""
_INT64_MAX = 2**63 - 1

TermPlans = dict[Term, Constants]


def row_addends(equation: Equation) -> list[Term]:
    """Return the addends that add a whole row to a sum."""
    return [term for term in equation.terms if term.operation == Operation.ADDEND and term.row]


def may_lose(constants: Mapping[str, object]) -> bool:
    """Tell whether the cast with these constants may round or overflow."""
    return "rounding" in constants or "overflow" in constants


def summed_factors(addend: Term, terms: Mapping[Term, object]) -> tuple[Term, tuple[Term, ...]]:
    """Return what an addend adds, inside any casts that do nothing, and its one or two factors."""
    [added] = addend.operands
    while added.operation == Operation.CAST and not terms[added]:
        [added] = added.operands
    return added, added.operands if added.operation == Operation.MULTIPLY else (added,)


def fits_unit_per_lane(equation: Equation, terms: TermPlans) -> bool:
    """Tell whether each unit can have a lane of its own, with no number drawn out of turn."""
    per_unit = [term for term in terms if not term.row or term.operation == Operation.ADDEND]
    return (
        equation.is_layered
        and equation.target is None
        and all(terms[term].get("rounding") not in GENERATORS for term in per_unit)
        and all(term.operation != Operation.GREATEST for term in per_unit)
        and all(term.row for addend in row_addends(equation) for term in addend.walk())
    )


def plan_float_terms(equation: Equation, build: str, formats: Mapping[str, Format]) -> TermPlans:
    """Return the constants of each term of a floating-point equation."""
    rounds = build == "rounded"
    terms = {term: float_constants(term, formats) if rounds else {} for term in equation.terms}
    for addend in row_addends(equation):
        constants = terms[addend]
        if constants.get("is_float32"):
            if fits_unit_per_lane(equation, terms) and not equation.compact:
                constants["float32_lanes"] = _float32_suffices(addend, formats)
            is_free = bool(constants.get("float32_lanes"))
        else:
            is_free = not may_lose(constants)
        constants["order"] = "any" if is_free else "given"
    if rounds and equation.updates_row:
        terms[equation.result]["counts_changes"] = True
    return terms


def _float32_suffices(row: Term, formats: Mapping[str, Format]) -> bool:
    """Tell whether plain float32 arithmetic gives exactly the casts of a row term."""
    for term in row.walk():
        own = formats.get(term.signal)
        if term.operation == Operation.ARGUMENT:
            assert isinstance(own, Float)
            fits = own.largest <= float32.largest and own.mantissa_bits <= float32.mantissa_bits
        elif own is not None:
            fits = own == float32
        else:  # Two operations with no cast between them must not round twice.
            fits = all(operand.signal for operand in term.operands)
        if not fits:
            return False
    return True


def plan_fixed_terms(equation: Equation, analysis: Analysis, units: int) -> TermPlans:
    """Return the constants of each term of a fixed-point equation, in a layer of so many units."""
    terms = {term: fixed_constants(term, analysis) for term in equation.terms}
    addends = row_addends(equation)
    may_go_across_units = (
        units not in (1, 2) and len(addends) == 1 and fits_unit_per_lane(equation, terms)
    )
    for addend in addends:
        if may_lose(terms[addend]):
            terms[addend] |= _ordered_sum(addend, analysis, may_go_across_units)
        else:
            terms[addend] |= _free_sum(addend, analysis, terms)
    if equation.updates_row:
        result = equation.result
        is_exact_total = result.signal in analysis.additions and not may_lose(terms[result])
        terms[result]["counts_changes"] = not is_exact_total
        update = row_update_of(equation)
        if update and not is_exact_total:
            terms[result] |= _dead_zone(result, update, analysis, terms)
            terms[result] |= _short_update(result, update, analysis, terms)
    return terms


def _free_sum(addend: Term, analysis: Analysis, terms: TermPlans) -> Constants:
    """Choose the lanes of a sum that no cast alters.

    ``partial`` is the type of the partial sums. ``pairs`` is the type of the factors, if the CPU's
    instruction that multiplies lanes and adds neighbouring products can be used.
    """
    added, factors = summed_factors(addend, terms)
    span, is_product = analysis.spans[added], len(factors) == 2
    factor_type = integer_type(*(analysis.spans[factor] for factor in factors))
    sum_type = integer_type(Span(span.frac, 0, 0).plus(span, analysis.count(addend)))
    if factor_type == "int16":
        in_pairs = is_product or sum_type != "int16"
    else:
        in_pairs = factor_type == "int32" and is_product and sum_type == "int64"
    if in_pairs and sum_type == "int16":
        sum_type = "int32"
    if in_pairs and all(factor.row for factor in factors):
        return {"order": "any", "partial": sum_type, "pairs": factor_type}
    return {"order": "any", "partial": sum_type}


def _ordered_sum(addend: Term, analysis: Analysis, may_go_across_units: bool) -> Constants:
    """Choose the order of a sum whose casts may round or overflow."""
    sum_format, span = analysis.formats[addend.signal], analysis.spans[addend]
    added, count = analysis.spans[addend.operands[0]], analysis.count(addend)
    rounds = span.frac > sum_format.point
    if may_go_across_units and rounds and count <= BLOCK:
        # The lanes must also hold the format's ends at the addends' point, and a step beyond.
        ends = Span.of(sum_format).plus(Span(span.frac, -1, 1)).plus(Span(sum_format.point, 0, 1))
        if integer_type(span, ends, added) != "int64":
            return {"order": "across_units", "lanes": "int32", "code_lanes": "int32"}
    block = min(count, BLOCK)
    return {
        "order": "given" if rounds or span.plus(added, block).magnitude >= 2**63 else "tested",
        "partial": "int32" if added.magnitude * block < 2**31 else "int64",
        "saturates": sum_format.saturates,
    }


class RowUpdate(NamedTuple):
    """The terms of ``w[:] = weight(w + update(factor * row))``, the shape of most learning rules.

    Attributes
    ----------
    added : Term
        What is added to ``w``: the cast of the product, or the product itself if it is not cast.
    product : Term
        ``factor * row``.
    factor : Term
        The single value.
    row : Term
        The row.
    """

    added: Term
    product: Term
    factor: Term
    row: Term


def row_update_of(equation: Equation) -> RowUpdate | None:
    """Return the terms of an equation that stores a row, if it has the shape of a `RowUpdate`."""
    [exact] = equation.result.operands
    if exact.operation != Operation.ADD or exact.operands[0] is not equation.target:
        return None
    added = exact.operands[1]
    product = added.operands[0] if added.operation == Operation.CAST else added
    if product.operation != Operation.MULTIPLY:
        return None
    factor, row = product.operands
    return RowUpdate(added, product, factor, row) if row.row and not factor.row else None


def _dead_zone(result: Term, update: RowUpdate, analysis: Analysis, terms: TermPlans) -> Constants:
    """Find the sizes of the factor for which every update is lost, whatever the row holds.

    For those, the kernel only has to count. If the product is itself rounded, the zone starts
    where a product can no longer become zero, because that would be counted differently.
    """
    spans, weight_format = analysis.spans, analysis.formats[result.signal]
    cast = terms[update.added]
    if "overflow" in cast or "append" in cast or cast.get("rounding") in GENERATORS:
        return {}
    row, drop = spans[update.row], spans[update.added].frac - weight_format.point
    if drop < 2 or not weight_format.rounding.startswith("nearest") or not row.magnitude:
        return {}
    step_of_added = 1 << (spans[update.product].frac - spans[update.added].frac)
    under_half_a_step = (2 ** (drop - 1) - 1) * step_of_added
    return {
        "dead_from": min(step_of_added, _INT64_MAX),
        "dead_to": min(under_half_a_step // row.magnitude, _INT64_MAX),
    }


def _short_update(
    result: Term, update: RowUpdate, analysis: Analysis, terms: TermPlans
) -> Constants:
    """Find the factors for which an update can be done in 16-bit lanes.

    One cast must do all the rounding. The factor must be a signed rate, which is often a power of
    two, or have at most 16 bits. A wider one would fit in one training step and not in the next,
    and no CPU could predict that branch.
    """
    spans, weights = analysis.spans, Span.of(analysis.formats[result.signal])
    rounder = result if "rounding" in terms[result] else update.added
    cast, drop = terms[rounder], spans[update.product].frac - weights.frac
    if cast.get("drop") != drop or cast["rounding"] in GENERATORS or cast["lanes"] == "int16":
        return {}
    # The general loop may have to repeat a vector, and no other cast may count or draw twice.
    other_casts = list(update.row.walk())
    if rounder is result:
        other_casts.append(update.added)
    row = spans[update.row]
    if any(may_lose(terms[term]) for term in other_casts) or not row.magnitude:
        return {}
    if integer_type(row, weights) != "int16":
        return {}
    is_signed_rate = any(term.operation == Operation.SIGN for term in update.factor.walk())
    if not is_signed_rate and integer_type(spans[update.factor]) != "int16":
        return {}
    target = analysis.formats[rounder.signal]
    left, right = max(SHORT_DROP - drop, 0), max(drop - SHORT_DROP, 0)
    largest_factor = ((2**14 - 1) << right) >> left  # The kernel doubles it, within int16.
    if rounder is not result:  # No product may overflow the format to which it is cast.
        largest_product = min(target.max_code, -target.min_code) << drop
        largest_factor = min(largest_factor, largest_product // row.magnitude)
    rounding = rounding_constants(SHORT_DROP, target.rounding)
    return {
        "short_to": min(largest_factor, _INT64_MAX),
        "short_left": left,
        "short_right": right,
        "short_nudge": rounding.get("nudge", 0),
        "short_negative_nudge": rounding.get("negative_nudge", 0),
        # The addition saturates, so a result at an end of int16 may really have passed it.
        "short_low": max(weights.low, 1 - 2**15),
        "short_high": min(weights.high, 2**15 - 2),
    }

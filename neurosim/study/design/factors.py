"""Narrowing the signals that a learning rule multiplies.

A signal without a given format is exact, so it grows with each product. That suits a study, but on
a chip it would take multipliers of 50 bits and more.
"""

from collections.abc import Iterator

from neurosim.equations.equation import in_use, signals_of
from neurosim.equations.terms import Term
from neurosim.network.network import Network

MULTIPLIER_BITS = 16
"""A factor of this width fits one DSP block of an FPGA, or a small processor's multiplier."""
BITS_BEYOND_WEIGHTS = 8
"""A factor gets this many bits more than the weights, since it is mostly far below its maximum."""


def narrowed_factors(network: Network) -> dict[str, int]:
    """Return a shorter word length for each wide factor that only learning uses."""
    blueprint = network.blueprint
    equations = [each for listed in blueprint.learning.values() for each in in_use(listed)]
    terms = [term for equation in equations for term in equation.terms]
    untouched = {*signals_of(blueprint.forward), *blueprint.word_signals, *blueprint.stored}
    # A quotient's maximum says nothing of its usual size, and its width is bounded already.
    untouched |= {term.signal for term in terms if any(each.inexact for each in term.operands)}
    products = [term for term in terms if term.operation == "multiply"]
    bits = max(MULTIPLIER_BITS, network.formats["weight"].bits + BITS_BEYOND_WEIGHTS)
    return {
        factor: bits
        for product in products
        for factor in _nearest_signals(product)
        if factor not in untouched and network.formats[factor].bits > bits
    }


def _nearest_signals(term: Term) -> Iterator[str]:
    """Yield the signals that a term is directly computed from, but not the signals behind them."""
    for operand in term.operands:
        if operand.signal:
            yield operand.signal
        else:
            yield from _nearest_signals(operand)

"""Narrowing the signals that a learning rule multiplies.

A signal that nobody names is exact, so it grows with each product. That suits a study, but on a
chip it would take multipliers of 50 bits and more.
"""

from collections.abc import Iterator

from neurosim.equations.equation import in_use, signals_of
from neurosim.equations.terms import Term
from neurosim.network.network import Network

USUAL_BITS = 16
"""One multiplier block of an FPGA takes so many bits, and so does a small processor's."""
SPARE_BITS = 8
"""A factor has so many bits more than the weights, as it is mostly far below its worst case."""


def factor_bits(network: Network) -> dict[str, int]:
    """Return a word length for each factor that only learning uses, and that may be wider."""
    blueprint = network.blueprint
    untouched = {*signals_of(blueprint.forward), *blueprint.word_signals, *blueprint.stored}
    most = max(USUAL_BITS, network.formats["weight"].bits + SPARE_BITS)
    equations = [each for listed in blueprint.learning.values() for each in in_use(listed)]
    for term in (term for equation in equations for term in equation.terms):
        # A quotient's worst case says nothing of its usual size, and its width is bounded already.
        if any(operand.inexact for operand in term.operands):
            untouched.add(term.signal)
    factors = [
        name
        for equation in equations
        for term in equation.terms
        if term.operation == "multiply"
        for name in _signals_in(term)
    ]
    return {
        name: most
        for name in factors
        if name not in untouched and network.formats[name].bits > most
    }


def _signals_in(term: Term) -> Iterator[str]:
    """Yield the signals that a term is computed from, without those behind them."""
    for operand in term.operands:
        if operand.signal:
            yield operand.signal
        else:
            yield from _signals_in(operand)

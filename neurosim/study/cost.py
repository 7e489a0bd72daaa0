"""Counting the hardware that a datapath needs, and the default model of what that costs."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from neurosim.equations.equation import signals_of
from neurosim.equations.ranges import Analysis
from neurosim.equations.terms import Term
from neurosim.formats.parse import Format
from neurosim.network.network import Network
from neurosim.parts.fields import Additions, Constant, Learned, Observed, Total, Wire
from neurosim.parts.format_roles import SigmoidTable
from neurosim.study.runs import Figures

_NEEDING_AN_ADDER = frozenset(
    ("add", "subtract", "absolute", "minimum", "maximum", "greater", "greatest", "addend")
)
MOST_QUOTIENT_BITS = 32
"""A divider or a root is counted as giving no more bits than this."""


@dataclass(frozen=True)
class Inventory:
    """The hardware of a datapath that handles one value at a time.

    Each operator in the equations of each layer is counted once, however many values pass through
    it.

    Attributes
    ----------
    formats : dict of str to Fixed
        The format of each signal.
    memory_bits : int
        The bits of the learned values, constants, look-up tables and running sums, of one sample,
        and of the values that pass between layers.
    multipliers : list of (int, int)
        The bits of the two factors of each multiplier. A divider or a root is counted as a
        multiplier of its divisor and its result.
    adders : list of int
        The bits of each adder and comparator, and of each adder that rounding needs.
    generators : int
        How many signals round stochastically, and so need a random generator.
    weighed : dict of str to float
        If the search has a target chip, the estimate of each resource that the search minimises.
    """

    formats: dict[str, Format]
    memory_bits: int
    multipliers: list[list[int]]
    adders: list[int]
    generators: int
    weighed: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Cost:
    """The default cost of a datapath, counted in bits of memory.

    The default prices are a rough model of chip area, and not measurements.

    Parameters
    ----------
    memory_bit : float, default 1
        The price of one bit of memory.
    adder_bit : float, default 4
        The price of one bit of an adder. A full adder has about four times the transistors of a
        static memory cell.
    multiplier_cell : float, default 4
        The price of one cell of a multiplier. An m × n multiplier has m times n cells.
    generator : float, default 400
        The price of a random generator, which is a 32-bit register and a multiplication by a
        constant.
    """

    memory_bit: float = 1
    adder_bit: float = 4
    multiplier_cell: float = 4
    generator: float = 400

    def __call__(self, inventory: Inventory) -> float:
        """Return the cost of a datapath."""
        return (
            self.memory_bit * inventory.memory_bits
            + self.adder_bit * sum(inventory.adders)
            + self.multiplier_cell * sum(first * second for first, second in inventory.multipliers)
            + self.generator * inventory.generators
        )


def take_inventory(network: Network, learning: bool) -> Figures:
    """Count a network's hardware, with its learning rule or only for predicting.

    The result has the counts of an `Inventory` in a form that JSON can hold. It also lists the
    ``signals`` in use, and the running ``sums`` among them.
    """
    analysis, formats = network.datapath.spec.analysis, network.formats
    forward = network.blueprint.forward
    equations = analysis.equations if learning else forward
    signals = {"input", *signals_of(equations)}
    sums = {role.signal.name for _, _, role, _ in network.parts.fields(Additions)}
    memory = network.parts.inputs.width * formats["input"].bits
    for _, _, role, value in network.parts.fields():
        name = role.signal.name
        # A layer whose activation needs no table holds a placeholder of one entry.
        is_table = isinstance(role, SigmoidTable) and np.size(value) > 1
        kept = is_table or isinstance(role, Learned | Total | Constant | Observed)
        if name in signals and (kept or (isinstance(role, Wire) and name in sums)):
            memory += int(np.size(value)) * formats[name].bits
    operators = [_operator(term, analysis) for equation in equations for term in equation.terms]
    return {
        "signals": [name for name in formats if name in signals],
        "sums": sorted(sums),
        "memory_bits": memory,
        "multipliers": [pair for pair, _ in operators if pair],
        "adders": [bits for _, adders in operators for bits in adders],
        "generators": sum(map(network.datapath.is_stochastic, signals)),
    }


def _operator(term: Term, analysis: Analysis) -> tuple[list[int], list[int]]:
    """Return the bits of a term's two factors if it needs a multiplier, and of its adders."""

    def bits(own: Term) -> int:
        return analysis.spans[own].bits

    operation, operands = term.operation, term.operands
    if operation == "multiply":
        # Signs and literals, which are all sums of few powers of two, need no multiplier.
        simple = any(operand.operation in ("sign", "literal") for operand in operands)
        if simple:
            return [], [bits(term)]
        return [bits(operand) for operand in operands], []
    if operation in ("divide", "root"):
        return [bits(operands[-1]), min(bits(term), MOST_QUOTIENT_BITS)], []
    adders = [max(map(bits, (term, *operands)))] if operation in _NEEDING_AN_ADDER else []
    if operation in ("cast", "addend") and operands[0].operation != "real":
        signal_format, exact = analysis.formats[term.signal], analysis.spans[operands[0]]
        if exact.frac > signal_format.point and signal_format.rounding != "floor":
            adders.append(signal_format.bits)
    return [], adders

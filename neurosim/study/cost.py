"""What a datapath takes in hardware, and a model of what that costs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurosim.equations.equation import signals_of
from neurosim.equations.ranges import Analysis
from neurosim.equations.terms import Term
from neurosim.network.network import Network
from neurosim.parts.fields import Additions, Constant, Learned, Observed, Total, Wire
from neurosim.parts.format_roles import SigmoidTable

_ADDING = ("add", "subtract", "absolute", "minimum", "maximum", "greater", "greatest", "addend")


@dataclass(frozen=True)
class Inventory:
    """A datapath that takes one value at a time, with one operator for each in every layer.

    Attributes
    ----------
    formats : dict of str to Fixed
    memory_bits : int
        Of all that is learned, constants, tables, running sums, one sample, and the values that
        pass between layers.
    multipliers : list of (int, int)
        The bits of both factors. A divider or a root counts by its divisor and its result.
    adders : list of int
        The bits of each adder, comparator and rounder.
    generators : int
        How many signals round stochastically.
    weighed : dict of str to float
        In a search for a chip, the estimates of the resources that it minimises.
    """

    formats: dict[str, Any]
    memory_bits: int
    multipliers: list[Any]
    adders: list[int]
    generators: int
    weighed: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Cost:
    """The default cost model, in units of one bit of memory. Its weights are modelling choices.

    Parameters
    ----------
    memory_bit : float, default 1
    adder_bit : float, default 4
        A full adder has about four times the transistors of a static memory cell.
    multiplier_cell : float, default 4
        A multiplier has one for each pair of bits of its factors.
    generator : float, default 400
        A 32-bit register with a multiplication by a constant.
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


def take_inventory(network: Network, learning: bool) -> dict[str, Any]:
    """Return the counts of an `Inventory`, with the rule or for inference alone."""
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
    """Return a term's multiplier, if it has one, and its adders."""

    def bits(own: Term) -> int:
        return analysis.spans[own].bits

    operation, operands = term.operation, term.operands
    if operation == "multiply":
        # Signs and literals, which are all sums of few powers of two, need no multiplier.
        simple = any(operand.operation in ("sign", "literal") for operand in operands)
        return ([], [bits(term)]) if simple else (list(map(bits, operands)), [])
    if operation in ("divide", "root"):
        return [bits(operands[-1]), min(bits(term), 32)], []
    adders = [max(map(bits, (term, *operands)))] if operation in _ADDING else []
    if operation in ("cast", "addend") and operands[0].operation != "real":
        form, exact = analysis.formats[term.signal], analysis.spans[operands[0]]
        if exact.frac > form.point and form.rounding != "floor":
            adders.append(form.bits)
    return [], adders

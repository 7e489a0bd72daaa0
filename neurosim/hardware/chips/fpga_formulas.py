"""Counting the logic, memories and multipliers of a core, to estimate an FPGA's resources.

These functions imitate the choices that Yosys makes, so that no synthesis is needed.
"""

import itertools
import math
from collections import Counter
from typing import NamedTuple

from neurosim.formats.generators import MULTIPLIER
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value
from neurosim.hardware.verilog.blocks import Layout, width
from neurosim.hardware.verilog.core import Core


class BlockRamShape(NamedTuple):
    """One way to configure a block RAM, in which a write enable covers `enable_bits` bits."""

    depth: int
    bits: int
    enable_bits: int


class LutRam(NamedTuple):
    """A small memory that is made of LUTs, and what Yosys takes it to cost."""

    depth: int
    bits: int
    cost: int


class Fabric(NamedTuple):
    """What a family of FPGAs is made of. In all costs, one bit in a flip-flop counts as 1.

    Attributes
    ----------
    block_shapes : tuple of BlockRamShape
        The ways in which a block RAM can be configured.
    block_cost : int
        What Yosys takes one block RAM to cost.
    lut_rams : tuple of LutRam
        The small writable memories that LUTs can become.
    rom_bits : int
        How many constant bits one LUT holds.
    dsp_factor_bits : (int, int)
        The widths of a DSP block's wider and narrower factor.
    dsp_least_bits : int
        A product with fewer bits than this is left to logic.
    """

    block_shapes: tuple[BlockRamShape, ...]
    block_cost: int
    lut_rams: tuple[LutRam, ...]
    rom_bits: int
    dsp_factor_bits: tuple[int, int]
    dsp_least_bits: int


_4_KBIT = tuple(
    BlockRamShape(*shape) for shape in [(256, 16, 1), (512, 8, 8), (1024, 4, 4), (2048, 2, 2)]
)
_18_KBIT = (
    *(BlockRamShape(*shape) for shape in [(512, 36, 9), (1024, 18, 9), (2048, 9, 9)]),
    *(BlockRamShape(*shape) for shape in [(4096, 4, 4), (8192, 2, 2), (16384, 1, 1)]),
)
_FABRICS = {
    "ice40": Fabric(_4_KBIT, 64, (), 16, (16, 16), 11),
    "ecp5": Fabric(_18_KBIT, 128, (LutRam(16, 4, 4),), 16, (18, 18), 1),
    "xc7": Fabric(_18_KBIT, 129, (LutRam(32, 6, 8), LutRam(64, 3, 8)), 64, (25, 18), 9),
}


class Multiplication(NamedTuple):
    """The widths of two factors, and how many low bits of their product are used."""

    first_bits: int
    second_bits: int
    used_bits: int


def block_rams(core: Core, family: str) -> int:
    """Return how many block RAMs a core takes. Each read port has its own copy of a memory."""
    fabric, total = _FABRICS[family], 0
    for layout, _ in core.netlist.read_ports:
        is_written = bool(core.netlist.stores[layout])
        place, _ = _cheapest_place(layout, is_written, fabric)
        if place == "block":
            total += _blocks_needed(layout, is_written, fabric)
    return total


def _cheapest_place(layout: Layout, is_written: bool, fabric: Fabric) -> tuple[str, float]:
    """Return the kind of cell in which a memory costs least, and that cost. Yosys puts it there."""
    word_bits = layout.lanes * width(layout.memory)
    bits = layout.depth * word_bits
    places: list[tuple[str, float]] = [
        ("small_ram", bits) if is_written else ("small_rom", bits / fabric.rom_bits),
        ("block", fabric.block_cost * _blocks_needed(layout, is_written, fabric) + 2),
    ]
    if is_written:
        for cell in fabric.lut_rams:
            cells = math.ceil(layout.depth / cell.depth) * math.ceil(word_bits / cell.bits)
            places.append(("lut_ram", cells * cell.cost))
    return min(places, key=lambda place: place[1])


def _blocks_needed(layout: Layout, is_written: bool, fabric: Fabric) -> int:
    """Return how many block RAMs hold a memory, in the shape that suits it best."""
    counts = []
    for shape in fabric.block_shapes:
        lane_bits, stacked = width(layout.memory), math.ceil(layout.depth / shape.depth)
        if is_written and (layout.lanes > 1 or stacked > 1):
            # Parts that are written separately cannot share a write enable.
            lane_bits = math.ceil(lane_bits / shape.enable_bits) * shape.enable_bits
        counts.append(math.ceil(layout.lanes * lane_bits * stacked / shape.bits))
    return min(counts)


def dsps(core: Core, family: str) -> int:
    """Return how many DSP blocks a core takes."""
    return sum(_tile(each, _FABRICS[family])[0] for each in _multiplications(core))


def _multiplications(core: Core) -> list[Multiplication]:
    """Return the core's shared multipliers, and its multiplications by large constants."""
    shared = [
        Multiplication(each.first.bits, each.second.bits, each.product.used.bit_length())
        for each in core.netlist.multipliers
    ]
    by_constants = {}
    for schedule in core.schedules.values():
        for value in schedule.values:
            if value.kind != "multiply":
                continue
            number, other = sorted(value.operands, key=lambda factor: not factor.is_constant)
            trailing_zeros = (number.low & -number.low).bit_length() - 1
            # A random generator keeps only the low 32 bits of its product.
            used_bits = 32 if number.low == MULTIPLIER else width(value)
            # A signed factor is extended to the width of the product.
            other_bits = used_bits if other.low < 0 else width(other)
            # Synthesis merges all multiplications of one register by one number.
            source = other.detail if other.kind == "variable" else (id(schedule), other)
            by_constants[source, number.low] = Multiplication(
                other_bits, width(number) - trailing_zeros, used_bits - trailing_zeros
            )
    return [*shared, *by_constants.values()]


def _tile(multiplication: Multiplication, fabric: Fabric) -> tuple[int, int]:
    """Cut a multiplication into pieces that each fit a DSP block.

    Return how many pieces get a block, and how many one-bit products are left to logic.
    """
    first_bits, second_bits, used_bits = multiplication
    narrow_bits, wide_bits = sorted([min(first_bits, used_bits), min(second_bits, used_bits)])
    wide_port, narrow_port = fabric.dsp_factor_bits
    blocks = bit_products = 0
    for wide_start, narrow_start in itertools.product(
        range(0, wide_bits, wide_port), range(0, narrow_bits, narrow_port)
    ):
        wide = min(wide_bits - wide_start, wide_port)
        narrow = min(narrow_bits - narrow_start, narrow_port)
        wanted = min(wide + narrow, used_bits - wide_start - narrow_start)
        if min(wide, narrow) >= 2 and wanted >= fabric.dsp_least_bits:
            blocks += 1
        elif wanted > 0:
            bit_products += min(wide, wanted) * min(narrow, wanted)
    return blocks, bit_products


def _logic_of(value: Value) -> tuple[str, int]:
    """Return the kind of logic that an operation becomes, and how many bits of it."""
    varying = [operand for operand in value.operands if not operand.is_constant]
    has_constant = len(varying) < len(value.operands)
    kind = f"{value.kind}_constant" if has_constant else value.kind
    match value.kind:
        case "add" | "subtract":
            bits = width(value)
            if (
                value.kind == "add"
            ):  # The low bits of a shifted operand are zero, and need no adder.
                shifts = (each.detail for each in value.operands if each.kind == "shift_left")
                bits = max(bits - max(shifts, default=0), 0)
            return "increment" if has_constant else value.kind, bits
        case "less" | "equal":
            return kind, max(map(width, varying), default=0)
        case "select":
            return kind, width(value)
        case "parity":  # Each bit costs about as much as three xors.
            return "gate", 3 * width(value)
        case "bit_xor" | "and" | "or":
            return "gate", width(value)
        case "divide" | "modulo":
            return "divide", width(varying[0]) ** 2
    return "wiring", 0


def logic_counts(core: Core, family: str) -> dict[str, float]:
    """Count the bits of each kind of logic and register. Their prices give LUTs and flip-flops."""
    netlist, fabric = core.netlist, _FABRICS[family]
    counts = Counter({"start": 1, "state": len(core.schedules)})
    writers: Counter[Storage] = Counter()
    for block, schedule in core.schedules.items():
        for kind, bits in map(_logic_of, schedule.values):
            counts[kind] += bits
        for target in schedule.write_stages:
            if not target.shape and not block.assigned[target].is_constant:
                writers[target] += 1
    # Each further source of a register or of a shared port adds an input to a multiplexer.
    counts["source"] += sum(width(variable) * (times - 1) for variable, times in writers.items())
    counts["source"] += netlist.multiplexer_bits

    for layout, port in netlist.read_ports:
        is_written = bool(netlist.stores[layout])
        word_bits = layout.lanes * width(layout.memory)
        place, cost = _cheapest_place(layout, is_written, fabric)
        if place != "block":
            counts[place] += math.ceil(cost)
            counts["register"] += word_bits
        if place == "small_ram" and port == 0:  # All read ports share the same flip-flops.
            counts["register"] += layout.depth * word_bits

    for multiplication in _multiplications(core):
        blocks, bit_products = _tile(multiplication, fabric)
        counts.update(cell=bit_products, joined=max(blocks - 1, 0))
    counts["register"] += netlist.register_bits
    counts["multiplier_register"] = sum(
        each.first.bits + each.second.bits + each.product.used.bit_count()
        for each in netlist.multipliers
    )
    return {name: float(count) for name, count in counts.items() if count}

"""An FPGA's resources, from the logic, the memories and the multipliers of a core."""

import itertools
import math
from collections import Counter

from neurosim.formats.generators import MULTIPLIER
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value
from neurosim.hardware.verilog.blocks import Layout, width
from neurosim.hardware.verilog.core import Core

_SHAPES = {  # A block RAM's depths and widths, with the bits that one write enable covers.
    "ice40": ((256, 16, 1), (512, 8, 8), (1024, 4, 4), (2048, 2, 2)),
    "ecp5": ((512, 36, 9), (1024, 18, 9), (2048, 9, 9), (4096, 4, 4), (8192, 2, 2), (16384, 1, 1)),
    "xc7": ((512, 36, 9), (1024, 18, 9), (2048, 9, 9), (4096, 4, 4), (8192, 2, 2), (16384, 1, 1)),
}
_DSPS = {  # The bits of a block's two factors, and the fewest bits of a product that gets a block.
    "ice40": (16, 16, 11),
    "ecp5": (18, 18, 1),
    "xc7": (25, 18, 9),
}
_BLOCK_COSTS = {"ice40": 64, "ecp5": 128, "xc7": 129}
"""What Yosys takes a block RAM to cost, where a bit in flip-flops costs one."""
_LUT_RAMS = {"ice40": (), "ecp5": ((16, 4, 4),), "xc7": ((32, 6, 8), (64, 3, 8))}
"""The depths, widths and costs of the small memories that LUTs can be."""
_ROM_BITS = {"ice40": 16, "ecp5": 16, "xc7": 64}
"""The constant bits that one LUT holds."""


def block_rams(core: Core, family: str) -> int:
    """Return the block RAMs. Each read port has a copy of its memory."""
    memories = [(layout, bool(core.netlist.stores[layout])) for layout, _ in core.netlist.reads]
    return sum(_blocks(*each, family) for each in memories if _home(*each, family)[0] == "block")


def _home(layout: Layout, is_written: bool, family: str) -> tuple[str, float]:
    """Return the cheapest place for a memory, which is where Yosys puts it, and its cost there."""
    word_bits = layout.lanes * width(layout.memory)
    bits = layout.depth * word_bits
    costs: list[tuple[str, float]] = [
        ("small_ram", bits) if is_written else ("small_rom", bits / _ROM_BITS[family]),
        ("block", _BLOCK_COSTS[family] * _blocks(layout, is_written, family) + 2),
    ]
    for depth, each, cost in _LUT_RAMS[family] if is_written else ():
        cells = math.ceil(layout.depth / depth) * math.ceil(word_bits / each)
        costs.append(("lut_ram", cells * cost))
    return min(costs, key=lambda place: place[1])


def _blocks(layout: Layout, is_written: bool, family: str) -> int:
    counts = []
    for depth, bits, enabled in _SHAPES[family]:
        lane, stacked = width(layout.memory), math.ceil(layout.depth / depth)
        if not is_written:
            counts.append(math.ceil(layout.lanes * lane * stacked / bits))
        elif layout.lanes > 1 or stacked > 1:  # What is written apart shares no enable.
            counts.append(
                math.ceil(layout.lanes * math.ceil(lane / enabled) * enabled * stacked / bits)
            )
        else:
            counts.append(math.ceil(lane / bits))
    return min(counts)


def _multiplications(core: Core) -> list[tuple[int, int, int]]:
    """Return the bits of each one's factors and of the used part of its product."""
    found = [(a.bits, b.bits, p.used.bit_length()) for p, (a, b) in core.netlist.multipliers]
    by_constants = {}
    for schedule in core.schedules.values():
        for value in (each for each in schedule.values if each.kind == "multiply"):
            number, other = sorted(value.operands, key=lambda each: not each.is_constant)
            zeros = (number.low & -number.low).bit_length() - 1
            used = 32 if number.low == MULTIPLIER else width(value)
            # Synthesis makes one of those that multiply a register by the same number.
            source = other.detail if other.kind == "variable" else (id(schedule), other)
            bits = used if other.low < 0 else width(other)  # Its sign is repeated by hand.
            by_constants[source, number.low] = bits, width(number) - zeros, used - zeros
    return [*found, *by_constants.values()]


def _tiles(first: int, second: int, used: int, family: str) -> tuple[int, int]:
    """Return the DSPs of a multiplication, and the pairs of bits that are left to logic."""
    wide_port, narrow_port, fewest = _DSPS[family]
    narrow, wide = sorted([min(first, used), min(second, used)])

    def pieces(bits: int, size: int) -> list[tuple[int, int]]:
        return [(start, min(bits - start, size)) for start in range(0, bits, size)]

    dsps = cells = 0
    for (low_a, a), (low_b, b) in itertools.product(
        pieces(wide, wide_port), pieces(narrow, narrow_port)
    ):
        wanted = min(a + b, used - low_a - low_b)
        if min(a, b) >= 2 and wanted >= fewest:
            dsps += 1
        elif wanted > 0:
            cells += min(a, wanted) * min(b, wanted)
    return dsps, cells


def dsps(core: Core, family: str) -> int:
    """Return the DSP blocks."""
    return sum(_tiles(*each, family)[0] for each in _multiplications(core))


def _bits(value: Value) -> tuple[str, int]:
    """Return the kind of an operation's logic, and for how many bits it is needed."""
    varying = [each for each in value.operands if not each.is_constant]
    zeros = max((each.detail for each in value.operands if each.kind == "shift_left"), default=0)
    if value.kind in ("add", "subtract"):
        kind = value.kind if varying[1:] else "increment"
        return kind, max(width(value) - zeros * (value.kind == "add"), 0)
    if value.kind in ("less", "equal"):
        return value.kind + "_constant" * (len(varying) < 2), max(map(width, varying), default=0)
    if value.kind == "select":
        return "select" + "_constant" * (len(varying) < 3), width(value)
    if value.kind == "parity":  # A draw uses few bits of a leap, which cost about as three xors.
        return "gate", 3 * width(value)
    if value.kind in ("bit_xor", "and", "or", "divide", "modulo"):
        return (
            ("divide", width(varying[0]) ** 2)
            if value.kind in ("divide", "modulo")
            else ("gate", width(value))
        )
    return "wiring", 0


def logic_counts(core: Core, family: str) -> dict[str, float]:
    """Count the bits of each kind of logic, and those of the registers."""
    netlist, counts = core.netlist, Counter({"start": 1, "state": len(core.schedules)})
    writers: Counter[Storage] = Counter()
    for block, schedule in core.schedules.items():
        for kind, bits in map(_bits, schedule.values):
            counts[kind] += bits
        writers.update(t for t in schedule.writes if not (t.shape or block.known[t].is_constant))
    counts["source"] += sum(width(variable) * (times - 1) for variable, times in writers.items())
    counts["source"] += netlist.choices
    for layout, port in netlist.reads:
        is_written = bool(netlist.stores[layout])
        bits = layout.depth * layout.lanes * width(layout.memory)
        home, cost = _home(layout, is_written, family)
        if home != "block":
            counts[home] += math.ceil(cost)
            counts["register"] += bits // layout.depth
        if home == "small_ram" and not port:
            counts["register"] += bits
    for each in _multiplications(core):
        blocks, cells = _tiles(*each, family)
        counts.update(cell=cells, joined=max(blocks - 1, 0))
    counts["register"] += netlist.register_bits
    counts["multiplier_register"] = sum(
        a.bits + b.bits + p.used.bit_count() for p, (a, b) in netlist.multipliers
    )
    return {name: float(count) for name, count in counts.items() if count}

"""The lines of a core's Verilog, and the registers, memories and multipliers that blocks share.

A block that wants a memory or a multiplier only notes its request here, with the condition under
which it runs. When all blocks are written, each shared port gets a multiplexer among its users.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value, bits_for
from neurosim.hardware.text import Names
from neurosim.hardware.verilog.blocks import Block, Layout, width
from neurosim.hardware.verilog.nets import Net, concatenated, packed
from neurosim.hardware.verilog.schedule import BlockSchedule

LINE_WIDTH = 90
"""A line of a memory's starting words has about this many characters."""

Request = tuple[str, Net]
"""A condition, and the net that a shared input is to take while the condition holds."""


class ReadPort(NamedTuple):
    """A memory's read port: the register that receives each `word`, and its users' addresses."""

    word: Net
    addresses: list[Request]


class WriteRequest(NamedTuple):
    """A write to a memory `when` a condition holds, with an enable and data for each lane."""

    when: str
    address: Net
    lanes: dict[int, tuple[Net, Net]]


class Multiplier(NamedTuple):
    """A shared multiplier: its three registers, and the two factors that each user gives it."""

    first: Net
    second: Net
    product: Net
    firsts: list[Request]
    seconds: list[Request]


class Netlist:
    """Collects the lines of a module, which the template ``core.v.j2`` puts in their places.

    Parameters
    ----------
    reserved : iterable of str
        The names that no net may have.

    Attributes
    ----------
    declarations : list of str
        The lines that declare registers and memories.
    logic : list of str
        The lines that define wires.
    control, clocked : list of str
        The lines that run on each clock edge: those that move the pulses, and those that move data.
    initial : list of str
        The lines that give registers and memories their starting values.
    registers : dict of Storage to Net
        The register of each variable.
    starts : dict of Block to list of str
        The conditions on which each block starts.
    read_ports : dict of (Layout, int) to ReadPort
        The read ports, by their memory and their number.
    stores : dict of Layout to list of WriteRequest
        All writes to each memory.
    multipliers : list of Multiplier
    multiplexer_bits, register_bits : int
        The sizes of the multiplexers at shared ports, and of the plain registers, for estimates.
    """

    def __init__(self, reserved: Iterable[str]) -> None:
        self.declarations: list[str] = []
        self.logic: list[str] = []
        self.control: list[str] = []
        self.clocked: list[str] = []
        self.initial: list[str] = []
        self.registers: dict[Storage, Net] = {}
        self.starts: dict[Block, list[str]] = defaultdict(list)
        self.read_ports: dict[tuple[Layout, int], ReadPort] = {}
        self.stores: dict[Layout, list[WriteRequest]] = defaultdict(list)
        self.multipliers: list[Multiplier] = []
        self.multiplexer_bits = self.register_bits = 0
        self._names = Names(reserved)
        self._nets: list[Net] = []
        self._pulses: dict[Block, Net] = {}

    @property
    def clears_memories(self) -> bool:
        """Whether some memory is zeroed by a loop, for which the module must declare a counter."""
        return any(line.startswith("for (") for line in self.initial)

    @property
    def unused(self) -> list[str]:
        """The names of the nets with bits that nothing reads, such as those that rounding drops."""
        return [net.name for net in self._nets if not net.is_all_used]

    def net(self, name: str, bits: int, signed: bool = False) -> Net:
        """Return a new net, which is not yet declared. A name that is taken gets a number."""
        self._nets.append(Net(self._names.of(object(), name), bits, signed))
        return self._nets[-1]

    def wire(self, name: str, text: str, bits: int, signed: bool = False) -> Net:
        """Define a new wire as the expression `text`."""
        net = self.net(name, bits, signed)
        self.logic.append(f"{net.declared('wire')} = {text};")
        return net

    def new_register(self, name: str, bits: int, signed: bool = False) -> Net:
        """Declare a new register."""
        net = self.net(name, bits, signed)
        self.declarations.append(f"{net.declared('reg')};")
        self.register_bits += bits
        return net

    def register(self, variable: Storage) -> Net:
        """Return the register that holds a variable, and declare it at its first use."""
        if variable not in self.registers:
            net = self.new_register(variable.name, width(variable), variable.low < 0)
            self.registers[variable] = net
            if variable.life and variable.start is not None:
                start = Net.constant(int(variable.start))
                self.initial.append(f"{net.name} = {start.part(0, net.bits)};")
        return self.registers[variable]

    def pulse(self, block: Block, name: str, depth: int) -> Net:
        """Declare a block's pulse: a shift register whose bit n is set while stage n works."""
        pulse = self._pulses[block] = self.new_register(f"in_{name}", depth + 1)
        self.initial.append(f"{pulse.name} = {pulse.bits}'d0;")
        return pulse

    def read(self, layout: Layout, port: int, when: str, address: Net) -> Net:
        """Have a memory's port read an address. Return the net that has the word a cycle later."""
        if (layout, port) not in self.read_ports:
            word = self.net(f"{layout.memory.name}_word", layout.lanes * width(layout.memory))
            self.declarations.append(f"{word.declared('reg')};")
            self.read_ports[layout, port] = ReadPort(word, [])
        self.read_ports[layout, port].addresses.append((when, address))
        return self.read_ports[layout, port].word

    def multiply(self, port: int, when: str, narrow: Net, wide: Net) -> Net:
        """Have a multiplier take two factors. Return the net with the product two cycles later."""
        multiplier = self.multipliers[port]
        multiplier.firsts.append((when, narrow))
        multiplier.seconds.append((when, wide))
        return multiplier.product

    def declare_shared(self, schedules: Iterable[BlockSchedule]) -> None:
        """Name the memories and declare the multipliers. This comes before any block is written."""
        products: dict[int, list[Value]] = defaultdict(list)
        for schedule in schedules:
            for value, port in schedule.ports.items():
                if value.kind == "word":  # A memory gets its name before a wire can take it.
                    self._names.of(value.detail, value.detail.name)
                else:
                    products[port].append(value)
        for port in range(len(products)):
            self._declare_multiplier(f"multiplier{port}", products[port])

    def connect_shared(self) -> None:
        """Connect the pulses, multipliers and memories. This comes after all blocks are written."""
        for block, pulse in self._pulses.items():
            shifted = " || ".join(self.starts[block])
            if pulse.bits > 1:
                shifted = concatenated(pulse.part(0, pulse.bits - 1), shifted)
            self.control.append(f"{pulse.name} <= {shifted};")
        for first, second, product, firsts, seconds in self.multipliers:
            self.clocked.append(f"{first.name} <= {self._multiplexer(firsts, first.bits)};")
            self.clocked.append(f"{second.name} <= {self._multiplexer(seconds, second.bits)};")
            text = (
                f"$signed({first}) * $signed({second})" if product.signed else f"{first} * {second}"
            )
            self.clocked.append(f"{product.name} <= {text};")
        for layout in dict.fromkeys(layout for layout, _ in self.read_ports):
            self._connect_memory(layout)

    def _declare_multiplier(self, name: str, products: list[Value]) -> None:
        """Declare a multiplier whose registers are wide enough for each of some products."""
        signed = any(factor.low < 0 for product in products for factor in product.operands)

        def register_for(suffix: str, factors: Iterable[Value]) -> Net:
            ends = [end for factor in factors for end in (factor.low, factor.high)]
            low = min(-1 if signed else 0, *ends)
            return self.net(f"{name}_{suffix}", bits_for(low, max(ends)), signed)

        narrow, wide = zip(*map(factors_by_width, products), strict=True)
        first, second = register_for("a", narrow), register_for("b", wide)
        product = self.net(f"{name}_product", first.bits + second.bits, signed)
        self.multipliers.append(Multiplier(first, second, product, [], []))
        self.declarations += [f"{first.declared('reg')};", f"{second.declared('reg')};"]
        # Without "keep", Yosys loses one of two iCE40 DSPs whose products are added.
        self.declarations.append(f"(* keep *) {product.declared('reg')};")

    def _connect_memory(self, layout: Layout) -> None:
        """Declare a memory, give it its starting words, and connect its read and write ports."""
        memory, bits = layout.memory, width(layout.memory)
        name, address_bits = self._names.of(memory, memory.name), bits_for(0, layout.depth - 1)
        # No word is read while it is written, so synthesis need add no logic for that case.
        shape = f"[{layout.lanes * bits - 1}:0] {name} [0:{layout.depth - 1}]"
        self.declarations.append(f"(* no_rw_check *) reg {shape};")
        self.initial += _starting_words(name, layout)
        self.logic += ["", f"// The ports of the memory {name}."]

        def address_wire(direction: str, requests: list[Request]) -> Net:
            chosen = self._multiplexer(requests, address_bits)
            return self.wire(f"{name}_{direction}_address", chosen, address_bits)

        for (read_layout, _), port in self.read_ports.items():
            if read_layout == layout:
                address = address_wire("read", port.addresses)
                self.clocked.append(f"{port.word.name} <= {name}[{address}];")
        stores = self.stores[layout]
        if not stores:
            return
        address = address_wire("write", [(store.when, store.address) for store in stores])
        for lane in range(layout.lanes):
            enables, requests = [], []
            for store in stores:
                if lane in store.lanes:
                    enable, data = store.lanes[lane]
                    is_constant = enable.number is not None
                    enables.append(
                        store.when if is_constant else f"{store.when} && {enable.part(0, 1)}"
                    )
                    requests.append((store.when, data))
            if requests:
                element = f"{name}[{address}][{lane * bits + bits - 1}:{lane * bits}]"
                chosen = self._multiplexer(requests, bits)
                self.clocked.append(f"if ({' || '.join(enables)}) {element} <= {chosen};")

    def _multiplexer(self, requests: Iterable[Request], bits: int) -> str:
        """Return an expression that picks the net whose condition holds, or else the last net."""
        conditions: dict[str, list[str]] = defaultdict(list)
        for when, net in requests:
            conditions[net.part(0, bits)].append(when)
        *others, last = conditions
        self.multiplexer_bits += bits * len(others)
        return "".join(f"{' || '.join(conditions[text])} ? {text} : " for text in others) + last


def factors_by_width(product: Value) -> list[Value]:
    """Return the two factors of a product, with the narrower first."""
    return sorted(product.operands, key=width)


def _starting_words(name: str, layout: Layout) -> Iterator[str]:
    """Yield the lines that fill a memory with what it held at the export."""
    start, bits = layout.memory.start, width(layout.memory)
    if start is None or not start.any():
        yield f"for (place = 0; place < {layout.depth}; place = place + 1)"
        yield f"    {name}[place] = {layout.lanes * bits}'d0;"
        return
    if layout.head:  # In a delay line, each word starts one tap after the word before it.
        taps = np.pad(start, (0, layout.depth + layout.lanes))
        words = np.lib.stride_tricks.sliding_window_view(taps, layout.lanes)[: layout.depth]
    else:
        rows = np.atleast_2d(start)
        words = np.pad(rows, ((0, 0), (0, -rows.shape[1] % layout.lanes))).reshape(-1, layout.lanes)
    statements = [
        f"{name}[{address}] = {packed(codes, bits)};"
        for address, codes in enumerate(words.tolist())
    ]
    per_line = max(LINE_WIDTH // len(statements[-1]), 1)
    for first in range(0, len(statements), per_line):
        yield " ".join(statements[first : first + per_line])

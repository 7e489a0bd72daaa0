"""The AXI wrapper around a core, with frames on AXI-Stream and registers on AXI4-Lite."""

import hashlib
import json

import numpy as np
from sklearn.base import is_outlier_detector

from neurosim.hardware.built_in import built_in
from neurosim.hardware.program.step import Program
from neurosim.hardware.verilog import axi_map
from neurosim.hardware.verilog.axi_map import BUS_BITS, CodeRange, MapEntry
from neurosim.hardware.verilog.blocks import ceil_divide
from neurosim.hardware.verilog.core import Core
from neurosim.stages.window import Window

MAP_VERSION = 1
FEWEST_ADDRESS_BITS = 12
"""A block design gives a peripheral at least 4 KiB, so the wrapper decodes at least that much."""


class Wrapper:
    """The description from which both the wrapper's Verilog and its JSON map are written.

    Attributes
    ----------
    widths : dict of str to int
        The width of each of the core's ports.
    registers : list of Register
        The registers, which lie in the lower half of the addresses.
    fields : dict of str to RegisterField
        The fields of all registers, by name.
    regions : list of Region
        The memories of the learned state, which lie in the upper half, from `state_address` on.
    answer_bits : int
        The width of the stream of answers. It is a power of two, because DMA engines need that.
    element_bytes : int
        How many bytes of the addresses each element of the state takes: 4 or 8.
    value_bits : int
        The width of the widest register or element, rounded up to 32 or 64.
    command_beats : int
        How many further beats a frame has if it ends with its command.
    """

    def __init__(self, core: Core, name: str) -> None:
        self.core, self.program, self.name = core, core.program, name
        self.widths = {name: port.net.bits for name, port in core.ports.items()}
        self.answer_bits = 1 << (self.widths["m_axis_tdata"] - 1).bit_length()
        self.element_bytes = 8 if core.map.word_bits > BUS_BITS else 4
        self.element_shift = self.element_bytes.bit_length() - 1
        needed = 1 + core.map.address_bits + self.element_shift
        self.address_bits = max(needed, FEWEST_ADDRESS_BITS)
        self.state_address = 2 ** (self.address_bits - 1)
        self.regions = axi_map.regions(self.program, self.state_address, self.element_bytes)
        self.command_beats = ceil_divide(
            self.widths.get("s_axis_tuser", 0), self.widths["s_axis_tdata"]
        )
        self.registers = axi_map.registers(core, self._identity())
        self.fields = {field.name: field for each in self.registers for field in each.fields}
        has_wide = self.element_bytes == 8 or any(each.is_wide for each in self.registers)
        self.value_bits = 2 * BUS_BITS if has_wide else BUS_BITS

    def as_json(self, mark: str) -> str:
        """Return the map as JSON. It starts with the `mark` by which a later export knows it."""
        described = {
            "comment": mark,
            "version": MAP_VERSION,
            "module": f"{self.name}_axi",
            "model": self._model(),
            "s_axis": self._frames(),
            "m_axis": self._answers(),
            "s_axi": {"address_bits": self.address_bits, "data_bits": BUS_BITS},
            "registers": {register.name: register.described() for register in self.registers},
            "state": self._state(),
        }
        return json.dumps(described, indent=2, allow_nan=False, default=str)

    def _model(self) -> MapEntry:
        """Describe the model, and the options with which it was exported."""
        program, parts = self.program, self.program.network.parts
        return {
            "learner": type(program.model).__name__,
            "learn": program.learns,
            "capacity": len(parts.units.weights) if parts.grows else None,
            "classes": program.classes,
            "formats": {signal: str(program.formats[signal]) for signal in program.formats},
        }

    def _frames(self) -> MapEntry:
        """Describe the input stream."""
        return {
            "data_bits": self.widths["s_axis_tdata"],
            "beats": self.core.beats,
            "features": self.program.sizes["FEATURES"].high,
            "slot_bits": self.core.slot,
            "input": self._codes_of("input").described() | _scale(self.program),
            "command": self._command() if self.program.learns else None,
        }

    def _command(self) -> MapEntry:
        """Describe the word that goes with a sample, in ``tuser`` or at the end of its frame."""
        program = self.program
        fields = {"learn": {"offset": 0, **axi_map.FLAG.described()}}
        if program.classes:
            fields["target"] = {"offset": 1, **CodeRange(0, len(program.classes) - 1).described()}
        elif program.is_regressor:
            fields["target"] = {"offset": 1, **self._codes_of("target").described()}
        return {"bits": self.widths["s_axis_tuser"], "beats": self.command_beats, "fields": fields}

    def _codes_of(self, signal: str) -> CodeRange:
        """Return the range and the binary point of a signal's format."""
        signal_format = self.program.formats[signal]
        return CodeRange(signal_format.min_code, signal_format.max_code, signal_format.point)

    def _answers(self) -> MapEntry:
        """Describe the output stream."""
        if self.program.classes:
            kind = "class"
        elif self.program.is_regressor:
            kind = "value"
        else:
            kind = "alarm" if is_outlier_detector(self.program.model) else "category"
        answer = {"kind": kind, **axi_map.answer_codes(self.core).described()}
        return {"data_bits": self.answer_bits, "answer": answer}

    def _state(self) -> MapEntry:
        """Describe where the learned state lies, and what it holds at first."""
        return {
            "address": self.state_address,
            "element_bytes": self.element_bytes,
            "regions": {region.memory.name: region.described() for region in self.regions},
        }

    def _identity(self) -> int:
        """Return a digest of the core's fixed logic, its interface and its starting state."""
        rate = self.program.rate.start if self.program.rate else None
        described = [built_in(self.program), self._frames(), self._state(), rate]
        digest = hashlib.sha256(json.dumps(described, default=str).encode()).digest()
        return int.from_bytes(digest[: BUS_BITS // 8], "little")


def _scale(program: Program) -> MapEntry:
    """Describe how a driver turns each feature's reading into its input code."""
    scaler, stage = program.network.blueprint.scaler, program.stage
    if isinstance(stage, Window):
        names = list(stage.feature_names)
    else:
        names = list(getattr(program.model, "feature_names_in_", ()))
    lows = spans = None
    if scaler.low is not None:
        lows = scaler.low.tolist()
        spans = [span if np.isfinite(span) else None for span in scaler.spans.tolist()]
    kind = "linear" if lows else scaler.kind
    return {
        "names": names or None,
        "scale": {"kind": kind, "low": lows, "span": spans, "clips": bool(scaler.clips)},
        "rounding": program.formats["input"].rounding,
        "overflow": program.formats["input"].overflow,
    }

"""A core's wrapper, with frames on AXI-Stream and registers on AXI4-Lite, and its map as JSON."""

import hashlib
import json
from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector

from neurosim.hardware.built_in import built_in
from neurosim.hardware.program.step import Program
from neurosim.hardware.verilog import axi_map
from neurosim.hardware.verilog.axi_map import BUS_BITS, Codes
from neurosim.hardware.verilog.core import Core
from neurosim.stages.window import Window

MAP_VERSION = 1
FEWEST_ADDRESS_BITS = 12
"""Block designs give a peripheral at least 4 KiB, in which no register may appear twice."""


class Wrapper:
    """The one description from which both the wrapper's decoder and its map are written.

    Attributes
    ----------
    registers : list of Register
    fields : dict of str to Field
        Those of all registers.
    regions : list of Region
        The state, which lies in the upper half of the addresses.
    answer_bits : int
        The width of the stream of answers: a power of two, as DMA engines want it.
    element_bytes : int
        What each element of the state takes: one word of the bus, or two.
    value_bits : int
        The width of the widest register or element, in whole words.
    command_beats : int
        How many further beats a frame has if it ends with its command.
    """

    def __init__(self, core: Core, name: str) -> None:
        self.core, self.program, self.name = core, core.program, name
        self.widths = {port: net.bits for port, (_, net) in core.ports.items()}
        self.answer_bits = 1 << (self.widths["m_axis_tdata"] - 1).bit_length()
        self.element_bytes = 8 if core.map.word_bits > BUS_BITS else 4
        self.element_shift = self.element_bytes.bit_length() - 1
        needed = 1 + core.map.address_bits + self.element_shift
        self.address_bits = max(needed, FEWEST_ADDRESS_BITS)
        self.state_address = 2 ** (self.address_bits - 1)
        self.regions = axi_map.regions(self.program, self.state_address, self.element_bytes)
        self.command_beats = -(-self.widths.get("s_axis_tuser", 0) // self.widths["s_axis_tdata"])
        self.registers = axi_map.registers(core, self._identity())
        self.fields = {field.name: field for each in self.registers for field in each.fields}
        has_wide = self.element_bytes == 8 or any(each.is_wide for each in self.registers)
        self.value_bits = 2 * BUS_BITS if has_wide else BUS_BITS

    def as_json(self, mark: str) -> str:
        """Return the map. It starts with the `mark` by which a later export recognises it."""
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

    def _model(self) -> dict[str, Any]:
        program, parts = self.program, self.program.network.parts
        return {
            "learner": type(program.model).__name__,
            "learn": program.learns,
            "capacity": len(parts.units.weights) if parts.grows else None,
            "classes": program.classes,
            "formats": {signal: str(form) for signal, form in program.formats.items()},
        }

    def _frames(self) -> dict[str, Any]:
        core, form = self.core, self.program.formats["input"]
        codes = Codes(form.min_code, form.max_code, form.point)
        return {
            "data_bits": self.widths["s_axis_tdata"],
            "beats": core.beats,
            "features": self.program.sizes["FEATURES"].high,
            "slot_bits": core.slot,
            "input": codes.described() | _scale(self.program),
            "command": self._command() if self.program.learns else None,
        }

    def _command(self) -> dict[str, Any]:
        """Describe the word that goes with a sample, in ``tuser`` or at the end of its frame."""
        program, fields = self.program, {"learn": {"offset": 0} | axi_map.FLAG.described()}
        if program.classes:
            fields["target"] = {"offset": 1} | Codes(0, len(program.classes) - 1).described()
        elif program.is_real:
            form = program.formats["target"]
            codes = Codes(form.min_code, form.max_code, form.point)
            fields["target"] = {"offset": 1} | codes.described()
        return {"bits": self.widths["s_axis_tuser"], "beats": self.command_beats, "fields": fields}

    def _answers(self) -> dict[str, Any]:
        if self.program.classes:
            kind = "class"
        elif self.program.is_real:
            kind = "value"
        else:
            kind = "alarm" if is_outlier_detector(self.program.model) else "category"
        answer = {"kind": kind} | axi_map.answer_codes(self.core).described()
        return {"data_bits": self.answer_bits, "answer": answer}

    def _state(self) -> dict[str, Any]:
        return {
            "address": self.state_address,
            "element_bytes": self.element_bytes,
            "regions": {region.memory.name: region.described() for region in self.regions},
        }

    def _identity(self) -> int:
        """Return a digest of what is built into the core, its interface and its first state."""
        rate = self.program.rate.start if self.program.rate else None
        described = [built_in(self.program), self._frames(), self._state(), rate]
        digest = hashlib.sha256(json.dumps(described, default=str).encode()).digest()
        return int.from_bytes(digest[: BUS_BITS // 8], "little")


def _scale(program: Program) -> dict[str, Any]:
    """Describe the way from a feature's reading to the value that its input code stands for."""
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

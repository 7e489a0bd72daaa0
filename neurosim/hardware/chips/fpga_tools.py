"""Measuring an FPGA's resources: Yosys synthesises a core, and nextpnr routes it."""

import json
from collections import Counter
from pathlib import Path

from neurosim.hardware.chips.resources import Resources
from neurosim.hardware.chips.targets import FPGA
from neurosim.hardware.chips.tools import find, run
from neurosim.hardware.text import TEMPLATES
from neurosim.hardware.verilog.core import Core

_SYNTHESIS = {"ice40": "synth_ice40 -dsp", "ecp5": "synth_ecp5", "xc7": "synth_xilinx -family xc7"}
_ROUTABLE_FAMILIES = "ice40", "ecp5"
_CELLS = {  # For each prefix of a cell's type: the resource that the cell takes, and how much.
    "ice40": {
        "SB_LUT4": ("luts", 1),
        "SB_DFF": ("flip_flops", 1),
        "SB_RAM40": ("block_rams", 1),
        "SB_MAC16": ("dsps", 1),
    },
    "ecp5": {
        "LUT4": ("luts", 1),
        "CCU2C": ("luts", 2),
        "TRELLIS_DPR16X4": ("luts", 6),
        "TRELLIS_FF": ("flip_flops", 1),
        "DP16KD": ("block_rams", 1),
        "PDPW16KD": ("block_rams", 1),
        "MULT18X18D": ("dsps", 1),
    },
    "xc7": {
        **dict.fromkeys(["LUT", "INV", "SRL", "RAM32X1S", "RAM64X1S"], ("luts", 1)),
        **dict.fromkeys(["RAM32X1D", "RAM64X1D", "RAM128X1S"], ("luts", 2)),
        **dict.fromkeys(["RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"], ("luts", 4)),
        "FD": ("flip_flops", 1),
        "RAMB18": ("block_rams", 1),
        "RAMB36": ("block_rams", 2),
        "DSP48": ("dsps", 1),
    },
}


def measure_core(folder: Path, chip: FPGA, core: Core, route: bool) -> Resources:
    """Synthesise the ``model.v`` in a folder. If `route` is set and the core fits, route it too."""
    route = route and chip.family in _ROUTABLE_FAMILIES
    if route:
        find(f"nextpnr-{chip.family}")  # If the router is missing, fail before the long synthesis.
    figures = _synthesise(folder, chip, core)
    fits = all(figures[name] <= most for name, most in chip.capacity.items())
    mhz = _routed_mhz(folder, chip) if route and fits else None
    figures |= {f"{duty}_cycles": cycles for duty, cycles in core.cycles.items()}
    return Resources(chip, "Yosys" if mhz is None else "Yosys and nextpnr", mhz=mhz, **figures)


def _synthesise(folder: Path, chip: FPGA, core: Core) -> dict[str, int]:
    """Synthesise the core inside a wrapper with few pins, and count the cells of the core alone."""
    (folder / "pins.v").write_text(TEMPLATES.get_template("pins.v.j2").render(core=core))
    # The core stays a module of its own, so that its cells are counted apart from the wrapper's.
    script = "hierarchy -top pins; setattr -mod -set keep_hierarchy 1 model; "
    script += f"{_SYNTHESIS[chip.family]} -top pins; write_json all.json"
    run(folder, "yosys", "-q", "-p", script, "model.v", "pins.v")
    cells = json.loads((folder / "all.json").read_bytes())["modules"]["model"]["cells"]
    figures = dict.fromkeys(chip.capacity, 0)
    for cell_type, count in Counter(cell["type"] for cell in cells.values()).items():
        for prefix, (resource, amount) in _CELLS[chip.family].items():
            if cell_type.startswith(prefix):
                figures[resource] += count * amount
    return figures


def _routed_mhz(folder: Path, chip: FPGA) -> float | None:
    """Route the synthesised design, and return its fastest clock, or None if routing fails."""
    # The router is asked for more than a core can reach, so that it tries its hardest.
    options = ["--json", "all.json", "--seed", 1, "--freq", 150, "--timing-allow-fail"]
    options += ["-q", "--report", "report.json"]
    run(folder, f"nextpnr-{chip.family}", *chip.flags, *options, check=False)
    report = folder / "report.json"
    if not report.exists():
        return None
    clocks = json.loads(report.read_bytes())["fmax"].values()
    return round(min(clock["achieved"] for clock in clocks), 1)

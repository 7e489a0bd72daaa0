"""An FPGA's resources, from Yosys and nextpnr."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from neurosim.hardware.chips.targets import FPGA
from neurosim.hardware.chips.tools import find, run
from neurosim.hardware.text import TEMPLATES
from neurosim.hardware.verilog.core import Core

_SYNTHESIS = {"ice40": "synth_ice40 -dsp", "ecp5": "synth_ecp5", "xc7": "synth_xilinx -family xc7"}
_ROUTED = "ice40", "ecp5"
_CELLS = {  # The start of a cell's type, what it counts as, and how many of that it takes.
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


def measure_core(folder: Path, chip: FPGA, core: Core, route: bool) -> dict[str, Any]:
    """Return the figures of the ``model.v`` in a folder. It is routed only if it fits."""
    router, route = f"nextpnr-{chip.family}", route and chip.family in _ROUTED
    if route:
        find(router)
    (folder / "pins.v").write_text(TEMPLATES.get_template("pins.v.j2").render(core=core))
    # The core stays a module of its own, so that its cells are counted apart from the wrapper's.
    script = "hierarchy -top pins; setattr -mod -set keep_hierarchy 1 model; "
    script += f"{_SYNTHESIS[chip.family]} -top pins; write_json all.json"
    run(folder, "yosys", "-q", "-p", script, "model.v", "pins.v")
    cells = json.loads((folder / "all.json").read_bytes())["modules"]["model"]["cells"]
    figures: dict[str, Any] = dict.fromkeys(chip.capacity, 0)
    for kind, count in Counter(cell["type"] for cell in cells.values()).items():
        for start, (name, each) in _CELLS[chip.family].items():
            if kind.startswith(start):
                figures[name] += count * each
    if route and all(figures[name] <= most for name, most in chip.capacity.items()):
        options = "--json", "all.json", "--seed", 1, "--freq", 150, "--timing-allow-fail"
        run(folder, router, *chip.flags, *options, "-q", "--report", "report.json", check=False)
        if (report := folder / "report.json").exists():
            clocks = json.loads(report.read_bytes())["fmax"].values()
            figures["mhz"] = round(min(clock["achieved"] for clock in clocks), 1)
    return figures | {"source": "Yosys" + " and nextpnr" * ("mhz" in figures)}

"""What an exported model takes of a chip."""

from collections.abc import Mapping
from dataclasses import dataclass

from neurosim.hardware.chips.targets import FPGA, Target

WORDS = {
    "ram_bytes": "bytes of RAM",
    "flash_bytes": "bytes of flash",
    "push_instructions": "instructions to push a reading",
    "predict_instructions": "instructions to predict",
    "learn_instructions": "instructions to learn",
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "dsps": "DSPs",
    "predict_cycles": "cycles to predict",
    "learn_cycles": "cycles to learn",
    "mhz": "MHz",
}


@dataclass(frozen=True, repr=False)
class Resources:
    """The figures for one target. Those that do not apply, or were not found, are None.

    Attributes
    ----------
    target : Microcontroller or FPGA
    source : str
        "formula", or the tools that gave the figures.
    ram_bytes : int
        The state with any window, and on an AVR the labels. The stack is not counted.
    flash_bytes : int
        Every function of the export, with its constants, labels and library routines.
    predict_instructions, learn_instructions : int
        The mean for a sample.
    push_instructions : int
        With a window, the mean for a row of readings, with its share of the features and codes.
    luts, flip_flops, block_rams, dsps : int
    predict_cycles, learn_cycles : int
        As the core's header gives them.
    mhz : float
        After routing. A core that does not fit the chip has none.
    """

    target: Target
    source: str
    ram_bytes: int | None = None
    flash_bytes: int | None = None
    predict_instructions: int | None = None
    learn_instructions: int | None = None
    luts: int | None = None
    flip_flops: int | None = None
    block_rams: int | None = None
    dsps: int | None = None
    predict_cycles: int | None = None
    learn_cycles: int | None = None
    mhz: float | None = None
    push_instructions: int | None = None

    @property
    def figures(self) -> dict[str, float]:
        """Those that it has, by name."""
        return {name: vars(self)[name] for name in WORDS if vars(self)[name] is not None}

    def beyond(self, budget: Mapping[str, int] | None = None) -> list[str]:
        """Return the names of the figures that pass a budget, which is by default the chip."""
        limits = budget or self.target.capacity
        return [name for name, most in limits.items() if self.figures.get(name, 0) > most]

    @property
    def weighed(self) -> dict[str, float]:
        """The figures that searches minimise. Blocks count as their share of the chip's LUTs."""
        chip, figures = self.target, self.figures
        if isinstance(chip, FPGA):
            names = "luts", "block_rams", "dsps"
            return {n: figures[n] * chip.luts / max(chip.capacity[n], 1) for n in names}
        duty = "predict_instructions" if self.learn_instructions is None else "learn_instructions"
        return {
            name: figures[name] for name in ("ram_bytes", "flash_bytes", duty) if name in figures
        }

    def __repr__(self) -> str:
        listed = ", ".join(f"{value:,.0f} {WORDS[name]}" for name, value in self.figures.items())
        return f"On {self.target.name}, by {self.source}: {listed}"

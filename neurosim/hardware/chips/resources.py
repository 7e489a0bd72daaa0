"""The record of how much memory, time or logic an exported model takes on a chip."""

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
"""The words that follow each figure's number in printed text."""


@dataclass(frozen=True, repr=False)
class Resources:
    """How much of one chip a model's exported code takes, as `estimate` or `measure` found it.

    A figure is None if it does not apply to the chip or the model, or could not be found.

    Attributes
    ----------
    target : Microcontroller or FPGA
        The chip that the figures are for.
    source : str
        "formula" for an estimate, or else the names of the tools that measured the figures.
    ram_bytes : int
        The RAM of the model's state and of any window. On an AVR it includes the class labels.
        The stack is not counted.
    flash_bytes : int
        The flash of every exported function, with its constants, labels and library routines.
    predict_instructions, learn_instructions : int
        How many instructions it takes on average to predict one sample, and to learn one.
    push_instructions : int
        For a model with a window, how many instructions one row of readings takes on average.
        This includes the row's share of computing the features and their input codes.
    luts, flip_flops, block_rams, dsps : int
        How many look-up tables, flip-flops, block RAMs and DSP blocks a Verilog core takes.
    predict_cycles, learn_cycles : int
        The most clock cycles from one answer of a core to the next, when it predicts and when it
        learns. The core's header gives the same figures.
    mhz : float
        The fastest clock of the routed core. A core that is too large for the chip is not routed.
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
        """All figures that are not None, by their names, such as ``ram_bytes``."""
        return {name: getattr(self, name) for name in WORDS if getattr(self, name) is not None}

    def beyond(self, budget: Mapping[str, int] | None = None) -> list[str]:
        """Return the names of the figures that exceed a budget. An empty list means that all fit.

        Parameters
        ----------
        budget : mapping of str to int, optional
            The limit of each figure, such as ``{"ram_bytes": 512}``. The default is the whole chip.
        """
        limits = budget or self.target.capacity
        return [name for name, most in limits.items() if self.figures.get(name, 0) > most]

    @property
    def weighed(self) -> dict[str, float]:
        """The figures that `minimize_bits` lowers.

        On an FPGA all are counted in LUTs: a tenth of the chip's block RAMs, or of its DSP blocks,
        counts as a tenth of its LUTs.
        """
        chip, figures = self.target, self.figures
        if isinstance(chip, FPGA):
            names = "luts", "block_rams", "dsps"
            return {name: figures[name] * chip.luts / max(chip.capacity[name], 1) for name in names}
        speed = "predict_instructions" if self.learn_instructions is None else "learn_instructions"
        names = "ram_bytes", "flash_bytes", speed
        return {name: figures[name] for name in names if name in figures}

    def __repr__(self) -> str:
        how = "estimated by formula" if self.source == "formula" else f"measured with {self.source}"
        listed = ", ".join(f"{value:,.0f} {WORDS[name]}" for name, value in self.figures.items())
        return f"On {self.target.name}, as {how}: {listed}"

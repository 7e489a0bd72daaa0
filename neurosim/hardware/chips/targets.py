"""The chips that resources are given for. Copy one with ``dataclasses.replace`` to change it."""

from dataclasses import dataclass

from neurosim.training import parameters


@dataclass(frozen=True)
class Microcontroller:
    """A processor with its memories.

    Attributes
    ----------
    name : str
    core : {"cortex-m0", "cortex-m4", "avr"}
        Whose formulas, compiler and emulator apply.
    ram_bytes, flash_bytes : int
    flags : tuple of str
        The compiler's.
    """

    name: str
    core: str
    ram_bytes: int
    flash_bytes: int
    flags: tuple[str, ...]

    @property
    def architecture(self) -> str:
        """Its core."""
        return self.core

    @property
    def capacity(self) -> dict[str, int]:
        """How much it has of each resource."""
        return {"ram_bytes": self.ram_bytes, "flash_bytes": self.flash_bytes}


@dataclass(frozen=True)
class FPGA:
    """A programmable chip.

    Attributes
    ----------
    name : str
    family : {"ice40", "ecp5", "xc7"}
        Whose formulas and tools apply.
    luts, flip_flops, block_rams, dsps : int
    flags : tuple of str
        Those of nextpnr, which does not route the xc7 family.
    clock_mhz : float
        The clock at which a design's samples a second are counted.
    """

    name: str
    family: str
    luts: int
    flip_flops: int
    block_rams: int
    dsps: int
    flags: tuple[str, ...]
    clock_mhz: float = 24

    @property
    def architecture(self) -> str:
        """Its family."""
        return self.family

    @property
    def capacity(self) -> dict[str, int]:
        """How much it has of each resource."""
        return {n: vars(self)[n] for n in ("luts", "flip_flops", "block_rams", "dsps")}


Target = Microcontroller | FPGA

_ARM = "-mthumb", "-Os"
TARGETS: dict[str, Target] = {
    target.name: target
    for target in (
        Microcontroller("cortex-m0", "cortex-m0", 2**14, 2**16, ("-mcpu=cortex-m0", *_ARM)),
        Microcontroller("cortex-m4", "cortex-m4", 2**16, 2**18, ("-mcpu=cortex-m4", *_ARM)),
        Microcontroller("atmega328p", "avr", 2**11, 2**15, ("-mmcu=atmega328p", "-Os")),
        FPGA("ice40-up5k", "ice40", 5280, 5280, 30, 8, ("--up5k", "--package", "sg48")),
        FPGA("ecp5-25k", "ecp5", 24288, 24288, 56, 28, ("--25k", "--package", "CABGA381"), 50),
        # Its 50 block RAMs of 36 kbit count as 100 of 18 kbit.
        FPGA("artix7-35t", "xc7", 20800, 41600, 100, 90, (), 100),
    )
}
"""Each target by its name. A Cortex-M comes with many sizes of memory, so those are a choice."""


def read_target(target: str | Target) -> Target:
    """Return the target that a name stands for, or a user's own once it is checked."""
    if isinstance(target, Microcontroller):
        parameters.choice("core", target.core, ("cortex-m0", "cortex-m4", "avr"))
    elif isinstance(target, FPGA):
        parameters.choice("family", target.family, ("ice40", "ecp5", "xc7"))
        parameters.number("clock_mhz", target.clock_mhz, above=0)
    else:
        return TARGETS[parameters.choice("target", str(target).lower(), TARGETS)]
    return target

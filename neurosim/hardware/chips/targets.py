"""The chips for which neurosim estimates and measures resources."""

from dataclasses import dataclass

from neurosim.training import parameters


@dataclass(frozen=True)
class Microcontroller:
    """A microcontroller: a processor with its RAM and flash.

    To describe your own chip, copy the nearest of `TARGETS` with ``dataclasses.replace``.

    Attributes
    ----------
    name : str
        The name by which results call the chip.
    core : {"cortex-m0", "cortex-m4", "avr"}
        The kind of processor, which decides the formulas, the compiler and the emulator.
    ram_bytes, flash_bytes : int
        The sizes of the chip's RAM and flash.
    flags : tuple of str
        The options that `measure` gives to the C compiler.
    """

    name: str
    core: str
    ram_bytes: int
    flash_bytes: int
    flags: tuple[str, ...]

    @property
    def architecture(self) -> str:
        """The kind of processor, which selects the prices of the formulas."""
        return self.core

    @property
    def capacity(self) -> dict[str, int]:
        """How much the chip has of each resource, by the names that `Resources` uses."""
        return {"ram_bytes": self.ram_bytes, "flash_bytes": self.flash_bytes}


@dataclass(frozen=True)
class FPGA:
    """An FPGA, with the amounts of logic, memory and multipliers that it has.

    To describe your own chip, copy the nearest of `TARGETS` with ``dataclasses.replace``.

    Attributes
    ----------
    name : str
        The name by which results call the chip.
    family : {"ice40", "ecp5", "xc7"}
        The family of FPGAs, which decides the formulas and the tools.
    luts, flip_flops, block_rams, dsps : int
        How many look-up tables, flip-flops, block RAMs and DSP blocks the chip has.
    flags : tuple of str
        The options that `measure` gives to the router, nextpnr. The xc7 family is never routed.
    clock_mhz : float, default 24
        The clock that `design` assumes when it turns cycles into samples a second.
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
        """The family of FPGAs, which selects the prices of the formulas."""
        return self.family

    @property
    def capacity(self) -> dict[str, int]:
        """How much the chip has of each resource, by the names that `Resources` uses."""
        return {name: getattr(self, name) for name in ("luts", "flip_flops", "block_rams", "dsps")}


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
"""The built-in chips by name. A Cortex-M comes with many sizes of memory, so these are examples."""


def read_target(target: str | Target) -> Target:
    """Return the built-in chip of a name, or check a chip that the user has described."""
    if isinstance(target, Microcontroller):
        parameters.choice("core", target.core, ("cortex-m0", "cortex-m4", "avr"))
    elif isinstance(target, FPGA):
        parameters.choice("family", target.family, ("ice40", "ecp5", "xc7"))
        parameters.number("clock_mhz", target.clock_mhz, above=0)
    else:
        return TARGETS[parameters.choice("target", str(target).lower(), TARGETS)]
    return target

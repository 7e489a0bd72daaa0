"""Finding and running compilers, emulators and synthesis tools."""

import shutil
import subprocess
import sysconfig
from collections.abc import Mapping
from pathlib import Path

_FPGA_EXTRA = "pip install -e '.[fpga]' in a checkout of neurosim"
_INSTALL_COMMANDS = {  # By the start of a program's name.
    "arm-none-eabi": "apt install gcc-arm-none-eabi",
    "qemu": "apt install qemu-user",
    "avr": "apt install gcc-avr avr-libc",
    "libsimavr": "apt install libsimavr-dev",
    "cc": "apt install gcc",
    "iverilog": "apt install iverilog",
    "yosys": _FPGA_EXTRA,
    "nextpnr": _FPGA_EXTRA,
}


class MissingToolError(OSError):
    """A program is not installed. The message says how to install it."""

    def __init__(self, name: str) -> None:
        command = next(how for start, how in _INSTALL_COMMANDS.items() if name.startswith(start))
        super().__init__(f"{name} is not installed: get it with {command}")


def find(name: str) -> str:
    """Return the path of a program, or raise `MissingToolError`.

    The YoWASP build that pip installs comes first, because the formulas were fitted to it.
    """
    path = (
        shutil.which(f"yowasp-{name}", path=sysconfig.get_path("scripts"))
        or shutil.which(f"yowasp-{name}")
        or shutil.which(name)
    )
    if path is None:
        raise MissingToolError(name)
    return path


def run(
    folder: Path,
    name: str,
    *arguments: object,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    """Run a program in a folder, and return all that it printed.

    With `check`, a program that fails raises a ``ValueError`` with its first line of error.
    """
    done = subprocess.run(
        [find(name), *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=env,
        timeout=timeout,
    )
    if check and done.returncode:
        lines = done.stdout.splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise ValueError(f"{name} failed: {cause}")
    return done.stdout

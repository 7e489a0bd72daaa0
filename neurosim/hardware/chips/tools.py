"""Finding and running compilers, emulators and synthesis tools."""

import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

_FPGA = "install neurosim's extra fpga, as with pip install -e '.[fpga]'"
_HINTS = {
    "arm-none-eabi": "apt install gcc-arm-none-eabi",
    "qemu": "apt install qemu-user",
    "avr": "apt install gcc-avr avr-libc",
    "libsimavr": "apt install libsimavr-dev",
    "cc": "apt install gcc",
    "iverilog": "apt install iverilog",
    "yosys": _FPGA,
    "nextpnr": _FPGA,
}


class MissingToolError(OSError):
    """A program is not installed. The message says how to install it."""

    def __init__(self, name: str) -> None:
        hint = next(hint for start, hint in _HINTS.items() if name.startswith(start))
        super().__init__(f"{name} is not installed: {hint}")


def find(name: str) -> str:
    """Return a program's path. A YoWASP build comes first, as the formulas were fitted to it."""
    places = (
        (f"yowasp-{name}", sysconfig.get_path("scripts")),
        (f"yowasp-{name}", None),
        (name, None),
    )
    for program, folder in places:
        if found := shutil.which(program, path=folder):
            return found
    raise MissingToolError(name)


def run(folder: Path, name: str, *arguments: Any, check: bool = True, **options: Any) -> str:
    """Run a tool in a folder, and return all that it printed."""
    done = subprocess.run(
        [find(name), *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        **options,
    )
    if check and done.returncode:
        lines = done.stdout.splitlines() or [f"exit status {done.returncode}"]
        raise ValueError(
            f"{name} failed: {next((x for x in lines if 'error' in x.lower()), lines[-1])}"
        )
    return str(done.stdout)

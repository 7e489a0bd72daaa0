"""The command line.

Each module here without a leading underscore is one command, which it calls ``command``. The help
imports them all, so they import Numba, pandas and scikit-learn only when they run.
"""

import atexit
import gc
import io
import pkgutil
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import click

import neurosim

OBJECTS_BETWEEN_COLLECTIONS = 200_000
INTERRUPTED = 130
"""The exit status that shells give to a program that was stopped by Ctrl-C."""


class _Commands(click.Group):
    """The commands of this package, which are imported on demand and report errors in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return [name for name in names if not name.startswith("_")]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        is_known = name in self.list_commands(ctx)
        return import_module(f"{__name__}.{name}").command if is_known else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):  # A label may not fit the locale's encoding.
                stream.reconfigure(errors="backslashreplace")
        ctx.meta["command"] = shlex.join(["neurosim", *args])  # Reports show how they were made.
        with _one_line_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with _one_line_errors(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(neurosim.__version__, prog_name="neurosim")
def main() -> None:
    """Train neural learners in the fixed-point arithmetic of a microcontroller or an FPGA.

    neurosim tells you how many bits a learner needs, explains why fewer bits fail, and writes C or
    Verilog that goes on learning on the chip. Each command has its own --help, with an example.

    To start, try: neurosim sweep iris --model lvq --bits 2-8
    """
    # The libraries make a million lasting objects, which the collector would go over and over.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    """Turn the errors that bad input causes into one line and an exit status."""
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except click.UsageError as error:
        raise _failure(error.format_message(), error.exit_code) from None
    except OSError as error:
        names_a_file = error.filename and error.strerror
        raise _failure(f"{error.filename}: {error.strerror}" if names_a_file else error) from None
    except ValueError as error:
        raise _failure(error) from None
    except MemoryError:
        raise _failure("there is not enough memory: use fewer rows or a smaller model") from None
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None


def _failure(message: object, exit_code: int = 1) -> click.exceptions.Exit:
    """Print an error as one line, and return the exception that ends the program."""
    line = " ".join(map(str.strip, str(message).splitlines()))
    click.echo(f"Error: {line}", err=True)
    return click.exceptions.Exit(exit_code)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Print a warning without the source line that Python would add."""
    click.echo(f"Warning: {message}", err=True)

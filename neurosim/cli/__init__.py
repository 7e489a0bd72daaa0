"""The command line.

Each module here without a leading underscore is one command, which it calls ``command``. Help
imports them all, so they import Numba, pandas and scikit-learn only once they run.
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
from typing import Any

import click

import neurosim

COLLECT_EVERY = 200_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        known = name in self.list_commands(ctx)
        return import_module(f"{__name__}.{name}").command if known else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):  # A label may not fit the locale.
                stream.reconfigure(errors="backslashreplace")
        ctx.meta["command"] = shlex.join(["neurosim", *args])
        with _one_line_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _one_line_errors(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(neurosim.__version__, prog_name="neurosim")
def main() -> None:
    """Train classic neural learners as hardware would, and find the bits that they need."""
    # The libraries make a million lasting objects, which the collector would go over and over.
    gc.set_threshold(COLLECT_EVERY)
    atexit.register(gc.freeze)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except click.UsageError as error:
        raise _failure(error.format_message(), error.exit_code) from None
    except OSError as error:
        named = error.filename and error.strerror
        raise _failure(f"{error.filename}: {error.strerror}" if named else error) from None
    except ValueError as error:
        raise _failure(error) from None
    except MemoryError:
        raise _failure("there is not enough memory for this") from None
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
        raise click.exceptions.Exit(130) from None


def _failure(message: object, exit_code: int = 1) -> click.exceptions.Exit:
    line = " ".join(map(str.strip, str(message).splitlines()))
    click.echo(f"Error: {line}", err=True)
    return click.exceptions.Exit(exit_code)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)

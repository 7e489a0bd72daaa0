"""How commands and options are declared, and how related options become one object."""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import MISSING, fields
from typing import Any

import click

Decorator = Callable[[Callable], Callable]

_MAIN_SECTION = "Options"


class _SectionOption(click.Option):
    """An option that the help lists under the heading `section`."""

    def __init__(self, *arguments: Any, section: str = _MAIN_SECTION, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section


class _SectionedCommand(click.Command):
    """A command whose help lists its main options first, and the others under their headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict[str, list[tuple[str, str]]](list, {_MAIN_SECTION: []})
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if record and isinstance(parameter, click.Option):
                sections[getattr(parameter, "section", _MAIN_SECTION)].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=24)


def subcommand(name: str) -> Callable[[Callable], click.Command]:
    """Return the decorator that makes a function into the command ``neurosim NAME``."""

    def decorate(function: Callable) -> click.Command:
        # Click does not rewrap a paragraph whose first line is a backspace.
        text = (inspect.getdoc(function) or "").replace("\nExample:", "\n\b\nExample:")
        return click.command(name, cls=_SectionedCommand, help=text)(function)

    return decorate


def option(*names: str, **settings: Any) -> Decorator:
    """Return a click option whose help shows its default, and which may name a `section`."""
    return click.option(*names, cls=_SectionOption, show_default=True, **settings)


def gathered(name: str, holder: type, *options: Decorator) -> Decorator:
    """Return a decorator that adds `options` to a command, and passes them as one argument.

    The argument is called `name`. It is an instance of the dataclass `holder`, whose fields
    without a default are filled from the options of the same names.
    """

    def decorate(command: Callable) -> Callable:
        @functools.wraps(command)
        def gather(**values: object) -> object:
            wanted = [field.name for field in fields(holder) if field.default is MISSING]
            held = holder(**{each: values.pop(each) for each in wanted})
            return command(**values, **{name: held})

        decorated: Callable = gather
        for add_option in reversed(options):
            decorated = add_option(decorated)
        return decorated

    return decorate

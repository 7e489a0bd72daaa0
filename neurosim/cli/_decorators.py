"""How options are declared, and handed to a command as one object."""

import functools
from collections.abc import Callable
from dataclasses import MISSING, fields
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def gathered(name: str, kind: Any, *options: Decorator) -> Decorator:
    """Return a decorator that adds options, and passes their values as one `kind` called `name`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            own = {
                field.name: values.pop(field.name)
                for field in fields(kind)
                if field.default is MISSING
            }
            return command(**values, **{name: kind(**own)})

        decorated: Callable[..., Any] = gather
        for add in reversed(options):
            decorated = add(decorated)
        return decorated

    return decorate


def option(*names: str, **settings: Any) -> Decorator:
    """Return a click option whose help shows its default."""
    return click.option(*names, show_default=True, **settings)

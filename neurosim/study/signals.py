"""Finding and naming the signals of a study's network, whichever layer they belong to.

Two kinds of name are in use. In the datapath, ``weight`` is the weight of the last layer alone. In
``precision=``, ``weight`` means the weights of every layer, and ``last.weight`` those of the last.
Studies work with the datapath's names. `naming_only` translates them for ``precision=``, and
`by_signal` translates back.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST, in_layer, layer_of, role_of
from neurosim.formats.parse import Format, parse_format
from neurosim.formats.precision import STORED
from neurosim.network.blueprint import Blueprint

Value = TypeVar("Value")


def as_fixed(signal_format: Format | str) -> Fixed:
    """Return a format, or its text, as `Fixed`. The caller knows that it is no floating point."""
    parsed = parse_format(signal_format) if isinstance(signal_format, str) else signal_format
    assert isinstance(parsed, Fixed)
    return parsed


def stored_signals(blueprint: Blueprint) -> list[str]:
    """Return the signals of a network to which a plain word length applies."""
    return [name for name in blueprint.word_signals if name in blueprint.signals]


def table_signals(blueprint: Blueprint) -> list[str]:
    """Return the signals of a network's learned weight tables, the last layer's first."""
    names = dict.fromkeys(table.signal for table in blueprint.parts.tables())
    return [name for name in names if name in blueprint.signals]


def by_signal(precision: Mapping[str, Value]) -> dict[str, Value]:
    """Return explicit formats under the datapath's names, which undoes `naming_only`."""
    return {key.removeprefix(f"{LAST}."): value for key, value in precision.items()}


def by_role(signals: Iterable[str]) -> dict[str, list[str]]:
    """Group signals by their role, which is the name without the layer, such as "weight"."""
    groups: dict[str, list[str]] = {}
    for name in signals:
        groups.setdefault(role_of(name), []).append(name)
    return groups


def named_by(keys: Collection[str], signals: Iterable[str], stored: Collection[str]) -> list[str]:
    """Return those of the `signals` to which some `keys` of ``precision=`` apply.

    A key may name a signal with its layer, or by its role. The key "stored" names all the signals
    in `stored`.
    """

    def is_named(signal: str) -> bool:
        own = signal if layer_of(signal) else in_layer(LAST, signal)
        return own in keys or role_of(signal) in keys or (STORED in keys and signal in stored)

    return list(filter(is_named, signals))


def own_name(signal: str, signals: Iterable[str]) -> str:
    """Return the key of ``precision=`` that means this one of a network's `signals` alone."""
    is_shared = any(layer_of(other) and role_of(other) == signal for other in signals)
    return in_layer(LAST, signal) if is_shared else signal

"""The signals of a study's network, whichever layer they belong to.

Studies work with the datapath's names, in which ``weight`` is the last layer's alone. In
``precision=`` that name means every layer, so `naming_only` and `by_signal` translate.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from neurosim.formats.names import LAST, in_layer, layer_of, role_of
from neurosim.formats.precision import STORED
from neurosim.network.blueprint import Blueprint


def stored_signals(blueprint: Blueprint) -> list[str]:
    """Return the signals in use that a plain word length covers."""
    return [name for name in blueprint.word_signals if name in blueprint.signals]


def table_signals(blueprint: Blueprint) -> list[str]:
    """Return the signals of the learned tables in use. That of the last layer comes first."""
    names = dict.fromkeys(table.signal for table in blueprint.parts.tables())
    return [name for name in names if name in blueprint.signals]


def by_signal(precision: Mapping[str, Any]) -> dict[str, Any]:
    """Return explicit formats under the datapath's names, which undoes `naming_only`."""
    return {key.removeprefix(f"{LAST}."): form for key, form in precision.items()}


def by_role(signals: Iterable[str]) -> dict[str, list[str]]:
    """Return the signals that have each role."""
    groups: dict[str, list[str]] = {}
    for name in signals:
        groups.setdefault(role_of(name), []).append(name)
    return groups


def named_by(keys: Collection[str], signals: Iterable[str], stored: Collection[str]) -> list[str]:
    """Return the signals that some keys of ``precision=`` name, alone, by role or as `stored`."""

    def is_named(signal: str) -> bool:
        own = signal if layer_of(signal) else in_layer(LAST, signal)
        return own in keys or role_of(signal) in keys or (STORED in keys and signal in stored)

    return list(filter(is_named, signals))


def own_name(signal: str, signals: Iterable[str]) -> str:
    """Return the name that means one of a network's signals, and no other, in ``precision=``."""
    is_shared = any(layer_of(other) and role_of(other) == signal for other in signals)
    return in_layer(LAST, signal) if is_shared else signal

"""The options that say how a data file is read."""

from collections.abc import Iterable
from dataclasses import dataclass

Key = str | int
"""A column's name, or its index."""
Keys = Key | Iterable[Key]


def each_key(keys: Keys | None) -> list[Key]:
    """Return no key, one key or several keys as a list."""
    if keys is None:
        return []
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`, which describes each."""

    label: Key | None = None
    labelled: bool = True
    drop: Keys = ()
    keep: Keys = ()
    missing: str = "error"
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    real: bool = False
    group: Key | None = None
    optional_label: bool = False
    consecutive: bool = False  # Whether windows will be cut, which makes counters suspect.

    def __post_init__(self) -> None:
        if self.header not in (None, True, False):
            raise ValueError(f"header must be True, False or None, not {self.header!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.missing not in ("error", "drop"):
            raise ValueError(f"missing must be 'error' or 'drop', not {self.missing!r}")

"""The options that say how a data file is read."""

from collections.abc import Iterable
from dataclasses import dataclass

Key = str | int
Keys = Key | Iterable[Key]


@dataclass(frozen=True)
class Reading:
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
    consecutive: bool = False  # Whether windows will be cut, so that a counter is no channel.

    def __post_init__(self) -> None:
        if self.header not in (None, True, False):
            raise ValueError(f"header must be True, False or None, not {self.header!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.missing not in ("error", "drop"):
            raise ValueError(f"missing must be 'error' or 'drop', not {self.missing!r}")

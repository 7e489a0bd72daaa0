"""The conversion of format version 3, whose networks had one layer."""

from typing import Any


def to_version_4(document: Any, arrays: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the document and the arrays of version 4, for those of version 3."""
    stuck = document["stuck_bits"]
    stuck_bits = {} if stuck is None else {"units.weights": stuck}
    empty: Any = {name: {} for name in ("observed_ranges", "switches", "table_devices")}
    return document | {"stuck_bits": stuck_bits} | empty, arrays

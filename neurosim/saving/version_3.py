"""The conversion of format version 3, whose networks had one layer and no stage."""

from typing import Any

from neurosim.network.scaling import Scaler
from neurosim.saving.values import decode


def to_version_4(document: Any, arrays: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the document and the arrays of version 4, for those of version 3."""
    stuck = document["stuck_bits"]
    stuck_bits = {} if stuck is None else {"units.weights": stuck}
    empty: Any = {name: {} for name in ("observed_ranges", "switches", "table_devices")}
    attributes = dict(document["attributes"])
    if (taps := attributes.pop("taps_", None)) is not None:
        # A later fit on other rows used to leave the taps behind.
        is_one_signal = Scaler(**decode(document["scale"], arrays)).of_one_column()
        if is_one_signal and taps == attributes["n_features_in_"]:
            attributes["stage_"] = ["delay line", {"taps": taps}]
    return document | {"stuck_bits": stuck_bits, "attributes": attributes} | empty, arrays

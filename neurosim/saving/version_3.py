"""Converting a file of format version 3, whose networks had one layer and no window."""

from neurosim.network.scaling import Scaler
from neurosim.saving.archive import Arrays, Document
from neurosim.saving.values import decode


def to_version_4(document: Document, arrays: Arrays) -> tuple[Document, Arrays]:
    """Return the document and the arrays of version 4, for those of version 3."""
    stuck = document["stuck_bits"]
    stuck_bits = {} if stuck is None else {"units.weights": stuck}
    empty: Document = {name: {} for name in ("observed_ranges", "switches", "table_devices")}
    attributes = dict(document["attributes"])
    taps = attributes.pop("taps_", None)
    if taps is not None:
        # Version 3 may hold taps from an earlier fit, on other rows. Those do not count.
        is_one_signal = Scaler(**decode(document["scale"], arrays)).of_one_column()
        if is_one_signal and taps == attributes["n_features_in_"]:
            attributes["stage_"] = ["delay line", {"taps": taps}]
    return document | {"stuck_bits": stuck_bits, "attributes": attributes} | empty, arrays

"""Devices for the learned tables that are not the ``weights`` of a layer.

The compiled loop applies a device to each layer's weights and biases. It does not know the further
tables of a user's part, so their devices are applied here, in Python, after each step.
"""

from collections.abc import Mapping

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.parts.device_weights import DeviceWeights, hold_row
from neurosim.parts.layers import Held, Place

TableDevices = Mapping[Place, DeviceWeights]


def copied(devices: TableDevices) -> dict[Place, DeviceWeights]:
    """Return copies of some devices, with their own noise generators and counters."""
    return {
        place: own._replace(draws=own.draws.copy(), moves=own.moves.copy(), held=own.held.copy())
        for place, own in devices.items()
    }


def settle_table(
    device: DeviceWeights, table: Held, before: np.ndarray, datapath: Datapath
) -> None:
    """Replace what a step wrote to a table by what its device really holds."""
    step = datapath.formats[table.signal].step
    for row, earlier, gains in zip(table.value, before, device.gains, strict=True):
        stepped = not np.array_equal(row, earlier)
        if not (stepped or device.retention < 1):
            continue
        if hold_row(device, row.astype(float), earlier.astype(float), gains, step, stepped):
            row[:] = datapath.load(table.signal, device.held[: len(row)])
        device.moves[0] += stepped
        device.moves[1] += stepped and not np.array_equal(row, earlier)

"""From a fitted model to the description that a file holds."""

import math
from typing import Any, cast

import numpy as np

from neurosim.jit.fingerprint import is_users
from neurosim.learners.base import Learner
from neurosim.learners.fuzzy_c_means import FuzzyCMeans
from neurosim.learners.lms import LMS
from neurosim.learners.mlp import MLPRegressor
from neurosim.learners.online import OnlineLearner
from neurosim.learners.traced import TRACED
from neurosim.network.network import Network
from neurosim.network.shuffling import state_of
from neurosim.parts.ellipsoids.ellipsoid_units import EllipsoidUnits
from neurosim.parts.ellipsoids.trend_rules import TrendRules
from neurosim.parts.fields import Additions
from neurosim.parts.least_mean_squares import LeastMeanSquares
from neurosim.parts.losses import RegressionLoss
from neurosim.saving import state
from neurosim.saving.archive import Document


def describe(model: Learner) -> Document:
    """Return all that `rebuild` needs, as plain values and arrays.

    A user may have changed parameters since training began. So the description has both the
    ``parameters`` as they are, and the ``training_parameters`` from which the parts were built.
    """
    parameters, resolved = model.get_params(deep=False), _resolved(model)
    attributes = {
        name: value
        for name, value in vars(model).items()
        if not (name.startswith("_") or name in parameters or name == "network_")
    }
    description = {
        "learner": type(model).__name__,
        "parameters": parameters,
        "training_parameters": parameters | resolved | dict(model._training_parameters),
        "resolved_parameters": resolved,
        "attributes": attributes,
        "stream": _stream(model) if isinstance(model, OnlineLearner) else None,
        **_network(model.network_),
    }
    if is_users(type(model)):  # Its settings may have come from the data, which no file holds.
        description["settings"] = state.settings(model.network_.blueprint.parts)
    return description


def _resolved(model: Learner) -> Document:
    """Return the parameters whose values in effect must be read from the fitted network."""
    parts = model.network_.blueprint.parts
    if isinstance(model, FuzzyCMeans):
        return {"m": model.m_}
    if type(model) is LMS:
        return {"power": cast(LeastMeanSquares, parts.rule).power}
    if type(model) is MLPRegressor:
        return {"target_scale": cast(RegressionLoss, parts.rule).target_scale}
    if not isinstance(model, TRACED):
        return {}
    # These may change after training, and `with_precision` then builds them in.
    units, decision = cast(EllipsoidUnits, parts.units), cast(TrendRules, parts.decision)
    in_use = {"overlap": decision.coincident, "outside": decision.exterior}
    rules = [name for name, is_on in in_use.items() if is_on]
    return {
        "norm": float(units.order),
        "distance_metric": "center" if units.by_center else "boundary",
        "method": "-".join(rules) or "none",
        "reduce_dims": max(parts.inputs.width - decision.kept_axes, int(decision.coincident)),
        "threshold": math.degrees(math.acos(decision.parallel)),
    }


def _stream(model: OnlineLearner) -> Document:
    """Return what `partial_fit` needs to go on: the shuffler's state, and the stall counter."""
    pcg: Any = state_of(model._shuffler)
    order = pcg["state"] | {name: pcg[name] for name in ("has_uint32", "uinteger")}
    return {"order_generator": order, "idle_errors": int(model._idle_errors)}


def _network(network: Network) -> Document:
    """Return a network's formats, scale, arrays, faults and counters."""
    blueprint, datapath, formats = network.blueprint, network.datapath, network.formats
    scaler = blueprint.scaler
    start = state.arrays_of(blueprint.parts, formats, start=True)
    now = state.arrays_of(network.parts, formats)
    if "class_radii" in start:  # TRACED may have met new classes since its start.
        radii = start["class_radii"]
        start["class_radii"] = np.pad(radii, (0, len(now["class_radii"]) - len(radii)))
    return {
        "formats": {signal: str(signal_format) for signal, signal_format in formats.items()},
        "seed": blueprint.seed,
        "learning_rate": blueprint.learning_rate,
        "scale": scaler._asdict(),
        "input_range": network.extremes,
        "target_range": blueprint.target_range and list(map(float, blueprint.target_range)),
        "signal_ranges": {
            name: dict(low=float(bound.low), high=float(bound.high), bits=bound.bits)
            for name, bound in blueprint.declared.items()
        },
        "observed_ranges": {n: list(map(float, seen)) for n, seen in network.observed.items()},
        "summed_rows": max(
            (int(held.value) for held in blueprint.parts.fields(Additions)), default=None
        ),
        "start": start,
        "state": now,
        "table_devices": {
            ".".join(place): {name: getattr(device, name) for name in state.DEVICE_ARRAYS}
            for place, device in network.table_devices.items()
        },
        "switches": state.switches(network.parts),
        "stuck_bits": {".".join(place): stuck._asdict() for place, stuck in network.stuck.items()},
        "signals": {
            signal: {name: datapath.signal(signal)[c].item() for c, name in state.COUNTERS.items()}
            for signal in datapath.rows
        },
    }

"""Turning Python values into JSON and arrays, and back.

A dict becomes a JSON object. Any other value that JSON lacks becomes a pair of a tag and its
contents, such as ``["tuple", [1, 2]]``. An array is stored beside the JSON, which holds its name.
The tags are a fixed list, so a file cannot make `decode` import or call anything else.
"""

from dataclasses import asdict
from fractions import Fraction
from typing import Any

import numpy as np

from neurosim.formats.parse import Format, parse_format
from neurosim.learners.devices import Device
from neurosim.learners.traced import Events
from neurosim.saving.archive import Arrays
from neurosim.stages.delay import DelayLine
from neurosim.stages.window import Window

_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def encode(value: object, arrays: Arrays) -> Any:
    """Return JSON for a value, and add the arrays that it names to `arrays`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    match value:
        case dict():
            return {name: encode(item, arrays) for name, item in value.items()}
        case Events():
            return ["events", encode(value._asdict(), arrays)]
        case list() | tuple():
            tag = "list" if isinstance(value, list) else "tuple"
            return [tag, [encode(item, arrays) for item in value]]
        case Device():
            return ["device", encode(asdict(value), arrays)]
        case Window():
            return ["window", encode(value.to_dict(), arrays)]
        case DelayLine():
            return ["delay line", encode(value.to_dict(), arrays)]
        case Fraction():
            return ["fraction", [value.numerator, value.denominator]]
        case np.random.RandomState():
            return ["random", encode(value.get_state(legacy=False), arrays)]
        case _ if isinstance(value, Format):
            return ["format", str(value)]
        case _ if hasattr(value, "__array__"):
            array = np.asarray(value)
            if array.dtype == object:
                return ["objects", [encode(item, arrays) for item in array.tolist()]]
            name = f"array_{len(arrays)}"
            arrays[name] = array
            return ["number" if isinstance(value, np.generic) else "array", name]
    raise ValueError(
        f"a model that holds a {type(value).__name__} cannot be saved: its parameters and "
        "attributes may hold numbers, text, lists, tuples, dicts and arrays"
    )


def decode(saved: object, arrays: Arrays) -> Any:
    """Return the value that `encode` was given."""
    if isinstance(saved, dict):
        return {name: decode(item, arrays) for name, item in saved.items()}
    if not isinstance(saved, list):
        return saved
    tag, inner = saved
    held: Any
    if isinstance(inner, list):
        held = [decode(item, arrays) for item in inner]
    else:
        held = decode(inner, arrays)
    match tag:
        case "list":
            return held
        case "tuple":
            return tuple(held)
        case "events":
            return Events(**held)
        case "device":
            return Device(**held)
        case "window":
            return Window.from_dict(held)
        case "delay line":
            return DelayLine.from_dict(held)
        case "fraction":
            return Fraction(*map(int, held))
        case "random":
            random = np.random.RandomState(_BIT_GENERATORS[held["bit_generator"]]())
            random.set_state(held)
            return random
        case "format":
            return parse_format(held)
        case "objects":
            return np.array(held, object)
        case "array":
            return arrays[held]
        case "number":
            return arrays[held][()]
    raise ValueError(f"it holds a value of the unknown kind {tag!r}")

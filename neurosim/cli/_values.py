"""Turning the text of an option into the value that Python takes."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurosim.formats.precision import Precision

_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}
_ITEM = re.compile(r"(?:<.*?>|\(.*?\)|\[.*?\]|[^,])+")  # A comma in brackets ends no item.


def read_value(text: str) -> Any:
    """Read a number, a power, a fraction, a Python literal or else a word.

    Examples
    --------
    >>> [read_value(text) for text in ("10", "2^-6", "1/64", "false", "lvq2.1", "[0, 1]")]
    [10, 0.015625, 0.015625, False, 'lvq2.1', [0, 1]]
    """
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if match := re.fullmatch(r"(2|10)(?:\^|\*\*)(-?\d{1,2})", text):
        return int(match[1]) ** int(match[2])
    if match := re.fullmatch(r"(-?\d{1,18})/([1-9]\d{0,18})", text):
        return int(match[1]) / int(match[2])
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError):
        return text


def split_setting(text: str, option: str) -> tuple[str, str]:
    """Split the ``NAME=VALUE`` of an `option`. The name is returned as Python spells it."""
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise ValueError(f"{option} takes NAME=VALUE, not {text!r}")
    return name.replace("-", "_").replace(".", "__"), value


def read_setting(text: str) -> tuple[str, object]:
    """Return the name and the value of one ``--param``."""
    name, value = split_setting(text, "--param")
    return name, read_value(value)


def read_scale(text: str) -> str | tuple | None:
    """Return ``--scale`` as ``scale=`` takes it."""
    scale = read_value(text.lower())
    if scale not in (None, "minmax", "standard", "sigmoid") and not isinstance(scale, tuple):
        raise ValueError(f"--scale takes minmax, standard, sigmoid, none or LOW,HIGH, not {text!r}")
    return scale


def read_precision(texts: Sequence[str]) -> Precision:
    """Combine all ``--precision`` options. One that names no signal is for the stored signals.

    Examples
    --------
    >>> read_precision(["8"]), read_precision(["8", "weight=s10/9"])
    (8, {'stored': 8, 'weight': 's10/9'})
    """
    from neurosim.formats.precision import STORED, read_entries

    named: dict[str, int | str] = {}
    for text in texts:
        signal, _, value = (part.strip() for part in text.rpartition("="))
        if signal in named:
            raise ValueError(f"--precision is given twice for {signal or 'the stored signals'}")
        named[signal] = int(value) if value.isdecimal() else value
    stored = named.pop("", None)
    precision: Precision = stored
    if named:
        precision = named if stored is None else {STORED: stored} | named
    read_entries(precision)  # This refuses a bad format before any data are read.
    return precision


def split_list(texts: Sequence[str]) -> list[str] | None:
    """Return the items of some comma-separated lists, or None if there are none.

    Examples
    --------
    >>> split_list(["16,(32,16)", "ap_fixed<8,2>"])
    ['16', '(32,16)', 'ap_fixed<8,2>']
    """
    items = (item.strip() for text in texts for item in _ITEM.findall(text))
    return [item for item in items if item] or None


def read_bits(text: str) -> list[int | str]:
    """Return the word lengths and formats that ``--bits`` lists.

    Examples
    --------
    >>> read_bits("2-4,8,s8/6:floor")
    [2, 3, 4, 8, 's8/6:floor']
    """
    from neurosim.formats.precision import read_entries

    listed: list[int | str] = []
    for item in split_list([text]) or [""]:
        if match := re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", item):
            low, high = int(match[1]), int(match[2] or match[1])
            if not 1 <= low <= high <= 32:
                raise ValueError(f"--bits takes word lengths rising from 1 to 32, not {item!r}")
            listed += range(low, high + 1)
        elif re.fullmatch(r"\d+\s*(\.\.+|to|–|:)?\s*\d+", item):
            raise ValueError(f"--bits takes a range as 2-8 and a list as 2,4,8, not {item!r}")
        else:
            read_entries(item)
            listed.append(item)
    return list(dict.fromkeys(listed))

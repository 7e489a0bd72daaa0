"""Users' text, names and arrays of codes, as generated code spells them."""

import itertools
import re
import string
import textwrap
from collections.abc import Iterable
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

# Without * no comment can open or close, and without ? there is no trigraph.
_PLAIN = frozenset((string.ascii_letters + string.digits + string.punctuation + " ").encode()) - (
    frozenset(b'"\\*?')
)


def quoted(text: Any) -> str:
    r"""Return a string literal in UTF-8, which is also safe inside a comment.

    Examples
    --------
    >>> print(quoted('a "b" */'))
    "a \042b\042 \052/"
    """
    encoded = str(text).encode(errors="replace")
    return '"' + "".join(chr(b) if b in _PLAIN else f"\\{b:03o}" for b in encoded) + '"'


def initialiser(values: ArrayLike) -> str:
    """Return a number, or an array of them in braces, with a row to a line."""
    codes = np.asarray(values, object)  # Integers stay so among floats.
    if codes.ndim == 0:
        return str(codes.item())
    if codes.ndim == 1:
        numbers = ", ".join(map(repr, codes.tolist()))
        return "{" + textwrap.fill(numbers, 88, subsequent_indent=" ", break_on_hyphens=False) + "}"
    rows = "".join(f"{initialiser(row)},\n" for row in codes)
    return "{\n" + textwrap.indent(rows, "    ") + "}"


def comment(text: Any) -> str:
    """Return text on one line, in ASCII, that can neither end a comment nor direct a tool."""
    plain = " ".join(str(text).encode("ascii", "backslashreplace").decode().split())
    return re.sub(r"(?<=[*/?])(?=[*/?])|(?<=\\)$", " ", re.sub(r"[^ -~]", " ", plain))


class Names:
    """Gives each thing an identifier of its own, as near to its name as a language allows."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.taken, self._given = set(reserved), dict[Any, str]()

    def of(self, thing: Any, name: str) -> str:
        """Return the identifier of a thing, which is the same each time."""
        if thing not in self._given:
            stem = re.sub(r"^(?![A-Za-z])", "v", re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_"))
            numbered = (f"{stem}_{count}" for count in itertools.count(2))
            free = (each for each in itertools.chain([stem], numbered) if each not in self.taken)
            self._given[thing] = next(free)
            self.taken.add(self._given[thing])
        return self._given[thing]


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("neurosim.hardware"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"quoted": quoted, "initialiser": initialiser, "comment": comment}

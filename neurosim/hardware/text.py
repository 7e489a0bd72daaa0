"""Safe spellings of users' text, of names and of arrays in generated C and Verilog."""

import re
import string
import textwrap
from collections.abc import Iterable

import jinja2
import numpy as np
from numpy.typing import ArrayLike

# Without * no comment can open or close, and without ? there is no trigraph.
_PRINTABLE = string.ascii_letters + string.digits + string.punctuation + " "
_PLAIN = frozenset(_PRINTABLE.encode()) - frozenset(b'"\\*?')


def quoted(text: object) -> str:
    r"""Return a string literal in UTF-8, which is also safe inside a comment.

    Examples
    --------
    >>> print(quoted('a "b" */'))
    "a \042b\042 \052/"
    """
    encoded = str(text).encode(errors="replace")
    return '"' + "".join(chr(b) if b in _PLAIN else f"\\{b:03o}" for b in encoded) + '"'


def initialiser(values: ArrayLike) -> str:
    """Return a C initialiser: a number, or an array in braces with one row on each line."""
    codes = np.asarray(values, object)  # Integers stay so among floats.
    if codes.ndim == 0:
        return str(codes.item())
    if codes.ndim == 1:
        numbers = ", ".join(map(repr, codes.tolist()))
        return "{" + textwrap.fill(numbers, 88, subsequent_indent=" ", break_on_hyphens=False) + "}"
    rows = "".join(f"{initialiser(row)},\n" for row in codes)
    return "{\n" + textwrap.indent(rows, "    ") + "}"


def comment(text: object) -> str:
    """Return text on one line, in ASCII, that can neither end a comment nor direct a tool."""
    plain = " ".join(str(text).encode("ascii", "backslashreplace").decode().split())
    printable = re.sub(r"[^ -~]", " ", plain)
    # A space breaks up each "*/", "/*", "//" and "??", and keeps a backslash from ending the line.
    return re.sub(r"(?<=[*/?])(?=[*/?])|(?<=\\)$", " ", printable)


class Names:
    """Gives each thing an identifier of its own, as close to its name as C and Verilog allow.

    Attributes
    ----------
    taken : set of str
        The reserved words, and the identifiers that have been given out.
    """

    def __init__(self, reserved: Iterable[str]) -> None:
        self.taken = set(reserved)
        self._given: dict[object, str] = {}

    def of(self, thing: object, name: str) -> str:
        """Return a thing's identifier. The first call derives it from `name`, and it then stays."""
        if thing not in self._given:
            stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
            if not stem[:1].isalpha():
                stem = f"v{stem}"
            identifier, count = stem, 1
            while identifier in self.taken:
                count += 1
                identifier = f"{stem}_{count}"
            self._given[thing] = identifier
            self.taken.add(identifier)
        return self._given[thing]


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("neurosim.hardware"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"quoted": quoted, "initialiser": initialiser, "comment": comment}

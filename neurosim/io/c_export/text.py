"""Users' text and arrays of codes, as C spells them."""

import string
import textwrap
from typing import Any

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
    codes = np.asarray(values)
    if codes.ndim == 0:
        return str(codes.item())
    if codes.ndim == 1:
        numbers = ", ".join(map(repr, codes.tolist()))
        return "{" + textwrap.fill(numbers, 88, subsequent_indent=" ", break_on_hyphens=False) + "}"
    rows = "".join(f"{initialiser(row)},\n" for row in codes)
    return "{\n" + textwrap.indent(rows, "    ") + "}"

"""Reading Weka's ARFF files. SciPy's reader is not used, as it lacks strings and sparse rows."""

import re

import numpy as np

from neurosim.data.cell_grid import CellGrid
from neurosim.data.contents import check_shape
from neurosim.data.messages import quote
from neurosim.sentences import counted

# A quoted value, a comment, a brace, a bare value, or a comma that has no value after it.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+|,(?=\s*(?:,|$))""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_PLAIN_TYPES = {"numeric", "real", "integer", "string", "date"}


def arff_grid(text: str) -> CellGrid:
    """Read the text of an ARFF file, with dense or sparse rows."""
    lines = text.split("\n")
    rows = ((number, _tokens(line)) for number, line in enumerate(lines, 1))
    rows = ((number, tokens) for number, tokens in rows if tokens)
    names: list[str] = []
    nominal: dict[int, list[str]] = {}
    for number, (keyword, *rest) in rows:
        if keyword.lower() == "@data":
            break
        if keyword.lower() != "@attribute":
            continue
        if rest[1:2] == ["{"] and rest[-1] == "}":
            nominal[len(names)] = list(map(_unquoted, rest[2:-1]))
        elif len(rest) < 2 or rest[1].lower() not in _PLAIN_TYPES:
            raise ValueError(f"line {number} is not a numeric, nominal, string or date attribute")
        names.append(_unquoted(rest[0]))

    check_shape(len(lines) - len(names), len(names))
    # A sparse row leaves out zeros, and the first value of a nominal attribute.
    omitted = [(nominal.get(index) or ["0"])[0] for index in range(len(names))]
    cells = np.empty((len(lines) - len(names), len(names)), object)
    line_numbers: list[int] = []
    for number, tokens in rows:
        values = list(map(_unquoted, tokens))
        if tokens[0] == "{" and tokens[-1] == "}":
            values = _expanded(values[1:-1], omitted, number)
        if len(values) != len(names):
            raise ValueError(
                f"line {number} has {counted(len(values), 'value')} for "
                f"{counted(len(names), 'attribute')}"
            )
        for index, declared in nominal.items():
            if values[index] != "?" and values[index] not in declared:
                raise ValueError(
                    f"{quote(values[index])} on line {number} is not among the values that the "
                    f"attribute {quote(names[index])} declares"
                )
        cells[len(line_numbers)] = values
        line_numbers.append(number)
    if not line_numbers:
        raise ValueError("it has no rows of data below a line @data")
    return CellGrid(list(cells[: len(line_numbers)].T), np.array(line_numbers), names)


def _tokens(line: str) -> list[str]:
    """Split a line, without its comment. A comma with nothing after it is a missing value."""
    found = _TOKEN.findall(re.sub(r"^\s*,", "?,", line))
    return ["?" if token == "," else token for token in found if token[0] != "%"]


def _unquoted(token: str) -> str:
    """Return a token without its quotes and escapes."""
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1]).strip()


def _expanded(pairs: list[str], omitted: list[str], line: int) -> list[str]:
    """Return all values of a sparse row, whose `pairs` are each an index and a value."""
    values, indexes = list(omitted), pairs[::2]
    if len(pairs) % 2 or not all(each.isdecimal() and int(each) < len(values) for each in indexes):
        raise ValueError(f"line {line} is not pairs of an attribute's index and its value")
    for index, value in zip(indexes, pairs[1::2], strict=True):
        values[int(index)] = value
    return values
